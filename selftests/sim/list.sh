# SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
# shellcheck shell=bash
[[ ! ${LONG:-} ]] || add native/sim/storm.long env SEEDS=10000 "$VICQP_BUILD/selftests/sim/storm_test"
