// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* Every MPI_File call. THREADS=multiple asks for the thread level that allows background I/O. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "files.h"

/* Ints in a rank's transfer: enough for a non-blocking one to go to the background. */
#define COUNT 70000
#define PIECE 5

enum variant {
	OWN,
	OWN_ALL,
	AT,
	AT_ALL,
	OWN_IMMEDIATE,
	OWN_ALL_IMMEDIATE,
	AT_IMMEDIATE,
	AT_ALL_IMMEDIATE,
	OWN_SPLIT,
	AT_SPLIT,
	ORDERED,
	ORDERED_SPLIT,
	SHARED,
	SHARED_IMMEDIATE,
	VARIANTS
};

static MPI_File file;

/* The AT variants start at offset 0. */
#define DEFINE_TRANSFER(name, verb, suffix)                                             \
	static int name(enum variant variant, int *data, int count, MPI_Status *status) \
	{                                                                               \
		MPI_Request request;                                                    \
                                                                                        \
		switch (variant) {                                                      \
		case OWN:                                                               \
			return MPI_File_##verb##suffix(file, INTS, status);             \
		case OWN_ALL:                                                           \
			return MPI_File_##verb##_all##suffix(file, INTS, status);       \
		case AT:                                                                \
			return MPI_File_##verb##_at##suffix(file, 0, INTS, status);     \
		case AT_ALL:                                                            \
			return MPI_File_##verb##_at_all##suffix(file, 0, INTS, status); \
		case ORDERED:                                                           \
			return MPI_File_##verb##_ordered##suffix(file, INTS, status);   \
		case SHARED:                                                            \
			return MPI_File_##verb##_shared##suffix(file, INTS, status);    \
		case OWN_SPLIT:                                                         \
			OK(MPI_File_##verb##_all_begin##suffix(file, INTS));            \
			return MPI_File_##verb##_all_end(file, data, status);           \
		case AT_SPLIT:                                                          \
			OK(MPI_File_##verb##_at_all_begin##suffix(file, 0, INTS));      \
			return MPI_File_##verb##_at_all_end(file, data, status);        \
		case ORDERED_SPLIT:                                                     \
			OK(MPI_File_##verb##_ordered_begin##suffix(file, INTS));        \
			return MPI_File_##verb##_ordered_end(file, data, status);       \
		case OWN_IMMEDIATE:                                                     \
			OK(MPI_File_i##verb##suffix(file, INTS, &request));             \
			break;                                                          \
		case OWN_ALL_IMMEDIATE:                                                 \
			OK(MPI_File_i##verb##_all##suffix(file, INTS, &request));       \
			break;                                                          \
		case AT_IMMEDIATE:                                                      \
			OK(MPI_File_i##verb##_at##suffix(file, 0, INTS, &request));     \
			break;                                                          \
		case AT_ALL_IMMEDIATE:                                                  \
			OK(MPI_File_i##verb##_at_all##suffix(file, 0, INTS, &request)); \
			break;                                                          \
		default:                                                                \
			OK(MPI_File_i##verb##_shared##suffix(file, INTS, &request));    \
		}                                                                       \
		return MPI_Wait(&request, status);                                      \
	}
#define INTS data, count, MPI_INT

typedef int transfer_t(enum variant variant, int *data, int count, MPI_Status *status);

DEFINE_TRANSFER(write_ints, write, )
DEFINE_TRANSFER(read_ints, read, )

static void set_view(MPI_Offset displacement, MPI_Datatype etype, MPI_Datatype filetype)
{
	OK(MPI_File_set_view(file, displacement, etype, filetype, "native", MPI_INFO_NULL));
}

/* The ranks take turns, with @piece ints each. */
static void set_interleaved_view(int piece)
{
	MPI_Datatype block, filetype;

	MPI_Type_contiguous(piece, MPI_INT, &block);
	MPI_Type_create_resized(block, 0, ranks * piece * sizeof(int), &filetype);
	set_view(rank * piece * sizeof(int), MPI_INT, committed(&filetype));
	MPI_Type_free(&filetype);
	MPI_Type_free(&block);
}

static void pointers_check(MPI_Offset own, MPI_Offset shared)
{
	MPI_Offset offset;

	MPI_Barrier(WORLD);
	OK(MPI_File_get_position(file, &offset));
	REQUIRE(offset == own);
	OK(MPI_File_get_position_shared(file, &offset));
	REQUIRE(offset == shared);
	MPI_Barrier(WORLD);
}

/* Each int of the file is its own index. */
static void try_transfer(transfer_t *transfer, enum variant variant, bool writes)
{
	bool shared = variant >= ORDERED, in_turn = variant >= SHARED;
	bool own = variant == OWN || variant == OWN_ALL || variant == OWN_IMMEDIATE ||
		   variant == OWN_ALL_IMMEDIATE || variant == OWN_SPLIT;
	int piece = shared ? COUNT : variant % 2 ? PIECE : COUNT / 4;
	static int data[COUNT], expected[COUNT];
	MPI_Status status;

	for (int i = 0; i < COUNT; i++) {
		expected[i] = (i / piece * ranks + rank) * piece + i % piece;
		data[i] = writes ? expected[i] : -1;
	}
	if (shared)
		set_view(0, MPI_INT, MPI_INT);
	else
		set_interleaved_view(piece);
	if (in_turn && rank > 0)
		receive_message(1, rank - 1, 0);
	OK(transfer(variant, data, COUNT, &status));
	if (in_turn && rank < ranks - 1)
		send_message(1, rank + 1, 0);
	count_check(&status, MPI_INT, COUNT);
	REQUIRE(!memcmp(data, expected, sizeof(data)));
	pointers_check(own ? COUNT : 0, shared ? ranks * COUNT : 0);
}

static void try_variants(transfer_t *write, transfer_t *read)
{
	int *indices = must_allocate(ranks * COUNT * sizeof(int));

	for (int i = 0; i < ranks * COUNT; i++)
		indices[i] = i;
	for (enum variant variant = 0; variant < VARIANTS; variant++) {
		snprintf(failure_note, sizeof(failure_note), " with variant %d", variant);
		file = file_create(MPI_MODE_RDWR, MPI_INFO_NULL);
		try_transfer(write, variant, true);
		file_check(NAME, indices, ranks * COUNT * sizeof(int));
		try_transfer(read, variant, false);
		OK(MPI_File_close(&file));
		REQUIRE(file == MPI_FILE_NULL);
	}
	failure_note[0] = '\0';
	free(indices);
}

static void every_transfer(void)
{
	try_variants(write_ints, read_ints);
}

#if MPI_VERSION >= 4
DEFINE_TRANSFER(write_many_ints, write, _c)
DEFINE_TRANSFER(read_many_ints, read, _c)

static void every_large_transfer(void)
{
	try_variants(write_many_ints, read_many_ints);
}
#endif

static void short_reads(void)
{
	static int data[COUNT];
	MPI_Status status;

	file = file_create(MPI_MODE_RDWR, MPI_INFO_NULL);
	OK(MPI_File_set_size(file, 10));
	for (enum variant variant = 0; variant < ORDERED; variant++) {
		set_view(0, MPI_INT, MPI_INT);
		memset(data, 0xff, sizeof(data));
		OK(read_ints(variant, data, COUNT, &status));
		count_check(&status, MPI_BYTE, 10);
		REQUIRE(data[1] == 0 && data[3] == -1 && data[COUNT - 1] == -1);
	}
	OK(MPI_File_close(&file));
}

static void seeks_and_sizes(void)
{
	MPI_Offset offset;

	file = file_create(MPI_MODE_RDWR, MPI_INFO_NULL);
	OK(MPI_File_preallocate(file, 50));
	OK(MPI_File_preallocate(file, 20));
	OK(MPI_File_get_size(file, &offset));
	REQUIRE(offset == 50);

	OK(MPI_File_seek(file, -3, MPI_SEEK_END));
	OK(MPI_File_seek_shared(file, 2, MPI_SEEK_END));
	pointers_check(47, 52);

	/* The file ends within the twelfth int. */
	set_view(4, MPI_INT, MPI_INT);
	OK(MPI_File_seek(file, -2, MPI_SEEK_END));
	OK(MPI_File_seek_shared(file, -12, MPI_SEEK_END));
	pointers_check(10, 0);
	OK(MPI_File_seek(file, -3, MPI_SEEK_CUR));
	OK(MPI_File_seek_shared(file, 1LL << 40, MPI_SEEK_SET));
	FAILS(MPI_ERR_ARG, MPI_File_seek(file, -8, MPI_SEEK_CUR));
	FAILS(MPI_ERR_ARG, MPI_File_seek(file, -13, MPI_SEEK_END));
	FAILS(MPI_ERR_ARG, MPI_File_seek(file, INT64_MAX / sizeof(int), MPI_SEEK_END));
	FAILS(MPI_ERR_ARG, MPI_File_seek_shared(file, INT64_MAX, MPI_SEEK_SET));
	FAILS(MPI_ERR_ARG, MPI_File_seek_shared(file, 0, -77));
	pointers_check(7, 1LL << 40);
	set_interleaved_view(PIECE);
	pointers_check(0, 0);
	OK(MPI_File_get_byte_offset(file, PIECE + 1, &offset));
	REQUIRE(offset == ((ranks + rank) * PIECE + 1) * (int)sizeof(int));
	OK(MPI_File_close(&file));

	OK(MPI_File_open(WORLD, NAME, MPI_MODE_WRONLY | MPI_MODE_APPEND, MPI_INFO_NULL, &file));
	pointers_check(50, 50);
	OK(MPI_File_close(&file));
}

static void sequential_mode(void)
{
	int amode, *expected = must_allocate(2 * ranks * sizeof(int));
	MPI_Offset offset;

	file = file_create(MPI_MODE_WRONLY | MPI_MODE_SEQUENTIAL, MPI_INFO_NULL);
	OK(MPI_File_get_amode(file, &amode));
	REQUIRE(amode == (MPI_MODE_WRONLY | MPI_MODE_SEQUENTIAL | MPI_MODE_CREATE));
	OK(write_ints(SHARED, &(int){ 0 }, 1, MPI_STATUS_IGNORE));
	set_view(MPI_DISPLACEMENT_CURRENT, MPI_INT, MPI_INT);
	OK(write_ints(ORDERED, &rank, 1, MPI_STATUS_IGNORE));
	FAILS(MPI_ERR_UNSUPPORTED_OPERATION, write_ints(AT, &rank, 1, MPI_STATUS_IGNORE));
	FAILS(MPI_ERR_UNSUPPORTED_OPERATION, MPI_File_get_position(file, &offset));
	FAILS(MPI_ERR_UNSUPPORTED_OPERATION, MPI_File_set_size(file, 0));
	OK(MPI_File_close(&file));
	for (int i = 0; i < ranks; i++)
		expected[ranks + i] = i;
	file_check(NAME, expected, 2 * ranks * sizeof(int));
	free(expected);
}

/* All write their rank through one view with holes, and none may read a mixture. */
static void atomic_mode(void)
{
	MPI_Datatype filetype;
	int data[200], atomic;

	file = file_create(MPI_MODE_RDWR, MPI_INFO_NULL);
	MPI_Type_vector(ARRAY_SIZE(data), 1, 5000, MPI_INT, &filetype);
	set_view(0, MPI_INT, committed(&filetype));
	MPI_Type_free(&filetype);
	OK(MPI_File_set_atomicity(file, 7));
	OK(MPI_File_get_atomicity(file, &atomic));
	REQUIRE(atomic == 1);
	for (int round = 0; round < 20; round++) {
		for (size_t i = 0; i < ARRAY_SIZE(data); i++)
			data[i] = rank;
		OK(write_ints(AT, data, ARRAY_SIZE(data), MPI_STATUS_IGNORE));
		OK(read_ints(AT, data, ARRAY_SIZE(data), MPI_STATUS_IGNORE));
		REQUIRE(!memcmp(data, data + 1, sizeof(data) - sizeof(int)));
	}
	OK(MPI_File_sync(file));
	OK(MPI_File_close(&file));
}

static void hint_check(const char *key, const char *expected)
{
	char value[MPI_MAX_INFO_VAL + 1] = "";
	MPI_Info info;
	int found;

	OK(MPI_File_get_info(file, &info));
	MPI_Info_get(info, key, MPI_MAX_INFO_VAL, value, &found);
	if (strcmp(value, expected) != 0)
		fail("the hint %s is \"%s\", not \"%s\"", key, value, expected);
	/* What is reported can be given back. */
	OK(MPI_File_set_info(file, info));
	MPI_Info_free(&info);
}

static void hints(void)
{
	MPI_Info info;

	MPI_Info_create(&info);
	MPI_Info_set(info, "CB_Buffer_Size", " 2M");
	MPI_Info_set(info, "romio_cb_write", "ENABLE");
	MPI_Info_set(info, "FCOLL", "Dynamic");
	MPI_Info_set(info, "sharedfp", "Individual");
	MPI_Info_set(info, "access_style", "write_once");
	file = file_create(MPI_MODE_RDWR, info);
	MPI_Info_free(&info);
	hint_check("cb_buffer_size", "2097152");
	hint_check("romio_cb_write", "enable");
	hint_check("fcoll", "dynamic");
	hint_check("sharedfp", "individual");
	hint_check("access_style", "");

	MPI_Info_create(&info);
	MPI_Info_set(info, "Cb_Nodes", "2");
	OK(MPI_File_set_view(file, 0, MPI_INT, MPI_INT, "internal", info));
	hint_check("cb_nodes", "2");
	MPI_Info_set(info, "striping_unit", "65536");
	OK(MPI_File_set_info(file, info));
	MPI_Info_free(&info);
	hint_check("striping_unit", "65536");
	hint_check("cb_buffer_size", "2097152");
	OK(MPI_File_close(&file));
}

static void names(void)
{
	const int amode = MPI_MODE_CREATE | MPI_MODE_WRONLY;

	OK(MPI_File_open(WORLD, "ufs:12:30.dat", amode, MPI_INFO_NULL, &file));
	OK(MPI_File_close(&file));
	REQUIRE(access("12:30.dat", F_OK) == 0);
	OK(MPI_File_open(WORLD, "12:30.dat", MPI_MODE_RDONLY, MPI_INFO_NULL, &file));
	OK(MPI_File_close(&file));
	if (rank == 0) {
		OK(MPI_File_delete("NFS:12:30.dat", MPI_INFO_NULL));
		REQUIRE(access("12:30.dat", F_OK) != 0);
	}
	/* job_test.sh looks for this name in the line that VICQP_VERBOSE gives. */
	OK(MPI_File_open(WORLD, "red\033[31m\nline", amode | MPI_MODE_DELETE_ON_CLOSE,
			 MPI_INFO_NULL, &file));
	OK(MPI_File_close(&file));
}

static void cancelled_write_goes_on(void)
{
	int *data = must_allocate(COUNT * sizeof(int)), is_cancelled = 1;
	MPI_Request request;
	MPI_Status status;
	const char *name;

	memset(data, 'c', COUNT * sizeof(int));
	file = file_create_own(&name);
	OK(MPI_File_iwrite(file, data, COUNT, MPI_INT, &request));
	OK(MPI_Cancel(&request));
	OK(MPI_Wait(&request, &status));
	MPI_Test_cancelled(&status, &is_cancelled);
	REQUIRE(!is_cancelled);
	count_check(&status, MPI_INT, COUNT);
	file_check(name, data, COUNT * sizeof(int));
	OK(MPI_File_close(&file));
	free(data);
}

/* Each file's communicator is freed first, and has its ranks in reverse. */
static void many_communicators(void)
{
	MPI_File files[40];
	MPI_Group group;
	MPI_Comm comm;
	char name[32];
	int size;

	for (int i = 0; i < (int)ARRAY_SIZE(files); i += 2) {
		MPI_Comm_split(WORLD, rank % (i / 2 % 3 + 1), -rank, &comm);
		for (int j = i; j < i + 2; j++) {
			snprintf(name, sizeof(name), "many.%d.%d", j, rank % (i / 2 % 3 + 1));
			OK(MPI_File_open(comm, name,
					 MPI_MODE_CREATE | MPI_MODE_RDWR | MPI_MODE_DELETE_ON_CLOSE,
					 MPI_INFO_NULL, &files[j]));
		}
		MPI_Comm_free(&comm);
	}
	for (int i = 0; i < (int)ARRAY_SIZE(files); i++) {
		int last = -1, step = i / 2 % 3 + 1;

		file = MPI_File_f2c(MPI_File_c2f(files[i]));
		REQUIRE(file == files[i]);
		OK(write_ints(ORDERED, &rank, 1, MPI_STATUS_IGNORE));
		OK(MPI_File_get_group(file, &group));
		MPI_Group_size(group, &size);
		MPI_Group_free(&group);
		set_view((size - 1) * sizeof(int), MPI_INT, MPI_INT);
		OK(read_ints(AT, &last, 1, MPI_STATUS_IGNORE));
		REQUIRE(last == rank % step);
		OK(MPI_File_close(&file));
	}
	REQUIRE(MPI_File_f2c(MPI_File_c2f(MPI_FILE_NULL)) == MPI_FILE_NULL);
}

static void call_collectively(int step)
{
	if (step == 0)
		OK(MPI_File_open(WORLD, NAME, MPI_MODE_CREATE | MPI_MODE_RDWR, MPI_INFO_NULL,
				 &file));
	else if (step == 1)
		set_interleaved_view(1);
	else if (step == 2)
		OK(write_ints(AT_ALL, &rank, 1, MPI_STATUS_IGNORE));
	else if (step == 3)
		OK(write_ints(OWN_SPLIT, &rank, 1, MPI_STATUS_IGNORE));
	else if (step == 4)
		OK(MPI_File_sync(file));
	else
		OK(MPI_File_close(&file));
}

/* A rank joins each call only once its partner, who is already waiting there, has its message. */
static void pending_messages(void)
{
	const int size = 1 << 20;

	for (int step = 0; step < 6; step++) {
		uint8_t *buffer = buffer_new(size);
		MPI_Request request = MPI_REQUEST_NULL;

		if (leading) {
			MPI_Irecv(buffer, size, MPI_BYTE, partner, step, WORLD, &request);
			send_message(1, partner, step);
		} else {
			receive_message(1, partner, step);
			message_fill(buffer, size, step);
			MPI_Ssend(buffer, size, MPI_BYTE, partner, step, WORLD);
		}
		call_collectively(step);
		MPI_Wait(&request, MPI_STATUS_IGNORE);
		message_check(buffer, size, step);
		free(buffer);
	}
}

/* Half of the ranks start only after the others have finished. */
static void immediate_calls_wait_for_nobody(void)
{
	static int data[COUNT];

	file = file_create(MPI_MODE_RDWR, MPI_INFO_NULL);
	set_interleaved_view(COUNT / 4);
	if (!leading)
		receive_message(1, partner, 0);
	OK(write_ints(AT_ALL_IMMEDIATE, data, COUNT, MPI_STATUS_IGNORE));
	OK(read_ints(OWN_ALL_IMMEDIATE, data, 1, MPI_STATUS_IGNORE));
	if (leading)
		send_message(1, partner, 0);
	OK(MPI_File_close(&file));
}

/* The type is freed while the transfer may be running, and the second request too. */
static void freed_early(void)
{
	static int data[2 * COUNT], expected[COUNT];
	MPI_Request requests[2];
	MPI_Datatype type;
	const char *name;

	for (int i = 0; i < COUNT; i++)
		data[2 * i] = expected[i] = i;
	file = file_create_own(&name);
	MPI_Type_vector(COUNT, 1, 2, MPI_INT, &type);
	for (int i = 0; i < 2; i++)
		OK(MPI_File_iwrite_at(file, 0, data, 1, committed(&type), &requests[i]));
	MPI_Type_free(&type);
	OK(MPI_Request_free(&requests[1]));
	OK(MPI_Wait(&requests[0], MPI_STATUS_IGNORE));
	file_check(name, expected, sizeof(expected));
	OK(MPI_File_close(&file));
}

/* As HDF5 does, from an attribute that is older than the layer's. */
static int use_files_at_finalize(MPI_Comm comm, int key, void *attribute, void *context)
{
	OK(write_ints(ORDERED, &rank, 1, MPI_STATUS_IGNORE));
	OK(MPI_File_close(&file));
	OK(MPI_File_open(WORLD, NAME, MPI_MODE_RDONLY, MPI_INFO_NULL, &file));
	OK(read_ints(ORDERED, &key, 1, MPI_STATUS_IGNORE));
	REQUIRE(key == rank);
	OK(MPI_File_close(&file));
	if (rank == 0)
		puts("files worked within MPI_Finalize");
	return MPI_SUCCESS;
}

static void set_finalize_callback(void)
{
	int key;

	MPI_Comm_create_keyval(MPI_COMM_NULL_COPY_FN, use_files_at_finalize, &key, NULL);
	MPI_Comm_set_attr(MPI_COMM_SELF, key, NULL);
}

static void leave_a_file_open(void)
{
	file = file_create(MPI_MODE_RDWR, MPI_INFO_NULL);
}

int main(int argc, char **argv)
{
	static const struct test_case cases[] = {
		{ "set_finalize_callback", set_finalize_callback },
		{ "every_transfer", every_transfer },
#if MPI_VERSION >= 4
		{ "every_large_transfer", every_large_transfer },
#endif
		{ "short_reads", short_reads },
		{ "seeks_and_sizes", seeks_and_sizes },
		{ "sequential_mode", sequential_mode },
		{ "atomic_mode", atomic_mode },
		{ "hints", hints },
		{ "names", names },
		{ "cancelled_write_goes_on", cancelled_write_goes_on },
		{ "many_communicators", many_communicators },
		{ "pending_messages", pending_messages },
		{ "immediate_calls_wait_for_nobody", immediate_calls_wait_for_nobody },
		{ "freed_early", freed_early },
		{ "leave_a_file_open", leave_a_file_open },
	};

	return run_cases(argc, argv, getenv("THREADS") ? MPI_THREAD_MULTIPLE : MPI_THREAD_SINGLE,
			 cases, ARRAY_SIZE(cases));
}
