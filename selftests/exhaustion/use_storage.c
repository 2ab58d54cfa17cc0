// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* The workload's files and checkpoints. */
#include <ftw.h>
#include <stdio.h>
#include <sys/stat.h>
#include <vicqp/checkpoint.h>
#include <vicqp/dss.h>
#include <vicqp/io.h>
#include <vicqp/layout.h>

#include "workload.h"

#define FOLDER "work"
#define PIECE 500
#define SHARE ((size_t)40 * PIECE)
#define STATE_SIZE (200 * KIB)
#define MODE (VICQP_FILE_READ | VICQP_FILE_WRITE | VICQP_FILE_CREATE)

static uint8_t bytes[STATE_SIZE];

static int remove_entry(const char *path, const struct stat *status, int kind, struct FTW *place)
{
	return remove(path);
}

static int renew_folder(const struct work *work)
{
	int error = agree(0);

	if (!error && !work->rank) {
		nftw(FOLDER, remove_entry, 8, FTW_DEPTH | FTW_PHYS);
		VERIFY(!mkdir(FOLDER, 0700));
	}
	return error;
}

/* Each rank adds one record. They land in any order, but whole, and each once. */
static int append(const struct work *work, struct vicqp_file *file)
{
	const size_t size = (size_t)work->ranks * PIECE;
	struct vicqp_file_status status = { 0 };
	int error = 0;

	STEP(vicqp_file_write(file, VICQP_AT_SHARED, pattern(work->seed + work->rank), PIECE, NULL,
			      NULL));
	STEP(vicqp_file_sync(file));
	STEP(vicqp_file_read(file, 0, bytes, size + 1, NULL, &status));
	for (int rank = 0; rank < work->ranks && !error; rank++)
		VERIFY(status.size == size &&
		       memmem(bytes, size, pattern(work->seed + rank), PIECE));
	return error;
}

static int interleave(const struct work *work, struct vicqp_file *file)
{
	struct vicqp_layout *piece = NULL, *view = NULL;
	struct vicqp_file_request *request = NULL;
	int error = 0;

	STEP(vicqp_layout_bytes(PIECE, &piece));
	STEP(vicqp_layout_resize(piece, (int64_t)work->ranks * PIECE, &view));
	STEP(vicqp_file_set_view(file, (uint64_t)work->rank * PIECE, view));
	STEP(vicqp_file_iwrite_all(file, 0, pattern(work->seed + work->rank), SHARE, NULL,
				   &request));
	error = agree_after(error, vicqp_file_wait(&request, NULL));
	STEP(vicqp_file_sync(file));
	STEP(vicqp_file_set_view(file, (uint64_t)work->next * PIECE, view));
	STEP(vicqp_file_read_all(file, 0, bytes, SHARE, NULL, NULL));
	if (!error)
		VERIFY_PATTERN(bytes, SHARE, work->seed + work->next);
	vicqp_layout_free(&view);
	vicqp_layout_free(&piece);
	return error;
}

static int use_file(const struct work *work, const char *sharedfp, const char *fcoll)
{
	const struct vicqp_hint hints[] = { { "sharedfp", sharedfp }, { "fcoll", fcoll }, { 0 } };
	struct vicqp_file *file = NULL;
	int error = 0;

	STEP(renew_folder(work));
	STEP(vicqp_file_open(work->world, FOLDER "/file", MODE, hints, &file));
	error = error ?: append(work, file) ?: interleave(work, file);
	return agree_after(error, file ? vicqp_file_close(&file) : 0);
}

int use_strict_file(const struct work *work)
{
	return use_file(work, "strict", "two_phase");
}

int use_individual_file(const struct work *work)
{
	return use_file(work, "individual", "dynamic");
}

/* Each host has a folder of its own, so copies travel between them. */
static int open_checkpoints(const struct work *work, struct vicqp_dss *dss,
			    struct vicqp_checkpoint **checkpoint)
{
	int error = 0;

	STEP(vicqp_checkpoint_open(work->world, work->rank % 2 ? FOLDER "/odd" : FOLDER "/even",
				   NULL, checkpoint));
	STEP(vicqp_checkpoint_add_region(*checkpoint, "bytes", bytes, sizeof(bytes)));
	STEP(vicqp_checkpoint_add_buffer(*checkpoint, "buffer", dss));
	return error;
}

static int close_checkpoints(struct vicqp_checkpoint **checkpoint, int error)
{
	return agree_after(error, *checkpoint ? vicqp_checkpoint_close(checkpoint) : 0);
}

int use_checkpoints(const struct work *work)
{
	struct vicqp_checkpoint *checkpoint = NULL;
	struct vicqp_checkpoint_info info = { 0 };
	struct vicqp_dss *dss = NULL;
	int32_t number = 0;
	int error = 0;

	STEP(renew_folder(work));
	STEP(vicqp_dss_create(VICQP_DSS_PLAIN, &dss));
	STEP(vicqp_dss_pack_int32(dss, work->seed));
	error = error ?: open_checkpoints(work, dss, &checkpoint);
	memcpy(bytes, pattern(work->seed + work->rank), sizeof(bytes));
	bytes[0]++;
	STEP(vicqp_checkpoint_save(checkpoint, 1));
	bytes[0]--;
	STEP(vicqp_checkpoint_save(checkpoint, 2));
	error = close_checkpoints(&checkpoint, error);

	memset(bytes, 0, sizeof(bytes));
	STEP(vicqp_dss_clear(dss));
	error = error ?: open_checkpoints(work, dss, &checkpoint);
	STEP(vicqp_checkpoint_restore(checkpoint, &info));
	STEP(vicqp_dss_unpack_int32(dss, &number));
	if (!error) {
		VERIFY(info.step == 2 && number == work->seed);
		VERIFY_PATTERN(bytes, sizeof(bytes), work->seed + work->rank);
	}
	error = close_checkpoints(&checkpoint, error);
	vicqp_dss_free(&dss);
	return error;
}
