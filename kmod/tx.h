/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
#ifndef _VICQP_TX_H
#define _VICQP_TX_H

#include "qp.h"

int vicqp_tx_doorbell(struct vicqp_qp *qp);

#endif /* _VICQP_TX_H */
