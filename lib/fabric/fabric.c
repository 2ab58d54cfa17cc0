// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* The fabric, and its event queues: programs open one by habit, but no event ever occurs. */
#include "fabric/fabric.h"

#include <rdma/fi_eq.h>
#include <stdio.h>
#include <stdlib.h>

#include "fabric/domain.h"
#include "fabric/unsupported.h"

struct event_queue {
	struct fid_eq fid;
	struct fabric *fabric;
};

const char *fabric_strerror(int error, char *buffer, size_t size)
{
	const char *text = fi_strerror(error);

	if (!buffer || !size)
		return text;
	snprintf(buffer, size, "%s", text);
	return buffer;
}

static ssize_t event_queue_read(struct fid_eq *fid, uint32_t *event, void *buffer, size_t size,
				uint64_t flags)
{
	return -FI_EAGAIN;
}

static ssize_t event_queue_read_error(struct fid_eq *fid, struct fi_eq_err_entry *entry,
				      uint64_t flags)
{
	return -FI_EAGAIN;
}

static const char *event_queue_strerror(struct fid_eq *fid, int error, const void *data,
					char *buffer, size_t size)
{
	return fabric_strerror(error, buffer, size);
}

static int event_queue_close(struct fid *fid)
{
	struct event_queue *queue = container_of(fid, struct event_queue, fid.fid);

	queue->fabric->users--;
	free(queue);
	return 0;
}

static struct fi_ops event_queue_fid_ops = CLOSE_ONLY_OPS(event_queue_close);

static struct fi_ops_eq event_queue_ops = {
	.size = sizeof(struct fi_ops_eq),
	.read = event_queue_read,
	.readerr = event_queue_read_error,
	.write = UNSUPPORTED,
	.sread = UNSUPPORTED,
	.strerror = event_queue_strerror,
};

static int event_queue_open(struct fid_fabric *fid, struct fi_eq_attr *attr, struct fid_eq **result,
			    void *context)
{
	struct event_queue *queue;

	if ((attr->flags & FI_WRITE) ||
	    (attr->wait_obj != FI_WAIT_NONE && attr->wait_obj != FI_WAIT_UNSPEC))
		return -FI_ENOSYS;
	queue = malloc(sizeof(*queue));
	if (!queue)
		return -FI_ENOMEM;
	*queue = (struct event_queue){
		.fid = { { FI_CLASS_EQ, context, &event_queue_fid_ops }, &event_queue_ops },
		.fabric = container_of(fid, struct fabric, fid),
	};
	queue->fabric->users++;
	*result = &queue->fid;
	return 0;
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
	.eq_open = event_queue_open,
	.wait_open = UNSUPPORTED,
	.trywait = UNSUPPORTED,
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
