// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include <errno.h>
#include <fcntl.h>
#include <netinet/udp.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <unistd.h>

#include "qp.h"

int command(int fd, unsigned long request, const void *argument)
{
	const int result = ioctl(fd, request, argument);

	return result < 0 ? -errno : result;
}

int device_open(void)
{
	const int fd = open(VICQP_DEVICE_PATH, O_RDWR | O_CLOEXEC);

	must(fd >= 0);
	return fd;
}

struct vicqp_qp_create default_shape(int socket)
{
	return (struct vicqp_qp_create){
		.socket = socket,
		.send_entries = 64,
		.send_bytes = 1 << 14,
		.completion_entries = 256,
		.receive_bytes = 1 << 16,
		.held_bytes = 1 << 22,
		.copy_break = COPY_BREAK,
		.header_size = HEADER_SIZE,
	};
}

struct vicqp_ip parse_ip(const char *address)
{
	const struct sockaddr_in6 name = socket_address(address, 0);
	struct vicqp_ip parsed;

	memcpy(&parsed, &name.sin6_addr, sizeof(parsed));
	return parsed;
}

void qp_map(struct qp *qp)
{
	const struct vicqp_ring_layout *layout = &qp->shape.layout;
	uint8_t *map = mmap(NULL, layout->map_bytes, PROT_READ | PROT_WRITE, MAP_SHARED, qp->fd, 0);

	must(map != MAP_FAILED);
	qp->indices = (void *)map;
	qp->sends = (void *)(map + layout->send_ring);
	qp->send_data = map + layout->send_data;
	qp->completions = (void *)(map + layout->completion_ring);
	qp->receive_data = map + layout->receive_ring;
}

static void create_and_map(struct qp *qp, struct vicqp_qp_create shape)
{
	must(!command(qp->fd, VICQP_IOC_CREATE_QP, &shape));
	qp->socket = shape.socket;
	qp->shape = shape;
	qp_map(qp);
}

void qp_create(struct qp *qp, struct vicqp_qp_create shape)
{
	qp->fd = device_open();
	create_and_map(qp, shape);
}

void qp_open(struct qp *qp, uint16_t port)
{
	const int socket = udp_open(port);

	set_option(socket, SOL_UDP, UDP_GRO, 1);
	qp_create(qp, default_shape(socket));
}

void qp_reshape(struct qp *qp, struct vicqp_qp_create shape)
{
	must(!command(qp->fd, VICQP_IOC_DESTROY_QP, NULL));
	must(!munmap(qp->indices, qp->shape.layout.map_bytes));
	create_and_map(qp, shape);
}

void qp_close(struct qp *qp)
{
	must(!munmap(qp->indices, qp->shape.layout.map_bytes));
	close(qp->fd);
	close(qp->socket);
}

int qp_add_path(const struct qp *qp, struct vicqp_path path)
{
	struct vicqp_endpoint_add add = { .path = path };

	return command(qp->fd, VICQP_IOC_ADD_ENDPOINT, &add) ?: (int)add.endpoint;
}

int qp_add(const struct qp *qp, const char *address, uint16_t port)
{
	return qp_add_path(qp,
			   (struct vicqp_path){ .remote = parse_ip(address), .port = htons(port) });
}

int qp_remove(const struct qp *qp, unsigned long endpoint)
{
	return ioctl(qp->fd, VICQP_IOC_REMOVE_ENDPOINT, endpoint) ? -errno : 0;
}

struct vicqp_counters qp_counters(const struct qp *qp)
{
	struct vicqp_counters counters = {};

	must(!command(qp->fd, VICQP_IOC_READ_COUNTERS, &counters));
	return counters;
}

void qp_post(const struct qp *qp, struct vicqp_send send)
{
	const uint32_t tail = qp->indices->send_tail;

	qp->sends[tail % qp->shape.send_entries] = send;
	__atomic_store_n(&qp->indices->send_tail, tail + 1, __ATOMIC_RELEASE);
}

int qp_doorbell(const struct qp *qp)
{
	return command(qp->fd, VICQP_IOC_DOORBELL, NULL);
}

int qp_submit(const struct qp *qp, struct vicqp_send send)
{
	struct vicqp_completion completion;

	must(!qp_waiting(qp));
	qp_post(qp, send);
	await(qp_doorbell(qp) == 1);
	if (!qp_waiting(qp))
		return 0;
	completion = qp_take(qp);
	must(completion.kind == VICQP_COMPLETION_SEND_ERROR);
	must(completion.endpoint == send.endpoint);
	return completion.error;
}

int qp_send(const struct qp *qp, uint32_t endpoint, const void *data, size_t size)
{
	return qp_submit(qp, (struct vicqp_send){ .endpoint = endpoint,
						  .payload = (uintptr_t)data,
						  .payload_size = size,
						  .count = 1 });
}

uint32_t qp_waiting(const struct qp *qp)
{
	return __atomic_load_n(&qp->indices->completion_tail, __ATOMIC_ACQUIRE) -
	       qp->indices->completion_head;
}

struct vicqp_completion qp_peek(const struct qp *qp)
{
	await(qp_waiting(qp));
	return qp->completions[qp->indices->completion_head % qp->shape.completion_entries];
}

struct vicqp_completion qp_take(const struct qp *qp)
{
	const struct vicqp_completion completion = qp_peek(qp);
	struct vicqp_ring_indices *indices = qp->indices;

	__atomic_store_n(&indices->receive_head, completion.end, __ATOMIC_RELEASE);
	__atomic_store_n(&indices->completion_head, indices->completion_head + 1, __ATOMIC_RELEASE);
	return completion;
}

int qp_copy(const struct qp *qp, const struct vicqp_copy *copies, uint32_t count, uint32_t release)
{
	const struct vicqp_copy_batch batch = { (uintptr_t)copies, count, release };

	return command(qp->fd, VICQP_IOC_COPY, &batch);
}

struct vicqp_completion qp_receive(const struct qp *qp, void *buffer)
{
	const struct vicqp_completion completion = qp_peek(qp);
	const struct vicqp_copy copy = { .address = (uintptr_t)buffer,
					 .held = completion.held,
					 .length = completion.length };

	must(completion.kind != VICQP_COMPLETION_SEND_ERROR);
	if (completion.kind == VICQP_COMPLETION_HELD)
		must(!qp_copy(qp, &copy, 1, completion.held + 1));
	else
		memcpy(buffer, qp->receive_data + completion.position, completion.length);
	return qp_take(qp);
}

bool qp_receives(const struct qp *qp, const char *text)
{
	static char buffer[UINT16_MAX];

	return qp_receive(qp, buffer).length == strlen(text) && !memcmp(buffer, text, strlen(text));
}

void pair_on_any_cpu(struct pair *pair)
{
	pair->cable.a = pair->cable.b = namespace_create();
	qp_open(&pair->a, PORT_A);
	qp_open(&pair->b, PORT_B);
	must(qp_add(&pair->a, LOCALHOST, PORT_B) == 0);
	must(qp_add(&pair->b, LOCALHOST, PORT_A) == 0);
}

void pair_on_loopback(struct pair *pair)
{
	stay_on_one_cpu();
	pair_on_any_cpu(pair);
}

void pair_open(struct pair *pair, int family)
{
	stay_on_one_cpu();
	namespace_enter(pair->cable.b);
	qp_open(&pair->b, PORT_B);
	namespace_enter(pair->cable.a);
	qp_open(&pair->a, PORT_A);
	must(qp_add(&pair->a, family == AF_INET ? IPV4_B : IPV6_B, PORT_B) == 0);
	must(qp_add(&pair->b, family == AF_INET ? IPV4_A : IPV6_A, PORT_A) == 0);
}

void pair_on_cable(struct pair *pair, int mtu, int family)
{
	pair->cable = cable_create(mtu);
	pair_open(pair, family);
}

void fill_random(void *buffer, size_t size, unsigned int seed)
{
	uint64_t state = seed;
	uint8_t *bytes = buffer;

	for (size_t i = 0; i < size; i++) {
		state = state * 6364136223846793005ULL + 1442695040888963407ULL;
		bytes[i] = state >> 56;
	}
}
