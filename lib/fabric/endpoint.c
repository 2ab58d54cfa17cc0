// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "fabric/endpoint.h"

#include <rdma/fi_cm.h>
#include <string.h>

#include "fabric/atomic.h"
#include "fabric/cq.h"
#include "fabric/eq.h"
#include "fabric/memory.h"
#include "fabric/messages.h"
#include "fabric/multi.h"
#include "fabric/provider.h"
#include "fabric/receive.h"
#include "fabric/rma.h"
#include "fabric/settle.h"
#include "fabric/unsupported.h"

#define DEFAULT_LEAST_MULTI_ROOM 64
#define IDLE_READS_PER_POLL 64

static const uint64_t counted_flags[COUNT_KINDS] = {
	[COUNT_SEND] = FI_SEND,
	[COUNT_RECEIVE] = FI_RECV,
	[COUNT_READ] = FI_READ,
	[COUNT_WRITE] = FI_WRITE,
	[COUNT_REMOTE_READ] = FI_REMOTE_READ,
	[COUNT_REMOTE_WRITE] = FI_REMOTE_WRITE,
};

static struct endpoint *endpoint_of_fid(struct fid *fid)
{
	return container_of(fid, struct endpoint, fid.fid);
}

/*
 * Open MPI reads its windows' queue after every read of its messages' queue. Unless it awaits an
 * access, a second poll of their port would only stand between a message and its answer.
 */
static bool may_skip_poll(struct endpoint *endpoint)
{
	return endpoint->role == ROLE_MEMORY && !port_remote_pending(endpoint->port) &&
	       ++endpoint->idle_reads % IDLE_READS_PER_POLL;
}

void endpoint_progress_with_chores(struct endpoint *endpoint, bool has_news)
{
	if (has_news || !list_empty(&endpoint->settling))
		port_push(endpoint->port);
	else if (!may_skip_poll(endpoint))
		port_progress(endpoint->port);
	multi_serve(endpoint);
	settle_all(endpoint);
}

/* There is a feed for each thing that can be bound, and nothing is bound twice. */
static struct feed *feed_for(struct endpoint *endpoint, struct reader *reader)
{
	struct feed *feed = endpoint->feeds;

	while (feed->reader && feed->reader != reader)
		feed++;
	if (!feed->reader) {
		feed->endpoint = endpoint;
		feed->port = endpoint->port;
		feed_attach(feed, reader);
	}
	return feed;
}

static void direction_bind(struct direction *direction, struct feed *feed, uint64_t flags)
{
	direction->queue = &feed->done;
	direction->forced_flags = flags & FI_SELECTIVE_COMPLETION ? 0 : FI_COMPLETION;
	direction->default_flags |= direction->forced_flags;
}

static int endpoint_bind_cq(struct endpoint *endpoint, struct reader *cq, uint64_t flags)
{
	struct feed *feed;

	if (cq->domain != endpoint->domain)
		return -FI_EDOMAIN;
	if (!(flags & (FI_SEND | FI_RECV)) ||
	    (flags & ~(FI_SEND | FI_RECV | FI_SELECTIVE_COMPLETION)))
		return -FI_EBADFLAGS;
	if (((flags & FI_SEND) && endpoint->tx.queue) || ((flags & FI_RECV) && endpoint->rx.queue))
		return -FI_EINVAL;

	feed = feed_for(endpoint, cq);
	if (flags & FI_SEND)
		direction_bind(&endpoint->tx, feed, flags);
	if (flags & FI_RECV)
		direction_bind(&endpoint->rx, feed, flags);
	return 0;
}

static int endpoint_bind_counter(struct endpoint *endpoint, struct counter *counter, uint64_t flags)
{
	uint64_t unknown = flags;

	if (counter->reader.domain != endpoint->domain)
		return -FI_EDOMAIN;
	for (size_t kind = 0; kind < COUNT_KINDS; kind++) {
		if ((flags & counted_flags[kind]) && endpoint->counters[kind])
			return -FI_EINVAL;
		unknown &= ~counted_flags[kind];
	}
	if (unknown)
		return -FI_EBADFLAGS;
	for (size_t kind = 0; kind < COUNT_KINDS; kind++) {
		if (flags & counted_flags[kind]) {
			endpoint->counters[kind] = counter;
			feed_for(endpoint, &counter->reader);
		}
	}
	return 0;
}

static int endpoint_bind_av(struct endpoint *endpoint, struct fid *av)
{
	if (av_domain(av) != endpoint->domain)
		return -FI_EDOMAIN;
	return endpoint->map.av ? -FI_EINVAL : peer_map_attach(&endpoint->map, av, endpoint->port);
}

static int endpoint_bind_eq(struct endpoint *endpoint, struct fid *eq)
{
	if (endpoint->eq)
		return -FI_EINVAL;
	endpoint->eq = eq_get(eq);
	return 0;
}

static int endpoint_bind(struct fid *fid, struct fid *other, uint64_t flags)
{
	struct endpoint *endpoint = endpoint_of_fid(fid);
	int error = -FI_EINVAL;

	pthread_mutex_lock(&endpoint->domain->lock);
	if (endpoint->is_enabled)
		error = -FI_EOPBADSTATE;
	else if (other->fclass == FI_CLASS_CQ)
		error = endpoint_bind_cq(endpoint, cq_reader(other), flags);
	else if (other->fclass == FI_CLASS_CNTR)
		error = endpoint_bind_counter(endpoint, counter_of(other), flags);
	else if (other->fclass == FI_CLASS_AV)
		error = flags ? -FI_EBADFLAGS : endpoint_bind_av(endpoint, other);
	else if (other->fclass == FI_CLASS_EQ)
		error = flags ? -FI_EBADFLAGS : endpoint_bind_eq(endpoint, other);
	pthread_mutex_unlock(&endpoint->domain->lock);
	return error;
}

/* A half that is not meant to be used may have no queue, and then borrows the other's. */
static void direction_enable(struct endpoint *endpoint, struct direction *direction,
			     const struct direction *other, enum counted kind)
{
	if (!direction->queue)
		direction->queue = other->queue;
	direction->first_stop = endpoint->counters[kind] ? &endpoint->settling : direction->queue;
	if (endpoint->counters[kind])
		endpoint->has_chores = true;
}

static int endpoint_enable(struct endpoint *endpoint)
{
	bool sends = endpoint->caps & (FI_SEND | FI_READ | FI_WRITE);
	bool receives = endpoint->caps & FI_RECV;
	int error;

	if ((sends && !endpoint->tx.queue) || (receives && !endpoint->rx.queue) ||
	    (!endpoint->tx.queue && !endpoint->rx.queue))
		return -FI_ENOCQ;
	if (!endpoint->map.av)
		return -FI_ENOAV;

	port_enter(endpoint->port);
	direction_enable(endpoint, &endpoint->tx, &endpoint->rx, COUNT_SEND);
	direction_enable(endpoint, &endpoint->rx, &endpoint->tx, COUNT_RECEIVE);
	port_leave(endpoint->port);
	error = memory_add_target(endpoint);
	if (error)
		return error;
	if (endpoint->role & ROLE_MESSAGES) {
		endpoint->fid.tagged = &tagged_ops;
		endpoint->fid.msg = &untagged_ops;
	}
	if (endpoint->role & ROLE_MEMORY) {
		endpoint->fid.rma = &rma_ops;
		endpoint->fid.atomic = &atomic_ops;
	}
	endpoint->is_enabled = true;
	return 0;
}

static int endpoint_control(struct fid *fid, int command, void *argument)
{
	struct endpoint *endpoint = endpoint_of_fid(fid);
	int error;

	if (command != FI_ENABLE)
		return -FI_ENOSYS;
	pthread_mutex_lock(&endpoint->domain->lock);
	error = endpoint->is_enabled ? 0 : endpoint_enable(endpoint);
	pthread_mutex_unlock(&endpoint->domain->lock);
	return error;
}

static bool has_requests(const struct endpoint *endpoint)
{
	for (const struct operation *each = endpoint->pool.made; each; each = each->next_made) {
		if (!each->request.done)
			return true;
	}
	return false;
}

/* Does for one endpoint what closing the port would. Peers that close meanwhile are not held up. */
static void endpoint_drain(struct endpoint *endpoint)
{
	uint32_t spell = 0;

	port_enter(endpoint->port);
	for (;;) {
		if (endpoint->role & ROLE_MESSAGES)
			receive_give_up(endpoint);
		if (!has_requests(endpoint))
			break;
		port_wait(endpoint->port, &spell);
	}
	port_leave(endpoint->port);
}

/* Waits until what was sent has been delivered. */
static int endpoint_close(struct fid *fid)
{
	struct endpoint *endpoint = endpoint_of_fid(fid);

	pthread_mutex_lock(&endpoint->domain->lock);
	/* Peers' accesses are counted, so they end before the counters are let go. */
	memory_remove_target(endpoint);
	for (size_t i = 0; i < ARRAY_SIZE(endpoint->feeds); i++)
		feed_detach(&endpoint->feeds[i]);
	peer_map_detach(&endpoint->map);
	if (endpoint->eq)
		eq_put(endpoint->eq);
	pthread_mutex_unlock(&endpoint->domain->lock);

	if (berth_seal(endpoint->berth) && !port_is_inherited(endpoint->port))
		endpoint_drain(endpoint);
	berth_leave(endpoint->berth);
	receive_forget_claims(endpoint);
	operation_pool_destroy(&endpoint->pool);
	domain_put(endpoint->domain);
	free(endpoint);
	return 0;
}

static ssize_t endpoint_cancel(struct fid *fid, void *context)
{
	struct endpoint *endpoint = endpoint_of_fid(fid);
	bool is_found;

	port_enter(endpoint->port);
	is_found = receive_cancel(endpoint, context);
	port_leave(endpoint->port);
	return is_found ? 0 : -FI_ENOENT;
}

static int endpoint_get_option(struct fid *fid, int level, int name, void *value, size_t *size)
{
	struct endpoint *endpoint = endpoint_of_fid(fid);
	size_t room = *size;

	if (level != FI_OPT_ENDPOINT || name != FI_OPT_MIN_MULTI_RECV)
		return -FI_ENOPROTOOPT;
	*size = sizeof(size_t);
	if (room < sizeof(size_t))
		return -FI_ETOOSMALL;
	port_enter(endpoint->port);
	*(size_t *)value = endpoint->least_multi_room;
	port_leave(endpoint->port);
	return 0;
}

static int endpoint_set_option(struct fid *fid, int level, int name, const void *value, size_t size)
{
	struct endpoint *endpoint = endpoint_of_fid(fid);

	if (level != FI_OPT_ENDPOINT || name != FI_OPT_MIN_MULTI_RECV)
		return -FI_ENOPROTOOPT;
	if (size != sizeof(size_t))
		return -FI_EINVAL;
	port_enter(endpoint->port);
	endpoint->least_multi_room = *(const size_t *)value;
	port_leave(endpoint->port);
	return 0;
}

static int endpoint_get_name(struct fid *fid, void *address, size_t *size)
{
	struct port *port = endpoint_of_fid(fid)->port;
	size_t room = min_u64(*size, PORT_ADDRESS_SIZE);
	uint8_t whole[PORT_ADDRESS_SIZE];

	port_enter(port);
	port_address(port, whole);
	port_leave(port);
	if (address)
		memcpy(address, whole, room);
	*size = PORT_ADDRESS_SIZE;
	return room < PORT_ADDRESS_SIZE ? -FI_ETOOSMALL : 0;
}

static struct fi_ops endpoint_fid_ops = {
	.size = sizeof(struct fi_ops),
	.close = endpoint_close,
	.bind = endpoint_bind,
	.control = endpoint_control,
	.ops_open = UNSUPPORTED,
};

static struct fi_ops_ep endpoint_ops = {
	.size = sizeof(struct fi_ops_ep),
	.cancel = endpoint_cancel,
	.getopt = endpoint_get_option,
	.setopt = endpoint_set_option,
	.tx_ctx = UNSUPPORTED,
	.rx_ctx = UNSUPPORTED,
	.rx_size_left = UNSUPPORTED,
	.tx_size_left = UNSUPPORTED,
};

static struct fi_ops_cm endpoint_cm_ops = {
	.size = sizeof(struct fi_ops_cm),
	.setname = UNSUPPORTED,
	.getname = endpoint_get_name,
	.getpeer = UNSUPPORTED,
	.connect = UNSUPPORTED,
	.listen = UNSUPPORTED,
	.accept = UNSUPPORTED,
	.reject = UNSUPPORTED,
	.shutdown = UNSUPPORTED,
};

/* What a table's operations give until the endpoint is enabled, or for ever. */
static void *idle_ops(const struct endpoint *endpoint, enum role role)
{
	return endpoint->role & role ? &disabled_ops : &unsupported_ops;
}

int endpoint_open(struct fid_domain *domain, struct fi_info *info, struct fid_ep **result,
		  void *context)
{
	struct endpoint *endpoint;
	int error;

	if (!info || !provider_satisfies(info))
		return -FI_EINVAL;
	endpoint = calloc(1, sizeof(*endpoint));
	if (!endpoint)
		return -FI_ENOMEM;
	endpoint->caps = provider_caps(info->caps);
	endpoint->role = (endpoint->caps & MESSAGE_CAPS ? ROLE_MESSAGES : 0) |
			 (endpoint->caps & MEMORY_CAPS ? ROLE_MEMORY : 0);
	error = berth_join(endpoint->role, &endpoint->berth);
	if (error) {
		free(endpoint);
		return error;
	}
	endpoint->port = endpoint->berth->port;
	endpoint->fid = (struct fid_ep){
		.fid = { FI_CLASS_EP, context, &endpoint_fid_ops },
		.ops = &endpoint_ops,
		.cm = &endpoint_cm_ops,
		.tagged = idle_ops(endpoint, ROLE_MESSAGES),
		.msg = idle_ops(endpoint, ROLE_MESSAGES),
		.rma = idle_ops(endpoint, ROLE_MEMORY),
		.atomic = idle_ops(endpoint, ROLE_MEMORY),
		.collective = (struct fi_ops_collective *)&unsupported_ops,
	};
	endpoint->tx.default_flags = info->tx_attr ? info->tx_attr->op_flags : 0;
	endpoint->rx.default_flags = info->rx_attr ? info->rx_attr->op_flags : 0;
	endpoint->has_chores = endpoint->role == ROLE_MEMORY;
	endpoint->least_multi_room = DEFAULT_LEAST_MULTI_ROOM;
	list_init(&endpoint->settling);
	list_init(&endpoint->unacknowledged);
	list_init(&endpoint->claims);
	list_init(&endpoint->held);
	list_init(&endpoint->exposures);
	list_init(&endpoint->target_node);
	endpoint->domain = domain_get(domain);
	*result = &endpoint->fid;
	return 0;
}
