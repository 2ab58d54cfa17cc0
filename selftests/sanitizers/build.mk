# SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
# The products and the native tests again, instrumented, in $(BUILD)/sanitizers/KIND.
#
#   make check-sanitizers   the tests under ASan with UBSan, and under TSan; TESTS=REGEX selects some
#   make coverage           the lines of lib/ that the native tests reach

INSTRUMENT_address := -O1 -g1 -fsanitize=address,undefined -fno-omit-frame-pointer
INSTRUMENT_thread := -O1 -g1 -fsanitize=thread
INSTRUMENT_coverage := -O1 -fno-inline --coverage -Wl,--exclude-libs,libgcov.a

SANITIZED_FOLDERS := $(shell grep -o '^[a-z_]*' selftests/sanitizers/folders)
COVERAGE := $(BUILD)/sanitizers/coverage

$(BUILD)/selftests/sanitizers/plant: $(call objects,selftests/sanitizers)
	$(call link)

.PHONY: sanitized-tests check-sanitizers coverage

sanitized-tests: $(LIBRARY) $(PROVIDER) $(COMMAND) $(HEAT) $(BUILD)/bin/vicqp-crcp \
	$(BUILD)/selftests/sanitizers/plant \
	$(filter $(SANITIZED_FOLDERS:%=$(BUILD)/selftests/%/%),$(TEST_PROGRAMS))

# Forked tests and ranks leave by _exit(), which would skip the leak check and the counts' dump.
instrumented-%:
	$(Q)$(MAKE) BUILD=$(BUILD)/sanitizers/$* CFLAGS='$(INSTRUMENT_$*)' CPPFLAGS=-D_exit=exit \
		$(if $(filter coverage,$*),all examples tests,sanitized-tests)

long-tests: instrumented-address instrumented-thread

check-sanitizers:
	$(Q)scripts/need-packages $(CHECK_PACKAGES)
	$(Q)$(MAKE) $(SECOND) instrumented-address instrumented-thread
	$(Q)SANITIZE=1 TESTS="^native/sanitizers/.*($$TESTS)" selftests/run

# exit() would have the tests of dss checked for leaks where they do not ask for it.
coverage:
	$(Q)scripts/need-packages $(CHECK_PACKAGES) gcovr
	$(Q)$(MAKE) $(SECOND) instrumented-coverage
	$(Q)find $(COVERAGE) -name '*.gcda' -delete
	$(Q)ASAN_OPTIONS=detect_leaks=0 VICQP_BUILD=$(abspath $(COVERAGE)) TESTS="^native/.*($$TESTS)" \
		selftests/run; status=$$?; \
		selftests/sanitizers/coverage $(COVERAGE) && exit $$status
