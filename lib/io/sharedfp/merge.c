// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "io/sharedfp/merge.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>

#define OUTPUT_SIZE (1 << 20)

int merge_open(struct merge *merge, int folder, const uint32_t *ranks, size_t count)
{
	int error = 0;

	merge->output.write = true;
	merge->output.buffer = malloc(OUTPUT_SIZE);
	merge->readers = calloc(count, sizeof(*merge->readers));
	if (!merge->output.buffer || !merge->readers)
		return -ENOMEM;
	for (; merge->count < count && !error; merge->count++)
		error = log_reader_open(&merge->readers[merge->count], folder, ranks[merge->count],
					count);
	return error;
}

void merge_close(struct merge *merge)
{
	for (size_t i = 0; i < merge->count; i++)
		log_reader_close(&merge->readers[i]);
	free(merge->readers);
	free(merge->output.buffer);
}

/* The stamp at which a share begins. The longest log stands for all. */
static int share_start(struct merge *merge, unsigned int share, unsigned int shares,
		       uint64_t *stamp)
{
	struct log_reader *longest = merge->readers;
	struct log_entry entry = { .stamp = share ? UINT64_MAX : 0 };
	int error = 0;

	for (size_t i = 1; i < merge->count; i++) {
		if (merge->readers[i].data.file_size > longest->data.file_size)
			longest = &merge->readers[i];
	}
	if (share && share < shares)
		error = log_reader_entry(longest, longest->end * share / shares, &entry);
	*stamp = entry.stamp;
	return error;
}

static int skip_to(struct merge *merge, struct log_reader *reader, uint64_t stamp)
{
	struct log_entry first, last;
	int error = log_reader_find(reader, stamp, &reader->next);

	if (error || !reader->next)
		return error;
	error = log_reader_entry(reader, 0, &first) ?:
			log_reader_entry(reader, reader->next - 1, &last);
	if (!error)
		merge->output.position += last.offset + last.size - first.offset;
	return error;
}

int merge_narrow(struct merge *merge, unsigned int share, unsigned int shares)
{
	uint64_t from, to = 0;
	int error = share_start(merge, share, shares, &from) ?:
			    share_start(merge, share + 1, shares, &to);

	for (size_t i = 0; i < merge->count && !error; i++) {
		struct log_reader *reader = &merge->readers[i];

		if (share)
			error = skip_to(merge, reader, from);
		if (!error && share + 1 < shares)
			error = log_reader_find(reader, to, &reader->end);
	}
	return error;
}

static NOINLINE int write_output(struct merge *merge)
{
	struct access *output = &merge->output;
	int64_t first, last;
	uint64_t count;
	int error = access_run(output, &count);

	if (error)
		return error;
	/* The disk works while the merge goes on. */
	if (!view_offset(&output->view, output->position, &first) &&
	    !view_offset(&output->view, output->position + count - 1, &last))
		sync_file_range(output->fd, first, last + 1 - first, SYNC_FILE_RANGE_WRITE);
	output->position += count;
	output->size = 0;
	merge->bytes += count;
	if (merge->progress)
		merge->progress(merge->context, merge);
	return 0;
}

static int copy_record(struct merge *merge, struct log_reader *reader)
{
	struct access *output = &merge->output;
	const struct log_entry *record = &reader->record;

	for (uint64_t done = 0, size; done < record->size; done += size) {
		const char *bytes;
		int error;

		size = min_u64(record->size - done,
			       min_u64(reader->capacity, OUTPUT_SIZE - output->size));
		error = log_reader_bytes(reader, record->offset + done, size, &bytes);
		if (error)
			return error;
		memcpy((char *)output->buffer + output->size, bytes, size);
		output->size += size;
		error = output->size == OUTPUT_SIZE ? write_output(merge) : 0;
		if (error)
			return error;
	}
	merge->records++;
	return 0;
}

static bool precedes(const struct log_reader *a, const struct log_reader *b)
{
	if (a->record.stamp != b->record.stamp)
		return a->record.stamp < b->record.stamp;
	return a->rank < b->rank;
}

static void sift_down(struct log_reader **heap, size_t count, size_t at)
{
	struct log_reader *reader = heap[at];

	for (size_t child; (child = 2 * at + 1) < count; at = child) {
		child += child + 1 < count && precedes(heap[child + 1], heap[child]);
		if (!precedes(heap[child], reader))
			break;
		heap[at] = heap[child];
	}
	heap[at] = reader;
}

static int drain(struct merge *merge, struct log_reader **heap)
{
	size_t count = 0;
	int result;

	for (size_t i = 0; i < merge->count; i++) {
		result = log_reader_next(&merge->readers[i]);
		if (result < 0)
			return result;
		if (result)
			heap[count++] = &merge->readers[i];
	}
	for (size_t i = count / 2; i--;)
		sift_down(heap, count, i);
	while (count) {
		result = copy_record(merge, heap[0]) ?: log_reader_next(heap[0]);
		if (result < 0)
			return result;
		if (!result)
			heap[0] = heap[--count];
		sift_down(heap, count, 0);
	}
	return merge->output.size ? write_output(merge) : 0;
}

int merge_run(struct merge *merge)
{
	struct log_reader **heap = calloc(merge->count, sizeof(struct log_reader *));
	int error = heap ? drain(merge, heap) : -ENOMEM;

	free(heap);
	return error;
}
