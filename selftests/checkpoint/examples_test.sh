#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
# The examples that keep checkpoints.
#
# usage: hosts 2 examples_test.sh
set -u
# shellcheck source=selftests/checkpoint/job.sh
. "${0%/*}/job.sh"

has_commits() {
	local commits=(saved/*.commit)

	((${#commits[@]} >= $1))
}

# The line about the restart shows that the handlers are in place.
signals_to_mpirun_save_and_stop() {
	local step

	"${MPIRUN[@]}" -H node1,node2 "$heat" --steps 1 --checkpoint saved --every 1 >/dev/null || return
	"${MPIRUN[@]}" -H node1,node2 "$heat" --steps 999999999 --checkpoint saved >output 2>&1 &
	job=$!
	await grep -q '^restarted at step 1$' output &&
		kill -USR2 "$job" && await has_commits 2 && kill -USR1 "$job" && wait "$job" || return
	step=$(sed -n 's/^stopped at step \([0-9]*\), with a checkpoint$/\1/p' output)
	capture "${MPIRUN[@]}" -H node2,node1 "$heat" --steps "$step" --checkpoint saved &&
		((step > 1 && $(restart_step) == step))
}

refuses() {
	! capture "$heat" "${@:2}" --output plate && grep -q "$1" output && [[ ! -e plate ]]
}

mpi_program_goes_on() {
	local walk=("${MPIRUN[@]}" --mca pml ob1 --mca btl "tcp,self" -H "node1,node2"
		"$VICQP_BUILD/bin/vicqp-mpi-checkpoint" /dev/shm/walk) expected=0 step

	# The last walker of rank 0 has been with ranks 0 and 1 by turns.
	for ((step = 0; step < 200; step++)); do
		expected=$((expected * 6364136223846793005 + 999 + step % 2))
	done
	capture "${walk[@]}" && rm -r /dev/shm/walk && capture "${walk[@]}" &&
		grep -q "from step 100 to 200, .* $(printf %016x "$expected")$" output
}

check 'signals to mpirun make heat save, and stop cleanly' signals_to_mpirun_save_and_stop
check 'heat saves alone' capture "$heat" --steps 10 --checkpoint alone --every 5
check 'it refuses the checkpoint of two ranks' refuses 'taken by 2 ranks' --checkpoint saved
check 'it refuses another size' refuses 'has a size of' --checkpoint alone --size 50
check 'it refuses to go back' refuses 'already at step 10' --checkpoint alone --steps 7
check 'an MPI program restarts without one host'\''s folder' mpi_program_goes_on
finish
