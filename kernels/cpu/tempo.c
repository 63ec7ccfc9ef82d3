/* Tempo change: overlap-add of the segments that the search picks. Compiled once for each level. */
#include "kernels/cpu/samples.h"
#include "kernels/pcm.h"

#include <string.h>

static void cross_fade(float *restrict rising, const float *restrict falling, int count)
{
    const float step = 1.0f / (float)count;
    for (int n = 0; n < count; n++)
        rising[n] = falling[n] * (1.0f - step * (float)n) + rising[n] * (step * (float)n);
}

static bool tempo(const SpfCpu *cpu, SpfSpan *span)
{
    const SpfTempoPlan *plan = (const SpfTempoPlan *)span->plan;
    const int channels = plan->base.output_dim;
    const int searched = plan->candidates + plan->overlap + SPF_SEARCH_SLACK;
    const int stride = (int)spf_round_up(spf_max(searched, plan->candidates + plan->hop), 16);
    float *window = spf_scratch(sizeof(float) * 2 * (channels + 1) * stride);
    if (!window)
        return false;
    float *target = window + channels * stride, *work = target + channels * stride;
    memset(target, 0, sizeof(float) * channels * stride);
    int64_t position = span->output_first ? *(int64_t *)span->state : 0;

    for (int64_t done = 0; done < span->output_count; done += plan->hop) {
        const int64_t segment = (span->output_first + done) / plan->hop;
        const int64_t first = segment ? spf_tempo_candidate(plan, segment) : 0;
        for (int c = 0; c < channels; c++) {
            const int channel = spf_span_channel(span, c);
            SPF_LEVELLED(spf_read_samples)(span, channel, first, stride, window + c * stride);
            if (segment)
                SPF_LEVELLED(spf_read_samples)
            (span, channel, position + plan->hop, plan->overlap, target + c * stride);
        }

        const int best = segment ? cpu->search(plan, window, target, stride, work) : 0;
        for (int c = 0; c < channels; c++) {
            float *chosen = window + c * stride + best;
            if (segment)
                cross_fade(chosen, target + c * stride, plan->overlap);
            interleave(span->output + done * channels + c, channels, chosen,
                       spf_min(span->output_count - done, plan->hop), 1 / SPF_FULL_SCALE);
        }
        position = first + best;
    }
    *(int64_t *)span->state = position;
    spf_scratch_free(window);
    return true;
}

void SPF_LEVELLED(spf_init_tempo)(SpfCpu *cpu)
{
    cpu->kernels[SPF_KERNEL_TEMPO] = tempo;
}
