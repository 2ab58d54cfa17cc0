#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
# A fault of each kind fails a watched test, even in a forked child that leaves by _exit().
# shellcheck source=selftests/tap.sh
. "${0%/*}/../tap.sh"

plant() {
	capture "$tree/selftests/sanitizers/watch" \
		"$VICQP_BUILD/sanitizers/$1/selftests/sanitizers/plant" "$2"
}

# is_noticed KIND FAULT TEXT
is_noticed() {
	! plant "$1" "$2" && grep -q "$3" output
}

check 'no fault passes ASan' plant address none
check 'no fault passes TSan' plant thread none
check 'an overrun fails' is_noticed address overrun heap-buffer-overflow
check 'a leak fails' is_noticed address leak 'detected memory leaks'
check 'a signed overflow fails' is_noticed address overflow __ubsan_handle_add_overflow
check 'a race fails' is_noticed thread race 'data race'
finish
