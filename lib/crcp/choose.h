/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* The components, and the choice among them. The provider has this part of CRCP too. */
#ifndef VICQP_CRCP_CHOOSE_H
#define VICQP_CRCP_CHOOSE_H

#include "msg/hooks.h"

#define MOST_REGISTERED 16

extern const struct vicqp_crcp_component bookmark_component;
extern const struct vicqp_crcp_component trace_component;
extern const char *const crcp_op_names[VICQP_CRCP_OPS];

hooks_chooser crcp_choose;

#endif
