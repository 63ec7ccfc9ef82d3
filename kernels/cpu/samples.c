/* Reads one channel of any sample format as floats. Compiled once for each level. */
#include "kernels/cpu/samples.h"
#include "kernels/pcm.h"

#include <string.h>

/* Inlined with constant layouts, so that the common ones get loops of their own. */
SPF_ALWAYS_INLINE int decode(SpfPcm pcm, int channel, const uint8_t *restrict bytes, int64_t count,
                             float *restrict samples)
{
    int damaged = 0;
    for (int64_t i = 0; i < count; i++)
        samples[i] = spf_pcm_decode(pcm, channel, bytes + i * spf_pcm_frame_size(pcm), &damaged);
    return damaged;
}

void SPF_LEVELLED(spf_read_samples)(SpfSpan *span, int channel, int64_t first, int64_t count,
                                    float *samples)
{
    const SpfPcm pcm = span->pcm;
    const int64_t begin = spf_clamp(span->input_first - first, 0, count);
    const int64_t end = spf_clamp(span->input_first + span->input_count - first, begin, count);
    memset(samples, 0, begin * sizeof(float));
    memset(samples + end, 0, (count - end) * sizeof(float));
    if (begin == end)
        return;

    const uint8_t *bytes = (const uint8_t *)span->input +
                           (first + begin - span->input_first) * spf_pcm_frame_size(pcm);
    int damaged;
    if (pcm.channels == 1 && pcm.format == SPF_S16)
        damaged = decode((SpfPcm){SPF_S16, 1, 0}, 0, bytes, end - begin, samples + begin);
    else if (pcm.channels == 1 && pcm.format == SPF_F32)
        damaged = decode((SpfPcm){SPF_F32, 1, 0}, 0, bytes, end - begin, samples + begin);
    else if (pcm.channels == 2 && pcm.format == SPF_S16 && channel != SPF_DOWNMIX)
        damaged = decode((SpfPcm){SPF_S16, 2, 0}, 0, bytes + channel * sizeof(int16_t), end - begin,
                         samples + begin);
    else
        damaged = decode(pcm, channel, bytes, end - begin, samples + begin);
    span->saw_non_finite |= damaged;
}

void SPF_LEVELLED(spf_init_samples)(SpfCpu *cpu)
{
    cpu->read = SPF_LEVELLED(spf_read_samples);
}
