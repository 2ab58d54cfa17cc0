/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* A cube of doubles in an HDF5 file, dealt to the ranks in small blocks. A failure ends the job. */
#ifndef VICQP_BENCH_MPIIO_FIELD_H
#define VICQP_BENCH_MPIIO_FIELD_H

#include <stdbool.h>

void field_start(int rank, int ranks);
/* Each of these opens and closes the file. */
void field_write(const char *path, bool chunked);
void field_read(const char *path);
/* What was last read is what was written. */
void field_check(void);

#endif
