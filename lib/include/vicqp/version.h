/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
#ifndef VICQP_VERSION_H
#define VICQP_VERSION_H

#define VICQP_VERSION_MAJOR 0
#define VICQP_VERSION_MINOR 1
#define VICQP_VERSION_PATCH 0

#endif
