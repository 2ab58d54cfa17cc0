/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* What the tests of collective calls share. Their file is PATH, on the cluster's private tmpfs. */
#ifndef VICQP_SELFTESTS_FCOLL_FILES_H
#define VICQP_SELFTESTS_FCOLL_FILES_H

#include <vicqp/coll.h>
#include <vicqp/io.h>
#include <vicqp/layout.h>

#include "faults.h"
#include "selftests/api/ranks.h"
#include "selftests/unit/seeds.h"

#define PATH "/run/tmp/fcoll"
#define OLD 0xee /* what a filled file or buffer holds */
#define READ_WRITE (VICQP_FILE_READ | VICQP_FILE_WRITE)
#define HINTS(...) ((const struct vicqp_hint[]){ __VA_ARGS__, { NULL, NULL } })
#define CHECK_TEXT(text, expected) \
	(strcmp(text, expected) != 0 ? FAIL_SEED("'%s' is not '%s'", text, expected) : (void)0)

/* The body runs in every rank, which has joined the job. */
#define FILE_TEST(name, count)                            \
	static void name##_rank(void);                    \
	TEST(name)                                        \
	{                                                 \
		ASSERT_TRUE(job_run(count, name##_rank)); \
	}                                                 \
	static void name##_rank(void)

/* An empty name, which is last, leaves the choice to the library. */
#define COMPONENTS 4
extern const char *const components[COMPONENTS];

extern struct vicqp_comm *world;
extern int rank, ranks;

bool job_run(int count, void (*body)(void));

/* What belongs at @offset. It is never OLD or 0. */
static inline uint8_t byte_at(int64_t offset)
{
	return (uint8_t)(1 + ((uint64_t)offset * 0x9e3779b97f4a7c15 >> 57));
}

/* These three are collective. The first makes PATH anew, with @size OLD bytes. */
void file_fill(uint64_t size);
struct vicqp_file *file_open(const struct vicqp_hint *hints);
void file_close(struct vicqp_file *file);
/* @size bytes of PATH, which must be there, for the caller to free. */
uint8_t *file_contents(int64_t offset, uint64_t size);

/* @count pieces of @length bytes, @stride apart, from @start on. */
struct comb {
	int64_t start;
	uint64_t length;
	int64_t stride;
	uint64_t count;
};

/* The comb of a rank that takes turns with @turns - 1 others. */
static inline struct comb comb_in_turn(uint64_t length, int turns, uint64_t count)
{
	return (struct comb){ rank * (int64_t)length, length, turns * (int64_t)length, count };
}

void comb_view(struct vicqp_file *file, struct comb comb);
uint8_t *comb_data(struct comb comb);
/* Both set the view, and make one collective call. The second checks what it has read. */
struct vicqp_file_status comb_write(struct vicqp_file *file, struct comb comb);
struct vicqp_file_status comb_read(struct vicqp_file *file, struct comb comb);
/* Checks, past the library, that the first @size bytes of @comb are in the file. */
void comb_check(struct comb comb, uint64_t size);

#endif
