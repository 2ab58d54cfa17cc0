# SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
TEST_NEEDS_coll = $(RANKS)
TEST_LIBS_coll = $(TEST_LIBS_api)
