# SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
# shellcheck shell=bash disable=SC2154 # catalogue.sh sets the variables

add_programs native io "$hosts" 2 env VICQP_ENGINE=socket
add native/io/recover selftests/io/recover_test.sh
add "$newest/io/pointer" "$hosts" 2 env VICQP_ENGINE=kmod "$VICQP_BUILD/selftests/io/pointer_test" \
	-t strict_advances_while_its_owner_computes
add "$newest/io/individual" "$hosts" 2 env VICQP_ENGINE=kmod \
	"$VICQP_BUILD/selftests/io/individual_test" -t individual_follows_messages_not_clocks
if [[ ${LONG:-} ]]; then
	add native/io/crash.long "$hosts" 2 env VICQP_ENGINE=socket LONG=1 \
		"$VICQP_BUILD/selftests/io/crash_test"
fi
