// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "fabric/cq.h"

#include <string.h>

#include "fabric/domain.h"
#include "fabric/unsupported.h"

struct cq {
	struct fid_cq fid;
	struct cq_source *_Atomic sources;
	/* Each format is a prefix of the tagged one. */
	size_t entry_size;
	/*
	 * The last read took all that there was. Callers read until they get nothing, and a look at
	 * the network for that second read would stand between a message and its answer.
	 */
	atomic_bool just_emptied;
	struct domain *domain;
};

void cq_source_attach(struct cq_source *source, struct fid *cq, struct port *port,
		      struct operation_pool *pool)
{
	list_init(&source->done);
	source->port = port;
	source->pool = pool;
	source->cq = container_of(cq, struct cq, fid.fid);
	source->next = source->cq->sources;
	source->cq->sources = source;
}

void cq_source_detach(struct cq_source *source)
{
	struct cq_source *_Atomic *link;

	if (!source->cq)
		return;
	for (link = &source->cq->sources; *link != source; link = &(*link)->next)
		;
	*link = source->next;
}

bool cq_source_feeds(const struct cq_source *source, const struct fid *cq)
{
	return source->cq && &source->cq->fid.fid == cq;
}

static inline void describe(const struct operation *operation, struct fi_cq_tagged_entry *entry)
{
	const struct envelope *envelope = &operation->request.envelope;
	uint64_t flags = operation->flags & ~FI_COMPLETION;

	if ((flags & FI_RECV) && (envelope->flags & REQUEST_HAS_DATA))
		flags |= FI_REMOTE_CQ_DATA;
	entry->op_context = operation->context;
	entry->flags = flags;
	entry->len = envelope->size;
	entry->buf = NULL;
	entry->data = envelope->data;
	entry->tag = envelope->tag;
}

static NOINLINE void describe_briefly(const struct operation *operation, void *entry, size_t size)
{
	struct fi_cq_tagged_entry whole;

	describe(operation, &whole);
	memcpy(entry, &whole, size);
}

static void describe_error(const struct operation *operation, struct fi_cq_err_entry *entry)
{
	const struct request *request = &operation->request;

	describe_briefly(operation, entry, sizeof(struct fi_cq_tagged_entry));
	entry->prov_errno = -request->error;
	if (request->error == -EMSGSIZE) {
		entry->err = FI_ETRUNC;
		entry->len = request->capacity;
		entry->olen = request->envelope.size - request->capacity;
	} else {
		/* A receive that matched nothing holds the envelope of an earlier one. */
		entry->err = -request->error;
		entry->flags &= ~FI_REMOTE_CQ_DATA;
		entry->len = 0;
		entry->olen = 0;
		entry->data = 0;
	}
	if (!entry->err_data_size)
		entry->err_data = NULL;
	entry->err_data_size = 0;
}

static inline struct operation *source_first(const struct cq_source *source)
{
	if (list_empty(&source->done))
		return NULL;
	return list_first(&source->done, struct operation, request.node);
}

static inline void source_drop_first(struct cq_source *source)
{
	operation_put(source->pool, list_take(&source->done, struct operation, request.node));
}

static NOINLINE ssize_t cq_collect(struct cq *cq, char *entries, size_t count)
{
	bool emptied = true, failure = false;
	size_t taken = 0;

	for (struct cq_source *source = cq->sources; source; source = source->next) {
		const struct operation *operation;

		port_enter(source->port);
		if (list_empty(&source->done))
			port_progress(source->port);
		else
			port_push(source->port);
		while ((operation = source_first(source))) {
			if (unlikely(operation->request.error || taken == count)) {
				failure |= operation->request.error != 0;
				emptied = false;
				break;
			}
			if (likely(operation->flags & FI_COMPLETION)) {
				if (likely(cq->entry_size == sizeof(struct fi_cq_tagged_entry)))
					describe(operation, (struct fi_cq_tagged_entry *)entries);
				else
					describe_briefly(operation, entries, cq->entry_size);
				entries += cq->entry_size;
				taken++;
			}
			source_drop_first(source);
		}
		port_leave(source->port);
	}
	if (!taken)
		return failure ? -FI_EAVAIL : -FI_EAGAIN;
	atomic_store_explicit(&cq->just_emptied, emptied, memory_order_relaxed);
	return (ssize_t)taken;
}

static ssize_t cq_read(struct fid_cq *fid, void *entries, size_t count)
{
	struct cq *cq = container_of(fid, struct cq, fid);

	if (!atomic_load_explicit(&cq->just_emptied, memory_order_relaxed))
		return cq_collect(cq, entries, count);
	atomic_store_explicit(&cq->just_emptied, false, memory_order_relaxed);
	return -FI_EAGAIN;
}

static ssize_t cq_read_from(struct fid_cq *fid, void *entries, size_t count, fi_addr_t *senders)
{
	ssize_t taken = cq_read(fid, entries, count);

	for (ssize_t i = 0; i < taken; i++)
		senders[i] = FI_ADDR_NOTAVAIL;
	return taken;
}

static ssize_t cq_read_error(struct fid_cq *fid, struct fi_cq_err_entry *entry, uint64_t flags)
{
	struct cq *cq = container_of(fid, struct cq, fid);
	bool found = false;

	for (struct cq_source *source = cq->sources; source && !found; source = source->next) {
		const struct operation *operation;

		port_enter(source->port);
		operation = source_first(source);
		found = operation && operation->request.error;
		if (found) {
			describe_error(operation, entry);
			source_drop_first(source);
		}
		port_leave(source->port);
	}
	return found ? 1 : -FI_EAGAIN;
}

static const char *cq_strerror(struct fid_cq *fid, int error, const void *data, char *buffer,
			       size_t size)
{
	return fabric_strerror(error, buffer, size);
}

static int cq_close(struct fid *fid)
{
	struct cq *cq = container_of(fid, struct cq, fid.fid);

	if (cq->sources)
		return -FI_EBUSY;
	domain_put(cq->domain);
	free(cq);
	return 0;
}

static struct fi_ops cq_fid_ops = CLOSE_ONLY_OPS(cq_close);

static struct fi_ops_cq cq_ops = {
	.size = sizeof(struct fi_ops_cq),
	.read = cq_read,
	.readfrom = cq_read_from,
	.readerr = cq_read_error,
	.sread = UNSUPPORTED,
	.sreadfrom = UNSUPPORTED,
	.signal = UNSUPPORTED,
	.strerror = cq_strerror,
};

int cq_open(struct fid_domain *domain, struct fi_cq_attr *attr, struct fid_cq **result,
	    void *context)
{
	static const size_t entry_sizes[] = {
		[FI_CQ_FORMAT_CONTEXT] = sizeof(struct fi_cq_entry),
		[FI_CQ_FORMAT_MSG] = sizeof(struct fi_cq_msg_entry),
		[FI_CQ_FORMAT_DATA] = sizeof(struct fi_cq_data_entry),
		[FI_CQ_FORMAT_TAGGED] = sizeof(struct fi_cq_tagged_entry),
	};
	struct cq *cq;

	if (attr->wait_obj != FI_WAIT_NONE || attr->format >= ARRAY_SIZE(entry_sizes))
		return -FI_ENOSYS;
	cq = calloc(1, sizeof(*cq));
	if (!cq)
		return -FI_ENOMEM;
	if (attr->format == FI_CQ_FORMAT_UNSPEC)
		attr->format = FI_CQ_FORMAT_CONTEXT;
	cq->fid = (struct fid_cq){ { FI_CLASS_CQ, context, &cq_fid_ops }, &cq_ops };
	cq->entry_size = entry_sizes[attr->format];
	cq->domain = domain_get(domain);
	*result = &cq->fid;
	return 0;
}
