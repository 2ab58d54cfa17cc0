// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* The workload's use of the provider, which is linked in rather than loaded by libfabric. */
#include <rdma/fi_cm.h>
#include <rdma/fi_tagged.h>
#include <rdma/providers/fi_prov.h>

#include "base/compiler.h"
#include "workload.h"

#define LARGE (200 * KIB)

struct fi_provider *fi_prov_ini(void);

struct objects {
	struct fi_info *info;
	struct fid_fabric *fabric;
	struct fid_domain *domain;
	struct fid_av *av;
	struct fid_cq *sent, *received;
	struct fid_ep *ep;
	fi_addr_t next;
	struct fi_context2 sending, receiving;
};

static int open_objects(struct objects *own)
{
	static struct fi_provider *provider;
	struct fi_cq_attr cq = { .format = FI_CQ_FORMAT_CONTEXT, .wait_obj = FI_WAIT_UNSPEC };
	struct fi_av_attr av = { .type = FI_AV_TABLE };
	int error = 0;

	provider = provider ?: fi_prov_ini();
	STEP(provider->getinfo(FI_VERSION(1, 5), NULL, NULL, 0, NULL, &own->info));
	STEP(provider->fabric(own->info->fabric_attr, &own->fabric, NULL));
	STEP(fi_domain(own->fabric, own->info, &own->domain, NULL));
	STEP(fi_av_open(own->domain, &av, &own->av, NULL));
	STEP(fi_cq_open(own->domain, &cq, &own->sent, NULL));
	STEP(fi_cq_open(own->domain, &cq, &own->received, NULL));
	STEP(fi_endpoint(own->domain, own->info, &own->ep, NULL));
	STEP(fi_ep_bind(own->ep, &own->av->fid, 0));
	STEP(fi_ep_bind(own->ep, &own->sent->fid, FI_SEND));
	STEP(fi_ep_bind(own->ep, &own->received->fid, FI_RECV));
	STEP(fi_enable(own->ep));
	return error;
}

static void close_objects(struct objects *own)
{
	/* Each begins with its fid. */
	void *all[] = { own->ep, own->sent, own->received, own->av, own->domain, own->fabric };

	for (size_t i = 0; i < ARRAY_SIZE(all); i++)
		VERIFY(!all[i] || !fi_close(all[i]));
	fi_freeinfo(own->info);
}

static int insert(struct objects *own, const char *name, fi_addr_t *address)
{
	int error = 0, count = fi_av_insert(own->av, name, 1, address, FI_SYNC_ERR, &error);

	VERIFY(count || error);
	return count < 0 ? count : -abs(error);
}

static int meet_neighbours(const struct work *work, struct objects *own)
{
	char name[BOARD_NOTE_SIZE] = "";
	size_t size = sizeof(name);
	int error = 0;

	STEP(fi_getname(&own->ep->fid, name, &size));
	for (int distance = 1; distance < work->ranks; distance++) {
		STEP(pass_note(work, name, name, sizeof(name)));
		STEP(insert(own, name, distance == 1 ? &own->next : NULL));
	}
	return error;
}

static int complete(struct fid_cq *cq)
{
	struct fi_cq_err_entry entry = { 0 };
	ssize_t count = fi_cq_sread(cq, &entry, 1, NULL, -1);

	if (count == -FI_EAVAIL)
		count = fi_cq_readerr(cq, &entry, 0);
	/* That is a lost connection, and the receive from any source has failed with it. */
	if (entry.err == FI_ENOMEM)
		return -FI_ECONNRESET;
	return count == 1 ? -entry.err : (int)count;
}

static int pass(const struct work *work, struct objects *own, size_t size)
{
	static uint8_t landing[LARGE];
	int error = 0;

	STEP((int)fi_trecv(own->ep, landing, size, NULL, FI_ADDR_UNSPEC, size, 0, &own->receiving));
	STEP((int)fi_tsend(own->ep, pattern(work->seed + work->rank), size, NULL, own->next, size,
			   &own->sending));
	STEP(complete(own->sent));
	STEP(complete(own->received));
	if (!error)
		VERIFY_PATTERN(landing, size, work->seed + work->previous);
	return error;
}

int use_provider(const struct work *work)
{
	struct objects own = { 0 };
	int error = open_objects(&own) ?: meet_neighbours(work, &own);

	error = error ?: pass(work, &own, LARGE) ?: pass(work, &own, 1 + work->seed % 1000);
	close_objects(&own);
	return error;
}
