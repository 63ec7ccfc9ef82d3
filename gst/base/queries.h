/* The questions that our elements put to each other. Other elements pass them on. */
#pragma once

#include "gst/engine/backends.h"

#include <gst/gst.h>

/* "What lies upstream?" Each of our elements asks on, and then adds what it has to tell. */
typedef struct {
    SpfPlacement placement;
    SpfProvenance *provenance;
} SpfUpstream;

void spf_query_upstream(GstPad *sink_pad, SpfUpstream *upstream);
void spf_upstream_clear(SpfUpstream *upstream);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(SpfUpstream, spf_upstream_clear)
/* The answer to add to if the query is that one; else NULL. */
SpfUpstream *spf_parse_upstream_query(GstQuery *query);

/* "Where do we resume?" The least list position that anything downstream offers, or 0. */
gint64 spf_query_resume(GstPad *source_pad);
gboolean spf_is_resume_query(GstQuery *query);
/* The handler must then return FALSE, or a tee would not ask its other branches. */
void spf_offer_resume(GstQuery *query, gint64 position);

/* "On how many workers would you compute my deferred buffers?" Only the very next element answers,
 * and 0 is for none. */
typedef struct {
    const GstPad *asker;
    int threads;
} SpfWorkersQuery;

int spf_query_workers(GstPad *source_pad);
SpfWorkersQuery *spf_parse_workers_query(GstQuery *query);
