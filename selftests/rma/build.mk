# SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
TEST_NEEDS_rma = $(RANKS)
TEST_LIBS_rma = $(TEST_LIBS_api)
