// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "probe.h"

#include <err.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>

static struct text answer;

struct engine *open_engine(void)
{
	struct settings settings;
	/* It lasts as long as the test, and this tells a leak check so. */
	static struct engine *engine;

	text_init(&answer);
	if (settings_read(&settings, 0) || engine_open(&settings, &engine, &answer))
		errx(1, "%s", answer.bytes);
	return engine;
}

void write_sysctl(const char *name, const char *value)
{
	char path[PATH_MAX];
	FILE *file;

	snprintf(path, sizeof(path), "/proc/sys/net/%s", name);
	file = fopen(path, "we");
	must(file && fputs(value, file) >= 0 && !fclose(file));
}

void quiet_namespace(void)
{
	namespace_create();
	write_sysctl("ipv6/conf/default/disable_ipv6", "1");
	write_sysctl("ipv4/igmp_link_local_mcast_reports", "0");
}

const char *route_to(struct engine *engine, const char *remote, const char *local, uint32_t ifindex)
{
	const struct vicqp_path path = { .local = parse_ip(local ?: "::"),
					 .remote = parse_ip(remote),
					 .ifindex = ifindex,
					 .port = htons(PORT_B) };
	struct route route;
	const int error = engine->ops->route(engine, &path, &route);

	if (error)
		return strerrorname_np(-error);
	text_init(&answer);
	text_add(&answer, "%s %u %u", ip_format(&route.local).bytes, route.ifindex, route.mtu);
	return answer.bytes;
}

const char *ranking(struct engine *engine)
{
	struct vicqp_interface *list;
	uint32_t count;

	must(!engine->ops->interfaces(engine, &list, &count));
	text_init(&answer);
	/* This stops at the first that is not usable, so all of those must come last. */
	for (uint32_t i = 0; i < count && vicqp_match_is_usable(&list[i]); i++)
		text_add(&answer, "%s%s", i ? " " : "", ip_format(&list[i].address).bytes);
	free(list);
	return answer.bytes;
}

struct vicqp_interface listed(struct engine *engine, const char *address)
{
	const struct vicqp_ip wanted = parse_ip(address);
	struct vicqp_interface *list, found = {};
	uint32_t count;

	must(!engine->ops->interfaces(engine, &list, &count));
	for (uint32_t i = 0; i < count; i++)
		if (ip_equal(&list[i].address, &wanted))
			found = list[i];
	free(list);
	return found;
}
