# SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
# shellcheck shell=bash

add native/engine/fallback unshare --map-root-user \
	env VICQP_ENGINE=socket "$VICQP_BUILD/selftests/engine/fallback_test"
