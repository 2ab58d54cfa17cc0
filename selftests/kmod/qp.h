/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* A plain caller of the ABI. Functions that return an int give a negative errno on failure. */
#ifndef VICQP_SELFTESTS_KMOD_QP_H
#define VICQP_SELFTESTS_KMOD_QP_H

#include <stddef.h>

#include "network.h"
#include "uapi/vicqp.h"

#define PORT_A 4001
#define PORT_B 4002
#define HEADER_SIZE 24
#define COPY_BREAK 1024

struct qp {
	int fd;
	int socket;
	struct vicqp_qp_create shape;
	struct vicqp_ring_indices *indices;
	struct vicqp_send *sends;
	uint8_t *send_data;
	struct vicqp_completion *completions;
	uint8_t *receive_data;
};

/* Two queue pairs, on PORT_A and PORT_B, each of which has the other as endpoint 0. */
struct pair {
	struct qp a;
	struct qp b;
	struct cable cable;
};

int command(int fd, unsigned long request, const void *argument);
int device_open(void);
struct vicqp_qp_create default_shape(int socket);
struct vicqp_ip parse_ip(const char *address);

void qp_create(struct qp *qp, struct vicqp_qp_create shape);
/* Maps the rings, given qp->fd and qp->shape. */
void qp_map(struct qp *qp);
/* With the default shape, on a dual-stack socket that accepts batches. */
void qp_open(struct qp *qp, uint16_t port);
/* Destroys the queue pair and makes one of another shape on the same file. */
void qp_reshape(struct qp *qp, struct vicqp_qp_create shape);
void qp_close(struct qp *qp);
int qp_add_path(const struct qp *qp, struct vicqp_path path);
int qp_add(const struct qp *qp, const char *address, uint16_t port);
int qp_remove(const struct qp *qp, unsigned long endpoint);
struct vicqp_counters qp_counters(const struct qp *qp);

void qp_post(const struct qp *qp, struct vicqp_send send);
int qp_doorbell(const struct qp *qp);
/* Sends one descriptor, and returns its error. No other completion may be waiting. */
int qp_submit(const struct qp *qp, struct vicqp_send send);
/* Likewise, for one packet. */
int qp_send(const struct qp *qp, uint32_t endpoint, const void *data, size_t size);

uint32_t qp_waiting(const struct qp *qp);
/* Waits for the next completion, and leaves it in the ring. */
struct vicqp_completion qp_peek(const struct qp *qp);
/* Likewise, but frees it. Its record lasts until more packets come. */
struct vicqp_completion qp_take(const struct qp *qp);
int qp_copy(const struct qp *qp, const struct vicqp_copy *copies, uint32_t count, uint32_t release);
/* Takes the next batch, held or not, and copies all of it. */
struct vicqp_completion qp_receive(const struct qp *qp, void *buffer);
/* Whether the next batch is exactly @text. */
bool qp_receives(const struct qp *qp, const char *text);

/* Each moves the caller into a new namespace, and keeps it on one processor. */
void pair_on_loopback(struct pair *pair);
void pair_on_cable(struct pair *pair, int mtu, int family);
/* On loopback too, for a caller that may run anywhere. */
void pair_on_any_cpu(struct pair *pair);
/* Opens the queue pairs on pair->cable, and leaves the caller in namespace a. */
void pair_open(struct pair *pair, int family);

void fill_random(void *buffer, size_t size, unsigned int seed);

#endif
