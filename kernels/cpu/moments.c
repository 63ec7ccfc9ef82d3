/* Sums of samples and of their squares. Compiled once for each level. */
#include "kernels/moments.h"
#include "kernels/cpu/functions.h"
#include "kernels/pcm.h"

#define ROWS 8
#define MOMENTS_BLOCK (ROWS * SPF_MOMENT_SLOTS)

/* Adds a block that begins at slot 0. Returns whether any value was damaged. */
SPF_ALWAYS_INLINE int accumulate(double *restrict slots, SpfSampleFormat format,
                                 const uint8_t *restrict bytes, bool squared)
{
    int damaged = 0;
    for (int slot = 0; slot < SPF_MOMENT_SLOTS; slot++) {
        double sum = slots[slot];
        for (int row = 0; row < ROWS; row++) {
            const int offset = (row * SPF_MOMENT_SLOTS + slot) * spf_sample_size(format);
            const double x = spf_sample_decode(format, bytes + offset, &damaged);
            sum += squared ? x * x : x;
        }
        slots[slot] = sum;
    }
    return damaged;
}

/* The same for the squares of 16-bit samples. All sums are exact, and that of two squares fits in
 * an int, which every level can convert, once 2^30 is taken off. */
static void accumulate_integers(double *restrict slots, const int16_t *restrict samples)
{
    for (int slot = 0; slot < SPF_MOMENT_SLOTS; slot++) {
        double sum = ROWS * 0x1p29;
        for (int row = 0; row < ROWS; row += 2) {
            const int a = samples[row * SPF_MOMENT_SLOTS + slot];
            const int b = samples[(row + 1) * SPF_MOMENT_SLOTS + slot];
            sum += a * a - (1 << 30) + b * b;
        }
        slots[slot] += sum;
    }
}

static void add_block(SpfSpan *span, const uint8_t *bytes)
{
    const SpfSampleFormat format = span->pcm.format;
    SpfMoments *state = span->state;
    if (format == SPF_S16)
        accumulate_integers(state->squares, (const int16_t *)bytes);
    else if (format == SPF_F32)
        span->saw_non_finite |= accumulate(state->squares, SPF_F32, bytes, true);
    else
        accumulate(state->squares, format, bytes, true);

    if (!((const SpfMomentsPlan *)span->plan)->with_sums)
        return;
    if (format == SPF_F32)
        accumulate(state->sums, SPF_F32, bytes, false);
    else
        accumulate(state->sums, format, bytes, false);
}

static bool moments(const SpfCpu *cpu, SpfSpan *span)
{
    const SpfSpan flat = spf_span_flatten(*span);
    const int64_t size = spf_sample_size(span->pcm.format);
    const int64_t end = flat.output_first + flat.output_count;
    if (span->output_first == 0)
        memset(span->state, 0, sizeof(SpfMoments));

    for (int64_t first = flat.output_first, count; first < end; first += count) {
        const uint8_t *bytes = (const uint8_t *)span->input + (first - flat.input_first) * size;
        const int64_t skipped = first % SPF_MOMENT_SLOTS;
        count = spf_min(end - first, MOMENTS_BLOCK - skipped);
        if (count == MOMENTS_BLOCK) {
            add_block(span, bytes);
            continue;
        }
        /* What the span does not cover of a block is zero. */
        int16_t part[2 * MOMENTS_BLOCK] = {0};
        memcpy((uint8_t *)part + skipped * size, bytes, count * size);
        add_block(span, (const uint8_t *)part);
    }
    return true;
}

void SPF_LEVELLED(spf_init_moments)(SpfCpu *cpu)
{
    cpu->kernels[SPF_KERNEL_MOMENTS] = moments;
}
