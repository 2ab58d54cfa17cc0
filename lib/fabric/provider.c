// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "fabric/provider.h"

#include <rdma/fi_errno.h>
#include <rdma/providers/fi_log.h>
#include <rdma/providers/fi_prov.h>
#include <string.h>
#include <vicqp/version.h>

#include "base/settings.h"
#include "fabric/fabric.h"
#include "fabric/staging.h"

#define MESSAGE_DIRECTIONS (FI_SEND | FI_RECV)
#define MEMORY_DIRECTIONS (FI_READ | FI_WRITE | FI_REMOTE_READ | FI_REMOTE_WRITE)
#define TX_CAPS (MESSAGE_CAPS | MEMORY_CAPS | FI_SEND | FI_READ | FI_WRITE)
#define RX_CAPS                                                                    \
	(MESSAGE_CAPS | MEMORY_CAPS | FI_RECV | FI_REMOTE_READ | FI_REMOTE_WRITE | \
	 FI_DIRECTED_RECV | FI_MULTI_RECV | FI_SOURCE | FI_RMA_EVENT)
#define DOMAIN_CAPS (FI_LOCAL_COMM | FI_REMOTE_COMM)
#define ALL_CAPS (TX_CAPS | RX_CAPS | DOMAIN_CAPS)

/* Messages keep their order, and so do accesses, but neither waits for the other. */
#define ORDERS                                                                       \
	(FI_ORDER_SAS | FI_ORDER_RAR | FI_ORDER_RAW | FI_ORDER_WAR | FI_ORDER_WAW |  \
	 FI_ORDER_RMA_RAR | FI_ORDER_RMA_RAW | FI_ORDER_RMA_WAR | FI_ORDER_RMA_WAW | \
	 FI_ORDER_ATOMIC_RAR | FI_ORDER_ATOMIC_RAW | FI_ORDER_ATOMIC_WAR | FI_ORDER_ATOMIC_WAW)

/*
 * Later versions add fields at the ends of structures, which libfabric allocates and we leave zero,
 * and flags and enumerators, which we refuse. So what was built on 1.17 serves any 2.x.
 */
#define NEWEST_VERSION FI_VERSION(2, 0xffff)

/* An inject may have to be tried again, so a larger message is better off as a send. */
#define USUAL_INJECT_SIZE 8192
/* Queues grow on demand, so any depth that a program asks for is granted. */
#define DEFAULT_QUEUE_DEPTH 65536
#define OBJECTS_PER_DOMAIN 1024
/* libfabric's way of saying that each of the TAG_BITS may be masked by itself. */
#define GENERIC_TAG_FORMAT 0x5555555555555555ULL

static struct fi_provider provider;

/* The source address in an offer. An endpoint's own is made when it is opened. */
static const uint8_t any_address[PORT_ADDRESS_SIZE];

static const struct fi_tx_attr tx_offer = {
	.caps = TX_CAPS,
	.msg_order = ORDERS,
	.inject_size = USUAL_INJECT_SIZE,
	.size = DEFAULT_QUEUE_DEPTH,
	.iov_limit = VECTOR_LIMIT,
	.rma_iov_limit = 1,
};

static const struct fi_rx_attr rx_offer = {
	.caps = RX_CAPS,
	.msg_order = ORDERS,
	.size = DEFAULT_QUEUE_DEPTH,
	.iov_limit = VECTOR_LIMIT,
};

static const struct fi_ep_attr endpoint_offer = {
	.type = FI_EP_RDM,
	.protocol_version = 1,
	.max_msg_size = INT64_MAX,
	.max_order_raw_size = SIZE_MAX,
	.max_order_war_size = SIZE_MAX,
	.max_order_waw_size = SIZE_MAX,
	.mem_tag_format = GENERIC_TAG_FORMAT,
	.tx_ctx_cnt = 1,
	.rx_ctx_cnt = 1,
};

static const struct fi_domain_attr domain_offer = {
	.name = PROVIDER_NAME,
	.threading = FI_THREAD_SAFE,
	.control_progress = FI_PROGRESS_AUTO,
	.data_progress = FI_PROGRESS_MANUAL,
	.resource_mgmt = FI_RM_ENABLED,
	.av_type = FI_AV_TABLE,
	.mr_mode = FI_MR_PROV_KEY,
	.mr_key_size = sizeof(uint64_t),
	.cq_data_size = sizeof(uint64_t),
	.cq_cnt = OBJECTS_PER_DOMAIN,
	.ep_cnt = OBJECTS_PER_DOMAIN,
	.tx_ctx_cnt = OBJECTS_PER_DOMAIN,
	.rx_ctx_cnt = OBJECTS_PER_DOMAIN,
	.max_ep_tx_ctx = 1,
	.max_ep_rx_ctx = 1,
	.cntr_cnt = OBJECTS_PER_DOMAIN,
	.mr_iov_limit = 1,
	.caps = DOMAIN_CAPS,
	.mr_cnt = INT32_MAX,
};

static bool hint_holds(bool holds, const char *condition)
{
	if (!holds)
		FI_INFO(&provider, FI_LOG_CORE, "the hints do not meet: %s\n", condition);
	return holds;
}

#define HOLDS(condition) hint_holds(condition, #condition)

static bool within(uint64_t bits, uint64_t offered)
{
	return !(bits & ~offered);
}

static bool names_us(const char *name)
{
	return !name || !strcmp(name, PROVIDER_NAME);
}

static bool is_any_address(const void *address, size_t size)
{
	return !address || (size == sizeof(any_address) && !memcmp(address, any_address, size));
}

static bool is_best_effort(uint32_t traffic_class)
{
	return traffic_class == FI_TC_UNSPEC || traffic_class == FI_TC_BEST_EFFORT;
}

static bool tx_satisfies(const struct fi_tx_attr *tx)
{
	return HOLDS(within(tx->caps, ALL_CAPS)) && HOLDS(within(tx->op_flags, SEND_FLAGS)) &&
	       HOLDS(within(tx->msg_order, tx_offer.msg_order)) && HOLDS(!tx->comp_order) &&
	       HOLDS(tx->inject_size <= INJECT_LIMIT) &&
	       HOLDS(tx->iov_limit <= tx_offer.iov_limit) &&
	       HOLDS(tx->rma_iov_limit <= tx_offer.rma_iov_limit) &&
	       HOLDS(is_best_effort(tx->tclass));
}

static bool rx_satisfies(const struct fi_rx_attr *rx)
{
	return HOLDS(within(rx->caps, ALL_CAPS)) && HOLDS(within(rx->op_flags, RECEIVE_FLAGS)) &&
	       HOLDS(within(rx->msg_order, rx_offer.msg_order)) && HOLDS(!rx->comp_order) &&
	       HOLDS(rx->iov_limit <= rx_offer.iov_limit);
}

static bool endpoint_satisfies(const struct fi_ep_attr *ep)
{
	return HOLDS(ep->type == FI_EP_UNSPEC || ep->type == FI_EP_RDM) &&
	       HOLDS(ep->protocol == FI_PROTO_UNSPEC) &&
	       HOLDS(ep->protocol_version <= endpoint_offer.protocol_version) &&
	       HOLDS(ep->max_msg_size <= endpoint_offer.max_msg_size) &&
	       HOLDS(within(ep->mem_tag_format, TAG_BITS)) && HOLDS(ep->tx_ctx_cnt <= 1) &&
	       HOLDS(ep->rx_ctx_cnt <= 1) && HOLDS(!ep->auth_key_size);
}

static bool domain_satisfies(const struct fi_domain_attr *domain)
{
	return HOLDS(names_us(domain->name)) && HOLDS(within(domain->caps, DOMAIN_CAPS)) &&
	       HOLDS(domain->data_progress != FI_PROGRESS_AUTO) &&
	       HOLDS(domain->cq_data_size <= domain_offer.cq_data_size) &&
	       HOLDS(domain->cq_cnt <= domain_offer.cq_cnt) &&
	       HOLDS(domain->ep_cnt <= domain_offer.ep_cnt) &&
	       HOLDS(domain->tx_ctx_cnt <= domain_offer.tx_ctx_cnt) &&
	       HOLDS(domain->rx_ctx_cnt <= domain_offer.rx_ctx_cnt) &&
	       HOLDS(domain->max_ep_tx_ctx <= 1 && domain->max_ep_rx_ctx <= 1) &&
	       HOLDS(!domain->max_ep_stx_ctx && !domain->max_ep_srx_ctx) &&
	       HOLDS(domain->cntr_cnt <= domain_offer.cntr_cnt) &&
	       HOLDS(domain->mr_mode != FI_MR_BASIC) &&
	       HOLDS(domain->mr_key_size <= domain_offer.mr_key_size) &&
	       HOLDS(domain->mr_iov_limit <= domain_offer.mr_iov_limit) &&
	       HOLDS(domain->mr_cnt <= domain_offer.mr_cnt) && HOLDS(!domain->auth_key_size) &&
	       HOLDS(!domain->max_err_data) && HOLDS(is_best_effort(domain->tclass));
}

bool provider_satisfies(const struct fi_info *hints)
{
	return HOLDS(within(hints->caps, ALL_CAPS)) &&
	       HOLDS(hints->addr_format == FI_FORMAT_UNSPEC) &&
	       HOLDS(is_any_address(hints->src_addr, hints->src_addrlen)) &&
	       HOLDS(!hints->dest_addr) &&
	       HOLDS(!hints->fabric_attr || names_us(hints->fabric_attr->name)) &&
	       (!hints->tx_attr || tx_satisfies(hints->tx_attr)) &&
	       (!hints->rx_attr || rx_satisfies(hints->rx_attr)) &&
	       (!hints->ep_attr || endpoint_satisfies(hints->ep_attr)) &&
	       (!hints->domain_attr || domain_satisfies(hints->domain_attr));
}

static uint64_t with_directions(uint64_t caps, uint64_t kinds, uint64_t directions)
{
	if (!(caps & kinds))
		return caps & ~directions;
	return caps & directions ? caps : caps | directions;
}

uint64_t provider_caps(uint64_t wanted)
{
	uint64_t caps = wanted ? wanted | DOMAIN_CAPS : ALL_CAPS;

	if (!(caps & (MESSAGE_CAPS | MEMORY_CAPS)))
		caps |= MESSAGE_CAPS | MEMORY_CAPS;
	caps = with_directions(caps, MESSAGE_CAPS, MESSAGE_DIRECTIONS);
	return with_directions(caps, MEMORY_CAPS, MEMORY_DIRECTIONS);
}

/* Where the provider can work either way, it answers with what was asked. */
static void adopt_hints(struct fi_info *info, const struct fi_info *hints)
{
	const struct fi_domain_attr *domain = hints->domain_attr;

	info->caps = provider_caps(hints->caps);
	info->tx_attr->caps &= info->caps;
	info->rx_attr->caps &= info->caps;
	/* Keys are random, unless the program has to choose them. */
	info->domain_attr->mr_mode = domain ? domain->mr_mode & FI_MR_PROV_KEY : 0;
	if (hints->tx_attr) {
		info->tx_attr->op_flags = hints->tx_attr->op_flags;
		/* MPICH would have every send await a receipt, and injects whatever it may. */
		if ((hints->tx_attr->op_flags & FI_DELIVERY_COMPLETE) ||
		    hints->tx_attr->inject_size > USUAL_INJECT_SIZE)
			info->tx_attr->inject_size = INJECT_LIMIT;
		info->tx_attr->size = max_u64(hints->tx_attr->size, DEFAULT_QUEUE_DEPTH);
	}
	if (hints->rx_attr) {
		info->rx_attr->op_flags = hints->rx_attr->op_flags;
		info->rx_attr->size = max_u64(hints->rx_attr->size, DEFAULT_QUEUE_DEPTH);
	}
	if (hints->ep_attr && hints->ep_attr->mem_tag_format)
		info->ep_attr->mem_tag_format = hints->ep_attr->mem_tag_format;
	if (domain) {
		if (domain->mr_mode == FI_MR_SCALABLE)
			info->domain_attr->mr_mode = FI_MR_SCALABLE;
		if (domain->av_type)
			info->domain_attr->av_type = domain->av_type;
		if (domain->threading)
			info->domain_attr->threading = domain->threading;
		if (domain->control_progress)
			info->domain_attr->control_progress = domain->control_progress;
	}
}

static int provider_getinfo(uint32_t version, const char *node, const char *service, uint64_t flags,
			    const struct fi_info *hints, struct fi_info **result)
{
	struct fi_fabric_attr fabric = { .name = PROVIDER_NAME };
	const struct fi_info offer = {
		.caps = ALL_CAPS,
		.src_addrlen = sizeof(any_address),
		.src_addr = (void *)any_address,
		.tx_attr = (struct fi_tx_attr *)&tx_offer,
		.rx_attr = (struct fi_rx_attr *)&rx_offer,
		.ep_attr = (struct fi_ep_attr *)&endpoint_offer,
		.domain_attr = (struct fi_domain_attr *)&domain_offer,
		.fabric_attr = &fabric,
	};
	struct fi_info *info;

	/*
	 * An address holds a random connection id, so none follows from a host's name. For the same
	 * reason the name of a local service, which portable programs give, has no part in one.
	 */
	if (!HOLDS(version >= FI_VERSION(1, 5)) ||
	    !HOLDS(!node && (!service || (flags & FI_SOURCE))) ||
	    (hints && !provider_satisfies(hints)))
		return -FI_ENODATA;

	info = fi_dupinfo(&offer);
	if (!info)
		return -FI_ENOMEM;
	if (hints)
		adopt_hints(info, hints);
	*result = info;
	return 0;
}

static struct fi_provider provider = {
	.version = FI_VERSION(VICQP_VERSION_MAJOR, VICQP_VERSION_MINOR),
	.name = PROVIDER_NAME,
	.getinfo = provider_getinfo,
	.fabric = fabric_open,
};

/* libfabric lists it as FI_VICQP_NAME, which is read where VICQP_NAME is not set. */
static void define_parameter(const struct setting *setting)
{
	fi_param_define(&provider, setting->name + strlen("VICQP_"), FI_PARAM_STRING,
			"%s (default: %s). %s overrides it.", setting->meaning,
			*setting->fallback ? setting->fallback : "none", setting->name);
}

EXPORT struct fi_provider *fi_prov_ini(void);

struct fi_provider *fi_prov_ini(void)
{
	provider.fi_version = min_u32(fi_version(), NEWEST_VERSION);
	for (const struct setting *setting = settings_table; setting->name; setting++) {
		if (setting->is_for_provider)
			define_parameter(setting);
	}
	return &provider;
}
