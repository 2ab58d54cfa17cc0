# SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause

USES_bench/command := ompi-c
BENCH_PACKAGES += xxhash

$(BUILD)/bench/command/inputs: $(BUILD)/obj/bench/command/inputs.o $(WHOLE_OBJECT)
	$(call link,$(CORE_LIBS) $(UPPER_LIBS))

$(BUILD)/bench/command/idle: $(BUILD)/obj/bench/command/idle.o
	$(call link,$(call libs,ompi-c))

benchmarks: $(BUILD)/bench/command/inputs $(BUILD)/bench/command/idle
