/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* An engine, of the kind that VICQP_ENGINE names, and its answers as text. */
#ifndef VICQP_SELFTESTS_ENGINE_PROBE_H
#define VICQP_SELFTESTS_ENGINE_PROBE_H

#include "engine/engine.h"
#include "selftests/kmod/qp.h"

#undef ARRAY_SIZE /* the harness has one too */

struct engine *open_engine(void);
void write_sysctl(const char *name, const char *value);
/* Moves into a new namespace, whose links send nothing of their own accord. */
void quiet_namespace(void);

/* "SOURCE IFINDEX MTU", or the error's name. @local may be NULL. */
const char *route_to(struct engine *engine, const char *remote, const char *local,
		     uint32_t ifindex);
/* The addresses of the running devices, in the engine's order, between spaces. */
const char *ranking(struct engine *engine);
/* All zero if the address is not listed. */
struct vicqp_interface listed(struct engine *engine, const char *address);

#endif
