/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/*
 * Checkpoints: a job's named memory and its unreceived messages, stored so that a later job of as
 * many ranks can go on from them. One thread at a time may use a handle.
 *
 * A collective call fails on every rank alike, unless a rank is lost, and one rank prints the cause
 * on standard error.
 */
#ifndef VICQP_CHECKPOINT_H
#define VICQP_CHECKPOINT_H

#include <stddef.h>
#include <stdint.h>
#include <vicqp/job.h>

#ifdef __cplusplus
extern "C" {
#endif

/* The bytes in an item's name. Names that begin with "vicqp." are the library's. */
#define VICQP_CHECKPOINT_MAX_NAME 63
#define VICQP_CHECKPOINT_MAX_KEEP 10000

/* Saving makes no copy of the regions, and returns only when the checkpoint is durable. */
#define VICQP_CHECKPOINT_BLOCKING 1
/* No second copy goes to another host, even where the hosts' folders differ. */
#define VICQP_CHECKPOINT_NO_PARTNER 2

struct vicqp_checkpoint;
struct vicqp_dss;

/* Zero the whole structure, then set @struct_size and whatever else you need. Rank 0's count. */
struct vicqp_checkpoint_options {
	size_t struct_size; /* sizeof(struct vicqp_checkpoint_options) */
	uint32_t flags;
	uint32_t keep; /* how many versions, from 2; 0 means 2 */
	double interval; /* seconds from one checkpoint until the next is due; 0 means never */
};

/* One rank's part in one version. */
struct vicqp_checkpoint_info {
	uint64_t number; /* from 1; 0 if there is no version, and then all else is 0 too */
	uint64_t step; /* as given to vicqp_checkpoint_save() */
	uint64_t size; /* of all items */
	uint64_t written; /* the bytes that it added to this rank's folder */
};

enum vicqp_due {
	VICQP_NOT_DUE,
	VICQP_DUE,
	VICQP_DUE_THEN_EXIT
};

/*
 * Collective. Takes @folder for the job of @world, and creates it if need be. It may be shared
 * between hosts or not. @options may be NULL. Gives -EBUSY if another job has the folder.
 */
int vicqp_checkpoint_open(struct vicqp_comm *world, const char *folder,
			  const struct vicqp_checkpoint_options *options,
			  struct vicqp_checkpoint **result);
/*
 * Collective, and due before vicqp_finalize(). Waits as vicqp_checkpoint_wait() does, and returns
 * its result. Either way it frees @checkpoint, unless that is NULL, and sets it to NULL.
 */
int vicqp_checkpoint_close(struct vicqp_checkpoint **checkpoint);

/*
 * These say what this rank saves and restores. An item replaces any of the same name, so memory
 * that has moved is simply added again. The library keeps the pointers, but not @name.
 *
 * A buffer keeps its mode and the position of its next item. @save packs anything into an empty
 * buffer, before the regions are copied; @restore unpacks that, after they are filled. Both return
 * 0 or a negative errno, are called in the order of the names, and must not use @checkpoint.
 */
int vicqp_checkpoint_add_region(struct vicqp_checkpoint *checkpoint, const char *name, void *base,
				size_t size);
int vicqp_checkpoint_add_buffer(struct vicqp_checkpoint *checkpoint, const char *name,
				struct vicqp_dss *buffer);
int vicqp_checkpoint_add_callbacks(struct vicqp_checkpoint *checkpoint, const char *name,
				   int (*save)(void *context, struct vicqp_dss *into),
				   int (*restore)(void *context, struct vicqp_dss *from),
				   void *context);
/* Gives -ENOENT if there is no such item. */
int vicqp_checkpoint_remove(struct vicqp_checkpoint *checkpoint, const char *name);

/*
 * Collective. Restores the newest version that is whole, and describes it in @info. If none was
 * ever committed, it changes nothing and sets @info->number to 0. It may succeed only once, and
 * before the first save (-EALREADY). After an error the items' contents are undefined. It may be
 * tried again, unless it has come as far as the messages, files and callbacks (-EALREADY).
 *   -EINVAL           the version has another number of ranks, or other items or sizes
 *   -EBADMSG          there are versions, but none is whole
 *   -EPROTONOSUPPORT  a later release wrote it
 */
int vicqp_checkpoint_restore(struct vicqp_checkpoint *checkpoint,
			     struct vicqp_checkpoint_info *info);

/*
 * Collective. Captures a version labelled @step, and returns while it is written. With an error, no
 * version is taken and the older ones stay. It first waits as vicqp_checkpoint_wait() does, so the
 * error may be the previous write's. Gives -EEXIST if the folder has versions and none has been
 * restored, since they would be pruned.
 */
int vicqp_checkpoint_save(struct vicqp_checkpoint *checkpoint, uint64_t step);
/*
 * Collective. Waits until the write in progress, if any, is committed or has failed. A failure is
 * returned once. @info, unless NULL, describes the newest version that was committed or restored.
 */
int vicqp_checkpoint_wait(struct vicqp_checkpoint *checkpoint, struct vicqp_checkpoint_info *info);

/*
 * Collective. Returns the same enum vicqp_due on all ranks, or a negative errno. The answer stands
 * until the next save. After VICQP_DUE_THEN_EXIT, saves return only when they are durable.
 */
int vicqp_checkpoint_due(struct vicqp_checkpoint *checkpoint);
/*
 * Makes @signal, on any one rank, bring @answer on all. The signal's earlier action returns with
 * VICQP_NOT_DUE, or when @checkpoint is closed. Gives -EBUSY if another handle has the signal.
 */
int vicqp_checkpoint_on_signal(struct vicqp_checkpoint *checkpoint, int signal,
			       enum vicqp_due answer);

#ifdef __cplusplus
}
#endif

#endif
