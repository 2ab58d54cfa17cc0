#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
# vicqp doctor where it needs the module, or real root. Run in a guest.
set -u
# shellcheck source=selftests/command/common.sh
. "${0%/*}/common.sh"

# The user may be unable to reach the build tree.
chmod 755 . && mkdir -p bin lib/libfabric && cp "$vicqp" bin && cp "$VICQP_BUILD"/lib/libfabric/*.so lib/libfabric

doctor() {
	exits 0 setpriv --reuid=65534 --regid=65534 --clear-groups env -i PATH=/nowhere bin/vicqp doctor
}

stock_host_is_judged() {
	doctor && shows '^ok +module: it is loaded' && shows '^warning +socket buffers: .* 208 KiB' &&
		shows 'net.core.rmem_max'
}

closed_device_is_found() {
	local status=0

	chmod 600 /dev/vicqp
	doctor && shows '^warning +module: /dev/vicqp is closed to this user' || status=1
	chmod 666 /dev/vicqp
	return "$status"
}

check 'the module and the stock socket buffers are seen' stock_host_is_judged
check 'a device that is closed to the user is found' closed_device_is_found
finish
