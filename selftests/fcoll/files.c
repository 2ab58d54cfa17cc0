// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "files.h"

#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

const char *const components[COMPONENTS] = { "individual", "dynamic", "two_phase", "" };

struct vicqp_comm *world;
int rank, ranks;

static int rank_main(void *argument, int own)
{
	void (*const *body)(void) = argument;

	CHECK(!ranks_join(&world));
	rank = own;
	ranks = vicqp_comm_size(world);
	(*body)();
	ranks_barrier();
	CHECK(!vicqp_finalize(world));
	return 0;
}

bool job_run(int count, void (*body)(void))
{
	bool passed;

	fflush(stdout);
	passed = ranks_run(count, rank_main, &body);
	unlink(PATH);
	return passed;
}

void file_fill(uint64_t size)
{
	ranks_barrier();
	if (rank == 0) {
		uint8_t *old = memset(must_allocate(size), OLD, size);
		int fd = open(PATH, O_WRONLY | O_CREAT | O_TRUNC, 0600);

		CHECK_THAT(write(fd, old, size), ==, size);
		close(fd);
		free(old);
	}
	ranks_barrier();
}

struct vicqp_file *file_open(const struct vicqp_hint *hints)
{
	struct vicqp_file *file;

	CHECK_THAT(vicqp_file_open(world, PATH, READ_WRITE, hints, &file), ==, 0);
	return file;
}

void file_close(struct vicqp_file *file)
{
	CHECK_THAT(vicqp_file_close(&file), ==, 0);
}

uint8_t *file_contents(int64_t offset, uint64_t size)
{
	uint8_t *bytes = must_allocate(size);
	int fd = open(PATH, O_RDONLY);

	CHECK_THAT(lseek(fd, offset, SEEK_SET), ==, offset);
	CHECK_THAT(read(fd, bytes, size), ==, size);
	close(fd);
	return bytes;
}

static int64_t comb_offset(struct comb comb, uint64_t position)
{
	return comb.start + (int64_t)(position / comb.length) * comb.stride +
	       (int64_t)(position % comb.length);
}

void comb_view(struct vicqp_file *file, struct comb comb)
{
	struct vicqp_layout *piece, *view;

	CHECK(!vicqp_layout_bytes(comb.length, &piece));
	CHECK(!vicqp_layout_stride(comb.count, comb.stride, piece, &view));
	CHECK_THAT(vicqp_file_set_view(file, comb.start, view), ==, 0);
	vicqp_layout_free(&piece);
	vicqp_layout_free(&view);
}

uint8_t *comb_data(struct comb comb)
{
	uint8_t *data = must_allocate(comb.count * comb.length), *next = data;

	for (uint64_t piece = 0; piece < comb.count; piece++) {
		for (uint64_t i = 0; i < comb.length; i++)
			*next++ = byte_at(comb.start + (int64_t)piece * comb.stride + (int64_t)i);
	}
	return data;
}

struct vicqp_file_status comb_write(struct vicqp_file *file, struct comb comb)
{
	uint8_t *data = comb_data(comb);
	struct vicqp_file_status status;
	int error;

	comb_view(file, comb);
	error = vicqp_file_write_all(file, 0, data, comb.count * comb.length, NULL, &status);
	CHECK_THAT(error, ==, status.error);
	CHECK(error || status.size == comb.count * comb.length);
	free(data);
	return status;
}

struct vicqp_file_status comb_read(struct vicqp_file *file, struct comb comb)
{
	uint8_t *expected = comb_data(comb), *data = must_allocate(comb.count * comb.length);
	struct vicqp_file_status status;

	comb_view(file, comb);
	vicqp_file_read_all(file, 0, data, comb.count * comb.length, NULL, &status);
	CHECK(!memcmp(data, expected, status.size));
	free(data);
	free(expected);
	return status;
}

void comb_check(struct comb comb, uint64_t size)
{
	uint8_t *bytes;

	if (!size)
		return;
	bytes = file_contents(comb.start, comb_offset(comb, size - 1) + 1 - comb.start);
	for (uint64_t i = 0; i < size; i++) {
		const int64_t offset = comb_offset(comb, i);

		if (bytes[offset - comb.start] != byte_at(offset))
			FAIL_SEED("rank %d's byte at %ld is wrong", rank, offset);
	}
	free(bytes);
}
