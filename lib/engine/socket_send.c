// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* The socket engine's sends: one system call for each burst. */
#include <errno.h>
#include <netinet/udp.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "engine/socket.h"

static bool is_favourite(const struct socket_engine *self, uint32_t endpoint)
{
	return endpoint == self->favourite.endpoint && self->favourite.standing;
}

/* Sends the parts as one packet or, if @packet_size is not 0, as a GSO batch. */
static int send_parts(struct socket_engine *self, uint32_t endpoint, struct iovec *parts,
		      size_t count, uint16_t packet_size)
{
	const struct udp_target *target = &self->endpoints[endpoint].target;
	_Alignas(struct cmsghdr) uint8_t control[CMSG_SPACE(2) + sizeof(target->control)];
	struct msghdr message = { .msg_name = (void *)&target->name,
				  .msg_namelen = target->name_size,
				  .msg_iov = parts,
				  .msg_iovlen = count,
				  .msg_control = (void *)target->control,
				  .msg_controllen = target->control_size };

	if (packet_size) {
		const struct cmsghdr header = { .cmsg_len = CMSG_LEN(sizeof(packet_size)),
						.cmsg_level = SOL_UDP,
						.cmsg_type = UDP_SEGMENT };

		memset(control, 0, CMSG_SPACE(2));
		memcpy(control, &header, sizeof(header));
		memcpy(control + CMSG_LEN(0), &packet_size, sizeof(packet_size));
		memcpy(control + CMSG_SPACE(2), target->control, sizeof(target->control));
		message.msg_control = control;
		message.msg_controllen += CMSG_SPACE(2);
	}
	if (is_favourite(self, endpoint)) {
		const struct msghdr connected = { .msg_iov = parts,
						  .msg_iovlen = count,
						  .msg_control = control,
						  .msg_controllen =
							  packet_size ? CMSG_SPACE(2) : 0 };

		if (syscall(SYS_sendmsg, self->favourite.socket, &connected, 0) >= 0)
			return 0;
		favourite_dismiss(self);
	}
	return udp_sendmsg(&self->udp, &message);
}

static int send_small(struct socket_engine *self, const struct burst *burst)
{
	uint8_t *end = mempcpy(self->gathered, burst->headers, PACKET_HEADER_SIZE);
	struct iovec whole = { .iov_base = self->gathered };

	if (burst->lead_size)
		end = mempcpy(end, burst->lead, burst->lead_size);
	if (burst->payload_size)
		end = mempcpy(end, burst->payload, burst->payload_size);
	whole.iov_len = (size_t)(end - self->gathered);
	if (is_favourite(self, burst->endpoint)) {
		if (likely(syscall(SYS_sendto, self->favourite.socket, whole.iov_base,
				   whole.iov_len, 0, NULL, 0) >= 0))
			return 0;
		/* Errors are dealt with on the main socket. */
		favourite_dismiss(self);
	}
	return send_parts(self, burst->endpoint, &whole, 1, 0);
}

static int send_batch(struct socket_engine *self, const struct burst *burst, struct iovec *parts,
		      size_t count)
{
	uint16_t packet_size = PACKET_HEADER_SIZE + burst->piece_size;
	struct iovec whole = { .iov_base = self->gathered };

	if ((size_t)burst->count * packet_size > GATHER_LIMIT)
		return send_parts(self, burst->endpoint, parts, count, packet_size);
	for (const struct iovec *part = parts; part < parts + count;
	     whole.iov_len += part++->iov_len) {
		if (part->iov_len)
			memcpy(self->gathered + whole.iov_len, part->iov_base, part->iov_len);
	}
	return send_parts(self, burst->endpoint, &whole, 1, packet_size);
}

static NOINLINE int send_large(struct socket_engine *self, const struct burst *burst)
{
	struct socket_endpoint *endpoint = &self->endpoints[burst->endpoint];
	struct iovec parts[2 * VICQP_MAX_SEGMENTS + 1], *part = parts;
	uint32_t done = 0;
	int error = 0;

	/* The first packet has three parts, and the others two. */
	for (size_t i = 0; i < burst->count; i++) {
		uint32_t size = burst->payload_size - done;

		if (burst->count > 1)
			size = min_u32(size, burst->piece_size - (i ? 0 : burst->lead_size));
		*part++ = (struct iovec){ (char *)burst->headers + i * PACKET_HEADER_SIZE,
					  PACKET_HEADER_SIZE };
		if (!i)
			*part++ = (struct iovec){ (void *)burst->lead, burst->lead_size };
		*part++ = (struct iovec){ (char *)burst->payload + done, size };
		done += size;
	}
	if (burst->count > 1 && !endpoint->lacks_gso) {
		error = send_batch(self, burst, parts, (size_t)(part - parts));
		/* Older kernels say EINVAL for a batch whose packets exceed the MTU. */
		if (error != -EIO)
			return error == -EINVAL ? -EMSGSIZE : error;
		/* The route uses IPsec, or a device that cannot checksum. */
		endpoint->lacks_gso = true;
	}
	error = send_parts(self, burst->endpoint, parts, 3, 0);
	/* Once a packet has left, the burst counts as taken and any others as lost. */
	for (size_t i = 1; !error && i < burst->count; i++) {
		if (send_parts(self, burst->endpoint, &parts[1 + 2 * i], 2, 0))
			break;
	}
	return error;
}

unsigned int socket_send(struct engine *engine, const struct burst *bursts, unsigned int count)
{
	struct socket_engine *self = to_socket(engine);

	for (unsigned int i = 0; i < count; i++) {
		const struct burst *burst = &bursts[i];
		uint32_t size = PACKET_HEADER_SIZE + burst->lead_size + burst->payload_size;
		int error = burst->count == 1 && size <= GATHER_LIMIT ? send_small(self, burst) :
									send_large(self, burst);

		if (unlikely(error == -EAGAIN))
			return i;
		if (unlikely(error))
			udp_note_fault(&self->udp, burst->endpoint, error);
	}
	return count;
}
