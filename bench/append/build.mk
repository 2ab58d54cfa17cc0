# SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause

USES_bench/append := ompi-c

$(BUILD)/bench/append/append: $(call objects,bench/append) $(LIBRARY)
	$(call link,$(call rpath,../../lib) $(call libs,ompi-c))

benchmarks: $(BUILD)/bench/append/append
