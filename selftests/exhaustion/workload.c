// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "workload.h"

#include <errno.h>
#include <pthread.h>
#include <sys/mman.h>
#include <unistd.h>

static struct board {
	pthread_mutex_t lock;
	pthread_cond_t changed;
	unsigned int round;
	int arrivals, gathered, outcome;
	bool has_scattered;
	char notes[WORKLOAD_MOST_RANKS][BOARD_NOTE_SIZE];
} * board;
static int rank_count;

void workload_prepare(void)
{
	const char *folder = getenv("TMPDIR");
	pthread_mutexattr_t lock;
	pthread_condattr_t changed;

	board = mmap(NULL, sizeof(*board), PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1,
		     0);
	VERIFY(board != MAP_FAILED);
	pthread_mutexattr_init(&lock);
	pthread_mutexattr_setpshared(&lock, PTHREAD_PROCESS_SHARED);
	pthread_mutex_init(&board->lock, &lock);
	pthread_condattr_init(&changed);
	pthread_condattr_setpshared(&changed, PTHREAD_PROCESS_SHARED);
	pthread_cond_init(&board->changed, &changed);
	VERIFY(folder && !chdir(folder));
}

struct work work_begin(int rank, int ranks)
{
	rank_count = ranks;
	return (struct work){ .rank = rank,
			      .ranks = ranks,
			      .next = (rank + 1) % ranks,
			      .previous = (rank + ranks - 1) % ranks };
}

int agree(int error)
{
	unsigned int round;

	pthread_mutex_lock(&board->lock);
	round = board->round;
	board->gathered = board->gathered ?: error;
	board->has_scattered |= error == -ECONNRESET;
	if (++board->arrivals == rank_count && !board->has_scattered) {
		board->outcome = board->gathered;
		board->gathered = board->arrivals = 0;
		board->round++;
	}
	if (round != board->round || board->has_scattered)
		pthread_cond_broadcast(&board->changed);
	while (round == board->round && !board->has_scattered)
		pthread_cond_wait(&board->changed, &board->lock);
	error = round == board->round ? error ?: -ECONNRESET : board->outcome;
	pthread_mutex_unlock(&board->lock);
	return error;
}

int pass_note(const struct work *work, const void *to_previous, void *from_next, size_t size)
{
	int error = 0;

	memcpy(board->notes[work->rank], to_previous, size);
	STEP(0);
	memcpy(from_next, board->notes[work->next], size);
	return STEP(0);
}
