// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "fabric/domain.h"

#include <stdlib.h>

#include "fabric/atomic.h"
#include "fabric/av.h"
#include "fabric/counter.h"
#include "fabric/cq.h"
#include "fabric/endpoint.h"
#include "fabric/memory.h"
#include "fabric/provider.h"
#include "fabric/unsupported.h"

static int domain_close(struct fid *fid)
{
	struct domain *domain = container_of(fid, struct domain, fid.fid);

	if (domain->users)
		return -FI_EBUSY;
	domain->fabric->users--;
	pthread_mutex_destroy(&domain->lock);
	free(domain);
	return 0;
}

static int domain_control(struct fid *fid, int command, void *argument)
{
	if (command == FI_MAP_RAW_MR)
		return memory_map_raw_key(argument);
	return command == FI_UNMAP_KEY ? 0 : -FI_ENOSYS;
}

static struct fi_ops domain_fid_ops = {
	.size = sizeof(struct fi_ops),
	.close = domain_close,
	.bind = UNSUPPORTED,
	.control = domain_control,
	.ops_open = UNSUPPORTED,
};

static struct fi_ops_domain domain_ops = {
	.size = sizeof(struct fi_ops_domain),
	.av_open = av_open,
	.cq_open = cq_open,
	.endpoint = endpoint_open,
	.scalable_ep = UNSUPPORTED,
	.cntr_open = counter_open,
	.poll_open = UNSUPPORTED,
	.stx_ctx = UNSUPPORTED,
	.srx_ctx = UNSUPPORTED,
	.query_atomic = atomic_query,
	.query_collective = UNSUPPORTED,
};

int domain_open(struct fid_fabric *fabric, struct fi_info *info, struct fid_domain **result,
		void *context)
{
	struct domain *domain;

	if (!info || !provider_satisfies(info))
		return -FI_EINVAL;
	domain = calloc(1, sizeof(*domain));
	if (!domain)
		return -FI_ENOMEM;
	domain->fid.fid = (struct fid){ FI_CLASS_DOMAIN, context, &domain_fid_ops };
	domain->fid.ops = &domain_ops;
	domain->fid.mr = &memory_ops;
	domain->fabric = container_of(fabric, struct fabric, fid);
	domain->fabric->users++;
	if (info->domain_attr) {
		domain->is_serialised = info->domain_attr->threading == FI_THREAD_DOMAIN ||
					info->domain_attr->threading == FI_THREAD_COMPLETION;
		domain->chooses_keys = info->domain_attr->mr_mode & FI_MR_PROV_KEY;
	}
	pthread_mutex_init(&domain->lock, NULL);
	list_init(&domain->targets);
	*result = &domain->fid;
	return 0;
}
