/* A pass is one utterance's way through a line: a row of stages, each a plan with the input that it
 * still needs. Feeding a pass in any pieces gives the same bytes as feeding it whole. */
#pragma once

#include "gst/engine/backends.h"
#include "gst/engine/dataformat.h"
#include "gst/engine/stage.h"
#include "kernels/cuda/program.h"

/* What a plan is derived from, once all the rows that it applies to have been seen. */
typedef struct {
    gconstpointer settings;
    const char *name;       /* of the utterance or speaker, for messages; may be NULL */
    const double *stats;    /* the state of the operation's last statistics stage, or NULL */
    gpointer data;          /* from spf_pass_set_derive_data() */
    int dim;                /* columns or channels */
    gint64 rows, true_rows; /* units, with and without padding */
    guint64 seed;
    /* Set if the statistics will only be on a card. It takes the way to complete the plan there. */
    SpfDerivation *later;

    char *warning; /* may be set to a new string */
} SpfWholeInput;

/* Runs on any thread. The plan must keep the width and, unless the pass forgets its length, give
 * one unit for each. If it is pointwise, it must be able to write over its input. */
typedef SpfPlan *(*SpfDeriveFunc)(SpfWholeInput *input, SpfKernelError *error);
/* Gets the final state of a derived stage, before its last output leaves. */
typedef void (*SpfConcludeFunc)(gpointer data, gconstpointer state, gsize size);

/* For a stage that waits for the end, if its operation has no option that limits its memory. */
#define SPF_DEFAULT_BACKLOG_BYTES G_MAXINT64

typedef struct SpfPass SpfPass;

/* `length` is -1 if it is not known. `name` is for messages, and may be NULL. */
SpfPass *spf_pass_new(const SpfFormat *input, gint64 length, const char *name);
void spf_pass_free(SpfPass *pass);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(SpfPass, spf_pass_free)

/* Building it. The stages that follow belong to the next operation, and have these back ends and
 * this seed. The back ends must outlive the pass. */
void spf_pass_begin_operation(SpfPass *pass, const SpfBackends *backends, guint64 seed);
/* Which channel of its input the next stage reads: an index or SPF_DOWNMIX. */
void spf_pass_set_channel(SpfPass *pass, int channel);
void spf_pass_add(SpfPass *pass, SpfSharedPlan *plan);
/* The same for a new plan, which may be NULL, as for spf_plan_share(). */
gboolean spf_pass_take(SpfPass *pass, SpfPlan *plan, const SpfKernelError *cause, GError **error);
/* Turns samples into floats, unless they are. */
gboolean spf_pass_add_floats(SpfPass *pass, GError **error);
/* Says that the output so far is padding from this unit on. Later stages keep track of it. */
void spf_pass_set_true_length(SpfPass *pass, gint64 length);
/* Keeps the padding out of the last stage, which gathers statistics. */
void spf_pass_leave_out_padding(SpfPass *pass);
/* Gives the last stage its side input. */
void spf_pass_set_side_input(SpfPass *pass, GBytes *side);
/* Adds a stage that waits for the utterance's end. `settings` must outlive the pass. */
void spf_pass_add_derived(SpfPass *pass, SpfDeriveFunc derive, gconstpointer settings,
                          gint64 max_memory);
/* Gives that stage something of this utterance. `free_data` may be NULL. */
void spf_pass_set_derive_data(SpfPass *pass, gpointer data, GDestroyNotify free_data);
void spf_pass_set_conclusion(SpfPass *pass, SpfConcludeFunc conclude);
/* Says that the length so far depends on the data, and why it may be 0. The text must be static. */
void spf_pass_forget_length(SpfPass *pass, const char *why_empty);
/* Returns a pass, which this one owns, that gets the same input as the next stage. It takes no
 * derived stage. Joining sets its rows to the right of those so far, for as long as both last. If
 * one lasts more than `tolerance` rows longer, there is a warning. */
SpfPass *spf_pass_branch(SpfPass *pass);
void spf_pass_join(SpfPass *pass, SpfPass *branch, gint64 tolerance);
/* Takes a warning for the user. Only the first is kept. */
void spf_pass_warn(SpfPass *pass, char *warning);

/* Whether the next stage is for a card that has no kernel for this plan. */
gboolean spf_pass_declines(const SpfPass *pass, SpfSharedPlan *plan);
/* Of the stages so far: the output's length, or -1; and whether any waits for the end. */
gint64 spf_pass_length(const SpfPass *pass);
gboolean spf_pass_waits_for_end(const SpfPass *pass);
/* The output's length without its padding, or -1 if nothing has padded it. */
gint64 spf_pass_true_length(const SpfPass *pass);
/* How many inputs an output waits for, beyond its own position. */
gint64 spf_pass_delay(const SpfPass *pass);

/* For lockstep.h: the number of its stages, if each only hands its output to the next, on the CPU;
 * else 0. */
guint spf_pass_count_plain_stages(const SpfPass *pass);
SpfStage *spf_pass_stage(SpfPass *pass, guint index);
SpfBackend *spf_pass_cpu(const SpfPass *pass);

/* As given to spf_pass_new(): its name, and whether its input is float samples. */
const char *spf_pass_name(const SpfPass *pass);
gboolean spf_pass_takes_floats(const SpfPass *pass);
/* In place of feeding it: appends an SpfProgramStep for each stage, which lasts as long as the
 * pass. The input's length must be known, and no operation may be cpu_only. */
gboolean spf_pass_list_steps(SpfPass *pass, GArray *steps, GError **error);

/* Of the input so far: the state of the last operation's last statistics stage, or NULL; whether
 * NaN or infinity was read as 0; and the warning, or NULL. */
const double *spf_pass_stats(const SpfPass *pass);
gboolean spf_pass_saw_damage(const SpfPass *pass);
const char *spf_pass_warning(const SpfPass *pass);
/* As given to spf_pass_forget_length(), or NULL. */
const char *spf_pass_why_empty(const SpfPass *pass);

typedef enum {
    SPF_OUTPUT_RECYCLED,  /* in host memory that soon comes back */
    SPF_OUTPUT_KEPT,      /* in host memory of its exact size, for a caller who may keep it */
    SPF_OUTPUT_ON_DEVICE, /* on the card, if it is computed there and there is room */
} SpfOutputPlace;

typedef struct {
    SpfPass *pass;
    GstBuffer *buffer; /* owned, or NULL: the input, and afterwards the output */
    /* No more input follows; and afterwards, no more output. An utterance that came in pieces and
     * had to wait may leave in pieces: feed again, without a buffer, until this stays set.
     */
    gboolean ends;
    SpfOutputPlace place;
} SpfFeed;

/* On the CPU, each feed goes through all its stages while it is in cache. On a card, each kernel
 * runs once for all the feeds. `turn` chooses among several cards. */
gboolean spf_pass_feed(SpfFeed *const *feeds, guint count, guint turn, GError **error);
gboolean spf_pass_feed_one(SpfFeed *feed, GError **error);
