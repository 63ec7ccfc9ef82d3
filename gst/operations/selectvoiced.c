/* select-voiced keeps the frames that are marked as voiced, as Kaldi's select-voiced-frames does.
 * The marks come from an energy-vad anywhere upstream, or from a file.
 *
 *   gst-launch-1.0 arkreader location=data/train ! select-voiced vad=data/train/vad.scp \
 *     ! arkwriter location=voiced.ark
 */
#include "gst/corpus/archive.h"
#include "gst/engine/marks.h"
#include "gst/engine/operation.h"
#include "kernels/voice.h"

#include <glib/gstdio.h>

typedef struct {
    SpfComputeSettings compute;
    const char *vad;

    SpfArchive archive;
    SpfCatalogue *stored;
} Settings;

#define SPF_SETTINGS Settings
static const SpfOption options[] = {
    {SPF_STRING("vad", vad),
     "Archive or scp file with a vector of 0 and 1 for each key, to use in place of the decisions "
     "of energy-vad",
     .free_on_resume = TRUE, .file = SPF_READS_FILE},
    {0},
};

/* The marks are read as they are needed, so the journal pins the file by its size and time. */
static gboolean finish_settings(gpointer data, GError **error)
{
    Settings *settings = data;
    GStatBuf status;
    if (!settings->vad)
        return TRUE;
    settings->stored =
        spf_archive_open(&settings->archive, settings->vad, NULL, FALSE, NULL, error);
    if (!settings->stored)
        return spf_rethrow(error, "vad: ");
    if (settings->archive.is_pipe || g_stat(settings->stored->path, &status) != 0)
        return spf_throw(error, SPF_ERROR_SETTINGS, "vad=%s must be a file, and not a pipe",
                         settings->vad);
    g_autofree char *stamp = g_strdup_printf("%" G_GINT64_FORMAT "-%" G_GINT64_FORMAT,
                                             (gint64)status.st_size, (gint64)status.st_mtime);
    spf_settings_note(settings, "vad-stamp", stamp);
    return TRUE;
}

static void clear_settings(gpointer data)
{
    Settings *settings = data;
    g_clear_pointer(&settings->stored, spf_catalogue_free);
    spf_archive_clear(&settings->archive);
}

static void get_traits(gconstpointer settings, SpfTraits *traits)
{
    traits->cpu_only = "select-voiced";
    traits->needs_results = TRUE;
}

static SpfMarks *read_marks(const SpfRequest *request, GError **error)
{
    const Settings *settings = request->settings;
    const char *key = spf_marks_key(request->utterance);
    const gint64 number = spf_catalogue_find(settings->stored, key);
    g_auto(SpfMatrix) vector = {0};
    if (number < 0) {
        (void)spf_throw(error, SPF_ERROR_FORMAT, "'%s' has no marks for the key %s", settings->vad,
                        key);
        return NULL;
    }
    if (!spf_archive_read(&settings->archive, settings->stored, (guint)number, &(SpfAccess){0},
                          SPF_MATRIX_FLOAT, &vector, error))
        return NULL;

    /* In text, a vector looks like a matrix of one row. */
    spf_matrix_make_vector(&vector);
    const gint64 count = vector.rows;
    g_autofree guint8 *values = g_malloc(count);
    for (gint64 t = 0; t < count; t++) {
        const float value = ((const float *)vector.values)[t];
        if (vector.columns != 1 || (value != 0 && value != 1)) {
            (void)spf_throw(error, SPF_ERROR_FORMAT, "its entry in '%s' is no vector of 0 and 1",
                            settings->vad);
            return NULL;
        }
        values[t] = value == 1;
    }
    SpfMarks *marks = spf_marks_new(request->input, count);
    spf_marks_fill(marks, values, count);
    return marks;
}

static SpfMarks *find_marks(const SpfRequest *request, GError **error)
{
    if (((const Settings *)request->settings)->stored)
        return read_marks(request, error);
    SpfMarks *marks = spf_marks_of(request->utterance);
    if (!marks)
        (void)spf_throw(error, SPF_ERROR_SETTINGS,
                        "select-voiced has no marks; put energy-vad before it, or set vad");
    return marks;
}

#define UNVOICED "no frame is voiced"
#define MISMATCH "it has %" G_GINT64_FORMAT " frames, but marks for %" G_GINT64_FORMAT

static SpfPlan *make_plan(SpfMarks *marks, int dim, gint64 rows, SpfKernelError *error)
{
    GBytes *values = spf_marks_values(marks);
    const gint64 count = values ? (gint64)g_bytes_get_size(values) : 0;
    if (count == rows)
        return spf_select_plan(dim, g_bytes_get_data(values, NULL), rows, error);
    spf_fail(error, "select-voiced: " MISMATCH, rows, count);
    return NULL;
}

static SpfPlan *derive(SpfWholeInput *input, SpfKernelError *error)
{
    return make_plan(input->data, input->dim, input->rows, error);
}

static gboolean check_fit(const SpfMarks *marks, const SpfFormat *input, gint64 rows,
                          GError **error)
{
    if (marks->rate_n != input->rate_n || marks->rate_d != input->rate_d)
        return spf_throw(error, SPF_ERROR_SETTINGS,
                         "the frame rate changes between energy-vad and select-voiced; put "
                         "select-voiced before the element that changes it");
    if (rows >= 0 && marks->length >= 0 && rows != marks->length)
        return spf_throw(error, SPF_ERROR_FORMAT, MISMATCH, rows, marks->length);
    return TRUE;
}

static gboolean prepare(SpfRequest *request, GError **error)
{
    SpfPass *pass = request->pass;
    const gint64 rows = spf_pass_length(pass);
    g_autoptr(SpfMarks) marks = find_marks(request, error);
    if (!marks || !check_fit(marks, request->input, rows, error))
        return FALSE;
    /* The marks are spent, and padding is never voiced. */
    spf_marks_detach(request->utterance);
    spf_forget_true_length(request->utterance);
    spf_pass_set_true_length(pass, -1);

    if (rows < 0 || !spf_marks_values(marks)) {
        spf_pass_add_derived(pass, derive, request->settings, SPF_DEFAULT_BACKLOG_BYTES);
        spf_pass_set_derive_data(pass, g_steal_pointer(&marks), spf_marks_unref);
        spf_pass_forget_length(pass, UNVOICED);
        return TRUE;
    }
    SpfKernelError cause;
    if (!spf_pass_take(pass, make_plan(marks, request->input->dim, rows, &cause), &cause, error))
        return FALSE;
    return spf_pass_length(pass) > 0 || spf_throw(error, SPF_ERROR_LEFT_OUT, UNVOICED);
}

const SpfOperation spf_select_voiced_operation = {
    .options = {.name = "select-voiced",
                .size = sizeof(Settings),
                .tables = {options, spf_compute_options},
                .finish = finish_settings,
                .clear = clear_settings},
    .title = "Voiced frames",
    .description = "Drops the frames that are not marked as voiced",
    .input = SPF_FEATURES,
    .output = SPF_FEATURES,
    .output_format = spf_keep_format,
    .prepare = prepare,
    .get_traits = get_traits,
    .selection = find_marks,
};
