// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/*
 * A rank first tells its parent whether it wants the segments, since a large send cannot be taken
 * back. An error, sent in place of a segment, ends the stream.
 */
#include "coll/pipeline.h"

#include "coll/tree.h"

/* In a chain each link carries the data once, but a long one takes too long to fill. */
#define LONGEST_CHAIN 16
#define MOST_CHILDREN 4
#define SEGMENTS_IN_FLIGHT 4
#define SEGMENTS_WANTED 16
#define SMALLEST_SEGMENT PORT_EAGER_LIMIT
#define LARGEST_SEGMENT (1 << 20)

struct pipeline {
	struct call *call;
	void *bytes;
	size_t size;
	size_t segment_size;
	size_t segments;
	int parent;
	int children[MOST_CHILDREN];
	int child_count;
	struct request receives[SEGMENTS_IN_FLIGHT];
	struct request sends[SEGMENTS_IN_FLIGHT][MOST_CHILDREN];
};

static enum shape shape_for_bandwidth(int count)
{
	return count <= LONGEST_CHAIN ? SHAPE_CHAIN : SHAPE_BINARY;
}

static void find_neighbours(struct pipeline *pipeline, int root)
{
	const struct vicqp_comm *comm = pipeline->call->comm;
	const struct tree trees[] = {
		tree_across_hosts(comm, root, shape_for_bandwidth(comm->host_count)),
		tree_within_host(comm, root, shape_for_bandwidth(comm->neighbour_count)),
	};

	pipeline->parent = tree_parent(&trees[trees[1].place != 0]);
	pipeline->child_count = 0;
	for (const struct tree *tree = trees; tree < trees + ARRAY_SIZE(trees); tree++) {
		for (int i = 0, child; (child = tree_child(tree, i)) != NO_RANK; i++)
			pipeline->children[pipeline->child_count++] = child;
	}
}

/* A child that declines has an error of its own to return, which spoils nothing here. */
static void drop_unwilling_children(struct pipeline *pipeline)
{
	int willing = 0;

	for (int i = 0; i < pipeline->child_count; i++) {
		struct call answer = *pipeline->call;

		answer.error = 0;
		call_receive(&answer, pipeline->children[i], NULL, 0);
		if (!answer.error)
			pipeline->children[willing++] = pipeline->children[i];
	}
	pipeline->child_count = willing;
}

static void *start_of(const struct pipeline *pipeline, size_t segment)
{
	return byte_at(pipeline->bytes, segment * pipeline->segment_size);
}

static size_t size_of(const struct pipeline *pipeline, size_t segment)
{
	return min_u64(pipeline->segment_size, pipeline->size - segment * pipeline->segment_size);
}

static void start_receive(struct pipeline *pipeline, size_t segment)
{
	call_start_receive(pipeline->call, &pipeline->receives[segment % SEGMENTS_IN_FLIGHT],
			   pipeline->parent, start_of(pipeline, segment),
			   size_of(pipeline, segment));
}

static void start_sends(struct pipeline *pipeline, size_t segment)
{
	for (int i = 0; i < pipeline->child_count; i++)
		call_start_send(pipeline->call, &pipeline->sends[segment % SEGMENTS_IN_FLIGHT][i],
				pipeline->children[i], start_of(pipeline, segment),
				size_of(pipeline, segment));
}

static void finish_sends(struct pipeline *pipeline, size_t segment)
{
	for (int i = 0; i < pipeline->child_count; i++)
		call_finish_send(pipeline->call, &pipeline->sends[segment % SEGMENTS_IN_FLIGHT][i]);
}

static void stream(struct pipeline *pipeline)
{
	size_t expected = pipeline->parent == NO_RANK ? 0 : pipeline->segments;
	size_t posted = 0, passed = 0, sent = 0;
	struct call *call = pipeline->call;

	for (; passed < pipeline->segments && !call->error; passed++) {
		while (posted < expected && posted - passed < SEGMENTS_IN_FLIGHT)
			start_receive(pipeline, posted++);
		if (!passed)
			drop_unwilling_children(pipeline);
		if (expected)
			call_finish_receive(call, &pipeline->receives[passed % SEGMENTS_IN_FLIGHT]);
		if (passed - sent == SEGMENTS_IN_FLIGHT)
			finish_sends(pipeline, sent++);
		start_sends(pipeline, passed);
	}
	for (size_t segment = passed; segment < posted; segment++) {
		struct request *receive = &pipeline->receives[segment % SEGMENTS_IN_FLIGHT];

		port_cancel(call->comm->job->port, receive);
		call_finish_receive(call, receive);
	}
	while (sent < passed)
		finish_sends(pipeline, sent++);
}

void pipeline_run(struct call *call, int root, void *bytes, size_t size)
{
	struct pipeline pipeline = { .call = call, .bytes = bytes, .size = size };

	if (!size)
		return;
	pipeline.segment_size =
		min_u64(max_u64(size / SEGMENTS_WANTED, SMALLEST_SEGMENT), LARGEST_SEGMENT);
	pipeline.segments = DIV_ROUND_UP(size, pipeline.segment_size);
	find_neighbours(&pipeline, root);
	if (pipeline.parent != NO_RANK)
		call_send(call, pipeline.parent, NULL, 0);
	if (!call->error) {
		stream(&pipeline);
		return;
	}
	/* A rank that did not learn the root's size cannot tell whether any answers will come. */
	if (call->signature != SIGNATURE_MASK)
		drop_unwilling_children(&pipeline);
	for (int i = 0; i < pipeline.child_count; i++)
		call_send(call, pipeline.children[i], NULL, 0);
}
