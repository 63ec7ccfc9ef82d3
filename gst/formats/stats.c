#include "gst/formats/stats.h"

#include "gst/formats/arkread.h"
#include "gst/formats/jsonlines.h"
#include "gst/formats/limits.h"
#include "gst/formats/mvn.h"
#include "gst/formats/scp.h"

#include <math.h>

typedef struct {
    SpfStatsFile *file;
    GChecksum *checksum;
} Reader;

/* `key` is NULL for a file of one matrix. */
static gboolean add(Reader *reader, const char *key, const SpfMatrix *matrix, GError **error)
{
    SpfStatsFile *file = reader->file;
    if (matrix->rows < 1 || matrix->rows > 2 || matrix->columns < 2)
        return spf_throw(error, SPF_ERROR_FORMAT,
                         "statistics have 2 rows, but this matrix is %" G_GINT64_FORMAT " by %d",
                         matrix->rows, matrix->columns);
    if (file->dim && file->dim != matrix->columns - 1)
        return spf_throw(error, SPF_ERROR_FORMAT, "it mixes statistics of %d and of %d columns",
                         file->dim, matrix->columns - 1);
    const gsize count = matrix->rows * matrix->columns;
    for (gsize i = 0; i < count; i++)
        if (!isfinite(((double *)matrix->values)[i]))
            return spf_throw(error, SPF_ERROR_FORMAT, "the statistics hold NaN or infinity");

    double *stats = g_new0(double, 2 * (gsize)matrix->columns);
    memcpy(stats, matrix->values, count * sizeof(double));
    g_checksum_update(reader->checksum, (const guchar *)(key ? key : ""), -1);
    g_checksum_update(reader->checksum, matrix->values, (gssize)(count * sizeof(double)));
    file->dim = matrix->columns - 1;
    file->has_squares &= matrix->rows == 2;
    if (!key) {
        file->global = stats;
        return TRUE;
    }
    if (!file->by_key)
        file->by_key = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free);
    return g_hash_table_insert(file->by_key, g_strdup(key), stats) ||
           spf_throw(error, SPF_ERROR_FORMAT, "duplicate key %s", key);
}

static gboolean read_number(const SpfNode *node, double *value)
{
    return node && node->type == SPF_NODE_TEXT && spf_parse_number(node->text, value);
}

static gboolean fill_from_json(const SpfNode *object, SpfMatrix *matrix)
{
    const SpfNode *rows[] = {spf_node_find(object, "mean_stat"), spf_node_find(object, "var_stat")};
    for (guint r = 0; r < 2; r++)
        if (!rows[r] || rows[r]->type != SPF_NODE_ARRAY || rows[r]->span != rows[0]->span)
            return FALSE;
    const guint dim = rows[0]->span - 1;
    if (dim > SPF_MAX_COLUMNS)
        return FALSE;

    double *values = g_new0(double, 2 * ((gsize)dim + 1));
    *matrix = (SpfMatrix){.rows = 2, .columns = (int)dim + 1, .values = values};
    for (guint r = 0; r < 2; r++)
        for (guint c = 0; c < dim; c++)
            if (!read_number(rows[r] + 1 + c, &values[r * (dim + 1) + c]))
                return FALSE;
    return read_number(spf_node_find(object, "frame_num"), &values[dim]);
}

/* The file is not opened again, because it may be a pipe. */
static gboolean read_json(Reader *reader, FILE *stream, GError **error)
{
    g_autoptr(GString) text = g_string_new(NULL);
    for (int c; (c = getc_unlocked(stream)) != EOF;) {
        if (c == '\0' || text->len == SPF_MAX_LINE_BYTES)
            return spf_throw(error, SPF_ERROR_FORMAT, "its JSON is not text of at most %d MiB",
                             SPF_MAX_LINE_BYTES >> 20);
        g_string_append_c(text, (char)c);
    }
    if (ferror(stream))
        return spf_throw_errno(error, SPF_ERROR_READ, "cannot read it");
    g_autoptr(SpfDocument) document = spf_document_parse(text->str, error);
    if (!document)
        return spf_rethrow(error, "its JSON is damaged: ");
    g_auto(SpfMatrix) matrix = {0};
    if (!fill_from_json(spf_document_root(document), &matrix))
        return spf_throw(
            error, SPF_ERROR_FORMAT,
            "JSON statistics need frame_num, and mean_stat and var_stat of one length");
    return add(reader, NULL, &matrix, error);
}

static gboolean read_mvn(Reader *reader, const char *path, GError **error)
{
    g_auto(SpfMatrix) matrix = {0};
    reader->file->is_mvn = TRUE;
    return spf_mvn_read(path, &matrix, error) && add(reader, NULL, &matrix, error);
}

static gboolean read_scp(Reader *reader, const char *path, GError **error)
{
    g_autoptr(SpfLines) lines = spf_lines_open(path, error);
    g_autoptr(GStringChunk) strings = g_string_chunk_new(1 << 12);
    const char *key, *location;
    while (lines && spf_scp_next(lines, &key, &location, error)) {
        if (!key)
            return TRUE;
        const SpfBlob blob = spf_blob_parse(location, strings);
        g_auto(SpfMatrix) matrix = {0};
        if (!reader->file->path)
            reader->file->path = g_strdup(blob.source);
        if (!spf_ark_read_blob(&blob, &(SpfAccess){0}, SPF_MATRIX_DOUBLE, &matrix, error) ||
            !add(reader, key, &matrix, error))
            return spf_rethrow(error, "line %u: ", lines->number);
    }
    return FALSE;
}

static gboolean read_archive(Reader *reader, SpfArkInput *input, gboolean keyed, GError **error)
{
    g_autoptr(GString) key = g_string_new(NULL);
    do {
        g_auto(SpfMatrix) matrix = {0};
        if (keyed && !spf_ark_read_key(input, key, error))
            return FALSE;
        if (keyed && !key->len)
            break;
        if (!spf_ark_read_matrix(input, SPF_MATRIX_DOUBLE, &matrix, error) ||
            !add(reader, keyed ? key->str : NULL, &matrix, error))
            return FALSE;
    } while (keyed);
    return TRUE;
}

static gboolean read_any(Reader *reader, const char *location, GError **error)
{
    gboolean is_scp = FALSE;
    const char *path = spf_skip_specifier(location, &is_scp);
    g_auto(SpfArkInput) input = {0};
    if (is_scp)
        return read_scp(reader, path, error);
    if (spf_is_mvn(path))
        return read_mvn(reader, path, error);
    if (!spf_ark_open(&input, path, NULL, error))
        return FALSE;

    int first;
    while (g_ascii_isspace(first = getc(input.stream)))
        ;
    ungetc(first, input.stream);
    if (first == '{')
        return read_json(reader, input.stream, error);
    if (spf_ark_names_scp(location, &path))
        return read_scp(reader, path, error);
    reader->file->path = g_strdup(path);
    return read_archive(reader, &input, first != '\0' && first != '[', error);
}

SpfStatsFile *spf_stats_file_read(const char *location, GError **error)
{
    g_autoptr(SpfStatsFile) file = g_new0(SpfStatsFile, 1);
    g_autoptr(GChecksum) checksum = g_checksum_new(G_CHECKSUM_MD5);
    file->has_squares = TRUE;
    gboolean ok = read_any(&(Reader){.file = file, .checksum = checksum}, location, error);
    if (ok && !file->dim)
        ok = spf_throw(error, SPF_ERROR_FORMAT, "it holds no statistics");
    if (!ok) {
        g_prefix_error(error, "stats=%s: ", location);
        return NULL;
    }
    file->digest = g_strdup(g_checksum_get_string(checksum));
    return g_steal_pointer(&file);
}

void spf_stats_file_free(SpfStatsFile *file)
{
    g_free(file->global);
    g_clear_pointer(&file->by_key, g_hash_table_unref);
    g_free(file->digest);
    g_free(file->path);
    g_free(file);
}
