/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/*
 * Shared memory, which carries both streams of a channel to a port of this host in place of rails.
 * Where it cannot be set up, the channel falls back to the handshake, and so to loopback.
 */
#ifndef VICQP_LINK_SHM_H
#define VICQP_LINK_SHM_H

#include "link/link.h"

/* Sets link->shm, unless the host does not allow it. */
void shm_start(struct link *link, bool is_verbose);
void shm_stop(struct shm *shm);
/* For a forked child: closes its copies of the sockets, and leaves the parent's working. */
void shm_disown(const struct shm *shm);

/* Starts to connect a new channel. Returns false if it has to use the network. */
bool shm_connect(struct channel *channel);
bool shm_is_open(const struct shm_peer *peer);
/* For a failed channel. Takes back the acknowledgement of what the peer never read. */
void shm_disconnect(struct shm_peer *peer);

/* Small writes that have gathered in the stream leave once there is this much. */
#define SHM_WORTH_SENDING 1024

/* Returns false if the write has to queue in the stream instead. */
bool shm_write(struct shm_peer *peer, const void *record, const void *body, uint32_t size,
	       bool is_prompt);
/* Sends what it can of both streams. Later polls send the rest. */
void shm_flush(struct shm_peer *peer);
/* Whether the peer has read all that has left the streams. */
bool shm_is_drained(struct shm_peer *peer);

/* Returns whether anything moved. */
bool shm_poll(struct shm *shm);
/* Whether this poll is worth a look at the network too, which may cost a system call. */
bool shm_shares_poll(struct shm *shm, bool has_moved);
void shm_tick(struct shm *shm, bool is_idle);
/* Has peers make link->shm_fd readable when there is news. Returns when to poll regardless. */
uint64_t shm_rest(struct shm *shm);
/* Shows that this port runs, and marks the channels of peers that do as heard. */
void shm_exchange_heartbeats(struct shm *shm);

#endif
