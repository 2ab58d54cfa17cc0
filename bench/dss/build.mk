# SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause

USES_bench/dss := ompi-c msgpack
BENCH_PACKAGES += libmsgpack-dev
LINT_PACKAGES += libmsgpack-dev

$(BUILD)/bench/dss/dss: $(call objects,bench/dss) $(LIBRARY)
	$(call link,$(call rpath,../../lib) $(call libs,ompi-c msgpack) -lopen-pal)

benchmarks: $(BUILD)/bench/dss/dss
