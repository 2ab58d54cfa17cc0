/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* IP addresses in the module's form: IPv6, with IPv4 mapped into it. */
#ifndef VICQP_ENGINE_IP_H
#define VICQP_ENGINE_IP_H

#include <arpa/inet.h>
#include <string.h>

#include "base/compiler.h"
#include "uapi/vicqp.h"

#define IPV4_MAPPED_PREFIX 96

struct ip_text {
	char bytes[INET6_ADDRSTRLEN];
};

static inline bool ip_is_v4(const struct vicqp_ip *ip)
{
	return !ip->words[0] && !ip->words[1] && ip->words[2] == htonl(0xffff);
}

static inline bool ip_is_unset(const struct vicqp_ip *ip)
{
	return !(ip->words[0] | ip->words[1] | ip->words[2] | ip->words[3]);
}

static inline bool ip_is_link_local(const struct vicqp_ip *ip)
{
	return ntohl(ip->words[0]) >> 22 == 0xfe80 >> 6;
}

static inline bool ip_equal(const struct vicqp_ip *a, const struct vicqp_ip *b)
{
	return !memcmp(a, b, sizeof(*a));
}

static inline struct vicqp_ip ip_from_v4(__be32 address)
{
	return (struct vicqp_ip){ { 0, 0, htonl(0xffff), address } };
}

/* What IP and UDP add to a datagram sent to @ip. */
static inline uint32_t ip_udp_overhead(const struct vicqp_ip *ip)
{
	return ip_is_v4(ip) ? 20 + 8 : 40 + 8;
}

static inline struct ip_text ip_format(const struct vicqp_ip *ip)
{
	struct ip_text text;

	if (ip_is_v4(ip))
		inet_ntop(AF_INET, &ip->words[3], text.bytes, sizeof(text.bytes));
	else
		inet_ntop(AF_INET6, ip, text.bytes, sizeof(text.bytes));
	return text;
}

#endif
