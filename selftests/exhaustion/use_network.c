// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* The workload's messages, buffers, collectives and remote memory. */
#include <errno.h>
#include <vicqp/coll.h>
#include <vicqp/dss.h>
#include <vicqp/rma.h>

#include "base/compiler.h"
#include "workload.h"

#define LARGE (300 * KIB)
#define TAGS_PER_SEED 8

static uint8_t landing[WORKLOAD_MOST_RANKS * LARGE];

/* What failed uses leave unreceived matches no later one. */
static int tag_of(const struct work *work, int number)
{
	return work->seed * TAGS_PER_SEED + number;
}

static int pass_expected(const struct work *work, size_t size, int tag)
{
	struct vicqp_request *receive = NULL;
	int error = 0;

	STEP(vicqp_irecv(work->world, landing, size, work->previous, tag, &receive));
	STEP(vicqp_ssend(work->world, pattern(tag + work->rank), size, work->next, tag));
	if (error && receive)
		vicqp_cancel(receive);
	error = agree_after(error, vicqp_wait(&receive, NULL));
	if (!error)
		VERIFY_PATTERN(landing, size, tag + work->previous);
	return error;
}

static int failure_so_far(struct vicqp_request **request)
{
	int error = vicqp_test(request, NULL);

	return error == -EAGAIN ? 0 : error;
}

static int pass_unexpected(const struct work *work, size_t size, int tag)
{
	struct vicqp_request *send = NULL;
	struct vicqp_message *message;
	int error = 0;

	STEP(vicqp_isend(work->world, pattern(tag + work->rank), size, work->next, tag, &send));
	STEP(failure_so_far(&send));
	STEP(vicqp_mprobe(work->world, work->previous, tag, &message, NULL));
	STEP(vicqp_mrecv(&message, landing, size, NULL));
	STEP(vicqp_wait(&send, NULL));
	if (send)
		vicqp_request_free(&send);
	if (!error)
		VERIFY_PATTERN(landing, size, tag + work->previous);
	return error;
}

int use_messages(const struct work *work)
{
	const size_t sizes[] = { 1 + work->seed % 200, EAGER_LIMIT - work->seed % 5000,
				 LARGE - work->seed % 5000 };
	int error = 0;

	for (int i = 0; i < (int)ARRAY_SIZE(sizes) && !error; i++)
		error = pass_unexpected(work, sizes[i], tag_of(work, 2 * i)) ?:
				pass_expected(work, sizes[i], tag_of(work, 2 * i + 1));
	return error;
}

int use_buffers(const struct work *work)
{
	size_t size = 20 * KIB, one = 1;
	struct vicqp_dss *dss = NULL;
	char *text = NULL;
	int error = 0;

	STEP(vicqp_dss_create(VICQP_DSS_DESCRIBED, &dss));
	STEP(vicqp_dss_pack_string(dss, "text"));
	STEP(vicqp_dss_pack(dss, VICQP_DSS_BYTE, pattern(work->seed + work->rank), size));
	STEP(vicqp_dss_send(work->world, dss, work->next, tag_of(work, 0)));
	STEP(vicqp_dss_recv(work->world, dss, work->previous, tag_of(work, 0), NULL));
	STEP(vicqp_dss_xcast(work->world, dss, 1));
	STEP(vicqp_dss_unpack(dss, VICQP_DSS_STRING, &text, &one));
	STEP(vicqp_dss_unpack(dss, VICQP_DSS_BYTE, landing, &size));
	if (!error) {
		VERIFY(!strcmp(text, "text") && size == 20 * KIB);
		VERIFY_PATTERN(landing, size, work->seed);
	}
	free(text);
	vicqp_dss_free(&dss);
	return error;
}

static int spread(const struct work *work, struct vicqp_comm *comm, size_t size)
{
	const int root = work->seed % work->ranks;
	void *data = work->rank == root ? (void *)pattern(work->seed) : NULL;
	int error = 0;

	STEP(vicqp_xcast(comm, &data, &size, root));
	if (!error)
		VERIFY_PATTERN(data, size, work->seed);
	if (work->rank != root)
		free(data);
	STEP(vicqp_allgather(comm, pattern(work->seed + work->rank), landing, size));
	for (int rank = 0; rank < work->ranks && !error; rank++)
		VERIFY_PATTERN(landing + rank * size, size, work->seed + rank);
	STEP(vicqp_alltoall(comm, pattern(work->seed + work->rank), landing, size));
	for (int rank = 0; rank < work->ranks && !error; rank++)
		VERIFY(!memcmp(landing + rank * size,
			       pattern(work->seed + rank) + work->rank * size, size));
	return error;
}

static int sum(const struct work *work, struct vicqp_comm *comm, size_t size)
{
	int error = 0;

	STEP(vicqp_allreduce(comm, pattern(work->seed), landing, size, VICQP_U8, VICQP_SUM));
	for (size_t i = 0; i < size && !error; i++)
		VERIFY(landing[i] == (uint8_t)(pattern(work->seed)[i] * work->ranks));
	STEP(vicqp_exscan(comm, pattern(work->seed), landing, size, VICQP_U8, VICQP_SUM));
	for (size_t i = 0; i < size && !error; i++)
		VERIFY(landing[i] == (uint8_t)(pattern(work->seed)[i] * work->rank));
	return error;
}

int use_collectives(const struct work *work)
{
	struct vicqp_comm *copy = NULL, *half = NULL;
	int error = 0;

	STEP(vicqp_comm_dup(work->world, &copy));
	STEP(vicqp_comm_split(copy, work->rank / 2, 0, &half));
	STEP(vicqp_barrier(half));
	for (size_t size = 100; size < LARGE && !error; size *= 1000)
		error = spread(work, copy, size) ?: sum(work, copy, size);
	vicqp_comm_free(&half);
	vicqp_comm_free(&copy);
	return error;
}

int use_remote_memory(const struct work *work)
{
	static struct {
		uint8_t bytes[LARGE];
		uint64_t counter;
	} exposed;
	const size_t small = 1 + work->seed % 5000;
	const uint8_t *mine = pattern(work->seed + work->rank);
	struct vicqp_comm *world = work->world;
	struct vicqp_region *region = NULL;
	uint64_t key = 0, old = 0;
	int error = 0;

	exposed.counter = work->seed;
	STEP(vicqp_region_expose(world, &exposed, sizeof(exposed),
				 VICQP_REGION_READ | VICQP_REGION_WRITE, &region));
	STEP(pass_note(work, &(uint64_t){ vicqp_region_key(region) }, &key, sizeof(key)));
	STEP(vicqp_put_nowait(world, mine, small, work->next, key, 0));
	STEP(vicqp_put(world, mine + small, LARGE - small, work->next, key, small));
	STEP(vicqp_fetch_add(world, work->next, key, LARGE, 5, &old));
	STEP(vicqp_compare_swap(world, work->next, key, LARGE, old + 5, old + 7, NULL));
	error = agree_after(error, vicqp_flush(world, VICQP_ALL_RANKS));
	STEP(vicqp_get(world, landing, LARGE, work->next, key, 0));
	vicqp_region_withdraw(&region);
	if (!error) {
		VERIFY(old == (uint64_t)work->seed && exposed.counter == old + 7);
		VERIFY_PATTERN(exposed.bytes, LARGE, work->seed + work->previous);
		VERIFY_PATTERN(landing, LARGE, work->seed + work->rank);
	}
	return error;
}
