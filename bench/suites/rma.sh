# SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
# shellcheck shell=bash
# MPI's one-sided calls between two hosts: put, get and fetch-and-op, each with a flush.

. bench/pair.sh

# shellcheck disable=SC2034 # for bench/run
SUITE_PEERS='btl ucx net rxm'

suite_cases() {
	local setup kind

	for setup in $(pair_setups mtu1500); do
		for kind in put get add; do
			echo "guest/$setup/$kind:8 us lower 2"
			echo "native/$setup/$kind:8 us lower 1"
		done
	done
}

suite_measure() {
	pair_measure rma '' "$@"
}
