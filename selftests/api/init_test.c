// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* How a job is wired up, and which engine it gets. */
#include <dlfcn.h>
#include <sched.h>
#include <sys/mount.h>

#include "job_harness.h"

#define DEVICE "/dev/vicqp"

static bool module_is_loaded(void)
{
	return !access(DEVICE, F_OK);
}

static void hide_device(CHECKS)
{
	ASSERT_EQ(0, unshare(CLONE_NEWNS));
	ASSERT_EQ(0, mount("none", "/", NULL, MS_REC | MS_PRIVATE, NULL));
	ASSERT_EQ(0, mount("none", "/dev", "tmpfs", 0, NULL));
}

/* Runs a job with VICQP_ENGINE set to @setting, whose only report must be that of @engine. */
static void check_engine(CHECKS, int rank, const char *setting, const char *engine)
{
	struct vicqp_comm *world;
	char line[100];

	setenv("VICQP_VERBOSE", "1", 1);
	if (setting)
		setenv("VICQP_ENGINE", setting, 1);
	else
		unsetenv("VICQP_ENGINE");
	world = join(CHECKED);
	for (size_t size = 1; size <= PATTERN_SIZE; size *= 4)
		greet(CHECKED, world, !rank, size);
	leave_together(CHECKED, world);

	snprintf(line, sizeof(line), "vicqp: rank %d on node%d: engine %s, ", rank, rank + 1,
		 engine);
	ASSERT_EQ(0, strncmp(line, rank_reports(), strlen(line)));
	ASSERT_STREQ("\n", strchrnul(rank_reports(), '\n'));
}

static const char *best_engine(void)
{
	return module_is_loaded() ? "kmod" : "socket";
}

RANKS_TEST(the_default_is_the_module_exactly_when_it_is_there, 2)
{
	check_engine(CHECKED, rank, NULL, best_engine());
}

RANKS_TEST(the_default_is_sockets_when_the_device_is_missing, 2)
{
	hide_device(CHECKED);
	check_engine(CHECKED, rank, NULL, "socket");
}

RANKS_TEST(an_engine_is_forced_however_its_name_is_typed, 2)
{
	check_engine(CHECKED, rank, rank ? "socket" : " Socket\r\n", "socket");
}

RANKS_TEST(the_best_engine_talks_to_the_socket_engine, 2)
{
	const char *engine = rank ? "socket" : best_engine();

	check_engine(CHECKED, rank, engine, engine);
}

static void check_refused(CHECKS, const char *variable, const char *value)
{
	struct vicqp_comm *world = NULL;

	setenv(variable, value, 1);
	ASSERT_GT(0, ranks_join(&world));
	ASSERT_NULL(world);
	ASSERT_TRUE(rank_reported(variable));
	ASSERT_TRUE(rank_reported(value));
	unsetenv(variable);
}

RANKS_TEST(a_forced_module_that_is_missing_is_an_error, 1)
{
	hide_device(CHECKED);
	check_refused(CHECKED, "VICQP_ENGINE", "kmod");
	ASSERT_TRUE(rank_reported(DEVICE));
}

RANKS_TEST(a_misspelt_engine_is_an_error_that_lists_the_engines, 1)
{
	check_refused(CHECKED, "VICQP_ENGINE", "sokcet");
	ASSERT_TRUE(rank_reported("kmod, socket"));
}

RANKS_TEST(a_malformed_setting_is_an_error_that_names_it, 1)
{
	check_refused(CHECKED, "VICQP_TIMEOUT", "soon");
	check_refused(CHECKED, "VICQP_UNEXPECTED_LIMIT", "-5");
	check_refused(CHECKED, "VICQP_VERBOSE", "perhaps");
}

RANKS_TEST(one_rank_that_cannot_start_fails_them_all, 3)
{
	struct vicqp_comm *world;

	if (rank == 1)
		setenv("VICQP_TIMEOUT", "soon", 1);
	ASSERT_EQ(-EINVAL, ranks_join(&world));
	ASSERT_TRUE(rank_reported("rank 1"));
}

static bool make_host_with_only_loopback(void)
{
	return !unshare(CLONE_NEWNET) && shell("ip link set lo up");
}

RANKS_TEST(a_host_with_only_loopback_runs_a_job, 2)
{
	struct vicqp_comm *world;

	if (rank == 0) {
		ASSERT_TRUE(make_host_with_only_loopback());
	}
	ranks_barrier();
	if (rank == 1)
		rank_move_beside(0);
	setenv("VICQP_SHM", "0", 1);
	world = join(CHECKED);
	greet(CHECKED, world, !rank, 8);
	greet(CHECKED, world, !rank, MIB);
	leave_together(CHECKED, world);
}

RANKS_TEST(with_no_launcher_a_process_is_a_job_of_one_without_pmix, 1)
{
	struct vicqp_comm *world;

	setenv("SLURM_STEP_NUM_TASKS", "1", 1);
	ASSERT_EQ(0, vicqp_init(NULL, &world));
	ASSERT_EQ(0, vicqp_comm_rank(world));
	ASSERT_EQ(1, vicqp_comm_size(world));
	greet(CHECKED, world, 0, MIB);
	ASSERT_EQ(0, vicqp_finalize(world));
	ASSERT_NULL(dlopen("libpmix.so.2", RTLD_LAZY | RTLD_NOLOAD));
}

RANKS_TEST(a_launcher_without_pmix_is_refused_with_the_remedy, 2)
{
	struct vicqp_comm *world;

	setenv(rank ? "PMI_SIZE" : "SLURM_STEP_NUM_TASKS", "4", 1);
	ASSERT_EQ(-ENOTCONN, vicqp_init(NULL, &world));
	ASSERT_TRUE(rank_reported("--mpi=pmix"));
}

RANKS_TEST(a_launcher_that_is_gone_is_an_error, 1)
{
	struct vicqp_comm *world;

	setenv("PMIX_NAMESPACE", "gone", 1);
	setenv("PMIX_RANK", "1", 1);
	ASSERT_EQ(-ENOTCONN, vicqp_init(NULL, &world));
	ASSERT_TRUE(rank_reported("PMIx"));
}

static int allgather_failing(void *context, const void *mine, void *all, size_t size)
{
	return *(int *)context;
}

TEST(options_are_checked_and_may_grow)
{
	struct {
		struct vicqp_options known;
		long later;
	} options = { 0 };
	struct vicqp_comm *world;
	int failure = -EPIPE;

	ASSERT_EQ(-EINVAL, vicqp_init(NULL, NULL));
	ASSERT_EQ(-EINVAL, vicqp_init(&options.known, &world));
	options.known.struct_size = sizeof(options);
	ASSERT_EQ(0, vicqp_init(&options.known, &world));
	ASSERT_EQ(0, vicqp_finalize(world));

	options.known.allgather = allgather_failing;
	options.known.context = &failure;
	ASSERT_EQ(-EINVAL, vicqp_init(&options.known, &world));
	options.known.size = 1;
	ASSERT_EQ(-EPIPE, vicqp_init(&options.known, &world));
	options.later = 1;
	ASSERT_EQ(-E2BIG, vicqp_init(&options.known, &world));
}

RANKS_TEST(mpirun_wires_up_a_job_through_pmix, 1)
{
	ASSERT_TRUE(shell("mpirun -H node1:2,node2:1 -x VICQP_ENGINE '%s' >&2",
			  built_program("vicqp-heat")));
	ASSERT_TRUE(rank_reported("3 ranks"));
	ASSERT_TRUE(rank_reported("equal to the serial result"));
}

TEST_HARNESS_MAIN
