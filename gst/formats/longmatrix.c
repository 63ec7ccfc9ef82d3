#include "gst/formats/longmatrix.h"

#include "gst/system/bytes.h"
#include "gst/system/file.h"

/* Rows are decoded with all their columns, about this many values at a time. */
#define BLOCK_VALUES (1 << 20)

void spf_long_matrix_free(SpfLongMatrix *self)
{
    if (self->fd >= 0)
        close(self->fd);
    g_free(self);
}

static gboolean read_stored(const SpfLongMatrix *self, gint64 offset, void *data, gsize size,
                            GError **error)
{
    const gssize count = spf_read_at(self->fd, data, size, self->offset + offset);
    if (count < 0)
        return spf_throw_errno(error, SPF_ERROR_READ, "cannot read its matrix");
    if ((gsize)count < size)
        return spf_throw(error, SPF_ERROR_FORMAT, "its matrix is cut short");
    return TRUE;
}

static gboolean read_doubles(const SpfLongMatrix *self, gint64 first, gint64 count, float *values,
                             GError **error)
{
    const gsize row_size = self->columns * sizeof(double);
    g_autofree double *stored = spf_allocate(count * row_size, "rows", error);
    if (!stored || !read_stored(self, first * (gint64)row_size, stored, count * row_size, error))
        return FALSE;
    for (gint64 i = 0; i < count * self->columns; i++)
        values[i] = (float)stored[i];
    return TRUE;
}

/* The bytes that a compressed matrix of only this many rows would have. */
static gint64 compressed_size(const SpfLongMatrix *self, gint64 rows)
{
    const SpfCompressedHeader header = {.rows = (gint32)rows, .columns = self->columns};
    return spf_compressed_size(self->compression, &header);
}

/* SPF_CM has the quantiles of every column, and then one column after another. */
static gboolean read_by_columns(const SpfLongMatrix *self, gint64 first, gint64 count, guint8 *data,
                                GError **error)
{
    const gint64 quantiles = compressed_size(self, 0);
    if (!read_stored(self, 0, data, quantiles, error))
        return FALSE;
    for (int c = 0; c < self->columns; c++)
        if (!read_stored(self, quantiles + c * self->rows + first, data + quantiles + c * count,
                         count, error))
            return FALSE;
    return TRUE;
}

/* Puts together a compressed matrix of only these rows, and decompresses that. */
static gboolean read_compressed(const SpfLongMatrix *self, gint64 first, gint64 count,
                                float *values, GError **error)
{
    const gint64 size = compressed_size(self, count);
    g_autofree guint8 *data = spf_allocate(size, "rows", error);
    if (!data)
        return FALSE;
    const gboolean ok = self->compression == SPF_CM
                            ? read_by_columns(self, first, count, data, error)
                            : read_stored(self, compressed_size(self, first), data, size, error);
    SpfCompressedHeader header = self->header;
    header.rows = (gint32)count;
    if (ok)
        spf_decompress(self->compression, &header, data, values);
    return ok;
}

static gboolean read_all_columns(const SpfLongMatrix *self, gint64 first, gint64 count,
                                 float *values, GError **error)
{
    const gint64 row_size = self->columns * (gint64)sizeof(float);
    if (self->value_size == sizeof(float))
        return read_stored(self, first * row_size, values, count * row_size, error);
    if (self->value_size == sizeof(double))
        return read_doubles(self, first, count, values, error);
    return read_compressed(self, first, count, values, error);
}

static gboolean read_block(const SpfLongMatrix *self, gint64 first, gint64 count, float *values,
                           GError **error)
{
    if (self->width == self->columns)
        return read_all_columns(self, first, count, values, error);
    g_autofree float *all = spf_allocate(count * self->columns * sizeof(float), "rows", error);
    if (!all || !read_all_columns(self, first, count, all, error))
        return FALSE;
    for (gint64 r = 0; r < count; r++)
        memcpy(values + r * self->width, all + r * self->columns + self->first_column,
               self->width * sizeof(float));
    return TRUE;
}

gboolean spf_long_matrix_read(const SpfLongMatrix *self, gint64 first, gint64 count, float *values,
                              GError **error)
{
    const gint64 step = BLOCK_VALUES / self->columns;
    for (gint64 done = 0; done < count; done += step)
        if (!read_block(self, self->first_row + first + done, MIN(step, count - done),
                        values + done * self->width, error))
            return FALSE;
    return TRUE;
}
