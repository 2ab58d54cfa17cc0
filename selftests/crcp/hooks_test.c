// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* Every hooked call, with every answer: what it returns, whether it took effect, and what ran. */
#include <stdlib.h>

#include "crcp_harness.h"
#include "msg/internal.h"
#include "selftests/unit/heap_in_use.h"

#define REFUSAL (-EDQUOT)
#define SMALL 8
#define STORED (60 * KIB)
#define MADE_UP_SIZE 3
#define TAG 5

static struct spy {
	enum vicqp_crcp_op op;
	int answer;
	bool is_armed;
	bool forbids_thread;
	int pres;
	int posts;
	int posted_result;
	uint64_t seen;
	uint64_t size; /* if not 0, that of a made-up message */
	void *memory;
} spy;

/* One call, on a job of its own. The scenario sets the last two. */
struct trial {
	CHECKS;
	struct vicqp_comm *world;
	int rank;
	int result;
	bool took_effect;
};

static uint8_t *bytes;

static int spy_pre(void *state, struct vicqp_crcp_call *call)
{
	spy.seen |= VICQP_CRCP_BIT(call->op);
	if (call->op == VICQP_CRCP_ENABLE && spy.forbids_thread)
		return VICQP_CRCP_DONE;
	if (call->op != spy.op || !spy.is_armed)
		return VICQP_CRCP_PROCEED;
	spy.is_armed = false;
	spy.pres++;
	call->scratch = 1;
	if (call->op == VICQP_CRCP_TRANSPORT_FREE)
		spy.memory = call->buffer;
	else if (spy.answer > 0 && call->op == VICQP_CRCP_TRANSPORT_ALLOC)
		call->buffer = spy.memory;
	else if (spy.answer > 0 && (call->op == VICQP_CRCP_PROBE || call->op == VICQP_CRCP_IPROBE))
		call->size = MADE_UP_SIZE;
	else if (spy.size)
		call->size = spy.size;
	return spy.answer;
}

static void spy_post(void *state, const struct vicqp_crcp_call *call)
{
	if (call->scratch && call->answer == spy.answer) {
		spy.posts++;
		spy.posted_result = call->result;
	}
}

static const struct vicqp_crcp_component spy_component = {
	.struct_size = sizeof(spy_component),
	.name = "Spy",
	.priority = 1,
	.ops = VICQP_CRCP_ALL,
	.pre = spy_pre,
	.post = spy_post,
};

static void arm(void)
{
	spy.is_armed = true;
}

static int open_job(struct trial *trial)
{
	return init_alone(&trial->world);
}

static int close_job(struct trial *trial)
{
	struct vicqp_comm *world = trial->world;

	trial->world = NULL;
	return vicqp_finalize(world);
}

static void reopen_without_thread(struct trial *trial)
{
	CHECKS = trial->_metadata;

	ASSERT_EQ(0, close_job(trial));
	spy.forbids_thread = true;
	ASSERT_EQ(0, open_job(trial));
	greet(CHECKED, trial->world, 0, SMALL);
}

static void await_message(struct trial *trial, size_t size)
{
	CHECKS = trial->_metadata;

	isend_pattern(CHECKED, trial->world, size, 0, TAG);
	ASSERT_EQ(0, vicqp_probe(trial->world, 0, TAG, NULL));
}

static bool has_message(struct trial *trial)
{
	CHECKS = trial->_metadata;

	greet(CHECKED, trial->world, 0, SMALL);
	return !vicqp_iprobe(trial->world, 0, TAG, NULL);
}

static bool is_filled(size_t size)
{
	return !memcmp(bytes, pattern(TAG), size);
}

static bool saves_messages(struct trial *trial)
{
	struct vicqp_dss *saved = checkpoint(trial->_metadata, trial->world);
	const size_t size = vicqp_dss_remaining(saved);

	vicqp_dss_free(&saved);
	return size > KIB;
}

static void quiesce_start(struct trial *trial)
{
	arm();
	trial->result = vicqp_quiesce_start(trial->world);
	trial->took_effect = vicqp_send(trial->world, NULL, 0, 0, TAG) == -EDEADLK;
}

static void request_complete(struct trial *trial)
{
	await_message(trial, SMALL);
	arm();
	trial->result = vicqp_recv(trial->world, bytes, 1, 0, TAG, NULL);
	trial->took_effect = trial->result == -EMSGSIZE;
	if (trial->took_effect && spy.posted_result == -EMSGSIZE)
		trial->result = spy.posted_result = 0;
}

static bool has_background_thread(void)
{
	return shell("grep -qsx vicqp /proc/%d/task/*/comm", getpid());
}

static void enable(struct trial *trial)
{
	close_job(trial);
	while (has_background_thread())
		sleep_seconds(0.001);
	arm();
	trial->result = open_job(trial);
	trial->took_effect = has_background_thread();
}

static void add_comm(struct trial *trial)
{
	struct vicqp_comm *comm = NULL;

	arm();
	trial->result = vicqp_comm_dup(trial->world, &comm);
	if (comm)
		send_pattern(trial->_metadata, comm, KIB, 0, TAG);
	trial->took_effect = saves_messages(trial);
}

static void del_comm(struct trial *trial)
{
	CHECKS = trial->_metadata;
	struct vicqp_comm *comm;

	ASSERT_EQ(0, vicqp_comm_dup(trial->world, &comm));
	send_pattern(CHECKED, comm, KIB, 0, TAG);
	arm();
	trial->result = vicqp_comm_free(&comm);
	ASSERT_EQ(!trial->result, !comm);
	trial->took_effect = !saves_messages(trial);
}

static void transport_add_procs(struct trial *trial)
{
	arm();
	trial->result = vicqp_send(trial->world, NULL, 0, 0, TAG);
	trial->took_effect = !trial->result;
	if (trial->result == -EHOSTUNREACH)
		trial->result = 0;
}

static void add_procs(struct trial *trial)
{
	close_job(trial);
	arm();
	trial->result = open_job(trial);
	trial->took_effect = !trial->result && !vicqp_send(trial->world, NULL, 0, 0, TAG);
}

static void progress(struct trial *trial)
{
	int polls = spy.answer == VICQP_CRCP_PROCEED ? INT32_MAX : 100;

	reopen_without_thread(trial);
	send_pattern(trial->_metadata, trial->world, SMALL, 0, TAG);
	while (polls-- && !trial->took_effect) {
		spy.pres = spy.posts = 0;
		arm();
		trial->took_effect = !vicqp_iprobe(trial->world, 0, TAG, NULL);
	}
	trial->result = spy.posted_result;
}

static void probe(struct trial *trial)
{
	struct vicqp_status status = { 0 };
	CHECKS = trial->_metadata;

	await_message(trial, SMALL);
	arm();
	trial->result = (spy.op == VICQP_CRCP_PROBE ? vicqp_probe : vicqp_iprobe)(trial->world, 0,
										  TAG, &status);
	trial->took_effect = status.size == SMALL;
	if (spy.answer > 0)
		ASSERT_STATUS(status, 0, TAG, MADE_UP_SIZE, 0);
}

static void send_one(struct trial *trial)
{
	arm();
	trial->result = vicqp_send(trial->world, bytes, SMALL, 0, TAG);
	trial->took_effect = has_message(trial);
}

static void isend(struct trial *trial)
{
	struct vicqp_request *request = NULL;

	arm();
	trial->result = vicqp_issend(trial->world, bytes, SMALL, 0, TAG, &request);
	trial->took_effect = has_message(trial);
	if (trial->took_effect)
		vicqp_recv(trial->world, bytes + SMALL, SMALL, 0, TAG, NULL);
	trial->result = trial->result ?: vicqp_wait(&request, NULL);
}

static void init_request(struct trial *trial)
{
	struct vicqp_request *request = NULL;

	arm();
	trial->result = spy.op == VICQP_CRCP_ISEND_INIT ?
				vicqp_send_init(trial->world, bytes, SMALL, 0, TAG, &request) :
				vicqp_recv_init(trial->world, bytes, SMALL, 0, TAG, &request);
	trial->took_effect = request;
}

static void receive(struct trial *trial)
{
	const size_t size = spy.op == VICQP_CRCP_RECV ? SMALL : LARGE;

	await_message(trial, size);
	arm();
	trial->result = vicqp_recv(trial->world, bytes, size, 0, TAG, NULL);
	trial->took_effect = is_filled(size);
}

static void start_receive(struct trial *trial)
{
	struct vicqp_request *request = NULL;

	await_message(trial, SMALL);
	arm();
	if (spy.op == VICQP_CRCP_IRECV) {
		trial->result = vicqp_irecv(trial->world, bytes, SMALL, 0, TAG, &request);
	} else {
		vicqp_recv_init(trial->world, bytes, SMALL, 0, TAG, &request);
		trial->result = vicqp_start(request);
	}
	trial->result = trial->result ?: vicqp_wait(&request, NULL);
	trial->took_effect = is_filled(SMALL);
}

static void receive_set_aside(struct trial *trial)
{
	struct vicqp_message *message = NULL;
	CHECKS = trial->_metadata;

	await_message(trial, SMALL);
	ASSERT_EQ(0, vicqp_mprobe(trial->world, 0, TAG, &message, NULL));
	arm();
	trial->result = vicqp_mrecv(&message, bytes, SMALL, NULL);
	trial->took_effect = is_filled(SMALL);
	ASSERT_FALSE(has_message(trial));
}

static bool dump_has(struct trial *trial, const char *wanted, int *result)
{
	char text[KIB] = "";
	FILE *stream = fmemopen(text, sizeof(text), "w");

	*result = vicqp_crcp_dump(trial->world, stream);
	fclose(stream);
	return strstr(text, wanted);
}

static void dump(struct trial *trial)
{
	await_message(trial, SMALL);
	arm();
	trial->took_effect = dump_has(trial,
				      spy.op == VICQP_CRCP_DUMP ? "rank 0: 1 messages waiting" :
								  "1 messages sent, 1 arrived",
				      &trial->result);
}

/* A long run of small sends waits to share a slot, until something pushes it out. */
static void ft_event(struct trial *trial)
{
	CHECKS = trial->_metadata;
	int error;

	reopen_without_thread(trial);
	for (int i = 0; i < 40; i++)
		send_pattern(CHECKED, trial->world, SMALL, 0, TAG);
	ASSERT_FALSE(dump_has(trial, " 0 bytes unacknowledged", &error));
	arm();
	trial->result = crcp_announce(trial->world, VICQP_FT_CHECKPOINT);
	trial->took_effect = dump_has(trial, " 0 bytes unacknowledged", &error);
}

static void transport_finalize(struct trial *trial)
{
	CHECKS = trial->_metadata;
	struct engine *engine;
	int descriptors;

	close_job(trial);
	descriptors = count_entries("/proc/self/fd");
	ASSERT_EQ(0, open_job(trial));
	engine = trial->world->job->port->link.engine;
	arm();
	trial->result = close_job(trial);
	trial->took_effect = count_entries("/proc/self/fd") == descriptors;
	/* The engine is all that may be left. */
	if (!trial->took_effect)
		engine->ops->close(engine);
	ASSERT_EQ(descriptors, count_entries("/proc/self/fd"));
}

static void transport_alloc(struct trial *trial)
{
	spy.memory = calloc(1, STORED);
	greet(trial->_metadata, trial->world, 0, SMALL);
	arm();
	send_pattern(trial->_metadata, trial->world, STORED, 0, TAG);
	trial->result = vicqp_probe(trial->world, 0, TAG, NULL);
	if (!trial->result) {
		has_message(trial);
		trial->took_effect = memcmp(spy.memory, pattern(TAG), STORED) != 0;
		receive_pattern(trial->_metadata, trial->world, STORED, 0, TAG);
	}
	if (spy.answer <= 0)
		free(spy.memory);
}

static void transport_free(struct trial *trial)
{
	size_t used;

	await_message(trial, STORED);
	has_message(trial);
	used = heap_in_use();
	arm();
	receive_pattern(trial->_metadata, trial->world, STORED, 0, TAG);
	trial->result = spy.posted_result;
	trial->took_effect = heap_in_use() + STORED / 2 < used;
	if (!trial->took_effect)
		free(spy.memory);
}

static void remote_memory(struct trial *trial)
{
	static uint64_t word;
	struct vicqp_region *region;
	uint64_t value = 7, key;

	word = 1;
	arm();
	trial->result = vicqp_region_expose(trial->world, &word, sizeof(word),
					    VICQP_REGION_READ | VICQP_REGION_WRITE, &region);
	if (trial->result)
		return;
	key = vicqp_region_key(region);
	if (spy.op == VICQP_CRCP_TRANSPORT_PUT)
		trial->result = vicqp_put_nowait(trial->world, &value, sizeof(value), 0, key, 0) ?:
					vicqp_flush(trial->world, 0);
	else if (spy.op == VICQP_CRCP_TRANSPORT_ATOMIC)
		trial->result = vicqp_fetch_add(trial->world, 0, key, 0, 6, NULL);
	else
		trial->result = vicqp_get(trial->world, &value, sizeof(value), 0, key, 0);
	if (spy.op == VICQP_CRCP_TRANSPORT_REGISTER && trial->result == -ENOKEY)
		trial->result = 0;
	trial->took_effect = word == value;
}

/* The rest have two ranks. Where only the peer can see the effect, the scenario checks it. */

static void quiesce_end(struct trial *trial)
{
	CHECKS = trial->_metadata;
	const bool is_real = spy.answer == VICQP_CRCP_PROCEED;

	ASSERT_EQ(0, vicqp_quiesce_start(trial->world));
	arm();
	/* Unless the call is real, rank 1 stays away until it has returned. */
	if (trial->rank && !is_real)
		ranks_barrier();
	trial->result = vicqp_quiesce_end(trial->world);
	if (!trial->rank && !is_real)
		ranks_barrier();
	greet(CHECKED, trial->world, !trial->rank, SMALL);
	trial->took_effect = is_real;
	ranks_barrier();
}

static int await_end_of_rank_0(struct trial *trial)
{
	struct vicqp_request *from_any;
	CHECKS = trial->_metadata;

	ASSERT_EQ(0, vicqp_irecv(trial->world, NULL, 0, VICQP_ANY_SOURCE, TAG, &from_any));
	trial->result = vicqp_recv(trial->world, NULL, 0, 0, TAG, NULL);
	vicqp_cancel(from_any);
	return vicqp_wait(&from_any, NULL);
}

/* Without its goodbye, a rank that leaves is taken to have crashed. */
static void del_procs(struct trial *trial)
{
	CHECKS = trial->_metadata;
	const bool is_real = spy.answer == VICQP_CRCP_PROCEED;

	greet(CHECKED, trial->world, !trial->rank, SMALL);
	/* No message is left unacknowledged, which would be an error of its own. */
	expect_no_more(CHECKED, trial->world, trial->world);
	ranks_barrier();
	if (trial->rank)
		ASSERT_EQ(is_real ? -ECANCELED : -ECONNRESET, await_end_of_rank_0(trial));
	arm();
	trial->result = close_job(trial);
	trial->took_effect = is_real;
}

static void transport_del_procs(struct trial *trial)
{
	greet(trial->_metadata, trial->world, !trial->rank, SMALL);
	if (trial->rank)
		arm();
	ranks_barrier();
	if (trial->rank) {
		trial->took_effect = await_end_of_rank_0(trial) == -ECONNRESET;
		trial->result = trial->result == -ECONNRESET ? 0 : trial->result;
	} else {
		spy = (struct spy){ VICQP_CRCP_DEL_PROCS, VICQP_CRCP_SKIP, .is_armed = true };
		close_job(trial);
	}
}

static const struct scenario {
	void (*run)(struct trial *trial);
	bool needs_pair;
} scenarios[VICQP_CRCP_OPS] = {
	[VICQP_CRCP_QUIESCE_START] = { quiesce_start, false },
	[VICQP_CRCP_QUIESCE_END] = { quiesce_end, true },
	[VICQP_CRCP_REQUEST_COMPLETE] = { request_complete, false },
	[VICQP_CRCP_ENABLE] = { enable, false },
	[VICQP_CRCP_ADD_COMM] = { add_comm, false },
	[VICQP_CRCP_DEL_COMM] = { del_comm, false },
	[VICQP_CRCP_ADD_PROCS] = { add_procs, false },
	[VICQP_CRCP_DEL_PROCS] = { del_procs, true },
	[VICQP_CRCP_PROGRESS] = { progress, false },
	[VICQP_CRCP_PROBE] = { probe, false },
	[VICQP_CRCP_IPROBE] = { probe, false },
	[VICQP_CRCP_SEND] = { send_one, false },
	[VICQP_CRCP_ISEND] = { isend, false },
	[VICQP_CRCP_ISEND_INIT] = { init_request, false },
	[VICQP_CRCP_RECV] = { receive, false },
	[VICQP_CRCP_IRECV] = { start_receive, false },
	[VICQP_CRCP_IRECV_INIT] = { init_request, false },
	[VICQP_CRCP_START] = { start_receive, false },
	[VICQP_CRCP_DUMP] = { dump, false },
	[VICQP_CRCP_FT_EVENT] = { ft_event, false },
	[VICQP_CRCP_TRANSPORT_ADD_PROCS] = { transport_add_procs, false },
	[VICQP_CRCP_TRANSPORT_DEL_PROCS] = { transport_del_procs, true },
	[VICQP_CRCP_TRANSPORT_REGISTER] = { remote_memory, false },
	[VICQP_CRCP_TRANSPORT_FINALIZE] = { transport_finalize, false },
	[VICQP_CRCP_TRANSPORT_ALLOC] = { transport_alloc, false },
	[VICQP_CRCP_TRANSPORT_FREE] = { transport_free, false },
	[VICQP_CRCP_TRANSPORT_PREPARE_SRC] = { isend, false },
	[VICQP_CRCP_TRANSPORT_PREPARE_DST] = { receive, false },
	[VICQP_CRCP_TRANSPORT_SEND] = { send_one, false },
	[VICQP_CRCP_TRANSPORT_PUT] = { remote_memory, false },
	[VICQP_CRCP_TRANSPORT_GET] = { remote_memory, false },
	[VICQP_CRCP_TRANSPORT_ATOMIC] = { remote_memory, false },
	[VICQP_CRCP_TRANSPORT_DUMP] = { dump, false },
	[VICQP_CRCP_TRANSPORT_FT_EVENT] = { ft_event, false },
};

static void try_answer(CHECKS, int rank, enum vicqp_crcp_op op, int answer,
		       void (*run)(struct trial *trial))
{
	struct trial trial = { CHECKED, .rank = rank };
	const int result = answer < 0 ? answer : 0;
	bool is_right;

	spy = (struct spy){ .op = op, .answer = answer };
	memset(bytes, 0, LARGE);
	ASSERT_EQ(0, scenarios[op].needs_pair ? ranks_join(&trial.world) : open_job(&trial));
	run(&trial);
	is_right = trial.result == result && trial.took_effect == (answer == VICQP_CRCP_PROCEED) &&
		   spy.pres == 1 && spy.posts == (answer != VICQP_CRCP_DONE) &&
		   spy.posted_result == result;
	/* A rank that turned its spy to another call only set the scene. */
	EXPECT_TRUE(is_right || spy.op != op)
	TH_LOG("%s, answered %d: result %d, effect %d, %d pre, %d post with %d",
	       vicqp_crcp_op_name(op), answer, trial.result, trial.took_effect, spy.pres, spy.posts,
	       spy.posted_result);
	if (trial.world)
		close_job(&trial);
}

static void try_all(CHECKS, int rank, bool as_pair)
{
	static const int answers[] = { VICQP_CRCP_PROCEED, VICQP_CRCP_SKIP, VICQP_CRCP_DONE,
				       REFUSAL };

	bytes = scratch(LARGE);
	ASSERT_EQ(0, vicqp_crcp_register(&spy_component));
	for (enum vicqp_crcp_op op = 0; op < VICQP_CRCP_OPS; op++) {
		for (size_t i = 0; i < ARRAY_SIZE(answers) && scenarios[op].needs_pair == as_pair;
		     i++) {
			try_answer(CHECKED, rank, op, answers[i], scenarios[op].run);
			if (op == VICQP_CRCP_IRECV)
				try_answer(CHECKED, rank, op, answers[i], receive_set_aside);
		}
	}
}

RANKS_TEST(every_call_honours_every_answer, 1)
{
	try_all(CHECKED, rank, false);
}

RANKS_TEST(so_do_those_that_need_a_peer, 2)
{
	try_all(CHECKED, rank, true);
}

RANKS_TEST(post_runs_after_the_real_call_fails, 1)
{
	struct trial trial = { ._metadata = CHECKED };

	spy.op = VICQP_CRCP_RECV;
	ASSERT_EQ(0, vicqp_crcp_register(&spy_component));
	ASSERT_EQ(0, open_job(&trial));
	await_message(&trial, SMALL);
	arm();
	ASSERT_EQ(-EMSGSIZE, vicqp_recv(trial.world, NULL, 0, 0, TAG, NULL));
	ASSERT_EQ(1, spy.posts);
	ASSERT_EQ(-EMSGSIZE, spy.posted_result);
	/* The receive is one call, though the library makes it of others. */
	ASSERT_FALSE(spy.seen & VICQP_CRCP_BIT(VICQP_CRCP_IRECV));
	ASSERT_EQ(0, close_job(&trial));
}

RANKS_TEST(a_made_up_message_must_be_one_that_could_be_received, 1)
{
	struct trial trial = { ._metadata = CHECKED };
	struct vicqp_message *message = NULL;

	spy.forbids_thread = true;
	ASSERT_EQ(0, vicqp_crcp_register(&spy_component) ?: open_job(&trial));
	/* The spy leaves the wildcards as they are. */
	spy = (struct spy){ VICQP_CRCP_RECV, VICQP_CRCP_SKIP, .is_armed = true };
	ASSERT_EQ(-EINVAL, vicqp_recv(trial.world, NULL, 0, VICQP_ANY_SOURCE, TAG, NULL));
	arm();
	ASSERT_EQ(-EINVAL, vicqp_recv(trial.world, NULL, 0, 0, VICQP_ANY_TAG, NULL));
	arm();
	spy.size = 1;
	ASSERT_EQ(-EMSGSIZE, vicqp_recv(trial.world, NULL, 0, 0, TAG, NULL));
	spy = (struct spy){ VICQP_CRCP_PROBE, VICQP_CRCP_SKIP, .is_armed = true };
	ASSERT_EQ(-ENOMSG, vicqp_mprobe(trial.world, 0, TAG, &message, NULL));
	ASSERT_EQ(NULL, message);
	ASSERT_EQ(0, close_job(&trial));
}

RANKS_TEST(a_channel_that_a_peer_opens_can_be_refused, 2)
{
	struct vicqp_comm *world;

	setenv("VICQP_TIMEOUT", "500ms", 1);
	spy = (struct spy){ VICQP_CRCP_TRANSPORT_ADD_PROCS, REFUSAL, .is_armed = !rank };
	ASSERT_EQ(0, vicqp_crcp_register(&spy_component));
	world = join(CHECKED);
	if (rank)
		ASSERT_GT(0, vicqp_ssend(world, NULL, 0, 0, TAG));
	ranks_barrier();
	if (!rank)
		ASSERT_EQ(REFUSAL, vicqp_recv(world, NULL, 0, 1, TAG, NULL));
	vicqp_finalize(world);
}

TEST_HARNESS_MAIN
