// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* Compiles if the cgroup sendmsg hooks take the address's length. */
#include <linux/bpf-cgroup.h>

int probe(struct sock *sk, struct sockaddr *address, int *length)
{
	return BPF_CGROUP_RUN_PROG_UDP4_SENDMSG_LOCK(sk, address, length, NULL);
}
