/* Volume change. Compiled once for each level. */
#include "kernels/gain.h"
#include "kernels/cpu/samples.h"
#include "kernels/pcm.h"

#define GAIN_BLOCK 2048

static bool gain(const SpfCpu *cpu, SpfSpan *span)
{
    const SpfGainPlan *plan = (const SpfGainPlan *)span->plan;
    const int channels = plan->base.output_dim;
    float samples[GAIN_BLOCK];

    for (int64_t done = 0; done < span->output_count; done += GAIN_BLOCK) {
        const int64_t count = spf_min(span->output_count - done, GAIN_BLOCK);
        for (int c = 0; c < channels; c++) {
            SPF_LEVELLED(spf_read_samples)
            (span, spf_span_channel(span, c), span->output_first + done, count, samples);
            interleave(span->output + done * channels + c, channels, samples, count, plan->scale);
        }
    }
    return true;
}

void SPF_LEVELLED(spf_init_gain)(SpfCpu *cpu)
{
    cpu->kernels[SPF_KERNEL_GAIN] = gain;
}
