/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* Private networks for the tests. Helpers end the test, as failed, when they cannot go on. */
#ifndef VICQP_SELFTESTS_KMOD_NETWORK_H
#define VICQP_SELFTESTS_KMOD_NETWORK_H

#include <netinet/in.h>
#include <stdbool.h>
#include <stdint.h>

#define LOCALHOST "127.0.0.1"
#define IPV4_A "10.9.0.1"
#define IPV4_B "10.9.0.2"
#define IPV6_A "fd09::1"
#define IPV6_B "fd09::2"
#define IFINDEX_A 11
#define IFINDEX_B 12

/* Two namespaces, whose interfaces eth0 are the ends of one cable. */
struct cable {
	int a;
	int b;
};

#define must(condition) must_hold((condition), #condition, __FILE__, __LINE__)
void must_hold(bool condition, const char *text, const char *file, int line);

/* Waits until @condition holds, and ends the test if it never does. */
#define await(condition)                                    \
	for (const int64_t since = now_ms(); !(condition);) \
	must_hold(keep_waiting(since), #condition, __FILE__, __LINE__)
int64_t now_ms(void);
bool keep_waiting(int64_t since);

/* Runs a program with @input, which may be NULL, as its standard input. */
#define run(input, ...) run_program(input, (const char *const[]){ __VA_ARGS__, NULL })
void run_program(const char *input, const char *const arguments[]);
void ip(const char *format, ...) __attribute__((format(printf, 1, 2)));

/* Moves into a new namespace that has only loopback, and returns it. */
int namespace_create(void);
void namespace_enter(int namespace);
/* Leaves the caller in namespace a. */
struct cable cable_create(int mtu);
void stay_on_one_cpu(void);

struct sockaddr_in6 socket_address(const char *address, uint16_t port);
/* A dual-stack wildcard socket. */
int udp_open(uint16_t port);
void udp_send(int fd, const char *address, uint16_t port, const void *data, size_t size);
void set_option(int fd, int level, int name, int value);

#endif
