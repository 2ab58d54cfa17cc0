/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
#ifndef VICQP_FABRIC_DOMAIN_H
#define VICQP_FABRIC_DOMAIN_H

#include <pthread.h>
#include <rdma/fi_domain.h>

#include "base/list.h"
#include "fabric/fabric.h"

struct domain {
	struct fid_domain fid;
	struct fabric *fabric;
	atomic_uint users; /* the objects that were opened from it */
	atomic_uint waiters; /* threads in blocking calls */
	bool is_serialised; /* by the program: a queue and its endpoints have one user at a time */
	bool chooses_keys;

	/* Guards addresses, and what is bound to what. It is taken before a port's lock. */
	pthread_mutex_t lock;
	void *memories; /* a search tree of what is registered, by key */
	struct list targets; /* the endpoints through which peers reach that memory */
};

int domain_open(struct fid_fabric *fabric, struct fi_info *info, struct fid_domain **result,
		void *context);

static inline struct domain *domain_get(struct fid_domain *fid)
{
	struct domain *domain = container_of(fid, struct domain, fid);

	domain->users++;
	return domain;
}

static inline void domain_put(struct domain *domain)
{
	domain->users--;
}

#endif
