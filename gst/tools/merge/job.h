/* A job is the line of a single run, with the work folder of its shards. The line is built, and
 * each of our elements checks its settings, but nothing runs.
 *
 * WORK/I, for shard I from 1, holds:
 *
 *   done             The shard has ended well.
 *   PLACE.PROPERTY   What that property of the element at this place of the line has written.
 *   keys             If it is there, the shard is to read these, and not what shard=I/N gives.
 *   part.LIST.PART   Under the list with the first digest, its part has the second.
 *
 * WORK/no-keys says that a shard could not run by its keys.
 * WORK/merged gets its name in the same commit as the outputs, and holds the summary. */
#pragma once

#include "gst/engine/corpus.h"
#include "gst/engine/writersettings.h"

typedef struct {
    char *place;
    SpfSettings *settings;
    SpfWriterSettings *writer; /* the same; NULL if it writes statistics */
    char *statistics;          /* their location */
    gboolean is_npy, keeps_matrices;
} SpfJobOutput;

typedef struct {
    const char *work;
    guint shards;
    GArray *outputs; /* SpfJobOutput */
    SpfCorpus *corpus;
    char *digest;           /* of its list */
    GHashTable *may_differ; /* the settings that leave an element's output as it is */
} SpfShardedJob;

#define spf_job_output(job, index) (&g_array_index((job)->outputs, SpfJobOutput, index))

/* Takes a job with its work folder and number of shards. Each of `outputs` is PLACE:NAME. */
gboolean spf_job_open(SpfShardedJob *job, char **line, char **outputs, GError **error);
void spf_job_clear(SpfShardedJob *job);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(SpfShardedJob, spf_job_clear)

/* A file in the folder of a shard, from 0. Without a place it has only the name. */
char *spf_job_file(const SpfShardedJob *job, guint shard, const char *place, const char *name);
/* The number of the entry that a key, or the original of a copy, belongs to; or -1. */
gint64 spf_job_find(const SpfShardedJob *job, const char *key);
