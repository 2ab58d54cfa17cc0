/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
#ifndef VICQP_FABRIC_ATOMIC_H
#define VICQP_FABRIC_ATOMIC_H

#include <rdma/fi_atomic.h>

extern struct fi_ops_atomic atomic_ops;

int atomic_query(struct fid_domain *domain, enum fi_datatype type, enum fi_op operation,
		 struct fi_atomic_attr *attr, uint64_t flags);

#endif
