# SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#
#   make            the library, the provider and the command, into $(BUILD)
#   make install    ... under $(DESTDIR)$(PREFIX)
#   make deb        Debian's packages, in $(BUILD)/deb
#   make packages   installs the Debian packages that those two need
#   make run        the heat example on four ranks
#   make check      the tests; TESTS=REGEX selects some
#   make check-long the same, and the slow ones
#   make fuzz       the coverage-guided fuzzers; docs/fuzzing.md has their settings
#   make lint       formatting and static checks
#   make bench      every benchmark beside its peers; bench/run lists the settings
#   make modules    vicqp.ko for the kernels that the tests boot; SERIES=6.1 for one
#
# BUILD=DIR builds elsewhere, CFLAGS replaces the optimisation flags, V=1 shows the commands.
# The kernel's build system reads Kbuild and never this file: make -C KDIR M=$PWD

VERSION := $(shell awk '/define VICQP_VERSION_[A-Z]+ / { print $$3 }' lib/include/vicqp/version.h | paste -sd.)
SONAME := libvicqp.so.0

BUILD ?= build
PREFIX ?= /usr/local
SERIES ?= 6.1 6.12
JOBS ?= $(shell nproc)

MAKEFLAGS += --no-builtin-rules --no-print-directory
.DELETE_ON_ERROR:
.SECONDEXPANSION:
.DEFAULT_GOAL := all

# The scripts find the build, and the kernels to boot, through these.
export VICQP_BUILD := $(abspath $(BUILD))
export SERIES
# In these patterns a dollar sign is not make's.
override TESTS := $(value TESTS)
override CASES := $(value CASES)
export TESTS CASES

Q := $(if $(V),,@)
say = $(if $(V),,@printf '  %-7s %s\n' $1 $2)

BUILD_PACKAGES := gcc libc6-dev pkgconf libmnl-dev libxxhash-dev libjansson-dev libpmix-dev libfabric-dev \
	libibverbs-dev libopenmpi-dev lowdown
RUN_PACKAGES := $(BUILD_PACKAGES) openmpi-bin
KERNEL_PACKAGES := gcc-12 libelf1 kmod xz-utils
CLUSTER_PACKAGES := $(RUN_PACKAGES) $(KERNEL_PACKAGES) qemu-system-x86 \
	busybox-static cpio iproute2 ethtool
CHECK_PACKAGES := $(CLUSTER_PACKAGES) netbase nftables netpipe-openmpi hpcc lammps \
	lammps-examples python3-mpi4py jq g++
LINT_PACKAGES := $(BUILD_PACKAGES) $(KERNEL_PACKAGES) clang-format clang-tidy \
	sparse shellcheck perl
DEB_PACKAGES := $(BUILD_PACKAGES) build-essential debhelper dh-dkms
BENCH_PACKAGES := $(CLUSTER_PACKAGES) gnuplot-nox iperf3 nftables hpcc lammps lammps-examples

# A folder's build.mk adds its own products, flags and packages.
include mk/user.mk mk/programs.mk mk/modules.mk mk/lint.mk mk/install.mk
include $(wildcard lib/*/build.mk selftests/*/build.mk bench/*/build.mk examples/*/build.mk)

# The goals that install packages build in a second make, which starts once those are there.
SECOND = $(if $(filter -j%,$(MAKEFLAGS)),,-j$(JOBS)) $(if $(V),,--silent)

.PHONY: packages run check check-long lint bench clean

packages:
	$(Q)scripts/need-packages $(BUILD_PACKAGES)

run:
	$(Q)scripts/need-packages $(RUN_PACKAGES)
	$(Q)$(MAKE) $(SECOND) $(HEAT)
	mpirun --allow-run-as-root --oversubscribe --bind-to none --mca plm_rsh_agent false -n 4 $(HEAT)

check:
	$(Q)scripts/need-packages $(CHECK_PACKAGES)
	$(Q)$(MAKE) $(SECOND) all examples tests modules
	$(Q)selftests/run

check-long:
	$(Q)scripts/need-packages $(CHECK_PACKAGES) $(LONG_PACKAGES)
	$(Q)$(MAKE) $(SECOND) all examples tests modules long-tests
	$(Q)LONG=1 selftests/run

lint:
	$(Q)scripts/need-packages $(LINT_PACKAGES)
	$(Q)$(MAKE) $(SECOND) --keep-going --output-sync BUILD=$(BUILD)/lint CFLAGS='-O2 -Werror' \
		lint-all

bench:
	$(Q)scripts/need-packages $(BENCH_PACKAGES)
	$(Q)$(MAKE) $(SECOND) all benchmarks module-$(firstword $(SERIES))
	$(Q)bench/run

clean:
	rm -rf $(BUILD)

-include $(wildcard $(C_SOURCES:%.c=$(BUILD)/obj/%.d))
