/* The samples that the spectral kernel cuts into frames: the audio after any pre-emphasis of the
 * signal, extended beyond its ends. It is inline, so that each level vectorises it. */
#pragma once

#include "kernels/cpu/functions.h"

#include <string.h>

/* Like read(), with the pre-emphasis, and with zeros from the end of the audio on. */
static inline void read_signal(const SpfCpu *cpu, SpfSpan *span, int64_t first, int64_t count,
                               float *samples)
{
    const float p = ((const SpfSpectralPlan *)span->plan)->signal_preemphasis;
    const int64_t inside = spf_clamp(spf_spectral_end(span) - first, 0, count);
    memset(samples + inside, 0, (count - inside) * sizeof(float));
    if (p == 0 || inside == 0) {
        cpu->read(span, span->pcm.channel, first, inside, samples);
        return;
    }

    /* Each sample is read one place late, so that the loop can run forwards and in place. */
    float last;
    cpu->read(span, span->pcm.channel, first - 1, inside, samples);
    cpu->read(span, span->pcm.channel, first + inside - 1, 1, &last);
    for (int64_t i = 0; i < inside - 1; i++)
        samples[i] = samples[i + 1] - p * samples[i];
    samples[inside - 1] = last - p * samples[inside - 1];
}

/* The same for positions that may lie beyond the ends. */
static inline void read_extended(const SpfCpu *cpu, SpfSpan *span, int64_t first, int64_t count,
                                 float *samples)
{
    const SpfSpectralPlan *plan = (const SpfSpectralPlan *)span->plan;
    const int64_t total = spf_spectral_end(span), end = first + count;

    read_signal(cpu, span, first, count, samples);
    if (plan->zero_edges)
        return;
    for (int64_t i = first; i < spf_min(end, 0); i++)
        read_signal(cpu, span, spf_spectral_source(plan, i, total), 1, &samples[i - first]);
    for (int64_t i = spf_max(first, spf_max(total, plan->pad_length)); i < end; i++)
        read_signal(cpu, span, spf_spectral_source(plan, i, total), 1, &samples[i - first]);
}
