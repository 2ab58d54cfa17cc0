# SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
# shellcheck shell=bash disable=SC2034 # the tests use the variables
# For tests that start a job, and act on it while it runs.

# shellcheck source=selftests/tap.sh
. "${BASH_SOURCE[0]%/*}/../tap.sh"
shopt -s nullglob

heat=$VICQP_BUILD/bin/vicqp-heat
MPIRUN=(mpirun --mca odls_base_sigkill_timeout 0)

# await CONDITION...: fails if the process $job ends first.
await() {
	until "$@"; do
		# shellcheck disable=SC2154 # the test sets it
		kill -0 "$job" 2>/dev/null || return
		sleep 0.01
	done
}

# Prints the step from the file "output".
restart_step() {
	sed -n 's/^restarted at step \([0-9]*\)$/\1/p' output
}
