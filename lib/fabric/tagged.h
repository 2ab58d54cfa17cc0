/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
#ifndef VICQP_FABRIC_TAGGED_H
#define VICQP_FABRIC_TAGGED_H

#include <rdma/fi_tagged.h>

/* The tagged operations of an endpoint that is enabled. */
extern struct fi_ops_tagged tagged_ops;

#endif
