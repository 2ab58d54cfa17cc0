# SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
# shellcheck shell=bash
# For the suites that run bench/msg on two hosts, beside five other transports of Open MPI.
# A setup is named by its cable (see bench/cable) and MTU, as in gro9000. In "api", our figure
# comes through the library's own calls.

# shellcheck disable=SC2034 # for bench/run
SUITE_PEERS='btl ucx net rxm rxd'

# pair_cases SETUP KIND GUEST_TARGET NATIVE_TARGET SIZE...
pair_cases() {
	local unit='us lower' size

	[[ $2 != rate ]] || unit='kmsg/s higher'
	[[ $2 != bandwidth ]] || unit='MB/s higher'
	for size in "${@:5}"; do
		echo "guest/$1/$2:$size $unit $3"
		echo "native/$1/$2:$size $unit $4"
	done
}

suite_measure() {
	local contender=$1 setup=$2 names=("${@:3}") engine=socket program=msg

	# Forcing the engine that is the default there keeps a figure from landing in the wrong row.
	[[ ${names[0]} == native/* ]] || engine=kmod
	[[ $contender/$setup != vicqp/api* ]] || program=msg-api
	VICQP_ENGINE=$engine MTU=${setup##*[a-z]} timeout -k 2 $((30 + 20 * ${#names[@]})) \
		selftests/cluster/hosts 2 bench/cable "${setup%%[0-9]*}" bench/launch "$contender" \
		"$VICQP_BUILD/bench/$program" -t "${CASE_SECONDS:-0.3}" "${names[@]##*/}" |
		awk -v prefix="${names[0]%/*}/" '{ print | "cat >&2" } NF == 3 && $1 ~ /^[a-z]+:/ { print prefix $1, $2 }'
}
