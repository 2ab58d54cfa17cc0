// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* A folder of checkpoints, which a job of one rank restores. */
#include <endian.h>
#include <errno.h>
#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>
#include <vicqp/vicqp.h>

#include "checkpoint/shelf.h"
#include "selftests/fuzz/fuzz.h"

#define MOST_PIECES 3
#define LARGEST_DATA (4 * BLOCK_BYTES)

enum piece_flags {
	FIT_INDEX = 1 << 0, /* these two put digests right */
	FIT_BLOCKS = 1 << 1,
	IS_COMMITTED = 1 << 2,
};

static struct {
	struct vicqp_comm *world;
	struct vicqp_checkpoint *checkpoint;
	struct vicqp_dss *buffer;
	uint8_t small[24];
	uint8_t large[BLOCK_BYTES + 8];
} job;

static int start_job(void)
{
	const struct vicqp_options options = { .struct_size = sizeof(options),
					       .flags = VICQP_ALONE };
	int error;

	memset(&job, 0, sizeof(job));
	CHECK(!vicqp_init(&options, &job.world));
	CHECK(!vicqp_dss_create(VICQP_DSS_DESCRIBED, &job.buffer));
	error = vicqp_checkpoint_open(job.world, SCRATCH, NULL, &job.checkpoint);
	if (error)
		return error;
	CHECK(!vicqp_checkpoint_add_buffer(job.checkpoint, "buffer", job.buffer));
	CHECK(!vicqp_checkpoint_add_region(job.checkpoint, "small", job.small, sizeof(job.small)));
	/* It is stored last, where its zeros take no room in an input. */
	return vicqp_checkpoint_add_region(job.checkpoint, "zeros", job.large, sizeof(job.large));
}

static void end_job(void)
{
	vicqp_checkpoint_close(&job.checkpoint);
	vicqp_dss_free(&job.buffer);
	vicqp_finalize(job.world);
}

/* Leaves @version alone if the index is refused. */
static void fit_blocks(uint8_t *piece, size_t start, size_t size, bool fits,
		       struct version *version)
{
	uint8_t *encoded;
	struct index index;

	if (index_parse(piece + start, size, &index))
		return;
	CHECK_THAT(index_encoded_size(&index), ==, size);
	encoded = must_allocate(size);
	index_encode(&index, encoded);
	CHECK(!memcmp(encoded, piece + start, size));
	free(encoded);
	for (struct block *block = index.blocks; fits && block < index.blocks + index.block_count;
	     block++) {
		if (!block->source && block->offset + block->size <= start)
			digest_bytes(piece + block->offset, block->size, block->digest);
	}
	index_encode(&index, piece + start);
	*version = index.sources[0].version;
	index_destroy(&index);
}

static void take_piece(struct input *input, int folder)
{
	const uint64_t flags = take(input, 1), start = take(input, 3) % LARGEST_DATA;
	const struct input data = take_chunk(input), index = take_chunk(input);
	uint8_t *piece = copy_padded(data, start + index.size);
	struct shelf shelf = shelf_here(folder, 0);
	struct version version = { 1, 1 };

	memcpy(piece + start, index.bytes, index.size);
	if ((flags & FIT_INDEX) && index.size >= TRAILER_SIZE) {
		const uint64_t size = index.size - TRAILER_SIZE;
		const uint64_t place[] = { htole64(start), htole64(size) };

		digest_bytes(piece + start, size, piece + start + size);
		memcpy(piece + start + size + DIGEST_SIZE, place, sizeof(place));
	}
	fit_blocks(piece, start, index.size, flags & FIT_BLOCKS, &version);
	shelf_write(&shelf, version, 0, piece, start + index.size);
	shelf_ask(&shelf, ORDER_SEAL, version);
	if (flags & IS_COMMITTED)
		folder_commit(folder, version);
	free(piece);
}

static bool run_pieces(struct input input)
{
	struct vicqp_checkpoint_info info = { 0 };
	char *stranger = take_string(&input);
	int error, folder;

	scratch_create();
	folder = open(SCRATCH, O_RDONLY | O_DIRECTORY);
	if (!strchr(stranger, '/'))
		mknodat(folder, stranger, S_IFREG | 0600, 0);
	for (int i = 0; i < MOST_PIECES && input.size; i++)
		take_piece(&input, folder);
	error = start_job() ?: vicqp_checkpoint_restore(job.checkpoint, &info);
	CHECK(!error || *reports_captured());
	/* The next version borrows from the one that was restored, and sweeps up after it. */
	if (!error)
		CHECK(!vicqp_checkpoint_save(job.checkpoint, 0) || *reports_captured());
	end_job();
	close(folder);
	free(stranger);
	scratch_remove();
	return !error && info.number;
}

static void put_piece(struct sample *sample, struct shelf *shelf, struct version version)
{
	struct index index;
	size_t start, size;
	uint8_t *piece;

	CHECK(!shelf_read_index(shelf, version, &index));
	start = index.sources[0].size;
	size = index_encoded_size(&index);
	piece = must_allocate(start + size);
	CHECK_THAT(shelf_read(shelf, version, 0, piece, start), ==, start);
	/* A seed gives the same sample at any time. */
	for (uint32_t i = 0; i < index.source_count; i++)
		index.sources[i].version.time = 1;
	index_encode(&index, piece + start);
	put(sample, FIT_INDEX | FIT_BLOCKS | IS_COMMITTED, 1);
	put(sample, start, 3);
	put_chunk(sample, piece, size_unpadded(piece, start));
	put_chunk(sample, piece + start, size);
	index_destroy(&index);
	free(piece);
}

static void draw_pieces(struct sample *sample)
{
	struct versions pieces = { 0 };
	struct shelf shelf;

	scratch_create();
	CHECK(!start_job());
	for (uint64_t count = draw_between(1, MOST_PIECES); count; count--) {
		job.small[draw_below(sizeof(job.small))]++;
		CHECK(!vicqp_dss_pack_uint64(job.buffer, draw()));
		if (draw_chance(0.5))
			CHECK(!vicqp_send(job.world, job.small, draw_below(9), 0, (int)count));
		CHECK(!vicqp_checkpoint_save(job.checkpoint, count));
	}
	end_job();
	shelf = shelf_here(open(SCRATCH, O_RDONLY | O_DIRECTORY), 0);
	CHECK(!folder_list_pieces(shelf.folder, 0, &pieces));
	put_string(sample, draw_chance(0.2) ? commit_name((struct version){ 9, 1 }).text :
					      subfolder_name(1).text);
	for (uint32_t i = 0; i < pieces.count; i++)
		put_piece(sample, &shelf, pieces.list[i]);
	free(pieces.list);
	close(shelf.folder);
	scratch_remove();
}

const struct parser piece_parser = { "checkpoint", run_pieces, draw_pieces };
