/* Sums of samples and of their squares. Compiled once for each level. */
#include "kernels/moments.h"
#include "kernels/cpu/samples.h"

#include <string.h>

#define ROWS 8
#define MOMENTS_BLOCK (ROWS * SPF_MOMENT_SLOTS)

SPF_ALWAYS_INLINE void accumulate(double *restrict slots, const float *restrict samples,
                                  bool squared)
{
    for (int slot = 0; slot < SPF_MOMENT_SLOTS; slot++) {
        double sum = slots[slot];
        for (int row = 0; row < ROWS; row++) {
            const double x = samples[row * SPF_MOMENT_SLOTS + slot];
            sum += squared ? x * x : x;
        }
        slots[slot] = sum;
    }
}

static bool moments(const SpfCpu *cpu, SpfSpan *span)
{
    SpfSpan flat = spf_span_flatten(*span);
    SpfMoments *state = span->state;
    const int64_t end = flat.output_first + flat.output_count;
    _Alignas(64) float samples[MOMENTS_BLOCK];
    if (span->output_first == 0)
        memset(state, 0, sizeof(*state));

    /* Blocks begin at slot 0. What the span does not cover of one is zero. */
    for (int64_t first = flat.output_first; first < end;) {
        const int64_t skipped = first % SPF_MOMENT_SLOTS;
        const int64_t count = spf_min(end - first, MOMENTS_BLOCK - skipped);
        if (count < MOMENTS_BLOCK)
            memset(samples, 0, sizeof(samples));
        SPF_LEVELLED(spf_read_samples)(&flat, 0, first, count, samples + skipped);
        accumulate(state->squares, samples, true);
        if (((const SpfMomentsPlan *)span->plan)->with_sums)
            accumulate(state->sums, samples, false);
        first += count;
    }
    span->saw_non_finite = flat.saw_non_finite;
    return true;
}

void SPF_LEVELLED(spf_init_moments)(SpfCpu *cpu)
{
    cpu->kernels[SPF_KERNEL_MOMENTS] = moments;
}
