// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* Saved messages: each is received once and in order, whether the job goes on or restarts. */
#include <stdlib.h>

#include "crcp_harness.h"

static const size_t sizes[] = { 0, 8, 25, 4 * KIB, EAGER_LIMIT, 300 * KIB, LARGE, 1 };

SITUATION(messages_of_every_kind_survive, 4)
{
	struct vicqp_dss *saved;

	/* Rank 0 has a neighbour, a peer on the other host and itself for senders. */
	for (size_t i = 0; i < 2 * ARRAY_SIZE(sizes) && rank < 3; i++) {
		struct vicqp_request *request;

		ASSERT_EQ(0, (i % 2 ? vicqp_issend : vicqp_isend)(*world, pattern(i), sizes[i / 2],
								  0, (int)i, &request));
	}
	saved = checkpoint(CHECKED, *world);
	for (int run = 0; run < 2; run++) {
		for (int from = 0; from < 3 && !rank; from++) {
			for (size_t i = 0; i < 2 * ARRAY_SIZE(sizes); i++) {
				struct vicqp_status status;

				ASSERT_EQ(0, vicqp_probe(*world, from, VICQP_ANY_TAG, &status));
				ASSERT_EQ((int)i, status.tag);
				receive_pattern(CHECKED, *world, sizes[i / 2], from, (int)i);
			}
		}
		expect_no_more(CHECKED, *world, *world);
		if (!run)
			restart(CHECKED, world, saved);
	}
}

SITUATION(pending_requests_and_matched_probes_have_not_received, 2)
{
	struct vicqp_request *late, *early, *unmatched, *freed;
	struct vicqp_message *claimed;
	struct vicqp_dss *saved;

	if (!rank) {
		ASSERT_EQ(0, vicqp_irecv(*world, scratch(LARGE), LARGE, 1, 4, &late));
		ASSERT_EQ(0, vicqp_irecv(*world, scratch(99), 99, 1, 2, &early));
		ASSERT_EQ(0, vicqp_irecv(*world, scratch(99), 99, 1, 9, &unmatched));
		ASSERT_EQ(0, vicqp_irecv(*world, scratch(99), 99, 1, 6, &freed));
		ASSERT_EQ(0, vicqp_request_free(&freed));
	}
	ranks_barrier();
	for (int tag = 0; tag <= 6 && rank; tag++)
		isend_pattern(CHECKED, *world, tag == 3 || tag == 4 ? LARGE : 99, 0, tag);
	if (!rank) {
		ASSERT_EQ(0, vicqp_mprobe(*world, 1, 3, &claimed, NULL));
		receive_pattern(CHECKED, *world, 99, 1, 0);
	}
	saved = checkpoint(CHECKED, *world);
	if (!rank)
		ASSERT_EQ(0, vicqp_cancel(unmatched));
	restart(CHECKED, world, saved);
	for (int tag = 1; tag <= 5 && !rank; tag++)
		expect_next(CHECKED, *world, tag == 3 || tag == 4 ? LARGE : 99, 1, tag);
	expect_no_more(CHECKED, *world, *world);
}

SITUATION(root_has_left_a_broadcast_that_a_peer_has_not, 4)
{
	uint8_t *bytes = scratch(KIB);
	int sum = 1;

	ASSERT_EQ(0, vicqp_barrier(*world));
	if (!rank)
		ASSERT_EQ(0, vicqp_bcast(*world, (void *)pattern(7), KIB, 0));
	restart(CHECKED, world, checkpoint(CHECKED, *world));
	restart(CHECKED, world, checkpoint(CHECKED, *world));
	if (rank) {
		ASSERT_EQ(0, vicqp_bcast(*world, bytes, KIB, 0));
		ASSERT_PATTERN(bytes, KIB, 7);
	}
	ASSERT_EQ(0, vicqp_allreduce(*world, &sum, &sum, 1, VICQP_I32, VICQP_SUM));
	ASSERT_EQ(4, sum);
}

SITUATION(half_delivered_message_is_finished, 2)
{
	const size_t size = 32 * MIB;
	uint8_t *bytes = scratch(size);
	struct vicqp_request *request;
	struct vicqp_dss *saved;

	for (size_t at = 0; at < size && rank; at += MIB)
		memcpy(bytes + at, pattern(at / MIB), MIB);
	ASSERT_EQ(0, rank ? vicqp_isend(*world, bytes, size, 0, 0, &request) :
			    vicqp_irecv(*world, bytes, size, VICQP_ANY_SOURCE, 0, &request));
	while (!rank && !*(volatile uint64_t *)bytes)
		vicqp_iprobe(*world, 1, 1, NULL);
	saved = checkpoint(CHECKED, *world);
	ASSERT_EQ(0, vicqp_test(&request, NULL));
	restart(CHECKED, world, saved);
	if (!rank)
		ASSERT_EQ(0, vicqp_recv(*world, memset(bytes, 0, size), size, 1, 0, NULL));
	for (size_t at = 0; at < size; at += MIB)
		ASSERT_PATTERN(bytes + at, MIB, at / MIB);
	expect_no_more(CHECKED, *world, *world);
}

SITUATION(restored_messages_come_before_new_ones, 2)
{
	enum {
		OLD = 100,
		NEW = 100
	};
	struct vicqp_request *posted;
	struct vicqp_status status;
	struct vicqp_dss *saved;

	for (int tag = 0; tag < OLD && rank; tag++)
		send_pattern(CHECKED, *world, 40, 0, tag);
	saved = checkpoint(CHECKED, *world);
	rejoin(CHECKED, world);
	for (int tag = OLD; tag < OLD + NEW && rank; tag++)
		send_pattern(CHECKED, *world, 40, 0, tag);
	/* This search is long enough to index the queue. */
	if (!rank) {
		ASSERT_EQ(0, vicqp_probe(*world, 1, OLD + NEW - 1, NULL));
		ASSERT_EQ(0, vicqp_irecv(*world, scratch(40), 40, 1, 7, &posted));
	}
	restore(CHECKED, *world, saved);
	saved = checkpoint(CHECKED, *world);
	if (!rank) {
		ASSERT_EQ(0, vicqp_test(&posted, &status));
		ASSERT_STATUS(status, 1, 7, 40, 0);
		ASSERT_EQ(0, vicqp_iprobe(*world, 1, OLD - 1, NULL));
		expect_next(CHECKED, *world, 40, 1, 0);
	}
	restart(CHECKED, world, saved);
	for (int tag = 0; tag < OLD + NEW && !rank; tag++)
		expect_next(CHECKED, *world, 40, 1, tag);
	expect_no_more(CHECKED, *world, *world);
}

static struct vicqp_comm *reversed(CHECKS, struct vicqp_comm *world, int rank)
{
	struct vicqp_comm *comm = NULL;

	ASSERT_EQ(0, vicqp_comm_split(world, 0, -rank, &comm));
	return comm;
}

SITUATION(messages_wait_for_a_communicator_that_is_made_later, 3)
{
	struct vicqp_comm *comm = reversed(CHECKED, *world, rank), *librarys;

	if (rank == 1)
		send_pattern(CHECKED, comm, KIB, 0, 1);
	restart(CHECKED, world, checkpoint(CHECKED, *world));
	/* They pass through a checkpoint that is taken before then, and contexts come to differ. */
	restart(CHECKED, world, checkpoint(CHECKED, *world));
	ASSERT_EQ(0, comm_dup_for_library(*world, &librarys));
	comm = reversed(CHECKED, *world, rank);
	if (rank == 1)
		send_pattern(CHECKED, comm, KIB, 0, 2);
	for (int tag = 1; tag <= 2 && rank == 2; tag++)
		expect_next(CHECKED, comm, KIB, 1, tag);
	expect_no_more(CHECKED, *world, comm);
	expect_no_more(CHECKED, *world, *world);
}

RANKS_TEST(messages_that_find_no_communicator_or_another_are_reported, 2)
{
	struct vicqp_comm *world = join(CHECKED), *comm = reversed(CHECKED, world, rank);

	send_pattern(CHECKED, comm, KIB, rank, 1);
	restart(CHECKED, &world, checkpoint(CHECKED, world));
	ASSERT_EQ(-EINVAL, vicqp_comm_dup(world, &comm));
	ASSERT_TRUE(rank_reported("make the communicators as before"));
	ranks_barrier();
	ASSERT_EQ(-ENOMSG, vicqp_finalize(world));
	ASSERT_TRUE(rank_reported("1 restored messages were never delivered"));
}

SITUATION(traffic_of_the_library_and_of_the_quiesce_is_not_saved, 2)
{
	struct vicqp_dss *idle = checkpoint(CHECKED, *world), *busy = new_buffer(CHECKED);
	struct vicqp_comm *librarys;
	struct vicqp_request *request;
	int value = 0;

	ASSERT_EQ(0, comm_dup_for_library(*world, &librarys));
	request = isend_pattern(CHECKED, librarys, LARGE, !rank, 1);
	ASSERT_EQ(0, vicqp_quiesce_start(*world));
	ASSERT_EQ(-EAGAIN, vicqp_test(&request, NULL));
	if (rank)
		ASSERT_EQ(0, vicqp_bcast(*world, &value, sizeof(value), 1));
	greet(CHECKED, librarys, !rank, KIB);
	ASSERT_EQ(0, crcp_save_messages(*world, busy));
	ASSERT_EQ(vicqp_dss_remaining(idle), vicqp_dss_remaining(busy));
	if (!rank)
		ASSERT_EQ(0, vicqp_bcast(*world, &value, sizeof(value), 1));
	ASSERT_EQ(0, vicqp_quiesce_end(*world));
	receive_pattern(CHECKED, librarys, LARGE, !rank, 1);
	ASSERT_EQ(0, vicqp_wait(&request, NULL));
	vicqp_dss_free(&idle);
	vicqp_dss_free(&busy);
}

RANKS_TEST(a_message_that_was_cut_short_fails_the_save, 1)
{
	struct vicqp_comm *world = join(CHECKED);
	struct vicqp_dss *saved = new_buffer(CHECKED);
	struct vicqp_request *request;

	ASSERT_EQ(-EINVAL, crcp_save_messages(world, saved));
	ASSERT_EQ(0, vicqp_irecv(world, scratch(1), 1, 0, 0, &request));
	send_pattern(CHECKED, world, 2, 0, 0);
	ASSERT_EQ(0, vicqp_quiesce_start(world));
	ASSERT_EQ(-EMSGSIZE, crcp_save_messages(world, saved));
	ASSERT_TRUE(rank_reported("a receive has cut it short"));
	ASSERT_EQ(-EMSGSIZE, vicqp_wait(&request, NULL));
	ASSERT_EQ(0, crcp_save_messages(world, saved));
	ASSERT_EQ(0, vicqp_quiesce_end(world));
	vicqp_dss_free(&saved);
	leave_together(CHECKED, world);
}

static struct vicqp_dss *sample(CHECKS, const struct vicqp_comm *world, uint32_t version)
{
	const struct vicqp_dss_blob blob = { pattern(9), 30 };
	struct vicqp_dss *dss = new_buffer(CHECKED);

	ASSERT_EQ(0, vicqp_dss_pack_uint32(dss, version) || vicqp_dss_pack_uint64(dss, 1) ||
			     vicqp_dss_pack_uint64(dss, world->lineage) ||
			     vicqp_dss_pack_uint32(dss, 1) || vicqp_dss_pack_uint32(dss, 0) ||
			     vicqp_dss_pack_int64(dss, -1) || vicqp_dss_pack_uint64(dss, 1) ||
			     vicqp_dss_pack_uint32(dss, 0) || vicqp_dss_pack_uint32(dss, 9) ||
			     vicqp_dss_pack_uint64(dss, 0) ||
			     vicqp_dss_pack(dss, VICQP_DSS_BLOB, &blob, 1));
	return dss;
}

RANKS_TEST(the_saved_form_is_as_specified_and_any_damage_is_safe, 1)
{
	struct vicqp_comm *world = join(CHECKED);
	struct vicqp_dss *damaged = new_buffer(CHECKED), *later = sample(CHECKED, world, 2);
	struct vicqp_dss *restored = sample(CHECKED, world, 1), *whole = sample(CHECKED, world, 1);
	struct vicqp_status status;
	int refusals = 0;
	uint8_t *bytes;
	size_t size;

	ASSERT_EQ(0, vicqp_quiesce_start(world));
	ASSERT_EQ(-EPROTONOSUPPORT, crcp_restore_messages(world, later));
	ASSERT_EQ(0, crcp_restore_messages(world, restored));
	expect_next(CHECKED, world, 30, 0, 9);

	ASSERT_EQ(0, vicqp_dss_unload(whole, (void **)&bytes, &size));
	for (size_t bit = 0; bit < 8 * size; bit++) {
		int error;

		bytes[bit / 8] ^= 1 << bit % 8;
		error = vicqp_dss_load(damaged, bytes, size) ?:
							       crcp_restore_messages(world, damaged);
		bytes[bit / 8] ^= 1 << bit % 8;
		refusals += !!error;
		if (!vicqp_iprobe(world, VICQP_ANY_SOURCE, VICQP_ANY_TAG, &status)) {
			ASSERT_EQ(0, error);
			ASSERT_EQ(0, status.source);
			ASSERT_EQ(0, vicqp_recv(world, scratch(size), size, 0, status.tag, NULL));
		}
	}
	ASSERT_LT(300, refusals);
	free(bytes);
	vicqp_dss_free(&damaged);
	vicqp_dss_free(&later);
	vicqp_dss_free(&restored);
	vicqp_dss_free(&whole);
	vicqp_finalize(world);
	/* The hundreds of reports are of no interest. */
	ASSERT_EQ(0, ftruncate(STDERR_FILENO, 0));
}

#define STORM_RANKS 4
#define STORM_RECEIVES 3
#define STORM_SIZE (200 * KIB)

/* All that a rank would put in its checkpoint. */
struct ledger {
	int sent[STORM_RANKS];
	int received[STORM_RANKS];
};

static size_t storm_size(int number)
{
	static const size_t choices[] = { 0, 16, 900, 40 * KIB, 8, STORM_SIZE, 100 };

	return choices[number % ARRAY_SIZE(choices)];
}

static void storm_send(CHECKS, struct vicqp_comm *world, struct ledger *ledger, int to)
{
	const int number = ledger->sent[to]++;
	struct vicqp_request *request;

	ASSERT_EQ(0, (number % 5 ? vicqp_isend : vicqp_issend)(
			     world, pattern(number), storm_size(number), to, number, &request));
}

static void storm_check(CHECKS, struct ledger *ledger, const struct vicqp_status *status,
			const uint8_t *bytes)
{
	const int number = ledger->received[status->source]++;

	ASSERT_EQ(number, status->tag);
	ASSERT_EQ(storm_size(number), status->size);
	ASSERT_PATTERN(bytes, status->size, number);
}

/* Sends at random, and keeps wildcard receives posted across a checkpoint, which it returns. */
static struct vicqp_dss *storm_step(CHECKS, struct vicqp_comm *world, struct ledger *ledger,
				    struct ledger *saved_ledger, unsigned int *seed)
{
	static uint8_t buffers[STORM_RECEIVES][STORM_SIZE];
	struct vicqp_request *receives[STORM_RECEIVES];
	struct vicqp_status status;
	struct vicqp_dss *saved;

	for (int i = 0; i < STORM_RECEIVES; i++)
		ASSERT_EQ(0, vicqp_irecv(world, buffers[i], STORM_SIZE, VICQP_ANY_SOURCE,
					 VICQP_ANY_TAG, &receives[i]));
	for (int count = rand_r(seed) % 7; count; count--)
		storm_send(CHECKED, world, ledger, rand_r(seed) % STORM_RANKS);
	*saved_ledger = *ledger;
	saved = checkpoint(CHECKED, world);
	for (int i = STORM_RECEIVES; i--;)
		vicqp_cancel(receives[i]);
	for (int i = 0; i < STORM_RECEIVES; i++) {
		if (vicqp_wait(&receives[i], &status) != -ECANCELED)
			storm_check(CHECKED, ledger, &status, buffers[i]);
	}
	return saved;
}

/* STORM_SECONDS makes it go on for so long. */
SITUATION(checkpoints_at_short_intervals_under_wildcards, STORM_RANKS)
{
	const char *seconds = getenv("STORM_SECONDS");
	const double end = seconds_now() + (seconds ? strtod(seconds, NULL) : 0);
	struct ledger ledger = { 0 }, saved_ledger;
	uint8_t *bytes = scratch(STORM_SIZE);
	int expected[STORM_RANKS], step = 0;
	unsigned int seed = (unsigned int)rank;

	for (int goes_on = 1; goes_on;) {
		struct vicqp_dss *saved =
			storm_step(CHECKED, *world, &ledger, &saved_ledger, &seed);

		goes_on = ++step < 24 || seconds_now() < end;
		ASSERT_EQ(0, vicqp_allreduce(*world, &goes_on, &goes_on, 1, VICQP_I32, VICQP_MIN));
		if (step % 10) {
			vicqp_dss_free(&saved);
		} else {
			ledger = saved_ledger;
			restart(CHECKED, world, saved);
		}
	}
	ASSERT_EQ(0, vicqp_alltoall(*world, ledger.sent, expected, sizeof(int)));
	for (int from = 0; from < STORM_RANKS; from++) {
		while (ledger.received[from] < expected[from]) {
			struct vicqp_status status;

			ASSERT_EQ(0, vicqp_recv(*world, bytes, STORM_SIZE, from, VICQP_ANY_TAG,
						&status));
			storm_check(CHECKED, &ledger, &status, bytes);
		}
	}
	expect_no_more(CHECKED, *world, *world);
	if (!rank)
		printf("# %d checkpoints\n", step);
	fflush(stdout);
}

TEST_HARNESS_MAIN
