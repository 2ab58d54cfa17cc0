// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "fabric/fabric.h"

#include <rdma/fi_errno.h>
#include <stdio.h>
#include <stdlib.h>

#include "fabric/domain.h"
#include "fabric/eq.h"
#include "fabric/unsupported.h"

const char *fabric_strerror(int error, char *buffer, size_t size)
{
	const char *text = fi_strerror(error);

	if (!buffer || !size)
		return text;
	snprintf(buffer, size, "%s", text);
	return buffer;
}

static int fabric_close(struct fid *fid)
{
	struct fabric *fabric = container_of(fid, struct fabric, fid.fid);

	if (fabric->users)
		return -FI_EBUSY;
	free(fabric);
	return 0;
}

static struct fi_ops fabric_fid_ops = CLOSE_ONLY_OPS(fabric_close);

static struct fi_ops_fabric fabric_ops = {
	.size = sizeof(struct fi_ops_fabric),
	.domain = domain_open,
	.passive_ep = UNSUPPORTED,
	.eq_open = eq_open,
	.wait_open = UNSUPPORTED,
	.trywait = eq_try_wait,
};

int fabric_open(struct fi_fabric_attr *attr, struct fid_fabric **result, void *context)
{
	struct fabric *fabric = calloc(1, sizeof(*fabric));

	if (!fabric)
		return -FI_ENOMEM;
	fabric->fid.fid = (struct fid){ FI_CLASS_FABRIC, context, &fabric_fid_ops };
	fabric->fid.ops = &fabric_ops;
	*result = &fabric->fid;
	return 0;
}
