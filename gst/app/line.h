/* A line as speechfeat.h offers it: the engine's line, and what it takes to run other projects'
 * elements with it. */
#pragma once

#include "gst/app/speechfeat.h"
#include "gst/engine/line.h"

struct SpeechfeatLine {
    SpfLine *steps; /* our own elements, placed */
    char *description;
    gboolean needs_pipeline; /* it names another project's element that does something */
    const char *foreign;     /* the first of those that may change the data; interned */
    char *dependence;        /* "cmvn mode=speaker" */
    const char *remedy;
    GPtrArray *prefixes; /* for each variant, what goes before its key; [""] without expand */
    GArray *filters;     /* an SpfCapsFilter for each capsfilter */
};

typedef struct {
    guint place; /* the number of steps before it */
    GstCaps *caps;
} SpfCapsFilter;

SpeechfeatLine *spf_app_line_ref(SpeechfeatLine *line);

/* Whether it has expand=true, which renames utterances and may multiply them. */
gboolean spf_app_line_expands(const SpeechfeatLine *line);
/* What a card cannot do of it, such as "add-pitch", or NULL. */
const char *spf_app_line_cpu_only(const SpeechfeatLine *line);
/* Fails if it gives several outputs for one input. */
gboolean spf_app_line_check_single(const SpeechfeatLine *line, GError **error);
/* Fails if a capsfilter of the line would not let this input through. */
gboolean spf_app_line_check_caps(const SpeechfeatLine *line, const SpfFormat *input,
                                 GError **error);
/* Fails, with the remedy, if an utterance's output depends on others. */
gboolean spf_app_line_check_independent(const SpeechfeatLine *line, GError **error);
