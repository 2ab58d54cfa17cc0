/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* An unreliable-datagram queue pair on one port of an adapter, with its buffers. */
#ifndef VICQP_ENGINE_VERBS_QUEUE_H
#define VICQP_ENGINE_VERBS_QUEUE_H

#include "base/text.h"
#include "engine/engine.h"
#include "engine/verbs/adapters.h"

#define QUEUE_SEND_SLOTS 256
#define QUEUE_RECEIVE_SLOTS 1024
/* Each received datagram starts with room for a global routing header. */
#define GRH_SIZE 40

struct verbs_queue {
	struct verbs_queue *next;
	struct ibv_context *verbs;
	struct ibv_pd *domain;
	struct ibv_comp_channel *channel;
	struct ibv_cq *sent;
	struct ibv_cq *received;
	struct ibv_qp *qp;
	struct ibv_mr *region;
	uint8_t *slots; /* those for receiving, then those for sending */
	uint32_t slot_size;
	uint32_t mtu;
	uint32_t inline_limit;
	uint32_t sends_posted;
	uint32_t sends_done;
	uint32_t polls;
	uint32_t spent_count;
	uint16_t spent[QUEUE_RECEIVE_SLOTS]; /* slots that have been read, and not posted again */
	uint16_t lid;
	uint8_t port_number;
	bool is_armed;
	bool has_stopped; /* after an error, until the next poll */
	bool is_down; /* the port is */
	bool is_broken; /* for good */
};

struct destination {
	struct ibv_ah *handle;
	uint32_t qp_number;
	__be32 immediate; /* travels with each packet */
};

/* How much memory a queue on @port locks. */
size_t queue_locked_size(const struct adapter_port *port);
int queue_open(const struct adapter_port *port, struct verbs_queue **result, struct text *why);
/* Destroys the queue pair, after which its address handles may go. */
void queue_stop(struct verbs_queue *queue);
void queue_close(struct verbs_queue *queue);

/* Posts all of @burst in one call, or gives -EAGAIN and posts none. */
int queue_send(struct verbs_queue *queue, const struct destination *to, const struct burst *burst);
/* The datagrams of these completions stay valid until queue_refill(). */
unsigned int queue_poll(struct verbs_queue *queue, struct ibv_wc *completions, unsigned int most);
void queue_refill(struct verbs_queue *queue);
/* Makes the channel readable at the next arrival, and the async_fd at the next event, not before.
 */
void queue_arm(struct verbs_queue *queue);

static inline uint8_t *queue_slot(const struct verbs_queue *queue, uint64_t number)
{
	return queue->slots + number * queue->slot_size;
}

#endif
