// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "engine/netlink.h"

#include <errno.h>
#include <pthread.h>
#include <stdlib.h>

/* The kernel fills no more than this at a time. */
#define ANSWER_BYTES 32768

int netlink_open(struct netlink *netlink)
{
	netlink->socket = mnl_socket_open2(NETLINK_ROUTE, SOCK_CLOEXEC);
	return netlink->socket ? 0 : -errno;
}

void netlink_close(struct netlink *netlink)
{
	mnl_socket_close(netlink->socket);
}

void *netlink_start(union netlink_request *request, uint16_t type, uint16_t flags, size_t size)
{
	memset(request, 0, sizeof(*request));
	mnl_nlmsg_put_header(request);
	request->header.nlmsg_type = type;
	request->header.nlmsg_flags = NLM_F_REQUEST | flags;
	return mnl_nlmsg_put_extra_header(&request->header, size);
}

/*
 * Not mnl_cb_run(), which abandons a dump at the first error, or when any device comes or goes
 * meanwhile, and leaves the rest in the socket for the next question to find.
 */
static int read_answer(struct netlink *netlink, void *buffer, netlink_reader *reader, void *data)
{
	int error = 0;

	for (;;) {
		int size = (int)mnl_socket_recvfrom(netlink->socket, buffer, ANSWER_BYTES);

		if (size < 0 && errno != EINTR)
			return -errno;
		for (const struct nlmsghdr *message = buffer; mnl_nlmsg_ok(message, size);
		     message = mnl_nlmsg_next(message, &size)) {
			if (message->nlmsg_type == NLMSG_ERROR || message->nlmsg_type == NLMSG_DONE)
				return error ?: *(const int *)mnl_nlmsg_get_payload(message);
			error = error ?: reader(message, data);
			if (!(message->nlmsg_flags & NLM_F_MULTI))
				return error;
		}
	}
}

int netlink_ask(struct netlink *netlink, const union netlink_request *request,
		netlink_reader *reader, void *data)
{
	void *buffer = malloc(ANSWER_BYTES);
	int error, cancel_state;

	if (!buffer)
		return -ENOMEM;
	/* The caller may hold a lock. */
	pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &cancel_state);
	if (mnl_socket_sendto(netlink->socket, request, request->header.nlmsg_len) < 0)
		error = -errno;
	else
		error = read_answer(netlink, buffer, reader, data);
	pthread_setcancelstate(cancel_state, NULL);
	free(buffer);
	return error;
}

static const struct nlattr *find(const void *start, const void *end, uint16_t type)
{
	for (const struct nlattr *attribute = start;
	     mnl_attr_ok(attribute, (int)((const char *)end - (const char *)attribute));
	     attribute = mnl_attr_next(attribute)) {
		if (mnl_attr_get_type(attribute) == type)
			return attribute;
	}
	return NULL;
}

const struct nlattr *netlink_find(const struct nlmsghdr *message, size_t fixed_size, uint16_t type)
{
	return find(mnl_nlmsg_get_payload_offset(message, fixed_size),
		    mnl_nlmsg_get_payload_tail(message), type);
}

const struct nlattr *netlink_find_nested(const struct nlattr *nest, uint16_t type)
{
	return nest ? find(mnl_attr_get_payload(nest), mnl_attr_next(nest), type) : NULL;
}

uint32_t netlink_u32(const struct nlattr *attribute)
{
	return attribute ? mnl_attr_get_u32(attribute) : 0;
}

struct vicqp_ip netlink_ip(const struct nlattr *attribute)
{
	struct vicqp_ip ip = { 0 };

	if (attribute && mnl_attr_get_payload_len(attribute) == sizeof(ip))
		memcpy(&ip, mnl_attr_get_payload(attribute), sizeof(ip));
	else if (attribute)
		ip = ip_from_v4(mnl_attr_get_u32(attribute));
	return ip;
}
