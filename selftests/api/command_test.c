// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* The vicqp command, as a shell sees it. */
#include "job_harness.h"

/* Runs a command line, in which $vicqp is the command, and says whether it ends with @status. */
static bool ends_with(int status, const char *line)
{
	return shell("vicqp='%s'; { %s; } >&2; [ $? = %d ]", built_program("vicqp"), line, status);
}

RANKS_TEST(help_and_version, 1)
{
	ASSERT_TRUE(
		ends_with(0, "\"$vicqp\" --version | grep -Ex 'vicqp [0-9]+\\.[0-9]+\\.[0-9]+'"));
	ASSERT_TRUE(ends_with(0, "\"$vicqp\" --help | grep '^  exec '"));
	ASSERT_TRUE(ends_with(0, "\"$vicqp\" exec --help | grep '^usage: vicqp exec'"));
}

RANKS_TEST(misuse_exits_with_2, 1)
{
	ASSERT_TRUE(ends_with(2, "\"$vicqp\" 2>/dev/null"));
	ASSERT_TRUE(ends_with(2, "\"$vicqp\" exec"));
	ASSERT_TRUE(ends_with(2, "\"$vicqp\" exec -n 2 true"));
	ASSERT_TRUE(ends_with(2, "\"$vicqp\" \"$(printf 'ex\\033[0mec')\""));
	ASSERT_TRUE(rank_reported("\"ex?[0mec\" is not a command"));
}

RANKS_TEST(exec_passes_on_arguments_and_exit_status, 1)
{
	ASSERT_TRUE(ends_with(7, "\"$vicqp\" exec -- sh -c 'printf \"<%s>\" \"$@\"; exit 7' - "
				 "'a b' '' --help"));
	ASSERT_STREQ("<a b><><--help>", rank_reports());
}

RANKS_TEST(exec_fails_as_a_shell_does, 1)
{
	ASSERT_TRUE(ends_with(127, "\"$vicqp\" exec no-such-program"));
	ASSERT_TRUE(rank_reported("no-such-program"));
	ASSERT_TRUE(ends_with(126, "\"$vicqp\" exec /etc/passwd"));
}

RANKS_TEST(exec_finds_the_provider_through_a_link_but_not_from_a_copy, 1)
{
	ASSERT_TRUE(ends_with(0,
			      "cd \"$(mktemp -d)\" && ln -s \"$vicqp\" link && ./link exec sh -c "
			      "'test -f \"$FI_PROVIDER_PATH\"/libvicqp-fi.so'"));
	ASSERT_TRUE(
		ends_with(125, "cd \"$(mktemp -d)\" && cp \"$vicqp\" copy && ./copy exec true"));
	ASSERT_TRUE(rank_reported("libvicqp-fi.so"));
}

RANKS_TEST(exec_overrides_another_transport_and_says_so, 1)
{
	ASSERT_TRUE(ends_with(0, "OMPI_MCA_pml=ob1 OMPI_MCA_btl=tcp,self OMPI_MCA_mtl=^ofi "
				 "\"$vicqp\" exec env | grep -x OMPI_MCA_pml=cm"));
	ASSERT_TRUE(rank_reported("overriding OMPI_MCA_pml=ob1"));
	ASSERT_TRUE(rank_reported("overriding OMPI_MCA_btl=tcp,self"));
	ASSERT_TRUE(rank_reported("overriding OMPI_MCA_mtl=^ofi"));
}

RANKS_TEST(exec_is_quiet_about_settings_that_agree, 1)
{
	ASSERT_TRUE(ends_with(0, "OMPI_MCA_pml=' CM ' OMPI_MCA_btl=^openib,uct FI_PROVIDER= "
				 "\"$vicqp\" exec \"$vicqp\" exec true"));
	ASSERT_STREQ("", rank_reports());
}

TEST_HARNESS_MAIN
