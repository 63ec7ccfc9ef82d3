#include "gst/store/cuts.h"

#include "gst/formats/json.h"
#include "gst/formats/npy.h"

#include <math.h>
#include <zlib.h>

#define BLOCK_BYTES (64 << 10)
#define GZIP_WINDOW_BITS (15 + 16)
#define GZIP_MEMORY_LEVEL 8
/* For features from an archive, which does not record the rate of their audio. */
#define USUAL_RATE 16000

typedef struct {
    const SpfCutSource *source;
    SpfOutput *output;
    char *location; /* of the storage, from the root */
    int rate;
    SpfJson json;
    z_stream gzip;
    guint misfits, unreadable_texts;
} Printer;

gboolean spf_cuts_check_name(const char *name, GError **error)
{
    if (g_utf8_validate(name, -1, NULL))
        return TRUE;
    g_autofree char *shown = g_strescape(name, NULL);
    return spf_throw(error, SPF_ERROR_SETTINGS, "'%s' is not UTF-8, as names in cuts must be",
                     shown);
}

static gboolean deflate_text(Printer *printer, int flush, GError **error)
{
    z_stream *gzip = &printer->gzip;
    g_autofree Bytef *block = g_malloc(BLOCK_BYTES);
    gzip->next_in = (Bytef *)printer->json.text->str;
    gzip->avail_in = (uInt)printer->json.text->len;
    do {
        gzip->next_out = block;
        gzip->avail_out = BLOCK_BYTES;
        deflate(gzip, flush);
        if (!spf_output_write(printer->output, block, BLOCK_BYTES - gzip->avail_out, error))
            return FALSE;
    } while (gzip->avail_out == 0);
    return TRUE;
}

static gboolean print(Printer *printer, int flush, GError **error)
{
    GString *text = printer->json.text;
    const gboolean ok = printer->source->gzip
                            ? deflate_text(printer, flush, error)
                            : spf_output_write(printer->output, text->str, text->len, error);
    g_string_truncate(text, 0);
    return ok;
}

/* The number of frames that lhotse insists on. */
static gint64 expected_frames(double seconds, double frame_shift, int rate)
{
    const gint64 shift = MAX(llround(frame_shift * rate), 1);
    return (llround(seconds * rate) + shift / 2) / shift;
}

static void add_supervision(Printer *printer, const SpfRecord *record, double seconds)
{
    const SpfInputLists *lists = printer->source->lists;
    const char *original = spf_input_lists_original(lists, record->key);
    const char *text = record->excerpt ? NULL : g_hash_table_lookup(lists->texts, original);
    SpfJson *json = &printer->json;
    spf_json_open(json, "supervisions", '[');
    spf_json_open(json, NULL, '{');
    spf_json_string(json, "id", record->key);
    spf_json_string(json, "recording_id", record->key);
    spf_json_number(json, "start", 0);
    spf_json_number(json, "duration", seconds);
    spf_json_integer(json, "channel", 0);
    if (text && !g_utf8_validate(text, -1, NULL))
        printer->unreadable_texts++;
    else if (text)
        spf_json_string(json, "text", text);
    spf_json_string(json, "speaker", record->speaker);
    spf_json_close(json, '}');
    spf_json_close(json, ']');
}

static void add_features(Printer *printer, const SpfRecord *record, double seconds)
{
    SpfStorage *storage = printer->source->storage;
    const gboolean is_npy = storage->role == SPF_ROLE_FOLDER;
    const SpfLayout *layout = &record->layout;
    /* lhotse finds the rule for mixing features by this name. */
    g_autofree char *type = g_strconcat("kaldi-", *layout->kind ? layout->kind : "fbank", NULL);
    g_autofree char *address = storage->funcs->address(storage, record, printer->location);
    g_autofree char *name = spf_npy_file_name(record->key);
    SpfJson *json = &printer->json;
    spf_json_open(json, "features", '{');
    spf_json_string(json, "type", type);
    spf_json_integer(json, "num_frames", record->rows);
    spf_json_integer(json, "num_features", layout->dim);
    spf_json_number(json, "frame_shift", layout->frame_shift);
    spf_json_integer(json, "sampling_rate", printer->rate);
    spf_json_number(json, "start", 0);
    spf_json_number(json, "duration", seconds);
    spf_json_string(json, "storage_type", is_npy ? "numpy_files" : "kaldiio");
    spf_json_string(json, "storage_path", is_npy ? printer->location : address);
    spf_json_string(json, "storage_key", is_npy ? name : record->key);
    spf_json_string(json, "recording_id", record->key);
    spf_json_integer(json, "channels", 0);
    spf_json_close(json, '}');
}

static gboolean add_cut(const SpfRecord *record, gpointer data, GError **error)
{
    Printer *printer = data;
    SpfJson *json = &printer->json;
    if (record->skipped)
        return TRUE;
    if (!spf_cuts_check_name(record->key, error) || !spf_cuts_check_name(record->speaker, error))
        return FALSE;
    double seconds = record->duration;
    if (expected_frames(seconds, record->layout.frame_shift, printer->rate) != record->rows) {
        seconds = (double)record->rows * record->layout.frame_shift;
        printer->misfits++;
    }
    spf_json_open(json, NULL, '{');
    spf_json_string(json, "id", record->key);
    spf_json_number(json, "start", 0);
    spf_json_number(json, "duration", seconds);
    spf_json_integer(json, "channel", 0);
    add_supervision(printer, record, MIN(seconds, record->duration));
    add_features(printer, record, seconds);
    spf_json_string(json, "type", "MonoCut");
    spf_json_close(json, '}');
    g_string_append_c(json->text, '\n');
    return json->text->len < BLOCK_BYTES || print(printer, Z_NO_FLUSH, error);
}

/* That of the last front end. */
static int rate_of(const SpfProvenance *line)
{
    int rate = USUAL_RATE;
    for (guint i = 0; i < line->len; i++) {
        const GValue *value =
            spf_recorded_value(&g_array_index(line, SpfRecordedElement, i), "sample-frequency");
        g_auto(GValue) number = G_VALUE_INIT;
        if (value && g_value_transform(value, g_value_init(&number, G_TYPE_INT)) &&
            g_value_get_int(&number) > 0)
            rate = g_value_get_int(&number);
    }
    return rate;
}

gboolean spf_cuts_write(const SpfCutSource *source, SpfOutput *output, GPtrArray *warnings,
                        GError **error)
{
    g_autoptr(GString) text = g_string_new(NULL);
    g_autofree char *location = spf_absolute_path(source->storage->location);
    Printer printer = {.source = source,
                       .output = output,
                       .location = location,
                       .rate = rate_of(source->line),
                       .json = {.text = text, .in_one_line = TRUE}};
    if (source->gzip && deflateInit2(&printer.gzip, Z_DEFAULT_COMPRESSION, Z_DEFLATED,
                                     GZIP_WINDOW_BITS, GZIP_MEMORY_LEVEL, Z_DEFAULT_STRATEGY))
        return spf_throw(error, SPF_ERROR_FAILED, "out of memory for gzip");
    const gboolean ok = spf_journal_replay(source->journal, add_cut, &printer, error) &&
                        print(&printer, Z_FINISH, error);
    if (source->gzip)
        deflateEnd(&printer.gzip);
    if (printer.unreadable_texts)
        g_ptr_array_add(warnings, g_strdup_printf("%u of the cuts have no text, because theirs is "
                                                  "not UTF-8; convert the file with iconv",
                                                  printer.unreadable_texts));
    if (printer.misfits)
        g_ptr_array_add(
            warnings,
            g_strdup_printf("%u of the cuts have another number of frames than lhotse expects of "
                            "their audio, so they state the duration of their frames; "
                            "snip-edges=false, as in preset=icefall, gives lhotse's number",
                            printer.misfits));
    return ok;
}
