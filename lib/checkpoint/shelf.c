// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "checkpoint/shelf.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "io/access.h"

/* The disk is set to work after this many bytes, so that the last sync finds little to do. */
#define FLUSH_SIZE (4 << 20)

static int64_t measure_piece(const struct shelf *shelf, struct version version)
{
	struct stat status;

	if (fstatat(shelf->folder, piece_name(shelf->rank, version).text, &status, 0))
		return -errno;
	return S_ISREG(status.st_mode) ? status.st_size : -EBADMSG;
}

static int64_t read_piece(const struct shelf *shelf, const struct order *order, void *bytes)
{
	int file = openat(shelf->folder, piece_name(shelf->rank, order->version).text,
			  O_RDONLY | O_NONBLOCK | O_CLOEXEC);
	uint64_t count = 0;
	int error;

	if (file < 0)
		return -errno;
	error = access_bytes(file, false, bytes, order->size, order->offset, &count);
	close(file);
	return error ?: (int64_t)count;
}

static int create_piece(struct shelf *shelf, struct version version)
{
	if (!mkdirat(shelf->folder, subfolder_name(shelf->rank).text, 0777)) {
		int error = folder_sync(shelf->folder, ".");

		if (error)
			return error;
	} else if (errno != EEXIST) {
		return -errno;
	}
	shelf->flushed = 0;
	shelf->file = openat(shelf->folder, piece_name(shelf->rank, version).text,
			     O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666);
	return shelf->file < 0 ? -errno : 0;
}

/* Writes on from the @done bytes of @order that are written, up to @end. */
static int write_part(const struct shelf *shelf, const struct order *order, uint8_t *bytes,
		      uint64_t end, uint64_t *done)
{
	return access_bytes(shelf->file, true, bytes + *done, end - *done, order->offset + *done,
			    done);
}

/*
 * Past the page cache, a long write needs no memory and little of the program's processor. What
 * this leaves unwritten, for any reason, goes the ordinary way, which meets a real error again.
 */
static void write_directly(const struct shelf *shelf, const struct order *order, uint8_t *bytes,
			   uint64_t *done)
{
	const uint64_t head = -order->offset % DIRECT_ALIGNMENT;
	const uint64_t tail = (order->offset + order->size) % DIRECT_ALIGNMENT;

	if (order->size < SHORTEST_DIRECT_WRITE || (uintptr_t)(bytes + head) % DIRECT_ALIGNMENT ||
	    write_part(shelf, order, bytes, head, done) || fcntl(shelf->file, F_SETFL, O_DIRECT))
		return;
	write_part(shelf, order, bytes, order->size - tail, done);
	fcntl(shelf->file, F_SETFL, 0);
}

static int write_piece(struct shelf *shelf, const struct order *order, void *bytes)
{
	int error = shelf->file < 0 ? create_piece(shelf, order->version) : 0;
	uint64_t done = 0, end = order->offset + order->size;

	if (error)
		return error;
	write_directly(shelf, order, bytes, &done);
	error = write_part(shelf, order, bytes, order->size, &done);
	/* A page that is written to again would have to wait for the disk. */
	end -= end % FLUSH_SIZE;
	if (!error && end > shelf->flushed) {
		sync_file_range(shelf->file, (off_t)shelf->flushed, (off_t)(end - shelf->flushed),
				SYNC_FILE_RANGE_WRITE);
		shelf->flushed = end;
	}
	return error;
}

static int seal_piece(struct shelf *shelf)
{
	int error = shelf->error;

	if (shelf->file < 0)
		return error;
	if (!error && fsync(shelf->file))
		error = -errno;
	if (close(shelf->file) && !error)
		error = -errno;
	shelf->file = -1;
	return error ?: folder_sync(shelf->folder, subfolder_name(shelf->rank).text);
}

/* If an index cannot be read, any older piece may be needed with another folder's copy of it. */
static int add_needs(struct shelf *shelf, struct version version, const struct versions *pieces,
		     struct versions *needed)
{
	struct index index;
	int error = shelf_read_index(shelf, version, &index);

	if (error) {
		error = 0;
		for (uint32_t i = 0; i < pieces->count && !error; i++) {
			if (pieces->list[i].number <= version.number)
				error = versions_append(needed, pieces->list[i]);
		}
		return error;
	}
	for (uint32_t i = 0; i < index.source_count && !error; i++)
		error = versions_append(needed, index.sources[i].version);
	index_destroy(&index);
	return error;
}

static int sweep_pieces(struct shelf *shelf, const struct version *kept, size_t count)
{
	struct versions pieces = { 0 }, needed = { 0 };
	int error = folder_list_pieces(shelf->folder, shelf->rank, &pieces);

	for (size_t i = 0; i < count && !error; i++) {
		if (versions_contain(&pieces, kept[i]))
			error = add_needs(shelf, kept[i], &pieces, &needed);
	}
	versions_sort(&needed);
	for (uint32_t i = 0; i < pieces.count && !error; i++) {
		if (!versions_contain(&needed, pieces.list[i]) &&
		    unlinkat(shelf->folder, piece_name(shelf->rank, pieces.list[i]).text, 0))
			error = -errno;
	}
	if (!error && !needed.count)
		unlinkat(shelf->folder, subfolder_name(shelf->rank).text, AT_REMOVEDIR);
	free(pieces.list);
	free(needed.list);
	return error;
}

static int64_t obey_here(struct shelf *shelf, const struct order *order, void *bytes)
{
	int error = shelf->error;

	switch (order->kind) {
	case ORDER_SIZE:
		return measure_piece(shelf, order->version);
	case ORDER_READ:
		return read_piece(shelf, order, bytes);
	case ORDER_WRITE:
		shelf->error = error ?: write_piece(shelf, order, bytes);
		return 0;
	case ORDER_SEAL:
	case ORDER_LEAVE:
		shelf->error = seal_piece(shelf);
		return 0;
	case ORDER_RESULT:
		shelf->error = 0;
		return error;
	case ORDER_SWEEP:
		return sweep_pieces(shelf, bytes, order->size / sizeof(struct version));
	default:
		return -EPROTO;
	}
}

struct shelf shelf_here(int folder, uint32_t rank)
{
	return (struct shelf){ .rank = rank, .obey = obey_here, .folder = folder, .file = -1 };
}

bool shelf_is_here(const struct shelf *shelf)
{
	return shelf->obey == obey_here;
}

static int64_t move_in_chunks(struct shelf *shelf, struct order order, uint8_t *bytes, size_t size)
{
	size_t done = 0;

	while (done < size) {
		int64_t count;

		order.size = min_u64(size - done, shelf_is_here(shelf) ? size : CHUNK_SIZE);
		count = shelf->obey(shelf, &order, bytes + done);
		if (count < 0)
			return count;
		if (order.kind == ORDER_READ && (uint64_t)count < order.size)
			return (int64_t)done + count;
		done += order.size;
		order.offset += order.size;
	}
	return (int64_t)done;
}

int64_t shelf_read(struct shelf *shelf, struct version version, uint64_t offset, void *bytes,
		   size_t size)
{
	return move_in_chunks(shelf, (struct order){ ORDER_READ, version, offset, 0 }, bytes, size);
}

void shelf_write(struct shelf *shelf, struct version version, uint64_t offset, const void *bytes,
		 size_t size)
{
	move_in_chunks(shelf, (struct order){ ORDER_WRITE, version, offset, 0 }, (void *)bytes,
		       size);
}

static int read_exactly(struct shelf *shelf, struct version version, uint64_t offset, void *bytes,
			size_t size)
{
	int64_t count = shelf_read(shelf, version, offset, bytes, size);

	if (count < 0)
		return (int)count;
	return (size_t)count == size ? 0 : -EBADMSG;
}

int shelf_read_index(struct shelf *shelf, struct version version, struct index *index)
{
	int64_t end = shelf_ask(shelf, ORDER_SIZE, version);
	uint8_t trailer[TRAILER_SIZE], *bytes;
	uint64_t start;
	int error;

	if (end < TRAILER_SIZE)
		return end < 0 ? (int)end : -EBADMSG;
	error = read_exactly(shelf, version, end - TRAILER_SIZE, trailer, TRAILER_SIZE) ?:
			trailer_parse(trailer, end, &start);
	if (error)
		return error;
	bytes = malloc(end - start);
	if (!bytes)
		return -ENOMEM;
	error = read_exactly(shelf, version, start, bytes, end - start) ?:
			index_parse(bytes, end - start, index);
	free(bytes);
	if (error)
		return error;
	if (index->rank == shelf->rank && version_equals(index->sources[0].version, version))
		return 0;
	index_destroy(index);
	return -EBADMSG;
}

int shelf_sweep(struct shelf *shelf, const struct versions *kept)
{
	const struct order order = { .kind = ORDER_SWEEP,
				     .size = kept->count * sizeof(*kept->list) };

	return order.size > CHUNK_SIZE ? -E2BIG : (int)shelf->obey(shelf, &order, kept->list);
}
