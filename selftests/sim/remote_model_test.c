// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* Random remote operations on random networks, beside a model that applies each as it starts. */
#include <math.h>

#include "selftests/unit/seeded_harness.h"
#include "sim.h"

#define MOST_NODES 3
#define OPERATIONS 80
#define AREA (400 * KIB)
#define BOTH (REGION_READ | REGION_WRITE)
/* Each area is exposed under so many keys. */
#define ALIASES 2

/* One origin, and the memory at one target that it alone uses. */
struct pair {
	struct node *from;
	struct node *to;
	uint64_t first_key;
	uint8_t *memory;
	uint8_t model[AREA];
	const struct region *aliases[ALIASES];
	uint64_t accesses_made;
	uint64_t accesses_seen;
	uint64_t data_sent; /* counts up, as does the next */
	uint64_t data_seen;
	int injected_error;
};

struct expectation {
	const struct request *request;
	const uint8_t *actual;
	uint8_t *bytes;
	int error;
};

#define VALUE_AS(type, bytes) (*(type *)memcpy(&(type){ 0 }, bytes, sizeof(type)))

static bool is_signed(enum atomic_type type)
{
	return type == ATOMIC_I8 || type == ATOMIC_I16 || type == ATOMIC_I32 || type == ATOMIC_I64;
}

static uint64_t bits_at(const uint8_t *bytes, uint32_t width)
{
	uint64_t bits = 0;

	memcpy(&bits, bytes, width);
	return le64toh(bits);
}

/* A long double holds every value of every type. */
static long double value_of(uint64_t bits, enum atomic_type type, uint32_t width)
{
	if (type == ATOMIC_FLOAT)
		return VALUE_AS(float, &(uint32_t){ (uint32_t)bits });
	if (type == ATOMIC_DOUBLE)
		return VALUE_AS(double, &bits);
	if (is_signed(type) && bits >> (8 * width - 1))
		return -(long double)((~bits & UINT64_MAX >> (64 - 8 * width)) + 1);
	return bits;
}

static uint64_t bits_of(double value, enum atomic_type type)
{
	if (type == ATOMIC_FLOAT)
		return VALUE_AS(uint32_t, &(float){ (float)value });
	return type == ATOMIC_DOUBLE ? VALUE_AS(uint64_t, &value) : (uint64_t)value;
}

static uint64_t model_element(const struct remote *remote, uint32_t width, uint64_t old,
			      uint64_t operand, uint64_t comparand)
{
	const enum atomic_type type = remote->type;
	const long double a = value_of(old, type, width), b = value_of(operand, type, width);
	const long double c = value_of(comparand, type, width);
	const bool is_real = type >= ATOMIC_FLOAT;
	const uint64_t outcomes[ATOMIC_OPERATIONS] = {
		[ATOMIC_MIN] = b < a ? operand : old,
		[ATOMIC_MAX] = b > a ? operand : old,
		[ATOMIC_SUM] = is_real ? bits_of((double)a + (double)b, type) : old + operand,
		[ATOMIC_PRODUCT] = is_real ? bits_of((double)a * (double)b, type) : old * operand,
		[ATOMIC_LOGICAL_OR] = bits_of(a != 0 || b != 0, type),
		[ATOMIC_LOGICAL_AND] = bits_of(a != 0 && b != 0, type),
		[ATOMIC_LOGICAL_XOR] = bits_of((a != 0) != (b != 0), type),
		[ATOMIC_BIT_OR] = old | operand,
		[ATOMIC_BIT_AND] = old & operand,
		[ATOMIC_BIT_XOR] = old ^ operand,
		[ATOMIC_READ] = old,
		[ATOMIC_WRITE] = operand,
		[ATOMIC_SWAP_IF_EQ] = c == a ? operand : old,
		[ATOMIC_SWAP_IF_NE] = c != a ? operand : old,
		[ATOMIC_SWAP_IF_LE] = c <= a ? operand : old,
		[ATOMIC_SWAP_IF_LT] = c < a ? operand : old,
		[ATOMIC_SWAP_IF_GE] = c >= a ? operand : old,
		[ATOMIC_SWAP_IF_GT] = c > a ? operand : old,
		[ATOMIC_SWAP_MASKED] = old ^ ((old ^ operand) & comparand),
	};

	return outcomes[remote->operation];
}

static void model_atomic(const struct request *request, uint8_t *memory)
{
	const struct remote *remote = &request->remote;
	const uint32_t width = atomic_width(remote->operation, remote->type);
	uint8_t *operands = request->buffer, *comparands = (uint8_t *)remote->comparands;

	for (uint64_t at = 0; at < request->envelope.size; at += width) {
		uint64_t old = bits_at(memory + at, width), bits;

		/* Which of two NaNs a sum keeps is the compiler's choice. */
		if (draw_chance(0.1) ||
		    (isnan(value_of(old, remote->type, width)) &&
		     isnan(value_of(bits_at(operands + at, width), remote->type, width))))
			memset(operands + at, 0, width);
		if (draw_chance(0.3))
			memcpy(comparands + at, memory + at, width);
		bits = htole64(model_element(remote, width, old, bits_at(operands + at, width),
					     bits_at(comparands + at, width)));
		memcpy(memory + at, &bits, width);
	}
}

static struct request *draw_operation(const struct pair *pair)
{
	struct remote remote = { .key = pair->first_key + draw_chance(0.2),
				 .kind = (uint8_t)draw_below(REMOTE_FLUSH) };
	uint64_t size =
		draw_chance(0.3) ? REMOTE_SMALL_LIMIT - 1 + draw_magnitude(16) : draw_magnitude(15);
	uint32_t width = 1;

	if (remote.kind == REMOTE_ATOMIC) {
		do {
			remote.operation = (uint8_t)draw_below(ATOMIC_OPERATIONS);
			remote.type = (uint8_t)draw_below(ATOMIC_TYPES);
			width = atomic_width(remote.operation, remote.type);
		} while (!width);
		size = min_u64(draw_magnitude(14), REMOTE_ATOMIC_LIMIT) / width * width;
		remote.comparands = memcpy(sim_allocate(size), message_contents(draw()), size);
		remote.result = draw_chance(0.7) ? sim_allocate(size) : NULL;
	}
	remote.offset = (draw_chance(0.5) ? draw_below(4 * KIB) : draw_below(AREA - size + 1)) /
			width * width;
	return remote_make(pair->from, pair->to, remote, size);
}

static int spoil(struct request *request)
{
	if (draw_chance(0.5)) {
		request->remote.key = ~request->remote.key;
		return -ENOKEY;
	}
	request->remote.offset = draw_chance(0.5) ? AREA - request->envelope.size + 1 : UINT64_MAX;
	return -ERANGE;
}

static void model(struct pair *pair, struct request *request, struct expectation *expected)
{
	const uint64_t size = request->envelope.size;
	uint8_t *memory = pair->model + request->remote.offset;

	if (expected->actual)
		memcpy(expected->bytes, memory, size);
	if (request->remote.kind == REMOTE_PUT)
		memcpy(memory, request->buffer, size);
	if (request->remote.kind == REMOTE_ATOMIC)
		model_atomic(request, memory);
	pair->accesses_made++;
	if (request->remote.kind != REMOTE_GET && draw_chance(0.3)) {
		request->envelope.flags = REQUEST_HAS_DATA;
		request->envelope.data = ++pair->data_sent;
	}
}

static struct expectation start_operation(struct pair *pair)
{
	struct request *request = draw_operation(pair);
	const uint64_t size = request->envelope.size;
	struct expectation expected = { .request = request, .bytes = sim_allocate(size) };
	struct port *port = pair->from->port;
	void *buffer = request->buffer;

	CHECK(buffer);
	expected.actual =
		request->remote.kind == REMOTE_GET ? request->buffer : request->remote.result;
	if (expected.actual)
		memcpy(expected.bytes, expected.actual, size);
	if (draw_chance(0.08))
		expected.error = spoil(request);
	else
		model(pair, request, &expected);

	if (!expected.actual && draw_chance(0.5) && !port_remote_inject(port, request)) {
		if (!pair->injected_error)
			pair->injected_error = expected.error;
		expected.request = NULL;
	} else if (draw_chance(0.7) || port_remote_try(port, request)) {
		remote_start(pair->from, request);
		return expected;
	}
	if (request->remote.kind != REMOTE_GET)
		memset(buffer, 0, size);
	node_wake(pair->from, sim.now);
	return expected;
}

static void see_access(struct region *region, const struct region_access *access)
{
	struct pair *pair = region->options.context;

	pair->accesses_seen++;
	CHECK_THAT(access->envelope.peer, ==, node_peer(pair->to, pair->from));
	if (access->envelope.flags & REQUEST_HAS_DATA)
		CHECK_THAT(access->envelope.data, ==, ++pair->data_seen);
}

static struct pair *make_pair(struct node *from, struct node *to, uint64_t first_key)
{
	struct pair *pair = sim_allocate(sizeof(*pair));
	struct region_options options = { .base = sim_allocate(AREA),
					  .size = AREA,
					  .rights = BOTH,
					  .has_key = true,
					  .accessed = see_access,
					  .context = pair };
	struct region *region;

	pair->from = from;
	pair->to = to;
	pair->first_key = first_key;
	pair->memory = memcpy(options.base, message_contents(first_key), AREA);
	memcpy(pair->model, pair->memory, AREA);
	node_peer(to, from);
	for (options.key = first_key; options.key < first_key + ALIASES; options.key++) {
		CHECK(!port_expose(to->port, &options, &region));
		pair->aliases[options.key - first_key] = region;
	}
	return pair;
}

static void flush_and_compare(struct pair *pair)
{
	const struct request *flush =
		remote_start(pair->from, remote_make(pair->from, pair->to,
						     (struct remote){ .kind = REMOTE_FLUSH }, 0));

	SIM_AWAIT(flush->done, 60 * SECOND);
	CHECK_THAT(flush->error, ==, pair->injected_error);
	pair->injected_error = 0;
	CHECK(!memcmp(pair->memory, pair->model, AREA));
	CHECK_THAT(pair->data_seen, ==, pair->data_sent);
}

static void check_outcome(const struct expectation *expected)
{
	if (!expected->request)
		return;
	CHECK(expected->request->done);
	CHECK_THAT(expected->request->error, ==, expected->error);
	CHECK(!expected->actual ||
	      !memcmp(expected->actual, expected->bytes, expected->request->envelope.size));
}

static void check_counts(const struct pair *pair)
{
	for (unsigned int i = 0; i < ALIASES; i++)
		SIM_AWAIT(!pair->aliases[i]->users, 10 * SECOND);
	CHECK_THAT(port_remote_pending(pair->from->port), ==, 0);
	CHECK_THAT(pair->accesses_seen, ==, pair->accesses_made);
}

static void run(bool is_faulty, unsigned int nic_count)
{
	const unsigned int node_count = (unsigned int)draw_between(1, MOST_NODES);
	const unsigned int pair_count = node_count * node_count;
	struct pair *pairs[MOST_NODES * MOST_NODES], *pair = NULL;
	struct expectation expectations[OPERATIONS];
	struct request *receives[OPERATIONS] = { NULL };
	struct node *nodes[MOST_NODES];

	CHECK(node_count);
	draw_network(is_faulty);
	draw_cluster(nodes, node_count, is_faulty, nic_count);
	for (unsigned int i = 0; i < pair_count; i++)
		pairs[i] = make_pair(nodes[i / node_count], nodes[i % node_count],
				     (uint64_t)i * ALIASES);
	for (unsigned int i = 0; i < OPERATIONS; i++) {
		if (!pair || draw_chance(0.2))
			pair = pairs[draw_below(node_count) * node_count + draw_below(node_count)];
		expectations[i] = start_operation(pair);
		/* Messages share both streams. */
		if (draw_chance(0.15)) {
			const uint64_t size = draw_chance(0.5) ? 100 * KIB : draw_magnitude(16);

			receives[i] = message_receive(pair->to, pair->from, i, size);
			message_send(pair->from, pair->to, i, size);
		}
		if (draw_chance(0.05))
			node_compute(pair->to, draw_magnitude(5) * MILLISECOND);
		if (draw_chance(0.03))
			flush_and_compare(pair);
		if (draw_chance(0.3))
			sim_run(draw_magnitude(10) * MICROSECOND);
	}
	for (unsigned int i = 0; i < pair_count; i++)
		flush_and_compare(pairs[i]);
	for (unsigned int i = 0; i < OPERATIONS; i++) {
		check_outcome(&expectations[i]);
		SIM_AWAIT(!receives[i] || receives[i]->done, 60 * SECOND);
		if (receives[i])
			message_check(receives[i]);
	}
	for (unsigned int i = 0; i < pair_count; i++)
		check_counts(pairs[i]);
	sim_finish();
}

SEEDED_TEST(operations_take_effect_in_order, 30)
{
	run(false, 1);
}

SEEDED_TEST(and_once_each_through_loss_repeats_and_reordering, 60)
{
	run(true, (unsigned int)draw_between(1, 3));
}

TEST_HARNESS_MAIN
