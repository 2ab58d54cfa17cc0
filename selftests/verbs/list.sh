# SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
# shellcheck shell=bash disable=SC2154 # for selftests/run

add native/verbs/gids "$VICQP_BUILD/selftests/verbs/gids_test"
for place in "$newest" ${LONG:+"$oldest"}; do
	add "$place/verbs/engine" selftests/verbs/soft-roce "$VICQP_BUILD/selftests/verbs/engine_test"
	add "$place/verbs/job" selftests/verbs/soft-roce selftests/verbs/job_test.sh
done
