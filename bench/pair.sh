# SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
# shellcheck shell=bash
# For the suites that run a program on two hosts, beside the other transports of its MPI.
# A setup is named by its cable (see bench/cable) and MTU, as in gro9000. In "api", our figure
# comes through the library's own calls. "openmpi" and "mpich" use those MPIs, and not Debian's.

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

# pair_setups SETUP...: prints them, or under "make bench-mpis", one for each of its MPIs instead.
pair_setups() {
	if [[ ${OTHER_MPIS:-} ]]; then
		# shellcheck disable=SC2086 # it is a list
		printf '%s1500\n' $OTHER_MPIS
	else
		printf '%s\n' "$@"
	fi
}

# pair_measure PROGRAM OPTIONS CONTENDER SETUP NAME...
pair_measure() {
	local program=bench/$1 options=$2 contender=$3 setup=$4 names=("${@:5}") mpi=debian

	[[ ! ${setup%%[0-9]*} =~ ^(openmpi|mpich)$ ]] || mpi=${setup%%[0-9]*} program=mpis/$mpi/$1
	if [[ $mpi/$contender == mpich/btl ]]; then
		not_applicable "${names[@]}"
		return
	fi
	[[ $contender/$setup != vicqp/api* ]] || program+=-api
	# shellcheck disable=SC2086 # $options is a list
	MPI=$mpi VICQP_ENGINE=$(engine_for "${names[0]}") MTU=${setup##*[a-z]} \
		timeout -k 2 $((30 + 20 * ${#names[@]})) \
		selftests/cluster/hosts 2 bench/cable "${setup%%[0-9]*}" bench/launch "$contender" \
		"$VICQP_BUILD/$program" $options "${names[@]##*/}" | figures_like "${names[0]}"
}

suite_measure() {
	pair_measure msg "-t ${CASE_SECONDS:-0.3}" "$@"
}
