// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* Registered memory, puts, gets and atomics. The target makes progress by its background thread. */
#include "kselftest_harness.h"
#include "node.h"

#include <pthread.h>
#include <rdma/fi_atomic.h>
#include <rdma/fi_rma.h>

#define CAPS (FI_MSG | FI_RMA | FI_ATOMIC | FI_RMA_EVENT)
#define BOTH_WAYS (FI_REMOTE_READ | FI_REMOTE_WRITE)
#define LARGE (1 << 20)

static char out[LARGE], in[LARGE];
static union {
	char bytes[LARGE + 8];
	int32_t numbers[4];
} memory;

FIXTURE(rma)
{
	struct node origin;
	struct node target;
	struct fid_cntr *writes;
	struct fid_cntr *reads;
	struct fid_cntr *written;
	struct fid_mr *region;
	uint64_t key;
	fi_addr_t to;
};

static int expose(const struct node *node, uint64_t access, uint64_t key, struct fid_mr **region)
{
	return fi_mr_reg(node->domain, &memory, sizeof(memory), access, 0, key, 0, region, NULL);
}

/* The memory is registered before the endpoint is enabled. */
FIXTURE_SETUP(rma)
{
	fill_pattern(out, sizeof(out));
	node_create(&self->origin, hints_for(CAPS), FI_CQ_FORMAT_TAGGED);
	self->writes = node_count(&self->origin, &self->origin.ep->fid, FI_WRITE);
	self->reads = node_count(&self->origin, &self->origin.ep->fid, FI_READ);
	node_enable(&self->origin);
	node_create(&self->target, hints_for(CAPS), FI_CQ_FORMAT_TAGGED);
	ASSERT_EQ(0, expose(&self->target, BOTH_WAYS, 0, &self->region));
	self->written = node_count(&self->target, &self->target.ep->fid, FI_REMOTE_WRITE);
	node_enable(&self->target);
	self->key = fi_mr_key(self->region);
	self->to = node_insert(&self->origin, self->target.ep);
}

FIXTURE_TEARDOWN(rma)
{
	EXPECT_EQ(0, fi_close(&self->region->fid));
	node_close(&self->origin);
	node_close(&self->target);
}

/* The error of a put of 8 bytes. */
static int put(const struct node *origin, fi_addr_t to, uint64_t offset, uint64_t key)
{
	ssize_t error = fi_write(origin->ep, out, 8, NULL, to, offset, key, NULL);

	return error ? (int)error : cq_next(origin->cq).err;
}

TEST_F(rma, a_put_is_in_place_when_it_completes_and_a_get_brings_it_back)
{
	struct fid_ep *ep = self->origin.ep;

	for (size_t size = 1; size <= LARGE; size *= 32) {
		struct fi_cq_err_entry entry;

		ASSERT_EQ(0, fi_write(ep, out, size, NULL, self->to, 3, self->key, out));
		entry = cq_next(self->origin.cq);
		EXPECT_EQ(FI_RMA | FI_WRITE, entry.flags);
		EXPECT_EQ((void *)out, entry.op_context);
		EXPECT_TRUE(node_holds(&self->target, memory.bytes + 3, out, size));
		EXPECT_TRUE(node_holds(&self->target, memory.bytes + 2, "", 1));
		EXPECT_TRUE(node_holds(&self->target, memory.bytes + 3 + size, "", 1));

		ASSERT_EQ(0, fi_read(ep, in, size, NULL, self->to, 3, self->key, in));
		EXPECT_EQ(FI_RMA | FI_READ, cq_next(self->origin.cq).flags);
		EXPECT_EQ(0, memcmp(in, out, size));
	}
	EXPECT_EQ(5, fi_cntr_read(self->writes));
	EXPECT_EQ(5, fi_cntr_read(self->reads));
	EXPECT_EQ(5, fi_cntr_read(self->written));
}

/* MPICH's flush depends on it. */
TEST_F(rma, an_inject_is_counted_only_once_it_is_in_place)
{
	memcpy(in, out, 8192);
	EXPECT_EQ(-FI_EMSGSIZE,
		  fi_inject_write(self->origin.ep, in, 65537, self->to, 0, self->key));
	ASSERT_EQ(0, fi_inject_write(self->origin.ep, in, 8192, self->to, 0, self->key));
	memset(in, 0, 8192);
	ASSERT_EQ(0, fi_cntr_wait(self->writes, 1, -1));
	EXPECT_TRUE(node_holds(&self->target, memory.bytes, out, 8192));
	EXPECT_TRUE(cq_is_empty(self->origin.cq));
}

TEST_F(rma, lists_of_buffers_keep_the_order_of_accesses)
{
	const struct iovec from[] = { { out + 500, 7 }, { out, 100000 } };
	const struct iovec to[] = { { in + 100000, 7 }, { in, 100000 } };

	ASSERT_EQ(0, fi_writev(self->origin.ep, from, NULL, 2, self->to, 0, self->key, NULL));
	ASSERT_EQ(0, fi_readv(self->origin.ep, to, NULL, 2, self->to, 0, self->key, NULL));
	ASSERT_EQ(0, fi_cntr_wait(self->reads, 1, -1));
	EXPECT_EQ(0, memcmp(in, out, 100000));
	EXPECT_EQ(0, memcmp(in + 100000, out + 500, 7));
}

TEST_F(rma, data_with_a_put_reaches_the_target_after_the_bytes)
{
	struct fi_cq_tagged_entry entry;

	ASSERT_EQ(0,
		  fi_writedata(self->origin.ep, out, LARGE, NULL, 42, self->to, 0, self->key, out));
	ASSERT_EQ(1, fi_cq_sread(self->target.cq, &entry, 1, NULL, -1));
	EXPECT_EQ(FI_RMA | FI_REMOTE_WRITE | FI_REMOTE_CQ_DATA, entry.flags);
	EXPECT_EQ(42, entry.data);
	EXPECT_EQ(LARGE, entry.len);
	EXPECT_EQ(0, memcmp(memory.bytes, out, LARGE));
}

TEST_F(rma, an_inject_may_carry_data)
{
	struct fi_cq_tagged_entry entry;

	ASSERT_EQ(0, fi_inject_writedata(self->origin.ep, out, 100, 42, self->to, 1, self->key));
	ASSERT_EQ(1, fi_cq_sread(self->target.cq, &entry, 1, NULL, -1));
	EXPECT_EQ(42, entry.data);
	EXPECT_EQ(100, entry.len);
	EXPECT_TRUE(node_holds(&self->target, memory.bytes + 1, out, 100));
	ASSERT_EQ(0, fi_cntr_wait(self->writes, 1, -1));
	EXPECT_TRUE(cq_is_empty(self->origin.cq));
}

TEST_F(rma, a_described_put_needs_one_remote_buffer_that_is_large_enough)
{
	struct fi_rma_iov remote[2] = { { 5, 99, self->key } };
	struct fi_msg_rma message = { .msg_iov = &(struct iovec){ out, 100 },
				      .iov_count = 1,
				      .addr = self->to,
				      .rma_iov = remote,
				      .rma_iov_count = 1,
				      .context = out };

	EXPECT_EQ(-FI_EINVAL, fi_writemsg(self->origin.ep, &message, FI_COMPLETION));
	remote[0].len = 100;
	ASSERT_EQ(0, fi_writemsg(self->origin.ep, &message, FI_COMPLETION));
	EXPECT_EQ((void *)out, cq_next(self->origin.cq).op_context);
	EXPECT_TRUE(node_holds(&self->target, memory.bytes + 5, out, 100));
	message.rma_iov_count = 2;
	EXPECT_EQ(-FI_EINVAL, fi_writemsg(self->origin.ep, &message, FI_COMPLETION));
	EXPECT_EQ(-FI_EINVAL, fi_writev(self->origin.ep, (struct iovec[17]){ 0 }, NULL, 17,
					self->to, 0, self->key, NULL));
}

TEST_F(rma, every_way_to_register_takes_one_buffer)
{
	const struct iovec parts[] = { { memory.bytes + 8, 8 }, { memory.bytes + 32, 8 } };
	struct fi_mr_attr attr = {
		.mr_iov = &parts[1], .iov_count = 1, .access = FI_REMOTE_WRITE, .context = in
	};
	struct fid_domain *domain = self->target.domain;
	struct fid_mr *regions[2];

	EXPECT_EQ(-FI_EINVAL, fi_mr_regv(domain, parts, 2, BOTH_WAYS, 0, 0, 0, regions, NULL));
	ASSERT_EQ(0, fi_mr_regv(domain, parts, 1, BOTH_WAYS, 0, 0, 0, &regions[0], in));
	EXPECT_EQ(-FI_EBADFLAGS, fi_mr_regattr(domain, &attr, FI_RMA_PMEM, &regions[1]));
	ASSERT_EQ(0, fi_mr_regattr(domain, &attr, 0, &regions[1]));
	for (int i = 0; i < 2; i++) {
		EXPECT_EQ((void *)in, regions[i]->fid.context);
		EXPECT_EQ(0, fi_mr_enable(regions[i]));
		EXPECT_EQ(0, put(&self->origin, self->to, 0, fi_mr_key(regions[i])));
		EXPECT_TRUE(node_holds(&self->target, parts[i].iov_base, out, 8));
		EXPECT_EQ(FI_EACCES, put(&self->origin, self->to, 1, fi_mr_key(regions[i])));
		EXPECT_EQ(0, fi_close(&regions[i]->fid));
	}
	attr.auth_key = (uint8_t *)out;
	attr.auth_key_size = 8;
	EXPECT_EQ(-FI_EINVAL, fi_mr_regattr(domain, &attr, 0, regions));
}

TEST_F(rma, memory_outlives_an_endpoint_and_is_served_by_the_next)
{
	struct node *target = &self->target;

	ASSERT_EQ(0, fi_close(&target->ep->fid));
	ASSERT_EQ(0, fi_endpoint(target->domain, target->info, &target->ep, NULL));
	node_enable(target);
	EXPECT_EQ(0, put(&self->origin, node_insert(&self->origin, target->ep), 0, self->key));
	EXPECT_TRUE(node_holds(target, memory.bytes, out, 8));
}

TEST_F(rma, a_checkpoint_component_sees_an_inject_once)
{
	char folder[] = "/run/tmp/trace-XXXXXX", command[128];
	struct fid_cntr *writes;
	struct node traced;

	ASSERT_NE(NULL, mkdtemp(folder));
	setenv("VICQP_CRCP", "trace", 1);
	setenv("VICQP_TRACE_DIR", folder, 1);
	node_create(&traced, hints_for(CAPS), FI_CQ_FORMAT_TAGGED);
	writes = node_count(&traced, &traced.ep->fid, FI_WRITE);
	node_enable(&traced);
	ASSERT_EQ(0, fi_inject_write(traced.ep, out, 77, node_insert(&traced, self->target.ep), 0,
				     self->key));
	ASSERT_EQ(0, fi_cntr_wait(writes, 1, -1));
	EXPECT_TRUE(node_holds(&self->target, memory.bytes, out, 77));
	node_close(&traced);
	snprintf(command, sizeof(command), "test $(grep -c 'transport_put.*\"size\":77' %s/*) = 1",
		 folder);
	EXPECT_EQ(0, system(command));
}

TEST_F(rma, a_refused_access_is_an_error_entry_and_touches_nothing)
{
	struct fid_mr *readable;
	uint64_t key;

	ASSERT_EQ(0, expose(&self->target, FI_REMOTE_READ, 0, &readable));
	key = fi_mr_key(readable);
	EXPECT_EQ(FI_EACCES, put(&self->origin, self->to, 0, key));
	ASSERT_EQ(0, fi_close(&readable->fid));
	EXPECT_EQ(FI_ENOKEY, put(&self->origin, self->to, 0, key));
	EXPECT_EQ(FI_EACCES, put(&self->origin, self->to, sizeof(memory) - 7, self->key));
	EXPECT_EQ(-FI_EINVAL, put(&self->origin, self->to + 1, 0, self->key));
	EXPECT_EQ(3, fi_cntr_readerr(self->writes));
	EXPECT_EQ(0, memory.bytes[0] | memory.bytes[sizeof(memory) - 1]);
}

TEST_F(rma, an_error_that_a_counter_shows_can_be_read_at_once)
{
	const struct fi_msg silent = { .msg_iov = &(struct iovec){ in, 1 },
				       .iov_count = 1,
				       .addr = node_insert(&self->origin, self->origin.ep) };
	struct fi_cq_err_entry entry = { 0 };

	ASSERT_EQ(0, fi_recvmsg(self->origin.ep, &silent, 0));
	ASSERT_EQ(0, fi_inject(self->origin.ep, out, 1, silent.addr));
	ASSERT_EQ(0, fi_write(self->origin.ep, out, 8, NULL, silent.addr, 0, self->key, out));
	ASSERT_EQ(-FI_EAVAIL, fi_cntr_wait(self->writes, 1, -1));
	ASSERT_EQ(1, fi_cq_readerr(self->origin.cq, &entry, 0));
	EXPECT_EQ(FI_ENOKEY, entry.err);
	EXPECT_EQ((void *)out, entry.op_context);
}

TEST_F(rma, a_program_may_choose_keys_and_count_the_writes_to_one_region)
{
	struct fi_info *hints = hints_for(CAPS);
	struct fid_mr *region, *again;
	struct fid_cntr *written;
	struct node node;

	hints->domain_attr->mr_mode = 0;
	node_create(&node, hints, FI_CQ_FORMAT_TAGGED);
	node_enable(&node);
	ASSERT_EQ(0, expose(&node, BOTH_WAYS, 7, &region));
	EXPECT_EQ(-FI_ENOKEY, expose(&node, BOTH_WAYS, 7, &again));
	EXPECT_EQ(-FI_EKEYREJECTED, expose(&node, BOTH_WAYS, FI_KEY_NOTAVAIL, &again));
	written = node_count(&node, &region->fid, FI_REMOTE_WRITE);
	EXPECT_EQ(0, put(&self->origin, node_insert(&self->origin, node.ep), 0, 7));
	EXPECT_EQ(0, fi_cntr_wait(written, 1, -1));
	EXPECT_EQ(-FI_EBUSY, fi_close(&written->fid));
	EXPECT_EQ(0, fi_close(&region->fid));
	node_close(&node);
}

TEST_F(rma, a_key_may_travel_in_its_raw_form)
{
	uint64_t base = 1, key;
	uint8_t raw[8];
	size_t size = 1;

	ASSERT_EQ(-FI_ETOOSMALL, fi_mr_raw_attr(self->region, &base, raw, &size, 0));
	ASSERT_EQ(sizeof(raw), size);
	ASSERT_EQ(0, fi_mr_raw_attr(self->region, &base, raw, &size, 0));
	EXPECT_EQ(-FI_EINVAL, fi_mr_map_raw(self->origin.domain, base, raw, 4, &key, 0));
	ASSERT_EQ(0, fi_mr_map_raw(self->origin.domain, base, raw, size, &key, 0));
	EXPECT_EQ(0, put(&self->origin, self->to, base, key));
	EXPECT_TRUE(node_holds(&self->target, memory.bytes, out, 8));
	EXPECT_EQ(0, fi_mr_unmap_key(self->origin.domain, key));
}

TEST_F(rma, the_three_families_of_atomics_apply_in_order)
{
	const int32_t operands[3] = { 5, -6, 7 }, comparands[3] = { 10, 0, 14 };
	int32_t fetched[4] = { 0 }, swapped[3], last[3];
	struct fi_ioc apart[] = { { &fetched[0], 1 }, { &fetched[2], 2 } };
	struct fid_ep *ep = self->origin.ep;

	ASSERT_EQ(0, fi_inject_atomic(ep, operands, 3, self->to, 4, self->key, FI_INT32, FI_SUM));
	ASSERT_EQ(0, fi_fetch_atomicv(ep, &(struct fi_ioc){ (void *)operands, 3 }, NULL, 1, apart,
				      NULL, 2, self->to, 4, self->key, FI_INT32, FI_SUM, NULL));
	ASSERT_EQ(0, fi_compare_atomic(ep, operands, 3, NULL, comparands, NULL, swapped, NULL,
				       self->to, 4, self->key, FI_INT32, FI_CSWAP, NULL));
	ASSERT_EQ(0, fi_fetch_atomic(ep, NULL, 3, NULL, last, NULL, self->to, 4, self->key,
				     FI_INT32, FI_ATOMIC_READ, NULL));
	ASSERT_EQ(0, fi_cntr_wait(self->reads, 3, -1));
	EXPECT_EQ(FI_ATOMIC | FI_READ, cq_next(self->origin.cq).flags);
	EXPECT_EQ(0, memcmp(fetched, (int32_t[]){ 5, 0, -6, 7 }, sizeof(fetched)));
	EXPECT_EQ(0, memcmp(swapped, (int32_t[]){ 10, -12, 14 }, sizeof(swapped)));
	EXPECT_EQ(0, memcmp(last, (int32_t[]){ 5, -12, 7 }, sizeof(last)));
	EXPECT_TRUE(node_holds(&self->target, memory.numbers, (int32_t[]){ 0, 5, -12, 7 },
			       sizeof(memory.numbers)));
}

TEST_F(rma, only_atomics_that_work_are_called_valid)
{
	struct fid_ep *ep = self->origin.ep;
	struct fi_atomic_attr attr;
	size_t count;

	ASSERT_EQ(0, fi_query_atomic(self->origin.domain, FI_DOUBLE, FI_MAX, &attr, 0));
	EXPECT_EQ(8, attr.size);
	EXPECT_EQ(-FI_EMSGSIZE, fi_atomic(ep, out, attr.count + 1, NULL, self->to, 0, self->key,
					  FI_DOUBLE, FI_MAX, NULL));
	EXPECT_EQ(0, fi_atomic(ep, out, attr.count, NULL, self->to, 0, self->key, FI_DOUBLE, FI_MAX,
			       NULL));
	EXPECT_EQ(0, cq_next(self->origin.cq).err);
	EXPECT_EQ(-FI_EOPNOTSUPP, fi_atomicvalid(ep, FI_DOUBLE, FI_BOR, &count));
	EXPECT_EQ(-FI_EOPNOTSUPP, fi_atomicvalid(ep, FI_LONG_DOUBLE, FI_SUM, &count));
	EXPECT_EQ(-FI_EOPNOTSUPP, fi_atomicvalid(ep, FI_INT8, FI_ATOMIC_READ, &count));
	EXPECT_EQ(-FI_EOPNOTSUPP, fi_fetch_atomicvalid(ep, FI_INT8, FI_CSWAP, &count));
	EXPECT_EQ(-FI_EOPNOTSUPP, fi_compare_atomicvalid(ep, FI_INT8, FI_SUM, &count));
}

TEST_F(rma, an_atomic_with_bad_flags_or_too_few_comparands_is_refused)
{
	const struct fi_ioc two = { out, 2 }, one = { out, 1 };
	struct fid_domain *domain = self->origin.domain;
	struct fi_ioc results = { in, 2 };
	struct fi_atomic_attr attr;

	EXPECT_EQ(0, fi_query_atomic(domain, FI_INT32, FI_SUM, &attr, FI_FETCH_ATOMIC));
	EXPECT_EQ(-FI_EOPNOTSUPP, fi_query_atomic(domain, FI_INT32, FI_SUM, &attr, FI_TAGGED));
	EXPECT_EQ(-FI_EBADFLAGS, fi_query_atomic(domain, FI_INT32, FI_SUM, &attr,
						 FI_FETCH_ATOMIC | FI_COMPARE_ATOMIC));
	EXPECT_EQ(-FI_EINVAL,
		  fi_compare_atomicv(self->origin.ep, &two, NULL, 1, &one, NULL, 1, &results, NULL,
				     1, self->to, 0, self->key, FI_INT32, FI_CSWAP, NULL));
}

static void *close_node(void *node)
{
	node_close(node);
	return NULL;
}

/* A program's last send races with the close of its receiver. Here a large send prolongs that. */
TEST_F(rma, a_peer_that_is_closing_refuses_accesses_but_fails_no_delivery)
{
	struct fi_msg last = { .context = out };
	struct node leaver;
	pthread_t thread;

	setenv("VICQP_SHM", "no", 1);
	node_open_for(&leaver, CAPS);
	last.addr = node_insert(&self->origin, leaver.ep);
	ASSERT_EQ(0, fi_send(leaver.ep, out, LARGE, NULL, node_insert(&leaver, self->origin.ep),
			     NULL));
	ASSERT_EQ(0, pthread_create(&thread, NULL, close_node, &leaver));
	while (put(&self->origin, last.addr, 0, 0) == FI_ENOKEY)
		;
	EXPECT_EQ(FI_ECONNRESET, put(&self->origin, last.addr, 0, 0));
	ASSERT_EQ(0, fi_sendmsg(self->origin.ep, &last, FI_TRANSMIT_COMPLETE | FI_COMPLETION));
	EXPECT_EQ(0, cq_next(self->origin.cq).err);
	ASSERT_EQ(0, fi_recv(self->origin.ep, in, LARGE, NULL, FI_ADDR_UNSPEC, in));
	EXPECT_EQ(LARGE, cq_next(self->origin.cq).len);
	EXPECT_EQ(0, pthread_join(thread, NULL));
}

/* As under Open MPI. */
TEST_F(rma, windows_outlive_the_messages_that_shared_their_port)
{
	char names[2][FI_NAME_MAX];
	struct node messages, windows;
	size_t size = FI_NAME_MAX;
	struct fid_mr *region;
	fi_addr_t to;

	node_open_for(&windows, FI_RMA);
	node_open_for(&messages, FI_MSG);
	ASSERT_EQ(0, fi_getname(&messages.ep->fid, names[0], &size));
	ASSERT_EQ(0, fi_getname(&windows.ep->fid, names[1], &size));
	EXPECT_EQ(0, memcmp(names[0], names[1], size));
	ASSERT_EQ(0, expose(&windows, BOTH_WAYS, 0, &region));
	to = node_insert(&self->origin, windows.ep);

	/* Neither a receive that is left, nor a send that nobody will take, holds up the close. */
	ASSERT_EQ(0, fi_trecv(messages.ep, in, 8, NULL, FI_ADDR_UNSPEC, 1, 0, NULL));
	ASSERT_EQ(0, fi_send(messages.ep, out, LARGE, NULL, node_insert(&messages, messages.ep),
			     NULL));
	node_close(&messages);
	ASSERT_EQ(0, fi_tinject(self->origin.ep, out, 8, to, 1));
	EXPECT_EQ(0, put(&self->origin, to, 0, fi_mr_key(region)));
	EXPECT_TRUE(node_holds(&windows, memory.bytes, out, 8));
	EXPECT_EQ(0, in[0]);
	EXPECT_EQ(0, fi_close(&region->fid));
	node_close(&windows);
}

TEST_HARNESS_MAIN
