/* What a finished shard has left. */
#pragma once

#include "gst/store/manifestread.h"
#include "gst/tools/merge/job.h"

typedef struct {
    guint number;                 /* from 0 */
    gint64 time;                  /* at which it ended, in nanoseconds */
    GArray *part;                 /* the entries that it has read, in list order */
    GArray *ranks;                /* of each of those, by which its run sorted them */
    gboolean has_other_keys;      /* which the list no longer has */
    SpfStoredManifest *manifests; /* by output; zeros for statistics */
    guint outputs;
} SpfShard;

/* Fails if any of its files is missing or damaged. */
SpfShard *spf_shard_load(const SpfShardedJob *job, guint number, GError **error);
/* It may be NULL. */
void spf_shard_free(SpfShard *shard);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(SpfShard, spf_shard_free)

/* The digest that its source had of the list. */
const char *spf_shard_list_digest(const SpfShard *shard);
/* The first setting in which two shards have made different outputs, or NULL. */
char *spf_shard_difference(const SpfShardedJob *job, const SpfShard *a, const SpfShard *b);
/* The records of one of its writers. */
gboolean spf_shard_replay(const SpfShardedJob *job, const SpfShard *shard, guint output,
                          SpfRecordFunc func, gpointer data, GError **error);
