# SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
# Plain MPI programs, for the MPI that MPICC names.

CHECK_PACKAGES += gfortran python3-h5py-mpi hdf5-tools pnetcdf-bin
LINT_PACKAGES += gfortran

$(eval $(call uses_mpicc,selftests/mpiio))
TEST_NEEDS_mpiio := $(BUILD)/obj/selftests/mpiio/cases.o
MPI_RPATH := $(patsubst -L%,-Xlinker -rpath=%,$(filter -L%,$(MPI_LIBS)))
TEST_LIBS_mpiio = $(MPI_LIBS) $(MPI_RPATH)

$(TEST_NEEDS_mpiio): private USES_selftests/mpi :=
$(TEST_NEEDS_mpiio): selftests/mpi/cases.c selftests/mpi/cases.h $(FLAGS_FILE) $(MPI_FLAGS_FILE)
	$(call compile)

MPIFC ?= $(subst mpicc,mpifort,$(MPICC))
GFORTRAN ?= gfortran
FORTRAN_FIELDS := field field-f08
FORTRAN_TESTS := $(addprefix $(BUILD)/selftests/mpiio/,$(FORTRAN_FIELDS))

$(FORTRAN_TESTS): selftests/mpiio/field.F90 $(MPI_FLAGS_FILE)
	$(call say,FC,$@)
	@mkdir -p $@.modules
	$(Q)$(GFORTRAN) -O2 $(if $(filter %-f08,$@),-DF08,-fallow-argument-mismatch -w) -J $@.modules -o $@ $< \
		$(filter -%,$(shell $(MPIFC) -show)) $(MPI_RPATH)

.PHONY: mpiio-tests
tests: mpiio-tests
mpiio-tests: mpiio $(FORTRAN_TESTS) $(filter $(BUILD)/selftests/mpiio/%,$(TEST_PROGRAMS))
