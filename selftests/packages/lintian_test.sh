#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
# The packages that "make deb" has built.
set -u
# shellcheck source=selftests/tap.sh
. "${0%/*}/../tap.sh"

check 'lintian has no error or warning' capture lintian --allow-root --fail-on error,warning "$VICQP_BUILD"/deb/*.changes
finish
