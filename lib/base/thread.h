/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
#ifndef VICQP_BASE_THREAD_H
#define VICQP_BASE_THREAD_H

#include <pthread.h>

/* Starts a thread of the library, on which the program's signals never land. */
int thread_start(pthread_t *thread, const char *name, void *(*run)(void *), void *argument);

#endif
