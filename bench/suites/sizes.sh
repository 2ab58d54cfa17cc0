# SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
# shellcheck shell=bash
# Sizes from 0 B to 64 MB between two hosts, most of them odd and some just past a protocol's
# limit, and bursts of small messages that computing follows.

. bench/pair.sh

# shellcheck disable=SC2034 # for bench/pair.sh
CASE_SECONDS=0.15

suite_cases() {
	local sizes=(0 1 499 1417 3001 8193 20011 65536 65537 150001 1000003 7000001 64M)

	pair_cases mtu1500 latency 1 0.9 "${sizes[@]}"
	pair_cases mtu1500 rate 1 0.9 "${sizes[@]:0:11}"
	pair_cases mtu1500 bandwidth 1 0.9 "${sizes[@]:11}"
	pair_cases mtu1500 burst 1 0.9 2 4 6 16 40
}
