# SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
TEST_NEEDS_checkpoint = $(RANKS)
TEST_LIBS_checkpoint = $(TEST_LIBS_api) $(CORE_LIBS) $(UPPER_LIBS)

# This one calls what the library does not export.
$(BUILD)/selftests/checkpoint/format_test: $(WHOLE_OBJECT) $(BUILD)/obj/selftests/unit/seeds.o
