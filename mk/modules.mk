# SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
# vicqp.ko and the tests' modules, for each kernel series, in $(BUILD)/kmod/SERIES.
# The series "debug" is a kernel with the checkers, which is built on first use.

MODULE_GOALS := $(addprefix module-,$(sort $(SERIES) debug))
MODULE_SOURCES := $(wildcard Kbuild kmod uapi lib selftests/kmod)

.PHONY: modules $(MODULE_GOALS)
modules: $(addprefix module-,$(SERIES))

# The debug kernel itself does without this check.
module-debug: KBUILD_ARGS = KCFLAGS=-fsanitize=shift

# Before 6.13 the kernel builds a module beside its sources, so it is given a tree of links.
# BTF would need the kernel's own vmlinux, and the user side's CC and flags are not for it.
$(MODULE_GOALS): MAKEOVERRIDES :=
$(MODULE_GOALS): module-%:
	$(call say,KBUILD,$(BUILD)/kmod/$*)
	@mkdir -p $(BUILD)/kmod/$*
	$(Q)find $(BUILD)/kmod/$* -xtype l -delete
	$(Q)tree=$(VICQP_BUILD)/kmod/$* && find $(MODULE_SOURCES) \( -name '*.[ch]' -o -name Kbuild \) \
		! -name '*.mod.c' | while read -r file; do [ -L "$$tree/$$file" ] || \
		{ mkdir -p "$$(dirname "$$tree/$$file")" && ln -s "$$PWD/$$file" "$$tree/$$file"; }; done
	$(Q)kernel=$$(scripts/debian-kernel $*) && $(MAKE) $(if $(V),,-s) -C "$$kernel/build" \
		M=$(VICQP_BUILD)/kmod/$* VICQP_SELFTESTS=y CONFIG_DEBUG_INFO_BTF_MODULES= \
		$(KBUILD_ARGS) modules
