// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* Sleeping in poll, and busy polling. */
#include <poll.h>
#include <sys/epoll.h>
#include <sys/ioctl.h>

#include "kselftest_harness.h"
#include "qp.h"
#include "system.h"

#define PATIENCE_MS 20000

static bool readable(const struct qp *qp, int timeout)
{
	struct pollfd file = { .fd = qp->fd, .events = POLLIN };

	return poll(&file, 1, timeout) == 1 && file.revents == POLLIN;
}

TEST(the_file_is_readable_while_completions_wait)
{
	struct pair pair;

	pair_on_loopback(&pair);
	EXPECT_FALSE(readable(&pair.b, 0));
	ASSERT_EQ(0, qp_send(&pair.a, 0, "1", 1));
	ASSERT_EQ(0, qp_send(&pair.a, 0, "2", 1));
	for (int i = 0; i < 2; i++) {
		EXPECT_TRUE(readable(&pair.b, PATIENCE_MS));
		qp_take(&pair.b);
	}
	EXPECT_FALSE(readable(&pair.b, 0));

	qp_post(&pair.a, (struct vicqp_send){});
	ASSERT_EQ(1, qp_doorbell(&pair.a));
	EXPECT_TRUE(readable(&pair.a, 0));
}

/* Sleeps for every packet. The varying delay moves the peer's send across the way into sleep. */
static void rally(const struct qp *qp, bool serves)
{
	const struct vicqp_send ball = { .header_size = 8, .count = 1 };

	for (unsigned int i = 0; i < 6000; i++) {
		if (i % 2 != serves) {
			qp_post(qp, ball);
			must(qp_doorbell(qp) == 1);
			continue;
		}
		for (volatile unsigned int spin = i * 37 % 3000; spin; spin--)
			;
		must(readable(qp, PATIENCE_MS));
		qp_take(qp);
	}
}

FIXTURE(two_cpus)
{
	struct pair pair;
};

FIXTURE_SETUP(two_cpus)
{
	pair_on_any_cpu(&self->pair);
}

FIXTURE_TEARDOWN(two_cpus)
{
}

/* A loaded machine makes every wake-up slow, but a lost one still fails after PATIENCE_MS. */
TEST_F_TIMEOUT(two_cpus, no_wake_up_is_lost, LONG_TIMEOUT)
{
	const pid_t child = child_start();

	if (!child) {
		rally(&self->pair.b, false);
		_exit(0);
	}
	rally(&self->pair.a, true);
	EXPECT_TRUE(child_succeeds(child));
}

TEST(epoll_outlives_a_queue_pair)
{
	struct epoll_event event = { .events = EPOLLIN | EPOLLET };
	const int epoll = epoll_create1(0);
	struct pair pair;

	pair_on_loopback(&pair);
	ASSERT_EQ(0, epoll_ctl(epoll, EPOLL_CTL_ADD, pair.b.fd, &event));
	qp_reshape(&pair.b, pair.b.shape);
	EXPECT_EQ(0, epoll_wait(epoll, &event, 1, 0));
	ASSERT_EQ(0, qp_send(&pair.a, 0, "x", 1));
	EXPECT_EQ(1, epoll_wait(epoll, &event, 1, PATIENCE_MS));
}

static int busy_poll(const struct qp *qp, unsigned long microseconds)
{
	return ioctl(qp->fd, VICQP_IOC_BUSY_POLL, microseconds);
}

TEST(busy_poll_does_nothing_without_a_napi_queue)
{
	struct pair pair;

	pair_on_loopback(&pair);
	ASSERT_EQ(0, qp_send(&pair.a, 0, "x", 1));
	qp_peek(&pair.b);
	EXPECT_EQ(1, busy_poll(&pair.b, 100));
	qp_take(&pair.b);
	EXPECT_EQ(0, busy_poll(&pair.b, 100));
	EXPECT_EQ(0, pair.b.indices->flags);
	EXPECT_EQ(0, qp_counters(&pair.b).busy_polls);
}

TEST(busy_poll_takes_packets_from_the_napi_queue)
{
	struct pair pair;

	pair_on_cable(&pair, 1500, AF_INET);
	run(NULL, "ethtool", "-K", "eth0", "tso", "off");
	namespace_enter(pair.cable.b);
	run(NULL, "ethtool", "-K", "eth0", "gro", "on");
	ASSERT_EQ(0, qp_send(&pair.a, 0, "first", 5));
	EXPECT_TRUE(qp_receives(&pair.b, "first"));
	EXPECT_EQ(VICQP_RING_CAN_BUSY_POLL, pair.b.indices->flags);
	EXPECT_EQ(0, busy_poll(&pair.b, ~0UL));
	EXPECT_EQ(1, qp_counters(&pair.b).busy_polls);

	if (!fork()) {
		await(qp_counters(&pair.b).busy_polls > 1);
		_exit(qp_send(&pair.a, 0, "second", 6));
	}
	await(busy_poll(&pair.b, 1000) == 1);
	EXPECT_TRUE(qp_receives(&pair.b, "second"));
	EXPECT_LT(0, wait(NULL));
}

TEST_HARNESS_MAIN
