// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* Choosing and dropping the endpoint that has a socket of its own. */
#include <errno.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "engine/socket.h"

#define STREAK_OF_A_FAVOURITE 256
#define BEST_STANDING 128
/* Packets of other endpoints wait longer, so they must be rare. */
#define COST_OF_ANOTHER 16
#define POLLS_PER_MAIN_POLL 16

void favourite_dismiss(struct socket_engine *self)
{
	struct favourite *favourite = &self->favourite;

	if (favourite->standing)
		udp_disconnect(favourite->socket, &self->paths.paths[favourite->endpoint]);
	favourite->standing = 0;
}

void favourite_close(struct socket_engine *self)
{
	favourite_dismiss(self);
	if (self->favourite.socket >= 0)
		syscall(SYS_close, self->favourite.socket);
	self->favourite = NO_FAVOURITE;
}

int favourite_choose_socket(struct socket_engine *self)
{
	struct favourite *favourite = &self->favourite;

	if (favourite->socket < 0)
		return self->udp.socket;
	/* A sleeper watches only the main socket. */
	if (unlikely(self->udp.engine.will_sleep))
		favourite_dismiss(self);
	if (++favourite->polls % POLLS_PER_MAIN_POLL || !favourite->standing)
		return favourite->socket;
	return self->udp.socket;
}

static COLD void promote(struct socket_engine *self, uint32_t endpoint)
{
	int socket = udp_connect(&self->udp, &self->paths.paths[endpoint]);

	/* The first poll is of the main socket, where this endpoint's older packets are. */
	if (socket >= 0)
		self->favourite = (struct favourite){ .socket = socket,
						      .endpoint = endpoint,
						      .standing = BEST_STANDING,
						      .polls = POLLS_PER_MAIN_POLL - 1 };
}

void favourite_note(struct socket_engine *self, int socket, uint32_t endpoint, int error)
{
	struct favourite *favourite = &self->favourite;

	if (socket == favourite->socket) {
		if (!error) {
			favourite->standing +=
				favourite->standing && favourite->standing < BEST_STANDING;
		} else if (error != EAGAIN) {
			favourite_dismiss(self);
		} else if (!favourite->standing) {
			favourite_close(self);
			self->udp.engine.has_more = true;
		}
	} else if (error) {
		return;
	} else if (favourite->socket >= 0) {
		if (endpoint != favourite->endpoint && favourite->standing > COST_OF_ANOTHER)
			favourite->standing -= COST_OF_ANOTHER;
		else if (endpoint != favourite->endpoint)
			favourite_dismiss(self);
		favourite->polls = POLLS_PER_MAIN_POLL - 1;
	} else if (endpoint != favourite->contender || self->udp.engine.will_sleep ||
		   self->udp.engine.wants_places) {
		favourite->contender = endpoint;
		favourite->streak = 0;
	} else if (++favourite->streak == STREAK_OF_A_FAVOURITE && endpoint != VICQP_NO_ENDPOINT) {
		promote(self, endpoint);
	}
	if (favourite->socket >= 0 && !favourite->standing)
		self->udp.engine.has_more = true;
}
