// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* The limits that a host sets on socket buffers and on locked memory. */
#include <sys/resource.h>

#include "engine/udp.h"
#include "engine/verbs/queue.h"
#include "tools/doctor/examination.h"

/* The limit that older systems and many containers have. */
#define SMALL_LOCKED_LIMIT (64U << 10)

void examine_socket_buffers(const struct examination *examination)
{
	struct udp_engine udp = { 0 };
	uint32_t granted;
	struct text why;

	text_init(&why);
	if (udp_init(&udp, examination->settings.port_range, &why)) {
		finding_add(examination, VERDICT_PROBLEM,
			    "allow this user UDP sockets, or widen VICQP_PORT_RANGE", "%s",
			    why.bytes);
		return;
	}
	/* The kernel reports twice what it was asked for. */
	granted = udp.receive_buffer / 2;
	udp_destroy(&udp);
	if (granted < SOCKET_BUFFER_WANTED)
		finding_add(
			examination, VERDICT_WARNING,
			"run sysctl -w net.core.rmem_max=4194304 net.core.wmem_max=4194304, and keep that in /etc/sysctl.d",
			"they are capped at %u KiB, which slows large messages on the socket engine",
			granted >> 10);
	else
		finding_add(examination, VERDICT_OK, NULL, "%u KiB are allowed", granted >> 10);
}

static int add_need(void *need, const struct adapter_port *port)
{
	if (port->attributes.state == IBV_PORT_ACTIVE)
		*(uint64_t *)need += queue_locked_size(port);
	return 0;
}

void examine_locked_memory(const struct examination *examination)
{
	bool uses_verbs = !strcmp(examination->settings.engine, "verbs");
	struct rlimit limit;
	uint64_t need = 0;

	adapters_visit(add_need, &need);
	getrlimit(RLIMIT_MEMLOCK, &limit);
	if (limit.rlim_cur < need)
		finding_add(
			examination, uses_verbs ? VERDICT_PROBLEM : VERDICT_WARNING,
			"raise memlock in /etc/security/limits.conf, LimitMEMLOCK for slurmd, or the container's --ulimit",
			"the limit is %ju KiB, and the verbs engine needs %ju KiB",
			(uintmax_t)limit.rlim_cur >> 10, (uintmax_t)need >> 10);
	else if (limit.rlim_cur <= SMALL_LOCKED_LIMIT)
		finding_add(
			examination, VERDICT_OK, NULL,
			"the limit is only %ju KiB, but the module and the socket engine lock none",
			(uintmax_t)limit.rlim_cur >> 10);
	else
		finding_add(examination, VERDICT_OK, NULL, "the limit is high enough");
}
