# SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
# shellcheck shell=bash disable=SC2154 # catalogue.sh sets the variables

# add_checkpoint PLACE ENGINE NAME [ARGUMENT...]
add_checkpoint() {
	add "$1/checkpoint/$3" "$hosts" 2 \
		env VICQP_ENGINE="$2" "$VICQP_BUILD/selftests/checkpoint/$3_test" "${@:4}"
}

# add_kills PLACE PROGRAM LAYOUT KILLS ENGINE...
add_kills() {
	add "$1/checkpoint/kill.$2.$3.$4" "$hosts" 3 selftests/checkpoint/kill_test.sh "${@:2}"
}

add native/checkpoint/format "$VICQP_BUILD/selftests/checkpoint/format_test"
for name in api damage failure messages command; do
	add_checkpoint native socket "$name"
done
add native/checkpoint/examples "$hosts" 2 env VICQP_ENGINE=socket selftests/checkpoint/examples_test.sh
add_kills native traffic local 1 socket
# The stored sample was written over sockets.
add_checkpoint "$oldest" kmod messages -t the_stored_sample_of_format_1_restarts \
	-t pending_requests_go_on_and_their_messages_come_again_after_a_restart
if [[ ${LONG:-} ]]; then
	for name in heat traffic; do
		add_kills native "$name" shared 50 socket
		add_kills native "$name" local 50 socket
		add_kills "$oldest" "$name" local 4 kmod socket
	done
fi
