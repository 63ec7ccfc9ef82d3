#include "gst/base/writerprivate.h"

#include "gst/base/queries.h"
#include "gst/formats/arkwrite.h"
#include "gst/formats/lines.h"
#include "gst/formats/mend.h"
#include "gst/store/manifest.h"

#include <sys/stat.h>

/* A capture cannot be made again, so one that was killed is never overwritten. */
static gboolean set_capture_aside(SpfWriter *self, GError **error)
{
    SpfWriterPrivate *priv = spf_writer_private(self);
    const char *partial = priv->layout.partial;
    struct stat status;
    if (spf_journal_kind(priv->journal) != SPF_RUN_LIVE || stat(partial, &status) != 0 ||
        !status.st_size)
        return TRUE;

    g_autofree char *stem = g_strndup(partial, strlen(partial) - strlen(SPF_PARTIAL_SUFFIX));
    g_autofree char *name =
        g_strconcat(stem, g_str_has_suffix(stem, "/") ? "" : ".", "recovered", NULL);
    g_autofree char *path = g_strdup(name);
    for (int i = 2; g_file_test(path, G_FILE_TEST_EXISTS); i++) {
        g_free(path);
        path = g_strdup_printf("%s-%d", name, i);
    }
    gboolean sound;
    if (!spf_mend_capture(partial, &sound, error) || !spf_rename(partial, path, error))
        return FALSE;
    spf_post_warning(self, "an earlier live capture was not finished; it is now '%s'%s", path,
                     sound ? "" : ", and is damaged before its end");
    return TRUE;
}

gboolean spf_writer_open_files(SpfWriter *self, GError **error)
{
    const SpfWriterClass *class = SPF_WRITER_GET_CLASS(self);
    SpfWriterPrivate *priv = spf_writer_private(self);
    const SpfWriterSettings *settings = priv->settings;

    if (!settings->location || !*settings->location)
        return spf_throw(error, SPF_ERROR_SETTINGS, "location is not set");
    if (settings->key && !spf_check_key(settings->key, error))
        return spf_rethrow(error, "key: ");
    if (!class->locate(self, &priv->layout, error))
        return FALSE;
    if (!priv->layout.journal && settings->resume)
        return spf_throw(error, SPF_ERROR_SETTINGS,
                         "resume needs a location that is a regular file");
    if (!(priv->journal = spf_journal_open(priv->layout.journal, error)) ||
        !set_capture_aside(self, error) || !class->open(self, &priv->layout, error))
        return FALSE;

    for (int i = 0; i < SPF_SIDE_COUNT; i++)
        if (settings->sides[i] && !(priv->sides[i] = spf_output_open(settings->sides[i], error)))
            return FALSE;
    return TRUE;
}

void spf_writer_close_files(SpfWriter *self)
{
    SpfWriterPrivate *priv = spf_writer_private(self);
    const SpfRunKind kind = priv->journal ? spf_journal_kind(priv->journal) : SPF_RUN_NONE;
    const gboolean keep = priv->state != SPF_WRITER_FINISHED &&
                          (kind == SPF_RUN_CORPUS || kind == SPF_RUN_LIVE) &&
                          (priv->state == SPF_WRITER_OPEN || priv->has_data);

    for (int i = 0; i < SPF_SIDE_COUNT; i++)
        if (priv->sides[i])
            spf_output_close(g_steal_pointer(&priv->sides[i]), FALSE);
    /* The journal is the lock. Without it, the partial output is another job's. */
    if (priv->journal) {
        SPF_WRITER_GET_CLASS(self)->close(self, keep);
        spf_journal_close(g_steal_pointer(&priv->journal), keep);
    }
    g_free(priv->layout.journal);
    g_free(priv->layout.partial);
    priv->layout = (SpfWriterLayout){0};
    g_clear_pointer(&priv->elements, g_array_unref);
}

/* All that decides the output's bytes, as "name=value" lines. */
static char *describe_run(SpfWriter *self)
{
    SpfWriterPrivate *priv = spf_writer_private(self);
    g_clear_pointer(&priv->elements, g_array_unref);
    priv->elements = spf_query_ancestors(GST_BASE_SINK_PAD(self));
    spf_add_ancestor(priv->elements, self, (SpfAncestor){.settings = &priv->settings->head});

    GString *lines = g_string_new(NULL);
    for (guint i = 0; i < priv->elements->len; i++) {
        const SpfAncestor *element = &g_array_index(priv->elements, SpfAncestor, i);
        spf_settings_pin(element->settings, element->kind, lines);
        /* Any card gives the same bytes, and a cluster may hand a rerun another. */
        if (element->backend)
            g_string_append_printf(lines, "%s.backend=%s\n", element->kind,
                                   element->on_gpu ? "cuda" : element->backend);
    }
    return g_string_free(lines, FALSE);
}

static gboolean is_intact(const SpfRecord *record, gpointer self, GError **error)
{
    return record->skipped || SPF_WRITER_GET_CLASS(self)->holds(self, record);
}

gboolean spf_writer_find_resume(SpfWriter *self, gint64 *position, GError **error)
{
    SpfWriterPrivate *priv = spf_writer_private(self);
    *position = 0;
    if (!priv->settings->resume || spf_journal_kind(priv->journal) != SPF_RUN_CORPUS)
        return TRUE;
    g_autofree char *pinned = describe_run(self);
    if (!spf_journal_matches(priv->journal, pinned, error))
        return spf_rethrow(error, "cannot resume '%s' (leave out resume=true to start afresh): ",
                           priv->settings->location);
    *position = spf_journal_last_checkpoint(priv->journal, is_intact, self);
    return TRUE;
}

typedef struct {
    SpfWriterPrivate *priv;
    gint64 end;
} Recall;

static gboolean recall(const SpfRecord *record, gpointer data, GError **error)
{
    Recall *state = data;
    g_hash_table_add(state->priv->keys, g_strdup(record->key));
    state->priv->written += !record->skipped;
    state->end = record->skipped ? state->end : record->end;
    return TRUE;
}

gboolean spf_writer_begin_run(SpfWriter *self, SpfRunKind kind, gint64 position, GError **error)
{
    SpfWriterPrivate *priv = spf_writer_private(self);
    g_autofree char *pinned = describe_run(self);
    Recall earlier = {priv};
    priv->kind = kind;
    priv->state = SPF_WRITER_BEGUN;
    priv->has_data = position > 0;
    priv->next_sync =
        g_get_monotonic_time() + (gint64)(priv->settings->sync_interval * G_USEC_PER_SEC);

    if (position ? !spf_journal_rewind(priv->journal, position, error) ||
                       !spf_journal_replay(priv->journal, recall, &earlier, error)
                 : !spf_journal_restart(priv->journal, kind, pinned, error))
        return FALSE;
    return SPF_WRITER_GET_CLASS(self)->rewind(self, priv->keys, earlier.end, error);
}

/* After a failed sync the kernel may have dropped data that it had taken. */
static gboolean flush(SpfWriter *self, gboolean sync, GError **error)
{
    const SpfWriterClass *class = SPF_WRITER_GET_CLASS(self);
    SpfWriterPrivate *priv = spf_writer_private(self);
    if (!class->flush(self, FALSE, error))
        return FALSE;
    if (!sync || class->flush(self, TRUE, error))
        return TRUE;
    if (priv->kind == SPF_RUN_CORPUS)
        spf_journal_distrust(priv->journal);
    return FALSE;
}

gboolean spf_writer_account(SpfWriter *self, const SpfRecord *record, gint64 checkpoint,
                            GError **error)
{
    SpfWriterPrivate *priv = spf_writer_private(self);
    if (record->skipped && !priv->first_skipped)
        priv->first_skipped = g_strdup_printf("%s: %s", record->key, record->skipped);
    priv->accounted++;
    priv->written += !record->skipped;
    if (!spf_journal_add(priv->journal, record, error))
        return FALSE;
    /* A reader at the other end of a pipe should not wait for a buffer to fill. */
    if (!priv->layout.journal || priv->kind != SPF_RUN_CORPUS)
        return flush(self, FALSE, error);
    if (!checkpoint)
        return TRUE;

    const gboolean sync = g_get_monotonic_time() >= priv->next_sync;
    if (!flush(self, sync, error) ||
        !spf_journal_checkpoint(priv->journal, checkpoint, sync, error))
        return FALSE;
    if (sync)
        priv->next_sync =
            g_get_monotonic_time() + (gint64)(priv->settings->sync_interval * G_USEC_PER_SEC);
    priv->has_data = priv->written > 0;
    return TRUE;
}

typedef struct {
    SpfWriter *writer;
    SpfManifest *manifest;
} Listing;

static gboolean list_record(const SpfRecord *record, gpointer data, GError **error)
{
    const Listing *listing = data;
    SpfOutput **sides = spf_writer_private(listing->writer)->sides;
    spf_manifest_add(listing->manifest, record);
    if (record->skipped)
        return TRUE;

    g_autofree char *address =
        SPF_WRITER_GET_CLASS(listing->writer)->address(listing->writer, record);
    char rows[SPF_NUMBER_BYTES], duration[SPF_NUMBER_BYTES];
    g_snprintf(rows, sizeof(rows), "%" G_GINT64_FORMAT, record->rows);
    *spf_format_float(duration, (float)record->duration) = '\0';
    const char *values[] = {address, rows, duration, record->speaker};
    for (guint i = 0; i < G_N_ELEMENTS(values); i++)
        if (sides[i] && !spf_output_printf(sides[i], error, "%s %s\n", record->key, values[i]))
            return FALSE;
    return TRUE;
}

static gboolean each_side(SpfWriterPrivate *priv, gboolean (*step)(SpfOutput *, GError **),
                          gboolean backwards, GError **error)
{
    for (int i = 0; i < SPF_SIDE_COUNT; i++) {
        SpfOutput *side = priv->sides[backwards ? SPF_SIDE_COUNT - 1 - i : i];
        if (side && !step(side, error))
            return FALSE;
    }
    return TRUE;
}

static gboolean empty_side(SpfOutput *side, GError **error)
{
    return spf_output_truncate(side, 0, error);
}

gboolean spf_writer_finish(SpfWriter *self, GError **error)
{
    SpfWriterPrivate *priv = spf_writer_private(self);
    SpfOutput *manifest_file = priv->sides[SPF_SIDE_MANIFEST];
    /* An empty shard is a complete output. Any other empty one must not replace a good one. */
    if (!priv->written && !(priv->kind == SPF_RUN_CORPUS && spf_source_is_shard(priv->elements)))
        return priv->first_skipped
                   ? spf_throw(
                         error, SPF_ERROR_FORMAT,
                         "every utterance was skipped, so '%s' was not written; the first is %s",
                         priv->settings->location, priv->first_skipped)
                   : spf_throw(error, SPF_ERROR_FORMAT, "%s, so '%s' was not written",
                               g_hash_table_size(priv->keys) ? "every utterance was skipped"
                                                             : "no features arrived",
                               priv->settings->location);

    g_autoptr(SpfManifest) manifest = spf_manifest_new(priv->elements);
    if (!flush(self, TRUE, error) || !each_side(priv, empty_side, FALSE, error) ||
        !spf_journal_replay(priv->journal, list_record, &(Listing){self, manifest}, error))
        return FALSE;
    g_autofree char *json = manifest_file ? spf_manifest_to_json(manifest) : NULL;
    if (json && !spf_output_printf(manifest_file, error, "%s\n", json))
        return FALSE;

    /* The old side files go first, so that a kill never pairs new data with an old scp. */
    if (!each_side(priv, spf_output_sync, FALSE, error) ||
        !each_side(priv, spf_output_remove_old, TRUE, error) ||
        !SPF_WRITER_GET_CLASS(self)->commit(self, priv->journal, error) ||
        !each_side(priv, spf_output_commit, FALSE, error))
        return FALSE;

    g_autofree char *summary = spf_manifest_summary(manifest);
    priv->state = SPF_WRITER_FINISHED;
    /* An application may start on the output, or on the next run, as soon as it hears of the end.
     */
    spf_writer_close_files(self);
    spf_post_progress(self, "summary", "%s: %s", priv->settings->location, summary);
    return TRUE;
}
