// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "fabric/cq.h"

#include <string.h>

#include "fabric/endpoint.h"
#include "fabric/provider.h"
#include "fabric/unsupported.h"

struct cq {
	struct fid_cq fid;
	/* Each format is a prefix of the tagged one. */
	size_t entry_size;
	/*
	 * The last read took all that there was. Callers read until they get nothing, and a look at
	 * the network for that second read would stand between a message and its answer.
	 */
	atomic_bool just_emptied;
	struct reader reader;
	atomic_uint signals;
	atomic_uint signals_heard;
};

static struct cq *cq_of(struct fid_cq *fid)
{
	return container_of(fid, struct cq, fid);
}

struct reader *cq_reader(struct fid *cq)
{
	return &container_of(cq, struct cq, fid.fid)->reader;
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
	entry->buf = operation->request.buffer;
	entry->data = envelope->data;
	entry->tag = envelope->tag & TAG_BITS;
}

static NOINLINE void describe_briefly(const struct operation *operation, void *entry, size_t size)
{
	struct fi_cq_tagged_entry whole;

	describe(operation, &whole);
	memcpy(entry, &whole, size);
}

static int libfabric_error(int error)
{
	if (error == ENOKEY)
		return FI_ENOKEY;
	return error == ERANGE ? FI_EACCES : error;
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
		entry->err = libfabric_error(-request->error);
		entry->flags &= ~FI_REMOTE_CQ_DATA;
		entry->len = 0;
		entry->olen = 0;
		entry->data = 0;
	}
	if (!entry->err_data_size)
		entry->err_data = NULL;
	entry->err_data_size = 0;
}

static inline struct operation *feed_first(const struct feed *feed)
{
	if (list_empty(&feed->done))
		return NULL;
	return list_first(&feed->done, struct operation, request.node);
}

static inline void feed_drop_first(struct feed *feed)
{
	operation_put(&feed->endpoint->pool,
		      list_take(&feed->done, struct operation, request.node));
}

static fi_addr_t sender_of(const struct endpoint *endpoint, const struct operation *operation)
{
	if (!(endpoint->caps & FI_SOURCE) || !(operation->flags & (FI_RECV | FI_REMOTE_WRITE)))
		return FI_ADDR_NOTAVAIL;
	return peer_map_address(&endpoint->map, operation->request.envelope.peer);
}

static ALWAYS_INLINE ssize_t collect(struct cq *cq, char *entries, size_t count, fi_addr_t *senders)
{
	bool emptied = true, failure = false;
	size_t taken = 0;

	reader_enter(&cq->reader);
	for (struct feed *feed = cq->reader.feeds; feed; feed = feed->next) {
		const struct operation *operation;

		port_enter(feed->port);
		endpoint_progress(feed->endpoint, !list_empty(&feed->done));
		while ((operation = feed_first(feed))) {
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
				if (senders)
					senders[taken] = sender_of(feed->endpoint, operation);
				entries += cq->entry_size;
				taken++;
			}
			feed_drop_first(feed);
		}
		port_leave(feed->port);
	}
	reader_leave(&cq->reader);
	if (!taken)
		return failure ? -FI_EAVAIL : -FI_EAGAIN;
	atomic_store_explicit(&cq->just_emptied, emptied, memory_order_relaxed);
	return (ssize_t)taken;
}

static NOINLINE FLATTEN ssize_t cq_collect(struct cq *cq, void *entries, size_t count)
{
	return collect(cq, entries, count, NULL);
}

static ssize_t cq_read(struct fid_cq *fid, void *entries, size_t count)
{
	struct cq *cq = cq_of(fid);

	if (!atomic_load_explicit(&cq->just_emptied, memory_order_relaxed))
		return cq_collect(cq, entries, count);
	atomic_store_explicit(&cq->just_emptied, false, memory_order_relaxed);
	return -FI_EAGAIN;
}

static ssize_t cq_read_from(struct fid_cq *fid, void *entries, size_t count, fi_addr_t *senders)
{
	return collect(cq_of(fid), entries, count, senders);
}

/* A signal ends every wait that is under way, or else the next one. */
static ssize_t cq_wait_from(struct fid_cq *fid, void *entries, size_t count, fi_addr_t *senders,
			    const void *condition, int milliseconds)
{
	struct cq *cq = cq_of(fid);
	unsigned int heard = cq->signals_heard;
	struct vigil vigil;
	ssize_t result;

	vigil_begin(&vigil, &cq->reader, milliseconds);
	while ((result = cq_read_from(fid, entries, count, senders)) == -FI_EAGAIN) {
		unsigned int signals = cq->signals;

		if (signals != heard)
			cq->signals_heard = signals;
		if (signals != heard || !vigil_step(&vigil))
			break;
	}
	vigil_end(&vigil);
	return result;
}

static ssize_t cq_wait(struct fid_cq *fid, void *entries, size_t count, const void *condition,
		       int milliseconds)
{
	return cq_wait_from(fid, entries, count, NULL, condition, milliseconds);
}

static int cq_signal(struct fid_cq *fid)
{
	cq_of(fid)->signals++;
	reader_rouse(&cq_of(fid)->reader);
	return 0;
}

static ssize_t cq_read_error(struct fid_cq *fid, struct fi_cq_err_entry *entry, uint64_t flags)
{
	struct cq *cq = cq_of(fid);
	bool found = false;

	reader_enter(&cq->reader);
	for (struct feed *feed = cq->reader.feeds; feed && !found; feed = feed->next) {
		const struct operation *operation;

		port_enter(feed->port);
		/* A success that has no entry must not hide an error. */
		while ((operation = feed_first(feed)) && !operation->request.error &&
		       !(operation->flags & FI_COMPLETION))
			feed_drop_first(feed);
		found = operation && operation->request.error;
		if (found) {
			describe_error(operation, entry);
			feed_drop_first(feed);
		}
		port_leave(feed->port);
	}
	reader_leave(&cq->reader);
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
	int error = reader_close(&cq->reader);

	if (!error)
		free(cq);
	return error;
}

static struct fi_ops cq_fid_ops = CLOSE_ONLY_OPS(cq_close);

static struct fi_ops_cq cq_ops = {
	.size = sizeof(struct fi_ops_cq),
	.read = cq_read,
	.readfrom = cq_read_from,
	.readerr = cq_read_error,
	.sread = cq_wait,
	.sreadfrom = cq_wait_from,
	.signal = cq_signal,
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
	int error;

	if (attr->format >= ARRAY_SIZE(entry_sizes))
		return -FI_ENOSYS;
	/* Affinity is only a hint. */
	if (attr->flags & ~FI_AFFINITY)
		return -FI_EBADFLAGS;
	cq = calloc(1, sizeof(*cq));
	if (!cq)
		return -FI_ENOMEM;
	error = reader_open(&cq->reader, domain, attr->wait_obj);
	if (error) {
		free(cq);
		return error;
	}
	if (attr->format == FI_CQ_FORMAT_UNSPEC)
		attr->format = FI_CQ_FORMAT_CONTEXT;
	cq->fid = (struct fid_cq){ { FI_CLASS_CQ, context, &cq_fid_ops }, &cq_ops };
	cq->entry_size = entry_sizes[attr->format];
	*result = &cq->fid;
	return 0;
}
