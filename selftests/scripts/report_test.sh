#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
# The benchmark's report takes medians, picks the best peer, and hides no failure.
set -u
# shellcheck source=selftests/tap.sh
. "${0%/*}/../tap.sh"

# report DIRECTION OURS FIRST_PEER SECOND_PEER: each contender is given as its samples.
report() {
	local contender value

	echo "case unit $1 2" >cases
	for contender in vicqp a b; do
		shift
		for value in $1; do echo "case $contender $value"; done
	done >samples
	capture awk -v contenders='vicqp a b' -v rounds=3 -v tsv=tsv -v speeds=speeds \
		-f "$tree/bench/report.awk" cases samples
}

# reports ROW REPORT_ARGUMENTS...
reports() {
	report "${@:2}" && diff <(printf '%s\n' 'case ours peer peer_name ratio target' "$1" | tr ' ' '\t') tsv
}

fails() {
	! report "$@" && grep -q failed output
}

check 'the lowest time is the best' reports 'case 4.00 10.00 b 2.500 2' lower '90 3 4' '12 11 13' '9 100 10'
check 'a target that is met is not marked' test "$(grep -c missed output)" = 0
check 'the highest rate is the best' reports 'case 300 200 a 1.500 2' higher '300 1 400' '200 900 30' '9 9 9'
check 'a target that is missed is marked' grep -q missed output
check 'a peer that failed leaves the other' reports 'case 1.00 3.00 b 3.000 2' lower '1 1 1' '' '2 4'
check 'both kinds of failure are shown' grep -qE 'failed +3.00\*' output
check 'the report fails when one of our rounds did' fails lower '1 1' '2 2 2' '2 2 2'
check 'the report fails without any peer' fails lower '1 1 1' '' ''
finish
