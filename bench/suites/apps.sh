# SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
# shellcheck shell=bash
# Unmodified applications on two hosts, beside Open MPI's TCP BTL.
#
# "melt" is LAMMPS's example of 4,000 atoms, which mostly computes; "small" has 256.

# shellcheck disable=SC2034 # for bench/run
SUITE_PEERS=btl

suite_cases() {
	local where ring

	for where in guest native; do
		echo "$where/hpcc/random-access kUP/s higher 1"
		echo "$where/hpcc/ptrans MB/s higher 1"
		for ring in natural random; do
			echo "$where/hpcc/$ring-ring-latency us lower 1"
			echo "$where/hpcc/$ring-ring-bandwidth MB/s higher 1"
		done
		echo "$where/lammps/melt ms lower 1"
		echo "$where/lammps/small ms lower 1"
	done
}

# job CONTENDER PROGRAM...
job() {
	timeout -k 2 300 "$tree/selftests/cluster/hosts" 2 "$tree/bench/launch" "$@"
}

# run_hpcc CONTENDER ORDER PTRANS_ORDER: the order of HPL's matrix sizes RandomAccess's table too.
run_hpcc() {
	sed -E "s/^[0-9]+( +Ns)$/$2\1/; s/^[0-9]+( +Ps)$/1\1/
		s/^0( .*problem sizes for PTRANS)/1\1/; s/^1200 /$3 /" \
		/usr/share/doc/hpcc/examples/_hpccinf.txt >hpccinf.txt
	job "$1" hpcc >&2 && cat hpccoutf.txt >&2 && grep -qx Success=1 hpccoutf.txt || return
	awk -F= '$1 == "MPIRandomAccess_GUPs" { print "random-access", $2 * 1e6 }
		$1 == "PTRANS_GBs" { print "ptrans", $2 * 1e3 }
		{ ring = $1 ~ /^Naturally/ ? "natural" : "random" }
		$1 ~ /OrderedRingLatency_usec/ { print ring "-ring-latency", $2 }
		$1 ~ /OrderedRingBandwidth_GBytes/ { print ring "-ring-bandwidth", $2 * 1e3 }' hpccoutf.txt
}

# run_lammps CONTENDER NAME CELLS STEPS
run_lammps() {
	sed "s/0 10 0 10 0 10/0 $3 0 $3 0 $3/; s/^run.*/run $4/" \
		/usr/share/lammps/examples/melt/in.melt >in.melt
	job "$1" lmp -in in.melt -log none |
		awk -v name="$2" '{ print | "cat >&2" } /^Loop time of .* on 2 procs/ { print name, $4 * 1e3 }'
}

run_setup() {
	case $2 in
	native/hpcc) run_hpcc "$1" 1000 2000 ;;
	guest/hpcc) run_hpcc "$1" 300 800 ;;
	native/lammps) run_lammps "$1" melt 10 1000 && run_lammps "$1" small 4 10000 ;;
	guest/lammps) run_lammps "$1" melt 10 50 && run_lammps "$1" small 4 600 ;;
	esac
}

suite_measure() (
	tree=$PWD setup=${3%/*} folder=$(mktemp -d)
	trap 'rm -rf "$folder"' EXIT
	cd "$folder" || exit
	VICQP_ENGINE=$(engine_for "$3") run_setup "$1" "$setup" | sed "s|^|$setup/|"
)
