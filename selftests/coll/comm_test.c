// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* Making and freeing communicators, and the options of a job. */
#include <limits.h>
#include <pthread.h>

#include "api/comm.h"
#include "coll_harness.h"
#include "job/job.h"
#include "msg/quiet.h"

#define THREADS 3

static struct vicqp_comm *dup_of(CHECKS, struct vicqp_comm *comm)
{
	struct vicqp_comm *copy = NULL;

	ASSERT_EQ(0, vicqp_comm_dup(comm, &copy));
	ASSERT_EQ(vicqp_comm_rank(comm), vicqp_comm_rank(copy));
	ASSERT_EQ(vicqp_comm_size(comm), vicqp_comm_size(copy));
	return copy;
}

JOB_TEST(each_communicator_has_its_own_tags, 2)
{
	struct vicqp_comm *own, *copy;
	struct vicqp_request *request;

	/* This leaves the two ranks with different counts of communicators. */
	ASSERT_EQ(0, vicqp_comm_split(world, rank ? VICQP_NO_COLOUR : 0, 0, &own));
	ASSERT_EQ(rank == 1, own == NULL);
	copy = dup_of(CHECKED, world);
	send_pattern(CHECKED, world, 8, !rank, 1);
	send_pattern(CHECKED, copy, 8, !rank, 2);
	expect_next(CHECKED, copy, 8, !rank, 2);
	expect_next(CHECKED, world, 8, !rank, 1);

	ASSERT_EQ(0, vicqp_irecv(copy, NULL, 0, VICQP_ANY_SOURCE, VICQP_ANY_TAG, &request));
	ASSERT_EQ(0, vicqp_barrier(copy));
	ASSERT_EQ(0, vicqp_cancel(request));
	ASSERT_EQ(-ECANCELED, vicqp_wait(&request, NULL));
}

JOB_TEST(a_split_orders_by_key_and_then_by_rank, 7)
{
	static const int colours[] = { 5, INT_MAX, 5, 5, VICQP_NO_COLOUR, INT_MAX, 5 };
	static const int keys[] = { INT_MAX, 0, 3, INT_MIN, 0, 0, 3 };
	static const int fives[] = { 3, 2, 6, 0 }, hosts_of_fives[] = { 0, 1, 1, 1 };
	struct vicqp_comm *comm = world;
	int members[4];

	ASSERT_EQ(0, vicqp_comm_split(world, colours[rank], keys[rank], &comm));
	if (rank == 4) {
		ASSERT_EQ(NULL, comm);
		return;
	}
	ASSERT_EQ(0, vicqp_allgather(comm, &rank, members, sizeof(rank)));
	ASSERT_EQ(rank, members[vicqp_comm_rank(comm)]);
	ASSERT_EQ(colours[rank] == 5 ? 4 : 2, vicqp_comm_size(comm));
	ASSERT_EQ(colours[rank] == 5 ? 2 : 1, vicqp_comm_hosts(comm));
	for (int i = 0; i < vicqp_comm_size(comm); i++) {
		ASSERT_EQ(colours[rank] == 5 ? fives[i] : 1 + 4 * i, members[i]);
		ASSERT_EQ(colours[rank] == 5 ? hosts_of_fives[i] : 0, vicqp_comm_host(comm, i));
	}
	ASSERT_EQ(-EINVAL, vicqp_comm_host(comm, vicqp_comm_size(comm)));
	greet(CHECKED, comm, vicqp_comm_rank(comm) ^ 1, 100);
}

JOB_TEST(a_stale_message_matches_no_later_communicator, 2)
{
	for (int tag = 0; tag < 100; tag++) {
		struct vicqp_comm *comm = dup_of(CHECKED, world);

		send_pattern(CHECKED, comm, 8, !rank, tag);
		send_pattern(CHECKED, comm, 8, !rank, 1000);
		expect_next(CHECKED, comm, 8, !rank, tag);
		ASSERT_EQ(0, vicqp_comm_free(&comm));
		ASSERT_EQ(NULL, comm);
	}
}

static int count_message(void *count, const struct waiting_message *message)
{
	++*(int *)count;
	return 0;
}

/* Hearing from every rank first brings in all that they have sent. */
static void expect_no_message_waits(CHECKS, struct vicqp_comm *world)
{
	struct port *port = world->job->port;
	size_t *zeros = scratch(world->size * sizeof(*zeros));
	int count = 0;

	ASSERT_EQ(0, vicqp_alltoallv(world, NULL, zeros, NULL, NULL, zeros, NULL));
	port_enter(port);
	port_visit_messages(port, count_message, &count);
	port_leave(port);
	ASSERT_EQ(0, count);
	ranks_barrier();
}

/* With so many ranks, small blocks are relayed and large ones are not. */
JOB_TEST(a_failed_alltoall_leaves_no_message, 9)
{
	uint8_t *bytes = scratch(9 * KIB);

	ASSERT_EQ(-EINVAL, vicqp_alltoall(world, bytes, rank == 4 ? NULL : bytes, 1));
	expect_no_message_waits(CHECKED, world);
	ASSERT_EQ(-EMSGSIZE, vicqp_alltoall(world, bytes, bytes, rank % 3 ? 1 : KIB));
	expect_no_message_waits(CHECKED, world);
}

/* The chain is 0, 1, 3 and 0, 2. Each set of ranks in turn has the wrong size. */
JOB_TEST(a_failed_pipeline_leaves_no_message, 4)
{
	const size_t size = 256 * KIB;
	uint8_t *bytes = scratch(size);

	for (int wrong = 2; wrong < 16; wrong += 2) {
		const bool fails = wrong >> rank & 1 || (rank == 3 && wrong & 2);

		ASSERT_EQ(fails ? -EMSGSIZE : 0,
			  vicqp_bcast(world, bytes, size - (wrong >> rank & 1), 0));
		expect_no_message_waits(CHECKED, world);
	}
}

JOB_TEST(requests_outlive_their_communicator, 2)
{
	struct vicqp_comm *comm = dup_of(CHECKED, world), *inner = comm;
	struct vicqp_request *send = isend_pattern(CHECKED, comm, MIB, !rank, 1), *again, *answer;
	struct vicqp_message *message;
	struct vicqp_status status;
	void *bytes = scratch(MIB);

	ASSERT_EQ(0, vicqp_mprobe(comm, !rank, 1, &message, NULL));
	ASSERT_EQ(0, vicqp_send_init(comm, NULL, 0, !rank, 2, &again));
	ASSERT_EQ(0, vicqp_irecv(comm, NULL, 0, !rank, 2, &answer));
	ASSERT_EQ(0, vicqp_comm_free(&comm));
	ASSERT_EQ(4, inner->users);
	dup_of(CHECKED, world);

	ASSERT_EQ(0, vicqp_mrecv(&message, bytes, MIB, &status));
	ASSERT_STATUS(status, !rank, 1, MIB, 0);
	ASSERT_PATTERN(bytes, MIB, 1);
	ASSERT_EQ(0, vicqp_start(again));
	ASSERT_EQ(0, vicqp_waitall((struct vicqp_request *[]){ send, again, answer }, 3, NULL));
	ASSERT_EQ(&inner->node, world->node.next);
	ASSERT_EQ(0, vicqp_request_free(&again));
	ASSERT_NE(&inner->node, world->node.next);
}

JOB_TEST(bad_arguments_are_refused_on_all_ranks, 3)
{
	struct vicqp_comm *copy = dup_of(CHECKED, world), *comm = NULL;
	struct vicqp_options options = options_over(world);

	ASSERT_EQ(-EINVAL, vicqp_comm_split(world, rank == 1 ? -2 : 0, 0, &comm));
	ASSERT_EQ(-EINVAL, vicqp_comm_dup(world, rank == 2 ? NULL : &comm));
	ASSERT_EQ(-EINVAL, vicqp_comm_dup(NULL, &comm));
	options.allgather = NULL;
	ASSERT_EQ(-EINVAL, vicqp_comm_create(world, &options, &comm));
	ASSERT_EQ(-EINVAL, vicqp_comm_create(world, NULL, &comm));
	ASSERT_EQ(NULL, comm);
	ASSERT_EQ(0, vicqp_comm_free(&comm));
	ASSERT_EQ(-EINVAL, vicqp_comm_free(&world));
	ASSERT_EQ(-EINVAL, vicqp_finalize(copy));
}

/* Gives NULL if all went well. */
static void *make_and_use_communicators(void *parent)
{
	for (int round = 0; round < 30; round++) {
		struct vicqp_comm *comm;
		uint64_t lineage;

		if (vicqp_comm_split(parent, 0, round * vicqp_comm_rank(parent) % 3, &comm) ||
		    vicqp_allreduce(comm, &comm->lineage, &lineage, 1, VICQP_U64, VICQP_SUM) ||
		    lineage != comm->lineage * comm->size || vicqp_comm_free(&comm))
			return parent;
	}
	return NULL;
}

JOB_TEST(threads_make_communicators_at_once, 3)
{
	pthread_t threads[THREADS];
	void *failure;

	for (int i = 0; i < THREADS; i++)
		ASSERT_EQ(0, pthread_create(&threads[i], NULL, make_and_use_communicators,
					    dup_of(CHECKED, world)));
	for (int i = 0; i < THREADS; i++) {
		ASSERT_EQ(0, pthread_join(threads[i], &failure));
		ASSERT_EQ(NULL, failure);
	}
}

RANKS_TEST(lineages_differ_but_are_the_same_in_every_run, 4)
{
	uint64_t runs[2][7];

	for (int run = 0; run < 2; run++) {
		struct vicqp_comm *world = join_on(CHECKED, rank, run + 1), *half;
		uint64_t *lineages = runs[run], halves[4];

		if (run) {
			ASSERT_EQ(0, comm_dup_for_library(world, &half));
			ASSERT_NE(runs[0][0], half->lineage);
			ASSERT_EQ(half, comm_by_lineage(world->job, half->lineage));
			ASSERT_EQ(half, comm_by_context(world->job, half->context));
		}
		ASSERT_EQ(0, vicqp_comm_split(world, rank / 2, 0, &half));
		ASSERT_EQ(0, vicqp_allgather(world, &half->lineage, halves, sizeof(halves[0])));
		ASSERT_TRUE(halves[0] == halves[1] && halves[2] == halves[3]);
		*lineages++ = halves[0];
		*lineages++ = halves[2];
		*lineages++ = world->lineage;
		*lineages++ = dup_of(CHECKED, half)->lineage;
		*lineages++ = dup_of(CHECKED, world)->lineage;
		*lineages++ = dup_of(CHECKED, world)->lineage;
		*lineages = create_over(CHECKED, world, world)->lineage;
		leave_together(CHECKED, world);
	}
	for (size_t i = 0; i < ARRAY_SIZE(runs[0]); i++) {
		for (size_t j = 0; j < ARRAY_SIZE(runs[0]); j++)
			ASSERT_EQ(i == j, runs[0][i] == runs[1][j]);
	}
}

RANKS_TEST(jobs_of_one_form_communicators_and_keep_their_names, 4)
{
	struct vicqp_comm *world = join(CHECKED), *alone, *pair, *all;

	ASSERT_EQ(0, setenv("PMIX_NAMESPACE", "none", 1));
	ASSERT_EQ(0, setenv("PMI_SIZE", "4", 1));
	alone = join_alone(CHECKED, 70 + rank, NULL, NULL);
	pair = first_ranks(CHECKED, world, 2);
	if (pair)
		greet(CHECKED, create_over(CHECKED, alone, pair), !rank, MIB);
	all = create_over(CHECKED, alone, world);
	ASSERT_EQ(2, vicqp_comm_hosts(all));
	check_xcast(CHECKED, dup_of(CHECKED, all), 100, 3);

	leave_together(CHECKED, world);
	if (!rank) {
		ASSERT_EQ(-ECONNRESET, vicqp_recv(all, NULL, 0, 1, 0, NULL));
		ASSERT_TRUE(rank_reported("rank 70 on node1: rank 71 on node2 has"));
	}
	ASSERT_EQ(0, vicqp_finalize(alone));
}

struct nudge {
	struct vicqp_comm *comm;
	int calls;
};

/* It calls the library, which would hang if the lock were held. */
static void nudge_rank_1(void *context)
{
	struct nudge *nudge = context;

	if (nudge->comm && ++nudge->calls == 200)
		vicqp_send(nudge->comm, NULL, 0, 1, 0);
}

JOB_TEST(every_wait_calls_the_idle_function, 2)
{
	struct nudge nudge = { 0 };
	struct vicqp_comm *alone = join_alone(CHECKED, rank, nudge_rank_1, &nudge);
	struct vicqp_comm *comm = create_over(CHECKED, alone, world);
	struct vicqp_request *request;
	size_t index;

	for (int kind = 0; kind < 6; kind++) {
		nudge = (struct nudge){ .comm = rank ? NULL : comm };
		if (rank)
			ASSERT_EQ(0, vicqp_recv(comm, NULL, 0, 0, 0, NULL));
		if (kind == 0) {
			ASSERT_EQ(0, vicqp_barrier(comm));
		} else if (kind == 1) {
			check_xcast(CHECKED, comm, 1, 1);
		} else if (rank) {
			ASSERT_EQ(0, vicqp_send(comm, NULL, 0, 0, kind));
		} else if (kind < 4) {
			ASSERT_EQ(0, kind == 2 ? vicqp_recv(comm, NULL, 0, 1, kind, NULL) :
						 vicqp_probe(comm, 1, kind, NULL));
		} else {
			ASSERT_EQ(0, vicqp_irecv(comm, NULL, 0, 1, kind, &request));
			ASSERT_EQ(0, kind == 4 ? vicqp_wait(&request, NULL) :
						 vicqp_waitany(&request, 1, &index, NULL));
		}
	}
	leave_together(CHECKED, alone);
}

RANKS_TEST(options_of_an_earlier_version_serve_and_unknown_flags_do_not, 1)
{
	struct vicqp_options options = { .struct_size = sizeof(options), .flags = 2 };
	struct vicqp_comm *world;

	ASSERT_EQ(-E2BIG, vicqp_init(&options, &world));
	options.struct_size = offsetof(struct vicqp_options, idle);
	ASSERT_EQ(0, vicqp_init(&options, &world));
	ASSERT_EQ(0, vicqp_finalize(world));
}

TEST_HARNESS_MAIN
