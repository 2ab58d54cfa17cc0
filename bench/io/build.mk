# SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
# One benchmark, built over MPI-IO and over the library's own calls.
USES_bench/io := ompi-c

$(BUILD)/bench/io-mpi: $(addprefix $(BUILD)/obj/bench/io/,io.o over_mpi.o)
	$(call link,$(call libs,ompi-c))

$(BUILD)/bench/io-api: $(addprefix $(BUILD)/obj/bench/io/,io.o over_api.o) $(LIBRARY)
	$(call link,$(call rpath,../lib))

benchmarks: $(BUILD)/bench/io-mpi $(BUILD)/bench/io-api
