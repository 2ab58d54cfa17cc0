// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "engine/verbs/adapters.h"

#include <errno.h>
#include <stdlib.h>

#include "engine/verbs/gids.h"

uint32_t adapter_port_mtu(const struct adapter_port *port)
{
	return 128U << port->attributes.active_mtu;
}

static uint32_t by_bit(const uint32_t *values, size_t count, uint8_t bit)
{
	return bit && (size_t)__builtin_ctz(bit) < count ? values[__builtin_ctz(bit)] : 0;
}

uint32_t adapter_port_speed(const struct adapter_port *port)
{
	static const uint32_t lanes[] = { 1, 4, 8, 12, 2 };
	static const uint32_t lane_speeds[] = { 2500,  5000,  10000, 10000,
						14000, 25000, 50000, 100000 };

	return by_bit(lanes, ARRAY_SIZE(lanes), port->attributes.active_width) *
	       by_bit(lane_speeds, ARRAY_SIZE(lane_speeds), port->attributes.active_speed);
}

static int count_gid_slots(struct ibv_context *verbs, unsigned int port_count, size_t *slots)
{
	for (unsigned int number = 1; number <= port_count; number++) {
		struct ibv_port_attr attributes;
		int error = ibv_query_port(verbs, (uint8_t)number, &attributes);

		if (error)
			return -error;
		*slots += (size_t)attributes.gid_tbl_len;
	}
	return 0;
}

static int visit_ports(struct ibv_context *verbs, int (*visit)(void *, const struct adapter_port *),
		       void *context)
{
	struct ibv_gid_entry *table, *chosen;
	struct ibv_device_attr device;
	ssize_t count;
	size_t slots = 0;
	int error = -ibv_query_device(verbs, &device);

	if (!error)
		error = count_gid_slots(verbs, device.phys_port_cnt, &slots);
	if (error || !slots)
		return error;
	table = calloc(2 * slots, sizeof(*table));
	if (!table)
		return -ENOMEM;
	chosen = table + slots;
	count = ibv_query_gid_table(verbs, table, slots, 0);
	error = count < 0 ? (int)count : 0;
	for (unsigned int number = 1; number <= device.phys_port_cnt && !error; number++) {
		struct adapter_port port = { .device = verbs->device,
					     .gids = chosen,
					     .number = (uint8_t)number };

		for (ssize_t i = 0; i < count; i++) {
			if (table[i].port_num == number &&
			    gid_is_preferred(&table[i], table, (size_t)count))
				chosen[port.gid_count++] = table[i];
		}
		error = -ibv_query_port(verbs, port.number, &port.attributes);
		if (!error)
			error = visit(context, &port);
	}
	free(table);
	return error;
}

int adapters_visit(int (*visit)(void *context, const struct adapter_port *port), void *context)
{
	struct ibv_device **devices = ibv_get_device_list(NULL);
	int error = 0;

	if (!devices)
		return errno == ENOMEM ? -ENOMEM : 0;
	for (struct ibv_device **device = devices; *device && !error; device++) {
		struct ibv_context *verbs;

		/* iWARP and usNIC adapters have no standard datagram queue pairs. */
		if ((*device)->transport_type != IBV_TRANSPORT_IB)
			continue;
		/* A container may see devices that it was not given. */
		verbs = ibv_open_device(*device);
		if (!verbs)
			continue;
		error = visit_ports(verbs, visit, context);
		ibv_close_device(verbs);
	}
	ibv_free_device_list(devices);
	return error;
}
