#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
# vicqp ping. node1 and node2 share a second cable, on which node1 sends only 250 kB/s.
#
# usage: hosts 4 ping_test.sh ENGINE
set -u
# shellcheck source=selftests/command/common.sh
. "${0%/*}/common.sh"

SHAPED='.from == "node1" and .from_interface == "eth1"'

needs_a_launcher() {
	exits 2 "$vicqp" ping && grep -q 'mpirun .* vicqp ping' errors
}

# measures_all HOSTS COUNT
measures_all() {
	exits 0 launch "$1" "$vicqp" ping --json --duration 50ms &&
		holds "[.links[] | [.from, .to, .from_interface]] | length == $2 and (unique | length) == $2" &&
		holds '.links | all(.from != .to and .from_interface == .to_interface and .mtu == 1500
			and .latency_us > 0 and .bytes_per_second > 0 and .error == null)'
}

marks_the_shaped_rail() {
	holds ".links[] | select($SHAPED) | .speed_mbps == 10000 and .bytes_per_second < 3e5 and
		.slow[:2] == [\"under half the median bandwidth\", \"under half the nominal speed\"]" &&
		holds '.links | max_by(.bytes_per_second).slow | all(test("median bandwidth") | not)'
}

others_are_not_held_back() {
	holds "[.links[] | select($SHAPED | not).bytes_per_second] | min > 3e5"
}

# Only a measurement fills the cable with so much, so it is cut in the middle of one.
reports_a_rail_that_dies() {
	drop_udp node2 iifname eth1 quota over 200 kbytes &&
		exits 1 launch node1,node2 "$vicqp" ping --json --duration 50ms && mend node2 &&
		holds '.links | length == 4 and all(if .from_interface == "eth0" then .error == null
			else .error == "the rail stopped answering" and .bytes_per_second == null end)'
}

prints_a_table_and_fails_without_a_path() {
	drop_udp node3 && exits 1 launch node1,node2,node3 "$vicqp" ping --duration 50ms &&
		shows '^node1 +eth1 +node2 +eth1 +1500 +10000 +[0-9.]+ +0\.[0-3] +under half' &&
		shows '^node1 +- +node3 .* no path: ' && shows '^node2 +- +node3 .* no path: '
}

add_rail eth1 1 && tc qdisc add dev eth1 root tbf rate 2mbit burst 8k limit 1m || exit

check 'it says how to run it' needs_a_launcher
check 'an odd number of hosts measure each rail each way' measures_all node1,node2,node2,node3 8
check 'so do an even number' measures_all node1,node2,node3,node4 14
check 'the shaped rail is marked, with the reasons' marks_the_shaped_rail
check 'the other rails are measured without it' others_are_not_held_back
check 'a rail that dies gets no figures from another' reports_a_rail_that_dies
check 'a host with no path is shown, and is an error' prints_a_table_and_fails_without_a_path
finish
