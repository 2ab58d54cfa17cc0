/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* The process's one vicqp job, and its communicator for each of MPI's that has opened a file. */
#ifndef VICQP_MPIIO_TEAM_H
#define VICQP_MPIIO_TEAM_H

#include <mpi.h>
#include <stdbool.h>
#include <vicqp/io.h>

/* Set in the threads that the program calls us from. The library's own must stay out of MPI. */
extern _Thread_local bool thread_is_in_mpi;

/* vicqp_file_open() and vicqp_file_close(), for the processes of @comm. They give an errno too. */
int team_open_file(MPI_Comm comm, const char *path, unsigned int mode,
		   const struct vicqp_hint *hints, struct vicqp_file **file);
int team_close_file(struct vicqp_file **file);

#endif
