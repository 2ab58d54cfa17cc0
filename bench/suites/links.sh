# SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
# shellcheck shell=bash
# Two hosts on links that lack offloads, lose frames or are slow.

. bench/pair.sh

suite_cases() {
	pair_cases gro1500 bandwidth 1 1 1M
	pair_cases gro9000 bandwidth 1 1 1M
	pair_cases vic1500 bandwidth 0 0 1M
	pair_cases vic9000 bandwidth 0.8 0.7 1M
	pair_cases loss1500 mean 2 1.5 8
	pair_cases shaped1500 tail 3 3 8
	pair_cases shaped1500 bandwidth 0.95 0.95 1M
}
