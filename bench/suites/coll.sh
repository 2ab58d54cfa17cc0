# SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
# shellcheck shell=bash
# The library's collectives beside Open MPI's over TCP, with one rank on each of 2 and of 8 hosts.
# Eight ranks share two cores, so there Open MPI is told to yield.
# In a setup named mpi2 or mpi8, our figure is that of the MPI program under "vicqp exec".

# shellcheck disable=SC2034 # for bench/run
SUITE_PEERS='btl ucx'

suite_cases() {
	local small=(barrier:0 xcast:{8,1K} allreduce:{8,1K})

	printf 'guest/hosts2/%s us lower 2\n' "${small[@]}"
	printf 'guest/hosts8/%s us lower 1.5\n' "${small[@]}"
	printf '%s us lower 1\n' {guest,native}/hosts{2,8}/xcast:16M
	printf 'native/hosts2/%s us lower 1\n' "${small[@]}" allreduce:1M all{gather,toall}:1K
	printf 'native/hosts8/%s us lower 1\n' "${small[@]}" allreduce:1M all{gather,toall}:1K
}

suite_measure() {
	local contender=$1 hosts=${2##*[a-z]} names=("${@:3}") program=coll-mpi

	[[ $contender/$2 != vicqp/hosts* ]] || program=coll-api
	VICQP_ENGINE=$(engine_for "${names[0]}") HOSTS=$hosts timeout -k 2 $((60 + 20 * ${#names[@]})) \
		selftests/cluster/hosts "$hosts" bench/launch "$contender" \
		"$VICQP_BUILD/bench/$program" "${CASE_SECONDS:-0.2}" "${names[@]##*/}" |
		figures_like "${names[0]}"
}
