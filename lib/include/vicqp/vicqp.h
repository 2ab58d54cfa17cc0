/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/*
 * vicqp: messages, remote memory, files and checkpoints for the ranks of a parallel job, over UDP.
 *
 * Calls return 0 or a negative errno, and give -EINVAL for a bad rank, tag or pointer. They may be
 * made from any number of threads at once, so long as no two use the same request or message.
 */
#ifndef VICQP_VICQP_H
#define VICQP_VICQP_H

#include <vicqp/checkpoint.h>
#include <vicqp/coll.h>
#include <vicqp/crcp.h>
#include <vicqp/dss.h>
#include <vicqp/fcoll.h>
#include <vicqp/io.h>
#include <vicqp/job.h>
#include <vicqp/layout.h>
#include <vicqp/msg.h>
#include <vicqp/rma.h>
#include <vicqp/version.h>

#endif
