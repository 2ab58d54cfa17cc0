// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* Counters, blocking calls, and threads. */
#include "kselftest_harness.h"
#include "node.h"

#include <pthread.h>
#include <stdatomic.h>

#include "base/clock.h"

#define THREADS 4
#define MESSAGES 500
#define FOR_EVER (-1)

FIXTURE(waits)
{
	struct node node;
	struct fid_cntr *sent;
	struct fid_cntr *received;
	fi_addr_t itself;
	atomic_uint next_tag;
	atomic_bool is_over;
};

FIXTURE_SETUP(waits)
{
	node_create(&self->node, hints_for(FI_TAGGED), FI_CQ_FORMAT_TAGGED);
	self->sent = node_count(&self->node, &self->node.ep->fid, FI_SEND);
	self->received = node_count(&self->node, &self->node.ep->fid, FI_RECV);
	node_enable(&self->node);
	self->itself = node_insert(&self->node, self->node.ep);
}

FIXTURE_TEARDOWN(waits)
{
	node_close(&self->node);
}

TEST_F(waits, counters_count_with_or_without_completions)
{
	const struct fi_msg_tagged empty = { .addr = self->itself };
	struct fid_ep *ep = self->node.ep;

	for (int i = 0; i < 4; i++) {
		ASSERT_EQ(0, fi_trecvmsg(ep, &empty, 0));
	}
	ASSERT_EQ(0, fi_tinject(ep, NULL, 0, self->itself, 0));
	ASSERT_EQ(0, fi_tsendmsg(ep, &empty, 0));
	ASSERT_EQ(0, fi_tsendmsg(ep, &empty, FI_DELIVERY_COMPLETE));
	ASSERT_EQ(0, fi_tsenddata(ep, NULL, 0, NULL, 0, self->itself, 0, ep));
	ASSERT_EQ(0, fi_cntr_wait(self->received, 4, FOR_EVER));
	ASSERT_EQ(0, fi_cntr_wait(self->sent, 4, FOR_EVER));
	EXPECT_EQ((void *)ep, cq_next(self->node.cq).op_context);
	EXPECT_TRUE(cq_is_empty(self->node.cq));
	EXPECT_EQ(4, fi_cntr_read(self->sent));
	EXPECT_EQ(4, fi_cntr_read(self->received));
	EXPECT_EQ(-FI_EBUSY, fi_close(&self->sent->fid));
}

TEST_F(waits, an_error_ends_the_wait_for_a_counter)
{
	ASSERT_EQ(0, fi_trecv(self->node.ep, NULL, 0, NULL, self->itself, 0, 0, NULL));
	ASSERT_EQ(0, fi_tinject(self->node.ep, "long", 4, self->itself, 0));
	EXPECT_EQ(-FI_EAVAIL, fi_cntr_wait(self->received, 1, FOR_EVER));
	EXPECT_EQ(1, fi_cntr_readerr(self->received));
	EXPECT_EQ(0, fi_cntr_read(self->received));
	EXPECT_EQ(FI_ETRUNC, cq_next(self->node.cq).err);
}

TEST_F(waits, a_program_may_change_the_count_of_errors)
{
	ASSERT_EQ(0, fi_cntr_seterr(self->sent, 5));
	ASSERT_EQ(0, fi_cntr_adderr(self->sent, 2));
	EXPECT_EQ(7, fi_cntr_readerr(self->sent));
	ASSERT_EQ(0, fi_cntr_seterr(self->sent, 1));
	EXPECT_EQ(1, fi_cntr_readerr(self->sent));
	EXPECT_EQ(0, fi_cntr_read(self->sent));
}

TEST_F(waits, a_wait_lasts_until_its_deadline)
{
	const uint64_t start = clock_now();
	struct fi_cq_tagged_entry entry;

	EXPECT_EQ(-FI_EAGAIN, fi_cq_sread(self->node.cq, &entry, 1, NULL, 10));
	EXPECT_EQ(-FI_ETIMEDOUT, fi_cntr_wait(self->sent, 1, 10));
	EXPECT_GE(clock_now() - start, 20 * MILLISECOND);
}

static void *wait_for_signal_then_count(void *argument)
{
	FIXTURE_DATA(waits) *self = argument;
	struct fi_cq_tagged_entry entry;

	if (fi_cq_sread(self->node.cq, &entry, 1, NULL, FOR_EVER) != -FI_EAGAIN ||
	    fi_cntr_add(self->sent, 1) || fi_cntr_wait(self->received, 5, FOR_EVER))
		abort();
	return NULL;
}

TEST_F(waits, another_thread_can_end_a_wait)
{
	pthread_t thread;

	ASSERT_EQ(0, pthread_create(&thread, NULL, wait_for_signal_then_count, self));
	ASSERT_EQ(0, fi_cq_signal(self->node.cq));
	ASSERT_EQ(0, fi_cntr_wait(self->sent, 1, FOR_EVER));
	ASSERT_EQ(0, fi_cntr_set(self->received, 5));
	EXPECT_EQ(0, pthread_join(thread, NULL));
}

static atomic_int seen[THREADS * MESSAGES];

/* Each takes as many completions as it makes, though seldom its own. */
static void *exchange(void *argument)
{
	FIXTURE_DATA(waits) *self = argument;
	static uint64_t values[THREADS * MESSAGES];

	for (int i = 0; i < MESSAGES; i++) {
		const uint64_t tag = self->next_tag++;
		struct fi_cq_tagged_entry entry;

		if (fi_trecv(self->node.ep, &values[tag], 8, NULL, self->itself, tag, 0, NULL) ||
		    fi_tinject(self->node.ep, &tag, 8, self->itself, tag) ||
		    fi_cq_sread(self->node.cq, &entry, 1, NULL, FOR_EVER) != 1 ||
		    values[entry.tag] != entry.tag)
			abort();
		seen[entry.tag]++;
	}
	return NULL;
}

TEST_F(waits, threads_share_an_endpoint_and_a_queue)
{
	pthread_t threads[THREADS];

	for (int i = 0; i < THREADS; i++) {
		ASSERT_EQ(0, pthread_create(&threads[i], NULL, exchange, self));
	}
	for (int i = 0; i < THREADS; i++) {
		ASSERT_EQ(0, pthread_join(threads[i], NULL));
	}
	for (int tag = 0; tag < THREADS * MESSAGES; tag++) {
		ASSERT_EQ(1, atomic_load(&seen[tag]));
	}
}

static void *read_until_over(void *argument)
{
	FIXTURE_DATA(waits) *self = argument;

	while (!self->is_over) {
		if (!cq_is_empty(self->node.cq))
			abort();
	}
	return NULL;
}

TEST_F(waits, endpoints_come_and_go_while_their_queue_is_read)
{
	pthread_t thread;

	ASSERT_EQ(0, pthread_create(&thread, NULL, read_until_over, self));
	for (int i = 0; i < 10; i++) {
		struct node other = self->node;

		ASSERT_EQ(0, fi_endpoint(other.domain, other.info, &other.ep, NULL));
		node_enable(&other);
		ASSERT_EQ(0, fi_close(&other.ep->fid));
	}
	self->is_over = true;
	EXPECT_EQ(0, pthread_join(thread, NULL));
}

TEST_HARNESS_MAIN
