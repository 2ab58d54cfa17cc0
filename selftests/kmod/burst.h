/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* Bursts of seeded bytes, and what they must look like on arrival. */
#ifndef VICQP_SELFTESTS_KMOD_BURST_H
#define VICQP_SELFTESTS_KMOD_BURST_H

#include "qp.h"

struct burst {
	struct vicqp_send send;
	uint32_t packet_size;
	uint32_t size;
	uint8_t wire[VICQP_MAX_BURST];
	uint8_t body[VICQP_MAX_BURST]; /* the lead, then the payload */
};

/* Writes headers and a lead to the send data of @qp. The result lasts until the next call. */
struct burst *burst_prepare(const struct qp *qp, uint16_t lead_size, const void *payload,
			    uint32_t payload_size, uint16_t segment_size);
/* Whether exactly its packets arrive, in however many batches. */
bool burst_arrives(const struct burst *burst, const struct qp *qp);
/* Seeded bytes, enough for any burst. */
const uint8_t *burst_payload(void);

#endif
