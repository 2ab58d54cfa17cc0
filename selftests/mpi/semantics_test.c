// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* MPI's point-to-point rules and its collectives, with every byte checked. */
#include <stdlib.h>

#include "cases.h"

/* Around the limits of one frame, one jumbo frame, one batch, and eager sending. */
static const int sizes[] = { 0,	    1,	   7,	  8,	 64,	255,   256,    257,
			     1399,  1440,  1472,  1473,	 2900,	4096,  8191,   8972,
			     16385, 32768, 65507, 65536, 65537, 99991, 262145, 1048583 };
#define SIZES ((int)ARRAY_SIZE(sizes))

/* One size for each way that a message can travel. */
static const int kinds[] = { 8, 5000, 300001 };
#define KINDS ((int)ARRAY_SIZE(kinds))

static void there_and_back(int size, int tag)
{
	if (leading)
		send_message(size, partner, tag);
	receive_message(size, partner, tag);
	if (!leading)
		send_message(size, partner, tag);
}

static void blocking(void)
{
	for (int i = 0; i < SIZES; i++)
		there_and_back(sizes[i], i);
	there_and_back(5 * 1024 * 1024 + 3, SIZES);
}

static void every_size_around_a_frame(void)
{
	for (int size = 1380; size <= 1480; size++)
		there_and_back(size, size);
}

typedef int send_call(const void *, int, MPI_Datatype, int, int, MPI_Comm, MPI_Request *);

/* All sizes both ways at once, under one tag: only their order tells them apart. */
static void exchange_all_sizes(send_call *send)
{
	uint8_t *in[SIZES], *out[SIZES];
	MPI_Request requests[2 * SIZES];
	MPI_Status statuses[2 * SIZES];

	for (int i = 0; i < SIZES; i++) {
		out[i] = message_new(sizes[i], i);
		send(out[i], sizes[i], MPI_BYTE, partner, 0, WORLD, &requests[SIZES + i]);
	}
	for (int i = 0; i < SIZES; i++) {
		in[i] = buffer_new(sizes[i]);
		MPI_Irecv(in[i], sizes[i], MPI_BYTE, partner, 0, WORLD, &requests[i]);
	}
	MPI_Waitall(2 * SIZES, requests, statuses);
	for (int i = 0; i < SIZES; i++) {
		status_check(&statuses[i], partner, 0, sizes[i]);
		message_check(in[i], sizes[i], i);
		free(in[i]);
		free(out[i]);
	}
}

static void nonblocking(void)
{
	exchange_all_sizes(MPI_Isend);
}

static void synchronous(void)
{
	exchange_all_sizes(MPI_Issend);
}

static void synchronous_waits_for_the_receive(void)
{
	for (int i = 0; i < KINDS; i++) {
		uint8_t *message = message_new(kinds[i], 1);
		MPI_Request request;
		int done;

		if (leading) {
			MPI_Issend(message, kinds[i], MPI_BYTE, partner, 1, WORLD, &request);
			/* It has arrived by the time that a later message is answered. */
			there_and_back(0, 2);
			MPI_Test(&request, &done, MPI_STATUS_IGNORE);
			REQUIRE(!done);
			send_message(0, partner, 3);
			MPI_Wait(&request, MPI_STATUS_IGNORE);
			MPI_Ssend(message, kinds[i], MPI_BYTE, partner, 1, WORLD);
		} else {
			there_and_back(0, 2);
			receive_message(0, partner, 3);
			receive_message(kinds[i], partner, 1);
			receive_message(kinds[i], partner, 1);
		}
		free(message);
	}
}

static void persistent(void)
{
	for (int i = 0; i < KINDS; i++) {
		uint8_t *in = buffer_new(kinds[i]), *out = buffer_new(kinds[i]);
		MPI_Request requests[2];

		MPI_Recv_init(in, kinds[i], MPI_BYTE, partner, 0, WORLD, &requests[0]);
		MPI_Send_init(out, kinds[i], MPI_BYTE, partner, 0, WORLD, &requests[1]);
		for (int round = 0; round < 4; round++) {
			message_fill(out, kinds[i], round);
			MPI_Startall(2, requests);
			MPI_Waitall(2, requests, MPI_STATUSES_IGNORE);
			message_check(in, kinds[i], round);
		}
		MPI_Request_free(&requests[0]);
		MPI_Request_free(&requests[1]);
		free(in);
		free(out);
	}
}

/* Each sender's messages come in order, whichever sender is next. */
static void wildcards(void)
{
	const int each = 4 * KINDS, room = kinds[KINDS - 1];
	int *next;

	if (rank != 0) {
		for (int i = 0; i < each; i++)
			send_message(kinds[i % KINDS], 0, rank * each + i);
		return;
	}
	next = calloc(ranks, sizeof(*next));
	REQUIRE(next);
	for (int left = (ranks - 1) * each; left > 0; left--) {
		uint8_t *buffer = buffer_new(room);
		MPI_Status status;
		int source, i;

		MPI_Recv(buffer, room, MPI_BYTE, MPI_ANY_SOURCE, MPI_ANY_TAG, WORLD, &status);
		source = status.MPI_SOURCE;
		REQUIRE(source > 0 && source < ranks);
		i = next[source]++;
		status_check(&status, source, source * each + i, kinds[i % KINDS]);
		message_check(buffer, kinds[i % KINDS], status.MPI_TAG);
		free(buffer);
	}
	free(next);
}

/* Receives are matched in the order of their posting, be they wildcards or not. */
static void posting_order(void)
{
	const int sources[] = { MPI_ANY_SOURCE, partner, partner, MPI_ANY_SOURCE, partner };
	const int tags[] = { 7, 7, MPI_ANY_TAG, MPI_ANY_TAG, 7 };
	MPI_Request requests[ARRAY_SIZE(tags)];
	int values[ARRAY_SIZE(tags)];
	const int count = ARRAY_SIZE(tags);

	for (int i = 0; i < count; i++)
		MPI_Irecv(&values[i], 1, MPI_INT, sources[i], tags[i], WORLD, &requests[i]);
	MPI_Barrier(WORLD);
	for (int i = 0; i < count; i++)
		MPI_Send(&i, 1, MPI_INT, partner, 7, WORLD);
	MPI_Waitall(count, requests, MPI_STATUSES_IGNORE);
	for (int i = 0; i < count; i++)
		REQUIRE(values[i] == i);
}

static void probe(void)
{
	for (int i = 0; i < KINDS; i++) {
		MPI_Status status;
		int found;

		if (leading) {
			send_message(kinds[i], partner, i);
			continue;
		}
		MPI_Probe(MPI_ANY_SOURCE, MPI_ANY_TAG, WORLD, &status);
		status_check(&status, partner, i, kinds[i]);
		MPI_Iprobe(partner, KINDS, WORLD, &found, &status);
		REQUIRE(!found);
		MPI_Iprobe(partner, i, WORLD, &found, &status);
		REQUIRE(found);
		status_check(&status, partner, i, kinds[i]);
		receive_message(kinds[i], partner, i);
	}
}

/* A claimed message is hidden from the receive that follows, which takes the next one. */
static void matched_probe(void)
{
	for (int i = 0; i < KINDS; i++) {
		uint8_t *in = buffer_new(kinds[i]), *out = message_new(kinds[i], 100 + i);
		MPI_Request request;
		MPI_Message claimed;
		MPI_Status status;

		MPI_Isend(out, kinds[i], MPI_BYTE, partner, i, WORLD, &request);
		send_message(3, partner, i);
		MPI_Mprobe(MPI_ANY_SOURCE, i, WORLD, &claimed, &status);
		status_check(&status, partner, i, kinds[i]);
		receive_message(3, partner, i);
		MPI_Mrecv(in, kinds[i], MPI_BYTE, &claimed, &status);
		status_check(&status, partner, i, kinds[i]);
		message_check(in, kinds[i], 100 + i);
		MPI_Wait(&request, MPI_STATUS_IGNORE);
		free(in);
		free(out);
	}
}

static void cancel(void)
{
	uint8_t *buffer = message_new(64, 99);
	MPI_Request request;
	MPI_Status status;
	int cancelled;

	MPI_Irecv(buffer, 64, MPI_BYTE, partner, 5, WORLD, &request);
	MPI_Cancel(&request);
	MPI_Wait(&request, &status);
	MPI_Test_cancelled(&status, &cancelled);
	REQUIRE(cancelled);

	MPI_Barrier(WORLD);
	there_and_back(64, 5);
	message_check(buffer, 64, 99);
	free(buffer);
}

/* The buffer is filled and not overrun, and the next message is unharmed. */
static void truncation(void)
{
	MPI_Comm_set_errhandler(WORLD, MPI_ERRORS_RETURN);
	for (int i = 0; i < KINDS; i++) {
		const int room = kinds[i] / 2;
		uint8_t *buffer = buffer_new(room);
		int error;

		if (leading) {
			send_message(kinds[i], partner, i);
		} else {
			error = MPI_Recv(buffer, room, MPI_BYTE, partner, i, WORLD,
					 MPI_STATUS_IGNORE);
			MPI_Error_class(error, &error);
			REQUIRE(error == MPI_ERR_TRUNCATE);
			message_check(buffer, room, i);
		}
		there_and_back(kinds[i], i);
		free(buffer);
	}
	MPI_Comm_set_errhandler(WORLD, MPI_ERRORS_ARE_FATAL);
}

#define UNEXPECTED 600

static int unexpected_size(int tag)
{
	return tag % 100 == 50 ? 100000 : tag * 5;
}

static void unexpected_in_reverse(void)
{
	MPI_Request requests[UNEXPECTED];
	uint8_t *out[UNEXPECTED];

	for (int tag = 0; tag < UNEXPECTED; tag++) {
		out[tag] = message_new(unexpected_size(tag), tag);
		MPI_Isend(out[tag], unexpected_size(tag), MPI_BYTE, partner, tag, WORLD,
			  &requests[tag]);
	}
	for (int tag = UNEXPECTED - 1; tag >= 0; tag--)
		receive_message(unexpected_size(tag), partner, tag);
	MPI_Waitall(UNEXPECTED, requests, MPI_STATUSES_IGNORE);
	for (int tag = 0; tag < UNEXPECTED; tag++)
		free(out[tag]);
}

/* MPI does not promise this, but it works over TCP and so programs rely on it. */
static void head_to_head_sends(void)
{
	for (int tag = 0; tag < 8; tag++) {
		send_message(32 * 1024, partner, tag);
		receive_message(32 * 1024, partner, tag);
	}
}

static void to_self(void)
{
	for (int i = 0; i < KINDS; i++)
		exchange_messages(kinds[i], rank, i);
}

static void communicators_do_not_mix(void)
{
	const int first = 1, second = 2;
	MPI_Comm other;
	int value;

	MPI_Comm_dup(WORLD, &other);
	MPI_Send(&first, 1, MPI_INT, partner, 0, other);
	MPI_Send(&second, 1, MPI_INT, partner, 0, WORLD);
	MPI_Recv(&value, 1, MPI_INT, MPI_ANY_SOURCE, MPI_ANY_TAG, WORLD, MPI_STATUS_IGNORE);
	REQUIRE(value == second);
	MPI_Recv(&value, 1, MPI_INT, MPI_ANY_SOURCE, MPI_ANY_TAG, other, MPI_STATUS_IGNORE);
	REQUIRE(value == first);
	MPI_Comm_free(&other);
}

static void broadcast(void)
{
	for (int i = 0; i < KINDS; i++) {
		const int root = i % ranks;
		uint8_t *buffer = rank == root ? message_new(kinds[i], i) : buffer_new(kinds[i]);

		MPI_Bcast(buffer, kinds[i], MPI_BYTE, root, WORLD);
		message_check(buffer, kinds[i], i);
		free(buffer);
	}
}

static void reduce_and_transpose(void)
{
	const int each = 20001, count = each * ranks;
	int *in = calloc(count, sizeof(*in)), *out = calloc(count, sizeof(*out));

	REQUIRE(in && out);
	for (int i = 0; i < count; i++)
		out[i] = i * ranks + rank;

	MPI_Allreduce(out, in, count, MPI_INT, MPI_SUM, WORLD);
	for (int i = 0; i < count; i++)
		REQUIRE(in[i] == i * ranks * ranks + ranks * (ranks - 1) / 2);

	MPI_Alltoall(out, each, MPI_INT, in, each, MPI_INT, WORLD);
	for (int i = 0; i < count; i++)
		REQUIRE(in[i] == (rank * each + i % each) * ranks + i / each);

	MPI_Allgather(out, each, MPI_INT, in, each, MPI_INT, WORLD);
	for (int i = 0; i < count; i++)
		REQUIRE(in[i] == i % each * ranks + i / each);
	free(in);
	free(out);
}

int main(int argc, char **argv)
{
	static const struct test_case cases[] = {
		{ "blocking", blocking },
		{ "every_size_around_a_frame", every_size_around_a_frame },
		{ "nonblocking", nonblocking },
		{ "synchronous", synchronous },
		{ "synchronous_waits_for_the_receive", synchronous_waits_for_the_receive },
		{ "persistent", persistent },
		{ "wildcards", wildcards },
		{ "posting_order", posting_order },
		{ "probe", probe },
		{ "matched_probe", matched_probe },
		{ "cancel", cancel },
		{ "truncation", truncation },
		{ "unexpected_in_reverse", unexpected_in_reverse },
		{ "head_to_head_sends", head_to_head_sends },
		{ "to_self", to_self },
		{ "communicators_do_not_mix", communicators_do_not_mix },
		{ "broadcast", broadcast },
		{ "reduce_and_transpose", reduce_and_transpose },
	};

	return run_cases(argc, argv, MPI_THREAD_SINGLE, cases, ARRAY_SIZE(cases));
}
