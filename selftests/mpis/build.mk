# SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
# The MPI tests and benchmarks again, for the MPIs that Debian 12 lacks, in $(BUILD)/mpis/MPI.
#
#   make check-mpis   the tests; TESTS=REGEX selects some
#   make bench-mpis   the suites msg and rma

OTHER_MPIS := openmpi mpich
# $(call for_other_mpis,NAMES)
for_other_mpis = $(foreach mpi,$(OTHER_MPIS),$(addprefix $(BUILD)/mpis/$(mpi)/,$1))

# The script is asked each time, since the cache may have been emptied.
$(call for_other_mpis,prefix): $(BUILD)/mpis/%/prefix: other-mpis-installed
	@mkdir -p $(@D)
	$(Q)prefix=$$(scripts/conda-mpi $*) && ln -sfn "$$prefix" $@

define build_for_other_mpi
	$(call say,CC,$@)
	$(Q)$(CC) $(call source_flags,) -isystem $(@D)/prefix/include $(CODE_FLAGS) $(CFLAGS) \
		$(LDFLAGS) -o $@ $(filter %.c,$^) -L$(@D)/prefix/lib $(call rpath,prefix/lib) -lmpi -lm
endef

OTHER_MPI_TESTS := $(call for_other_mpis,semantics_test threads_test windows_test)
$(OTHER_MPI_TESTS): selftests/mpi/$$(@F).c $(wildcard selftests/mpi/cases.*) | $$(@D)/prefix
	$(build_for_other_mpi)

$(call for_other_mpis,msg): bench/msg.c $(wildcard bench/*.h) | $$(@D)/prefix
	$(build_for_other_mpi)

$(call for_other_mpis,rma): bench/rma.c $(wildcard bench/*.h) | $$(@D)/prefix
	$(build_for_other_mpi)

# The MPI-IO layer is built for one MPI, so each has a whole build. Debian's gfortran cannot read
# their modules, which leaves mpif.h.
OTHER_MPI_TESTS += $(call for_other_mpis,mpiio)
$(call for_other_mpis,mpiio): other-mpis-installed | $$(@D)/prefix
	$(Q)$(MAKE) BUILD=$@ MPICC=$$(readlink $(@D)/prefix)/bin/mpicc CFLAGS=-O2 FORTRAN_FIELDS=field \
		all mpiio-tests

.PHONY: other-mpis-installed check-mpis bench-mpis

check-mpis:
	$(Q)scripts/need-packages $(CLUSTER_PACKAGES) jq
	$(Q)$(MAKE) $(SECOND) all $(OTHER_MPI_TESTS) $(filter $(BUILD)/selftests/fabric/%,$(TEST_PROGRAMS)) \
		module-$(firstword $(SERIES))
	$(Q)OTHER_MPIS='$(OTHER_MPIS)' TESTS="/mpis/.*($$TESTS)" selftests/run

bench-mpis:
	$(Q)scripts/need-packages $(BENCH_PACKAGES)
	$(Q)$(MAKE) $(SECOND) all $(call for_other_mpis,msg rma) module-$(firstword $(SERIES))
	$(Q)OTHER_MPIS='$(OTHER_MPIS)' SUITE="$${SUITE:-msg rma}" bench/run
