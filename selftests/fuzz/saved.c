// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* The messages that a checkpoint holds: the items of a described buffer. */
#include "crcp/saved.h"

#include <errno.h>

#include "dss/buffer.h"
#include "job/request.h"
#include "selftests/fuzz/fuzz.h"

static bool run_saved(struct input input)
{
	uint8_t *bytes = copy_padded(input, input.size);
	struct dss_buffer from, again;
	struct saved_comm *list;
	size_t used;
	int error;

	dss_buffer_init(&from, true, bytes, input.size);
	from.dss.end += input.size;
	dss_buffer_init(&again, true, NULL, 0);
	error = saved_unpack(&from.dss, &list);
	used = input.size - vicqp_dss_remaining(&from.dss);
	dss_buffer_destroy(&from);
	free(bytes);
	if (error) {
		CHECK(error == -EBADMSG || error == -EPROTONOSUPPORT);
	} else {
		CHECK(!saved_pack(&again.dss, list) && vicqp_dss_remaining(&again.dss) == used);
		CHECK(!memcmp(again.dss.next, input.bytes, used));
		saved_free(list);
	}
	dss_buffer_destroy(&again);
	return !error;
}

static void draw_saved(struct sample *sample)
{
	struct waiting_message messages[4];
	struct saved_comm comms[2];
	struct dss_buffer buffer;

	for (size_t i = 0; i < ARRAY_SIZE(messages); i++) {
		const uint32_t source = (uint32_t)draw_below(3);

		messages[i] = (struct waiting_message){
			.envelope = { .tag = draw_below(8) | (draw_chance(0.3) ? LIBRARY_TAG : 0),
				      .data = source,
				      .size = draw_below(8),
				      .peer = source },
			.bytes = "message",
		};
	}
	for (size_t i = 0; i < ARRAY_SIZE(comms); i++)
		comms[i] = (struct saved_comm){ .next = i ? &comms[i - 1] : NULL,
						.lineage = draw(),
						.size = 3,
						.rank = (uint32_t)draw_below(3),
						.has_collectives = true,
						.count = draw_below(ARRAY_SIZE(messages) + 1),
						.messages = messages };
	dss_buffer_init(&buffer, true, NULL, 0);
	CHECK(!saved_pack(&buffer.dss, &comms[draw_below(ARRAY_SIZE(comms))]));
	put_bytes(sample, buffer.dss.next, vicqp_dss_remaining(&buffer.dss));
	dss_buffer_destroy(&buffer);
}

const struct parser saved_parser = { "checkpoint", run_saved, draw_saved };
