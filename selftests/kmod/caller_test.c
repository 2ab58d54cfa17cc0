// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* Callers that break the rules harm only their own queue pair. All packets stay on loopback. */
#include <netinet/udp.h>
#include <poll.h>
#include <pthread.h>
#include <stdatomic.h>
#include <sys/mman.h>

#include "kselftest_harness.h"
#include "qp.h"
#include "system.h"

#define THREADS 2
#define FILES 2
#define ARENA_SIZE (128 << 10)
#define FIRST_COMMAND _IOC_NR(VICQP_IOC_QUERY_ABI)
#define COMMANDS (_IOC_NR(VICQP_IOC_RELEASE_PEER) - FIRST_COMMAND + 1)

/* What the threads fight over. */
struct target {
	int files[FILES];
	int sockets[FILES];
	atomic_uint successes[COMMANDS];
	atomic_uint refusals;
	atomic_uint held_batches;
};

struct caller {
	struct target *target;
	unsigned int seed;
	uint8_t *arena; /* all that the module is asked to write, followed by an unmapped page */
	struct vicqp_interface lists[2][4];
	struct vicqp_copy copies[3];
};

union argument {
	struct vicqp_interface_query interfaces;
	struct vicqp_qp_create create;
	struct vicqp_endpoint_add add;
	struct vicqp_copy_batch batch;
	struct vicqp_match match;
	struct vicqp_peer_query peer;
	struct vicqp_counters counters;
};

static uint32_t below(unsigned int *seed, uint32_t limit)
{
	return (uint32_t)rand_r(seed) % limit;
}

/* Mostly @usual, and now and then a value at some edge. */
static uint32_t mostly(struct caller *caller, uint32_t usual)
{
	const uint32_t power = 1U << below(&caller->seed, 32);
	const uint32_t edges[] = { 0, power, power - 1, -power, usual + 1, rand_r(&caller->seed) };

	return below(&caller->seed, 24) ? usual : edges[below(&caller->seed, ARRAY_SIZE(edges))];
}

static uint32_t small(struct caller *caller, uint32_t limit)
{
	return mostly(caller, below(&caller->seed, limit));
}

static uint64_t pointer(struct caller *caller, const void *usual)
{
	const uint64_t edges[] = { 0, (uintptr_t)caller->arena + ARENA_SIZE - 9, -4096ULL,
				   0xffffffff81000000ULL, 1ULL << 47 };

	return below(&caller->seed, 16) ? (uintptr_t)usual :
					  edges[below(&caller->seed, ARRAY_SIZE(edges))];
}

static struct vicqp_ip some_address(struct caller *caller)
{
	static const char *const addresses[] = { LOCALHOST, LOCALHOST, "::1",	  "::1",
						 "::",	    "fe80::1", "ff02::1", "127.0.0.2" };

	return parse_ip(addresses[below(&caller->seed, ARRAY_SIZE(addresses))]);
}

static __be16 some_port(struct caller *caller)
{
	return htons(mostly(caller, PORT_A + below(&caller->seed, FILES)));
}

static struct vicqp_qp_create some_shape(struct caller *caller, int socket)
{
	return (struct vicqp_qp_create){
		.socket = mostly(caller, socket),
		.flags = mostly(caller, 0),
		.send_entries = mostly(caller, 4),
		.send_bytes = mostly(caller, 4096) % (2 * MEGABYTE),
		.completion_entries = mostly(caller, 64),
		.receive_bytes = mostly(caller, 8192) % (2 * MEGABYTE),
		.held_bytes = mostly(caller, MEGABYTE),
		.copy_break = small(caller, 200),
		.header_size = small(caller, 257),
	};
}

static struct vicqp_match some_match(struct caller *caller)
{
	for (size_t i = 0; i < sizeof(caller->lists) / sizeof(**caller->lists); i++)
		caller->lists[i % 2][i / 2] = (struct vicqp_interface){
			.address = some_address(caller),
			.ifindex = small(caller, 3),
			.speed = small(caller, 3),
			.flags = mostly(caller, VICQP_INTERFACE_RUNNING),
			.prefix = small(caller, 129),
		};
	return (struct vicqp_match){ .local = pointer(caller, caller->lists[0]),
				     .remote = pointer(caller, caller->lists[1]),
				     .verdicts = pointer(caller, NULL),
				     .local_count = small(caller, 5),
				     .remote_count = small(caller, 5),
				     .flags = small(caller, 8),
				     .port = some_port(caller) };
}

static struct vicqp_copy_batch some_copies(struct caller *caller)
{
	for (size_t i = 0; i < ARRAY_SIZE(caller->copies); i++)
		caller->copies[i] = (struct vicqp_copy){ pointer(caller, caller->arena),
							 small(caller, 3), small(caller, 300),
							 small(caller, 300), small(caller, 50) };
	return (struct vicqp_copy_batch){ (uintptr_t)caller->copies,
					  below(&caller->seed, ARRAY_SIZE(caller->copies) + 1),
					  mostly(caller, 0) };
}

static uintptr_t some_argument(struct caller *caller, int file, unsigned long request,
			       union argument *argument)
{
	switch (request) {
	case VICQP_IOC_QUERY_INTERFACES:
		argument->interfaces.interfaces = pointer(caller, caller->arena);
		argument->interfaces.capacity = small(caller, 4);
		break;
	case VICQP_IOC_CREATE_QP:
		argument->create = some_shape(caller, caller->target->sockets[file]);
		break;
	case VICQP_IOC_ADD_ENDPOINT:
		argument->add.path.remote = some_address(caller);
		if (!below(&caller->seed, 4))
			argument->add.path.local = some_address(caller);
		argument->add.path.ifindex = small(caller, 2);
		argument->add.path.port = some_port(caller);
		break;
	case VICQP_IOC_COPY:
		argument->batch = some_copies(caller);
		break;
	case VICQP_IOC_MATCH:
		argument->match = some_match(caller);
		break;
	case VICQP_IOC_READ_TABLE:
	case VICQP_IOC_READ_CLAIMS:
		argument->peer = (struct vicqp_peer_query){ pointer(caller, caller->arena),
							    .peer = small(caller, 3),
							    .capacity = small(caller, 20) };
		break;
	case VICQP_IOC_REMOVE_ENDPOINT:
	case VICQP_IOC_RELEASE_PEER:
	case VICQP_IOC_BUSY_POLL:
		return small(caller, 6);
	}
	return below(&caller->seed, 32) ? (uintptr_t)argument :
					  (uintptr_t)caller->arena + ARENA_SIZE - 4;
}

/* Maps the first pages of whichever queue pair the file has by now, and posts to them. */
static void post_something(struct caller *caller, int fd)
{
	const size_t page = getpagesize();
	struct vicqp_ring_indices *indices =
		mmap(NULL, 2 * page, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
	const uint32_t count = 1 + below(&caller->seed, 4), segment = below(&caller->seed, 9000);
	struct vicqp_send *sends = (void *)((char *)indices + page);

	if (indices == MAP_FAILED) {
		must(errno == ENXIO);
		return;
	}
	sends[indices->send_head % 4] = (struct vicqp_send){
		.endpoint = small(caller, 4),
		.data_offset = small(caller, 3000),
		.payload = pointer(caller, caller->arena + below(&caller->seed, 8192)),
		.payload_size = mostly(caller, count * segment),
		.lead_size = mostly(caller, 0),
		.header_size = small(caller, 100),
		.segment_size = mostly(caller, segment),
		.count = mostly(caller, count),
		.flags = small(caller, 2),
	};
	indices->send_tail = mostly(caller, indices->send_head + 1);
	indices->completion_head = mostly(caller, indices->completion_tail);
	must(!munmap(indices, 2 * page));
}

static bool is_documented(int err)
{
	return err == EFAULT || err == EINVAL || err == ENXIO || err == ENOENT || err == EEXIST ||
	       err == EBUSY || err == EBADF || err == ENOTSOCK || err == EPROTOTYPE;
}

static void call_something(struct caller *caller)
{
	static const unsigned long requests[] = {
		VICQP_IOC_QUERY_ABI,	 VICQP_IOC_QUERY_INTERFACES, VICQP_IOC_CREATE_QP,
		VICQP_IOC_DESTROY_QP,	 VICQP_IOC_ADD_ENDPOINT,     VICQP_IOC_REMOVE_ENDPOINT,
		VICQP_IOC_COPY,		 VICQP_IOC_BUSY_POLL,	     VICQP_IOC_MATCH,
		VICQP_IOC_READ_COUNTERS, VICQP_IOC_READ_TABLE,	     VICQP_IOC_READ_CLAIMS,
		VICQP_IOC_RELEASE_PEER,	 VICQP_IOC_DOORBELL,	     VICQP_IOC_DOORBELL,
		VICQP_IOC_DOORBELL,	 VICQP_IOC_ADD_ENDPOINT,
	};
	const unsigned long request = requests[below(&caller->seed, ARRAY_SIZE(requests))];
	const int file = below(&caller->seed, FILES), fd = caller->target->files[file];
	union argument argument = { .counters = {} };
	int result;

	/* A queue pair should live long enough to fill with endpoints and batches. */
	if (request == VICQP_IOC_DESTROY_QP && below(&caller->seed, 12)) {
		must(poll(&(struct pollfd){ fd, POLLIN, 0 }, 1, 0) >= 0);
		return;
	}
	if (request == VICQP_IOC_DOORBELL)
		post_something(caller, fd);
	result = command(fd, request, (void *)some_argument(caller, file, request, &argument));
	must(result >= 0 || is_documented(-result));
	caller->target->successes[_IOC_NR(request) - FIRST_COMMAND] += result >= 0;
	caller->target->refusals += result < 0;
	if (request == VICQP_IOC_READ_COUNTERS)
		caller->target->held_batches += argument.counters.rx_held;
}

static void *call_at_random(void *context)
{
	struct caller *caller = context;

	caller->arena = mmap(NULL, ARENA_SIZE + getpagesize(), PROT_NONE,
			     MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	must(!mprotect(caller->arena, ARENA_SIZE, PROT_READ | PROT_WRITE));
	for (int i = rounds(4000, 30000); i; i--)
		call_something(caller);
	return NULL;
}

/* The bystander has the same ports in another namespace. */
FIXTURE(caller)
{
	struct pair bystander;
};

FIXTURE_SETUP(caller)
{
	pair_on_any_cpu(&self->bystander);
	namespace_create();
	become_nobody();
}

FIXTURE_TEARDOWN(caller)
{
	must(!qp_send(&self->bystander.a, 0, "well", 4));
	must(qp_receives(&self->bystander.b, "well"));
}

TEST_F_TIMEOUT(caller, threads_make_random_calls_on_the_same_files, LONG_TIMEOUT)
{
	static struct caller callers[THREADS];
	static struct target target;
	pthread_t threads[THREADS];

	for (int i = 0; i < FILES; i++) {
		target.files[i] = device_open();
		target.sockets[i] = udp_open(PORT_A + i);
		set_option(target.sockets[i], SOL_UDP, UDP_GRO, i % 2);
	}
	for (int i = 0; i < THREADS; i++) {
		callers[i] = (struct caller){ .target = &target, .seed = i + 1 };
		ASSERT_EQ(0, pthread_create(&threads[i], NULL, call_at_random, &callers[i]));
	}
	for (int i = 0; i < THREADS; i++)
		ASSERT_EQ(0, pthread_join(threads[i], NULL));

	for (unsigned int i = 0; i < COMMANDS; i++) {
		EXPECT_LT(0, atomic_load(&target.successes[i]))
		TH_LOG("command %#x", FIRST_COMMAND + i);
	}
	EXPECT_LT(0, atomic_load(&target.refusals));
	EXPECT_LT(0, atomic_load(&target.held_batches));
}

/* Changes single bytes, so that a descriptor often turns bad between its check and its use. */
static void scribble(const struct qp *qp)
{
	volatile uint8_t *map = (uint8_t *)qp->indices;
	const struct vicqp_ring_layout *layout = &qp->shape.layout;

	for (unsigned int seed = 1;;) {
		const uint32_t places[] = {
			below(&seed, sizeof(*qp->indices)),
			layout->send_ring +
				below(&seed, qp->shape.send_entries * sizeof(*qp->sends)),
			below(&seed, layout->map_bytes),
		};
		volatile uint8_t *byte = map + places[below(&seed, ARRAY_SIZE(places))];
		const uint8_t old = *byte;

		*byte = rand_r(&seed);
		for (volatile uint32_t spin = below(&seed, 200); spin; spin--)
			;
		if (below(&seed, 64))
			*byte = old;
	}
}

TEST_F_TIMEOUT(caller, the_rings_are_scribbled_on_during_traffic, LONG_TIMEOUT)
{
	static uint8_t payload[VICQP_MAX_BURST];
	struct vicqp_counters counters = {};
	struct qp qp;
	pid_t scribbler;

	qp_open(&qp, PORT_B);
	qp.shape.send_entries = 4;
	qp_reshape(&qp, qp.shape);
	ASSERT_EQ(0, qp_add(&qp, LOCALHOST, PORT_B));
	ASSERT_EQ(1, qp_add(&qp, "::1", PORT_B));
	scribbler = child_start();
	if (!scribbler)
		scribble(&qp);

	for (uint32_t i = 0, head = 0; i < rounds(3000, 20000) || !counters.tx_errors; i++) {
		const uint32_t count = 1 + i % 3, segment = i % 5 * 1500 + 10;
		int consumed;

		qp.sends[head % 4] = (struct vicqp_send){ .endpoint = i % 2,
							  .payload = (uintptr_t)payload,
							  .payload_size = count * segment,
							  .header_size = HEADER_SIZE,
							  .segment_size = segment,
							  .count = count,
							  .flags = i / 2 % 2 };
		qp.indices->send_tail = head + 1;
		consumed = qp_doorbell(&qp);
		ASSERT_TRUE(consumed == -EINVAL || (consumed >= 0 && consumed <= 4));
		head += consumed > 0 ? consumed : 0;

		counters = qp_counters(&qp);
		qp.indices->completion_head = qp.indices->completion_tail;
		qp.indices->receive_head = qp.completions[(qp.indices->completion_head - 1) %
							  qp.shape.completion_entries]
						   .end;
		ASSERT_EQ(0, qp_copy(&qp, NULL, 0, counters.rx_held));
	}
	child_kill(scribbler);
	EXPECT_LT(100, counters.rx_held);
}

TEST_HARNESS_MAIN
