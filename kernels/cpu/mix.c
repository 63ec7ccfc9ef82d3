/* Sets the level of audio, and adds the side input. Compiled once for each level. */
#include "kernels/mix.h"
#include "kernels/cpu/samples.h"
#include "kernels/pcm.h"

#include <string.h>

#define MIX_BLOCK 2048

/* `side` may be NULL. */
SPF_ALWAYS_INLINE void combine(const SpfMixPlan *plan, float *restrict out, int channels,
                               const float *restrict samples, const float *restrict side,
                               int64_t count)
{
    const float shift = plan->shift, scale = plan->scale, side_scale = plan->side_scale;
    if (side)
        for (int64_t i = 0; i < count; i++)
            out[i * channels] = (samples[i] + shift) * scale + side[i] * side_scale;
    else
        for (int64_t i = 0; i < count; i++)
            out[i * channels] = (samples[i] + shift) * scale;
}

static bool mix(const SpfCpu *cpu, SpfSpan *span)
{
    const SpfMixPlan *plan = (const SpfMixPlan *)span->plan;
    const int channels = plan->base.output_dim;
    const int64_t audible = spf_clamp(plan->end - span->output_first, 0, span->output_count);
    _Alignas(64) float samples[MIX_BLOCK];

    for (int64_t done = 0, count; done < audible; done += count) {
        const int64_t t = span->output_first + done;
        const float *side = NULL;
        count = spf_min(audible - done, MIX_BLOCK);
        if (plan->base.side_dim) {
            side = span->side + t % span->side_count;
            count = spf_min(count, span->side_count - t % span->side_count);
        }
        for (int c = 0; c < channels; c++) {
            SPF_LEVELLED(spf_read_samples)(span, spf_span_channel(span, c), t, count, samples);
            if (channels == 1)
                combine(plan, span->output + done, 1, samples, side, count);
            else
                combine(plan, span->output + done * channels + c, channels, samples, side, count);
        }
    }
    memset(span->output + audible * channels, 0,
           sizeof(float) * (span->output_count - audible) * channels);
    return true;
}

void SPF_LEVELLED(spf_init_mix)(SpfCpu *cpu)
{
    cpu->kernels[SPF_KERNEL_MIX] = mix;
}
