// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/*
 * A forked child lets go of its parent's sockets: peers learn of a process's death from their
 * closing. A fork waits for each port's lock, so the child sees no descriptor half opened or
 * closed.
 */
#include <unistd.h>

#include "link/shm.h"
#include "msg/internal.h"

/* Taken before any port's lock. */
static pthread_mutex_t open_ports_lock = PTHREAD_MUTEX_INITIALIZER;
static struct list open_ports = { &open_ports, &open_ports };
static bool has_handlers;

static void hold_ports(void)
{
	pthread_mutex_lock(&open_ports_lock);
	list_for_each(node, &open_ports)
		lock_take(&container_of(node, struct port, open_node)->lock);
}

static void release_ports(void)
{
	list_for_each(node, &open_ports)
		lock_give(&container_of(node, struct port, open_node)->lock);
	pthread_mutex_unlock(&open_ports_lock);
}

static void disown_ports(void)
{
	release_ports();
	while (!list_empty(&open_ports)) {
		struct port *port = list_take(&open_ports, struct port, open_node);
		struct engine *engine = port->link.engine;

		/* In a new PID namespace, the child may have its parent's number. */
		port->owner = 0;
		engine->ops->disown(engine);
		if (port->link.shm)
			shm_disown(port->link.shm);
	}
}

int fork_watch(struct port *port)
{
	int error = 0;

	port->owner = getpid();
	pthread_mutex_lock(&open_ports_lock);
	if (!has_handlers)
		error = -pthread_atfork(hold_ports, release_ports, disown_ports);
	has_handlers = !error;
	if (!error)
		list_append(&open_ports, &port->open_node);
	pthread_mutex_unlock(&open_ports_lock);
	return error;
}

void fork_unwatch(struct port *port)
{
	pthread_mutex_lock(&open_ports_lock);
	list_remove(&port->open_node);
	pthread_mutex_unlock(&open_ports_lock);
}

bool port_is_inherited(const struct port *port)
{
	return port->owner != getpid();
}
