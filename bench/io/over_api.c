// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include <err.h>
#include <stdlib.h>
#include <vicqp/coll.h>
#include <vicqp/io.h>
#include <vicqp/layout.h>

#include "bench/check.h"
#include "layer.h"

static struct vicqp_comm *world;
static struct vicqp_file *file;
static struct vicqp_layout *memory;
static uint64_t count;

void layer_start(int *rank, int *ranks)
{
	check(vicqp_init(NULL, &world), "init");
	*rank = vicqp_comm_rank(world);
	*ranks = vicqp_comm_size(world);
}

void layer_stop(void)
{
	check(vicqp_finalize(world), "finalize");
}

double layer_maximum(double value)
{
	check(vicqp_allreduce(world, &value, &value, 1, VICQP_DOUBLE, VICQP_MAX), "allreduce");
	return value;
}

static void make_block(const struct block *block, const struct vicqp_layout *item,
		       struct vicqp_layout **layout)
{
	struct vicqp_layout_dimension dimensions[DIMENSIONS];

	for (int i = 0; i < DIMENSIONS; i++)
		dimensions[i] = (struct vicqp_layout_dimension){ block->sizes[i], block->starts[i],
								 block->counts[i] };
	check(vicqp_layout_subarray(DIMENSIONS, dimensions, item, layout), "subarray");
}

static void make_list(const struct shape *shape, struct vicqp_layout **layout)
{
	uint64_t *lengths = calloc(shape->count, sizeof(*lengths));

	if (!lengths)
		err(EXIT_FAILURE, "calloc");
	for (int i = 0; i < shape->count; i++)
		lengths[i] = shape->lengths[i];
	check(vicqp_layout_index(shape->count, shape->offsets, lengths, NULL, layout), "index");
	free(lengths);
}

void layer_open(const char *path, const struct shape *shape)
{
	struct vicqp_layout *item, *view;

	count = shape->size;
	check(vicqp_layout_bytes(shape->form == BLOCK ? (int)sizeof(double) : shape->lengths[0],
				 &item),
	      "bytes");
	if (shape->form == STRIDED) {
		check(vicqp_layout_stride(shape->count, shape->stride, item, &view), "stride");
	} else if (shape->form == LISTED) {
		make_list(shape, &view);
	} else {
		make_block(&shape->in_file, item, &view);
		make_block(&shape->in_memory, item, &memory);
		count = 1;
	}
	check(vicqp_file_open(world, path, VICQP_FILE_READ | VICQP_FILE_WRITE, NULL, &file), path);
	check(vicqp_file_set_view(file, shape->form == STRIDED ? shape->offsets[0] : 0, view),
	      "view");
	vicqp_layout_free(&view);
	vicqp_layout_free(&item);
}

const char *layer_transfer(bool write, void *buffer)
{
	struct vicqp_file_status status;

	check(write ? vicqp_file_write_all(file, 0, buffer, count, memory, &status) :
		      vicqp_file_read_all(file, 0, buffer, count, memory, &status),
	      "transfer");
	return status.component;
}

void layer_close(void)
{
	check(vicqp_file_close(&file), "close");
	vicqp_layout_free(&memory);
}
