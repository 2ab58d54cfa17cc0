# SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
# shellcheck shell=bash
# What only the debug kernel can run. Building it takes too long for the everyday tests.

if [[ ${LONG:-} ]]; then
	add native/debug/planted selftests/debug/planted_test.sh
	add_programs debug debug
fi
