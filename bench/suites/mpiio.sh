# SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
# shellcheck shell=bash
# The same MPI programs with and without "vicqp exec --mpiio", on two hosts, each with one core and
# 1 or 2 ranks. The setups:
#   mpi, plain                  as in suite io
#   individual, strict, local   as in suite append
#   hdf5    bench/mpiio's field, beside Open MPI's default
#   calls   its opens and small calls, beside the better of that and ROMIO

# shellcheck disable=SC2034 # for bench/run
SUITE_PEERS='default o-2phase o-dyn o-gen2 o-indiv romio plain'

suite_cases() {
	local ranks

	# shellcheck source=bench/suites/io.sh
	(. bench/suites/io.sh && suite_cases) | grep -v ^native/forced
	# shellcheck source=bench/suites/append.sh
	(. bench/suites/append.sh && suite_cases) | grep -v '/open '
	for ranks in 1 2; do
		printf '%s us lower 2\n' native/hdf5$ranks/field-write
		printf '%s us lower 0.9\n' native/hdf5$ranks/field-{chunked,read} \
			native/calls$ranks/{first-open,open,open-self,open-dup,create,view} \
			native/calls$ranks/{write,read,iwrite,write-all,ordered}
	done
}

suite_measure() {
	local contender=$1 setup=$2 names=("${@:3}") ranks=1 most=10000000
	local data=$VICQP_BUILD/bench/mpiio.data seconds=${CASE_SECONDS:-0.1} second=node2
	local options=(--mca pml ob1 --mca btl "tcp,vader,self") wrapper=() program=() plain=()

	[[ $setup != *2 ]] || ranks=2
	[[ $setup != local ]] || second=node1
	case $contender/$setup in
	vicqp/*)
		options=() wrapper=("$VICQP_BUILD/bin/vicqp" exec --mpiio)
		[[ $setup != individual ]] || wrapper+=(env VICQP_SHAREDFP=individual)
		;;
	plain/plain?) plain=(-p) ;;
	o-*/mpi?) options+=(--mca io ompio --mca fcoll "$(ompio_fcoll "$contender")") ;;
	romio/mpi? | romio/calls?) options+=(--mca io romio321) ;;
	romio/individual | romio/strict) options+=(--mca io romio321) most=200000 ;;
	default/individual | default/strict) most=200000 ;;
	default/mpi? | default/local | default/hdf5? | default/calls?) ;;
	*)
		not_applicable "${names[@]}"
		return
		;;
	esac
	case $setup in
	mpi? | plain?) program=("$VICQP_BUILD/bench/io-mpi" "${plain[@]}" -t "$seconds" "$data") ;;
	hdf5? | calls?) program=("$VICQP_BUILD/bench/mpiio" "$seconds" "$data") ;;
	*) program=("$VICQP_BUILD/bench/append/append" mpi "$data" "$most") ;;
	esac
	on_two_cores $((60 + 10 * ${#names[@]})) "$second" "$ranks" "${wrapper[@]}" "${program[@]}" \
		"${names[@]##*/}" | figures_like "${names[0]}"
}
