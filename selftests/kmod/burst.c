// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include <string.h>
#include <sys/param.h>

#include "burst.h"

struct burst *burst_prepare(const struct qp *qp, uint16_t lead_size, const void *payload,
			    uint32_t payload_size, uint16_t segment_size)
{
	const uint32_t body_size = lead_size + payload_size;
	const uint32_t count = howmany(body_size, segment_size);
	static struct burst burst;
	uint8_t *wire = burst.wire;

	burst.size = count * HEADER_SIZE + body_size;
	must(burst.size <= VICQP_MAX_BURST);
	burst.packet_size = HEADER_SIZE + segment_size;
	burst.send = (struct vicqp_send){
		.payload = (uintptr_t)payload,
		.payload_size = payload_size,
		.lead_size = lead_size,
		.header_size = HEADER_SIZE,
		.segment_size = segment_size,
		.count = count,
	};
	fill_random(qp->send_data, count * HEADER_SIZE + lead_size, qp->indices->send_tail);
	memcpy(burst.body, qp->send_data + count * HEADER_SIZE, lead_size);
	memcpy(burst.body + lead_size, payload, payload_size);
	for (uint32_t i = 0; i < count; i++) {
		wire = mempcpy(wire, qp->send_data + i * HEADER_SIZE, HEADER_SIZE);
		wire = mempcpy(wire, burst.body + i * segment_size,
			       MIN(segment_size, body_size - i * segment_size));
	}
	return &burst;
}

bool burst_arrives(const struct burst *burst, const struct qp *qp)
{
	static uint8_t batch[UINT16_MAX];

	for (uint32_t done = 0; done < burst->size;) {
		const struct vicqp_completion completion = qp_receive(qp, batch);

		if (completion.length > burst->size - done ||
		    completion.segment_size != MIN(burst->packet_size, burst->size - done) ||
		    memcmp(batch, burst->wire + done, completion.length) != 0)
			return false;
		done += completion.length;
	}
	return true;
}

const uint8_t *burst_payload(void)
{
	static _Alignas(4096) uint8_t payload[2 * VICQP_MAX_BURST];
	static bool filled;

	if (!filled)
		fill_random(payload, sizeof(payload), 7);
	filled = true;
	return payload;
}
