# SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
# The user side: what is compiled how, and the three products.

CFLAGS ?= -O2 -g -flto=auto
PKG_CONFIG ?= pkg-config

C_SOURCES := $(wildcard kmod/match.c lib/*/*.c lib/*/*/*.c tools/*.c tools/*/*.c examples/*/*.c \
	bench/*.c bench/*/*.c selftests/*/*.c)

# $(call objects,FOLDERS)
objects = $(patsubst %.c,$(BUILD)/obj/%.o,$(wildcard $(addsuffix /*.c,$1)))
libs = $(shell $(PKG_CONFIG) --libs $1)
includes = $(patsubst -I%,-isystem %,$(shell $(PKG_CONFIG) --cflags $1))

# The packages whose headers a folder uses. libpmix is opened at run time, never linked.
USES_lib/job := pmix
USES_lib/fabric := libfabric
USES_tools := jansson pmix
USES_tools/doctor := jansson pmix libfabric
USES_selftests/fabric := libfabric
USES_selftests/mpi := ompi-c
USES_bench := ompi-c

# $(call source_flags,FILE): what both the compiler and clang-tidy need to read it.
source_flags = -std=gnu11 -D_GNU_SOURCE -I. -Ilib -Ilib/include \
	$(call includes,libmnl $(USES_$(patsubst %/,%,$(dir $1)))) \
	$(if $(filter selftests/%,$1),-isystem $(KSELFTEST)) -Wall -Wextra \
	-Wno-unused-parameter $(CPPFLAGS)

CODE_FLAGS := -pthread -fPIC -fno-plt -fvisibility=hidden -fno-semantic-interposition

define link
	$(call say,LD,$@)
	@mkdir -p $(@D)
	$(Q)$(CC) $(CODE_FLAGS) $(CFLAGS) -Wl,--as-needed,-z,relro,-z,now $(LDFLAGS) -o $@ \
		$(filter %.o %.so,$^) $1 -lm $(LDLIBS)
endef

# Other flags than last time rebuild everything.
FLAGS_FILE := $(BUILD)/obj/flags
FLAGS := $(strip $(CC) $(CPPFLAGS) $(CODE_FLAGS) $(CFLAGS) $(LDFLAGS) $(LDLIBS))
ifneq ($(FLAGS),$(file <$(FLAGS_FILE)))
.PHONY: $(FLAGS_FILE)
endif
$(FLAGS_FILE):
	$(shell mkdir -p $(@D))$(file >$@,$(FLAGS))

define compile
	$(call say,CC,$<)
	@mkdir -p $(@D)
	$(Q)$(CC) $(call source_flags,$<) $(CODE_FLAGS) $(CFLAGS) $1 -MMD -MP -c -o $@ $<
endef

$(BUILD)/obj/%.o: %.c $(FLAGS_FILE)
	$(call compile)

CORE := $(call objects,lib/base lib/engine lib/engine/verbs lib/link lib/msg) $(BUILD)/obj/kmod/match.o
CORE_LIBS = $(call libs,libmnl libibverbs)
# What the library has beyond the provider.
UPPER := $(call objects,lib/dss lib/job lib/coll lib/crcp lib/api lib/io lib/io/* lib/checkpoint)
UPPER_LIBS = $(call libs,libxxhash)

LIBRARY := $(BUILD)/lib/libvicqp.so
PROVIDER := $(BUILD)/lib/libfabric/libvicqp-fi.so
COMMAND := $(BUILD)/bin/vicqp

.PHONY: all
all: $(LIBRARY) $(PROVIDER) $(COMMAND)

SHARED := -shared -Wl,-z,defs
LIBRARY_FLAGS := $(SHARED) -Wl,-soname,$(SONAME),--version-script=lib/libvicqp.map
# libfabric unloads its providers at exit, while the progress thread may still run.
PROVIDER_FLAGS := $(SHARED) -Wl,-z,nodelete

$(BUILD)/lib/$(SONAME): $(CORE) $(UPPER) lib/libvicqp.map
	$(call link,$(LIBRARY_FLAGS) $(CORE_LIBS) $(UPPER_LIBS))

$(LIBRARY): $(BUILD)/lib/$(SONAME)
	$(Q)ln -sf $(SONAME) $@

$(PROVIDER): $(CORE) $(call objects,lib/fabric)
	$(call link,$(PROVIDER_FLAGS) $(CORE_LIBS) $(call libs,libfabric))

$(COMMAND): $(CORE) $(UPPER) $(call objects,tools tools/*)
	$(call link,$(CORE_LIBS) $(UPPER_LIBS) $(call libs,jansson))
