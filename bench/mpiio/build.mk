# SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
USES_bench/mpiio := hdf5-openmpi
BENCH_PACKAGES += libhdf5-openmpi-dev
LINT_PACKAGES += libhdf5-openmpi-dev

$(BUILD)/bench/mpiio: $(call objects,bench/mpiio)
	$(call link,$(call libs,hdf5-openmpi))

benchmarks: $(BUILD)/bench/mpiio
