/* Sample formats. Every one is brought to the 16-bit scale, so the same sound gives the same
 * numbers. */
#pragma once

#include "kernels/kernel.h"

#include <math.h>
#include <string.h>

#define SPF_FULL_SCALE 32768.0f
/* Float samples beyond this would overflow a power spectrum. Like NaN, they are read as 0 and set
 * `damaged`, which becomes the span's saw_non_finite. */
#define SPF_SAMPLE_LIMIT 0x1p24f

SPF_INLINE int spf_sample_size(SpfSampleFormat format)
{
    return format == SPF_S16 ? 2 : format == SPF_S24 ? 3 : 4;
}

SPF_INLINE size_t spf_pcm_frame_size(SpfPcm pcm)
{
    return (size_t)spf_sample_size(pcm.format) * pcm.channels;
}

/* Bytes in one unit of a span's input. */
SPF_INLINE size_t spf_span_unit_size(const SpfSpan *span)
{
    return span->plan->input_dim ? span->plan->input_dim * sizeof(float)
                                 : spf_pcm_frame_size(span->pcm);
}

/* The input channel behind output channel `index` of a kernel from audio to audio. */
SPF_INLINE int spf_span_channel(const SpfSpan *span, int index)
{
    return span->plan->output_dim > 1 ? index : span->pcm.channel;
}

SPF_INLINE float spf_sample_decode(SpfSampleFormat format, const uint8_t *bytes, int *damaged)
{
    if (format == SPF_S16) {
        int16_t value;
        memcpy(&value, bytes, sizeof(value));
        return value;
    }
    if (format == SPF_S32) {
        int32_t value;
        memcpy(&value, bytes, sizeof(value));
        return (float)value * 0x1p-16f;
    }
    if (format == SPF_F32) {
        float value;
        memcpy(&value, bytes, sizeof(value));
        const int valid = fabsf(value) <= SPF_SAMPLE_LIMIT;
        *damaged |= !valid;
        return (valid ? value : 0.0f) * SPF_FULL_SCALE;
    }
    return (float)(bytes[0] + bytes[1] * 256 + (int8_t)bytes[2] * 65536) * 0x1p-8f;
}

/* One channel, or the mean of all, of the sample frame at `frame`. */
SPF_INLINE float spf_pcm_decode(SpfPcm pcm, int channel, const uint8_t *frame, int *damaged)
{
    const int size = spf_sample_size(pcm.format);
    if (channel != SPF_DOWNMIX)
        return spf_sample_decode(pcm.format, frame + channel * size, damaged);

    float sum = 0;
    for (int c = 0; c < pcm.channels; c++)
        sum += spf_sample_decode(pcm.format, frame + c * size, damaged);
    return sum / (float)pcm.channels;
}
