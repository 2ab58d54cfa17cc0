#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
# Kills a job of three ranks again and again, and restarts it on another two of three hosts, which
# lose 3% of their packets. In the end it must write what it writes when left alone.
#
# usage: [SEED=N] hosts 3 kill_test.sh heat|traffic shared|local KILLS ENGINE...
#        Each host takes one of the engines anew for each run.
set -u
# shellcheck source=selftests/checkpoint/job.sh
. "${0%/*}/job.sh"

name=$1 kills=$3 engines=("${@:4}")
RANDOM=${SEED:-1}
if [[ $2 == shared ]]; then
	folder=$PWD/saved views=$folder
else
	folder=/dev/shm/saved views='/run/shm-node?/saved'
fi

# choose_program STEPS OUTPUT [FOLDER]
choose_program() {
	if [[ $name == heat ]]; then
		program=("$heat" --size 200 --steps "$1" --output "$2" ${3:+--checkpoint "$3" --every 5})
	else
		program=("$VICQP_BUILD/selftests/checkpoint/traffic_test" "$@")
	fi
}

# Starts the program as $job. Each rank adds itself to the file "pids".
start() {
	local first=$((RANDOM % 3)) words=() count=$((1 + RANDOM % 2)) host

	for host in "$first" $(((first + 1 + RANDOM % 2) % 3)); do
		# shellcheck disable=SC2016 # for the inner shell
		words+=(: -H "node$((host + 1)):$count" -n "$count"
			env VICQP_VERBOSE=1 VICQP_ENGINE="${engines[RANDOM % ${#engines[@]}]}"
			sh -c 'echo $$ >>pids; exec "$@"' - "${program[@]}")
		count=$((3 - count))
	done
	truncate -s 0 output && : >pids
	"${MPIRUN[@]}" "${words[@]:1}" >output 2>&1 &
	job=$!
}

have_started() {
	(($(grep -c ': engine ' output) == 3))
}

# Two, because a restart may repair one.
has_two_new_commits() {
	# shellcheck disable=SC2086 # it is a pattern
	(($(find $views -name '*.commit' -newer pids -printf '%f\n' 2>/dev/null | sort -u | wc -l) >= 2))
}

lose_packets() {
	local node

	for node in node{1..3}; do
		ip -n "$node" link set eth0 gso_max_segs 1 &&
			ip netns exec "$node" nft 'table inet loss { chain in {
				type filter hook input priority 0;
				meta l4proto udp numgen random mod 100 < 3 counter drop; }; }' || return
	done
}

shows_no_fault() {
	! grep -E 'WRONG|cannot be used|none is whole|does not fit|in use by' output
}

# Every third kill comes early, while the job starts, restores or repairs.
kill_once() {
	local delay pids victims

	start
	await have_started || return
	(($1 % 3 == 0)) || await has_two_new_commits || return
	printf -v delay '0.%03d' $((RANDOM % 80))
	sleep "$delay"
	mapfile -t pids <pids
	victims=("${pids[@]}")
	((RANDOM % 2)) || victims=("${pids[RANDOM % 3]}")
	kill -KILL "${victims[0]}" || return
	kill -KILL "${victims[@]}" 2>/dev/null
	# mpirun may hang if a rank dies while it talks to it.
	timeout 3 tail -f -s 0.02 --pid "$job" /dev/null || kill -KILL "$job" "${pids[@]}" 2>/dev/null
	wait "$job"
	echo "# kill $1: ${#victims[@]} of 3 ranks, which had restarted at step $(restart_step)"
	shows_no_fault
}

survives_kills() {
	local round

	choose_program 100000000 unused "$folder"
	for ((round = 1; round <= kills; round++)); do
		kill_once "$round" || ! sed 's/^/# /' output || return
	done
}

ends_as_if_left_alone() {
	local view

	last=$(for view in $views; do "$VICQP_BUILD/bin/vicqp" checkpoint list --json "$view"; done |
		jq -s '[.[].checkpoints[].step] | max')
	choose_program $((last + 22)) restarted "$folder"
	start
	wait "$job" && shows_no_fault && (($(restart_step) > 0)) || ! sed 's/^/# /' output || return
	echo "# the last run went from step $(restart_step) to $((last + 22))"
	for node in node{1..3}; do
		ip netns exec "$node" nft list ruleset && ip netns exec "$node" nft flush ruleset
	done >rules
	choose_program $((last + 22)) undisturbed
	start
	wait "$job" && test -s restarted && cmp restarted undisturbed
}

lose_packets || exit
check "$name restarts after each of $kills kills" survives_kills
check 'it writes the same bytes as an undisturbed run' ends_as_if_left_alone
check 'packets were lost' grep -q 'packets [1-9]' rules
finish
