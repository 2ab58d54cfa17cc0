/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* What the fuzzed parsers have in common. docs/fuzzing.md describes their use. */
#ifndef VICQP_SELFTESTS_FUZZ_H
#define VICQP_SELFTESTS_FUZZ_H

#include <stdlib.h>
#include <string.h>

#include "selftests/unit/seeds.h"

#define LARGEST_INPUT 16384
/* An empty folder of a few MiB, for each input. No other process sees it. */
#define SCRATCH "/dev/shm/scratch"

struct input {
	const uint8_t *bytes;
	size_t size;
};

/* An input in the making. What does not fit is cut off. */
struct sample {
	size_t size;
	uint8_t bytes[LARGEST_INPUT];
};

struct parser {
	const char *fuzzer;
	/*
	 * Takes any bytes, and checks what the library makes of them. Returns whether the library
	 * accepted them, which it must do with a sample.
	 */
	bool (*run)(struct input input);
	/* Draws an input that is valid. */
	void (*draw)(struct sample *sample);
};

extern const struct parser wire_parser, address_parser, dss_parser, log_parser, slice_parser,
	piece_parser, saved_parser, environment_parser, filter_parser, hints_parser;

/* Leaves the host's network, and makes room for SCRATCH. The process must have one thread. */
void fuzz_isolate(void);
/* The first byte of an input selects one of the parsers of @fuzzer. */
bool fuzz_run(const char *fuzzer, struct input input);
void fuzz_draw(const char *fuzzer, struct sample *sample);

/* A little-endian number of @width bytes. Past the end of the input, all is zero. */
uint64_t take(struct input *input, size_t width);
struct input take_bytes(struct input *input, size_t size);
/* Bytes behind their count. */
struct input take_chunk(struct input *input);
/* These two give memory to free, with no byte to spare, so that ASan sees any read beyond. */
void *copy_padded(struct input input, size_t size);
char *take_string(struct input *input);

void put(struct sample *sample, uint64_t number, size_t width);
void put_bytes(struct sample *sample, const void *bytes, size_t size);
void put_chunk(struct sample *sample, const void *bytes, size_t size);
void put_string(struct sample *sample, const char *string);
/* The size of @bytes, less the zeros at their end. */
size_t size_unpadded(const void *bytes, size_t size);

/* Makes SCRATCH, or removes it with all that it holds. */
void scratch_create(void);
void scratch_remove(void);

#endif
