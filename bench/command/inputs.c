// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/*
 * Makes what the vicqp command reads. It writes for every rank itself, so thousands need no job.
 *
 * usage: inputs checkpoints DIR RANKS VERSIONS REGIONS BYTES   a version changes 1 block in 20
 *        inputs logs FILE RANKS RECORDS BYTES                  as a crash leaves them
 *        inputs records|integers|reals|text|blob FILE COUNT    a described buffer
 *        inputs peers COMMAND...    under a launcher: rank 0 runs it while all are connected
 */
#include <err.h>
#include <errno.h>
#include <spawn.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>
#include <vicqp/coll.h>
#include <vicqp/dss.h>

#include "base/clock.h"
#include "checkpoint/increment.h"
#include "io/sharedfp/log_folder.h"
#include "io/sharedfp/log_writer.h"

#define CHANGED_SHARE 20

#define MUST(call) must(call, #call)

static int must(int result, const char *call)
{
	if (result < 0)
		errx(EXIT_FAILURE, "%s: %s", call, strerror(-result));
	return result;
}

static void *allocate(size_t count, size_t size)
{
	void *memory = calloc(count, size);

	if (!memory)
		err(EXIT_FAILURE, "calloc");
	return memory;
}

static uint32_t count_in(const char *word)
{
	char *end;
	const unsigned long count = strtoul(word, &end, 10);

	if (*end || !count || count > UINT32_MAX)
		errx(EXIT_FAILURE, "'%s' is not a count", word);
	return (uint32_t)count;
}

static struct version version_of(uint32_t number)
{
	return (struct version){ number, number * SECOND };
}

static void write_pieces(int folder, const struct index *model, uint32_t versions, size_t size)
{
	uint8_t *memory = allocate(model->item_count, size);
	uint8_t **items = allocate(model->item_count, sizeof(*items));
	struct shelf shelf = shelf_here(folder, model->rank);
	const size_t block = min_u64(size, BLOCK_BYTES), blocks = model->item_count * size / block;
	struct index chains[2] = { 0 };

	for (uint32_t number = 1; number <= versions; number++) {
		struct index index = *model, *base = &chains[number % 2];

		index.chain = number % 2;
		index.step = number;
		index.items = allocate(index.item_count, sizeof(*index.items));
		for (uint32_t i = 0; i < index.item_count; i++) {
			index.items[i] = (struct index_item){ .kind = ITEM_REGION, .size = size };
			snprintf(index.items[i].name, NAME_SIZE, "%010u", i);
			items[i] = memory + i * size;
		}
		for (size_t i = 0; i <= blocks / CHANGED_SHARE; i++)
			memory[(size_t)lrand48() % blocks * block]++;
		MUST(increment_write(&(struct increment){ .shelves = &shelf,
							  .shelf_count = 1,
							  .version = version_of(number),
							  .base = base,
							  .index = &index,
							  .items = (void *)items }));
		MUST((int)shelf_ask(&shelf, ORDER_RESULT, version_of(number)));
		index_destroy(base);
		*base = index;
	}
	index_destroy(&chains[0]);
	index_destroy(&chains[1]);
	free(items);
	free(memory);
}

static void make_checkpoints(const char *path, uint32_t ranks, uint32_t versions, uint32_t regions,
			     size_t size)
{
	const int folder = MUST(folder_create(path));
	struct index model = { .ranks = ranks, .folders = 1, .item_count = regions };

	for (; model.rank < ranks; model.rank++)
		write_pieces(folder, &model, versions, size);
	for (uint32_t number = 1; number <= versions; number++)
		MUST(folder_commit(folder, version_of(number)));
}

static void make_logs(const char *path, uint32_t ranks, uint32_t records, size_t size)
{
	const struct access record = { .buffer = allocate(1, size), .size = size };
	struct log_header *header;
	struct log_home home;
	int folder;

	MUST(log_home_open(&home, path));
	folder = MUST(log_round_claim(&home, &(struct log_round){ .session = 1 }, true));
	MUST(log_header_make(&record.view, &header));
	log_header_seal(header, 0);
	for (uint32_t rank = 0; rank < ranks; rank++) {
		struct log_writer *writer;
		uint64_t stamp = 0, unused;

		MUST(log_writer_open(folder, rank, 0666, header, &writer));
		for (uint32_t i = 0; i < records; i++) {
			stamp += 1 + lrand48() % 1000;
			MUST(log_writer_add(writer, stamp, &record));
		}
		MUST(log_writer_publish(writer, &unused, &unused));
		log_writer_close(writer);
	}
	free(header);
	free(record.buffer);
}

static int pack_values(struct vicqp_dss *dss, const char *kind, void *values, size_t count)
{
	static const char line[] = "The quick brown fox jumps over the \"lazy\" dog.\n";
	const bool is_text = !strcmp(kind, "text"), is_real = !strcmp(kind, "reals");

	if (!strcmp(kind, "records")) {
		for (size_t i = 0; i < count; i++)
			MUST(vicqp_dss_pack_int32(dss, (int32_t)i)	       ?:
				     vicqp_dss_pack_string(dss, "temperature") ?:
				     vicqp_dss_pack_double(dss, (double)(lrand48() % 10000) / 100));
		return 0;
	}
	for (size_t i = 0; i < count; i++) {
		if (is_text)
			((char *)values)[i] = line[i % (sizeof(line) - 1)];
		else if (is_real)
			((double *)values)[i] = drand48() * 1000;
		else
			((int32_t *)values)[i] = (int32_t)mrand48();
	}
	if (is_text)
		return vicqp_dss_pack_chars(dss, values, count);
	if (is_real || !strcmp(kind, "integers"))
		return vicqp_dss_pack(dss, is_real ? VICQP_DSS_DOUBLE : VICQP_DSS_INT32, values,
				      count);
	if (!strcmp(kind, "blob"))
		return vicqp_dss_pack(dss, VICQP_DSS_BLOB,
				      &(struct vicqp_dss_blob){ values, count }, 1);
	errx(EXIT_FAILURE, "'%s' is no kind of buffer", kind);
}

static void make_buffer(const char *kind, const char *path, size_t count)
{
	void *values = allocate(count, sizeof(double));
	FILE *file = fopen(path, "we");
	struct vicqp_dss *dss;
	const void *bytes;
	size_t size;

	MUST(vicqp_dss_create(VICQP_DSS_DESCRIBED, &dss));
	MUST(pack_values(dss, kind, values, count));
	MUST(vicqp_dss_bytes(dss, &bytes, &size));
	if (!file || !fwrite(bytes, size, 1, file) || fclose(file))
		err(EXIT_FAILURE, "%s", path);
	vicqp_dss_free(&dss);
	free(values);
}

static void run_among_peers(char **command)
{
	struct vicqp_comm *world;
	int rank, ranks, status = 0;
	pid_t child;

	MUST(vicqp_init(NULL, &world));
	rank = vicqp_comm_rank(world);
	ranks = vicqp_comm_size(world);
	for (int i = 1; i < ranks; i++) {
		MUST(vicqp_send(world, NULL, 0, (rank + i) % ranks, 0));
		MUST(vicqp_recv(world, NULL, 0, (rank + ranks - i) % ranks, 0, NULL));
	}
	MUST(vicqp_barrier(world));
	if (!rank && (posix_spawnp(&child, *command, NULL, NULL, command, environ) ||
		      waitpid(child, &status, 0) < 0 || status))
		errx(EXIT_FAILURE, "%s failed", *command);
	MUST(vicqp_barrier(world));
	MUST(vicqp_finalize(world));
}

int main(int argc, char **argv)
{
	if (argc == 7 && !strcmp(argv[1], "checkpoints"))
		make_checkpoints(argv[2], count_in(argv[3]), count_in(argv[4]), count_in(argv[5]),
				 count_in(argv[6]));
	else if (argc == 6 && !strcmp(argv[1], "logs"))
		make_logs(argv[2], count_in(argv[3]), count_in(argv[4]), count_in(argv[5]));
	else if (argc > 2 && !strcmp(argv[1], "peers"))
		run_among_peers(argv + 2);
	else if (argc == 4)
		make_buffer(argv[1], argv[2], count_in(argv[3]));
	else
		errx(EXIT_FAILURE, "bench/command/inputs.c shows the usage");
	return EXIT_SUCCESS;
}
