// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* What the provider claims, and how its objects are opened, bound and closed. */
#include "kselftest_harness.h"
#include "node.h"

#include <poll.h>
#include <rdma/fi_atomic.h>
#include <rdma/fi_rma.h>

/* Frees @hints. */
static int ask(struct fi_info *hints)
{
	struct fi_info *info = NULL;
	int error = fi_getinfo(API_VERSION, NULL, NULL, 0, hints, &info);

	fi_freeinfo(info);
	fi_freeinfo(hints);
	return error;
}

#define EXPECT_REFUSED(field, value)                                                  \
	do {                                                                          \
		struct fi_info *hints = mpi_hints();                                  \
                                                                                      \
		hints->field = (value);                                               \
		EXPECT_EQ(-FI_ENODATA, ask(hints)) TH_LOG("%s = %s", #field, #value); \
	} while (0)

TEST(open_mpi_gets_one_offer_with_all_that_it_needs)
{
	struct fi_info *hints = mpi_hints(), *info;

	ASSERT_EQ(0, fi_getinfo(API_VERSION, NULL, NULL, 0, hints, &info));
	EXPECT_EQ(NULL, info->next);
	EXPECT_STREQ("vicqp", info->fabric_attr->prov_name);
	EXPECT_EQ(hints->caps | FI_SEND | FI_RECV, info->caps);
	EXPECT_EQ(0, info->mode);
	EXPECT_EQ(FI_THREAD_DOMAIN, info->domain_attr->threading);
	EXPECT_EQ(8, info->domain_attr->cq_data_size);
	EXPECT_EQ(8192, info->tx_attr->inject_size);
	EXPECT_EQ(1, info->ep_attr->mem_tag_format >> 62);
	EXPECT_GT(info->ep_attr->max_msg_size, UINT32_MAX);
	fi_freeinfo(info);

	hints->domain_attr->threading = FI_THREAD_SAFE;
	EXPECT_EQ(0, ask(hints));
}

TEST(hints_for_what_does_not_work_are_refused)
{
	EXPECT_REFUSED(caps, FI_TAGGED | FI_TRIGGER);
	EXPECT_REFUSED(caps, FI_RMA | FI_FENCE);
	EXPECT_REFUSED(caps, FI_COLLECTIVE);
	EXPECT_REFUSED(caps, FI_MSG | FI_SOURCE | FI_SOURCE_ERR);
	EXPECT_REFUSED(caps, FI_TAGGED | FI_HMEM);
	EXPECT_REFUSED(addr_format, FI_SOCKADDR_IN);
	EXPECT_REFUSED(ep_attr->type, FI_EP_DGRAM);
	EXPECT_REFUSED(ep_attr->type, FI_EP_MSG);
	EXPECT_REFUSED(ep_attr->tx_ctx_cnt, 2);
	EXPECT_REFUSED(tx_attr->inject_size, 65537);
	EXPECT_REFUSED(tx_attr->iov_limit, 17);
	EXPECT_REFUSED(tx_attr->rma_iov_limit, 2);
	EXPECT_REFUSED(tx_attr->msg_order, FI_ORDER_SAW);
	EXPECT_REFUSED(tx_attr->op_flags, FI_COMMIT_COMPLETE);
	EXPECT_REFUSED(domain_attr->mr_mode, FI_MR_BASIC);
	EXPECT_REFUSED(rx_attr->comp_order, FI_ORDER_STRICT);
	EXPECT_REFUSED(domain_attr->cq_data_size, 9);
	EXPECT_REFUSED(domain_attr->data_progress, FI_PROGRESS_AUTO);
	EXPECT_REFUSED(domain_attr->tx_ctx_cnt, 1025);
	EXPECT_REFUSED(domain_attr->rx_ctx_cnt, 1025);
	EXPECT_REFUSED(domain_attr->max_err_data, 1);
	EXPECT_REFUSED(domain_attr->tclass, FI_TC_LOW_LATENCY);
	EXPECT_REFUSED(tx_attr->tclass, fi_tc_dscp_set(46));
}

/* MPICH chooses what to use from this. */
TEST(with_no_wishes_everything_is_listed)
{
	const uint64_t caps = FI_MSG | FI_TAGGED | FI_RMA | FI_ATOMIC | FI_MULTI_RECV |
			      FI_DIRECTED_RECV | FI_SOURCE;
	struct fi_info *all, *info;

	ASSERT_EQ(0, fi_getinfo(fi_version(), NULL, NULL, 0, NULL, &all));
	for (info = all; info && strcmp(info->fabric_attr->prov_name, "vicqp") != 0;)
		info = info->next;
	ASSERT_NE(NULL, info);
	EXPECT_EQ(caps, info->caps & caps);
	EXPECT_EQ(FI_MR_PROV_KEY, info->domain_attr->mr_mode);
	EXPECT_EQ(FI_NAME_MAX, info->src_addrlen);
	EXPECT_EQ(SIZE_MAX, info->ep_attr->max_order_raw_size & info->ep_attr->max_order_war_size &
				    info->ep_attr->max_order_waw_size);
	EXPECT_EQ(0, ask(fi_dupinfo(info)));
	EXPECT_EQ(FI_AV_TABLE, info->domain_attr->av_type);
	fi_freeinfo(all);
}

TEST(libfabric_lists_the_settings_under_names_that_work)
{
	struct fi_param *parameters;
	struct fid_ep *endpoint;
	struct node node;
	int count, found = 0;

	ASSERT_EQ(0, fi_getparams(&parameters, &count));
	for (int i = 0; i < count; i++)
		found += strcmp(parameters[i].name, "FI_VICQP_TIMEOUT") == 0;
	fi_freeparams(parameters);
	EXPECT_EQ(1, found);

	node_open(&node);
	setenv("FI_VICQP_TIMEOUT", "soon", 1);
	EXPECT_EQ(-FI_EINVAL, fi_endpoint(node.domain, node.info, &endpoint, NULL));
	setenv("VICQP_TIMEOUT", "1min", 1);
	ASSERT_EQ(0, fi_endpoint(node.domain, node.info, &endpoint, NULL));
	EXPECT_EQ(0, fi_close(&endpoint->fid));
	node_close(&node);
}

TEST(an_event_queue_gives_back_what_is_written)
{
	struct fi_eq_attr attr = { .flags = FI_WRITE, .wait_obj = FI_WAIT_FD };
	struct pollfd ready = { .events = POLLIN };
	struct fid_eq *events;
	struct node node;
	uint32_t event;
	char text[8];

	node_open(&node);
	ASSERT_EQ(0, fi_eq_open(node.fabric, &attr, &events, NULL));
	ASSERT_EQ(0, fi_control(&events->fid, FI_GETWAIT, &ready.fd));
	ASSERT_EQ(6, fi_eq_write(events, FI_NOTIFY, "hello", 6, 0));
	EXPECT_EQ(-FI_EBADFLAGS, fi_eq_read(events, &event, text, 5, FI_CLAIM));
	EXPECT_EQ(-FI_ETOOSMALL, fi_eq_read(events, &event, text, 5, 0));
	EXPECT_EQ(6, fi_eq_read(events, &event, text, sizeof(text), FI_PEEK));
	EXPECT_EQ(1, poll(&ready, 1, 0));
	EXPECT_EQ(6, fi_eq_sread(events, &event, text, sizeof(text), -1, 0));
	EXPECT_STREQ("hello", text);
	EXPECT_EQ(0, poll(&ready, 1, 0));
	EXPECT_EQ(-FI_EAGAIN, fi_eq_read(events, &event, text, sizeof(text), 0));
	EXPECT_EQ(-FI_EAGAIN, fi_eq_sread(events, &event, text, sizeof(text), 1, 0));
	EXPECT_EQ(0, fi_close(&events->fid));
	node_close(&node);
}

TEST(an_event_queue_may_be_waited_on_only_while_it_is_empty)
{
	struct fi_eq_attr attr = { .flags = FI_WRITE, .wait_obj = FI_WAIT_FD };
	struct fi_eq_err_entry error = { 0 };
	struct fid_eq *events;
	struct fid *fids[2];
	struct node node;
	char text[5];

	node_open(&node);
	ASSERT_EQ(0, fi_eq_open(node.fabric, &attr, &events, NULL));
	fids[0] = &events->fid;
	fids[1] = &node.cq->fid;
	EXPECT_EQ(0, fi_trywait(node.fabric, fids, 1));
	EXPECT_EQ(-FI_EINVAL, fi_trywait(node.fabric, fids, 2));
	ASSERT_EQ(7, fi_eq_write(events, FI_NOTIFY, "unread", 7, 0));
	EXPECT_EQ(-FI_EAGAIN, fi_trywait(node.fabric, fids, 1));

	EXPECT_EQ(-FI_EAGAIN, fi_eq_readerr(events, &error, 0));
	EXPECT_STREQ(fi_strerror(FI_ETRUNC), fi_eq_strerror(events, FI_ETRUNC, NULL, NULL, 0));
	EXPECT_STREQ("Trun", fi_eq_strerror(events, FI_ETRUNC, NULL, text, sizeof(text)));
	EXPECT_STREQ("Trun", text);
	EXPECT_EQ(0, fi_close(&events->fid));
	node_close(&node);
}

TEST(the_one_option_of_an_endpoint_reads_back)
{
	const int level = FI_OPT_ENDPOINT, name = FI_OPT_MIN_MULTI_RECV;
	size_t value = 1234, found = 0, size = 1;
	struct node node;
	struct fid *fid;

	node_open_for(&node, FI_MSG | FI_MULTI_RECV);
	fid = &node.ep->fid;
	ASSERT_EQ(0, fi_setopt(fid, level, name, &value, sizeof(value)));
	EXPECT_EQ(-FI_EINVAL, fi_setopt(fid, level, name, &found, 1));
	EXPECT_EQ(-FI_ENOPROTOOPT, fi_setopt(fid, level, FI_OPT_CM_DATA_SIZE, &found, 8));
	EXPECT_EQ(-FI_ENOPROTOOPT, fi_getopt(fid, level, FI_OPT_CM_DATA_SIZE, &found, &size));
	EXPECT_EQ(-FI_ETOOSMALL, fi_getopt(fid, level, name, &found, &size));
	EXPECT_EQ(0, found);
	ASSERT_EQ(sizeof(found), size);
	EXPECT_EQ(0, fi_getopt(fid, level, name, &found, &size));
	EXPECT_EQ(value, found);
	node_close(&node);
}

TEST(what_is_left_open_gets_a_default_and_a_foreign_offer_is_refused)
{
	struct fi_av_attr av_attr = { .type = FI_AV_UNSPEC };
	struct fi_cq_attr cq_attr = { .format = FI_CQ_FORMAT_UNSPEC };
	struct fid_domain *domain;
	struct fid_ep *endpoint;
	struct fid_av *av;
	struct fid_cq *cq;
	struct node node;

	node_open(&node);
	ASSERT_EQ(0, fi_av_open(node.domain, &av_attr, &av, NULL));
	EXPECT_EQ(FI_AV_TABLE, av_attr.type);
	ASSERT_EQ(0, fi_cq_open(node.domain, &cq_attr, &cq, NULL));
	EXPECT_EQ(FI_CQ_FORMAT_CONTEXT, cq_attr.format);
	node.info->ep_attr->type = FI_EP_MSG;
	EXPECT_EQ(-FI_EINVAL, fi_domain(node.fabric, node.info, &domain, NULL));
	EXPECT_EQ(-FI_EINVAL, fi_endpoint(node.domain, node.info, &endpoint, NULL));
	EXPECT_EQ(0, fi_close(&av->fid));
	EXPECT_EQ(0, fi_close(&cq->fid));
	node_close(&node);
}

TEST(unsupported_operations_say_so)
{
	struct fi_cq_attr waitable = { .wait_obj = FI_WAIT_FD };
	struct fid_cq *cq;
	struct node node;
	size_t count;

	node_open(&node);
	EXPECT_EQ(-FI_ENOSYS, fi_read(node.ep, NULL, 0, NULL, 0, 0, 0, NULL));
	EXPECT_EQ(-FI_ENOSYS, fi_compare_atomicvalid(node.ep, FI_UINT64, FI_CSWAP, &count));
	EXPECT_EQ(-FI_ENOSYS, fi_cq_open(node.domain, &waitable, &cq, NULL));
	EXPECT_EQ(-FI_ENOSYS, fi_shutdown(node.ep, 0));
	node_close(&node);
}

TEST(flags_that_would_have_no_effect_are_refused)
{
	const struct fi_msg_rma get = { .rma_iov = &(struct fi_rma_iov){ 0 }, .rma_iov_count = 1 };
	struct fi_cq_attr cq_attr = { .flags = FI_PEER };
	struct fi_eq_attr eq_attr = { .flags = FI_PEER };
	struct fid_eq *events;
	struct fid_cq *cq;
	struct node node;

	node_open_for(&node, FI_RMA);
	node_insert(&node, node.ep);
	EXPECT_EQ(-FI_EBADFLAGS, fi_readmsg(node.ep, &get, FI_REMOTE_CQ_DATA));
	EXPECT_EQ(-FI_EBADFLAGS, fi_cq_open(node.domain, &cq_attr, &cq, NULL));
	EXPECT_EQ(-FI_EBADFLAGS, fi_eq_open(node.fabric, &eq_attr, &events, NULL));
	node_close(&node);
}

TEST(an_endpoint_works_only_once_bound_and_enabled)
{
	struct node node;

	node_create(&node, mpi_hints(), FI_CQ_FORMAT_TAGGED);
	EXPECT_EQ(-FI_EOPBADSTATE, fi_tinject(node.ep, NULL, 0, 0, 0));
	EXPECT_EQ(-FI_ENOCQ, fi_enable(node.ep));
	ASSERT_EQ(0, fi_ep_bind(node.ep, &node.cq->fid, FI_SEND | FI_RECV));
	EXPECT_EQ(-FI_EINVAL, fi_ep_bind(node.ep, &node.cq->fid, FI_RECV));
	EXPECT_EQ(-FI_ENOAV, fi_enable(node.ep));
	EXPECT_EQ(-FI_EBADFLAGS, fi_ep_bind(node.ep, &node.av->fid, FI_SEND));
	ASSERT_EQ(0, fi_ep_bind(node.ep, &node.av->fid, 0));
	EXPECT_EQ(0, fi_enable(node.ep));
	node_close(&node);
}

TEST(an_object_in_use_cannot_be_closed)
{
	struct fi_eq_attr attr = { .wait_obj = FI_WAIT_UNSPEC };
	struct fid_eq *events;
	struct fid_ep *other;
	struct node node;

	node_open(&node);
	EXPECT_EQ(-FI_EBUSY, fi_close(&node.cq->fid));
	EXPECT_EQ(-FI_EBUSY, fi_close(&node.av->fid));
	EXPECT_EQ(-FI_EBUSY, fi_close(&node.domain->fid));
	EXPECT_EQ(-FI_EBUSY, fi_close(&node.fabric->fid));
	ASSERT_EQ(0, fi_eq_open(node.fabric, &attr, &events, NULL));
	ASSERT_EQ(0, fi_endpoint(node.domain, node.info, &other, NULL));
	ASSERT_EQ(0, fi_ep_bind(other, &events->fid, 0));
	ASSERT_EQ(-FI_EBUSY, fi_close(&events->fid));
	EXPECT_EQ(0, fi_close(&other->fid));
	EXPECT_EQ(0, fi_close(&events->fid));
	node_close(&node);
}

TEST(objects_of_another_domain_cannot_be_bound)
{
	struct node node, stranger;
	struct fid_cntr *counter;
	struct fid_mr *region;

	node_create(&node, mpi_hints(), FI_CQ_FORMAT_TAGGED);
	node_create(&stranger, mpi_hints(), FI_CQ_FORMAT_TAGGED);
	counter = node_count(&stranger, &stranger.ep->fid, FI_SEND);
	ASSERT_EQ(0, fi_mr_reg(node.domain, &node, 1, FI_REMOTE_WRITE, 0, 1, 0, &region, NULL));
	EXPECT_EQ(-FI_EDOMAIN, fi_ep_bind(node.ep, &stranger.av->fid, 0));
	EXPECT_EQ(-FI_EDOMAIN, fi_ep_bind(node.ep, &stranger.cq->fid, FI_SEND));
	EXPECT_EQ(-FI_EDOMAIN, fi_ep_bind(node.ep, &counter->fid, FI_SEND));
	EXPECT_EQ(-FI_EDOMAIN, fi_mr_bind(region, &counter->fid, FI_REMOTE_WRITE));
	EXPECT_EQ(0, fi_close(&region->fid));
	node_close(&node);
	node_close(&stranger);
}

TEST(addresses_are_numbered_in_order_and_a_removed_number_is_reused)
{
	char names[3][FI_NAME_MAX] = { "", "not an address", "" }, found[FI_NAME_MAX];
	fi_addr_t addresses[3];
	size_t size = 1;
	struct node node;

	node_open(&node);
	ASSERT_EQ(-FI_ETOOSMALL, fi_getname(&node.ep->fid, names[2], &size));
	ASSERT_EQ(sizeof(names[0]), size);
	ASSERT_EQ(0, fi_getname(&node.ep->fid, names[0], &size));
	EXPECT_EQ(0, memcmp(names[2], (char[FI_NAME_MAX]){ names[0][0] }, size));
	memcpy(names[2], names[0], size);

	ASSERT_EQ(2, fi_av_insert(node.av, names, 3, addresses, 0, NULL));
	EXPECT_EQ(0, addresses[0]);
	EXPECT_EQ(FI_ADDR_NOTAVAIL, addresses[1]);
	EXPECT_EQ(2, addresses[2]);
	ASSERT_EQ(0, fi_av_lookup(node.av, 2, found, &size));
	EXPECT_EQ(0, memcmp(found, names[2], size));

	ASSERT_EQ(0, fi_av_remove(node.av, &addresses[0], 1, 0));
	EXPECT_EQ(-FI_EINVAL, fi_av_lookup(node.av, 0, found, &size));
	EXPECT_EQ(-FI_EINVAL, fi_tinject(node.ep, NULL, 0, 0, 0));
	EXPECT_EQ(-FI_EINVAL, fi_trecv(node.ep, NULL, 0, NULL, 1, 0, 0, NULL));
	EXPECT_EQ(-FI_EINVAL, fi_tsend(node.ep, NULL, 0, NULL, 1000, 0, NULL));
	EXPECT_EQ(0, fi_tinject(node.ep, NULL, 0, 2, 0));
	EXPECT_EQ(0, node_insert(&node, node.ep));
	EXPECT_EQ(3, node_insert(&node, node.ep));
	node_close(&node);
}

TEST(an_address_as_text_is_cut_to_fit_and_tells_its_whole_size)
{
	const uint8_t address[FI_NAME_MAX] = { 0x01, 0xab, [FI_NAME_MAX - 1] = 0xf0 };
	char text[sizeof("vicqp://") + 2 * sizeof(address)] = "";
	size_t size = 13;
	struct node node;

	node_open(&node);
	EXPECT_STREQ("vicqp://01ab", fi_av_straddr(node.av, address, text, &size));
	ASSERT_EQ(sizeof(text), size);
	fi_av_straddr(node.av, address, text, &size);
	EXPECT_STREQ("00f0", text + sizeof(text) - sizeof("00f0"));
	node_close(&node);
}

TEST(two_endpoints_share_a_vector_and_a_queue_for_each_direction)
{
	struct fi_cq_attr attr = { .format = FI_CQ_FORMAT_MSG };
	struct fi_cq_entry sent[3] = { { NULL } };
	struct fid_ep *endpoints[2];
	struct fid_cq *received;
	struct node node;
	int numbers[2];

	node_create(&node, mpi_hints(), FI_CQ_FORMAT_CONTEXT);
	endpoints[0] = node.ep;
	ASSERT_EQ(0, fi_endpoint(node.domain, node.info, &endpoints[1], NULL));
	ASSERT_EQ(0, fi_cq_open(node.domain, &attr, &received, NULL));
	for (int i = 0; i < 2; i++) {
		ASSERT_EQ(i, node_insert(&node, endpoints[i]));
		ASSERT_EQ(0, fi_ep_bind(endpoints[i], &node.av->fid, 0));
		ASSERT_EQ(0, fi_ep_bind(endpoints[i], &node.cq->fid, FI_SEND));
		ASSERT_EQ(0, fi_ep_bind(endpoints[i], &received->fid, FI_RECV));
		ASSERT_EQ(0, fi_enable(endpoints[i]));
	}

	for (int i = 0; i < 2; i++) {
		ASSERT_EQ(0,
			  fi_trecv(endpoints[!i], &numbers[i], sizeof(int), NULL, i, 0, 0, &attr));
		ASSERT_EQ(0, fi_tsend(endpoints[i], &i, sizeof(i), NULL, !i, 0, &numbers[i]));
		EXPECT_EQ(sizeof(int), cq_next(received).len);
		EXPECT_EQ(i, numbers[i]);
		while (fi_cq_read(node.cq, &sent[i], 1) == -FI_EAGAIN)
			;
		EXPECT_EQ((void *)&numbers[i], sent[i].op_context);
		EXPECT_EQ(NULL, sent[i + 1].op_context);
	}
	EXPECT_EQ(0, fi_close(&endpoints[1]->fid));
	EXPECT_EQ(0, fi_close(&endpoints[0]->fid));
	EXPECT_EQ(0, fi_close(&received->fid));
	EXPECT_EQ(0, fi_close(&node.cq->fid));
	EXPECT_EQ(0, fi_close(&node.av->fid));
	EXPECT_EQ(0, fi_close(&node.domain->fid));
	EXPECT_EQ(0, fi_close(&node.fabric->fid));
	fi_freeinfo(node.info);
}

TEST_HARNESS_MAIN
