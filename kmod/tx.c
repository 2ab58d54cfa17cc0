// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* Turns send descriptors into skbs. */
#include <linux/sched/signal.h>
#include <linux/uaccess.h>

#include "rx.h"
#include "tx.h"

/* Up to this many bytes go in an skb's own buffer. */
#define LINEAR_MAX 512
/* Shorter segments use up an skb's fragments so fast that copying them is cheaper. */
#define REFERENCE_MIN 4096
#define BURST_PAGES (DIV_ROUND_UP(VICQP_MAX_BURST, PAGE_SIZE) + 1)

/* What is still to be sent of a checked descriptor. */
struct burst {
	struct vicqp_qp *qp;
	struct vicqp_route *route;
	const u8 *header;
	const u8 *lead;
	const u8 __user *payload;
	u32 header_size;
	u32 segment_size;
	u32 lead_size;
	u32 payload_size;
	u32 count;
};

/* The payload's pages, from @next on. Each has a reference that a fragment can take over. */
struct user_pages {
	struct page *pages[BURST_PAGES];
	int next;
	int count;
};

/* The parts of one packet, after its header. */
struct piece {
	u32 lead_size;
	u32 payload_size;
};

static struct piece next_piece(const struct burst *burst)
{
	const u32 lead_size = min(burst->lead_size, burst->segment_size);

	return (struct piece){ lead_size,
			       min(burst->payload_size, burst->segment_size - lead_size) };
}

static void advance(struct burst *burst, struct piece piece)
{
	burst->header += burst->header_size;
	burst->lead += piece.lead_size;
	burst->lead_size -= piece.lead_size;
	burst->payload += piece.payload_size;
	burst->payload_size -= piece.payload_size;
	burst->count--;
}

/* Makes room for the UDP and IP headers, then puts in the next header and the lead. */
static __always_inline void start_skb(const struct burst *burst, struct sk_buff *skb)
{
	skb_reserve(skb, burst->route->headroom);
	__skb_put_data(skb, burst->header, burst->header_size);
	if (burst->lead_size)
		__skb_put_data(skb, burst->lead, burst->lead_size);
}

/* The doorbell replaces the spare after sending, which takes allocation out of the latency. */
static struct sk_buff *take_spare(struct vicqp_qp *qp, u32 size)
{
	struct sk_buff *skb = qp->spare;

	qp->spare = NULL;
	qp->spare_size = size;
	if (likely(skb && skb_tailroom(skb) >= size))
		return skb;
	consume_skb(skb);
	return alloc_skb(size, GFP_KERNEL);
}

/* Consumes @skb, and sends it unless building it failed with @err. */
static __always_inline int finish_skb(const struct burst *burst, struct sk_buff *skb, u32 count,
				      int err)
{
	struct vicqp_qp *qp = burst->qp;
	const u32 length = skb->len;

	if (unlikely(err)) {
		kfree_skb(skb);
		return err;
	}
	err = vicqp_route_send(burst->route, qp->sk, skb, burst->header_size + burst->segment_size,
			       count);
	if (likely(!err)) {
		qp->counters.tx_packets += count;
		qp->counters.tx_bytes += length;
	}
	return err;
}

static int send_linear(const struct burst *burst)
{
	const u32 size = burst->payload_size;
	struct sk_buff *skb = take_spare(burst->qp, burst->route->headroom + burst->header_size +
							    burst->segment_size);
	int err = 0;

	if (unlikely(!skb))
		return -ENOMEM;
	start_skb(burst, skb);
	if (size && copy_from_user(__skb_put(skb, size), burst->payload, size))
		err = -EFAULT;
	return finish_skb(burst, skb, 1, err);
}

/* Returns whether that took a new fragment, which then needs a reference to @page. */
static __always_inline bool add_to_frags(struct sk_buff *skb, struct page *page, u32 offset,
					 u32 size)
{
	const int frags = skb_shinfo(skb)->nr_frags;
	const bool merge = skb_can_coalesce(skb, frags, page, offset);

	if (merge)
		skb_frag_size_add(&skb_shinfo(skb)->frags[frags - 1], size);
	else
		skb_fill_page_desc_noacc(skb, frags, page, offset, size);
	skb_len_add(skb, size);
	return !merge;
}

/*
 * Appends @size bytes from @kernel or, if that is NULL, from @user. Like copy_page_from_iter(), it
 * does without the slab checks of hardened usercopy, which would run for every packet.
 */
static __always_inline int append_copy(struct vicqp_pool *pool, struct sk_buff *skb,
				       const u8 *kernel, const u8 __user *user, u32 size)
{
	u32 done, length;

	for (done = 0; done < size; done += length) {
		const int err = vicqp_pool_reserve(pool, 1);
		u8 *to;

		if (err)
			return err;
		to = page_address(pool->page) + pool->offset;
		length = min(size - done, pool->size - pool->offset);
		if (kernel)
			memcpy(to, kernel + done, length);
		else if (_copy_from_user(to, user + done, length))
			return -EFAULT;
		if (add_to_frags(skb, pool->page, pool->offset, length))
			get_page(pool->page);
		pool->offset += length;
	}
	return 0;
}

/* Appends the full packets that fit in the pool's page: nearly all of a burst, in a tight loop. */
static int append_full_packets(struct burst *burst, struct sk_buff *skb)
{
	const u32 header_size = burst->header_size, segment_size = burst->segment_size;
	struct vicqp_pool *pool = &burst->qp->pool;
	const u32 count = min(burst->payload_size / segment_size,
			      (pool->size - pool->offset) / (header_size + segment_size));
	const u32 size = count * (header_size + segment_size);
	const u8 __user *payload = burst->payload;
	const u8 *header = burst->header;
	u8 *to, *end;

	if (!count)
		return 0;
	to = page_address(pool->page) + pool->offset;
	for (end = to + size; to < end; to += header_size + segment_size) {
		memcpy(to, header, header_size);
		if (_copy_from_user(to + header_size, payload, segment_size))
			return -EFAULT;
		header += header_size;
		payload += segment_size;
	}
	if (add_to_frags(skb, pool->page, pool->offset, size))
		get_page(pool->page);
	pool->offset += size;
	burst->header = header;
	burst->payload = payload;
	burst->payload_size -= count * segment_size;
	burst->count -= count;
	return 0;
}

static int send_copied(struct burst *burst)
{
	struct sk_buff *skb = alloc_skb(burst->route->headroom, GFP_KERNEL);
	struct vicqp_pool *pool = &burst->qp->pool;
	const u32 count = burst->count;
	int err = 0;

	/* Even in single pages, the whole burst fits one skb. */
	BUILD_BUG_ON(BURST_PAGES > MAX_SKB_FRAGS);
	if (!skb)
		return -ENOMEM;
	skb_reserve(skb, burst->route->headroom);
	while (burst->count && !err) {
		const struct piece piece = next_piece(burst);

		err = append_copy(pool, skb, burst->header, NULL, burst->header_size);
		if (!err)
			err = append_copy(pool, skb, burst->lead, NULL, piece.lead_size);
		if (!err)
			err = append_copy(pool, skb, NULL, burst->payload, piece.payload_size);
		advance(burst, piece);
		if (!err && burst->payload_size && !burst->lead_size)
			err = append_full_packets(burst, skb);
	}
	return finish_skb(burst, skb, count, err);
}

static u32 pages_spanned(const u8 __user *start, u32 size)
{
	return DIV_ROUND_UP(offset_in_page(start) + size, PAGE_SIZE);
}

static void put_user_pages(struct user_pages *user)
{
	while (user->next < user->count)
		put_page(user->pages[user->next++]);
}

static void append_references(struct sk_buff *skb, struct user_pages *user, u32 offset, u32 size)
{
	while (size) {
		const u32 length = min_t(u32, size, PAGE_SIZE - offset);
		const bool used_up = offset + length == PAGE_SIZE;
		struct page *page = user->pages[user->next];
		struct page *head = compound_head(page);
		bool added;

		/* Offsets from the head let the parts of a huge page merge. */
		added = add_to_frags(skb, head, (page - head) * PAGE_SIZE + offset, length);
		if (added && !used_up)
			get_page(head);
		else if (!added && used_up)
			put_page(head);
		user->next += used_up;
		size -= length;
		offset = 0;
	}
}

/* Sends as many packets as one skb has fragments for. */
static int send_referenced_skb(struct burst *burst, struct user_pages *user)
{
	const u32 linear_size = burst->header_size + burst->lead_size;
	struct sk_buff *skb = alloc_skb(burst->route->headroom + linear_size, GFP_KERNEL);
	struct vicqp_pool *pool = &burst->qp->pool;
	struct piece piece = next_piece(burst);
	u32 count = 0, referenced = 0;
	int err = 0;

	if (!skb)
		return -ENOMEM;
	start_skb(burst, skb);
	skb_shinfo(skb)->flags |= SKBFL_SHARED_FRAG;
	while (!err) {
		append_references(skb, user, offset_in_page(burst->payload), piece.payload_size);
		referenced += piece.payload_size;
		count++;
		advance(burst, piece);

		piece = next_piece(burst);
		if (!burst->count || pages_spanned(burst->payload, piece.payload_size) >=
					     MAX_SKB_FRAGS - skb_shinfo(skb)->nr_frags)
			break;
		/* Reserved whole, the header takes one fragment. */
		err = vicqp_pool_reserve(pool, burst->header_size);
		if (!err)
			err = append_copy(pool, skb, burst->header, NULL, burst->header_size);
	}
	err = finish_skb(burst, skb, count, err);
	if (!err)
		burst->qp->counters.tx_referenced_bytes += referenced;
	return err;
}

static noinline int send_referenced(struct burst *burst)
{
	const int wanted = pages_spanned(burst->payload, burst->payload_size);
	struct user_pages user = {};
	int err = 0;

	user.count = get_user_pages_fast((unsigned long)burst->payload & PAGE_MASK, wanted, 0,
					 user.pages);
	if (user.count == wanted)
		while (burst->count && !err)
			err = send_referenced_skb(burst, &user);
	else
		err = send_copied(burst);
	put_user_pages(&user);
	return err;
}

/* IPsec would copy the pages anyway, to encrypt them. */
static bool worth_referencing(const struct burst *burst)
{
	return burst->segment_size >= REFERENCE_MIN && burst->payload_size >= REFERENCE_MIN &&
	       burst->header_size + burst->lead_size <= LINEAR_MAX && !dst_xfrm(burst->route->dst);
}

static bool parse(struct burst *burst, const struct vicqp_rings *rings,
		  const struct vicqp_send *send)
{
	const u32 headers = send->count * send->header_size;
	const u64 body = (u64)send->lead_size + send->payload_size;
	const u32 segment = send->count == 1 ? body : send->segment_size;
	const u32 before_last = (send->count - 1) * segment;

	if (send->reserved || (send->flags & ~VICQP_SEND_REFERENCE) || !send->count ||
	    send->count > VICQP_MAX_SEGMENTS || headers + body > VICQP_MAX_BURST ||
	    (u64)send->data_offset + headers + send->lead_size > rings->send_bytes)
		return false;
	/* The last of several packets may be short, but not empty. */
	if (body < before_last || body > before_last + segment ||
	    (send->count > 1 && body == before_last && !send->header_size))
		return false;

	burst->header = rings->send_data + send->data_offset;
	burst->lead = burst->header + headers;
	burst->payload = u64_to_user_ptr(send->payload);
	burst->header_size = send->header_size;
	burst->segment_size = segment;
	burst->lead_size = send->lead_size;
	burst->payload_size = send->payload_size;
	burst->count = send->count;
	return true;
}

static int send_burst(struct vicqp_qp *qp, const struct vicqp_send *send)
{
	struct vicqp_endpoint *endpoint = vicqp_endpoint_get(&qp->endpoints, send->endpoint);
	struct burst burst;
	int err;

	if (unlikely(!endpoint || !parse(&burst, &qp->rings, send)))
		return -EINVAL;
	err = vicqp_route_update(&endpoint->route, qp->socket, qp->port, &endpoint->flow);
	if (unlikely(err))
		return err;

	burst.qp = qp;
	burst.route = &endpoint->route;
	if (burst.count == 1 && burst.header_size + burst.segment_size <= LINEAR_MAX)
		return send_linear(&burst);
	if ((send->flags & VICQP_SEND_REFERENCE) && worth_referencing(&burst))
		return send_referenced(&burst);
	return send_copied(&burst);
}

int vicqp_tx_doorbell(struct vicqp_qp *qp)
{
	const struct vicqp_rings *rings = &qp->rings;
	/* Pairs with the caller's release: the descriptors and their data are written. */
	const u32 waiting = smp_load_acquire(&rings->indices->send_tail) - qp->send_head;
	u32 done;

	if (unlikely(waiting > rings->send_entries))
		return -EINVAL;
	for (done = 0; done < waiting; done++) {
		struct vicqp_send send;
		int err;

		if (sk_wmem_alloc_get(qp->sk) >= READ_ONCE(qp->sk->sk_sndbuf))
			break;
		if (done) {
			if (fatal_signal_pending(current))
				break;
			cond_resched();
		}
		send = rings->sends[(qp->send_head + done) & (rings->send_entries - 1)];
		/* The caller can change the ring, so nothing may be read from it again. */
		barrier();
		err = send_burst(qp, &send);
		if (unlikely(err)) {
			qp->counters.tx_errors++;
			vicqp_rx_report_send_error(qp, send.endpoint, err);
		}
	}
	qp->counters.tx_doorbells++;
	qp->send_head += done;
	/* Pairs with the caller's acquire: it may write over what was consumed. */
	smp_store_release(&rings->indices->send_head, qp->send_head);
	if (!qp->spare && qp->spare_size)
		qp->spare = alloc_skb(qp->spare_size, GFP_KERNEL | __GFP_NOWARN);
	return done;
}
