/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/*
 * The individual component. From one merge to the next, a round, either all ranks log their writes
 * or all use the counter; the round's first call decides. All but the first call here do nothing
 * with NULL, and those after individual_lock() need the lock, or the file to themselves.
 */
#ifndef VICQP_IO_SHAREDFP_INDIVIDUAL_H
#define VICQP_IO_SHAREDFP_INDIVIDUAL_H

#include "base/text.h"
#include "io/sharedfp/sharedfp.h"

/* Sets @file->shared->individual, or says @why not. */
int individual_open(struct vicqp_file *file, const struct sharedfp_card *card, struct text *why);
void individual_close(struct individual *individual);
/* For a process that exits with the file open: leaves all its records in its log. */
void individual_abandon(struct individual *individual);

void individual_lock(struct individual *individual);
void individual_unlock(struct individual *individual);

/* Returns SHAREDFP_LOGGED, or 0 if the counter is to place @access. It needs a component. */
int individual_offer(struct individual *individual, const struct access *access);
/* Gives -ESPIPE if the counter is behind, because some rank has a log. */
int individual_check_counter(struct individual *individual);
/* The counter was moved between two rounds. */
void individual_moved(struct individual *individual, uint64_t position);

/* Collective. A merge that fails leaves the logs, and the round goes on unless a rank was lost. */
int individual_merge(struct individual *individual, bool *is_durable);
void individual_set_view(struct individual *individual);

#endif
