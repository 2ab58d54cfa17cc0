# SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
# shellcheck shell=bash
# What any suite may use. bench/run has read this before it reads a suite.

# not_applicable NAME...
not_applicable() {
	printf '%s -\n' "$@"
}

# engine_for NAME. Forcing the default one keeps a figure from landing in the wrong row.
engine_for() {
	if [[ $1 == native/* ]]; then echo socket; else echo kmod; fi
}

# figures_like NAME: logs a program's output, and names each "CASE VALUE UNIT" in it as NAME's
# setup does.
figures_like() {
	awk -v prefix="${1%/*}/" '{ print | "cat >&2" } NF == 3 && $2 + 0 { print prefix $1, $2 }'
}

# on_two_cores SECONDS HOST RANKS PROGRAM...: runs RANKS ranks on node1 and as many on HOST, each
# group on one of CORES. mpirun gets the caller's array "options".
on_two_cores() {
	local cores=${CORES:-0,1}

	# shellcheck disable=SC2154 # it is the caller's
	timeout -k 2 "$1" selftests/cluster/hosts 2 mpirun "${options[@]}" \
		--mca mpi_yield_when_idle $(($3 > 1)) \
		-H node1:2 -n "$3" taskset -c "${cores%,*}" "${@:4}" : \
		-H "$2:2" -n "$3" taskset -c "${cores#*,}" "${@:4}"
}

# ompio_fcoll PEER: prints the name that OMPIO has for it.
ompio_fcoll() {
	local -A names=([vulcan]=vulcan [o-2phase]=two_phase [o-dyn]=dynamic [o-gen2]=dynamic_gen2
		[o-indiv]=individual)

	echo "${names[$1]}"
}
