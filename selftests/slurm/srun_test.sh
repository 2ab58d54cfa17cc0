#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
# Library jobs and MPI jobs under a real Slurm.
#
# usage: hosts 2 with-slurm srun_test.sh
set -u
# shellcheck source=selftests/tap.sh
. "${0%/*}/../tap.sh"

heat=$VICQP_BUILD/bin/vicqp-heat
export VICQP_VERBOSE=1

run() {
	capture timeout 100 srun -N2 "$@"
}

ranks_announced() {
	(($(grep -cE '^vicqp: (rank [0-9]+ on )?node1: engine' output) == $1)) &&
		(($(grep -cE '^vicqp: (rank [0-9]+ on )?node2: engine' output) == $1))
}

heat_is_one_job() {
	"$heat" --output alone && run --mpi=pmix -n4 "$heat" --output together && ranks_announced 2 &&
		cmp alone together
}

mpi_runs_over_vicqp() {
	run --mpi=pmix -n2 "$VICQP_BUILD/bin/vicqp" exec "$VICQP_BUILD/selftests/mpi/semantics_test" &&
		grep -q '^all cases passed$' output && ranks_announced 1
}

is_refused() {
	! run --mpi="$1" -n4 "$heat" && grep -q 'add --mpi=pmix to srun' output
}

check 'srun --mpi=pmix runs a library job' heat_is_one_job
check 'srun --mpi=pmix runs an MPI program' mpi_runs_over_vicqp
check 'plain srun is refused, with the remedy' is_refused none
check 'so is srun --mpi=pmi2' is_refused pmi2
check 'plain srun runs a job of one' capture srun -N1 -n1 "$heat"
finish
