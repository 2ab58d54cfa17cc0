/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
#ifndef VICQP_FABRIC_FABRIC_H
#define VICQP_FABRIC_FABRIC_H

#include <rdma/fabric.h>
#include <stdatomic.h>

struct fabric {
	struct fid_fabric fid;
	atomic_uint users; /* domains and event queues */
};

int fabric_open(struct fi_fabric_attr *attr, struct fid_fabric **result, void *context);

/* The text of an error entry's prov_errno, which is an errno; also in @buffer, if there is one. */
const char *fabric_strerror(int error, char *buffer, size_t size);

#endif
