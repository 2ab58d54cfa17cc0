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

static bool is_candidate(const struct vicqp_interface *interface)
{
	return (interface->flags & (VICQP_INTERFACE_RUNNING | VICQP_INTERFACE_LOOPBACK)) ==
		       VICQP_INTERFACE_RUNNING &&
	       !ip_is_link_local(&interface->address);
}

void address_fill(struct wire_address *address, __be16 port,
		  const struct vicqp_interface *interfaces, uint32_t count)
{
	const uint8_t *limit = address->candidates + sizeof(address->candidates);
	uint8_t *end = address->candidates;

	address->identity.port = port;
	for (uint32_t i = 0; i < count && end + 4 <= limit; i++) {
		if (is_candidate(&interfaces[i]) && ip_is_v4(&interfaces[i].address)) {
			end = mempcpy(end, &interfaces[i].address.words[3], 4);
			address->identity.candidate_counts += 1 << 4;
		}
	}
	for (uint32_t i = 0; i < count && end + 16 <= limit; i++) {
		if (is_candidate(&interfaces[i]) && !ip_is_v4(&interfaces[i].address)) {
			end = mempcpy(end, &interfaces[i].address, 16);
			address->identity.candidate_counts++;
		}
	}
}

bool address_is_valid(const struct wire_address *address)
{
	size_t counts = address->identity.candidate_counts;

	return address->identity.version == WIRE_VERSION && address->identity.port &&
	       (counts >> 4) * 4 + (counts & 15) * 16 <= sizeof(address->candidates);
}

unsigned int address_candidates(const struct wire_address *address,
				struct vicqp_ip candidates[MAX_CANDIDATES])
{
	unsigned int v4_count = address->identity.candidate_counts >> 4;
	unsigned int count = v4_count + (address->identity.candidate_counts & 15);
	const uint8_t *next = address->candidates;

	for (unsigned int i = 0; i < count; i++) {
		size_t size = i < v4_count ? 4 : 16;

		candidates[i] = ip_from_v4(0);
		memcpy((uint8_t *)&candidates[i + 1] - size, next, size);
		next += size;
	}
	return count;
}
