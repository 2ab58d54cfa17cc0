# SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
# make fuzz: runs each of FUZZERS under libFuzzer for FUZZ_SECONDS. See docs/fuzzing.md.

ALL_FUZZERS := wire address dss log checkpoint settings
FUZZERS ?= $(ALL_FUZZERS)
FUZZ_SECONDS ?= 600
FUZZ_PACKAGES := $(BUILD_PACKAGES) $(KERNEL_PACKAGES) clang libclang-rt-dev llvm
# GCC defines the last by itself.
FUZZ_CFLAGS := -O1 -g -fsanitize=fuzzer-no-link,address,undefined -fno-sanitize-recover=all \
	-D__SANITIZE_ADDRESS__

# The object in the source's own folder is always sanitized.
DSS_VALUES := $(BUILD)/obj/selftests/fuzz/dss/values.o

$(DSS_VALUES): selftests/dss/values.c $(FLAGS_FILE)
	$(call compile)

TEST_NEEDS_fuzz = $(call test_helpers,sim) $(TEST_NEEDS_sim) $(UPPER) $(DSS_VALUES)
TEST_LIBS_fuzz = $(CORE_LIBS) $(UPPER_LIBS)

$(BUILD)/libfuzzer: $(call test_helpers,fuzz) $(TEST_NEEDS_fuzz)
	$(call link,-fsanitize=fuzzer $(TEST_LIBS_fuzz))

$(addprefix $(BUILD)/,$(ALL_FUZZERS)): $(BUILD)/libfuzzer
	$(Q)ln -f $< $@

.PHONY: fuzzers fuzz
fuzzers:
	$(Q)scripts/need-packages $(FUZZ_PACKAGES)
	$(Q)$(MAKE) $(SECOND) BUILD=$(BUILD)/fuzz CC=clang CFLAGS='$(FUZZ_CFLAGS)' \
		$(addprefix $(BUILD)/fuzz/,$(FUZZERS))

fuzz: fuzzers
	$(Q)selftests/fuzz/run $(FUZZ_SECONDS) $(FUZZERS)

-include $(wildcard $(DSS_VALUES:.o=.d))
