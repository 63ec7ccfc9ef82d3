#include "gst/formats/arkwrite.h"

#include <math.h>

#define DIGITS 7
#define LONGEST_NUMBER 13 /* -1.234567e-38 */

void spf_ark_header(guint8 header[SPF_ARK_HEADER_BYTES], gboolean doubles, gint32 rows,
                    gint32 columns)
{
    guint8 *end = mempcpy(header, doubles ? "\0BDM \4" : "\0BFM \4", 6);
    end = mempcpy(end, &rows, sizeof(rows));
    *end++ = sizeof(columns);
    memcpy(end, &columns, sizeof(columns));
}

/* The digits of a number below 10^8, as byte values with the first digit in the lowest byte. Each
 * step splits every lane in two by a multiplication that stands in for a division. */
static guint64 spread_digits(guint32 number)
{
    const guint64 fours = number / 10000 | (guint64)(number % 10000) << 32;
    const guint64 hundreds = (fours * 10486 >> 20) & 0x0000007f0000007f;
    const guint64 twos = hundreds | (fours - hundreds * 100) << 16;
    const guint64 tens = (twos * 103 >> 10) & 0x000f000f000f000f;
    return tens | (twos - tens * 10) << 8;
}

char *spf_format_float(char *out, float value)
{
    static const double powers[] = {1e-4, 1e-3, 1e-2, 1e-1, 1e0, 1e1, 1e2, 1e3,
                                    1e4,  1e5,  1e6,  1e7,  1e8, 1e9, 1e10};
    const double *power = powers + 4, magnitude = fabsf(value);
    if (!(magnitude >= 1e-4 && magnitude < 1e6)) {
        if (value == 0 && !signbit(value))
            return mempcpy(out, "0", 1);
        return out + strlen(g_ascii_formatd(out, SPF_NUMBER_BYTES, "%.7g", value));
    }

    /* 1233 / 4096 is log10(2). The product with a power of ten is exact, so adding 2^52 rounds it
     * to even just as printf does. */
    guint32 bits;
    memcpy(&bits, &value, sizeof(bits));
    int exponent = (((int)(bits >> 23 & 0xff) - 127) * 1233 + 5 * 4096) / 4096 - 5;
    exponent += magnitude >= power[exponent + 1];
    guint32 number = (guint32)((magnitude * power[DIGITS - 1 - exponent] + 0x1p52) - 0x1p52);
    if (number == 10000000) {
        number /= 10;
        exponent++;
    }

    const guint64 digits = spread_digits(number) >> 8, text = digits + 0x3030303030303030;
    const int significant = 8 - __builtin_clzll(digits) / 8;
    *out = '-';
    out += bits >> 31;
    if (exponent < 0) {
        memcpy(out, "0.000", sizeof("0.000"));
        memcpy(out + 1 - exponent, &text, sizeof(text));
        return out + 1 - exponent + significant;
    }
    const int whole = exponent + 1;
    const guint64 fraction = text >> 8 * whole;
    memcpy(out, &text, sizeof(text));
    out[whole] = '.';
    memcpy(out + whole + 1, &fraction, sizeof(fraction));
    return out + (significant > whole ? significant + 1 : whole);
}

void spf_ark_append_text(GString *text, const float *values, gint64 rows, int columns)
{
    const gsize start = text->len;
    g_string_set_size(text, start + rows * (3 + columns * (LONGEST_NUMBER + 1)) + SPF_NUMBER_BYTES);
    char *out = text->str + start;
    for (gint64 r = 0; r < rows; r++) {
        out = mempcpy(out, "\n  ", 3);
        for (int c = 0; c < columns; c++) {
            out = spf_format_float(out, *values++);
            *out++ = ' ';
        }
    }
    g_string_truncate(text, out - text->str);
}

void spf_ark_vector_header(guint8 header[SPF_ARK_VECTOR_HEADER_BYTES], gint32 size)
{
    guint8 *end = mempcpy(header, "\0BFV \4", 6);
    memcpy(end, &size, sizeof(size));
}

void spf_ark_append_vector_text(GString *text, const float *values, gint64 size)
{
    for (gint64 i = 0; i < size; i++) {
        char number[SPF_NUMBER_BYTES];
        g_string_append_len(text, number, spf_format_float(number, values[i]) - number);
        g_string_append_c(text, ' ');
    }
}

void spf_ark_append_vector(GString *bytes, const float *values, gint32 size, gboolean as_text)
{
    if (as_text) {
        g_string_append(bytes, SPF_ARK_VECTOR_OPEN);
        spf_ark_append_vector_text(bytes, values, size);
        g_string_append(bytes, SPF_ARK_TEXT_CLOSE);
        return;
    }
    guint8 header[SPF_ARK_VECTOR_HEADER_BYTES];
    spf_ark_vector_header(header, size);
    g_string_append_len(bytes, (const char *)header, sizeof(header));
    g_string_append_len(bytes, (const char *)values, size * (gssize)sizeof(float));
}
