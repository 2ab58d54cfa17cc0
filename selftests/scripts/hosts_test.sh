#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
# What passes into the private hosts and out of them, and how they end.
set -u
# shellcheck source=selftests/tap.sh
. "${0%/*}/../tap.sh"

hosts=$tree/selftests/cluster/hosts

status_comes_out() {
	"$hosts" 2 "$hosts" node2 exit 7
	(($? == 7))
}

only_sanitizer_options_reach_another_host() {
	[[ $(UBSAN_OPTIONS='a b' OTHER=c "$hosts" 2 "$hosts" node2 printenv UBSAN_OPTIONS OTHER) == 'a b' ]]
}

# The pipe stays open for as long as any process of the hosts lives.
term_ends_every_process() {
	local pid

	mkfifo pipe
	"$hosts" 2 sh -c 'trap "" TERM; echo ready; setsid sleep 100' >pipe &
	pid=$!
	{ read -r && kill "$pid" && timeout 60 cat; } <pipe || return
	wait "$pid"
	(($? == 143))
}

check "the command's status comes out" status_comes_out
check "only the sanitizers' options reach another host" only_sanitizer_options_reach_another_host
check 'TERM ends every process of the hosts' term_ends_every_process
finish
