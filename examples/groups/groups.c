// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/*
 * The ranks of each host form a group, and share out an array in which rank R needs R + 1 items.
 *
 *   cc groups.c -o groups $(pkg-config --cflags --libs vicqp)
 *   mpirun -H node1:2,node2:2 ./groups
 */
#include <err.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <vicqp/coll.h>

static void check(int error, const char *what)
{
	if (error)
		errx(EXIT_FAILURE, "cannot %s: %s", what, strerror(-error));
}

int main(void)
{
	struct vicqp_comm *world, *group;
	int32_t rank, host, items, first, total;

	check(vicqp_init(NULL, &world), "join the job");
	rank = vicqp_comm_rank(world);
	host = vicqp_comm_host(world, rank);
	check(vicqp_comm_split(world, host, 0, &group), "split the job");

	items = rank + 1;
	check(vicqp_exscan(group, &items, &first, 1, VICQP_I32, VICQP_SUM), "find an offset");
	check(vicqp_allreduce(group, &items, &total, 1, VICQP_I32, VICQP_SUM), "find the total");
	printf("rank %d has items %d to %d of the %d on host %d\n", rank, first, first + items - 1,
	       total, host);

	check(vicqp_comm_free(&group), "free the group");
	check(vicqp_finalize(world), "leave the job");
	return EXIT_SUCCESS;
}
