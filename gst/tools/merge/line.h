/* The elements that a merged manifest lists. */
#pragma once

#include "gst/tools/merge/survey.h"

/* Those of the latest shard, with the single run's files and the back ends of all shards. At least
 * one shard must be finished. */
SpfProvenance *spf_merged_line(const SpfShardedJob *job, const SpfSurvey *survey, guint output);
