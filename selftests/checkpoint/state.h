/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* A rank with one region, whose bytes at each step are known, and a folder for its test. */
#ifndef VICQP_SELFTESTS_CHECKPOINT_STATE_H
#define VICQP_SELFTESTS_CHECKPOINT_STATE_H

#include <errno.h>
#include <fcntl.h>
#include <glob.h>
#include <limits.h>
#include <sys/stat.h>
#include <vicqp/checkpoint.h>
#include <vicqp/coll.h>

#include "selftests/api/job_harness.h"

#define BLOCK (64 * KIB)
#define STATE_SIZE (3 * BLOCK + 1000)

#define OPTIONS(...) \
	(&(struct vicqp_checkpoint_options){ sizeof(struct vicqp_checkpoint_options), __VA_ARGS__ })

struct state {
	struct vicqp_comm *world;
	struct vicqp_checkpoint *checkpoint;
	int rank;
	uint8_t bytes[STATE_SIZE];
};

/* The body sees @state and @rank, and may make the library report. */
#define STATE_TEST(name, count)                                           \
	static void name##_body(CHECKS, struct state *state, int rank);   \
	RANKS_TEST(name, count)                                           \
	{                                                                 \
		struct state *state = state_join(CHECKED, rank);          \
                                                                          \
		name##_body(CHECKED, state, rank);                        \
		ASSERT_EQ(0, vicqp_checkpoint_close(&state->checkpoint)); \
		leave_together(CHECKED, state->world);                    \
	}                                                                 \
	static void name##_body(CHECKS, struct state *state, int rank)

/* Rank 0 runs a shell command line while the others wait. */
#define ONCE(state, ...)                                 \
	do {                                             \
		ranks_barrier();                         \
		if (!(state)->rank)                      \
			ASSERT_TRUE(shell(__VA_ARGS__)); \
		ranks_barrier();                         \
	} while (0)

#define COMMAND "'%s' checkpoint"
#define VICQP built_program("vicqp")

static inline struct state *state_join(CHECKS, int rank)
{
	struct state *state = scratch(sizeof(*state));

	ASSERT_EQ(0, chdir(getenv("TMPDIR") ?: "/tmp"));
	mkdir(_metadata->name, 0700);
	ASSERT_EQ(0, chdir(_metadata->name));
	state->world = join(CHECKED);
	state->rank = rank;
	return state;
}

static inline const char *own_host(const struct state *state)
{
	return state->rank % 2 ? "node2" : "node1";
}

/* Only the second block changes from step to step. */
static inline void state_fill(uint8_t *bytes, int rank, uint64_t step)
{
	memcpy(bytes, pattern(rank), STATE_SIZE);
	memcpy(bytes + BLOCK, pattern(100 * step + rank), BLOCK);
}

static inline void state_open(CHECKS, struct state *state, const char *folder,
			      const struct vicqp_checkpoint_options *options)
{
	ASSERT_EQ(0, vicqp_checkpoint_close(&state->checkpoint));
	ranks_barrier();
	ASSERT_EQ(0, vicqp_checkpoint_open(state->world, folder, options, &state->checkpoint));
	ASSERT_EQ(0, vicqp_checkpoint_add_region(state->checkpoint, "state", state->bytes,
						 STATE_SIZE));
}

/* Returns the outcome of the write. */
static inline int state_save(struct state *state, uint64_t step)
{
	state_fill(state->bytes, state->rank, step);
	return vicqp_checkpoint_save(state->checkpoint, step) ?:
		       vicqp_checkpoint_wait(state->checkpoint, NULL);
}

/* Leaves @folder closed, with checkpoints of steps 1 to @steps. */
static inline void state_build(CHECKS, struct state *state, const char *folder,
			       const struct vicqp_checkpoint_options *options, uint64_t steps)
{
	state_open(CHECKED, state, folder, options);
	for (uint64_t step = 1; step <= steps; step++)
		ASSERT_EQ(0, state_save(state, step));
	ASSERT_EQ(0, vicqp_checkpoint_close(&state->checkpoint));
	ranks_barrier();
}

/* Opens @folder anew. Returns an error, or the step whose bytes have come back: 0 for none. */
static inline int64_t state_restart(CHECKS, struct state *state, const char *folder)
{
	static uint8_t expected[STATE_SIZE];
	struct vicqp_checkpoint_info info;
	int error;

	state_open(CHECKED, state, folder, NULL);
	memset(state->bytes, 0, STATE_SIZE);
	memset(expected, 0, STATE_SIZE);
	error = vicqp_checkpoint_restore(state->checkpoint, &info);
	if (error)
		return error;
	if (info.number)
		state_fill(expected, state->rank, info.step);
	ASSERT_EQ(0, memcmp(expected, state->bytes, STATE_SIZE));
	return (int64_t)info.step;
}

static inline bool any_reported(struct state *state, const char *text)
{
	uint8_t found = rank_reported(text);

	return !vicqp_allreduce(state->world, &found, &found, 1, VICQP_U8, VICQP_OR) && found;
}

static inline void forget_reports(CHECKS)
{
	ASSERT_EQ(0, ftruncate(STDERR_FILENO, 0));
	ASSERT_EQ(0, lseek(STDERR_FILENO, 0, SEEK_SET));
}

/* The number of the files that match @wildcard, and their @size. */
static inline size_t count_files(const char *wildcard, uint64_t *size)
{
	glob_t found = { 0 };
	size_t count;

	glob(wildcard, 0, NULL, &found);
	count = found.gl_pathc;
	for (size_t i = 0; size && i < count; i++) {
		struct stat status;

		*size += stat(found.gl_pathv[i], &status) ? 0 : (uint64_t)status.st_size;
	}
	globfree(&found);
	return count;
}

/* Rank 0 flips a bit of the one file that matches. A negative @offset counts from its end. */
static inline void flip_bit(CHECKS, struct state *state, const char *wildcard, off_t offset)
{
	ranks_barrier();
	if (!state->rank) {
		glob_t found;
		FILE *file;
		int byte;

		ASSERT_EQ(0, glob(wildcard, 0, NULL, &found));
		ASSERT_EQ(1, found.gl_pathc);
		file = fopen(found.gl_pathv[0], "r+");
		ASSERT_NE(NULL, file);
		ASSERT_EQ(0, fseek(file, offset, offset < 0 ? SEEK_END : SEEK_SET));
		byte = fgetc(file);
		ASSERT_EQ(0, fseek(file, -1, SEEK_CUR));
		fputc(byte ^ 4, file);
		ASSERT_EQ(0, fclose(file));
		globfree(&found);
	}
	ranks_barrier();
}

#endif
