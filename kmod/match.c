// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/*
 * Both hosts must reach the same pairs, also among equally good ones. So the devices are first
 * put in an order that both derive alike, and the same assignment problem is then solved by both.
 */
#include <linux/errno.h>

#include "match.h"

#define MAX_DEVICES VICQP_MAX_MATCH_DEVICES
#define KNOWN_FLAGS (VICQP_MATCH_LEADER | VICQP_MATCH_ROUTED_TOO | VICQP_MATCH_UNPINNED)
#define ADDRESS_BITS 128

/* Each term outweighs the sum of all lesser terms over MAX_DEVICES pairs. */
#define WEIGHT_PAIR (1LL << 52)
#define WEIGHT_SAME_SUBNET (1ULL << 45)
#define WEIGHT_PER_MBPS (1ULL << 15)
#define WEIGHT_WORKS (1ULL << 8)
#define MAX_SPEED 0xffffffU
#define UNKNOWN_SPEED 1000U

#define NO_PAIR 0xffff
#define NO_DEVICE 0xff
#define UNREACHED (1LL << 62)

/* The value is the least term of the weight. */
enum family {
	FAMILY_LINK_LOCAL,
	FAMILY_IPV6,
	FAMILY_IPV4
};

struct match_device {
	const struct vicqp_interface *lowest; /* by address */
	__u64 digest; /* of its eligible pairs, to order devices that have @lowest in common */
	__u8 rank;
};

struct side {
	const struct vicqp_interface *entries;
	unsigned int count;
	unsigned int stride; /* from one entry to the next, in the table */
	unsigned int device_count;
	__u8 device_of[VICQP_MAX_MATCH_ADDRESSES];
	__u8 is_shared[VICQP_MAX_MATCH_ADDRESSES];
	struct match_device devices[MAX_DEVICES];
};

struct column {
	__s64 potential;
	__s64 slack;
	__u8 row; /* that it is assigned to */
	__u8 previous; /* column on the shortest path, or NO_DEVICE at its start */
	__u8 is_visited;
};

/* Rows and columns are devices, by rank. There are no more rows than columns. */
struct solver {
	struct side local;
	struct side remote;
	const struct side *row_side;
	const struct side *column_side;
	struct vicqp_weight *table;
	__s64 row_potentials[MAX_DEVICES];
	struct column columns[MAX_DEVICES];
	__u16 best[]; /* by row and column: where in the table their best pair is, or NO_PAIR */
};

static __u32 lesser(__u32 a, __u32 b)
{
	return a < b ? a : b;
}

static __u32 word(const struct vicqp_ip *ip, unsigned int index)
{
	const __u8 *bytes = (const __u8 *)&ip->words[index];

	return (__u32)bytes[0] << 24 | (__u32)bytes[1] << 16 | (__u32)bytes[2] << 8 | bytes[3];
}

static int compare_addresses(const struct vicqp_interface *a, const struct vicqp_interface *b)
{
	for (unsigned int i = 0; i < 4; i++)
		if (a->address.words[i] != b->address.words[i])
			return word(&a->address, i) < word(&b->address, i) ? -1 : 1;
	return 0;
}

static enum family family_of(const struct vicqp_ip *ip)
{
	if (!ip->words[0] && !ip->words[1] && word(ip, 2) == 0xffff)
		return FAMILY_IPV4;
	return word(ip, 0) >> 22 == 0xfe80 >> 6 ? FAMILY_LINK_LOCAL : FAMILY_IPV6;
}

int vicqp_match_same_subnet(const struct vicqp_interface *a, const struct vicqp_interface *b)
{
	int bits = a->prefix > b->prefix ? a->prefix : b->prefix;

	for (unsigned int i = 0; i < 4 && bits > 0; i++, bits -= 32)
		if ((word(&a->address, i) ^ word(&b->address, i)) >> (32 - lesser(bits, 32)))
			return 0;
	return family_of(&a->address) == family_of(&b->address);
}

struct vicqp_path vicqp_match_path(const struct vicqp_interface *local,
				   const struct vicqp_ip *remote, __be16 port, unsigned int flags)
{
	struct vicqp_path path = { .local = local->address, .remote = *remote, .port = port };

	if (!(flags & VICQP_MATCH_UNPINNED) || family_of(remote) == FAMILY_LINK_LOCAL)
		path.ifindex = local->ifindex;
	return path;
}

static int group_devices(struct side *side, const struct vicqp_interface *entries,
			 unsigned int count, unsigned int stride)
{
	if (count > VICQP_MAX_MATCH_ADDRESSES)
		return -EINVAL;
	side->entries = entries;
	side->count = count;
	side->stride = stride;
	side->device_count = 0;
	for (unsigned int i = 0; i < count; i++) {
		const struct vicqp_interface *entry = &entries[i];
		unsigned int device = 0;

		while (device < side->device_count &&
		       side->devices[device].lowest->ifindex != entry->ifindex)
			device++;
		if (device == MAX_DEVICES || entry->prefix > ADDRESS_BITS || entry->reserved)
			return -EINVAL;
		if (device == side->device_count)
			side->devices[side->device_count++] =
				(struct match_device){ .lowest = entry };
		else if (compare_addresses(entry, side->devices[device].lowest) < 0)
			side->devices[device].lowest = entry;
		side->device_of[i] = device;
		side->is_shared[i] = 0;
	}
	return 0;
}

static void mark_shared(struct side *local, struct side *remote)
{
	for (unsigned int l = 0; l < local->count; l++) {
		for (unsigned int r = 0; r < remote->count; r++) {
			if (compare_addresses(&local->entries[l], &remote->entries[r]))
				continue;
			local->is_shared[l] = 1;
			remote->is_shared[r] = 1;
		}
	}
}

static __u32 speed_of(const struct vicqp_interface *entry)
{
	return entry->speed ? lesser(entry->speed, MAX_SPEED) : UNKNOWN_SPEED;
}

static struct vicqp_weight weigh(const struct solver *solver, unsigned int l, unsigned int r,
				 __u8 verdict)
{
	const struct vicqp_interface *local = &solver->local.entries[l];
	const struct vicqp_interface *remote = &solver->remote.entries[r];
	const enum family family = family_of(&local->address);
	struct vicqp_weight pair = { .verdict = verdict };

	if (family != family_of(&remote->address))
		pair.verdict = VICQP_VERDICT_OTHER_FAMILY;
	else if (solver->local.is_shared[l] || solver->remote.is_shared[r])
		pair.verdict = VICQP_VERDICT_SHARED_ADDRESS;
	else if (!vicqp_match_is_usable(local) || !vicqp_match_is_usable(remote))
		pair.verdict = VICQP_VERDICT_DOWN;
	else if (verdict <= VICQP_VERDICT_WORKS)
		pair.weight = (vicqp_match_same_subnet(local, remote) ? WEIGHT_SAME_SUBNET : 0) +
			      lesser(speed_of(local), speed_of(remote)) * WEIGHT_PER_MBPS +
			      (verdict == VICQP_VERDICT_WORKS ? WEIGHT_WORKS : 0) + family;
	return pair;
}

static int fill_table(struct solver *solver, const struct vicqp_match_problem *problem)
{
	struct vicqp_weight *table = solver->table;
	unsigned int size = 0;
	__u64 terms = 0;

	for (unsigned int l = 0; l < problem->local_count; l++) {
		for (unsigned int r = 0; r < problem->remote_count; r++, size++) {
			__u8 verdict = problem->verdicts ? problem->verdicts[size] : 0;

			if (verdict >= VICQP_VERDICT_COUNT)
				return -EINVAL;
			table[size] = weigh(solver, l, r, verdict);
			terms |= table[size].weight;
		}
	}
	if (!(terms & WEIGHT_SAME_SUBNET) || (problem->flags & VICQP_MATCH_ROUTED_TOO))
		return 0;
	for (unsigned int i = 0; i < size; i++)
		if (table[i].weight && table[i].weight < WEIGHT_SAME_SUBNET)
			table[i] = (struct vicqp_weight){ .verdict = VICQP_VERDICT_ROUTED };
	return 0;
}

static __u64 digest_address(__u64 digest, const struct vicqp_ip *ip)
{
	for (unsigned int i = 0; i < 4; i++) {
		digest = (digest ^ word(ip, i)) * 0x9e3779b97f4a7c15ULL;
		digest ^= digest >> 32;
	}
	return digest;
}

static int precedes(const struct match_device *a, const struct match_device *b)
{
	int order = compare_addresses(a->lowest, b->lowest);

	if (order)
		return order < 0;
	return a->digest != b->digest ? a->digest < b->digest : a < b;
}

static void rank_devices(struct side *side, const struct side *other,
			 const struct vicqp_weight *table)
{
	if (side->device_count < 2)
		return;
	for (unsigned int i = 0; i < side->count; i++) {
		const __u64 own = digest_address(0, &side->entries[i].address);
		struct match_device *device = &side->devices[side->device_of[i]];

		for (unsigned int j = 0; j < other->count; j++) {
			const __u64 weight = table[i * side->stride + j * other->stride].weight;

			if (weight)
				device->digest +=
					digest_address(own + weight, &other->entries[j].address);
		}
	}
	for (unsigned int i = 0; i < side->device_count; i++)
		for (unsigned int j = 0; j < i; j++)
			side->devices[precedes(&side->devices[i], &side->devices[j]) ? j : i]
				.rank++;
}

static const struct vicqp_interface *entry_at(const struct side *side, unsigned int pair)
{
	return &side->entries[pair / side->stride % side->count];
}

static int is_better(const struct solver *solver, unsigned int pair, unsigned int rival)
{
	const struct side *rows = solver->row_side, *columns = solver->column_side;
	int order;

	if (rival == NO_PAIR)
		return 1;
	if (solver->table[pair].weight != solver->table[rival].weight)
		return solver->table[pair].weight > solver->table[rival].weight;
	order = compare_addresses(entry_at(rows, pair), entry_at(rows, rival));
	if (!order)
		order = compare_addresses(entry_at(columns, pair), entry_at(columns, rival));
	return order < 0;
}

static __u16 *best_pair(struct solver *solver, unsigned int row, unsigned int column)
{
	return &solver->best[row * solver->column_side->device_count + column];
}

static void choose_best_pairs(struct solver *solver)
{
	const struct side *rows = solver->row_side, *columns = solver->column_side;

	for (unsigned int i = 0; i < rows->device_count * columns->device_count; i++)
		solver->best[i] = NO_PAIR;
	for (unsigned int i = 0; i < rows->count; i++) {
		for (unsigned int j = 0; j < columns->count; j++) {
			const unsigned int pair = i * rows->stride + j * columns->stride;
			__u16 *best = best_pair(solver, rows->devices[rows->device_of[i]].rank,
						columns->devices[columns->device_of[j]].rank);

			if (solver->table[pair].weight && is_better(solver, pair, *best))
				*best = pair;
		}
	}
}

/* Devices with no eligible pair may be assigned to each other too, for no gain. */
static __s64 cost(struct solver *solver, unsigned int row, unsigned int column)
{
	const unsigned int pair = *best_pair(solver, row, column);

	return pair == NO_PAIR ? 0 : -(WEIGHT_PAIR + (__s64)solver->table[pair].weight);
}

/* Extends the shortest paths through @row, which @via leads to, and returns the nearest column. */
static unsigned int relax(struct solver *solver, unsigned int row, unsigned int via)
{
	unsigned int nearest = 0;
	__s64 least = UNREACHED;

	for (unsigned int j = 0; j < solver->column_side->device_count; j++) {
		struct column *column = &solver->columns[j];
		__s64 slack;

		if (column->is_visited)
			continue;
		slack = cost(solver, row, j) - solver->row_potentials[row] - column->potential;
		if (slack < column->slack) {
			column->slack = slack;
			column->previous = via;
		}
		if (column->slack < least) {
			least = column->slack;
			nearest = j;
		}
	}
	return nearest;
}

/* One step of the Hungarian method: assigns @new_row along the cheapest augmenting path. */
static void assign(struct solver *solver, unsigned int new_row)
{
	const unsigned int count = solver->column_side->device_count;
	unsigned int row = new_row, last = NO_DEVICE;
	struct column *columns = solver->columns;

	for (unsigned int j = 0; j < count; j++) {
		columns[j].slack = UNREACHED;
		columns[j].is_visited = 0;
	}
	solver->row_potentials[new_row] = 0;
	while (row != NO_DEVICE) {
		__s64 step;

		last = relax(solver, row, last);
		step = columns[last].slack;
		solver->row_potentials[new_row] += step;
		for (unsigned int j = 0; j < count; j++) {
			if (columns[j].is_visited) {
				solver->row_potentials[columns[j].row] += step;
				columns[j].potential -= step;
			} else {
				columns[j].slack -= step;
			}
		}
		columns[last].is_visited = 1;
		row = columns[last].row;
	}
	for (; columns[last].previous != NO_DEVICE; last = columns[last].previous)
		columns[last].row = columns[columns[last].previous].row;
	columns[last].row = new_row;
}

static __u64 weight_of(const struct solver *solver, const struct vicqp_claim *claim)
{
	return solver->table[claim->local * solver->remote.count + claim->remote].weight;
}

static int list_claims(struct solver *solver, struct vicqp_claim *claims)
{
	int count = 0;

	for (unsigned int j = 0; j < solver->column_side->device_count; j++) {
		const unsigned int row = solver->columns[j].row;
		const unsigned int pair = row == NO_DEVICE ? NO_PAIR : *best_pair(solver, row, j);
		struct vicqp_claim claim = { .endpoint = VICQP_NO_ENDPOINT };
		int place = count;

		if (pair == NO_PAIR)
			continue;
		claim.local = pair / solver->remote.count;
		claim.remote = pair % solver->remote.count;
		claim.mtu = lesser(solver->local.entries[claim.local].mtu,
				   solver->remote.entries[claim.remote].mtu);
		for (; place && weight_of(solver, &claims[place - 1]) < weight_of(solver, &claim);
		     place--)
			claims[place] = claims[place - 1];
		claims[place] = claim;
		count++;
	}
	return count;
}

unsigned long vicqp_match_scratch_size(const struct vicqp_match_problem *problem)
{
	return sizeof(struct solver) + sizeof(__u16) * lesser(problem->local_count, MAX_DEVICES) *
					       lesser(problem->remote_count, MAX_DEVICES);
}

int vicqp_match_solve(const struct vicqp_match_problem *problem, void *scratch,
		      struct vicqp_weight *table, struct vicqp_claim *claims)
{
	struct solver *solver = scratch;
	struct side *local = &solver->local, *remote = &solver->remote;
	int local_has_rows = problem->flags & VICQP_MATCH_LEADER;

	solver->table = table;
	if ((problem->flags & ~KNOWN_FLAGS) ||
	    group_devices(local, problem->local, problem->local_count, problem->remote_count) ||
	    group_devices(remote, problem->remote, problem->remote_count, 1))
		return -EINVAL;
	mark_shared(local, remote);
	if (fill_table(solver, problem))
		return -EINVAL;

	rank_devices(local, remote, table);
	rank_devices(remote, local, table);
	if (local->device_count != remote->device_count)
		local_has_rows = local->device_count < remote->device_count;
	solver->row_side = local_has_rows ? local : remote;
	solver->column_side = local_has_rows ? remote : local;
	choose_best_pairs(solver);

	for (unsigned int j = 0; j < solver->column_side->device_count; j++)
		solver->columns[j] = (struct column){ .row = NO_DEVICE };
	for (unsigned int i = 0; i < solver->row_side->device_count; i++)
		assign(solver, i);
	return list_claims(solver, claims);
}
