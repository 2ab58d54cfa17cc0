# SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
TEST_NEEDS_debug = $(call test_helpers,kmod)
LONG_PACKAGES += bc bison flex libelf-dev
long-tests: module-debug
