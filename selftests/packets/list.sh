# SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
# shellcheck shell=bash disable=SC2154 # selftests/run sets the variables
add_programs native packets "$hosts" 2 env VICQP_ENGINE=socket
add_programs "$oldest" packets "$hosts" 2 env VICQP_ENGINE=kmod
[[ ! ${LONG:-} || $oldest == "$newest" ]] || add_programs "$newest" packets "$hosts" 2 env VICQP_ENGINE=kmod
