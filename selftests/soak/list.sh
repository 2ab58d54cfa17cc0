# SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
# shellcheck shell=bash disable=SC2154 # catalogue.sh sets the variables

# add_soak NAME ENGINE SECONDS
add_soak() {
	add "$1" "$hosts" 2 env VICQP_ENGINE="$2" SOAK_SECONDS="$3" "$VICQP_BUILD/selftests/soak/soak_test"
}

add_soak native/soak/brief socket 1
if [[ ${LONG:-} ]]; then
	add_soak native/soak/soak socket "${SOAK_SECONDS:-1200}"
	add_soak "$oldest/soak/soak" kmod "${SOAK_SECONDS:-1200}"
fi
