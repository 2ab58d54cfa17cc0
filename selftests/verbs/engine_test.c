// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* Two verbs engines of one process, on the adapter that soft-roce makes. */
#include <poll.h>

#include "engine/verbs/verbs.h"
#include "kselftest_harness.h"

#define PIECE 1000
#define PIECES 60

FIXTURE(pair)
{
	struct engine *from;
	struct engine *to;
	struct burst burst;
	char interface[sizeof(((struct vicqp_interface *)0)->name)];
	uint8_t headers[PIECES][PACKET_HEADER_SIZE];
	uint8_t payload[PIECES * PIECE];
};

FIXTURE_SETUP(pair)
{
	const struct settings settings = { .engine = "verbs" };
	struct vicqp_interface *list;
	struct vicqp_path path;
	uint8_t door[DOOR_SIZE];
	struct text why;
	uint32_t count;

	text_init(&why);
	ASSERT_EQ(0, engine_open(&settings, &self->from, &why)) TH_LOG("%s", why.bytes);
	ASSERT_EQ(0, engine_open(&settings, &self->to, &why));
	ASSERT_EQ(0, self->to->ops->interfaces(self->to, &list, &count));
	path = (struct vicqp_path){ .remote = list->address,
				    .ifindex = list->ifindex,
				    .port = self->to->port };
	self->to->ops->describe_door(self->to, list, door);
	memcpy(self->interface, list->name, sizeof(self->interface));
	free(list);

	for (size_t i = 0; i < sizeof(self->payload); i++)
		self->payload[i] = (uint8_t)(i % 251);
	for (size_t i = 0; i < PIECES; i++)
		self->headers[i][0] = (uint8_t)i;
	self->burst = (struct burst){ .headers = self->headers,
				      .payload = self->payload,
				      .payload_size = sizeof(self->payload),
				      .piece_size = PIECE,
				      .count = PIECES };
	ASSERT_EQ(-EHOSTUNREACH,
		  self->from->ops->add_endpoint(self->from, &path, &self->burst.endpoint));
	self->from->ops->learn_door(self->from, &path.remote, path.port, door);
	ASSERT_EQ(0, self->from->ops->add_endpoint(self->from, &path, &self->burst.endpoint));
}

FIXTURE_TEARDOWN(pair)
{
	self->from->ops->close(self->from);
	self->to->ops->close(self->to);
}

static bool wakes(const struct engine *engine, int milliseconds)
{
	return poll(&(struct pollfd){ engine->arrival_fd, POLLIN, 0 }, 1, milliseconds) == 1;
}

TEST_F(pair, bursts_arrive_whole_and_wake_a_sleeper_past_the_end_of_both_queues)
{
	struct arrival arrivals[ENGINE_MAX_ARRIVALS];
	struct engine *to = self->to;

	to->will_sleep = true;
	ASSERT_EQ(0, to->ops->receive(to, arrivals));
	ASSERT_FALSE(wakes(to, 0));
	for (unsigned int round = 0; round < 40; round++) {
		while (!self->from->ops->send(self->from, &self->burst, 1))
			;
		for (size_t next = 0; next < PIECES;) {
			unsigned int count;

			ASSERT_TRUE(to->has_more || wakes(to, 10000));
			count = to->ops->receive(to, arrivals);
			for (unsigned int i = 0; i < count; i++, next++) {
				ASSERT_EQ(PACKET_HEADER_SIZE + PIECE, arrivals[i].size);
				ASSERT_EQ(self->from->port, arrivals[i].port);
				ASSERT_EQ(next, arrivals[i].bytes[0]);
				ASSERT_EQ(0, memcmp(arrivals[i].bytes + PACKET_HEADER_SIZE,
						    self->payload + next * PIECE, PIECE));
			}
			to->ops->finish(to);
		}
	}
}

TEST_F(pair, a_packet_past_the_mtu_is_a_fault)
{
	struct fault fault;

	self->burst.count = 1;
	ASSERT_EQ(1, self->from->ops->send(self->from, &self->burst, 1));
	ASSERT_TRUE(self->from->ops->next_fault(self->from, &fault));
	EXPECT_EQ(-EMSGSIZE, fault.error);
}

static unsigned int serve(struct engine *engine)
{
	struct arrival arrivals[ENGINE_MAX_ARRIVALS];
	unsigned int count;

	engine->will_sleep = true;
	count = engine->ops->receive(engine, arrivals);
	if (count)
		engine->ops->finish(engine);
	return count;
}

/* Resends one packet as the link would, but far less often than would fill the send queue. */
static bool gets_through(FIXTURE_DATA(pair) * self)
{
	self->burst.count = 1;
	self->burst.payload_size = PIECE;
	for (unsigned int tries = 0; tries < 20; tries++) {
		serve(self->from);
		if (serve(self->to))
			return true;
		self->from->ops->send(self->from, &self->burst, 1);
		wakes(self->to, 500);
	}
	return false;
}

TEST_F(pair, a_failed_send_holds_up_no_later_one)
{
	struct verbs_queue *queue = to_verbs(self->from)->endpoints[self->burst.endpoint].queue;

	queue->region->lkey ^= 1;
	ASSERT_EQ(1, self->from->ops->send(self->from, &self->burst, 1));
	queue->region->lkey ^= 1;
	EXPECT_TRUE(gets_through(self));
}

TEST_F(pair, a_receiver_in_the_error_state_starts_again)
{
	for (struct verbs_queue *queue = to_verbs(self->to)->queues; queue; queue = queue->next) {
		ASSERT_EQ(0,
			  ibv_modify_qp(queue->qp, &(struct ibv_qp_attr){ .qp_state = IBV_QPS_ERR },
					IBV_QP_STATE));
	}
	EXPECT_TRUE(gets_through(self));
}

TEST_F(pair, a_port_that_is_down_wakes_a_sleeper_and_faults_sends_until_it_is_up)
{
	struct fault fault = { 0 };

	setenv("INTERFACE", self->interface, 1);
	serve(self->from);
	ASSERT_EQ(0, system("ip link set $INTERFACE carrier off"));
	EXPECT_TRUE(wakes(self->from, 10000));
	serve(self->from);
	EXPECT_FALSE(wakes(self->from, 0));
	EXPECT_EQ(1, self->from->ops->send(self->from, &self->burst, 1));
	EXPECT_TRUE(self->from->ops->next_fault(self->from, &fault));
	EXPECT_EQ(-ENETDOWN, fault.error);
	ASSERT_EQ(0, system("ip link set $INTERFACE carrier on"));
	EXPECT_TRUE(gets_through(self));
}

TEST_HARNESS_MAIN
