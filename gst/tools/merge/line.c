#include "gst/tools/merge/line.h"

static void set_text(SpfRecordedElement *element, const char *name, const char *text)
{
    GValue *value = (GValue *)spf_recorded_value(element, name);
    if (!value)
        return;
    g_value_unset(value);
    g_value_set_string(g_value_init(value, G_TYPE_STRING), text);
}

static void restore_source(const SpfShardedJob *job, SpfRecordedElement *source)
{
    set_text(source, "shard", "1/1");
    set_text(source, "keys", NULL);
    set_text(source, "write-order", NULL);
    set_text(source, SPF_LIST_DIGEST, job->digest);
}

static void restore_statistics(const SpfShardedJob *job, SpfRecordedElement *element)
{
    const GValue *value = spf_recorded_value(element, "write-stats");
    const char *path = value && G_VALUE_HOLDS_STRING(value) ? g_value_get_string(value) : NULL;
    for (guint i = 0; path && i < job->outputs->len; i++) {
        const SpfJobOutput *output = spf_job_output(job, i);
        g_autofree char *ending = g_strconcat("/", output->place, ".write-stats", NULL);
        if (g_str_has_suffix(path, ending)) {
            set_text(element, "write-stats", output->statistics);
            return;
        }
    }
}

static void add_backends(SpfProvenance *line, const SpfProvenance *other)
{
    for (guint i = 0, next = 0; i < line->len; i++) {
        SpfRecordedElement *element = &g_array_index(line, SpfRecordedElement, i);
        const gint64 found = spf_provenance_find(other, element->element, next);
        if (found < 0)
            continue;
        next = (guint)found + 1;
        const char *backend = g_array_index(other, SpfRecordedElement, found).backend;
        if (!backend || (element->backend && strstr(element->backend, backend)))
            continue;
        g_autofree char *both =
            element->backend ? g_strconcat(element->backend, " and ", backend, NULL) : NULL;
        element->backend = both ? g_intern_string(both) : backend;
    }
}

SpfProvenance *spf_merged_line(const SpfShardedJob *job, const SpfSurvey *survey, guint output)
{
    SpfProvenance *line = g_array_ref(spf_survey_latest(survey)->manifests[output].line);
    for (guint i = 0; i < job->shards; i++) {
        const SpfShard *shard = survey->finished->pdata[i];
        if (shard)
            add_backends(line, shard->manifests[output].line);
    }
    restore_source(job, &g_array_index(line, SpfRecordedElement, 0));
    for (guint i = 1; i < line->len; i++)
        restore_statistics(job, &g_array_index(line, SpfRecordedElement, i));
    g_array_remove_index(line, line->len - 1);
    spf_settings_record(spf_job_output(job, output)->settings, line);
    return line;
}
