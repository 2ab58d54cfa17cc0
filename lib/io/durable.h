/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* These succeed for what has no stable storage, such as /dev/null. */
#ifndef VICQP_IO_DURABLE_H
#define VICQP_IO_DURABLE_H

int durable_data(int fd);
int durable_folder(int fd);
/* Makes the entry for @path in its folder durable, unless that has moved or may not be read. */
int durable_name(const char *path);

#endif
