/* Convolves each channel with a room response, which is the side input, in floats:
 *
 *     y[t] = sum over j of h[j] x[t + peak - j] / max |h|
 *
 * The output is as long as the input, and is float. cpu/convolve_c.c is just this formula.
 *
 * The fast kernels cut the input and the response into blocks of B samples. Block k of the full
 * convolution is the second half of the sum over p of (input blocks k - p - 1 and k - p) times
 * (response block p), as polynomials modulo z^2B + 1. Putting i for z^B turns such a real
 * polynomial into a complex one modulo z^B - i, with its halves as the real and imaginary parts.
 *
 * The transform splits a remainder modulo z^2n - r^2 into those modulo z^n - r and z^n + r, which
 * are low + r high and low - r high, until single numbers are left. Those are multiplied. Unlike
 * with a real FFT, nothing has to be untangled or sorted, and each split has one root r. */
#pragma once

#include "kernels/kernel.h"

SPF_BEGIN_DECLS

#define SPF_CONVOLVE_LEVELS 12
#define SPF_CONVOLVE_BLOCK (1 << SPF_CONVOLVE_LEVELS)
/* After this many levels, 16 numbers are left of each remainder: a leaf. */
#define SPF_CONVOLVE_LEAF_LEVEL 8
#define SPF_CONVOLVE_LEAVES (1 << SPF_CONVOLVE_LEAF_LEVEL)
#define SPF_MAX_RESPONSE (1 << 20)

typedef struct {
    float re[SPF_CONVOLVE_BLOCK], im[SPF_CONVOLVE_BLOCK];
} SpfConvolveRoots;

typedef struct {
    SpfPlan base;
    int taps, peak;
    int partitions; /* the blocks of the response */
    float scale;    /* 1 / max |h|, with the step from the 16-bit scale to +-1 */
    size_t roots;   /* SpfConvolveRoots */
} SpfConvolvePlan;

/* The response has 1 to SPF_MAX_RESPONSE samples, which are not all zero. Its peak is the first of
 * its greatest signed values. */
SpfPlan *spf_convolve_plan(const float *response, int taps, int channels, SpfKernelError *error);

/* Where the root lies that splits remainder `index` of a level. Within the leaves, the roots that
 * neighbouring leaves need at the same time are neighbours, so that vectors can load them. */
SPF_INLINE int spf_convolve_root(int level, int index)
{
    if (level < SPF_CONVOLVE_LEAF_LEVEL)
        return (1 << level) + index;
    const int depth = level - SPF_CONVOLVE_LEAF_LEVEL;
    /* NOLINTNEXTLINE(clang-analyzer-core.UndefinedBinaryOperatorResult): there are 12 levels */
    return ((1 << depth) + (index & ((1 << depth) - 1))) * SPF_CONVOLVE_LEAVES + (index >> depth);
}

SPF_END_DECLS
