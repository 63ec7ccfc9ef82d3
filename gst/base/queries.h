/* The questions that our elements put to each other. Other elements pass them on. */
#pragma once

#include "gst/engine/line.h"

#include <gst/gst.h>

/* "What lies upstream?" Each of our elements asks on, and then adds what it has to tell. */
typedef struct {
    SpfPlacement placement;
    SpfProvenance *provenance;
    gboolean with_foreign; /* it also has other projects' elements */
} SpfUpstream;

void spf_query_upstream(GstPad *sink_pad, gboolean with_foreign, SpfUpstream *upstream);
/* Asks on, for an element that has been asked. */
void spf_forward_upstream_query(GstPad *sink_pad, SpfUpstream *upstream);
void spf_upstream_clear(SpfUpstream *upstream);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(SpfUpstream, spf_upstream_clear)
/* The answer to add to if the query is that one; else NULL. */
SpfUpstream *spf_parse_upstream_query(GstQuery *query);

/* "What are the columns of these features?" They are plain values unless our elements know more. */
void spf_query_columns(GstPad *sink_pad, SpfColumns *columns);
/* The answer to change if the query is that one; else NULL. */
SpfColumns *spf_parse_columns_query(GstQuery *query);

/* "Do you read this file?" A source of ours answers it. */
gboolean spf_query_reads(GstElement *element, const char *path);
/* The path if the query is that one; else NULL. */
const char *spf_parse_reads_query(GstQuery *query);

/* "Which back end did I have in the run that is resumed?" `ordinal` counts the elements of this
 * name upstream. The answer is interned, or NULL. */
const char *spf_query_resumed_backend(GstPad *source_pad, const char *element, guint ordinal);
/* Whether the query is that one, and a journal's settings, which may be NULL, have the answer. */
gboolean spf_answer_resumed_backend(GstQuery *query, GStrv settings);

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

/* "Which line takes my buffers?" Only the very next element answers, with a new reference. */
typedef struct {
    const GstPad *asker;
    SpfLine *line;
} SpfLineQuery;

SpfLine *spf_query_line(GstPad *source_pad);
SpfLineQuery *spf_parse_line_query(GstQuery *query);
