// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "io/sharedfp/counter.h"

#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/random.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/memfile.h"
#include "job/job.h"

#define WORD_BYTES sizeof(uint64_t)
#define MEMORY_NAME "vicqp-pointer-%016" PRIx64
#define NAME_SIZE 64

static bool is_neighbour(struct vicqp_comm *comm, int rank)
{
	return port_settings(comm->job->port)->shm &&
	       vicqp_comm_host(comm, rank) == vicqp_comm_host(comm, 0);
}

static bool has_neighbours(struct vicqp_comm *comm)
{
	for (int rank = 1; rank < comm->size; rank++) {
		if (is_neighbour(comm, rank))
			return true;
	}
	return false;
}

static atomic_uint_least64_t *map(int memory)
{
	void *word = mmap(NULL, WORD_BYTES, PROT_READ | PROT_WRITE, MAP_SHARED, memory, 0);

	return word == MAP_FAILED ? NULL : word;
}

/* Without a memory file, the counter is only slower. */
static atomic_uint_least64_t *share(struct counter_address *address)
{
	atomic_uint_least64_t *word;
	char name[NAME_SIZE];
	int memory;

	if (getentropy(&address->cookie, sizeof(address->cookie)))
		return NULL;
	snprintf(name, sizeof(name), MEMORY_NAME, address->cookie);
	memory = memfile_create(name, WORD_BYTES, S_IRUSR | S_IWUSR);
	if (memory < 0)
		return NULL;
	word = map(memory);
	if (word)
		address->memory = memory;
	else
		close(memory);
	return word;
}

int counter_create(struct counter *counter, struct vicqp_comm *comm, uint64_t value)
{
	atomic_uint_least64_t *word;
	int error;

	counter->comm = comm;
	counter->address = (struct counter_address){ .pid = getpid(), .memory = -1 };
	word = has_neighbours(comm) ? share(&counter->address) : NULL;
	if (!word)
		word = &counter->unshared;
	*word = value;
	counter->word = word;
	error = vicqp_region_expose(comm, word, WORD_BYTES, VICQP_REGION_READ | VICQP_REGION_WRITE,
				    &counter->region);
	counter->address.key = vicqp_region_key(counter->region);
	return error;
}

void counter_join(struct counter *counter, struct vicqp_comm *comm,
		  const struct counter_address *address)
{
	counter->comm = comm;
	counter->address = *address;
	counter->may_map = address->memory >= 0 && is_neighbour(comm, comm->rank);
}

void counter_close(struct counter *counter)
{
	if (counter->region)
		vicqp_region_withdraw(&counter->region);
	if (!counter->word || counter->word == &counter->unshared)
		return;
	munmap(counter->word, WORD_BYTES);
	if (!counter->comm->rank)
		close(counter->address.memory);
}

/* In another PID namespace the number means some other process, or none: hence the cookie. */
static COLD atomic_uint_least64_t *attach(const struct counter_address *address)
{
	char path[NAME_SIZE], expected[NAME_SIZE], found[NAME_SIZE] = "";
	atomic_uint_least64_t *word;
	int memory;

	snprintf(path, sizeof(path), "/proc/%d/fd/%d", address->pid, address->memory);
	snprintf(expected, sizeof(expected), "/memfd:" MEMORY_NAME " (deleted)", address->cookie);
	if (readlink(path, found, sizeof(found) - 1) < 0 || strcmp(found, expected) != 0)
		return NULL;
	memory = open(path, O_RDWR | O_CLOEXEC);
	if (memory < 0)
		return NULL;
	word = map(memory);
	close(memory);
	return word;
}

int counter_add(struct counter *counter, uint64_t add, uint64_t *old)
{
	atomic_uint_least64_t *word = counter->word;

	if (!word && counter->may_map && atomic_exchange(&counter->may_map, false)) {
		word = attach(&counter->address);
		counter->word = word;
	}
	if (!word)
		return vicqp_fetch_add(counter->comm, 0, counter->address.key, 0, add, old);
	*old = atomic_fetch_add(word, add);
	return 0;
}
