// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "selftests/dss/heap.h"

#include <stdbool.h>
#include <string.h>

struct heap heap;

void *__real_malloc(size_t size);
void *__real_calloc(size_t count, size_t size);
void *__real_realloc(void *memory, size_t size);
char *__real_strdup(const char *string);

static bool grants(size_t size)
{
	heap.requested += size;
	return ++heap.calls != heap.failing_call;
}

void *__wrap_malloc(size_t size)
{
	return grants(size) ? __real_malloc(size) : NULL;
}

void *__wrap_calloc(size_t count, size_t size)
{
	return grants(count * size) ? __real_calloc(count, size) : NULL;
}

void *__wrap_realloc(void *memory, size_t size)
{
	return grants(size) ? __real_realloc(memory, size) : NULL;
}

char *__wrap_strdup(const char *string)
{
	return grants(strlen(string) + 1) ? __real_strdup(string) : NULL;
}
