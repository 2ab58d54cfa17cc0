// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* /dev/vicqp: the module's entry points. */
#include <linux/miscdevice.h>
#include <linux/module.h>
#include <net/ipv6.h>

#include "interface.h"
#include "peer.h"
#include "tx.h"
#include "wait.h"

struct vicqp_file {
	struct mutex lock; /* held by commands on the queue pair, which fault under it */
	struct mutex map_lock; /* keeps @qp alive for mmap, which runs under mmap_lock */
	struct vicqp_qp __rcu *qp;
	wait_queue_head_t wait; /* epoll stays on it after the queue pair has gone */
};

static void set_qp(struct vicqp_file *file, struct vicqp_qp *qp)
{
	mutex_lock(&file->map_lock);
	rcu_assign_pointer(file->qp, qp);
	mutex_unlock(&file->map_lock);
}

static int query_abi(struct vicqp_abi __user *argument)
{
	const struct vicqp_abi abi = {
		.version = VICQP_ABI_VERSION,
		.features = (ipv6_mod_enabled() ? VICQP_FEATURE_IPV6 : 0) |
			    (IS_ENABLED(CONFIG_NET_RX_BUSY_POLL) ? VICQP_FEATURE_BUSY_POLL : 0),
		.max_endpoints = VICQP_MAX_ENDPOINTS,
		.max_ring_entries = VICQP_MAX_RING_ENTRIES,
		.max_ring_bytes = VICQP_MAX_RING_BYTES,
		.max_held_bytes = VICQP_MAX_HELD_BYTES,
	};

	return copy_to_user(argument, &abi, sizeof(abi)) ? -EFAULT : 0;
}

static int create_qp(struct vicqp_file *file, struct vicqp_qp_create __user *argument)
{
	struct vicqp_qp_create request;
	struct vicqp_qp *qp;

	if (copy_from_user(&request, argument, sizeof(request)))
		return -EFAULT;
	qp = vicqp_qp_create(&request, &file->wait);
	if (IS_ERR(qp))
		return PTR_ERR(qp);
	if (copy_to_user(&argument->layout, &request.layout, sizeof(request.layout))) {
		vicqp_qp_destroy(qp);
		return -EFAULT;
	}
	set_qp(file, qp);
	/* Packets that were already queued completed before a sleeper could see them. */
	vicqp_wait_wake(qp);
	return 0;
}

static int add_endpoint(struct vicqp_qp *qp, struct vicqp_endpoint_add __user *argument)
{
	struct vicqp_endpoint_add request;
	int err;

	if (copy_from_user(&request, argument, sizeof(request)))
		return -EFAULT;
	if (request.reserved)
		return -EINVAL;
	err = vicqp_endpoint_add(&qp->endpoints, qp->sk, &request.path, &request.endpoint);
	if (err)
		return err;
	if (put_user(request.endpoint, &argument->endpoint)) {
		vicqp_endpoint_remove(&qp->endpoints, request.endpoint);
		return -EFAULT;
	}
	return 0;
}

static int read_counters(struct vicqp_qp *qp, struct vicqp_counters __user *argument)
{
	struct vicqp_counters counters;

	vicqp_qp_read_counters(qp, &counters);
	return copy_to_user(argument, &counters, sizeof(counters)) ? -EFAULT : 0;
}

static int locked_command(struct vicqp_file *file, unsigned int command, unsigned long argument)
{
	struct vicqp_qp *qp = rcu_dereference_protected(file->qp, lockdep_is_held(&file->lock));
	void __user *pointer = (void __user *)argument;

	switch (command) {
	case VICQP_IOC_DOORBELL:
		return qp ? vicqp_tx_doorbell(qp) : -ENXIO;
	case VICQP_IOC_COPY:
		return qp ? vicqp_held_copy(&qp->held, pointer) : -ENXIO;
	case VICQP_IOC_CREATE_QP:
		return qp ? -EEXIST : create_qp(file, pointer);
	case VICQP_IOC_DESTROY_QP:
		if (!qp)
			return -ENXIO;
		set_qp(file, NULL);
		vicqp_qp_destroy(qp);
		return 0;
	case VICQP_IOC_ADD_ENDPOINT:
		return qp ? add_endpoint(qp, pointer) : -ENXIO;
	case VICQP_IOC_REMOVE_ENDPOINT:
		return qp ? vicqp_endpoint_remove(&qp->endpoints, argument) : -ENXIO;
	case VICQP_IOC_MATCH:
		return qp ? vicqp_peer_match(qp, pointer) : -ENXIO;
	case VICQP_IOC_READ_TABLE:
	case VICQP_IOC_READ_CLAIMS:
		return qp ? vicqp_peer_read(qp, command, pointer) : -ENXIO;
	case VICQP_IOC_RELEASE_PEER:
		return qp ? vicqp_peer_release(qp, argument) : -ENXIO;
	case VICQP_IOC_READ_COUNTERS:
		return qp ? read_counters(qp, pointer) : -ENXIO;
	default:
		return -ENOTTY;
	}
}

static long vicqp_ioctl(struct file *filp, unsigned int command, unsigned long argument)
{
	struct vicqp_file *file = filp->private_data;
	int result;

	switch (command) {
	case VICQP_IOC_QUERY_ABI:
		return query_abi((void __user *)argument);
	case VICQP_IOC_QUERY_INTERFACES:
		return vicqp_interface_query((void __user *)argument);
	case VICQP_IOC_BUSY_POLL:
		return vicqp_wait_busy_poll(&file->qp, argument);
	}
	if (mutex_lock_killable(&file->lock))
		return -EINTR;
	result = locked_command(file, command, argument);
	mutex_unlock(&file->lock);
	return result;
}

static int vicqp_mmap(struct file *filp, struct vm_area_struct *vma)
{
	struct vicqp_file *file = filp->private_data;
	const struct vicqp_qp *qp;
	int err;

	mutex_lock(&file->map_lock);
	qp = rcu_dereference_protected(file->qp, lockdep_is_held(&file->map_lock));
	err = qp ? vicqp_rings_map(&qp->rings, vma) : -ENXIO;
	mutex_unlock(&file->map_lock);
	return err;
}

static __poll_t vicqp_poll(struct file *filp, poll_table *table)
{
	struct vicqp_file *file = filp->private_data;

	poll_wait(filp, &file->wait, table);
	return vicqp_wait_poll(&file->qp);
}

static int vicqp_open(struct inode *inode, struct file *filp)
{
	struct vicqp_file *file = kzalloc(sizeof(*file), GFP_KERNEL_ACCOUNT);

	if (!file)
		return -ENOMEM;
	mutex_init(&file->lock);
	mutex_init(&file->map_lock);
	init_waitqueue_head(&file->wait);
	filp->private_data = file;
	return nonseekable_open(inode, filp);
}

static int vicqp_release(struct inode *inode, struct file *filp)
{
	struct vicqp_file *file = filp->private_data;
	struct vicqp_qp *qp = rcu_dereference_protected(file->qp, true);

	if (qp)
		vicqp_qp_destroy(qp);
	kfree(file);
	return 0;
}

static const struct file_operations vicqp_fops = {
	.owner = THIS_MODULE,
	.open = vicqp_open,
	.release = vicqp_release,
	.unlocked_ioctl = vicqp_ioctl,
	.compat_ioctl = compat_ptr_ioctl,
	.mmap = vicqp_mmap,
	.poll = vicqp_poll,
};

/* Open to all, because a queue pair can do no more than the socket that it is given. */
static struct miscdevice vicqp_device = {
	.minor = MISC_DYNAMIC_MINOR,
	.name = "vicqp",
	.fops = &vicqp_fops,
	.mode = 0666,
};

static int __init vicqp_init(void)
{
	return misc_register(&vicqp_device);
}

static void __exit vicqp_exit(void)
{
	misc_deregister(&vicqp_device);
	/* A packet may still be in the hook that a failed VICQP_IOC_CREATE_QP removed. */
	synchronize_net();
}

module_init(vicqp_init);
module_exit(vicqp_exit);

MODULE_DESCRIPTION("UDP queue pairs with mapped rings");
MODULE_LICENSE("Dual BSD/GPL");
