// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "fabric/unsupported.h"

#include <rdma/fi_errno.h>

ssize_t operation_unsupported(void)
{
	return -FI_ENOSYS;
}

static ssize_t operation_disabled(void)
{
	return -FI_EOPBADSTATE;
}

struct uniform_ops unsupported_ops = {
	.size = sizeof(struct uniform_ops),
	.operations = { [0 ... 15] = operation_unsupported },
};

struct uniform_ops disabled_ops = {
	.size = sizeof(struct uniform_ops),
	.operations = { [0 ... 15] = operation_disabled },
};
