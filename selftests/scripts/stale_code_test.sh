#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
# Only a trap that the emulator made up may earn a guest a second boot.
set -u
# shellcheck source=selftests/tap.sh
. "${0%/*}/../tap.sh"

judge=$tree/selftests/stale-code.awk
trap_line='[ 9.1] Oops: int3: 0000 [#1] PREEMPT SMP NOPTI'
patched='[ 9.2] Code: 48 89 c3 e9 <a4> 00 00 00'

is_stale() {
	printf '%s\n' "$@" | awk -f "$judge"
}

is_real() {
	! is_stale "$@"
}

check 'a trap with no breakpoint in the code is stale' is_stale "$trap_line" "$patched"
check 'a trap on a breakpoint is real' is_real "$trap_line" '[ 9.2] Code: 48 89 c3 cc <cc> cc'
check 'another oops is real' is_real '[ 9.1] Oops: 0002 [#1] PREEMPT SMP NOPTI' "$patched"
check 'an earlier warning is real' is_real '[ 8.0] WARNING: CPU: 0 PID: 1' "$trap_line" "$patched"
finish
