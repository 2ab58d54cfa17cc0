# SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
USES_bench/rma := ompi-c

$(BUILD)/bench/rma: $(call objects,bench/rma)
	$(call link,$(call libs,ompi-c))

benchmarks: $(BUILD)/bench/rma
