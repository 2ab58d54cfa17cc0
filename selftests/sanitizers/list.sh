# SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
# shellcheck shell=bash

# The cases that cannot run under ThreadSanitizer, whose shadow is several times the memory in use.
declare -A unfit_cases=(
	[thread/api/transfer]='-T a_message_beyond_4_gib_in_shared_memory -T a_message_beyond_4_gib_over_loopback'
	[thread/checkpoint/api]='-T blocking_saves_make_no_copy_and_others_one'
)

# add_sanitized KIND: the quick native tests of its folders.
add_sanitized() {
	local build=$VICQP_BUILD/sanitizers/$1 folders name command

	folders=$(grep -oP "^\w+(?= .*$1)" selftests/sanitizers/folders | paste -sd'|')
	while read -r name command; do
		name=$1/${name#native/}
		# One replaces malloc(), and the others link an MPI.
		[[ $name =~ /(coll/memory|checkpoint/examples|crcp/trace.mpi)$ ]] ||
			eval "add native/sanitizers/$name selftests/sanitizers/watch" \
				"env -u LONG VICQP_BUILD=${build@Q} $command ${unfit_cases[$name]:-}"
	done < <(LONG='' SANITIZE='' VICQP_BUILD=$build TESTS="^native/($folders)/" selftests/run --list)
}

if [[ ${LONG:-}${SANITIZE:-} ]]; then
	add native/sanitizers/planted selftests/sanitizers/planted_test.sh
	add_sanitized address
	add_sanitized thread
fi
