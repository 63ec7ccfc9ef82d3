/* Merges the CMVN statistics of the shards. No speaker is in two of them, and global statistics
 * are added up. */
#pragma once

#include "gst/tools/merge/survey.h"

gboolean spf_merge_statistics(const SpfShardedJob *job, const SpfSurvey *survey, guint output,
                              SpfCommit *commit, GError **error);
