// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* Senders that share one shaped link. Each case prints its figures, all in virtual time. */
#include "selftests/unit/seeded_harness.h"
#include "sim.h"

#define MOST_SENDERS 64

struct experiment {
	unsigned int senders;
	uint64_t rate; /* of the receiver's link; the senders' have 10 Gb/s */
	uint64_t queue_limit;
	uint64_t delay; /* one way */
	double loss;
	uint32_t mtu;
	uint64_t message_size;
};

struct figures {
	double goodput; /* as a share of the link's rate, of which headers take their part */
	double resends; /* as a share of the packets sent */
	double least_share; /* of the slowest sender, where a fair one is 1 */
	uint64_t queue_delay; /* the mean */
};

struct totals {
	uint64_t received[MOST_SENDERS];
	uint64_t sent_packets;
	uint64_t resent_packets;
	struct wire wire;
};

static struct totals add_up(struct stream *const *streams, unsigned int count)
{
	struct totals totals = { .wire = streams[0]->to->host->nics[0]->in };

	for (unsigned int i = 0; i < count; i++) {
		totals.received[i] = stream_bytes(streams[i]);
		totals.sent_packets += streams[i]->from->port->link.counters.sent_packets;
		totals.resent_packets += streams[i]->from->port->link.counters.resent_packets;
	}
	return totals;
}

static struct figures run(struct experiment experiment)
{
	const uint64_t duration = 48 * MIB * 8 * SECOND / experiment.rate;
	struct stream *streams[MOST_SENDERS] = { 0 };
	uint64_t bytes = 0, least = UINT64_MAX;
	struct totals before, after;
	struct figures figures;
	struct node *receiver;

	sim_start();
	sim.mtu = experiment.mtu;
	receiver = node_add(host_add_plain());
	receiver->host->nics[0]->in = (struct wire){ .rate = experiment.rate,
						     .delay = experiment.delay,
						     .queue_limit = experiment.queue_limit,
						     .loss = experiment.loss };
	receiver->host->nics[0]->out.delay = experiment.delay;
	for (unsigned int i = 0; i < experiment.senders; i++)
		streams[i] =
			stream_start(node_add(host_add_plain()), receiver, experiment.message_size);
	sim_run(duration / 4);
	before = add_up(streams, experiment.senders);
	sim_run(duration);
	after = add_up(streams, experiment.senders);
	sim_finish();

	for (unsigned int i = 0; i < experiment.senders; i++) {
		bytes += after.received[i] - before.received[i];
		least = min_u64(least, after.received[i] - before.received[i]);
	}
	figures = (struct figures){
		.goodput = 8.0 * bytes * SECOND / duration / experiment.rate,
		.resends = (double)(after.resent_packets - before.resent_packets) /
			   (after.sent_packets - before.sent_packets),
		.least_share = (double)least * experiment.senders / bytes,
		.queue_delay = (after.wire.total_wait - before.wire.total_wait) /
			       (after.wire.packets - before.wire.packets),
	};
	printf("# %2u senders, %5.0f Mb/s, MTU %u: goodput %.1f%%, resends %.2f%%, least share %.2f, queue %.0f us\n",
	       experiment.senders, (double)experiment.rate / MEGABIT, experiment.mtu,
	       100 * figures.goodput, 100 * figures.resends, figures.least_share,
	       (double)figures.queue_delay / MICROSECOND);
	return figures;
}

static const struct experiment usual = { .senders = 1,
					 .rate = GIGABIT,
					 .queue_limit = 128 * KIB,
					 .delay = 5 * MICROSECOND,
					 .mtu = 1500,
					 .message_size = MIB };

SEEDED_TEST(one_sender_fills_a_link, 1)
{
	struct figures figures = run(usual);

	CHECK(figures.goodput >= 0.9 && figures.resends < 0.02);
}

SEEDED_TEST(eager_messages_fill_a_link, 1)
{
	struct experiment experiment = usual;

	experiment.message_size = 8 * KIB;
	CHECK(run(experiment).goodput >= 0.9);
}

SEEDED_TEST(a_little_loss_does_not_empty_a_link, 1)
{
	struct experiment experiment = usual;

	experiment.loss = 0.01;
	CHECK(run(experiment).goodput >= 0.7);
}

SEEDED_TEST(fifteen_senders_share_a_link, 1)
{
	static const uint64_t rates[] = { GIGABIT, 10 * GIGABIT };
	struct experiment experiment = usual;

	experiment.senders = 15;
	for (size_t i = 0; i < 2 * ARRAY_SIZE(rates); i++) {
		struct figures figures;

		experiment.rate = rates[i / 2];
		experiment.mtu = i % 2 ? 9000 : 1500;
		figures = run(experiment);
		CHECK(figures.goodput >= 0.9 && figures.resends < 0.02 &&
		      figures.least_share > 0.2);
	}
}

TEST_HARNESS_MAIN
