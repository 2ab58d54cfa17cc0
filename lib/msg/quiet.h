/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/*
 * What a quiesce and a checkpoint need of a port: holding new sends back, settling the old ones,
 * and taking out and putting back the messages that wait. All is called under the port's lock.
 */
#ifndef VICQP_MSG_QUIET_H
#define VICQP_MSG_QUIET_H

#include "msg/port.h"

/*
 * While the gate is closed, only sends and remote operations with some bit of @passing_tags start.
 * For others the call that starts them waits; in the thread that closed it they give -EDEADLK.
 */
void port_close_gate(struct port *port, uint64_t passing_tags);
void port_open_gate(struct port *port);

/*
 * If anything has been sent to @peer since its last bookmark, asks it to take all of that into its
 * own memory, but for offers with some bit of @spared_tags. Its background thread can do so.
 */
void port_place_bookmark(struct port *port, uint32_t peer, uint64_t spared_tags);
/* Gives 0 once it has, -EINPROGRESS, -ENOMEM if it could not, or the error that it failed with. */
int port_check_bookmark(struct port *port, uint32_t peer);

/* A note is an empty message that no gate, pause or hook stops. A failed peer misses it. */
void port_send_note(struct port *port, const struct envelope *note);
/* Looks for one with the tag and peer of @note, and overwrites that with it. */
bool port_has_note(struct port *port, struct envelope *note);
/* As port_probe(), but it consumes what it finds. */
int port_take_note(struct port *port, struct envelope *note, uint64_t ignore);

struct waiting_message {
	struct envelope envelope;
	const void *bytes; /* NULL unless they are all here */
	int64_t arrival; /* orders it among its sender's */
	bool is_sealed;
};

/* Whether a receive has matched nothing yet. */
bool port_is_posted(const struct request *request);
/* Marks the messages that are here now, to tell them from later ones. */
void port_seal(struct port *port);
/* Shows the messages that no receive has matched, claimed ones too, until @visit gives an error. */
int port_visit_messages(struct port *port,
			int (*visit)(void *context, const struct waiting_message *message),
			void *context);
/*
 * Delivers copies of @messages, in their order and ahead of all that wait. Only their envelopes
 * and bytes count. After -ENOMEM, some of them are missing.
 */
int port_restore_messages(struct port *port, const struct waiting_message *messages, size_t count);

#endif
