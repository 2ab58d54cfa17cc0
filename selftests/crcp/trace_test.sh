#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
# The timelines of the library's programs and of MPI's, and a user's component under MPI.
#
# usage: hosts 2 trace_test.sh [mpi]
set -u
# shellcheck source=selftests/tap.sh
. "${0%/*}/../tap.sh"

example=$VICQP_BUILD/bin/vicqp-crcp
mpi_program=("$VICQP_BUILD/bin/vicqp" exec "$VICQP_BUILD/selftests/crcp_mpi/component_test")

pair() {
	capture mpirun -H node1,node2 "$@"
}

# holds FOLDER CONDITION: of the events of all the folder's files, merged.
holds() {
	jq -se "add | $2" "$1"/vicqp-trace-*.json >/dev/null
}

# has FOLDER RANK NAME [CONDITION]
has() {
	holds "$1" "any(.pid == $2 and .name == \"$3\" and .ph == \"X\" and .dur >= 0 and (${4:-true}))"
}

example_keeps_its_quota() {
	pair "$example" && (($(grep -c 'sent 10 messages within its quota, and found 10$' output) == 2))
}

job_is_traced_and_can_quiesce() {
	mkdir job
	pair env VICQP_CRCP=' Trace' VICQP_TRACE_DIR=$' job\r\n' "$example" &&
		(($(grep -c 'found 20$' output) == 2)) &&
		holds job 'map(select(.name == "send")) | length == 40' &&
		has job 0 send '.args | .rank == 1 and .tag == 0 and .size == 1000' &&
		has job 1 recv '.args.rank == 0' && has job 1 quiesce_start && has job 0 transport_finalize &&
		holds job "all(.ph == \"M\" or (.ts / 1e6 - $(date +%s) | fabs) < 1000)"
}

names_stay_text() {
	mkdir names
	(VICQP_CRCP=trace VICQP_TRACE_DIR=names exec -a $'a"\\\n\e%sé😀\xff' "$example" >/dev/null) &&
		holds names '.[0].args.name == "rank 0: a\"\\\n\u001b%s\u00e9\ud83d\ude00\ufffd on node1"'
}

missing_folder_is_an_error() {
	! capture env VICQP_CRCP=trace VICQP_TRACE_DIR=absent "$example" &&
		grep -q 'cannot write a trace in absent: No such file' output
}

full_disk_ends_the_trace_but_not_the_program() {
	local status

	mkdir full && mount -t tmpfs -o size=4k none full || return
	capture env VICQP_CRCP=trace VICQP_TRACE_DIR=full "$example"
	status=$?
	umount full
	((status == 0)) && (($(grep -c 'ends here: No space left' output) == 1))
}

mpi_program_is_traced() {
	mkdir mpi
	pair env VICQP_CRCP=trace VICQP_TRACE_DIR=mpi "${mpi_program[@]}" &&
		grep -q '^received 77$' output && has mpi 0 transport_send '.args.size == 77' &&
		has mpi 0 isend '.args.size == 3000000' && has mpi 0 transport_prepare_src &&
		has mpi 1 iprobe '.args.size == 77' && has mpi 1 irecv && has mpi 1 transport_prepare_dst &&
		has mpi 1 request_complete '.args.size == 3000000' && has mpi 1 del_procs
}

mpi_program_has_its_own_component() {
	pair "${mpi_program[@]}" && [[ $(<output) == 'received 3000000' ]]
}

if [[ ${1:-} == mpi ]]; then
	check 'an MPI program is traced' mpi_program_is_traced
	check 'an MPI program has its own component' mpi_program_has_its_own_component
else
	check 'the example keeps its quota' example_keeps_its_quota
	check 'a job is traced, and can quiesce meanwhile' job_is_traced_and_can_quiesce
	check 'names stay text' names_stay_text
	check 'a missing folder is an error' missing_folder_is_an_error
	check 'a full disk ends the trace, but not the program' full_disk_ends_the_trace_but_not_the_program
fi
finish
