// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "io/sharedfp/log_format.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>
#include <xxhash.h>

#include "io/sharedfp/log_folder.h"

#define CHECKED_FROM offsetof(struct log_header, size)

static int count_run(void *count, const struct vicqp_run *run)
{
	++*(uint64_t *)count;
	return 0;
}

static int store_run(void *context, const struct vicqp_run *run)
{
	struct log_run **next = context;

	*(*next)++ = (struct log_run){ htole64(run->offset), htole64(run->length),
				       htole64(run->stride), htole64(run->count) };
	return 0;
}

static int walk_view(const struct view *view, int (*visit)(void *, const struct vicqp_run *),
		     void *context)
{
	if (!view->layout)
		return 0;
	return vicqp_layout_walk(view->layout, 0, vicqp_layout_size(view->layout), visit, context);
}

int log_header_make(const struct view *view, struct log_header **result)
{
	struct log_header *header;
	struct log_run *next;
	uint64_t count = 0;
	int error = walk_view(view, count_run, &count);
	const uint64_t size = sizeof(*header) + count * sizeof(*next);

	if (error)
		return error;
	header = calloc(1, size);
	if (!header)
		return -ENOMEM;
	memcpy(header->magic, LOG_MAGIC, sizeof(header->magic));
	header->size = htole64(size);
	header->version = htole64(LOG_VERSION);
	header->displacement = htole64(view->displacement);
	header->extent = htole64(vicqp_layout_extent(view->layout));
	next = header->runs;
	walk_view(view, store_run, &next);
	*result = header;
	return 0;
}

static uint64_t checksum(const struct log_header *header)
{
	return htole64(XXH3_64bits((const char *)header + CHECKED_FROM,
				   le64toh(header->size) - CHECKED_FROM));
}

void log_header_seal(struct log_header *header, uint64_t base)
{
	header->base = htole64(base);
	header->checksum = checksum(header);
}

static int read_start(int fd, void *bytes, uint64_t size)
{
	uint64_t count = 0;
	int error = access_bytes(fd, false, bytes, size, 0, &count);

	return !error && count < size ? -EBADMSG : error;
}

static int read_header(int fd, struct log_header **header)
{
	struct log_header start;
	int error = read_start(fd, &start, sizeof(start));
	uint64_t size;

	if (error)
		return error;
	size = le64toh(start.size);
	if (memcmp(start.magic, LOG_MAGIC, sizeof(start.magic)) != 0 || size < sizeof(start) ||
	    size > (uint64_t)lseek(fd, 0, SEEK_END))
		return -EBADMSG;
	*header = malloc(size);
	error = *header ? read_start(fd, *header, size) : -ENOMEM;
	if (error)
		return error;
	if ((*header)->size != start.size || (*header)->checksum != checksum(*header))
		return -EBADMSG;
	return le64toh(start.version) == LOG_VERSION ? 0 : -EPROTONOSUPPORT;
}

int log_header_read(int folder, uint32_t rank, struct log_header **result)
{
	int fd = log_open(folder, rank, LOG_DATA, O_RDONLY, 0), error;
	struct log_header *header = NULL;

	if (fd < 0)
		return fd;
	error = read_header(fd, &header);
	close(fd);
	if (error)
		free(header);
	else
		*result = header;
	return error;
}

static int make_part(const struct log_run *run, struct vicqp_layout_part *part)
{
	struct vicqp_layout *piece = NULL, *pieces = NULL;
	int error = vicqp_layout_bytes(le64toh(run->length), &piece);

	if (!error)
		error = vicqp_layout_stride(le64toh(run->count), (int64_t)le64toh(run->stride),
					    piece, &pieces);
	vicqp_layout_free(&piece);
	*part = (struct vicqp_layout_part){ (int64_t)le64toh(run->offset), 1, pieces };
	return error;
}

int log_header_layout(const struct log_header *header, struct vicqp_layout **layout)
{
	const size_t count = (le64toh(header->size) - sizeof(*header)) / sizeof(*header->runs);
	struct vicqp_layout_part *parts;
	struct vicqp_layout *list = NULL;
	int error = 0;

	*layout = NULL;
	if (!count)
		return 0;
	parts = calloc(count, sizeof(*parts));
	if (!parts)
		return -ENOMEM;
	for (size_t i = 0; i < count && !error; i++)
		error = make_part(&header->runs[i], &parts[i]);
	if (!error)
		error = vicqp_layout_list(count, parts, &list);
	if (!error)
		error = vicqp_layout_resize(list, (int64_t)le64toh(header->extent), layout);
	vicqp_layout_free(&list);
	for (size_t i = 0; i < count; i++) {
		struct vicqp_layout *item = (struct vicqp_layout *)parts[i].item;

		vicqp_layout_free(&item);
	}
	free(parts);
	return error;
}
