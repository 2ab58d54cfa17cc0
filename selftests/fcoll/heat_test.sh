#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
# The plate that the heat example writes together.
#
# usage: hosts 2 heat_test.sh
set -u
# shellcheck source=selftests/tap.sh
. "${0%/*}/../tap.sh"

heat=$VICQP_BUILD/bin/vicqp-heat

holds_the_plate() {
	local mean

	capture "$heat" --output alone || return
	mean=$(od -v -An -w8 -tf8 alone | awk '{ sum += $1 } END { printf "%.9f", sum / NR }')
	grep -qF "mean temperature $mean," output
}

is_the_same_from_five_ranks() {
	capture timeout 100 mpirun -H node1:3,node2:2 "$heat" --output "$PWD/together" &&
		cmp alone together
}

check 'the file holds the plate' holds_the_plate
check 'five ranks write the same file as one' is_the_same_from_five_ranks
finish
