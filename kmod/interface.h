/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
#ifndef _VICQP_INTERFACE_H
#define _VICQP_INTERFACE_H

#include "uapi/vicqp.h"

int vicqp_interface_query(struct vicqp_interface_query __user *argument);

#endif /* _VICQP_INTERFACE_H */
