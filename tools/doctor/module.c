// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* Why the module is not in use, going back from the device to the build. */
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <sys/ioctl.h>
#include <sys/utsname.h>
#include <unistd.h>

#include "tools/doctor/examination.h"

#define FALLBACK ", so jobs use the slower socket engine"

static bool demands_signatures(void)
{
	return file_mentions("/sys/module/module/parameters/sig_enforce", "Y") ||
	       file_mentions("/sys/kernel/security/lockdown", "[integrity]") ||
	       file_mentions("/sys/kernel/security/lockdown", "[confidentiality]");
}

static void examine_unloaded(const struct examination *examination)
{
	char index[PATH_MAX], headers[PATH_MAX];
	struct utsname kernel;

	uname(&kernel);
	snprintf(index, sizeof(index), "/lib/modules/%s/modules.dep", kernel.release);
	snprintf(headers, sizeof(headers), "/lib/modules/%s/build", kernel.release);
	if (!file_mentions(index, "/vicqp.ko"))
		finding_add(
			examination, VERDICT_WARNING,
			access(headers, F_OK) ?
				"install this kernel's headers, then vicqp-dkms, or run dkms install in a clone; in a container, do that on the host" :
				"install vicqp-dkms or run dkms autoinstall; if the build fails, see /var/lib/dkms/vicqp/*/build/make.log",
			"it is not built for Linux %s" FALLBACK, kernel.release);
	else if (demands_signatures())
		finding_add(
			examination, VERDICT_WARNING,
			"run modprobe vicqp; if its key is rejected, run mokutil --import /var/lib/dkms/mok.pub and reboot",
			"it is built but not loaded, and this kernel takes only signed modules, as under Secure Boot" FALLBACK);
	else
		finding_add(examination, VERDICT_WARNING, "run modprobe vicqp",
			    "it is built but not loaded" FALLBACK);
}

static void examine_device(const struct examination *examination, int device)
{
	struct vicqp_abi abi;

	if (ioctl(device, VICQP_IOC_QUERY_ABI, &abi))
		finding_add(examination, VERDICT_WARNING, "remove it, and load the module again",
			    VICQP_DEVICE_PATH " is not the module's device (%s)" FALLBACK,
			    strerror(errno));
	else if (abi.version != VICQP_ABI_VERSION)
		finding_add(
			examination, VERDICT_WARNING,
			"install the same release of both, then run modprobe -r vicqp && modprobe vicqp",
			"the loaded module has ABI version %u and the library %u" FALLBACK,
			abi.version, VICQP_ABI_VERSION);
	else
		finding_add(examination, VERDICT_OK, NULL, "it is loaded, and open to this user");
}

void examine_module(const struct examination *examination)
{
	int device = open(VICQP_DEVICE_PATH, O_RDWR | O_CLOEXEC), error = errno;

	if (device >= 0) {
		examine_device(examination, device);
		close(device);
	} else if (error == EACCES) {
		finding_add(examination, VERDICT_WARNING,
			    "run chmod 666 " VICQP_DEVICE_PATH
			    ", and look for a udev rule that changes its mode",
			    VICQP_DEVICE_PATH " is closed to this user" FALLBACK);
	} else if (error == EPERM || !access("/sys/module/vicqp", F_OK)) {
		finding_add(examination, VERDICT_WARNING,
			    "pass the device in, as with docker run --device " VICQP_DEVICE_PATH,
			    VICQP_DEVICE_PATH
			    " is missing or forbidden in this container or job (%s)" FALLBACK,
			    strerror(error));
	} else {
		examine_unloaded(examination);
	}
}
