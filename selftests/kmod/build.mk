# SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
# Some of the module's tests are built again as 32-bit programs.

CHECK_PACKAGES += libc6-dev-i386 lib32gcc-12-dev
LINT_PACKAGES += libc6-dev-i386 lib32gcc-12-dev

# The kernel's headers serve both sizes. Only gcc-multilib, which bars cross compilers, says so.
FLAGS_32 := -m32 -D_FILE_OFFSET_BITS=64 -idirafter /usr/include/x86_64-linux-gnu
TESTS_32 := $(addprefix $(BUILD)/selftests/kmod/,caller_test.32 held_test.32)
HELPERS_32 := $(patsubst %.o,%.32.o,$(call test_helpers,kmod))

$(BUILD)/obj/%.32.o: %.c $(wildcard selftests/kmod/*.h uapi/*.h) $(FLAGS_FILE) | $(BUILD)/linux
	$(call compile,$(FLAGS_32))

$(TESTS_32): $(BUILD)/%.32: $(BUILD)/obj/%.32.o $(HELPERS_32)
	$(call link,-m32)

.SECONDARY: $(HELPERS_32)
tests: $(TESTS_32)
