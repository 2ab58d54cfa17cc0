// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* A port's lifetime. */
#include <errno.h>
#include <limits.h>
#include <poll.h>
#include <unistd.h>

#include "link/address.h"
#include "link/internal.h"
#include "msg/remote_internal.h"

int port_create(struct link_options *options, const struct settings *settings, struct port **result)
{
	struct port *port = calloc(1, sizeof(*port));
	int error;

	if (!port)
		return -ENOMEM;
	port->settings = *settings;
	port->deputy.timer = -1;
	port->unreported_crash = ANY_PEER;
	posted_init(&port->posted);
	list_init(&port->landing);
	list_init(&port->open_node);
	flow_init(port);
	options->client = &session_client;
	options->settings = settings;
	error = link_open(&port->link, options);
	if (error) {
		free(port);
		return error;
	}
	*result = port;
	return 0;
}

static int finalize_engine(struct port *port)
{
	struct vicqp_crcp_call call = call_of_peer(port, VICQP_CRCP_TRANSPORT_FINALIZE, ANY_PEER);

	if (hooks_pre(port, &call))
		port->link.engine->ops->close(port->link.engine);
	return hooks_post(port, &call);
}

int port_destroy(struct port *port)
{
	int error;

	fork_unwatch(port);
	stats_close(&port->stats);
	remote_close(port);
	for (uint32_t number = 1; port->is_hooked && number <= port->unexpected.numbers_used;
	     number++)
		hooked_free(port, unexpected_by_number(&port->unexpected, number));
	link_close(&port->link);
	error = finalize_engine(port);
	if (port->hooks.component.finalize)
		error = port->hooks.component.finalize(port->hooks.state) ?: error;
	error = port->undelivered_error ?: error;
	posted_destroy(&port->posted);
	unexpected_destroy(&port->unexpected);
	free(port->offers);
	free(port);
	return error;
}

static void announce(const struct port *port, const struct text *declined)
{
	struct vicqp_ip candidates[MAX_CANDIDATES];
	unsigned int count = address_candidates(&port->link.address, NULL, candidates);
	struct text text;

	text_init(&text);
	for (unsigned int i = 0; i < count; i++)
		text_add(&text, " %s", ip_format(&candidates[i]).bytes);
	if (!count)
		text_add(&text, " loopback");
	if (declined->length)
		text_add(&text, " (not %s)", declined->bytes);
	report(port->link.rank, "engine %s, UDP port %u on%s", port->link.engine->name,
	       ntohs(port->link.engine->port), text.bytes);
}

int port_open_engine(const struct settings *settings, int rank, struct engine **engine,
		     struct text *declined)
{
	int error = engine_open(settings, engine, declined);

	if (error && settings->engine[0])
		report(rank, "VICQP_ENGINE=%s cannot be met: %s", settings->engine,
		       declined->bytes);
	else if (error)
		report(rank, "no engine works: %s", declined->bytes);
	return error;
}

static int enable(struct port *port)
{
	struct vicqp_crcp_call call = call_of_peer(port, VICQP_CRCP_ENABLE, ANY_PEER);
	int error = fork_watch(port);

	if (!error) {
		lock_take(&port->lock);
		if (hooks_pre(port, &call))
			call.result = deputy_start(port);
		error = hooks_post(port, &call);
		lock_give(&port->lock);
	}
	if (error)
		report(port->link.rank, "cannot start the background thread: %s", strerror(-error));
	return error;
}

static int attach_hooks(struct port *port, hooks_chooser *choose)
{
	int error = choose(&port->settings, launched_rank(&port->link), &port->hooks);

	port->is_hooked = port->hooks.component.ops;
	port->has_detours = port->is_hooked;
	return error;
}

int port_open(int rank, hooks_chooser *choose, struct port **result)
{
	char host_name[HOST_NAME_MAX + 1] = "";
	struct link_options options = { .rank = rank, .host_name = host_name };
	struct settings settings;
	struct text declined;
	struct port *port;
	int error = settings_read(&settings, rank);

	settings_report_slips(rank);
	gethostname(host_name, sizeof(host_name) - 1);
	text_init(&declined);
	if (!error)
		error = port_open_engine(&settings, rank, &options.engine, &declined);
	if (error)
		return error;
	error = identity_create(&options.identity);
	if (error) {
		report(rank, "cannot identify this host: %s; is /proc mounted?", strerror(-error));
		goto close_engine;
	}
	error = port_create(&options, &settings, &port);
	if (error) {
		if (error != -EINVAL)
			report(rank, "cannot open a port: %s", strerror(-error));
		goto close_engine;
	}
	error = stats_open(&port->stats, &port->link);
	if (error && settings.verbose)
		report(rank, "vicqp stat will not show this process: %s", strerror(-error));
	error = choose ? attach_hooks(port, choose) : 0;
	error = error ?: enable(port);
	if (error) {
		port_destroy(port);
		return error;
	}
	if (settings.verbose)
		announce(port, &declined);
	*result = port;
	return 0;

close_engine:
	options.engine->ops->close(options.engine);
	return error;
}

bool port_drain(struct port *port)
{
	if (!port->link.is_closing)
		receive_stop(port);
	port->link.is_closing = true;
	link_serve(&port->link);
	return !link_leave(&port->link);
}

static bool drain_between_forks(struct port *port)
{
	bool is_drained;

	lock_take(&port->lock);
	is_drained = port_drain(port);
	lock_give(&port->lock);
	return is_drained;
}

static void take_leave(struct port *port)
{
	struct engine *engine = port->link.engine;
	struct pollfd fds[] = { { engine->arrival_fd, POLLIN, 0 },
				{ engine->fault_fd, 0, 0 },
				{ port->link.shm_fd, POLLIN, 0 } };

	while (!drain_between_forks(port)) {
		if (poll(fds, ARRAY_SIZE(fds), 1) > 0 && fds[1].revents)
			engine->has_faults = true;
	}
}

int port_close(struct port *port)
{
	struct vicqp_crcp_call call = call_of_peer(port, VICQP_CRCP_DEL_PROCS, ANY_PEER);

	if (port_is_inherited(port))
		return 0;
	deputy_stop(port);
	if (hooks_pre(port, &call))
		take_leave(port);
	hooks_post(port, &call);
	return port_destroy(port) ?: call.result;
}

const struct settings *port_settings(const struct port *port)
{
	return &port->settings;
}

void port_address(const struct port *port, uint8_t address[PORT_ADDRESS_SIZE])
{
	memcpy(address, &port->link.address, PORT_ADDRESS_SIZE);
}

static int add_peer(struct port *port, const uint8_t address[PORT_ADDRESS_SIZE], int rank,
		    uint32_t *peer)
{
	int error = link_add_peer(&port->link, (const void *)address, rank, peer);

	if (error == -EINVAL)
		report(port->link.rank,
		       "a peer's address is not of wire version %d; does every host have the same vicqp?",
		       WIRE_VERSION);
	else if (error == -EPROTONOSUPPORT)
		report(port->link.rank,
		       "the verbs engine cannot talk to the others; set VICQP_ENGINE=verbs on every rank or on none");
	return error;
}

int port_reserve_peers(struct port *port, uint32_t more)
{
	return link_reserve_peers(&port->link, more);
}

void port_cut_off(struct port *port, uint32_t peer)
{
	struct channel *channel = port->link.peers[peer].channel;

	port->link.peers[peer].is_cut_off = true;
	if (channel) {
		channel_doom(channel, -ENOMEM);
		link_flush(&port->link);
	}
}

static int make_unreachable(struct port *port, uint32_t peer)
{
	struct channel *channel =
		port->link.peers[peer].channel ?: channel_create(&port->link, peer);

	if (!channel)
		return -ENOMEM;
	channel_doom(channel, -EHOSTUNREACH);
	link_flush(&port->link);
	return 0;
}

int port_add_peer(struct port *port, const uint8_t address[PORT_ADDRESS_SIZE], int rank,
		  uint32_t *peer)
{
	struct vicqp_crcp_call call = call_of_peer(port, VICQP_CRCP_ADD_PROCS, ANY_PEER);
	bool proceeds;

	call.rank = rank;
	proceeds = hooks_pre(port, &call);
	call.result = call.result ?: add_peer(port, address, rank, peer);
	if (!call.result) {
		call.peer = (int)*peer;
		call.result = proceeds ? 0 : make_unreachable(port, *peer);
	}
	return hooks_post(port, &call);
}

uint64_t port_peer_host(const struct port *port, uint32_t peer)
{
	const struct wire_identity *identity = &port->link.peers[peer].address.identity;
	uint64_t host = 0;

	memcpy(&host, identity->host, sizeof(identity->host));
	return le64toh(host);
}
