/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* What the benchmark needs of a parallel file layer. Any failure ends the job. */
#ifndef VICQP_BENCH_IO_LAYER_H
#define VICQP_BENCH_IO_LAYER_H

#include <stdbool.h>
#include <stdint.h>

#define DIMENSIONS 3

/* Of doubles. */
struct block {
	int sizes[DIMENSIONS];
	int starts[DIMENSIONS];
	int counts[DIMENSIONS];
};

/* One rank's pieces. They are always listed; a layer is given the form that a program would use. */
struct shape {
	enum {
		STRIDED,
		LISTED,
		BLOCK
	} form;
	int count;
	int64_t *offsets;
	int *lengths;
	int64_t stride;
	struct block in_file;
	struct block in_memory;
	int64_t size;
	int64_t file_size;
};

void layer_start(int *rank, int *ranks);
void layer_stop(void);
/* Also a barrier. */
double layer_maximum(double value);

void layer_open(const char *path, const struct shape *shape);
/* Returns the name of the component that ran. */
const char *layer_transfer(bool write, void *buffer);
void layer_close(void);

#endif
