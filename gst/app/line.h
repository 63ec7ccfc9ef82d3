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
};

SpeechfeatLine *spf_app_line_ref(SpeechfeatLine *line);

/* Fails, with the remedy, if an utterance's output depends on others. */
gboolean spf_app_line_check_independent(const SpeechfeatLine *line, GError **error);
