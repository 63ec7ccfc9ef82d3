/* Reading and writing samples, for the audio kernels that are compiled once for each level. */
#pragma once

#include "kernels/cpu/functions.h"

/* This level's SpfCpu.read. */
void SPF_LEVELLED(spf_read_samples)(SpfSpan *span, int channel, int64_t first, int64_t count,
                                    float *samples);

/* Writes scaled samples to one channel of interleaved output. */
static inline void interleave(float *restrict out, int channels, const float *restrict samples,
                              int64_t count, float scale)
{
    if (channels == 1)
        for (int64_t i = 0; i < count; i++)
            out[i] = samples[i] * scale;
    else
        for (int64_t i = 0; i < count; i++)
            out[i * channels] = samples[i] * scale;
}
