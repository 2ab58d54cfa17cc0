# SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
# shellcheck shell=bash disable=SC2154 # selftests/run sets the variables

# add_checkpoint PLACE ENGINE NAME...
add_checkpoint() {
	local name

	for name in "${@:3}"; do
		add "$1/checkpoint/$name" "$hosts" 2 \
			env VICQP_ENGINE="$2" "$VICQP_BUILD/selftests/checkpoint/${name}_test"
	done
}

# add_kills PLACE PROGRAM LAYOUT KILLS ENGINE...
add_kills() {
	add "$1/checkpoint/kill.$2.$3.$4" "$hosts" 3 selftests/checkpoint/kill_test.sh "${@:2}"
}

add native/checkpoint/format "$VICQP_BUILD/selftests/checkpoint/format_test"
add_checkpoint native socket api damage messages command
add native/checkpoint/examples "$hosts" 2 env VICQP_ENGINE=socket selftests/checkpoint/examples_test.sh
add_kills native traffic local 1 socket
# The stored sample was written over sockets.
add_checkpoint "$oldest" kmod messages
if [[ ${LONG:-} ]]; then
	for name in heat traffic; do
		add_kills native "$name" shared 50 socket
		add_kills native "$name" local 50 socket
		add_kills "$oldest" "$name" local 4 kmod socket
	done
fi
