/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
#ifndef VICQP_API_COMM_H
#define VICQP_API_COMM_H

#include "job/comm.h"

/* Brings to life one that comm_prepare() and its maker have filled in. */
int comm_publish(struct vicqp_comm *comm);

/* vicqp_comm_dup() for the library's own use, which leaves the program's lineages as they are. */
int comm_dup_for_library(struct vicqp_comm *comm, struct vicqp_comm **result);

#endif
