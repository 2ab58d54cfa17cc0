# SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
# shellcheck shell=bash
# Typed buffers: records beside msgpack-c, MPI_Pack and Open MPI's DSS, and arrays beside memcpy.
# bench/dss/main.c describes the cases.

# shellcheck disable=SC2034 # for bench/run
SUITE_PEERS='msgpack mpi opal memcpy'

suite_cases() {
	printf 'native/plain/%s ns lower 3\n' record:{1,100}x12
	printf 'native/described/%s ns lower 2\n' record:{1,100}x12
	printf 'native/%s ns lower 1\n' {plain,described}/{message,general}:1x12 plain/record:{10x50,1x300,10x3000}
	printf 'native/%s MB/s higher 0.8\n' plain/array:{100000,3000008,80000000} described/array:3000008
}

suite_measure() {
	local contender=$1 setup=$2 names=("${@:3}") cores=${CORES:-0,1} launcher=()

	[[ $contender != @(mpi|opal) ]] || launcher=(selftests/cluster/hosts 1 mpirun -n 1)
	timeout -k 2 $((30 + 5 * ${#names[@]})) "${launcher[@]}" taskset -c "${cores%,*}" \
		"$VICQP_BUILD/bench/dss/dss" "$contender" "$setup" "${names[@]##*/}" |
		sed "s|^|native/$setup/|"
}
