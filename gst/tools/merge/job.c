#include "gst/tools/merge/job.h"

#include "gst/base/properties.h"
#include "gst/store/joinedstorage.h"

static void note_free_options(SpfShardedJob *self, const SpfOptionSet *set)
{
    FOR_EACH_OPTION (option, set)
        if (option->free_on_resume)
            g_hash_table_add(self->may_differ, g_strconcat(set->name, ".", option->name, NULL));
}

static gboolean check_element(SpfShardedJob *self, GstElement *element, GError **error)
{
    if (!spf_element_is_ours(element))
        return TRUE;
    g_autoptr(SpfSettings) settings = spf_properties_start(element, error);
    if (!settings)
        return spf_rethrow(error, "%s: ", GST_OBJECT_NAME(gst_element_get_factory(element)));
    note_free_options(self, settings->set);
    if (self->corpus || (settings->set != &spf_audio_corpus_options &&
                         settings->set != &spf_feature_corpus_options))
        return TRUE;

    g_autoptr(GArray) schedule = NULL;
    gboolean is_shard;
    self->corpus = spf_corpus_open((SpfCorpusSettings *)settings, NULL, error);
    if (!self->corpus || !spf_corpus_choose(self->corpus, &schedule, &is_shard, error))
        return FALSE;
    if (!schedule)
        return spf_throw(error, SPF_ERROR_SETTINGS, "shards need a file, not a pipe");
    self->digest = spf_schedule_digest(NULL, self->corpus->catalogue);
    return TRUE;
}

static void clear_output(gpointer data)
{
    SpfJobOutput *output = data;
    g_free(output->place);
    g_free(output->statistics);
    spf_settings_unref(output->settings);
}

static gboolean add_output(SpfShardedJob *self, GstBin *line, const char *word, GError **error)
{
    const char *colon = strchr(word, ':');
    g_autoptr(GstElement) element = colon ? gst_bin_get_by_name(line, colon + 1) : NULL;
    SpfSettings *settings = element ? spf_properties_running(element) : NULL;
    if (!settings)
        return spf_throw(error, SPF_ERROR_SETTINGS, "--output=%s names none of our elements", word);
    SpfJobOutput output = {.place = g_strndup(word, colon - word), .settings = settings};
    if (spf_option_find(settings->set, "keep-journal")) {
        output.writer = (SpfWriterSettings *)settings;
        output.is_npy = g_str_equal(settings->set->name, "npywriter");
        output.keeps_matrices = g_strcmp0(output.writer->location, "/dev/null") != 0;
    } else if (spf_option_find(settings->set, "write-stats")) {
        g_object_get(element, "write-stats", &output.statistics, NULL);
    }
    g_array_append_val(self->outputs, output);
    const char *location = output.writer ? output.writer->location : output.statistics;
    if (!location || !*location)
        return spf_throw(error, SPF_ERROR_SETTINGS, "%s writes nothing", settings->set->name);
    return TRUE;
}

static gboolean check_unread(const SpfShardedJob *self, const char *path, GError **error)
{
    if (!path || !spf_corpus_reads(self->corpus, path))
        return TRUE;
    return spf_throw(error, SPF_ERROR_SETTINGS,
                     "writing '%s' would overwrite an input of %s; choose another name", path,
                     self->corpus->settings->head.set->name);
}

/* The shards write under other names, so none of them can tell. */
static gboolean check_output(const SpfShardedJob *self, const SpfJobOutput *output, GError **error)
{
    if (!output->writer)
        return check_unread(self, output->statistics, error);
    /* The input's utt2dur only serves for planning, and may be written anew. */
    for (int i = 0; i < SPF_SIDE_COUNT; i++)
        if (i != SPF_SIDE_UTT2DUR && !check_unread(self, output->writer->ledger.sides[i], error))
            return FALSE;
    for (guint i = 0; !output->is_npy && output->keeps_matrices && i < self->shards; i++) {
        g_autofree char *archive = spf_merged_archive(output->writer->location, i);
        if (!check_unread(self, archive, error))
            return FALSE;
    }
    return TRUE;
}

static gboolean read_line(SpfShardedJob *self, GstBin *line, char **outputs, GError **error)
{
    for (GList *child = GST_BIN_CHILDREN(line); child; child = child->next)
        if (!check_element(self, child->data, error))
            return FALSE;
    if (!self->corpus)
        return spf_throw(error, SPF_ERROR_SETTINGS, "the line needs corpussrc or arkreader");

    gboolean has_writer = FALSE;
    for (guint i = 0; outputs[i]; i++) {
        if (!add_output(self, line, outputs[i], error) ||
            !check_output(self, spf_job_output(self, i), error))
            return FALSE;
        has_writer |= spf_job_output(self, i)->writer != NULL;
    }
    return has_writer || spf_throw(error, SPF_ERROR_SETTINGS, "no --output names a writer");
}

gboolean spf_job_open(SpfShardedJob *self, char **line, char **outputs, GError **error)
{
    self->outputs = g_array_new(FALSE, FALSE, sizeof(SpfJobOutput));
    g_array_set_clear_func(self->outputs, clear_output);
    self->may_differ = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    g_autoptr(GstElement) pipeline =
        gst_parse_launchv_full((const char **)line, NULL, GST_PARSE_FLAG_FATAL_ERRORS, error);
    if (!pipeline)
        return FALSE;
    gst_object_ref_sink(pipeline);
    if (!GST_IS_BIN(pipeline))
        return spf_throw(error, SPF_ERROR_SETTINGS, "the line needs a source and a writer");
    const gboolean ok = read_line(self, GST_BIN(pipeline), outputs, error);
    for (GList *child = GST_BIN_CHILDREN(pipeline); child; child = child->next)
        if (spf_element_is_ours(child->data))
            spf_properties_forget(child->data);
    return ok;
}

void spf_job_clear(SpfShardedJob *self)
{
    g_clear_pointer(&self->outputs, g_array_unref);
    g_clear_pointer(&self->corpus, spf_corpus_unref);
    g_clear_pointer(&self->digest, g_free);
    g_clear_pointer(&self->may_differ, g_hash_table_unref);
}

char *spf_job_file(const SpfShardedJob *self, guint shard, const char *place, const char *name)
{
    return g_strdup_printf("%s/%u/%s%s%s", self->work, shard + 1, place ? place : "",
                           place ? "." : "", name);
}

gint64 spf_job_find(const SpfShardedJob *self, const char *key)
{
    gint64 number = -1;
    for (; key && number < 0; key = spf_skip_copy_prefix(key))
        number = spf_catalogue_find(self->corpus->catalogue, key);
    return number;
}
