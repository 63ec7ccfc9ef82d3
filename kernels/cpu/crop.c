/* A window of an utterance. Compiled once for each level. */
#include "kernels/crop.h"
#include "kernels/cpu/samples.h"
#include "kernels/pcm.h"

#define CROP_BLOCK 2048

static bool crop(const SpfCpu *cpu, SpfSpan *span)
{
    const SpfCropPlan *plan = (const SpfCropPlan *)span->plan;
    const int channels = plan->base.output_dim;
    float samples[CROP_BLOCK];

    for (int64_t done = 0, count; done < span->output_count; done += count) {
        const int64_t first = spf_crop_source(plan, span->output_first + done, span->input_total);
        count = spf_min(span->output_count - done, CROP_BLOCK);
        if (first < span->input_total)
            count = spf_min(count, span->input_total - first);
        for (int c = 0; c < channels; c++) {
            SPF_LEVELLED(spf_read_samples)(span, spf_span_channel(span, c), first, count, samples);
            interleave(span->output + done * channels + c, channels, samples, count,
                       1 / SPF_FULL_SCALE);
        }
    }
    return true;
}

void SPF_LEVELLED(spf_init_crop)(SpfCpu *cpu)
{
    cpu->kernels[SPF_KERNEL_CROP] = crop;
}
