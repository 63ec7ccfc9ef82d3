/* A small table by key, written where a plain path or a Kaldi write specifier says. */
#pragma once

#include "gst/formats/specifier.h"
#include "gst/system/output.h"

typedef struct {
    SpfTarget target;
    SpfOutput *output;
    SpfOutput *scp; /* or NULL */
} SpfTable;

/* Fills a zeroed table, which must be cleared even on error. */
gboolean spf_table_open(SpfTable *table, const char *location, SpfPatience patience,
                        GError **error);
void spf_table_clear(SpfTable *table);

/* Empties it, before the first entry. */
gboolean spf_table_begin(SpfTable *table, GError **error);
/* Starts an entry, whose value the caller then writes to the output. */
gboolean spf_table_add_key(SpfTable *table, const char *key, GError **error);
/* Hands its files to the commit. */
gboolean spf_table_stage(SpfTable *table, SpfOutputRole role, SpfCommit *commit, GError **error);

/* What to do if a table has got no entry. */
typedef struct {
    gboolean is_allowed;       /* as for a shard */
    const char *first_skipped; /* the key and reason of the first utterance that was; or NULL */
} SpfEmptiness;

gboolean spf_table_check_empty(const SpfTable *table, SpfEmptiness emptiness, GError **error);
