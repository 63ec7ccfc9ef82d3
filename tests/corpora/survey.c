/* Usage: survey LOCATION LINE [exact | quiet | attributes | NAME=VALUE]...
 *
 * Plans an epoch through speechfeat.h, and prints as JSON what is known without reading samples.
 * `quiet` lists only the last entry. `attributes` also runs each, for the fields that arrive. */
#include "gst/app/speechfeat.h"
#include "gst/formats/json.h"

#include <stdio.h>

typedef struct {
    SpeechfeatCatalogue *catalogue;
    SpeechfeatLine *line;
    SpfJson json;
} Report;

static void add_attributes(Report *report, gint64 entry)
{
    g_autoptr(SpeechfeatInput) input = speechfeat_input_new_entry(report->catalogue, entry);
    g_autoptr(SpeechfeatBlock) block = speechfeat_line_run(report->line, input, NULL);
    g_assert(block);
    spf_json_open(&report->json, "attributes", '{');
    const char *name;
    for (int i = 0; (name = speechfeat_catalogue_get_field_name(report->catalogue, i)); i++) {
        g_autofree char *renamed = g_strconcat("list-", name, NULL);
        GstBuffer *buffer = speechfeat_block_get_buffer(block);
        const char *used = speechfeat_buffer_get_attribute(buffer, renamed) ? renamed : name;
        const GValue *value = speechfeat_buffer_get_attribute(buffer, used);
        if (value)
            spf_json_string(&report->json, used, g_value_get_string(value));
    }
    spf_json_close(&report->json, '}');
}

static void add_fields(Report *report, gint64 entry)
{
    spf_json_open(&report->json, "fields", '{');
    const char *name;
    for (int i = 0; (name = speechfeat_catalogue_get_field_name(report->catalogue, i)); i++) {
        const gsize size =
            speechfeat_catalogue_copy_texts(report->catalogue, name, &entry, 1, NULL, 0);
        g_autofree char *text = g_malloc(size);
        speechfeat_catalogue_copy_texts(report->catalogue, name, &entry, 1, text, size);
        if (!g_str_equal(text, SPEECHFEAT_NO_TEXT))
            spf_json_string(&report->json, name, text);
    }
    spf_json_close(&report->json, '}');
}

static void add_totals(Report *report, const SpeechfeatSurvey *survey)
{
    SpfJson *json = &report->json;
    spf_json_string(json, "format", speechfeat_catalogue_get_format(report->catalogue));
    spf_json_integer(json, "count", speechfeat_catalogue_get_count(report->catalogue));
    spf_json_integer(json, "stated", speechfeat_survey_get_stated_count(survey));
    spf_json_integer(json, "probed", speechfeat_survey_get_progress(survey, NULL));
    spf_json_open(json, "warnings", '[');
    const char *warning;
    for (int i = 0; (warning = speechfeat_catalogue_get_warning(report->catalogue, i)); i++)
        spf_json_string(json, NULL, warning);
    spf_json_close(json, ']');
}

static gboolean run(const char *const *words, GError **error)
{
    g_autoptr(GPtrArray) options = g_ptr_array_new_null_terminated(1, NULL, TRUE);
    for (const char *const *word = words + 2; *word; word++)
        if (strchr(*word, '='))
            g_ptr_array_add(options, (gpointer)*word);
    g_autoptr(SpeechfeatLine) line = speechfeat_line_new(words[1], NULL, error);
    g_autoptr(SpeechfeatCatalogue) catalogue =
        line ? speechfeat_catalogue_open(words[0], SPEECHFEAT_MEDIA_AUDIO,
                                         (const char *const *)options->pdata, error)
             : NULL;
    if (!catalogue)
        return FALSE;

    const gint64 count = speechfeat_catalogue_get_count(catalogue);
    g_autofree double *seconds = g_new(double, count);
    g_autofree gint64 *lengths = g_new(gint64, count), *order = g_new(gint64, count);
    g_autoptr(SpeechfeatSurvey) survey = speechfeat_survey_new(catalogue);
    speechfeat_survey_set_exact(survey, g_strv_contains(words + 2, "exact"));
    if (!speechfeat_survey_read(survey, seconds, error) ||
        !speechfeat_survey_predict(survey, line, 0, lengths, error))
        return FALSE;
    speechfeat_catalogue_shuffle(catalogue, 0, 0, order);

    g_autoptr(GString) text = g_string_new(NULL);
    Report report = {.catalogue = catalogue, .line = line, .json = {.text = text}};
    spf_json_open(&report.json, NULL, '{');
    add_totals(&report, survey);
    spf_json_open(&report.json, "entries", '{');
    for (gint64 i = g_strv_contains(words + 2, "quiet") ? count - 1 : 0; i < count; i++) {
        spf_json_open(&report.json, speechfeat_catalogue_get_key(catalogue, i), '{');
        spf_json_number(&report.json, "seconds", seconds[i]);
        spf_json_integer(&report.json, "length", lengths[i]);
        spf_json_string(&report.json, "skipped", speechfeat_survey_get_skipped(survey, i));
        add_fields(&report, i);
        if (g_strv_contains(words + 2, "attributes"))
            add_attributes(&report, i);
        spf_json_close(&report.json, '}');
    }
    spf_json_close(&report.json, '}');
    spf_json_close(&report.json, '}');
    return puts(text->str) >= 0;
}

int main(int argc, char **argv)
{
    g_autoptr(GError) error = NULL;
    g_assert(argc >= 3);
    if (run((const char *const *)argv + 1, &error))
        return 0;
    fprintf(stderr, "%s\n", error ? error->message : "cannot write");
    return 1;
}
