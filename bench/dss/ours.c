// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include <vicqp/dss.h>

#include "bench/dss/records.h"

static struct vicqp_dss *sender, *receiver;

static void start(bool described)
{
	MUST(!vicqp_dss_create(described ? VICQP_DSS_DESCRIBED : VICQP_DSS_PLAIN, &sender));
	MUST(!vicqp_dss_create(VICQP_DSS_PLAIN, &receiver));
}

static void stop(void)
{
	vicqp_dss_free(&sender);
	vicqp_dss_free(&receiver);
}

static inline void pack(struct vicqp_dss *dss, const struct record *records, size_t count)
{
	vicqp_dss_clear(dss);
	for (size_t i = 0; i < count; i++) {
		MUST(!vicqp_dss_pack_int32(dss, records[i].number));
		MUST(!vicqp_dss_pack_double(dss, records[i].real));
		MUST(!vicqp_dss_pack_string(dss, records[i].string));
	}
	hand_over();
}

static inline uint64_t unpack(struct vicqp_dss *dss, size_t count)
{
	uint64_t sum = 0;

	while (count--) {
		const char *string;
		int32_t number;
		double real;

		MUST(!vicqp_dss_unpack_int32(dss, &number));
		MUST(!vicqp_dss_unpack_double(dss, &real));
		MUST(!vicqp_dss_view_string(dss, &string));
		sum += digest(number, real, string);
	}
	return sum;
}

static uint64_t by_inline_calls(const struct record *records, size_t count)
{
	pack(sender, records, count);
	return unpack(sender, count);
}

/* The header is written and checked too, as it is between two processes. */
static uint64_t by_bytes(const struct record *records, size_t count)
{
	const void *bytes;
	size_t size;

	pack(sender, records, count);
	MUST(!vicqp_dss_bytes(sender, &bytes, &size));
	MUST(!vicqp_dss_borrow(receiver, bytes, size));
	return unpack(receiver, count);
}

static uint64_t by_general_calls(const struct record *records, size_t count)
{
	struct vicqp_dss *dss = sender;
	struct record got;
	uint64_t sum = 0;

	vicqp_dss_clear(dss);
	for (size_t i = 0; i < count; i++) {
		MUST(!vicqp_dss_pack(dss, VICQP_DSS_INT32, &records[i].number, 1));
		MUST(!vicqp_dss_pack(dss, VICQP_DSS_DOUBLE, &records[i].real, 1));
		MUST(!vicqp_dss_pack(dss, VICQP_DSS_STRING, &records[i].string, 1));
	}
	while (count--) {
		MUST(!vicqp_dss_unpack(dss, VICQP_DSS_INT32, &got.number, NULL));
		MUST(!vicqp_dss_unpack(dss, VICQP_DSS_DOUBLE, &got.real, NULL));
		MUST(!vicqp_dss_view(dss, VICQP_DSS_STRING, &got.string, NULL));
		sum += digest(got.number, got.real, got.string);
	}
	return sum;
}

const struct contender vicqp_inline = { "record", start, stop, { by_inline_calls } };
const struct contender vicqp_message = { "message", start, stop, { by_bytes } };
const struct contender vicqp_general = { "general", start, stop, { by_general_calls } };
