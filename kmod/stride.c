// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* Copies the same part of every packet of a batch, in one walk over the skb. */
#include <linux/highmem.h>
#include <linux/uaccess.h>

#include "stride.h"

/* @data holds the @size bytes of the batch that begin at @start. */
static __always_inline int copy_chunk(struct vicqp_stride *stride, const u8 *data, u32 start,
				      u32 size)
{
	const u32 end = start + size;

	while (stride->left && stride->next < end) {
		const u32 length = min3(stride->run, stride->left, end - stride->next);
		const u8 *from = data + (stride->next - start);
		u32 advance = length;

		stride->left -= length;
		stride->next += length;
		stride->run -= length;
		if (!stride->run) {
			stride->next += stride->gap;
			stride->run = stride->take;
			advance += stride->pad;
		}
		if (stride->kernel) {
			memcpy(stride->kernel, from, length);
			stride->kernel += advance;
		} else {
			/* No slab check for each packet: the skb bounds the copy. */
			if (_copy_to_user(stride->user, from, length))
				return -EFAULT;
			stride->user += advance;
		}
	}
	return 0;
}

static int copy_frag(struct vicqp_stride *stride, const skb_frag_t *frag, u32 start)
{
	u32 offset, size, done;
	struct page *page;

	/* Device memory has no page. */
	if (!skb_frag_page(frag))
		return -EIO;
	skb_frag_foreach_page(frag, skb_frag_off(frag), skb_frag_size(frag), page, offset, size,
			      done) {
		u8 *data = kmap_local_page(page);
		const int err = copy_chunk(stride, data + offset, start + done, size);

		kunmap_local(data);
		if (err)
			return err;
	}
	return 0;
}

static int copy_skb(struct vicqp_stride *stride, const struct sk_buff *skb, u32 start)
{
	const struct skb_shared_info *shared = skb_shinfo(skb);
	const struct sk_buff *part;
	int err, i;

	err = copy_chunk(stride, skb->data, start, skb_headlen(skb));
	start += skb_headlen(skb);
	for (i = 0; i < shared->nr_frags && stride->left && !err; i++) {
		const u32 size = skb_frag_size(&shared->frags[i]);

		if (stride->next < start + size)
			err = copy_frag(stride, &shared->frags[i], start);
		start += size;
	}
	for (part = shared->frag_list; part && stride->left && !err; part = part->next) {
		if (stride->next < start + part->len)
			err = copy_skb(stride, part, start);
		start += part->len;
	}
	return err;
}

/* Stops at the end of the skb, even if stride->left has not reached zero. */
int vicqp_stride_copy(struct vicqp_stride *stride, const struct sk_buff *skb)
{
	return copy_skb(stride, skb, 0);
}
