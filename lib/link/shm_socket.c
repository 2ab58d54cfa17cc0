// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* The Unix sockets over which ports hand over segments, wake one another, and are seen to end. */
#include <errno.h>
#include <stdio.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

#include "link/shm_internal.h"

#define SOCKET_FLAGS (SOCK_NONBLOCK | SOCK_CLOEXEC)

/* A greeting and the one descriptor that comes with it. */
struct parcel {
	struct msghdr message;
	struct iovec whole;
	_Alignas(struct cmsghdr) uint8_t control[CMSG_SPACE(sizeof(int))];
};

/*
 * Abstract names belong to the network namespace, as UDP ports do. Every user can list them, so
 * they leave out the identity's random part.
 */
static socklen_t make_name(const struct wire_identity *identity, struct sockaddr_un *name)
{
	*name = (struct sockaddr_un){ .sun_family = AF_UNIX };
	return offsetof(struct sockaddr_un, sun_path) + 1 +
	       sprintf(name->sun_path + 1, "vicqp/%u", ntohs(identity->port));
}

static int close_with(int socket, int error)
{
	close(socket);
	return error;
}

static int keep_if_same_user(int socket)
{
	struct ucred other;
	socklen_t size = sizeof(other);

	if (getsockopt(socket, SOL_SOCKET, SO_PEERCRED, &other, &size))
		return close_with(socket, -errno);
	return other.uid == geteuid() ? socket : close_with(socket, -EACCES);
}

int shm_socket_listen(const struct wire_identity *identity)
{
	int listener = socket(AF_UNIX, SOCK_SEQPACKET | SOCKET_FLAGS, 0);
	struct sockaddr_un name;
	socklen_t size = make_name(identity, &name);

	if (listener < 0)
		return -errno;
	if (bind(listener, (struct sockaddr *)&name, size) || listen(listener, SHM_LANES))
		return close_with(listener, -errno);
	return listener;
}

int shm_socket_call(const struct wire_identity *identity)
{
	int caller = socket(AF_UNIX, SOCK_SEQPACKET | SOCKET_FLAGS, 0);
	struct sockaddr_un name;
	socklen_t size = make_name(identity, &name);

	if (caller < 0)
		return -errno;
	if (connect(caller, (struct sockaddr *)&name, size))
		return close_with(caller, -errno);
	return keep_if_same_user(caller);
}

int shm_socket_accept(int listener)
{
	int socket = accept4(listener, NULL, NULL, SOCKET_FLAGS);

	return socket < 0 ? -errno : keep_if_same_user(socket);
}

static struct cmsghdr *parcel_init(struct parcel *parcel, const struct shm_greeting *greeting)
{
	*parcel = (struct parcel){ .message = { .msg_iov = &parcel->whole,
						.msg_iovlen = 1,
						.msg_control = parcel->control,
						.msg_controllen = CMSG_LEN(sizeof(int)) },
				   .whole = { (void *)greeting, sizeof(*greeting) } };
	return (struct cmsghdr *)parcel->control;
}

int shm_socket_greet(int socket, const struct shm_greeting *greeting, int memory)
{
	struct parcel parcel;
	struct cmsghdr *rights = parcel_init(&parcel, greeting);

	rights->cmsg_len = CMSG_LEN(sizeof(memory));
	rights->cmsg_level = SOL_SOCKET;
	rights->cmsg_type = SCM_RIGHTS;
	memcpy(CMSG_DATA(rights), &memory, sizeof(memory));
	return sendmsg(socket, &parcel.message, MSG_NOSIGNAL) < 0 ? -errno : 0;
}

int shm_socket_read_greeting(int socket, struct shm_greeting *greeting, int *memory)
{
	struct parcel parcel;
	const struct cmsghdr *rights = parcel_init(&parcel, greeting);
	ssize_t size = recvmsg(socket, &parcel.message, MSG_CMSG_CLOEXEC);

	if (size <= 0)
		return size ? -errno : -ECONNRESET;
	if (rights->cmsg_type != SCM_RIGHTS || rights->cmsg_len != CMSG_LEN(sizeof(*memory)))
		return parcel.message.msg_flags & MSG_CTRUNC ? -EMFILE : -EPROTO;
	memcpy(memory, CMSG_DATA(rights), sizeof(*memory));
	if (size != sizeof(*greeting) || greeting->version != SHM_VERSION ||
	    greeting->lane >= SHM_LANES)
		return close_with(*memory, -EPROTO);
	return 0;
}

int shm_socket_nudge(int socket)
{
	return send(socket, "", 1, MSG_NOSIGNAL) < 0 ? -errno : 0;
}

int shm_socket_read_nudge(int socket)
{
	ssize_t size;
	char nudge;

	/* A reset is reported once, ahead of what was sent before it. */
	do
		size = recv(socket, &nudge, 1, 0);
	while (size < 0 && errno == ECONNRESET);
	if (size < 0)
		return -EAGAIN;
	return size ? 0 : -ECONNRESET;
}
