// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* Untagged messages, buffers for many of them, and where messages come from. */
#include "kselftest_harness.h"
#include "node.h"

#define CAPS (FI_MSG | FI_TAGGED | FI_MULTI_RECV | FI_SOURCE | FI_DIRECTED_RECV)
#define LARGE (1 << 20)

static char out[LARGE], in[2][LARGE];

FIXTURE(untagged)
{
	struct node sender;
	struct node receiver;
	fi_addr_t to;
};

FIXTURE_SETUP(untagged)
{
	fill_pattern(out, sizeof(out));
	node_open_for(&self->sender, CAPS);
	node_open_for(&self->receiver, CAPS);
	self->to = node_insert(&self->sender, self->receiver.ep);
}

FIXTURE_TEARDOWN(untagged)
{
	node_close(&self->sender);
	node_close(&self->receiver);
}

/* The buffer is its own context. */
static ssize_t receive_many(const struct node *node, void *buffer, size_t size, size_t least_room,
			    fi_addr_t from)
{
	const struct fi_msg message = { &(struct iovec){ buffer, size }, NULL, 1, from, buffer, 0 };
	int error = fi_setopt(&node->ep->fid, FI_OPT_ENDPOINT, FI_OPT_MIN_MULTI_RECV, &least_room,
			      sizeof(least_room));

	return error ? error : fi_recvmsg(node->ep, &message, FI_MULTI_RECV | FI_COMPLETION);
}

#define EXPECT_ENTRY(context, entry_flags, at, size)                       \
	do {                                                               \
		struct fi_cq_err_entry entry = cq_next(self->receiver.cq); \
                                                                           \
		EXPECT_EQ(0, entry.err);                                   \
		EXPECT_EQ((void *)(context), entry.op_context);            \
		EXPECT_EQ(entry_flags, entry.flags);                       \
		EXPECT_EQ((void *)(at), entry.buf);                        \
		EXPECT_EQ(size, entry.len);                                \
	} while (0)
#define EXPECT_MESSAGE(buffer, offset, size) \
	EXPECT_ENTRY(buffer, FI_MSG | FI_RECV, (buffer) + (offset), size)
#define EXPECT_RELEASE(buffer) EXPECT_ENTRY(buffer, FI_MULTI_RECV, NULL, 0)

TEST_F(untagged, no_tag_matches_an_untagged_message_nor_the_reverse)
{
	ASSERT_EQ(0, fi_trecv(self->receiver.ep, in[0], 8, NULL, FI_ADDR_UNSPEC, 0, ~0ULL, in[0]));
	ASSERT_EQ(0, fi_inject(self->sender.ep, out, 1, self->to));
	ASSERT_EQ(0, fi_tinject(self->sender.ep, out, 2, self->to, 1ULL << 63));
	ASSERT_EQ(0, fi_tinject(self->sender.ep, out, 3, self->to, 1ULL << 63));
	ASSERT_EQ(0, fi_senddata(self->sender.ep, out, LARGE, NULL, 77, self->to, out));
	EXPECT_ENTRY(in[0], FI_TAGGED | FI_RECV, in[0], 2);

	ASSERT_EQ(0, fi_recv(self->receiver.ep, in[1], LARGE, NULL, FI_ADDR_UNSPEC, in[1]));
	EXPECT_MESSAGE(in[1], 0, 1);
	ASSERT_EQ(0, fi_recv(self->receiver.ep, in[1], LARGE, NULL, FI_ADDR_UNSPEC, in[1]));
	EXPECT_EQ(77, cq_next(self->receiver.cq).data);
	EXPECT_EQ(0, memcmp(in[1], out, LARGE));
	EXPECT_EQ(FI_MSG | FI_SEND, cq_next(self->sender.cq).flags);
}

TEST_F(untagged, a_list_of_buffers_is_one_message_and_an_inject_may_carry_data)
{
	const struct iovec pieces[] = { { out + 50, 3 }, { out, 20 } };
	struct fi_cq_err_entry injected;

	ASSERT_EQ(0, fi_injectdata(self->sender.ep, out, 5, 77, self->to));
	ASSERT_EQ(0, fi_sendv(self->sender.ep, pieces, NULL, 2, self->to, out));
	for (int i = 0; i < 2; i++) {
		ASSERT_EQ(0, fi_recv(self->receiver.ep, in[i], LARGE, NULL, FI_ADDR_UNSPEC, in[i]));
	}
	injected = cq_next(self->receiver.cq);
	EXPECT_EQ(FI_MSG | FI_RECV | FI_REMOTE_CQ_DATA, injected.flags);
	EXPECT_EQ(77, injected.data);
	EXPECT_EQ(5, injected.len);
	EXPECT_EQ(0, memcmp(in[0], out, 5));
	EXPECT_MESSAGE(in[1], 0, 23);
	EXPECT_EQ(0, memcmp(in[1], out + 50, 3));
	EXPECT_EQ(0, memcmp(in[1] + 3, out, 20));
	EXPECT_EQ((void *)out, cq_next(self->sender.cq).op_context);
	EXPECT_TRUE(cq_is_empty(self->sender.cq));
}

TEST_F(untagged, a_buffer_for_many_must_be_in_one_piece)
{
	const struct iovec pieces[] = { { in[0], 100 }, { in[1], 100 } };
	const struct fi_msg message = { pieces, NULL, 2, FI_ADDR_UNSPEC, NULL, 0 };

	EXPECT_EQ(-FI_EINVAL, fi_recvmsg(self->receiver.ep, &message, FI_MULTI_RECV));
}

TEST_F(untagged, messages_are_packed_until_too_little_room_is_left)
{
	ASSERT_EQ(0, receive_many(&self->receiver, in[0], 250, 60, FI_ADDR_UNSPEC));
	ASSERT_EQ(0, fi_recv(self->receiver.ep, in[1], LARGE, NULL, FI_ADDR_UNSPEC, in[1]));
	ASSERT_EQ(0, fi_inject(self->sender.ep, out, 99, self->to));
	ASSERT_EQ(0, fi_inject(self->sender.ep, out + 99, 101, self->to));
	ASSERT_EQ(0, fi_inject(self->sender.ep, out, 5, self->to));
	EXPECT_MESSAGE(in[0], 0, 99);
	EXPECT_MESSAGE(in[0], 99, 101);
	EXPECT_RELEASE(in[0]);
	EXPECT_MESSAGE(in[1], 0, 5);
	EXPECT_EQ(0, memcmp(in[0], out, 200));
}

TEST_F(untagged, a_message_that_does_not_fit_goes_whole_to_the_next_buffer)
{
	ASSERT_EQ(0, receive_many(&self->receiver, in[0], LARGE, 1, FI_ADDR_UNSPEC));
	ASSERT_EQ(0, fi_inject(self->sender.ep, out, 1, self->to));
	ASSERT_EQ(0, fi_send(self->sender.ep, out, LARGE, NULL, self->to, out));
	EXPECT_MESSAGE(in[0], 0, 1);
	EXPECT_RELEASE(in[0]);

	/* It is full when the message is matched, but not released until that has arrived. */
	ASSERT_EQ(0, receive_many(&self->receiver, in[1], LARGE, 1, FI_ADDR_UNSPEC));
	EXPECT_MESSAGE(in[1], 0, LARGE);
	EXPECT_RELEASE(in[1]);
	EXPECT_EQ(0, memcmp(in[1], out, LARGE));
}

TEST_F(untagged, a_message_longer_than_a_whole_buffer_is_truncated)
{
	ASSERT_EQ(0, receive_many(&self->receiver, in[0], 100, 1, FI_ADDR_UNSPEC));
	ASSERT_EQ(0, fi_inject(self->sender.ep, out, 130, self->to));
	EXPECT_EQ(30, cq_next(self->receiver.cq).olen);
	EXPECT_RELEASE(in[0]);
	EXPECT_EQ(0, in[0][100]);
}

TEST_F(untagged, a_buffer_for_one_sender_holds_up_no_other_and_can_be_cancelled)
{
	struct fi_cq_err_entry cancelled;

	ASSERT_EQ(0, receive_many(&self->receiver, in[0], LARGE, 1,
				  node_insert(&self->receiver, self->receiver.ep)));
	ASSERT_EQ(0, fi_recv(self->receiver.ep, in[1], LARGE, NULL, FI_ADDR_UNSPEC, in[1]));
	ASSERT_EQ(0, fi_inject(self->sender.ep, out, 5, self->to));
	EXPECT_MESSAGE(in[1], 0, 5);

	ASSERT_EQ(0, fi_cancel(&self->receiver.ep->fid, in[0]));
	cancelled = cq_next(self->receiver.cq);
	EXPECT_EQ(FI_ECANCELED, cancelled.err);
	EXPECT_EQ(FI_MULTI_RECV, cancelled.flags);
}

static fi_addr_t sender_as_seen(FIXTURE_DATA(untagged) * pair)
{
	struct fi_cq_tagged_entry entry;
	fi_addr_t sender;

	if (fi_recv(pair->receiver.ep, in[0], 8, NULL, FI_ADDR_UNSPEC, NULL) ||
	    fi_inject(pair->sender.ep, out, 8, pair->to) ||
	    fi_cq_sreadfrom(pair->receiver.cq, &entry, 1, &sender, NULL, -1) != 1)
		abort();
	return sender;
}

TEST_F(untagged, a_sender_is_named_while_it_is_in_the_vector)
{
	fi_addr_t addresses[2];

	node_insert(&self->receiver, self->receiver.ep);
	EXPECT_EQ(FI_ADDR_NOTAVAIL, sender_as_seen(self));
	for (int i = 0; i < 2; i++)
		addresses[i] = node_insert(&self->receiver, self->sender.ep);
	for (int i = 0; i < 2; i++) {
		EXPECT_EQ(addresses[i], sender_as_seen(self));
		ASSERT_EQ(0, fi_av_remove(self->receiver.av, &addresses[i], 1, 0));
	}
	EXPECT_EQ(FI_ADDR_NOTAVAIL, sender_as_seen(self));
}

TEST_HARNESS_MAIN
