/* Counter-based randomness: every value is a function of a seed and a position, never of what was
 * drawn before. Stored features depend on these functions, so they must not change. */
#pragma once

#include "kernels/kernel.h"

/* Derives a new seed from a seed and a value. The constants are those of SplitMix64. */
SPF_INLINE uint64_t spf_random_mix(uint64_t seed, uint64_t value)
{
    uint64_t x = seed + (value + 1) * 0x9e3779b97f4a7c15u;
    x = (x ^ x >> 30) * 0xbf58476d1ce4e5b9u;
    x = (x ^ x >> 27) * 0x94d049bb133111ebu;
    return x ^ x >> 31;
}

SPF_INLINE uint64_t spf_random_mix_string(uint64_t seed, const char *text)
{
    for (; *text; text++)
        seed = spf_random_mix(seed, (unsigned char)*text);
    return spf_random_mix(seed, 0);
}

/* Draw number `index` of a seed, uniform in [0, 1). */
SPF_INLINE double spf_random_uniform(uint64_t seed, uint64_t index)
{
    return (double)(spf_random_mix(seed, index) >> 11) * 0x1p-53;
}

/* Dither hashes a frame's key with a salt for the position in the frame. The differences of the
 * hash's bytes are two triangular values t in +-255, and t (LINEAR + CUBIC t^2) has a Gaussian's
 * first five moments. The vector kernel spells out the same steps. */
#define SPF_DITHER_MULTIPLIER_1 0x2c9277b5u
#define SPF_DITHER_MULTIPLIER_2 0x9e3779b1u
#define SPF_DITHER_LINEAR 8.06889778e-03f
#define SPF_DITHER_CUBIC 5.57549225e-08f

SPF_INLINE uint32_t spf_dither_key(uint64_t seed, int64_t frame)
{
    return (uint32_t)spf_random_mix(seed, (uint64_t)frame);
}

/* The salt of samples 2 `pair` and 2 `pair` + 1. */
SPF_INLINE uint32_t spf_dither_salt(int pair)
{
    return (uint32_t)spf_random_mix(0, (uint64_t)pair);
}

/* The even sample's t, times 2^16, plus the odd sample's. */
SPF_INLINE uint32_t spf_dither_differences(uint32_t key, uint32_t salt)
{
    uint32_t x = (key ^ salt) * SPF_DITHER_MULTIPLIER_1;
    x = (x ^ x >> 15) * SPF_DITHER_MULTIPLIER_2;
    x ^= x >> 15;
    return (x & 0x00ff00ffu) - (x >> 8 & 0x00ff00ffu);
}

/* Noise of unit variance for the even or the odd sample of a pair. */
SPF_INLINE float spf_dither_noise(uint32_t key, uint32_t salt, bool odd)
{
    const uint32_t differences = spf_dither_differences(key, salt);
    const float t = (float)(int32_t)(odd ? differences << 16 : differences) * 0x1p-16f;
    return t * (SPF_DITHER_LINEAR + SPF_DITHER_CUBIC * t * t);
}
