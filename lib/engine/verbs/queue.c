// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "engine/verbs/queue.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <sys/mman.h>

#define SLOTS (QUEUE_RECEIVE_SLOTS + QUEUE_SEND_SLOTS)
#define QUEUE_KEY 0x76696371
#define WANTED_INLINE 256
#define SENDS_PER_SIGNAL 32
#define REFILL_BATCH 32
/* Looking for events takes a system call. */
#define POLLS_PER_LOOK 1024

_Static_assert(VICQP_MAX_SEGMENTS + SENDS_PER_SIGNAL <= QUEUE_SEND_SLOTS,
	       "a burst fits beside the sends that no completion will report");

static uint32_t slot_size_of(const struct adapter_port *port)
{
	return DIV_ROUND_UP(GRH_SIZE + adapter_port_mtu(port), 64) * 64;
}

size_t queue_locked_size(const struct adapter_port *port)
{
	return (size_t)SLOTS * slot_size_of(port);
}

static size_t buffer_size(const struct verbs_queue *queue)
{
	return (size_t)SLOTS * queue->slot_size;
}

static struct ibv_sge describe_slot(const struct verbs_queue *queue, uint32_t number, uint32_t size)
{
	return (struct ibv_sge){ (uintptr_t)queue_slot(queue, number), size, queue->region->lkey };
}

void queue_refill(struct verbs_queue *queue)
{
	while (queue->spent_count >= REFILL_BATCH) {
		struct ibv_recv_wr requests[REFILL_BATCH], *refused = requests + REFILL_BATCH;
		struct ibv_sge parts[REFILL_BATCH];

		for (unsigned int i = 0; i < REFILL_BATCH; i++) {
			uint32_t slot = queue->spent[queue->spent_count - 1 - i];

			parts[i] = describe_slot(queue, slot, queue->slot_size);
			requests[i] = (struct ibv_recv_wr){ .wr_id = slot,
							    .next = i + 1 < REFILL_BATCH ?
									    &requests[i + 1] :
									    NULL,
							    .sg_list = &parts[i],
							    .num_sge = 1 };
		}
		if (ibv_post_recv(queue->qp, requests, &refused)) {
			queue->spent_count -= (uint32_t)(refused - requests);
			return;
		}
		queue->spent_count -= REFILL_BATCH;
	}
}

static int start_qp(struct verbs_queue *queue)
{
	struct ibv_qp_attr init = { .qp_state = IBV_QPS_INIT,
				    .port_num = queue->port_number,
				    .qkey = QUEUE_KEY };
	struct ibv_qp_attr receiving = { .qp_state = IBV_QPS_RTR },
			   sending = { .qp_state = IBV_QPS_RTS };
	int error = ibv_modify_qp(queue->qp, &init,
				  IBV_QP_STATE | IBV_QP_PKEY_INDEX | IBV_QP_PORT | IBV_QP_QKEY);

	if (!error)
		error = ibv_modify_qp(queue->qp, &receiving, IBV_QP_STATE);
	if (!error)
		error = ibv_modify_qp(queue->qp, &sending, IBV_QP_STATE | IBV_QP_SQ_PSN);
	if (error)
		return -error;
	for (queue->spent_count = 0; queue->spent_count < QUEUE_RECEIVE_SLOTS; queue->spent_count++)
		queue->spent[queue->spent_count] = (uint16_t)queue->spent_count;
	queue_refill(queue);
	return queue->spent_count ? -ENOBUFS : 0;
}

/* A failed send has a completion whether it asked for one or not. */
static void reap_sends(struct verbs_queue *queue)
{
	struct ibv_wc completion;

	while (ibv_poll_cq(queue->sent, 1, &completion) == 1) {
		queue->sends_done = (uint32_t)completion.wr_id;
		queue->has_stopped |= completion.status != IBV_WC_SUCCESS;
	}
}

static void note_event(struct verbs_queue *queue, const struct ibv_async_event *event)
{
	switch (event->event_type) {
	case IBV_EVENT_PORT_ACTIVE:
	case IBV_EVENT_PORT_ERR:
		if (event->element.port_num == queue->port_number)
			queue->is_down = event->event_type == IBV_EVENT_PORT_ERR;
		break;
	case IBV_EVENT_QP_FATAL:
	case IBV_EVENT_QP_REQ_ERR:
	case IBV_EVENT_QP_ACCESS_ERR:
		queue->has_stopped = true;
		break;
	case IBV_EVENT_CQ_ERR:
	case IBV_EVENT_DEVICE_FATAL:
		queue->is_broken = true;
		break;
	default:
		break;
	}
}

static COLD void look_for_trouble(struct verbs_queue *queue)
{
	struct ibv_async_event event;

	reap_sends(queue);
	while (!ibv_get_async_event(queue->verbs, &event)) {
		note_event(queue, &event);
		ibv_ack_async_event(&event);
	}
}

static int move_qp(struct verbs_queue *queue, enum ibv_qp_state state)
{
	return ibv_modify_qp(queue->qp, &(struct ibv_qp_attr){ .qp_state = state }, IBV_QP_STATE);
}

/*
 * If only sending has stopped, it can be told to go on. Otherwise the queue pair starts afresh,
 * under the same number. The link resends what is lost.
 */
static COLD void restart(struct verbs_queue *queue)
{
	struct ibv_wc completion;

	if (!queue->is_broken && move_qp(queue, IBV_QPS_RTS)) {
		queue->is_broken = move_qp(queue, IBV_QPS_RESET);
		while (ibv_poll_cq(queue->received, 1, &completion) == 1)
			;
		reap_sends(queue);
		queue->sends_done = queue->sends_posted;
		queue->is_broken = queue->is_broken || start_qp(queue);
	}
	queue->has_stopped = false;
}

unsigned int queue_poll(struct verbs_queue *queue, struct ibv_wc *completions, unsigned int most)
{
	int count;

	if (unlikely(++queue->polls % POLLS_PER_LOOK == 0))
		look_for_trouble(queue);
	/* Only here is no slot being read, so that all can be posted again. */
	if (unlikely(queue->has_stopped))
		restart(queue);
	if (unlikely(queue->is_broken))
		return 0;
	count = ibv_poll_cq(queue->received, (int)most, completions);
	for (int i = 0; i < count; i++) {
		queue->spent[queue->spent_count++] = (uint16_t)completions[i].wr_id;
		queue->has_stopped |= completions[i].status != IBV_WC_SUCCESS;
	}
	return count < 0 ? 0 : (unsigned int)count;
}

void queue_arm(struct verbs_queue *queue)
{
	struct ibv_cq *cq;
	void *context;

	look_for_trouble(queue);
	while (!ibv_get_cq_event(queue->channel, &cq, &context)) {
		ibv_ack_cq_events(cq, 1);
		queue->is_armed = false;
	}
	if (!queue->is_armed)
		queue->is_armed = !ibv_req_notify_cq(queue->received, 0);
}

/* Copies packet @index of @burst to @slot, and returns its size. */
static uint32_t gather(const struct burst *burst, uint32_t index, uint32_t *done, uint8_t *slot)
{
	uint32_t lead_size = index ? 0 : burst->lead_size, size = burst->payload_size - *done;
	uint8_t *end =
		mempcpy(slot, (const uint8_t *)burst->headers + (size_t)index * PACKET_HEADER_SIZE,
			PACKET_HEADER_SIZE);

	if (burst->count > 1)
		size = min_u32(size, burst->piece_size - lead_size);
	if (lead_size)
		end = mempcpy(end, burst->lead, lead_size);
	if (size)
		end = mempcpy(end, (const uint8_t *)burst->payload + *done, size);
	*done += size;
	return (uint32_t)(end - slot);
}

int queue_send(struct verbs_queue *queue, const struct destination *to, const struct burst *burst)
{
	struct ibv_send_wr requests[VICQP_MAX_SEGMENTS], *refused = requests;
	struct ibv_sge parts[VICQP_MAX_SEGMENTS];
	uint32_t largest =
		burst->count > 1 ? burst->piece_size : burst->lead_size + burst->payload_size;
	uint32_t done = 0;
	int error;

	if (PACKET_HEADER_SIZE + largest > queue->mtu)
		return -EMSGSIZE;
	if (unlikely(queue->is_down || queue->is_broken))
		return -ENETDOWN;
	reap_sends(queue);
	if (queue->has_stopped ||
	    queue->sends_posted - queue->sends_done + burst->count > QUEUE_SEND_SLOTS)
		return -EAGAIN;
	for (uint32_t i = 0; i < burst->count; i++) {
		uint32_t posted = queue->sends_posted + i + 1;
		uint32_t slot = QUEUE_RECEIVE_SLOTS + posted % QUEUE_SEND_SLOTS;

		parts[i] = describe_slot(queue, slot,
					 gather(burst, i, &done, queue_slot(queue, slot)));
		requests[i] = (struct ibv_send_wr){
			.wr_id = posted,
			.next = i + 1 < burst->count ? &requests[i + 1] : NULL,
			.sg_list = &parts[i],
			.num_sge = 1,
			.opcode = IBV_WR_SEND_WITH_IMM,
			.send_flags =
				(parts[i].length <= queue->inline_limit ? IBV_SEND_INLINE : 0) |
				(posted % SENDS_PER_SIGNAL ? 0 : IBV_SEND_SIGNALED),
			.imm_data = to->immediate,
			.wr.ud = { to->handle, to->qp_number, QUEUE_KEY },
		};
	}
	error = ibv_post_send(queue->qp, requests, &refused);
	queue->sends_posted += error && refused ? (uint32_t)(refused - requests) : burst->count;
	return -error;
}

static int create_qp(struct verbs_queue *queue)
{
	/* No call tells how much an adapter can send inline. */
	for (uint32_t wanted = WANTED_INLINE;; wanted = wanted > 32 ? wanted - 32 : 0) {
		struct ibv_qp_init_attr setup = {
			.send_cq = queue->sent,
			.recv_cq = queue->received,
			.cap = { .max_send_wr = QUEUE_SEND_SLOTS,
				 .max_recv_wr = QUEUE_RECEIVE_SLOTS,
				 .max_send_sge = 1,
				 .max_recv_sge = 1,
				 .max_inline_data = wanted },
			.qp_type = IBV_QPT_UD,
		};

		queue->qp = ibv_create_qp(queue->domain, &setup);
		queue->inline_limit = wanted;
		if (queue->qp || !wanted)
			return queue->qp ? 0 : -errno;
	}
}

static int register_buffers(struct verbs_queue *queue)
{
	void *slots = mmap(NULL, buffer_size(queue), PROT_READ | PROT_WRITE,
			   MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

	if (slots == MAP_FAILED)
		return -errno;
	queue->slots = slots;
	/* After a fork, a write must not move these pages from under the adapter. */
	if (madvise(slots, buffer_size(queue), MADV_DONTFORK))
		return -errno;
	queue->region =
		ibv_reg_mr(queue->domain, slots, buffer_size(queue), IBV_ACCESS_LOCAL_WRITE);
	return queue->region ? 0 : -errno;
}

static int build(struct verbs_queue *queue, struct ibv_device *device)
{
	int error;

	queue->verbs = ibv_open_device(device);
	queue->domain = queue->verbs ? ibv_alloc_pd(queue->verbs) : NULL;
	queue->channel = queue->domain ? ibv_create_comp_channel(queue->verbs) : NULL;
	if (!queue->channel || fcntl(queue->channel->fd, F_SETFL, O_NONBLOCK) ||
	    fcntl(queue->verbs->async_fd, F_SETFL, O_NONBLOCK))
		return -errno;
	queue->sent = ibv_create_cq(queue->verbs, QUEUE_SEND_SLOTS, NULL, NULL, 0);
	if (queue->sent)
		queue->received =
			ibv_create_cq(queue->verbs, QUEUE_RECEIVE_SLOTS, NULL, queue->channel, 0);
	error = queue->received ? register_buffers(queue) : -errno;
	if (!error)
		error = create_qp(queue);
	return error ? error : start_qp(queue);
}

int queue_open(const struct adapter_port *port, struct verbs_queue **result, struct text *why)
{
	struct verbs_queue *queue = calloc(1, sizeof(*queue));
	int error;

	if (!queue) {
		text_add(why, "out of memory");
		return -ENOMEM;
	}
	queue->mtu = adapter_port_mtu(port);
	queue->slot_size = slot_size_of(port);
	queue->lid = port->attributes.lid;
	queue->port_number = port->number;
	error = build(queue, port->device);
	if (!error) {
		*result = queue;
		return 0;
	}
	text_add(why, "cannot make a queue pair on %s port %u: %s",
		 ibv_get_device_name(port->device), port->number, strerror(-error));
	if (error == -ENOMEM || error == -EPERM)
		text_add(why, " (it locks %zu KiB; check ulimit -l)", buffer_size(queue) >> 10);
	queue_close(queue);
	return error;
}

void queue_stop(struct verbs_queue *queue)
{
	if (queue->qp)
		ibv_destroy_qp(queue->qp);
	queue->qp = NULL;
}

void queue_close(struct verbs_queue *queue)
{
	queue_stop(queue);
	if (queue->region)
		ibv_dereg_mr(queue->region);
	if (queue->slots)
		munmap(queue->slots, buffer_size(queue));
	if (queue->received)
		ibv_destroy_cq(queue->received);
	if (queue->sent)
		ibv_destroy_cq(queue->sent);
	if (queue->channel)
		ibv_destroy_comp_channel(queue->channel);
	if (queue->domain)
		ibv_dealloc_pd(queue->domain);
	if (queue->verbs)
		ibv_close_device(queue->verbs);
	free(queue);
}
