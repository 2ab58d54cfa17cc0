// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* Every allocation and every copy to or from the caller fails in turn. */
#include <fcntl.h>
#include <sys/mman.h>

#include "kselftest_harness.h"
#include "selftests/kmod/burst.h"
#include "selftests/kmod/system.h"
#include "selftests/kmod/traffic.h"

#define KNOBS "/sys/kernel/debug/"

struct trial {
	struct qp qp;
	const struct qp *receiver;
	int step;
	int failing_step;
	int nth;
	int knob;
	bool was_injected;
	int errors;
};

static void arm(struct trial *trial)
{
	if (++trial->step == trial->failing_step)
		must(dprintf(trial->knob, "%d", trial->nth) > 0);
}

/* Returns @err, which only an injected fault may have caused. */
static int disarm(struct trial *trial, int err)
{
	char left[16] = "";

	if (trial->step != trial->failing_step) {
		must(err >= 0);
		return err;
	}
	/* A fault that is still to come may strike this very read, or the write. */
	trial->was_injected = pread(trial->knob, left, sizeof(left) - 1, 0) > 0 && left[0] == '0';
	while (write(trial->knob, "0", 1) != 1)
		;
	errno = -err;
	must(err >= 0 || (trial->was_injected && (err == -ENOMEM || err == -EFAULT ||
						  err == -ENOBUFS || err == -ENETUNREACH)));
	trial->errors += err < 0;
	return err;
}

/* Evaluates @call, which gives a negative errno, under injection; then again if it failed. */
#define step(trial, call)                          \
	({                                         \
		int result = (arm(trial), (call)); \
		if (disarm(trial, result) < 0)     \
			result = (call);           \
		must(result >= 0);                 \
		result;                            \
	})

static int try_open(void)
{
	const int fd = open(VICQP_DEVICE_PATH, O_RDWR);

	return fd < 0 ? -errno : fd;
}

static int try_map(const struct qp *qp)
{
	const size_t size = qp->shape.layout.map_bytes;
	void *map = mmap(NULL, size, PROT_READ, MAP_SHARED, qp->fd, 0);

	return map == MAP_FAILED ? -errno : munmap(map, size);
}

static void create(struct trial *trial)
{
	struct vicqp_interface list[4];
	struct vicqp_interface_query query = { (uintptr_t)list, ARRAY_SIZE(list), 0 };
	struct qp *qp = &trial->qp;

	qp->socket = udp_open(PORT_A);
	qp->shape = default_shape(qp->socket);
	qp->shape.send_bytes = qp->shape.receive_bytes = 4096;
	qp->fd = step(trial, try_open());
	step(trial, command(qp->fd, VICQP_IOC_QUERY_INTERFACES, &query));
	step(trial, command(qp->fd, VICQP_IOC_CREATE_QP, &qp->shape));
	step(trial, try_map(qp));
	qp_map(qp);
}

/* The numbers show that a failed call has left no endpoint or peer. */
static void connect_peers(struct trial *trial)
{
	const uint16_t up = VICQP_INTERFACE_RUNNING;
	const struct vicqp_interface local[] = {
		{ .address = parse_ip(IPV4_A), .ifindex = IFINDEX_A, .flags = up, .prefix = 120 },
		{ .address = parse_ip("10.8.0.1"), .ifindex = 99, .flags = up, .prefix = 120 },
	};
	const struct vicqp_interface remote[] = {
		{ .address = parse_ip(IPV4_B), .ifindex = 1, .flags = up, .prefix = 120 },
		{ .address = parse_ip("10.8.0.2"), .ifindex = 2, .flags = up, .prefix = 120 },
	};
	struct vicqp_match match = {
		(uintptr_t)local,     (uintptr_t)remote, (uintptr_t) "\0\0\0", 2, 2,
		.port = htons(PORT_B)
	};
	struct vicqp_claim claims[2];
	struct vicqp_peer_query query = { (uintptr_t)claims, .capacity = ARRAY_SIZE(claims) };
	const struct qp *qp = &trial->qp;

	must(step(trial, qp_add(qp, IPV4_B, PORT_B)) == 0);
	must(step(trial, qp_add(qp, IPV6_B, PORT_B)) == 1);
	for (int i = 2; i < 63; i++)
		must(qp_add(qp, IPV4_B, i) == i);
	/* Its second claim makes the table of numbers grow. */
	step(trial, command(qp->fd, VICQP_IOC_MATCH, &match));
	step(trial, command(qp->fd, VICQP_IOC_READ_CLAIMS, &query));
	must(match.peer == 0 && claims[0].endpoint == 63 && claims[1].endpoint == 64);
}

static void send_and_copy(struct trial *trial)
{
	static const struct vicqp_send shapes[] = {
		{ .count = 1, .segment_size = 100 },
		{ .count = 1, .segment_size = 200, .endpoint = 1 },
		{ .count = 40, .segment_size = 1000 },
		{ .count = 3,
		  .segment_size = 8000,
		  .flags = VICQP_SEND_REFERENCE,
		  .header_size = 8 },
	};
	static uint8_t bytes[VICQP_MAX_BURST];
	struct vicqp_copy copy = { .address = (uintptr_t)bytes, .length = 5000 };

	for (size_t i = 0; i < ARRAY_SIZE(shapes); i++) {
		struct vicqp_send send = shapes[i];

		send.payload = (uintptr_t)traffic_payload();
		send.payload_size = send.count * send.segment_size;
		step(trial, qp_submit(&trial->qp, send));
		must(qp_receive(trial->receiver, bytes).length ==
		     send.payload_size + send.count * send.header_size);
	}
	must(!qp_send(trial->receiver, 0, burst_payload(), copy.length));
	qp_take(&trial->qp);
	step(trial, qp_copy(&trial->qp, &copy, 1, 0));
	must(!memcmp(bytes, burst_payload(), copy.length));
}

static void live_once(struct trial *trial)
{
	trial->step = 0;
	create(trial);
	connect_peers(trial);
	send_and_copy(trial);
	step(trial, command(trial->qp.fd, VICQP_IOC_DESTROY_QP, NULL));
	qp_close(&trial->qp);
}

static void set_knobs(const char *name, const char *value)
{
	static const char *const allocators[] = { "failslab", "fail_page_alloc" };
	char path[128];

	for (size_t i = 0; i < ARRAY_SIZE(allocators); i++) {
		snprintf(path, sizeof(path), KNOBS "%s/%s", allocators[i], name);
		write_file(path, value);
	}
}

FIXTURE(faults)
{
	struct pair pair;
};

FIXTURE_SETUP(faults)
{
	set_knobs("verbose", "0");
	write_file(KNOBS "fail_usercopy/verbose", "0");
	write_file(KNOBS "fail_page_alloc/min-order", "0");
	write_file(KNOBS "fail_page_alloc/ignore-gfp-highmem", "N");
	traffic_prepare();
	pair_on_cable(&self->pair, 9000, AF_INET);
}

FIXTURE_TEARDOWN(faults)
{
	set_knobs("probability", "0");
	qp_close(&self->pair.a);
	qp_close(&self->pair.b);
	await(traffic_payload_is_free());
}

TEST_F_TIMEOUT(faults, each_call_fails_cleanly_at_each_point, LONG_TIMEOUT)
{
	struct trial trial = { .receiver = &self->pair.b };
	int injections = 0;

	set_knobs("ignore-gfp-wait", "N");
	qp_close(&self->pair.a);
	trial.knob = open("/proc/thread-self/fail-nth", O_RDWR);
	live_once(&trial);
	for (trial.failing_step = 1; trial.failing_step <= trial.step; trial.failing_step++) {
		for (trial.nth = 1; live_once(&trial), trial.was_injected; trial.nth++)
			injections++;
		EXPECT_LT(1, trial.nth)
		TH_LOG("step %d has no point of failure", trial.failing_step);
	}
	TH_LOG("%d faults in %d calls gave %d errors", injections, trial.step, trial.errors);
	EXPECT_LT(trial.step, trial.errors);
	qp_open(&self->pair.a, PORT_A);
}

/* The receive path runs in softirqs, where a fault cannot be aimed. */
TEST_F_TIMEOUT(faults, atomic_allocations_fail_at_random_under_traffic, LONG_TIMEOUT)
{
	const struct pair *pair = &self->pair;
	uint32_t batches = 0;

	ASSERT_EQ(1, qp_add(&pair->a, IPV6_B, PORT_B));
	run(NULL, "ethtool", "-K", "eth0", "tso", "off", "tx-udp-segmentation", "off");
	namespace_enter(pair->cable.b);
	run(NULL, "ethtool", "-K", "eth0", "gro", "on");
	set_knobs("ignore-gfp-wait", "Y");
	set_knobs("times", "-1");
	set_knobs("probability", "10");
	for (int i = 0; i < 1000; i++) {
		traffic_send(&pair->a, i % 2);
		traffic_receive(&pair->a);
		batches += traffic_receive(&pair->b);
	}
	EXPECT_LT(1000, batches);
	EXPECT_GT(8000, qp_counters(&pair->b).rx_packets);
}

TEST_HARNESS_MAIN
