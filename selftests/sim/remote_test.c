// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* Remote memory at its limits, with peers that fail or leave, and the logical clock. */
#include "selftests/unit/seeded_harness.h"
#include "msg/remote_internal.h"
#include "sim.h"

#define KEY 7
#define BOTH (REGION_READ | REGION_WRITE)

static struct node *origin, *target;
static struct region *region;

static void start_pair(unsigned int rights)
{
	sim_start();
	sim.settings.timeout = 5 * SECOND;
	origin = node_add(host_add_plain());
	target = node_add(host_add_plain());
	message_pass(origin, target, 8);
	sim_run(10 * MILLISECOND);
	region = remote_expose(target, KEY, MIB, rights);
}

static struct request *make(enum remote_kind kind, uint64_t size)
{
	return remote_make(origin, target, (struct remote){ .key = KEY, .kind = kind }, size);
}

static struct request *make_atomic(enum atomic_operation operation, bool fetches)
{
	struct request *request = make(REMOTE_ATOMIC, 8);

	request->remote.operation = operation;
	request->remote.type = ATOMIC_U64;
	request->remote.result = fetches ? sim_allocate(8) : NULL;
	return request;
}

static int run(struct request *request)
{
	remote_start(origin, request);
	SIM_AWAIT(request->done, 10 * SECOND);
	return request->error;
}

static bool is_untouched(void)
{
	return !memcmp(region->options.base, message_contents(KEY), MIB);
}

SEEDED_TEST(rights_are_needed, 1)
{
	start_pair(REGION_READ);
	CHECK_THAT(run(make(REMOTE_PUT, 8)), ==, -EACCES);
	CHECK_THAT(run(make(REMOTE_PUT, MIB)), ==, -EACCES);
	CHECK_THAT(run(make_atomic(ATOMIC_SUM, true)), ==, -EACCES);
	CHECK_THAT(run(make_atomic(ATOMIC_READ, true)), ==, 0);
	CHECK(is_untouched());
	CHECK_THAT(remote_accesses(region), ==, 1);
	region_withdraw(region);

	region = remote_expose(target, KEY, MIB, REGION_WRITE);
	CHECK_THAT(run(make(REMOTE_GET, 8)), ==, -EACCES);
	CHECK_THAT(run(make(REMOTE_GET, MIB)), ==, -EACCES);
	CHECK_THAT(run(make_atomic(ATOMIC_SUM, true)), ==, -EACCES);
	CHECK(is_untouched());
	CHECK_THAT(run(make_atomic(ATOMIC_SUM, false)), ==, 0);
	sim_finish();
}

SEEDED_TEST(bad_atomics_are_refused, 1)
{
	struct request *request;

	start_pair(BOTH);
	request = make_atomic(ATOMIC_BIT_OR, false);
	request->remote.type = ATOMIC_DOUBLE;
	CHECK_THAT(run(request), ==, -EINVAL);
	request->remote.type = ATOMIC_U32;
	request->remote.offset = 2;
	CHECK_THAT(run(request), ==, -EINVAL);
	request->remote.offset = 0;
	request->envelope.size = 6;
	CHECK_THAT(run(request), ==, -EINVAL);
	request->envelope.size = REMOTE_ATOMIC_LIMIT + 4;
	CHECK_THAT(run(request), ==, -EINVAL);
	CHECK_THAT(run(make_atomic(ATOMIC_OPERATIONS, false)), ==, -EINVAL);
	CHECK(is_untouched());
	sim_finish();
}

SEEDED_TEST(regions_are_found_by_key_as_others_come_and_go, 3)
{
	struct region *regions[200] = { NULL }, *twin;

	start_pair(BOTH);
	CHECK_THAT(port_expose(target->port, &region->options, &twin), ==, -EEXIST);
	for (int step = 0; step < 2000; step++) {
		const uint64_t index = draw_below(ARRAY_SIZE(regions)), key = KEY + 1 + index;

		CHECK(region_find(target->port, key) == regions[index]);
		if (regions[index])
			region_withdraw(regions[index]);
		regions[index] = regions[index] ? NULL : remote_expose(target, key, 8, BOTH);
	}
	sim_finish();
}

static unsigned int packets;

static bool count_packet(struct packet *packet)
{
	packets += (packet->bytes[0] & PACKET_KIND_MASK) != PACKET_ACK;
	return true;
}

SEEDED_TEST(a_small_operation_is_one_packet_each_way_while_the_target_computes, 1)
{
	start_pair(BOTH);
	node_compute(target, SECOND);
	sim.filter = count_packet;
	for (enum remote_kind kind = REMOTE_PUT; kind <= REMOTE_ATOMIC; kind++) {
		sim_run(10 * MILLISECOND);
		packets = 0;
		CHECK_THAT(
			run(kind == REMOTE_ATOMIC ? make_atomic(ATOMIC_SUM, true) : make(kind, 8)),
			==, 0);
		CHECK_THAT(packets, ==, 2);
	}
	sim_finish();
}

static uint64_t held_answers(void)
{
	const struct outstream *stream = &node_channel(target, origin)->out[STREAM_ORDERED];

	return stream->end - stream->acked.front;
}

static struct request *flood(bool ignores_window)
{
	struct request *model = make(REMOTE_GET, REMOTE_SMALL_LIMIT), *request = NULL;

	target->host->nics[0]->out.rate = GIGABIT;
	for (int i = 0; i < 200; i++) {
		request = sim_allocate(sizeof(*request));
		*request = *model;
		remote_start(origin, request);
		if (ignores_window)
			to_session(node_channel(origin, target))->remote->origin.result_bytes = 0;
	}
	return request;
}

SEEDED_TEST(a_flood_of_gets_takes_little_of_the_targets_memory, 1)
{
	const struct request *last;

	start_pair(BOTH);
	last = flood(false);
	while (!last->done) {
		sim_run(100 * MICROSECOND);
		CHECK_THAT(held_answers(), <=, 2 * RESULT_WINDOW);
	}
	CHECK_THAT(last->error, ==, 0);
	sim_finish();
}

SEEDED_TEST(an_origin_that_ignores_the_window_is_cut_off, 1)
{
	start_pair(BOTH);
	flood(true);
	SIM_AWAIT(node_channel(target, origin)->error, SECOND);
	CHECK(strstr(reports_captured(), "more remote operations than it may"));
	CHECK_THAT(remote_accesses(region), <, 40);
	sim_finish();
}

/* Starts operations of all sorts, and runs until some are under way. */
static void start_many(struct request **requests, size_t count)
{
	for (size_t i = 0; i < count; i++) {
		const uint64_t size = draw_chance(0.4) ? MIB : draw_between(1, REMOTE_SMALL_LIMIT);

		requests[i] = remote_start(origin, make(draw_below(2), size));
	}
	sim_run(draw_magnitude(11) * MICROSECOND);
}

SEEDED_TEST(a_targets_failure_ends_every_operation, 20)
{
	const bool is_silent = draw_chance(0.3);
	struct request *requests[12], *late;

	start_pair(BOTH);
	start_many(requests, ARRAY_SIZE(requests));
	if (is_silent)
		nic_set_loss(target->host->nics[0], 1);
	else
		node_kill(target);
	late = remote_start(origin, make(REMOTE_GET, 8));
	SIM_AWAIT(late->done, 6 * SECOND);
	CHECK_THAT(late->error, ==, is_silent ? -ETIMEDOUT : -ECONNRESET);
	for (size_t i = 0; i < ARRAY_SIZE(requests); i++)
		CHECK(requests[i]->done &&
		      (!requests[i]->error || requests[i]->error == late->error));
	CHECK_THAT(port_remote_pending(origin->port), ==, 0);
	CHECK_THAT(port_remote_inject(origin->port, make(REMOTE_PUT, 8)), ==, late->error);
	sim_finish();
}

SEEDED_TEST(an_origins_death_frees_the_region, 30)
{
	struct request *requests[6];

	start_pair(BOTH);
	start_many(requests, ARRAY_SIZE(requests));
	SIM_AWAIT(region->users || requests[5]->done, SECOND);
	node_kill(origin);
	region_hide(region);
	SIM_AWAIT(!region->users, 6 * SECOND);
	sim_finish();
}

SEEDED_TEST(nothing_touches_a_withdrawn_region, 40)
{
	struct request *requests[8];
	bool was_refused = false;
	uint8_t *memory;

	start_pair(BOTH);
	memory = region->options.base;
	nic_set_loss(target->host->nics[0], 0.02);
	start_many(requests, ARRAY_SIZE(requests));
	region_hide(region);
	SIM_AWAIT(!region->users, SECOND);
	region_withdraw(region);
	memset(memory, 0, MIB);
	CHECK_THAT(run(make(REMOTE_PUT, 8)), ==, -ENOKEY);
	for (size_t i = 0; i < ARRAY_SIZE(requests); i++) {
		const uint8_t *bytes = requests[i]->buffer;

		was_refused |= requests[i]->error;
		CHECK(requests[i]->done);
		CHECK_THAT(requests[i]->error, ==, was_refused ? -ENOKEY : 0);
		CHECK(!memmem(bytes, requests[i]->envelope.size, memory, 16));
	}
	CHECK(!memory[0] && !memcmp(memory, memory + 1, MIB - 1));
	sim_finish();
}

static bool keep_putting(struct node *node)
{
	int *error = node->context;
	struct request put = { .envelope.peer = node_peer(origin, target), .remote.key = KEY };

	if (*error && *error != -EAGAIN)
		return false;
	*error = port_remote_inject(node->port, &put);
	return true;
}

SEEDED_TEST(a_busy_origin_does_not_keep_a_target_from_leaving, 3)
{
	int error = 0;

	start_pair(BOTH);
	origin->context = &error;
	origin->program = keep_putting;
	node_wake(origin, sim.now);
	sim_run(MILLISECOND);
	node_close(target);
	SIM_AWAIT(target->state == NODE_CLOSED, 100 * MILLISECOND);
	CHECK_THAT(error, ==, -ECONNRESET);
	node_close(origin);
	SIM_AWAIT(origin->state == NODE_CLOSED, SECOND);
	CHECK_THAT(origin->close_result, ==, -ECONNRESET);
	sim_finish();
}

SEEDED_TEST(a_closing_origin_finishes_what_it_started, 10)
{
	struct request *requests[6];

	start_pair(BOTH);
	nic_set_loss(target->host->nics[0], 0.05);
	start_many(requests, ARRAY_SIZE(requests));
	node_close(origin);
	SIM_AWAIT(origin->state == NODE_CLOSED, 10 * SECOND);
	for (size_t i = 0; i < ARRAY_SIZE(requests); i++)
		CHECK(requests[i]->done && !requests[i]->error);
	SIM_AWAIT(remote_accesses(region) == ARRAY_SIZE(requests), SECOND);
	sim_finish();
}

SEEDED_TEST(a_put_that_cannot_be_copied_is_not_called_done, 2)
{
	start_pair(BOTH);
	target->copy_error = -EFAULT;
	CHECK(run(make(REMOTE_PUT, draw_chance(0.5) ? 20 * KIB : MIB)));
	CHECK_THAT(remote_accesses(region), ==, 0);
	CHECK_THAT(region->users, ==, 0);
	sim_finish();
}

static bool damage_record(struct packet *packet)
{
	if ((packet->bytes[0] & PACKET_KIND_MASK) == PACKET_ORDERED &&
	    packet->size >= PACKET_HEADER_SIZE + RECORD_SIZE && draw_chance(0.1))
		packet->bytes[PACKET_HEADER_SIZE + draw_magnitude(5)] ^= 1 << draw_below(8);
	return true;
}

SEEDED_TEST(damaged_records_stay_within_the_region_and_its_rights, 100)
{
	start_pair(REGION_READ);
	remote_expose(target, ~(uint64_t)KEY, 100 * KIB, BOTH);
	sim.filter = damage_record;
	for (int i = 0; i < 20; i++) {
		struct request *request =
			draw_chance(0.3) ? make_atomic(ATOMIC_SUM, true) :
					   make(draw_below(2), draw_chance(0.3) ? 70 * KIB : 100);

		request->remote.key ^= draw_chance(0.7) ? UINT64_MAX : 0;
		remote_start(origin, request);
		sim_run(100 * MICROSECOND);
	}
	CHECK(is_untouched());
	sim_finish();
}

/* Each way in which @to can hear from @from. */
static void signal_to(struct node *from, struct node *to)
{
	const uint64_t size = draw_chance(0.5) ? 8 : 100 * KIB;
	struct remote remote = { .key = KEY, .kind = (uint8_t)draw_below(2) };
	const struct request *request;

	if (draw_chance(0.5)) {
		message_pass(from, to, size);
		return;
	}
	request = remote.kind == REMOTE_PUT ?
			  remote_start(from, remote_make(from, to, remote, size)) :
			  remote_start(to, remote_make(to, from, remote, size));
	SIM_AWAIT(request->done, 30 * SECOND);
	CHECK_THAT(request->error, ==, 0);
}

SEEDED_TEST(stamps_follow_causes_whatever_the_clocks_say, 10)
{
	struct node *nodes[4], *holder;
	uint64_t latest = 0;

	draw_network(true);
	draw_cluster(nodes, ARRAY_SIZE(nodes), true, 1);
	for (size_t i = 0; i < ARRAY_SIZE(nodes); i++)
		remote_expose(nodes[i], KEY, 100 * KIB, BOTH);
	holder = nodes[0];
	for (int hop = 0; hop < 60; hop++) {
		struct node *next = DRAW_FROM(nodes);

		/* Otherwise it is only a relay. */
		if (draw_chance(0.5)) {
			const uint64_t real_time = draw_below(3600 * SECOND);
			const uint64_t stamp = stamp_take(holder->port, real_time);

			CHECK_THAT(stamp, ==, max_u64(latest + 1, real_time));
			latest = stamp;
		}
		signal_to(holder, next);
		holder = next;
	}
	sim_finish();
}

SEEDED_TEST(the_clock_travels_only_when_it_has_moved, 1)
{
	const struct channel *there, *back;
	uint64_t start;

	start_pair(BOTH);
	there = node_channel(origin, target);
	back = node_channel(target, origin);
	start = there->out[STREAM_ORDERED].end + back->out[STREAM_ORDERED].end;
	stamp_take(origin->port, SECOND);
	for (int i = 0; i < 5; i++) {
		message_pass(origin, target, 0);
		message_pass(target, origin, 0);
	}
	CHECK_THAT(there->out[STREAM_ORDERED].end + back->out[STREAM_ORDERED].end - start, ==,
		   11 * RECORD_SIZE);
	sim_finish();
}

TEST_HARNESS_MAIN
