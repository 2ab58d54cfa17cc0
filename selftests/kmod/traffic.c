// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include <fcntl.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "traffic.h"

/* Every segment is a whole number of periods, so any batch reads like the payload's start. */
#define PERIOD 100
#define PAYLOAD_SIZE 40000
#define LEFT_HELD 4

static const uint8_t *payload;
static int payload_file;

void traffic_prepare(void)
{
	static uint8_t bytes[PAYLOAD_SIZE];

	for (size_t i = 0; i < sizeof(bytes); i += PERIOD)
		fill_random(bytes + i, PERIOD, 1);
	payload_file = memfd_create("payload", MFD_ALLOW_SEALING);
	must(write(payload_file, bytes, sizeof(bytes)) == sizeof(bytes));
	payload = mmap(NULL, sizeof(bytes), PROT_READ, MAP_PRIVATE, payload_file, 0);
	must(payload != MAP_FAILED);
}

const uint8_t *traffic_payload(void)
{
	return payload;
}

/* A file cannot be sealed while any of its pages has an extra reference. */
bool traffic_payload_is_free(void)
{
	return !fcntl(payload_file, F_ADD_SEALS, F_SEAL_WRITE);
}

void traffic_send(const struct qp *qp, uint32_t endpoint)
{
	static const struct vicqp_send shapes[] = {
		{ .count = 1, .segment_size = PERIOD },
		{ .count = 4, .segment_size = 1200 },
		{ .count = 3, .segment_size = 8000, .flags = VICQP_SEND_REFERENCE },
	};

	for (size_t i = 0; i < sizeof(shapes) / sizeof(*shapes); i++) {
		struct vicqp_send send = shapes[i];

		send.endpoint = endpoint;
		send.payload = (uintptr_t)payload;
		send.payload_size = send.count * send.segment_size;
		qp_post(qp, send);
	}
	must(qp_doorbell(qp) >= 0);
	qp->indices->send_tail = qp->indices->send_head;
}

static bool is_intact(const struct qp *qp, const struct vicqp_completion *completion)
{
	static uint8_t batch[UINT16_MAX];
	const struct vicqp_copy copy = { .address = (uintptr_t)batch,
					 .held = completion->held,
					 .length = completion->length };
	const uint8_t *bytes = qp->receive_data + completion->position;

	if (completion->kind == VICQP_COMPLETION_HELD) {
		must(!qp_copy(qp, &copy, 1, completion->held - LEFT_HELD));
		bytes = batch;
	}
	for (uint32_t done = 0; done < completion->length; done += PERIOD)
		if (memcmp(bytes + done, payload, PERIOD) != 0)
			return false;
	return completion->length % PERIOD == 0;
}

uint32_t traffic_receive(const struct qp *qp)
{
	uint32_t batches = 0;

	for (uint32_t left = qp_waiting(qp); left; left--) {
		const struct vicqp_completion completion = qp_peek(qp);

		if (completion.kind != VICQP_COMPLETION_SEND_ERROR) {
			must(is_intact(qp, &completion));
			batches++;
		}
		qp_take(qp);
	}
	return batches;
}
