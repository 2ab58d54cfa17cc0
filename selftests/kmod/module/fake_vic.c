// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/*
 * For throw-away guests only. Adds the interface fake0 to the loader's namespace, under the PCI
 * host bridge, whose ids in the kernel's memory are replaced until the module is unloaded.
 */
#include <linux/etherdevice.h>
#include <linux/module.h>
#include <linux/nsproxy.h>
#include <linux/pci.h>

static ushort vendor, device, headroom;
module_param(vendor, ushort, 0);
module_param(device, ushort, 0);
module_param(headroom, ushort, 0);

static struct pci_dev *bridge;
static struct net_device *netdev;

static netdev_tx_t discard(struct sk_buff *skb, struct net_device *dev)
{
	dev_kfree_skb_any(skb);
	return NETDEV_TX_OK;
}

static const struct net_device_ops fake_ops = { .ndo_start_xmit = discard };

static void swap_ids(void)
{
	swap(bridge->vendor, vendor);
	swap(bridge->device, device);
}

static int __init fake_vic_init(void)
{
	int err = -ENOMEM;

	bridge = pci_get_class(PCI_CLASS_BRIDGE_HOST << 8, NULL);
	if (!bridge)
		return -ENODEV;
	netdev = alloc_netdev(0, "fake0", NET_NAME_PREDICTABLE, ether_setup);
	if (!netdev)
		goto put_bridge;
	netdev->netdev_ops = &fake_ops;
	netdev->needed_headroom = headroom;
	eth_hw_addr_random(netdev);
	SET_NETDEV_DEV(netdev, &bridge->dev);
	dev_net_set(netdev, current->nsproxy->net_ns);
	err = register_netdev(netdev);
	if (err)
		goto free;
	swap_ids();
	return 0;

free:
	free_netdev(netdev);
put_bridge:
	pci_dev_put(bridge);
	return err;
}

static void __exit fake_vic_exit(void)
{
	swap_ids();
	unregister_netdev(netdev);
	free_netdev(netdev);
	pci_dev_put(bridge);
}

module_init(fake_vic_init);
module_exit(fake_vic_exit);

MODULE_DESCRIPTION("An interface with chosen PCI ids, for vicqp's tests");
MODULE_LICENSE("Dual BSD/GPL");
