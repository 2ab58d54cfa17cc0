# SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
# shellcheck shell=bash
# Messages between two hosts through Open MPI: vicqp against five other transports.

# shellcheck disable=SC2034 # for bench/run
SUITE_PEERS='btl ucx net rxm rxd'

suite_cases() {
	local where latency_target mtu size

	for where in guest native; do
		latency_target=1
		[[ $where == native ]] || latency_target=2
		for size in 8 256; do echo "$where/mtu1500/latency:$size us lower $latency_target"; done
		for size in 8 256; do echo "$where/mtu1500/rate:$size kmsg/s higher 1"; done
		for mtu in 1500 9000; do
			for size in 1M 8M; do echo "$where/mtu$mtu/bandwidth:$size MB/s higher 0.7"; done
		done
	done
}

suite_measure() {
	local contender=$1 setup=$2 names=("${@:3}") engine=socket

	# Forcing the engine that is the default there keeps a figure from landing in the wrong row.
	[[ ${names[0]} == native/* ]] || engine=kmod
	VICQP_ENGINE=$engine MTU=${setup#mtu} timeout -k 2 $((30 + 10 * ${#names[@]})) \
		selftests/cluster/hosts 2 bench/launch "$contender" "$VICQP_BUILD/bench/msg" "${names[@]##*/}" |
		awk -v prefix="${names[0]%/*}/" '{ print | "cat >&2" } NF == 3 && $1 ~ /^[a-z]+:/ { print prefix $1, $2 }'
}
