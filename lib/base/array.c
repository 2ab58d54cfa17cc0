// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "base/array.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

int array_reserve(void *array, uint32_t *capacity, uint64_t count, size_t item_size)
{
	uint64_t wanted = max_u64(count, (uint64_t)*capacity + *capacity / 4 + 3);
	char *items;

	if (count <= *capacity)
		return 0;
	if (wanted > UINT32_MAX)
		return -ENOMEM;
	memcpy(&items, array, sizeof(items));
	items = reallocarray(items, wanted, item_size);
	if (!items)
		return -ENOMEM;
	memset(items + *capacity * item_size, 0, (wanted - *capacity) * item_size);
	memcpy(array, &items, sizeof(items));
	*capacity = (uint32_t)wanted;
	return 0;
}
