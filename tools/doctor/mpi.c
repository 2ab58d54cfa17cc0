// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* Whether libfabric finds the provider, and whether the MPI on the PATH can use it. */
#include <dlfcn.h>
#include <rdma/fabric.h>
#include <stdio.h>

#include "tools/doctor/examination.h"
#include "tools/libraries.h"

#define LIBFABRIC "libfabric.so.1"
#define SUPPORTED \
	"use Open MPI 4.1 or later built with libfabric, or MPICH 4 or later built with ch4:ofi"

static bool lists_vicqp(void *libfabric)
{
	typeof(fi_getinfo) *getinfo = dlsym(libfabric, "fi_getinfo");
	typeof(fi_freeinfo) *freeinfo = dlsym(libfabric, "fi_freeinfo");
	struct fi_info *list;
	bool is_found = false;

	if (getinfo(FI_VERSION(1, 5), NULL, NULL, FI_PROV_ATTR_ONLY, NULL, &list))
		return false;
	for (const struct fi_info *each = list; each; each = each->next)
		is_found |= !strcmp(each->fabric_attr->prov_name, "vicqp");
	freeinfo(list);
	return is_found;
}

void examine_provider(const struct examination *examination)
{
	void *libfabric;
	struct text why;

	text_init(&why);
	if (point_to_provider(&why)) {
		finding_add(examination, VERDICT_PROBLEM,
			    "install vicqp-provider, or run make install, on this host", "%s",
			    why.bytes);
		return;
	}
	setenv("FI_PROVIDER", "vicqp", 1);
	/* The other commands must run where there is no libfabric. */
	libfabric = dlopen(LIBFABRIC, RTLD_NOW);
	if (!libfabric)
		finding_add(examination, VERDICT_WARNING,
			    "install libfabric, unless your MPI brings its own", "%s", dlerror());
	else if (lists_vicqp(libfabric))
		finding_add(examination, VERDICT_OK, NULL, "libfabric finds it in %s",
			    getenv("FI_PROVIDER_PATH"));
	else
		finding_add(
			examination, VERDICT_PROBLEM,
			"FI_LOG_LEVEL=warn vicqp doctor shows why; libfabric must be 1.17 or later, and able to load providers",
			"libfabric does not accept the one in %s", getenv("FI_PROVIDER_PATH"));
}

/* Gives what follows @mark in the first line of @command's output that has it. */
static bool ask(const char *command, const char *mark, struct text *rest)
{
	/* NOLINTNEXTLINE(cert-env33-c): the commands are constants. */
	FILE *output = popen(command, "re");
	bool is_found = false;
	char line[1024];

	if (!output)
		return false;
	while (fgets(line, sizeof(line), output)) {
		const char *found = is_found ? NULL : strstr(line, mark);

		if (!found)
			continue;
		found += strlen(mark) + strspn(found + strlen(mark), SPACES);
		text_init(rest);
		text_add(rest, "%.*s", (int)strcspn(found, "\n"), found);
		is_found = true;
	}
	pclose(output);
	return is_found;
}

static void examine_open_mpi(const struct examination *examination, const char *version)
{
	struct text unused;

	if (strverscmp(version, "4.1") < 0)
		finding_add(examination, VERDICT_PROBLEM, SUPPORTED, "Open MPI %s is too old",
			    version);
	else if (!ask("OMPI_MCA_mtl=ofi ompi_info --parsable 2>/dev/null", "mca:mtl:ofi:", &unused))
		finding_add(examination, VERDICT_PROBLEM, SUPPORTED,
			    "Open MPI %s was built without libfabric", version);
	else
		finding_add(examination, VERDICT_OK, NULL, "Open MPI %s can use vicqp", version);
}

static void examine_mpich(const struct examination *examination, const char *version)
{
	struct text device;

	if (strverscmp(version, "4") < 0)
		finding_add(examination, VERDICT_PROBLEM, SUPPORTED, "MPICH %s is too old",
			    version);
	else if (ask("mpichversion 2>/dev/null", "Device:", &device) &&
		 !strstr(device.bytes, "ofi"))
		finding_add(examination, VERDICT_PROBLEM, SUPPORTED,
			    "MPICH %s was built for %s, and would not use vicqp", version,
			    device.bytes);
	else
		finding_add(examination, VERDICT_OK, NULL, "MPICH %s can use vicqp", version);
}

void examine_mpi(const struct examination *examination)
{
	static const char command[] = "mpirun --version 2>/dev/null";
	struct text rest;

	if (ask(command, "(Open MPI)", &rest))
		examine_open_mpi(examination, rest.bytes);
	else if (ask(command, "HYDRA", &rest) && ask(command, "Version:", &rest))
		examine_mpich(examination, rest.bytes);
	else if (ask(command, "", &rest))
		finding_add(examination, VERDICT_WARNING, SUPPORTED,
			    "this one has not been tried: %s", rest.bytes);
	else
		finding_add(examination, VERDICT_WARNING, SUPPORTED,
			    "there is no mpirun on the PATH");
}
