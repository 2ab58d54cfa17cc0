// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* libfabric's three families of atomics. The flags that fi_query_atomic() takes tell them apart. */
#include "fabric/atomic.h"

#include "fabric/endpoint.h"
#include "fabric/rma.h"

#define SAME(ours, theirs) ((int)(ours) == (int)(theirs))
_Static_assert(SAME(ATOMIC_I8, FI_INT8) && SAME(ATOMIC_U64, FI_UINT64) &&
		       SAME(ATOMIC_DOUBLE, FI_DOUBLE) && SAME(ATOMIC_MIN, FI_MIN) &&
		       SAME(ATOMIC_READ, FI_ATOMIC_READ) && SAME(ATOMIC_SWAP_IF_EQ, FI_CSWAP) &&
		       SAME(ATOMIC_SWAP_MASKED, FI_MSWAP),
	       "types and operations are numbered alike");

struct elements {
	const struct fi_ioc *runs;
	size_t count;
};

struct call {
	uint64_t family;
	struct fi_msg_atomic message;
	struct elements comparands;
	struct elements results;
};

/* 0 if @family has no such operation. */
static size_t width_of(uint64_t family, enum fi_datatype type, enum fi_op operation)
{
	if ((operation >= FI_CSWAP) != (family == FI_COMPARE_ATOMIC) ||
	    (operation == FI_ATOMIC_READ && family != FI_FETCH_ATOMIC))
		return 0;
	return atomic_width(operation, type);
}

static int most_elements(uint64_t family, enum fi_datatype type, enum fi_op operation,
			 size_t *count)
{
	size_t width = width_of(family, type, operation);

	if (!width)
		return -FI_EOPNOTSUPP;
	*count = REMOTE_ATOMIC_LIMIT / width;
	return 0;
}

int atomic_query(struct fid_domain *domain, enum fi_datatype type, enum fi_op operation,
		 struct fi_atomic_attr *attr, uint64_t flags)
{
	if (flags && flags != FI_FETCH_ATOMIC && flags != FI_COMPARE_ATOMIC)
		return flags & FI_TAGGED ? -FI_EOPNOTSUPP : -FI_EBADFLAGS;
	attr->size = width_of(flags, type, operation);
	return most_elements(flags, type, operation, &attr->count);
}

/* Returns the size in bytes, or an error. */
static ssize_t to_bytes(struct elements elements, size_t width, struct iovec pieces[VECTOR_LIMIT],
			struct vector *vector)
{
	size_t size = 0;

	if (elements.count > VECTOR_LIMIT)
		return -FI_EINVAL;
	for (size_t i = 0; i < elements.count; i++) {
		if (elements.runs[i].count > REMOTE_ATOMIC_LIMIT)
			return -FI_EMSGSIZE;
		pieces[i] = (struct iovec){ elements.runs[i].addr, elements.runs[i].count * width };
		size += pieces[i].iov_len;
	}
	*vector = (struct vector){ pieces, elements.count };
	return size > REMOTE_ATOMIC_LIMIT ? -FI_EMSGSIZE : (ssize_t)size;
}

static ssize_t post(struct fid_ep *fid, const struct call *call, uint64_t flags)
{
	const struct fi_msg_atomic *message = &call->message;
	const struct elements operands = { message->msg_iov, message->iov_count };
	size_t width = width_of(call->family, message->datatype, message->op);
	struct iovec pieces[3][VECTOR_LIMIT];
	struct rma rma = {
		.kind = FI_ATOMIC | (call->family ? FI_READ : FI_WRITE),
		.target = message->addr,
		.data = message->data,
		.context = message->context,
	};
	ssize_t size, results;

	if (!width)
		return -FI_EOPNOTSUPP;
	results = to_bytes(call->results, width, pieces[0], &rma.destination);
	size = message->op == FI_ATOMIC_READ ? results :
					       to_bytes(operands, width, pieces[1], &rma.source);
	if (size < 0)
		return size;
	if (message->rma_iov_count != 1 || message->rma_iov->count < (size_t)size / width ||
	    (call->family && results < size) ||
	    (call->family == FI_COMPARE_ATOMIC &&
	     to_bytes(call->comparands, width, pieces[2], &rma.comparands) < size))
		return -FI_EINVAL;
	rma.size = (uint64_t)size;
	rma.remote = (struct remote){
		.key = message->rma_iov->key,
		.offset = message->rma_iov->addr,
		.kind = REMOTE_ATOMIC,
		.operation = (uint8_t)message->op,
		.type = (uint8_t)message->datatype,
	};
	return rma_post(fid, &rma, flags);
}

static ssize_t post_message(struct fid_ep *fid, const struct call *call, uint64_t flags)
{
	return post(fid, call, flags | endpoint_of(fid)->tx.forced_flags);
}

static ssize_t atomic_write_message(struct fid_ep *fid, const struct fi_msg_atomic *message,
				    uint64_t flags)
{
	return post_message(fid, &(struct call){ .message = *message }, flags);
}

static ssize_t atomic_fetch_message(struct fid_ep *fid, const struct fi_msg_atomic *message,
				    struct fi_ioc *results, void **result_descriptors,
				    size_t result_count, uint64_t flags)
{
	const struct call call = { FI_FETCH_ATOMIC, *message, { 0 }, { results, result_count } };

	return post_message(fid, &call, flags);
}

static ssize_t atomic_compare_message(struct fid_ep *fid, const struct fi_msg_atomic *message,
				      const struct fi_ioc *comparands, void **compare_descriptors,
				      size_t compare_count, struct fi_ioc *results,
				      void **result_descriptors, size_t result_count,
				      uint64_t flags)
{
	const struct call call = { FI_COMPARE_ATOMIC,
				   *message,
				   { comparands, compare_count },
				   { results, result_count } };

	return post_message(fid, &call, flags);
}

/* The message of a call that takes its parts as arguments, all of which have these names. */
#define MESSAGE(operands, count)                                                             \
	((struct fi_msg_atomic){ operands, NULL, count, to,                                  \
				 &(struct fi_rma_ioc){ offset, SIZE_MAX, key }, 1, type, op, \
				 context, 0 })
#define RUN(elements) (&(struct fi_ioc){ (void *)(elements), count })

static ssize_t atomic_write_vector(struct fid_ep *fid, const struct fi_ioc *operands,
				   void **descriptors, size_t count, fi_addr_t to, uint64_t offset,
				   uint64_t key, enum fi_datatype type, enum fi_op op,
				   void *context)
{
	return atomic_write_message(fid, &MESSAGE(operands, count),
				    endpoint_of(fid)->tx.default_flags);
}

static ssize_t atomic_write(struct fid_ep *fid, const void *operands, size_t count,
			    void *descriptor, fi_addr_t to, uint64_t offset, uint64_t key,
			    enum fi_datatype type, enum fi_op op, void *context)
{
	return atomic_write_vector(fid, RUN(operands), NULL, 1, to, offset, key, type, op, context);
}

static ssize_t atomic_inject(struct fid_ep *fid, const void *operands, size_t count, fi_addr_t to,
			     uint64_t offset, uint64_t key, enum fi_datatype type, enum fi_op op)
{
	void *const context = NULL;

	return post(fid, &(struct call){ .message = MESSAGE(RUN(operands), 1) }, FI_INJECT);
}

static ssize_t atomic_fetch_vector(struct fid_ep *fid, const struct fi_ioc *operands,
				   void **descriptors, size_t count, struct fi_ioc *results,
				   void **result_descriptors, size_t result_count, fi_addr_t to,
				   uint64_t offset, uint64_t key, enum fi_datatype type,
				   enum fi_op op, void *context)
{
	return atomic_fetch_message(fid, &MESSAGE(operands, count), results, NULL, result_count,
				    endpoint_of(fid)->tx.default_flags);
}

static ssize_t atomic_fetch(struct fid_ep *fid, const void *operands, size_t count,
			    void *descriptor, void *results, void *result_descriptor, fi_addr_t to,
			    uint64_t offset, uint64_t key, enum fi_datatype type, enum fi_op op,
			    void *context)
{
	return atomic_fetch_vector(fid, RUN(operands), NULL, 1, RUN(results), NULL, 1, to, offset,
				   key, type, op, context);
}

static ssize_t atomic_compare_vector(struct fid_ep *fid, const struct fi_ioc *operands,
				     void **descriptors, size_t count,
				     const struct fi_ioc *comparands, void **compare_descriptors,
				     size_t compare_count, struct fi_ioc *results,
				     void **result_descriptors, size_t result_count, fi_addr_t to,
				     uint64_t offset, uint64_t key, enum fi_datatype type,
				     enum fi_op op, void *context)
{
	return atomic_compare_message(fid, &MESSAGE(operands, count), comparands, NULL,
				      compare_count, results, NULL, result_count,
				      endpoint_of(fid)->tx.default_flags);
}

static ssize_t atomic_compare(struct fid_ep *fid, const void *operands, size_t count,
			      void *descriptor, const void *comparands, void *compare_descriptor,
			      void *results, void *result_descriptor, fi_addr_t to, uint64_t offset,
			      uint64_t key, enum fi_datatype type, enum fi_op op, void *context)
{
	return atomic_compare_vector(fid, RUN(operands), NULL, 1, RUN(comparands), NULL, 1,
				     RUN(results), NULL, 1, to, offset, key, type, op, context);
}

static int atomic_write_valid(struct fid_ep *fid, enum fi_datatype type, enum fi_op op,
			      size_t *count)
{
	return most_elements(0, type, op, count);
}

static int atomic_fetch_valid(struct fid_ep *fid, enum fi_datatype type, enum fi_op op,
			      size_t *count)
{
	return most_elements(FI_FETCH_ATOMIC, type, op, count);
}

static int atomic_compare_valid(struct fid_ep *fid, enum fi_datatype type, enum fi_op op,
				size_t *count)
{
	return most_elements(FI_COMPARE_ATOMIC, type, op, count);
}

struct fi_ops_atomic atomic_ops = {
	.size = sizeof(struct fi_ops_atomic),
	.write = atomic_write,
	.writev = atomic_write_vector,
	.writemsg = atomic_write_message,
	.inject = atomic_inject,
	.readwrite = atomic_fetch,
	.readwritev = atomic_fetch_vector,
	.readwritemsg = atomic_fetch_message,
	.compwrite = atomic_compare,
	.compwritev = atomic_compare_vector,
	.compwritemsg = atomic_compare_message,
	.writevalid = atomic_write_valid,
	.readwritevalid = atomic_fetch_valid,
	.compwritevalid = atomic_compare_valid,
};
