# SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
# shellcheck shell=bash
# Collective reads and writes from two hosts, each with one core and 1 or 2 ranks, to a file in the
# page cache. bench/io/io.c explains the cases' names. The setups differ in their peers:
#   mpi     OMPIO's components and ROMIO, over the TCP BTL and shared memory
#   plain   a pread or pwrite for each piece
#   forced  our own components, each forced by VICQP_FCOLL

# shellcheck disable=SC2034 # for bench/run
SUITE_PEERS='vulcan o-2phase o-dyn o-gen2 o-indiv romio plain individual dynamic two_phase'

suite_cases() {
	local ranks

	for ranks in 1 2; do
		printf '%s MB/s higher 3\n' native/mpi$ranks/{write,read}:{pieces:{40,200},gaps:40,list:40}
		printf '%s MB/s higher 1.5\n' native/mpi$ranks/{write,read}:{pieces:3000,cube:128} \
			native/mpi$ranks/fill:pieces:3000
		printf '%s MB/s higher 1\n' native/mpi$ranks/{write,read}:pieces:40:16000
		printf '%s MB/s higher 0.9\n' native/plain$ranks/{write,read,fill}:pieces:1280000
		printf '%s MB/s higher 0.85\n' \
			native/forced$ranks/{write,read}:{pieces:{40,3000,20000,1280000},cube:128}
	done
}

suite_measure() {
	local contender=$1 setup=$2 names=("${@:3}") ranks=${2: -1}
	local options=(--mca pml ob1 --mca btl "tcp,vader,self")
	local program=("$VICQP_BUILD/bench/io-api")

	case $contender/$setup in
	vicqp/*) ;;
	individual/forced? | dynamic/forced? | two_phase/forced?)
		program=(env VICQP_FCOLL="$contender" "${program[@]}")
		;;
	plain/plain?) program+=(-p) ;;
	vulcan/mpi? | o-*/mpi?)
		options+=(--mca io ompio --mca fcoll "$(ompio_fcoll "$contender")")
		program=("$VICQP_BUILD/bench/io-mpi")
		;;
	romio/mpi?)
		options+=(--mca io romio321)
		program=("$VICQP_BUILD/bench/io-mpi")
		;;
	*)
		not_applicable "${names[@]}"
		return
		;;
	esac
	program+=(-t "${CASE_SECONDS:-0.1}" "$VICQP_BUILD/bench/io.data" "${names[@]##*/}")
	on_two_cores $((30 + 10 * ${#names[@]})) node2 "$ranks" "${program[@]}" | figures_like "${names[0]}"
}
