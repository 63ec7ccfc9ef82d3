/* The questions that our elements put to each other. Other elements pass them on. */
#pragma once

#include "gst/engine/options.h"

/* One of our elements upstream. */
typedef struct {
    const char *kind; /* the factory's name */
    SpfSettings *settings;
    const char *backend; /* NULL if it computes nothing */
    gboolean on_gpu;
    gboolean is_corpus;
} SpfAncestor;

/* "What lies upstream?" An array of SpfAncestor, from the source on, valid while those run. */
GArray *spf_query_ancestors(GstPad *sink_pad);
/* The array to append to if the query is that one; else NULL. */
GArray *spf_parse_ancestors_query(GstQuery *query);
void spf_add_ancestor(GArray *ancestors, gpointer element, SpfAncestor ancestor);

/* Whether the source among them reads one of several shards. */
gboolean spf_source_is_shard(const GArray *ancestors);

/* "Where do we resume?" The least list position that anything downstream offers, or 0. */
gint64 spf_query_resume(GstPad *source_pad);
gboolean spf_is_resume_query(GstQuery *query);
/* The handler must then return FALSE, or a tee would not ask its other branches. */
void spf_offer_resume(GstQuery *query, gint64 position);
