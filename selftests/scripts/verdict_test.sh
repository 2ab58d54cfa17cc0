#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
# Only a complete, clean run counts as passed.
set -u
# shellcheck source=selftests/tap.sh
. "${0%/*}/../tap.sh"

# judged VERDICT STATUS OUTPUT
judged() {
	diff <(echo "$1") <(printf %b "$3" | awk -v status="$2" -f "$tree/selftests/verdict.awk")
}

check 'passes' judged '2 0 ' 0 '1..2\nok 1 a\n# not ok\nok 2 b\n'
check 'a plan at the end' judged '1 0 ' 0 'ok 1 a\n1..1\n'
check 'a failure' judged '1 1 1 failed' 1 '1..2\nok 1 a\nnot ok 2 b\n'
check 'a failure with status 0' judged '0 1 1 failed' 0 '1..1\nnot ok 1 a\n'
check 'a skip' judged '0 1 1 skipped' 0 '1..1\nok 1 a # SKIP no device\n'
check 'a crash after the last case' judged '1 1 exit status 139' 139 '1..1\nok 1 a\n'
check 'a timeout' judged '1 1 timed out' 124 '1..2\nok 1 a\n'
check 'an early exit' judged '1 1 ran 1 of 2 tests' 0 '1..2\nok 1 a\n'
check 'no plan' judged '1 1 no TAP plan' 0 'ok 1 a\n'
check 'no output' judged '0 1 no TAP plan' 0 ''
check 'no test' judged '0 1 ran no test' 0 '1..0\n'
finish
