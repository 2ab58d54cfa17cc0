// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* For throw-away guests only. Commits the named fault, to show that the debug kernel notices it. */
#include <linux/module.h>
#include <linux/slab.h>

static char *fault = "";
module_param(fault, charp, 0);

/* Unknown to the compiler, which would otherwise refuse the faults or remove them. */
static int forty = 40;
module_param(forty, int, 0);

static DEFINE_SPINLOCK(first);
static DEFINE_SPINLOCK(second);

static void use_after_free(void)
{
	int *object = kzalloc(sizeof(*object), GFP_KERNEL), *stale = object;

	OPTIMIZER_HIDE_VAR(stale);
	kfree(object);
	if (stale)
		forty = READ_ONCE(*stale);
}

static void shift(void)
{
	forty = 1U << forty;
}

static void nest(spinlock_t *outer, spinlock_t *inner)
{
	spin_lock(outer);
	spin_lock(inner);
	spin_unlock(inner);
	spin_unlock(outer);
}

static void lock_order(void)
{
	nest(&first, &second);
	nest(&second, &first);
}

static void atomic_sleep(void)
{
	spin_lock(&first);
	might_sleep();
	spin_unlock(&first);
}

/* Many, because a stale copy of a pointer can hide one. */
static void leak(void)
{
	for (int i = 0; i < forty; i++) {
		void *object = kzalloc(64, GFP_KERNEL);

		OPTIMIZER_HIDE_VAR(object);
		barrier_data(object);
	}
}

static int __init planted_init(void)
{
	static const struct {
		const char *name;
		void (*commit)(void);
	} faults[] = {
		{ "use_after_free", use_after_free },
		{ "shift", shift },
		{ "lock_order", lock_order },
		{ "atomic_sleep", atomic_sleep },
		{ "leak", leak },
	};

	for (size_t i = 0; i < ARRAY_SIZE(faults); i++)
		if (!strcmp(fault, faults[i].name))
			faults[i].commit();
	return 0;
}

module_init(planted_init);

MODULE_DESCRIPTION("Deliberate faults, for vicqp's tests");
MODULE_LICENSE("Dual BSD/GPL");
