/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
#ifndef _VICQP_SOCKET_H
#define _VICQP_SOCKET_H

#include "qp.h"

int vicqp_socket_check(const struct sock *sk);
int vicqp_socket_attach(struct vicqp_qp *qp);
void vicqp_socket_detach(struct vicqp_qp *qp);
struct vicqp_qp *vicqp_socket_find(const struct net *net, __be16 port, const struct sock *sk);

#endif /* _VICQP_SOCKET_H */
