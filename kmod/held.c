// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include <linux/memcontrol.h>
#include <linux/netfilter.h>
#include <linux/sched/signal.h>
#include <net/dst.h>

#include "held.h"
#include "stride.h"

/* Hardly any skb is smaller, so the bytes run out before the slots do. */
#define BYTES_PER_SLOT 1024
#define COPIES_PER_FETCH 8
#define RELEASES_PER_PAUSE 1024
/* A cgroup that is full of page cache stands at its limit, so a 64th more must be allowed. */
#define OVERDRAFT_SHIFT 6

struct held_cb {
	u32 segment_size;
};

static struct held_cb *held_cb(struct sk_buff *skb)
{
	return (struct held_cb *)skb->cb;
}

static struct sk_buff **slot(const struct vicqp_held *held, u32 number)
{
	return &held->slots[number & (held->capacity - 1)];
}

int vicqp_held_init(struct vicqp_held *held, struct sock *sk, u32 max_bytes)
{
	if (max_bytes > VICQP_MAX_HELD_BYTES)
		return -EINVAL;
	held->sk = sk;
	held->max_bytes = max_bytes;
	held->capacity = roundup_pow_of_two(max(max_bytes / BYTES_PER_SLOT, 1U));
	held->slots = kvcalloc(held->capacity, sizeof(*held->slots), GFP_KERNEL_ACCOUNT);
	return held->slots ? 0 : -ENOMEM;
}

static void release_below(struct vicqp_held *held, u32 end)
{
	struct sock *sk = held->sk;
	u32 number, bytes = 0;

	for (number = held->first; number != end; number++) {
		struct sk_buff *skb = *slot(held, number);

		bytes += skb->truesize;
		consume_skb(skb);
		if (number % RELEASES_PER_PAUSE == 0)
			cond_resched();
	}
	spin_lock_bh(&sk->sk_receive_queue.lock);
	held->first = end;
	held->bytes -= bytes;
	sk_mem_uncharge(sk, bytes);
	spin_unlock_bh(&sk->sk_receive_queue.lock);
}

void vicqp_held_free(struct vicqp_held *held)
{
	release_below(held, held->next);
	kvfree(held->slots);
}

/* A charge that is made in a softirq succeeds whatever the limit. */
static noinline bool cgroup_is_overdrawn(const struct sock *sk)
{
#ifdef CONFIG_MEMCG
	for (struct mem_cgroup *memcg = sk->sk_memcg; memcg; memcg = parent_mem_cgroup(memcg)) {
		const unsigned long limit = READ_ONCE(memcg->memory.max);

		if (limit != PAGE_COUNTER_MAX &&
		    page_counter_read(&memcg->memory) > limit + (limit >> OVERDRAFT_SHIFT))
			return true;
	}
#endif
	return false;
}

/* What the socket itself could queue is always allowed, so that traffic never stops for good. */
static bool charge(struct vicqp_held *held, struct sk_buff *skb)
{
	struct sock *sk = held->sk;
	bool fits;

	spin_lock(&sk->sk_receive_queue.lock);
	fits = held->next - held->first < held->capacity &&
	       skb->truesize <= held->max_bytes - held->bytes &&
	       (held->bytes < READ_ONCE(sk->sk_rcvbuf) || !cgroup_is_overdrawn(sk)) &&
	       sk_rmem_schedule(sk, skb, skb->truesize);
	if (fits) {
		held->bytes += skb->truesize;
		sk_mem_charge(sk, skb->truesize);
	}
	spin_unlock(&sk->sk_receive_queue.lock);
	return fits;
}

/* On success an ioctl may free @skb at any moment. */
bool vicqp_held_add(struct vicqp_held *held, struct sk_buff *skb, u32 segment_size, u32 *number)
{
	if (!charge(held, skb))
		return false;

	/* It may stay for ever, so it must keep nothing else alive. */
	skb_orphan(skb);
	skb_dst_drop(skb);
	nf_reset_ct(skb);
	skb_ext_reset(skb);
	skb->dev = NULL;

	held_cb(skb)->segment_size = segment_size;
	*number = held->next;
	*slot(held, *number) = skb;
	/* Pairs with the acquire in is_held(). */
	smp_store_release(&held->next, *number + 1);
	return true;
}

static bool is_held(const struct vicqp_held *held, u32 number)
{
	/* Pairs with the release in vicqp_held_add(). */
	return number - held->first < smp_load_acquire(&held->next) - held->first;
}

static int copy_one(const struct vicqp_held *held, const struct vicqp_copy *copy)
{
	struct vicqp_stride stride;
	u32 segment, take, last, available;
	struct sk_buff *skb;

	if (!is_held(held, copy->held))
		return -ENOENT;
	skb = *slot(held, copy->held);
	segment = held_cb(skb)->segment_size;
	take = segment - min(segment, copy->skip);
	last = skb->len % segment;
	available = skb->len / segment * take + last - min(last, copy->skip);
	if (copy->offset > available || copy->length > available - copy->offset)
		return -EINVAL;
	if (!copy->length)
		return 0;

	stride = (struct vicqp_stride){
		.next = copy->offset / take * segment + copy->skip + copy->offset % take,
		.run = take - copy->offset % take,
		.left = copy->length,
		.take = take,
		.gap = copy->skip,
		.user = u64_to_user_ptr(copy->address),
	};
	return vicqp_stride_copy(&stride, skb);
}

static int copy_all(const struct vicqp_held *held, const struct vicqp_copy __user *from, u32 count)
{
	struct vicqp_copy copies[COPIES_PER_FETCH];

	while (count) {
		const u32 fetched = min_t(u32, count, COPIES_PER_FETCH);
		u32 i;

		if (copy_from_user(copies, from, fetched * sizeof(*copies)))
			return -EFAULT;
		for (i = 0; i < fetched; i++) {
			const int err = copy_one(held, &copies[i]);

			if (err)
				return err;
		}
		from += fetched;
		count -= fetched;
		if (fatal_signal_pending(current))
			return -EINTR;
		cond_resched();
	}
	return 0;
}

int vicqp_held_copy(struct vicqp_held *held, const struct vicqp_copy_batch __user *argument)
{
	struct vicqp_copy_batch batch;
	bool releases;
	int err;

	if (copy_from_user(&batch, argument, sizeof(batch)))
		return -EFAULT;
	releases = (s32)(batch.release - held->first) > 0;
	if (releases && !is_held(held, batch.release - 1))
		return -EINVAL;

	err = copy_all(held, u64_to_user_ptr(batch.copies), batch.count);
	if (releases)
		release_below(held, batch.release);
	return err;
}
