#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
# Each checker of the debug kernel fails the guest in which its kind of fault is planted.
set -u
# shellcheck source=selftests/tap.sh
. "${0%/*}/../tap.sh"

plant() {
	capture "$tree/selftests/cluster/guest" -k debug \
		"insmod \$VICQP_TEST_MODULES/vicqp_planted.ko fault=$1"
}

# is_noticed FAULT REPORT
is_noticed() {
	plant "$1"
	(($? == 99)) && grep -q "$2" output && grep -q vicqp_planted output
}

check 'no fault, no report' plant none
check 'a use after free' is_noticed use_after_free 'KASAN: slab-use-after-free'
check 'an undefined shift' is_noticed shift 'UBSAN: shift-out-of-bounds'
check 'locks taken in both orders' is_noticed lock_order 'possible circular locking'
check 'a sleep under a spinlock' is_noticed atomic_sleep 'sleeping function called'
check 'a leak' is_noticed leak 'unreferenced object'
finish
