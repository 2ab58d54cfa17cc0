#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
# vicqp match. node1 and node2 share three cables, of which one drops everything.
#
# usage: hosts 3 match_test.sh ENGINE
set -u
# shellcheck source=selftests/command/common.sh
. "${0%/*}/common.sh"

# between FROM TO CONDITION
between() {
	holds ".pairs[] | select(.from == \"$1\" and .to == \"$2\") | $3"
}

needs_a_launcher_and_two_hosts() {
	exits 2 "$vicqp" match && grep -q 'mpirun .* vicqp match' errors &&
		exits 2 launch node1,node1 "$vicqp" match && grep -q 'on one host' errors
}

shows_each_pair_of_hosts_once() {
	exits 0 launch node1,node1,node2,node3 "$vicqp" match --json &&
		holds '[.pairs[] | [.from, .from_rank, .to, .to_rank, .error]] == [
			["node1", 0, "node2", 2, null], ["node1", 0, "node3", 3, null],
			["node2", 2, "node3", 3, null]]'
}

chooses_the_cables_that_work() {
	between node1 node2 '[.rails[] | [.from_interface, .from_address, .to_address, .mtu]] | sort == [
			["eth0", "10.77.0.1/24", "10.77.0.2/24", 1500],
			["eth1", "10.1.0.1/24", "10.1.0.2/24", 4000]]' &&
		between node2 node3 '[.rails[].to_address] == ["10.77.0.3/24"]'
}

gives_weights_and_reasons() {
	between node1 node2 '.weights | length == 9 and
		([.[] | select(.same_subnet) | [.to_interface, .reason, .weight > 0]] | sort == [
			["eth0", "works", true], ["eth1", "works", true], ["eth2", "no answer", false]])
		and all(.same_subnet or .weight == 0)' &&
		between node1 node3 '.weights | length == 3 and all(.to_address == "10.77.0.3/24")'
}

prints_tables_and_fails_without_a_path() {
	drop_udp node3 && exits 1 launch node1,node2,node3 "$vicqp" match &&
		shows '^eth2 +10\.2\.0\.1/24 +eth2 +10\.2\.0\.2/24 +yes +0 +no answer$' &&
		shows '^eth1 +10\.1\.0\.1/24 +eth1 +10\.1\.0\.2/24 +4000$' &&
		shows '^node2 to node3:$' && (($(grep -c '^No path: .*no answer' output) == 2))
}

add_rail eth1 1 9000 4000 && add_rail eth2 2 && drop_udp node2 iifname eth2 || exit

check 'it says how to run it' needs_a_launcher_and_two_hosts
check 'each pair of hosts is shown once' shows_each_pair_of_hosts_once
check 'the cables that work are chosen, with their MTU' chooses_the_cables_that_work
check 'each pair of addresses has a weight and a reason' gives_weights_and_reasons
check 'a host with no path is shown, and is an error' prints_tables_and_fails_without_a_path
finish
