# SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
TEST_NEEDS_packets = $(RANKS)
TEST_LIBS_packets = $(TEST_LIBS_api)
