# SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
# These tests, and the part of the library that they use, are built with ASan and UBSan.

SANITIZERS := -fsanitize=address,undefined -fno-sanitize-recover=all -fno-lto
DSS_SANITIZED := $(patsubst %.c,$(BUILD)/obj/sanitized/%.o,$(wildcard lib/dss/*.c) \
	$(addprefix lib/base/,nearest.c parse.c report.c settings.c text.c) selftests/unit/seeds.c)

$(BUILD)/obj/sanitized/%.o: %.c $(FLAGS_FILE)
	$(call compile,$(SANITIZERS))

$(call objects,selftests/dss): $(BUILD)/obj/%.o: %.c $(FLAGS_FILE)
	$(call compile,$(SANITIZERS))

TEST_NEEDS_dss := $(DSS_SANITIZED)
# heap.c watches the library's allocations, and makes them fail.
TEST_LIBS_dss := $(SANITIZERS) -Wl,--wrap=malloc,--wrap=calloc,--wrap=realloc,--wrap=strdup

-include $(wildcard $(DSS_SANITIZED:.o=.d))
