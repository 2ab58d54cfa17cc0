/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* How a datatype was made, as MPI tells it. The calls return an MPI error class. */
#ifndef VICQP_MPIIO_CONTENTS_H
#define VICQP_MPIIO_CONTENTS_H

#include <mpi.h>

#include "base/compiler.h"

struct contents {
	int combiner;
	/* The constructor's numbers, in the order of its arguments, whatever their C types. */
	int64_t *numbers;
	MPI_Datatype *types;
	size_t type_count;
};

int contents_get(MPI_Datatype type, struct contents *contents);
void contents_free(struct contents *contents);

bool type_is_predefined(MPI_Datatype type);
/* Gives a handle that outlives @type, or @type itself if it is predefined. */
int type_hold(MPI_Datatype type, MPI_Datatype *held);
void type_release(MPI_Datatype type);

/* The types of MPI_MINLOC: a value and an index, each of one basic type. */
bool type_is_pair(MPI_Datatype type, MPI_Datatype members[2]);

static inline int64_t type_size(MPI_Datatype type)
{
	MPI_Count size = 0;

	PMPI_Type_size_x(type, &size);
	return size;
}

#endif
