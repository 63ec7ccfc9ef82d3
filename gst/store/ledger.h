/* Takes the files of one writer from opening, through resuming, to a commit. It accounts
 * for every key in the journal, and makes the side files from that at the end.
 *
 *   OPEN      The journal is locked. Nothing on disk has changed.
 *   BEGUN     The partial output has been cut back to where this run starts, and grows.
 *   STAGED    Everything is complete and synced, and belongs to a commit. */
#pragma once

#include "gst/store/datadir.h"
#include "gst/store/provenance.h"
#include "gst/store/storage.h"
#include "gst/store/table.h"

typedef struct {
    const char *sides[SPF_SIDE_COUNT]; /* paths or write specifiers, or NULL */
    const char *data_dir;              /* or NULL */
    gboolean keep_keys;
    gboolean resume;
    double sync_interval;
} SpfLedgerOptions;

typedef struct {
    SpfStorage *storage;
    SpfRunKind kind;
    GHashTable *keys;  /* every key so far; the writer adds each before it is written */
    gint64 accounted;  /* keys written or skipped by this run */
    gboolean has_data; /* the partial output is worth keeping */

    /*< private >*/
    const SpfLedgerOptions *options;
    gboolean has_begun;
    SpfJournal *journal;
    SpfTable sides[SPF_SIDE_COUNT];
    SpfDataDir *data_dir;
    SpfInputLists *lists;
    SpfProvenance *provenance;
    gint64 written; /* utterances, those of earlier runs too */
    gint64 next_sync;
    char *first_skipped; /* for an error, after which gst-launch-1.0 shows no more warnings */
} SpfLedger;

/* Takes the storage. The options must outlive the ledger. `warning` may be set, even on error. */
SpfLedger *spf_ledger_open(SpfStorage *storage, const SpfLedgerOptions *options,
                           SpfPatience patience, char **warning, GError **error);
/* Keeps a partial output that can be resumed or recovered, and removes any other. */
void spf_ledger_free(SpfLedger *ledger);

/* The "element.name=value" lines of the run that would be resumed, or NULL. */
GStrv spf_ledger_resumed_settings(SpfLedger *ledger);
/* The list position that a run with this provenance could go on from, or 0. */
gboolean spf_ledger_find_resume(SpfLedger *ledger, const SpfProvenance *provenance,
                                gint64 *position, GError **error);
/* Whether its files repeat the lists of the input. If so, it must be given them before it begins.
 */
gboolean spf_ledger_needs_lists(const SpfLedger *ledger);
gboolean spf_ledger_take_lists(SpfLedger *ledger, SpfInputLists *lists, GError **error);
gboolean spf_ledger_begin(SpfLedger *ledger, SpfRunKind kind, SpfProvenance *provenance,
                          gint64 position, GError **error);
/* Notes what became of a key. `checkpoint` is the list position from which a run could be resumed
 * after this one, or 0. */
gboolean spf_ledger_account(SpfLedger *ledger, const SpfRecord *record, gint64 checkpoint,
                            GError **error);
/* Notes the holes so far of a key that is being written, so that a killed capture has them. */
gboolean spf_ledger_draft_holes(SpfLedger *ledger, const SpfRecord *record, GError **error);
/* Completes and syncs the files, and returns a summary for the user. Unless that is NULL for an
 * error, the ledger now belongs to the commit. Adds texts to `warnings`. */
char *spf_ledger_stage(SpfLedger *ledger, gboolean may_be_empty, SpfCommit *commit,
                       GPtrArray *warnings, GError **error);
