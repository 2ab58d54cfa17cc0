/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* Traffic of every kind, which checks itself and survives loss. */
#ifndef VICQP_SELFTESTS_KMOD_TRAFFIC_H
#define VICQP_SELFTESTS_KMOD_TRAFFIC_H

#include "qp.h"

/* Makes the payload. Call once, before any fork that sends. */
void traffic_prepare(void);
const uint8_t *traffic_payload(void);
/* Whether the kernel has let go of every page of the payload. */
bool traffic_payload_is_free(void);

/* Posts a small packet, a copied burst and a referenced one to @endpoint, as far as they fit. */
void traffic_send(const struct qp *qp, uint32_t endpoint);
/* Checks what has arrived, and leaves the last few batches held. Returns how many came. */
uint32_t traffic_receive(const struct qp *qp);

#endif
