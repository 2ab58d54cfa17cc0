// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* Exchanges checked messages, large and small, until the file "enough" exists. */
#include <unistd.h>

#include "cases.h"

static void stream(void)
{
	int is_enough = 0;

	for (int tag = 0; !is_enough; tag++) {
		exchange_messages(100, partner, tag);
		exchange_messages(4 << 20, partner, tag);
		is_enough = !access("enough", F_OK);
		MPI_Bcast(&is_enough, 1, MPI_INT, 0, WORLD);
	}
}

int main(int argc, char **argv)
{
	static const struct test_case cases[] = { { "stream", stream } };

	return run_cases(argc, argv, MPI_THREAD_SINGLE, cases, ARRAY_SIZE(cases));
}
