# SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
# The library and the provider are linked in whole, so that their calls reach shortage.c.

USES_selftests/exhaustion := libfabric
WORKLOAD = $(addprefix $(BUILD)/obj/selftests/,api/ranks.o unit/seeds.o exhaustion/workload.o \
	$(patsubst selftests/%.c,%.o,$(wildcard selftests/exhaustion/use_*.c))) \
	$(CORE) $(UPPER) $(call objects,lib/fabric)
WORKLOAD_LIBS = $(CORE_LIBS) $(UPPER_LIBS) $(call libs,libfabric)

REFUSED_CALLS = $(shell sed -nE 's/^(MEMORY.|DESCRIPTOR.|WRAP[^,]*, )(\w+).*/\2/p' \
	selftests/exhaustion/shortage.c)
TEST_NEEDS_exhaustion = $(WORKLOAD)
TEST_LIBS_exhaustion = $(WORKLOAD_LIBS) $(REFUSED_CALLS:%=-Xlinker --wrap=%) \
	$(if $(findstring -fsanitize,$(CFLAGS)),,-fsanitize=leak)

# For clang-tidy, which cannot use GCC's sanitizer headers.
LINT_PACKAGES += libclang-rt-14-dev
