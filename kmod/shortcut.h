/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
#ifndef _VICQP_SHORTCUT_H
#define _VICQP_SHORTCUT_H

struct net;

int vicqp_shortcut_enable(struct net *net);
void vicqp_shortcut_disable(struct net *net);

#endif /* _VICQP_SHORTCUT_H */
