/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/*
 * A deterministic simulator: real ports, on engines that have a virtual clock and a virtual
 * network. All chance comes from the seed. TRACE=1 prints every packet.
 */
#ifndef VICQP_SELFTESTS_SIM_H
#define VICQP_SELFTESTS_SIM_H

#include "msg/internal.h"
#include "selftests/unit/seeds.h"

#define MEGABIT UINT64_C(1000000)
#define GIGABIT (1000 * MEGABIT)
#define KIB UINT64_C(1024)
#define MIB (1024 * KIB)

#define MOST_NICS 8

/* One direction of the cable between an interface and its switch, with the queue before it. */
struct wire {
	uint64_t rate; /* bits a second */
	uint64_t delay;
	uint64_t queue_limit; /* bytes */
	double loss; /* 1 cuts the wire */
	double duplication;
	double reordering;
	uint64_t reorder_delay; /* at most */
	uint32_t largest_packet; /* if not 0, longer ones vanish */

	uint64_t free_at;
	uint64_t packets;
	uint64_t total_wait; /* in the queue */
};

struct nic {
	struct host *host;
	struct vicqp_interface interface;
	int segment; /* the switch that it is plugged into */
	bool has_gateway; /* the host has a default route through it */
	bool is_routed; /* the router knows the way to it */
	struct wire out; /* when its queue is full, send() says to try later */
	struct wire in; /* when its queue is full, packets are dropped */
};

struct host {
	uint32_t number;
	bool drops_icmp;
	uint64_t icmp_interval, next_icmp; /* Linux sends one error a second to a host */
	unsigned int nic_count;
	struct nic *nics[MOST_NICS];
	struct nic loopback;
	struct list nodes;
};

struct packet {
	struct list node; /* in an inbox */
	struct list borrower_node; /* in the sender's list, while @borrowed is set */
	struct host *sender;
	struct nic *target;
	struct vicqp_ip source;
	struct vicqp_ip destination;
	__be16 source_port;
	__be16 port;
	bool is_refusal; /* an ICMP error, which quotes @bytes */
	uint32_t size;
	uint64_t arrived_at;
	const uint8_t *borrowed; /* where in the sender's memory a stable body came from */
	uint8_t bytes[];
};

enum node_state {
	NODE_RUNNING,
	NODE_CLOSING,
	NODE_CLOSED,
	NODE_DEAD
};

/* A process with a port. */
struct node {
	/* These may be changed at any time. The program returns whether it did anything. */
	bool (*program)(struct node *node);
	void *context;
	bool coalesces; /* as GRO does */
	bool holds; /* as the kmod engine does */
	double reluctance; /* the chance that send() says to try later */
	bool is_never_idle; /* as if every poll found a packet from some other peer */
	uint64_t wake_delay; /* after an arrival, at most */
	int copy_error; /* for copies out of held arrivals to fail with */

	struct port *port; /* NULL once closed or dead */
	enum node_state state;
	int close_result;
	int rank;
	uint8_t address[PORT_ADDRESS_SIZE];
	__be16 udp_port;
	struct host *host;
	struct list host_node;
	struct engine *engine;
	uint64_t wake_at;
	uint64_t spins_until;
	uint64_t computes_until;
	uint64_t stopped_until;
};

/* sim_start() sets defaults here, which a test may change before it adds hosts and nodes. */
extern struct sim {
	uint64_t now;
	struct wire wire;
	uint32_t mtu;
	uint32_t capacity; /* of an engine */
	struct settings settings;
	/* Sees each packet that is sent, may change or shorten it, and returns whether it goes on.
	 */
	bool (*filter)(struct packet *packet);
} sim;

/* sim.c */
void sim_start(void);
/* Kills the nodes that are left, and checks that nothing has leaked. */
void sim_finish(void);
void sim_schedule(uint64_t time, void (*action)(void *argument), void *argument);
/* Runs the next event, unless it comes after @deadline. */
bool sim_step(uint64_t deadline);
void sim_run(uint64_t duration);
/* Zeroed memory that lasts until sim_finish(). */
void *sim_allocate(size_t size);

/* Runs until @condition holds, which it must within @duration. */
#define SIM_AWAIT(condition, duration)                                      \
	for (const uint64_t deadline = sim.now + (duration); !(condition);) \
		if (!sim_step(deadline))                                    \
	FAIL_SEED("%s did not come true within %s", #condition, #duration)

/* network.c */
struct host *host_add(void);
/* The interface is eth0, eth1 and so on, and the format gives an address such as 10.0.0.1/24. */
PRINTF(3, 4) struct nic *nic_add(struct host *host, int segment, const char *format, ...);
/* A host with one interface, on the subnet that all such hosts share. */
struct host *host_add_plain(void);
/* Sets the loss of both directions. */
void nic_set_loss(struct nic *nic, double loss);
void network_reset(void);
/* The interface that @path leaves by, or NULL. */
struct nic *network_route(struct host *host, const struct vicqp_path *path);
bool wire_is_full(const struct wire *wire);
struct packet *packet_create(uint32_t size);
void packet_free(struct packet *packet);
/* Takes over @packet, of which only the bytes and the source port are set. */
void network_send(struct nic *nic, const struct vicqp_path *path, struct packet *packet);

/* engine.c */
struct engine *sim_engine_open(struct node *node);
/* Takes over @packet. */
void sim_engine_deliver(struct engine *engine, struct packet *packet);
bool sim_engine_has_arrivals(struct engine *engine);
/* The sender has written to @buffer, so packets that point into it now carry other bytes. */
void sim_engine_overwrite(struct engine *engine, const void *buffer, size_t size);

/* node.c */
struct node *node_add(struct host *host);
/* The number by which @node knows @other. */
uint32_t node_peer(struct node *node, const struct node *other);
/* NULL until they have talked. */
struct channel *node_channel(struct node *node, const struct node *other);
/* Has the node run by @time. */
void node_wake(struct node *node, uint64_t time);
/* The program makes no call for @duration, and the background thread stands in. */
void node_compute(struct node *node, uint64_t duration);
/* Nothing of the process runs for @duration. */
void node_stop(struct node *node, uint64_t duration);
void node_close(struct node *node);
void node_kill(struct node *node);

/* draw.c */
/* Calls sim_start(). */
void draw_network(bool is_faulty);
void draw_cluster(struct node **nodes, unsigned int node_count, bool is_faulty,
		  unsigned int nic_count);

/* remote.c: regions and requests whose memory lasts until sim_finish(). */
/* The region holds message_contents(@key). */
struct region *remote_expose(struct node *node, uint64_t key, uint64_t size, unsigned int rights);
/* How many operations have been applied to such a region. */
uint64_t remote_accesses(const struct region *region);
/* A request that is ready to start, with a buffer of random bytes. */
struct request *remote_make(struct node *from, struct node *to, struct remote remote,
			    uint64_t size);
struct request *remote_start(struct node *from, struct request *request);

/* message.c: requests whose contents follow from their envelope's data. */
#define LARGEST_MESSAGE (16 * MIB)

const uint8_t *message_contents(uint64_t data);
/* These start a request whose memory lasts until sim_finish(). */
struct request *message_send(struct node *from, struct node *to, uint64_t tag, uint64_t size);
/* @from may be NULL, for any. */
struct request *message_receive(struct node *to, struct node *from, uint64_t tag, uint64_t size);
/* The receive must be done, with the right bytes and no error. */
void message_check(const struct request *receive);
/* Sends, receives and checks one message. Returns how long that took. */
uint64_t message_pass(struct node *from, struct node *to, uint64_t size);

/* Messages of one size, sent and checked for as long as the simulation runs. */
struct stream {
	struct node *from;
	struct node *to;
	uint64_t size;
	struct request sends[4];
	struct request receives[4];
	uint64_t sent;
	uint64_t received;
};

/* Takes over the programs of both nodes, which may have any number of streams. */
struct stream *stream_start(struct node *from, struct node *to, uint64_t size);
/* How much has arrived without a gap, parts of messages and their records included. */
uint64_t stream_bytes(const struct stream *stream);

/* program.c: runs a random program on @nodes until all have ended, and checks all that it sees. */
struct program_options {
	bool has_departures; /* some nodes close early, or die */
	bool may_lose_goodbyes;
};

void program_run(struct node *const *nodes, unsigned int count, struct program_options options);

#endif
