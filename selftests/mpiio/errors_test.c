// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* Error classes and handlers. With the argument "fatal", the job must be aborted. */
#include <signal.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

#include "files.h"
#include "selftests/io/permissions.h"

#define CREATE (MPI_MODE_CREATE | MPI_MODE_RDWR)

static MPI_File file;

static int open_error(MPI_Comm comm, const char *name, int amode)
{
	int error = MPI_File_open(comm, name, amode, MPI_INFO_NULL, &file);

	REQUIRE(file == MPI_FILE_NULL);
	return error;
}

static void bad_opens(void)
{
	FAILS(MPI_ERR_NO_SUCH_FILE, open_error(WORLD, "absent", MPI_MODE_RDONLY));
	FAILS(MPI_ERR_NO_SUCH_FILE, MPI_File_delete("absent", MPI_INFO_NULL));
	FAILS(MPI_ERR_BAD_FILE, open_error(WORLD, ".", MPI_MODE_RDWR));
	FAILS(MPI_ERR_BAD_FILE, open_error(WORLD, "", CREATE));
	FAILS(MPI_ERR_COMM, open_error(MPI_COMM_NULL, "absent", CREATE));
	FAILS(MPI_ERR_AMODE, open_error(WORLD, "absent", MPI_MODE_CREATE));
	FAILS(MPI_ERR_AMODE, open_error(WORLD, "absent", MPI_MODE_CREATE | MPI_MODE_RDONLY));
	FAILS(MPI_ERR_AMODE, open_error(WORLD, "absent", CREATE | MPI_MODE_WRONLY));
	FAILS(MPI_ERR_AMODE, open_error(WORLD, "absent", CREATE | MPI_MODE_SEQUENTIAL));
	FAILS(MPI_ERR_AMODE, open_error(WORLD, "absent", CREATE | 1 << 20));
	FAILS(rank ? MPI_ERR_NOT_SAME : MPI_ERR_AMODE,
	      open_error(WORLD, "absent", rank ? CREATE : 0));
	FAILS(MPI_ERR_NOT_SAME, open_error(WORLD, "absent", CREATE | (rank ? MPI_MODE_APPEND : 0)));
	REQUIRE(access("absent", F_OK) != 0);

	file = file_create(MPI_MODE_WRONLY | MPI_MODE_EXCL, MPI_INFO_NULL);
	OK(MPI_File_close(&file));
	FAILS(MPI_ERR_FILE_EXISTS, open_error(WORLD, NAME, CREATE | MPI_MODE_EXCL));
}

static void wrong_direction(void)
{
	MPI_Request request;
	int value = 0;

	file = file_create(MPI_MODE_WRONLY, MPI_INFO_NULL);
	FAILS(MPI_ERR_ACCESS, MPI_File_read_all(file, &value, 1, MPI_INT, MPI_STATUS_IGNORE));
	OK(MPI_File_close(&file));
	OK(MPI_File_open(WORLD, NAME, MPI_MODE_RDONLY, MPI_INFO_NULL, &file));
	FAILS(MPI_ERR_READ_ONLY, MPI_File_iwrite(file, &value, 1, MPI_INT, &request));
	REQUIRE(request == MPI_REQUEST_NULL);
	FAILS(MPI_ERR_READ_ONLY, MPI_File_set_size(file, 1));
	OK(MPI_File_close(&file));
}

static int write_error(MPI_Offset offset, const void *buffer, int count, MPI_Datatype type)
{
	return MPI_File_write_at(file, offset, buffer, count, type, MPI_STATUS_IGNORE);
}

static int view_error(MPI_Offset displacement, MPI_Datatype etype, MPI_Datatype filetype,
		      const char *representation)
{
	return MPI_File_set_view(file, displacement, etype, filetype, representation,
				 MPI_INFO_NULL);
}

static void bad_arguments(void)
{
	MPI_Datatype backwards;
	MPI_Status status;
	MPI_File stale;

	file = stale = file_create(MPI_MODE_RDWR, MPI_INFO_NULL);
	FAILS(MPI_ERR_ARG, write_error(-1, &rank, 1, MPI_INT));
	FAILS(MPI_ERR_COUNT, write_error(0, &rank, -1, MPI_INT));
	FAILS(MPI_ERR_TYPE, write_error(0, &rank, 1, MPI_DATATYPE_NULL));
	FAILS(MPI_ERR_BUFFER, write_error(0, NULL, 1, MPI_INT));
	OK(write_error(0, NULL, 0, MPI_INT));
	FAILS(MPI_ERR_ARG, MPI_File_set_size(file, -1));
	FAILS(MPI_ERR_ARG, MPI_File_get_size(file, NULL));

	MPI_Type_vector(2, 1, -2, MPI_INT, &backwards);
	FAILS(MPI_ERR_ARG, view_error(64, MPI_INT, committed(&backwards), "native"));
	MPI_Type_free(&backwards);
	FAILS(MPI_ERR_ARG, view_error(MPI_DISPLACEMENT_CURRENT, MPI_INT, MPI_INT, "native"));
	FAILS(MPI_ERR_TYPE, view_error(0, MPI_INT, MPI_SHORT, "native"));
	FAILS(MPI_ERR_UNSUPPORTED_DATAREP, view_error(0, MPI_INT, MPI_INT, "mine"));
	FAILS(MPI_ERR_UNSUPPORTED_OPERATION, MPI_Register_datarep("mine", NULL, NULL, NULL, NULL));

	FAILS(MPI_ERR_REQUEST, MPI_File_read_all_end(file, NULL, &status));
	OK(MPI_File_write_all_begin(file, NULL, 0, MPI_INT));
	FAILS(MPI_ERR_REQUEST, MPI_File_write_all_begin(file, &rank, 1, MPI_INT));
	FAILS(MPI_ERR_REQUEST, MPI_File_write_ordered_end(file, NULL, &status));
	OK(MPI_File_write_all_end(file, NULL, &status));
	OK(MPI_File_close(&file));
	file_check(NAME, "", 0);
	FAILS(MPI_ERR_FILE, MPI_File_close(&file));
	FAILS(MPI_ERR_FILE, MPI_File_sync(stale));
}

static void one_rank_fails_all(void)
{
	int count = rank == 1 ? -1 : 1, class = rank == 1 ? MPI_ERR_COUNT : MPI_ERR_ARG;

	file = file_create(MPI_MODE_RDWR, MPI_INFO_NULL);
	FAILS(class, MPI_File_write_at_all(file, rank, "x", count, MPI_CHAR, MPI_STATUS_IGNORE));
	FAILS(class, MPI_File_write_ordered(file, "x", count, MPI_CHAR, MPI_STATUS_IGNORE));
	FAILS(rank == 1 ? MPI_ERR_TYPE : MPI_ERR_ARG,
	      view_error(8, MPI_INT, rank == 1 ? MPI_DATATYPE_NULL : MPI_INT, "native"));
	OK(MPI_File_set_size(file, 0));
	OK(MPI_File_write_at_all(file, 1, "x", rank == 0, MPI_CHAR, MPI_STATUS_IGNORE));
	OK(MPI_File_close(&file));
	file_check(NAME, "\0x", 2);
}

/* "small" is a file system of 64 KiB. */
static void full_disk(void)
{
	static char data[1 << 20];
	MPI_Request request;
	int error;

	MPI_Comm_set_errhandler(WORLD, MPI_ERRORS_RETURN);
	MPI_Comm_set_errhandler(MPI_COMM_SELF, MPI_ERRORS_RETURN);
	OK(MPI_File_open(WORLD, "small/file", CREATE | MPI_MODE_DELETE_ON_CLOSE, MPI_INFO_NULL,
			 &file));
	FAILS(MPI_ERR_NO_SPACE, MPI_File_write_all(file, data, rank == 1 ? sizeof(data) : 0,
						   MPI_CHAR, MPI_STATUS_IGNORE));
	error = MPI_File_iwrite(file, data, sizeof(data), MPI_CHAR, &request);
	FAILS(MPI_ERR_NO_SPACE, error ?: MPI_Wait(&request, MPI_STATUS_IGNORE));
	OK(MPI_File_close(&file));
}

/* "frozen" is a read-only file system. */
static void refusals_of_the_system(void)
{
	const MPI_Offset limit = 1LL << 40;
	void *unreadable = mmap(NULL, 1, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	const char *name;

	FAILS(MPI_ERR_READ_ONLY, open_error(WORLD, "frozen/file", CREATE));
	file = file_create_own(&name);
	FAILS(MPI_ERR_BUFFER, write_error(0, unreadable, 1, MPI_CHAR));
	signal(SIGXFSZ, SIG_IGN);
	REQUIRE(!setrlimit(RLIMIT_FSIZE, &(struct rlimit){ limit, limit }));
	FAILS(MPI_ERR_IO, write_error(limit, "x", 1, MPI_CHAR));
	file_check(name, "", 0);
	REQUIRE(obey_permissions() && !chmod(name, 0));
	FAILS(MPI_ERR_ACCESS,
	      MPI_File_open(MPI_COMM_SELF, name, MPI_MODE_RDONLY, MPI_INFO_NULL, &(MPI_File){ 0 }));
	OK(MPI_File_close(&file));
}

static void records_that_await_a_merge(void)
{
	MPI_File second;
	MPI_Info info;

	MPI_Info_create(&info);
	MPI_Info_set(info, "sharedfp", "individual");
	file = file_create(MPI_MODE_RDWR, info);
	MPI_Info_free(&info);
	OK(view_error(0, MPI_INT, MPI_INT, "native"));
	OK(MPI_File_write_shared(file, &rank, 1, MPI_INT, MPI_STATUS_IGNORE));
	MPI_Barrier(WORLD);
	FAILS(MPI_ERR_UNSUPPORTED_OPERATION, MPI_File_seek(file, 0, MPI_SEEK_END));
	FAILS(MPI_ERR_FILE_IN_USE,
	      MPI_File_open(WORLD, NAME, MPI_MODE_RDWR | MPI_MODE_APPEND, MPI_INFO_NULL, &second));
	OK(MPI_File_sync(file));
	OK(MPI_File_seek(file, -ranks, MPI_SEEK_END));
	OK(MPI_File_close(&file));
}

/* The levels include that of the int. */
static int nested_view_error(int levels)
{
	MPI_Datatype type, inner;
	int error;

	MPI_Type_vector(2, 1, 2, MPI_INT, &type);
	for (int level = 2; level < levels; level++) {
		inner = type;
		MPI_Type_contiguous(1, inner, &type);
		MPI_Type_free(&inner);
	}
	error = view_error(0, MPI_INT, committed(&type), "native");
	MPI_Type_free(&type);
	return error;
}

static void deep_datatypes(void)
{
	const char *name;

	file = file_create_own(&name);
	OK(nested_view_error(4096));
	FAILS(MPI_ERR_UNSUPPORTED_OPERATION, nested_view_error(4097));
	OK(write_error(0, (int[]){ 1, 2 }, 2, MPI_INT));
	file_check(name, (int[]){ 1, 0, 2 }, 3 * sizeof(int));
	OK(MPI_File_close(&file));
}

static MPI_File handled_file;
static int handled_error;

/* NOLINTNEXTLINE(readability-non-const-parameter): MPI gives the type. */
static void note_error(MPI_File *handle, int *error, ...)
{
	handled_file = *handle;
	handled_error = *error;
}

static void handler_check(MPI_File handle, MPI_Errhandler expected)
{
	MPI_Errhandler handler;

	/* Each one that is given out may be freed. */
	for (int i = 0; i < 10; i++) {
		OK(MPI_File_get_errhandler(handle, &handler));
		REQUIRE(handler == expected);
		MPI_Errhandler_free(&handler);
	}
}

static void handlers(void)
{
	MPI_Errhandler handler, made;

	handler_check(MPI_FILE_NULL, MPI_ERRORS_RETURN);
	OK(MPI_File_create_errhandler(note_error, &handler));
	made = handler;
	OK(MPI_File_set_errhandler(MPI_FILE_NULL, handler));
	MPI_Errhandler_free(&handler);
	FAILS(MPI_ERR_NO_SUCH_FILE, open_error(WORLD, "absent", MPI_MODE_RDONLY));
	REQUIRE(handled_file == MPI_FILE_NULL && handled_error == MPI_ERR_NO_SUCH_FILE);

	file = file_create(MPI_MODE_RDWR, MPI_INFO_NULL);
	OK(MPI_File_set_errhandler(MPI_FILE_NULL, MPI_ERRORS_RETURN));
	handler_check(file, made);
	handler_check(MPI_FILE_NULL, MPI_ERRORS_RETURN);
	FAILS(MPI_ERR_COUNT, write_error(0, &rank, -1, MPI_INT));
	REQUIRE(handled_file == file && handled_error == MPI_ERR_COUNT);
	OK(MPI_File_call_errhandler(file, MPI_ERR_OTHER));
	REQUIRE(handled_error == MPI_ERR_OTHER);

	OK(MPI_File_set_errhandler(file, MPI_ERRORS_RETURN));
	FAILS(MPI_ERR_ARG, MPI_File_set_errhandler(file, MPI_ERRHANDLER_NULL));
	REQUIRE(handled_error == MPI_ERR_OTHER);
	OK(MPI_File_close(&file));
}

static void fatal(void)
{
	file = file_create(MPI_MODE_RDWR, MPI_INFO_NULL);
	OK(MPI_File_set_errhandler(file, MPI_ERRORS_ARE_FATAL));
	write_error(-1, &rank, 1, MPI_INT);
}

int main(int argc, char **argv)
{
	static const struct test_case cases[] = {
		{ "bad_opens", bad_opens },
		{ "wrong_direction", wrong_direction },
		{ "bad_arguments", bad_arguments },
		{ "one_rank_fails_all", one_rank_fails_all },
		{ "full_disk", full_disk },
		{ "refusals_of_the_system", refusals_of_the_system },
		{ "records_that_await_a_merge", records_that_await_a_merge },
		{ "deep_datatypes", deep_datatypes },
		{ "handlers", handlers },
		{ "fatal", fatal },
	};

	return run_cases(argc, argv, MPI_THREAD_MULTIPLE, cases, ARRAY_SIZE(cases) - (argc == 1));
}
