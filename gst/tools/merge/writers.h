/* Merges the shards of one writer: their records pass through a ledger, in the order of a single
 * run, so every list, the manifest and a data directory are made as that run makes them. */
#pragma once

#include "gst/tools/merge/survey.h"

/* Opens the writer's files and closes them again, to learn now what would stop the merge. */
gboolean spf_check_writer(const SpfShardedJob *job, guint output, GError **error);
/* Hands the files to the commit, and returns "12 utterances, skipped 3". */
char *spf_merge_writer(const SpfShardedJob *job, const SpfSurvey *survey, guint output,
                       SpfCommit *commit, GPtrArray *warnings, GError **error);
