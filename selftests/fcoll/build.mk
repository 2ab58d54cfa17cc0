# SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
# The library is linked in whole, so that tests reach its insides, and its calls reach faults.c.
TEST_NEEDS_fcoll = $(addprefix $(BUILD)/obj/selftests/,api/ranks.o unit/seeds.o) $(WHOLE_OBJECT)
TEST_LIBS_fcoll = $(CORE_LIBS) $(UPPER_LIBS)
