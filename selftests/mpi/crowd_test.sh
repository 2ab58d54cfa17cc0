#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
# 64 ranks on 16 hosts, each of which talks to all.
#
# usage: hosts 16 crowd_test.sh
set -u
# shellcheck source=selftests/tap.sh
. "${0%/*}/../tap.sh"

job_passes() {
	capture mpirun -H "$(seq -s, -f node%g:4 16)" -n 64 \
		env VICQP_VERBOSE=1 "$VICQP_BUILD/bin/vicqp" exec \
		"$VICQP_BUILD/selftests/mpi/crowd_test" && grep -q '^all cases passed$' output
}

four_ranks_ran_on_each_host() {
	local node

	for node in $(seq -f node%g 16); do
		(($(grep -c "^vicqp: $node: engine " output) == 4)) || return
	done
}

nothing_else_was_reported() {
	! grep '^vicqp:' output | grep -vE '^vicqp: node[0-9]+: engine '
}

check 'every byte arrives' job_passes
check '4 ranks ran over vicqp on each of 16 hosts' four_ranks_ran_on_each_host
check 'no rank had anything to report' nothing_else_was_reported
finish
