/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* Large messages from rank 0 to rank 1, in the kinds of memory that trip up zero-copy transports.
 */
#ifndef VICQP_SELFTESTS_MEMORY_KINDS_H
#define VICQP_SELFTESTS_MEMORY_KINDS_H

#include <fcntl.h>
#include <sys/socket.h>

#include "job_harness.h"

#define PAGE (4 * KIB)
#define LARGE (MIB + 4321)
#define WRITABLE (PROT_READ | PROT_WRITE)
#define ANONYMOUS (MAP_PRIVATE | MAP_ANONYMOUS)

#define PAIR CHECKS, struct vicqp_comm *world, int rank
#define PAIRED CHECKED, world, rank

/* The payload of the messages so far. */
static size_t bytes_passed;

static inline uint8_t *map_large(CHECKS, void *address, int protection, int flags, int file)
{
	uint8_t *bytes = mmap(address, LARGE, protection, flags, file, 0);

	ASSERT_NE(MAP_FAILED, bytes);
	return bytes;
}

static inline int file_of_pattern(CHECKS, int seed)
{
	FILE *file = tmpfile();

	ASSERT_NE(NULL, file);
	ASSERT_EQ((ssize_t)LARGE, write(fileno(file), pattern(seed), LARGE));
	return fileno(file);
}

/* A mapping of it cannot even be made writable, as with a program's text. */
static inline int read_only_file_of_pattern(CHECKS, int seed)
{
	char path[32];
	int file;

	snprintf(path, sizeof(path), "/proc/self/fd/%d", file_of_pattern(CHECKED, seed));
	file = open(path, O_RDONLY | O_CLOEXEC);
	ASSERT_LE(0, file);
	return file;
}

static inline void check_file(CHECKS, int file, int seed)
{
	static uint8_t bytes[LARGE];

	ASSERT_EQ((ssize_t)LARGE, pread(file, bytes, LARGE, 0));
	ASSERT_PATTERN(bytes, LARGE, seed);
}

/* Rank 0 sends @bytes, and rank 1 must receive @expected in its own. */
static inline void pass_as_is(PAIR, uint8_t *bytes, size_t size, const uint8_t *expected)
{
	struct vicqp_status status;

	bytes_passed += size;
	if (rank == 0) {
		ASSERT_EQ(0, vicqp_send(world, bytes, size, 1, 0));
		return;
	}
	ASSERT_EQ(0, vicqp_recv(world, bytes, size, 0, 0, &status));
	ASSERT_STATUS(status, 0, 0, size, 0);
	ASSERT_EQ(0, memcmp(bytes, expected, size));
}

static inline void pass(PAIR, uint8_t *bytes, size_t size, int seed)
{
	if (rank == 0)
		memcpy(bytes, pattern(seed), size);
	pass_as_is(PAIRED, bytes, size, pattern(seed));
}

static inline void read_only_memory(PAIR)
{
	const int file = read_only_file_of_pattern(CHECKED, 2);
	uint8_t *bytes = scratch(LARGE),
		*zeros = map_large(CHECKED, NULL, PROT_READ, ANONYMOUS, -1);
	uint8_t *mapped = map_large(CHECKED, NULL, PROT_READ, MAP_SHARED, file);

	if (rank == 0) {
		memcpy(bytes, pattern(1), LARGE);
		ASSERT_EQ(0, mprotect(bytes, LARGE, PROT_READ));
	}
	pass_as_is(PAIRED, bytes, LARGE, pattern(1));
	/* Every page of this is the kernel's one page of zeros. */
	pass_as_is(PAIRED, rank ? bytes : zeros, LARGE, zeros);

	pass_as_is(PAIRED, rank ? bytes : mapped, LARGE, pattern(2));
}

/* The first message meets pages that neither rank has touched. */
static inline void mapped_file(PAIR, int sharing)
{
	const int first_seed = rank ? 1 : 2, file = file_of_pattern(CHECKED, first_seed);
	uint8_t *bytes = map_large(CHECKED, NULL, WRITABLE, sharing, file);

	pass_as_is(PAIRED, bytes, LARGE, pattern(2));
	/* Cleaning makes the pages read-only again. */
	ASSERT_EQ(0, msync(bytes, LARGE, MS_SYNC));
	pass(PAIRED, bytes, LARGE, 3);
	check_file(CHECKED, file, sharing == MAP_SHARED ? 3 : first_seed);
}

static inline void shared_file(PAIR)
{
	mapped_file(PAIRED, MAP_SHARED);
}

static inline void private_file(PAIR)
{
	mapped_file(PAIRED, MAP_PRIVATE);
}

/* The old pages live on in their file, where a stale reference would read or write them. */
static inline void remapped_memory(PAIR)
{
	const int file = file_of_pattern(CHECKED, 0);
	uint8_t *bytes = map_large(CHECKED, NULL, WRITABLE, MAP_SHARED, file);

	pass(PAIRED, bytes, LARGE, 1);
	for (int seed = 2; seed < 5; seed++) {
		/* This unmaps and maps in one step, so that no other thread can take the range. */
		map_large(CHECKED, bytes, WRITABLE, ANONYMOUS | MAP_FIXED, -1);
		pass(PAIRED, bytes, LARGE, seed);
	}
	ASSERT_EQ(0, madvise(bytes, LARGE, MADV_DONTNEED));
	pass(PAIRED, bytes, LARGE, 5);
	check_file(CHECKED, file, 1);
}

struct child {
	pid_t pid;
	int leash;
};

/* The child writes the pattern of @seed if it @writes. Once let go, it must find that pattern. */
static inline struct child fork_child(CHECKS, uint8_t *bytes, int seed, bool writes)
{
	struct child child;
	int ends[2];
	char sign = 0;

	ASSERT_EQ(0, socketpair(AF_UNIX, SOCK_STREAM, 0, ends));
	child = (struct child){ fork(), ends[0] };
	ASSERT_GE(child.pid, 0);
	if (!child.pid) {
		close(ends[0]);
		if (writes)
			memcpy(bytes, pattern(seed), LARGE);
		exit_unchecked(write(ends[1], &sign, 1) != 1 || read(ends[1], &sign, 1) != 0 ||
			       memcmp(bytes, pattern(seed), LARGE) != 0);
	}
	close(ends[1]);
	ASSERT_EQ(1, read(child.leash, &sign, 1));
	return child;
}

static inline void check_child(CHECKS, struct child child)
{
	int status;

	close(child.leash);
	ASSERT_EQ(child.pid, waitpid(child.pid, &status, 0));
	ASSERT_EQ(0, status);
}

static inline void memory_that_a_child_keeps(PAIR)
{
	uint8_t *bytes = scratch(LARGE);
	struct child child;

	pass(PAIRED, bytes, LARGE, 1);
	child = fork_child(CHECKED, bytes, 1, false);
	pass(PAIRED, bytes, LARGE, 2);
	check_child(CHECKED, child);
}

/* Both ranks fork while the message is under way. */
static inline void memory_that_a_child_overwrites(PAIR)
{
	uint8_t *bytes = memcpy(scratch(LARGE), pattern(rank ? 0 : 1), LARGE);
	struct vicqp_request *request;
	struct child child;

	ASSERT_EQ(0, rank ? vicqp_irecv(world, bytes, LARGE, 0, 0, &request) :
			    vicqp_isend(world, bytes, LARGE, 1, 0, &request));
	bytes_passed += LARGE;
	ranks_barrier();
	child = fork_child(CHECKED, bytes, 2, true);
	ASSERT_EQ(0, vicqp_wait(&request, NULL));
	ASSERT_PATTERN(bytes, LARGE, 1);
	pass(PAIRED, bytes, LARGE, 3);
	check_child(CHECKED, child);
}

/* The ranks' buffers begin differently. Each ends a few bytes, or none, before a forbidden page. */
static inline void unaligned_memory(PAIR)
{
	static const size_t gaps[] = { 0, 1, 7, 63, 2049, PAGE - 1 };
	static const uint8_t untouched[PAGE];
	const size_t room = 256 * KIB;
	uint8_t *start = scratch(room + PAGE);

	ASSERT_EQ(0, mprotect(start + room, PAGE, PROT_NONE));
	for (size_t i = 0; i < 2 * ARRAY_SIZE(gaps); i++) {
		const size_t gap = gaps[(i + rank) % ARRAY_SIZE(gaps)];
		const size_t size = EAGER_LIMIT + 1 + i * 15013;
		uint8_t *bytes = start + room - gap - size;

		memset(start, 0, room);
		pass(PAIRED, bytes, size, (int)i);
		ASSERT_EQ(0, memcmp(bytes - PAGE, untouched, PAGE));
		ASSERT_EQ(0, memcmp(bytes + size, untouched, gap));
	}
}

/* The end is spoilt first, as it was the last to leave. */
static inline void memory_overwritten_at_once(PAIR)
{
	uint8_t *bytes = scratch(LARGE);

	for (int i = 0; i < 40; i++) {
		/* Only a message of over 512 KiB is sure to be sent from this memory. */
		const size_t size = (i % 2 ? 512 : 40) * KIB + (size_t)i * 2003;

		pass(PAIRED, bytes, size, i);
		memset(bytes + size - PAGE, 0xff, PAGE);
		memset(bytes, 0xff, size);
	}
}

static inline void every_kind_of_memory(PAIR)
{
	read_only_memory(PAIRED);
	shared_file(PAIRED);
	private_file(PAIRED);
	remapped_memory(PAIRED);
	memory_that_a_child_keeps(PAIRED);
	memory_that_a_child_overwrites(PAIRED);
	unaligned_memory(PAIRED);
	memory_overwritten_at_once(PAIRED);
}

/* Runs @traffic in a job of its own, which must have nothing to report. */
static inline void run_job(CHECKS, int rank, void (*traffic)(PAIR))
{
	struct vicqp_comm *world = join(CHECKED);

	traffic(PAIRED);
	leave_quietly(CHECKED, world);
}

/* A case for each MTU, whose ranks call @setup with it and then run @traffic. */
#define TEST_AT_BOTH_MTUS(name, setup, traffic) \
	TEST_AT_MTU(name, setup, traffic, 1500) \
	TEST_AT_MTU(name, setup, traffic, 9000)

#define TEST_AT_MTU(name, setup, traffic, mtu)   \
	RANKS_TEST(name##_at_mtu_##mtu, 2)       \
	{                                        \
		setup(CHECKED, mtu);             \
		run_job(CHECKED, rank, traffic); \
	}

#endif
