// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "mpiio/contents.h"

#include <stdlib.h>

/* MPI 4 refuses the older calls for a type that was made with large counts. */
struct envelope {
#if MPI_VERSION >= 4
	MPI_Count integers, addresses, counts, types;
#else
	int integers, addresses, counts, types;
#endif
	int combiner;
};

static struct envelope envelope_of(MPI_Datatype type)
{
	struct envelope envelope = { .combiner = MPI_COMBINER_NAMED };

#if MPI_VERSION >= 4
	PMPI_Type_get_envelope_c(type, &envelope.integers, &envelope.addresses, &envelope.counts,
				 &envelope.types, &envelope.combiner);
#else
	PMPI_Type_get_envelope(type, &envelope.integers, &envelope.addresses, &envelope.types,
			       &envelope.combiner);
#endif
	return envelope;
}

/* How many of a constructor's integers come before its addresses or large counts. */
static size_t leading_integers(const struct envelope *envelope)
{
	if (envelope->combiner == MPI_COMBINER_SUBARRAY)
		return 1;
	return envelope->combiner == MPI_COMBINER_DARRAY ? 3 : envelope->integers;
}

static int read_arguments(MPI_Datatype type, const struct envelope *envelope,
			  struct contents *contents)
{
	MPI_Count *counts = calloc(envelope->counts + 1, sizeof(*counts));
	MPI_Aint *addresses = calloc(envelope->addresses + 1, sizeof(*addresses));
	int *integers = calloc(envelope->integers + 1, sizeof(*integers));
	size_t leading = leading_integers(envelope);
	int64_t *number = contents->numbers;
	int error = MPI_ERR_NO_MEM;

	if (!counts || !addresses || !integers)
		goto out;
#if MPI_VERSION >= 4
	error = PMPI_Type_get_contents_c(type, envelope->integers, envelope->addresses,
					 envelope->counts, envelope->types, integers, addresses,
					 counts, contents->types);
#else
	error = PMPI_Type_get_contents(type, envelope->integers, envelope->addresses,
				       envelope->types, integers, addresses, contents->types);
#endif
	if (error)
		goto out;
	contents->type_count = envelope->types;
	for (size_t i = 0; i < leading; i++)
		*number++ = integers[i];
	for (int64_t i = 0; i < envelope->addresses; i++)
		*number++ = addresses[i];
	for (int64_t i = 0; i < envelope->counts; i++)
		*number++ = counts[i];
	for (int64_t i = leading; i < envelope->integers; i++)
		*number++ = integers[i];
out:
	free(integers);
	free(addresses);
	free(counts);
	return error;
}

int contents_get(MPI_Datatype type, struct contents *contents)
{
	struct envelope envelope = envelope_of(type);
	size_t numbers = (size_t)envelope.integers + envelope.addresses + envelope.counts;
	int error;

	*contents = (struct contents){ .combiner = envelope.combiner };
	if (envelope.combiner == MPI_COMBINER_NAMED)
		return MPI_SUCCESS;
	contents->numbers = calloc(numbers + 1, sizeof(int64_t));
	contents->types = calloc(envelope.types + 1, sizeof(MPI_Datatype));
	error = contents->numbers && contents->types ? read_arguments(type, &envelope, contents) :
						       MPI_ERR_NO_MEM;
	if (error) {
		free(contents->types);
		free(contents->numbers);
	}
	return error;
}

void contents_free(struct contents *contents)
{
	for (size_t i = 0; i < contents->type_count; i++)
		type_release(contents->types[i]);
	free(contents->types);
	free(contents->numbers);
}

bool type_is_predefined(MPI_Datatype type)
{
	int combiner = envelope_of(type).combiner;

	return combiner == MPI_COMBINER_NAMED || combiner == MPI_COMBINER_F90_INTEGER ||
	       combiner == MPI_COMBINER_F90_REAL || combiner == MPI_COMBINER_F90_COMPLEX;
}

int type_hold(MPI_Datatype type, MPI_Datatype *held)
{
	if (!type_is_predefined(type))
		return PMPI_Type_dup(type, held);
	*held = type;
	return MPI_SUCCESS;
}

void type_release(MPI_Datatype type)
{
	if (type != MPI_DATATYPE_NULL && !type_is_predefined(type))
		PMPI_Type_free(&type);
}

bool type_is_pair(MPI_Datatype type, MPI_Datatype members[2])
{
	const MPI_Datatype pairs[][3] = {
		{ MPI_SHORT_INT, MPI_SHORT, MPI_INT },
		{ MPI_2INT, MPI_INT, MPI_INT },
		{ MPI_LONG_INT, MPI_LONG, MPI_INT },
		{ MPI_FLOAT_INT, MPI_FLOAT, MPI_INT },
		{ MPI_DOUBLE_INT, MPI_DOUBLE, MPI_INT },
		{ MPI_LONG_DOUBLE_INT, MPI_LONG_DOUBLE, MPI_INT },
		{ MPI_2INTEGER, MPI_INTEGER, MPI_INTEGER },
		{ MPI_2REAL, MPI_REAL, MPI_REAL },
		{ MPI_2DOUBLE_PRECISION, MPI_DOUBLE_PRECISION, MPI_DOUBLE_PRECISION },
#ifdef MPI_2COMPLEX
		{ MPI_2COMPLEX, MPI_COMPLEX, MPI_COMPLEX },
		{ MPI_2DOUBLE_COMPLEX, MPI_DOUBLE_COMPLEX, MPI_DOUBLE_COMPLEX },
#endif
	};

	for (size_t i = 0; i < ARRAY_SIZE(pairs); i++) {
		if (pairs[i][0] == type) {
			members[0] = pairs[i][1];
			members[1] = pairs[i][2];
			return true;
		}
	}
	return false;
}
