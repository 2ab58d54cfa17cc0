// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/*
 * Remote operations at their target. Each is applied, and any copy that it left to the engine is
 * made, before the next record is read.
 */
#include <errno.h>

#include "msg/remote_internal.h"

/* Beside the origin's MOST_LARGE, this leaves room for gets whose acknowledgements are late. */
#define MOST_SERVICES 4096
/* The most that an origin can be waiting for: a large operation may get READY and RESULT. */
#define MOST_UNSENT_ANSWERS (RESULT_WINDOW + 2 * MOST_LARGE * RECORD_SIZE)

/* A large operation that has been admitted. */
struct service {
	struct request request; /* for its transfer */
	struct region *region;
	struct region_access access;
	uint32_t handle;
};

static struct region_access access_of(const struct session *session, const struct record *record)
{
	struct region_access access = { .envelope = { .size = le64toh(record->size),
						      .peer = session->channel.peer,
						      .flags = record->flags & RECORD_HAS_DATA },
					.offset = le64toh(record->data),
					.kind = record->type - RECORD_PUT };
	bool is_atomic = access.kind == REMOTE_ATOMIC;

	if (access.envelope.flags)
		access.envelope.data = session->remote->target.data;
	if (is_atomic ? record->flags & RECORD_FETCHES : access.kind == REMOTE_GET)
		access.rights |= REGION_READ;
	if (is_atomic ? record->operation != ATOMIC_READ : access.kind == REMOTE_PUT)
		access.rights |= REGION_WRITE;
	return access;
}

/* In integers, because a region of the whole address space starts at NULL. */
static void *address_of(const struct region *region, const struct region_access *access)
{
	return (void *)((uintptr_t)region->options.base + (uintptr_t)access->offset);
}

/* Sets @admitted only if the operation may be applied. */
static enum remote_verdict judge(const struct session *session, const struct record *record,
				 const struct region_access *access, struct region **admitted)
{
	const struct port *port = to_port(session->channel.link);
	struct region *region = region_find(port, le64toh(record->tag));

	if (unlikely(port->link.is_closing))
		return REMOTE_LEAVING;
	if (unlikely(!region))
		return REMOTE_NO_KEY;
	if (unlikely(access->rights & ~region->options.rights))
		return REMOTE_NO_RIGHT;
	if (unlikely(access->offset > region->options.size ||
		     access->envelope.size > region->options.size - access->offset))
		return REMOTE_OUT_OF_RANGE;
	if (access->kind == REMOTE_ATOMIC &&
	    unlikely((uintptr_t)address_of(region, access) &
		     (atomic_width(record->operation, record->element) - 1)))
		return REMOTE_MISALIGNED;
	if (unlikely(!region->is_duty) && region->options.size) {
		region->is_duty = true;
		region->port->duties++;
	}
	*admitted = region;
	return REMOTE_APPLIED;
}

static void announce_access(struct region *region, const struct region_access *access)
{
	/* A thread that sees a later operation's flag must see this one's bytes. */
	atomic_thread_fence(memory_order_release);
	region->port->events++;
	if (region->options.accessed)
		region->options.accessed(region, access);
}

static void release(struct region *region)
{
	region->users--;
	region->port->events++;
}

/*
 * Answers that have not been sent cannot have reached the origin, so its window bounds them. They
 * are counted from a mark, which moves on once the stream has been sent up to it.
 */
static void answer(struct session *session, const struct record *record, const void *body)
{
	const struct outstream *stream = &session->channel.out[STREAM_ORDERED];
	struct target *target = &session->remote->target;
	uint32_t size = (uint32_t)le64toh(record->size);

	if (stream->sent > target->mark) {
		target->mark = stream->end;
		target->answered_since_mark = 0;
	}
	target->answered_since_mark += RECORD_SIZE + size;
	if (unlikely(target->answered_since_mark > MOST_UNSENT_ANSWERS)) {
		channel_refuse(&session->channel, "more remote operations than it may");
		return;
	}
	stamp_tell(session);
	channel_queue(&session->channel, record, body, size);
}

static void send_result(struct session *session, const struct record *operation,
			enum remote_verdict verdict, const void *body, uint64_t size)
{
	answer(session,
	       &(struct record){ .type = RECORD_RESULT,
				 .flags = operation->flags & RECORD_LARGE,
				 .handle = operation->handle,
				 .size = htole64(verdict == REMOTE_APPLIED ? size : 0),
				 .tag = htole64(verdict) },
	       body);
}

static void put_has_arrived(struct session *session)
{
	const struct record *record = &session->inbound.record;
	const struct region_access access = access_of(session, record);
	struct target *target = &session->remote->target;

	if (!link_flush_copies(session->channel.link))
		return;
	if (target->region) {
		announce_access(target->region, &access);
		release(target->region);
		target->region = NULL;
	}
	send_result(session, record, target->verdict, NULL, 0);
}

static void take_put(struct session *session, const struct record *record)
{
	const struct region_access access = access_of(session, record);
	struct target *target = &session->remote->target;

	target->verdict = judge(session, record, &access, &target->region);
	if (target->region)
		target->region->users++;
	inbound_expect(session, target->region ? address_of(target->region, &access) : NULL,
		       (uint32_t)access.envelope.size, put_has_arrived);
}

static void take_get(struct session *session, const struct record *record)
{
	const struct region_access access = access_of(session, record);
	struct region *region = NULL;
	enum remote_verdict verdict = judge(session, record, &access, &region);

	send_result(session, record, verdict, region ? address_of(region, &access) : NULL,
		    access.envelope.size);
	if (region)
		announce_access(region, &access);
}

static uint32_t operand_bytes(const struct record *record)
{
	return atomic_arity(record->operation) * (uint32_t)le64toh(record->size);
}

static uint8_t *operands_of(struct target *target, const struct record *record)
{
	return operand_bytes(record) <= sizeof(target->few_operands) ? target->few_operands :
								       target->many_operands;
}

static void atomic_has_arrived(struct session *session)
{
	const struct record *record = &session->inbound.record;
	const struct region_access access = access_of(session, record);
	const struct atomic atomic = { .operation = record->operation,
				       .type = record->element,
				       .size = (uint32_t)access.envelope.size,
				       .operands = operands_of(&session->remote->target, record) };
	bool fetches = record->flags & RECORD_FETCHES;
	uint8_t before[REMOTE_ATOMIC_LIMIT];
	struct region *region = NULL;
	enum remote_verdict verdict;

	if (!link_flush_copies(session->channel.link))
		return;
	verdict = judge(session, record, &access, &region);
	if (region) {
		atomic_apply(&atomic, address_of(region, &access), fetches ? before : NULL);
		announce_access(region, &access);
	}
	send_result(session, record, verdict, before, fetches ? atomic.size : 0);
}

static void take_atomic(struct session *session, const struct record *record)
{
	struct target *target = &session->remote->target;

	if (unlikely(operand_bytes(record) > sizeof(target->few_operands) &&
		     !target->many_operands))
		target->many_operands = malloc((size_t)2 * REMOTE_ATOMIC_LIMIT);
	if (likely(operands_of(target, record)))
		inbound_expect(session, operands_of(target, record), operand_bytes(record),
			       atomic_has_arrived);
	else
		channel_doom(&session->channel, -ENOMEM);
}

static void admit_large(struct session *session, const struct record *record, struct region *region,
			const struct region_access *access)
{
	struct target *target = &session->remote->target;
	struct service *service = malloc(sizeof(*service));

	if (!service) {
		channel_doom(&session->channel, -ENOMEM);
		return;
	}
	*service = (struct service){ .request.state = STATE_TARGET,
				     .region = region,
				     .access = *access,
				     .handle = le32toh(record->handle) };
	region->users++;
	target->service_count++;
	answer(session, &(struct record){ .type = RECORD_READY, .handle = record->handle }, NULL);
	if (access->kind == REMOTE_PUT)
		channel_expect_transfer(&session->channel, &service->request.transfer,
					address_of(region, access), access->envelope.size);
	else
		target->ready[service->handle] = service;
}

static bool take_large(struct session *session, const struct record *record)
{
	const struct region_access access = access_of(session, record);
	const struct target *target = &session->remote->target;
	uint32_t handle = le32toh(record->handle);
	struct region *region = NULL;
	enum remote_verdict verdict;

	if (access.kind == REMOTE_ATOMIC || access.envelope.size <= REMOTE_SMALL_LIMIT ||
	    handle >= MOST_LARGE || target->ready[handle] || target->service_count >= MOST_SERVICES)
		return false;
	verdict = judge(session, record, &access, &region);
	if (region)
		admit_large(session, record, region, &access);
	else
		send_result(session, record, verdict, NULL, 0);
	return true;
}

bool target_take_operation(struct session *session, const struct record *record)
{
	uint64_t size = le64toh(record->size);

	if (unlikely(record->flags & RECORD_LARGE))
		return take_large(session, record);
	if (unlikely(size > REMOTE_SMALL_LIMIT))
		return false;
	if (record->type == RECORD_PUT)
		take_put(session, record);
	else if (record->type == RECORD_GET)
		take_get(session, record);
	else if (likely(atomic_is_valid(record->operation, record->element, size)))
		take_atomic(session, record);
	else
		return false;
	return true;
}

bool target_take_pull(struct session *session, const struct record *record)
{
	struct target *target = &session->remote->target;
	uint32_t handle = le32toh(record->handle);
	struct service *service = handle < MOST_LARGE ? target->ready[handle] : NULL;

	if (!service)
		return false;
	target->ready[handle] = NULL;
	channel_send_transfer(&session->channel, &service->request.transfer,
			      address_of(service->region, &service->access),
			      service->access.envelope.size);
	return true;
}

static void end_service(struct target *target, struct service *service)
{
	release(service->region);
	target->service_count--;
	free(service);
}

void target_transfer_done(struct session *session, struct request *request, int error)
{
	struct service *service = container_of(request, struct service, request);
	const struct record put = { .flags = RECORD_LARGE, .handle = htole32(service->handle) };
	bool is_put = service->access.kind == REMOTE_PUT;

	if (!error && (!is_put || link_flush_copies(session->channel.link))) {
		announce_access(service->region, &service->access);
		if (is_put)
			send_result(session, &put, REMOTE_APPLIED, NULL, 0);
	}
	end_service(&session->remote->target, service);
}

void target_fail_all(struct session *session)
{
	struct target *target = &session->remote->target;

	if (target->region)
		release(target->region);
	target->region = NULL;
	for (uint32_t handle = 0; handle < MOST_LARGE; handle++) {
		if (target->ready[handle])
			end_service(target, target->ready[handle]);
		target->ready[handle] = NULL;
	}
}
