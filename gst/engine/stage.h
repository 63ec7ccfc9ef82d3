/* One kernel at work on one utterance. It turns buffers of any size into spans, and keeps the input
 * that later outputs will need. */
#pragma once

#include "gst/engine/history.h"
#include "gst/engine/plans.h"

#include <gst/gst.h>

typedef struct {
    SpfSharedPlan *plan;
    SpfPcm pcm;         /* of the input, if that is audio */
    SpfHistory history; /* its unit_size is that of the input */
    guint64 seed;
    gpointer state;
    GBytes *side;
    gint64 end;        /* statistics leave out the input from this unit on */
    gboolean in_place; /* the output may overwrite the input */

    /*< private >*/
    gint64 produced;
} SpfStage;

void spf_stage_clear(SpfStage *stage);

/* For input that goes on, and is in no buffer. Keeps these units, and fills in the span of the
 * outputs that they complete, but for their place. Once that has run, the stage must be trimmed. */
gboolean spf_stage_take(SpfStage *stage, const void *units, gint64 count, SpfSpan *span,
                        GError **error);
void spf_stage_trim(SpfStage *stage);
/* Asks the cache for what `count` more units will be kept in and computed with. */
void spf_stage_prefetch(const SpfStage *stage, gint64 count);

/* For a whole input that is elsewhere. Fills in the span, but for the places of its input and
 * output, and returns the units that the next stage gets. */
gint64 spf_stage_take_whole(SpfStage *stage, gint64 count, SpfSpan *span);

/* One buffer's way through a stage. */
typedef struct {
    SpfStage *stage;
    SpfBackend *backend;
    GstBuffer *input; /* owned, or NULL */
    gboolean ends;
    gboolean to_device; /* the output may stay on the back end's device */
    gboolean kept;      /* the output is not to be in recycled memory */

    /*< private >*/
    GstMapInfo map;
    GstBuffer *output;
} SpfStageRun;

/* Fills in the span for the back end to run. Its output_count is 0 if there is nothing to do. */
gboolean spf_stage_begin(SpfStageRun *run, SpfSpan *span, GError **error);
/* Follows spf_stage_begin(), even if that has failed. Returns the output, or NULL if it has none.
 */
GstBuffer *spf_stage_end(SpfStageRun *run);
