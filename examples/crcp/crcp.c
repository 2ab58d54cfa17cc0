// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/*
 * A component that meters a rank's sends, and refuses those past a quota. Each rank sends to the
 * next until it is refused. In a quiesce, that rank then finds all the messages without waiting.
 */
#include <err.h>
#include <errno.h>
#include <stdio.h>
#include <string.h>
#include <vicqp/crcp.h>

#define QUOTA 10000

struct meter {
	size_t messages;
	size_t bytes;
};

static int before_send(void *state, struct vicqp_crcp_call *call)
{
	const struct meter *meter = state;

	return meter->bytes + call->size > QUOTA ? -EDQUOT : VICQP_CRCP_PROCEED;
}

static void after_send(void *state, const struct vicqp_crcp_call *call)
{
	struct meter *meter = state;

	if (!call->result) {
		meter->messages++;
		meter->bytes += call->size;
	}
}

static void check(int error, const char *what)
{
	if (error)
		errx(1, "%s: %s", what, strerror(-error));
}

int main(void)
{
	struct meter meter = { 0 };
	const struct vicqp_crcp_component component = {
		.struct_size = sizeof(component),
		.name = "quota",
		.priority = 10,
		.ops = VICQP_CRCP_BIT(VICQP_CRCP_SEND),
		.context = &meter,
		.pre = before_send,
		.post = after_send,
	};
	struct vicqp_comm *world;
	char page[1000] = "";
	int rank, error = 0, found = 0;

	check(vicqp_crcp_register(&component), "register");
	check(vicqp_init(NULL, &world), "init");
	rank = vicqp_comm_rank(world);
	for (int i = 0; i < 20 && !error; i++)
		error = vicqp_send(world, page, sizeof(page), (rank + 1) % vicqp_comm_size(world),
				   0);
	check(error == -EDQUOT ? 0 : error, "send");

	check(vicqp_quiesce_start(world), "quiesce");
	for (; !vicqp_iprobe(world, VICQP_ANY_SOURCE, 0, NULL); found++)
		check(vicqp_recv(world, page, sizeof(page), VICQP_ANY_SOURCE, 0, NULL), "receive");
	check(vicqp_quiesce_end(world), "quiesce");

	printf("rank %d sent %zu messages within its quota, and found %d\n", rank, meter.messages,
	       found);
	check(vicqp_finalize(world), "finalize");
	return 0;
}
