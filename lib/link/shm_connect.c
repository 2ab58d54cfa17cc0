// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/*
 * A shared-memory peer's lifetime. Each side greets the other with its segment, and sends a nudge
 * once it has mapped the other's. Only a side that has both sent and received that nudge uses the
 * lanes, so until then either can hang up, and both fall back to loopback with nothing lost.
 */
#include <errno.h>
#include <sys/epoll.h>
#include <sys/socket.h>
#include <unistd.h>

#include "link/shm_internal.h"

/* Other sockets are known to epoll by the number of their peer's lane. */
#define CALL_EVENT SHM_LANES
#define EVENTS_PER_READ 64
/* How long a greeting waits while the user has too many descriptors in flight. */
#define GREETING_PATIENCE (5 * SECOND)

/* Has been accepted, but has yet to say who it is. */
struct caller {
	struct list node;
	int socket;
};

static int track(struct shm *shm, int operation, int socket, uint32_t event)
{
	struct epoll_event wanted = { .events = EPOLLIN, .data.u32 = event };

	return epoll_ctl(shm->link->shm_fd, operation, socket, &wanted) ? -errno : 0;
}

/* Closing alone would do neither while a forked child holds the socket too. */
static void hang_up(struct shm *shm, int socket)
{
	if (socket < 0)
		return;
	track(shm, EPOLL_CTL_DEL, socket, 0);
	shutdown(socket, SHUT_RDWR);
	close(socket);
}

static void drop_caller(struct shm *shm, struct caller *caller)
{
	hang_up(shm, caller->socket);
	list_remove(&caller->node);
	free(caller);
}

static int listen_for_calls(struct shm *shm)
{
	shm->link->shm_fd = epoll_create1(EPOLL_CLOEXEC);
	if (shm->link->shm_fd < 0)
		return -errno;
	shm->listener = shm_socket_listen(&shm->link->address.identity);
	if (shm->listener < 0)
		return shm->listener;
	return track(shm, EPOLL_CTL_ADD, shm->listener, CALL_EVENT);
}

void shm_start(struct link *link, bool is_verbose)
{
	struct shm *shm = calloc(1, sizeof(*shm));
	int error;

	if (!shm)
		return;
	link->shm = shm;
	shm->link = link;
	shm->is_verbose = is_verbose;
	shm->listener = -1;
	shm->free_block_count = SHM_BLOCKS;
	list_init(&shm->watched);
	list_init(&shm->opening);
	list_init(&shm->callers);
	list_init(&shm->free_blocks);
	error = listen_for_calls(shm);
	if (error && is_verbose)
		report(link->rank, "using loopback, not shared memory: %s", strerror(-error));
	if (error)
		shm_stop(shm);
}

void shm_stop(struct shm *shm)
{
	struct link *link = shm->link;

	list_for_each(node, &shm->callers)
		drop_caller(shm, container_of(node, struct caller, node));
	hang_up(shm, shm->listener);
	if (shm->segment) {
		shm_segment_unmap(shm->segment);
		close(shm->memory);
	}
	if (link->shm_fd >= 0)
		close(link->shm_fd);
	link->shm_fd = -1;
	link->shm = NULL;
	free(shm);
}

void shm_disown(const struct shm *shm)
{
	list_for_each(node, &shm->callers)
		close(container_of(node, struct caller, node)->socket);
	for (unsigned int i = 0; i < SHM_LANES; i++) {
		if (shm->peers[i] && shm->peers[i]->socket >= 0)
			close(shm->peers[i]->socket);
	}
	if (shm->listener >= 0)
		close(shm->listener);
}

static int create_peer(struct shm *shm, struct channel *channel)
{
	const bool *free_lane = memchr(shm->is_lane_taken, false, SHM_LANES);
	int error = shm->segment ? 0 : shm_segment_create(&shm->memory, &shm->segment);
	struct shm_peer *peer;

	if (error || !free_lane)
		return error ? error : -EUSERS;
	peer = calloc(1, sizeof(*peer));
	if (!peer)
		return -ENOMEM;
	peer->shm = shm;
	peer->channel = channel;
	peer->socket = -1;
	peer->created_at = shm->link->now;
	peer->out_number = (uint32_t)(free_lane - shm->is_lane_taken);
	peer->out = memset(&shm->segment->lanes[peer->out_number], 0, sizeof(*peer->out));
	list_init(&peer->blocks);
	list_append(&shm->opening, &peer->node);
	shm->is_lane_taken[peer->out_number] = true;
	shm->peers[peer->out_number] = peer;
	shm->peer_count++;
	shm->link->has_shm_peers = true;
	shm->link->has_unsent = true;
	channel->shm = peer;
	return 0;
}

static void destroy_peer(struct shm_peer *peer)
{
	struct shm *shm = peer->shm;

	/* A peer that may still read its lane and blocks must never find another's bytes there. */
	if (peer->has_hung_up || !peer->has_greeted) {
		shm_free_blocks(peer);
		shm->is_lane_taken[peer->out_number] = false;
	}
	if (peer->segment && peer->segment != shm->segment)
		shm_segment_unmap(peer->segment);
	hang_up(shm, peer->socket);
	list_remove(&peer->node);
	shm->peers[peer->out_number] = NULL;
	shm->link->has_shm_peers = --shm->peer_count;
	peer->channel->shm = NULL;
	free(peer);
}

bool shm_is_open(const struct shm_peer *peer)
{
	return peer->is_open;
}

void shm_disconnect(struct shm_peer *peer)
{
	struct coverage *ordered = &peer->channel->out[STREAM_ORDERED].acked;
	struct coverage *bulk = &peer->channel->out[STREAM_BULK].acked;

	if (peer->is_open) {
		ordered->front = min_u64(ordered->front, atomic_load(&peer->in->ordered_taken));
		bulk->front = min_u64(bulk->front, atomic_load(&peer->in->bulk_taken));
	}
	atomic_store(&peer->out->has_left, peer->channel->error == -ESHUTDOWN);
	destroy_peer(peer);
}

static COLD void abandon(struct channel *channel, int error)
{
	struct text text;

	if (channel->shm)
		destroy_peer(channel->shm);
	if (!channel->link->shm->is_verbose)
		return;
	text_init(&text);
	channel_describe(channel, &text);
	report(channel->link->rank, "using loopback, not shared memory, for %s: %s", text.bytes,
	       strerror(-error));
}

static COLD void fall_back(struct channel *channel, int error)
{
	abandon(channel, error);
	error = handshake_start(channel);
	if (error)
		channel_doom(channel, error);
}

static void open_lanes(struct shm_peer *peer)
{
	peer->in = &peer->segment->lanes[peer->in_number];
	peer->is_open = true;
	peer->channel->is_heard = true;
	list_remove(&peer->node);
	shm_mark_active(peer);
	channel_make_ready(peer->channel);
}

static int greet(struct shm_peer *peer)
{
	const struct link *link = peer->shm->link;
	struct shm_greeting greeting = { .version = SHM_VERSION,
					 .lane = peer->out_number,
					 .from = link->address,
					 .to = channel_address(peer->channel)->identity };
	int error;

	memcpy(greeting.host_name, link->host_name, sizeof(greeting.host_name));
	error = shm_socket_greet(peer->socket, &greeting, peer->shm->memory);
	if (error == -ETOOMANYREFS && link->now - peer->created_at < GREETING_PATIENCE)
		return 0;
	peer->has_greeted = !error;
	return !error && peer->segment ? shm_socket_nudge(peer->socket) : error;
}

static int call(struct shm_peer *peer)
{
	const struct wire_identity *identity = &channel_address(peer->channel)->identity;
	struct shm *shm = peer->shm;
	int error;

	if (identity_equal(identity, &shm->link->address.identity)) {
		peer->segment = shm->segment;
		peer->in_number = peer->out_number;
		open_lanes(peer);
		return 0;
	}
	peer->socket = shm_socket_call(identity);
	if (peer->socket < 0)
		return peer->socket;
	error = track(shm, EPOLL_CTL_ADD, peer->socket, peer->out_number);
	return error ? error : greet(peer);
}

bool shm_connect(struct channel *channel)
{
	struct link *link = channel->link;
	int error;

	if (!link->shm ||
	    !identity_same_host(&channel_address(channel)->identity, &link->address.identity))
		return false;
	link_read_clock(link);
	error = create_peer(link->shm, channel);
	if (!error)
		error = call(channel->shm);
	if (error)
		abandon(channel, error);
	return !error;
}

static int take_greeting(struct shm_peer *peer, const struct shm_greeting *greeting, int memory)
{
	struct channel *channel = peer->channel;
	int error;

	if (!identity_equal(&greeting->from.identity, &channel_address(channel)->identity))
		return -EPROTO;
	error = shm_segment_map(memory, &peer->segment);
	if (error)
		return error;
	peer->in_number = greeting->lane;
	memcpy(channel->host_name, greeting->host_name, sizeof(channel->host_name) - 1);
	return peer->has_greeted ? shm_socket_nudge(peer->socket) : greet(peer);
}

/* Of two calls that cross, the one from the port that comes first is kept. */
static bool yields_to_call(const struct channel *channel)
{
	const struct shm_peer *peer = channel->shm;

	return peer && !channel->error && !peer->segment &&
	       (!peer->has_greeted || identity_before(&channel_address(channel)->identity,
						      &channel->link->address.identity));
}

/* Takes the caller's socket, unless the call is refused. */
static void answer(struct shm *shm, struct caller *caller, const struct shm_greeting *greeting,
		   int memory)
{
	struct link *link = shm->link;
	struct channel *channel;
	uint32_t number;
	int error = 0;

	if (!identity_equal(&greeting->to, &link->address.identity) ||
	    link_add_peer(link, &greeting->from, NO_RANK, &number))
		return;
	channel = link->peers[number].channel;
	if (channel ? !yields_to_call(channel) : link->is_closing)
		return;
	if (!channel) {
		channel = channel_create(link, number);
		if (!channel)
			return;
		error = create_peer(shm, channel);
	}
	if (!error) {
		struct shm_peer *peer = channel->shm;

		hang_up(shm, peer->socket);
		peer->socket = caller->socket;
		peer->has_greeted = false;
		caller->socket = -1;
		error = track(shm, EPOLL_CTL_MOD, peer->socket, peer->out_number);
	}
	if (!error)
		error = take_greeting(channel->shm, greeting, memory);
	if (error)
		fall_back(channel, error);
}

static void hear_caller(struct shm *shm, struct caller *caller)
{
	struct shm_greeting greeting;
	int memory, error = shm_socket_read_greeting(caller->socket, &greeting, &memory);

	if (!error) {
		answer(shm, caller, &greeting, memory);
		close(memory);
	}
	if (error != -EAGAIN)
		drop_caller(shm, caller);
}

static void add_caller(struct shm *shm, int socket)
{
	struct caller *caller = malloc(sizeof(*caller));

	if (!caller || track(shm, EPOLL_CTL_ADD, socket, CALL_EVENT)) {
		free(caller);
		close(socket);
		return;
	}
	caller->socket = socket;
	list_append(&shm->callers, &caller->node);
	hear_caller(shm, caller);
}

static void take_calls(struct shm *shm)
{
	list_for_each(node, &shm->callers)
		hear_caller(shm, container_of(node, struct caller, node));
	for (unsigned int i = 0; i < SHM_LANES && shm->listener >= 0; i++) {
		int socket = shm_socket_accept(shm->listener);

		if (socket == -EAGAIN)
			return;
		if (socket >= 0) {
			add_caller(shm, socket);
		} else if (socket != -EACCES) {
			/* With no descriptor to accept them, this alone turns callers away. */
			hang_up(shm, shm->listener);
			shm->listener = -1;
		}
	}
}

static void read_answer(struct shm_peer *peer)
{
	struct channel *channel = peer->channel;
	struct shm_greeting greeting;
	int memory, error = shm_socket_read_greeting(peer->socket, &greeting, &memory);

	if (!error) {
		error = take_greeting(peer, &greeting, memory);
		close(memory);
	} else if (error == -ECONNRESET) {
		/* If the peer turned our call down for its own, that one has already come. */
		take_calls(peer->shm);
		if (!channel->shm || peer->segment)
			return;
		peer->has_hung_up = true;
	}
	if (error && error != -EAGAIN)
		fall_back(channel, error);
}

static void read_nudge(struct shm_peer *peer)
{
	struct channel *channel = peer->channel;
	int error = shm_socket_read_nudge(peer->socket);

	if (!error && !peer->is_open)
		open_lanes(peer);
	if (error != -ECONNRESET)
		return;
	peer->has_hung_up = true;
	if (!peer->is_open) {
		fall_back(channel, error);
		return;
	}
	shm_receive(peer);
	channel->has_left = !channel->error && atomic_load(&peer->in->has_left);
	channel_doom(channel, error);
}

void shm_read_sockets(struct shm *shm)
{
	struct epoll_event events[EVENTS_PER_READ];
	int count = epoll_wait(shm->link->shm_fd, events, EVENTS_PER_READ, 0);

	for (int i = 0; i < count; i++) {
		uint32_t event = events[i].data.u32;
		struct shm_peer *peer = event == CALL_EVENT ? NULL : shm->peers[event];

		if (!peer)
			take_calls(shm);
		else if (peer->channel->error)
			continue;
		else if (peer->segment)
			read_nudge(peer);
		else
			read_answer(peer);
	}
	list_for_each(node, &shm->opening) {
		struct shm_peer *peer = container_of(node, struct shm_peer, node);
		int error = peer->has_greeted || peer->channel->error ? 0 : greet(peer);

		if (error)
			fall_back(peer->channel, error);
	}
}
