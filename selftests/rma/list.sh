# SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
# shellcheck shell=bash disable=SC2154 # catalogue.sh sets the variables
add_programs native rma "$hosts" 2 env VICQP_ENGINE=socket
if [[ ${LONG:-} ]]; then
	add_programs "$oldest" rma "$hosts" 2 env VICQP_ENGINE=kmod
else
	add "$oldest/rma/rma" "$hosts" 2 env VICQP_ENGINE=kmod "$VICQP_BUILD/selftests/rma/rma_test" \
		-t puts_and_gets_of_all_sizes_complete_while_the_target_computes \
		-t compare_swap_makes_a_lock -t operations_keep_their_order_under_loss
fi
