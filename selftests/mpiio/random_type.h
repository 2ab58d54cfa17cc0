/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
#ifndef VICQP_SELFTESTS_MPIIO_RANDOM_TYPE_H
#define VICQP_SELFTESTS_MPIIO_RANDOM_TYPE_H

#include "files.h"

struct type_rules {
	/* The data never goes backwards or below 0, even over copies, as in a filetype. */
	bool ordered;
	/* If not 0, the only basic type; and no displacement is then in bytes. */
	MPI_Datatype portable;
};

/* A committed nest of constructors, whose parts have all been freed. */
MPI_Datatype random_type(unsigned int seed, struct type_rules wanted);

#endif
