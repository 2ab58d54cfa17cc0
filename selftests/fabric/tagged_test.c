// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* Tagged messages between two endpoints. The sender makes progress by its background thread. */
#include "kselftest_harness.h"
#include "node.h"

#define LARGE (1 << 20)
#define TAG 0x7edcba9876543210
#define DATA 0x8899aabbccddeeff

static char out[LARGE], in[LARGE];
static struct fi_context contexts[2];

FIXTURE(pair)
{
	struct node sender;
	struct node receiver;
	fi_addr_t to; /* the receiver, as the sender knows it */
	fi_addr_t itself; /* the receiver, as it knows itself */
	fi_addr_t from; /* the sender, as the receiver knows it */
};

FIXTURE_SETUP(pair)
{
	fill_pattern(out, sizeof(out));
	node_open(&self->sender);
	node_open(&self->receiver);
	self->to = node_insert(&self->sender, self->receiver.ep);
	self->itself = node_insert(&self->receiver, self->receiver.ep);
	self->from = node_insert(&self->receiver, self->sender.ep);
}

FIXTURE_TEARDOWN(pair)
{
	node_close(&self->sender);
	node_close(&self->receiver);
}

static ssize_t send_with_flags(FIXTURE_DATA(pair) * pair, size_t size, void *context,
			       uint64_t flags)
{
	const struct fi_msg_tagged message = {
		.msg_iov = &(struct iovec){ out, size },
		.iov_count = 1,
		.addr = pair->to,
		.tag = TAG,
		.context = context,
		.data = DATA,
	};

	return fi_tsendmsg(pair->sender.ep, &message, flags);
}

static ssize_t receive_with_flags(FIXTURE_DATA(pair) * pair, fi_addr_t from, size_t size,
				  void *context, uint64_t flags)
{
	const struct fi_msg_tagged message = {
		.msg_iov = &(struct iovec){ in, size },
		.iov_count = 1,
		.addr = from,
		.tag = TAG,
		.context = context,
	};

	return fi_trecvmsg(pair->receiver.ep, &message, flags);
}

/* Peeks until there is a message or an error. */
static struct fi_cq_err_entry peek_until_found(FIXTURE_DATA(pair) * pair, void *context,
					       uint64_t flags)
{
	struct fi_cq_err_entry entry = { .err = FI_ENOMSG };

	while (entry.err == FI_ENOMSG) {
		entry.err = (int)-receive_with_flags(pair, pair->from, 0, context,
						     FI_PEEK | FI_COMPLETION | flags);
		if (!entry.err)
			entry = cq_next(pair->receiver.cq);
	}
	return entry;
}

TEST_F(pair, completions_carry_context_size_tag_and_data)
{
	for (size_t size = 1; size <= LARGE; size *= 32) {
		struct fi_cq_err_entry entry;

		ASSERT_EQ(0, fi_trecv(self->receiver.ep, in, LARGE, NULL, FI_ADDR_UNSPEC,
				      TAG | 0xff, 0xff, in));
		ASSERT_EQ(0,
			  fi_tsenddata(self->sender.ep, out, size, NULL, DATA, self->to, TAG, out));

		entry = cq_next(self->receiver.cq);
		ASSERT_EQ(0, entry.err);
		EXPECT_EQ((void *)in, entry.op_context);
		EXPECT_EQ(FI_TAGGED | FI_RECV | FI_REMOTE_CQ_DATA, entry.flags);
		EXPECT_EQ(size, entry.len);
		EXPECT_EQ(TAG, entry.tag);
		EXPECT_EQ(DATA, entry.data);
		EXPECT_EQ(0, memcmp(in, out, size));

		entry = cq_next(self->sender.cq);
		ASSERT_EQ(0, entry.err);
		EXPECT_EQ((void *)out, entry.op_context);
		EXPECT_EQ(FI_TAGGED | FI_SEND, entry.flags);
	}
}

TEST_F(pair, inject_frees_the_buffer_at_once_and_has_no_completion)
{
	const size_t size = self->sender.info->tx_attr->inject_size;

	EXPECT_EQ(-FI_EMSGSIZE, fi_tinject(self->sender.ep, out, 65537, self->to, TAG));
	memcpy(in, out, size);
	ASSERT_EQ(0, fi_tinject(self->sender.ep, in, size, self->to, TAG));
	memset(in, 0, size);

	ASSERT_EQ(0, receive_with_flags(self, self->from, LARGE, in, FI_COMPLETION));
	EXPECT_EQ(FI_TAGGED | FI_RECV, cq_next(self->receiver.cq).flags);
	EXPECT_EQ(0, memcmp(in, out, size));
	EXPECT_TRUE(cq_is_empty(self->sender.cq));
}

TEST_F(pair, the_inject_flag_keeps_the_completion)
{
	ASSERT_EQ(0, send_with_flags(self, 100, out, FI_INJECT | FI_COMPLETION));
	EXPECT_EQ((void *)out, cq_next(self->sender.cq).op_context);
	EXPECT_EQ(100, peek_until_found(self, in, 0).len);
}

TEST_F(pair, flags_that_do_not_work_are_refused)
{
	EXPECT_EQ(-FI_EBADFLAGS, send_with_flags(self, 1, out, FI_COMMIT_COMPLETE));
	EXPECT_EQ(-FI_EBADFLAGS, send_with_flags(self, 1, out, FI_FENCE));
	EXPECT_EQ(-FI_EBADFLAGS, receive_with_flags(self, self->from, 1, in, FI_DISCARD));
	EXPECT_EQ(-FI_EBADFLAGS, receive_with_flags(self, self->from, 1, in, FI_MULTI_RECV));
	EXPECT_EQ(-FI_EINVAL, fi_tsendv(self->sender.ep, (struct iovec[17]){ 0 }, NULL, 17,
					self->to, TAG, out));
}

TEST_F(pair, a_discarded_message_is_gone_and_its_send_completes)
{
	for (size_t size = 8; size <= LARGE; size *= LARGE / 8) {
		ASSERT_EQ(0, send_with_flags(self, size, out, FI_COMPLETION));
		EXPECT_EQ(size, peek_until_found(self, in, FI_DISCARD).len);
		EXPECT_EQ(0, cq_next(self->sender.cq).err);

		ASSERT_EQ(0, send_with_flags(self, size, out, FI_COMPLETION));
		ASSERT_EQ(0, peek_until_found(self, contexts, FI_CLAIM).err);
		ASSERT_EQ(0, receive_with_flags(self, 0, LARGE, contexts,
						FI_CLAIM | FI_DISCARD | FI_COMPLETION));
		EXPECT_EQ(0, cq_next(self->receiver.cq).err);
		EXPECT_EQ(0, cq_next(self->sender.cq).err);
	}
	ASSERT_EQ(0, receive_with_flags(self, self->from, 0, in, FI_PEEK | FI_COMPLETION));
	EXPECT_EQ(FI_ENOMSG, cq_next(self->receiver.cq).err);
	EXPECT_EQ(0, in[0]);
}

TEST_F(pair, a_list_of_buffers_is_gathered_and_scattered)
{
	const struct iovec from[] = { { out + 100, 3 }, { NULL, 0 }, { out + 103, LARGE / 2 } };
	const struct iovec to[] = { { in, 1000 }, { in + 2000, LARGE - 2000 } };
	const size_t rest = LARGE / 2 + 3 - 1000;

	ASSERT_EQ(0, fi_trecvv(self->receiver.ep, to, NULL, 2, self->from, TAG, 0, in));
	ASSERT_EQ(0, fi_tsendv(self->sender.ep, from, NULL, 3, self->to, TAG, out));
	EXPECT_EQ(1000 + rest, cq_next(self->receiver.cq).len);
	EXPECT_EQ((void *)out, cq_next(self->sender.cq).op_context);
	EXPECT_EQ(0, memcmp(in, out + 100, 1000));
	EXPECT_EQ(0, memcmp(in + 2000, out + 1100, rest));
	EXPECT_EQ(0, in[1000] | in[2000 + rest]);
}

/* The receiver is not polled, so its background thread alone can have placed the bytes. */
static bool is_in_place_when_delivered(FIXTURE_DATA(pair) * pair, size_t size)
{
	memset(in, 0, size);
	return !receive_with_flags(pair, pair->from, LARGE, in, 0) &&
	       !send_with_flags(pair, size, out, FI_DELIVERY_COMPLETE | FI_COMPLETION) &&
	       !cq_next(pair->sender.cq).err && node_holds(&pair->receiver, in, out, size);
}

TEST_F(pair, delivery_complete_means_that_the_bytes_are_in_place)
{
	for (size_t size = 1; size <= LARGE; size *= 32) {
		EXPECT_TRUE(is_in_place_when_delivered(self, size));
	}
	setenv("VICQP_SHM", "no", 1);
	node_close(&self->receiver);
	node_open(&self->receiver);
	self->to = node_insert(&self->sender, self->receiver.ep);
	self->from = node_insert(&self->receiver, self->sender.ep);
	for (size_t size = 1; size <= LARGE; size *= 32) {
		EXPECT_TRUE(is_in_place_when_delivered(self, size));
	}
	/* The first few earn the credit with which the rest are written without an offer. */
	for (int round = 0; round < 20; round++) {
		EXPECT_TRUE(is_in_place_when_delivered(self, LARGE / 2));
	}
}

TEST_F(pair, delivery_complete_needs_no_receive_but_a_live_peer)
{
	ASSERT_EQ(0, send_with_flags(self, 8, out, FI_DELIVERY_COMPLETE | FI_COMPLETION));
	EXPECT_EQ(0, cq_next(self->sender.cq).err);
	node_close(&self->receiver);
	ASSERT_EQ(0, send_with_flags(self, 8, out, FI_TRANSMIT_COMPLETE | FI_COMPLETION));
	EXPECT_EQ(FI_ECONNRESET, cq_next(self->sender.cq).err);
}

TEST_F(pair, match_complete_waits_for_the_receive)
{
	ASSERT_EQ(0, send_with_flags(self, 8, out, FI_MATCH_COMPLETE | FI_COMPLETION));
	ASSERT_EQ(0, peek_until_found(self, in, 0).err);
	EXPECT_TRUE(cq_is_empty(self->sender.cq));
	ASSERT_EQ(0, receive_with_flags(self, self->from, 8, in, 0));
	EXPECT_EQ((void *)out, cq_next(self->sender.cq).op_context);
}

TEST_F(pair, a_directed_receive_takes_only_its_sender)
{
	ASSERT_EQ(0, receive_with_flags(self, self->itself, 8, &contexts[0], FI_COMPLETION));
	ASSERT_EQ(0, receive_with_flags(self, self->from, 8, &contexts[1], FI_COMPLETION));
	ASSERT_EQ(0, fi_tinject(self->sender.ep, out, 8, self->to, TAG));
	EXPECT_EQ((void *)&contexts[1], cq_next(self->receiver.cq).op_context);
	ASSERT_EQ(0, fi_tinject(self->receiver.ep, out, 8, self->itself, TAG));
	EXPECT_EQ((void *)&contexts[0], cq_next(self->receiver.cq).op_context);
}

TEST_F(pair, a_peek_that_misses_is_an_error_entry)
{
	struct fi_cq_err_entry entry;

	ASSERT_EQ(0, receive_with_flags(self, self->from, 0, in, FI_PEEK | FI_COMPLETION));
	entry = cq_next(self->receiver.cq);
	EXPECT_EQ(FI_ENOMSG, entry.err);
	EXPECT_EQ((void *)in, entry.op_context);
}

TEST_F(pair, a_claim_is_found_by_its_context_alone)
{
	const size_t sizes[2] = { 100, LARGE };
	struct fi_cq_err_entry entry;

	for (int i = 0; i < 2; i++) {
		ASSERT_EQ(0, send_with_flags(self, sizes[i], NULL, FI_REMOTE_CQ_DATA));
		EXPECT_EQ(sizes[i], peek_until_found(self, in, 0).len);
		entry = peek_until_found(self, &contexts[i], FI_CLAIM);
		ASSERT_EQ(0, entry.err);
		EXPECT_EQ(sizes[i], entry.len);
		EXPECT_EQ(DATA, entry.data);
	}
	for (int i = 1; i >= 0; i--) {
		memset(in, 0, LARGE);
		ASSERT_EQ(0, receive_with_flags(self, 0, LARGE, &contexts[i],
						FI_CLAIM | FI_COMPLETION));
		entry = cq_next(self->receiver.cq);
		EXPECT_EQ((void *)&contexts[i], entry.op_context);
		EXPECT_EQ(sizes[i], entry.len);
		EXPECT_EQ(0, memcmp(in, out, sizes[i]));
		EXPECT_EQ(-FI_EINVAL, receive_with_flags(self, 0, LARGE, &contexts[i], FI_CLAIM));
	}
}

TEST_F(pair, closing_with_a_claimed_message_ends_its_send)
{
	ASSERT_EQ(0, send_with_flags(self, LARGE, out, FI_COMPLETION));
	ASSERT_EQ(0, peek_until_found(self, contexts, FI_CLAIM).err);
	node_close(&self->receiver);
	EXPECT_EQ(FI_ECONNRESET, cq_next(self->sender.cq).err);
}

/* An endpoint for RMA keeps the port open, so the sender hears of no goodbye. */
TEST_F(pair, closing_discards_a_claimed_message_if_the_port_stays)
{
	struct node windows;

	node_close(&self->sender);
	node_close(&self->receiver);
	node_open_for(&windows, FI_RMA);
	node_open(&self->receiver);
	node_open(&self->sender);
	self->to = node_insert(&self->sender, windows.ep);
	self->from = node_insert(&self->receiver, self->sender.ep);
	ASSERT_EQ(0, send_with_flags(self, LARGE, out, FI_COMPLETION));
	ASSERT_EQ(0, peek_until_found(self, contexts, FI_CLAIM).err);
	node_close(&self->receiver);
	EXPECT_EQ(0, cq_next(self->sender.cq).err);
	node_close(&windows);
}

TEST_F(pair, cancel_withdraws_only_the_receive_with_that_context)
{
	struct fi_cq_err_entry entry;

	for (int i = 0; i < 2; i++) {
		ASSERT_EQ(0, receive_with_flags(self, self->from, 8, &contexts[i], FI_COMPLETION));
	}
	ASSERT_EQ(0, fi_cancel(&self->receiver.ep->fid, &contexts[0]));
	entry = cq_next(self->receiver.cq);
	EXPECT_EQ(FI_ECANCELED, entry.err);
	EXPECT_EQ((void *)&contexts[0], entry.op_context);

	ASSERT_EQ(0, fi_tinject(self->sender.ep, out, 8, self->to, TAG));
	EXPECT_EQ((void *)&contexts[1], cq_next(self->receiver.cq).op_context);
	for (int i = 0; i < 2; i++) {
		EXPECT_EQ(-FI_ENOENT, fi_cancel(&self->receiver.ep->fid, &contexts[i]));
	}
}

TEST_F(pair, truncation_is_an_error_entry_even_with_no_completion_asked)
{
	for (size_t size = 16; size <= LARGE; size *= 256) {
		struct fi_cq_err_entry entry;

		ASSERT_EQ(0, receive_with_flags(self, FI_ADDR_UNSPEC, size / 2, in, 0));
		ASSERT_EQ(0, send_with_flags(self, size, NULL, FI_REMOTE_CQ_DATA));
		entry = cq_next(self->receiver.cq);
		EXPECT_EQ(FI_ETRUNC, entry.err);
		EXPECT_EQ(size / 2, entry.len);
		EXPECT_EQ(size / 2, entry.olen);
		EXPECT_EQ(DATA, entry.data);
		EXPECT_EQ(TAG, entry.tag);
		EXPECT_EQ(0, memcmp(in, out, size / 2));
		EXPECT_EQ(0, in[size / 2]);
	}
}

TEST_F(pair, selective_completion_reports_only_what_was_asked)
{
	const size_t sizes[] = { 8, 20000, 8 };

	for (int i = 0; i < 3; i++) {
		uint64_t flags = i == 2 ? FI_COMPLETION : 0;

		ASSERT_EQ(0, receive_with_flags(self, self->from, LARGE, in + i, flags));
		ASSERT_EQ(0, send_with_flags(self, sizes[i], out + i, flags));
	}
	EXPECT_EQ((void *)(in + 2), cq_next(self->receiver.cq).op_context);
	EXPECT_EQ((void *)(out + 2), cq_next(self->sender.cq).op_context);
	EXPECT_TRUE(cq_is_empty(self->receiver.cq));
	EXPECT_TRUE(cq_is_empty(self->sender.cq));
}

TEST_F(pair, a_queue_outgrows_its_size_and_keeps_its_order)
{
	const size_t count = 1000 * (size_t)CQ_SIZE;
	struct fi_cq_tagged_entry entries[CQ_SIZE];

	for (size_t i = 0; i < count; i++) {
		ASSERT_EQ(0,
			  fi_trecv(self->receiver.ep, in + i, 1, NULL, self->from, 0, 0, in + i));
		ASSERT_EQ(0, fi_tsend(self->sender.ep, out + i, 1, NULL, self->to, 0, out + i));
	}
	for (size_t i = 0; i < count; i++) {
		ASSERT_EQ((void *)(out + i), cq_next(self->sender.cq).op_context);
	}

	for (size_t done = 0; done < count;) {
		ssize_t taken = fi_cq_read(self->receiver.cq, entries, CQ_SIZE);

		ASSERT_TRUE(taken == -FI_EAGAIN || (taken > 0 && taken <= CQ_SIZE));
		for (ssize_t i = 0; i < taken; i++) {
			ASSERT_EQ((void *)(in + done++), entries[i].op_context);
		}
	}
	EXPECT_EQ(0, memcmp(in, out, count));
}

TEST_F(pair, a_sender_not_yet_inserted_is_heard_and_later_known)
{
	struct node stranger;
	fi_addr_t to;

	node_open(&stranger);
	to = node_insert(&stranger, self->receiver.ep);
	ASSERT_EQ(0, fi_tinject(stranger.ep, out, 1, to, TAG));
	ASSERT_EQ(0, fi_tsend(stranger.ep, out, LARGE, NULL, to, TAG, out));
	ASSERT_EQ(0, fi_tinject(stranger.ep, out, 3, to, TAG));

	for (int i = 0; i < 2; i++) {
		ASSERT_EQ(0, receive_with_flags(self, FI_ADDR_UNSPEC, LARGE, in, FI_COMPLETION));
		EXPECT_EQ(i ? LARGE : 1, cq_next(self->receiver.cq).len);
	}
	ASSERT_EQ(0, receive_with_flags(self, node_insert(&self->receiver, stranger.ep), LARGE, in,
					FI_COMPLETION));
	EXPECT_EQ(3, cq_next(self->receiver.cq).len);
	node_close(&stranger);
}

TEST_F(pair, closing_delivers_what_was_injected)
{
	const size_t sent = 8; /* as much as any receiver takes before it has posted a receive */

	for (size_t i = 0; i < sent; i++) {
		ASSERT_EQ(0, fi_tinject(self->sender.ep, out + i, 8192, self->to, TAG));
	}
	node_close(&self->sender);
	for (size_t i = 0; i < sent; i++) {
		ASSERT_EQ(0, receive_with_flags(self, self->from, LARGE, in, FI_COMPLETION));
		ASSERT_EQ(8192, cq_next(self->receiver.cq).len);
		ASSERT_EQ(0, memcmp(in, out + i, 8192));
	}
}

TEST_F(pair, a_peer_that_is_gone_gives_error_entries)
{
	struct fi_cq_err_entry entry;

	ASSERT_EQ(0, receive_with_flags(self, self->from, 8, in, FI_COMPLETION));
	node_close(&self->sender);
	entry = cq_next(self->receiver.cq);
	EXPECT_EQ(FI_ECONNRESET, entry.err);
	EXPECT_EQ((void *)in, entry.op_context);
	EXPECT_STREQ(strerror(ECONNRESET),
		     fi_cq_strerror(self->receiver.cq, entry.prov_errno, NULL, NULL, 0));

	ASSERT_EQ(0, fi_tsend(self->receiver.ep, out, 8, NULL, self->from, TAG, out));
	EXPECT_EQ(FI_ECONNRESET, cq_next(self->receiver.cq).err);

	/* These have no completion to carry it. */
	EXPECT_EQ(-FI_ECONNRESET, fi_tinject(self->receiver.ep, out, 8, self->from, TAG));
	EXPECT_EQ(-FI_ECONNRESET, receive_with_flags(self, self->from, 0, in, FI_PEEK));
}

TEST_HARNESS_MAIN
