# SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
TEST_NEEDS_soak = $(WORKLOAD)
TEST_LIBS_soak = $(WORKLOAD_LIBS)
