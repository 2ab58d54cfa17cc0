// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* A module of another ABI version, played by this program's own open() and ioctl(). */
#undef _FORTIFY_SOURCE

#include <fcntl.h>
#include <stdarg.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/syscall.h>

#include "engine/engine.h"
#include "kselftest_harness.h"

int open(const char *file, int oflag, ...)
{
	return (int)syscall(SYS_openat, AT_FDCWD,
			    strcmp(file, VICQP_DEVICE_PATH) ? file : "/dev/null", oflag, 0600);
}

int ioctl(int fd, unsigned long request, ...)
{
	va_list arguments;
	void *argument;

	va_start(arguments, request);
	argument = va_arg(arguments, void *);
	va_end(arguments);
	if (request != VICQP_IOC_QUERY_ABI)
		return (int)syscall(SYS_ioctl, fd, request, argument);
	*(struct vicqp_abi *)argument = (struct vicqp_abi){ .version = VICQP_ABI_VERSION + 1 };
	return 0;
}

TEST(the_library_falls_back_to_sockets_and_says_so)
{
	int reports = memfd_create("reports", 0), errors = dup(STDERR_FILENO), error;
	const struct settings settings = { 0 };
	struct engine *engine;
	char said[1024] = "";
	struct text why;

	text_init(&why);
	dup2(reports, STDERR_FILENO);
	error = engine_open(&settings, &engine, &why);
	dup2(errors, STDERR_FILENO);
	ASSERT_EQ(0, error);
	EXPECT_STREQ("socket", engine->name);
	ASSERT_GT(pread(reports, said, sizeof(said) - 1, 0), 0);
	EXPECT_NE(NULL, strstr(said, "using the slower socket engine"));
	EXPECT_NE(NULL, strstr(said, "the module has ABI version 2"));
	engine->ops->close(engine);
}

TEST(a_forced_module_is_an_error)
{
	const struct settings settings = { .engine = "kmod" };
	struct engine *engine;
	struct text why;

	text_init(&why);
	EXPECT_EQ(-EPROTO, engine_open(&settings, &engine, &why));
}

TEST_HARNESS_MAIN
