// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* Whether this host has a way to others, and whether its firewall lets UDP in. */
#include <errno.h>
#include <netinet/in.h>
#include <poll.h>

#include <linux/netfilter.h>
#include <linux/netfilter/nf_tables.h>
#include <linux/netfilter/nfnetlink.h>

#include "engine/filter.h"
#include "engine/interfaces.h"
#include "tools/doctor/examination.h"

#define ECHO_MILLISECONDS 500
#define OPEN_PORTS \
	"set VICQP_PORT_RANGE, such as 40000-40999, and let UDP to those ports in from the other hosts"
#define TEST_BETWEEN_HOSTS "; mpirun -H host1,host2 vicqp doctor tries the real paths"

/* Gives the addresses that the settings allow, for the caller to free. */
static int open_and_list(const struct settings *settings, struct udp_engine *udp,
			 struct vicqp_interface **list, uint32_t *count, struct text *why)
{
	int error = udp_init(udp, settings->port_range, why);

	if (error)
		return error;
	*list = NULL;
	error = interfaces_query(udp, list, count);
	if (error)
		text_add(why, "cannot list the interfaces: %s", strerror(-error));
	else
		error = interfaces_filter(*list, count, settings->if_include, settings->if_exclude,
					  why);
	if (error) {
		free(*list);
		udp_destroy(udp);
	}
	return error;
}

void examine_network(const struct examination *examination)
{
	struct udp_engine udp = { 0 };
	struct vicqp_interface *list;
	struct text why;
	uint32_t count;

	text_init(&why);
	if (open_and_list(&examination->settings, &udp, &list, &count, &why)) {
		finding_add(examination, VERDICT_PROBLEM, "vicqp devices lists the interfaces",
			    "%s", why.bytes);
		return;
	}
	if (count)
		finding_add(examination, VERDICT_OK, NULL, "the likeliest interface is %s, at %s",
			    list->name, ip_format(&list->address).bytes);
	else
		finding_add(
			examination, VERDICT_WARNING,
			"bring an interface up, with an address; vicqp devices lists them",
			"there is no usable interface but loopback, so jobs cannot leave this host");
	free(list);
	udp_destroy(&udp);
}

/* Returns the first address at which this host's own packet does not arrive, or NULL. */
static const struct vicqp_interface *find_deaf(struct udp_engine *udp,
					       const struct vicqp_interface *list, uint32_t count)
{
	for (const struct vicqp_interface *each = list; each < list + count; each++) {
		struct vicqp_path path = { .remote = each->address, .port = udp->engine.port };
		char byte = 0;

		if (ip_is_link_local(&each->address))
			continue;
		if (udp_send_to(&udp->engine, &path, &byte, 1) ||
		    poll(&(struct pollfd){ udp->socket, POLLIN, 0 }, 1, ECHO_MILLISECONDS) < 1 ||
		    recv(udp->socket, &byte, 1, 0) != 1)
			return each;
	}
	return NULL;
}

struct input_chains {
	struct text names;
	bool any_drops; /* by its policy */
};

static const struct nlattr *chain_attribute(const struct nlmsghdr *message, uint16_t type)
{
	return netlink_find(message, sizeof(struct nfgenmsg), type);
}

static int read_chain(const struct nlmsghdr *message, void *data)
{
	const struct nlattr *hook =
		netlink_find_nested(chain_attribute(message, NFTA_CHAIN_HOOK), NFTA_HOOK_HOOKNUM);
	const struct nlattr *type = chain_attribute(message, NFTA_CHAIN_TYPE);
	struct input_chains *chains = data;

	if (ntohl(netlink_u32(hook)) != NF_INET_LOCAL_IN || !type ||
	    strcmp(mnl_attr_get_str(type), "filter") != 0)
		return 0;
	text_add(&chains->names, "%s%s %s", chains->names.length ? ", " : "",
		 mnl_attr_get_str(chain_attribute(message, NFTA_CHAIN_TABLE)),
		 mnl_attr_get_str(chain_attribute(message, NFTA_CHAIN_NAME)));
	chains->any_drops |=
		ntohl(netlink_u32(chain_attribute(message, NFTA_CHAIN_POLICY))) == NF_DROP;
	return 0;
}

static int find_input_chains(struct input_chains *chains)
{
	struct netlink netlink = { mnl_socket_open2(NETLINK_NETFILTER, SOCK_CLOEXEC) };
	union netlink_request request;
	int error;

	if (!netlink.socket)
		return -errno;
	netlink_start(&request, NFNL_SUBSYS_NFTABLES << 8 | NFT_MSG_GETCHAIN, NLM_F_DUMP,
		      sizeof(struct nfgenmsg));
	error = netlink_ask(&netlink, &request, read_chain, chains);
	netlink_close(&netlink);
	return error;
}

/* Most firewalls let a host's own packets through, so those alone prove little. */
static void examine_rules(const struct examination *examination)
{
	const struct port_range *ports = &examination->settings.port_range;
	struct input_chains chains = { 0 };

	if (find_input_chains(&chains))
		finding_add(
			examination, VERDICT_OK, NULL,
			"this host's own UDP arrives, and its rules cannot be read" TEST_BETWEEN_HOSTS);
	else if (!chains.names.length)
		finding_add(examination, VERDICT_OK, NULL,
			    "nftables does not filter what comes in");
	else if (chains.any_drops && !ports->first)
		finding_add(
			examination, VERDICT_WARNING, OPEN_PORTS TEST_BETWEEN_HOSTS,
			"nftables drops what it does not name (%s), and ranks take any UDP port",
			chains.names.bytes);
	else
		finding_add(examination, VERDICT_OK, NULL,
			    "nftables filters what comes in (%s)" TEST_BETWEEN_HOSTS,
			    chains.names.bytes);
}

void examine_firewall(const struct examination *examination)
{
	const struct vicqp_interface *deaf;
	struct udp_engine udp = { 0 };
	struct vicqp_interface *list;
	struct text why;
	uint32_t count;

	/* If this fails, the check of the network has said why. */
	text_init(&why);
	if (open_and_list(&examination->settings, &udp, &list, &count, &why))
		return;
	deaf = find_deaf(&udp, list, count);
	if (deaf)
		finding_add(examination, VERDICT_PROBLEM, OPEN_PORTS,
			    "UDP from this host to its own %s, port %u, does not arrive",
			    ip_format(&deaf->address).bytes, ntohs(udp.engine.port));
	else
		examine_rules(examination);
	free(list);
	udp_destroy(&udp);
}
