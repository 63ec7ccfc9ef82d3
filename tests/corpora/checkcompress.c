/* spf_compress_long() against spf_compress(), which the tests of archives compare with Kaldi. */
#include "gst/formats/compress.h"

#include <math.h>

typedef struct {
    const float *values;
    GByteArray *written;
} Ends;

static gboolean read_values(gpointer owner, gint64 offset, void *data, gsize size, GError **error)
{
    const Ends *ends = owner;
    memcpy(data, (const char *)ends->values + offset, size);
    return TRUE;
}

static gboolean write_object(gpointer owner, const void *data, gsize size, GError **error)
{
    const Ends *ends = owner;
    g_byte_array_append(ends->written, data, (guint)size);
    return TRUE;
}

typedef enum {
    SPREAD,
    TIES, /* with both zeros as the least value */
    CONSTANT,
    OUTLIER,
    KINDS,
} Kind;

static float *draw_values(Kind kind, gsize count)
{
    static const float ties[] = {0.0f, -0.0f, 1, 2};
    float *values = g_new(float, count);
    for (gsize i = 0; i < count; i++) {
        if (kind == TIES)
            values[i] = ties[g_test_rand_int_range(0, G_N_ELEMENTS(ties))];
        else if (kind == CONSTANT)
            values[i] = -15.9f;
        else
            values[i] = (float)g_test_rand_double_range(-20, 30);
    }
    if (kind == OUTLIER)
        values[count - 1] = 1e5f;
    return values;
}

static void compare(const float *values, int rows, int columns, int method)
{
    g_autoptr(GByteArray) written = g_byte_array_new();
    const SpfCompressIo io = {.read = read_values,
                              .write = write_object,
                              .owner = &(Ends){.values = values, .written = written}};
    g_autoptr(GBytes) whole = spf_compress(values, rows, columns, method, NULL);
    g_assert_true(spf_compress_long(&io, rows, columns, method, NULL));
    g_assert_cmpmem(written->data, written->len, g_bytes_get_data(whole, NULL),
                    g_bytes_get_size(whole));
}

static void gives_the_same_bytes(void)
{
    static const int shapes[][2] = {{1, 1}, {2, 3},   {3, 17},     {4, 1},      {5, 16},    {8, 33},
                                    {9, 7}, {63, 80}, {140001, 3}, {27003, 83}, {600, 4099}};
    for (gsize i = 0; i < G_N_ELEMENTS(shapes); i++) {
        const int rows = shapes[i][0], columns = shapes[i][1];
        for (Kind kind = 0; kind < KINDS; kind++) {
            g_autofree float *values = draw_values(kind, (gsize)rows * columns);
            for (int method = 1; method <= 7; method++)
                compare(values, rows, columns, method);
        }
    }
}

static void writes_nothing_of_a_damaged_matrix(void)
{
    const int rows = 200000;
    g_autofree float *values = draw_values(SPREAD, rows);
    g_autoptr(GByteArray) written = g_byte_array_new();
    g_autoptr(GError) error = NULL;
    const SpfCompressIo io = {.read = read_values,
                              .write = write_object,
                              .owner = &(Ends){.values = values, .written = written}};
    values[rows - 1] = NAN;
    g_assert_false(spf_compress_long(&io, rows, 1, 2, &error));
    g_assert_error(error, SPF_ERROR, SPF_ERROR_FORMAT);
    g_assert_cmpuint(written->len, ==, 0);
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    g_test_add_func("/compress/same-bytes", gives_the_same_bytes);
    g_test_add_func("/compress/damaged", writes_nothing_of_a_damaged_matrix);
    return g_test_run();
}
