// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* The outcome of matching, for people. */
#include "engine/matching.h"
#include "link/pairing.h"

const char *verdict_text(uint8_t verdict)
{
	static const char *const texts[VICQP_VERDICT_COUNT] = {
		[VICQP_VERDICT_NONE] = "not tried",
		[VICQP_VERDICT_WORKS] = "works",
		[VICQP_VERDICT_UNPROVEN] = "not tried",
		[VICQP_VERDICT_NO_ROUTE] = "no route",
		[VICQP_VERDICT_NO_ROUTE_BACK] = "no route back",
		[VICQP_VERDICT_SILENT] = "no answer",
		[VICQP_VERDICT_REFUSED] = "rejected or unreachable",
		[VICQP_VERDICT_SHARED_ADDRESS] = "an address is on both hosts",
		[VICQP_VERDICT_DOWN] = "link down",
		[VICQP_VERDICT_OTHER_FAMILY] = "different kinds of address",
		[VICQP_VERDICT_ROUTED] = "routed, and a pair shares a subnet",
	};

	return verdict < VICQP_VERDICT_COUNT ? texts[verdict] : "unknown";
}

void pair_describe(const struct channel *channel, uint32_t pair, struct text *text)
{
	const struct vicqp_interface *local = pair_local(channel, pair);
	const struct vicqp_interface *remote = pair_remote(channel, pair);

	text_add(text, "%s %s -> %s %s", local->name, ip_format(&local->address).bytes,
		 remote->name, ip_format(&remote->address).bytes);
}

/* The weights, with the solver's own verdicts added to ours. NULL if out of memory. */
static struct vicqp_weight *weigh(const struct channel *channel)
{
	const struct pairing *pairing = channel->handshake->pairing;
	struct vicqp_match_problem problem = pairing_problem(channel, pairing->verdicts);
	struct vicqp_claim claims[VICQP_MAX_MATCH_DEVICES];
	struct vicqp_weight *table =
		calloc((size_t)pairing->local_count * pairing->remote_count + 1, sizeof(*table));

	if (table && engine_solve(&problem, table, claims) < 0) {
		free(table);
		return NULL;
	}
	return table;
}

void pairing_describe_failure(const struct channel *channel, struct text *text)
{
	const struct pairing *pairing = channel->handshake->pairing;
	uint32_t count = pairing->local_count * pairing->remote_count, left_out = 0;
	struct vicqp_weight *table = weigh(channel);

	if (!count)
		text_add(text, "one of the hosts has no usable interface but loopback");
	for (uint32_t turn = 0; table && turn < 2 * count; turn++) {
		uint32_t pair = turn % count;
		bool was_tried = pairing->pairs[pair].misses || pairing->pairs[pair].is_on_trial;
		uint8_t verdict = table[pair].verdict;

		if (was_tried != (turn < count))
			continue;
		if (text->length > sizeof(text->bytes) - 256) {
			left_out++;
			continue;
		}
		if (was_tried && verdict == VICQP_VERDICT_NONE)
			verdict = VICQP_VERDICT_SILENT;
		text_add(text, "%s", text->length ? "; " : "");
		pair_describe(channel, pair, text);
		text_add(text, ": %s", verdict_text(verdict));
	}
	if (left_out)
		text_add(text, "; and %u more pairs", left_out);
	free(table);
}

void pairing_publish(const struct channel *channel)
{
	const struct link_observer *observer = channel->link->observer;
	const struct pairing *pairing = channel->handshake->pairing;
	struct vicqp_weight *table = observer ? weigh(channel) : NULL;

	if (table)
		observer->matched(observer->context, channel,
				  &(struct match_outcome){ .local = channel->link->interfaces,
							   .remote = pairing->remote,
							   .local_count = pairing->local_count,
							   .remote_count = pairing->remote_count,
							   .table = table,
							   .rails = pairing->rails,
							   .rail_count = pairing->rail_count });
	free(table);
}
