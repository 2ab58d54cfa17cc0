# SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
USES_selftests/crcp_mpi := ompi-c
TEST_NEEDS_crcp_mpi = $(LIBRARY) | $(PROVIDER)
TEST_LIBS_crcp_mpi = $(call rpath,../../lib) $(call libs,ompi-c)
