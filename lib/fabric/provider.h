/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* What the provider offers, and the test of a program's wishes against that. */
#ifndef VICQP_FABRIC_PROVIDER_H
#define VICQP_FABRIC_PROVIDER_H

#include <rdma/fabric.h>

#include "base/compiler.h"

#define PROVIDER_NAME "vicqp"
#define INJECT_SIZE 8192

/*
 * A send completes when its buffer is free, or on request when it is matched. The levels between
 * are refused: waiting for the match in their place could deadlock a correct program.
 */
#define SEND_FLAGS (FI_COMPLETION | FI_INJECT | FI_INJECT_COMPLETE | FI_MATCH_COMPLETE)
#define RECEIVE_FLAGS FI_COMPLETION

/* Whether all that @hints asks for works. FI_LOG_LEVEL=info shows what does not. */
bool provider_satisfies(const struct fi_info *hints);

#endif
