# SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
# shellcheck shell=bash
# For tests in shell. Enters a scratch folder; $tree and $VICQP_BUILD lead back.

tree=$(readlink -f "${BASH_SOURCE[0]%/*}/..")
export VICQP_BUILD=${VICQP_BUILD:-$tree/build}
# Ranks may outnumber the cores, which Open MPI cannot see from inside one host.
export OMPI_MCA_mpi_yield_when_idle=1
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
cd "$scratch" || exit

checks=0 failures=0

# check NAME COMMAND...: one test case, which passes when COMMAND succeeds.
check() {
	local result=ok

	if ! "${@:2}" 2>&1; then
		result='not ok'
		failures=$((failures + 1))
	fi
	checks=$((checks + 1))
	echo "$result $checks $1"
}

# The last line of a test. A script that dies before this leaves no plan, and so fails.
finish() {
	echo "1..$checks"
	((failures == 0))
}

# Runs a command with its output in the file "output", and in the log as TAP comments.
capture() {
	"$@" 2>&1 | tee output | sed -u 's/^/# /'
	return "${PIPESTATUS[0]}"
}
