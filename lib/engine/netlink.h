/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* Questions to rtnetlink, in the network namespace where the socket was opened. */
#ifndef VICQP_ENGINE_NETLINK_H
#define VICQP_ENGINE_NETLINK_H

#include <libmnl/libmnl.h>
#include <linux/rtnetlink.h>

#include "engine/ip.h"

struct netlink {
	struct mnl_socket *socket;
};

union netlink_request {
	struct nlmsghdr header;
	uint8_t bytes[128];
};

/* Takes one message of an answer. Returns 0 or a negative errno. */
typedef int netlink_reader(const struct nlmsghdr *message, void *data);

int netlink_open(struct netlink *netlink);
void netlink_close(struct netlink *netlink);
/* Returns the request's zeroed fixed part, of @size bytes. */
void *netlink_start(union netlink_request *request, uint16_t type, uint16_t flags, size_t size);
/* Returns the first error of the kernel or of @reader. */
int netlink_ask(struct netlink *netlink, const union netlink_request *request,
		netlink_reader *reader, void *data);

/* These give NULL or 0 for an attribute that is absent, and take a NULL @nest as empty. */
const struct nlattr *netlink_find(const struct nlmsghdr *message, size_t fixed_size, uint16_t type);
const struct nlattr *netlink_find_nested(const struct nlattr *nest, uint16_t type);
uint32_t netlink_u32(const struct nlattr *attribute);
struct vicqp_ip netlink_ip(const struct nlattr *attribute);

#endif
