// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* The queues of posted receives and of unexpected messages, against a scan from the oldest. */
#include "msg/posted.h"
#include "msg/unexpected.h"
#include "seeded_harness.h"

#define MOST_ITEMS 3000
#define STEPS 8000

static struct {
	uint64_t ignores[2 * UNEXPECTED_INDEXES];
	uint64_t ignore_count;
	uint64_t tag_bits;
	uint64_t peers;
	uint32_t longest;
} mix;

static uint64_t draw_sparse_bits(void)
{
	uint64_t bits = draw();

	return bits & draw();
}

static void draw_mix(void)
{
	mix.tag_bits = draw_chance(0.5) ? draw_magnitude(12) : draw_sparse_bits() & draw();
	mix.peers = 1 + draw_magnitude(6);
	mix.longest = draw_chance(0.3) ? MOST_ITEMS : (uint32_t)draw_between(1, 100);
	mix.ignore_count = draw_between(1, ARRAY_SIZE(mix.ignores));
	for (size_t i = 0; i < mix.ignore_count; i++)
		mix.ignores[i] = i ? draw_sparse_bits() : 0;
	if (draw_chance(0.3))
		mix.ignores[mix.ignore_count - 1] = UINT64_MAX;
}

static struct envelope draw_envelope(void)
{
	return (struct envelope){ .tag = draw() & mix.tag_bits,
				  .peer = (uint32_t)draw_below(mix.peers) };
}

static struct request draw_receive(struct envelope near)
{
	struct request receive = { .envelope = near,
				   .ignore = mix.ignores[draw_below(mix.ignore_count)] };

	receive.envelope.tag ^= draw() & receive.ignore;
	if (draw_chance(0.3))
		receive.envelope.peer = ANY_PEER;
	return receive;
}

static bool fits(const struct request *receive, const struct envelope *message)
{
	return (receive->envelope.tag | receive->ignore) == (message->tag | receive->ignore) &&
	       (receive->envelope.peer == ANY_PEER || receive->envelope.peer == message->peer);
}

/* Queues fill in the first half of a run, and empty in the second. */
static bool should_add(int step, uint32_t count)
{
	return count < mix.longest && draw_chance(step < STEPS / 2 ? 0.85 : 0.05);
}

static void cut(void *pointers, uint32_t *count, uint32_t at)
{
	void **items = pointers;

	memmove(&items[at], &items[at + 1], (--*count - at) * sizeof(*items));
}

SEEDED_TEST(a_message_finds_the_oldest_receive, 40)
{
	static struct request *model[MOST_ITEMS];
	struct posted posted;
	uint32_t count = 0, at;

	draw_mix();
	posted_init(&posted);
	for (int step = 0; step < STEPS || count; step++) {
		struct envelope message = draw_envelope();

		if (should_add(step, count)) {
			model[count] = must_allocate(sizeof(struct request));
			*model[count] = draw_receive(message);
			posted_add(&posted, model[count++]);
			continue;
		}
		if (count && draw_chance(0.7))
			message.tag = model[draw_below(count)]->envelope.tag;
		for (at = 0; at < count && !fits(model[at], &message);)
			at++;
		CHECK(posted_find(&posted, &message) == (at < count ? model[at] : NULL));
		if (!count)
			continue;
		/* Without a match, one is cancelled. */
		if (at == count)
			at = (uint32_t)draw_below(count);
		posted_remove(&posted, model[at]);
		free(model[at]);
		cut(model, &count, at);
		CHECK_THAT(posted.count, ==, count);
	}
	CHECK_THAT(posted.shape_count, ==, 0);
	posted_destroy(&posted);
}

static struct message *add_message(struct unexpected *unexpected, const struct envelope *envelope)
{
	struct message *message = unexpected_add(unexpected, envelope);

	CHECK(message);
	if (draw_chance(0.2)) {
		message->kind = MESSAGE_STORED;
		message->payload = must_allocate(100);
	}
	return message;
}

SEEDED_TEST(a_receive_finds_the_oldest_message, 40)
{
	static struct message *model[MOST_ITEMS];
	const size_t heap = heap_in_use();
	const int steps = draw_chance(0.3) ? STEPS / 2 : 2 * STEPS;
	struct unexpected unexpected = { 0 };
	struct message *claimed = NULL;
	struct envelope claimed_envelope;
	uint32_t count = 0, at;

	draw_mix();
	for (int step = 0; step < steps; step++) {
		struct envelope envelope = draw_envelope();
		struct request receive;

		if (should_add(step % (STEPS * 3 / 2), count)) {
			model[count++] = add_message(&unexpected, &envelope);
			continue;
		}
		receive = draw_receive(
			count && draw_chance(0.9) ? model[draw_below(count)]->envelope : envelope);
		for (at = 0; at < count && !fits(&receive, &model[at]->envelope);)
			at++;
		CHECK(unexpected_find(&unexpected, &receive.envelope, receive.ignore) ==
		      (at < count ? model[at] : NULL));
		if (claimed && draw_chance(0.1)) {
			CHECK(!memcmp(&claimed->envelope, &claimed_envelope, sizeof(envelope)));
			unexpected_free(&unexpected, claimed);
			claimed = NULL;
		}
		if (at == count || draw_chance(0.1))
			continue;
		unexpected_remove(&unexpected, model[at]);
		if (claimed || draw_chance(0.9)) {
			unexpected_free(&unexpected, model[at]);
		} else {
			claimed = model[at];
			claimed_envelope = claimed->envelope;
		}
		cut(model, &count, at);
		CHECK_THAT(unexpected.count, ==, count);
	}
	unexpected_destroy(&unexpected);
	CHECK_THAT(heap_in_use(), ==, heap);
}

SEEDED_TEST(a_flood_costs_its_stated_memory_and_gives_it_back, 1)
{
	const size_t heap = heap_in_use(), count = 1 << 17;
	struct unexpected unexpected = { 0 };
	struct message *message;

	for (uint64_t tag = 0; tag < count; tag++)
		CHECK(unexpected_add(&unexpected, &(struct envelope){ .tag = tag }));
	for (uint64_t ignore = 0; ignore < UNEXPECTED_INDEXES; ignore++)
		CHECK(!unexpected_find(&unexpected, &(struct envelope){ .peer = 1 }, ignore));
	CHECK_THAT(heap_in_use() - heap, <=, count * 128);
	for (uint64_t tag = count; tag--;) {
		message = unexpected_find(&unexpected, &(struct envelope){ .tag = tag }, 0);
		CHECK(message && message->envelope.tag == tag);
		unexpected_remove(&unexpected, message);
		unexpected_free(&unexpected, message);
	}
	CHECK_THAT(heap_in_use() - heap, <=, MESSAGES_PER_SLAB * 128);
	unexpected_destroy(&unexpected);
}

TEST_HARNESS_MAIN
