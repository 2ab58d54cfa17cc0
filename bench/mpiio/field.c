// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "field.h"

#include <err.h>
#include <hdf5.h>
#include <stdlib.h>

#define SIDE 128
#define BLOCK 8
#define CHUNK 64
#define AXES 3

static hid_t access_list, transfer_list, in_file, in_memory;
static double *written, *found;
static hsize_t count;

static hid_t must(hid_t result)
{
	if (result < 0)
		errx(EXIT_FAILURE, "an HDF5 call has failed");
	return result;
}

void field_start(int rank, int ranks)
{
	const int across = ranks % 2 ? ranks : 2;
	const hsize_t grid[] = { 1, ranks / across, across }, sides[] = { SIDE, SIDE, SIDE };
	const hsize_t place[] = { 0, rank / across, rank % across },
		      block[] = { BLOCK, BLOCK, BLOCK };
	hsize_t starts[AXES], strides[AXES], counts[AXES], own_sides[AXES];

	for (int i = 0; i < AXES; i++) {
		starts[i] = place[i] * BLOCK;
		strides[i] = grid[i] * BLOCK;
		counts[i] = SIDE / strides[i];
		own_sides[i] = counts[i] * BLOCK;
	}
	in_file = must(H5Screate_simple(AXES, sides, NULL));
	must(H5Sselect_hyperslab(in_file, H5S_SELECT_SET, starts, strides, counts, block));
	in_memory = must(H5Screate_simple(AXES, own_sides, NULL));
	access_list = must(H5Pcreate(H5P_FILE_ACCESS));
	must(H5Pset_fapl_mpio(access_list, MPI_COMM_WORLD, MPI_INFO_NULL));
	transfer_list = must(H5Pcreate(H5P_DATASET_XFER));
	must(H5Pset_dxpl_mpio(transfer_list, H5FD_MPIO_COLLECTIVE));

	count = must(H5Sget_select_npoints(in_file));
	written = calloc(count, sizeof(double));
	found = calloc(count, sizeof(double));
	if (!written || !found)
		err(EXIT_FAILURE, "calloc");
	for (hsize_t i = 0; i < count; i++)
		written[i] = (double)(i * ranks + rank + 1);
}

void field_write(const char *path, bool chunked)
{
	hid_t file = must(H5Fcreate(path, H5F_ACC_TRUNC, H5P_DEFAULT, access_list));
	hid_t storage = must(H5Pcreate(H5P_DATASET_CREATE)), field;

	if (chunked)
		must(H5Pset_chunk(storage, AXES, (hsize_t[]){ CHUNK, CHUNK, CHUNK }));
	field = must(H5Dcreate2(file, "field", H5T_NATIVE_DOUBLE, in_file, H5P_DEFAULT, storage,
				H5P_DEFAULT));
	must(H5Dwrite(field, H5T_NATIVE_DOUBLE, in_memory, in_file, transfer_list, written));
	must(H5Dclose(field));
	must(H5Pclose(storage));
	must(H5Fclose(file));
}

void field_read(const char *path)
{
	hid_t file = must(H5Fopen(path, H5F_ACC_RDONLY, access_list));
	hid_t field = must(H5Dopen2(file, "field", H5P_DEFAULT));

	must(H5Dread(field, H5T_NATIVE_DOUBLE, in_memory, in_file, transfer_list, found));
	must(H5Dclose(field));
	must(H5Fclose(file));
}

void field_check(void)
{
	for (hsize_t i = 0; i < count; i++) {
		if (found[i] != written[i])
			errx(EXIT_FAILURE, "number %llu of the field is wrong", i);
		found[i] = 0;
	}
}
