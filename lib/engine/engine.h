/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/*
 * An engine is an unreliable datagram queue pair. It is the link layer's only way to the network
 * and to the clock, so a simulator can stand in for it.
 */
#ifndef VICQP_ENGINE_ENGINE_H
#define VICQP_ENGINE_ENGINE_H

#include "base/settings.h"
#include "base/text.h"
#include "engine/ip.h"
#include "kmod/match.h"

/* Every packet starts with a header of this size, which is the link layer's to define. */
#define PACKET_HEADER_SIZE 24
/* A door is what an adapter needs, beside an address and a port number, to reach a peer. */
#define DOOR_SIZE 5
#define ENGINE_MAX_BURSTS 8
#define ENGINE_MAX_ARRIVALS 16

/* Packets for one endpoint: the lead and then the payload, in pieces, each behind its header. */
struct burst {
	const void *headers;
	const void *lead; /* shorter than a piece */
	const void *payload;
	uint32_t lead_size;
	uint32_t payload_size;
	uint32_t endpoint;
	uint16_t piece_size;
	uint8_t count;
	bool is_stable; /* the payload will not change until the receiver has it */
};

/* Packets from one source, all but the last of @packet_size bytes. */
struct arrival {
	const uint8_t *bytes;
	uint32_t size;
	uint32_t packet_size;
	uint32_t endpoint; /* or VICQP_NO_ENDPOINT */
	uint32_t held;
	/* If so, @bytes has only VICQP_HELD_LEAD bytes and the later packets' headers. */
	bool is_held;
	__be16 port;
	uint32_t ifindex; /* valid if the source is link-local */
	struct vicqp_ip source;
	uint64_t time; /* when the host received it, or 0 if only arrived_at() can tell */
};

/* A packet that could not be sent, or that an ICMP error came back for. */
struct fault {
	int error;
	uint32_t endpoint; /* VICQP_NO_ENDPOINT for ICMP, which gives the rest instead */
	struct vicqp_path path;
	uint32_t quoted_size;
	uint8_t quoted[64];
};

/* How the kernel would reach an address. */
struct route {
	struct vicqp_ip local;
	uint32_t ifindex;
	uint32_t mtu;
};

struct engine_counters {
	uint64_t socket_drops; /* by the kernel, mostly for want of buffer space */
	struct vicqp_counters module; /* left alone by engines that do not use the module */
};

struct engine;

struct engine_ops {
	void (*close)(struct engine *engine);
	/* In a forked child: closes the descriptors that keep the port open, and nothing else. */
	void (*disown)(struct engine *engine);
	uint64_t (*now)(struct engine *engine);
	/* Every address of this host, the likeliest first, in an array for the caller to free. */
	int (*interfaces)(struct engine *engine, struct vicqp_interface **list, uint32_t *count);
	/* Honours a source and a device in @path. -EADDRINUSE: the address is this host's own. */
	int (*route)(struct engine *engine, const struct vicqp_path *path, struct route *route);

	/* Both are NULL unless the engine has doors. It also learns those of the packets it gets.
	 */
	void (*describe_door)(struct engine *engine, const struct vicqp_interface *interface,
			      uint8_t door[DOOR_SIZE]);
	void (*learn_door)(struct engine *engine, const struct vicqp_ip *remote, __be16 port,
			   const uint8_t door[DOOR_SIZE]);
	int (*add_endpoint)(struct engine *engine, const struct vicqp_path *path,
			    uint32_t *endpoint);
	void (*remove_endpoint)(struct engine *engine, uint32_t endpoint);
	/*
	 * Returns how many @claims it made, each with an endpoint. If there are any, they belong to
	 * a new @peer, and go only when that is released.
	 */
	int (*match)(struct engine *engine, const struct vicqp_match_problem *problem, __be16 port,
		     struct vicqp_claim *claims, uint32_t *peer);
	void (*release)(struct engine *engine, uint32_t peer);

	/* Returns how many bursts it took; fewer than @count means "try later". */
	unsigned int (*send)(struct engine *engine, const struct burst *bursts, unsigned int count);
	/* One packet, with no endpoint. */
	int (*send_to)(struct engine *engine, const struct vicqp_path *path, const void *bytes,
		       uint32_t size);

	/* Gives up to ENGINE_MAX_ARRIVALS, which are valid until finish(), and sets has_more. */
	unsigned int (*receive)(struct engine *engine, struct arrival *arrivals);
	/* The time of the latest arrival, for engines that do not give one with each. */
	uint64_t (*arrived_at)(struct engine *engine);
	/* Queues a copy out of a held arrival; @offset and @size count no headers. */
	void (*copy)(struct engine *engine, const struct arrival *arrival, uint32_t offset,
		     uint32_t size, void *to);
	/* Makes the queued copies. Returns the error of any that failed since the last finish(). */
	int (*flush)(struct engine *engine);
	/* Flushes, and frees the arrivals. */
	int (*finish)(struct engine *engine);
	bool (*next_fault)(struct engine *engine, struct fault *fault);
	void (*read_counters)(struct engine *engine, struct engine_counters *counters);
};

struct engine {
	const struct engine_ops *ops;
	const char *name;
	uint32_t capacity; /* payload bytes that may safely wait to be received */
	__be16 port;
	bool places_bodies; /* its arrivals may be held, and copied straight to their place */
	bool has_more; /* another receive() is likely to give something */
	bool has_faults; /* a hint; ICMP errors come without it */
	bool wants_places; /* set by the caller: guess_place() may have an answer */
	bool will_sleep; /* set by the caller: once has_more is false, it waits on the descriptors
			  */
	/*
	 * Set by the caller, if at all. Given a held arrival of which only the lead is there, it
	 * says where the bodies should all go, in memory that may be overwritten even if they do
	 * not.
	 */
	void *(*guess_place)(void *caller, const struct arrival *arrival);
	void *caller;
	int arrival_fd; /* polls readable */
	int fault_fd; /* polls with an error */
};

/* Opens the engine that @settings name, or the best one. @why tells of those that declined. */
int engine_open(const struct settings *settings, struct engine **engine, struct text *why);

#endif
