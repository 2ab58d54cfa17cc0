// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include <mpi.h>

#include "layer.h"

_Static_assert(sizeof(MPI_Aint) == sizeof(int64_t), "offsets are passed as they are");

static MPI_File file;
static MPI_Datatype memory;
static int count;

void layer_start(int *rank, int *ranks)
{
	MPI_Init(NULL, NULL);
	MPI_Comm_rank(MPI_COMM_WORLD, rank);
	MPI_Comm_size(MPI_COMM_WORLD, ranks);
	MPI_File_set_errhandler(MPI_FILE_NULL, MPI_ERRORS_ARE_FATAL);
}

void layer_stop(void)
{
	MPI_Finalize();
}

double layer_maximum(double value)
{
	MPI_Allreduce(MPI_IN_PLACE, &value, 1, MPI_DOUBLE, MPI_MAX, MPI_COMM_WORLD);
	return value;
}

static void make_block(const struct block *block, MPI_Datatype *type)
{
	MPI_Type_create_subarray(DIMENSIONS, block->sizes, block->counts, block->starts,
				 MPI_ORDER_C, MPI_DOUBLE, type);
	MPI_Type_commit(type);
}

void layer_open(const char *path, const struct shape *shape)
{
	MPI_Datatype view;

	memory = MPI_BYTE;
	count = (int)shape->size;
	if (shape->form == STRIDED) {
		MPI_Type_create_hvector(shape->count, shape->lengths[0], shape->stride, MPI_BYTE,
					&view);
	} else if (shape->form == LISTED) {
		MPI_Type_create_hindexed(shape->count, shape->lengths, shape->offsets, MPI_BYTE,
					 &view);
	} else {
		make_block(&shape->in_file, &view);
		make_block(&shape->in_memory, &memory);
		count = 1;
	}
	MPI_Type_commit(&view);
	MPI_File_open(MPI_COMM_WORLD, path, MPI_MODE_RDWR, MPI_INFO_NULL, &file);
	MPI_File_set_view(file, shape->form == STRIDED ? shape->offsets[0] : 0, MPI_BYTE, view,
			  "native", MPI_INFO_NULL);
	MPI_Type_free(&view);
}

const char *layer_transfer(bool write, void *buffer)
{
	if (write)
		MPI_File_write_at_all(file, 0, buffer, count, memory, MPI_STATUS_IGNORE);
	else
		MPI_File_read_at_all(file, 0, buffer, count, memory, MPI_STATUS_IGNORE);
	return "mpi";
}

void layer_close(void)
{
	MPI_File_close(&file);
	if (memory != MPI_BYTE)
		MPI_Type_free(&memory);
}
