/* SPDX-License-Identifier: (GPL-2.0-only WITH Linux-syscall-note) OR BSD-2-Clause */
/*
 * The ioctl and ring ABI of /dev/vicqp; docs/uapi.md is its manual.
 *
 * Layouts are the same for 32- and 64-bit callers. Reserved fields must be zero. Addresses are
 * IPv6, with IPv4 in its mapped form (::ffff:a.b.c.d).
 */
#ifndef _UAPI_VICQP_H
#define _UAPI_VICQP_H

#include <linux/ioctl.h>
#include <linux/types.h>

#define VICQP_DEVICE_PATH "/dev/vicqp"
#define VICQP_ABI_VERSION 1

#define VICQP_NO_ENDPOINT 0xffffffffU
/* The most packets, and UDP payload bytes in all, that one send descriptor may hold. */
#define VICQP_MAX_SEGMENTS 64
#define VICQP_MAX_BURST 65000
/* How much of a held batch's first packet appears in the receive ring. */
#define VICQP_HELD_LEAD 64

#define VICQP_FEATURE_IPV6 (1U << 0)
#define VICQP_FEATURE_BUSY_POLL (1U << 1)

struct vicqp_abi {
	__u32 version;
	__u32 features;
	__u32 max_endpoints;
	__u32 max_ring_entries;
	__u32 max_ring_bytes;
	__u32 max_held_bytes;
};

struct vicqp_ip {
	__be32 words[4];
};

#define VICQP_INTERFACE_UP (1U << 0) /* administratively */
#define VICQP_INTERFACE_RUNNING (1U << 1) /* up, with a carrier */
#define VICQP_INTERFACE_LOOPBACK (1U << 2)
#define VICQP_INTERFACE_VIC (1U << 3)

/* One address of one interface. */
struct vicqp_interface {
	char name[16];
	struct vicqp_ip address;
	__u32 ifindex;
	__u32 mtu;
	__u32 speed; /* Mb/s, or 0 if unknown */
	__u16 flags;
	__u8 prefix; /* of the 128-bit form: an IPv4 /24 is 120 */
	__u8 reserved;
};

struct vicqp_interface_query {
	__aligned_u64 interfaces; /* struct vicqp_interface[capacity] */
	__u32 capacity;
	__u32 count; /* out: how many exist, which may exceed capacity */
};

/* Offsets into the queue pair's mapping, which starts with struct vicqp_ring_indices. */
struct vicqp_ring_layout {
	__u32 map_bytes;
	__u32 send_ring;
	__u32 send_data;
	__u32 completion_ring;
	__u32 receive_ring;
	__u32 reserved;
};

/* Counts and sizes of rings are powers of two. */
struct vicqp_qp_create {
	__s32 socket; /* the caller's bound UDP socket */
	__u32 flags;
	__u32 send_entries;
	__u32 send_bytes;
	__u32 completion_entries;
	__u32 receive_bytes;
	__u32 held_bytes; /* cap on the memory of held batches */
	__u16 copy_break; /* longer batches are held */
	__u16 header_size; /* how much of each later packet of a held batch is shown */
	struct vicqp_ring_layout layout; /* out */
};

#define VICQP_RING_CAN_BUSY_POLL (1U << 0) /* packets arrive through a NAPI queue */

/* Indices run freely and wrap at 2^32. Each writer has cache lines of its own. */
struct vicqp_ring_indices {
	__u32 send_tail; /* written by the caller */
	__u32 pad0[15];
	__u32 send_head; /* written by the module */
	__u32 pad1[15];
	__u32 completion_tail; /* written by the module */
	__u32 flags;
	__u32 pad2[14];
	__u32 completion_head; /* written by the caller */
	__u32 receive_head;
	__u32 pad3[14];
};

struct vicqp_path {
	struct vicqp_ip local; /* all zero: as routing chooses */
	struct vicqp_ip remote;
	__u32 ifindex; /* 0: as routing chooses */
	__be16 port;
	__u16 reserved;
};

struct vicqp_endpoint_add {
	struct vicqp_path path;
	__u32 endpoint; /* out: the lowest free number */
	__u32 reserved;
};

#define VICQP_MAX_MATCH_ADDRESSES 128
#define VICQP_MAX_MATCH_DEVICES 64
#define VICQP_MAX_PEERS 262144

/* What is known of a pair of addresses. Only the first two leave it eligible. */
enum vicqp_verdict {
	VICQP_VERDICT_NONE,
	VICQP_VERDICT_WORKS,
	/* These are the caller's to give. */
	VICQP_VERDICT_UNPROVEN,
	VICQP_VERDICT_NO_ROUTE,
	VICQP_VERDICT_NO_ROUTE_BACK,
	VICQP_VERDICT_SILENT,
	VICQP_VERDICT_REFUSED,
	/* The matching also finds these by itself. */
	VICQP_VERDICT_SHARED_ADDRESS, /* one of the two is on both hosts */
	VICQP_VERDICT_DOWN, /* or loopback */
	VICQP_VERDICT_OTHER_FAMILY, /* IPv4 and IPv6, or link-local and not */
	VICQP_VERDICT_ROUTED, /* across subnets, while some pair within one is eligible */
	VICQP_VERDICT_COUNT,
};

/* The caller has the lower connection id. Ties fall alike on two sides that disagree on this. */
#define VICQP_MATCH_LEADER (1U << 0)
/* Never give VICQP_VERDICT_ROUTED. */
#define VICQP_MATCH_ROUTED_TOO (1U << 1)
/* Endpoints leave the choice of device to routing, unless their addresses are link-local. */
#define VICQP_MATCH_UNPINNED (1U << 2)

/* Addresses with one ifindex are one device, and devices are paired one to one. */
struct vicqp_match {
	__aligned_u64 local; /* struct vicqp_interface[local_count] */
	__aligned_u64 remote; /* struct vicqp_interface[remote_count] */
	__aligned_u64 verdicts; /* __u8[local_count][remote_count], or 0 for none */
	__u16 local_count;
	__u16 remote_count;
	__u16 flags;
	__be16 port; /* the peer's */
	__u32 peer; /* out */
	__u32 claim_count; /* out */
};

struct vicqp_weight {
	__aligned_u64 weight; /* 0 if the pair is not eligible */
	__u8 verdict;
	__u8 reserved[7];
};

struct vicqp_claim {
	__u32 endpoint;
	__u32 mtu; /* the smaller of the two */
	__u16 local; /* indices into the lists that were matched */
	__u16 remote;
	__u32 reserved;
};

/* For the table, of struct vicqp_weight[local_count][remote_count], and for the claims. */
struct vicqp_peer_query {
	__aligned_u64 items;
	__aligned_u64 max_weight; /* out */
	__u32 peer;
	__u32 capacity;
	__u32 count; /* out: how many exist, which may exceed capacity */
	__u32 reserved;
};

/* The payload stays unchanged until the receiver has it, so its pages may be sent as they are. */
#define VICQP_SEND_REFERENCE (1U << 0)

/*
 * A burst of @count packets. At @data_offset in the send data lie @count headers of @header_size
 * bytes, then @lead_size bytes. The lead followed by the payload is cut into pieces of
 * @segment_size bytes, the last of which may be shorter, and each piece leaves behind its header.
 * @segment_size is ignored when @count is 1.
 */
struct vicqp_send {
	__u32 endpoint;
	__u32 data_offset;
	__aligned_u64 payload;
	__u32 payload_size;
	__u16 lead_size;
	__u16 header_size;
	__u16 segment_size;
	__u8 count;
	__u8 flags;
	__u32 reserved;
};

enum vicqp_completion_kind {
	/* The ring has all @length bytes. */
	VICQP_COMPLETION_RECEIVED = 1,
	/* The ring has VICQP_HELD_LEAD bytes, then header_size bytes for each later packet. */
	VICQP_COMPLETION_HELD = 2,
	/* A descriptor was not sent. Those that are sent make no completion. */
	VICQP_COMPLETION_SEND_ERROR = 3,
};

/* A batch is one or more packets from one source, all but the last of @segment_size bytes. */
struct vicqp_completion {
	__u32 endpoint; /* one whose remote address and port are the source, or VICQP_NO_ENDPOINT */
	__u32 length;
	__u32 position; /* of its bytes in the receive ring, where they never wrap */
	__u32 end; /* the receive_head that frees them */
	union {
		__u32 held; /* numbers held batches, from 0 */
		__s32 error; /* a negative errno */
	};
	__u16 segment_size;
	__u8 kind;
	__u8 reserved0;
	struct vicqp_ip source;
	__u32 ifindex;
	__be16 port;
	__u16 reserved1;
	__aligned_u64 time; /* of arrival: nanoseconds of CLOCK_MONOTONIC */
	__aligned_u64 reserved2;
};

/*
 * Copies @length bytes of a held batch, from @offset on, to @address. The first @skip bytes of
 * every packet are passed over, and count towards neither @offset nor @length.
 */
struct vicqp_copy {
	__aligned_u64 address;
	__u32 held;
	__u32 offset;
	__u32 length;
	__u32 skip;
};

struct vicqp_copy_batch {
	__aligned_u64 copies; /* struct vicqp_copy[count] */
	__u32 count;
	__u32 release; /* afterwards, even on failure, batches numbered below this are freed */
};

struct vicqp_counters {
	__u64 tx_packets;
	__u64 tx_bytes;
	__u64 tx_referenced_bytes;
	__u64 tx_doorbells;
	__u64 tx_errors;
	__u64 rx_packets;
	__u64 rx_bytes;
	__u64 rx_batches; /* arrivals of more than one packet */
	__u64 rx_held;
	__u64 rx_short_cuts;
	__u64 busy_polls;
	__u64 drop_completion_full;
	__u64 drop_receive_full;
	__u64 drop_held_full;
	__u64 drop_checksum;
	__u64 drop_filter;
};

#define VICQP_IOC_MAGIC 0xb9
#define VICQP_IOC_QUERY_ABI _IOR(VICQP_IOC_MAGIC, 0x40, struct vicqp_abi)
#define VICQP_IOC_QUERY_INTERFACES _IOWR(VICQP_IOC_MAGIC, 0x41, struct vicqp_interface_query)
/* An open file has at most one queue pair at a time; the commands below act on it. */
#define VICQP_IOC_CREATE_QP _IOWR(VICQP_IOC_MAGIC, 0x42, struct vicqp_qp_create)
#define VICQP_IOC_DESTROY_QP _IO(VICQP_IOC_MAGIC, 0x43)
#define VICQP_IOC_ADD_ENDPOINT _IOWR(VICQP_IOC_MAGIC, 0x44, struct vicqp_endpoint_add)
/* The argument is the endpoint's number. */
#define VICQP_IOC_REMOVE_ENDPOINT _IO(VICQP_IOC_MAGIC, 0x45)
/*
 * Consumes descriptors up to send_tail and returns how many. It stops early only when the socket's
 * send buffer is full; the caller may then leave the rest, or take them back by lowering send_tail.
 */
#define VICQP_IOC_DOORBELL _IO(VICQP_IOC_MAGIC, 0x46)
#define VICQP_IOC_COPY _IOW(VICQP_IOC_MAGIC, 0x47, struct vicqp_copy_batch)
/* Polls the NIC's queue until a completion waits, for at most the argument's microseconds. */
#define VICQP_IOC_BUSY_POLL _IO(VICQP_IOC_MAGIC, 0x48)
#define VICQP_IOC_READ_COUNTERS _IOR(VICQP_IOC_MAGIC, 0x49, struct vicqp_counters)
/* Makes a new peer: weighs and solves the table, and creates an endpoint for each claimed pair. */
#define VICQP_IOC_MATCH _IOWR(VICQP_IOC_MAGIC, 0x4a, struct vicqp_match)
#define VICQP_IOC_READ_TABLE _IOWR(VICQP_IOC_MAGIC, 0x4b, struct vicqp_peer_query)
#define VICQP_IOC_READ_CLAIMS _IOWR(VICQP_IOC_MAGIC, 0x4c, struct vicqp_peer_query)
/* The argument is the peer's number. Its endpoints go with it. */
#define VICQP_IOC_RELEASE_PEER _IO(VICQP_IOC_MAGIC, 0x4d)

#endif /* _UAPI_VICQP_H */
