/* What a reader of bits needs of integer lanes, and the compiler's generic types lack. */
#pragma once

#include "kernels/cpu/lanes.h"

#if LANES == 16 && defined(__AVX512F__)
#define X86(name, ...) ((UintVec)_mm512_##name(__VA_ARGS__))
typedef __m512i Native;
#elif LANES == 8 && defined(__AVX2__)
#define X86(name, ...) ((UintVec)_mm256_##name(__VA_ARGS__))
typedef __m256i Native;
#endif

SPF_ALWAYS_INLINE UintVec uselect(IntVec condition, UintVec yes, UintVec no)
{
    return ((UintVec)condition & yes) | (~(UintVec)condition & no);
}

/* Each lane by its own count. A count of 32 gives 0, and a greater one gives any value. */
SPF_ALWAYS_INLINE UintVec shift_left(UintVec v, UintVec count)
{
#if defined(X86)
    return X86(sllv_epi32, (Native)v, (Native)count);
#elif defined(__aarch64__)
    return vshlq_u32(v, (int32x4_t)count);
#else
    return v << (count & 31) & (UintVec)(count < 32);
#endif
}

SPF_ALWAYS_INLINE UintVec shift_right(UintVec v, UintVec count)
{
#if defined(X86)
    return X86(srlv_epi32, (Native)v, (Native)count);
#elif defined(__aarch64__)
    return vshlq_u32(v, (int32x4_t)-count);
#else
    return v >> (count & 31) & (UintVec)(count < 32);
#endif
}

/* Exact up to 23. Beyond that it is exact, or else more than 32. */
SPF_ALWAYS_INLINE UintVec leading_zeros(UintVec v)
{
#if LANES == 16 && defined(__AVX512CD__)
    return X86(lzcnt_epi32, (Native)v);
#elif defined(__aarch64__)
    return vclzq_u32(v);
#else
    /* 24 bits convert to a float without rounding, and its exponent says where the highest is. */
    return 150 - ((UintVec) __builtin_convertvector((IntVec)(v >> 8), Vec) >> 23);
#endif
}

SPF_ALWAYS_INLINE UintVec swap_bytes(UintVec v)
{
#if defined(X86)
    const UintVec order = {EACH_QUAD(0, 1, 2, 3)};
    return X86(shuffle_epi8, (Native)v, (Native)(order % 4 * 0x04040404 + 0x00010203));
#elif defined(__aarch64__)
    return (UintVec)vrev32q_u8((uint8x16_t)v);
#else
    return v << 24 | (v & 0xff00) << 8 | (v >> 8 & 0xff00) | v >> 24;
#endif
}

/* Each lane holds two signed 16-bit numbers. Gives the sum of their two products. */
SPF_ALWAYS_INLINE UintVec multiply_pairs(UintVec a, UintVec b)
{
#if defined(X86)
    return X86(madd_epi16, (Native)a, (Native)b);
#elif LANES == 4 && defined(__x86_64__)
    return (UintVec)_mm_madd_epi16((__m128i)a, (__m128i)b);
#elif defined(__aarch64__)
    const int16x8_t x = (int16x8_t)a, y = (int16x8_t)b;
    return (UintVec)vpaddq_s32(vmull_s16(vget_low_s16(x), vget_low_s16(y)), vmull_high_s16(x, y));
#else
    return (UintVec)(((IntVec)a >> 16) * ((IntVec)b >> 16)) +
           (UintVec)(((IntVec)(a << 16) >> 16) * ((IntVec)(b << 16) >> 16));
#endif
}

/* Reads four 32-bit words for each lane, from its own offset. Gather instructions are slower than
 * this on many processors. */
SPF_ALWAYS_INLINE void gather_columns(UintVec words[4], const uint8_t *bytes, UintVec offsets)
{
    /* Through memory, because taking the lanes out of a register would cost two shuffles each. */
    uint32_t places[LANES];
    memcpy(places, &offsets, sizeof(places));
    __asm__("" : "+m"(places));

    Vec v[4];
    for (int j = 0; j < 4; j++) {
        const char *sources[QUADS];
        for (int q = 0; q < QUADS; q++)
            sources[q] = (const char *)bytes + places[4 * q + j];
        v[j] = join_quads(sources);
    }
    transpose_quads(v);
    for (int j = 0; j < 4; j++)
        words[j] = (UintVec)v[j];
}
