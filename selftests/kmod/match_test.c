// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* Matching through the ioctls, and the life of a peer. */
#include <sys/mman.h>

#include "qp.h"
#include "selftests/match_cases.h"
#include "system.h"

static struct vicqp_match request_for(const struct problem *problem)
{
	return (struct vicqp_match){ .local = (uintptr_t)problem->local.list,
				     .remote = (uintptr_t)problem->remote.list,
				     .verdicts = (uintptr_t)problem->verdicts,
				     .local_count = problem->local.count,
				     .remote_count = problem->remote.count,
				     .flags = problem->flags,
				     .port = htons(PORT_B) };
}

/* Returns the peer's number, or a negative errno. */
static int match(const struct qp *qp, struct vicqp_match request)
{
	return command(qp->fd, VICQP_IOC_MATCH, &request) ?: (int)request.peer;
}

static int release(const struct qp *qp, uintptr_t peer)
{
	return command(qp->fd, VICQP_IOC_RELEASE_PEER, (void *)peer);
}

static int read_back(const struct qp *qp, uint32_t peer, struct problem *problem)
{
	struct vicqp_peer_query table = { (uintptr_t)problem->table, .peer = peer,
					  .capacity = MOST * MOST };
	struct vicqp_peer_query claims = { (uintptr_t)problem->claims, .peer = peer,
					   .capacity = VICQP_MAX_MATCH_DEVICES };
	uint64_t heaviest = 0;

	must(!command(qp->fd, VICQP_IOC_READ_TABLE, &table));
	must(!command(qp->fd, VICQP_IOC_READ_CLAIMS, &claims));
	must(table.count == problem->local.count * problem->remote.count);
	for (uint32_t i = 0; i < table.count; i++)
		if (problem->table[i].weight > heaviest)
			heaviest = problem->table[i].weight;
	must(table.max_weight == heaviest && claims.max_weight == heaviest);
	return (int)claims.count;
}

static int solve(struct problem *problem)
{
	struct vicqp_match request = request_for(problem);
	static struct qp qp;
	int err;

	if (!qp.indices) {
		namespace_create();
		qp_open(&qp, PORT_A);
	}
	err = command(qp.fd, VICQP_IOC_MATCH, &request);
	if (err)
		return err;
	must(read_back(&qp, request.peer, problem) == (int)request.claim_count);
	must(!release(&qp, request.peer));
	return (int)request.claim_count;
}

FIXTURE(peer)
{
	struct pair pair;
	struct qp *qp;
	struct vicqp_match request;
};

/* Two devices on each side, of which the faster pair is the cable. Endpoint 0 is removed. */
FIXTURE_SETUP(peer)
{
	pair_on_cable(&self->pair, 1500, AF_INET);
	self->qp = &self->pair.a;
	must(!qp_remove(self->qp, 0));
	add(&here.local, 99, "fd01::1", 64, 1000);
	add(&here.local, IFINDEX_A, IPV4_A, 24, 10000);
	add(&here.remote, IFINDEX_B, IPV4_B, 24, 10000);
	add(&here.remote, 99, "fd01::2", 64, 1000);
	self->request = request_for(&here);
}

FIXTURE_TEARDOWN(peer)
{
}

TEST_F(peer, a_claimed_endpoint_carries_traffic_until_its_peer_is_released)
{
	uint32_t endpoint;

	self->request.verdicts = 0;
	ASSERT_EQ(0, match(self->qp, self->request));
	ASSERT_EQ(2, read_back(self->qp, 0, &here));
	endpoint = here.claims[0].endpoint;
	EXPECT_EQ(-EBUSY, qp_remove(self->qp, endpoint));
	ASSERT_EQ(0, qp_send(self->qp, endpoint, "there", 5));
	EXPECT_TRUE(qp_receives(&self->pair.b, "there"));
	ASSERT_EQ(0, qp_send(&self->pair.b, 0, "back", 4));
	EXPECT_EQ(endpoint, qp_take(self->qp).endpoint);

	ASSERT_EQ(0, release(self->qp, 0));
	EXPECT_EQ(-ENOENT, release(self->qp, 0));
	EXPECT_EQ(-ENOENT, qp_remove(self->qp, endpoint));
	EXPECT_EQ(-ENOENT, qp_remove(self->qp, here.claims[1].endpoint));
	ASSERT_EQ(0, qp_send(&self->pair.b, 0, "late", 4));
	EXPECT_EQ(VICQP_NO_ENDPOINT, qp_take(self->qp).endpoint);
}

TEST_F(peer, an_endpoint_keeps_to_its_device_unless_unpinned)
{
	here.local.list[1].ifindex = 98;
	ASSERT_EQ(0, match(self->qp, self->request));
	EXPECT_EQ(-ENODEV, qp_send(self->qp, 0, "pinned", 6));
	self->request.flags = VICQP_MATCH_UNPINNED;
	ASSERT_EQ(1, match(self->qp, self->request));
	ASSERT_EQ(0, qp_send(self->qp, 2, "routed", 6));
	EXPECT_TRUE(qp_receives(&self->pair.b, "routed"));
}

TEST_F(peer, a_match_that_fails_leaves_nothing_behind)
{
	struct vicqp_match *fixed = mmap(NULL, sizeof(*fixed), PROT_READ | PROT_WRITE,
					 MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	struct vicqp_match bad[4] = { self->request, self->request, self->request, self->request };

	bad[0].local = bad[1].remote = bad[2].verdicts = 1;
	for (int i = 0; i < 3; i++)
		EXPECT_EQ(-EFAULT, match(self->qp, bad[i]));
	bad[3].port = 0;
	EXPECT_EQ(-EINVAL, match(self->qp, bad[3]));
	*fixed = self->request;
	ASSERT_EQ(0, mprotect(fixed, sizeof(*fixed), PROT_READ));
	EXPECT_EQ(-EFAULT, command(self->qp->fd, VICQP_IOC_MATCH, fixed));
	/* The second claim's endpoint is refused, after the first was made. */
	here.local.list[0].address = parse_ip("ff05::1");
	here.remote.list[1].address = parse_ip("ff05::2");
	EXPECT_EQ(-EINVAL, match(self->qp, self->request));

	EXPECT_EQ(-ENOENT, release(self->qp, 0));
	EXPECT_EQ(0, qp_add(self->qp, IPV4_B, PORT_B));
}

TEST_F(peer, a_short_buffer_is_filled_and_the_whole_counted)
{
	struct vicqp_peer_query query = { .items = (uintptr_t)here.claims, .capacity = 1 };

	EXPECT_EQ(-ENOENT, command(self->qp->fd, VICQP_IOC_READ_CLAIMS, &query));
	ASSERT_EQ(0, match(self->qp, self->request));
	ASSERT_EQ(0, command(self->qp->fd, VICQP_IOC_READ_CLAIMS, &query));
	EXPECT_EQ(2, query.count);
	EXPECT_EQ(1500, here.claims[0].mtu);
	EXPECT_EQ(0, here.claims[1].mtu);
	query.items = 0;
	EXPECT_EQ(-EFAULT, command(self->qp->fd, VICQP_IOC_READ_TABLE, &query));
	query.capacity = 0;
	ASSERT_EQ(0, command(self->qp->fd, VICQP_IOC_READ_TABLE, &query));
	EXPECT_EQ(4, query.count);
	query.reserved = 1;
	EXPECT_EQ(-EINVAL, command(self->qp->fd, VICQP_IOC_READ_TABLE, &query));
}

TEST_F(peer, peers_go_with_the_queue_pair)
{
	ASSERT_EQ(0, match(self->qp, self->request));
	ASSERT_EQ(1, match(self->qp, self->request));
	qp_reshape(self->qp, self->qp->shape);
	EXPECT_EQ(-ENOENT, release(self->qp, 1));
	ASSERT_EQ(0, command(self->qp->fd, VICQP_IOC_DESTROY_QP, NULL));
	EXPECT_EQ(-ENXIO, match(self->qp, self->request));
	EXPECT_EQ(-ENXIO, release(self->qp, 0));
}

TEST_F_TIMEOUT(peer, the_number_of_peers_is_capped, LONG_TIMEOUT)
{
	const struct vicqp_match empty = { .port = htons(PORT_B) };

	for (int i = 0; i < VICQP_MAX_PEERS; i++)
		ASSERT_EQ(i, match(self->qp, empty));
	EXPECT_EQ(-ENOSPC, match(self->qp, self->request));
	ASSERT_EQ(0, release(self->qp, 7));
	EXPECT_EQ(7, match(self->qp, self->request));
}

TEST_HARNESS_MAIN
