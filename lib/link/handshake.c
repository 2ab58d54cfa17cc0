// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* Finding the peer: hellos to each of its addresses, in rounds, until the channel has its rails. */
#include "link/handshake.h"

#include <errno.h>

#define FIRST_INTERVAL MILLISECOND
#define LONGEST_PROBING_INTERVAL (32 * MILLISECOND)
/* After more rounds than this with no answer, the peer is probably not running. */
#define ROUNDS_OF_PLAIN_LOSS 4
#define LONGEST_INTERVAL (250 * MILLISECOND)
/* Later hellos are small, in case only small packets pass. */
#define ROUNDS_OF_LARGE_HELLOS 4
/* Long enough for ARP to try again, and again. */
#define FRUITLESS_PROBING_LIMIT (5 * SECOND)
#define UNANSWERED_LIMIT (12 * SECOND)
#define KNOCKS_PER_CHECK 16
#define KNOCK_PERIOD (400 * MILLISECOND)

static struct wire_interface to_wire(const struct link *link, uint32_t index)
{
	const struct vicqp_interface *interface = &link->interfaces[index];
	struct wire_interface wire = { .address = interface->address,
				       .speed = htole32(interface->speed),
				       .mtu = htole16(
					       (uint16_t)min_u32(interface->mtu, UINT16_MAX)),
				       .device = link_device_number(link, index),
				       .prefix = interface->prefix };

	memcpy(wire.name, interface->name, sizeof(wire.name));
	if (link->engine->ops->describe_door)
		link->engine->ops->describe_door(link->engine, interface, wire.door);
	return wire;
}

/* Sends a hello or a welcome that lists some interfaces from @first on. Returns how many. */
static int send_greeting(struct channel *channel, const struct vicqp_path *path, uint8_t kind,
			 struct wire_hello *hello, uint32_t first, bool has_list)
{
	struct link *link = channel->link;
	uint32_t most = hello->flags & HELLO_SMALL ? 1 : WIRE_HELLO_INTERFACES;
	uint32_t count = has_list ? min_u32(link->interface_count - first, most) : 0;
	int error;

	hello->address = link->address;
	hello->window = htole32(link_receive_window(link));
	hello->interface_total = (uint8_t)link->interface_count;
	hello->interface_first = (uint8_t)first;
	memcpy(hello->host_name, link->host_name, sizeof(hello->host_name));
	for (uint32_t i = 0; i < count; i++)
		hello->interfaces[i] = to_wire(link, first + i);
	error = channel_send_control(channel, path, kind, hello,
				     (uint32_t)offsetof(struct wire_hello, interfaces[count]));
	return error ? error : (int)count;
}

static bool is_follower(const struct channel *channel)
{
	return !channel_is_local(channel) && !channel_is_leader(channel);
}

/* 1 + the index of one of our addresses, or 0. */
static uint8_t origin_of(const struct link *link, const struct vicqp_ip *ip)
{
	for (uint32_t i = 0; i < link->interface_count; i++) {
		if (ip_equal(&link->interfaces[i].address, ip))
			return (uint8_t)(i + 1);
	}
	return 0;
}

static void set_origin(const struct link *link, struct vicqp_path *path, uint32_t origin,
		       bool is_pinned)
{
	if (origin && origin <= link->interface_count)
		*path = vicqp_match_path(&link->interfaces[origin - 1], &path->remote, path->port,
					 is_pinned ? 0 : VICQP_MATCH_UNPINNED);
}

static int send_hello(struct channel *channel, const struct vicqp_path *path)
{
	const struct handshake *handshake = channel->handshake;
	struct wire_hello hello = { .called = path->remote,
				    .origin = origin_of(channel->link, &path->local) };
	int result;

	if (hello.origin && path->ifindex)
		hello.flags |= HELLO_PINNED;
	if (handshake->rounds >= ROUNDS_OF_LARGE_HELLOS)
		hello.flags |= HELLO_SMALL;
	if (!leader_knows_all(handshake->pairing))
		hello.flags |= HELLO_WANTS_LIST;
	result = send_greeting(channel, path, PACKET_HELLO, &hello, 0, is_follower(channel));
	return result < 0 ? result : 0;
}

static void send_welcome(struct channel *channel, const struct control *control)
{
	const struct wire_hello *hello = control->body;
	struct wire_hello welcome = { .called = hello->called,
				      .flags = hello->flags & (HELLO_SMALL | HELLO_PINNED),
				      .origin = hello->origin };
	const struct vicqp_ip called = hello->called;
	struct vicqp_path path = control->source;
	bool has_list = is_follower(channel) && (hello->flags & HELLO_WANTS_LIST);
	uint32_t first = 0;
	int count;

	if (hello->origin)
		set_origin(channel->link, &path, origin_of(channel->link, &called),
			   hello->flags & HELLO_PINNED);
	do {
		count = send_greeting(channel, &path, PACKET_WELCOME, &welcome, first, has_list);
		first += (uint32_t)count;
	} while (count > 0 && first < channel->link->interface_count);
}

/* Gives the paths to an address one by one: a link-local one may lie behind any interface. */
static bool next_path(const struct link *link, const struct vicqp_ip *ip, __be16 port,
		      uint32_t *step, struct vicqp_path *path)
{
	*path = (struct vicqp_path){ .remote = *ip, .port = port };
	if (!ip_is_link_local(ip))
		return !(*step)++;
	while (*step < link->interface_count) {
		const struct vicqp_interface *interface = &link->interfaces[(*step)++];

		path->ifindex = interface->ifindex;
		if (ip_is_link_local(&interface->address))
			return true;
	}
	return false;
}

static bool is_on_subnet(const struct vicqp_interface *interface, const struct vicqp_ip *ip)
{
	struct vicqp_interface other = *interface;

	other.address = *ip;
	return vicqp_match_same_subnet(interface, &other);
}

static bool is_on_our_subnet(const struct link *link, const struct vicqp_ip *ip)
{
	for (uint32_t i = 0; i < link->interface_count; i++) {
		if (is_on_subnet(&link->interfaces[i], ip))
			return true;
	}
	return false;
}

/*
 * Routing may choose a device that leads nowhere, or a source that the peer cannot answer. So each
 * later round also calls from one of our addresses, in turn.
 */
static void send_hellos_from_next_origin(struct channel *channel, struct vicqp_path path)
{
	uint32_t rounds = channel->handshake->rounds, index;
	struct link *link = channel->link;
	struct route route;

	if (rounds < ROUNDS_OF_LARGE_HELLOS || link->interface_count < 2 ||
	    channel_is_local(channel) || ip_is_link_local(&path.remote))
		return;
	index = channel->handshake->origins_tried % link->interface_count;
	if (ip_is_v4(&link->interfaces[index].address) != ip_is_v4(&path.remote))
		return;
	for (int is_pinned = 0; is_pinned < 2; is_pinned++) {
		/* Through a router, a neighbour's address could be some other machine's. */
		if (is_pinned && !is_on_subnet(&link->interfaces[index], &path.remote) &&
		    is_on_our_subnet(link, &path.remote))
			return;
		set_origin(link, &path, index + 1, is_pinned);
		if (!link->engine->ops->route(link->engine, &path, &route))
			send_hello(channel, &path);
	}
}

static void send_hellos(struct channel *channel)
{
	struct handshake *handshake = channel->handshake;
	struct engine *engine = channel->link->engine;
	__be16 port = channel_address(channel)->identity.port;
	struct vicqp_path path;
	struct route route;

	/* The way that worked may have stopped working, so every fourth round tries all. */
	if (handshake->has_contact) {
		send_hello(channel, &handshake->contact);
		if (handshake->is_heard || handshake->rounds % 4)
			return;
	}
	if (handshake->caller.port)
		send_hello(channel, &handshake->caller);
	for (unsigned int i = 0; i < handshake->candidate_count; i++) {
		struct candidate *candidate = &handshake->candidates[i];

		for (uint32_t step = 0;
		     next_path(channel->link, &candidate->ip, port, &step, &path);) {
			int error = engine->ops->route(engine, &path, &route);

			if (!error)
				error = send_hello(channel, &path);
			if (error || candidate->error != -ECONNREFUSED)
				candidate->error = error;
			send_hellos_from_next_origin(channel, path);
		}
	}
	handshake->origins_tried += handshake->rounds >= ROUNDS_OF_LARGE_HELLOS;
}

static int create(struct channel *channel)
{
	struct handshake *handshake = calloc(1, sizeof(*handshake));
	struct engine *engine = channel->link->engine;
	struct vicqp_ip ips[MAX_CANDIDATES] = { ip_from_v4(htonl(INADDR_LOOPBACK)) };

	if (!handshake)
		return -ENOMEM;
	/* An adapter has no loopback address, but loops its own back. */
	handshake->candidate_count =
		channel_is_local(channel) && !engine->ops->learn_door ?
			1 :
			address_candidates(channel_address(channel), engine, ips);
	for (unsigned int i = 0; i < handshake->candidate_count; i++)
		handshake->candidates[i].ip = ips[i];
	link_read_clock(channel->link);
	handshake->next_round = channel->link->now + FIRST_INTERVAL;
	channel->handshake = handshake;
	channel_start_timers(channel);
	return 0;
}

int handshake_start(struct channel *channel)
{
	int error = create(channel);

	if (!error)
		send_hellos(channel);
	return error;
}

void handshake_free(struct channel *channel)
{
	if (channel->handshake)
		leader_free(channel);
	free(channel->handshake);
	channel->handshake = NULL;
}

void handshake_fail(struct channel *channel, const char *reasons)
{
	const struct link_observer *observer = channel->link->observer;
	struct text peer;

	if (observer && observer->failed)
		observer->failed(observer->context, channel, reasons);
	text_init(&peer);
	channel_describe(channel, &peer);
	report(channel->link->rank,
	       "no usable path to %s: %s; check the routes and the firewall (UDP ports %u here and %u there)",
	       peer.bytes, reasons, ntohs(channel->link->engine->port),
	       ntohs(channel_address(channel)->identity.port));
	channel_doom(channel, -EHOSTUNREACH);
}

void handshake_fail_to_match(struct channel *channel, int error)
{
	if (error == -ENOMEM)
		channel_doom(channel, error);
	else
		handshake_fail(channel, strerror(-error));
}

static const char *explain(int error)
{
	if (error == -EADDRINUSE)
		return "that address is also ours";
	if (error == -ENETUNREACH)
		return "no route";
	return error ? strerror(-error) : "no answer";
}

static bool address_omits_some(const struct link *link)
{
	struct vicqp_ip ips[MAX_CANDIDATES];

	return address_candidates(&link->address, NULL, ips) < link->interface_count;
}

static COLD void give_up_unanswered(struct channel *channel)
{
	const struct handshake *handshake = channel->handshake;
	struct link *link = channel->link;
	struct text reasons;

	text_init(&reasons);
	for (unsigned int i = 0; i < handshake->candidate_count; i++) {
		const struct candidate *candidate = &handshake->candidates[i];
		struct vicqp_path path = { .remote = candidate->ip };
		struct route route;

		text_add(&reasons, "%s", i ? "; " : "");
		if (!link->engine->ops->route(link->engine, &path, &route))
			text_add(&reasons, "%s %s", link_device_name(link, route.ifindex),
				 ip_format(&route.local).bytes);
		else
			text_add(&reasons, "any interface");
		text_add(&reasons, " -> %s: %s", ip_format(&candidate->ip).bytes,
			 explain(candidate->error));
	}
	if (!handshake->candidate_count)
		text_add(&reasons, "its host has no usable interface but loopback");
	else if (address_omits_some(link))
		text_add(
			&reasons,
			"; only the likeliest addresses were tried, so name the right interface in VICQP_IF_INCLUDE");
	handshake_fail(channel, reasons.bytes);
}

/* A peer of this host has a path, so its silence is for the liveness check to judge. */
static void check_deadline(struct channel *channel)
{
	const struct handshake *handshake = channel->handshake;
	uint64_t timeout = channel->link->timeout;

	if (channel->best || channel_is_local(channel))
		return;
	/* A pass over the pairs gets time to finish, so that each has its verdict. */
	if (leader_knows_all(handshake->pairing) && handshake->is_heard &&
	    handshake->waited >=
		    (leader_has_tried_all(handshake->pairing) ? 1 : 2) * FRUITLESS_PROBING_LIMIT)
		leader_give_up(channel);
	else if (!handshake->has_contact && timeout &&
		 handshake->waited >= max_u64(UNANSWERED_LIMIT, timeout / 10))
		give_up_unanswered(channel);
}

uint64_t handshake_tick(struct channel *channel)
{
	struct handshake *handshake = channel->handshake;
	enum leader_state state = LEADER_WAITING;
	uint64_t now = channel->link->now, interval;
	bool is_brisk;

	if (now < handshake->next_round)
		return handshake->next_round;
	check_deadline(channel);
	if (channel->error)
		return NEVER;
	handshake->rounds++;
	if (leader_knows_all(handshake->pairing))
		state = leader_round(channel, handshake->is_heard);
	if (state == LEADER_DONE) {
		handshake_free(channel);
		return NEVER;
	}
	if (state == LEADER_PROBING || !channel->best)
		send_hellos(channel);

	handshake->unheard_rounds = handshake->is_heard ? 0 : handshake->unheard_rounds + 1;
	is_brisk = state == LEADER_PROBING && handshake->unheard_rounds <= ROUNDS_OF_PLAIN_LOSS;
	interval = min_u64(FIRST_INTERVAL << min_u32(handshake->rounds, 16),
			   is_brisk ? LONGEST_PROBING_INTERVAL : LONGEST_INTERVAL);
	handshake->is_heard = false;
	handshake->is_called = false;
	handshake->waited += interval;
	handshake->next_round = now + interval;
	return handshake->next_round;
}

static void note_refused_hello(struct channel *channel, const struct vicqp_ip *called)
{
	struct handshake *handshake = channel->handshake;
	bool is_all_refused = true;

	for (unsigned int i = 0; i < handshake->candidate_count; i++) {
		struct candidate *candidate = &handshake->candidates[i];

		if (ip_equal(&candidate->ip, called))
			candidate->error = -ECONNREFUSED;
		is_all_refused &= candidate->error != 0;
	}
	/* Behind a router, a private address of the peer may belong to some other machine. */
	if (is_all_refused || is_on_our_subnet(channel->link, called))
		channel_note_refusal(channel, handshake->candidate_count == 1);
}

void handshake_fault(struct channel *channel, const struct fault *fault)
{
	const uint8_t kind = fault->quoted[0];

	if ((kind & PACKET_KIND_MASK) == PACKET_PROBE)
		leader_fault(channel, fault);
	if (fault->error != -ECONNREFUSED)
		return;
	/* A host sends one error a second, and the first packet of each round may draw them all. */
	if (kind == PACKET_HELLO)
		note_refused_hello(channel, &fault->path.remote);
	else if (channel->handshake->has_contact)
		channel_note_refusal(channel, false);
}

static void connect_loopback(struct channel *channel, const struct vicqp_path *path)
{
	struct engine *engine = channel->link->engine;
	struct rail_plan plan = { .path = *path };
	struct route route;
	int error = engine->ops->route(engine, path, &route);

	if (!error)
		error = engine->ops->add_endpoint(engine, path, &plan.endpoint);
	if (error) {
		channel_doom(channel, error == -ENOMEM ? error : -EHOSTUNREACH);
		return;
	}
	plan.mtu = route.mtu;
	rails_install(channel, &plan, 1, NO_MATCH);
	handshake_free(channel);
}

static struct channel *greeted_channel(struct link *link, const struct control *control)
{
	const struct wire_hello *hello = control->body;
	struct channel *channel;
	uint32_t peer;

	if (control->size < offsetof(struct wire_hello, interfaces) ||
	    !identity_equal(&hello->address.identity, &control->parties.from) ||
	    link_add_peer(link, &hello->address, NO_RANK, &peer)) {
		link->counters.dropped_malformed++;
		return NULL;
	}
	channel = link->peers[peer].channel;
	if (link->is_closing && (!channel || channel->error)) {
		goodbye_send(link, &control->parties.from, &control->source, channel);
		return NULL;
	}
	if (!channel) {
		channel = channel_create(link, peer);
		if (channel && create(channel))
			channel_doom(channel, -ENOMEM);
	}
	return channel && !channel->error ? channel : NULL;
}

static void receive_greeting(struct link *link, const struct control *control)
{
	struct channel *channel = greeted_channel(link, control);
	const struct wire_hello *hello = control->body;
	struct handshake *handshake;

	if (!channel)
		return;
	channel->is_heard = true;
	if (control->kind == PACKET_HELLO)
		send_welcome(channel, control);
	handshake = channel->handshake;
	if (!handshake)
		return;
	memcpy(channel->host_name, hello->host_name, sizeof(channel->host_name) - 1);
	if (!channel->best)
		channel_set_peer_window(channel, le32toh(hello->window));
	if (control->kind == PACKET_HELLO) {
		handshake->is_called = true;
		handshake->caller = control->source;
	} else {
		handshake->is_heard = true;
		handshake->has_contact = true;
		handshake->contact = control->source;
		handshake->contact.remote = hello->called;
		set_origin(link, &handshake->contact, hello->origin, hello->flags & HELLO_PINNED);
	}
	if (channel_is_local(channel))
		connect_loopback(channel, &control->source);
	else if (channel_is_leader(channel))
		leader_learn(channel, hello->interfaces, hello->interface_first,
			     (uint32_t)((control->size - offsetof(struct wire_hello, interfaces)) /
					sizeof(*hello->interfaces)),
			     hello->interface_total);
}

void handshake_receive(struct link *link, const struct control *control, struct channel *channel)
{
	if (control->kind == PACKET_HELLO || control->kind == PACKET_WELCOME) {
		receive_greeting(link, control);
	} else if (!channel || channel->error || channel_is_local(channel)) {
		link->counters.dropped_stray += control->kind != PACKET_KNOCK;
	} else if (control->kind == PACKET_KNOCK) {
		if (channel->handshake)
			channel->handshake->caller = control->source;
	} else if (channel_is_leader(channel)) {
		leader_receive(channel, control);
	} else {
		follower_receive(channel, control);
	}
}

static void knock(struct link *link, const struct wire_address *address)
{
	struct vicqp_ip ips[MAX_CANDIDATES];
	unsigned int count = address_candidates(address, link->engine, ips);
	struct vicqp_path path;

	for (unsigned int i = 0; i < count; i++) {
		for (uint32_t step = 0;
		     next_path(link, &ips[i], address->identity.port, &step, &path);)
			control_send(link, &address->identity, &path, PACKET_KNOCK, NULL, 0, 0);
	}
}

void handshake_knock(struct link *link)
{
	if (!address_omits_some(link) || link->now < link->next_knock)
		return;
	for (unsigned int knocks = 0; knocks < KNOCKS_PER_CHECK;) {
		const struct peer *peer;

		if (link->knock_cursor == link->peer_count) {
			link->knock_cursor = 0;
			link->next_knock = link->now + KNOCK_PERIOD;
			return;
		}
		peer = &link->peers[link->knock_cursor++];
		if (!peer->channel &&
		    !identity_same_host(&peer->address.identity, &link->address.identity)) {
			knock(link, &peer->address);
			knocks++;
		}
	}
}
