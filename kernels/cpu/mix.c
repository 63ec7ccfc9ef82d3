/* Sets the level of audio, and adds the side input. Compiled once for each level. */
#include "kernels/mix.h"
#include "kernels/cpu/functions.h"

/* Outputs from `t` on, over which the side input does not start again. It is inlined with constant
 * layouts, so that the common ones get loops of their own. The output may be the input. */
SPF_ALWAYS_INLINE void combine(SpfSpan *span, SpfPcm pcm, int channels, int side_size, int64_t t,
                               int64_t count)
{
    const SpfMixPlan plan = *(const SpfMixPlan *)span->plan;
    const size_t frame_size = spf_pcm_frame_size(pcm);
    const uint8_t *in = (const uint8_t *)span->input + (t - span->input_first) * frame_size;
    const void *side = span->side;
    const int64_t side_first = side_size ? t % span->side_count : 0;
    float *out = span->output + (t - span->output_first) * channels;
    int damaged = 0;

    for (int64_t i = 0; i < count; i++)
        for (int c = 0; c < channels; c++) {
            const int channel = channels > 1 ? c : pcm.channel;
            const float x = spf_pcm_decode(pcm, channel, in + i * frame_size, &damaged);
            out[i * channels + c] = spf_mix_value(&plan, x, side, side_size, side_first + i);
        }
    span->saw_non_finite |= damaged;
}

SPF_ALWAYS_INLINE void combine_mono(SpfSpan *span, SpfSampleFormat format, int64_t t, int64_t count)
{
    const SpfPcm pcm = {.format = format, .channels = 1};
    if (span->plan->side_unit_size == sizeof(int16_t))
        combine(span, pcm, 1, sizeof(int16_t), t, count);
    else if (span->plan->side_unit_size == sizeof(float))
        combine(span, pcm, 1, sizeof(float), t, count);
    else
        combine(span, pcm, 1, 0, t, count);
}

static bool mix(const SpfCpu *cpu, SpfSpan *span)
{
    const SpfMixPlan *plan = (const SpfMixPlan *)span->plan;
    const SpfPcm pcm = span->pcm;
    const int channels = plan->base.output_dim;
    const int64_t audible = spf_clamp(plan->end - span->output_first, 0, span->output_count);

    for (int64_t done = 0, count; done < audible; done += count) {
        const int64_t t = span->output_first + done;
        count = audible - done;
        if (plan->base.side_unit_size)
            count = spf_min(count, span->side_count - t % span->side_count);
        if (pcm.channels == 1 && pcm.format == SPF_S16)
            combine_mono(span, SPF_S16, t, count);
        else if (pcm.channels == 1 && pcm.format == SPF_F32)
            combine_mono(span, SPF_F32, t, count);
        else
            combine(span, pcm, channels, plan->base.side_unit_size, t, count);
    }
    memset(span->output + audible * channels, 0,
           sizeof(float) * (span->output_count - audible) * channels);
    return true;
}

void SPF_LEVELLED(spf_init_mix)(SpfCpu *cpu)
{
    cpu->kernels[SPF_KERNEL_MIX] = mix;
}
