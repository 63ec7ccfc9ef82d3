/* A writer's record of its work. It is what a run resumes from, and what the side files are made
 * from, so that memory does not grow with them. docs/resuming.md has the format. */
#pragma once

#include "gst/store/excerpt.h"
#include "gst/store/holes.h"
#include "gst/store/provenance.h"
#include "gst/system/output.h"

/* What the rows of a matrix are. It is all zeros where an earlier release has not noted it. */
typedef struct {
    int dim;
    double frame_shift; /* seconds */
    char kind[32];      /* may be empty */
} SpfLayout;

/* What became of one key. */
typedef struct {
    const char *key;
    const char *skipped; /* the reason, or NULL if the rest holds */
    const char *speaker;
    gint64 offset, end; /* of its matrix, in its file */
    gint64 rows;
    double duration;
    const char *truncated; /* why a part of its audio is missing, or NULL */
    SpfLayout layout;
    const char *text;      /* the transcript that came with it, which the journal does not keep */
    const SpfHoles *holes; /* may be NULL */
    const SpfExcerpt *excerpt; /* may be NULL */
} SpfRecord;

typedef gboolean (*SpfRecordFunc)(const SpfRecord *record, gpointer data, GError **error);

typedef struct SpfJournal SpfJournal;

/* Opens and locks a journal, leaving what it holds. Without a path it is a temporary one. */
SpfJournal *spf_journal_open(const char *path, GError **error);
void spf_journal_close(SpfJournal *journal, gboolean keep);

typedef enum {
    SPF_RUN_NONE,
    SPF_RUN_CORPUS,
    SPF_RUN_STREAM,
    SPF_RUN_LIVE,
} SpfRunKind;

/* The kind of run that it was written by. */
SpfRunKind spf_journal_kind(SpfJournal *journal);
/* The "element.name=value" lines of that run. */
GStrv spf_journal_settings(SpfJournal *journal);
/* Fails, naming the difference, if the run had another line. */
gboolean spf_journal_matches(SpfJournal *journal, const SpfProvenance *line, GError **error);
/* The last checkpoint whose data can be trusted, and for whose records `intact` holds; or 0. */
gint64 spf_journal_last_checkpoint(SpfJournal *journal, SpfRecordFunc intact, gpointer data);

gboolean spf_journal_restart(SpfJournal *journal, SpfRunKind kind, const SpfProvenance *line,
                             GError **error);
/* Forgets everything after a checkpoint. */
gboolean spf_journal_rewind(SpfJournal *journal, gint64 checkpoint, GError **error);

gboolean spf_journal_add(SpfJournal *journal, const SpfRecord *record, GError **error);
/* Hands the records so far to the operating system. */
gboolean spf_journal_flush(SpfJournal *journal, GError **error);
/* Notes the holes so far of the record that is added next, in case that is never done. */
gboolean spf_journal_draft_holes(SpfJournal *journal, const SpfRecord *record, GError **error);
/* To be called when all the data so far has been written and, if `synced`, has reached the disk. */
gboolean spf_journal_checkpoint(SpfJournal *journal, gint64 position, gboolean synced,
                                GError **error);
/* After a failed sync: only synced checkpoints can be trusted from now on. */
void spf_journal_distrust(SpfJournal *journal);

gboolean spf_journal_replay(SpfJournal *journal, SpfRecordFunc func, gpointer data, GError **error);
/* For the journal of a run that was killed. Its last record may have only a key and holes. */
gboolean spf_journal_salvage(SpfJournal *journal, SpfRecordFunc func, gpointer data,
                             GError **error);
gboolean spf_journal_copy(SpfJournal *journal, SpfOutput *output, GError **error);
/* Replays such a copy. */
gboolean spf_journal_read(const char *path, SpfRecordFunc func, gpointer data, GError **error);
