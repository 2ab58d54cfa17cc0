// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* Restarts in a new job, with messages in flight; and the stored sample of the format. */
#include <vicqp/dss.h>
#include <vicqp/io.h>

#include "state.h"

enum {
	TAG_FIRST = 1,
	TAG_LARGE,
	TAG_LAST,
	TAG_NEVER,
	TAG_NEW,
};

static void new_job(CHECKS, struct state *state)
{
	ASSERT_EQ(0, vicqp_checkpoint_close(&state->checkpoint));
	leave_together(CHECKED, state->world);
	rank_move_to(state->rank % 2 ? "node1" : "node2");
	state->world = join(CHECKED);
}

STATE_TEST(pending_requests_go_on_and_their_messages_come_again_after_a_restart, 2)
{
	struct vicqp_request *matched, *unmatched, *large;
	struct vicqp_comm *other;
	uint8_t first[100];

	state_open(CHECKED, state, own_host(state), NULL);
	ASSERT_EQ(0, vicqp_comm_dup(state->world, &other));
	ASSERT_EQ(0, vicqp_irecv(state->world, first, sizeof(first), VICQP_ANY_SOURCE,
				 VICQP_ANY_TAG, &matched));
	ASSERT_EQ(0, vicqp_irecv(state->world, NULL, 0, !rank, TAG_NEVER, &unmatched));
	send_pattern(CHECKED, state->world, sizeof(first), !rank, TAG_FIRST);
	large = isend_pattern(CHECKED, state->world, 3 * MIB, !rank, TAG_LARGE);
	send_pattern(CHECKED, state->world, 0, !rank, TAG_LAST);
	send_pattern(CHECKED, other, 7, !rank, TAG_FIRST);
	ASSERT_EQ(0, state_save(state, 1));

	ASSERT_EQ(0, vicqp_wait(&matched, NULL));
	ASSERT_PATTERN(first, sizeof(first), TAG_FIRST);
	expect_next(CHECKED, state->world, 3 * MIB, !rank, TAG_LARGE);
	expect_next(CHECKED, state->world, 0, !rank, TAG_LAST);
	expect_next(CHECKED, other, 7, !rank, TAG_FIRST);
	ASSERT_EQ(0, vicqp_wait(&large, NULL));
	ASSERT_EQ(-EAGAIN, vicqp_test(&unmatched, NULL));
	ASSERT_EQ(0, vicqp_cancel(unmatched));
	ASSERT_EQ(-ECANCELED, vicqp_wait(&unmatched, NULL));

	/* The second checkpoint must carry on those that the first has brought. */
	for (int step = 1; step <= 2; step++) {
		new_job(CHECKED, state);
		ASSERT_EQ(step, state_restart(CHECKED, state, rank ? "node1" : "node2"));
		if (step == 1)
			ASSERT_EQ(0, state_save(state, 2));
		ASSERT_EQ(0, vicqp_comm_dup(state->world, &other));
		send_pattern(CHECKED, state->world, 9, !rank, TAG_NEW);
		expect_next(CHECKED, state->world, sizeof(first), !rank, TAG_FIRST);
		expect_next(CHECKED, state->world, 3 * MIB, !rank, TAG_LARGE);
		expect_next(CHECKED, state->world, 0, !rank, TAG_LAST);
		expect_next(CHECKED, state->world, 9, !rank, TAG_NEW);
		expect_next(CHECKED, other, 7, !rank, TAG_FIRST);
		ASSERT_EQ(-EAGAIN,
			  vicqp_iprobe(state->world, VICQP_ANY_SOURCE, VICQP_ANY_TAG, NULL));
	}
	ASSERT_STREQ("", rank_reports());
}

STATE_TEST(a_rank_that_does_not_come_to_a_save_is_named, 2)
{
	setenv("VICQP_TIMEOUT", "1s", 1);
	new_job(CHECKED, state);
	state_open(CHECKED, state, "shared", NULL);
	if (rank)
		ranks_barrier();
	ASSERT_EQ(-ETIMEDOUT, state_save(state, 1));
	if (!rank) {
		ASSERT_TRUE(rank_reported("rank 1 did not arrive"));
		ranks_barrier();
	}
	ASSERT_EQ(0, count_files("shared/0*", NULL));
}

/* The items of the sample. Nothing here may change while format 1 is read. */
struct sample {
	uint8_t bytes[BLOCK + 5];
	struct vicqp_dss *buffer;
	struct vicqp_file *file;
	struct vicqp_comm *other;
};

static struct sample *sample_open(CHECKS, struct state *state, const char *folder)
{
	struct sample *sample = scratch(sizeof(*sample));

	ASSERT_EQ(0, vicqp_comm_dup(state->world, &sample->other));
	ASSERT_EQ(0, vicqp_dss_create(VICQP_DSS_PLAIN, &sample->buffer));
	ASSERT_EQ(0, vicqp_file_open(state->world, "log", VICQP_FILE_WRITE | VICQP_FILE_CREATE,
				     NULL, &sample->file));
	ASSERT_EQ(0, vicqp_checkpoint_open(state->world, folder, NULL, &state->checkpoint));
	ASSERT_EQ(0, vicqp_checkpoint_add_region(state->checkpoint, "bytes", sample->bytes,
						 state->rank ? 3 : sizeof(sample->bytes)));
	ASSERT_EQ(0, vicqp_checkpoint_add_buffer(state->checkpoint, "buffer", sample->buffer));
	return sample;
}

static void sample_close(CHECKS, struct state *state, struct sample *sample)
{
	ASSERT_EQ(0, vicqp_file_close(&sample->file));
	ASSERT_EQ(0, vicqp_checkpoint_close(&state->checkpoint));
	vicqp_dss_free(&sample->buffer);
}

static void sample_write(CHECKS, struct state *state, const char *folder)
{
	struct sample *sample = sample_open(CHECKED, state, folder);
	const int rank = state->rank;
	int32_t value;

	memset(sample->bytes, 'a' + rank, sizeof(sample->bytes));
	ASSERT_EQ(0, vicqp_checkpoint_save(state->checkpoint, 10));
	ASSERT_EQ(0, vicqp_checkpoint_save(state->checkpoint, 20));
	sample->bytes[BLOCK] = 'z';
	ASSERT_EQ(0, vicqp_dss_pack_int32(sample->buffer, 1));
	ASSERT_EQ(0, vicqp_dss_pack_int32(sample->buffer, 40 + rank));
	ASSERT_EQ(0, vicqp_dss_unpack_int32(sample->buffer, &value));
	ASSERT_EQ(0, vicqp_file_seek(sample->file, 50 + rank, SEEK_SET));
	ASSERT_EQ(0, vicqp_send(state->world, "world", 6, !rank, 60));
	ASSERT_EQ(0, vicqp_send(sample->other, "other", 6, !rank, 70));
	ASSERT_EQ(0, vicqp_checkpoint_save(state->checkpoint, 30));
	sample_close(CHECKED, state, sample);
	new_job(CHECKED, state);
}

static void sample_read(CHECKS, struct state *state, const char *folder)
{
	struct sample *sample = sample_open(CHECKED, state, folder);
	struct vicqp_checkpoint_info info;
	const int rank = state->rank;
	int64_t position;
	int32_t value;
	char text[6];

	ASSERT_EQ(0, vicqp_checkpoint_restore(state->checkpoint, &info));
	ASSERT_EQ(3, info.number);
	ASSERT_EQ(30, info.step);
	ASSERT_LT(info.written, BLOCK);
	for (size_t i = 0; i < (rank ? 3 : sizeof(sample->bytes)); i++)
		ASSERT_EQ(i == BLOCK ? 'z' : 'a' + rank, sample->bytes[i]);
	ASSERT_EQ(0, vicqp_dss_unpack_int32(sample->buffer, &value));
	ASSERT_EQ(40 + rank, value);
	ASSERT_EQ(0, vicqp_file_position(sample->file, &position));
	ASSERT_EQ(50 + rank, position);
	ASSERT_EQ(0, vicqp_recv(state->world, text, sizeof(text), !rank, 60, NULL));
	ASSERT_STREQ("world", text);
	ASSERT_EQ(0, vicqp_recv(sample->other, text, sizeof(text), !rank, 70, NULL));
	ASSERT_STREQ("other", text);
	sample_close(CHECKED, state, sample);
	ASSERT_STREQ("", rank_reports());
}

/* This test leaves in $TMPDIR the folder that is stored for each new format. */
STATE_TEST(what_the_sample_holds_is_written_and_read_today, 2)
{
	sample_write(CHECKED, state, "sample");
	sample_read(CHECKED, state, "sample");
}

/* Tests start in the top folder of the tree. */
static char tree[PATH_MAX];

__attribute__((constructor)) static void find_tree(void)
{
	if (!getcwd(tree, sizeof(tree)))
		abort();
}

STATE_TEST(the_stored_sample_of_format_1_restarts, 2)
{
	ONCE(state, "cp -r '%s/selftests/checkpoint/sample' . && chmod -R u+w sample", tree);
	ONCE(state, COMMAND " verify sample >table", VICQP);
	sample_read(CHECKED, state, "sample");
}

TEST_HARNESS_MAIN
