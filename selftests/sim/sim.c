// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* The virtual clock, and the lifetime of a simulation. */
#include "sim.h"

#include "base/array.h"

struct event {
	uint64_t time;
	uint64_t order;
	void (*action)(void *argument);
	void *argument;
};

struct allocation {
	struct allocation *next;
	_Alignas(16) uint8_t bytes[];
};

struct sim sim;

static struct {
	struct event *events; /* a binary heap */
	uint32_t count;
	uint32_t capacity;
	uint64_t scheduled;
	struct allocation *allocations;
	size_t heap_at_start;
} run;

static bool is_before(const struct event *a, const struct event *b)
{
	return a->time != b->time ? a->time < b->time : a->order < b->order;
}

void sim_schedule(uint64_t time, void (*action)(void *argument), void *argument)
{
	const struct event event = { max_u64(time, sim.now), run.scheduled++, action, argument };
	uint32_t at = run.count++;

	CHECK(!ARRAY_RESERVE(run.events, run.capacity, run.count));
	for (; at && is_before(&event, &run.events[(at - 1) / 2]); at = (at - 1) / 2)
		run.events[at] = run.events[(at - 1) / 2];
	run.events[at] = event;
}

bool sim_step(uint64_t deadline)
{
	struct event first, last;
	uint32_t at = 0;

	if (!run.count || run.events[0].time > deadline)
		return false;
	first = run.events[0];
	last = run.events[--run.count];
	for (uint32_t child = 1; child < run.count; at = child, child = 2 * at + 1) {
		child += child + 1 < run.count &&
			 is_before(&run.events[child + 1], &run.events[child]);
		if (!is_before(&run.events[child], &last))
			break;
		run.events[at] = run.events[child];
	}
	run.events[at] = last;
	sim.now = first.time;
	first.action(first.argument);
	return true;
}

void sim_run(uint64_t duration)
{
	const uint64_t deadline = sim.now + duration;

	while (sim_step(deadline))
		;
	sim.now = deadline;
}

void *sim_allocate(size_t size)
{
	struct allocation *allocation = must_allocate(sizeof(*allocation) + size);

	allocation->next = run.allocations;
	run.allocations = allocation;
	return allocation->bytes;
}

void sim_start(void)
{
	reports_capture();
	run.heap_at_start = heap_in_use();
	sim = (struct sim){
		.now = SECOND,
		.wire = { .rate = 10 * GIGABIT, .delay = 5 * MICROSECOND, .queue_limit = MIB },
		.mtu = 1500,
		.capacity = 3 * MIB / 2,
		.settings = { .if_include = "",
			      .if_exclude = "",
			      .timeout = 120 * SECOND,
			      .unexpected_limit = 64 * MIB },
	};
}

void sim_finish(void)
{
	sim.filter = NULL;
	network_reset();
	while (sim_step(NEVER))
		;
	free(run.events);
	run.events = NULL;
	run.capacity = 0;
	while (run.allocations) {
		struct allocation *next = run.allocations->next;

		free(run.allocations);
		run.allocations = next;
	}
	CHECK_THAT(heap_in_use(), ==, run.heap_at_start);
}
