/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* Shelves in folders that only other ranks see, and this rank's service to others in turn. */
#ifndef VICQP_CHECKPOINT_COURIER_H
#define VICQP_CHECKPOINT_COURIER_H

#include <pthread.h>
#include <vicqp/msg.h>

#include "checkpoint/fault.h"
#include "checkpoint/shelf.h"

struct client {
	struct shelf shelf;
	struct order order;
};

struct courier {
	struct vicqp_comm *comm;
	struct client *clients;
	struct vicqp_request **receives; /* of each client's next order */
	uint32_t client_count;
	uint8_t *chunk;
	pthread_t thread;
	bool has_thread;
};

struct shelf shelf_through(struct vicqp_comm *comm, int server);

/* Serves @folder to @count @ranks. It must be destroyed even after an error. */
int courier_init(struct courier *courier, struct vicqp_comm *comm, int folder, const int *ranks,
		 uint32_t count);
void courier_destroy(struct courier *courier);

/* Collective. Shelves may be used between these two, if the first succeeds. */
int courier_start(struct courier *courier, struct fault *fault);
/* Leaves this rank's @count @shelves, and waits until its clients have left. */
void courier_stop(struct courier *courier, struct shelf *shelves, uint32_t count);

#endif
