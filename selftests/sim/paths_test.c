// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* Finding the paths between two hosts. Which of them leads, and which writes first, is by seed. */
#include "link/address.h"
#include "link/rail.h"
#include "selftests/unit/seeded_harness.h"
#include "sim.h"

static struct host *hosts[2];
static struct node *nodes[2];

static void start_hosts(void)
{
	sim_start();
	sim.wire.loss = draw_chance(0.5) ? 0.01 : 0;
	hosts[0] = host_add();
	hosts[1] = host_add();
}

/* Cables both hosts to a switch, with a subnet of its own. */
static void add_subnet(int segment)
{
	for (int i = 0; i < 2; i++)
		nic_add(hosts[i], segment, "10.%d.0.%d/24", segment, i + 1);
}

/* Cables each host to a switch of its own, behind the router. */
static void add_routed(int segment)
{
	for (int i = 0; i < 2; i++) {
		struct nic *nic = nic_add(hosts[i], segment + i, "10.%d.0.1/24", segment + i);

		nic->has_gateway = true;
		nic->is_routed = true;
	}
}

static void start_nodes(void)
{
	const uint64_t first = draw_below(2);

	for (int i = 0; i < 2; i++) {
		struct host *host = hosts[i];

		for (unsigned int left = host->nic_count; left > 1; left--) {
			uint64_t other = draw_below(left);
			struct nic *nic = host->nics[other];

			host->nics[other] = host->nics[left - 1];
			host->nics[left - 1] = nic;
		}
		nodes[i ^ first] = node_add(host);
	}
	node_peer(nodes[0], nodes[1]);
	node_peer(nodes[1], nodes[0]);
}

/* The first message must take less than @limit, and both sides must end with the same rails. */
static const struct channel *connect_with(unsigned int rail_count, uint64_t limit)
{
	const struct channel *ours, *theirs;

	start_nodes();
	if (draw_chance(0.5))
		message_send(nodes[1], nodes[0], 1, 8);
	CHECK_THAT(message_pass(nodes[0], nodes[1], 8), <, limit);
	message_pass(nodes[1], nodes[0], MIB);
	sim_run(5 * SECOND);
	message_pass(nodes[0], nodes[1], MIB);
	ours = node_channel(nodes[0], nodes[1]);
	theirs = node_channel(nodes[1], nodes[0]);
	CHECK(!ours->handshake && !theirs->handshake);
	CHECK_THAT(ours->rail_count, ==, rail_count);
	CHECK_THAT(theirs->rail_count, ==, rail_count);
	channel_for_each_rail(rail, ours) {
		const struct rail *twin = channel_rail(theirs, rail->number);

		CHECK(twin && twin->mtu == rail->mtu && twin->preference == rail->preference);
		CHECK(ip_equal(&rail->path.local, &twin->path.remote));
		CHECK(ip_equal(&rail->path.remote, &twin->path.local));
	}
	return ours;
}

static void finish_quietly(void)
{
	CHECK(!*reports_captured());
	sim_finish();
}

static int segment_of(const struct rail *rail)
{
	return ntohl(rail->path.remote.words[3]) >> 16 & 0xff;
}

/* Well short of the time that it takes to give a pair up. */
#define PROMPTLY (100 * MILLISECOND)

SEEDED_TEST(both_sides_reach_the_same_pairs_in_any_order, 60)
{
	unsigned int pairs = 0;

	start_hosts();
	for (int segment = 1; segment <= 2; segment++) {
		uint32_t counts[] = { draw_between(1, 4), draw_between(segment == 1, 4) };

		for (int i = 0; i < 2; i++) {
			for (uint32_t n = 0; n < counts[i]; n++) {
				sim.wire.rate = draw_chance(0.7) ? 10 * GIGABIT : GIGABIT;
				nic_add(hosts[i], segment,
					segment == 1 ? "10.1.%d.%u/16" : "fd00::%d:%u/64", i,
					n + 1);
			}
		}
		pairs += min_u32(counts[0], counts[1]);
	}
	connect_with(pairs, SECOND);
	finish_quietly();
}

SEEDED_TEST(small_messages_take_the_fastest_rail, 10)
{
	start_hosts();
	add_subnet(1);
	sim.wire.rate = 25 * GIGABIT;
	add_subnet(2);
	CHECK_THAT(segment_of(connect_with(2, PROMPTLY)->best), ==, 2);
	finish_quietly();
}

SEEDED_TEST(an_address_that_both_hosts_have_is_not_used, 20)
{
	start_hosts();
	if (draw_chance(0.5))
		add_subnet(1);
	else
		add_routed(1);
	sim.wire.rate = 100 * GIGABIT;
	for (int i = 0; i < 2; i++)
		nic_add(hosts[i], 100 + i, "172.17.0.1/16");
	CHECK_THAT(segment_of(connect_with(1, PROMPTLY)->best), <=, 2);
	finish_quietly();
}

SEEDED_TEST(a_silent_interface_delays_nothing, 30)
{
	struct nic *silent;

	start_hosts();
	add_subnet(1);
	sim.wire.rate = 100 * GIGABIT;
	add_subnet(2);
	silent = hosts[draw_below(2)]->nics[1];
	(draw_chance(0.5) ? &silent->in : &silent->out)->loss = 1;
	CHECK_THAT(segment_of(connect_with(1, PROMPTLY)->best), ==, 1);
	finish_quietly();
}

SEEDED_TEST(a_silent_subnet_gives_way_to_a_routed_pair_within_a_second, 30)
{
	start_hosts();
	add_routed(1);
	add_subnet(3);
	nic_set_loss(hosts[draw_below(2)]->nics[1], 1);
	CHECK_THAT(segment_of(connect_with(1, SECOND)->best), <=, 2);
	finish_quietly();
}

SEEDED_TEST(hosts_behind_a_router_pair_one_to_one, 20)
{
	start_hosts();
	add_routed(1);
	add_routed(3);
	connect_with(2, PROMPTLY);
	finish_quietly();
}

SEEDED_TEST(beside_a_subnet_routed_pairs_are_used_only_on_request, 20)
{
	start_hosts();
	sim.settings.routed_rails = draw_chance(0.5);
	add_routed(1);
	add_subnet(3);
	CHECK_THAT(segment_of(connect_with(1 + sim.settings.routed_rails, PROMPTLY)->best), ==, 3);
	finish_quietly();
}

SEEDED_TEST(a_route_that_goes_one_way_is_not_used, 40)
{
	struct nic *lame;

	start_hosts();
	add_routed(1);
	sim.wire.rate = 100 * GIGABIT;
	add_routed(3);
	lame = hosts[draw_below(2)]->nics[1];
	*(draw_chance(0.5) ? &lame->has_gateway : &lame->is_routed) = false;
	CHECK(!ip_equal(&connect_with(1, SECOND)->best->path.remote, &lame->interface.address));
	finish_quietly();
}

SEEDED_TEST(one_side_that_can_reach_the_other_is_enough, 20)
{
	struct host *crowded;

	start_hosts();
	crowded = hosts[draw_below(2)];
	for (int i = 0; i < 2; i++)
		nic_add(hosts[i], 1, "fd00:1::%d/64", i + 1);
	/* An address has room for three of these. */
	for (int segment = 2; segment <= MOST_NICS; segment++)
		nic_add(crowded, segment, "fd00:%d::1/64", segment);
	connect_with(1, 2 * SECOND);
	finish_quietly();
}

SEEDED_TEST(unequal_mtus_give_the_smaller, 20)
{
	start_hosts();
	add_subnet(1);
	hosts[draw_below(2)]->nics[0]->interface.mtu = 9000;
	CHECK_THAT(connect_with(1, PROMPTLY)->best->mtu, ==, 1500);
	finish_quietly();
}

SEEDED_TEST(a_black_hole_gives_the_size_that_passes_and_a_warning, 40)
{
	const uint32_t passes = draw_chance(0.5) ? 1500 : (uint32_t)draw_between(300, 8999);
	const struct rail *rail;
	struct nic *nic;

	start_hosts();
	sim.mtu = 9000;
	add_subnet(1);
	nic = hosts[draw_below(2)]->nics[0];
	(draw_chance(0.5) ? &nic->in : &nic->out)->largest_packet = passes;
	rail = connect_with(1, SECOND)->best;
	CHECK_THAT(rail->mtu, <=, passes);
	CHECK_THAT(rail->mtu, >=, sim.wire.loss ? passes / 2 : passes);
	CHECK(strstr(reports_captured(), "but not 9000-byte ones"));
	sim_finish();
}

SEEDED_TEST(a_black_hole_that_opens_later_is_survived, 20)
{
	start_hosts();
	sim.mtu = draw_chance(0.5) ? 9000 : 1500;
	add_subnet(1);
	connect_with(1, PROMPTLY);
	nodes[0]->host->nics[0]->out.largest_packet =
		(uint32_t)draw_between(600, sim.mtu == 1500 ? 1400 : 2000);
	CHECK_THAT(message_pass(nodes[0], nodes[1], MIB), <, 10 * SECOND);
	CHECK(strstr(reports_captured(), "check the MTU"));
	sim_finish();
}

SEEDED_TEST(so_is_one_on_a_single_rail_of_several, 20)
{
	start_hosts();
	add_subnet(1);
	add_subnet(2);
	connect_with(2, PROMPTLY);
	nodes[0]->host->nics[0]->out.largest_packet = 1400;
	for (int i = 0; i < 10; i++)
		CHECK_THAT(message_pass(nodes[0], nodes[1], draw_magnitude(22)), <, 3 * SECOND);
	sim_finish();
}

SEEDED_TEST(an_mtu_that_is_lowered_later_is_followed, 10)
{
	start_hosts();
	sim.mtu = 9000;
	add_subnet(1);
	connect_with(1, PROMPTLY);
	for (int i = 0; i < 2; i++)
		hosts[i]->nics[0]->interface.mtu = 1500;
	CHECK_THAT(message_pass(nodes[0], nodes[1], MIB), <, PROMPTLY);
	finish_quietly();
}

static bool drop_probes(struct packet *packet)
{
	return packet->bytes[0] != PACKET_PROBE;
}

SEEDED_TEST(with_no_path_the_error_comes_within_15_s_and_says_why, 40)
{
	const char *reason = "no answer";
	struct request *send, *receive;

	start_hosts();
	add_routed(1);
	switch (draw_below(4)) {
	case 0:
		hosts[0]->nics[0]->has_gateway = hosts[1]->nics[0]->has_gateway = false;
		reason = "no route";
		break;
	case 1:
		nic_set_loss(hosts[draw_below(2)]->nics[0], 1);
		break;
	case 2:
		hosts[draw_below(2)]->nics[0]->is_routed = false;
		break;
	default:
		sim.filter = drop_probes;
	}
	start_nodes();
	send = message_send(nodes[0], nodes[1], 1, MIB);
	receive = message_receive(nodes[1], nodes[0], 1, MIB);
	SIM_AWAIT(send->done && receive->done, 15 * SECOND);
	CHECK(send->error == -EHOSTUNREACH && receive->error == -EHOSTUNREACH);
	CHECK(strstr(reports_captured(), "no usable path") && strstr(reports_captured(), reason));
	CHECK(strstr(reports_captured(), "10.1.0.1") && strstr(reports_captured(), "10.2.0.1"));
	sim_finish();
}

SEEDED_TEST(ranks_of_a_host_with_no_network_use_loopback, 4)
{
	start_hosts();
	nodes[0] = node_add(hosts[0]);
	nodes[1] = node_add(hosts[0]);
	message_pass(nodes[0], nodes[1], MIB);
	finish_quietly();
}

static bool has_sent_rails;

/* Only segment 1 passes probes at first, and it fails just as the follower is to be told. */
static bool fail_first_rail(struct packet *packet)
{
	const uint8_t kind = packet->bytes[0] & PACKET_KIND_MASK;

	if (!packet->target)
		return true;
	has_sent_rails |= kind == PACKET_RAILS;
	if (packet->target->segment == 1)
		return !has_sent_rails;
	return kind != PACKET_PROBE || sim.now > 2 * SECOND;
}

static bool fail_every_rail(struct packet *packet)
{
	const uint8_t kind = packet->bytes[0] & PACKET_KIND_MASK;

	has_sent_rails |= kind == PACKET_RAILS;
	return !has_sent_rails || kind == PACKET_HELLO || kind == PACKET_WELCOME ||
	       kind == PACKET_NO_PATH;
}

static void start_stranded(bool (*filter)(struct packet *packet))
{
	start_hosts();
	add_subnet(0);
	add_subnet(1);
	has_sent_rails = false;
	sim.filter = filter;
}

SEEDED_TEST(a_rail_that_fails_before_the_follower_has_it_is_replaced, 20)
{
	start_stranded(fail_first_rail);
	CHECK_THAT(segment_of(connect_with(1, 10 * SECOND)->best), ==, 0);
	finish_quietly();
}

SEEDED_TEST(hellos_alone_do_not_keep_a_channel_waiting, 20)
{
	struct request *receives[2];

	start_stranded(fail_every_rail);
	start_nodes();
	for (int i = 0; i < 2; i++)
		receives[i] = message_receive(nodes[i], nodes[!i], 1, 8);
	SIM_AWAIT(receives[0]->done && receives[1]->done, 15 * SECOND);
	CHECK(receives[0]->error == -EHOSTUNREACH && receives[1]->error == -EHOSTUNREACH);
	sim_finish();
}

static bool drop_greetings_to_follower(struct packet *packet)
{
	const uint8_t kind = packet->bytes[0] & PACKET_KIND_MASK;

	return (kind != PACKET_HELLO && kind != PACKET_WELCOME) || packet->sender == nodes[1]->host;
}

/* Only a greeting or an acknowledgement says how much a port can take. */
SEEDED_TEST(a_follower_that_has_heard_no_window_can_send, 20)
{
	const struct channel *follower;

	start_hosts();
	add_subnet(0);
	start_nodes();
	if (identity_before((const void *)nodes[1]->address, (const void *)nodes[0]->address)) {
		struct node *leader = nodes[1];

		nodes[1] = nodes[0];
		nodes[0] = leader;
	}
	sim.filter = drop_greetings_to_follower;
	follower = &port_session(nodes[1]->port, node_peer(nodes[1], nodes[0]))->channel;
	SIM_AWAIT(follower->best, SECOND);
	/* With no window, this leaves less than a record of what small writes may overrun it by. */
	message_send(nodes[1], nodes[0], 1,
		     4 * KIB - FLIGHT_OVERHEAD - RECORD_SIZE - draw_below(RECORD_SIZE));
	message_pass(nodes[1], nodes[0], 100);
	finish_quietly();
}

TEST_HARNESS_MAIN
