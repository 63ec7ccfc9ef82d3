/* A long matrix is taken a slice of rows at a time: once for its range, twice for the quantiles of
 * SPF_CM, and once to encode it. */
#include "gst/formats/compress.h"
#include "gst/formats/compresssteps.h"
#include "gst/system/bytes.h"
#include "gst/system/file.h"
#include "gst/system/spool.h"

#define SLICE_VALUES (1 << 20)
#define MAX_SLICE_ROWS (1 << 16)

typedef struct {
    const SpfCompressIo *io;
    int rows, columns;
    int step;        /* the rows of every slice but the last */
    int count;       /* the rows of the slice that was read last */
    float *values;   /* of that slice */
    guint8 *encoded; /* room for that slice as a compressed matrix */
    Head head;
} Slices;

static gboolean read_slice(Slices *self, gint64 top, GError **error)
{
    const gint64 row_size = self->columns * (gint64)sizeof(float);
    self->count = (int)MIN(self->step, self->rows - top);
    return self->io->read(self->io->owner, top * row_size, self->values, self->count * row_size,
                          error);
}

static SpfCompressedHeader header_of_slice(const Slices *self)
{
    SpfCompressedHeader header = self->head.header;
    header.rows = self->count;
    return header;
}

static gboolean find_head(Slices *self, int method, GError **error)
{
    Extremes extremes = {0};
    for (gint64 top = 0; top < self->rows; top += self->step) {
        if (!read_slice(self, top, error))
            return FALSE;
        if (top == 0)
            extremes = spf_extremes_begin(self->values[0]);
        spf_extremes_extend(&extremes, self->values, (gsize)self->count * self->columns);
    }
    return spf_compressed_head_make(&extremes, self->rows, self->columns, method, &self->head,
                                    error);
}

/* The search for the code of one rank in one column: first its high byte, then its low one. */
typedef struct {
    int code;        /* the bytes that are known */
    int below;       /* values that are less, going by those bytes */
    int counts[256]; /* values that begin with those bytes, by their next */
} Search;

static void count_slice(const Slices *self, int shift, Search *searches)
{
    const SpfCompressedHeader *header = &self->head.header;
    for (int c = 0; c < self->columns; c++) {
        Search *column = searches + (gsize)c * KNOTS;
        for (gsize r = 0; r < (gsize)self->count; r++) {
            const float value = self->values[r * self->columns + c];
            const int code = code_in_range(value, header->min, header->range) >> shift;
            for (int i = 0; i < KNOTS; i++)
                column[i].counts[code & 255] += code >> 8 == column[i].code;
        }
    }
}

static void settle_byte(Search *search, int rank)
{
    int byte = 0, below = search->below;
    while (byte < 255 && below + search->counts[byte] <= rank)
        below += search->counts[byte++];
    *search = (Search){.code = search->code << 8 | byte, .below = below};
}

static gboolean search_quantiles(Slices *self, guint16 *quantiles, GError **error)
{
    const gsize count = (gsize)self->columns * KNOTS;
    g_autofree Search *searches = spf_allocate(count * sizeof(Search), "histograms", error);
    if (!searches)
        return FALSE;
    memset(searches, 0, count * sizeof(Search));
    for (int shift = 8; shift >= 0; shift -= 8) {
        for (gint64 top = 0; top < self->rows; top += self->step) {
            if (!read_slice(self, top, error))
                return FALSE;
            count_slice(self, shift, searches);
        }
        for (gsize i = 0; i < count; i++)
            settle_byte(&searches[i], spf_rank_of_knot((int)(i % KNOTS), self->rows));
    }
    for (gsize i = 0; i < count; i++)
        quantiles[i] = (guint16)searches[i].code;
    for (gsize i = 0; i < count; i += KNOTS)
        spf_separate_quantiles(quantiles + i, self->rows);
    return TRUE;
}

/* The codes are stored by columns, so they are put in that order in a temporary file. */
static gboolean encode_to_spool(Slices *self, const guint16 *quantiles, SpfSpool *spool,
                                GError **error)
{
    const guint8 *codes = self->encoded + sizeof(guint16) * KNOTS * self->columns;
    if (!spf_spool_reserve(spool, (gint64)self->rows * self->columns, &(gint64){0}, error))
        return FALSE;
    for (gint64 top = 0; top < self->rows; top += self->step) {
        if (!read_slice(self, top, error))
            return FALSE;
        const SpfCompressedHeader header = header_of_slice(self);
        if (!spf_compress_columns(&header, self->values, quantiles, self->encoded, error))
            return FALSE;
        for (gint64 c = 0; c < self->columns; c++)
            if (!spf_write_temporary(spool->fd, codes + c * self->count, self->count,
                                     c * self->rows + top, error))
                return FALSE;
    }
    return TRUE;
}

static gboolean write_by_columns(Slices *self, GError **error)
{
    const SpfCompressIo *io = self->io;
    const gsize quantile_bytes = sizeof(guint16) * KNOTS * self->columns;
    g_autofree guint16 *quantiles = g_malloc(quantile_bytes);
    g_auto(SpfSpool) spool = SPF_SPOOL_INIT;
    if (!search_quantiles(self, quantiles, error) ||
        !encode_to_spool(self, quantiles, &spool, error) ||
        !io->write(io->owner, quantiles, quantile_bytes, error))
        return FALSE;
    for (gint64 top = 0; top < self->rows; top += self->step) {
        const gsize size = MIN(self->step, self->rows - top) * self->columns;
        if (!spf_spool_read(&spool, top * self->columns, self->encoded, size, error) ||
            !io->write(io->owner, self->encoded, size, error))
            return FALSE;
    }
    return TRUE;
}

static gboolean write_uniformly(Slices *self, GError **error)
{
    for (gint64 top = 0; top < self->rows; top += self->step) {
        if (!read_slice(self, top, error))
            return FALSE;
        const SpfCompressedHeader header = header_of_slice(self);
        spf_compress_uniformly(self->head.type, &header, self->values, self->encoded);
        if (!self->io->write(self->io->owner, self->encoded,
                             spf_compressed_size(self->head.type, &header), error))
            return FALSE;
    }
    return TRUE;
}

gboolean spf_compress_long(const SpfCompressIo *io, int rows, int columns, int method,
                           GError **error)
{
    /* A multiple of TILE, as spf_extremes_extend() needs. */
    const int step = CLAMP(SLICE_VALUES / columns / TILE * TILE, TILE, MAX_SLICE_ROWS);
    const gsize count = (gsize)step * columns;
    /* Two bytes a value also hold the single bytes and the quantiles of SPF_CM. */
    g_autofree float *room = spf_allocate(count * (sizeof(float) + 2), "rows to compress", error);
    if (!room)
        return FALSE;
    Slices slices = {.io = io,
                     .rows = rows,
                     .columns = columns,
                     .step = step,
                     .values = room,
                     .encoded = (guint8 *)(room + count)};
    if (!find_head(&slices, method, error) ||
        !io->write(io->owner, slices.head.bytes, slices.head.size, error))
        return FALSE;
    return slices.head.type == SPF_CM ? write_by_columns(&slices, error)
                                      : write_uniformly(&slices, error);
}
