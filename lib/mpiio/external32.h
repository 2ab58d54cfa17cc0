/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* MPI's portable representation: big-endian, in fixed sizes. The calls return an MPI error class.
 */
#ifndef VICQP_MPIIO_EXTERNAL32_H
#define VICQP_MPIIO_EXTERNAL32_H

#include "mpiio/contents.h"

/* The basic elements of a datatype, in order, with repetition kept as counts. */
struct signature;

int signature_decode(MPI_Datatype type, struct signature **signature);
void signature_free(struct signature *signature);
uint64_t signature_external_size(const struct signature *signature);

/*
 * These convert between @count packed items and their @external form. Encoding fails with
 * MPI_ERR_CONVERSION if a value does not fit.
 */
int external32_encode(const struct signature *signature, uint64_t count, void *packed,
		      void *external);
/* Converts the whole elements among the first @size bytes, and returns their packed size. */
uint64_t external32_decode(const struct signature *signature, uint64_t count, void *packed,
			   void *external, uint64_t size);

#endif
