/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* libfabric calls through its tables without looking, so every slot must hold a function. */
#ifndef VICQP_FABRIC_UNSUPPORTED_H
#define VICQP_FABRIC_UNSUPPORTED_H

#include <rdma/fabric.h>

/* Stands in for any operation that returns an error code, whatever its arguments. */
ssize_t operation_unsupported(void);
#define UNSUPPORTED ((void *)operation_unsupported)

/* The shape of every struct fi_ops_*, with room for the longest. */
struct uniform_ops {
	size_t size;
	ssize_t (*operations[16])(void);
};

/* Tables whose operations all give -FI_ENOSYS, and -FI_EOPBADSTATE. */
extern struct uniform_ops unsupported_ops;
extern struct uniform_ops disabled_ops;

/* The table of an object that can only be closed. */
#define CLOSE_ONLY_OPS(close_function)                                                         \
	{                                                                                      \
		.size = sizeof(struct fi_ops), .close = (close_function), .bind = UNSUPPORTED, \
		.control = UNSUPPORTED, .ops_open = UNSUPPORTED,                               \
	}

#endif
