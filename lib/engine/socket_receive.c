// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/*
 * The socket engine's receives. In a run of large batches it peeks at each, and has the kernel
 * scatter the bodies straight to where the first header says that they belong. Such an arrival is
 * presented as held, and copying out of it costs nothing if the guess was right.
 */
#include <errno.h>
#include <sys/ioctl.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <linux/sockios.h>

#include "base/clock.h"
#include "engine/socket.h"

/* From this size on, a peek costs less than the copy that it saves. */
#define LARGE_BATCH (16U << 10)

/* Describes the next batch, with up to @size of its bytes at @bytes. Returns 0 or an errno. */
static int read_batch(struct socket_engine *self, int socket, struct arrival *arrival, void *bytes,
		      size_t size, int flags)
{
	_Alignas(struct cmsghdr) uint8_t control[CMSG_SPACE(sizeof(int))];
	struct iovec whole = { bytes, size };
	union udp_name name;
	struct msghdr message = { .msg_name = &name,
				  .msg_namelen = sizeof(name),
				  .msg_iov = &whole,
				  .msg_iovlen = 1,
				  .msg_control = control,
				  .msg_controllen = sizeof(control) };
	long length = syscall(SYS_recvmsg, socket, &message, flags);

	if (length < 0)
		return errno;
	arrival->bytes = bytes;
	arrival->size = (uint32_t)length;
	arrival->packet_size = (uint32_t)length;
	arrival->is_held = false;
	arrival->time = 0;
	self->last_read = socket;
	/* UDP_GRO is the only control message that these sockets ask for. */
	if (message.msg_controllen)
		memcpy(&arrival->packet_size, control + CMSG_LEN(0), sizeof(int));
	udp_read_name(&name, &arrival->source, &arrival->port, &arrival->ifindex);
	arrival->endpoint = paths_find(&self->paths, &arrival->source, arrival->port);
	return 0;
}

static void scatter(struct socket_engine *self, int socket, struct arrival *arrival)
{
	struct iovec parts[2 * VICQP_MAX_SEGMENTS], *part = parts;
	uint8_t *header = self->shown;

	self->bodies_size = 0;
	for (uint32_t start = 0; start < arrival->size; start += arrival->packet_size) {
		uint32_t size =
			min_u32(arrival->packet_size, arrival->size - start) - PACKET_HEADER_SIZE;

		*part++ = (struct iovec){ header, PACKET_HEADER_SIZE };
		*part++ = (struct iovec){ self->bodies + self->bodies_size, size };
		header += start ? PACKET_HEADER_SIZE : VICQP_HELD_LEAD;
		self->bodies_size += size;
	}
	if (syscall(SYS_recvmsg, socket,
		    &(struct msghdr){ .msg_iov = parts, .msg_iovlen = (size_t)(part - parts) },
		    0) == arrival->size)
		return;
	/* A pending ICMP error is reported first, and leaves the batch for the next read. */
	if (errno == EFAULT)
		self->copy_error = -EFAULT;
	else
		self->udp.engine.has_faults = true;
	arrival->size = 0;
}

static bool can_scatter(const struct arrival *arrival)
{
	return arrival->size >= LARGE_BATCH && arrival->packet_size >= VICQP_HELD_LEAD &&
	       arrival->size <= VICQP_MAX_SEGMENTS * arrival->packet_size &&
	       (arrival->size - 1) % arrival->packet_size >= PACKET_HEADER_SIZE;
}

/* Returns 0, an errno, or -1 if the batch is to be read in the ordinary way. */
static NOINLINE int read_in_place(struct socket_engine *self, int socket, struct arrival *arrival)
{
	const struct engine *engine = &self->udp.engine;
	int error = read_batch(self, socket, arrival, self->shown, VICQP_HELD_LEAD,
			       MSG_PEEK | MSG_TRUNC);

	if (error)
		return error;
	arrival->is_held = true;
	self->bodies = can_scatter(arrival) ? engine->guess_place(engine->caller, arrival) : NULL;
	if (!self->bodies)
		return -1;
	scatter(self, socket, arrival);
	return 0;
}

unsigned int socket_receive(struct engine *engine, struct arrival *arrival)
{
	struct socket_engine *self = to_socket(engine);
	int socket = favourite_choose_socket(self);
	int error = self->expects_batch && engine->wants_places ?
			    read_in_place(self, socket, arrival) :
			    -1;

	if (error < 0)
		error = read_batch(self, socket, arrival, self->received, sizeof(self->received),
				   0);
	/* A lone packet is probably awaited, so looking for a second would only delay it. */
	engine->has_more = !error && (self->was_busy || engine->will_sleep);
	self->was_busy = !error;
	if (error)
		engine->has_faults |= error != EAGAIN;
	else
		self->expects_batch = arrival->size >= LARGE_BATCH;
	favourite_note(self, socket, error ? VICQP_NO_ENDPOINT : arrival->endpoint, error);
	return !error;
}

/* Asking only when it matters spares every other packet a control message. */
uint64_t socket_arrived_at(struct engine *engine)
{
	struct timespec stamp, wall;
	uint64_t now = clock_now();
	int64_t age = 0;

	if (!ioctl(to_socket(engine)->last_read, SIOCGSTAMPNS, &stamp) &&
	    !clock_gettime(CLOCK_REALTIME, &wall))
		age = (int64_t)(clock_nanoseconds(wall) - clock_nanoseconds(stamp));
	/* The wall clock may have been set in between. */
	return now - (min_u64(age > 0 ? (uint64_t)age : 0, now - 1));
}

void socket_copy(struct engine *engine, const struct arrival *arrival, uint32_t offset,
		 uint32_t size, void *to)
{
	struct socket_engine *self = to_socket(engine);

	if (to == self->bodies + offset)
		return;
	/* The guess was wrong for this packet, and moving it could overwrite a later one. */
	if (self->bodies != self->received)
		self->bodies = memcpy(self->received, self->bodies, self->bodies_size);
	memcpy(to, self->bodies + offset, size);
}

int socket_flush(struct engine *engine)
{
	return to_socket(engine)->copy_error;
}

int socket_finish(struct engine *engine)
{
	int error = socket_flush(engine);

	to_socket(engine)->copy_error = 0;
	return error;
}
