// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* Taking inputs apart, and putting samples together. */
#include <endian.h>

#include "selftests/fuzz/fuzz.h"

struct input take_bytes(struct input *input, size_t size)
{
	const struct input taken = { input->bytes, min_u64(size, input->size) };

	input->bytes += taken.size;
	input->size -= taken.size;
	return taken;
}

uint64_t take(struct input *input, size_t width)
{
	const struct input taken = take_bytes(input, width);
	uint64_t number = 0;

	memcpy(&number, taken.bytes, taken.size);
	return le64toh(number);
}

struct input take_chunk(struct input *input)
{
	return take_bytes(input, take(input, 2));
}

void *copy_padded(struct input input, size_t size)
{
	return memcpy(must_allocate(size), input.bytes, min_u64(input.size, size));
}

char *take_string(struct input *input)
{
	const size_t length = strnlen((const char *)input->bytes, input->size);

	return copy_padded(take_bytes(input, length + 1), length + 1);
}

void put_bytes(struct sample *sample, const void *bytes, size_t size)
{
	size = min_u64(size, sizeof(sample->bytes) - sample->size);
	memcpy(sample->bytes + sample->size, bytes, size);
	sample->size += size;
}

void put(struct sample *sample, uint64_t number, size_t width)
{
	number = htole64(number);
	put_bytes(sample, &number, width);
}

void put_chunk(struct sample *sample, const void *bytes, size_t size)
{
	put(sample, size, 2);
	put_bytes(sample, bytes, size);
}

void put_string(struct sample *sample, const char *string)
{
	put_bytes(sample, string, strlen(string) + 1);
}

size_t size_unpadded(const void *bytes, size_t size)
{
	while (size && !((const uint8_t *)bytes)[size - 1])
		size--;
	return size;
}
