// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* build.mk has the linker wrap each call that is named here. */
#include "shortage.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <stdarg.h>
#include <stdio.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <unistd.h>

#include "base/compiler.h"

static _Atomic(struct shortage *) current;
static atomic_size_t mapped;

void shortage_set(struct shortage *shortage)
{
	current = shortage;
}

size_t shortage_mapped(void)
{
	return mapped;
}

static bool refuses(const char *name, void *caller, int error)
{
	struct shortage *shortage = current;
	unsigned int number = shortage ? ++shortage->calls : 0;

	if (!shortage || number - shortage->first >= shortage->length)
		return false;
	if (number == shortage->first) {
		shortage->caller = caller;
		shortage->refused = name;
	}
	errno = error;
	return true;
}

static size_t in_pages(size_t size)
{
	return DIV_ROUND_UP(size, (size_t)getpagesize()) * getpagesize();
}

/* NOLINTBEGIN(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp,bugprone-macro-parentheses)
 */
#define REFUSES(name, error) refuses(#name, __builtin_return_address(0), error)
#define WRAPPER(type, name, parameters) \
	type __real_##name parameters;  \
	type __wrap_##name parameters
#define WRAP(type, name, parameters, arguments, failure, error)                  \
	WRAPPER(type, name, parameters)                                          \
	{                                                                        \
		return REFUSES(name, error) ? failure : __real_##name arguments; \
	}
#define MEMORY(name, parameters, arguments) WRAP(void *, name, parameters, arguments, NULL, ENOMEM)
#define DESCRIPTOR(name, parameters, arguments) WRAP(int, name, parameters, arguments, -1, EMFILE)

WRAPPER(void *, malloc, (size_t size))
{
	const struct shortage *shortage = current;

	if (shortage && size < shortage->smallest_malloc)
		return __real_malloc(size);
	return REFUSES(malloc, ENOMEM) ? NULL : __real_malloc(size);
}

/* clang-format off */
MEMORY(calloc, (size_t count, size_t size), (count, size))
MEMORY(realloc, (void *old, size_t size), (old, size))
MEMORY(reallocarray, (void *old, size_t count, size_t size), (old, count, size))
MEMORY(aligned_alloc, (size_t alignment, size_t size), (alignment, size))
MEMORY(strdup, (const char *text), (text))
MEMORY(getcwd, (char *buffer, size_t size), (buffer, size))
MEMORY(realpath, (const char *path, char *buffer), (path, buffer))
MEMORY(fdopendir, (int fd), (fd))
MEMORY(tsearch, (const void *key, void **root, void *compare), (key, root, compare))
MEMORY(XXH3_createState, (void), ())
MEMORY(fi_dupinfo, (const void *info), (info))
WRAP(int, posix_memalign, (void **result, size_t alignment, size_t size), (result, alignment, size), ENOMEM, ENOMEM)
WRAP(int, pthread_create, (pthread_t *thread, void *attributes, void *run, void *argument), (thread, attributes, run, argument), EAGAIN, EAGAIN)
WRAP(int, epoll_ctl, (int epoll, int operation, int fd, void *event), (epoll, operation, fd, event), -1, ENOMEM)
WRAP(void *, fopen, (const char *path, const char *mode), (path, mode), NULL, EMFILE)
WRAP(void *, mnl_socket_open2, (int bus, int flags), (bus, flags), NULL, EMFILE)
DESCRIPTOR(open, (const char *path, int flags, mode_t mode), (path, flags, mode))
DESCRIPTOR(openat, (int folder, const char *path, int flags, mode_t mode), (folder, path, flags, mode))
DESCRIPTOR(scandirat, (int folder, const char *path, void *list, void *filter, void *order), (folder, path, list, filter, order))
DESCRIPTOR(socket, (int family, int type, int protocol), (family, type, protocol))
DESCRIPTOR(accept4, (int fd, void *name, void *size, int flags), (fd, name, size, flags))
DESCRIPTOR(epoll_create1, (int flags), (flags))
DESCRIPTOR(eventfd, (unsigned int value, int flags), (value, flags))
DESCRIPTOR(timerfd_create, (int clock, int flags), (clock, flags))
DESCRIPTOR(memfd_create, (const char *name, unsigned int flags), (name, flags))
/* clang-format on */

WRAPPER(int, asprintf, (char **text, const char *format, ...))
{
	va_list arguments;
	int length;

	if (REFUSES(asprintf, ENOMEM))
		return -1;
	va_start(arguments, format);
	length = vasprintf(text, format, arguments);
	va_end(arguments);
	return length;
}

WRAPPER(int, fcntl, (int fd, int command, long argument))
{
	return command == F_DUPFD_CLOEXEC && REFUSES(fcntl, EMFILE) ?
		       -1 :
		       __real_fcntl(fd, command, argument);
}

WRAPPER(void *, mmap, (void *at, size_t size, int access, int flags, int fd, off_t offset))
{
	void *memory = REFUSES(mmap, ENOMEM) ? MAP_FAILED :
					       __real_mmap(at, size, access, flags, fd, offset);

	if (memory != MAP_FAILED && !(flags & MAP_FIXED))
		mapped += in_pages(size);
	return memory;
}

WRAPPER(void *, mremap, (void *old, size_t old_size, size_t size, int flags))
{
	void *memory =
		REFUSES(mremap, ENOMEM) ? MAP_FAILED : __real_mremap(old, old_size, size, flags);

	if (memory != MAP_FAILED)
		mapped += in_pages(size) - in_pages(old_size);
	return memory;
}

WRAPPER(int, munmap, (void *memory, size_t size))
{
	mapped -= in_pages(size);
	return __real_munmap(memory, size);
}
/* NOLINTEND(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp,bugprone-macro-parentheses) */
