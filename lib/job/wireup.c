// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "job/wireup.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "base/report.h"

/* How launchers that were not asked for PMIx, or have none, give away the size of their job. */
static const struct {
	const char *size_variable;
	const char *remedy;
} foreign_launchers[] = {
	{ "SLURM_STEP_NUM_TASKS", "add --mpi=pmix to srun" },
	{ "PMI_SIZE", "start it with Open MPI's mpirun, prterun or srun --mpi=pmix" },
};

static int allgather_alone(void *context, const void *mine, void *all, size_t size)
{
	memcpy(all, mine, size);
	return 0;
}

static int wireup_open_alone(struct wireup *wireup)
{
	for (size_t i = 0; i < ARRAY_SIZE(foreign_launchers); i++) {
		const char *size = getenv(foreign_launchers[i].size_variable);

		if (size && strtol(size, NULL, 10) > 1) {
			report(NO_RANK,
			       "this process is one of several (%s=%s), but its launcher offers no PMIx, so each would run alone; %s",
			       foreign_launchers[i].size_variable, size,
			       foreign_launchers[i].remedy);
			return -ENOTCONN;
		}
	}
	*wireup = (struct wireup){ .size = 1, .allgather = allgather_alone };
	return 0;
}

/* A program built on later headers passes a longer structure, which serves if the rest is unset. */
static int check_options(const struct vicqp_options *options)
{
	if (options->struct_size < sizeof(*options))
		return -EINVAL;
	for (size_t i = sizeof(*options); i < options->struct_size; i++) {
		if (((const char *)options)[i])
			return -E2BIG;
	}
	if (options->allgather && (options->rank < 0 || options->rank >= options->size))
		return -EINVAL;
	return 0;
}

int wireup_open(const struct vicqp_options *options, struct wireup *wireup)
{
	int error = options ? check_options(options) : 0;

	if (error)
		return error;
	if (!options || !options->allgather)
		return getenv("PMIX_NAMESPACE") ? wireup_open_pmix(wireup) :
						  wireup_open_alone(wireup);

	*wireup = (struct wireup){
		.rank = options->rank,
		.size = options->size,
		.allgather = options->allgather,
		.context = options->context,
	};
	return 0;
}

void wireup_close(const struct wireup *wireup)
{
	if (wireup->close)
		wireup->close(wireup->context);
}
