#include "gst/store/ledger.h"

#include "gst/formats/arkwrite.h"
#include "gst/formats/mend.h"
#include "gst/store/cuts.h"
#include "gst/store/manifest.h"
#include "gst/system/log.h"

#include <sys/stat.h>
#include <unistd.h>

static gboolean salvage_segment(const SpfRecord *record, gpointer lines, GError **error)
{
    g_autofree char *text = record->excerpt ? spf_excerpt_print(record->excerpt) : NULL;
    if (text && !record->skipped)
        g_string_append_printf(lines, "%s %s\n", record->key, text);
    return TRUE;
}

static gboolean salvage_segments(SpfJournal *journal, const char *capture, GError **error)
{
    g_autoptr(GString) lines = g_string_new(NULL);
    g_autofree char *path = g_strconcat(capture, ".segments", NULL);
    spf_journal_salvage(journal, salvage_segment, lines, NULL);
    return !lines->len || g_file_set_contents(path, lines->str, (gssize)lines->len, error);
}

/* A capture cannot be made again, so one that was killed is never overwritten. */
static gboolean set_capture_aside(SpfLedger *self, char **warning, GError **error)
{
    const char *stem = self->storage->stem;
    g_autofree char *partial = g_strconcat(stem, SPF_PARTIAL_SUFFIX, NULL);
    struct stat status;
    if (spf_journal_kind(self->journal) != SPF_RUN_LIVE || stat(partial, &status) != 0 ||
        !status.st_size)
        return TRUE;

    g_autofree char *name =
        g_strconcat(stem, g_str_has_suffix(stem, "/") ? "" : ".", "recovered", NULL);
    g_autofree char *path = g_strdup(name);
    for (int i = 2; g_file_test(path, G_FILE_TEST_EXISTS); i++) {
        g_free(path);
        path = g_strdup_printf("%s-%d", name, i);
    }
    gboolean intact;
    g_autofree char *holes = g_strconcat(path, ".holes.json", NULL);
    if (!spf_mend_capture(partial, &intact, error) ||
        !spf_manifest_salvage_holes(self->journal, holes, error) ||
        !salvage_segments(self->journal, path, error) || !spf_rename(partial, path, error))
        return FALSE;
    g_free(*warning);
    *warning = g_strdup_printf("an earlier live capture was not finished; it is now '%s'%s", path,
                               intact ? "" : ", and is damaged before its end");
    return TRUE;
}

static gboolean open_journal(SpfLedger *self, char **warning, GError **error)
{
    const char *stem = self->storage->stem;
    if (!stem && self->options->resume)
        return spf_throw(error, SPF_ERROR_SETTINGS,
                         "resume needs a location that is a regular file");
    gboolean completed = FALSE;
    if (stem && !(spf_make_folder_for(stem, error) && spf_commit_recover(stem, &completed, error)))
        return FALSE;
    if (completed)
        *warning = g_strdup_printf("an earlier run was interrupted while it renamed '%s' and its "
                                   "other outputs; that is now done",
                                   self->storage->location);

    g_autofree char *path = stem ? g_strconcat(stem, SPF_JOURNAL_SUFFIX, NULL) : NULL;
    if (completed)
        unlink(path);
    self->journal = spf_journal_open(path, error);
    if (!self->journal)
        return spf_rethrow(error, "cannot write '%s': ", self->storage->location);
    return !stem || set_capture_aside(self, warning, error);
}

gboolean spf_ledger_needs_lists(const SpfLedger *self)
{
    return self->options->data_dir || self->options->sides[SPF_SIDE_CUTS];
}

/* A data directory and cuts name the storage from the root, in lines of text. */
static gboolean check_location(const SpfLedger *self, GError **error)
{
    const SpfStorage *storage = self->storage;
    g_autofree char *path = spf_absolute_path(storage->location);
    if (!storage->stem)
        return spf_throw(error, SPF_ERROR_SETTINGS,
                         "data-dir and cuts need a location that is a regular file");
    if (self->options->data_dir && strpbrk(path, "\r\n"))
        return spf_throw(error, SPF_ERROR_SETTINGS,
                         "feats.scp cannot name '%s', which has a line break", path);
    return !self->options->sides[SPF_SIDE_CUTS] || spf_cuts_check_name(path, error);
}

static gboolean open_data_dir(SpfLedger *self, GError **error)
{
    const char *folder = self->options->data_dir;
    if (!spf_data_dir_check_output(folder, self->storage->location, error))
        return FALSE;
    for (int i = 0; i < SPF_SIDE_COUNT; i++) {
        const SpfTarget *target = &self->sides[i].target;
        if ((target->path && !spf_data_dir_check_output(folder, target->path, error)) ||
            (target->scp && !spf_data_dir_check_output(folder, target->scp, error)))
            return FALSE;
    }
    self->data_dir = spf_data_dir_open(folder, self->options->keep_keys, error);
    return self->data_dir != NULL;
}

static gboolean open_files(SpfLedger *self, SpfPatience patience, char **warning, GError **error)
{
    if ((spf_ledger_needs_lists(self) && !check_location(self, error)) ||
        !open_journal(self, warning, error) ||
        !self->storage->funcs->open(self->storage, patience, error))
        return FALSE;
    for (int i = 0; i < SPF_SIDE_COUNT; i++) {
        const char *location = self->options->sides[i];
        if (location && !spf_table_open(&self->sides[i], location, patience, error))
            return FALSE;
    }
    return !self->options->data_dir || open_data_dir(self, error);
}

SpfLedger *spf_ledger_open(SpfStorage *storage, const SpfLedgerOptions *options,
                           SpfPatience patience, char **warning, GError **error)
{
    SpfLedger *self = g_new0(SpfLedger, 1);
    self->storage = storage;
    self->options = options;
    self->keys = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    if (open_files(self, patience, warning, error))
        return self;
    spf_ledger_free(self);
    return NULL;
}

static gboolean is_worth_keeping(SpfLedger *self)
{
    const SpfRunKind kind = spf_journal_kind(self->journal);
    if (kind != SPF_RUN_CORPUS && kind != SPF_RUN_LIVE)
        return FALSE;
    /* Before this run has begun, the partial output is an earlier run's. */
    return !self->has_begun || self->has_data;
}

static void close_files(SpfLedger *self, SpfCommitState state)
{
    const gboolean keep = state == SPF_COMMIT_DECIDED || is_worth_keeping(self);
    if (state != SPF_COMMIT_DONE)
        spf_info(SPF_LOG_STORE, "'%s' is not finished; its partial output is %s",
                 self->storage->location, keep ? "kept" : "removed");
    /* Once the partial name is free, it may be another job's. */
    self->storage->funcs->close(self->storage, keep || state == SPF_COMMIT_DONE);
    spf_journal_close(self->journal, keep && state != SPF_COMMIT_DONE);
}

static void close_ledger(gpointer ledger, SpfCommitState state)
{
    SpfLedger *self = ledger;
    for (int i = 0; i < SPF_SIDE_COUNT; i++)
        spf_table_clear(&self->sides[i]);
    g_clear_pointer(&self->data_dir, spf_data_dir_free);
    g_clear_pointer(&self->lists, spf_input_lists_free);
    /* The journal is the lock. Without it, the partial output is another job's. */
    if (self->journal)
        close_files(self, state);
    else
        self->storage->funcs->close(self->storage, TRUE);
    g_free(self->storage->location);
    g_free(self->storage->stem);
    g_free(self->storage);
    g_clear_pointer(&self->provenance, g_array_unref);
    g_hash_table_unref(self->keys);
    g_free(self->first_skipped);
    g_free(self);
}

void spf_ledger_free(SpfLedger *self)
{
    close_ledger(self, SPF_COMMIT_OPEN);
}

GStrv spf_ledger_resumed_settings(SpfLedger *self)
{
    if (!self->options->resume || spf_journal_kind(self->journal) != SPF_RUN_CORPUS)
        return NULL;
    return spf_journal_settings(self->journal);
}

static gboolean is_intact(const SpfRecord *record, gpointer data, GError **error)
{
    SpfLedger *ledger = data;
    if (record->skipped)
        return TRUE;
    /* An earlier release has not noted what a data directory and cuts say of the rows. */
    if (spf_ledger_needs_lists(ledger) && !record->layout.dim)
        return FALSE;
    return ledger->storage->funcs->holds(ledger->storage, record);
}

gboolean spf_ledger_find_resume(SpfLedger *self, const SpfProvenance *provenance, gint64 *position,
                                GError **error)
{
    *position = 0;
    if (!self->options->resume)
        return TRUE;
    if (spf_journal_kind(self->journal) != SPF_RUN_CORPUS) {
        spf_info(SPF_LOG_STORE, "'%s' has no unfinished corpus run to resume",
                 self->storage->location);
        return TRUE;
    }
    if (!spf_journal_matches(self->journal, provenance, error))
        return spf_rethrow(error, "cannot resume '%s' (leave out resume=true to start afresh): ",
                           self->storage->location);
    *position = spf_journal_last_checkpoint(self->journal, is_intact, self);
    spf_info(SPF_LOG_STORE, "'%s' can be resumed after %" G_GINT64_FORMAT " utterances",
             self->storage->location, *position);
    return TRUE;
}

typedef struct {
    SpfLedger *ledger;
    gint64 end; /* of the last matrix */
} Recall;

static gboolean recall_record(const SpfRecord *record, gpointer data, GError **error)
{
    Recall *recall = data;
    g_hash_table_add(recall->ledger->keys, g_strdup(record->key));
    if (!record->skipped) {
        recall->ledger->written++;
        recall->end = record->end;
    }
    return TRUE;
}

static void schedule_sync(SpfLedger *self)
{
    self->next_sync =
        g_get_monotonic_time() + (gint64)(self->options->sync_interval * G_USEC_PER_SEC);
}

gboolean spf_ledger_take_lists(SpfLedger *self, SpfInputLists *lists, GError **error)
{
    self->lists = lists;
    return !self->data_dir || spf_data_dir_check_input(self->data_dir, lists, error);
}

gboolean spf_ledger_begin(SpfLedger *self, SpfRunKind kind, SpfProvenance *provenance,
                          gint64 position, GError **error)
{
    Recall recall = {.ledger = self};
    self->provenance = g_array_ref(provenance);
    self->kind = kind;
    self->has_begun = TRUE;
    self->has_data = position > 0;
    schedule_sync(self);
    spf_info(SPF_LOG_STORE, "'%s' begins at list position %" G_GINT64_FORMAT,
             self->storage->location, position);

    if (position > 0) {
        if (!spf_journal_rewind(self->journal, position, error) ||
            !spf_journal_replay(self->journal, recall_record, &recall, error))
            return FALSE;
    } else if (!spf_journal_restart(self->journal, kind, provenance, error)) {
        return FALSE;
    }
    return self->storage->funcs->rewind(self->storage, self->keys, recall.end, error);
}

static gboolean flush(SpfLedger *self, gboolean sync, GError **error)
{
    SpfStorage *storage = self->storage;
    if (!storage->funcs->flush(storage, FALSE, error))
        return FALSE;
    if (!sync || storage->funcs->flush(storage, TRUE, error))
        return TRUE;
    /* After a failed sync the operating system may have dropped data that it had taken. */
    if (self->kind == SPF_RUN_CORPUS)
        spf_journal_distrust(self->journal);
    return FALSE;
}

/* A stream has no lists, but its utterances may come with their transcripts. */
static void note_text(SpfLedger *self, const SpfRecord *record)
{
    const char *key = spf_input_lists_original(self->lists, record->key);
    if (!g_hash_table_contains(self->lists->texts, key))
        spf_keyed_set(self->lists->texts, key, record->text);
}

gboolean spf_ledger_account(SpfLedger *self, const SpfRecord *record, gint64 checkpoint,
                            GError **error)
{
    if (self->lists && record->text)
        note_text(self, record);
    if (record->skipped && !self->first_skipped)
        self->first_skipped = g_strdup_printf("%s: %s", record->key, record->skipped);
    self->accounted++;
    self->written += !record->skipped;
    if (!spf_journal_add(self->journal, record, error))
        return FALSE;
    /* A reader at the other end of a pipe should not wait for a buffer to fill. */
    if (!self->storage->stem || self->kind != SPF_RUN_CORPUS)
        return flush(self, FALSE, error) &&
               (self->kind != SPF_RUN_LIVE || spf_journal_flush(self->journal, error));
    if (!checkpoint)
        return TRUE;

    const gboolean sync = g_get_monotonic_time() >= self->next_sync;
    spf_debug(SPF_LOG_STORE, "checkpoint at %" G_GINT64_FORMAT "%s", checkpoint,
              sync ? ", synced" : "");
    if (!flush(self, sync, error) ||
        !spf_journal_checkpoint(self->journal, checkpoint, sync, error))
        return FALSE;
    if (sync)
        schedule_sync(self);
    self->has_data = self->written > 0;
    return TRUE;
}

gboolean spf_ledger_draft_holes(SpfLedger *self, const SpfRecord *record, GError **error)
{
    return self->kind != SPF_RUN_LIVE || spf_journal_draft_holes(self->journal, record, error);
}

typedef struct {
    SpfLedger *ledger;
    SpfManifest *manifest;
} Listing;

/* In binary, Kaldi puts a number's size before it. Words are text in either form. */
static gboolean write_value(SpfTable *table, const char *text, const void *number, char size,
                            GError **error)
{
    if (!number || table->target.form != SPF_BINARY_TABLE)
        return spf_output_printf(table->output, error, "%s\n", text);
    return spf_output_write(table->output, (char[]){'\0', 'B', size}, 3, error) &&
           spf_output_write(table->output, number, size, error);
}

static gboolean list_record(const SpfRecord *record, gpointer data, GError **error)
{
    const Listing *listing = data;
    SpfStorage *storage = listing->ledger->storage;
    spf_manifest_add(listing->manifest, record);
    if (record->skipped)
        return TRUE;

    g_autofree char *address = storage->funcs->address(storage, record, storage->location);
    g_autofree char *segment = record->excerpt ? spf_excerpt_print(record->excerpt) : NULL;
    char rows[SPF_NUMBER_BYTES], duration[SPF_NUMBER_BYTES];
    g_snprintf(rows, sizeof(rows), "%" G_GINT64_FORMAT, record->rows);
    *spf_format_float(duration, (float)record->duration) = '\0';
    const struct {
        const char *text;
        const void *number;
        char size;
    } values[] = {
        [SPF_SIDE_SCP] = {address},
        [SPF_SIDE_UTT2NUM_FRAMES] = {rows, &(gint32){(gint32)record->rows}, sizeof(gint32)},
        [SPF_SIDE_UTT2DUR] = {duration, &(double){(float)record->duration}, sizeof(double)},
        [SPF_SIDE_UTT2SPK] = {record->speaker},
        [SPF_SIDE_SEGMENTS] = {segment},
    };
    for (guint i = 0; i < G_N_ELEMENTS(values); i++) {
        SpfTable *table = &listing->ledger->sides[i];
        if (table->output &&
            !(spf_table_add_key(table, record->key, error) &&
              write_value(table, values[i].text, values[i].number, values[i].size, error)))
            return FALSE;
    }
    return TRUE;
}

static gboolean write_cuts(SpfLedger *self, GPtrArray *warnings, GError **error)
{
    const SpfTable *table = &self->sides[SPF_SIDE_CUTS];
    const SpfCutSource source = {.journal = self->journal,
                                 .storage = self->storage,
                                 .lists = self->lists,
                                 .line = self->provenance,
                                 .gzip = g_str_has_suffix(table->target.path, ".gz")};
    return spf_cuts_write(&source, table->output, warnings, error);
}

static gboolean stage_side_files(SpfLedger *self, SpfManifest *manifest, SpfCommit *commit,
                                 GPtrArray *warnings, GError **error)
{
    SpfTable *sides = self->sides;
    for (int i = 0; i < SPF_SIDE_COUNT; i++)
        if (sides[i].output && !spf_table_begin(&sides[i], error))
            return FALSE;
    Listing listing = {.ledger = self, .manifest = manifest};
    if (!spf_journal_replay(self->journal, list_record, &listing, error))
        return FALSE;
    if (sides[SPF_SIDE_CUTS].output && !write_cuts(self, warnings, error))
        return FALSE;
    SpfOutput *copy = sides[SPF_SIDE_JOURNAL].output;
    if (copy && !spf_journal_copy(self->journal, copy, error))
        return FALSE;
    SpfOutput *json = sides[SPF_SIDE_MANIFEST].output;
    if (json && !spf_manifest_write(manifest, self->journal, json, error))
        return FALSE;
    for (int i = 0; i < SPF_SIDE_COUNT; i++)
        if (sides[i].output && !spf_table_stage(&sides[i], SPF_ROLE_LIST, commit, error))
            return FALSE;
    return TRUE;
}

static void explain_emptiness(const SpfLedger *self, GError **error)
{
    const char *location = self->storage->location;
    if (self->first_skipped)
        g_set_error(error, SPF_ERROR, SPF_ERROR_FORMAT,
                    "every utterance was skipped, so '%s' was not written; the first is %s",
                    location, self->first_skipped);
    else
        g_set_error(error, SPF_ERROR, SPF_ERROR_FORMAT, "%s, so '%s' was not written",
                    g_hash_table_size(self->keys) ? "every utterance was skipped"
                                                  : "no features arrived",
                    location);
}

char *spf_ledger_stage(SpfLedger *self, gboolean may_be_empty, SpfCommit *commit,
                       GPtrArray *warnings, GError **error)
{
    SpfStorage *storage = self->storage;
    if (!self->written && !may_be_empty) {
        explain_emptiness(self, error);
        return NULL;
    }
    char *warning = NULL;
    if (storage->funcs->survey && !storage->funcs->survey(storage, self->keys, &warning, error))
        return NULL;
    if (warning)
        g_ptr_array_add(warnings, warning);
    if (!flush(self, TRUE, error))
        return NULL;
    if (self->data_dir && !spf_data_dir_stage(self->data_dir, self->journal, storage, self->lists,
                                              commit, warnings, error))
        return NULL;
    g_autoptr(SpfManifest) manifest = spf_manifest_new(self->provenance);
    if (!stage_side_files(self, manifest, commit, warnings, error))
        return NULL;

    if (storage->funcs->stage && !storage->funcs->stage(storage, commit, error))
        return NULL;
    if (!storage->funcs->stage && storage->stem)
        spf_commit_add(commit, storage->role, storage->stem);
    spf_commit_adopt(commit, self, close_ledger);
    return spf_manifest_summary(manifest);
}
