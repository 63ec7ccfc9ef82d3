/* data-dir=DIR: a Kaldi data directory of the utterances that were written. Every file that Kaldi's
 * validate_data_dir.sh looks at is written to fit them, or removed. docs/storing.md lists them. */
#pragma once

#include "gst/store/inputlists.h"
#include "gst/store/storage.h"

typedef struct SpfDataDir SpfDataDir;

/* The archive of a directory for which no other is named. */
char *spf_data_dir_archive(const char *folder);
/* The files of its statistics. Unlike its lists, they cannot also be inputs of the run. */
GStrv spf_data_dir_statistics(const char *folder);
/* Fails if another output would be one of the directory's own files. */
gboolean spf_data_dir_check_output(const char *folder, const char *path, GError **error);

/* Makes the folder and locks it. Nothing in it changes. */
SpfDataDir *spf_data_dir_open(const char *folder, gboolean keep_keys, GError **error);
void spf_data_dir_free(SpfDataDir *directory);

/* Fails if the directory is the input's own, and the run would not give all of it back. */
gboolean spf_data_dir_check_input(const SpfDataDir *directory, const SpfInputLists *lists,
                                  GError **error);
/* Hands the files to the commit. The storage must have been flushed. Adds texts to `warnings`. */
gboolean spf_data_dir_stage(SpfDataDir *directory, SpfJournal *journal, SpfStorage *storage,
                            const SpfInputLists *lists, SpfCommit *commit, GPtrArray *warnings,
                            GError **error);
