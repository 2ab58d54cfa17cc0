// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* The shared-pointer logs that a job has left behind, and their recovery. */
#include <errno.h>
#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>
#include <xxhash.h>

#include "io/sharedfp/log_folder.h"
#include "io/sharedfp/log_format.h"
#include "io/sharedfp/orphans.h"
#include "selftests/fuzz/fuzz.h"

#define PATH SCRATCH "/file"
#define MOST_RANKS 4
/* More than a reader holds at a time. */
#define MOST_PADDING 300000

enum log_flags {
	FIT_HEADER = 1 << 0, /* these two put checksums right */
	FIT_RECORDS = 1 << 1,
	HAS_NO_INDEX = 1 << 2,
};

static void write_log(int folder, uint32_t rank, const char *kind, void *bytes, size_t size)
{
	int fd = log_open(folder, rank, kind, O_WRONLY | O_CREAT, 0600);

	CHECK(fd >= 0 && write(fd, bytes, size) == (ssize_t)size && !close(fd));
}

/* Returns how many entries it lists. */
static uint64_t take_log(struct input *input, int folder, uint32_t rank)
{
	const uint64_t flags = take(input, 1), padding = take(input, 3) % MOST_PADDING;
	const struct input data = take_chunk(input), index = take_chunk(input);
	const size_t size = data.size + padding, count = index.size / sizeof(struct log_entry);
	struct log_entry *entries = copy_padded(index, index.size);
	struct log_header *header = copy_padded(data, size);

	if ((flags & FIT_HEADER) && size >= sizeof(*header) && le64toh(header->size) <= size &&
	    le64toh(header->size) >= sizeof(*header))
		log_header_seal(header, le64toh(header->base));
	for (size_t i = 0; i < count && (flags & FIT_RECORDS); i++) {
		const struct log_entry entry = log_entry_swap(entries[i]);

		if (entry.size <= size && entry.offset <= size - entry.size)
			entries[i].checksum = htole64(XXH3_64bits_withSeed(
				(char *)header + entry.offset, entry.size, entry.stamp));
	}
	write_log(folder, rank, LOG_DATA, header, size);
	if (!(flags & HAS_NO_INDEX))
		write_log(folder, rank, LOG_INDEX, entries, index.size);
	free(entries);
	free(header);
	return flags & HAS_NO_INDEX ? 0 : DIV_ROUND_UP(index.size, sizeof(*entries));
}

/* Some other entry of @folder, whose name is parsed too. */
static void take_stranger(struct input *input, int folder)
{
	char *name = take_string(input);

	if (!strchr(name, '/'))
		mknodat(folder, name, S_IFREG | 0600, 0);
	free(name);
}

static uint64_t take_round(struct input *input)
{
	const struct log_round round = { .session = 1, .number = 1 };
	uint64_t entries = 0;
	struct log_home home;
	int folder, parent;

	CHECK(!log_home_open(&home, PATH));
	folder = log_round_claim(&home, &round, true);
	parent = openat(home.parent, home.name, O_PATH);
	CHECK(folder >= 0 && parent >= 0);
	take_stranger(input, parent);
	for (uint32_t rank = 0; rank < MOST_RANKS && input->size; rank++)
		entries += take_log(input, folder, rank);
	close(parent);
	close(folder);
	log_home_close(&home);
	return entries;
}

static bool run_log(struct input input)
{
	struct recovery recovery = { .path = PATH };
	uint64_t entries;
	int error, fd;

	scratch_create();
	entries = take_round(&input);
	error = orphans_recover(&recovery);
	fd = open(PATH, O_RDWR | O_CREAT, 0600);
	/* Logs are merged or kept, and no record vanishes uncounted. */
	CHECK(fd >= 0 && unmerged_find(PATH, fd).has_orphans == !!error);
	CHECK(!error == !*reports_captured());
	if (!error && recovery.records)
		CHECK_THAT(recovery.records + recovery.torn_records, ==, entries);
	CHECK_THAT(lseek(fd, 0, SEEK_END), >=, recovery.bytes);
	close(fd);
	scratch_remove();
	return !error && !recovery.torn_records;
}

static struct vicqp_layout *draw_layout(void)
{
	struct vicqp_layout *piece, *pieces, *layout;
	const uint64_t length = draw_between(1, 16), count = draw_between(1, 4);
	const int64_t stride = (int64_t)(length + draw_magnitude(3)),
		      span = stride * (int64_t)count;
	struct vicqp_layout_part parts[2];

	CHECK(!vicqp_layout_bytes(length, &piece));
	CHECK(!vicqp_layout_stride(count, stride, piece, &pieces));
	parts[0] = (struct vicqp_layout_part){ 0, 1, pieces };
	parts[1] = (struct vicqp_layout_part){ span + 1, draw_below(3), NULL };
	CHECK(!vicqp_layout_list(ARRAY_SIZE(parts), parts, &layout));
	vicqp_layout_free(&pieces);
	vicqp_layout_free(&piece);
	return layout;
}

static void put_log(struct sample *sample, const struct log_header *header)
{
	const uint64_t count = draw_between(1, 4), start = le64toh(header->size);
	uint64_t offset = start, stamp = 0;
	struct log_entry entries[4];

	for (uint64_t i = 0; i < count; i++) {
		const uint64_t size =
			!i && draw_chance(0.08) ? MOST_PADDING - 1000 : 1 + draw_magnitude(7);

		stamp += draw_between(1, 3);
		entries[i] = log_entry_swap((struct log_entry){ stamp, offset, size, 0 });
		offset += size;
	}
	put(sample, FIT_HEADER | FIT_RECORDS, 1);
	put(sample, offset - start, 3);
	put_chunk(sample, header, start);
	put_chunk(sample, entries, count * sizeof(*entries));
}

static void draw_log(struct sample *sample)
{
	struct vicqp_layout *layout = draw_chance(0.6) ? draw_layout() : NULL;
	const struct view view = { (int64_t)draw_magnitude(12), layout };
	struct log_header *header;

	put_string(sample, draw_chance(0.5) ? "0000000000000002-7" : "0000000000000002-7.merged");
	CHECK(!log_header_make(&view, &header));
	log_header_seal(header, draw_magnitude(12));
	for (uint64_t count = draw_between(1, 3); count; count--)
		put_log(sample, header);
	free(header);
	vicqp_layout_free(&layout);
}

const struct parser log_parser = { "log", run_log, draw_log };
