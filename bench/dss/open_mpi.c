// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* MPI_Pack(), and Open MPI's own DSS. Each reuses one buffer. */
#include <mpi.h>
#include <opal/dss/dss.h>
#include <stdlib.h>

#include "bench/dss/records.h"

/* What precedes a string, laid out without holes so that MPI copies it in one piece. */
struct head {
	double real;
	int32_t number;
	int32_t size;
};

static char packed[RECORDS * (sizeof(struct head) + LONGEST_STRING + 1)];
static MPI_Datatype head_type;
static opal_buffer_t *buffer;

static void finalize(void)
{
	MPI_Finalize();
}

static void initialize(void)
{
	int done;

	MPI_Initialized(&done);
	if (done)
		return;
	MPI_Init(NULL, NULL);
	MUST(!atexit(finalize));
}

static void mpi_start(bool described)
{
	initialize();
	MPI_Type_create_struct(2, (int[]){ 1, 2 }, (MPI_Aint[]){ 0, offsetof(struct head, number) },
			       (MPI_Datatype[]){ MPI_DOUBLE, MPI_INT32_T }, &head_type);
	MPI_Type_commit(&head_type);
}

static void mpi_stop(void)
{
	MPI_Type_free(&head_type);
}

/* Two calls a record are the fewest for a string whose size varies. */
static uint64_t mpi_trip(const struct record *records, size_t count)
{
	char string[LONGEST_STRING + 1];
	int size = 0, at = 0;
	struct head head;
	uint64_t sum = 0;

	for (size_t i = 0; i < count; i++) {
		head = (struct head){ records[i].real, records[i].number,
				      (int32_t)strlen(records[i].string) + 1 };
		MPI_Pack(&head, 1, head_type, packed, sizeof(packed), &size, MPI_COMM_SELF);
		MPI_Pack(records[i].string, head.size, MPI_CHAR, packed, sizeof(packed), &size,
			 MPI_COMM_SELF);
	}
	while (count--) {
		MPI_Unpack(packed, size, &at, &head, 1, head_type, MPI_COMM_SELF);
		MPI_Unpack(packed, size, &at, string, head.size, MPI_CHAR, MPI_COMM_SELF);
		sum += digest(head.number, head.real, string);
	}
	return sum;
}

static void opal_start(bool described)
{
	initialize();
	buffer = OBJ_NEW(opal_buffer_t);
	MUST(buffer);
	buffer->type = described ? OPAL_DSS_BUFFER_FULLY_DESC : OPAL_DSS_BUFFER_NON_DESC;
}

static void opal_stop(void)
{
	OBJ_RELEASE(buffer);
}

static uint64_t opal_trip(const struct record *records, size_t count)
{
	uint64_t sum = 0;

	buffer->pack_ptr = buffer->unpack_ptr = buffer->base_ptr;
	buffer->bytes_used = 0;
	for (size_t i = 0; i < count; i++) {
		MUST(!opal_dss.pack(buffer, &records[i].number, 1, OPAL_INT32));
		MUST(!opal_dss.pack(buffer, &records[i].real, 1, OPAL_DOUBLE));
		MUST(!opal_dss.pack(buffer, &records[i].string, 1, OPAL_STRING));
	}
	while (count--) {
		int32_t number, one = 1;
		char *string;
		double real;

		MUST(!opal_dss.unpack(buffer, &number, &one, OPAL_INT32));
		MUST(!opal_dss.unpack(buffer, &real, &one, OPAL_DOUBLE));
		MUST(!opal_dss.unpack(buffer, &string, &one, OPAL_STRING));
		sum += digest(number, real, string);
		free(string);
	}
	return sum;
}

const struct contender mpi_peer = { "mpi", mpi_start, mpi_stop, { mpi_trip } };
const struct contender opal_peer = { "opal", opal_start, opal_stop, { opal_trip } };
