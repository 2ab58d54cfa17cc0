# SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
# The static checks. "make lint" runs them in a build of its own, where warnings are errors.

FOLDERS := $(wildcard uapi kmod lib tools examples bench selftests scripts dist .ci)
C_FILES = $(shell find $(FOLDERS) -name '*.[ch]' ! -name '*.mod.c')
SHELL_FILES = $(shell grep -rlE '^(#!/bin/(ba)?sh|# shellcheck shell=)' $(FOLDERS))
TIDY_STAMPS := $(C_SOURCES:%.c=$(BUILD)/obj/%.tidy)

LINT_GOALS := lint-format lint-shell lint-checkpatch lint-sparse
.PHONY: lint-all $(LINT_GOALS)
lint-all: $(LINT_GOALS) all examples tests benchmarks $(TIDY_STAMPS)

lint-format:
	$(call say,FORMAT,'*.[ch]')
	$(Q)clang-format --dry-run -Werror $(C_FILES)

lint-shell:
	$(call say,SHELL,scripts)
	$(Q)shellcheck --external-sources $(SHELL_FILES)

lint-checkpatch: | $(BUILD)/linux
	$(call say,PATCH,'kmod uapi')
	$(Q)$(CHECKPATCH) --no-tree --quiet --terse --no-summary --show-types --file \
		$(filter kmod/% uapi/%,$(C_FILES))

lint-sparse: modules
module-%: KBUILD_ARGS = $(if $(filter lint-%,$(MAKECMDGOALS)),KCFLAGS=-Werror C=1 CF=-Wsparse-error)

# The object knows which headers its source reads.
$(BUILD)/obj/%.tidy: %.c $(BUILD)/obj/%.o .clang-tidy
	$(call say,TIDY,$<)
	$(Q)clang-tidy --quiet $< -- $(call source_flags,$<) -fno-caret-diagnostics
	@touch $@
