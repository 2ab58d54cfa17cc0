/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/*
 * A port: one process's reliable, ordered, tagged messages to and from any number of peers.
 * The public API and the libfabric provider are both thin layers over it.
 *
 * Every call but the first three is made between port_enter() and port_leave().
 * That lock is shared with the port's background thread, so it also guards requests in progress
 * and their done queues, and makes a port safe for any number of threads.
 */
#ifndef VICQP_MSG_PORT_H
#define VICQP_MSG_PORT_H

#include "base/report.h"
#include "base/settings.h"
#include "msg/request.h"

#define PORT_ADDRESS_SIZE 64
/* A standard send of up to this size does not wait for its receive. */
#define PORT_EAGER_LIMIT 65536

struct port;
struct message;
struct hooks;

/* Starts a component and sets @hooks, or reports why it cannot. */
typedef int hooks_chooser(const struct settings *settings, int rank, struct hooks *hooks);

/*
 * Reads the VICQP_* settings, and reports why it fails. @rank, or NO_RANK, is for messages.
 * Without @choose, the port has no hooks.
 */
int port_open(int rank, hooks_chooser *choose, struct port **result);
/*
 * Waits until every started send is delivered or its peer closes, says goodbye and frees the port.
 * Unfinished receives are dropped. Unfinished requests and their buffers must outlive the call.
 * Returns 0, or the error of a peer that was lost with messages undelivered.
 */
int port_close(struct port *port);
/* Whether this is a forked child, which may only call port_close(). That then does nothing. */
bool port_is_inherited(const struct port *port);

void port_enter(struct port *port);
void port_leave(struct port *port);

/* As they were when the port was opened. This needs no lock. */
const struct settings *port_settings(const struct port *port);

void port_address(const struct port *port, uint8_t address[PORT_ADDRESS_SIZE]);
/*
 * Numbers the peer at @address, which may be this port's own. Numbers are small, but not in the
 * order of these calls: a peer may have written first. An address always gives the same number.
 */
int port_add_peer(struct port *port, const uint8_t address[PORT_ADDRESS_SIZE], int rank,
		  uint32_t *peer);

/* After this, so many @more peers can be added without running out of memory. */
int port_reserve_peers(struct port *port, uint32_t more);
/* All that needs @peer fails from now on with -ENOMEM, and what needs this port at the peer too. */
COLD void port_cut_off(struct port *port, uint32_t peer);
/* A number that is the same for all the peers of one host, on whichever host it is asked for. */
uint64_t port_peer_host(const struct port *port, uint32_t peer);

/*
 * A time near CLOCK_REALTIME that exceeds every stamp that this port has given, or that another
 * gave before it sent anything that has led to a message or remote operation here.
 */
uint64_t port_stamp(struct port *port);

/* Starting a request cannot fail: an error, like success, may make it done at once. */
void port_send(struct port *port, struct request *request);
void port_receive(struct port *port, struct request *request);
/*
 * Sends up to PORT_EAGER_LIMIT bytes with no request; @buffer is free on return. Gives -EAGAIN
 * while too much awaits the network, which port_progress() cures, or the peer's error.
 */
int port_inject(struct port *port, const struct envelope *envelope, const void *buffer);
/* Makes a receive that has matched nothing done, with -ECANCELED. Returns whether it did. */
bool port_cancel(struct port *port, struct request *request);

/*
 * Looks, without making progress, for the message that a receive of @envelope's tag and peer would
 * match, and overwrites @envelope with its own. Returns 0, -ENOMSG, or the error that such a
 * receive would fail with. With @claim, the message is hidden from all but port_receive_claimed().
 */
int port_probe(struct port *port, struct envelope *envelope, uint64_t ignore,
	       struct message **claim);
void port_receive_claimed(struct port *port, struct request *request, struct message *message);

/* Does what can be done now. Once a loop has found nothing for a while, it yields, unlocked. */
void port_progress(struct port *port);
/* For a caller that already has what it wants: sends what waits, but seldom looks for arrivals. */
void port_push(struct port *port);
/*
 * One step of a blocking wait: the caller tests its condition between steps, and keeps @spell,
 * zero at first, for them. A step makes progress and lets other threads in; once the wait has been
 * long, it sleeps until a request is done or a message arrives, or for a fraction of a second.
 */
void port_wait(struct port *port, uint32_t *spell);

#endif
