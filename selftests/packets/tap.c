// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "tap.h"

#include <err.h>
#include <linux/if_packet.h>
#include <net/ethernet.h>
#include <net/if.h>
#include <stdlib.h>
#include <sys/socket.h>

#define HEADERS_SIZE offsetof(struct datagram, packet)

static int listener, sender;

void tap_open(void)
{
	const struct sockaddr_ll link = { .sll_family = AF_PACKET,
					  .sll_protocol = htons(ETH_P_ALL),
					  .sll_ifindex = (int)if_nametoindex("eth0") };
	const int room = 1 << 20;

	listener = socket(AF_PACKET, SOCK_DGRAM | SOCK_NONBLOCK, 0);
	sender = socket(AF_INET, SOCK_RAW, IPPROTO_RAW);
	if (listener < 0 || sender < 0 ||
	    setsockopt(listener, SOL_SOCKET, SO_RCVBUF, &room, sizeof(room)) ||
	    bind(listener, (const void *)&link, sizeof(link)))
		err(EXIT_FAILURE, "cannot tap eth0");
}

bool tap_take(struct datagram *datagram)
{
	for (;;) {
		struct sockaddr_ll link = { 0 };
		socklen_t link_size = sizeof(link);
		const ssize_t size =
			recvfrom(listener, datagram, TAP_MTU, 0, (void *)&link, &link_size);

		if (size < 0)
			return false;
		datagram->size = (size_t)size - HEADERS_SIZE;
		if (link.sll_pkttype == PACKET_OUTGOING && link.sll_protocol == htons(ETH_P_IP) &&
		    datagram->ip.protocol == IPPROTO_UDP)
			return true;
	}
}

static uint32_t add_words(uint32_t sum, const void *start, size_t size)
{
	for (size_t i = 0; i < size; i++)
		sum += (uint32_t)((const uint8_t *)start)[i] << (i % 2 ? 0 : 8);
	return sum;
}

static void set_checksum(struct datagram *datagram, bool is_wrong)
{
	const size_t size = sizeof(datagram->udp) + datagram->size;
	uint32_t sum = IPPROTO_UDP + (uint32_t)size + is_wrong;

	datagram->udp.len = htons((uint16_t)size);
	datagram->udp.check = 0;
	sum = add_words(sum, &datagram->ip.saddr, 2 * sizeof(datagram->ip.saddr));
	sum = add_words(sum, &datagram->udp, size);
	/* This is never 0, which would mean that there is no checksum. */
	datagram->udp.check = htons((uint16_t)(0xffff - sum % 0xffff));
}

void tap_send(struct datagram *datagram, struct flaws flaws)
{
	const size_t size = sizeof(datagram->udp) + datagram->size - flaws.missing;
	const size_t step = flaws.fragment_size ?: TAP_MTU - sizeof(datagram->ip);
	struct sockaddr_in to = { .sin_family = AF_INET, .sin_addr.s_addr = datagram->ip.daddr };
	static uint16_t identifier;

	set_checksum(datagram, flaws.has_wrong_checksum);
	datagram->ip.id = htons(++identifier);
	for (size_t index = DIV_ROUND_UP(size, step); index-- > flaws.loses_fragment;) {
		const size_t start = index * step, end = min_u64(start + step, size);
		struct iovec parts[] = { { &datagram->ip, sizeof(datagram->ip) },
					 { (char *)&datagram->udp + start, end - start } };
		const struct msghdr message = { .msg_name = &to,
						.msg_namelen = sizeof(to),
						.msg_iov = parts,
						.msg_iovlen = ARRAY_SIZE(parts) };

		datagram->ip.frag_off = htons((uint16_t)(start / 8 | (end < size ? IP_MF : 0)));
		if (sendmsg(sender, &message, 0) < 0)
			err(EXIT_FAILURE, "cannot send a raw packet");
	}
}
