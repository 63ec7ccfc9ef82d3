/* The finished archives of shards as one storage. It takes no matrices: a ledger accounts for their
 * records, and its commit gives each archive its name. feats.ark stands for feats.1.ark and so on.
 */
#pragma once

#include "gst/store/storage.h"

/* The file that the archive of a shard, from 0, becomes. */
char *spf_merged_archive(const char *location, guint shard);
/* Where the shard leaves it until the merge. */
char *spf_unmerged_archive(const char *location, guint shard);

/* A shard for which `has_run` is FALSE gets an empty archive. The journal lies at `stem`. */
SpfStorage *spf_joined_storage_new(const char *location, const char *stem, const gboolean *has_run,
                                   guint shards);
/* What stands for an offset in a shard's archive. */
gint64 spf_joined_offset(const SpfStorage *storage, guint shard, gint64 offset);
