/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* What the engines share: one UDP socket, on every address of the host. */
#ifndef VICQP_ENGINE_UDP_H
#define VICQP_ENGINE_UDP_H

#include <sys/socket.h>

#include "base/select.h"
#include "engine/engine.h"
#include "engine/netlink.h"

/* The kernel grants no more than net.core.rmem_max and wmem_max. */
#define SOCKET_BUFFER_WANTED (4 << 20)

union udp_name {
	struct sockaddr any;
	struct sockaddr_in v4;
	struct sockaddr_in6 v6;
};

/* A path in the form that sendmsg() takes. */
struct udp_target {
	union udp_name name;
	socklen_t name_size;
	socklen_t control_size;
	_Alignas(struct cmsghdr) uint8_t control[CMSG_SPACE(sizeof(struct in6_pktinfo))];
};

struct udp_send_fault {
	uint32_t endpoint;
	int error;
};

struct udp_engine {
	struct engine engine;
	int socket;
	int family; /* AF_INET6 serves both kinds of address */
	uint32_t receive_buffer;
	unsigned int send_fault_count;
	struct udp_send_fault send_faults[ENGINE_MAX_BURSTS];
	struct netlink netlink;
};

/* The job that these components are opened with. */
struct engine_opening {
	struct port_range ports;
	struct engine *engine;
	bool has_other_version; /* the module is loaded, but is not the library's */
};

extern const struct component kmod_component, socket_component, verbs_component;

static inline struct udp_engine *to_udp(struct engine *engine)
{
	return container_of(engine, struct udp_engine, engine);
}

int udp_init(struct udp_engine *udp, struct port_range ports, struct text *why);
void udp_destroy(struct udp_engine *udp);
/* Returns a second socket on the same port, which takes over the packets of one path. */
int udp_connect(const struct udp_engine *udp, const struct vicqp_path *path);
/* Gives the path's packets back to the main socket, even if a forked child keeps this one open. */
void udp_disconnect(int connected, const struct vicqp_path *path);
void udp_make_target(const struct vicqp_path *path, struct udp_target *target);
void udp_read_name(const union udp_name *name, struct vicqp_ip *ip, __be16 *port,
		   uint32_t *ifindex);
int udp_sendmsg(const struct udp_engine *udp, const struct msghdr *message);
COLD void udp_note_fault(struct udp_engine *udp, uint32_t endpoint, int error);

/* Operations for struct engine_ops. */
uint64_t udp_now(struct engine *engine);
int udp_route(struct engine *engine, const struct vicqp_path *path, struct route *route);
int udp_send_to(struct engine *engine, const struct vicqp_path *path, const void *bytes,
		uint32_t size);
bool udp_next_fault(struct engine *engine, struct fault *fault);
void udp_read_counters(struct engine *engine, struct engine_counters *counters);

#endif
