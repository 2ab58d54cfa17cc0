// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "fabric/memory.h"

#include <endian.h>
#include <search.h>
#include <string.h>
#include <sys/random.h>

#include "fabric/unsupported.h"
#include "msg/remote.h"

#define REMOTE_ACCESS (FI_REMOTE_READ | FI_REMOTE_WRITE)

struct memory {
	struct fid_mr fid;
	struct domain *domain;
	struct iovec bytes;
	uint64_t access;
	struct counter *_Atomic counter; /* of remote writes */
	struct list exposures;
};

/* One memory in one endpoint's port. */
struct exposure {
	struct memory *memory;
	struct endpoint *endpoint;
	struct region *region;
	struct list memory_node;
	struct list endpoint_node;
};

static struct memory *memory_of(struct fid *fid)
{
	return container_of(fid, struct memory, fid.fid);
}

static int compare_keys(const void *left, const void *right)
{
	uint64_t a = ((const struct memory *)left)->fid.key;
	uint64_t b = ((const struct memory *)right)->fid.key;

	return (a > b) - (a < b);
}

static void report_data(struct endpoint *endpoint, const struct region_access *access)
{
	uint64_t kind = access->kind == REMOTE_ATOMIC ? FI_ATOMIC : FI_RMA;
	struct operation *operation =
		operation_start(endpoint, &endpoint->rx, NULL,
				kind | FI_REMOTE_WRITE | FI_REMOTE_CQ_DATA | FI_COMPLETION);

	if (operation)
		operation_report(endpoint, operation, &access->envelope, 0);
	else
		report(NO_RANK, "out of memory for the completion of a peer's write");
}

static void memory_accessed(struct region *region, const struct region_access *access)
{
	const struct exposure *exposure = region->options.context;
	struct endpoint *endpoint = exposure->endpoint;

	/* An atomic that fetches counts as a read, here as at its origin. */
	counter_note(endpoint->counters[access->rights & REGION_READ ? COUNT_REMOTE_READ :
								       COUNT_REMOTE_WRITE],
		     0);
	if (access->rights & REGION_WRITE)
		counter_note(exposure->memory->counter, 0);
	if (access->envelope.flags & REQUEST_HAS_DATA)
		report_data(endpoint, access);
}

static int expose(struct memory *memory, struct endpoint *endpoint)
{
	uint64_t access = memory->access & endpoint->caps;
	struct region_options options = {
		.base = memory->bytes.iov_base,
		.size = memory->bytes.iov_len,
		.rights = (access & FI_REMOTE_READ ? REGION_READ : 0) |
			  (access & FI_REMOTE_WRITE ? REGION_WRITE : 0),
		.has_key = true,
		.key = memory->fid.key,
		.accessed = memory_accessed,
	};
	struct exposure *exposure;
	int error;

	if (!options.rights)
		return 0;
	exposure = malloc(sizeof(*exposure));
	if (!exposure)
		return -FI_ENOMEM;
	*exposure = (struct exposure){ .memory = memory, .endpoint = endpoint };
	options.context = exposure;
	port_enter(endpoint->port);
	error = port_expose(endpoint->port, &options, &exposure->region);
	port_leave(endpoint->port);
	if (error) {
		free(exposure);
		return error;
	}
	list_append(&memory->exposures, &exposure->memory_node);
	list_append(&endpoint->exposures, &exposure->endpoint_node);
	return 0;
}

static void withdraw(struct exposure *exposure)
{
	struct port *port = exposure->endpoint->port;

	if (!port_is_inherited(port)) {
		port_enter(port);
		region_withdraw(exposure->region);
		port_leave(port);
	}
	list_remove(&exposure->memory_node);
	list_remove(&exposure->endpoint_node);
	free(exposure);
}

struct walk {
	struct endpoint *endpoint;
	int error;
};

static void expose_visited(const void *node, VISIT visit, void *context)
{
	struct walk *walk = context;

	if ((visit == postorder || visit == leaf) && !walk->error)
		walk->error = expose(*(struct memory *const *)node, walk->endpoint);
}

int memory_add_target(struct endpoint *endpoint)
{
	struct walk walk = { endpoint, 0 };

	list_append(&endpoint->domain->targets, &endpoint->target_node);
	twalk_r(endpoint->domain->memories, expose_visited, &walk);
	if (walk.error)
		memory_remove_target(endpoint);
	return walk.error;
}

void memory_remove_target(struct endpoint *endpoint)
{
	list_remove(&endpoint->target_node);
	list_for_each(node, &endpoint->exposures)
		withdraw(container_of(node, struct exposure, endpoint_node));
}

static void memory_unlist(struct memory *memory)
{
	list_for_each(node, &memory->exposures)
		withdraw(container_of(node, struct exposure, memory_node));
	tdelete(memory, &memory->domain->memories, compare_keys);
}

static int memory_list(struct memory *memory)
{
	struct memory *const *listed = tsearch(memory, &memory->domain->memories, compare_keys);

	if (!listed)
		return -FI_ENOMEM;
	if (*listed != memory)
		return -FI_ENOKEY;
	list_for_each(node, &memory->domain->targets) {
		int error = expose(memory, container_of(node, struct endpoint, target_node));

		if (error) {
			memory_unlist(memory);
			return error;
		}
	}
	return 0;
}

static void memory_free(struct memory *memory)
{
	if (memory->counter)
		memory->counter->reader.regions--;
	domain_put(memory->domain);
	free(memory);
}

static int memory_close(struct fid *fid)
{
	struct memory *memory = memory_of(fid);

	pthread_mutex_lock(&memory->domain->lock);
	memory_unlist(memory);
	pthread_mutex_unlock(&memory->domain->lock);
	memory_free(memory);
	return 0;
}

static int memory_bind(struct fid *fid, struct fid *other, uint64_t flags)
{
	struct counter *none = NULL;

	if (other->fclass != FI_CLASS_CNTR)
		return -FI_EINVAL;
	if (counter_of(other)->reader.domain != memory_of(fid)->domain)
		return -FI_EDOMAIN;
	if (flags != FI_REMOTE_WRITE)
		return -FI_EBADFLAGS;
	if (!atomic_compare_exchange_strong(&memory_of(fid)->counter, &none, counter_of(other)))
		return -FI_EINVAL;
	counter_of(other)->reader.regions++;
	return 0;
}

/* A raw key is the key in little-endian order. */
static int give_raw_key(const struct memory *memory, const struct fi_mr_raw_attr *attr)
{
	const uint64_t raw = htole64(memory->fid.key);
	size_t room = *attr->key_size;

	if (attr->flags)
		return -FI_EBADFLAGS;
	*attr->key_size = sizeof(raw);
	if (room < sizeof(raw))
		return -FI_ETOOSMALL;
	memcpy(attr->raw_key, &raw, sizeof(raw));
	*attr->base_addr = 0;
	return 0;
}

int memory_map_raw_key(const struct fi_mr_map_raw *map)
{
	uint64_t raw;

	if (map->flags)
		return -FI_EBADFLAGS;
	if (map->key_size != sizeof(raw))
		return -FI_EINVAL;
	memcpy(&raw, map->raw_key, sizeof(raw));
	*map->key = le64toh(raw);
	return 0;
}

static int memory_control(struct fid *fid, int command, void *argument)
{
	if (command == FI_GET_RAW_MR)
		return give_raw_key(memory_of(fid), argument);
	/* Memory is enabled from the start. */
	return command == FI_ENABLE ? 0 : -FI_ENOSYS;
}

static struct fi_ops memory_fid_ops = {
	.size = sizeof(struct fi_ops),
	.close = memory_close,
	.bind = memory_bind,
	.control = memory_control,
	.ops_open = UNSUPPORTED,
};

static int memory_register(struct fid *fid, const void *bytes, size_t size, uint64_t access,
			   uint64_t offset, uint64_t key, uint64_t flags, struct fid_mr **result,
			   void *context)
{
	struct domain *domain = container_of(fid, struct domain, fid.fid);
	struct memory *memory;
	int error;

	if (flags & ~FI_RMA_EVENT)
		return -FI_EBADFLAGS;
	if (offset || size > UINTPTR_MAX - (uintptr_t)bytes)
		return -FI_EINVAL;
	/* The key that the program asks for means nothing if no peer can use it. */
	if ((domain->chooses_keys || !(access & REMOTE_ACCESS)) &&
	    getrandom(&key, sizeof(key), 0) < 0)
		return -errno;
	if (key == RECEIPT_KEY)
		return -FI_EKEYREJECTED;
	memory = malloc(sizeof(*memory));
	if (!memory)
		return -FI_ENOMEM;
	*memory = (struct memory){
		.fid = { { FI_CLASS_MR, context, &memory_fid_ops }, memory, key },
		.domain = domain_get(&domain->fid),
		.bytes = { (void *)bytes, size },
		.access = access,
	};
	list_init(&memory->exposures);

	pthread_mutex_lock(&domain->lock);
	error = memory_list(memory);
	pthread_mutex_unlock(&domain->lock);
	if (error)
		memory_free(memory);
	else
		*result = &memory->fid;
	return error;
}

static int memory_register_vector(struct fid *fid, const struct iovec *vector, size_t count,
				  uint64_t access, uint64_t offset, uint64_t key, uint64_t flags,
				  struct fid_mr **result, void *context)
{
	if (count != 1)
		return -FI_EINVAL;
	return memory_register(fid, vector->iov_base, vector->iov_len, access, offset, key, flags,
			       result, context);
}

static int memory_register_by_attr(struct fid *fid, const struct fi_mr_attr *attr, uint64_t flags,
				   struct fid_mr **result)
{
	/* Later versions have a flag that puts something else in the place of the vector. */
	if (flags & ~FI_RMA_EVENT)
		return -FI_EBADFLAGS;
	if (attr->auth_key_size)
		return -FI_EINVAL;
	return memory_register_vector(fid, attr->mr_iov, attr->iov_count, attr->access,
				      attr->offset, attr->requested_key, flags, result,
				      attr->context);
}

struct fi_ops_mr memory_ops = {
	.size = sizeof(struct fi_ops_mr),
	.reg = memory_register,
	.regv = memory_register_vector,
	.regattr = memory_register_by_attr,
};
