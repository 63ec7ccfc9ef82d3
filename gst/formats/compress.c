/* The mix of single and double precision is Kaldi's, and the bytes depend on it. The loops are
 * written so that the compiler vectorises them. */
#include "gst/formats/compress.h"

#include "gst/formats/compresssteps.h"
#include "gst/system/bytes.h"
#include "kernels/cpu/cpu.h"

#include <math.h>

#define BLOCK 32 /* rows of a tile that are turned into columns at a time */

/* Unrolled, a loop over the lanes would no longer be vectorised. */
#define FOR_EACH_LANE(c) _Pragma("GCC unroll 1") for (int c = 0; (c) < TILE; (c)++)

static const int knot_codes[KNOTS] = {0, 64, 192, 255};

gint64 spf_compressed_size(SpfCompressedType type, const SpfCompressedHeader *header)
{
    const gint64 values = (gint64)header->rows * header->columns;
    return type == SPF_CM    ? values + (gint64)sizeof(guint16) * KNOTS * header->columns
           : type == SPF_CM2 ? 2 * values
                             : values;
}

static void to_knots(const SpfCompressedHeader *header, const guint16 *quantiles, float *knots)
{
    for (int i = 0; i < KNOTS; i++)
        knots[i] = header->min + header->range * (1.0f / 65535) * (float)quantiles[i];
}

static void decompress_columns(const SpfCompressedHeader *header, const guint8 *data, float *values)
{
    const gsize rows = header->rows, columns = header->columns;
    const guint8 *codes = data + sizeof(guint16) * KNOTS * columns;

    for (gsize first = 0; first < columns; first += TILE) {
        const gsize count = MIN(TILE, columns - first);
        float table[TILE][256];
        for (gsize c = 0; c < count; c++) {
            guint16 quantiles[KNOTS];
            float p[KNOTS];
            memcpy(quantiles, data + sizeof(quantiles) * (first + c), sizeof(quantiles));
            to_knots(header, quantiles, p);
            for (int i = 0; i + 1 < KNOTS; i++) {
                const int from = knot_codes[i], to = knot_codes[i + 1];
                for (int code = from + (i > 0); code <= to; code++)
                    table[c][code] = (float)(p[i] + (p[i + 1] - p[i]) * (float)(code - from) *
                                                        (1.0 / (to - from)));
            }
        }
        for (gsize r = 0; r < rows; r++)
            for (gsize c = 0; c < count; c++)
                values[r * columns + first + c] = table[c][codes[(first + c) * rows + r]];
    }
}

void spf_decompress(SpfCompressedType type, const SpfCompressedHeader *header, const guint8 *data,
                    float *values)
{
    const gsize count = (gsize)header->rows * header->columns;
    const float min = header->min;
    const float step = (float)(header->range * (1.0 / (type == SPF_CM2 ? 65535 : 255)));

    if (type == SPF_CM)
        decompress_columns(header, data, values);
    else if (type == SPF_CM2)
        for (gsize i = 0; i < count; i++)
            values[i] = min + (float)(data[2 * i] | data[2 * i + 1] << 8) * step;
    else
        for (gsize i = 0; i < count; i++)
            values[i] = min + (float)data[i] * step;
}

static inline int quantise(float value, float min, float range, float levels)
{
    float share = (value - min) / range;
    share = share > 0 ? share : 0;
    share = share < 1 ? share : 1;
    return round_code(share * levels);
}

Extremes spf_extremes_begin(float first)
{
    Extremes extremes = {.first = first};
    for (int j = 0; j < TILE; j++)
        extremes.low[j] = extremes.high[j] = first;
    return extremes;
}

void spf_extremes_extend(Extremes *restrict extremes, const float *restrict values, gsize count)
{
    Extremes e = *extremes;
    for (gsize next = 0; next < count; next += TILE) {
        float padded[TILE];
        const float *block = values + next;
        if (count - next < TILE) {
            for (gsize j = 0; j < TILE; j++)
                padded[j] = block[MIN(j, count - next - 1)];
            block = padded;
        }
        FOR_EACH_LANE (j) {
            e.low[j] = block[j] < e.low[j] ? block[j] : e.low[j];
            e.high[j] = block[j] > e.high[j] ? block[j] : e.high[j];
            e.poison[j] += block[j] * 0; /* NaN from infinity too */
        }
    }
    *extremes = e;
}

gboolean spf_compressed_head_make(const Extremes *extremes, int rows, int columns, int method,
                                  Head *head, GError **error)
{
    static const struct {
        SpfCompressedType type;
        float min, range; /* from the data if the range is 0 */
    } methods[] = {
        [1] = {SPF_CM},        [2] = {SPF_CM},
        [3] = {SPF_CM2},       [4] = {SPF_CM2, -32768, 65535},
        [5] = {SPF_CM3},       [6] = {SPF_CM3, 0, 255},
        [7] = {SPF_CM3, 0, 1},
    };
    const SpfCompressedType type = method == 1 && rows <= 8 ? SPF_CM2 : methods[method].type;
    SpfCompressedHeader header = {methods[method].min, methods[method].range, rows, columns};

    float min = extremes->first, max = min, poison = 0;
    for (int j = 0; j < TILE; j++) {
        min = MIN(extremes->low[j], min);
        max = MAX(extremes->high[j], max);
        poison += extremes->poison[j];
    }
    if (poison != 0 || !isfinite(max - min))
        return spf_throw(error, SPF_ERROR_FORMAT,
                         "values that are not finite cannot be compressed");
    if (header.range == 0) {
        header.min = min;
        header.range = (max == min ? (float)(min + (1.0 + fabsf(min))) : max) - min;
    }

    const char *token = type == SPF_CM ? "CM " : type == SPF_CM2 ? "CM2 " : "CM3 ";
    *head = (Head){.type = type, .header = header, .size = 2 + strlen(token) + sizeof(header)};
    memcpy(mempcpy(mempcpy(head->bytes, "\0B", 2), token, strlen(token)), &header, sizeof(header));
    return TRUE;
}

/* A tile's values, and their 16-bit codes. Those are offset to be signed, which every instruction
 * set can compare. Quantising keeps the order, so ranks can be taken among the codes. */
typedef float Values[TILE];
typedef gint16 Codes[TILE];

/* Finds the codes of two ranks in each column, a bit at a time: counting is branch-free and takes
 * many codes an instruction, which partial sorting does not. */
static void select_ranks(const Codes *restrict codes, int rows, const int ranks[2],
                         Codes *restrict found)
{
    FOR_EACH_LANE (c)
        found[0][c] = found[1][c] = G_MININT16;
    for (int bit = 1 << 15; bit; bit >>= 1) {
        Codes trial[2];
        int below[2][TILE] = {0};
        for (int i = 0; i < 2; i++)
            FOR_EACH_LANE (c)
                trial[i][c] = (gint16)(found[i][c] + bit);
        for (gint64 top = 0; top < rows; top += G_MAXINT16) {
            const gint64 end = MIN(top + G_MAXINT16, rows);
            Codes first = {0}, second = {0};
#pragma GCC unroll 4
            for (gint64 r = top; r < end; r++)
                FOR_EACH_LANE (c) {
                    first[c] = (gint16)(first[c] + (codes[r][c] < trial[0][c]));
                    second[c] = (gint16)(second[c] + (codes[r][c] < trial[1][c]));
                }
            FOR_EACH_LANE (c) {
                below[0][c] += first[c];
                below[1][c] += second[c];
            }
        }
        for (int i = 0; i < 2; i++)
            FOR_EACH_LANE (c)
                found[i][c] = (gint16)(below[i][c] <= ranks[i] ? trial[i][c] : found[i][c]);
    }
}

int spf_rank_of_knot(int knot, int rows)
{
    const int ranks[KNOTS] = {0, rows / 4, 3 * (rows / 4), rows - 1};
    return rows >= 5 ? ranks[knot] : knot;
}

void spf_separate_quantiles(guint16 quantiles[KNOTS], int rows)
{
    for (int i = 0, floor = 0; i < KNOTS; floor = quantiles[i++] + 1) {
        const int code = i < rows ? quantiles[i] : 0;
        quantiles[i] = (guint16)MIN(MAX(code, floor), 65532 + i);
    }
}

static void find_quantiles(const SpfCompressedHeader *header, const float *restrict values,
                           Codes *restrict codes, guint16 quantiles[TILE][KNOTS])
{
    const int rows = header->rows;
    const float min = header->min, range = header->range;
    Codes found[KNOTS], low, high;
    for (gsize i = 0; i < (gsize)rows * TILE; i++)
        ((gint16 *)codes)[i] = (gint16)(code_in_range(values[i], min, range) + G_MININT16);
    FOR_EACH_LANE (c)
        low[c] = high[c] = codes[0][c];
    for (int r = 0; r < rows; r++)
        FOR_EACH_LANE (c) {
            low[c] = MIN(low[c], codes[r][c]);
            high[c] = MAX(high[c], codes[r][c]);
        }
    memcpy(found[0], low, sizeof(low));
    memcpy(found[KNOTS - 1], high, sizeof(high));
    const int ranks[] = {spf_rank_of_knot(1, rows), spf_rank_of_knot(2, rows)};
    select_ranks((const Codes *)codes, rows, ranks, found + 1);

    for (int c = 0; c < TILE; c++) {
        for (int i = 0; i < KNOTS; i++)
            quantiles[c][i] = (guint16)(found[i][c] - G_MININT16);
        spf_separate_quantiles(quantiles[c], rows);
    }
}

/* Encodes BLOCK rows, and turns them into columns. */
static void encode_block(const Values *restrict values, const Values *restrict knots,
                         guint8 (*restrict columns)[BLOCK])
{
    int wide[BLOCK * TILE];
    guint8 codes[BLOCK * TILE];
    for (int r = 0; r < BLOCK; r++)
        FOR_EACH_LANE (c) {
            const float p0 = knots[0][c], p1 = knots[1][c], p2 = knots[2][c], p3 = knots[3][c];
            const float v = values[r][c];
            const gboolean first = v < p1, second = v < p2;
            const float from = first ? p0 : second ? p1 : p2, to = first ? p1 : second ? p2 : p3;
            const float steps = first ? 64.0f : second ? 128.0f : 63.0f;
            const float base = first ? 0.0f : second ? 64.0f : 192.0f;
            float position = (v - from) / (to - from) * steps;
            position = position > 0 ? position : 0;
            position = position < steps ? position : steps;
            /* floor(position + 1/2), without the rounding of a sum in single precision. */
            wide[r * TILE + c] = (int)base + (((int)(2 * position) + 1) >> 1);
        }
    for (int i = 0; i < BLOCK * TILE; i++)
        codes[i] = (guint8)wide[i];
    for (int r = 0; r < BLOCK; r++)
        for (int c = 0; c < TILE; c++)
            columns[c][r] = codes[r * TILE + c];
}

gboolean spf_compress_columns(const SpfCompressedHeader *header, const float *values,
                              const guint16 *known, guint8 *data, GError **error)
{
    const gsize rows = header->rows, columns = header->columns;
    g_autofree Values *tile = spf_allocate((rows + BLOCK) * sizeof(Values) + rows * sizeof(Codes),
                                           "a tile to compress", error);
    if (!tile)
        return FALSE;
    Codes *scratch = (Codes *)(tile + rows + BLOCK);
    guint8 *codes = data + sizeof(guint16) * KNOTS * columns;

    /* The last tile overlaps the one before, so that it is full too. */
    const gsize count = MIN(TILE, columns);
    for (gsize r = count == TILE ? rows : 0; r < rows + BLOCK; r++)
        FOR_EACH_LANE (c)
            tile[r][c] = header->min;
    for (gsize next = 0; next < columns; next += TILE) {
        const gsize first = MIN(next, columns - count);
        for (gsize r = 0; r < rows; r++) {
            if (count == TILE)
                memcpy(tile[r], values + r * columns + first, sizeof(Values));
            else
                memcpy(tile[r], values + r * columns, count * sizeof(float));
        }

        guint16 quantiles[TILE][KNOTS] = {0};
        Values knots[KNOTS];
        if (known)
            memcpy(quantiles, known + KNOTS * first, sizeof(*quantiles) * count);
        else
            find_quantiles(header, (const float *)tile, scratch, quantiles);
        memcpy(data + sizeof(*quantiles) * first, quantiles, sizeof(*quantiles) * count);
        for (int c = 0; c < TILE; c++) {
            float p[KNOTS];
            to_knots(header, quantiles[c], p);
            for (int i = 0; i < KNOTS; i++)
                knots[i][c] = p[i];
        }

        for (gsize top = 0; top < rows; top += BLOCK) {
            guint8 block[TILE][BLOCK];
            encode_block((const Values *)tile + top, (const Values *)knots, block);
            for (gsize c = 0; c < count; c++) {
                if (top + BLOCK <= rows)
                    memcpy(codes + (first + c) * rows + top, block[c], BLOCK);
                else
                    memcpy(codes + (first + c) * rows + top, block[c], rows - top);
            }
        }
    }
    return TRUE;
}

void spf_compress_uniformly(SpfCompressedType type, const SpfCompressedHeader *header,
                            const float *restrict values, guint8 *restrict data)
{
    const gsize count = (gsize)header->rows * header->columns;
    const float min = header->min, range = header->range;
    if (type == SPF_CM3)
        for (gsize i = 0; i < count; i++)
            data[i] = (guint8)quantise(values[i], min, range, 255);
    else
        for (gsize i = 0; i < count; i++) {
            const guint16 code = (guint16)quantise(values[i], min, range, 65535);
            memcpy(data + 2 * i, &code, sizeof(code));
        }
}

static GBytes *compress(const float *values, int rows, int columns, int method, GError **error)
{
    Head head;
    Extremes extremes = spf_extremes_begin(values[0]);
    spf_extremes_extend(&extremes, values, (gsize)rows * columns);
    if (!spf_compressed_head_make(&extremes, rows, columns, method, &head, error))
        return NULL;

    const gsize size = head.size + spf_compressed_size(head.type, &head.header);
    g_autofree guint8 *object = spf_allocate(size, "a compressed matrix", error);
    if (!object)
        return NULL;
    guint8 *data = mempcpy(object, head.bytes, head.size);
    if (head.type != SPF_CM)
        spf_compress_uniformly(head.type, &head.header, values, data);
    else if (!spf_compress_columns(&head.header, values, NULL, data, error))
        return NULL;
    return g_bytes_new_take(g_steal_pointer(&object), size);
}

#ifdef __x86_64__
#define DEFINE_LEVEL(name, features)                                                               \
    __attribute__((target(features), flatten)) static GBytes *name(                                \
        const float *values, int rows, int columns, int method, GError **error)                    \
    {                                                                                              \
        return compress(values, rows, columns, method, error);                                     \
    }

DEFINE_LEVEL(compress_avx2, "avx2")
DEFINE_LEVEL(compress_avx512, "avx512f,avx512bw,avx512dq,avx512vl")
#endif

/* At the vector level of the kernels. Every level gives the same bytes. */
GBytes *spf_compress(const float *values, int rows, int columns, int method, GError **error)
{
#ifdef __x86_64__
    const SpfBackend *cpu = spf_cpu_backend(&(SpfKernelError){0});
    if (cpu && strstr(cpu->name, "avx512"))
        return compress_avx512(values, rows, columns, method, error);
    if (cpu && strstr(cpu->name, "avx2"))
        return compress_avx2(values, rows, columns, method, error);
#endif
    return compress(values, rows, columns, method, error);
}
