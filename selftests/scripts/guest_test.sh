#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
# The guest reports its command's failure, and the kernel's.
set -u
# shellcheck source=selftests/tap.sh
. "${0%/*}/../tap.sh"

# exits STATUS COMMAND
exits() {
	capture "$tree/selftests/cluster/guest" -k 6.12 "$2"
	(($? == $1))
}

check "the command's status comes out" exits 7 'exit 7'
check 'a kernel warning fails a command that succeeded' exits 99 'echo "<4>WARNING: test" >/dev/kmsg'
finish
