/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
#ifndef _VICQP_STRIDE_H
#define _VICQP_STRIDE_H

#include <linux/skbuff.h>

/* Selects runs of @take bytes, @gap bytes apart, from an skb. */
struct vicqp_stride {
	u32 next; /* offset of the next byte to copy */
	u32 run; /* what is left of the current run */
	u32 left; /* what is left to copy in all */
	u32 take;
	u32 gap;
	u32 pad; /* bytes of the destination to pass over after each run */
	u8 *kernel; /* the destination, or NULL for @user */
	u8 __user *user;
};

int vicqp_stride_copy(struct vicqp_stride *stride, const struct sk_buff *skb);

#endif /* _VICQP_STRIDE_H */
