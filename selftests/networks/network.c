// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "network.h"

#include <err.h>
#include <fcntl.h>
#include <ifaddrs.h>
#include <net/if.h>
#include <sched.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mount.h>
#include <sys/random.h>
#include <unistd.h>

#include "base/compiler.h"
#include "selftests/api/ranks.h"

#define MOST_INTERFACES 128
/* More than all the probes of a link, and less than the least share of a rail. */
#define CARRIED_BYTES (256 * KIB)

struct script {
	char text[32 * KIB];
};

/* By the bit of their place. */
static struct site {
	const char *name;
	struct script commands;
	struct script rules;
} sites[] = { { .name = "node1" }, { .name = "node2" }, { .name = "middle" } };

#define for_each_site(each, places)                                               \
	for (struct site *each = sites; each < sites + ARRAY_SIZE(sites); each++) \
		if ((places) >> (each - sites) & 1)

static struct script cables;
static int last_ifindex;

int leader;
static int own_rank;

/* The library draws its connection id from this, and the lower id leads. */
EXPORT int getentropy(void *buffer, size_t length)
{
	if (getrandom(buffer, length, 0) != (ssize_t)length)
		return -1;
	((uint8_t *)buffer)[length - 1] = (uint8_t)((own_rank ^ own_rank >> 1 ^ leader) & 1);
	return 0;
}

static void check(bool is_done, const char *what)
{
	if (!is_done)
		err(EXIT_FAILURE, "cannot make the network: %s", what);
}

static PRINTF(2, 3) void append(struct script *script, const char *format, ...)
{
	size_t length = strlen(script->text), room = sizeof(script->text) - length;
	va_list arguments;

	va_start(arguments, format);
	check((size_t)vsnprintf(script->text + length, room, format, arguments) < room, "too long");
	va_end(arguments);
}

static void feed(const char *command, struct script *script)
{
	FILE *pipe;

	if (!script->text[0])
		return;
	pipe = popen(command, "w");
	check(pipe && fputs(script->text, pipe) >= 0 && !pclose(pipe), script->text);
	script->text[0] = '\0';
}

static void number_host(char *text, const struct site *host)
{
	while ((text = strchr(text, '@')))
		*text = (char)('1' + (host - sites));
}

void ip(enum place places, const char *format, ...)
{
	va_list arguments;
	char line[256];

	va_start(arguments, format);
	vsnprintf(line, sizeof(line), format, arguments);
	va_end(arguments);
	for_each_site(site, places) {
		append(&site->commands, "%s\n", line);
		number_host(site->commands.text, site);
	}
}

void firewall(enum place places, const char *rule)
{
	for_each_site(site, places)
		append(&site->rules,
		       "table inet network { chain rules { type filter hook %s priority 0; %s; }; }\n",
		       places == MIDDLE ? "forward" : "input", rule);
}

void set_sysctl(enum place places, const char *name, int value)
{
	char path[128];

	snprintf(path, sizeof(path), "/proc/sys/net/%s", name);
	for_each_site(site, places) {
		int file;

		rank_move_to(site->name);
		file = open(path, O_WRONLY | O_CLOEXEC);
		check(file >= 0 && dprintf(file, "%d\n", value) > 0, path);
		close(file);
	}
}

void bring_up(enum place places, const char *name, const char *address)
{
	if (address)
		ip(places, "address add %s dev %s", address, name);
	ip(places, "link set %s up", name);
}

/* Ends with the same index would learn of their carrier up to a second late. */
static void add_veth(const char *site, const char *name, const char *peer_site, const char *peer)
{
	last_ifindex += 2;
	append(&cables, "link add %s index %d netns %s type veth peer name %s index %d netns %s\n",
	       name, last_ifindex, site, peer, last_ifindex + 1, peer_site);
}

void cable(const char *name, const char *address)
{
	add_veth("node1", name, "node2", name);
	bring_up(HOSTS, name, address);
}

void uplink(enum place hosts, const char *name, const char *address, const char *port_address)
{
	for_each_site(host, hosts) {
		char port[IFNAMSIZ], numbered[64];

		snprintf(port, sizeof(port), "%s-%s", host->name, name);
		snprintf(numbered, sizeof(numbered), "%s", port_address ?: "");
		number_host(numbered, host);
		add_veth(host->name, name, "middle", port);
		bring_up(MIDDLE, port, port_address ? numbered : NULL);
	}
	bring_up(hosts, name, address);
}

void plug_into_switch(const char *name, const char *address)
{
	if (!strstr(sites[2].commands.text, "switch"))
		ip(MIDDLE, "link add switch up type bridge");
	uplink(HOSTS, name, address, NULL);
	for_each_site(host, HOSTS)
		ip(MIDDLE, "link set %s-%s master switch", host->name, name);
}

static void make_sites(void)
{
	check(!unshare(CLONE_NEWNS) && !mount(NULL, "/", NULL, MS_REC | MS_PRIVATE, NULL) &&
		      !mount("sites", "/run/netns", "tmpfs", 0, NULL),
	      "this test runs under selftests/cluster/hosts");
	for_each_site(site, HOSTS | MIDDLE) {
		char path[64];

		snprintf(path, sizeof(path), "/run/netns/%s", site->name);
		check(!unshare(CLONE_NEWNET) && !close(creat(path, 0600)) &&
			      !mount("/proc/self/ns/net", path, NULL, MS_BIND, NULL),
		      path);
	}
	last_ifindex = 100;
	set_sysctl(HOSTS | MIDDLE, "ipv4/conf/all/rp_filter", 0);
	set_sysctl(HOSTS | MIDDLE, "ipv4/conf/default/rp_filter", 0);
	set_sysctl(HOSTS | MIDDLE, "ipv6/conf/default/accept_dad", 0);
	set_sysctl(MIDDLE, "ipv4/ip_forward", 1);
	set_sysctl(MIDDLE, "ipv6/conf/all/forwarding", 1);
	bring_up(HOSTS, "lo", NULL);
}

static bool links_are_running(void)
{
	struct ifaddrs *list;
	bool are_running = true;

	check(!getifaddrs(&list), "getifaddrs");
	for (const struct ifaddrs *entry = list; entry; entry = entry->ifa_next)
		are_running &= (entry->ifa_flags & (IFF_UP | IFF_RUNNING)) != IFF_UP;
	freeifaddrs(list);
	return are_running;
}

struct job {
	int (*body)(void *argument, int rank);
	void *argument;
};

static int run_rank(void *argument, int rank)
{
	const struct job *job = argument;

	own_rank = rank;
	return job->body(job->argument, rank);
}

bool network_run(void (*lay_out)(void), int count, int (*body)(void *argument, int rank),
		 void *argument)
{
	make_sites();
	lay_out();
	feed("ip -batch -", &cables);
	for_each_site(site, HOSTS | MIDDLE) {
		rank_move_to(site->name);
		feed("nft -f -", &site->rules);
		feed("ip -batch -", &site->commands);
	}
	for_each_site(site, HOSTS | MIDDLE) {
		rank_move_to(site->name);
		while (!links_are_running())
			sleep_seconds(0.01);
	}
	return ranks_run(count, run_rank, &(struct job){ body, argument });
}

struct traffic {
	size_t count;
	struct {
		char name[IFNAMSIZ];
		uint64_t sent;
	} interfaces[MOST_INTERFACES];
};

static struct traffic marked;

static void read_traffic(struct traffic *traffic)
{
	FILE *file = fopen("/proc/self/net/dev", "re");
	char line[512], sent[24];

	check(file, "/proc/self/net/dev");
	for (traffic->count = 0;
	     traffic->count < MOST_INTERFACES && fgets(line, sizeof(line), file);) {
		if (sscanf(line, " %15[^:|]: %*s %*s %*s %*s %*s %*s %*s %*s %23s",
			   traffic->interfaces[traffic->count].name, sent) == 2)
			traffic->interfaces[traffic->count++].sent = strtoull(sent, NULL, 10);
	}
	fclose(file);
	qsort(traffic->interfaces, traffic->count, sizeof(*traffic->interfaces),
	      (int (*)(const void *, const void *))strverscmp);
}

uint64_t bytes_sent(const char *interface)
{
	struct traffic now;

	read_traffic(&now);
	for (size_t i = 0; i < now.count; i++) {
		if (!strcmp(now.interfaces[i].name, interface))
			return now.interfaces[i].sent;
	}
	errx(EXIT_FAILURE, "there is no interface %s", interface);
}

void mark_traffic(void)
{
	read_traffic(&marked);
}

const char *carriers(void)
{
	static struct script names;
	struct traffic now;

	read_traffic(&now);
	names.text[0] = '\0';
	for (size_t i = 0; i < now.count; i++) {
		if (now.interfaces[i].sent - marked.interfaces[i].sent >= CARRIED_BYTES)
			append(&names, "%s%s", names.text[0] ? " " : "", now.interfaces[i].name);
	}
	return names.text;
}
