// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/*
 * A client sends an order, then any bytes that go with it. If the order has a result, the server
 * sends that, then any bytes that it has read. The server has a receive for each client, since a
 * wildcard would take from the program the news of a lost rank.
 */
#include "checkpoint/courier.h"

#include <errno.h>
#include <stdlib.h>

#include "base/thread.h"
#include "job/request.h"

enum {
	TAG_ORDER,
	TAG_BYTES,
	TAG_ANSWER
};

static bool brings_bytes(const struct order *order)
{
	return order->kind == ORDER_WRITE || order->kind == ORDER_SWEEP;
}

static bool has_result(const struct order *order)
{
	return order->kind != ORDER_WRITE && order->kind != ORDER_SEAL &&
	       order->kind != ORDER_LEAVE;
}

static int hang_up_if_starved(struct vicqp_comm *comm, int rank, int error)
{
	port_enter(comm->job->port);
	cut_off_if_starved(comm, rank, error);
	port_leave(comm->job->port);
	return error;
}

static int64_t obey_through_server(struct shelf *shelf, const struct order *order, void *bytes)
{
	struct vicqp_comm *comm = shelf->comm;
	const int server = shelf->server;
	int64_t result = 0;
	int error = shelf->error ?: vicqp_send(comm, order, sizeof(*order), server, TAG_ORDER);

	if (!error && brings_bytes(order))
		error = vicqp_send(comm, bytes, order->size, server, TAG_BYTES);
	if (!error && has_result(order))
		error = vicqp_recv(comm, &result, sizeof(result), server, TAG_ANSWER, NULL);
	if (!error && order->kind == ORDER_READ && result > 0)
		error = vicqp_recv(comm, bytes, order->size, server, TAG_ANSWER, NULL);
	shelf->error = hang_up_if_starved(comm, server, error);
	return error ?: result;
}

struct shelf shelf_through(struct vicqp_comm *comm, int server)
{
	return (struct shelf){ .rank = (uint32_t)vicqp_comm_rank(comm),
			       .obey = obey_through_server,
			       .comm = comm,
			       .server = server };
}

static int carry_out(struct courier *courier, struct client *client)
{
	const struct order *order = &client->order;
	const int rank = (int)client->shelf.rank;
	uint8_t *bytes = courier->chunk + order->offset % DIRECT_ALIGNMENT;
	int error = order->size > CHUNK_SIZE ? -EPROTO : 0;
	int64_t result;

	if (!error && brings_bytes(order))
		error = vicqp_recv(courier->comm, bytes, order->size, rank, TAG_BYTES, NULL);
	if (error)
		return error;
	result = client->shelf.obey(&client->shelf, order, bytes);
	if (has_result(order))
		error = vicqp_send(courier->comm, &result, sizeof(result), rank, TAG_ANSWER);
	if (!error && order->kind == ORDER_READ && result > 0)
		error = vicqp_send(courier->comm, bytes, result, rank, TAG_ANSWER);
	return error;
}

static void serve(struct courier *courier)
{
	for (uint32_t i = 0; i < courier->client_count; i++)
		vicqp_start(courier->receives[i]);
	for (uint32_t left = courier->client_count; left;) {
		size_t i = 0;
		int error = vicqp_waitany(courier->receives, courier->client_count, &i, NULL);
		struct client *client = &courier->clients[i];

		if (hang_up_if_starved(courier->comm, (int)client->shelf.rank,
				       error ?: carry_out(courier, client)))
			shelf_ask(&client->shelf, ORDER_LEAVE, (struct version){ 0 });
		else if (client->order.kind != ORDER_LEAVE && !vicqp_start(courier->receives[i]))
			continue;
		left--;
	}
}

static void *run(void *courier)
{
	job_forgo_idle();
	serve(courier);
	return NULL;
}

int courier_init(struct courier *courier, struct vicqp_comm *comm, int folder, const int *ranks,
		 uint32_t count)
{
	int error = 0;

	*courier = (struct courier){ .comm = comm };
	if (!count)
		return 0;
	courier->clients = calloc(count, sizeof(*courier->clients));
	courier->receives = calloc(count, sizeof(void *));
	courier->chunk = aligned_alloc(DIRECT_ALIGNMENT, CHUNK_SIZE + DIRECT_ALIGNMENT);
	if (!courier->clients || !courier->receives || !courier->chunk)
		return -ENOMEM;
	for (uint32_t i = 0; i < count && !error; i++) {
		courier->clients[i].shelf = shelf_here(folder, (uint32_t)ranks[i]);
		error = vicqp_recv_init(comm, &courier->clients[i].order, sizeof(struct order),
					ranks[i], TAG_ORDER, &courier->receives[i]);
		courier->client_count += !error;
	}
	return error;
}

void courier_destroy(struct courier *courier)
{
	for (uint32_t i = 0; i < courier->client_count; i++)
		vicqp_request_free(&courier->receives[i]);
	free(courier->clients);
	free(courier->receives);
	free(courier->chunk);
}

int courier_start(struct courier *courier, struct fault *fault)
{
	if (courier->client_count) {
		int error = thread_start(&courier->thread, "vicqp-courier", run, courier);

		courier->has_thread = !error;
		fault_note(fault, error, "cannot start a thread");
	}
	return fault_share(fault, courier->comm);
}

void courier_stop(struct courier *courier, struct shelf *shelves, uint32_t count)
{
	for (uint32_t i = 0; i < count; i++)
		shelf_ask(&shelves[i], ORDER_LEAVE, (struct version){ 0 });
	if (courier->has_thread)
		pthread_join(courier->thread, NULL);
	else
		serve(courier); /* the clients have nothing to say but that they leave */
	courier->has_thread = false;
}
