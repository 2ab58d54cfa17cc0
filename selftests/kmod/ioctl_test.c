// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* Each command, and what it refuses. */
#include <netinet/udp.h>
#include <sys/mman.h>

#include "kselftest_harness.h"
#include "qp.h"

static int try_create(struct vicqp_qp_create shape)
{
	const int fd = device_open();
	const int result = command(fd, VICQP_IOC_CREATE_QP, &shape);

	close(fd);
	return result;
}

#define create_with(socket, field, value)                             \
	({                                                            \
		struct vicqp_qp_create shape = default_shape(socket); \
		shape.field = (value);                                \
		try_create(shape);                                    \
	})

static int map_error(int fd, size_t size, int flags, off_t offset)
{
	return mmap(NULL, size, PROT_READ, flags, fd, offset) == MAP_FAILED ? -errno : 0;
}

TEST(the_stated_limits_are_the_real_ones)
{
	struct vicqp_abi abi = {};
	int fd;

	namespace_create();
	fd = udp_open(PORT_A);
	ASSERT_EQ(0, command(device_open(), VICQP_IOC_QUERY_ABI, &abi));
	EXPECT_EQ(VICQP_ABI_VERSION, abi.version);
	EXPECT_EQ(VICQP_FEATURE_IPV6 | VICQP_FEATURE_BUSY_POLL, abi.features);
	EXPECT_EQ(0, create_with(fd, send_entries, abi.max_ring_entries));
	EXPECT_EQ(0, create_with(fd, receive_bytes, abi.max_ring_bytes));
	EXPECT_EQ(0, create_with(fd, held_bytes, abi.max_held_bytes));
	EXPECT_EQ(-EINVAL, create_with(fd, send_entries, abi.max_ring_entries * 2));
	EXPECT_EQ(-EINVAL, create_with(fd, completion_entries, abi.max_ring_entries * 2));
	EXPECT_EQ(-EINVAL, create_with(fd, send_bytes, abi.max_ring_bytes * 2));
	EXPECT_EQ(-EINVAL, create_with(fd, receive_bytes, abi.max_ring_bytes * 2));
	EXPECT_EQ(-EINVAL, create_with(fd, held_bytes, abi.max_held_bytes + 1));
}

TEST(create_refuses_a_malformed_shape)
{
	int fd;

	namespace_create();
	fd = udp_open(PORT_A);
	EXPECT_EQ(-EINVAL, create_with(fd, flags, 1));
	EXPECT_EQ(-EINVAL, create_with(fd, layout.reserved, 1));
	EXPECT_EQ(-EINVAL, create_with(fd, send_entries, 0));
	EXPECT_EQ(-EINVAL, create_with(fd, completion_entries, 48));
	EXPECT_EQ(-EINVAL, create_with(fd, send_bytes, 2048));
	EXPECT_EQ(-EINVAL, create_with(fd, receive_bytes, 65537));
	EXPECT_EQ(-EINVAL, create_with(fd, copy_break, 32769));
	EXPECT_EQ(-EINVAL, create_with(fd, header_size, 257));
	EXPECT_EQ(0, try_create(default_shape(fd)));
}

TEST(create_needs_a_free_bound_udp_socket)
{
	struct qp qp;
	int tunnel;

	namespace_create();
	EXPECT_EQ(-EBADF, try_create(default_shape(-1)));
	EXPECT_EQ(-ENOTSOCK, try_create(default_shape(device_open())));
	EXPECT_EQ(-EPROTOTYPE, try_create(default_shape(socket(AF_UNIX, SOCK_DGRAM, 0))));
	EXPECT_EQ(-EPROTOTYPE, try_create(default_shape(socket(AF_INET, SOCK_STREAM, 0))));
	EXPECT_EQ(-EPROTOTYPE, try_create(default_shape(socket(AF_INET, SOCK_RAW, IPPROTO_UDP))));
	EXPECT_EQ(-EDESTADDRREQ, try_create(default_shape(socket(AF_INET, SOCK_DGRAM, 0))));

	qp_open(&qp, PORT_A);
	EXPECT_EQ(-EBUSY, try_create(default_shape(qp.socket)));
	tunnel = udp_open(PORT_B);
	set_option(tunnel, SOL_UDP, UDP_ENCAP, UDP_ENCAP_ESPINUDP);
	EXPECT_EQ(-EBUSY, try_create(default_shape(tunnel)));
}

TEST(a_file_has_one_queue_pair_at_a_time)
{
	struct vicqp_qp_create second;
	struct qp qp;

	namespace_create();
	qp_open(&qp, PORT_A);
	second = default_shape(udp_open(PORT_B));
	EXPECT_EQ(-EEXIST, command(qp.fd, VICQP_IOC_CREATE_QP, &second));
	EXPECT_EQ(0, command(qp.fd, VICQP_IOC_DESTROY_QP, NULL));
	EXPECT_EQ(0, command(qp.fd, VICQP_IOC_CREATE_QP, &second));
}

TEST(commands_need_a_queue_pair)
{
	static const unsigned long requests[] = {
		VICQP_IOC_DESTROY_QP,	 VICQP_IOC_ADD_ENDPOINT, VICQP_IOC_REMOVE_ENDPOINT,
		VICQP_IOC_DOORBELL,	 VICQP_IOC_COPY,	 VICQP_IOC_BUSY_POLL,
		VICQP_IOC_READ_COUNTERS,
	};
	const int fd = device_open();

	for (size_t i = 0; i < ARRAY_SIZE(requests); i++)
		EXPECT_EQ(-ENXIO, command(fd, requests[i], NULL));
	EXPECT_EQ(-ENXIO, map_error(fd, 4096, MAP_SHARED, 0));
	EXPECT_EQ(-ENOTTY, command(fd, _IO(VICQP_IOC_MAGIC, 0x7f), NULL));
}

TEST(a_bad_pointer_is_a_fault)
{
	struct qp qp;

	namespace_create();
	qp_open(&qp, PORT_A);
	EXPECT_EQ(-EFAULT, command(device_open(), VICQP_IOC_CREATE_QP, NULL));
	EXPECT_EQ(-EFAULT, command(qp.fd, VICQP_IOC_QUERY_ABI, NULL));
	EXPECT_EQ(-EFAULT, command(qp.fd, VICQP_IOC_QUERY_INTERFACES, NULL));
	EXPECT_EQ(-EFAULT, command(qp.fd, VICQP_IOC_ADD_ENDPOINT, NULL));
	EXPECT_EQ(-EFAULT, command(qp.fd, VICQP_IOC_COPY, NULL));
	EXPECT_EQ(-EFAULT, command(qp.fd, VICQP_IOC_READ_COUNTERS, NULL));
}

TEST(a_result_that_cannot_be_written_leaves_nothing_behind)
{
	struct {
		struct vicqp_qp_create shape;
		struct vicqp_endpoint_add add;
	} *fixed = mmap(NULL, 4096, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	struct qp qp;

	namespace_create();
	fixed->shape = default_shape(udp_open(PORT_A));
	fixed->add.path = (struct vicqp_path){ .remote = parse_ip(LOCALHOST), .port = 1 };
	ASSERT_EQ(0, mprotect(fixed, 4096, PROT_READ));

	EXPECT_EQ(-EFAULT, command(device_open(), VICQP_IOC_CREATE_QP, &fixed->shape));
	qp_create(&qp, fixed->shape);
	EXPECT_EQ(-EFAULT, command(qp.fd, VICQP_IOC_ADD_ENDPOINT, &fixed->add));
	EXPECT_EQ(0, qp_add(&qp, LOCALHOST, 1));
}

TEST(mmap_is_shared_and_within_the_rings)
{
	struct qp qp;

	namespace_create();
	qp_open(&qp, PORT_A);
	EXPECT_EQ(-EINVAL, map_error(qp.fd, 4096, MAP_PRIVATE, 0));
	EXPECT_EQ(-EINVAL, map_error(qp.fd, 4096, MAP_SHARED, 4096));
	EXPECT_EQ(-EINVAL, map_error(qp.fd, qp.shape.layout.map_bytes + 1, MAP_SHARED, 0));
	EXPECT_EQ(0, map_error(qp.fd, qp.shape.layout.map_bytes, MAP_SHARED, 0));
}

TEST(endpoints_take_the_lowest_free_number)
{
	struct qp qp;

	namespace_create();
	qp_open(&qp, PORT_A);
	for (int i = 0; i < 1000; i++)
		ASSERT_EQ(i, qp_add(&qp, LOCALHOST, 1 + i));
	EXPECT_EQ(0, qp_remove(&qp, 700));
	EXPECT_EQ(0, qp_remove(&qp, 3));
	EXPECT_EQ(-ENOENT, qp_remove(&qp, 3));
	EXPECT_EQ(-ENOENT, qp_remove(&qp, VICQP_NO_ENDPOINT));
	EXPECT_EQ(-EINVAL, qp_send(&qp, 3, "x", 1));
	EXPECT_EQ(3, qp_add(&qp, "::1", 1));
	EXPECT_EQ(700, qp_add(&qp, "::1", 1));
	EXPECT_EQ(1000, qp_add(&qp, "::1", 1));
}

TEST(an_endpoint_is_one_unicast_address_and_port)
{
	static const char *const refused[] = { "0.0.0.0", "224.0.0.1", "255.255.255.255",
					       "::", "ff02::1" };
	const struct vicqp_ip remote = parse_ip(LOCALHOST);
	struct vicqp_endpoint_add add = { .path = { .remote = remote, .port = 1 }, .reserved = 1 };
	struct qp qp;

	namespace_create();
	qp_open(&qp, PORT_A);
	for (size_t i = 0; i < ARRAY_SIZE(refused); i++)
		EXPECT_EQ(-EINVAL, qp_add(&qp, refused[i], PORT_B));
	EXPECT_EQ(-EINVAL, qp_add(&qp, LOCALHOST, 0));
	EXPECT_EQ(-EINVAL, command(qp.fd, VICQP_IOC_ADD_ENDPOINT, &add));
	add.path.reserved = 1;
	EXPECT_EQ(-EINVAL, qp_add_path(&qp, add.path));
	add.path.reserved = 0;
	add.path.local = parse_ip("::1");
	EXPECT_EQ(-EINVAL, qp_add_path(&qp, add.path));
}

TEST(an_ipv4_socket_serves_ipv4_alone)
{
	const struct sockaddr_in name = { .sin_family = AF_INET, .sin_port = htons(PORT_A) };
	struct qp a, b;
	int fd;

	namespace_create();
	fd = socket(AF_INET, SOCK_DGRAM, 0);
	ASSERT_EQ(0, bind(fd, (const struct sockaddr *)&name, sizeof(name)));
	qp_create(&a, default_shape(fd));
	qp_open(&b, PORT_B);
	EXPECT_EQ(-EAFNOSUPPORT, qp_add(&a, "::1", PORT_B));
	EXPECT_EQ(0, qp_send(&a, qp_add(&a, LOCALHOST, PORT_B), "there", 5));
	EXPECT_TRUE(qp_receives(&b, "there"));
	EXPECT_EQ(0, qp_send(&b, qp_add(&b, LOCALHOST, PORT_A), "back", 4));
	EXPECT_TRUE(qp_receives(&a, "back"));
}

TEST_HARNESS_MAIN
