# SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
TEST_NEEDS_io = $(RANKS)
TEST_LIBS_io = $(TEST_LIBS_api) $(CORE_LIBS) $(UPPER_LIBS)

# This one calls what the library does not export.
$(BUILD)/selftests/io/files_test: $(WHOLE_OBJECT)
