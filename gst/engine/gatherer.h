/* One-pass normalisation. It takes what a filter delivers, holds each buffer until the statistics
 * of its group (speaker, utterance or everything) are complete, and pushes it all on in order. */
#pragma once

#include "gst/base/filter.h"

typedef enum {
    SPF_GROUP_SPEAKER,
    SPF_GROUP_UTTERANCE,
    SPF_GROUP_ALL,
} SpfGrouping;

/* A group is complete. `name` is NULL for SPF_GROUP_ALL. Sets the plan to apply to its buffers. */
typedef gboolean (*SpfGroupFunc)(SpfFilter *filter, const char *name, int dim, const double *stats,
                                 SpfSharedPlan **plan, GError **error);

typedef struct SpfGatherer SpfGatherer;

/* Unless it `applies` the plans, it only gathers, and holds nothing. */
SpfGatherer *spf_gatherer_new(SpfFilter *filter, SpfGrouping grouping, gboolean applies,
                              gint64 max_memory, SpfGroupFunc complete);
void spf_gatherer_free(SpfGatherer *gatherer);

/* The filter's deliver() and gathered(). */
GstFlowReturn spf_gatherer_take(SpfGatherer *gatherer, GstMiniObject *item);
GstFlowReturn spf_gatherer_add(SpfGatherer *gatherer, const SpfUtterance *utterance, int dim,
                               const double *stats);
/* The input has ended well: completes every group, and pushes all that is held. */
GstFlowReturn spf_gatherer_finish(SpfGatherer *gatherer);
