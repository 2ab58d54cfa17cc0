// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "node.h"

#include <err.h>
#include <stdlib.h>
#include <string.h>

static void require(ssize_t result, ssize_t expected, const char *call)
{
	if (result != expected)
		errx(EXIT_FAILURE, "%s gave %zd (%s)", call, result, fi_strerror((int)-result));
}

#define REQUIRE(expected, call) require(call, expected, #call)

struct fi_info *mpi_hints(void)
{
	struct fi_info *hints = fi_allocinfo();

	if (!hints)
		err(EXIT_FAILURE, "fi_allocinfo");
	hints->fabric_attr->prov_name = strdup("vicqp");
	hints->mode = FI_CONTEXT | FI_CONTEXT2;
	hints->caps = FI_TAGGED | FI_LOCAL_COMM | FI_REMOTE_COMM | FI_DIRECTED_RECV;
	hints->ep_attr->type = FI_EP_RDM;
	hints->tx_attr->msg_order = hints->rx_attr->msg_order = FI_ORDER_SAS;
	hints->tx_attr->op_flags = hints->rx_attr->op_flags = FI_COMPLETION;
	hints->domain_attr->threading = FI_THREAD_DOMAIN;
	hints->domain_attr->cq_data_size = sizeof(int);
	hints->domain_attr->av_type = FI_AV_MAP;
	hints->domain_attr->resource_mgmt = FI_RM_ENABLED;
	return hints;
}

struct fi_info *hints_for(uint64_t caps)
{
	struct fi_info *hints = mpi_hints();

	hints->caps = caps;
	hints->domain_attr->threading = FI_THREAD_SAFE;
	hints->domain_attr->mr_mode = FI_MR_PROV_KEY;
	return hints;
}

void node_create(struct node *node, struct fi_info *hints, enum fi_cq_format format)
{
	struct fi_cq_attr cq_attr = { .size = CQ_SIZE,
				      .format = format,
				      .wait_obj = FI_WAIT_UNSPEC };
	struct fi_av_attr av_attr = { .type = FI_AV_MAP };

	node->counter_count = 0;
	REQUIRE(0, fi_getinfo(API_VERSION, NULL, NULL, 0, hints, &node->info));
	fi_freeinfo(hints);
	REQUIRE(0, fi_fabric(node->info->fabric_attr, &node->fabric, NULL));
	REQUIRE(0, fi_domain(node->fabric, node->info, &node->domain, NULL));
	REQUIRE(0, fi_av_open(node->domain, &av_attr, &node->av, NULL));
	REQUIRE(0, fi_cq_open(node->domain, &cq_attr, &node->cq, NULL));
	REQUIRE(0, fi_endpoint(node->domain, node->info, &node->ep, NULL));
}

void node_enable(struct node *node)
{
	REQUIRE(0, fi_ep_bind(node->ep, &node->av->fid, 0));
	REQUIRE(0,
		fi_ep_bind(node->ep, &node->cq->fid, FI_SEND | FI_RECV | FI_SELECTIVE_COMPLETION));
	REQUIRE(0, fi_enable(node->ep));
}

void node_open(struct node *node)
{
	node_create(node, mpi_hints(), FI_CQ_FORMAT_TAGGED);
	node_enable(node);
}

void node_open_for(struct node *node, uint64_t caps)
{
	node_create(node, hints_for(caps), FI_CQ_FORMAT_TAGGED);
	node_enable(node);
}

void node_close(struct node *node)
{
	if (!node->info)
		return;
	REQUIRE(0, fi_close(&node->ep->fid));
	for (size_t i = 0; i < node->counter_count; i++)
		REQUIRE(0, fi_close(&node->counters[i]->fid));
	REQUIRE(0, fi_close(&node->cq->fid));
	REQUIRE(0, fi_close(&node->av->fid));
	REQUIRE(0, fi_close(&node->domain->fid));
	REQUIRE(0, fi_close(&node->fabric->fid));
	fi_freeinfo(node->info);
	node->info = NULL;
}

fi_addr_t node_insert(const struct node *node, struct fid_ep *other)
{
	char name[FI_NAME_MAX];
	size_t size = sizeof(name);
	fi_addr_t address;

	REQUIRE(0, fi_getname(&other->fid, name, &size));
	REQUIRE(1, fi_av_insert(node->av, name, 1, &address, 0, NULL));
	return address;
}

struct fi_cq_err_entry cq_next(struct fid_cq *cq)
{
	struct fi_cq_err_entry entry = { 0 };
	ssize_t result;

	while ((result = fi_cq_read(cq, &entry, 1)) == -FI_EAGAIN)
		;
	if (result == -FI_EAVAIL)
		result = fi_cq_readerr(cq, &entry, 0);
	require(result, 1, "reading a completion");
	return entry;
}

/* One empty answer may be the provider's short cut. */
bool cq_is_empty(struct fid_cq *cq)
{
	struct fi_cq_tagged_entry entry;
	int answers = 0;

	while (answers < 2 && fi_cq_read(cq, &entry, 1) == -FI_EAGAIN)
		answers++;
	return answers == 2;
}

struct fid_cntr *node_count(struct node *node, struct fid *object, uint64_t flags)
{
	struct fi_cntr_attr attr = { .wait_obj = FI_WAIT_UNSPEC };
	struct fid_cntr **counter = &node->counters[node->counter_count++];

	REQUIRE(0, fi_cntr_open(node->domain, &attr, counter, NULL));
	REQUIRE(0, object->ops->bind(object, &(*counter)->fid, flags));
	return *counter;
}

/* Asking for its name takes the endpoint's lock, and does nothing else. */
static void pass_through_lock(const struct node *node)
{
	char name[FI_NAME_MAX];
	size_t size = sizeof(name);

	REQUIRE(0, fi_getname(&node->ep->fid, name, &size));
}

/*
 * A peer's completion orders that thread's writes before this read, and the read before the next
 * operation. But it does so through a socket or a second mapping, which ThreadSanitizer cannot
 * follow, as it can a lock.
 */
bool node_holds(const struct node *node, const void *bytes, const void *expected, size_t size)
{
	bool is_equal;

	pass_through_lock(node);
	is_equal = !memcmp(bytes, expected, size);
	pass_through_lock(node);
	return is_equal;
}

void fill_pattern(char *bytes, size_t size)
{
	for (size_t i = 0; i < size; i++)
		bytes[i] = (char)(i % 251 + 1);
}
