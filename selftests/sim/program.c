// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/*
 * Random programs. Every message is planned beforehand, and its envelope's data is its number, so
 * whatever a receive gives can be checked. A node closes, with no barrier, once it has done its
 * part.
 */
#include <errno.h>

#include "sim.h"

#define MOST_NODES 8
#define MOST_RECEIVES 48
#define GUARD_BYTE 0xa5
#define GUARD_SIZE 16

struct plan {
	struct actor *from;
	struct actor *to;
	struct envelope envelope; /* as the receiver sees it */
	struct request send;
	bool is_started;
	bool is_pending; /* @send is the port's */
	bool is_settled; /* received, or known never to come */
	uint64_t taker; /* the serial of the receive or claim that matched it */
	struct envelope wanted; /* by that */
	uint64_t ignore;
};

struct receive {
	struct request request;
	struct envelope wanted;
	uint64_t serial; /* 0 while the slot is free */
	uint64_t cancel_at;
	struct message *claim; /* that is yet to be received */
	struct plan *plan; /* once matched */
};

struct actor {
	struct node *node;
	uint32_t peers[MOST_NODES];
	struct receive receives[MOST_RECEIVES];
	unsigned int receive_count;
	struct plan *next_send;
	struct plan *oldest_send;
	uint64_t receives_from;
	uint64_t departs_at;
	bool is_early; /* it has left before it had done its part */
};

static struct program {
	struct program_options options;
	struct actor *actors;
	unsigned int actor_count;
	struct plan *plans;
	struct plan *plans_end;
	uint64_t serial;
	uint64_t tag_bits;
} program;

#define for_each_plan(plan) \
	for (struct plan *plan = program.plans; plan < program.plans_end; plan++)

static bool fits(const struct envelope *wanted, uint64_t ignore, const struct plan *plan)
{
	return (wanted->tag | ignore) == (plan->envelope.tag | ignore) &&
	       (wanted->peer == ANY_PEER || wanted->peer == plan->envelope.peer);
}

static bool is_gone(const struct actor *actor)
{
	return actor->node->state != NODE_RUNNING;
}

static struct actor *actor_of(const struct actor *self, uint32_t peer)
{
	for (unsigned int i = 0; i < program.actor_count; i++) {
		if (self->peers[i] == peer)
			return &program.actors[i];
	}
	FAIL_SEED("no peer has number %u", peer);
}

static void check_peer_error(int error, const struct actor *culprit)
{
	if (!is_gone(culprit))
		FAIL_SEED("error %d for rank %d, which runs", error, culprit->node->rank);
	if (error != -ECONNRESET)
		CHECK((error == -ETIMEDOUT || error == -EHOSTUNREACH) &&
		      (culprit->node->host->drops_icmp || program.options.may_lose_goodbyes));
}

static struct plan *plan_of(const struct actor *self, const struct envelope *seen)
{
	struct plan *plan = &program.plans[seen->data - 1];

	CHECK(seen->data && seen->data <= (uint64_t)(program.plans_end - program.plans));
	CHECK(plan->to == self && plan->is_started && !plan->taker);
	CHECK(seen->tag == plan->envelope.tag && seen->size == plan->envelope.size);
	CHECK(seen->peer == plan->envelope.peer);
	CHECK(seen->flags == (plan->envelope.flags & REQUEST_HAS_DATA));
	return plan;
}

static void note_match(struct actor *self, struct receive *receive, const struct envelope *seen)
{
	struct plan *plan = plan_of(self, seen);

	CHECK(fits(&receive->wanted, receive->request.ignore, plan));
	for (unsigned int i = 0; i < self->receive_count; i++) {
		const struct receive *other = &self->receives[i];

		if (other->serial && other->serial < receive->serial &&
		    other->request.state == STATE_POSTED)
			CHECK(!fits(&other->wanted, other->request.ignore, plan));
	}
	receive->plan = plan;
	plan->taker = receive->serial;
	plan->wanted = receive->wanted;
	plan->ignore = receive->request.ignore;
}

static void note_matches(struct actor *self)
{
	for (unsigned int i = 0; i < self->receive_count; i++) {
		struct receive *receive = &self->receives[i];

		if (receive->serial && !receive->plan && receive->request.envelope.data)
			note_match(self, receive, &receive->request.envelope);
	}
}

/* A receive or a probe has failed with nothing matched. */
static void check_vain_wait(struct actor *self, const struct receive *receive, uint32_t peer,
			    int error)
{
	const struct actor *culprit = actor_of(self, peer);
	bool is_clean = culprit->node->state != NODE_DEAD;

	check_peer_error(error, culprit);
	if (receive->wanted.peer == ANY_PEER) {
		CHECK(!is_clean || program.options.may_lose_goodbyes);
		return;
	}
	CHECK_THAT(peer, ==, receive->wanted.peer);
	for_each_plan(plan) {
		if (plan->to != self || plan->taker ||
		    !fits(&receive->wanted, receive->request.ignore, plan))
			continue;
		/* Closing delivers all that was sent. */
		CHECK(!is_clean || !plan->is_started);
		plan->is_settled = true;
	}
}

static void check_received(struct actor *self, const struct receive *receive)
{
	const struct request *request = &receive->request;
	const uint64_t size = min_u64(request->envelope.size, request->capacity);
	const uint8_t *bytes = request->buffer;

	for (uint64_t i = size; i < min_u64(size + 4096, request->capacity + GUARD_SIZE); i++)
		CHECK(bytes[i] == GUARD_BYTE);
	if (!receive->plan) {
		if (request->error != -ECANCELED)
			check_vain_wait(self, receive, request->envelope.peer, request->error);
		return;
	}
	receive->plan->is_settled = true;
	if (request->error && request->error != -EMSGSIZE) {
		check_peer_error(request->error, receive->plan->from);
		CHECK(receive->plan->from->node->state == NODE_DEAD);
		return;
	}
	CHECK_THAT(request->error, ==, size < request->envelope.size ? -EMSGSIZE : 0);
	CHECK(!memcmp(bytes, message_contents(request->envelope.data), size));
}

static bool is_awaited(const struct plan *plan, const struct actor *self)
{
	return plan->to == self && !plan->taker && !plan->is_settled;
}

static bool can_match(const struct actor *self, const struct receive *receive)
{
	for_each_plan(plan) {
		if (is_awaited(plan, self) && fits(&receive->wanted, receive->request.ignore, plan))
			return true;
	}
	return false;
}

static bool tend_receive(struct actor *self, struct receive *receive)
{
	struct request *request = &receive->request;

	if (receive->claim) {
		if (draw_chance(0.3)) {
			port_receive_claimed(self->node->port, request, receive->claim);
			receive->claim = NULL;
		}
		return true;
	}
	if (!request->done && sim.now >= receive->cancel_at) {
		receive->cancel_at = sim.now + 20 * MILLISECOND;
		/* A wait for one peer is sometimes kept up, so that its silence is noticed. */
		if (receive->wanted.peer == ANY_PEER || receive->serial % 2 ||
		    actor_of(self, receive->wanted.peer)->node->state == NODE_CLOSING ||
		    !can_match(self, receive))
			CHECK_THAT(port_cancel(self->node->port, request), ==, !receive->plan);
	}
	if (!request->done)
		return false;
	check_received(self, receive);
	free(request->buffer);
	*receive = (struct receive){ 0 };
	return true;
}

/* Mostly one of the first, as programs do. */
static struct plan *draw_awaited(const struct actor *self)
{
	uint64_t skipped = draw_magnitude(8);
	struct plan *found = NULL;

	for_each_plan(plan) {
		if (!is_awaited(plan, self))
			continue;
		found = plan;
		if (!skipped--)
			break;
	}
	return found;
}

/* Returns whether it has claimed a message. */
static bool probe(struct actor *self, struct receive *receive)
{
	struct message **claim = draw_chance(0.6) ? &receive->claim : NULL;
	struct envelope seen = receive->wanted;
	int error = port_probe(self->node->port, &seen, receive->request.ignore, claim);

	if (!error && claim)
		note_match(self, receive, &seen);
	else if (!error)
		CHECK(fits(&receive->wanted, receive->request.ignore, plan_of(self, &seen)));
	else if (error != -ENOMSG)
		check_vain_wait(self, receive, seen.peer, error);
	return receive->claim;
}

static bool start_receive(struct actor *self, struct receive *receive)
{
	const uint64_t ignores[] = { 0, 0, 0, UINT64_MAX, 1, 6, draw() };
	const struct plan *plan = draw_awaited(self);
	struct request *request = &receive->request;

	if (!plan)
		return false;
	receive->serial = ++program.serial;
	receive->cancel_at = sim.now + draw_magnitude(14) * MICROSECOND;
	receive->wanted.peer = draw_chance(0.3) ? ANY_PEER : plan->envelope.peer;
	request->ignore = DRAW_FROM(ignores);
	receive->wanted.tag = plan->envelope.tag ^ (draw() & request->ignore);
	request->envelope = receive->wanted;
	request->capacity = draw_chance(0.1) ? draw_between(0, plan->envelope.size) :
					       plan->envelope.size + draw_magnitude(17);
	request->buffer = malloc(request->capacity + GUARD_SIZE);
	CHECK(request->buffer);
	memset(request->buffer, GUARD_BYTE, request->capacity + GUARD_SIZE);
	if (!draw_chance(0.25) || !probe(self, receive))
		port_receive(self->node->port, request);
	note_matches(self);
	return true;
}

static void give_back(struct actor *self, struct plan *plan)
{
	/* Late duplicates carry what the program writes next; after an error nothing is promised.
	 */
	if (!plan->send.error)
		sim_engine_overwrite(self->node->engine, plan->send.buffer, plan->envelope.size);
	free(plan->send.buffer);
	plan->is_pending = false;
}

static bool tend_sends(struct actor *self)
{
	bool has_acted = false;

	while (self->oldest_send < self->next_send &&
	       (self->oldest_send->from != self || !self->oldest_send->is_pending))
		self->oldest_send++;
	for (struct plan *plan = self->oldest_send; plan < self->next_send; plan++) {
		if (plan->from != self || !plan->is_pending || !plan->send.done)
			continue;
		if (plan->send.error) {
			check_peer_error(plan->send.error, plan->to);
			CHECK(plan->to->is_early ||
			      (program.options.may_lose_goodbyes && plan->is_settled));
		} else if (plan->envelope.flags & REQUEST_SYNC) {
			note_matches(plan->to);
			CHECK(plan->taker);
		}
		give_back(self, plan);
		has_acted = true;
	}
	return has_acted;
}

static bool start_send(struct actor *self)
{
	struct request *send;
	struct plan *plan;

	while (self->next_send < program.plans_end && self->next_send->from != self)
		self->next_send++;
	plan = self->next_send;
	if (plan == program.plans_end)
		return false;
	send = &plan->send;
	*send = (struct request){ .envelope = plan->envelope,
				  .buffer = must_allocate(plan->envelope.size) };
	send->envelope.peer = self->peers[plan->to - program.actors];
	memcpy(send->buffer, message_contents(plan->envelope.data), plan->envelope.size);
	plan->is_started = true;
	if (plan->envelope.size > PORT_EAGER_LIMIT || (plan->envelope.flags & REQUEST_SYNC) ||
	    plan->envelope.data % 3) {
		port_send(self->node->port, send);
	} else {
		send->error = port_inject(self->node->port, &send->envelope, send->buffer);
		send->done = true;
	}
	if (send->error == -EAGAIN) {
		plan->is_started = false;
		free(send->buffer);
		return false;
	}
	plan->is_pending = true;
	self->next_send++;
	return true;
}

static bool has_done_its_part(const struct actor *self)
{
	if (self->oldest_send != program.plans_end)
		return false;
	for_each_plan(plan) {
		if (plan->to == self && !plan->is_settled)
			return false;
	}
	return true;
}

static bool act(struct node *node)
{
	struct actor *self = node->context;
	bool has_acted = false;

	CHECK_THAT(node->port->stored_bytes, <=,
		   sim.settings.unexpected_limit + program.actor_count * INITIAL_CREDIT);
	for (uint64_t burst = draw_magnitude(5); burst && start_send(self); burst--)
		has_acted = true;
	has_acted |= start_send(self);
	has_acted |= tend_sends(self);
	for (unsigned int i = 0; i < self->receive_count && sim.now >= self->receives_from; i++) {
		struct receive *receive = &self->receives[i];

		note_matches(self);
		if (receive->serial)
			has_acted |= tend_receive(self, receive) && !receive->serial;
		if (!receive->serial && start_receive(self, receive))
			has_acted |= receive->request.done;
		has_acted |= !!receive->claim;
	}
	note_matches(self);
	if (has_done_its_part(self)) {
		node_close(node);
	} else if (sim.now >= self->departs_at) {
		self->is_early = true;
		if (draw_chance(0.5))
			node_close(node);
		else
			node_kill(node);
		return true;
	} else if (has_acted && draw_chance(0.02)) {
		node_compute(node, draw_magnitude(14) * MICROSECOND);
	}
	return has_acted;
}

static uint64_t draw_size(unsigned int bits)
{
	const uint64_t packet = sim.mtu - 28 - PACKET_HEADER_SIZE;
	const uint64_t edges[] = { 4,	   FREE_SIZE, packet - RECORD_SIZE,
				   packet, 2048,      PORT_EAGER_LIMIT };

	return draw_chance(0.15) ? DRAW_FROM(edges) + draw_below(9) - 4 : draw_magnitude(bits);
}

static void draw_plans(void)
{
	static const struct {
		unsigned int most_messages;
		unsigned int size_bits;
	} mixes[] = { { 6, 18 }, { 60, 21 }, { 300, 17 }, { 600, 8 } };
	const uint64_t mix = draw_below(ARRAY_SIZE(mixes));
	const uint64_t count = draw_between(1, mixes[mix].most_messages);
	const bool is_incast = draw_chance(0.3), is_heavy = draw_chance(0.2);

	program.tag_bits = draw_chance(0.7) ? draw_magnitude(4) : draw();
	program.plans = sim_allocate(count * sizeof(struct plan));
	program.plans_end = program.plans + count;
	for_each_plan(plan) {
		uint64_t from = draw_below(program.actor_count);

		plan->from = &program.actors[from];
		plan->to = &program.actors[is_incast ? 0 : draw_below(program.actor_count)];
		plan->envelope = (struct envelope){
			.tag = draw() & program.tag_bits,
			.data = (uint64_t)(plan - program.plans) + 1,
			.size = is_heavy && count < 200 ? draw_between(0, PORT_EAGER_LIMIT) :
							  draw_size(mixes[mix].size_bits),
			.peer = plan->to->peers[from],
			.flags = (draw_chance(0.1) ? REQUEST_SYNC : 0) |
				 (draw_chance(0.5) ? REQUEST_HAS_DATA : 0),
		};
	}
}

static void cast(struct actor *actor, struct node *node, struct node *const *nodes)
{
	const uint64_t first = draw_below(program.actor_count);

	actor->node = node;
	for (uint64_t i = first; i < first + program.actor_count; i++)
		actor->peers[i % program.actor_count] =
			node_peer(node, nodes[i % program.actor_count]);
	actor->receive_count = 1 + (unsigned int)(draw_magnitude(6) % MOST_RECEIVES);
	actor->receives_from = sim.now + (draw_chance(0.3) ? draw_magnitude(15) * MICROSECOND : 0);
	actor->departs_at = NEVER;
	if (program.options.has_departures && draw_chance(0.4)) {
		actor->departs_at = sim.now + draw_magnitude(14) * MICROSECOND;
		node_wake(node, actor->departs_at);
	}
	node->context = actor;
	node->program = act;
}

static bool all_have_ended(void)
{
	for (unsigned int i = 0; i < program.actor_count; i++) {
		if (program.actors[i].node->port)
			return false;
	}
	return true;
}

/* No message may overtake an earlier one of its sender that its receive would have taken. */
static void check_order(const struct plan *plan)
{
	for (const struct plan *earlier = program.plans; earlier < plan; earlier++) {
		if (earlier->from == plan->from && earlier->to == plan->to &&
		    fits(&plan->wanted, plan->ignore, earlier) &&
		    !(earlier->send.error && !earlier->taker))
			CHECK(earlier->taker && earlier->taker < plan->taker);
	}
}

static void check_outcome(void)
{
	bool is_anyone_early = false;

	for (struct actor *actor = program.actors; actor < program.actors + program.actor_count;
	     actor++) {
		is_anyone_early |= actor->is_early;
		for (unsigned int i = 0; i < actor->receive_count; i++)
			free(actor->receives[i].request.buffer);
	}
	for_each_plan(plan) {
		if (plan->taker)
			check_order(plan);
		if (plan->is_pending)
			free(plan->send.buffer);
		if (is_anyone_early)
			continue;
		CHECK(plan->taker);
		/* A receiver that leaves during a partition takes its last acknowledgements along.
		 */
		CHECK(!plan->from->node->close_result || program.options.may_lose_goodbyes);
	}
}

void program_run(struct node *const *nodes, unsigned int count, struct program_options options)
{
	CHECK(count <= MOST_NODES);
	program = (struct program){ .options = options,
				    .actors = sim_allocate(count * sizeof(struct actor)),
				    .actor_count = count };
	for (unsigned int i = 0; i < count; i++)
		cast(&program.actors[i], nodes[i], nodes);
	draw_plans();
	for (unsigned int i = 0; i < count; i++) {
		program.actors[i].next_send = program.plans;
		program.actors[i].oldest_send = program.plans;
	}
	SIM_AWAIT(all_have_ended(), 300 * SECOND);
	check_outcome();
}
