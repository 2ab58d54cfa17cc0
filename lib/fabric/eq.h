/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* An event queue. The provider has no events of its own: it holds only what the program writes. */
#ifndef VICQP_FABRIC_EQ_H
#define VICQP_FABRIC_EQ_H

#include <rdma/fi_eq.h>

struct eq;

int eq_open(struct fid_fabric *fabric, struct fi_eq_attr *attr, struct fid_eq **result,
	    void *context);
/* It cannot be closed between these two. */
struct eq *eq_get(struct fid *fid);
void eq_put(struct eq *eq);
/* Of all objects, only an event queue has a descriptor to wait on. */
int eq_try_wait(struct fid_fabric *fabric, struct fid **fids, int count);

#endif
