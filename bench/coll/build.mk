# SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
# One benchmark, over MPI's calls and over the library's.

USES_bench/coll := ompi-c

$(BUILD)/bench/coll-mpi: $(addprefix $(BUILD)/obj/bench/coll/,coll.o over_mpi.o)
	$(call link,$(call libs,ompi-c))

$(BUILD)/bench/coll-api: $(addprefix $(BUILD)/obj/bench/coll/,coll.o over_api.o) $(LIBRARY)
	$(call link,$(call rpath,../lib))

benchmarks: $(BUILD)/bench/coll-mpi $(BUILD)/bench/coll-api
