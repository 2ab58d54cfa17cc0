// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* Turns packets, and sends that failed, into completions. */
#include <linux/ip.h>
#include <linux/poll.h>
#include <net/ipv6.h>
#include <net/udp.h>

#include "rx.h"
#include "stride.h"
#include "wait.h"

static void read_source(const struct sk_buff *skb, struct vicqp_source *source)
{
	if (skb->protocol == htons(ETH_P_IP))
		ipv6_addr_set_v4mapped(ip_hdr(skb)->saddr, &source->address);
	else
		source->address = ipv6_hdr(skb)->saddr;
	source->port = udp_hdr(skb)->source;
	source->zero = 0;
}

static u32 segment_size(const struct sk_buff *skb)
{
	if (skb_is_gso(skb) && (skb_shinfo(skb)->gso_type & SKB_GSO_UDP_L4))
		return min_t(u32, skb_shinfo(skb)->gso_size, skb->len);
	return skb->len;
}

static int show_headers(const struct vicqp_qp *qp, const struct sk_buff *skb, u32 segment,
			u8 *record, u32 size)
{
	const u32 take = min_t(u32, qp->header_size, segment);
	struct vicqp_stride stride = {
		.next = segment,
		.run = take,
		.left = size - VICQP_HELD_LEAD,
		.take = take,
		.gap = segment - take,
		.pad = qp->header_size - take,
		.kernel = record + VICQP_HELD_LEAD,
	};

	/* A completion cannot describe an IPv6 jumbogram. */
	if (unlikely(segment > U16_MAX))
		return -EMSGSIZE;
	memset(record, 0, size);
	return skb_copy_bits(skb, 0, record, min_t(u32, skb->len, VICQP_HELD_LEAD)) ?:
		       vicqp_stride_copy(&stride, skb);
}

static int show_all(const struct sk_buff *skb, u8 *record)
{
	if (skb_is_nonlinear(skb))
		return skb_copy_bits(skb, 0, record, skb->len);
	memcpy(record, skb->data, skb->len);
	return 0;
}

/* Consumes @skb, whose data is the verified UDP payload. Call under RCU and rx_lock. */
void vicqp_rx_deliver(struct vicqp_qp *qp, struct sk_buff *skb)
{
	const u32 length = skb->len, segment = segment_size(skb);
	const u32 packets = length > segment ? DIV_ROUND_UP(length, segment) : 1;
	const bool hold = length > qp->copy_break;
	const u32 size = hold ? VICQP_HELD_LEAD + (packets - 1) * qp->header_size : length;
	struct vicqp_counters *counters = &qp->counters;
	struct vicqp_completion *completion;
	struct vicqp_source source;
	u32 end, held = 0;
	int ifindex;
	u8 *record;

	completion = vicqp_rings_next_completion(&qp->rings);
	if (unlikely(!completion)) {
		counters->drop_completion_full += packets;
		goto drop;
	}
	record = vicqp_rings_next_record(&qp->rings, size, &end);
	if (unlikely(!record || (hold ? show_headers(qp, skb, segment, record, size) :
					show_all(skb, record)))) {
		counters->drop_receive_full += packets;
		goto drop;
	}
	read_source(skb, &source);
	ifindex = skb->skb_iif;
	vicqp_wait_note_queue(qp, skb);
	if (hold && !vicqp_held_add(&qp->held, skb, segment, &held)) {
		counters->drop_held_full += packets;
		goto drop;
	}

	completion->endpoint = vicqp_endpoint_number(&qp->endpoints, &source);
	completion->length = length;
	completion->position = record - qp->rings.receive_data;
	completion->end = end;
	completion->held = held;
	completion->segment_size = segment;
	completion->kind = hold ? VICQP_COMPLETION_HELD : VICQP_COMPLETION_RECEIVED;
	completion->reserved0 = 0;
	memcpy(&completion->source, &source.address, sizeof(completion->source));
	completion->ifindex = ifindex;
	completion->port = source.port;
	completion->reserved1 = 0;
	completion->time = ktime_get_ns() + qp->clock_offset;
	completion->reserved2 = 0;
	vicqp_rings_publish(&qp->rings, end);
	vicqp_wait_wake(qp);

	counters->rx_packets += packets;
	counters->rx_bytes += length;
	counters->rx_batches += packets > 1;
	counters->rx_held += hold;
	if (!hold)
		consume_skb(skb);
	return;

drop:
	kfree_skb_reason(skb, SKB_DROP_REASON_SOCKET_RCVBUFF);
}

/* Counts a bad checksum where UDP would, too. Call under rx_lock. */
void vicqp_rx_drop_corrupt(struct vicqp_qp *qp, struct sk_buff *skb)
{
	struct udp_mib __percpu *mib = __UDPX_MIB(qp->sk, skb->protocol == htons(ETH_P_IP));

	qp->counters.drop_checksum++;
	__SNMP_INC_STATS(mib, UDP_MIB_CSUMERRORS);
	__SNMP_INC_STATS(mib, UDP_MIB_INERRORS);
	kfree_skb_reason(skb, SKB_DROP_REASON_UDP_CSUM);
}

void vicqp_rx_report_send_error(struct vicqp_qp *qp, u32 endpoint, int error)
{
	struct vicqp_rings *rings = &qp->rings;
	struct vicqp_completion *completion;

	spin_lock_bh(&qp->rx_lock);
	completion = vicqp_rings_next_completion(rings);
	if (completion) {
		*completion = (struct vicqp_completion){
			.endpoint = endpoint,
			.end = rings->receive_tail,
			.error = error,
			.kind = VICQP_COMPLETION_SEND_ERROR,
		};
		vicqp_rings_publish(rings, rings->receive_tail);
		vicqp_wait_wake(qp);
	} else {
		qp->counters.drop_completion_full++;
	}
	spin_unlock_bh(&qp->rx_lock);
}
