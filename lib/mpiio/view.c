// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* Views, and the file pointers, which MPI counts in etypes and the library in bytes. */
#include <string.h>

#include "mpiio/contents.h"
#include "mpiio/datatype.h"
#include "mpiio/hints.h"

/* A displacement that the library refuses, on all ranks. */
#define BAD_DISPLACEMENT UINT64_MAX

struct pointer {
	int (*seek)(struct vicqp_file *file, int64_t offset, int whence);
	int (*position)(struct vicqp_file *file, int64_t *position);
};

static const struct pointer own = { vicqp_file_seek, vicqp_file_position };
static const struct pointer shared = { vicqp_file_seek_shared, vicqp_file_position_shared };

void view_init(struct view *view)
{
	*view = (struct view){
		.etype = MPI_BYTE,
		.filetype = MPI_BYTE,
		.etype_size = 1,
		.representation = "native",
	};
}

void view_drop(struct view *view)
{
	type_release(view->etype);
	type_release(view->filetype);
}

int view_position(const struct view *view, MPI_Offset offset, int64_t *position)
{
	if (offset < 0 || __builtin_mul_overflow(offset, view->etype_size, position))
		return MPI_ERR_ARG;
	return MPI_SUCCESS;
}

static int choose_representation(struct view *view, const char *name)
{
	static const char *const names[] = { "external32", "native", "internal" };

	if (!name)
		return MPI_ERR_ARG;
	for (size_t i = 0; i < ARRAY_SIZE(names); i++) {
		if (!strcasecmp(name, names[i])) {
			view->representation = names[i];
			view->external = i == 0;
			return MPI_SUCCESS;
		}
	}
	return MPI_ERR_UNSUPPORTED_DATAREP;
}

/* Where @type lies in the file. The caller frees the layout. */
static int file_layout(const struct view *view, MPI_Datatype type, struct vicqp_layout **layout)
{
	const struct vicqp_layout *native;
	int error;

	if (view->external)
		return datatype_external_layout(type, layout);
	error = datatype_layout(type, &native);
	if (!error)
		*layout = vicqp_layout_hold(native);
	return error;
}

static int choose_types(struct view *view, MPI_Datatype etype, MPI_Datatype filetype,
			struct vicqp_layout **layout)
{
	int error = file_layout(view, etype, layout);

	if (error)
		return error;
	view->etype_size = vicqp_layout_size(*layout);
	vicqp_layout_free(layout);
	error = file_layout(view, filetype, layout);
	if (error)
		return error;
	if (!view->etype_size || vicqp_layout_size(*layout) % view->etype_size)
		return MPI_ERR_TYPE;
	return type_hold(etype, &view->etype) ?: type_hold(filetype, &view->filetype);
}

static int choose_displacement(struct file *file, struct view *view, MPI_Offset displacement)
{
	uint64_t offset = displacement;
	int64_t position;
	int error = 0;

	if (file->mode & MPI_MODE_SEQUENTIAL) {
		/* A seek is collective, so every rank's earlier calls have moved the pointer. */
		error = shared.seek(file->io, 0, SEEK_CUR);
		if (!error && displacement == MPI_DISPLACEMENT_CURRENT)
			error = shared.position(file->io, &position) ?:
					vicqp_file_byte_offset(file->io, position, &offset);
	}
	view->displacement = offset;
	return view->displacement < 0 ? MPI_ERR_ARG : error_class(error);
}

static int set_view(struct file *file, MPI_Offset displacement, MPI_Datatype etype,
		    MPI_Datatype filetype, const char *representation, MPI_Info info)
{
	struct vicqp_layout *layout = NULL;
	struct view view;
	int error, result;

	view_init(&view);
	error = choose_displacement(file, &view, displacement) ?:
			choose_representation(&view, representation);
	if (!error)
		error = choose_types(&view, etype, filetype, &layout);
	result = vicqp_file_set_view(
		file->io, error ? BAD_DISPLACEMENT : (uint64_t)view.displacement, layout);
	vicqp_layout_free(&layout);
	if (error || result) {
		view_drop(&view);
		return error ?: error_class(result);
	}
	view_drop(&file->view);
	file->view = view;
	return hints_apply(file, info);
}

EXPORT int MPI_File_set_view(MPI_File fh, MPI_Offset disp, MPI_Datatype etype,
			     MPI_Datatype filetype, const char *datarep, MPI_Info info)
{
	struct file *file = file_of(fh);

	return OUTCOME(file, set_view(file, disp, etype, filetype, datarep, info));
}

static int get_view(const struct view *view, MPI_Offset *displacement, MPI_Datatype *etype,
		    MPI_Datatype *filetype, char *representation)
{
	if (!displacement || !etype || !filetype || !representation)
		return MPI_ERR_ARG;
	*displacement = view->displacement;
	memcpy(representation, view->representation, strlen(view->representation) + 1);
	return type_hold(view->etype, etype) ?: type_hold(view->filetype, filetype);
}

EXPORT int MPI_File_get_view(MPI_File fh, MPI_Offset *disp, MPI_Datatype *etype,
			     MPI_Datatype *filetype, char *datarep)
{
	struct file *file = file_of(fh);

	return OUTCOME(file, get_view(&file->view, disp, etype, filetype, datarep));
}

static int type_extent(const struct view *view, MPI_Datatype type, int64_t *extent)
{
	struct vicqp_layout *layout = NULL;
	int error = file_layout(view, type, &layout);

	*extent = vicqp_layout_extent(layout);
	vicqp_layout_free(&layout);
	return error;
}

/* The calls that MPI 4 repeats for large counts, with a suffix. */
#define COUNTED_CALLS(suffix, extent_type)                                                        \
	EXPORT int MPI_File_get_type_extent##suffix(MPI_File fh, MPI_Datatype datatype,           \
						    extent_type *extent)                          \
	{                                                                                         \
		struct file *file = file_of(fh);                                                  \
		int64_t bytes;                                                                    \
                                                                                                  \
		return OUTCOME(file, type_extent(&file->view, datatype, &bytes) ?:                \
					     STORE(extent, bytes));                               \
	}                                                                                         \
	EXPORT int MPI_Register_datarep##suffix(const char *datarep,                              \
						MPI_Datarep_conversion_function##suffix *read,    \
						MPI_Datarep_conversion_function##suffix *write,   \
						MPI_Datarep_extent_function *extent, void *state) \
	{                                                                                         \
		return outcome_of(NULL, MPI_ERR_UNSUPPORTED_OPERATION, __func__);                 \
	}

COUNTED_CALLS(, MPI_Aint)
#if MPI_VERSION >= 4
COUNTED_CALLS(_c, MPI_Count)
#endif

static int byte_offset(struct file *file, MPI_Offset offset, MPI_Offset *displacement)
{
	int64_t position;
	uint64_t bytes;
	int error = view_position(&file->view, offset, &position);

	if (!error)
		error = error_class(vicqp_file_byte_offset(file->io, position, &bytes));
	return error ?: STORE(displacement, bytes);
}

EXPORT int MPI_File_get_byte_offset(MPI_File fh, MPI_Offset offset, MPI_Offset *disp)
{
	struct file *file = file_of(fh);

	return OUTCOME(file, byte_offset(file, offset, disp));
}

/* A file that stops within an etype ends, for MPI, after that etype. */
static int seek_from_end(struct file *file, const struct pointer *pointer, int64_t bytes)
{
	int64_t unit = file->view.etype_size, old = 0, end = 0;
	int error;

	if (unit == 1)
		return pointer->seek(file->io, bytes, SEEK_END);
	error = pointer->seek(file->io, 0, SEEK_CUR) ?: pointer->position(file->io, &old);
	if (!error)
		error = pointer->seek(file->io, 0, SEEK_END) ?: pointer->position(file->io, &end);
	if (error)
		return error;
	if (__builtin_add_overflow(DIV_ROUND_UP(end, unit) * unit, bytes, &end))
		end = -1;
	error = pointer->seek(file->io, end, SEEK_SET);
	if (error)
		pointer->seek(file->io, old, SEEK_SET);
	return error;
}

static int seek(struct file *file, const struct pointer *pointer, MPI_Offset offset, int whence)
{
	int64_t bytes;

	if (file->mode & MPI_MODE_SEQUENTIAL)
		return MPI_ERR_UNSUPPORTED_OPERATION;
	if (__builtin_mul_overflow(offset, file->view.etype_size, &bytes))
		bytes = INT64_MIN;
	switch (whence) {
	case MPI_SEEK_SET:
		return error_class(pointer->seek(file->io, bytes, SEEK_SET));
	case MPI_SEEK_CUR:
		return error_class(pointer->seek(file->io, bytes, SEEK_CUR));
	case MPI_SEEK_END:
		return error_class(seek_from_end(file, pointer, bytes));
	default:
		return error_class(pointer->seek(file->io, -1, SEEK_SET));
	}
}

static int get_position(struct file *file, const struct pointer *pointer, MPI_Offset *offset)
{
	int64_t bytes;

	if (file->mode & MPI_MODE_SEQUENTIAL)
		return MPI_ERR_UNSUPPORTED_OPERATION;
	return error_class(pointer->position(file->io, &bytes)) ?:
		       STORE(offset, bytes / file->view.etype_size);
}

EXPORT int MPI_File_seek(MPI_File fh, MPI_Offset offset, int whence)
{
	struct file *file = file_of(fh);

	return OUTCOME(file, seek(file, &own, offset, whence));
}

EXPORT int MPI_File_seek_shared(MPI_File fh, MPI_Offset offset, int whence)
{
	struct file *file = file_of(fh);

	return OUTCOME(file, seek(file, &shared, offset, whence));
}

EXPORT int MPI_File_get_position(MPI_File fh, MPI_Offset *offset)
{
	struct file *file = file_of(fh);

	return OUTCOME(file, get_position(file, &own, offset));
}

EXPORT int MPI_File_get_position_shared(MPI_File fh, MPI_Offset *offset)
{
	struct file *file = file_of(fh);

	return OUTCOME(file, get_position(file, &shared, offset));
}
