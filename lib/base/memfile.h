/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* Memory files: other processes can map them, and no name outlives their last user. */
#ifndef VICQP_BASE_MEMFILE_H
#define VICQP_BASE_MEMFILE_H

#include <sys/types.h>

/* Returns the descriptor of @size zeroed bytes that cannot be resized, or a negative errno. */
int memfile_create(const char *name, size_t size, mode_t mode);

#endif
