// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "fabric/eq.h"

#include <poll.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>
#include <sys/eventfd.h>
#include <unistd.h>

#include "base/list.h"
#include "fabric/fabric.h"
#include "fabric/unsupported.h"

struct event {
	struct list node;
	uint32_t type;
	size_t size;
	uint8_t bytes[];
};

struct eq {
	struct fid_eq fid;
	struct fabric *fabric;
	atomic_uint users; /* the endpoints that it is bound to */
	pthread_mutex_t lock;
	struct list events;
	int fd; /* counts the events */
};

static struct eq *eq_of(struct fid *fid)
{
	return container_of(fid, struct eq, fid.fid);
}

struct eq *eq_get(struct fid *fid)
{
	eq_of(fid)->users++;
	return eq_of(fid);
}

void eq_put(struct eq *eq)
{
	eq->users--;
}

static ssize_t take_event(struct eq *eq, uint32_t *type, void *buffer, size_t size, uint64_t flags)
{
	struct event *event = list_first(&eq->events, struct event, node);
	eventfd_t one;

	if (list_empty(&eq->events))
		return -FI_EAGAIN;
	if (size < event->size)
		return -FI_ETOOSMALL;
	*type = event->type;
	size = event->size;
	memcpy(buffer, event->bytes, size);
	if (!(flags & FI_PEEK)) {
		list_remove(&event->node);
		free(event);
		eventfd_read(eq->fd, &one);
	}
	return (ssize_t)size;
}

static ssize_t eq_read(struct fid_eq *fid, uint32_t *type, void *buffer, size_t size,
		       uint64_t flags)
{
	struct eq *eq = eq_of(&fid->fid);
	ssize_t result;

	if (flags & ~FI_PEEK)
		return -FI_EBADFLAGS;
	pthread_mutex_lock(&eq->lock);
	result = take_event(eq, type, buffer, size, flags);
	pthread_mutex_unlock(&eq->lock);
	return result;
}

static bool eq_has_event(const struct eq *eq, int milliseconds)
{
	return poll(&(struct pollfd){ eq->fd, POLLIN, 0 }, 1, milliseconds) > 0;
}

/* It may end early, as libfabric allows, if a signal comes or another thread takes the event. */
static ssize_t eq_wait(struct fid_eq *fid, uint32_t *type, void *buffer, size_t size,
		       int milliseconds, uint64_t flags)
{
	if (!eq_has_event(eq_of(&fid->fid), milliseconds))
		return -FI_EAGAIN;
	return eq_read(fid, type, buffer, size, flags);
}

static ssize_t eq_write(struct fid_eq *fid, uint32_t type, const void *buffer, size_t size,
			uint64_t flags)
{
	struct eq *eq = eq_of(&fid->fid);
	struct event *event;

	if (flags)
		return -FI_EBADFLAGS;
	event = size <= INT32_MAX ? malloc(sizeof(*event) + size) : NULL;
	if (!event)
		return -FI_ENOMEM;
	event->type = type;
	event->size = size;
	memcpy(event->bytes, buffer, size);
	pthread_mutex_lock(&eq->lock);
	list_append(&eq->events, &event->node);
	eventfd_write(eq->fd, 1);
	pthread_mutex_unlock(&eq->lock);
	return (ssize_t)size;
}

static ssize_t eq_read_error(struct fid_eq *fid, struct fi_eq_err_entry *entry, uint64_t flags)
{
	return -FI_EAGAIN;
}

static const char *eq_strerror(struct fid_eq *fid, int error, const void *data, char *buffer,
			       size_t size)
{
	return fabric_strerror(error, buffer, size);
}

int eq_try_wait(struct fid_fabric *fabric, struct fid **fids, int count)
{
	for (int i = 0; i < count; i++) {
		if (fids[i]->fclass != FI_CLASS_EQ)
			return -FI_EINVAL;
		if (eq_has_event(eq_of(fids[i]), 0))
			return -FI_EAGAIN;
	}
	return 0;
}

static int eq_control(struct fid *fid, int command, void *argument)
{
	if (command != FI_GETWAIT)
		return -FI_ENOSYS;
	*(int *)argument = eq_of(fid)->fd;
	return 0;
}

static int eq_close(struct fid *fid)
{
	struct eq *eq = eq_of(fid);

	if (eq->users)
		return -FI_EBUSY;
	list_for_each(node, &eq->events)
		free(container_of(node, struct event, node));
	close(eq->fd);
	pthread_mutex_destroy(&eq->lock);
	eq->fabric->users--;
	free(eq);
	return 0;
}

static struct fi_ops eq_fid_ops = {
	.size = sizeof(struct fi_ops),
	.close = eq_close,
	.bind = UNSUPPORTED,
	.control = eq_control,
	.ops_open = UNSUPPORTED,
};

static struct fi_ops_eq eq_ops = {
	.size = sizeof(struct fi_ops_eq),
	.read = eq_read,
	.readerr = eq_read_error,
	.write = eq_write,
	.sread = eq_wait,
	.strerror = eq_strerror,
};

int eq_open(struct fid_fabric *fabric, struct fi_eq_attr *attr, struct fid_eq **result,
	    void *context)
{
	struct eq *eq;
	int fd;

	if (attr->wait_obj != FI_WAIT_NONE && attr->wait_obj != FI_WAIT_UNSPEC &&
	    attr->wait_obj != FI_WAIT_FD)
		return -FI_ENOSYS;
	if (attr->flags & ~(FI_WRITE | FI_AFFINITY))
		return -FI_EBADFLAGS;
	fd = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK | EFD_SEMAPHORE);
	if (fd < 0)
		return -errno;
	eq = malloc(sizeof(*eq));
	if (!eq) {
		close(fd);
		return -FI_ENOMEM;
	}
	*eq = (struct eq){
		.fid = { { FI_CLASS_EQ, context, &eq_fid_ops }, &eq_ops },
		.fabric = container_of(fabric, struct fabric, fid),
		.lock = PTHREAD_MUTEX_INITIALIZER,
		.fd = fd,
	};
	list_init(&eq->events);
	eq->fabric->users++;
	*result = &eq->fid;
	return 0;
}
