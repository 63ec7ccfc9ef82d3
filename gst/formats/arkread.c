#include "gst/formats/arkread.h"

#include "gst/formats/compress.h"
#include "gst/formats/limits.h"
#include "gst/formats/lines.h"
#include "gst/system/bytes.h"
#include "gst/system/spool.h"

#include <fcntl.h>

#define PIPE_STEP (1 << 20)
#define MAX_SHORT_VALUES (4 << 20) /* a matrix with more is long */
#define MAX_TEXT_VECTOR (1 << 30)
#define ROW_OVERSHOOT 3 /* how far Kaldi lets a range pass the last row */

gboolean spf_ark_open(SpfArkInput *input, const char *path, const SpfCancel *cancel, GError **error)
{
    const int fd = spf_open_input(path, &input->size, error);
    input->stream = fd >= 0 ? spf_stream_of(fd, input->size, cancel, error) : NULL;
    return input->stream != NULL;
}

void spf_ark_close(SpfArkInput *input)
{
    g_clear_pointer(&input->stream, fclose);
}

void spf_matrix_clear(SpfMatrix *matrix)
{
    g_clear_pointer(&matrix->values, g_free);
    g_clear_pointer(&matrix->long_matrix, spf_long_matrix_free);
}

gboolean spf_matrix_make_vector(SpfMatrix *matrix)
{
    if (matrix->rows == 1) {
        matrix->rows = matrix->columns;
        matrix->columns = 1;
        matrix->is_vector = TRUE;
    }
    return matrix->is_vector || matrix->rows == 0;
}

static gboolean throw_short(SpfArkInput *input, GError **error)
{
    if (ferror(input->stream))
        return spf_throw_errno(error, SPF_ERROR_READ, "cannot read it");
    return spf_throw(error, SPF_ERROR_FORMAT, "it is cut short");
}

static gboolean read_exactly(SpfArkInput *input, void *data, gsize size, GError **error)
{
    return fread(data, 1, size, input->stream) == size || throw_short(input, error);
}

gboolean spf_ark_read_key(SpfArkInput *input, GString *key, GError **error)
{
    int c;
    /* Kaldi leaves four NUL bytes after an empty compressed matrix. */
    while ((c = getc_unlocked(input->stream)) == '\0' || g_ascii_isspace(c))
        ;
    g_string_truncate(key, 0);
    if (c == EOF)
        return !ferror(input->stream) || throw_short(input, error);

    for (; c > ' ' && key->len <= SPF_MAX_KEY_BYTES; c = getc_unlocked(input->stream))
        g_string_append_c(key, (char)c);
    if (c == EOF)
        return throw_short(input, error);
    if (c != ' ' && c != '\t')
        return spf_throw(error, SPF_ERROR_FORMAT,
                         "a key of at most %d bytes and a space should come next; it is damaged, "
                         "or not a Kaldi archive",
                         SPF_MAX_KEY_BYTES);
    return spf_check_key(key->str, error);
}

/* Reads `size` bytes, or passes over them if `data` is NULL. Memory is only taken for bytes that
 * exist: a file's size is checked first, and a pipe's bytes are taken as they come. */
static gboolean read_payload(SpfArkInput *input, gint64 size, guint8 **data, GError **error)
{
    if (input->size >= 0) {
        const gint64 left = input->size - ftello(input->stream);
        if (size > left)
            return spf_throw(error, SPF_ERROR_FORMAT,
                             "it is cut short: a matrix needs %" G_GINT64_FORMAT
                             " bytes, but %" G_GINT64_FORMAT " follow",
                             size, left);
        if (!data)
            return fseeko(input->stream, size, SEEK_CUR) == 0 || throw_short(input, error);
    }

    g_autofree guint8 *bytes = NULL;
    for (gint64 done = 0, end; done < size; done = end) {
        end = input->size >= 0 ? size : MIN(size, 2 * done + PIPE_STEP);
        guint8 *grown = g_try_realloc(bytes, end);
        if (!grown)
            return spf_throw_out_of_memory(error, "a matrix", size);
        bytes = grown;
        if (!read_exactly(input, bytes + done, end - done, error))
            return FALSE;
    }
    if (data)
        *data = g_steal_pointer(&bytes);
    return TRUE;
}

static gboolean set_shape(SpfMatrix *matrix, gint32 rows, gint32 columns, GError **error)
{
    if (rows < 0 || columns < 0 || columns > SPF_MAX_COLUMNS)
        return spf_throw(error, SPF_ERROR_FORMAT,
                         "a matrix claims %d rows and %d columns; the limit is %d columns", rows,
                         columns, SPF_MAX_COLUMNS);
    matrix->rows = columns ? rows : 0;
    matrix->columns = rows ? columns : 0;
    return TRUE;
}

static gsize value_size_of(SpfMatrixType type)
{
    return type == SPF_MATRIX_DOUBLE ? sizeof(double) : sizeof(float);
}

static gboolean convert(SpfMatrix *matrix, SpfMatrixType from, SpfMatrixType to, GError **error)
{
    const gsize count = matrix->rows * matrix->columns;
    if (value_size_of(from) == value_size_of(to) || to == SPF_MATRIX_SHAPE || !count)
        return TRUE;
    g_autofree void *values = matrix->values;
    matrix->values = spf_allocate(count * value_size_of(to), "a matrix", error);
    if (!matrix->values)
        return FALSE;
    for (gsize i = 0; i < count; i++) {
        if (to == SPF_MATRIX_DOUBLE)
            ((double *)matrix->values)[i] = ((float *)values)[i];
        else
            ((float *)matrix->values)[i] = (float)((double *)values)[i];
    }
    return TRUE;
}

static gboolean stays_in_file(SpfMatrixType type, gint64 values)
{
    return type == SPF_MATRIX_FLOAT_OR_LONG && values > MAX_SHORT_VALUES;
}

/* `stored` says where and how the values are stored. Its descriptor is taken over. */
static void set_long_matrix(SpfMatrix *matrix, SpfLongMatrix stored)
{
    stored.rows = matrix->rows;
    stored.columns = stored.width = matrix->columns;
    matrix->long_matrix = g_memdup2(&stored, sizeof(stored));
}

static gboolean copy_to_spool(SpfArkInput *input, gint64 size, SpfSpool *spool, GError **error)
{
    g_autofree guint8 *block = g_malloc(PIPE_STEP);
    while (spool->held < size) {
        const gsize count = MIN(PIPE_STEP, size - spool->held);
        if (!read_exactly(input, block, count, error) ||
            !spf_spool_append(spool, block, count, &(gint64){0}, error))
            return FALSE;
    }
    return TRUE;
}

/* Passes over the `size` bytes of a long matrix's values, and notes where they can be read. */
static gboolean leave_in_file(SpfArkInput *input, gint64 size, SpfLongMatrix stored,
                              SpfMatrix *matrix, GError **error)
{
    if (input->size < 0) {
        g_auto(SpfSpool) spool = SPF_SPOOL_INIT;
        if (!copy_to_spool(input, size, &spool, error))
            return FALSE;
        stored.fd = g_steal_fd(&spool.fd);
    } else {
        stored.offset = ftello(input->stream);
        if (!read_payload(input, size, NULL, error))
            return FALSE;
        stored.fd = fcntl(fileno(input->stream), F_DUPFD_CLOEXEC, 0);
        if (stored.fd < 0)
            return spf_throw_errno(error, SPF_ERROR_FAILED, "cannot keep it open");
    }
    set_long_matrix(matrix, stored);
    return TRUE;
}

static gboolean read_size(SpfArkInput *input, gint32 *size, GError **error)
{
    guint8 bytes[1 + sizeof(*size)];
    if (!read_exactly(input, bytes, sizeof(bytes), error))
        return FALSE;
    if (bytes[0] != sizeof(*size))
        return spf_throw(error, SPF_ERROR_FORMAT, "a matrix header is damaged");
    memcpy(size, bytes + 1, sizeof(*size));
    return TRUE;
}

static gboolean read_plain(SpfArkInput *input, SpfMatrixType stored, SpfMatrixType type,
                           SpfMatrix *matrix, GError **error)
{
    guint8 *values = NULL;
    gint32 rows = 0, columns = 1;
    if (!read_size(input, &rows, error))
        return FALSE;
    if (!matrix->is_vector && !read_size(input, &columns, error))
        return FALSE;
    if (!set_shape(matrix, rows, columns, error))
        return FALSE;
    const gint64 count = (gint64)rows * columns, size = count * (gint64)value_size_of(stored);
    if (stays_in_file(type, count))
        return leave_in_file(input, size, (SpfLongMatrix){.value_size = value_size_of(stored)},
                             matrix, error);
    if (!read_payload(input, size, type == SPF_MATRIX_SHAPE ? NULL : &values, error))
        return FALSE;
    matrix->values = values;
    return convert(matrix, stored, type, error);
}

static gboolean read_compressed(SpfArkInput *input, SpfCompressedType stored, SpfMatrixType type,
                                SpfMatrix *matrix, GError **error)
{
    SpfCompressedHeader header;
    g_autofree guint8 *data = NULL;
    if (!read_exactly(input, &header, sizeof(header), error) ||
        !set_shape(matrix, header.rows, header.columns, error))
        return FALSE;
    const gint64 count = matrix->rows * matrix->columns,
                 size = spf_compressed_size(stored, &header);
    if (stays_in_file(type, count))
        return leave_in_file(input, size, (SpfLongMatrix){.compression = stored, .header = header},
                             matrix, error);
    if (!read_payload(input, size, type == SPF_MATRIX_SHAPE ? NULL : &data, error))
        return FALSE;
    if (!data || !count)
        return TRUE;
    matrix->values = spf_allocate(count * sizeof(float), "a matrix", error);
    if (!matrix->values)
        return FALSE;
    spf_decompress(stored, &header, data, matrix->values);
    return convert(matrix, SPF_MATRIX_FLOAT, type, error);
}

static gboolean read_binary(SpfArkInput *input, SpfMatrixType type, SpfMatrix *matrix,
                            GError **error)
{
    char token[6] = "";
    if (!read_exactly(input, token, 4, error))
        return FALSE;
    if (g_str_equal(token, "BCM2") || g_str_equal(token, "BCM3"))
        return read_exactly(input, token + 4, 1, error) &&
               read_compressed(input, token[3] == '2' ? SPF_CM2 : SPF_CM3, type, matrix, error);
    if (g_str_equal(token, "BCM "))
        return read_compressed(input, SPF_CM, type, matrix, error);
    matrix->is_vector = g_str_equal(token, "BFV ") || g_str_equal(token, "BDV ");
    if (matrix->is_vector || g_str_equal(token, "BFM ") || g_str_equal(token, "BDM "))
        return read_plain(input, token[1] == 'F' ? SPF_MATRIX_FLOAT : SPF_MATRIX_DOUBLE, type,
                          matrix, error);
    return spf_throw(error, SPF_ERROR_FORMAT,
                     "it holds an unknown binary object, not a matrix or a vector of floats");
}

/* Reads the number that begins with `c`. */
static gboolean read_number(SpfArkInput *input, int c, SpfMatrixType type, SpfBytes *values,
                            GError **error)
{
    char word[64], *end;
    gsize length = 0;
    for (; c > ' ' && c != ']' && c != ';' && length < sizeof(word) - 1;
         c = getc_unlocked(input->stream))
        word[length++] = (char)c;
    word[length] = '\0';
    ungetc(c, input->stream);
    if (type == SPF_MATRIX_SHAPE && length)
        return TRUE;

    const double value = g_ascii_strtod(word, &end);
    const float narrow = (float)value;
    if (!length || *end || length == sizeof(word) - 1) {
        g_autofree char *shown = g_strescape(word, NULL);
        return spf_throw(error, SPF_ERROR_FORMAT, "'%s' in a text matrix is not a number", shown);
    }
    if (type == SPF_MATRIX_DOUBLE)
        return spf_bytes_append(values, &value, sizeof(value), "a matrix", error);
    return spf_bytes_append(values, &narrow, sizeof(narrow), "a matrix", error);
}

static gboolean move_to_spool(SpfBytes *values, SpfSpool *spool, GError **error)
{
    const gboolean ok = spf_spool_append(spool, values->data, values->size, &(gint64){0}, error);
    spf_bytes_drop_first(values, values->size);
    return ok;
}

static gboolean read_text(SpfArkInput *input, SpfMatrixType type, SpfMatrix *matrix, GError **error)
{
    g_auto(SpfBytes) values = {0};
    g_auto(SpfSpool) spool = SPF_SPOOL_INIT;
    gboolean is_first_line = TRUE;
    for (int c = 0, count = 0; c != ']';) {
        c = getc_unlocked(input->stream);
        if (c == EOF)
            return throw_short(input, error);
        if (c == ']' && count > SPF_MAX_COLUMNS) {
            *matrix = (SpfMatrix){.rows = count, .columns = 1, .is_vector = TRUE};
        } else if (c == '\n' || c == '\r' || c == ';' || c == ']') {
            if (count > SPF_MAX_COLUMNS)
                return set_shape(matrix, 1, count, error);
            if (count && matrix->rows && count != matrix->columns)
                return spf_throw(error, SPF_ERROR_FORMAT,
                                 "a text matrix has rows of %d and of %d values", matrix->columns,
                                 count);
            matrix->columns = MAX(matrix->columns, count);
            matrix->rows += count > 0;
            count = 0;
            is_first_line = FALSE;
        } else if (!g_ascii_isspace(c)) {
            /* Only a vector, which has one line, may be longer than a row. */
            if (++count > (is_first_line ? MAX_TEXT_VECTOR : SPF_MAX_COLUMNS))
                return set_shape(matrix, 1, count, error);
            if (!read_number(input, c, type, &values, error))
                return FALSE;
            if (stays_in_file(type, (gint64)(values.size / sizeof(float))) &&
                !move_to_spool(&values, &spool, error))
                return FALSE;
        }
    }
    if (!spool.held) {
        matrix->values = g_steal_pointer(&values.data);
        return TRUE;
    }
    if (!move_to_spool(&values, &spool, error))
        return FALSE;
    set_long_matrix(matrix,
                    (SpfLongMatrix){.fd = g_steal_fd(&spool.fd), .value_size = sizeof(float)});
    return TRUE;
}

gboolean spf_ark_read_matrix(SpfArkInput *input, SpfMatrixType type, SpfMatrix *matrix,
                             GError **error)
{
    *matrix = (SpfMatrix){0};
    int c = getc_unlocked(input->stream);
    if (c == '\0')
        return read_binary(input, type, matrix, error);
    while (g_ascii_isspace(c))
        c = getc_unlocked(input->stream);
    if (c == EOF)
        return throw_short(input, error);
    return c == '[' ? read_text(input, type, matrix, error)
                    : spf_throw(error, SPF_ERROR_FORMAT, "no Kaldi matrix begins there");
}

/* Narrows [0, size) to "first:last", or leaves it for ":". */
static gboolean parse_bounds(const char *text, gint64 size, int overshoot, gint64 bounds[2])
{
    g_auto(GStrv) ends = g_strsplit(text, ":", -1);
    bounds[0] = 0;
    bounds[1] = size - 1;
    if (g_str_equal(text, ":"))
        return TRUE;
    if (g_strv_length(ends) != 2 || size == 0 ||
        !g_ascii_string_to_signed(ends[0], 10, 0, size - 1, &bounds[0], NULL) ||
        !g_ascii_string_to_signed(ends[1], 10, bounds[0], size - 1 + overshoot, &bounds[1], NULL))
        return FALSE;
    bounds[1] = MIN(bounds[1], size - 1);
    return TRUE;
}

static gboolean cut(SpfMatrix *matrix, SpfMatrixType type, const char *range, GError **error)
{
    g_auto(GStrv) parts = g_strsplit(range, ",", 2);
    gint64 rows[2], columns[2];
    if (!parts[0] || !parse_bounds(parts[0], matrix->rows, ROW_OVERSHOOT, rows) ||
        !parse_bounds(parts[1] ? parts[1] : ":", matrix->columns, 0, columns))
        return spf_throw(error, SPF_ERROR_FORMAT,
                         "the range is not [FIRST:LAST] or [FIRST:LAST,FIRST:LAST] within "
                         "%" G_GINT64_FORMAT " rows and %d columns",
                         matrix->rows, matrix->columns);

    const gint64 height = rows[1] - rows[0] + 1, width = columns[1] - columns[0] + 1;
    const gsize size = value_size_of(type);
    char *values = matrix->values;
    for (gint64 r = 0; values && r < height; r++)
        memmove(values + r * width * size,
                values + ((rows[0] + r) * matrix->columns + columns[0]) * size, width * size);
    if (matrix->long_matrix) {
        matrix->long_matrix->first_row = rows[0];
        matrix->long_matrix->first_column = (int)columns[0];
        matrix->long_matrix->width = (int)width;
    }
    matrix->rows = height;
    matrix->columns = (int)width;
    return TRUE;
}

gboolean spf_ark_read_blob(const SpfBlob *blob, const SpfAccess *access, SpfMatrixType type,
                           SpfMatrix *matrix, GError **error)
{
    g_auto(SpfArkInput) input = {0};
    const int fd = spf_blob_open(blob, access, &input.size, error);
    input.stream = fd >= 0 ? spf_stream_of(fd, input.size, access->cancel, error) : NULL;
    if (!input.stream)
        return FALSE;
    if (blob->offset &&
        (blob->offset >= input.size || fseeko(input.stream, blob->offset, SEEK_SET)))
        return spf_throw(error, SPF_ERROR_FORMAT, "'%s': the offset lies past the end of the file",
                         blob->name);

    g_autofree char *range = spf_blob_get_range(blob);
    if (!spf_ark_read_matrix(&input, type, matrix, error) ||
        (range && !cut(matrix, type, range, error)))
        return spf_rethrow(error, "'%s': ", blob->name);
    return TRUE;
}

static gboolean looks_like_scp(const char *path)
{
    if (g_str_has_suffix(path, ".scp") || g_str_has_suffix(path, ".ark"))
        return g_str_has_suffix(path, ".scp");
    if (g_str_equal(path, "-") || !g_file_test(path, G_FILE_TEST_IS_REGULAR))
        return FALSE;

    gint64 size;
    g_auto(SpfFd) fd = spf_open_input(path, &size, NULL);
    char head[2 * SPF_MAX_KEY_BYTES] = "";
    if (fd < 0 || spf_read_at(fd, head, sizeof(head) - 1, 0) <= 0)
        return FALSE;
    const char *key = head + strspn(head, " \t\r\n"), *object = key + strcspn(key, " \t\r\n");
    object += strspn(object, " \t");
    return *key != '[' && *object && *object != '[';
}

gboolean spf_ark_names_scp(const char *location, const char **path)
{
    gboolean is_scp = FALSE;
    *path = spf_skip_specifier(location, &is_scp);
    return *path == location ? looks_like_scp(location) : is_scp;
}
