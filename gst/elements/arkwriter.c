/* arkwriter stores features as a Kaldi archive.
 *
 *   gst-launch-1.0 corpussrc location=data ! fbank ! arkwriter location=feats.ark scp=feats.scp
 *
 * When the output is complete it posts a progress message with the code "summary". */
#include "gst/base/writer.h"
#include "gst/formats/arkwrite.h"
#include "gst/formats/compress.h"
#include "gst/system/output.h"

G_DECLARE_FINAL_TYPE(GstArkWriter, spf_ark_writer, SPF, ARK_WRITER, SpfWriter)
struct _GstArkWriter {
    SpfWriter parent;
    SpfOutput *archive;
    gboolean needs_rows; /* the open matrix's header has none yet */
};
G_DEFINE_FINAL_TYPE(GstArkWriter, spf_ark_writer, SPF_TYPE_WRITER)

typedef struct {
    SpfWriterSettings writer;
    gboolean text, compress;
    int compression_method, threads;
} Settings;

#define SPF_SETTINGS Settings
static const SpfOption options[] = {
    {SPF_STRING("location", writer.location),
     "The archive; - for standard output, which needs gst-launch-1.0 -q", .neutral = TRUE},
    {SPF_BOOL("text", text, FALSE), "Write text, with seven digits"},
    {SPF_BOOL("compress", compress, FALSE), "Write compressed matrices, which is lossy"},
    {SPF_INT("compression-method", compression_method, 1, 1, 7),
     "As in Kaldi: 1 automatic, 2 by column, 3 and 4 two bytes a value, 5 to 7 one byte"},
    {SPF_INT("threads", threads, 0, 0, 1024),
     "Matrices to compress or print at once; 0 for the cores that this process may use",
     .neutral = TRUE},
    {0},
};

static SpfOutput *archive_of(SpfWriter *writer)
{
    return SPF_ARK_WRITER(writer)->archive;
}

static gboolean is_text(SpfWriter *writer)
{
    return ((const Settings *)spf_writer_settings(writer))->text;
}

static gboolean check_rows(gint64 rows, GError **error)
{
    return rows <= G_MAXINT32 ||
           spf_throw(error, SPF_ERROR_FORMAT, "a Kaldi matrix holds at most %d rows", G_MAXINT32);
}

static GBytes *encode(gconstpointer data, const float *values, gint64 rows, int dim, GError **error)
{
    const Settings *settings = data;
    if (!check_rows(rows, error))
        return NULL;
    if (settings->compress)
        return spf_compress(values, (int)rows, dim, settings->compression_method, error);
    GString *text = g_string_new(SPF_ARK_TEXT_OPEN);
    spf_ark_append_text(text, values, rows, dim);
    return g_string_free_to_bytes(g_string_append(text, SPF_ARK_TEXT_CLOSE));
}

static gboolean locate(SpfWriter *writer, SpfWriterLayout *layout, GError **error)
{
    const Settings *settings = spf_writer_settings(writer);
    g_autofree char *path = spf_output_resolve(settings->writer.location);
    if (settings->text && settings->compress)
        return spf_throw(error, SPF_ERROR_SETTINGS, "text and compress exclude each other");
    if (!settings->compress && spf_settings_given(settings, "compression-method"))
        return spf_throw(error, SPF_ERROR_SETTINGS, "compression-method needs compress=true");
    if (g_str_equal(settings->writer.location, "-") && settings->writer.sides[SPF_SIDE_SCP])
        return spf_throw(error, SPF_ERROR_SETTINGS, "scp cannot point into standard output");
    if (path) {
        layout->journal = g_strconcat(path, SPF_JOURNAL_SUFFIX, NULL);
        layout->partial = g_strconcat(path, SPF_PARTIAL_SUFFIX, NULL);
    }
    layout->encode = settings->text || settings->compress ? encode : NULL;
    layout->threads = settings->threads;
    return TRUE;
}

static gboolean open_archive(SpfWriter *writer, SpfWriterLayout *layout, GError **error)
{
    const Settings *settings = spf_writer_settings(writer);
    SpfOutput *archive = SPF_ARK_WRITER(writer)->archive =
        spf_output_open(settings->writer.location, error);
    if (!archive)
        return FALSE;
    layout->can_abort = archive->seekable;
    layout->can_stream = !settings->compress && (archive->seekable || settings->text);
    layout->why_no_stream = settings->compress ? "compress=true" : "a binary archive in a pipe";
    return TRUE;
}

static void close_archive(SpfWriter *writer, gboolean keep_partial)
{
    if (archive_of(writer))
        spf_output_close(g_steal_pointer(&SPF_ARK_WRITER(writer)->archive), keep_partial);
}

static gboolean holds(SpfWriter *writer, const SpfRecord *record)
{
    return record->end <= archive_of(writer)->size;
}

static gboolean rewind_archive(SpfWriter *writer, GHashTable *keys, gint64 end, GError **error)
{
    return spf_output_truncate(archive_of(writer), end, error);
}

static gboolean write_string(SpfWriter *writer, const char *text, GError **error)
{
    return spf_output_write(archive_of(writer), text, strlen(text), error);
}

static gboolean write_key(SpfWriter *writer, SpfRecord *record, GError **error)
{
    record->offset = archive_of(writer)->size + (gint64)strlen(record->key) + 1;
    return write_string(writer, record->key, error) && write_string(writer, " ", error);
}

static gboolean begin(SpfWriter *writer, SpfRecord *record, gint64 rows, int dim, GError **error)
{
    guint8 header[SPF_ARK_HEADER_BYTES];
    spf_ark_header(header, FALSE, (gint32)MAX(rows, 0), rows < 0 ? 0 : dim);
    SPF_ARK_WRITER(writer)->needs_rows = rows < 0;
    return check_rows(rows, error) && write_key(writer, record, error) &&
           (is_text(writer) ? write_string(writer, SPF_ARK_TEXT_OPEN, error)
                            : spf_output_write(archive_of(writer), header, sizeof(header), error));
}

static gboolean append(SpfWriter *writer, const float *values, gint64 rows, int dim, GError **error)
{
    if (!is_text(writer))
        return spf_output_write(archive_of(writer), values, rows * dim * sizeof(float), error);
    g_autoptr(GString) text = g_string_new(NULL);
    spf_ark_append_text(text, values, rows, dim);
    return spf_output_write(archive_of(writer), text->str, text->len, error);
}

static gboolean seal(SpfWriter *writer, const SpfRecord *record, int dim, GError **error)
{
    SpfOutput *archive = archive_of(writer);
    guint8 header[SPF_ARK_HEADER_BYTES];
    if (!archive->seekable)
        return spf_output_flush(archive, error);
    if (is_text(writer))
        return spf_output_patch(archive, archive->size, SPF_ARK_TEXT_CLOSE,
                                strlen(SPF_ARK_TEXT_CLOSE), error);
    spf_ark_header(header, FALSE, (gint32)record->rows, record->rows ? dim : 0);
    return check_rows(record->rows, error) &&
           spf_output_patch(archive, record->offset, header, sizeof(header), error);
}

static gboolean end(SpfWriter *writer, SpfRecord *record, int dim, GError **error)
{
    const gboolean ok =
        is_text(writer) ? write_string(writer, SPF_ARK_TEXT_CLOSE, error)
                        : !SPF_ARK_WRITER(writer)->needs_rows || seal(writer, record, dim, error);
    record->end = archive_of(writer)->size;
    return ok;
}

static gboolean abort_matrix(SpfWriter *writer, const SpfRecord *record, GError **error)
{
    return spf_output_truncate(archive_of(writer), record->offset - (gint64)strlen(record->key) - 1,
                               error);
}

static gboolean write_encoded(SpfWriter *writer, SpfRecord *record, GBytes *bytes, GError **error)
{
    const gboolean ok = write_key(writer, record, error) &&
                        spf_output_write(archive_of(writer), g_bytes_get_data(bytes, NULL),
                                         g_bytes_get_size(bytes), error);
    record->end = archive_of(writer)->size;
    return ok;
}

static gboolean flush(SpfWriter *writer, gboolean sync, GError **error)
{
    return (sync ? spf_output_sync : spf_output_flush)(archive_of(writer), error);
}

static gboolean commit(SpfWriter *writer, SpfJournal *journal, GError **error)
{
    return spf_output_commit(archive_of(writer), error);
}

static char *address(SpfWriter *writer, const SpfRecord *record)
{
    const Settings *settings = spf_writer_settings(writer);
    return g_strdup_printf("%s:%" G_GINT64_FORMAT, settings->writer.location, record->offset);
}

static void spf_ark_writer_init(GstArkWriter *self)
{
}

static void spf_ark_writer_class_init(GstArkWriterClass *class)
{
    static const SpfOptionSet set = {sizeof(Settings), {options, spf_writer_options}};
    SpfWriterClass *writer_class = SPF_WRITER_CLASS(class);
    writer_class->locate = locate;
    writer_class->open = open_archive;
    writer_class->close = close_archive;
    writer_class->holds = holds;
    writer_class->rewind = rewind_archive;
    writer_class->begin = begin;
    writer_class->append = append;
    writer_class->seal = seal;
    writer_class->end = end;
    writer_class->abort = abort_matrix;
    writer_class->write_encoded = write_encoded;
    writer_class->flush = flush;
    writer_class->commit = commit;
    writer_class->address = address;
    spf_writer_class_describe(class, &set, "Kaldi archive writer",
                              "Stores features as a Kaldi archive");
}
