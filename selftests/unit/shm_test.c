// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* Links that share memory, in one process and a network namespace with no interface up. */
#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <pthread.h>
#include <sched.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "link/shm_internal.h"
#include "msg/internal.h"
#include "selftests/unit/seeded_harness.h"

#define CROWD 40
#define MIB (1U << 20)

static uint8_t sent[MIB], received[MIB];

static bool is_other_user;

/* Stands in for the C library's, because a test without privilege has only one user. */
uid_t geteuid(void)
{
	return (uid_t)syscall(SYS_geteuid) + is_other_user;
}

/* These ports have no background thread, so nothing happens unless the test makes it. */
static struct port *open_port(void)
{
	struct port *port;

	CHECK(!port_open(NO_RANK, NULL, &port));
	deputy_stop(port);
	return port;
}

static void isolate(void)
{
	static bool is_isolated;

	reports_capture();
	if (is_isolated)
		return;
	is_isolated = true;
	CHECK(!unshare(CLONE_NEWUSER | CLONE_NEWNET));
	for (size_t i = 0; i < sizeof(sent); i++)
		sent[i] = (uint8_t)(i ^ i >> 8 ^ i >> 16);
}

static uint32_t number_of(struct port *port, const struct port *other)
{
	uint32_t peer;

	CHECK(!link_add_peer(&port->link, &other->link.address, NO_RANK, &peer));
	return peer;
}

static struct shm_peer *peer_of(struct port *port, const struct port *other)
{
	uint32_t peer = number_of(port, other);

	return port->link.peers[peer].channel->shm;
}

static void start_send(struct port *from, const struct port *to, struct request *send, size_t size)
{
	*send = (struct request){ .envelope = { .size = size, .peer = number_of(from, to) },
				  .buffer = sent };
	port_send(from, send);
}

static void start_receive(const struct port *from, struct port *to, struct request *receive)
{
	*receive = (struct request){ .envelope.peer = number_of(to, from),
				     .buffer = received,
				     .capacity = sizeof(received) };
	port_receive(to, receive);
}

static void transfer(struct port *from, struct port *to, size_t size)
{
	struct request send, receive;

	memset(received, 0, size);
	start_receive(from, to, &receive);
	start_send(from, to, &send, size);
	while (!send.done || !receive.done) {
		link_serve(&from->link);
		link_serve(&to->link);
	}
	CHECK(!send.error && !receive.error && !memcmp(sent, received, size));
}

static bool is_woken(const struct port *port, int milliseconds)
{
	return poll(&(struct pollfd){ port->link.shm_fd, POLLIN, 0 }, 1, milliseconds) > 0;
}

struct player {
	struct port *port;
	struct port *other;
	bool serves;
};

/* Sleeps as the background thread does, but with no timer to cover for a lost wake-up. */
static void await(struct port *port, const struct request *request)
{
	for (;;) {
		uint64_t deadline = link_serve(&port->link);

		if (request->done)
			break;
		if (deadline > port->link.now)
			CHECK(is_woken(port, 20000));
	}
	CHECK(!request->error);
}

static void *play(void *argument)
{
	const struct player *player = argument;
	struct request request;

	for (unsigned int turn = 0; turn < 40000; turn++) {
		if (turn % 2 == player->serves)
			start_send(player->port, player->other, &request, turn % 101 ? 8 : MIB);
		else
			start_receive(player->other, player->port, &request);
		await(player->port, &request);
	}
	return NULL;
}

SEEDED_TEST(no_wake_up_is_lost, 1)
{
	struct port *a, *b;
	pthread_t thread;

	isolate();
	a = open_port();
	b = open_port();
	transfer(a, b, 8);
	CHECK(!pthread_create(&thread, NULL, play, &(struct player){ a, b, true }));
	play(&(struct player){ b, a, false });
	CHECK(!pthread_join(thread, NULL));
	port_destroy(a);
	port_destroy(b);
}

static unsigned int count_watched(const struct port *port)
{
	unsigned int count = 0;

	list_for_each(node, &port->link.shm->watched)
		count++;
	return count;
}

SEEDED_TEST(a_wait_wakes_sleepers_for_what_it_completes, 1)
{
	struct request send, receive;
	struct port *a, *b;
	uint32_t spell = 0;

	isolate();
	a = open_port();
	b = open_port();
	transfer(a, b, 8);
	start_receive(a, b, &receive);
	start_send(a, b, &send, 8);
	link_serve(&a->link);
	b->sleepers = 1;
	while (!receive.done)
		port_wait(b, &spell);
	CHECK(b->events_announced == b->events);
	port_destroy(a);
	port_destroy(b);
}

SEEDED_TEST(a_polling_port_is_not_nudged_and_watches_no_idle_peer, 1)
{
	struct port *hub, *others[CROWD];
	struct request send, receive;

	isolate();
	hub = open_port();
	for (unsigned int i = 0; i < CROWD; i++) {
		others[i] = open_port();
		transfer(hub, others[i], 1000);
		start_send(hub, others[i], &send, 8);
		link_poll(&others[i]->link);
	}
	while (count_watched(hub) || is_woken(hub, 0)) {
		link_poll(&hub->link);
		link_tick(&hub->link);
	}
	CHECK(hub->link.shm->free_block_count == SHM_BLOCKS);

	start_receive(others[7], hub, &receive);
	start_send(others[7], hub, &send, 8);
	CHECK(!is_woken(hub, 0));
	CHECK(link_poll(&hub->link) && receive.done && count_watched(hub) == 1);
	for (unsigned int i = 0; i < CROWD; i++)
		port_destroy(others[i]);
	port_destroy(hub);
}

SEEDED_TEST(messages_pass_while_other_peers_hold_the_whole_pool, 1)
{
	struct port *hub, *other, *holders[SHM_BLOCKS];
	struct rlimit files;
	struct request send;

	CHECK(!getrlimit(RLIMIT_NOFILE, &files));
	files.rlim_cur = files.rlim_max;
	CHECK(!setrlimit(RLIMIT_NOFILE, &files));
	isolate();
	hub = open_port();
	other = open_port();
	for (unsigned int i = 0; i < SHM_BLOCKS; i++) {
		holders[i] = open_port();
		transfer(hub, holders[i], 8);
		start_send(hub, holders[i], &send, 1000);
	}
	CHECK(!hub->link.shm->free_block_count);
	transfer(hub, other, 5000);
	transfer(hub, other, 100000);
	for (unsigned int i = 0; i < SHM_BLOCKS; i++)
		port_destroy(holders[i]);
	while (hub->link.shm->peer_count > 1)
		link_serve(&hub->link);
	transfer(hub, other, MIB);
	link_serve(&hub->link);
	CHECK(hub->link.shm->free_block_count == SHM_BLOCKS);
	port_destroy(other);
	port_destroy(hub);
}

static void scribble(void *bytes, size_t size)
{
	for (uint64_t count = draw_below(6); count; count--)
		((uint8_t *)bytes)[draw_below(size)] = (uint8_t)draw_magnitude(8);
}

SEEDED_TEST(garbage_from_a_peer_harms_no_other, 200)
{
	struct request sends[2], receives[2];
	struct port *port, *faulty, *sound;
	struct shm_segment *segment;
	struct shm_lane *lane;

	isolate();
	port = open_port();
	faulty = open_port();
	sound = open_port();
	transfer(faulty, port, 8);
	transfer(sound, port, 8);
	segment = faulty->link.shm->segment;
	lane = peer_of(faulty, port)->out;
	start_receive(faulty, port, &receives[0]);
	start_receive(port, faulty, &receives[1]);
	start_send(faulty, port, &sends[0], draw_magnitude(19));
	start_send(port, faulty, &sends[1], draw_magnitude(19));
	for (unsigned int round = 0; round < 8; round++) {
		scribble(lane, sizeof(*lane));
		scribble(&lane->slots_taken, sizeof(lane->slots_taken));
		for (unsigned int i = 0; i < SHM_SLOTS; i++) {
			if (!draw_below(8))
				scribble(&lane->slots[i].label, 16);
		}
		scribble(segment->pool, RECORD_SIZE);
		scribble(&port->link.shm->segment->bell, sizeof(segment->bell));
		link_serve(&port->link);
		link_serve(&faulty->link);
	}
	port_destroy(faulty);
	while (port->link.shm->peer_count > 1)
		link_serve(&port->link);
	CHECK(receives[0].done && sends[1].done);
	transfer(port, sound, MIB);
	port_destroy(sound);
	port_destroy(port);
}

SEEDED_TEST(a_slot_that_points_past_the_pool_is_refused, 1)
{
	struct request send, receive;
	struct shm_peer *peer;
	struct port *a, *b;

	isolate();
	a = open_port();
	b = open_port();
	transfer(a, b, 8);
	start_receive(a, b, &receive);
	start_send(a, b, &send, 1000);
	peer = peer_of(a, b);
	peer->out->slots[(peer->slots_posted - 1) % SHM_SLOTS].pool_offset = SHM_POOL_SIZE - 8;
	link_serve(&b->link);
	CHECK(receive.done && receive.error == -EPROTO);
	port_destroy(a);
	port_destroy(b);
}

SEEDED_TEST(a_segment_that_could_fault_is_not_mapped, 1)
{
	int memory = memfd_create("test", MFD_ALLOW_SEALING),
	    small = memfd_create("test", MFD_ALLOW_SEALING);
	struct shm_segment *segment;

	CHECK(!ftruncate(memory, sizeof(*segment)) && !fcntl(small, F_ADD_SEALS, F_SEAL_SHRINK));
	CHECK(shm_segment_map(small, &segment) == -EPROTO);
	CHECK(shm_segment_map(memory, &segment) == -EPROTO);
	CHECK(!fcntl(memory, F_ADD_SEALS, F_SEAL_SHRINK) && !shm_segment_map(memory, &segment));
	shm_segment_unmap(segment);
	close(memory);
	close(small);
}

SEEDED_TEST(another_user_is_neither_called_nor_answered, 1)
{
	const struct wire_identity identity = { .port = htons(1) };
	int listener;

	isolate();
	listener = shm_socket_listen(&identity);
	CHECK(shm_socket_call(&identity) >= 0 && shm_socket_accept(listener) >= 0);
	is_other_user = true;
	CHECK(shm_socket_call(&identity) == -EACCES && shm_socket_accept(listener) == -EACCES);
}

TEST_HARNESS_MAIN
