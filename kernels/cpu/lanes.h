/* Vectors of SPF_LANES floats, in the compiler's generic types. All that differs between
 * instruction sets is in this file and in intlanes.h. Nothing is fused unless it says fma. */
#pragma once

#include "kernels/cpu/functions.h"

#include <math.h>
#include <string.h>

#if defined(__x86_64__)
#include <immintrin.h>
#elif defined(__aarch64__)
#include <arm_neon.h>
#endif

#define LANES SPF_LANES
#define QUADS (LANES / 4)

typedef float Quad __attribute__((vector_size(16)));
typedef float Vec __attribute__((vector_size(4 * LANES)));
typedef int32_t IntVec __attribute__((vector_size(4 * LANES)));
typedef uint32_t UintVec __attribute__((vector_size(4 * LANES)));

/* The indices of a two-vector shuffle that does the same within each group of four lanes. */
#define QUAD_AT(q, a, b, c, d) (a) + (q), (b) + (q), (c) + (q), (d) + (q)
#define GROUP_AT(group) QUAD_AT(4 * (group), 0, 1, 2, 3)
#if LANES == 4
#define EACH_QUAD(...) __VA_ARGS__
#elif LANES == 8
#define EACH_QUAD(...) __VA_ARGS__, QUAD_AT(4, __VA_ARGS__)
#else
#define EACH_QUAD(...)                                                                             \
    __VA_ARGS__, QUAD_AT(4, __VA_ARGS__), QUAD_AT(8, __VA_ARGS__), QUAD_AT(12, __VA_ARGS__)
#endif
#define SHUFFLE(x, y, ...) __builtin_shufflevector(x, y, EACH_QUAD(__VA_ARGS__))

SPF_ALWAYS_INLINE Vec splat(float value)
{
    return value - (Vec){0};
}

SPF_ALWAYS_INLINE Vec load(const float *source)
{
    Vec v;
    memcpy(&v, source, sizeof(v));
    return v;
}

SPF_ALWAYS_INLINE void store(float *destination, Vec v)
{
    memcpy(destination, &v, sizeof(v));
}

#if (LANES == 16 && defined(__AVX512F__)) || (LANES <= 8 && defined(__FMA__)) ||                   \
    (LANES == 4 && defined(__aarch64__))
#define HAS_FMA true
#else
#define HAS_FMA false
#endif

/* a b + c */
SPF_ALWAYS_INLINE Vec vfma(Vec a, Vec b, Vec c)
{
#if LANES == 16 && defined(__AVX512F__)
    return _mm512_fmadd_ps(a, b, c);
#elif LANES == 8 && defined(__FMA__)
    return _mm256_fmadd_ps(a, b, c);
#elif LANES == 4 && defined(__FMA__)
    return _mm_fmadd_ps(a, b, c);
#elif LANES == 4 && defined(__aarch64__)
    return vfmaq_f32(c, a, b);
#else
    return a * b + c;
#endif
}

/* Stops the compiler from loading a value again for each of its uses. */
SPF_ALWAYS_INLINE Vec keep_in_register(Vec v)
{
#if defined(__x86_64__) && HAS_FMA
    __asm__("" : "+v"(v));
#endif
    return v;
}

SPF_ALWAYS_INLINE Vec vselect(IntVec condition, Vec yes, Vec no)
{
    return (Vec)((condition & (IntVec)yes) | (~condition & (IntVec)no));
}

/* b, unless a is greater. */
SPF_ALWAYS_INLINE Vec vmax(Vec a, Vec b)
{
#if LANES == 16 && defined(__AVX512F__)
    return _mm512_max_ps(a, b);
#elif LANES == 8 && defined(__AVX__)
    return _mm256_max_ps(a, b);
#else
    return vselect(a > b, a, b);
#endif
}

/* b, unless a is less. */
SPF_ALWAYS_INLINE Vec vmin(Vec a, Vec b)
{
#if LANES == 16 && defined(__AVX512F__)
    return _mm512_min_ps(a, b);
#elif LANES == 8 && defined(__AVX__)
    return _mm256_min_ps(a, b);
#elif LANES == 4 && defined(__SSE__)
    return _mm_min_ps(a, b);
#else
    return vselect(a < b, a, b);
#endif
}

SPF_ALWAYS_INLINE Vec vsqrt(Vec v)
{
    for (int i = 0; i < LANES; i++)
        v[i] = sqrtf(v[i]);
    return v;
}

SPF_ALWAYS_INLINE bool any(IntVec condition)
{
#if LANES == 16 && defined(__AVX512DQ__)
    return _mm512_movepi32_mask((__m512i)condition);
#elif LANES == 8 && defined(__AVX2__)
    return _mm256_movemask_ps((Vec)condition);
#else
    int32_t bits = 0;
    for (int i = 0; i < LANES; i++)
        bits |= condition[i];
    return bits;
#endif
}

/* Negative where v is NaN, or further from 0 than the limit. It stays so under a bitwise or. */
SPF_ALWAYS_INLINE IntVec excess(Vec v, float limit)
{
    return (IntVec)splat(limit) - ((IntVec)v & INT32_MAX);
}

/* `scale` times the natural logarithm of positive, normal numbers, to about one unit in the last
 * place. With x = 2^e m and m near 1, ln m = 2 atanh s, where s = (m - 1) / (m + 1). */
SPF_ALWAYS_INLINE Vec vlog(Vec x, float scale)
{
    const int32_t root_half = 0x3f3504f3;
    const IntVec exponent_bits = ((IntVec)x - root_half) & ~0x7fffff;
    const Vec m = (Vec)((IntVec)x - exponent_bits);
    const Vec e = __builtin_convertvector(exponent_bits, Vec); /* times 2^23 */
    const Vec s = (m - 1.0f) / (m + 1.0f), s2 = s * s;
    Vec series = vfma(s2, splat(2.0f / 7 * scale), splat(2.0f / 5 * scale));
    series = vfma(s2, series, splat(2.0f / 3 * scale));
    series = vfma(s2, series, splat(2.0f * scale));
    return vfma(e, splat(0.693147180559945f * 0x1p-23f * scale), s * series);
}

/* 2^x for x from -125 to 127, to about one unit in the last place. With x = n + f and a whole n,
 * 2^f is the Taylor series of exp(f ln 2), and n goes into the exponent. */
SPF_ALWAYS_INLINE Vec vexp2(Vec x)
{
    const float rounder = 0x1.8p23f; /* a sum with it has n in its lowest bits */
    const Vec rounded = x + rounder;
    const Vec y = (x - (rounded - rounder)) * 0.693147180559945f;
    const float coefficients[] = {1.0f / 720, 1.0f / 120, 1.0f / 24, 1.0f / 6, 0.5f, 1, 1};
    Vec series = splat(1.0f / 5040);
    for (int i = 0; i < 7; i++)
        series = vfma(series, y, splat(coefficients[i]));
    return (Vec)((UintVec)series + ((UintVec)rounded << 23));
}

SPF_ALWAYS_INLINE Quad load_quad(const char *source)
{
    Quad q;
    memcpy(&q, source, sizeof(q));
    return q;
}

SPF_ALWAYS_INLINE Quad get_quad(Vec v, int index)
{

#if LANES == 16 && defined(__AVX512F__)
    return index == 0   ? _mm512_castps512_ps128(v)
           : index == 1 ? _mm512_extractf32x4_ps(v, 1)
           : index == 2 ? _mm512_extractf32x4_ps(v, 2)
                        : _mm512_extractf32x4_ps(v, 3);
#elif LANES == 8
    return index ? _mm256_extractf128_ps(v, 1) : _mm256_castps256_ps128(v);
#else
    return (Quad){v[4 * index], v[4 * index + 1], v[4 * index + 2], v[4 * index + 3]};
#endif
}

/* Sixteen bytes from each of the sources. */
SPF_ALWAYS_INLINE Vec join_quads(const char *const sources[QUADS])
{
#if LANES == 4
    return load_quad(sources[0]);
#elif LANES == 16 && defined(__AVX512F__)
    Vec v = _mm512_broadcast_f32x4(load_quad(sources[0]));
    for (int q = 1; q < QUADS; q++)
        v = _mm512_mask_broadcast_f32x4(v, 0xf << 4 * q, load_quad(sources[q]));
    return v;
#elif LANES == 8
    return _mm256_set_m128(load_quad(sources[1]), load_quad(sources[0]));
#else
    const __m256 low = _mm256_set_m128(load_quad(sources[1]), load_quad(sources[0]));
    const __m256 high = _mm256_set_m128(load_quad(sources[3]), load_quad(sources[2]));
    return __builtin_shufflevector(low, high, EACH_QUAD(0, 1, 2, 3));
#endif
}

/* Sixteen bytes from `source`, then sixteen from `source + step`, and so on. */
SPF_ALWAYS_INLINE Vec load_quads(const char *source, size_t step)
{
    const char *sources[QUADS];
    for (int q = 0; q < QUADS; q++)
        sources[q] = source + q * step;
    return join_quads(sources);
}

/* Transposes the 4 x 4 matrix in each group of four lanes. */
SPF_ALWAYS_INLINE void transpose_quads(Vec v[4])
{
    const Vec a = SHUFFLE(v[0], v[1], 0, LANES, 1, LANES + 1);
    const Vec b = SHUFFLE(v[0], v[1], 2, LANES + 2, 3, LANES + 3);
    const Vec c = SHUFFLE(v[2], v[3], 0, LANES, 1, LANES + 1);
    const Vec d = SHUFFLE(v[2], v[3], 2, LANES + 2, 3, LANES + 3);
    v[0] = SHUFFLE(a, c, 0, 1, LANES, LANES + 1);
    v[1] = SHUFFLE(a, c, 2, 3, LANES + 2, LANES + 3);
    v[2] = SHUFFLE(b, d, 0, 1, LANES, LANES + 1);
    v[3] = SHUFFLE(b, d, 2, 3, LANES + 2, LANES + 3);
}

/* Reads four 32-bit columns of LANES rows, `stride` bytes apart, one row to a lane. */
SPF_ALWAYS_INLINE void load_columns(Vec v[4], const void *rows, size_t stride)
{
    for (int j = 0; j < 4; j++)
        v[j] = load_quads((const char *)rows + j * stride, 4 * stride);
    transpose_quads(v);
}

/* Swaps the group of four lanes with the index of the vector, in QUADS vectors `step` apart. */
SPF_ALWAYS_INLINE void transpose_groups(Vec *v, int step)
{
#if LANES == 8
    const Vec a = v[0], b = v[step];
    v[0] = __builtin_shufflevector(a, b, GROUP_AT(0), GROUP_AT(2));
    v[step] = __builtin_shufflevector(a, b, GROUP_AT(1), GROUP_AT(3));
#elif LANES == 16
#define EVEN(x, y) __builtin_shufflevector(x, y, GROUP_AT(0), GROUP_AT(2), GROUP_AT(4), GROUP_AT(6))
#define ODD(x, y) __builtin_shufflevector(x, y, GROUP_AT(1), GROUP_AT(3), GROUP_AT(5), GROUP_AT(7))
    const Vec a = EVEN(v[0], v[step]), b = EVEN(v[2 * step], v[3 * step]);
    const Vec c = ODD(v[0], v[step]), d = ODD(v[2 * step], v[3 * step]);
    v[0] = EVEN(a, b);
    v[step] = EVEN(c, d);
    v[2 * step] = ODD(a, b);
    v[3 * step] = ODD(c, d);
#endif
}

/* Transposes LANES vectors. */
SPF_ALWAYS_INLINE void transpose(Vec v[LANES])
{
    for (int q = 0; q < QUADS; q++)
        transpose_quads(v + 4 * q);
    for (int j = 0; j < 4; j++)
        transpose_groups(v + j, 4);
}
