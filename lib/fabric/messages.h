/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* The operations of an endpoint that is enabled. */
#ifndef VICQP_FABRIC_MESSAGES_H
#define VICQP_FABRIC_MESSAGES_H

#include <rdma/fi_tagged.h>

extern struct fi_ops_tagged tagged_ops;
extern struct fi_ops_msg untagged_ops;

#endif
