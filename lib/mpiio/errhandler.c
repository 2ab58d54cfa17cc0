// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/*
 * The handlers are MPI's own objects, which the program frees with MPI_Errhandler_free(). MPI
 * cannot call one for a file of ours, so we note each one's function when it is made.
 */
#include <dlfcn.h>
#include <pthread.h>

#include "base/array.h"
#include "base/report.h"
#include "mpiio/handle.h"

/* MPI's own version of a call that the preloaded library hides. */
#define ORIGINAL(name) ((__typeof__(name) *)dlsym(RTLD_NEXT, #name))

typedef void fortran_handler_t(MPI_Fint *file, MPI_Fint *error);

struct handler {
	MPI_Errhandler handle;
	MPI_File_errhandler_function *c;
	fortran_handler_t *fortran;
};

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static struct handler *handlers;
static uint32_t handler_count, capacity;

/* MPI keeps the handler of MPI_FILE_NULL. Each read gives a new reference. */
static MPI_Errhandler get_default(void)
{
	static __typeof__(PMPI_File_get_errhandler) *get;
	MPI_Errhandler handle = MPI_ERRHANDLER_NULL;

	get = get ?: ORIGINAL(PMPI_File_get_errhandler);
	get(MPI_FILE_NULL, &handle);
	return handle;
}

static int set_default(MPI_Errhandler handle)
{
	return ORIGINAL(PMPI_File_set_errhandler)(MPI_FILE_NULL, handle);
}

/* MPI has no call that adds a reference, so the handler is passed through MPI_FILE_NULL. */
static int hold(MPI_Errhandler handle, MPI_Errhandler *held)
{
	MPI_Errhandler saved = get_default();
	int error = set_default(MPI_ERRORS_RETURN) ?: set_default(handle);

	if (!error)
		*held = get_default();
	set_default(saved);
	PMPI_Errhandler_free(&saved);
	return error;
}

void errhandler_inherit(struct file *file)
{
	pthread_mutex_lock(&lock);
	file->errhandler = get_default();
	pthread_mutex_unlock(&lock);
}

void errhandler_drop(struct file *file)
{
	PMPI_Errhandler_free(&file->errhandler);
}

static uint32_t index_of(MPI_Errhandler handle)
{
	uint32_t i = 0;

	while (i < handler_count && handlers[i].handle != handle)
		i++;
	return i;
}

static struct handler handler_of(const struct file *file)
{
	struct handler handler = { 0 };
	MPI_Errhandler handle;
	uint32_t i;

	pthread_mutex_lock(&lock);
	handle = handler.handle = file ? file->errhandler : get_default();
	i = index_of(handle);
	if (i < handler_count)
		handler = handlers[i];
	if (!file)
		PMPI_Errhandler_free(&handle);
	pthread_mutex_unlock(&lock);
	return handler;
}

static void abort_job(const struct file *file, int error, const char *call)
{
	char text[MPI_MAX_ERROR_STRING] = "";
	int length;

	PMPI_Error_string(error, text, &length);
	report(NO_RANK, "mpiio: %s failed%s%s, and its errors are set to be fatal: %s", call,
	       file ? " on " : "", file ? file->name : "", text);
	PMPI_Abort(MPI_COMM_WORLD, error);
}

int errhandler_call(struct file *file, int error, const char *call)
{
	struct handler handler = handler_of(file);
	MPI_File handle = file ? (MPI_File)file : MPI_FILE_NULL;
	MPI_Fint number = file ? file->number : 0, fortran_error = error;
	int c_error = error;

	if (handler.c)
		handler.c(&handle, &c_error, call, NULL);
	else if (handler.fortran)
		handler.fortran(&number, &fortran_error);
	else if (handler.handle != MPI_ERRORS_RETURN)
		abort_job(file, error, call);
	return error;
}

/* NOLINTNEXTLINE(readability-non-const-parameter): MPI gives the type. */
static void do_nothing(MPI_File *handle, int *error, ...)
{
}

static int create(struct handler handler, MPI_Errhandler *handle)
{
	int error;

	if (!handle || (!handler.c && !handler.fortran))
		return MPI_ERR_ARG;
	pthread_mutex_lock(&lock);
	error = error_class(ARRAY_RESERVE(handlers, capacity, handler_count + 1));
	if (!error)
		error = ORIGINAL(PMPI_File_create_errhandler)(do_nothing, &handler.handle);
	if (!error) {
		/* A handle that is already here belonged to one that has been freed. */
		uint32_t i = index_of(handler.handle);

		handlers[i] = handler;
		handler_count += i == handler_count;
		*handle = handler.handle;
	}
	pthread_mutex_unlock(&lock);
	return error;
}

EXPORT int MPI_File_create_errhandler(MPI_File_errhandler_function *function,
				      MPI_Errhandler *errhandler)
{
	return outcome_of(NULL, create((struct handler){ .c = function }, errhandler), __func__);
}

/* Fortran's bindings make their handlers without the C call. In mpi_f08, @result is optional. */
EXPORT void mpi_file_create_errhandler_(fortran_handler_t *function, MPI_Fint *number,
					MPI_Fint *result)
{
	MPI_Errhandler handle = MPI_ERRHANDLER_NULL;
	int error = outcome_of(NULL, create((struct handler){ .fortran = function }, &handle),
			       "MPI_File_create_errhandler");

	*number = PMPI_Errhandler_c2f(handle);
	if (result)
		*result = error;
}

EXPORT __typeof__(mpi_file_create_errhandler_) mpi_file_create_errhandler_f08_
	__attribute__((alias("mpi_file_create_errhandler_")));

static int set_errhandler(struct file *file, MPI_Errhandler handle)
{
	MPI_Errhandler held = MPI_ERRHANDLER_NULL, old;
	int error;

	if (!handle || handle == MPI_ERRHANDLER_NULL)
		return MPI_ERR_ARG;
	pthread_mutex_lock(&lock);
	error = hold(handle, &held);
	if (!error) {
		old = file ? file->errhandler : held;
		if (file)
			file->errhandler = held;
		else
			error = set_default(handle);
		PMPI_Errhandler_free(&old);
	}
	pthread_mutex_unlock(&lock);
	return error;
}

static int get_errhandler(const struct file *file, MPI_Errhandler *handle)
{
	int error = MPI_SUCCESS;

	if (!handle)
		return MPI_ERR_ARG;
	pthread_mutex_lock(&lock);
	if (file)
		error = hold(file->errhandler, handle);
	else
		*handle = get_default();
	pthread_mutex_unlock(&lock);
	return error;
}

/* These calls take MPI_FILE_NULL as well. */
#define OUTCOME_OR_NULL(handle, file, error) \
	outcome_of(file, (file) || (handle) == MPI_FILE_NULL ? (error) : MPI_ERR_FILE, __func__)

EXPORT int MPI_File_set_errhandler(MPI_File fh, MPI_Errhandler errhandler)
{
	struct file *file = file_of(fh);

	return OUTCOME_OR_NULL(fh, file, set_errhandler(file, errhandler));
}

EXPORT int MPI_File_get_errhandler(MPI_File fh, MPI_Errhandler *errhandler)
{
	struct file *file = file_of(fh);

	return OUTCOME_OR_NULL(fh, file, get_errhandler(file, errhandler));
}

EXPORT int MPI_File_call_errhandler(MPI_File fh, int errorcode)
{
	struct file *file = file_of(fh);

	return OUTCOME_OR_NULL(fh, file, (errhandler_call(file, errorcode, __func__), MPI_SUCCESS));
}
