// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* The verbs engine's sends and receives. */
#include <errno.h>
#include <netinet/ip.h>
#include <sys/epoll.h>

#include "engine/verbs/verbs.h"

unsigned int verbs_send(struct engine *engine, const struct burst *bursts, unsigned int count)
{
	struct verbs_engine *self = to_verbs(engine);

	for (unsigned int i = 0; i < count; i++) {
		const struct verbs_endpoint *endpoint = &self->endpoints[bursts[i].endpoint];
		int error = queue_send(endpoint->queue, &endpoint->destination, &bursts[i]);

		if (unlikely(error == -EAGAIN))
			return i;
		if (unlikely(error))
			udp_note_fault(&self->udp, bursts[i].endpoint, error);
	}
	return count;
}

int verbs_send_to(struct engine *engine, const struct vicqp_path *path, const void *bytes,
		  uint32_t size)
{
	const struct burst burst = { .headers = bytes,
				     .payload = (const uint8_t *)bytes + PACKET_HEADER_SIZE,
				     .payload_size = size - PACKET_HEADER_SIZE,
				     .count = 1 };
	struct verbs_endpoint endpoint;
	int error = verbs_resolve(to_verbs(engine), path, &endpoint);

	return error ? error : queue_send(endpoint.queue, &endpoint.destination, &burst);
}

/* Over IPv4, the room for the routing header ends in an IP header instead. */
static struct vicqp_ip source_of(const uint8_t *slot, bool is_ipv4)
{
	struct vicqp_ip source = ip_from_v4(0);

	if (is_ipv4)
		memcpy(&source.words[3],
		       slot + GRH_SIZE - sizeof(struct iphdr) + offsetof(struct iphdr, saddr),
		       sizeof(__be32));
	else
		memcpy(&source, slot + offsetof(struct ibv_grh, sgid), sizeof(source));
	return source;
}

static uint32_t link_local_ifindex(const struct verbs_engine *self, const struct verbs_queue *queue)
{
	for (const struct gid *gid = self->gids; gid < self->gids + self->gid_count; gid++) {
		if (gid->queue == queue && ip_is_link_local(&gid->interface.address))
			return gid->interface.ifindex;
	}
	return 0;
}

/* Returns whether it is a packet of ours. */
static bool describe(struct verbs_engine *self, const struct verbs_queue *queue,
		     const struct ibv_wc *completion, struct arrival *arrival)
{
	const unsigned int needed = IBV_WC_GRH | IBV_WC_WITH_IMM;
	const uint8_t *slot = queue_slot(queue, completion->wr_id);
	uint32_t immediate = ntohl(completion->imm_data);

	if (unlikely(completion->status != IBV_WC_SUCCESS ||
		     (completion->wc_flags & needed) != needed || completion->byte_len < GRH_SIZE))
		return false;
	*arrival = (struct arrival){ .bytes = slot + GRH_SIZE,
				     .size = completion->byte_len - GRH_SIZE,
				     .packet_size = completion->byte_len - GRH_SIZE,
				     .port = htons((uint16_t)immediate),
				     .source = source_of(slot, immediate & IMMEDIATE_IPV4) };
	if (ip_is_link_local(&arrival->source))
		arrival->ifindex = link_local_ifindex(self, queue);
	arrival->endpoint = paths_find(&self->paths, &arrival->source, arrival->port);
	if (unlikely(arrival->endpoint == VICQP_NO_ENDPOINT))
		verbs_remember(self, &arrival->source, arrival->port,
			       (struct verbs_door){ completion->src_qp, completion->slid });
	return true;
}

static void prepare_sleep(struct engine *engine, struct verbs_queue *queue)
{
	queue_arm(queue);
	/* The descriptors of an adapter that was removed stay readable. */
	if (unlikely(queue->is_broken)) {
		epoll_ctl(engine->arrival_fd, EPOLL_CTL_DEL, queue->channel->fd, NULL);
		epoll_ctl(engine->arrival_fd, EPOLL_CTL_DEL, queue->verbs->async_fd, NULL);
	}
}

unsigned int verbs_receive(struct engine *engine, struct arrival *arrivals)
{
	struct verbs_engine *self = to_verbs(engine);
	struct verbs_queue *first = self->next_polled, *queue = first;
	unsigned int count = 0, polled = 0;

	/* The queues take turns to be first, so that a busy one starves no other. */
	self->next_polled = first->next ?: self->queues;
	do {
		struct ibv_wc completions[ENGINE_MAX_ARRIVALS];
		unsigned int found;

		if (engine->will_sleep)
			prepare_sleep(engine, queue);
		found = queue_poll(queue, completions, ENGINE_MAX_ARRIVALS - polled);
		for (unsigned int i = 0; i < found; i++)
			count += describe(self, queue, &completions[i], &arrivals[count]);
		polled += found;
		queue = queue->next ?: self->queues;
	} while (queue != first && polled < ENGINE_MAX_ARRIVALS);
	engine->has_more = polled == ENGINE_MAX_ARRIVALS;
	/* With no arrival, the caller does not finish. */
	if (polled && !count)
		verbs_finish(engine);
	return count;
}

int verbs_finish(struct engine *engine)
{
	for (struct verbs_queue *queue = to_verbs(engine)->queues; queue; queue = queue->next)
		queue_refill(queue);
	return 0;
}
