#include "gst/store/manifest.h"

#include "gst/formats/json.h"
#include "gst/system/log.h"

#define FORMAT_VERSION 1

struct SpfManifest {
    GArray *elements;
    GArray *lengths; /* gint64 */
    double seconds;
    guint skipped, truncated, with_holes;
};

SpfManifest *spf_manifest_new(SpfProvenance *elements)
{
    const SpfManifest manifest = {.elements = g_array_ref(elements),
                                  .lengths = g_array_new(FALSE, FALSE, sizeof(gint64))};
    return g_memdup2(&manifest, sizeof(manifest));
}

void spf_manifest_free(SpfManifest *self)
{
    g_array_unref(self->elements);
    g_array_unref(self->lengths);
    g_free(self);
}

void spf_manifest_add(SpfManifest *self, const SpfRecord *record)
{
    if (record->skipped) {
        self->skipped++;
    } else {
        g_array_append_val(self->lengths, record->rows);
        self->truncated += record->truncated != NULL;
        self->with_holes += record->holes != NULL;
        self->seconds += record->duration;
    }
}

/* Each back end that took part, once. */
static char *backends_of(const SpfManifest *self)
{
    GString *names = g_string_new(NULL);
    for (guint i = 0; i < self->elements->len; i++) {
        const char *name = g_array_index(self->elements, SpfRecordedElement, i).backend;
        if (name && !strstr(names->str, name))
            g_string_append_printf(names, "%s%s", names->len ? " and " : "", name);
    }
    return g_string_free(names, !names->len);
}

char *spf_manifest_summary(const SpfManifest *self)
{
    g_autofree char *audio = spf_describe_duration(self->seconds);
    g_autofree char *backends = backends_of(self);
    return g_strdup_printf("wrote %u utterance%s (%s of audio), skipped %u%s%s", self->lengths->len,
                           self->lengths->len == 1 ? "" : "s", audio, self->skipped,
                           backends ? ", on " : "", backends ? backends : "");
}

static void add_strings(SpfJson *json, const char *name, const char *const *texts)
{
    if (!texts) {
        spf_json_string(json, name, NULL);
        return;
    }
    spf_json_open(json, name, '[');
    for (; *texts; texts++)
        spf_json_string(json, NULL, *texts);
    spf_json_close(json, ']');
}

static void add_setting(SpfJson *json, const SpfRecordedSetting *setting)
{
    const char *name = setting->name;
    const GValue *value = &setting->value;
    if (G_VALUE_HOLDS_BOXED(value))
        add_strings(json, name, g_value_get_boxed(value));
    else if (G_VALUE_HOLDS_STRING(value))
        spf_json_string(json, name, g_value_get_string(value));
    else if (G_VALUE_HOLDS_ENUM(value))
        spf_json_string(
            json, name,
            g_enum_get_value(g_type_class_peek(G_VALUE_TYPE(value)), g_value_get_enum(value))
                ->value_nick);
    else if (G_VALUE_HOLDS_BOOLEAN(value))
        spf_json_boolean(json, name, g_value_get_boolean(value));
    else if (G_VALUE_HOLDS_DOUBLE(value))
        spf_json_number(json, name, g_value_get_double(value));
    else if (G_VALUE_HOLDS_INT(value))
        spf_json_integer(json, name, g_value_get_int(value));
    else
        spf_json_integer(json, name, g_value_get_int64(value));
}

static void add_elements(const SpfManifest *self, SpfJson *json)
{
    spf_json_open(json, "elements", '[');
    for (guint i = 0; i < self->elements->len; i++) {
        const SpfRecordedElement *element = &g_array_index(self->elements, SpfRecordedElement, i);
        spf_json_open(json, NULL, '{');
        spf_json_string(json, "element", element->element);
        spf_json_string(json, "backend", element->backend);
        spf_json_open(json, "settings", '{');
        for (guint s = 0; s < element->settings->len; s++)
            add_setting(json, &g_array_index(element->settings, SpfRecordedSetting, s));
        spf_json_close(json, '}');
        spf_json_close(json, '}');
    }
    spf_json_close(json, ']');
}

static int compare_lengths(gconstpointer a, gconstpointer b)
{
    const gint64 x = *(const gint64 *)a, y = *(const gint64 *)b;
    return (x > y) - (x < y);
}

static void add_frames(SpfManifest *self, SpfJson *json)
{
    static const struct {
        const char *name;
        gint64 percent;
    } points[] = {{"min", 0}, {"p5", 5}, {"median", 50}, {"p95", 95}, {"max", 100}};
    g_array_sort(self->lengths, compare_lengths);
    const gint64 *lengths = (const gint64 *)self->lengths->data, count = self->lengths->len;
    gint64 total = 0;
    for (gint64 i = 0; i < count; i++)
        total += lengths[i];

    spf_json_open(json, "frames", '{');
    spf_json_integer(json, "total", total);
    for (guint i = 0; i < G_N_ELEMENTS(points); i++)
        spf_json_integer(json, points[i].name,
                         count ? lengths[(count - 1) * points[i].percent / 100] : 0);
    spf_json_close(json, '}');
}

typedef struct {
    SpfJson json;
    SpfOutput *output;
    gboolean lists_truncated; /* or else the skipped */
} Printer;

static gboolean print(Printer *printer, GError **error)
{
    GString *text = printer->json.text;
    const gboolean ok = spf_output_write(printer->output, text->str, text->len, error);
    g_string_truncate(text, 0);
    return ok;
}

static gboolean add_reason(const SpfRecord *record, gpointer data, GError **error)
{
    Printer *printer = data;
    const char *reason = printer->lists_truncated ? record->truncated : record->skipped;
    if (!reason)
        return TRUE;
    spf_json_open(&printer->json, NULL, '{');
    spf_json_string(&printer->json, "key", record->key);
    spf_json_string(&printer->json, "reason", reason);
    spf_json_close(&printer->json, '}');
    return print(printer, error);
}

static void add_seconds(SpfJson *json, const char *name, gint64 nanoseconds)
{
    spf_json_number(json, name, (double)nanoseconds / 1e9);
}

static gboolean add_holes(const SpfRecord *record, gpointer data, GError **error)
{
    Printer *printer = data;
    SpfJson *json = &printer->json;
    const SpfHoles *holes = record->holes;
    if (!holes)
        return TRUE;
    spf_json_open(json, NULL, '{');
    spf_json_string(json, "key", record->key);
    spf_json_integer(json, "count", holes->count);
    add_seconds(json, "closed_seconds", holes->closed);
    add_seconds(json, "filled_seconds", holes->filled);
    spf_json_open(json, "list", '[');
    for (guint i = 0; i < holes->listed->len; i++) {
        const SpfStoredHole *hole = &g_array_index(holes->listed, SpfStoredHole, i);
        /* The last samples of an utterance begin no frame. */
        const gint64 row = CLAMP(hole->row, 0, record->rows);
        spf_json_open(json, NULL, '{');
        spf_json_integer(json, "row", row);
        spf_json_integer(json, "rows", MIN(hole->rows, record->rows - row));
        add_seconds(json, "time", hole->time);
        add_seconds(json, "duration", hole->duration);
        spf_json_boolean(json, "filled", hole->filled);
        spf_json_close(json, '}');
    }
    spf_json_close(json, ']');
    spf_json_close(json, '}');
    return print(printer, error);
}

static gboolean find_holes(const SpfRecord *record, gpointer found, GError **error)
{
    *(gboolean *)found |= record->holes != NULL;
    return TRUE;
}

static gboolean print_salvaged(SpfJournal *journal, SpfOutput *output, GError **error)
{
    g_autoptr(GString) text = g_string_new(NULL);
    Printer printer = {.json = {.text = text}, .output = output};
    spf_json_open(&printer.json, NULL, '{');
    spf_json_open(&printer.json, "holes", '[');
    if (!spf_output_truncate(output, 0, error) ||
        !spf_journal_salvage(journal, add_holes, &printer, error))
        return FALSE;
    spf_json_close(&printer.json, ']');
    spf_json_close(&printer.json, '}');
    g_string_append_c(text, '\n');
    return print(&printer, error);
}

gboolean spf_manifest_salvage_holes(SpfJournal *journal, const char *path, GError **error)
{
    gboolean found = FALSE;
    spf_journal_salvage(journal, find_holes, &found, NULL);
    if (!found)
        return TRUE;
    SpfOutput *output = spf_output_open_name(path, error);
    if (!output)
        return FALSE;
    if (!print_salvaged(journal, output, error)) {
        spf_output_close(output, FALSE);
        return FALSE;
    }
    g_autoptr(SpfCommit) commit = spf_commit_new();
    return spf_output_stage(output, SPF_ROLE_DATA, commit, error) && spf_commit_run(commit, error);
}

gboolean spf_manifest_write(SpfManifest *self, SpfJournal *journal, SpfOutput *output,
                            GError **error)
{
    g_autoptr(GString) text = g_string_new(NULL);
    g_autofree char *backends = backends_of(self);
    Printer printer = {.json = {.text = text}, .output = output};
    SpfJson *json = &printer.json;
    spf_json_open(json, NULL, '{');
    spf_json_string(json, "format", "speechfeat-manifest");
    spf_json_integer(json, "format_version", FORMAT_VERSION);
    spf_json_string(json, "version", SPF_VERSION);
    spf_json_string(json, "backend", backends);

    spf_json_open(json, "counts", '{');
    spf_json_integer(json, "total", (gint64)self->lengths->len + self->skipped);
    spf_json_integer(json, "written", self->lengths->len);
    spf_json_integer(json, "skipped", self->skipped);
    spf_json_close(json, '}');
    spf_json_number(json, "hours", self->seconds / 3600);
    add_frames(self, json);
    add_elements(self, json);

    spf_json_open(json, "skipped", '[');
    if (self->skipped && !spf_journal_replay(journal, add_reason, &printer, error))
        return FALSE;
    spf_json_close(json, ']');
    printer.lists_truncated = TRUE;
    spf_json_open(json, "truncated", '[');
    if (self->truncated && !spf_journal_replay(journal, add_reason, &printer, error))
        return FALSE;
    spf_json_close(json, ']');
    if (self->with_holes) {
        spf_json_open(json, "holes", '[');
        if (!spf_journal_replay(journal, add_holes, &printer, error))
            return FALSE;
        spf_json_close(json, ']');
    }
    spf_json_close(json, '}');
    g_string_append_c(text, '\n');
    return print(&printer, error);
}
