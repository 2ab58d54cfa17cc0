/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
#ifndef _VICQP_RX_H
#define _VICQP_RX_H

#include "qp.h"

void vicqp_rx_deliver(struct vicqp_qp *qp, struct sk_buff *skb);
void vicqp_rx_drop_corrupt(struct vicqp_qp *qp, struct sk_buff *skb);
void vicqp_rx_report_send_error(struct vicqp_qp *qp, u32 endpoint, int error);

#endif /* _VICQP_RX_H */
