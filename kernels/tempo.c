#include "kernels/tempo.h"

#include <math.h>

static int64_t length(const SpfPlan *base, int64_t samples)
{
    return (int64_t)((double)samples / ((const SpfTempoPlan *)base)->factor + 0.5);
}

/* One past the last sample that a segment may read: its own, or the end of the one before. */
static int64_t reach(const SpfTempoPlan *plan, int64_t segment)
{
    if (segment == 0)
        return plan->hop;
    return plan->candidates - 1 + plan->hop +
           spf_max(spf_tempo_candidate(plan, segment),
                   spf_max(spf_tempo_candidate(plan, segment - 1), 0) + plan->overlap);
}

static int64_t ready(const SpfPlan *base, int64_t samples)
{
    const SpfTempoPlan *plan = (const SpfTempoPlan *)base;
    int64_t segments = length(base, samples) / plan->hop;
    while (segments > 0 && reach(plan, segments - 1) > samples)
        segments--;
    return segments * plan->hop;
}

static int64_t needs(const SpfPlan *base, int64_t output)
{
    const SpfTempoPlan *plan = (const SpfTempoPlan *)base;
    const int64_t segment = output / plan->hop;
    if (segment == 0)
        return 0;
    return spf_min(spf_tempo_candidate(plan, segment),
                   spf_tempo_candidate(plan, segment - 1) + plan->hop);
}

static const SpfGeometry geometry = {length, ready, needs};

SpfPlan *spf_tempo_plan(double factor, SpfTempoProfile profile, int rate, int channels,
                        SpfKernelError *error)
{
    static const struct {
        double segment_ms, exponent, per_search, per_overlap;
    } profiles[] = {
        [SPF_TEMPO_DEFAULT] = {82, 0, 5.587, 6.833},
        [SPF_TEMPO_SPEECH] = {35, 0.33, 2.14, 2.5},
        [SPF_TEMPO_MUSIC] = {82, 1, 6, 7},
        [SPF_TEMPO_LINEAR] = {20, 1, INFINITY, 2},
    };
    const double ms =
        fmax(10, profiles[profile].segment_ms / fmax(1, pow(factor, profiles[profile].exponent)));
    const int segment = (int)(rate * ms / 1000 + 0.5);
    const int search = (int)(rate * (ms / profiles[profile].per_search) / 1000 + 0.5);
    int overlap = (int)fmax(16, rate * (ms / profiles[profile].per_overlap) / 1000 + 4.5) / 8 * 8;
    if (2 * overlap > segment)
        overlap -= 8;
    if (2 * overlap > segment) {
        spf_fail(error, "%d Hz is too low a rate to change the tempo of", rate);
        return NULL;
    }

    SpfTempoPlan draft = {
        .base = {.geometry = &geometry,
                 .kernel = SPF_KERNEL_TEMPO,
                 .output_kind = SPF_OUTPUT_AUDIO,
                 .output_dim = channels,
                 .state_size = sizeof(int64_t),
                 .size = sizeof(draft)},
        .factor = factor,
        .hop = segment - overlap,
        .overlap = overlap,
        .candidates = (int)spf_max(search, 1),
        .lead = search / 2,
    };
    const double step = factor * draft.hop;
    draft.base.delay = (int64_t)ceil(
        fmax(step, draft.candidates - 1 + draft.hop + fmax(overlap - step, -draft.lead)));
    return spf_plan_allocate(&draft.base, sizeof(draft), error);
}
