/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* The doctor's checks of one host. Each adds its findings to a JSON array. */
#ifndef VICQP_TOOLS_DOCTOR_EXAMINATION_H
#define VICQP_TOOLS_DOCTOR_EXAMINATION_H

#include "base/settings.h"
#include "tools/output.h"

enum verdict {
	VERDICT_OK,
	VERDICT_WARNING, /* jobs run, but slower than they could, or some kinds do not */
	VERDICT_PROBLEM,
};

struct examination {
	json_t *findings;
	const char *check; /* the name of the one in progress */
	struct settings settings;
};

/* @remedy is NULL for what is well. */
PRINTF(4, 5)
void finding_add(const struct examination *examination, enum verdict verdict, const char *remedy,
		 const char *format, ...);
/* Whether a line of the file contains @text. */
bool file_mentions(const char *path, const char *text);

void examine_module(const struct examination *examination);
void examine_network(const struct examination *examination);
void examine_firewall(const struct examination *examination);
void examine_socket_buffers(const struct examination *examination);
void examine_locked_memory(const struct examination *examination);
void examine_provider(const struct examination *examination);
void examine_mpi(const struct examination *examination);

#endif
