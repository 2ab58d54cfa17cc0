// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include <arpa/inet.h>
#include <err.h>
#include <fcntl.h>
#include <net/if.h>
#include <poll.h>
#include <sched.h>
#include <spawn.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#include "network.h"

#define PATIENCE_MS 20000
#define ECHO_PORT 7

void must_hold(bool condition, const char *text, const char *file, int line)
{
	if (!condition)
		err(1, "%s:%d: expected %s; last error", file, line, text);
}

int64_t now_ms(void)
{
	struct timespec now;

	clock_gettime(CLOCK_MONOTONIC, &now);
	return now.tv_sec * 1000 + now.tv_nsec / 1000000;
}

bool keep_waiting(int64_t since)
{
	sched_yield();
	return now_ms() - since < PATIENCE_MS;
}

void run_program(const char *input, const char *const arguments[])
{
	posix_spawn_file_actions_t actions;
	int channel[2], status;
	pid_t child;

	must(!pipe2(channel, O_CLOEXEC));
	if (input)
		must(write(channel[1], input, strlen(input)) == (ssize_t)strlen(input));
	close(channel[1]);
	must(!posix_spawn_file_actions_init(&actions));
	must(!posix_spawn_file_actions_adddup2(&actions, channel[0], STDIN_FILENO));
	must(!posix_spawn_file_actions_addopen(&actions, STDOUT_FILENO, "/dev/null", O_WRONLY, 0));
	if (posix_spawnp(&child, arguments[0], &actions, NULL, (char *const *)arguments, environ) ||
	    waitpid(child, &status, 0) != child || status)
		errx(1, "%s failed on: %s", arguments[0], input ?: arguments[1]);
	posix_spawn_file_actions_destroy(&actions);
	close(channel[0]);
}

void ip(const char *format, ...)
{
	va_list values;
	char *commands;

	va_start(values, format);
	must(vasprintf(&commands, format, values) > 0);
	va_end(values);
	run(commands, "ip", "-batch", "-");
	free(commands);
}

int namespace_create(void)
{
	struct ifreq loopback = { .ifr_name = "lo", .ifr_flags = IFF_UP };
	int fd;

	must(!unshare(CLONE_NEWNET));
	fd = socket(AF_INET, SOCK_DGRAM, 0);
	must(!ioctl(fd, SIOCSIFFLAGS, &loopback));
	close(fd);
	fd = open("/proc/thread-self/ns/net", O_RDONLY | O_CLOEXEC);
	must(fd >= 0);
	return fd;
}

void namespace_enter(int namespace)
{
	must(!setns(namespace, CLONE_NEWNET));
}

static bool passes(int from, int to, const char *address)
{
	const struct sockaddr_in6 name = socket_address(address, ECHO_PORT);
	struct pollfd arrival = { .fd = to, .events = POLLIN };
	char text[INET6_ADDRSTRLEN] = "";

	sendto(from, address, strlen(address), 0, (const struct sockaddr *)&name, sizeof(name));
	return poll(&arrival, 1, 10) == 1 && recv(to, text, sizeof(text) - 1, 0) > 0 &&
	       !strcmp(text, address);
}

#define CONFIGURE_END                                                      \
	"address add 10.9.0.%1$d/24 dev eth0\n"                            \
	"address add fd09::%1$d/64 dev eth0 nodad\n"                       \
	"link set eth0 mtu %3$d addrgenmode none\n"                        \
	"link set eth0 up\n"                                               \
	"neighbour add 10.9.0.%2$d lladdr 02:00:00:00:00:0%2$d dev eth0\n" \
	"neighbour add fd09::%2$d lladdr 02:00:00:00:00:0%2$d dev eth0\n"

struct cable cable_create(int mtu)
{
	struct cable cable;
	int a, b;

	cable.a = namespace_create();
	a = udp_open(ECHO_PORT);
	cable.b = namespace_create();
	b = udp_open(ECHO_PORT);
	ip("link add eth0 index %4$d address 02:00:00:00:00:02 type veth peer name eth0 "
	   "index %5$d address 02:00:00:00:00:01 netns /proc/%6$d/fd/%7$d\n" CONFIGURE_END,
	   2, 1, mtu, IFINDEX_B, IFINDEX_A, getpid(), cable.a);
	namespace_enter(cable.a);
	ip(CONFIGURE_END, 1, 2, mtu);

	await(passes(a, b, IPV4_B) && passes(b, a, IPV4_A));
	await(passes(a, b, IPV6_B) && passes(b, a, IPV6_A));
	close(a);
	close(b);
	return cable;
}

/* Packets sent from different processors can overtake each other. */
void stay_on_one_cpu(void)
{
	cpu_set_t cpus;

	CPU_ZERO(&cpus);
	CPU_SET(sched_getcpu(), &cpus);
	must(!sched_setaffinity(0, sizeof(cpus), &cpus));
}

struct sockaddr_in6 socket_address(const char *address, uint16_t port)
{
	struct sockaddr_in6 name = { .sin6_family = AF_INET6, .sin6_port = htons(port) };

	if (inet_pton(AF_INET, address, &name.sin6_addr.s6_addr32[3]) == 1)
		name.sin6_addr.s6_addr32[2] = htonl(0xffff);
	else
		must(inet_pton(AF_INET6, address, &name.sin6_addr) == 1);
	return name;
}

int udp_open(uint16_t port)
{
	const struct sockaddr_in6 name = socket_address("::", port);
	const int fd = socket(AF_INET6, SOCK_DGRAM | SOCK_CLOEXEC, 0);

	must(!bind(fd, (const struct sockaddr *)&name, sizeof(name)));
	return fd;
}

void udp_send(int fd, const char *address, uint16_t port, const void *data, size_t size)
{
	const struct sockaddr_in6 name = socket_address(address, port);

	must(sendto(fd, data, size, 0, (const struct sockaddr *)&name, sizeof(name)) ==
	     (ssize_t)size);
}

void set_option(int fd, int level, int name, int value)
{
	must(!setsockopt(fd, level, name, &value, sizeof(value)));
}
