# SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
# The programs that are not installed: examples, tests and benchmarks.

# $(call rpath,PATH): finds libraries at PATH, relative to the program.
rpath = $(if $(filter no,$(RPATHS)),,$(RPATH_FLAG)'$$ORIGIN/$1')
RPATH_FLAG := -Wl,-rpath,

HEAT := $(BUILD)/bin/vicqp-heat
EXAMPLES := $(patsubst examples/%/,$(BUILD)/bin/vicqp-%,$(sort $(dir $(wildcard examples/*/*.c))))

$(EXAMPLES): $(BUILD)/bin/vicqp-%: $$(call objects,examples/$$*) $(LIBRARY)
	$(call link,$(call rpath,../lib))

# The harness and checkpatch, linked to their place in the cache.
KSELFTEST := $(BUILD)/linux/tools/testing/selftests
CHECKPATCH := $(BUILD)/linux/scripts/checkpatch.pl

$(BUILD)/linux:
	@mkdir -p $(@D)
	$(Q)tools=$$(scripts/debian-kernel tools) && ln -sfn "$$tools" $@

$(call objects,selftests/*): | $(BUILD)/linux

# Each NAME_test.c is a program, linked with the other sources of its folder.
TEST_PROGRAMS := $(patsubst %.c,$(BUILD)/%,$(wildcard selftests/*/*_test.c))
test_helpers = $(filter-out %_test.o,$(call objects,selftests/$1))

# For tests of the library's insides. Optimising those at each link would take minutes in all.
ifeq ($(filter -flto%,$(CFLAGS)),)
CORE_OBJECT := $(CORE)
WHOLE_OBJECT := $(CORE) $(UPPER)
else
CORE_OBJECT := $(BUILD)/obj/core.o
WHOLE_OBJECT := $(BUILD)/obj/whole.o

$(CORE_OBJECT): $(CORE)
$(WHOLE_OBJECT): $(CORE) $(UPPER)
$(CORE_OBJECT) $(WHOLE_OBJECT):
	$(call say,LD,$@)
	$(Q)$(CC) $(CODE_FLAGS) $(CFLAGS) -r -nostdlib -flinker-output=nolto-rel -o $@ $^
endif

# For folders whose tests fork into the ranks of a job.
RANKS = $(call test_helpers,api) $(LIBRARY)

TEST_NEEDS_unit := $(CORE_OBJECT)
TEST_LIBS_unit = $(CORE_LIBS)
TEST_NEEDS_sim := $(CORE_OBJECT) $(BUILD)/obj/selftests/unit/seeds.o
TEST_LIBS_sim = $(CORE_LIBS)
TEST_NEEDS_engine := $(CORE_OBJECT) $(addprefix $(BUILD)/obj/selftests/kmod/,network.o qp.o)
TEST_LIBS_engine = $(CORE_LIBS)
TEST_NEEDS_api := $(LIBRARY)
TEST_LIBS_api = $(call rpath,../../lib) $(call libs,jansson)
TEST_NEEDS_networks := $(BUILD)/obj/selftests/api/ranks.o $(LIBRARY)
TEST_LIBS_networks = $(TEST_LIBS_api)
TEST_NEEDS_guest := $(RANKS)
TEST_LIBS_guest = $(TEST_LIBS_api)
TEST_NEEDS_fabric := | $(PROVIDER)
TEST_LIBS_fabric = $(call libs,libfabric)
TEST_LIBS_mpi = $(call libs,ompi-c)

$(TEST_PROGRAMS): $(BUILD)/selftests/%: $(BUILD)/obj/selftests/%.o \
		$$(call test_helpers,$$(*D)) $$(TEST_NEEDS_$$(*D))
	$(call link,$(TEST_LIBS_$(*D)))

BENCHMARKS := $(patsubst %.c,$(BUILD)/%,$(wildcard bench/*.c))

$(BENCHMARKS): $(BUILD)/%: $(BUILD)/obj/%.o
	$(call link,$(call libs,ompi-c) $(CORE_LIBS))

$(BUILD)/bench/instructions: $(CORE)
$(BUILD)/bench/peers: $(call test_helpers,sim) $(TEST_NEEDS_sim)

# The same benchmarks over the library's own calls.
API_BENCHMARKS := $(patsubst %,$(BUILD)/bench/%-api,msg queues rma)

$(BUILD)/obj/bench/%-api.o: bench/%.c $(wildcard bench/*.h) $(FLAGS_FILE)
	$(call compile,-DOVER_API)

$(API_BENCHMARKS): $(BUILD)/%: $(BUILD)/obj/%.o $(LIBRARY)
	$(call link,$(call rpath,../lib))

.PHONY: examples tests long-tests benchmarks
examples: $(EXAMPLES)
tests: $(TEST_PROGRAMS)
benchmarks: $(BENCHMARKS) $(API_BENCHMARKS)
