// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/*
 * The library that is preloaded. It needs only libc, because the rank's children inherit it, and
 * because the program may load its MPI late, or bring another. At the first file call it opens the
 * layer, which is linked to one MPI, provided that the program already has that one.
 */
#include <dlfcn.h>
#include <pthread.h>

#include "base/report.h"

#define LAYER "$ORIGIN/vicqp/mpiio.so"
/* MPI_ERR_OTHER to Open MPI and in the standard ABI, and MPI_ERR_INTERN to MPICH. */
#define REFUSED 16

/* No call has a floating-point argument, or more than eight words of others. */
#define PARAMETERS long a, long b, long c, long d, long e, long f, long g, long h
#define ARGUMENTS a, b, c, d, e, f, g, h

typedef long forward_t(PARAMETERS);

static forward_t *find(const char *name);

/* Fortran's bindings and profilers call the name with a prefix. */
#define FORWARD(name, prefix)                                \
	EXPORT long name(PARAMETERS)                         \
	{                                                    \
		static forward_t *_Atomic target;            \
                                                             \
		if (unlikely(!target))                       \
			target = find(#name);                \
		return target ? target(ARGUMENTS) : REFUSED; \
	}                                                    \
	EXPORT forward_t prefix##name __attribute__((alias(#name)));

#include <calls.h>

static void *layer;

static void open_layer(void)
{
	if (!dlopen(MPI_LIBRARY, RTLD_LAZY | RTLD_NOLOAD)) {
		report(NO_RANK,
		       "mpiio: every MPI_File call will fail: libvicqp-mpiio.so is built for "
		       "the MPI of " MPI_LIBRARY ", and this program uses another; build "
		       "vicqp with MPICC=the program's mpicc, or drop --mpiio");
		return;
	}
	layer = dlopen(LAYER, RTLD_NOW);
	if (!layer)
		report(NO_RANK,
		       "mpiio: every MPI_File call will fail: %s; build and install vicqp with "
		       "MPICC=the program's mpicc, or drop --mpiio",
		       dlerror());
}

static forward_t *find(const char *name)
{
	static pthread_once_t once = PTHREAD_ONCE_INIT;

	pthread_once(&once, open_layer);
	return layer ? (forward_t *)dlsym(layer, name) : NULL;
}
