// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/*
 * One-sided calls, with active and passive targets, on each kind of window.
 *
 * usage: windows_test [--remote] [CASE...]
 *
 * --remote adds the cases that fail where windows are made of MPI's messages.
 */
#include <pthread.h>
#include <sched.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "cases.h"

#define COUNTED_SIZE (2 << 20)
#define ELEMENTS 5000
#define TICKETS 25
#define THREADS 3
#define REMOTE_CASES 2 /* the last */

static const int sizes[] = { 1, 8, 1500, 9001, 65537, 300001 };
#define SIZES ((int)ARRAY_SIZE(sizes))

static MPI_Win window_over(void *memory, MPI_Aint size, int unit)
{
	MPI_Win window;

	MPI_Win_create(memory, size, unit, MPI_INFO_NULL, WORLD, &window);
	return window;
}

/* Every rank's numbers are zero by the time that any returns. */
static MPI_Win window_of_numbers(int count, long **numbers)
{
	MPI_Win window;

	MPI_Win_allocate(count * (MPI_Aint)sizeof(long), sizeof(long), MPI_INFO_NULL, WORLD,
			 numbers, &window);
	memset(*numbers, 0, count * sizeof(long));
	MPI_Barrier(WORLD);
	return window;
}

static void get_and_check(MPI_Win window, MPI_Aint at, int size, int seed)
{
	uint8_t *buffer = buffer_new(size);

	MPI_Get(buffer, size, MPI_BYTE, partner, at, size, MPI_BYTE, window);
	MPI_Win_flush(partner, window);
	message_check(buffer, size, seed);
	free(buffer);
}

static void put_and_get_back(MPI_Win window, MPI_Aint at, int size, int seed)
{
	uint8_t *message = message_new(size, seed);

	MPI_Win_lock(MPI_LOCK_EXCLUSIVE, partner, 0, window);
	MPI_Put(message, size, MPI_BYTE, partner, at, size, MPI_BYTE, window);
	MPI_Win_flush(partner, window);
	get_and_check(window, at, size, seed);
	MPI_Win_unlock(partner, window);
	free(message);
}

/* Comes first, and waits for the file COUNTED, so that a script can see what it alone has moved. */
static void counted(void)
{
	const char *file = getenv("COUNTED");
	uint8_t *memory = buffer_new(COUNTED_SIZE);
	MPI_Win window = window_over(memory, COUNTED_SIZE, 1);

	if (leading)
		put_and_get_back(window, 0, COUNTED_SIZE, 1);
	MPI_Win_free(&window);
	if (!leading)
		message_check(memory, COUNTED_SIZE, 1);
	free(memory);
	while (file && rank == 0 && access(file, F_OK))
		usleep(10000);
}

static void fence(void)
{
	for (int i = 0; i < SIZES; i++) {
		const int size = sizes[i];
		uint8_t *memory = buffer_new(size), *in = buffer_new(size);
		uint8_t *out = message_new(size, rank);
		MPI_Win window = window_over(memory, size, 1);

		MPI_Win_fence(0, window);
		MPI_Put(out, size, MPI_BYTE, partner, 0, size, MPI_BYTE, window);
		MPI_Win_fence(0, window);
		message_check(memory, size, partner);
		MPI_Get(in, size, MPI_BYTE, partner, 0, size, MPI_BYTE, window);
		MPI_Win_fence(0, window);
		message_check(in, size, rank);
		MPI_Win_free(&window);
		free(memory);
		free(in);
		free(out);
	}
}

static void post_and_start(void)
{
	const int size = 9001;
	uint8_t *memory = buffer_new(size), *out = buffer_new(size);
	MPI_Win window = window_over(memory, size, 1);
	MPI_Group all, other;

	MPI_Comm_group(WORLD, &all);
	MPI_Group_incl(all, 1, &partner, &other);
	for (int round = 0; round < 4; round++) {
		message_fill(out, size, round);
		MPI_Win_post(other, 0, window);
		MPI_Win_start(other, 0, window);
		MPI_Put(out, size, MPI_BYTE, partner, 0, size, MPI_BYTE, window);
		MPI_Win_complete(window);
		MPI_Win_wait(window);
		message_check(memory, size, round);
	}
	MPI_Group_free(&other);
	MPI_Group_free(&all);
	MPI_Win_free(&window);
	free(memory);
	free(out);
}

static void lock_and_flush(void)
{
	uint8_t *memory;
	MPI_Win window;

	MPI_Win_allocate(sizes[SIZES - 1] + SIZES, 1, MPI_INFO_NULL, WORLD, &memory, &window);
	for (int i = 0; i < SIZES; i++)
		put_and_get_back(window, i, sizes[i], i);
	MPI_Win_free(&window);
}

static void dynamic(void)
{
	const int size = 65537;
	uint8_t *memory = buffer_new(size);
	MPI_Aint mine, theirs;
	MPI_Win window;

	MPI_Win_create_dynamic(MPI_INFO_NULL, WORLD, &window);
	MPI_Win_attach(window, memory, size);
	MPI_Get_address(memory, &mine);
	MPI_Sendrecv(&mine, 1, MPI_AINT, partner, 0, &theirs, 1, MPI_AINT, partner, 0, WORLD,
		     MPI_STATUS_IGNORE);
	put_and_get_back(window, theirs, size, rank);
	MPI_Barrier(WORLD);
	message_check(memory, size, partner);
	MPI_Win_detach(window, memory);
	MPI_Win_free(&window);
	free(memory);
}

/* All ranks add to all of rank 0's numbers, and then to every other one of them. */
static void accumulate(void)
{
	static long addends[ELEMENTS];
	MPI_Datatype alternate;
	long *sums;
	MPI_Win window = window_of_numbers(ELEMENTS, &sums);

	for (int i = 0; i < ELEMENTS; i++)
		addends[i] = i + 1;
	MPI_Type_vector(TICKETS, 1, 2, MPI_LONG, &alternate);
	MPI_Type_commit(&alternate);
	MPI_Win_fence(0, window);
	MPI_Accumulate(addends, ELEMENTS, MPI_LONG, 0, 0, ELEMENTS, MPI_LONG, MPI_SUM, window);
	MPI_Accumulate(addends, TICKETS, MPI_LONG, 0, 0, 1, alternate, MPI_SUM, window);
	MPI_Win_fence(0, window);
	for (int i = 0; i < ELEMENTS && rank == 0; i++)
		REQUIRE(sums[i] == ranks * (i + 1L + (i % 2 || i >= 2 * TICKETS ? 0 : i / 2 + 1)));
	MPI_Type_free(&alternate);
	MPI_Win_free(&window);
}

/* Accumulates from one origin apply in order, with no flush between them. */
static void accumulate_in_order(void)
{
	const double first[2] = { 1.5, -4 }, second[2] = { 0.25, 8 };
	double memory[2] = { 0 }, before[2], after[2];
	MPI_Win window = window_over(memory, sizeof(memory), sizeof(double));

	MPI_Win_lock(MPI_LOCK_SHARED, partner, 0, window);
	MPI_Accumulate(first, 2, MPI_DOUBLE, partner, 0, 2, MPI_DOUBLE, MPI_REPLACE, window);
	MPI_Get_accumulate(second, 2, MPI_DOUBLE, before, 2, MPI_DOUBLE, partner, 0, 2, MPI_DOUBLE,
			   MPI_MAX, window);
	MPI_Get_accumulate(NULL, 0, MPI_DOUBLE, after, 2, MPI_DOUBLE, partner, 0, 2, MPI_DOUBLE,
			   MPI_NO_OP, window);
	MPI_Win_unlock(partner, window);
	REQUIRE(before[0] == 1.5 && before[1] == -4 && after[0] == 1.5 && after[1] == 8);
	MPI_Win_free(&window);
}

static MPI_Win tickets;

static void *draw_tickets(void *drawn)
{
	const long one = 1;

	for (int i = 0; i < TICKETS; i++) {
		long ticket;

		MPI_Fetch_and_op(&one, &ticket, MPI_LONG, 0, 0, MPI_SUM, tickets);
		MPI_Win_flush(0, tickets);
		REQUIRE(ticket >= 0 && ticket < (long)ranks * THREADS * TICKETS);
		__atomic_fetch_add((int *)drawn + ticket, 1, __ATOMIC_RELAXED);
	}
	return NULL;
}

static void check_each_ticket_is_drawn_once(int drawers)
{
	const int count = ranks * THREADS * TICKETS;
	int *drawn = calloc(count, sizeof(*drawn));
	pthread_t threads[THREADS];
	long *next;

	REQUIRE(drawn);
	tickets = window_of_numbers(1, &next);
	MPI_Win_lock_all(0, tickets);
	for (int i = 1; i < drawers; i++)
		REQUIRE(pthread_create(&threads[i], NULL, draw_tickets, drawn) == 0);
	draw_tickets(drawn);
	for (int i = 1; i < drawers; i++)
		REQUIRE(pthread_join(threads[i], NULL) == 0);
	MPI_Win_unlock_all(tickets);
	MPI_Allreduce(MPI_IN_PLACE, drawn, count, MPI_INT, MPI_SUM, WORLD);
	for (int i = 0; i < count; i++)
		REQUIRE(drawn[i] == (i < ranks * drawers * TICKETS));
	MPI_Win_free(&tickets);
	free(drawn);
}

static void fetch_and_add(void)
{
	check_each_ticket_is_drawn_once(1);
}

static void fetch_and_add_in_threads(void)
{
	check_each_ticket_is_drawn_once(THREADS);
}

static void one_swap_wins(void)
{
	const long nobody = 0, me = rank + 1;
	long *owner, before, wins;
	MPI_Win window = window_of_numbers(1, &owner);

	MPI_Win_lock(MPI_LOCK_SHARED, 0, 0, window);
	MPI_Compare_and_swap(&me, &nobody, &before, MPI_LONG, 0, 0, window);
	MPI_Win_unlock(0, window);
	wins = before == nobody;
	MPI_Allreduce(MPI_IN_PLACE, &wins, 1, MPI_LONG, MPI_SUM, WORLD);
	REQUIRE(wins == 1);
	MPI_Win_free(&window);
}

/* This would hang if the access were a message that the target's MPI had to handle. */
static void target_outside_mpi(void)
{
	const long one = 1;
	long *flag;
	MPI_Win window = window_of_numbers(1, &flag);

	MPI_Win_lock_all(MPI_MODE_NOCHECK, window);
	MPI_Barrier(WORLD);
	if (leading) {
		MPI_Put(&one, 1, MPI_LONG, partner, 0, 1, MPI_LONG, window);
		MPI_Win_flush(partner, window);
	}
	while (!leading && !__atomic_load_n(flag, __ATOMIC_ACQUIRE))
		sched_yield();
	MPI_Win_unlock_all(window);
	MPI_Win_free(&window);
}

int main(int argc, char **argv)
{
	static const struct test_case cases[] = {
		{ "counted", counted },
		{ "fence", fence },
		{ "post_and_start", post_and_start },
		{ "lock_and_flush", lock_and_flush },
		{ "dynamic", dynamic },
		{ "accumulate", accumulate },
		{ "accumulate_in_order", accumulate_in_order },
		{ "fetch_and_add", fetch_and_add },
		{ "one_swap_wins", one_swap_wins },
		{ "fetch_and_add_in_threads", fetch_and_add_in_threads },
		{ "target_outside_mpi", target_outside_mpi },
	};

	if (argc > 1 && strcmp(argv[1], "--remote") == 0)
		return run_cases(argc - 1, argv + 1, MPI_THREAD_MULTIPLE, cases, ARRAY_SIZE(cases));
	return run_cases(argc, argv, MPI_THREAD_SINGLE, cases, ARRAY_SIZE(cases) - REMOTE_CASES);
}
