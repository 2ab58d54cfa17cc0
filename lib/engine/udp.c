// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "engine/udp.h"

#include <errno.h>
#include <netinet/udp.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/hash.h"

#include <linux/errqueue.h>
#include <linux/sock_diag.h>

#define DISCARD_PORT 9
#define SOCKET_TYPE (SOCK_DGRAM | SOCK_NONBLOCK | SOCK_CLOEXEC)

static const struct socket_option {
	int level;
	int name;
	int value;
} options[] = {
	{ SOL_SOCKET, SO_RCVBUF, SOCKET_BUFFER_WANTED },
	{ SOL_SOCKET, SO_SNDBUF, SOCKET_BUFFER_WANTED },
	{ SOL_UDP, UDP_GRO, 1 },
	{ SOL_IP, IP_RECVERR, 1 },
	{ SOL_IP, IP_MTU_DISCOVER, IP_PMTUDISC_DO },
	{ SOL_IPV6, IPV6_V6ONLY, 0 },
	{ SOL_IPV6, IPV6_RECVERR, 1 },
	{ SOL_IPV6, IPV6_MTU_DISCOVER, IPV6_PMTUDISC_DO },
};

void udp_read_name(const union udp_name *name, struct vicqp_ip *ip, __be16 *port, uint32_t *ifindex)
{
	if (name->any.sa_family == AF_INET) {
		*ip = ip_from_v4(name->v4.sin_addr.s_addr);
		*port = name->v4.sin_port;
		*ifindex = 0;
	} else {
		memcpy(ip, &name->v6.sin6_addr, sizeof(*ip));
		*port = name->v6.sin6_port;
		*ifindex = name->v6.sin6_scope_id;
	}
}

static socklen_t make_name(const struct vicqp_path *path, union udp_name *name)
{
	memset(name, 0, sizeof(*name));
	if (ip_is_v4(&path->remote)) {
		name->v4.sin_family = AF_INET;
		name->v4.sin_addr.s_addr = path->remote.words[3];
		name->v4.sin_port = path->port;
		return sizeof(name->v4);
	}
	name->v6.sin6_family = AF_INET6;
	memcpy(&name->v6.sin6_addr, &path->remote, sizeof(path->remote));
	name->v6.sin6_port = path->port;
	name->v6.sin6_scope_id = path->ifindex;
	return sizeof(name->v6);
}

static int read_own_port(int socket, __be16 *port)
{
	union udp_name name = { 0 };
	socklen_t size = sizeof(name);

	if (getsockname(socket, &name.any, &size))
		return -errno;
	*port = name.any.sa_family == AF_INET ? name.v4.sin_port : name.v6.sin6_port;
	return 0;
}

static int set_options(int socket, int family)
{
	for (size_t i = 0; i < ARRAY_SIZE(options); i++) {
		if (options[i].level == SOL_IPV6 && family != AF_INET6)
			continue;
		if (setsockopt(socket, options[i].level, options[i].name, &options[i].value,
			       sizeof(options[i].value)))
			return -1;
	}
	return 0;
}

static int share_port(int socket, int is_shared)
{
	return setsockopt(socket, SOL_SOCKET, SO_REUSEPORT, &is_shared, sizeof(is_shared));
}

int udp_connect(const struct udp_engine *udp, const struct vicqp_path *path)
{
	const struct vicqp_path own = { .remote = path->local,
					.ifindex = path->ifindex,
					.port = udp->engine.port };
	union udp_name local, remote;
	socklen_t size = make_name(path, &remote);
	int connected, result;

	if (make_name(&own, &local) != size || ip_is_unset(&path->local))
		return -EINVAL;
	connected = socket(remote.any.sa_family, SOCKET_TYPE, 0);
	if (connected < 0)
		return -errno;
	result = connected;
	/* The port is open to this user's other sockets only for the moment of binding. */
	if (set_options(connected, remote.any.sa_family) ||
	    (path->ifindex && setsockopt(connected, SOL_SOCKET, SO_BINDTOIFINDEX, &path->ifindex,
					 sizeof(path->ifindex))) ||
	    share_port(connected, 1) || share_port(udp->socket, 1) ||
	    bind(connected, &local.any, size) || connect(connected, &remote.any, size) ||
	    share_port(connected, 0)) {
		result = -errno;
		close(connected);
	}
	share_port(udp->socket, 0);
	return result;
}

void udp_disconnect(int connected, const struct vicqp_path *path)
{
	/* Left unconnected it would take every peer's packets. None come from the discard port. */
	const struct vicqp_path nowhere = { .remote = path->local,
					    .ifindex = path->ifindex,
					    .port = htons(DISCARD_PORT) };
	union udp_name name;
	socklen_t size = make_name(&nowhere, &name);

	/* With its address or device gone this fails, and then it gets no packets anyway. */
	syscall(SYS_connect, connected, &name.any, size);
}

/* Ranks that start together begin their search at different ports. */
static int bind_within(const struct udp_engine *udp, struct port_range ports)
{
	uint32_t count = ports.last - ports.first + 1U,
		 start = hash_pair((uint64_t)getpid(), clock_now());
	union udp_name any = { .v6.sin6_family = (sa_family_t)udp->family };

	_Static_assert(offsetof(union udp_name, v4.sin_port) ==
			       offsetof(union udp_name, v6.sin6_port),
		       "one field serves both families");
	for (uint32_t i = 0; i < count; i++) {
		any.v6.sin6_port = htons((uint16_t)(ports.first + (start % count + i) % count));
		if (!bind(udp->socket, &any.any, sizeof(any)))
			return 0;
		if (errno != EADDRINUSE && errno != EACCES)
			break;
	}
	return -errno;
}

static int configure(struct udp_engine *udp, struct port_range ports)
{
	socklen_t size = sizeof(udp->receive_buffer);

	if (set_options(udp->socket, udp->family) ||
	    getsockopt(udp->socket, SOL_SOCKET, SO_RCVBUF, &udp->receive_buffer, &size))
		return -errno;
	return bind_within(udp, ports) ?: read_own_port(udp->socket, &udp->engine.port);
}

int udp_init(struct udp_engine *udp, struct port_range ports, struct text *why)
{
	int error;

	udp->family = AF_INET6;
	udp->socket = socket(udp->family, SOCKET_TYPE, 0);
	if (udp->socket < 0 && errno == EAFNOSUPPORT) {
		udp->family = AF_INET;
		udp->socket = socket(udp->family, SOCKET_TYPE, 0);
	}
	error = udp->socket < 0 ? -errno : configure(udp, ports);
	if (error) {
		text_add(why, "cannot set up a UDP socket: %s", strerror(-error));
		if (ports.first && (error == -EADDRINUSE || error == -EACCES))
			text_add(why, "; no port from %u to %u is free, so widen VICQP_PORT_RANGE",
				 ports.first, ports.last);
		if (udp->socket >= 0)
			close(udp->socket);
		return error;
	}
	error = netlink_open(&udp->netlink);
	if (error) {
		text_add(why, "cannot open a netlink socket: %s", strerror(-error));
		close(udp->socket);
		return error;
	}
	udp->engine.fault_fd = udp->socket;
	return 0;
}

void udp_destroy(struct udp_engine *udp)
{
	netlink_close(&udp->netlink);
	close(udp->socket);
}

uint64_t udp_now(struct engine *engine)
{
	(void)engine;
	return clock_now();
}

static void set_control(struct udp_target *target, int level, int type, const void *data,
			size_t size)
{
	struct cmsghdr header = { .cmsg_len = CMSG_LEN(size),
				  .cmsg_level = level,
				  .cmsg_type = type };

	memcpy(target->control, &header, sizeof(header));
	memcpy(target->control + CMSG_LEN(0), data, size);
	target->control_size = (socklen_t)CMSG_SPACE(size);
}

void udp_make_target(const struct vicqp_path *path, struct udp_target *target)
{
	memset(target, 0, sizeof(*target));
	target->name_size = make_name(path, &target->name);
	if (ip_is_unset(&path->local) && !path->ifindex)
		return;
	if (ip_is_v4(&path->remote)) {
		struct in_pktinfo source = { .ipi_ifindex = (int)path->ifindex,
					     .ipi_spec_dst.s_addr = path->local.words[3] };

		set_control(target, SOL_IP, IP_PKTINFO, &source, sizeof(source));
	} else {
		struct in6_pktinfo source = { .ipi6_ifindex = path->ifindex };

		memcpy(&source.ipi6_addr, &path->local, sizeof(path->local));
		set_control(target, SOL_IPV6, IPV6_PKTINFO, &source, sizeof(source));
	}
}

int udp_sendmsg(const struct udp_engine *udp, const struct msghdr *message)
{
	/*
	 * A send also fails, once, with any ICMP error that came for an earlier packet to anyone.
	 * libc's sendmsg() is avoided because a thread could be cancelled there, lock in hand.
	 */
	for (unsigned int tries = 0; tries < 3; tries++) {
		if (likely(syscall(SYS_sendmsg, udp->socket, message, 0) >= 0))
			return 0;
		if (errno == EAGAIN || errno == ENOBUFS)
			break;
	}
	return -errno;
}

int udp_send_to(struct engine *engine, const struct vicqp_path *path, const void *bytes,
		uint32_t size)
{
	struct iovec whole = { (void *)bytes, size };
	struct udp_target target;

	udp_make_target(path, &target);
	return udp_sendmsg(to_udp(engine),
			   &(struct msghdr){ .msg_name = &target.name,
					     .msg_namelen = target.name_size,
					     .msg_iov = &whole,
					     .msg_iovlen = 1,
					     .msg_control = target.control,
					     .msg_controllen = target.control_size });
}

void udp_note_fault(struct udp_engine *udp, uint32_t endpoint, int error)
{
	/* A fault that finds no room here comes again when the packet is resent. */
	if (udp->send_fault_count < ARRAY_SIZE(udp->send_faults))
		udp->send_faults[udp->send_fault_count++] =
			(struct udp_send_fault){ endpoint, error };
	udp->engine.has_faults = true;
}

/* Returns the errno of an ICMP error, or 0: local errors were seen when the send failed. */
static int icmp_error(struct msghdr *message)
{
	for (struct cmsghdr *item = CMSG_FIRSTHDR(message); item;
	     item = CMSG_NXTHDR(message, item)) {
		struct sock_extended_err detail;

		if (item->cmsg_type != (item->cmsg_level == SOL_IP ? IP_RECVERR : IPV6_RECVERR))
			continue;
		memcpy(&detail, CMSG_DATA(item), sizeof(detail));
		if (detail.ee_origin == SO_EE_ORIGIN_ICMP || detail.ee_origin == SO_EE_ORIGIN_ICMP6)
			return (int)detail.ee_errno;
	}
	return 0;
}

bool udp_next_fault(struct engine *engine, struct fault *fault)
{
	struct udp_engine *udp = to_udp(engine);

	*fault = (struct fault){ .endpoint = VICQP_NO_ENDPOINT };
	if (udp->send_fault_count) {
		udp->send_fault_count--;
		fault->endpoint = udp->send_faults[udp->send_fault_count].endpoint;
		fault->error = udp->send_faults[udp->send_fault_count].error;
	}
	while (!fault->error) {
		_Alignas(struct cmsghdr) uint8_t control[256];
		struct iovec quoted = { fault->quoted, sizeof(fault->quoted) };
		union udp_name name = { 0 };
		struct msghdr message = { .msg_name = &name,
					  .msg_namelen = sizeof(name),
					  .msg_iov = &quoted,
					  .msg_iovlen = 1,
					  .msg_control = control,
					  .msg_controllen = sizeof(control) };
		long size = syscall(SYS_recvmsg, udp->socket, &message, MSG_ERRQUEUE);

		if (size < 0) {
			socklen_t length = sizeof(int);
			int stale;

			/* An error that found the queue full would keep poll() returning. */
			getsockopt(udp->socket, SOL_SOCKET, SO_ERROR, &stale, &length);
			engine->has_faults = false;
			return false;
		}
		fault->error = -icmp_error(&message);
		fault->quoted_size = (uint32_t)size;
		udp_read_name(&name, &fault->path.remote, &fault->path.port, &fault->path.ifindex);
	}
	return true;
}

void udp_read_counters(struct engine *engine, struct engine_counters *counters)
{
	uint32_t memory[SK_MEMINFO_VARS];
	socklen_t size = sizeof(memory);

	if (!getsockopt(to_udp(engine)->socket, SOL_SOCKET, SO_MEMINFO, memory, &size))
		counters->socket_drops = memory[SK_MEMINFO_DROPS];
}
