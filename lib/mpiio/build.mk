# SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
# The MPI-IO layer, for the MPI that MPICC names: the library that is preloaded, and the one that
# it opens in programs of that MPI.

MPICC ?= mpicc
MPI_FLAGS := $(filter -%,$(shell $(MPICC) -show 2>/dev/null))
MPI_INCLUDES := $(patsubst -I%,-isystem %,$(filter -I% -D%,$(MPI_FLAGS)))
MPI_LIBS := $(filter-out -I% -D%,$(MPI_FLAGS))

MPIIO_PRELOAD := $(BUILD)/lib/libvicqp-mpiio.so
MPIIO_LAYER := $(BUILD)/lib/vicqp/mpiio.so
MPIIO_CALLS := $(BUILD)/obj/lib/mpiio/calls.h
MPI_FLAGS_FILE := $(BUILD)/obj/lib/mpiio/flags

ifneq ($(MPI_FLAGS),$(file <$(MPI_FLAGS_FILE)))
.PHONY: $(MPI_FLAGS_FILE)
endif
$(MPI_FLAGS_FILE):
	$(shell mkdir -p $(@D))$(file >$@,$(MPI_FLAGS))

# $(eval $(call uses_mpicc,FOLDER))
define uses_mpicc
$(BUILD)/obj/$1/%: private override CPPFLAGS += $(MPI_INCLUDES)
$(call objects,$1): $(MPI_FLAGS_FILE)
endef
$(eval $(call uses_mpicc,lib/mpiio))

$(MPIIO_LAYER): $(call objects,lib/mpiio) $(LIBRARY) \
		$(addprefix $(BUILD)/obj/lib/base/,array.o nearest.o parse.o report.o settings.o text.o)
	$(call link,$(SHARED) $(call rpath,..) $(MPI_LIBS))

# What the layer defines, and the MPI library that it needs, for the preloaded library.
$(MPIIO_CALLS): $(MPIIO_LAYER)
	$(call say,GEN,$@)
	$(Q){ nm -D --defined-only $< | awk '$$3 ~ /^MPI_/ { print "FORWARD(" $$3 ", P)" } \
		$$3 ~ /^mpi_/ { print "FORWARD(" $$3 ", p)" }' && objdump -p $< | \
		awk '$$1 == "NEEDED" && $$2 ~ /^libmpi/ { print "#define MPI_LIBRARY \"" $$2 "\""; exit }'; } >$@

$(BUILD)/obj/lib/mpiio/preload/%: private override CPPFLAGS += -isystem $(dir $(MPIIO_CALLS))
$(call objects,lib/mpiio/preload): $(MPIIO_CALLS)

$(MPIIO_PRELOAD): $(call objects,lib/mpiio/preload) $(BUILD)/obj/lib/base/report.o
	$(call link,$(SHARED))

.PHONY: mpiio install-mpiio
all: mpiio

ifeq ($(MPI_FLAGS),)
mpiio:
	@echo 'Skipping libvicqp-mpiio.so: "$(MPICC) -show" fails; install libopenmpi-dev, or set MPICC'
else
mpiio: $(MPIIO_PRELOAD)
install: install-mpiio
install-mpiio: mpiio
	install -D -m 644 -t '$(DESTDIR)$(PREFIX)/lib' $(MPIIO_PRELOAD)
	install -D -m 644 -t '$(DESTDIR)$(PREFIX)/lib/vicqp' $(MPIIO_LAYER)
endif
