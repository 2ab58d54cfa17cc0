// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "link/address.h"

#include <errno.h>
#include <stdio.h>
#include <sys/random.h>
#include <sys/stat.h>

#define XXH_INLINE_ALL
#include <xxhash.h>

int identity_create(struct wire_identity *identity)
{
	FILE *file = fopen("/proc/sys/kernel/random/boot_id", "re");
	struct stat namespace;
	char boot_id[36];
	uint64_t host;
	size_t size;

	if (!file)
		return -errno;
	size = fread(boot_id, 1, sizeof(boot_id), file);
	fclose(file);
	if (size != sizeof(boot_id))
		return -EIO;
	*identity = (struct wire_identity){ .version = WIRE_VERSION };
	if (stat("/proc/thread-self/ns/net", &namespace) ||
	    getentropy(identity->connection_id, sizeof(identity->connection_id)))
		return -errno;
	host = htole64(XXH64(boot_id, sizeof(boot_id), namespace.st_ino));
	memcpy(identity->host, &host, sizeof(identity->host));
	return 0;
}

static bool has_device(const struct vicqp_interface *interfaces, uint32_t count, uint32_t ifindex)
{
	while (count && interfaces[count - 1].ifindex != ifindex)
		count--;
	return count;
}

uint32_t address_choose_interfaces(struct vicqp_interface *interfaces, uint32_t count)
{
	struct vicqp_interface firsts[VICQP_MAX_MATCH_DEVICES], others[VICQP_MAX_MATCH_ADDRESSES];
	uint32_t first_count = 0, other_count = 0;
	bool has_global = false;

	for (uint32_t i = 0; i < count; i++)
		has_global |= !ip_is_link_local(&interfaces[i].address);
	for (const struct vicqp_interface *next = interfaces; next < interfaces + count; next++) {
		/* Every stray veth has a link-local address, so those serve only where nothing else
		 * does. */
		if (has_global && ip_is_link_local(&next->address))
			continue;
		if (has_device(firsts, first_count, next->ifindex)) {
			if (other_count < ARRAY_SIZE(others))
				others[other_count++] = *next;
		} else if (first_count < ARRAY_SIZE(firsts)) {
			firsts[first_count++] = *next;
		}
	}
	other_count = min_u32(other_count, VICQP_MAX_MATCH_ADDRESSES - first_count);
	for (uint32_t i = 0; i < first_count + other_count; i++)
		interfaces[i] = i < first_count ? firsts[i] : others[i - first_count];
	return first_count + other_count;
}

static size_t door_size(const struct wire_address *address)
{
	return address->identity.version & WIRE_HAS_DOORS ? DOOR_SIZE : 0;
}

void address_fill(struct wire_address *address, struct engine *engine,
		  const struct vicqp_interface *interfaces, uint32_t count)
{
	struct {
		uint8_t bytes[sizeof(address->candidates)];
		size_t size;
		unsigned int count;
	} v4 = { 0 }, v6 = { 0 }, *list;

	address->identity.version |= engine->ops->describe_door ? WIRE_HAS_DOORS : 0;
	for (uint32_t i = 0; i < count; i++) {
		const struct vicqp_ip *ip = &interfaces[i].address;
		size_t size = ip_is_v4(ip) ? 4 : 16;

		if (v4.size + v6.size + size + door_size(address) > sizeof(address->candidates))
			continue;
		list = ip_is_v4(ip) ? &v4 : &v6;
		memcpy(list->bytes + list->size, (const uint8_t *)(ip + 1) - size, size);
		if (engine->ops->describe_door)
			engine->ops->describe_door(engine, &interfaces[i],
						   list->bytes + list->size + size);
		list->size += size + door_size(address);
		list->count++;
	}
	memcpy(mempcpy(address->candidates, v4.bytes, v4.size), v6.bytes, v6.size);
	address->identity.port = engine->port;
	address->identity.candidate_counts = (uint8_t)(v4.count << 4 | v6.count);
}

int address_check(const struct wire_address *address, const struct wire_address *own)
{
	size_t counts = address->identity.candidate_counts, door = door_size(address);

	if ((address->identity.version & ~WIRE_HAS_DOORS) != WIRE_VERSION ||
	    !address->identity.port ||
	    (counts >> 4) * (4 + door) + (counts & 15) * (16 + door) > sizeof(address->candidates))
		return -EINVAL;
	return door == door_size(own) ? 0 : -EPROTONOSUPPORT;
}

unsigned int address_candidates(const struct wire_address *address, struct engine *learner,
				struct vicqp_ip candidates[MAX_CANDIDATES])
{
	unsigned int v4_count = address->identity.candidate_counts >> 4;
	unsigned int count = v4_count + (address->identity.candidate_counts & 15);
	const uint8_t *next = address->candidates;

	for (unsigned int i = 0; i < count; i++) {
		size_t size = i < v4_count ? 4 : 16;

		candidates[i] = ip_from_v4(0);
		memcpy((uint8_t *)&candidates[i + 1] - size, next, size);
		if (learner && door_size(address))
			learner->ops->learn_door(learner, &candidates[i], address->identity.port,
						 next + size);
		next += size + door_size(address);
	}
	return count;
}
