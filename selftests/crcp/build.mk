# SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
# The objects, not the library: saving and restoring messages are not public calls.
TEST_NEEDS_crcp = $(call test_helpers,api) $(WHOLE_OBJECT)
TEST_LIBS_crcp = $(CORE_LIBS) $(UPPER_LIBS) $(call libs,jansson)
