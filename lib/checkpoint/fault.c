// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "checkpoint/fault.h"

#include <errno.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>
#include <vicqp/coll.h>

#include "base/report.h"

#define ERRNO_BITS 16

void fault_explain(struct fault *fault, int error, const char *format, ...)
{
	va_list arguments;

	if (!error || fault->error)
		return;
	fault->error = error;
	va_start(arguments, format);
	vsnprintf(fault->cause, sizeof(fault->cause), format, arguments);
	va_end(arguments);
}

void fault_note(struct fault *fault, int error, const char *format, ...)
{
	char what[sizeof(fault->cause)];
	va_list arguments;

	if (!error)
		return;
	va_start(arguments, format);
	vsnprintf(what, sizeof(what), format, arguments);
	va_end(arguments);
	fault_explain(fault, error, "%s: %s", what, strerror(-error));
}

int fault_share(struct fault *fault, struct vicqp_comm *comm)
{
	const int rank = vicqp_comm_rank(comm);
	uint64_t mine = 0, worst;
	int error;

	if (fault->error)
		mine = (uint64_t)(fault->error != -EBADMSG) << 63 |
		       (uint64_t)(INT32_MAX - rank) << ERRNO_BITS | (uint16_t)-fault->error;
	error = vicqp_allreduce(comm, &mine, &worst, 1, VICQP_U64, VICQP_MAX);
	fault_note(fault, error, "cannot reach the other ranks");
	if (error || (mine && mine == worst))
		report(rank, "%s: %s", fault->outcome, fault->cause);
	/* The first rank to exit would have the launcher kill the one that explains. */
	if (!error && worst)
		vicqp_barrier(comm);
	return error ?: -(int)(uint16_t)worst;
}
