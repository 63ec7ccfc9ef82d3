/* The formulas that both spectral paths use. */
#pragma once

#include "kernels/cuda/plp.cuh"
#include "kernels/random.h"

namespace spf
{

/* The sample at a position of a frame, which may lie beyond the ends of the audio, after any
 * pre-emphasis of the signal. */
SPF_DEVICE float read_extended(const SpfSpan &span, int64_t position, int *damaged)
{
    const auto *plan = (const SpfSpectralPlan *)span.plan;
    const int64_t total = spf_spectral_end(&span);
    const int64_t source = spf_spectral_source(plan, position, total);
    if (source >= total)
        return 0;
    const float p = plan->signal_preemphasis;
    const float sample = read_sample(span, span.pcm.channel, source, damaged);
    return p == 0 ? sample : sample - p * read_sample(span, span.pcm.channel, source - 1, damaged);
}

/* Where WIDTH lanes hold a sequence in rows, the value before this lane's: the left neighbour's in
 * this row, or for the first lane the last one's in the row above. */
template <int WIDTH> SPF_DEVICE float value_before(float in_this_row, float in_row_above)
{
    const int lane = threadIdx.x % WIDTH;
    return __shfl_sync(ALL_LANES, lane == WIDTH - 1 ? in_row_above : in_this_row,
                       (lane + WIDTH - 1) % WIDTH, WIDTH);
}

SPF_DEVICE float squared_length(float2 z)
{
    return fmaf(z.x, z.x, z.y * z.y);
}

/* What mel_value() needs of a plan. The compiler would read the plan again after every store. */
struct MelBank {
    const SpfSpectralPlan *plan;
    const SpfMelFilter *filters;
    const float *weights;
    int count;
    bool use_log, use_loudness;
    float log_scale, log_offset, log_floor;
};

SPF_DEVICE MelBank mel_bank(const SpfSpectralPlan *plan)
{
    MelBank bank;
    bank.plan = plan;
    bank.filters = SPF_TABLE(SpfMelFilter, plan, filters);
    bank.weights = SPF_TABLE(float, plan, weights);
    bank.count = plan->num_bins;
    bank.use_log = plan->use_log;
    bank.use_loudness = plan->output == SPF_SPECTRAL_PLP;
    bank.log_scale = plan->log_scale;
    bank.log_offset = plan->log_offset;
    bank.log_floor = plan->log_floor;
    return bank;
}

/* Mel value j, from a spectrum whose bins lie STRIDE floats apart. */
template <int STRIDE> SPF_DEVICE float mel_value(const MelBank &bank, const float *spectrum, int j)
{
    const SpfMelFilter *filter = bank.filters + j;
    const float *weights = bank.weights + __ldg(&filter->weights);
    const float *bins = spectrum + __ldg(&filter->first) * STRIDE;
    float sum = 0;
    /* Most filters are so narrow that a loop for the remainder would cost more than they do. */
#pragma unroll 1
    for (int left = __ldg(&filter->width); left > 0; left -= 4, weights += 4, bins += 4 * STRIDE)
#pragma unroll
        for (int k = 0; k < 4; k++)
            if (k < left)
                sum = fmaf(__ldg(weights + k), bins[k * STRIDE], sum);
    if (bank.use_log)
        return bank.log_scale * logf(fmaxf(sum + bank.log_offset, bank.log_floor));
    return bank.use_loudness ? compress_loudness(bank.plan, sum, j) : sum;
}

/* Adds to `sum` what `count` mel values, from number `first` on, give to row i of the DCT. */
SPF_DEVICE float add_to_dct(const SpfSpectralPlan *plan, int i, const float *mel, int first,
                            int count, float sum)
{
    const float *basis = SPF_TABLE(float, plan, dct) + i * plan->num_bins + first;
#pragma unroll 4
    for (int j = 0; j < count; j++)
        sum = fmaf(__ldg(basis + j), mel[j], sum);
    return sum;
}

SPF_DEVICE float log_power(float power)
{
    return logf(fmaxf(power, SPF_EPSILON));
}

SPF_DEVICE float log_energy(const SpfSpectralPlan *plan, float sum_of_squares)
{
    return logf(fmaxf(plan->energy_scale * sum_of_squares, plan->energy_floor));
}

} // namespace spf
