/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* The tests run as root of their namespace, whom the modes of files do not bind. */
#ifndef VICQP_SELFTESTS_IO_PERMISSIONS_H
#define VICQP_SELFTESTS_IO_PERMISSIONS_H

#include <stdbool.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <linux/capability.h>

/* Makes them bind the calling thread from now on. Says whether it could. */
static inline bool obey_permissions(void)
{
	struct __user_cap_header_struct header = { .version = _LINUX_CAPABILITY_VERSION_3 };
	struct __user_cap_data_struct sets[_LINUX_CAPABILITY_U32S_3];

	if (syscall(SYS_capget, &header, sets))
		return false;
	sets[0].effective &= ~(CAP_TO_MASK(CAP_DAC_OVERRIDE) | CAP_TO_MASK(CAP_DAC_READ_SEARCH));
	return !syscall(SYS_capset, &header, sets);
}

#endif
