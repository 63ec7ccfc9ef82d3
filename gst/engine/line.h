/* A line is operations in a row, with their settings. It is the one place where an utterance's
 * seeds, stages and length are worked out, for elements, arrays, batches and surveys alike. Once it
 * is placed it does not change, and any number of threads may use it. */
#pragma once

#include "gst/engine/operation.h"

typedef struct {
    const SpfOperation *operation;
    SpfComputeSettings *settings;
    SpfTraits traits;
    gint64 seed; /* its option of that name */
    GstDebugCategory *log;

    /* Set by spf_line_place(). */
    guint ordinal; /* how many of the same operation come before it, here and upstream */
    SpfBackends backends;
    GRefString *front_end; /* as in SpfRequest */
} SpfStep;

typedef struct {
    SpfStep *steps;
    guint count;
} SpfLine;

SpfLine *spf_line_new(void);
SpfLine *spf_line_ref(SpfLine *line);
void spf_line_unref(SpfLine *line);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(SpfLine, spf_line_unref)

/* Fails if a back end that the settings ask for cannot work. */
gboolean spf_line_append(SpfLine *line, const SpfOperation *operation, gpointer settings,
                         GError **error);
/* Chooses the back ends. `placement` and `upstream` tell what comes before the line, and the line
 * is added to both. `notice` is as for spf_backends_choose(). */
gboolean spf_line_place(SpfLine *line, SpfPlacement *placement, SpfProvenance *upstream,
                        char **notice, GError **error);
/* Appends the steps of a placed line. */
void spf_line_record(const SpfLine *line, SpfProvenance *provenance);
/* Some steps of a placed line, as a line that gives the same bytes as they do in the whole. */
SpfLine *spf_line_slice(const SpfLine *line, guint first, guint count);

/* A placed line of one step, with other settings that leave its back ends as they are. */
SpfLine *spf_line_revise(const SpfLine *line, gpointer settings);

/* If so, a pass for an input of unknown length only tells errors, and must not be fed. */
gboolean spf_line_needs_length(const SpfLine *line);
/* The first step from `first` on with the trait needs_results, or else the number of steps. */
guint spf_line_find_needs_results(const SpfLine *line, guint first);
gboolean spf_line_on_gpu(const SpfLine *line);
gboolean spf_line_output_format(const SpfLine *line, const SpfFormat *input, SpfFormat *output,
                                GError **error);

/* Whether a placed line reads only a window of an utterance, whose length must be known. */
gboolean spf_line_window(const SpfLine *line, const SpfUtterance *utterance,
                         const SpfFormat *format, SpfRange *window);

typedef struct {
    const SpfUtterance *utterance;
    const SpfFormat *format;
    guint variant; /* of a line with one step that has variants */
    gboolean live;
    gboolean length_only;  /* as in SpfRequest */
    const double *history; /* as in SpfRequest */
} SpfLineInput;

/* What a line will make of an utterance. */
typedef struct {
    SpfUtterance *utterance; /* with its draws, and its length if the input's is known */
    SpfFormat format;
    SpfPass *pass; /* it must not outlive the line */
    double time_scale;
} SpfPrepared;

void spf_prepared_clear(SpfPrepared *prepared);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(SpfPrepared, spf_prepared_clear)

/* Needs no data. The utterance is set even on error, and an input that is skipped gets nothing
 * else. */
gboolean spf_line_prepare(const SpfLine *line, SpfLineInput input, SpfPrepared *prepared,
                          GError **error);
