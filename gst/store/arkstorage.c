/* Matrices in a Kaldi archive: binary, text or compressed. Those of one column may be vectors. */
#include "gst/store/storage.h"

#include "gst/formats/arkwrite.h"
#include "gst/formats/compress.h"

/* What is long is printed or copied in steps of this many values, which hold any row. */
#define STEP_VALUES (1 << 18)

typedef struct {
    SpfStorage storage;
    SpfArkOptions options;
    SpfOutput *archive;
    gboolean needs_rows; /* the open matrix's header has none yet */
} ArkStorage;

static SpfOutput *archive_of(SpfStorage *storage)
{
    return ((ArkStorage *)storage)->archive;
}

static const SpfArkOptions *options_of(const SpfStorage *storage)
{
    return &((const ArkStorage *)storage)->options;
}

static gboolean is_text(SpfStorage *storage)
{
    return options_of(storage)->text;
}

static gboolean check_rows(gint64 rows, GError **error)
{
    return rows <= G_MAXINT32 ||
           spf_throw(error, SPF_ERROR_FORMAT, "a Kaldi matrix holds at most %d rows", G_MAXINT32);
}

static gboolean check_shape(const SpfArkOptions *options, gint64 rows, int dim, GError **error)
{
    if (options->vectors && dim != 1)
        return spf_throw(error, SPF_ERROR_SETTINGS,
                         "vectors=true needs features of one column, but these have %d", dim);
    return check_rows(rows, error);
}

/* Returns its size. */
static gsize make_header(const SpfArkOptions *options, gint64 rows, int dim,
                         guint8 header[SPF_ARK_HEADER_BYTES])
{
    if (options->vectors) {
        spf_ark_vector_header(header, (gint32)rows);
        return SPF_ARK_VECTOR_HEADER_BYTES;
    }
    spf_ark_header(header, FALSE, (gint32)rows, rows ? dim : 0);
    return SPF_ARK_HEADER_BYTES;
}

static const char *text_opening(const SpfArkOptions *options)
{
    return options->vectors ? SPF_ARK_VECTOR_OPEN : SPF_ARK_TEXT_OPEN;
}

static void append_text(const SpfArkOptions *options, GString *text, const float *values,
                        gint64 rows, int dim)
{
    if (options->vectors)
        spf_ark_append_vector_text(text, values, rows);
    else
        spf_ark_append_text(text, values, rows, dim);
}

static GBytes *encode(const SpfStorage *storage, const float *values, gint64 rows, int dim,
                      GError **error)
{
    const SpfArkOptions *options = options_of(storage);
    if (!check_shape(options, rows, dim, error))
        return NULL;
    if (options->compress)
        return spf_compress(values, (int)rows, dim, options->compression_method, error);
    GString *text = g_string_new(text_opening(options));
    append_text(options, text, values, rows, dim);
    return g_string_free_to_bytes(g_string_append(text, SPF_ARK_TEXT_CLOSE));
}

static gboolean open_archive(SpfStorage *storage, SpfPatience patience, GError **error)
{
    ArkStorage *self = (ArkStorage *)storage;
    const gboolean compress = self->options.compress;
    self->archive = spf_output_open(storage->location, patience, error);
    if (!self->archive)
        return FALSE;
    storage->can_abort = self->archive->seekable;
    storage->can_stream = !compress && (self->archive->seekable || self->options.text);
    storage->why_no_stream = compress ? "compress=true" : "a binary archive in a pipe";
    return TRUE;
}

static void close_archive(SpfStorage *storage, gboolean keep_partial)
{
    if (archive_of(storage))
        spf_output_close(g_steal_pointer(&((ArkStorage *)storage)->archive), keep_partial);
}

static gboolean holds(SpfStorage *storage, const SpfRecord *record)
{
    return record->end <= archive_of(storage)->size;
}

static gboolean rewind_archive(SpfStorage *storage, GHashTable *keys, gint64 end, GError **error)
{
    return spf_output_truncate(archive_of(storage), end, error);
}

static gboolean write_string(SpfStorage *storage, const char *text, GError **error)
{
    return spf_output_write(archive_of(storage), text, strlen(text), error);
}

static gboolean write_key(SpfStorage *storage, SpfRecord *record, GError **error)
{
    record->offset = archive_of(storage)->size + (gint64)strlen(record->key) + 1;
    return write_string(storage, record->key, error) && write_string(storage, " ", error);
}

static gboolean begin(SpfStorage *storage, SpfRecord *record, gint64 rows, int dim, GError **error)
{
    guint8 header[SPF_ARK_HEADER_BYTES];
    const SpfArkOptions *options = options_of(storage);
    ((ArkStorage *)storage)->needs_rows = rows < 0;
    if (!check_shape(options, rows, dim, error) || !write_key(storage, record, error))
        return FALSE;
    if (options->text)
        return write_string(storage, text_opening(options), error);
    const gsize size = make_header(options, MAX(rows, 0), dim, header);
    return spf_output_write(archive_of(storage), header, size, error);
}

static gboolean append(SpfStorage *storage, const float *values, gint64 rows, int dim,
                       GError **error)
{
    if (!is_text(storage))
        return spf_output_write(archive_of(storage), values, rows * dim * sizeof(float), error);
    g_autoptr(GString) text = g_string_new(NULL);
    for (gint64 first = 0, step = STEP_VALUES / dim; first < rows; first += step) {
        append_text(options_of(storage), g_string_truncate(text, 0), values + first * dim,
                    MIN(step, rows - first), dim);
        if (!spf_output_write(archive_of(storage), text->str, text->len, error))
            return FALSE;
    }
    return TRUE;
}

static gboolean seal(SpfStorage *storage, const SpfRecord *record, int dim, GError **error)
{
    SpfOutput *archive = archive_of(storage);
    guint8 header[SPF_ARK_HEADER_BYTES];
    if (!archive->seekable)
        return spf_output_flush(archive, error);
    if (is_text(storage))
        return spf_output_patch(archive, archive->size, SPF_ARK_TEXT_CLOSE,
                                strlen(SPF_ARK_TEXT_CLOSE), error);
    const gsize size = make_header(options_of(storage), record->rows, dim, header);
    return check_rows(record->rows, error) &&
           spf_output_patch(archive, record->offset, header, size, error);
}

static gboolean end(SpfStorage *storage, SpfRecord *record, int dim, GError **error)
{
    gboolean ok = TRUE;
    if (is_text(storage))
        ok = write_string(storage, SPF_ARK_TEXT_CLOSE, error);
    else if (((ArkStorage *)storage)->needs_rows)
        ok = seal(storage, record, dim, error);
    record->end = archive_of(storage)->size;
    return ok;
}

static gboolean abort_matrix(SpfStorage *storage, const SpfRecord *record, GError **error)
{
    return spf_output_truncate(archive_of(storage),
                               record->offset - (gint64)strlen(record->key) - 1, error);
}

static gboolean write_encoded(SpfStorage *storage, SpfRecord *record, GBytes *bytes, GError **error)
{
    const gboolean ok = write_key(storage, record, error) &&
                        spf_output_write(archive_of(storage), g_bytes_get_data(bytes, NULL),
                                         g_bytes_get_size(bytes), error);
    record->end = archive_of(storage)->size;
    return ok;
}

typedef struct {
    SpfStorage *storage;
    SpfRecord *record;
    const SpfLongRows *rows;
} LongMatrix;

static gboolean read_long(gpointer matrix, gint64 offset, void *data, gsize size, GError **error)
{
    const SpfLongRows *rows = ((LongMatrix *)matrix)->rows;
    return rows->read(rows->owner, offset, data, size, error);
}

/* The key waits for the first bytes, because the values may still turn out not to be finite. */
static gboolean write_compressed(gpointer data, const void *bytes, gsize size, GError **error)
{
    const LongMatrix *matrix = data;
    SpfOutput *archive = archive_of(matrix->storage);
    if (!matrix->record->offset && !write_key(matrix->storage, matrix->record, error))
        return FALSE;
    matrix->record->end = archive->size + (gint64)size;
    return spf_output_write(archive, bytes, size, error);
}

static gboolean write_long(SpfStorage *storage, SpfRecord *record, const SpfLongRows *rows,
                           GError **error)
{
    const SpfArkOptions *options = options_of(storage);
    if (!check_rows(rows->count, error))
        return FALSE;
    if (options->compress) {
        LongMatrix matrix = {.storage = storage, .record = record, .rows = rows};
        const SpfCompressIo io = {.read = read_long, .write = write_compressed, .owner = &matrix};
        return spf_compress_long(&io, (int)rows->count, rows->dim, options->compression_method,
                                 error);
    }

    const gint64 step = STEP_VALUES / rows->dim, row_size = rows->dim * (gint64)sizeof(float);
    g_autofree float *values = g_new(float, STEP_VALUES);
    if (!begin(storage, record, rows->count, rows->dim, error))
        return FALSE;
    for (gint64 first = 0; first < rows->count; first += step) {
        const gint64 count = MIN(step, rows->count - first);
        if (!rows->read(rows->owner, first * row_size, values, count * row_size, error) ||
            !append(storage, values, count, rows->dim, error))
            return FALSE;
    }
    return end(storage, record, rows->dim, error);
}

static gboolean flush(SpfStorage *storage, gboolean sync, GError **error)
{
    return (sync ? spf_output_sync : spf_output_flush)(archive_of(storage), error);
}

static char *address(SpfStorage *storage, const SpfRecord *record)
{
    return g_strdup_printf("%s:%" G_GINT64_FORMAT, storage->location, record->offset);
}

SpfStorage *spf_ark_storage_new(const char *location, const SpfArkOptions *options)
{
    static const SpfStorageFuncs funcs = {
        .open = open_archive,
        .close = close_archive,
        .holds = holds,
        .rewind = rewind_archive,
        .begin = begin,
        .append = append,
        .seal = seal,
        .end = end,
        .abort = abort_matrix,
        .encode = encode,
        .write_encoded = write_encoded,
        .write_long = write_long,
        .flush = flush,
        .address = address,
    };
    ArkStorage *self = g_new0(ArkStorage, 1);
    self->options = *options;
    self->storage = (SpfStorage){.funcs = &funcs,
                                 .location = g_strdup(location),
                                 .stem = spf_output_resolve(location),
                                 .role = SPF_ROLE_DATA,
                                 .encodes = options->text || options->compress,
                                 .threads = options->threads};
    return &self->storage;
}
