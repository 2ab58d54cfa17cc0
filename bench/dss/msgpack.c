// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* msgpack-c, with its inline packer, one buffer and one zone, and strings read in place. */
#include <msgpack.h>

#include "bench/dss/records.h"

#define FIELDS 3

static msgpack_sbuffer buffer;
static msgpack_zone zone;

static void start(bool described)
{
	msgpack_sbuffer_init(&buffer);
	MUST(msgpack_zone_init(&zone, 2 * RECORDS * FIELDS * sizeof(msgpack_object)));
}

static void stop(void)
{
	msgpack_sbuffer_destroy(&buffer);
	msgpack_zone_destroy(&zone);
}

static inline void pack(const struct record *records, size_t count, bool as_array)
{
	msgpack_packer packer;

	msgpack_sbuffer_clear(&buffer);
	msgpack_packer_init(&packer, &buffer, msgpack_sbuffer_write);
	if (as_array)
		MUST(!msgpack_pack_array(&packer, FIELDS * count));
	for (size_t i = 0; i < count; i++) {
		const size_t length = strlen(records[i].string);

		MUST(!msgpack_pack_fix_int32(&packer, records[i].number));
		MUST(!msgpack_pack_double(&packer, records[i].real));
		MUST(!msgpack_pack_str_with_body(&packer, records[i].string, length));
	}
	hand_over();
}

static inline uint64_t digest_objects(const msgpack_object *fields)
{
	MUST(fields[2].type == MSGPACK_OBJECT_STR);
	return digest((int32_t)fields[0].via.i64, fields[1].via.f64, fields[2].via.str.ptr);
}

/* Flattening lets the compiler see through the packer's pointer to the function that writes. */
static __attribute__((flatten)) uint64_t as_array(const struct record *records, size_t count)
{
	msgpack_object array;
	size_t offset = 0;
	uint64_t sum = 0;

	pack(records, count, true);
	msgpack_zone_clear(&zone);
	MUST(msgpack_unpack(buffer.data, buffer.size, &offset, &zone, &array) > 0);
	for (size_t i = 0; i < count; i++)
		sum += digest_objects(&array.via.array.ptr[FIELDS * i]);
	return sum;
}

static __attribute__((flatten)) uint64_t as_objects(const struct record *records, size_t count)
{
	msgpack_object fields[FIELDS];
	size_t offset = 0;
	uint64_t sum = 0;

	pack(records, count, false);
	while (count--) {
		for (int i = 0; i < FIELDS; i++)
			MUST(msgpack_unpack(buffer.data, buffer.size, &offset, &zone, &fields[i]) >
			     0);
		sum += digest_objects(fields);
	}
	return sum;
}

const struct contender msgpack_peer = { "msgpack", start, stop, { as_array, as_objects } };
