/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
#ifndef _VICQP_PEER_H
#define _VICQP_PEER_H

#include "qp.h"

/* All are called under the file's mutex. */
int vicqp_peer_match(struct vicqp_qp *qp, struct vicqp_match __user *argument);
int vicqp_peer_read(struct vicqp_qp *qp, unsigned int command,
		    struct vicqp_peer_query __user *argument);
int vicqp_peer_release(struct vicqp_qp *qp, unsigned long number);
/* Leaves their endpoints to vicqp_endpoints_free(). */
void vicqp_peers_free(struct vicqp_qp *qp);

#endif /* _VICQP_PEER_H */
