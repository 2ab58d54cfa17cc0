// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* The kmod engine: a queue pair of /dev/vicqp, through its mapped rings. */
#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <unistd.h>

#include "engine/interfaces.h"

#define SEND_BYTES (32U << 10)
#define COMPLETION_ENTRIES 4096U
#define RECEIVE_BYTES (2U << 20)
#define HELD_BYTES (8U << 20)
/* Up to this size, a second copy costs less than the system call that would avoid it. */
#define COPY_BREAK 2048
/* Up to this size, a payload is put in the send data rather than fetched by the module. */
#define INLINE_LIMIT 512
/* Held batches are acknowledged only once copied, so a pass must not take on many. */
#define HELD_BYTES_PER_PASS (192U << 10)
#define MAX_COPIES 64
#define EMPTY_POLLS_PER_BUSY_POLL 8

_Static_assert(ENGINE_MAX_BURSTS *(VICQP_MAX_SEGMENTS *PACKET_HEADER_SIZE + 2 * INLINE_LIMIT) <=
		       SEND_BYTES,
	       "the bursts of one doorbell fit the send data");

struct kmod_engine {
	struct udp_engine udp;
	int device;
	uint32_t map_bytes;
	struct vicqp_ring_indices *indices;
	struct vicqp_send *sends;
	uint8_t *send_data;
	const struct vicqp_completion *completions;
	const uint8_t *receive_ring;

	uint32_t send_tail;
	uint32_t completion_head;
	uint32_t receive_head;
	uint32_t empty_polls;
	uint32_t held_seen;
	uint32_t held_released;
	int copy_error;
	uint32_t copy_count;
	struct vicqp_copy copies[MAX_COPIES];
};

static struct kmod_engine *to_kmod(struct engine *engine)
{
	return container_of(engine, struct kmod_engine, udp.engine);
}

static int kmod_add_endpoint(struct engine *engine, const struct vicqp_path *path,
			     uint32_t *endpoint)
{
	struct vicqp_endpoint_add add = { .path = *path };

	if (ioctl(to_kmod(engine)->device, VICQP_IOC_ADD_ENDPOINT, &add))
		return -errno;
	*endpoint = add.endpoint;
	return 0;
}

static void kmod_remove_endpoint(struct engine *engine, uint32_t endpoint)
{
	ioctl(to_kmod(engine)->device, VICQP_IOC_REMOVE_ENDPOINT, (unsigned long)endpoint);
}

static void kmod_release(struct engine *engine, uint32_t peer)
{
	ioctl(to_kmod(engine)->device, VICQP_IOC_RELEASE_PEER, (unsigned long)peer);
}

static int kmod_match(struct engine *engine, const struct vicqp_match_problem *problem, __be16 port,
		      struct vicqp_claim *claims, uint32_t *peer)
{
	struct vicqp_match match = { .local = (uintptr_t)problem->local,
				     .remote = (uintptr_t)problem->remote,
				     .verdicts = (uintptr_t)problem->verdicts,
				     .local_count = (uint16_t)problem->local_count,
				     .remote_count = (uint16_t)problem->remote_count,
				     .flags = (uint16_t)problem->flags,
				     .port = port };
	struct vicqp_peer_query query = { .items = (uintptr_t)claims };
	int device = to_kmod(engine)->device, result;

	if ((problem->local_count | problem->remote_count | problem->flags) > UINT16_MAX)
		return -EINVAL;
	if (ioctl(device, VICQP_IOC_MATCH, &match))
		return -errno;
	query.peer = match.peer;
	query.capacity = match.claim_count;
	result = ioctl(device, VICQP_IOC_READ_CLAIMS, &query) ? -errno : (int)match.claim_count;
	if (result > 0)
		*peer = match.peer;
	else
		kmod_release(engine, match.peer);
	return result;
}

/* Describes @burst with its data at @offset, and returns the offset after them. */
static uint32_t post(struct kmod_engine *self, const struct burst *burst, uint32_t offset)
{
	struct vicqp_send *send = &self->sends[self->send_tail++ % ENGINE_MAX_BURSTS];
	bool is_inline = burst->payload_size <= INLINE_LIMIT;
	uint8_t *end = self->send_data + offset;

	*send = (struct vicqp_send){
		.endpoint = burst->endpoint,
		.data_offset = offset,
		.payload = is_inline ? 0 : (uintptr_t)burst->payload,
		.payload_size = is_inline ? 0 : burst->payload_size,
		.lead_size = (uint16_t)(burst->lead_size + (is_inline ? burst->payload_size : 0)),
		.header_size = PACKET_HEADER_SIZE,
		.segment_size = burst->piece_size,
		.count = burst->count,
		.flags = burst->is_stable ? VICQP_SEND_REFERENCE : 0,
	};
	if (burst->count == 1)
		end = mempcpy(end, burst->headers, PACKET_HEADER_SIZE);
	else
		end = mempcpy(end, burst->headers, (size_t)burst->count * PACKET_HEADER_SIZE);
	if (burst->lead_size)
		end = mempcpy(end, burst->lead, burst->lead_size);
	if (is_inline && burst->payload_size)
		end = mempcpy(end, burst->payload, burst->payload_size);
	return (uint32_t)(end - self->send_data);
}

static unsigned int kmod_send(struct engine *engine, const struct burst *bursts, unsigned int count)
{
	struct kmod_engine *self = to_kmod(engine);
	uint32_t offset = 0, left;

	for (unsigned int i = 0; i < count; i++)
		offset = post(self, &bursts[i], offset);
	__atomic_store_n(&self->indices->send_tail, self->send_tail, __ATOMIC_RELEASE);
	if (likely(ioctl(self->device, VICQP_IOC_DOORBELL, 0) == (int)count))
		return count;
	/* Take the rest back: the memory that they point to may not last. */
	left = self->send_tail - __atomic_load_n(&self->indices->send_head, __ATOMIC_ACQUIRE);
	self->send_tail -= left;
	return count - left;
}

static void free_completions(struct kmod_engine *self)
{
	__atomic_store_n(&self->indices->receive_head, self->receive_head, __ATOMIC_RELEASE);
	__atomic_store_n(&self->indices->completion_head, self->completion_head, __ATOMIC_RELEASE);
}

static unsigned int take_completions(struct kmod_engine *self, uint32_t tail,
				     struct arrival *arrivals)
{
	unsigned int count = 0;
	uint32_t held_bytes = 0;

	do {
		const struct vicqp_completion *completion =
			&self->completions[self->completion_head++ % COMPLETION_ENTRIES];

		if (unlikely(completion->kind == VICQP_COMPLETION_SEND_ERROR)) {
			udp_note_fault(&self->udp, completion->endpoint, completion->error);
			continue;
		}
		arrivals[count++] = (struct arrival){
			.bytes = self->receive_ring + completion->position % RECEIVE_BYTES,
			.size = completion->length,
			.packet_size = completion->segment_size,
			.endpoint = completion->endpoint,
			.held = completion->held,
			.is_held = completion->kind == VICQP_COMPLETION_HELD,
			.port = completion->port,
			.ifindex = completion->ifindex,
			.source = completion->source,
			.time = completion->time,
		};
		self->receive_head = completion->end;
		if (completion->kind == VICQP_COMPLETION_HELD) {
			self->held_seen = completion->held + 1;
			held_bytes += completion->length;
		}
	} while (self->completion_head != tail && count < ENGINE_MAX_ARRIVALS &&
		 held_bytes < HELD_BYTES_PER_PASS);
	self->udp.engine.has_more = self->completion_head != tail;
	if (unlikely(!count))
		free_completions(self);
	return count;
}

static unsigned int kmod_receive(struct engine *engine, struct arrival *arrivals)
{
	struct kmod_engine *self = to_kmod(engine);
	uint32_t tail = __atomic_load_n(&self->indices->completion_tail, __ATOMIC_ACQUIRE);

	if (tail != self->completion_head)
		return take_completions(self, tail, arrivals);
	engine->has_more = false;
	/* Fetching packets from the NIC ourselves takes its interrupt out of the latency. */
	if ((__atomic_load_n(&self->indices->flags, __ATOMIC_RELAXED) & VICQP_RING_CAN_BUSY_POLL) &&
	    ++self->empty_polls % EMPTY_POLLS_PER_BUSY_POLL == 0)
		ioctl(self->device, VICQP_IOC_BUSY_POLL, 0);
	return 0;
}

static void run_copies(struct kmod_engine *self, uint32_t release)
{
	struct vicqp_copy_batch batch = { (uintptr_t)self->copies, self->copy_count, release };

	if (!self->copy_count && release == self->held_released)
		return;
	if (ioctl(self->device, VICQP_IOC_COPY, &batch) < 0)
		self->copy_error = -errno;
	self->copy_count = 0;
	self->held_released = release;
}

static void kmod_copy(struct engine *engine, const struct arrival *arrival, uint32_t offset,
		      uint32_t size, void *to)
{
	struct kmod_engine *self = to_kmod(engine);

	if (self->copy_count == MAX_COPIES)
		run_copies(self, self->held_released);
	self->copies[self->copy_count++] = (struct vicqp_copy){ .address = (uintptr_t)to,
								.held = arrival->held,
								.offset = offset,
								.length = size,
								.skip = PACKET_HEADER_SIZE };
}

static int kmod_flush(struct engine *engine)
{
	struct kmod_engine *self = to_kmod(engine);

	run_copies(self, self->held_released);
	return self->copy_error;
}

static int kmod_finish(struct engine *engine)
{
	struct kmod_engine *self = to_kmod(engine);
	int error;

	free_completions(self);
	if (self->held_seen == self->held_released)
		return 0;
	run_copies(self, self->held_seen);
	error = self->copy_error;
	self->copy_error = 0;
	return error;
}

static int kmod_interfaces(struct engine *engine, struct vicqp_interface **list, uint32_t *count)
{
	struct vicqp_interface_query query = { .count = 64 };
	struct vicqp_interface *found = NULL;
	int error = 0;

	while (!error && query.count > query.capacity) {
		free(found);
		found = calloc(query.count, sizeof(*found));
		if (!found)
			return -ENOMEM;
		query = (struct vicqp_interface_query){ (uintptr_t)found, query.count, 0 };
		if (ioctl(to_kmod(engine)->device, VICQP_IOC_QUERY_INTERFACES, &query))
			error = -errno;
	}
	error = error ?: interfaces_rank(to_udp(engine), found, query.count);
	if (error) {
		free(found);
		return error;
	}
	*list = found;
	*count = query.count;
	return 0;
}

static void kmod_read_counters(struct engine *engine, struct engine_counters *counters)
{
	udp_read_counters(engine, counters);
	ioctl(to_kmod(engine)->device, VICQP_IOC_READ_COUNTERS, &counters->module);
}

static void kmod_close(struct engine *engine)
{
	struct kmod_engine *self = to_kmod(engine);

	munmap(self->indices, self->map_bytes);
	close(self->device);
	udp_destroy(&self->udp);
	free(self);
}

static void kmod_disown(struct engine *engine)
{
	close(to_kmod(engine)->device);
	close(to_udp(engine)->socket);
}

static const struct engine_ops kmod_ops = {
	.close = kmod_close,
	.disown = kmod_disown,
	.now = udp_now,
	.interfaces = kmod_interfaces,
	.route = udp_route,
	.add_endpoint = kmod_add_endpoint,
	.remove_endpoint = kmod_remove_endpoint,
	.match = kmod_match,
	.release = kmod_release,
	.send = kmod_send,
	.send_to = udp_send_to,
	.receive = kmod_receive,
	.copy = kmod_copy,
	.flush = kmod_flush,
	.finish = kmod_finish,
	.next_fault = udp_next_fault,
	.read_counters = kmod_read_counters,
};

static int explain_errno(struct text *why, const char *action)
{
	int error = errno;

	text_add(why, "cannot %s " VICQP_DEVICE_PATH ": %s%s", action, strerror(error),
		 error == ENOENT ? " (load the module with modprobe vicqp)" : "");
	return -error;
}

static int create_queue_pair(struct kmod_engine *self, struct text *why)
{
	struct vicqp_qp_create create = {
		.socket = self->udp.socket,
		.send_entries = ENGINE_MAX_BURSTS,
		.send_bytes = SEND_BYTES,
		.completion_entries = COMPLETION_ENTRIES,
		.receive_bytes = RECEIVE_BYTES,
		.copy_break = COPY_BREAK,
		.header_size = PACKET_HEADER_SIZE,
	};
	struct vicqp_abi abi;
	uint8_t *map;

	if (ioctl(self->device, VICQP_IOC_QUERY_ABI, &abi))
		return explain_errno(why, "query");
	if (abi.version != VICQP_ABI_VERSION) {
		text_add(why, "the module has ABI version %u, and this library needs %u",
			 abi.version, VICQP_ABI_VERSION);
		return -EPROTO;
	}
	create.held_bytes = min_u32(HELD_BYTES, abi.max_held_bytes);
	if (ioctl(self->device, VICQP_IOC_CREATE_QP, &create))
		return explain_errno(why, "create a queue pair on");
	map = mmap(NULL, create.layout.map_bytes, PROT_READ | PROT_WRITE, MAP_SHARED, self->device,
		   0);
	if (map == MAP_FAILED)
		return explain_errno(why, "map");

	/* In a forked child the mapping would keep the port open after this process has died. */
	madvise(map, create.layout.map_bytes, MADV_DONTFORK);
	self->map_bytes = create.layout.map_bytes;
	self->indices = (void *)map;
	self->sends = (void *)(map + create.layout.send_ring);
	self->send_data = map + create.layout.send_data;
	self->completions = (const void *)(map + create.layout.completion_ring);
	self->receive_ring = map + create.layout.receive_ring;
	self->udp.engine.ops = &kmod_ops;
	self->udp.engine.arrival_fd = self->device;
	self->udp.engine.capacity = min_u32(RECEIVE_BYTES / 4 * 3, create.held_bytes / 2);
	self->udp.engine.places_bodies = true;
	return 0;
}

static int kmod_open(void *job, struct text *why)
{
	struct kmod_engine *self = calloc(1, sizeof(*self));
	struct engine_opening *opening = job;
	int error;

	if (!self) {
		text_add(why, "out of memory");
		return -ENOMEM;
	}
	self->device = open(VICQP_DEVICE_PATH, O_RDWR | O_CLOEXEC);
	if (self->device < 0) {
		error = explain_errno(why, "open");
		goto free_self;
	}
	error = udp_init(&self->udp, opening->ports, why);
	if (error)
		goto close_device;
	error = create_queue_pair(self, why);
	opening->has_other_version = error == -EPROTO;
	if (error)
		goto close_socket;
	opening->engine = &self->udp.engine;
	return 0;

close_socket:
	udp_destroy(&self->udp);
close_device:
	close(self->device);
free_self:
	free(self);
	return error;
}

const struct component kmod_component = { "kmod", 20, kmod_open };
