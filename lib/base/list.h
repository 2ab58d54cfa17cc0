/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* Intrusive circular lists. A node that is on no list points at itself. */
#ifndef VICQP_BASE_LIST_H
#define VICQP_BASE_LIST_H

#include "base/compiler.h"

struct list {
	struct list *next;
	struct list *prev;
};

static inline void list_init(struct list *list)
{
	list->next = list;
	list->prev = list;
}

static inline bool list_empty(const struct list *list)
{
	return list->next == list;
}

/* Puts @node before @position: at the tail, if that is a list's head. */
static inline void list_append(struct list *position, struct list *node)
{
	node->next = position;
	node->prev = position->prev;
	position->prev->next = node;
	position->prev = node;
}

static inline void list_remove(struct list *node)
{
	node->prev->next = node->next;
	node->next->prev = node->prev;
	list_init(node);
}

/* Removes and returns the first node of a list that is not empty. */
static inline struct list *list_pop(struct list *list)
{
	struct list *node = list->next;

	list->next = node->next;
	node->next->prev = list;
	list_init(node);
	return node;
}

#define list_first(list, type, member) container_of((list)->next, type, member)
#define list_last(list, type, member) container_of((list)->prev, type, member)
#define list_take(list, type, member) container_of(list_pop(list), type, member)

/* The body may remove @node, but no other. */
#define list_for_each(node, head)                                                         \
	for (struct list *node = (head)->next, *node##_next = node->next; node != (head); \
	     node = node##_next, node##_next = node->next)

#endif
