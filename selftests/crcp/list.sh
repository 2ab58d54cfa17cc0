# SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
# shellcheck shell=bash disable=SC2154 # catalogue.sh sets the variables
add_programs native crcp "$hosts" 2 env VICQP_ENGINE=socket
add native/crcp/trace "$hosts" 2 selftests/crcp/trace_test.sh
add native/crcp/trace.mpi "$hosts" 2 selftests/crcp/trace_test.sh mpi
if [[ ${LONG:-} ]]; then
	add_programs "$oldest" crcp "$hosts" 2 env VICQP_ENGINE=kmod
	for case in checkpoints_at_short_intervals_under_wildcards{,_under_loss}; do
		add "native/crcp/$case" "$hosts" 2 env VICQP_ENGINE=socket STORM_SECONDS=80 \
			"$VICQP_BUILD/selftests/crcp/restart_test" -t "$case"
	done
else
	add "$oldest/crcp/restart" "$hosts" 2 env VICQP_ENGINE=kmod \
		"$VICQP_BUILD/selftests/crcp/restart_test" \
		-t pending_requests_and_matched_probes_have_not_received
fi
