// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "fabric/endpoint.h"

#include <rdma/fi_cm.h>
#include <string.h>

#include "fabric/domain.h"
#include "fabric/provider.h"
#include "fabric/tagged.h"
#include "fabric/unsupported.h"

static struct endpoint *endpoint_of(struct fid *fid)
{
	return container_of(fid, struct endpoint, fid.fid);
}

static void direction_bind(struct direction *direction, struct cq_source *source, uint64_t flags)
{
	direction->done_queue = &source->done;
	direction->forced_flags = flags & FI_SELECTIVE_COMPLETION ? 0 : FI_COMPLETION;
	direction->default_flags |= direction->forced_flags;
}

static int endpoint_bind_cq(struct endpoint *endpoint, struct fid *cq, uint64_t flags)
{
	struct cq_source *source = &endpoint->sources[0];

	if (!(flags & (FI_SEND | FI_RECV)) ||
	    (flags & ~(FI_SEND | FI_RECV | FI_SELECTIVE_COMPLETION)))
		return -FI_EBADFLAGS;
	if (((flags & FI_SEND) && endpoint->tx.done_queue) ||
	    ((flags & FI_RECV) && endpoint->rx.done_queue))
		return -FI_EINVAL;

	if (!cq_source_feeds(source, cq)) {
		if (source->cq)
			source++;
		cq_source_attach(source, cq, endpoint->port, &endpoint->pool);
	}
	if (flags & FI_SEND)
		direction_bind(&endpoint->tx, source, flags);
	if (flags & FI_RECV)
		direction_bind(&endpoint->rx, source, flags);
	return 0;
}

static int endpoint_bind(struct fid *fid, struct fid *other, uint64_t flags)
{
	struct endpoint *endpoint = endpoint_of(fid);
	int error = -FI_EINVAL;

	pthread_mutex_lock(&endpoint->domain->lock);
	if (other->fclass == FI_CLASS_CQ)
		error = endpoint_bind_cq(endpoint, other, flags);
	else if (other->fclass == FI_CLASS_AV && !endpoint->map.av)
		error = peer_map_attach(&endpoint->map, other, endpoint->port);
	else if (other->fclass == FI_CLASS_EQ)
		error = 0;
	pthread_mutex_unlock(&endpoint->domain->lock);
	return error;
}

static int endpoint_control(struct fid *fid, int command, void *argument)
{
	struct endpoint *endpoint = endpoint_of(fid);

	if (command != FI_ENABLE)
		return -FI_ENOSYS;
	if (!endpoint->tx.done_queue || !endpoint->rx.done_queue)
		return -FI_ENOCQ;
	if (!endpoint->map.av)
		return -FI_ENOAV;
	endpoint->fid.tagged = &tagged_ops;
	return 0;
}

/* Waits until what was sent has been delivered. A peer lost meanwhile is reported by the port. */
static int endpoint_close(struct fid *fid)
{
	struct endpoint *endpoint = endpoint_of(fid);

	pthread_mutex_lock(&endpoint->domain->lock);
	peer_map_detach(&endpoint->map);
	for (size_t i = 0; i < ARRAY_SIZE(endpoint->sources); i++)
		cq_source_detach(&endpoint->sources[i]);
	pthread_mutex_unlock(&endpoint->domain->lock);

	/* An error from fi_close() would say that the endpoint is still open. */
	port_close(endpoint->port);
	list_for_each(node, &endpoint->claims)
		free(container_of(node, struct claim, node));
	operation_pool_destroy(&endpoint->pool);
	domain_put(endpoint->domain);
	free(endpoint);
	return 0;
}

/* Cancelling is rare, so it searches, and posting keeps no index for it. */
static ssize_t endpoint_cancel(struct fid *fid, void *context)
{
	struct endpoint *endpoint = endpoint_of(fid);
	struct operation *operation;

	port_enter(endpoint->port);
	for (operation = endpoint->pool.made; operation; operation = operation->next_made) {
		if (operation->context == context && (operation->flags & FI_RECV) &&
		    !operation->request.done && port_cancel(endpoint->port, &operation->request))
			break;
	}
	port_leave(endpoint->port);
	return operation ? 0 : -FI_ENOENT;
}

static int endpoint_get_option(struct fid *fid, int level, int name, void *value, size_t *size)
{
	return -FI_ENOPROTOOPT;
}

static int endpoint_set_option(struct fid *fid, int level, int name, const void *value, size_t size)
{
	return -FI_ENOPROTOOPT;
}

static int endpoint_get_name(struct fid *fid, void *address, size_t *size)
{
	struct port *port = endpoint_of(fid)->port;
	size_t room = *size;

	*size = PORT_ADDRESS_SIZE;
	if (room < PORT_ADDRESS_SIZE)
		return -FI_ETOOSMALL;
	port_enter(port);
	port_address(port, address);
	port_leave(port);
	return 0;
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
	error = port_open(NO_RANK, &endpoint->port);
	if (error) {
		free(endpoint);
		return error;
	}
	endpoint->fid = (struct fid_ep){
		.fid = { FI_CLASS_EP, context, &endpoint_fid_ops },
		.ops = &endpoint_ops,
		.cm = &endpoint_cm_ops,
		.tagged = (struct fi_ops_tagged *)&disabled_ops,
		.msg = (struct fi_ops_msg *)&unsupported_ops,
		.rma = (struct fi_ops_rma *)&unsupported_ops,
		.atomic = (struct fi_ops_atomic *)&unsupported_ops,
		.collective = (struct fi_ops_collective *)&unsupported_ops,
	};
	endpoint->tx.default_flags = info->tx_attr ? info->tx_attr->op_flags : 0;
	endpoint->rx.default_flags = info->rx_attr ? info->rx_attr->op_flags : 0;
	endpoint->directed = info->caps & FI_DIRECTED_RECV;
	list_init(&endpoint->claims);
	endpoint->domain = domain_get(domain);
	*result = &endpoint->fid;
	return 0;
}
