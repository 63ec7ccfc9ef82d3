/* Finds out which shards are finished under the list as it is now, and what the others must read.
 *
 * A finished shard stays as long as its own entries are what they were, and it has all of its
 * speakers' utterances. A list that has lost or gained a line is dealt out anew by shard=I/N, so
 * the others are then given their keys. */
#pragma once

#include "gst/tools/merge/shard.h"

typedef struct {
    GPtrArray *finished; /* SpfShard by number, or NULL */
    GPtrArray *parts;    /* by number, the entries that an unfinished one must read; else NULL */
    gboolean by_keys;
    GPtrArray *notes; /* for the user: why a shard that had ended must run again */
} SpfSurvey;

/* Fills a zeroed one. No file changes. */
gboolean spf_survey_shards(SpfSurvey *survey, const SpfShardedJob *job, GError **error);
void spf_survey_clear(SpfSurvey *survey);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(SpfSurvey, spf_survey_clear)

/* The finished shard that ended last, or NULL. */
const SpfShard *spf_survey_latest(const SpfSurvey *survey);
/* Readies the folders of the unfinished shards. */
gboolean spf_survey_prepare(const SpfSurvey *survey, const SpfShardedJob *job, GError **error);
