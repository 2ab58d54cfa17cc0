// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/*
 * Rank 0 announces a task in a buffer. Each rank answers with a buffer of a size that only it
 * knows, and rank 0 reads the answers in place.
 *
 *   cc dss.c -o dss $(pkg-config --cflags --libs vicqp)
 *   mpirun -n 4 ./dss
 */
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>
#include <vicqp/dss.h>

#define TAG_ANSWER 0
#define MOST_SAMPLES 8

typedef double VICQP_DSS_UNALIGNED packed_double;

static struct vicqp_dss *dss;

static void check(int error)
{
	if (error) {
		fprintf(stderr, "dss: %s: %s\n", strerror(-error), vicqp_dss_error(dss));
		exit(EXIT_FAILURE);
	}
}

static void pack_answer(int rank, double step)
{
	const size_t count = 1 + rank % MOST_SAMPLES;
	double samples[MOST_SAMPLES];
	char host[256] = "";

	gethostname(host, sizeof(host) - 1);
	for (size_t i = 0; i < count; i++)
		samples[i] = step * (double)(i + 1);
	check(vicqp_dss_clear(dss));
	check(vicqp_dss_pack_string(dss, host));
	check(vicqp_dss_pack(dss, VICQP_DSS_DOUBLE, samples, count));
}

static void print_answer(int rank)
{
	const void *samples;
	const char *host;
	size_t count;

	check(vicqp_dss_view_string(dss, &host));
	check(vicqp_dss_view_array(dss, VICQP_DSS_DOUBLE, &samples, &count));
	printf("rank %d on %s:", rank, host);
	for (size_t i = 0; i < count; i++)
		printf(" %g", ((const packed_double *)samples)[i]);
	putchar('\n');
}

int main(void)
{
	struct vicqp_comm *world;
	double step;
	int rank;

	check(vicqp_init(NULL, &world));
	check(vicqp_dss_create(VICQP_DSS_DEFAULT, &dss));
	rank = vicqp_comm_rank(world);

	if (rank == 0)
		check(vicqp_dss_pack_double(dss, 1e-9));
	check(vicqp_dss_xcast(world, dss, 0));
	check(vicqp_dss_unpack_double(dss, &step));

	pack_answer(rank, step);
	if (rank == 0) {
		print_answer(0);
		for (int from = 1; from < vicqp_comm_size(world); from++) {
			check(vicqp_dss_recv(world, dss, from, TAG_ANSWER, NULL));
			print_answer(from);
		}
	} else {
		check(vicqp_dss_send(world, dss, 0, TAG_ANSWER));
	}
	check(vicqp_finalize(world));
	return vicqp_dss_free(&dss);
}
