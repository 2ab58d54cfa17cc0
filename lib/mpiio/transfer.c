// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* Every read and write of MPI-IO, as variants of one transfer. */
#include <stdlib.h>

#include "base/bulk.h"
#include "mpiio/datatype.h"
#include "mpiio/external32.h"
#include "mpiio/handle.h"
#include "mpiio/request.h"

/* Below this, handing a transfer to a thread costs more than doing it. */
#define BACKGROUND_SIZE (256 << 10)
/* A count that the library refuses, on all ranks. */
#define BAD_COUNT UINT64_MAX

/* With neither AT nor SHARED, a transfer uses the rank's own pointer. */
enum {
	READ = 1 << 0,
	WRITE = 1 << 1,
	AT = 1 << 2,
	SHARED = 1 << 3,
	ALL = 1 << 4,
	BEGIN = 1 << 5,
	/* Even the collective ones run as independent I/O, which waits for no other rank. */
	IMMEDIATE = 1 << 6,
};

/* The program's arguments. */
struct call {
	unsigned int kind;
	MPI_Offset offset;
	const void *buffer;
	MPI_Count count;
	MPI_Datatype type;
	MPI_Status *status;
	MPI_Request *request;
};

/* The program's data in external32, by way of its packed form. */
struct staging {
	struct signature *signature;
	struct vicqp_layout *layout;
	void *buffer;
	uint64_t count;
	uint8_t *packed;
	uint8_t external[];
};

/* The library's arguments. */
struct transfer {
	unsigned int kind;
	int64_t at;
	void *buffer;
	uint64_t count;
	const struct vicqp_layout *layout;
	uint64_t size;
	struct staging *staging;
	struct request *request;
};

static void staging_free(struct staging *staging)
{
	signature_free(staging->signature);
	vicqp_layout_free(&staging->layout);
	free(staging->packed);
	free(staging);
}

/* Makes @transfer move the external form. It may have a staging even after an error. */
static int stage(struct transfer *transfer, MPI_Datatype type)
{
	struct signature *signature;
	struct staging *staging = NULL;
	uint64_t packed_size = transfer->size;
	int error = signature_decode(type, &signature);

	if (error)
		return error;
	transfer->size = transfer->count * signature_external_size(signature);
	if (transfer->size <= INT64_MAX)
		staging = bulk_alloc(sizeof(*staging) + transfer->size);
	if (!staging) {
		signature_free(signature);
		return MPI_ERR_NO_MEM;
	}
	*staging = (struct staging){
		.signature = signature,
		.layout = vicqp_layout_hold(transfer->layout),
		.buffer = transfer->buffer,
		.count = transfer->count,
		.packed = bulk_alloc(packed_size),
	};
	transfer->staging = staging;
	transfer->buffer = staging->external;
	transfer->count = transfer->size;
	transfer->layout = NULL;
	if (!staging->packed)
		return MPI_ERR_NO_MEM;
	if (transfer->kind & READ)
		return MPI_SUCCESS;
	error = vicqp_layout_pack(staging->layout, staging->buffer, 0, packed_size,
				  staging->packed);
	return error_class(error) ?:
				    external32_encode(signature, staging->count, staging->packed,
						      staging->external);
}

/* Ends a transfer that has moved @size bytes of the file, and returns their size in memory. */
static uint64_t unstage(struct transfer *transfer, uint64_t size)
{
	struct staging *staging = transfer->staging;
	bool reads = transfer->kind & READ;

	if (likely(!staging))
		return size;
	if (!reads && size == transfer->size)
		size = staging->count * vicqp_layout_size(staging->layout);
	else if (size)
		size = external32_decode(staging->signature, staging->count, staging->packed,
					 staging->external, size);
	if (reads && size)
		vicqp_layout_unpack(staging->layout, staging->buffer, 0, size, staging->packed);
	staging_free(staging);
	return size;
}

static int check_mode(const struct file *file, unsigned int kind)
{
	if ((kind & WRITE) && (file->mode & MPI_MODE_RDONLY))
		return MPI_ERR_READ_ONLY;
	if ((kind & READ) && (file->mode & MPI_MODE_WRONLY))
		return MPI_ERR_ACCESS;
	if (!(kind & SHARED) && (file->mode & MPI_MODE_SEQUENTIAL))
		return MPI_ERR_UNSUPPORTED_OPERATION;
	return MPI_SUCCESS;
}

/* The first page is never mapped, so data there is a NULL buffer and not MPI_BOTTOM. */
static bool lacks_buffer(const struct call *call)
{
	MPI_Count start = 0, span;

	return !call->buffer && !PMPI_Type_get_true_extent_x(call->type, &start, &span) &&
	       start < 4096;
}

static int prepare(const struct file *file, const struct call *call, struct transfer *transfer)
{
	int error = check_mode(file, call->kind);
	int64_t size;

	*transfer = (struct transfer){
		.kind = call->kind,
		.at = call->kind & SHARED ? VICQP_AT_SHARED : VICQP_AT_OWN,
		.buffer = (void *)call->buffer,
		.count = call->count,
	};
	if (!error && (call->kind & AT))
		error = view_position(&file->view, call->offset, &transfer->at);
	if (!error)
		error = call->count < 0 ? MPI_ERR_COUNT :
					  datatype_layout(call->type, &transfer->layout);
	if (error)
		return error;
	if (__builtin_mul_overflow(call->count, vicqp_layout_size(transfer->layout), &size))
		return MPI_ERR_COUNT;
	transfer->size = size;
	if (size && lacks_buffer(call))
		return MPI_ERR_BUFFER;
	return size && file->view.external ? stage(transfer, call->type) : MPI_SUCCESS;
}

/* A rank that has met an @error still takes part in a collective call, and fails it on all. */
static int run(struct file *file, struct transfer *transfer, int error, uint64_t *size)
{
	bool together = (transfer->kind & (ALL | IMMEDIATE)) == ALL;
	struct vicqp_file_status status = { 0 };
	int result = 0;

	if (error) {
		transfer->at = transfer->kind & SHARED ? VICQP_AT_SHARED : 0;
		transfer->count = BAD_COUNT;
		transfer->layout = NULL;
	}
	if (error && !together)
		result = 0;
	else if (transfer->kind & WRITE)
		result = (together ? vicqp_file_write_all :
				     vicqp_file_write)(file->io, transfer->at, transfer->buffer,
						       transfer->count, transfer->layout, &status);
	else
		result = (together ? vicqp_file_read_all :
				     vicqp_file_read)(file->io, transfer->at, transfer->buffer,
						      transfer->count, transfer->layout, &status);
	*size = unstage(transfer, status.size);
	return error ?: error_class(result);
}

static void end_in_background(void *context, const struct vicqp_file_status *status)
{
	struct transfer *transfer = context;

	request_complete(transfer->request, unstage(transfer, status->size),
			 error_class(status->error));
	free(transfer);
}

/* Returns false, with nothing done, if the transfer has to run within the call. */
static bool start_in_background(struct file *file, const struct transfer *transfer)
{
	struct vicqp_file_request *request;
	struct transfer *kept;
	int error;

	if (!file->background || transfer->size < BACKGROUND_SIZE)
		return false;
	kept = malloc(sizeof(*kept));
	if (!kept)
		return false;
	*kept = *transfer;
	if (kept->kind & WRITE)
		error = vicqp_file_iwrite(file->io, kept->at, kept->buffer, kept->count,
					  kept->layout, &request);
	else
		error = vicqp_file_iread(file->io, kept->at, kept->buffer, kept->count,
					 kept->layout, &request);
	if (error)
		free(kept);
	else
		vicqp_file_notify(&request, end_in_background, kept);
	return !error;
}

static int run_immediate(struct file *file, struct transfer *transfer, int error,
			 MPI_Request *handle)
{
	uint64_t size;

	if (handle)
		*handle = MPI_REQUEST_NULL;
	else
		error = MPI_ERR_ARG;
	if (!error) {
		transfer->request = request_start(handle);
		if (!transfer->request)
			error = MPI_ERR_NO_MEM;
		else if (start_in_background(file, transfer))
			return MPI_SUCCESS;
	}
	error = run(file, transfer, error, &size);
	if (transfer->request) {
		request_complete(transfer->request, size, MPI_SUCCESS);
		if (error)
			PMPI_Request_free(handle);
	}
	return error;
}

static int perform(struct file *file, const struct call *call)
{
	struct transfer transfer;
	int error = prepare(file, call, &transfer);
	uint64_t size;

	if (call->kind & IMMEDIATE)
		return run_immediate(file, &transfer, error, call->request);
	if ((call->kind & BEGIN) && file->split.kind)
		error = MPI_ERR_REQUEST;
	error = run(file, &transfer, error, &size);
	if ((call->kind & BEGIN) && !error)
		file->split = (struct split){ call->kind, size };
	status_set(call->status, size);
	return error;
}

static int end_split(struct file *file, unsigned int kind, MPI_Status *status)
{
	if (file->split.kind != (kind | BEGIN))
		return MPI_ERR_REQUEST;
	file->split.kind = 0;
	status_set(status, file->split.size);
	return MPI_SUCCESS;
}

static NOINLINE int transfer_call(MPI_File handle, const struct call *call, const char *name)
{
	struct file *file = file_of(handle);

	return outcome_of(file, file ? perform(file, call) : MPI_ERR_FILE, name);
}

/* clang-format off */
#define TRANSFER(name, kind_, parameters, ...)							\
	EXPORT int MPI_File_##name parameters							\
	{											\
		return transfer_call(fh, &(struct call){ .kind = kind_, .buffer = buf,		\
			.count = count, .type = datatype, __VA_ARGS__ }, __func__);		\
	}

/* @data is the parameters that name the program's data. */
#define TRANSFERS(verb, suffix, way, data...)							\
	TRANSFER(verb##suffix, way,								\
		 (MPI_File fh, data, MPI_Status *status), .status = status)			\
	TRANSFER(verb##_all##suffix, way | ALL,							\
		 (MPI_File fh, data, MPI_Status *status), .status = status)			\
	TRANSFER(verb##_shared##suffix, way | SHARED,						\
		 (MPI_File fh, data, MPI_Status *status), .status = status)			\
	TRANSFER(verb##_ordered##suffix, way | SHARED | ALL,					\
		 (MPI_File fh, data, MPI_Status *status), .status = status)			\
	TRANSFER(verb##_at##suffix, way | AT,							\
		 (MPI_File fh, MPI_Offset offset, data, MPI_Status *status),			\
		 .offset = offset, .status = status)						\
	TRANSFER(verb##_at_all##suffix, way | AT | ALL,						\
		 (MPI_File fh, MPI_Offset offset, data, MPI_Status *status),			\
		 .offset = offset, .status = status)						\
	TRANSFER(i##verb##suffix, way | IMMEDIATE,						\
		 (MPI_File fh, data, MPI_Request *request), .request = request)			\
	TRANSFER(i##verb##_all##suffix, way | IMMEDIATE | ALL,					\
		 (MPI_File fh, data, MPI_Request *request), .request = request)			\
	TRANSFER(i##verb##_shared##suffix, way | IMMEDIATE | SHARED,				\
		 (MPI_File fh, data, MPI_Request *request), .request = request)			\
	TRANSFER(i##verb##_at##suffix, way | IMMEDIATE | AT,					\
		 (MPI_File fh, MPI_Offset offset, data, MPI_Request *request),			\
		 .offset = offset, .request = request)						\
	TRANSFER(i##verb##_at_all##suffix, way | IMMEDIATE | AT | ALL,				\
		 (MPI_File fh, MPI_Offset offset, data, MPI_Request *request),			\
		 .offset = offset, .request = request)						\
	TRANSFER(verb##_all_begin##suffix, way | BEGIN | ALL, (MPI_File fh, data))		\
	TRANSFER(verb##_ordered_begin##suffix, way | BEGIN | SHARED | ALL, (MPI_File fh, data))	\
	TRANSFER(verb##_at_all_begin##suffix, way | BEGIN | AT | ALL,				\
		 (MPI_File fh, MPI_Offset offset, data), .offset = offset)

TRANSFERS(read, , READ, void *buf, int count, MPI_Datatype datatype)
TRANSFERS(write, , WRITE, const void *buf, int count, MPI_Datatype datatype)
#if MPI_VERSION >= 4
TRANSFERS(read, _c, READ, void *buf, MPI_Count count, MPI_Datatype datatype)
TRANSFERS(write, _c, WRITE, const void *buf, MPI_Count count, MPI_Datatype datatype)
#endif

#define END(name, kind, buffer_type)								\
	EXPORT int MPI_File_##name##_end(MPI_File fh, buffer_type buf, MPI_Status *status)	\
	{											\
		struct file *file = file_of(fh);						\
												\
		return OUTCOME(file, end_split(file, kind, status));				\
	}

END(read_all, READ | ALL, void *)
END(read_at_all, READ | AT | ALL, void *)
END(read_ordered, READ | SHARED | ALL, void *)
END(write_all, WRITE | ALL, const void *)
END(write_at_all, WRITE | AT | ALL, const void *)
END(write_ordered, WRITE | SHARED | ALL, const void *)
/* clang-format on */
