/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* Memory of one rank, with a first word of 0, that the other acts on: over MPI or the library. */
#ifndef VICQP_BENCH_WINDOW_H
#define VICQP_BENCH_WINDOW_H

#include <stdint.h>
#include <string.h>

#include "bench/pair.h"

#define TARGET 1

#ifdef OVER_API
#include <vicqp/rma.h>

static void *window_memory;
static uint64_t window_key;

static inline void window_open(size_t size)
{
	struct vicqp_region *region;

	if (rank != TARGET) {
		pair_receive(&window_key, sizeof(window_key), 0);
		return;
	}
	window_memory = calloc(1, size);
	pair_check(vicqp_region_expose(world, window_memory, size,
				       VICQP_REGION_READ | VICQP_REGION_WRITE, &region));
	window_key = vicqp_region_key(region);
	pair_send(&window_key, sizeof(window_key), 0);
}

static inline void window_close(void)
{
	if (rank == TARGET)
		pair_receive(NULL, 0, 0);
	else
		pair_send(NULL, 0, 0);
}

#define window_put(bytes, size) pair_check(vicqp_put(world, bytes, size, TARGET, window_key, 0))
#define window_get(bytes, size) pair_check(vicqp_get(world, bytes, size, TARGET, window_key, 0))
#define window_add_one(old) \
	pair_check(vicqp_fetch_add(world, TARGET, window_key, 0, 1, (uint64_t *)(old)))

#else

static MPI_Win window;

static inline void window_open(size_t size)
{
	void *memory;

	MPI_Win_allocate((MPI_Aint)size, 1, MPI_INFO_NULL, MPI_COMM_WORLD, &memory, &window);
	memset(memory, 0, sizeof(int64_t));
	MPI_Barrier(MPI_COMM_WORLD);
	if (rank != TARGET)
		MPI_Win_lock(MPI_LOCK_SHARED, TARGET, 0, window);
}

static inline void window_close(void)
{
	if (rank != TARGET)
		MPI_Win_unlock(TARGET, window);
	MPI_Barrier(MPI_COMM_WORLD);
	MPI_Win_free(&window);
}

static inline void window_put(const void *bytes, int size)
{
	MPI_Put(bytes, size, MPI_BYTE, TARGET, 0, size, MPI_BYTE, window);
	MPI_Win_flush(TARGET, window);
}

static inline void window_get(void *bytes, int size)
{
	MPI_Get(bytes, size, MPI_BYTE, TARGET, 0, size, MPI_BYTE, window);
	MPI_Win_flush(TARGET, window);
}

static inline void window_add_one(int64_t *old)
{
	const int64_t one = 1;

	MPI_Fetch_and_op(&one, old, MPI_INT64_T, TARGET, 0, MPI_SUM, window);
	MPI_Win_flush(TARGET, window);
}
#endif

#endif
