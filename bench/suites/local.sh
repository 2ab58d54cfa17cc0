# SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
# shellcheck shell=bash
# Two ranks of one host, beside Open MPI's shared memory with one copy (cma) and with two (copy).
# Eight ranks on two cores, as one host or as two, beside the TCP BTL told to yield.

# shellcheck disable=SC2034 # for bench/run
SUITE_PEERS='cma copy btl'

suite_cases() {
	printf 'native/pair/latency:%s us lower 0.5\n' 8 256 4K 64K 1M
	printf 'native/pair/rate:%s kmsg/s higher 1\n' 8 256
	printf 'native/pair/bandwidth:%s MB/s higher 1\n' 1K 4K 16K 64K 256K 1M 8M
	printf '%s us lower 1\n' native/crowd{1,2}/{barrier,allreduce,alltoall,ring,mix}
}

suite_measure() {
	local contender=$1 setup=$2 names=("${@:3}") cores=${CORES:-0,1} options=() program=() job

	case $contender/$setup in
	vicqp/*) program=("$VICQP_BUILD/bin/vicqp" exec) ;;
	cma/pair | copy/pair)
		options=(--mca pml ob1 --mca btl "vader,self"
			--mca btl_vader_single_copy_mechanism "${contender/copy/none}")
		;;
	btl/crowd*) options=(--mca pml ob1 --mca btl "tcp,self" --mca mpi_yield_when_idle 1) ;;
	*)
		printf '%s -\n' "${names[@]}"
		return
		;;
	esac
	if [[ $setup == pair ]]; then
		program+=("$VICQP_BUILD/bench/msg" -t "${CASE_SECONDS:-0.1}" "${names[@]##*/}")
		job=(-H node1:2 -n 1 taskset -c "${cores%,*}" "${program[@]}" :
			-n 1 taskset -c "${cores#*,}" "${program[@]}")
	else
		# Given a slot for every rank, Open MPI does not know that it should yield.
		job=(-H node1:8)
		[[ $setup == crowd1 ]] || job=(-H "node1:4,node2:4")
		job+=(-n 8 taskset -c "$cores" "${program[@]}" "$VICQP_BUILD/bench/crowd" "${names[@]##*/}")
	fi
	timeout -k 2 $((30 + 5 * ${#names[@]})) selftests/cluster/hosts 2 mpirun "${options[@]}" "${job[@]}" |
		awk -v prefix="${names[0]%/*}/" '{ print | "cat >&2" } NF == 3 && $2 + 0 { print prefix $1, $2 }'
}
