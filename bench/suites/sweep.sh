# SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
# shellcheck shell=bash
# The other suites' programs, through each interface, at odd sizes and at ten times their largest.
# A setup is a suite's name, a dot, and a setup of that suite.

# shellcheck disable=SC2034 # for bench/run
SUITE_PEERS='btl ucx default vulcan o-indiv romio'

suite_cases() {
	printf 'native/%s us lower 1\n' sizes.{mtu,api}1500/latency:{37,5003,333333,640M} \
		rma.{mtu,api}1500/{add:8,{put,get}:{8,5003,333333,100000007}} \
		coll.{hosts,mpi}{2,5}/{barrier:0,{xcast,allreduce,allgather,alltoall}:{72,70000,3000008}} \
		coll.{hosts,mpi}2/{xcast,allreduce}:160M
	printf 'guest/%s us lower 1\n' rma.{mtu,api}1500/{put,get}:{8,5003,333333} \
		coll.{hosts,mpi}2/{barrier:0,{xcast,allreduce,alltoall}:{72,70000,3000008}}
	printf 'native/%s MB/s higher 1\n' \
		{io,mpiio}.mpi2/{write,read}:{pieces:{777,50001},list:777,pieces:777:335544320}
}

suite_measure() (
	# shellcheck source=/dev/null
	. "bench/suites/${2%.*}.sh"
	if [[ " vicqp $SUITE_PEERS " == *" $1 "* ]]; then
		suite_measure "$1" "${2#*.}" "${@:3}"
	else
		not_applicable "${@:3}"
	fi
)
