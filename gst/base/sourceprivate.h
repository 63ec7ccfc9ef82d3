/* Shared by the two parts of SpfSource: source.c has its life cycle and its loading, and
 * sourcestream.c what it sends. */
#pragma once

#include "gst/base/source.h"
#include "gst/base/tracker.h"
#include "gst/system/pool.h"

typedef struct {
    GstPad *pad;
    SpfCancel cancel;
    SpfAccess access;

    /* Set from start to stop. */
    SpfSourceSettings *settings;
    SpfList *list;
    gboolean streamed;
    GArray *schedule;
    double *ranks;      /* for each scheduled entry, by its number; NULL in list order */
    const char *digest; /* under the object lock */
    SpfQueue *queue;
} SpfSourcePrivate;

SpfSourcePrivate *spf_source_private(gpointer source);

typedef GstFlowReturn (*SpfItemFunc)(SpfSource *self, SpfItem *item, gpointer data);

/* Loads the schedule from a position on, and passes the items to `func` in order, for as long as it
 * returns GST_FLOW_OK. The result is GST_FLOW_FLUSHING if the source is cancelled. */
GstFlowReturn spf_source_each(SpfSource *self, guint position, gboolean shape_only,
                              SpfItemFunc func, gpointer data);
/* Applies the order, which may take reading every header. */
GstFlowReturn spf_source_sort(SpfSource *self);
SpfUtterance *spf_source_describe(SpfSource *self, const SpfItem *item);
void spf_source_clear_item(SpfSource *self, SpfItem *item);

/* The pad's task. It sends the whole corpus, and pauses. */
void spf_source_run(gpointer source);
