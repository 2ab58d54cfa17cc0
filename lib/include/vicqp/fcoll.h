/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* A program's own components for collective reads and writes. */
#ifndef VICQP_FCOLL_H
#define VICQP_FCOLL_H

#include <stdbool.h>
#include <vicqp/job.h>
#include <vicqp/layout.h>

#ifdef __cplusplus
extern "C" {
#endif

#define VICQP_FCOLL_MOST 16 /* registered components */
/* The priority of the built-in component that the table favours. The others' are lower. */
#define VICQP_FCOLL_FAVOURED 50

/* A file that has just been given a view or hints. All but @fd is the same on every rank. */
struct vicqp_fcoll_file {
	struct vicqp_comm *comm; /* the file's own; tags below 1000 are free within a call */
	int fd;
	uint64_t mean_piece; /* of all views; UINT64_MAX if none has a gap */
	uint64_t buffer_size;
	uint64_t stripe_size;
};

/* One rank's share of a collective call. It has been checked, and @size may be 0. */
struct vicqp_fcoll_call {
	const struct vicqp_fcoll_file *file;
	bool write;
	int64_t displacement;
	const struct vicqp_layout *view; /* NULL: every byte from @displacement on */
	uint64_t position; /* in the view's data */
	void *buffer;
	const struct vicqp_layout *memory; /* NULL: bytes */
	uint64_t size;
};

struct vicqp_fcoll_component {
	size_t struct_size; /* sizeof(struct vicqp_fcoll_component) */
	const char *name; /* one word of up to 31 characters; case does not count */
	void *context;

	/*
	 * Returns a priority from 0 up, or a negative errno to decline. The lowest answer of any
	 * rank counts. *@state is @context at first. It must not communicate.
	 */
	int (*query)(const struct vicqp_fcoll_file *file, void **state);
	/*
	 * Runs on every rank, and sets @count to the bytes that it moved for this one. The library
	 * passes an error on to the other ranks.
	 */
	int (*run)(void *state, const struct vicqp_fcoll_call *call, uint64_t *count);
	/* Follows each query that accepted, once the component loses or its turn ends. Optional. */
	void (*release)(void *state);
};

/*
 * Offers a copy of @component to the files that are opened from now on. All their ranks must have
 * registered the same names in the same order. Gives -EINVAL, -EEXIST or -ENOSPC.
 */
int vicqp_fcoll_register(const struct vicqp_fcoll_component *component);

/*
 * From within run(), hands the @call that it was given to the built-in component @name.
 * For any but "individual", every rank must do so.
 */
int vicqp_fcoll_delegate(const struct vicqp_fcoll_call *call, const char *name, uint64_t *count);

#ifdef __cplusplus
}
#endif

#endif
