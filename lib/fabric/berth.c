// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "fabric/berth.h"

#include <errno.h>
#include <pthread.h>
#include <stdlib.h>

#include "crcp/choose.h"
#include "msg/remote.h"

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
/* The newest berth that has a role left. */
static struct berth *vacant;

static int berth_open(enum role role, struct berth **result)
{
	const struct region_options receipts = {
		.rights = REGION_READ,
		.has_key = true,
		.key = RECEIPT_KEY,
	};
	struct berth *berth = malloc(sizeof(*berth));
	struct region *region;
	int error;

	if (!berth)
		return -ENOMEM;
	*berth = (struct berth){ .roles = role, .users = 1 };
	error = port_open(NO_RANK, crcp_choose, &berth->port);
	if (error)
		goto free_berth;
	port_enter(berth->port);
	error = port_expose(berth->port, &receipts, &region);
	port_leave(berth->port);
	if (error)
		goto close_port;
	*result = berth;
	return 0;

close_port:
	port_close(berth->port);
free_berth:
	free(berth);
	return error;
}

int berth_join(enum role role, struct berth **result)
{
	int error = 0;

	pthread_mutex_lock(&lock);
	if (vacant && !(vacant->roles & role) && !port_is_inherited(vacant->port)) {
		vacant->roles |= role;
		vacant->users++;
		*result = vacant;
		vacant = NULL;
	} else {
		error = berth_open(role, result);
		if (!error && role != ROLE_BOTH)
			vacant = *result;
	}
	pthread_mutex_unlock(&lock);
	return error;
}

bool berth_seal(struct berth *berth)
{
	bool is_shared;

	pthread_mutex_lock(&lock);
	if (vacant == berth)
		vacant = NULL;
	is_shared = berth->users > 1;
	pthread_mutex_unlock(&lock);
	return is_shared;
}

void berth_leave(struct berth *berth)
{
	bool is_last;

	pthread_mutex_lock(&lock);
	is_last = !--berth->users;
	pthread_mutex_unlock(&lock);
	if (!is_last)
		return;
	/* A peer lost meanwhile is reported by the port; fi_close() has no way to tell of it. */
	port_close(berth->port);
	free(berth);
}
