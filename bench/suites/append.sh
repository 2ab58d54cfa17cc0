# SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
# shellcheck shell=bash
# Two ranks append records of 72 bytes through a shared pointer; bench/append/append.c has the method.
#   individual   on two hosts, our individual component beside ROMIO and OMPIO's lockedfile
#   strict       the same with our default
#   local        on one host, our default beside OMPIO's sm
# OMPIO's own individual component is not a peer, because it loses records.

# shellcheck disable=SC2034 # for bench/run
SUITE_PEERS='romio locked sm'

suite_cases() {
	printf '%s krec/s higher 5\n' native/individual/72:{200000,10000000}
	printf '%s krec/s higher 1\n' native/strict/72:50000 native/local/72:1000000
	printf '%s us lower 1\n' native/{individual,strict,local}/open
}

suite_measure() {
	local contender=$1 setup=$2 names=("${@:3}") second=node2
	local options=(--mca pml ob1 --mca btl "tcp,vader,self") interface=mpi most=10000000

	[[ $setup != local ]] || second=node1
	# Ten million records would take these peers a minute, at the same rate.
	[[ $contender == vicqp || $contender == sm ]] || most=200000
	case $contender/$setup in
	vicqp/*) interface=${setup/local/strict} ;;
	romio/individual | romio/strict) options+=(--mca io romio321) ;;
	locked/individual | locked/strict) options+=(--mca io ompio --mca sharedfp lockedfile) ;;
	sm/local) options+=(--mca io ompio --mca sharedfp sm) ;;
	*)
		not_applicable "${names[@]}"
		return
		;;
	esac
	on_two_cores 120 "$second" 1 "$VICQP_BUILD/bench/append/append" "$interface" \
		"$VICQP_BUILD/bench/append.data" "$most" "${names[@]##*/}" | figures_like "${names[0]}"
}
