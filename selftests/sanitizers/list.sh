# SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
# shellcheck shell=bash

# add_sanitized KIND FOLDERS UNFIT: the quick native tests of FOLDERS, but those that match UNFIT.
add_sanitized() {
	local build=$VICQP_BUILD/sanitizers/$1 name command

	while read -r name command; do
		[[ $name =~ ^native/($3)$ ]] ||
			eval "add native/sanitizers/$1/${name#native/} selftests/sanitizers/watch" \
				"env VICQP_BUILD=${build@Q} $command"
	done < <(LONG='' SANITIZE='' VICQP_BUILD=$build TESTS="^native/($2)/" selftests/run --list)
}

if [[ ${LONG:-}${SANITIZE:-} ]]; then
	threaded='api|checkpoint|coll|crcp|exhaustion|fabric|fcoll|io|networks|rma|soak'
	# These need a real mlock(), replace malloc(), measure memory, or link an MPI.
	unfit='api/memory|coll/memory|unit/queues|checkpoint/examples'
	add native/sanitizers/planted selftests/sanitizers/planted_test.sh
	add_sanitized address "$threaded|engine|sim|unit" "$unfit"
	add_sanitized thread "$threaded" "$unfit|checkpoint/api"
fi
