# SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
# shellcheck shell=bash
# Latency, message rate and bandwidth between two hosts.

. bench/pair.sh

suite_cases() {
	for setup in $(pair_setups mtu1500 api1500); do
		pair_cases "$setup" latency 2.2 1.15 8 256
		pair_cases "$setup" rate 5 5 8 256
		pair_cases "$setup" bandwidth 1.1 1 1M 8M
	done
	[[ ${OTHER_MPIS:-} ]] || pair_cases mtu9000 bandwidth 1.5 1.1 1M 8M
}
