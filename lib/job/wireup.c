// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "job/wireup.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "base/extensible.h"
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

static int refuse_foreign_launchers(void)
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
	return 0;
}

static int read_options(const struct vicqp_options *given, struct vicqp_options *options)
{
	int error = extensible_read(options, sizeof(*options), given,
				    offsetof(struct vicqp_options, idle));

	if (error)
		return error;
	if (options->flags & ~(uint64_t)VICQP_ALONE)
		return -E2BIG;
	if (options->allgather && (options->rank < 0 || options->rank >= options->size))
		return -EINVAL;
	return 0;
}

static struct wireup wireup_of(const struct vicqp_options *options)
{
	return (struct wireup){
		.rank = options->rank,
		.size = options->size,
		.allgather = options->allgather,
		.context = options->context,
	};
}

int wireup_open_given(const struct vicqp_options *given, struct wireup *wireup)
{
	struct vicqp_options options;
	int error = read_options(given, &options);

	if (error)
		return error;
	*wireup = wireup_of(&options);
	return options.allgather ? 0 : -EINVAL;
}

int wireup_open(const struct vicqp_options *given, struct wireup *wireup)
{
	struct vicqp_options options;
	int error = read_options(given, &options);

	if (error)
		return error;
	*wireup = (struct wireup){ .size = 1, .allgather = allgather_alone };
	if (options.flags & VICQP_ALONE)
		error = options.rank < 0 ? -EINVAL : 0;
	else if (options.allgather)
		*wireup = wireup_of(&options);
	else if (getenv("PMIX_NAMESPACE"))
		error = wireup_open_pmix(wireup);
	else
		error = refuse_foreign_launchers();
	wireup->name = options.flags & VICQP_ALONE ? options.rank : wireup->rank;
	wireup->idle = options.idle;
	wireup->idle_context = options.context;
	return error;
}

void wireup_close(const struct wireup *wireup)
{
	if (wireup->close)
		wireup->close(wireup->context);
}
