// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* A peer is the outcome of one matching: its table of weights, and the endpoints it claimed. */
#include "match.h"
#include "peer.h"

struct vicqp_peer {
	u64 max_weight;
	u32 pair_count;
	u32 claim_count; /* those that have their endpoint */
	struct vicqp_claim *claims; /* behind the table */
	struct vicqp_weight table[];
};

static struct vicqp_peer *allocate_peer(const struct vicqp_match *request)
{
	const u32 pair_count = request->local_count * request->remote_count;
	const u32 most_claims = min(request->local_count, request->remote_count);
	struct vicqp_peer *peer;

	peer = kvzalloc(struct_size(peer, table, pair_count) + most_claims * sizeof(*peer->claims),
			GFP_KERNEL_ACCOUNT);
	if (!peer)
		return NULL;
	peer->pair_count = pair_count;
	peer->claims = (struct vicqp_claim *)&peer->table[pair_count];
	return peer;
}

static void destroy_peer(struct vicqp_qp *qp, struct vicqp_peer *peer)
{
	for (u32 i = 0; i < peer->claim_count; i++) {
		vicqp_endpoint_get(&qp->endpoints, peer->claims[i].endpoint)->is_claimed = false;
		vicqp_endpoint_remove(&qp->endpoints, peer->claims[i].endpoint);
	}
	kvfree(peer);
}

/* Returns the one allocation that holds the arrays of @problem, and @scratch. */
static void *copy_problem(const struct vicqp_match *request, struct vicqp_match_problem *problem,
			  void **scratch)
{
	const size_t local_size = request->local_count * sizeof(*problem->local);
	const size_t remote_size = request->remote_count * sizeof(*problem->remote);
	const size_t pairs = request->verdicts ? request->local_count * request->remote_count : 0;
	const size_t size = ALIGN(local_size + remote_size + pairs, sizeof(u64));
	void *local, *remote, *verdicts;

	problem->local_count = request->local_count;
	problem->remote_count = request->remote_count;
	problem->flags = request->flags;
	local = kvmalloc(size + vicqp_match_scratch_size(problem), GFP_KERNEL_ACCOUNT);
	if (!local)
		return ERR_PTR(-ENOMEM);
	remote = local + local_size;
	verdicts = remote + remote_size;
	if (copy_from_user(local, u64_to_user_ptr(request->local), local_size) ||
	    copy_from_user(remote, u64_to_user_ptr(request->remote), remote_size) ||
	    copy_from_user(verdicts, u64_to_user_ptr(request->verdicts), pairs)) {
		kvfree(local);
		return ERR_PTR(-EFAULT);
	}
	problem->local = local;
	problem->remote = remote;
	problem->verdicts = pairs ? verdicts : NULL;
	*scratch = local + size;
	return local;
}

static int add_claim(struct vicqp_qp *qp, const struct vicqp_match_problem *problem, __be16 port,
		     struct vicqp_claim *claim)
{
	const struct vicqp_path path =
		vicqp_match_path(&problem->local[claim->local],
				 &problem->remote[claim->remote].address, port, problem->flags);
	const int err = vicqp_endpoint_add(&qp->endpoints, qp->sk, &path, &claim->endpoint);

	if (!err)
		vicqp_endpoint_get(&qp->endpoints, claim->endpoint)->is_claimed = true;
	return err;
}

static int solve_and_claim(struct vicqp_qp *qp, const struct vicqp_match *request,
			   struct vicqp_peer *peer)
{
	struct vicqp_match_problem problem;
	void *memory, *scratch;
	int count, err;

	memory = copy_problem(request, &problem, &scratch);
	if (IS_ERR(memory))
		return PTR_ERR(memory);
	count = vicqp_match_solve(&problem, scratch, peer->table, peer->claims);
	err = min(count, 0);
	while (!err && peer->claim_count < count) {
		err = add_claim(qp, &problem, request->port, &peer->claims[peer->claim_count]);
		if (!err)
			peer->claim_count++;
	}
	kvfree(memory);
	for (u32 i = 0; i < peer->pair_count; i++)
		peer->max_weight = max(peer->max_weight, peer->table[i].weight);
	return err;
}

int vicqp_peer_match(struct vicqp_qp *qp, struct vicqp_match __user *argument)
{
	struct vicqp_match request;
	struct vicqp_peer *peer;
	u32 number;
	int err;

	if (copy_from_user(&request, argument, sizeof(request)))
		return -EFAULT;
	if (!request.port ||
	    max(request.local_count, request.remote_count) > VICQP_MAX_MATCH_ADDRESSES)
		return -EINVAL;
	peer = allocate_peer(&request);
	if (!peer)
		return -ENOMEM;
	err = xa_alloc(&qp->peers, &number, peer, XA_LIMIT(0, VICQP_MAX_PEERS - 1),
		       GFP_KERNEL_ACCOUNT);
	if (err) {
		kvfree(peer);
		return err == -EBUSY ? -ENOSPC : err;
	}
	err = solve_and_claim(qp, &request, peer);
	if (!err && (put_user(number, &argument->peer) ||
		     put_user(peer->claim_count, &argument->claim_count)))
		err = -EFAULT;
	if (err)
		vicqp_peer_release(qp, number);
	return err;
}

int vicqp_peer_read(struct vicqp_qp *qp, unsigned int command,
		    struct vicqp_peer_query __user *argument)
{
	const struct vicqp_peer *peer;
	struct vicqp_peer_query query;
	const void *items;
	size_t item_size;

	if (copy_from_user(&query, argument, sizeof(query)))
		return -EFAULT;
	if (query.reserved)
		return -EINVAL;
	peer = xa_load(&qp->peers, query.peer);
	if (!peer)
		return -ENOENT;
	if (command == VICQP_IOC_READ_TABLE) {
		items = peer->table;
		item_size = sizeof(*peer->table);
		query.count = peer->pair_count;
	} else {
		items = peer->claims;
		item_size = sizeof(*peer->claims);
		query.count = peer->claim_count;
	}
	query.max_weight = peer->max_weight;
	if (copy_to_user(u64_to_user_ptr(query.items), items,
			 min(query.count, query.capacity) * item_size) ||
	    copy_to_user(argument, &query, sizeof(query)))
		return -EFAULT;
	return 0;
}

int vicqp_peer_release(struct vicqp_qp *qp, unsigned long number)
{
	struct vicqp_peer *peer = xa_erase(&qp->peers, number);

	if (!peer)
		return -ENOENT;
	destroy_peer(qp, peer);
	return 0;
}

void vicqp_peers_free(struct vicqp_qp *qp)
{
	struct vicqp_peer *peer;
	unsigned long number;

	xa_for_each(&qp->peers, number, peer) {
		kvfree(peer);
		cond_resched();
	}
	xa_destroy(&qp->peers);
}
