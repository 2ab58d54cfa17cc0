# SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
USES_examples/mpi-checkpoint := ompi-c
$(BUILD)/bin/vicqp-mpi-checkpoint: private LDLIBS += $(call libs,ompi-c)
