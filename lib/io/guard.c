// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "io/guard.h"

#include <errno.h>
#include <fcntl.h>
#include <unistd.h>

#include "io/layout.h"

/*
 * Two bytes past all data. Each side takes a shared lock on its own and then looks at the other's,
 * so of a siever and a new lessee at least one sees the other.
 */
#define SIEVING_BYTE (LAYOUT_LIMIT + 1)
#define LEASE_BYTE (LAYOUT_LIMIT + 3)
#define WITNESS_BYTE(name) (LEASE_BYTE + 2 * (int64_t)(name))
#define DRAIN_MICROSECONDS 100

static struct flock range_of(short type, int64_t start, int64_t end)
{
	return (struct flock){ .l_type = type, .l_start = start, .l_len = end - start };
}

static int control(const struct guard *guard, int command, struct flock *range)
{
	return TEMP_FAILURE_RETRY(fcntl(guard->fd, command, range)) ? -errno : 0;
}

static int take(const struct guard *guard, short type, int64_t start, int64_t end)
{
	struct flock range = range_of(type, start, end), holder = range;
	int error = control(guard, F_OFD_SETLK, &range);

	if (error != -EAGAIN && error != -EACCES)
		return error;
	/* The program's own lock keeps sievers away too, and would never be released. */
	if (!control(guard, F_OFD_GETLK, &holder) && holder.l_pid == getpid())
		return -EDEADLK;
	return control(guard, F_OFD_SETLKW, &range);
}

static void give(const struct guard *guard, int64_t start, int64_t end)
{
	struct flock range = range_of(F_UNLCK, start, end);

	control(guard, F_OFD_SETLK, &range);
}

void guard_init(struct guard *guard, int fd)
{
	*guard = (struct guard){ .mutex = PTHREAD_MUTEX_INITIALIZER,
				 .fd = fd,
				 .readable = (fcntl(fd, F_GETFL) & O_ACCMODE) != O_WRONLY,
				 .sieve_reads = true,
				 .sieve_writes = true };
}

static bool mark(const struct guard *guard, int64_t byte)
{
	struct flock range = range_of(F_RDLCK, byte, byte + 1);

	return !control(guard, F_OFD_SETLK, &range);
}

/* By another opening. A lock that merely spans @byte, as one on the whole file does, is no mark. */
static bool is_marked(const struct guard *guard, int64_t byte)
{
	struct flock holder = range_of(F_WRLCK, byte, byte + 1);

	return !control(guard, F_OFD_GETLK, &holder) && holder.l_type != F_UNLCK &&
	       holder.l_start == byte;
}

void guard_show_witness(const struct guard *guard, pid_t name)
{
	mark(guard, WITNESS_BYTE(name));
}

bool guard_sees_witness(const struct guard *guard, pid_t name)
{
	return is_marked(guard, WITNESS_BYTE(name));
}

void guard_hide_witness(const struct guard *guard, pid_t name)
{
	give(guard, WITNESS_BYTE(name), WITNESS_BYTE(name) + 1);
}

static void take_lease(struct guard *guard)
{
	int error;

	pthread_mutex_lock(&guard->mutex);
	error = take(guard, F_RDLCK, LEASE_BYTE, LEASE_BYTE + 1);
	while (!error && is_marked(guard, SIEVING_BYTE))
		usleep(DRAIN_MICROSECONDS);
	/* A file system with no locks has no sievers, and need not be asked again. */
	guard->leased = !error || error == -ENOSYS || error == -EOPNOTSUPP;
	pthread_mutex_unlock(&guard->mutex);
}

void guard_end_lease(struct guard *guard)
{
	if (atomic_exchange(&guard->leased, false))
		give(guard, LEASE_BYTE, LEASE_BYTE + 1);
}

bool guard_allows_sieving(const struct guard *guard)
{
	struct flock lease = range_of(F_WRLCK, LEASE_BYTE, LEASE_BYTE + 1);

	return guard->readable && guard->sieve_writes && !guard->leased &&
	       !control(guard, F_OFD_GETLK, &lease) && lease.l_type == F_UNLCK;
}

static bool announce_sieving(const struct guard *guard)
{
	if (!mark(guard, SIEVING_BYTE))
		return false;
	if (guard_allows_sieving(guard))
		return true;
	/* A new lessee waits for a moment with no mark, which busy writers would never leave. */
	give(guard, SIEVING_BYTE, SIEVING_BYTE + 1);
	return false;
}

static int lock_range(struct guard *guard, int64_t start, int64_t end, bool exclusive,
		      struct permit *permit)
{
	int error;

	pthread_mutex_lock(&guard->mutex);
	error = take(guard, exclusive || !guard->readable ? F_WRLCK : F_RDLCK, start, end);
	*permit = (struct permit){ !error, !error && exclusive && announce_sieving(guard) };
	if (error)
		pthread_mutex_unlock(&guard->mutex);
	return error;
}

struct permit guard_admit(struct guard *guard, int64_t start, int64_t end, enum intent intent)
{
	struct permit permit = { .may_sieve = !guard };

	if (!guard || guard->leased)
		return permit;
	if (guard->readable && (intent == INTENT_COARSE || !guard->sieve_writes))
		take_lease(guard);
	else
		lock_range(guard, start, end, intent == INTENT_SIEVE, &permit);
	return permit;
}

int guard_insist(struct guard *guard, int64_t start, int64_t end, bool write, struct permit *permit)
{
	*permit = (struct permit){ .may_sieve = true };
	return guard ? lock_range(guard, start, end, write, permit) : 0;
}

void guard_release(struct guard *guard, struct permit permit)
{
	if (permit.locked) {
		give(guard, 0, SIEVING_BYTE + 1);
		pthread_mutex_unlock(&guard->mutex);
	}
}
