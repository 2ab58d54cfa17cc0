# SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
TEST_NEEDS_coll = $(RANKS)
TEST_LIBS_coll = $(TEST_LIBS_api)

# This one also makes the library's internal calls.
$(BUILD)/selftests/coll/comm_test: $(WHOLE_OBJECT)
$(BUILD)/selftests/coll/comm_test: TEST_LIBS_coll += $(CORE_LIBS) $(UPPER_LIBS)
