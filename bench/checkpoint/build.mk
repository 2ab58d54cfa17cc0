# SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
$(BUILD)/bench/checkpoint/checkpoint: $(call objects,bench/checkpoint) $(LIBRARY)
	$(call link,$(call rpath,../../lib))

benchmarks: $(BUILD)/bench/checkpoint/checkpoint
