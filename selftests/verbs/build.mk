# SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
CHECK_PACKAGES += ibverbs-providers
TEST_NEEDS_verbs := $(CORE_OBJECT)
TEST_LIBS_verbs = $(CORE_LIBS)
