/* Features from the pitch tracker's rows. Compiled once for each level. */
#include "kernels/pitch_features.h"
#include "kernels/cpu/functions.h"
#include "kernels/random.h"

#include <math.h>

#define BLOCK 512

/* Some frames and their context. Index 0 is the first of the frames. */
typedef struct {
    double *weights, *weighted;          /* both 0 where there is no frame */
    double *weight_sums, *weighted_sums; /* over each frame's context */
    float *logs;                         /* the first and last frames repeat */
} Block;

/* Roughly the probability that a frame with this correlation is voiced. */
static float voicing_weight(float correlation)
{
    const float a = fminf(fabsf(correlation), 1);
    const float odds = -5.2f + 5.4f * expf(7.5f * (a - 1)) + 4.8f * a - 2 * expf(-10 * a) +
                       4.2f * expf(20 * (a - 1));
    return 1 / (1 + expf(-odds));
}

static void read_block(const SpfSpan *span, int64_t first, int count, Block block)
{
    const SpfPitchFeaturePlan *plan = (const SpfPitchFeaturePlan *)span->plan;
    for (int i = -plan->before; i < count + plan->after; i++) {
        const float *row = spf_span_row(span, first + i);
        const bool exists = first + i >= 0 && first + i < span->input_total;
        block.logs[i] = logf(row[1]);
        block.weights[i] = exists ? voicing_weight(row[0]) : 0;
        block.weighted[i] = block.weights[i] * block.logs[i];
    }
}

/* Each sum starts afresh, so that it does not depend on where its span begins. */
static void sum_context(const SpfPitchFeatureOptions *options, const double *values, int count,
                        double *restrict sums)
{
    for (int i = 0; i < count; i++)
        sums[i] = 0;
    for (int k = -options->normalization_left_context; k <= options->normalization_right_context;
         k++)
        for (int i = 0; i < count; i++)
            sums[i] += values[i + k];
}

static float derivative(const float *logs, int window)
{
    double sum = 0, norm = 0;
    for (int k = 1; k <= window; k++) {
        sum += k * ((double)logs[k] - logs[-k]);
        norm += 2.0 * k * k;
    }
    return (float)(sum / norm);
}

static void write_row(const SpfSpan *span, int64_t frame, Block block, int index, float *out)
{
    const SpfPitchFeatureOptions *options = &((const SpfPitchFeaturePlan *)span->plan)->options;
    if (options->add_pov_feature) {
        const double correlation = fmaxf(fminf(spf_span_row(span, frame)[0], 1), -1);
        const float voicing = powf((float)(1.0001 - correlation), 0.15f) - 1;
        *out++ = (float)(options->pov_scale * voicing + options->pov_offset);
    }
    if (options->add_normalized_log_pitch)
        *out++ = (float)(options->pitch_scale * (block.logs[index] - block.weighted_sums[index] /
                                                                         block.weight_sums[index]));
    if (options->add_delta_pitch) {
        const float noise =
            spf_dither_noise(spf_dither_key(span->seed, frame), spf_dither_salt(0), false);
        *out++ = (float)(options->delta_pitch_scale *
                         (derivative(block.logs + index, options->delta_window) +
                          options->delta_pitch_noise_stddev * noise));
    }
    if (options->add_raw_log_pitch)
        *out = block.logs[index];
}

static bool pitch_features(const SpfCpu *cpu, SpfSpan *span)
{
    const SpfPitchFeaturePlan *plan = (const SpfPitchFeaturePlan *)span->plan;
    const size_t size = plan->before + spf_min(span->output_count, BLOCK) + plan->after;
    double *scratch = calloc(5 * size, sizeof(double));
    if (!scratch)
        return false;
    const Block block = {.weights = scratch + plan->before,
                         .weighted = scratch + size + plan->before,
                         .weight_sums = scratch + 2 * size,
                         .weighted_sums = scratch + 3 * size,
                         .logs = (float *)(scratch + 4 * size) + plan->before};

    const int64_t end = span->output_first + span->output_count, delay = plan->options.delay;
    for (int64_t start = span->output_first; start < end; start += BLOCK) {
        const int64_t stop = spf_min(start + BLOCK, end), first = spf_max(start - delay, 0);
        const int count = (int)(spf_max(stop - delay, 1) - first);
        read_block(span, first, count, block);
        if (plan->options.add_normalized_log_pitch) {
            sum_context(&plan->options, block.weights, count, block.weight_sums);
            sum_context(&plan->options, block.weighted, count, block.weighted_sums);
        }
        for (int64_t t = start; t < stop; t++) {
            const int64_t frame = spf_max(t - delay, 0);
            write_row(span, frame, block, (int)(frame - first),
                      span->output + (t - span->output_first) * plan->base.output_dim);
        }
    }
    free(scratch);
    return true;
}

void SPF_LEVELLED(spf_init_pitch_features)(SpfCpu *cpu)
{
    cpu->kernels[SPF_KERNEL_PITCH_FEATURES] = pitch_features;
}
