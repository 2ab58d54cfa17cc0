// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/*
 * Counts primes with no rank in charge. Each takes the next block of numbers from a counter in
 * rank 0's memory, and puts its count there, while rank 0 does the same.
 */
#include <err.h>
#include <inttypes.h>
#include <stdbool.h>
#include <stdio.h>
#include <string.h>
#include <vicqp/rma.h>

#define BLOCKS 100
#define BLOCK_SIZE 10000

static struct board {
	uint64_t next_block;
	uint64_t primes[BLOCKS];
} board;

static void check(int error, const char *what)
{
	if (error)
		errx(1, "%s: %s", what, strerror(-error));
}

static uint64_t count_primes(uint64_t block)
{
	uint32_t first = (uint32_t)block * BLOCK_SIZE, count = 0;

	for (uint32_t number = first; number < first + BLOCK_SIZE; number++) {
		bool is_prime = number >= 2;

		for (uint32_t factor = 2; is_prime && factor * factor <= number; factor++)
			is_prime = number % factor;
		count += is_prime;
	}
	return count;
}

static void work(struct vicqp_comm *world, uint64_t key)
{
	for (;;) {
		uint64_t block, primes;

		check(vicqp_fetch_add(world, 0, key, offsetof(struct board, next_block), 1, &block),
		      "fetch-add");
		if (block >= BLOCKS)
			break;
		primes = count_primes(block);
		check(vicqp_put_nowait(world, &primes, sizeof(primes), 0, key,
				       offsetof(struct board, primes) + block * sizeof(primes)),
		      "put");
	}
	check(vicqp_flush(world, 0), "flush");
}

static void host_board(struct vicqp_comm *world)
{
	struct vicqp_region *region;
	uint64_t key, total = 0;

	check(vicqp_region_expose(world, &board, sizeof(board),
				  VICQP_REGION_READ | VICQP_REGION_WRITE, &region),
	      "expose");
	key = vicqp_region_key(region);
	for (int rank = 1; rank < vicqp_comm_size(world); rank++)
		check(vicqp_send(world, &key, sizeof(key), rank, 0), "send");
	work(world, key);
	for (int rank = 1; rank < vicqp_comm_size(world); rank++)
		check(vicqp_recv(world, NULL, 0, rank, 0, NULL), "receive");
	check(vicqp_region_withdraw(&region), "withdraw");

	for (int block = 0; block < BLOCKS; block++)
		total += board.primes[block];
	printf("%" PRIu64 " primes below %d\n", total, BLOCKS * BLOCK_SIZE);
}

int main(void)
{
	struct vicqp_comm *world;
	uint64_t key;

	check(vicqp_init(NULL, &world), "init");
	if (vicqp_comm_rank(world) == 0) {
		host_board(world);
	} else {
		check(vicqp_recv(world, &key, sizeof(key), 0, 0, NULL), "receive");
		work(world, key);
		check(vicqp_send(world, NULL, 0, 0, 0), "send");
	}
	check(vicqp_finalize(world), "finalize");
	return 0;
}
