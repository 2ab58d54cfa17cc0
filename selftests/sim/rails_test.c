// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* Striping over rails, and rails that die and return. */
#include "link/rail.h"
#include "selftests/unit/seeded_harness.h"
#include "sim.h"

#define RAILS 2
#define OUTAGE_LIMIT (100 * MILLISECOND)

static struct node *sender, *receiver;

static void start_rails(uint64_t first_rate, uint64_t second_rate)
{
	struct host *hosts[2];

	sim_start();
	sim.mtu = draw_chance(0.5) ? 1500 : 9000;
	sim.wire.queue_limit = 256 * KIB;
	for (int i = 0; i < 2; i++) {
		hosts[i] = host_add();
		for (int rail = 0; rail < RAILS; rail++)
			nic_add(hosts[i], rail, "10.%d.0.%d/24", rail, i + 1);
	}
	/* Shaped in the switch, so the interfaces' own speeds tell nothing. */
	hosts[1]->nics[0]->in.rate = first_rate;
	hosts[1]->nics[1]->in.rate = second_rate;
	sender = node_add(hosts[0]);
	receiver = node_add(hosts[1]);
	message_pass(sender, receiver, 8);
	sim_run(10 * MILLISECOND);
}

/* The bits a second that @stream delivers in the next @duration. */
static uint64_t measure(const struct stream *stream, uint64_t duration)
{
	uint64_t before = stream_bytes(stream);

	sim_run(duration);
	return (stream_bytes(stream) - before) * 8 * SECOND / duration;
}

static void check_striping(uint64_t first_rate, uint64_t second_rate)
{
	const uint64_t sum = first_rate + second_rate, duration = 32 * MIB * 8 * SECOND / sum;
	struct stream *stream;

	start_rails(first_rate, second_rate);
	stream = stream_start(sender, receiver, MIB);
	sim_run(duration / 2);
	CHECK_THAT(measure(stream, duration), >=, sum * 9 / 10);
	sim_finish();
}

SEEDED_TEST(equal_rails_add_up, 4)
{
	check_striping(GIGABIT, GIGABIT);
}

SEEDED_TEST(unequal_rails_add_up, 8)
{
	if (draw_chance(0.5))
		check_striping(GIGABIT, 250 * MEGABIT);
	else
		check_striping(250 * MEGABIT, GIGABIT);
}

/* A rail's share is rounded up to whole packets, which must not reach past the message. */
SEEDED_TEST(a_share_is_never_more_than_was_wanted, 8)
{
	struct channel *channel;

	start_rails(GIGABIT, GIGABIT);
	channel = node_channel(sender, receiver);
	for (uint64_t wanted = 1; wanted < 64 * KIB; wanted++) {
		uint64_t size = wanted;

		CHECK(rails_choose(channel, wanted + draw_magnitude(17), &size));
		CHECK(size && size <= wanted);
	}
	sim_finish();
}

static void set_alive(struct nic *nic, uint64_t manner, bool is_alive)
{
	const uint16_t up = VICQP_INTERFACE_UP | VICQP_INTERFACE_RUNNING;

	if (manner == 0)
		nic->interface.flags = is_alive ? up : 0;
	else
		(manner == 1 ? &nic->in : &nic->out)->loss = !is_alive;
}

static uint64_t longest_stall(const struct stream *stream, uint64_t duration)
{
	uint64_t longest = 0, stall = 0;

	for (uint64_t time = 0; time < duration; time += MILLISECOND) {
		stall = measure(stream, MILLISECOND) ? 0 : stall + MILLISECOND;
		longest = max_u64(longest, stall);
	}
	return longest;
}

SEEDED_TEST(a_rail_that_dies_costs_under_100_ms_and_is_used_when_it_returns, 20)
{
	const uint64_t rate = 200 * MEGABIT, rail = draw_below(RAILS), manner = draw_below(3);
	struct stream *stream;
	struct nic *nic;

	start_rails(rate, rate);
	stream = stream_start(sender, receiver, MIB);
	sim_run(draw_below(100 * MILLISECOND));
	nic = (draw_chance(0.5) ? sender : receiver)->host->nics[rail];
	set_alive(nic, manner, false);
	CHECK_THAT(measure(stream, 400 * MILLISECOND), >=, rate * 9 / 10 * 3 / 4);
	CHECK_THAT(longest_stall(stream, 200 * MILLISECOND), <, OUTAGE_LIMIT / 10);
	set_alive(nic, manner, true);
	sim_run(500 * MILLISECOND);
	CHECK_THAT(measure(stream, 300 * MILLISECOND), >=, 2 * rate * 8 / 10);
	CHECK(!*reports_captured());
	sim_finish();
}

/* The faster rail carries what the other loses, so the stream as a whole never sticks. */
SEEDED_TEST(a_black_hole_shrinks_its_own_rail_alone, 6)
{
	const uint64_t fast = 100 * MEGABIT, slow = 25 * MEGABIT;
	const struct channel *channel;
	struct stream *stream;

	start_rails(fast, slow);
	channel = node_channel(sender, receiver);
	stream = stream_start(sender, receiver, MIB);
	sim_run(SECOND);
	receiver->host->nics[1]->in.largest_packet = 1400;
	sim_run(6 * SECOND);
	CHECK_THAT(channel->rails[0]->mtu + channel->rails[1]->mtu, ==, sim.mtu + 1280);
	CHECK_THAT(measure(stream, SECOND), >=, (fast + slow) * 85 / 100);
	CHECK(strstr(reports_captured(), "check the MTU"));
	sim_finish();
}

SEEDED_TEST(small_messages_follow_whichever_rail_lives, 30)
{
	uint64_t rail = draw_below(RAILS);

	start_rails(GIGABIT, GIGABIT);
	for (int turn = 0; turn < 4; turn++, rail = !rail) {
		struct nic *nic = (draw_chance(0.5) ? sender : receiver)->host->nics[rail];
		uint64_t manner = draw_below(3);

		set_alive(nic, manner, false);
		CHECK_THAT(message_pass(sender, receiver, 8), <, OUTAGE_LIMIT);
		CHECK_THAT(message_pass(receiver, sender, 8), <, OUTAGE_LIMIT);
		sim_run(draw_magnitude(32));
		set_alive(nic, manner, true);
	}
	sim_finish();
}

SEEDED_TEST(a_peer_that_dies_is_noticed_within_2_s_on_several_rails, 20)
{
	struct request *receive;

	start_rails(GIGABIT, GIGABIT);
	receive = message_receive(receiver, sender, 1, 8);
	sim_run(draw_below(SECOND));
	node_kill(sender);
	SIM_AWAIT(receive->done, 2 * SECOND);
	CHECK_THAT(receive->error, ==, -ECONNRESET);
	sim_finish();
}

TEST_HARNESS_MAIN
