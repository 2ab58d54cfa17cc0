# SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
# shellcheck shell=bash disable=SC2154 # catalogue.sh sets the variables

# add_sweep NAME ENGINE RANKS HOSTS [LOSS]
add_sweep() {
	add "$1" "$hosts" "$(($4 < 2 ? 2 : $4))" env VICQP_ENGINE="$2" RANKS="$3" HOSTS="$4" \
		LOSS="${5:-0}" "$VICQP_BUILD/selftests/coll/results_test"
}

add_programs native coll "$hosts" 6 env VICQP_ENGINE=socket
add_sweep native/coll/results.one-host socket 10 1
add_sweep native/coll/results.many-hosts socket 9 9
add_sweep native/coll/results.lossy socket 4 3 3
add_sweep "$oldest/coll/results" kmod 3 3
if [[ ${LONG:-} ]]; then
	for count in 1 2 5 33; do
		add_sweep "native/coll/results.33-on-$count" socket 33 "$count"
	done
	add_sweep native/coll/results.9-lossy socket 9 3 10
	add_programs "$newest" coll "$hosts" 6 env VICQP_ENGINE=kmod
fi
