// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/*
 * The work of both ends of a transfer, kernel included. One thread plays both, so none is spent on
 * waiting. Under "guest -i" a nanosecond is an instruction; elsewhere the figures are times.
 *
 * usage: hosts 2 instructions vicqp|tcp
 *
 * Prints "NAME VALUE" for each of these:
 *   message   8 bytes one way, in a ping-pong
 *   stream    8 bytes, with 64 messages in flight
 *   megabyte  a message of 2^20 bytes
 */
#include <arpa/inet.h>
#include <err.h>
#include <errno.h>
#include <fcntl.h>
#include <netinet/tcp.h>
#include <sched.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "bench/batches.h"
#include "bench/check.h"
#include "msg/port.h"

#define SMALL 8
#define WINDOW 64
#define MEGABYTE (1 << 20)

static struct end {
	struct port *port;
	uint32_t peer;
	int socket;
} ends[2];

static _Alignas(4096) uint8_t out[MEGABYTE], in[MEGABYTE];

/* Moves @count messages of @size from one end to the other. */
static void (*transfer)(struct end *from, struct end *to, size_t count, size_t size);

static void require(bool condition, const char *what)
{
	if (!condition)
		err(1, "%s", what);
}

/* A socket or thread stays on the host where it was made. */
static void enter_host(int end)
{
	const int network = open(end ? "/run/netns/node2" : "/run/netns/node1", O_RDONLY);

	require(network >= 0 && !setns(network, CLONE_NEWNET),
		"cannot enter a host of selftests/cluster/hosts 2");
	close(network);
}

static void start_requests(struct end *end, void (*start)(struct port *, struct request *),
			   struct request *requests, uint8_t *bytes, size_t count, size_t size)
{
	for (size_t i = 0; i < count; i++) {
		requests[i].envelope = (struct envelope){ .peer = end->peer, .size = size };
		requests[i].buffer = bytes + i * size;
		requests[i].capacity = size;
		port_enter(end->port);
		start(end->port, &requests[i]);
		port_leave(end->port);
	}
}

/* Polls once unless all @requests are done, and says whether they are. */
static bool poll_requests(struct end *end, const struct request *requests, size_t count,
			  bool must_poll)
{
	size_t done = 0;

	port_enter(end->port);
	if (must_poll || !requests[count - 1].done)
		port_progress(end->port);
	for (; done < count && requests[done].done; done++)
		check(requests[done].error, "a message failed");
	port_leave(end->port);
	return done == count;
}

static void vicqp_transfer(struct end *from, struct end *to, size_t count, size_t size)
{
	static struct request sends[WINDOW], receives[WINDOW];
	bool is_sent, is_received;

	start_requests(to, port_receive, receives, in, count, size);
	start_requests(from, port_send, sends, out, count, size);
	/* The sender of a lone small message has no need to poll. */
	for (bool must_poll = count > 1;; must_poll = true) {
		is_sent = poll_requests(from, sends, count, must_poll);
		is_received = poll_requests(to, receives, count, true);
		if (is_sent && is_received)
			return;
	}
}

static void vicqp_connect(void)
{
	uint8_t addresses[2][PORT_ADDRESS_SIZE];

	for (int i = 0; i < 2; i++) {
		enter_host(i);
		check(port_open(i, NULL, &ends[i].port), "port_open");
		port_enter(ends[i].port);
		port_address(ends[i].port, addresses[i]);
		port_leave(ends[i].port);
	}
	for (int i = 0; i < 2; i++) {
		port_enter(ends[i].port);
		check(port_add_peer(ends[i].port, addresses[!i], !i, &ends[i].peer),
		      "port_add_peer");
		port_leave(ends[i].port);
	}
	transfer = vicqp_transfer;
}

static size_t moved(ssize_t result)
{
	require(result > 0 || errno == EAGAIN, "TCP failed");
	return result > 0 ? (size_t)result : 0;
}

/* A call for each message sent. The receiver takes all that has come, and matches nothing. */
static void tcp_transfer(struct end *from, struct end *to, size_t count, size_t size)
{
	const size_t total = count * size;
	size_t sent = 0, received = 0;

	while (received < total) {
		for (size_t step = 1; step && sent < total; sent += step)
			step = moved(
				send(from->socket, out + sent, size - sent % size, MSG_DONTWAIT));
		received += moved(recv(to->socket, in + received, total - received, MSG_DONTWAIT));
	}
}

static void tcp_connect(void)
{
	struct sockaddr_in address = { .sin_family = AF_INET,
				       .sin_addr.s_addr = inet_addr("10.77.0.2") };
	struct sockaddr *name = (struct sockaddr *)&address;
	socklen_t size = sizeof(address);
	const int on = 1;
	int listener;

	enter_host(1);
	listener = socket(AF_INET, SOCK_STREAM, 0);
	require(listener >= 0 && !bind(listener, name, size) && !listen(listener, 1) &&
			!getsockname(listener, name, &size),
		"cannot listen");
	enter_host(0);
	ends[0].socket = socket(AF_INET, SOCK_STREAM, 0);
	require(ends[0].socket >= 0 && !connect(ends[0].socket, name, size), "cannot connect");
	ends[1].socket = accept(listener, NULL, NULL);
	for (int i = 0; i < 2; i++)
		require(!setsockopt(ends[i].socket, IPPROTO_TCP, TCP_NODELAY, &on, sizeof(on)),
			"TCP_NODELAY");
	transfer = tcp_transfer;
}

static struct work time_transfers(int rounds, bool alternates, size_t count, size_t size)
{
	uint64_t start, time;

	memset(in, 0, count * size);
	start = clock_now();
	for (int i = 0; i < rounds; i++) {
		const int from = alternates ? i % 2 : 0;

		transfer(&ends[from], &ends[!from], count, size);
	}
	time = clock_now() - start;
	if (memcmp(in, out, count * size) != 0)
		errx(1, "wrong bytes arrived");
	return (struct work){ time, rounds * count };
}

static struct work ping_pongs(void)
{
	return time_transfers(100, true, 1, SMALL);
}

static struct work streams(void)
{
	return time_transfers(10, false, WINDOW, SMALL);
}

static struct work megabytes(void)
{
	return time_transfers(16, false, 1, MEGABYTE);
}

int main(int argc, char **argv)
{
	if (argc == 2 && strcmp(argv[1], "vicqp") == 0)
		vicqp_connect();
	else if (argc == 2 && strcmp(argv[1], "tcp") == 0)
		tcp_connect();
	else
		errx(2, "usage: hosts 2 instructions vicqp|tcp");
	for (size_t i = 0; i < sizeof(out); i++)
		out[i] = (uint8_t)(i % 251 + 1);

	printf("message %.0f\n", median_cost(ping_pongs));
	printf("stream %.0f\n", median_cost(streams));
	printf("megabyte %.0f\n", median_cost(megabytes));
	return 0;
}
