/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* What the provider offers, and the test of a program's wishes against that. */
#ifndef VICQP_FABRIC_PROVIDER_H
#define VICQP_FABRIC_PROVIDER_H

#include <rdma/fabric.h>

#include "msg/port.h"

#define PROVIDER_NAME "vicqp"
#define INJECT_LIMIT PORT_EAGER_LIMIT

#define MESSAGE_CAPS (FI_MSG | FI_TAGGED)
#define MEMORY_CAPS (FI_RMA | FI_ATOMIC)

/* Those that may be an endpoint's defaults. */
#define SEND_FLAGS                                                               \
	(FI_COMPLETION | FI_INJECT | FI_INJECT_COMPLETE | FI_TRANSMIT_COMPLETE | \
	 FI_DELIVERY_COMPLETE | FI_MATCH_COMPLETE)
#define RECEIVE_FLAGS (FI_COMPLETION | FI_MULTI_RECV)
/* Those that a send or a remote access may be given. */
#define SEND_CALL_FLAGS (SEND_FLAGS | FI_REMOTE_CQ_DATA | FI_MORE)

/* The port has one space of tags. The top bit sets untagged messages apart. */
#define UNTAGGED (UINT64_C(1) << 63)
#define TAG_BITS (UNTAGGED - 1)

static inline uint64_t tag_kind(uint64_t tag)
{
	return tag == UNTAGGED ? FI_MSG : FI_TAGGED;
}

/* The capabilities of an endpoint that was asked for @wanted, with all that those imply. */
uint64_t provider_caps(uint64_t wanted);
/* Whether all that @hints asks for works. FI_LOG_LEVEL=info shows what does not. */
bool provider_satisfies(const struct fi_info *hints);

#endif
