/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* A completion queue. It stores nothing: entries are made from its endpoints' done operations. */
#ifndef VICQP_FABRIC_CQ_H
#define VICQP_FABRIC_CQ_H

#include "fabric/reader.h"

int cq_open(struct fid_domain *domain, struct fi_cq_attr *attr, struct fid_cq **result,
	    void *context);
struct reader *cq_reader(struct fid *cq);

#endif
