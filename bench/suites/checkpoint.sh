# SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
# shellcheck shell=bash
# Checkpoints beside a memcpy, and a write with an fsync. bench/checkpoint/checkpoint.c describes the
# cases. A setup is one rank alone, or two hosts with a shared folder or with local ones and partner
# copies, then the megabytes in all. Files go under CHECKPOINT_DIR (the build tree), up to 13 GB.

# shellcheck disable=SC2034 # for bench/run
SUITE_PEERS=plain

suite_cases() {
	local setup

	for setup in alone-256 alone-2500 shared-256 local-256; do
		printf "native/$setup/%s\n" 'pause ms lower 0.5' {durable,blocking}' ms lower 0.8' \
			'increment % lower 33.3' {memory,blocking-memory}' % lower 0.95'
	done
}

suite_measure() {
	local contender=$1 setup=$2 folder program job status=0

	folder=$(mktemp -d "${CHECKPOINT_DIR:-$VICQP_BUILD/bench}/checkpoints.XXXXXX")
	program=("$VICQP_BUILD/bench/checkpoint/checkpoint" "$contender" "${setup#*-}")
	case $setup in
	alone-*) job=(1 "${program[@]}" "$folder" 1) ;;
	shared-*) job=(2 mpirun -H "node1,node2" "${program[@]}" "$folder" 1) ;;
	local-*)
		job=(2 mpirun -H node1 -n 1 "${program[@]}" "$folder/1" 2 :
			-H node2 -n 1 "${program[@]}" "$folder/2" 2)
		;;
	esac
	timeout -k 2 900 selftests/cluster/hosts "${job[@]}" | sed "s|^|native/$setup/|" || status=1
	rm -rf "$folder"
	return "$status"
}
