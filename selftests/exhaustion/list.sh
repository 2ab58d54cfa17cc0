# SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
# shellcheck shell=bash disable=SC2154 # catalogue.sh sets the variables
add_programs native exhaustion "$hosts" 2 env VICQP_ENGINE=socket
