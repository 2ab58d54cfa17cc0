// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "io/sharedfp/log_writer.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>
#include <xxhash.h>

#include "base/clock.h"
#include "io/sharedfp/log_folder.h"

#define BUFFERED_BYTES (256 << 10)
#define BUFFERED_ENTRIES 4096
/* A record that comes this long after the last flush is flushed at once. */
#define FLUSH_INTERVAL MILLISECOND

struct log_writer {
	int data_fd;
	int index_fd;
	uint64_t header_size;
	uint64_t data_size; /* these two count what has been flushed */
	uint64_t records;
	uint64_t flush_stamp;
	size_t byte_count;
	size_t entry_count;
	struct log_entry entries[BUFFERED_ENTRIES];
	char bytes[BUFFERED_BYTES];
};

static int write_at(int fd, const void *bytes, uint64_t size, uint64_t offset)
{
	uint64_t count = 0;

	return access_bytes(fd, true, (void *)bytes, size, (int64_t)offset, &count);
}

int log_writer_open(int folder, uint32_t rank, mode_t mode, const struct log_header *header,
		    struct log_writer **result)
{
	const int flags = O_WRONLY | O_CREAT | O_EXCL;
	struct log_writer *writer = malloc(sizeof(*writer));
	int error;

	if (!writer)
		return -ENOMEM;
	memset(writer, 0, offsetof(struct log_writer, entries));
	writer->header_size = le64toh(header->size);
	writer->data_size = writer->header_size;
	writer->data_fd = log_open(folder, rank, LOG_DATA, flags, mode);
	if (writer->data_fd < 0) {
		error = writer->data_fd;
		free(writer);
		return error;
	}
	writer->index_fd = log_open(folder, rank, LOG_INDEX, flags, mode);
	error = writer->index_fd < 0 ? writer->index_fd :
				       write_at(writer->data_fd, header, writer->header_size, 0);
	if (error) {
		log_writer_close(writer);
		log_remove(folder, rank);
		return error;
	}
	*result = writer;
	return 0;
}

void log_writer_close(struct log_writer *writer)
{
	if (writer->index_fd >= 0)
		close(writer->index_fd);
	close(writer->data_fd);
	free(writer);
}

/* @unbuffered bytes of the last record are in the data file already. */
static int flush(struct log_writer *writer, uint64_t unbuffered)
{
	const uint64_t index_size = writer->records * sizeof(struct log_entry);
	int error = write_at(writer->data_fd, writer->bytes, writer->byte_count, writer->data_size);

	if (!error)
		error = write_at(writer->index_fd, writer->entries,
				 writer->entry_count * sizeof(struct log_entry), index_size);
	if (error)
		return error;
	writer->data_size += writer->byte_count + unbuffered;
	writer->records += writer->entry_count;
	writer->byte_count = 0;
	writer->entry_count = 0;
	return 0;
}

static void add_entry(struct log_writer *writer, uint64_t stamp, uint64_t size, uint64_t checksum)
{
	writer->entries[writer->entry_count++] = log_entry_swap((struct log_entry){
		stamp, writer->data_size + writer->byte_count, size, checksum });
}

/* The buffers must be empty. */
static int add_large(struct log_writer *writer, uint64_t stamp, const struct access *access)
{
	XXH3_state_t *hash = XXH3_createState();
	int error = 0;

	if (!hash)
		return -ENOMEM;
	XXH3_64bits_reset_withSeed(hash, stamp);
	for (uint64_t done = 0; done < access->size && !error; done += BUFFERED_BYTES) {
		const uint64_t size = min_u64(access->size - done, BUFFERED_BYTES);

		error = vicqp_layout_pack(access->memory, access->buffer, done, size,
					  writer->bytes);
		XXH3_64bits_update(hash, writer->bytes, size);
		if (!error)
			error = write_at(writer->data_fd, writer->bytes, size,
					 writer->data_size + done);
	}
	if (!error) {
		add_entry(writer, stamp, access->size, XXH3_64bits_digest(hash));
		error = flush(writer, access->size);
		writer->entry_count = 0;
	}
	XXH3_freeState(hash);
	return error;
}

int log_writer_add(struct log_writer *writer, uint64_t stamp, const struct access *access)
{
	char *bytes;
	int error;

	if (writer->entry_count == BUFFERED_ENTRIES ||
	    access->size > BUFFERED_BYTES - writer->byte_count) {
		error = flush(writer, 0);
		if (error)
			return error;
		if (access->size > BUFFERED_BYTES)
			return add_large(writer, stamp, access);
		writer->flush_stamp = stamp;
	}
	bytes = writer->bytes + writer->byte_count;
	error = vicqp_layout_pack(access->memory, access->buffer, 0, access->size, bytes);
	if (error)
		return error;
	add_entry(writer, stamp, access->size, XXH3_64bits_withSeed(bytes, access->size, stamp));
	writer->byte_count += access->size;
	if (stamp - writer->flush_stamp >= FLUSH_INTERVAL) {
		/* The record is accepted either way: an error returns with the flush that must. */
		flush(writer, 0);
		writer->flush_stamp = stamp;
	}
	return 0;
}

/* Cuts off what failed writes have left. Closing any descriptor sends a file to its NFS server. */
static int publish(int fd, uint64_t size)
{
	int copy;

	if (ftruncate(fd, (off_t)size))
		return -errno;
	copy = fcntl(fd, F_DUPFD_CLOEXEC, 0);
	return copy < 0 || close(copy) ? -errno : 0;
}

int log_writer_publish(struct log_writer *writer, uint64_t *records, uint64_t *bytes)
{
	int error = flush(writer, 0);

	if (!error)
		error = publish(writer->data_fd, writer->data_size);
	if (!error)
		error = publish(writer->index_fd, writer->records * sizeof(struct log_entry));
	*records = writer->records;
	*bytes = writer->data_size - writer->header_size;
	return error;
}
