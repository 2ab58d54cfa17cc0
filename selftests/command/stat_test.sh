#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
# vicqp stat, beside an MPI job that streams over two cables.
#
# usage: hosts 2 stat_test.sh ENGINE
set -u
# shellcheck source=selftests/command/common.sh
. "${0%/*}/common.sh"

# seen CONDITION: of the two queue pairs, by rank.
seen() {
	exits 0 "$vicqp" stat --json --interval 300ms &&
		holds ".queue_pairs | sort_by(.rank) | length == 2 and ($1)"
}

# rail NAME CONDITION: on rank 0.
rail() {
	seen ".[0].rails | any(.interface == \"$1\" and ($2))"
}

shows_nothing() {
	exits 0 "$vicqp" stat --json && holds '. == { queue_pairs: [] }'
}

names_the_owners() {
	eventually seen 'all(.live_rails == 2)' &&
		holds '.queue_pairs | all(.user == "root" and .program == "NPopenmpi" and .peers == 1
			and .engine == env.engine and (.module != null) == (env.engine == "kmod"))' &&
		seen '[.[].rank] == [0, 1] and .[0].rails[0].peer_port == .[1].port and
			([.[0].rails[] | [.interface, .address, .peer_host, .peer_address]] | sort == [
			["eth0", "10.77.0.1", "node2", "10.77.0.2"], ["eth1", "10.1.0.1", "node2", "10.1.0.2"]])' &&
		read -r pid port < <(jq -r '.queue_pairs[] | select(.rank == 0) | "\(.pid) \(.port)"' output) &&
		ss -Huanp "sport = :$port" | grep -q "pid=$pid,"
}

# Each cable is shaped to 2.5 MB/s.
gives_rates() {
	eventually seen 'any(.sent_bytes_per_second > 1e5) and all(.sent_bytes_per_second < 1e7)' &&
		eventually seen 'all(.[].rails[]; .sent_bytes > 1e6 and .received_bytes > 1e6) and
			all(.sent_bytes == ([.rails[].sent_bytes] | add))' &&
		exits 0 "$vicqp" stat --json --interval 0 &&
		holds '.queue_pairs | all(.sent_bytes > 0 and .sent_bytes_per_second == null)'
}

counts_batches() {
	eventually seen 'all(.received_batches > 0 and .received_batched_packets >= 2 * .received_batches
		and (.module == null or .module.rx_batches >= .received_batches))'
}

counts_strays() {
	seen '.[0].drops.malformed == 0' && echo short >"/dev/udp/127.0.0.1/$port" &&
		eventually seen '.[0].drops.malformed == 1'
}

shows_a_dead_rail_and_resends() {
	drop_udp node2 iifname eth1 && eventually rail eth1 '.state == "dead"' &&
		holds '.queue_pairs[] | select(.rank == 0) | .dead_rails == 1 and .resent_packets > 0' &&
		exits 0 "$vicqp" stat --rails --interval 200ms &&
		shows "^root +$pid +NPopenmpi +0 +$engine +$port +1 .* malformed 1" &&
		shows "^ *$pid +$port +eth1 +node2 +- +10\.1\.0\.2 +[0-9]+ +1500 +dead " &&
		mend node2 && eventually rail eth1 '.state == "up"'
}

counts_what_overflows() {
	kill -STOP "$pid" && eventually seen '.[0].sent_bytes_per_second == null' || return
	dd if=/dev/zero bs=1400 count=20000 status=none >"/dev/udp/127.0.0.1/$port"
	kill -CONT "$pid" &&
		eventually seen '.[0].drops | if env.engine == "kmod" then .receive_full + .completion_full
			else .socket end > 0'
}

leaves_nothing_when_killed() {
	local pids

	seen true && mapfile -t pids < <(jq '.queue_pairs[].pid' output) &&
		kill -KILL "${pids[@]}" && eventually shows_nothing
}

add_rail eth1 1 || exit
for node in node1 node2; do
	for cable in eth0 eth1; do
		tc -n $node qdisc add dev $cable root tbf rate 20mbit burst 80k limit 1m || exit
	done
done

check 'nothing is shown before the job' shows_nothing
launch node1,node2 "$vicqp" exec NPopenmpi -l 1048576 -u 1048576 -p 0 -n 1000000 -o np.out \
	>job.log 2>&1 &
pid=none port=none
check 'each queue pair has its owner, port, peer and rails' names_the_owners
check 'rates are given, and each rail carries data' gives_rates
check 'batches are counted' counts_batches
check 'a malformed packet is counted' counts_strays
check 'a dead rail is shown, with the resends that it caused' shows_a_dead_rail_and_resends
check 'what overflows a stopped process is counted' counts_what_overflows
check 'nothing is left after SIGKILL' leaves_nothing_when_killed
finish
