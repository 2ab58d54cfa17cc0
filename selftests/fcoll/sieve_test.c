// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* A write that rewrites gaps must never undo another writer's bytes. */
#include <fcntl.h>
#include <pthread.h>
#include <semaphore.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "files.h"
#include "io/access.h"
#include "io/guard.h"
#include "kselftest_harness.h"

#define PIECES 100
#define PIECE 8
#define SIZE (PIECES * PIECE)

/* One opening of the file, which writes the even pieces, or the gaps between them. */
struct writer {
	struct guard guard;
	struct comb comb;
	bool is_plain; /* its view has no gaps, and it writes one piece */
	pthread_t thread;
};

static struct writer siever, rival;
static sem_t rival_is_held_up;

static void writer_open(struct writer *writer, int turn, int flags, bool is_plain)
{
	*writer =
		(struct writer){ .comb = { turn * PIECE, PIECE, 2 * PIECE, is_plain ? 1 : PIECES },
				 .is_plain = is_plain };
	guard_init(&writer->guard, open(PATH, flags));
}

static void *writer_run(void *argument)
{
	struct writer *writer = argument;
	const struct comb comb = writer->comb;
	struct access access = { .fd = writer->guard.fd,
				 .guard = &writer->guard,
				 .write = true,
				 .view.displacement = comb.start,
				 .buffer = comb_data(comb),
				 .size = comb.count * comb.length };
	struct vicqp_layout *piece, *view = NULL;
	uint64_t count;

	CHECK(!vicqp_layout_bytes(PIECE, &piece));
	CHECK(writer->is_plain || !vicqp_layout_resize(piece, comb.stride, &view));
	access.view.layout = view;
	CHECK(!access_run(&access, &count) && count == access.size);
	vicqp_layout_free(&piece);
	vicqp_layout_free(&view);
	free(access.buffer);
	return NULL;
}

static void note_hold_up(void)
{
	sem_post(&rival_is_held_up);
}

/* The rival runs between the siever's read and its write, until it is done or has to wait. */
static void *rival_run(void *argument)
{
	writer_run(&rival);
	note_hold_up();
	return NULL;
}

/* A lessee's first look for sievers may find none, so only its second shows that it waits. */
static void start_rival(void)
{
	faults.after_read = NULL;
	faults.on_lock_query = note_hold_up;
	CHECK(!pthread_create(&rival.thread, NULL, rival_run, NULL));
	for (int looks = rival.is_plain ? 3 : 1; looks; looks--) {
		struct timespec limit = { time(NULL) + 20, 0 };

		CHECK(!sem_timedwait(&rival_is_held_up, &limit));
	}
}

static void race(int flags, bool is_plain)
{
	file_fill(2 * SIZE);
	sem_init(&rival_is_held_up, 0, 0);
	writer_open(&siever, 0, O_RDWR, false);
	writer_open(&rival, 1, flags, is_plain);
	faults.after_read = start_rival;
	writer_run(&siever);
	CHECK(!faults.after_read && !pthread_join(rival.thread, NULL));
	comb_check(siever.comb, SIZE);
	comb_check(rival.comb, rival.comb.count * PIECE);
}

FILE_TEST(a_plain_write_waits_for_a_siever, 1)
{
	race(O_RDWR, true);
}

FILE_TEST(a_second_siever_waits, 1)
{
	race(O_RDWR, false);
}

FILE_TEST(a_write_only_descriptor_waits, 1)
{
	race(O_WRONLY, false);
}

static void allow_one_look(void)
{
	static int looks;

	CHECK_THAT(++looks, ==, 1);
}

FILE_TEST(a_plain_write_does_not_wait_for_one_that_may_not_sieve, 1)
{
	struct writer latecomer;
	struct permit permit;

	file_fill(2 * SIZE);
	writer_open(&siever, 0, O_RDWR, false);
	writer_open(&rival, 1, O_RDWR, true);
	writer_open(&latecomer, 3, O_RDWR, true);
	writer_run(&rival);
	permit = guard_admit(&siever.guard, 0, 2 * SIZE, INTENT_SIEVE);
	CHECK(permit.locked && !permit.may_sieve);
	faults.on_lock_query = allow_one_look;
	writer_run(&latecomer);
	comb_check(latecomer.comb, PIECE);
	guard_release(&siever.guard, permit);
}

static uint64_t bytes_written_by(struct writer *writer)
{
	faults.bytes_written = 0;
	writer_run(writer);
	comb_check(writer->comb, writer->comb.count * PIECE);
	return faults.bytes_written;
}

FILE_TEST(gaps_are_rewritten_only_where_that_is_safe, 1)
{
	struct flock own = { .l_type = F_WRLCK };

	file_fill(2 * SIZE);
	writer_open(&siever, 0, O_RDWR, false);
	writer_open(&rival, 1, O_RDWR, true);
	CHECK_THAT(bytes_written_by(&siever), ==, 2 * SIZE - PIECE);

	writer_run(&rival);
	CHECK_THAT(bytes_written_by(&siever), ==, SIZE);
	guard_end_lease(&rival.guard);
	CHECK_THAT(bytes_written_by(&siever), ==, 2 * SIZE - PIECE);

	faults.no_locks = true;
	CHECK_THAT(bytes_written_by(&siever), ==, SIZE);
	faults.no_locks = false;

	CHECK(!fcntl(rival.guard.fd, F_SETLK, &own));
	CHECK_THAT(bytes_written_by(&siever), ==, SIZE);
	own.l_type = F_UNLCK;
	CHECK(!fcntl(rival.guard.fd, F_SETLK, &own));
	CHECK_THAT(bytes_written_by(&siever), ==, 2 * SIZE - PIECE);

	siever.guard.sieve_writes = false;
	CHECK_THAT(bytes_written_by(&siever), ==, SIZE);
}

static bool rewrites_gaps(struct faults of_second_host)
{
	const struct comb comb = comb_in_turn(PIECE, ranks, PIECES);
	struct vicqp_file *file;

	file_fill(0);
	faults = rank % 2 ? of_second_host : (struct faults){ 0 };
	file = file_open(HINTS({ "fcoll", "individual" }));
	CHECK(!vicqp_file_set_hints(file, HINTS({ "cb_nodes", "1" })));
	CHECK(!comb_write(file, comb).error);
	file_close(file);
	comb_check(comb, SIZE);
	return faults.bytes_written > SIZE;
}

/* The first host is the second's file server. */
FILE_TEST(nobody_sieves_unless_all_hosts_share_their_locks, 4)
{
	CHECK(rewrites_gaps((struct faults){ .is_remote = true }));
	CHECK(!rewrites_gaps((struct faults){ .is_remote = true, .has_own_locks = true }));
	CHECK(!rewrites_gaps((struct faults){ .is_remote = true, .no_locks = true }));
}

FILE_TEST(independent_writers_of_mingled_pieces_lose_nothing, 4)
{
	const struct comb comb = comb_in_turn(5, ranks, 2000);
	uint8_t *data = comb_data(comb);

	for (int i = 0; i < 10; i++) {
		struct vicqp_file *file;

		file_fill(0);
		file = file_open(NULL);
		comb_view(file, comb);
		for (int at = 0; at < 10000; at += rank ? 500 : 5)
			CHECK(!vicqp_file_write(file, at, data + at, rank ? 500 : 5, NULL, NULL));
		file_close(file);
		ranks_barrier();
		comb_check(comb, 10000);
	}
	free(data);
}

TEST_HARNESS_MAIN
