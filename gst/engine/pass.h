/* The kernels that one element applies to one utterance, and the input that each still needs.
 * Feeding a chain in any pieces gives the same bytes as feeding it whole. */
#pragma once

#include "gst/engine/dataformat.h"

/* A counted SpfPlan. */
typedef GBytes SpfSharedPlan;

/* Takes over a plan. For NULL, it sets a settings error from `cause` and returns NULL. */
SpfSharedPlan *spf_plan_share(SpfPlan *plan, const SpfKernelError *cause, GError **error);
#define spf_plan_of(shared) ((const SpfPlan *)g_bytes_get_data(shared, NULL))

/* What a plan that depends on the whole utterance is made from. */
typedef struct {
    gconstpointer settings;
    const double *stats; /* the state of the last statistics kernel before it, or NULL */
    int dim;
    gint64 rows;
    guint64 seed;
} SpfWholeInput;

/* Runs on any thread. The plan must give one row of the same width for each input row. */
typedef SpfPlan *(*SpfDeriveFunc)(const SpfWholeInput *input, SpfKernelError *error);

typedef struct SpfChain SpfChain;

SpfChain *spf_chain_new(const SpfFormat *input, guint64 seed);
void spf_chain_free(SpfChain *chain);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(SpfChain, spf_chain_free)

/* Which channel of the input is read: an index or SPF_DOWNMIX. */
void spf_chain_set_channel(SpfChain *chain, int channel);
/* A statistics kernel passes its input on. */
void spf_chain_add(SpfChain *chain, SpfSharedPlan *plan);
/* The same for a new plan, which may be NULL, as for spf_plan_share(). */
gboolean spf_chain_take(SpfChain *chain, SpfPlan *plan, const SpfKernelError *cause,
                        GError **error);
/* Adds a stage that waits for the utterance's end. `settings` must outlive the chain. */
void spf_chain_add_derived(SpfChain *chain, SpfDeriveFunc derive, gconstpointer settings);

gboolean spf_chain_waits_for_end(const SpfChain *chain);
gint64 spf_chain_length(const SpfChain *chain, gint64 input_length);
/* How many inputs an output waits for, beyond its own position. */
gint64 spf_chain_delay(const SpfChain *chain);
/* The state of the last statistics kernel, or NULL. */
const double *spf_chain_stats(const SpfChain *chain);
/* Whether it has read NaN or infinity as 0. */
gboolean spf_chain_saw_damage(const SpfChain *chain);

typedef struct {
    SpfChain *chain;
    GstBuffer *buffer;  /* owned, or NULL: the input, and afterwards the output */
    gboolean ends;      /* no more input follows */
    gboolean to_device; /* the output may stay on the device */
    float
        *destination; /* NULL, or room on the host that the last stage fills instead of a buffer */
} SpfFeed;

/* Feeds any number of chains, with one call of the back end for each stage. */
gboolean spf_chains_feed(SpfBackend *backend, SpfFeed *const *feeds, guint count, GError **error);
