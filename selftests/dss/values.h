/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* Random values of every type, and a judge of their equality that is not the library's. */
#ifndef VICQP_SELFTESTS_DSS_VALUES_H
#define VICQP_SELFTESTS_DSS_VALUES_H

#include <vicqp/dss.h>

#include "selftests/unit/seeds.h"

#define TYPE_NODE 300

/* A registered type that holds its own kind. */
struct node {
	int32_t number;
	char *label;
	struct node *next;
};

struct item {
	uint32_t type;
	size_t count;
	void *values;
};

extern const struct vicqp_dss_type node_type;

/* The values nest at most @levels deep. */
struct item item_draw(int levels);
void item_free(struct item *item);
bool item_equals(const struct item *item, const void *values);

struct vicqp_dss *must_create(bool described);
/* A buffer that reads a copy of exactly @size bytes, so that ASan sees any access beyond. */
int load_exactly(struct vicqp_dss *dss, const void *bytes, size_t size);

#endif
