/* An archive must read the same from a file as from a pipe, and its shapes the same as its values.
 * The first line of the input is a range, to be cut from the first matrix. */
#include "gst/formats/arkread.h"
#include "gst/formats/limits.h"
#include "gst/formats/stats.h"
#include "tests/fuzz/fuzz.h"

/* Returns the number of whole matrices, and reads every byte of them into the checksum. */
static int read_all(const char *path, gboolean as_pipe, SpfMatrixType type, GChecksum *checksum)
{
    g_auto(SpfArkInput) input = {0};
    g_autoptr(GString) key = g_string_new(NULL);
    GError *error = NULL;
    g_assert(spf_ark_open(&input, path, NULL, NULL));
    if (as_pipe)
        input.size = -1;

    for (int count = 0;; count++) {
        g_auto(SpfMatrix) matrix = {0};
        if (!explained(spf_ark_read_key(&input, key, &error), &error) || !key->len ||
            !explained(spf_ark_read_matrix(&input, type, &matrix, &error), &error))
            return count;
        g_assert(matrix.rows >= 0 && matrix.columns >= 0 && matrix.columns <= SPF_MAX_COLUMNS);
        g_assert(!matrix.rows == !matrix.columns);
        if (checksum && matrix.rows) {
            const gssize bytes = matrix.rows * matrix.columns * (gssize)sizeof(float);
            g_autofree guchar *copy = g_memdup2(matrix.values, bytes);
            g_checksum_update(checksum, copy, bytes);
        }
    }
}

static void read_range(const char *path, const char *range)
{
    g_autofree char *location = g_strdup_printf("%s:2[%s]", path, range);
    g_auto(SpfMatrix) matrix = {0};
    GError *error = NULL;
    g_autoptr(GStringChunk) strings = g_string_chunk_new(64);
    const SpfBlob blob = spf_blob_parse(location, strings);
    explained(spf_ark_read_blob(&blob, &(SpfAccess){0}, SPF_MATRIX_DOUBLE, &matrix, &error),
              &error);
}

static void read_statistics(const char *path)
{
    /* With "ark:" it is never taken for an scp file, whose lines could name any path. */
    g_autofree char *location = g_strconcat("ark:", path, NULL);
    GError *error = NULL;
    g_autoptr(SpfStatsFile) file = spf_stats_file_read(location, &error);
    explained(file != NULL, &error);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    const uint8_t *newline = memchr(data, '\n', size);
    if (!newline)
        return 0;
    g_autofree char *range = g_strndup((const char *)data, newline - data);
    g_auto(Input) input = input_new(newline + 1, data + size - newline - 1);
    g_autoptr(GChecksum) from_file = g_checksum_new(G_CHECKSUM_MD5);
    g_autoptr(GChecksum) from_pipe = g_checksum_new(G_CHECKSUM_MD5);

    const int count = read_all(input.path, FALSE, SPF_MATRIX_FLOAT, from_file);
    g_assert(read_all(input.path, TRUE, SPF_MATRIX_FLOAT, from_pipe) == count);
    g_assert(g_str_equal(g_checksum_get_string(from_file), g_checksum_get_string(from_pipe)));
    g_assert(read_all(input.path, FALSE, SPF_MATRIX_SHAPE, NULL) >= count);
    if (!range[strspn(range, "0123456789:,")])
        read_range(input.path, range);
    read_statistics(input.path);
    return 0;
}
