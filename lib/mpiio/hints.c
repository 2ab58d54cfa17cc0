// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "mpiio/hints.h"

#include <stdlib.h>

struct hint_text {
	char key[MPI_MAX_INFO_KEY + 1];
	char value[MPI_MAX_INFO_VAL + 1];
};

int hints_from_info(MPI_Info info, struct vicqp_hint **result)
{
	struct vicqp_hint *hints;
	struct hint_text *texts;
	int count = 0, found;

	*result = NULL;
	if (!info || info == MPI_INFO_NULL || PMPI_Info_get_nkeys(info, &count) || !count)
		return MPI_SUCCESS;
	hints = calloc(count + 1, sizeof(*hints) + sizeof(*texts));
	if (!hints)
		return MPI_ERR_NO_MEM;
	texts = (struct hint_text *)(hints + count + 1);
	for (int i = 0; i < count; i++) {
		PMPI_Info_get_nthkey(info, i, texts[i].key);
		PMPI_Info_get(info, texts[i].key, MPI_MAX_INFO_VAL, texts[i].value, &found);
		hints[i] = (struct vicqp_hint){ texts[i].key, texts[i].value };
	}
	*result = hints;
	return MPI_SUCCESS;
}

int hints_apply(struct file *file, MPI_Info info)
{
	struct vicqp_hint *hints;
	int error = hints_from_info(info, &hints);
	int result = vicqp_file_set_hints(file->io, hints);

	free(hints);
	return error ?: error_class(result);
}

/* Open MPI takes no empty value. */
static int add_to_info(void *context, const char *key, const char *value)
{
	return *value ? PMPI_Info_set(*(MPI_Info *)context, key, value) : MPI_SUCCESS;
}

static int get_info(struct file *file, MPI_Info *info)
{
	int error = info ? PMPI_Info_create(info) : MPI_ERR_ARG;

	if (error)
		return error;
	error = vicqp_file_get_hints(file->io, add_to_info, info);
	if (error)
		PMPI_Info_free(info);
	return error < 0 ? error_class(error) : error;
}

EXPORT int MPI_File_set_info(MPI_File fh, MPI_Info info)
{
	struct file *file = file_of(fh);

	return OUTCOME(file, hints_apply(file, info));
}

EXPORT int MPI_File_get_info(MPI_File fh, MPI_Info *info_used)
{
	struct file *file = file_of(fh);

	return OUTCOME(file, get_info(file, info_used));
}
