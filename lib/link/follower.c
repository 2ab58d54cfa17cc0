// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* The follower's side of matching: it echoes probes, and takes the rails that it is told. */
#include <errno.h>

#include "kmod/match.h"
#include "link/handshake.h"

static void echo_probe(struct channel *channel, const struct control *control)
{
	struct link *link = channel->link;
	struct wire_probe echo;
	struct vicqp_path path;
	struct route route;
	struct vicqp_ip leader;
	int error;

	memcpy(&echo, control->body, sizeof(echo));
	if (echo.follower_index >= link->interface_count)
		return;
	leader = echo.leader;
	path = vicqp_match_path(&link->interfaces[echo.follower_index], &leader,
				channel_address(channel)->identity.port,
				echo.flags & VICQP_MATCH_UNPINNED);
	error = link->engine->ops->route(link->engine, &path, &route);
	if (!error) {
		/* An echo is never larger than its probe. */
		uint32_t size = min_u32(le16toh(echo.size), route.mtu);
		uint32_t arrived = ip_udp_overhead(&leader) + CONTROL_HEADER_SIZE + control->size;

		echo.verdict = VICQP_VERDICT_WORKS;
		echo.size = htole16((uint16_t)min_u32(size, arrived));
		echo.mtu = htole16((uint16_t)min_u32(route.mtu, UINT16_MAX));
		error = control_send(link, &control->parties.from, &path, PACKET_ECHO, &echo,
				     sizeof(echo), le16toh(echo.size));
	}
	if (!error || error == -EAGAIN || error == -ENOBUFS || error == -EMSGSIZE)
		return;
	echo.verdict = VICQP_VERDICT_NO_ROUTE_BACK;
	channel_send_control(channel,
			     channel->best		     ? &channel->best->path :
			     channel->handshake->has_contact ? &channel->handshake->contact :
							       &control->source,
			     PACKET_ECHO, &echo, sizeof(echo));
}

/* Has the engine match with only the leader's pairs eligible, which makes their endpoints. */
static int claim_rails(struct channel *channel, const struct wire_rails *list, uint32_t count)
{
	struct link *link = channel->link;
	__be16 port = channel_address(channel)->identity.port;
	uint8_t verdicts[VICQP_MAX_MATCH_DEVICES * VICQP_MAX_MATCH_DEVICES];
	struct vicqp_interface local[VICQP_MAX_MATCH_DEVICES], remote[VICQP_MAX_MATCH_DEVICES];
	struct vicqp_match_problem problem = {
		.local = local,
		.remote = remote,
		.verdicts = verdicts,
		.local_count = count,
		.remote_count = count,
		.flags = VICQP_MATCH_ROUTED_TOO | (list->flags & VICQP_MATCH_UNPINNED),
	};
	struct vicqp_claim claims[VICQP_MAX_MATCH_DEVICES];
	struct rail_plan plans[VICQP_MAX_MATCH_DEVICES];
	uint64_t numbers = 0;
	uint32_t match;
	int claimed;

	memset(verdicts, VICQP_VERDICT_UNPROVEN, (size_t)count * count);
	for (uint32_t i = 0; i < count; i++) {
		const struct wire_rail *rail = &list->rails[i];

		if (rail->follower_index >= link->interface_count ||
		    rail->number >= VICQP_MAX_MATCH_DEVICES || (numbers >> rail->number & 1))
			return -EPROTO;
		numbers |= UINT64_C(1) << rail->number;
		local[i] = link->interfaces[rail->follower_index];
		remote[i] = local[i];
		remote[i].address = rail->leader;
		remote[i].ifindex = 1U + rail->number;
		verdicts[i * count + i] = VICQP_VERDICT_WORKS;
		plans[i] = (struct rail_plan){
			.path = vicqp_match_path(&local[i], &remote[i].address, port,
						 problem.flags),
			.mtu = le16toh(rail->mtu),
			.number = rail->number,
		};
	}
	claimed = link->engine->ops->match(link->engine, &problem, port, claims, &match);
	if (claimed != (int)count) {
		if (claimed > 0)
			link->engine->ops->release(link->engine, match);
		return claimed < 0 ? claimed : -EPROTO;
	}
	for (uint32_t i = 0; i < count; i++)
		plans[claims[i].local].endpoint = claims[i].endpoint;
	rails_install(channel, plans, count, match);
	return 0;
}

static void take_rails(struct channel *channel, const struct control *control)
{
	const struct wire_rails *list = control->body;
	const uint32_t head = offsetof(struct wire_rails, rails);
	uint32_t count = (control->size - head) / sizeof(*list->rails);

	if (le32toh(list->generation) > channel->rails_generation) {
		int error = claim_rails(channel, list, count);

		if (error == -EPROTO)
			channel->link->counters.dropped_malformed++;
		else if (error && !channel->best)
			handshake_fail_to_match(channel, error);
		if (error || channel->error)
			return;
		channel->rails_generation = le32toh(list->generation);
		handshake_free(channel);
	}
	channel_send_control(channel, rails_path_back(channel, &control->source),
			     PACKET_RAILS_TAKEN, list, head);
}

static COLD void take_failure(struct channel *channel, const struct control *control)
{
	struct text reasons;

	text_init(&reasons);
	text_add(&reasons, "seen from there, %.*s", (int)control->size,
		 (const char *)control->body);
	handshake_fail(channel, reasons.bytes);
}

void follower_receive(struct channel *channel, const struct control *control)
{
	channel->is_heard = true;
	if (control->kind == PACKET_PROBE && control->size >= sizeof(struct wire_probe))
		echo_probe(channel, control);
	else if (control->kind == PACKET_RAILS && control->size <= sizeof(struct wire_rails) &&
		 control->size >= offsetof(struct wire_rails, rails[1]))
		take_rails(channel, control);
	else if (control->kind == PACKET_NO_PATH && !channel->best)
		take_failure(channel, control);
	else
		channel->link->counters.dropped_malformed++;
}
