/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* Adding records to a rank's log. A call that fails loses none that was accepted before it. */
#ifndef VICQP_IO_SHAREDFP_LOG_WRITER_H
#define VICQP_IO_SHAREDFP_LOG_WRITER_H

#include <sys/types.h>

#include "io/sharedfp/log_format.h"

struct log_writer;

/* Creates the log of @rank in @folder, with the permissions @mode, or else leaves nothing. */
int log_writer_open(int folder, uint32_t rank, mode_t mode, const struct log_header *header,
		    struct log_writer **result);
/* Drops what is still buffered. */
void log_writer_close(struct log_writer *writer);

/* Takes the data of @access. @stamp exceeds every earlier one. */
int log_writer_add(struct log_writer *writer, uint64_t stamp, const struct access *access);
/* Makes every record readable on other hosts, and tells how many there are, with how many bytes. */
int log_writer_publish(struct log_writer *writer, uint64_t *records, uint64_t *bytes);

#endif
