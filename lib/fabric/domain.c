// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "fabric/domain.h"

#include <stdlib.h>

#include "fabric/av.h"
#include "fabric/cq.h"
#include "fabric/endpoint.h"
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

static struct fi_ops domain_fid_ops = CLOSE_ONLY_OPS(domain_close);

static struct fi_ops_domain domain_ops = {
	.size = sizeof(struct fi_ops_domain),
	.av_open = av_open,
	.cq_open = cq_open,
	.endpoint = endpoint_open,
	.scalable_ep = UNSUPPORTED,
	.cntr_open = UNSUPPORTED,
	.poll_open = UNSUPPORTED,
	.stx_ctx = UNSUPPORTED,
	.srx_ctx = UNSUPPORTED,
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
	domain->fid.mr = (struct fi_ops_mr *)&unsupported_ops;
	domain->fabric = container_of(fabric, struct fabric, fid);
	domain->fabric->users++;
	pthread_mutex_init(&domain->lock, NULL);
	*result = &domain->fid;
	return 0;
}
