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
	local contender=$1 setup=$2 names=("${@:3}") options=() program=() hosts=node1:8
	local seconds=$((30 + 5 * ${#names[@]}))

	case $contender/$setup in
	vicqp/*) program=("$VICQP_BUILD/bin/vicqp" exec) ;;
	cma/pair | copy/pair)
		options=(--mca pml ob1 --mca btl "vader,self"
			--mca btl_vader_single_copy_mechanism "${contender/copy/none}")
		;;
	btl/crowd*) options=(--mca pml ob1 --mca btl "tcp,self" --mca mpi_yield_when_idle 1) ;;
	*)
		not_applicable "${names[@]}"
		return
		;;
	esac
	# Given a slot for every rank, Open MPI does not know that a crowd should yield.
	[[ $setup != crowd2 ]] || hosts=node1:4,node2:4
	if [[ $setup == pair ]]; then
		on_two_cores "$seconds" node1 1 "${program[@]}" "$VICQP_BUILD/bench/msg" \
			-t "${CASE_SECONDS:-0.1}" "${names[@]##*/}"
	else
		timeout -k 2 "$seconds" selftests/cluster/hosts 2 mpirun "${options[@]}" -H "$hosts" -n 8 \
			taskset -c "${CORES:-0,1}" "${program[@]}" "$VICQP_BUILD/bench/crowd" "${names[@]##*/}"
	fi | figures_like "${names[0]}"
}
