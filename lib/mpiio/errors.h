/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
#ifndef VICQP_MPIIO_ERRORS_H
#define VICQP_MPIIO_ERRORS_H

/* The MPI error class for what a call of the library returned. */
int error_class(int result);

#endif
