/* Reads one subframe of FLAC in plain C: all of it for flac_c.c, and for flac_vector.c its header
 * and whatever does not suit the lanes.
 *
 * Every kind of subframe is a predictor and residuals. A constant one predicts the last sample and
 * has raw residuals of no bits; a verbatim one predicts 0 and has raw residuals. */
#pragma once

#include "kernels/flac.h"

#include <string.h>

#define FLAC_MAX_ORDER 32

typedef struct {
    const uint8_t *bytes;
    uint32_t position, limit; /* in bits */
    bool failed;              /* from then on it reads zeros */

    int count;
    int width;  /* bits of a sample: 17 for a side channel, else 16 */
    int wasted; /* low bits that are zero in every sample, and are not coded */
    bool is_constant;
    int order, shift;
    int32_t warm_up[FLAC_MAX_ORDER];
    int16_t coefficients[FLAC_MAX_ORDER]; /* of the latest sample first; zero beyond the order */

    int parameter_bits, partition_size;
    int left;      /* residuals in this partition */
    int parameter; /* its Rice parameter or, if it is raw, the bits of a residual */
    bool is_raw;
} Subframe;

/* The next 57 bits or more, at the top. */
static inline uint64_t peek_bits(const Subframe *s)
{
    uint64_t word;
    memcpy(&word, s->bytes + s->position / 8, sizeof(word));
    return __builtin_bswap64(word) << s->position % 8;
}

static inline void skip_bits(Subframe *s, int count)
{
    s->position += count;
    if (s->position > s->limit) {
        s->position = s->limit;
        s->failed = true;
    }
}

static inline uint32_t read_bits(Subframe *s, int count)
{
    const uint32_t value = (uint32_t)(peek_bits(s) >> 32 >> (32 - count));
    skip_bits(s, count);
    return value;
}

static inline int32_t sign_extend(uint32_t value, int bits)
{
    return (int32_t)(value << (32 - bits)) >> (32 - bits);
}

static inline int32_t read_signed(Subframe *s, int count)
{
    return count ? sign_extend(read_bits(s, count), count) : 0;
}

/* Counts the zeros before the next one. */
static inline uint32_t read_unary(Subframe *s)
{
    uint32_t zeros = 0;
    for (; !s->failed && peek_bits(s) >> 32 == 0; zeros += 32)
        skip_bits(s, 32);
    const int more = __builtin_clzll(peek_bits(s) | 1);
    skip_bits(s, more + 1);
    return zeros + more;
}

static inline void begin_partition(Subframe *s)
{
    s->left = s->partition_size;
    s->parameter = (int)read_bits(s, s->parameter_bits);
    s->is_raw = s->parameter == (1 << s->parameter_bits) - 1;
    if (s->is_raw)
        s->parameter = (int)read_bits(s, 5);
}

static inline int32_t read_residual(Subframe *s)
{
    if (s->left == 0)
        begin_partition(s);
    s->left--;
    if (s->is_raw)
        return read_signed(s, s->parameter);
    const uint32_t high = read_unary(s) << s->parameter;
    const uint32_t folded = high | read_bits(s, s->parameter);
    return (int32_t)((folded >> 1) ^ -(folded & 1));
}

static inline bool read_coefficients(Subframe *s)
{
    const int precision = (int)read_bits(s, 4) + 1, shift = read_signed(s, 5);
    if (precision == 16 || shift < 0)
        return false;
    s->shift = shift;
    for (int i = 0; i < s->order; i++)
        s->coefficients[i] = (int16_t)read_signed(s, precision);
    return true;
}

static inline bool begin_residuals(Subframe *s)
{
    const uint32_t method = read_bits(s, 2), partition_order = read_bits(s, 4);
    s->parameter_bits = 4 + (int)method;
    s->partition_size = s->count >> partition_order;
    if (method > 1 || s->partition_size << partition_order != s->count ||
        s->partition_size < s->order)
        return false;
    begin_partition(s);
    s->left -= s->order;
    return true;
}

static inline bool read_subframe_header(Subframe *s)
{
    enum {
        CONSTANT = 0,
        VERBATIM = 1,
        FIXED = 8,
        LPC = 32,
    };
    static const int16_t fixed[][4] = {{0}, {1}, {2, -1}, {3, -3, 1}, {4, -6, 4, -1}};
    const uint32_t type = read_bits(s, 7);
    const uint32_t wasted = read_bits(s, 1) ? read_unary(s) + 1 : 0;
    if (wasted >= (uint32_t)s->width)
        return false;
    s->wasted = (int)wasted;
    s->is_constant = type == CONSTANT;
    if (type == CONSTANT || (type >= FIXED && type <= FIXED + 4)) {
        s->order = s->is_constant ? 1 : (int)type - FIXED;
        memcpy(s->coefficients, fixed[s->order], sizeof(*fixed));
    } else if (type >= LPC && type < LPC + FLAC_MAX_ORDER) {
        s->order = (int)type - LPC + 1;
    } else if (type != VERBATIM) {
        return false;
    }

    const int bits = s->width - s->wasted;
    for (int i = 0; i < s->order; i++)
        s->warm_up[i] = read_signed(s, bits);
    if (type >= FIXED)
        return (type < LPC || read_coefficients(s)) && begin_residuals(s);
    s->is_raw = true;
    s->parameter = s->is_constant ? 0 : bits;
    s->left = s->count;
    return true;
}

/* Reads the header of the subframe of a channel, which begins at bit `position`. */
static inline bool begin_subframe(Subframe *s, const uint8_t *bytes, const SpfFlacFrame *frame,
                                  int channel, uint32_t position)
{
    const bool is_side = frame->channels >= SPF_FLAC_LEFT_SIDE &&
                         channel == (frame->channels == SPF_FLAC_SIDE_RIGHT ? 0 : 1);
    *s = (Subframe){.bytes = bytes,
                    .position = position,
                    .limit = 8 * frame->end,
                    .count = frame->count,
                    .width = 16 + is_side};
    return read_subframe_header(s) && !s->failed;
}

/* Decodes the first `count` samples, still without their wasted bits. The sum may wrap, because a
 * shift is at most 15, and so the 17 bits that are kept of it lie within its low 32. */
static inline void read_first_samples(Subframe *s, int32_t *samples, int count)
{
    for (int t = 0; t < count && t < s->order; t++)
        samples[t] = s->warm_up[t];
    for (int t = s->order; t < count; t++) {
        uint32_t sum = 0;
        for (int i = 0; i < s->order; i++)
            sum += (uint32_t)s->coefficients[i] * (uint32_t)samples[t - 1 - i];
        samples[t] = sign_extend((sum >> s->shift) + (uint32_t)read_residual(s), s->width);
    }
}

/* After its last subframe, a frame has padding to a whole byte and two bytes of CRC. */
static inline bool end_frame(SpfFlacFrame *frame, uint32_t position)
{
    const uint32_t end = (position + 7) / 8 + 2;
    if (end > frame->end)
        return false;
    frame->end = end;
    return true;
}
