# SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
# shellcheck shell=bash

add_programs native dss
add native/dss/command selftests/dss/command_test.sh
[[ ! ${LONG:-} ]] || add native/dss/property.long env SEEDS=3000 "$VICQP_BUILD/selftests/dss/property_test"
