// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* Checked messages and streams of them, for scenarios that are written out by hand. */
#include "sim.h"

#define PATTERN_SHIFTS 65521
#define PASS_TAG 0x7a55

const uint8_t *message_contents(uint64_t data)
{
	static uint32_t pattern[(LARGEST_MESSAGE + PATTERN_SHIFTS) / 4 + 1];

	if (!pattern[0]) {
		for (size_t i = 0; i < ARRAY_SIZE(pattern); i++)
			pattern[i] = hash_pair(i, 1);
	}
	return (const uint8_t *)pattern + data * 7919 % PATTERN_SHIFTS;
}

static void start_send(struct request *send, struct node *from, struct node *to,
		       struct envelope envelope)
{
	CHECK(envelope.size <= LARGEST_MESSAGE);
	envelope.peer = node_peer(from, to);
	*send = (struct request){ .envelope = envelope,
				  .buffer = (void *)message_contents(envelope.data) };
	port_send(from->port, send);
}

struct request *message_send(struct node *from, struct node *to, uint64_t tag, uint64_t size)
{
	struct request *send = sim_allocate(sizeof(*send));

	start_send(send, from, to, (struct envelope){ .tag = tag, .data = draw(), .size = size });
	node_wake(from, sim.now);
	return send;
}

static void start_receive(struct request *receive, struct node *to, struct node *from, uint64_t tag)
{
	receive->envelope.tag = tag;
	receive->envelope.peer = from ? node_peer(to, from) : ANY_PEER;
	port_receive(to->port, receive);
}

static void give_buffer(struct request *receive, uint64_t size)
{
	receive->buffer = sim_allocate(size);
	receive->capacity = size;
}

struct request *message_receive(struct node *to, struct node *from, uint64_t tag, uint64_t size)
{
	struct request *receive = sim_allocate(sizeof(*receive));

	give_buffer(receive, size);
	start_receive(receive, to, from, tag);
	node_wake(to, sim.now);
	return receive;
}

void message_check(const struct request *receive)
{
	CHECK(receive->done);
	CHECK_THAT(receive->error, ==, 0);
	CHECK_THAT(receive->envelope.size, ==, receive->capacity);
	CHECK(!memcmp(receive->buffer, message_contents(receive->envelope.data),
		      receive->capacity));
}

uint64_t message_pass(struct node *from, struct node *to, uint64_t size)
{
	const uint64_t start = sim.now;
	struct request *receive = message_receive(to, NULL, PASS_TAG, size);
	struct request *send = message_send(from, to, PASS_TAG, size);

	SIM_AWAIT(send->done && (receive->done || send->error), 30 * SECOND);
	CHECK_THAT(send->error, ==, 0);
	message_check(receive);
	return sim.now - start;
}

/* Tells apart the streams of one pair of nodes. */
static uint64_t stream_tag(const struct stream *stream)
{
	return stream->size;
}

static bool feed(struct stream *stream)
{
	struct request *send = &stream->sends[stream->sent % ARRAY_SIZE(stream->sends)];

	if (stream->sent >= ARRAY_SIZE(stream->sends) && !send->done)
		return false;
	CHECK_THAT(send->error, ==, 0);
	start_send(send, stream->from, stream->to,
		   (struct envelope){ .tag = stream_tag(stream),
				      .data = stream->sent++,
				      .size = stream->size });
	return true;
}

static bool drain(struct stream *stream)
{
	struct request *receive =
		&stream->receives[stream->received % ARRAY_SIZE(stream->receives)];

	if (!receive->done)
		return false;
	message_check(receive);
	CHECK_THAT(receive->envelope.data, ==, stream->received++);
	start_receive(receive, stream->to, stream->from, stream_tag(stream));
	return true;
}

struct membership {
	struct stream *stream;
	bool (*serve)(struct stream *stream);
	struct membership *next;
};

static bool serve_streams(struct node *node)
{
	bool has_acted = false;

	for (const struct membership *member = node->context; member; member = member->next)
		has_acted |= member->serve(member->stream);
	return has_acted;
}

static void join(struct node *node, struct stream *stream, bool (*serve)(struct stream *stream))
{
	struct membership *member = sim_allocate(sizeof(*member));

	*member = (struct membership){ stream, serve, node->context };
	node->context = member;
	node->program = serve_streams;
	node_wake(node, sim.now);
}

struct stream *stream_start(struct node *from, struct node *to, uint64_t size)
{
	struct stream *stream = sim_allocate(sizeof(*stream));

	*stream = (struct stream){ .from = from, .to = to, .size = size };
	for (size_t i = 0; i < ARRAY_SIZE(stream->receives); i++) {
		give_buffer(&stream->receives[i], size);
		start_receive(&stream->receives[i], to, from, stream_tag(stream));
	}
	join(from, stream, feed);
	join(to, stream, drain);
	return stream;
}

uint64_t stream_bytes(const struct stream *stream)
{
	const struct channel *channel = node_channel(stream->to, stream->from);

	return channel->in[STREAM_ORDERED].received.front + channel->in[STREAM_BULK].received.front;
}
