// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "io/sharedfp/log_reader.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>
#include <xxhash.h>

#include "io/sharedfp/log_folder.h"

#define ALL_WINDOWS (32 << 20)
#define LARGEST_WINDOW (256 << 10)
#define SMALLEST_WINDOW (4 << 10)

static int window_open(struct log_reader *reader, struct log_window *window)
{
	int fd = log_open(reader->folder, reader->rank, window->kind, O_RDONLY, 0), error;
	struct stat status;

	/* A crash may have come between the making of the two files. */
	if (fd < 0)
		return fd == -ENOENT ? 0 : fd;
	error = fstat(fd, &status) ? -errno : 0;
	close(fd);
	if (error)
		return error;
	window->file_size = (uint64_t)status.st_size;
	window->bytes = malloc(reader->capacity);
	return window->bytes ? 0 : -ENOMEM;
}

static NOINLINE int window_move(const struct log_reader *reader, struct log_window *window,
				uint64_t offset, uint64_t least, uint64_t most)
{
	int fd = log_open(reader->folder, reader->rank, window->kind, O_RDONLY, 0), error;

	if (fd < 0)
		return fd;
	window->offset = offset;
	window->size = 0;
	error = access_bytes(fd, false, window->bytes, most, (int64_t)offset, &window->size);
	close(fd);
	return !error && window->size < least ? -EIO : error;
}

/* Points at @size bytes of the file. If they must be read, up to @ahead bytes are. */
static int window_show(const struct log_reader *reader, struct log_window *window, uint64_t offset,
		       uint64_t size, uint64_t ahead, const char **bytes)
{
	if (unlikely(offset < window->offset || offset + size > window->offset + window->size)) {
		int error = window_move(reader, window, offset, size, ahead);

		if (error)
			return error;
	}
	*bytes = window->bytes + (offset - window->offset);
	return 0;
}

int log_reader_open(struct log_reader *reader, int folder, uint32_t rank, size_t readers)
{
	const size_t share = ALL_WINDOWS / 2 / readers;
	int error;

	*reader = (struct log_reader){
		.folder = folder,
		.rank = rank,
		.capacity = max_u64(SMALLEST_WINDOW, min_u64(share, LARGEST_WINDOW)),
		.data.kind = LOG_DATA,
		.index.kind = LOG_INDEX,
	};
	error = window_open(reader, &reader->data) ?: window_open(reader, &reader->index);
	reader->end = reader->index.file_size / sizeof(struct log_entry);
	return error;
}

void log_reader_close(struct log_reader *reader)
{
	free(reader->data.bytes);
	free(reader->index.bytes);
}

int log_reader_bytes(struct log_reader *reader, uint64_t offset, uint64_t size, const char **bytes)
{
	return window_show(reader, &reader->data, offset, size, reader->capacity, bytes);
}

static int read_entry(struct log_reader *reader, uint64_t number, uint64_t ahead,
		      struct log_entry *entry)
{
	const char *bytes;
	int error = window_show(reader, &reader->index, number * sizeof(*entry), sizeof(*entry),
				ahead, &bytes);

	if (error)
		return error;
	memcpy(entry, bytes, sizeof(*entry));
	*entry = log_entry_swap(*entry);
	return 0;
}

int log_reader_entry(struct log_reader *reader, uint64_t number, struct log_entry *entry)
{
	return read_entry(reader, number, SMALLEST_WINDOW, entry);
}

int log_reader_find(struct log_reader *reader, uint64_t stamp, uint64_t *number)
{
	uint64_t low = reader->next, high = reader->end;

	while (low < high) {
		const uint64_t middle = low + (high - low) / 2;
		struct log_entry entry;
		int error = log_reader_entry(reader, middle, &entry);

		if (error)
			return error;
		if (entry.stamp < stamp)
			low = middle + 1;
		else
			high = middle;
	}
	*number = low;
	return 0;
}

static NOINLINE int check_large(struct log_reader *reader, const struct log_entry *entry)
{
	XXH3_state_t *hash = XXH3_createState();
	int result = 0;

	if (!hash)
		return -ENOMEM;
	XXH3_64bits_reset_withSeed(hash, entry->stamp);
	for (uint64_t done = 0; done < entry->size && !result; done += reader->capacity) {
		const uint64_t size = min_u64(entry->size - done, reader->capacity);
		const char *bytes;

		result = log_reader_bytes(reader, entry->offset + done, size, &bytes);
		if (!result)
			XXH3_64bits_update(hash, bytes, size);
	}
	if (!result)
		result = XXH3_64bits_digest(hash) == entry->checksum;
	XXH3_freeState(hash);
	return result;
}

/* Returns whether the record is whole, or an error. */
static int check(struct log_reader *reader, const struct log_entry *entry)
{
	const uint64_t file_size = reader->data.file_size;
	const char *bytes;
	int error;

	if (!entry->size || entry->size > file_size || entry->offset > file_size - entry->size)
		return false;
	if (entry->size > reader->capacity)
		return check_large(reader, entry);
	error = log_reader_bytes(reader, entry->offset, entry->size, &bytes);
	return error ?: XXH3_64bits_withSeed(bytes, entry->size, entry->stamp) == entry->checksum;
}

int log_reader_next(struct log_reader *reader)
{
	for (; reader->next < reader->end; reader->torn++) {
		int result = read_entry(reader, reader->next++, reader->capacity, &reader->record);

		if (!result)
			result = check(reader, &reader->record);
		if (result > 0)
			reader->whole_bytes += reader->record.size;
		if (result)
			return result;
	}
	return 0;
}
