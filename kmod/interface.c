// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* Lists the addresses of the caller's network namespace. */
#include <linux/ethtool.h>
#include <linux/inetdevice.h>
#include <linux/nsproxy.h>
#include <linux/pci.h>
#include <linux/rtnetlink.h>
#include <net/addrconf.h>

#include "interface.h"
#include "uapi/vic.h"

#define MAX_LISTED 65536
#define IPV4_MAPPED_PREFIX 96

struct listing {
	struct vicqp_interface *entries;
	u32 capacity;
	u32 count;
};

static bool is_vic(const struct net_device *dev)
{
	const struct device *parent = dev->dev.parent;

	return parent && dev_is_pci(parent) &&
	       vicqp_pci_is_vic(to_pci_dev(parent)->vendor, to_pci_dev(parent)->device);
}

static u32 link_speed(struct net_device *dev)
{
	struct ethtool_link_ksettings settings;

	if (!netif_running(dev) || __ethtool_get_link_ksettings(dev, &settings) ||
	    settings.base.speed == (u32)SPEED_UNKNOWN)
		return 0;
	return settings.base.speed;
}

static void describe(struct vicqp_interface *entry, struct net_device *dev)
{
	memset(entry, 0, sizeof(*entry));
	strscpy_pad(entry->name, dev->name, sizeof(entry->name));
	entry->ifindex = dev->ifindex;
	entry->mtu = dev->mtu;
	entry->speed = link_speed(dev);
	if (dev->flags & IFF_UP)
		entry->flags |= VICQP_INTERFACE_UP;
	if (netif_running(dev) && netif_carrier_ok(dev))
		entry->flags |= VICQP_INTERFACE_RUNNING;
	if (dev->flags & IFF_LOOPBACK)
		entry->flags |= VICQP_INTERFACE_LOOPBACK;
	if (is_vic(dev))
		entry->flags |= VICQP_INTERFACE_VIC;
}

static void list_address(struct listing *listing, struct vicqp_interface *entry,
			 const struct in6_addr *address, u8 prefix)
{
	memcpy(&entry->address, address, sizeof(entry->address));
	entry->prefix = prefix;
	if (listing->count < listing->capacity)
		listing->entries[listing->count] = *entry;
	listing->count++;
}

static void list_ipv4(struct listing *listing, struct vicqp_interface *entry,
		      const struct in_device *device)
{
	const struct in_ifaddr *ifa;
	struct in6_addr address;

	in_dev_for_each_ifa_rtnl(ifa, device) {
		ipv6_addr_set_v4mapped(ifa->ifa_local, &address);
		list_address(listing, entry, &address, IPV4_MAPPED_PREFIX + ifa->ifa_prefixlen);
	}
}

/* An address cannot be used until duplicate detection has passed it. */
static void list_ipv6(struct listing *listing, struct vicqp_interface *entry,
		      struct inet6_dev *device)
{
	const struct inet6_ifaddr *ifa;

	read_lock_bh(&device->lock);
	list_for_each_entry(ifa, &device->addr_list, if_list)
		if (!(ifa->flags & (IFA_F_TENTATIVE | IFA_F_DADFAILED)))
			list_address(listing, entry, &ifa->addr, ifa->prefix_len);
	read_unlock_bh(&device->lock);
}

static void list_namespace(struct listing *listing, struct net *net)
{
	struct vicqp_interface entry;
	struct net_device *dev;

	rtnl_lock();
	for_each_netdev(net, dev) {
		const struct in_device *ipv4 = __in_dev_get_rtnl(dev);
		struct inet6_dev *ipv6 = __in6_dev_get(dev);

		describe(&entry, dev);
		if (ipv4)
			list_ipv4(listing, &entry, ipv4);
		if (ipv6)
			list_ipv6(listing, &entry, ipv6);
	}
	rtnl_unlock();
}

/* The list is made in kernel memory, so that a page fault cannot stall the RTNL. */
int vicqp_interface_query(struct vicqp_interface_query __user *argument)
{
	struct vicqp_interface_query query;
	struct listing listing = {};
	int err = 0;

	if (copy_from_user(&query, argument, sizeof(query)))
		return -EFAULT;
	if (query.capacity > MAX_LISTED)
		return -EINVAL;
	listing.capacity = query.capacity;
	listing.entries =
		kvmalloc_array(listing.capacity, sizeof(*listing.entries), GFP_KERNEL_ACCOUNT);
	if (!listing.entries)
		return -ENOMEM;

	list_namespace(&listing, current->nsproxy->net_ns);
	if (copy_to_user(u64_to_user_ptr(query.interfaces), listing.entries,
			 min(listing.count, listing.capacity) * sizeof(*listing.entries)) ||
	    put_user(listing.count, &argument->count))
		err = -EFAULT;
	kvfree(listing.entries);
	return err;
}
