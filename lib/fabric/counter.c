// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "fabric/counter.h"

#include "fabric/endpoint.h"
#include "fabric/unsupported.h"

static void counter_progress(struct counter *counter)
{
	reader_enter(&counter->reader);
	for (struct feed *feed = counter->reader.feeds; feed; feed = feed->next) {
		port_enter(feed->port);
		endpoint_progress(feed->endpoint, !list_empty(&feed->endpoint->settling));
		port_leave(feed->port);
	}
	reader_leave(&counter->reader);
}

/* MPICH reads its queue and then its counter. News that the first brought needs no second poll. */
static uint64_t counter_read(struct fid_cntr *fid)
{
	struct counter *counter = counter_of(&fid->fid);
	uint64_t value = counter->successes;

	if (value == atomic_load_explicit(&counter->last_read, memory_order_relaxed)) {
		counter_progress(counter);
		value = counter->successes;
	}
	atomic_store_explicit(&counter->last_read, value, memory_order_relaxed);
	return value;
}

static uint64_t counter_read_errors(struct fid_cntr *fid)
{
	struct counter *counter = counter_of(&fid->fid);

	counter_progress(counter);
	return counter->errors;
}

static int counter_changed(struct fid_cntr *fid)
{
	reader_rouse(&counter_of(&fid->fid)->reader);
	return 0;
}

static int counter_add(struct fid_cntr *fid, uint64_t value)
{
	counter_of(&fid->fid)->successes += value;
	return counter_changed(fid);
}

static int counter_add_errors(struct fid_cntr *fid, uint64_t value)
{
	counter_of(&fid->fid)->errors += value;
	return counter_changed(fid);
}

static int counter_set(struct fid_cntr *fid, uint64_t value)
{
	counter_of(&fid->fid)->successes = value;
	return counter_changed(fid);
}

static int counter_set_errors(struct fid_cntr *fid, uint64_t value)
{
	counter_of(&fid->fid)->errors = value;
	return counter_changed(fid);
}

static int counter_wait(struct fid_cntr *fid, uint64_t threshold, int milliseconds)
{
	struct counter *counter = counter_of(&fid->fid);
	uint64_t errors = counter->errors;
	int result = -FI_ETIMEDOUT;
	struct vigil vigil;

	vigil_begin(&vigil, &counter->reader, milliseconds);
	do {
		if (counter->successes < threshold)
			counter_progress(counter);
		if (counter->successes >= threshold)
			result = 0;
		else if (counter->errors != errors)
			result = -FI_EAVAIL;
	} while (result == -FI_ETIMEDOUT && vigil_step(&vigil));
	vigil_end(&vigil);
	return result;
}

static int counter_close(struct fid *fid)
{
	struct counter *counter = counter_of(fid);
	int error = reader_close(&counter->reader);

	if (!error)
		free(counter);
	return error;
}

static struct fi_ops counter_fid_ops = CLOSE_ONLY_OPS(counter_close);

static struct fi_ops_cntr counter_ops = {
	.size = sizeof(struct fi_ops_cntr),
	.read = counter_read,
	.readerr = counter_read_errors,
	.add = counter_add,
	.set = counter_set,
	.wait = counter_wait,
	.adderr = counter_add_errors,
	.seterr = counter_set_errors,
};

int counter_open(struct fid_domain *domain, struct fi_cntr_attr *attr, struct fid_cntr **result,
		 void *context)
{
	struct counter *counter;
	int error;

	if (attr->events != FI_CNTR_EVENTS_COMP || attr->flags)
		return -FI_ENOSYS;
	counter = calloc(1, sizeof(*counter));
	if (!counter)
		return -FI_ENOMEM;
	error = reader_open(&counter->reader, domain, attr->wait_obj);
	if (error) {
		free(counter);
		return error;
	}
	counter->fid =
		(struct fid_cntr){ { FI_CLASS_CNTR, context, &counter_fid_ops }, &counter_ops };
	*result = &counter->fid;
	return 0;
}
