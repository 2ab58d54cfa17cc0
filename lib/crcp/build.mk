# SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
# Components see MPI programs too.
$(PROVIDER): $(addprefix $(BUILD)/obj/lib/crcp/,choose.o names.o trace.o)
