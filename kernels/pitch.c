#include "kernels/pitch.h"

#include "kernels/resample.h"

#include <math.h>
#include <stdlib.h>

#define GROUP SPF_PITCH_GROUP
#define MAX_FRAME_SAMPLES 65536

int64_t spf_pitch_frame_start(const SpfPitchPlan *plan, int64_t frame)
{
    if (plan->snip_edges)
        return frame * plan->shift;
    return frame * plan->shift + plan->shift / 2 - plan->frame_length / 2;
}

int64_t spf_pitch_frames(const SpfPitchPlan *plan, int64_t samples, bool is_flushed)
{
    const int needed = is_flushed ? plan->window : plan->frame_length;
    if (samples < needed)
        return 0;
    if (plan->snip_edges)
        return 1 + (samples - needed) / plan->shift;
    return (samples - (is_flushed ? 0 : needed / 2) + plan->shift / 2) / plan->shift;
}

int64_t spf_pitch_chunks(const SpfPitchPlan *plan, int64_t samples)
{
    return plan->chunk > 0 && samples > 0 ? (int64_t)((double)(samples - 1) / plan->chunk) : 0;
}

int64_t spf_pitch_samples_after(const SpfPitchPlan *plan, int64_t chunks)
{
    return spf_max((int64_t)ceil((double)chunks * plan->chunk - plan->filter), 0);
}

static int64_t length(const SpfPlan *plan, int64_t samples)
{
    return spf_pitch_frames((const SpfPitchPlan *)plan, samples, true);
}

static int64_t ready(const SpfPlan *base, int64_t samples)
{
    const SpfPitchPlan *plan = (const SpfPitchPlan *)base;
    if (!plan->is_live)
        return 0;
    const int64_t stepped = spf_pitch_samples_after(plan, spf_pitch_chunks(plan, samples));
    return spf_max(spf_pitch_frames(plan, stepped, false) - plan->latency, 0);
}

/* The variance goes on from the end of the frame before. */
static int64_t needs(const SpfPlan *base, int64_t frame)
{
    const SpfPitchPlan *plan = (const SpfPitchPlan *)base;
    return frame < plan->recompute_frame ? 0 : spf_pitch_frame_start(plan, frame - 1);
}

static const SpfGeometry geometry = {length, ready, needs};

SpfPitchLayout spf_pitch_layout(const SpfPitchPlan *plan)
{
    SpfPitchLayout layout = {.row_size = plan->groups * GROUP + plan->lag_stride};
    SpfPlan block = {.size = sizeof(SpfPitchSearch)};
    layout.variances = spf_plan_reserve(&block, sizeof(float) * plan->recompute_frame);
    layout.path = spf_plan_reserve(&block, sizeof(int) * plan->capacity);
    layout.rows = spf_plan_reserve(&block, sizeof(float) * layout.row_size * (plan->capacity + 1));
    layout.size = block.size;
    return layout;
}

static bool check_options(const SpfPitchOptions *options, SpfKernelError *error)
{
    const double rate = options->resample_frequency;
    if (options->sample_frequency != floor(options->sample_frequency) || rate != floor(rate))
        return spf_fail(error, "sample-frequency and resample-frequency must be whole numbers");
    if (2 * options->lowpass_cutoff > fmin(options->sample_frequency, rate))
        return spf_fail(error, "lowpass-cutoff must be at most half of sample-frequency and of "
                               "resample-frequency");
    if (options->min_f0 >= options->max_f0)
        return spf_fail(error, "min-f0 must be less than max-f0");
    if (rate / options->max_f0 < options->upsample_filter_width / 2.0)
        return spf_fail(error,
                        "max-f0 must be at most %g at this resample-frequency and "
                        "upsample-filter-width",
                        2 * rate / options->upsample_filter_width);
    if (rate * fmin(options->frame_length, options->frame_shift) < 1000)
        return spf_fail(error, "frame-length and frame-shift must be at least one sample at "
                               "resample-frequency");
    if (rate * (options->frame_length / 1000 + 1 / options->min_f0) > MAX_FRAME_SAMPLES ||
        rate * options->frame_shift / 1000 > MAX_FRAME_SAMPLES)
        return spf_fail(error,
                        "frame-shift, and frame-length with the period of min-f0, must be at "
                        "most %d samples at resample-frequency",
                        MAX_FRAME_SAMPLES);
    if (log(options->max_f0 / options->min_f0) / log1p(options->delta_pitch) >=
        SPF_PITCH_MAX_STATES)
        return spf_fail(error, "delta-pitch gives more than %d steps from min-f0 to max-f0",
                        SPF_PITCH_MAX_STATES);
    if (options->simulate_first_pass_online && !options->frames_per_chunk)
        return spf_fail(error, "simulate-first-pass-online needs frames-per-chunk, such as 10");
    return true;
}

SpfPlan *spf_pitch_resample_plan(const SpfPitchOptions *options, SpfKernelError *error)
{
    if (!check_options(options, error))
        return NULL;
    return spf_lowpass_plan((int)options->sample_frequency, (int)options->resample_frequency,
                            options->lowpass_cutoff, options->lowpass_filter_width, error);
}

/* In single precision, as Kaldi counts them. `periods` may be NULL. Returns their number. */
static int list_periods(const SpfPitchOptions *options, float *periods)
{
    const float longest = (float)(1.0 / (float)options->min_f0);
    float period = (float)(1.0 / (float)options->max_f0);
    int count = 0;
    for (; period <= longest; count++) {
        if (periods)
            periods[count] = period;
        period = (float)(period * (1.0 + (float)options->delta_pitch));
    }
    return count;
}

/* A Hann-windowed sinc with `width` zero crossings on each side. */
static double interpolation_weight(double lags_away, int width)
{
    const double angle = SPF_PI * lags_away;
    if (fabs(lags_away) >= width)
        return 0;
    return angle == 0 ? 1 : sin(angle) / angle * (1 + cos(angle / width)) / 2;
}

static void fill_interpolation(SpfPitchPlan *plan, const SpfPitchOptions *options)
{
    const float *periods = SPF_TABLE(float, plan, periods);
    const double rate = options->resample_frequency;
    const int width = options->upsample_filter_width;
    SpfPitchGroup *groups = SPF_FILL(SpfPitchGroup, plan, group_table);
    float *weights = SPF_FILL(float, plan, weights);
    int used = 0;
    for (int g = 0; g < plan->groups; g++) {
        const int first = g * GROUP, count = (int)spf_min(GROUP, plan->states - first);
        const double shortest = periods[first] * rate - plan->first_lag;
        const double longest = periods[first + count - 1] * rate - plan->first_lag;
        const int begin = (int)fmax(ceil(shortest - width), 0);
        const int end = (int)fmin(floor(longest + width) + 1, plan->lags);
        groups[g] = (SpfPitchGroup){.first_lag = begin, .lags = end - begin, .weights = used};
        for (int lag = begin; lag < end; lag++, used += GROUP)
            for (int i = 0; i < count; i++)
                weights[used + i] = (float)interpolation_weight(
                    periods[first + i] * rate - plan->first_lag - lag, width);
    }
}

static void fill_costs(SpfPitchPlan *plan, const SpfPitchOptions *options)
{
    const float *periods = SPF_TABLE(float, plan, periods);
    float *base = SPF_FILL(float, plan, cost_base), *slope = SPF_FILL(float, plan, cost_slope);
    for (int i = 0; i < plan->groups * GROUP; i++) {
        base[i] = i < plan->states ? 1 : INFINITY;
        slope[i] = i < plan->states ? (float)options->soft_min_f0 * periods[i] : 0;
    }

    const float step_squared = (float)pow(log(1.0 + (float)options->delta_pitch), 2);
    const float penalty = step_squared * (float)options->penalty_factor;
    const int reach = (plan->groups + 1) * GROUP, stride = spf_pitch_group_jump_stride(plan);
    float *jumps = SPF_FILL(float, plan, jump_costs);
    for (int d = -reach; d < reach; d++)
        jumps[reach + d] = (float)(d * d) * penalty;
    float *group_jumps = SPF_FILL(float, plan, group_jump_costs);
    for (int from = 0; from < GROUP; from++)
        for (int g = 0; g < stride; g++) {
            const int d = (g - plan->groups) * GROUP - from;
            group_jumps[from * stride + g] = (float)(d * d) * penalty;
        }
}

static void set_sizes(SpfPitchPlan *plan, const SpfPitchOptions *options)
{
    const float rate = (float)options->resample_frequency;
    const double margin = options->upsample_filter_width / (2.0 * rate);
    const int last_lag = (int)floor(rate * (1.0 / (float)options->min_f0 + margin));
    plan->window = (int)(rate * (float)options->frame_length / 1000.0);
    plan->shift = (int)(rate * (float)options->frame_shift / 1000.0);
    plan->frame_length = plan->window + last_lag;
    plan->first_lag = (int)ceil(rate * (1.0 / (float)options->max_f0 - margin));
    plan->lags = last_lag + 1 - plan->first_lag;
    plan->lag_stride = (int)spf_round_up(plan->lags, SPF_PITCH_LAG_ROW);
    plan->states = list_periods(options, NULL);
    plan->groups = (plan->states + GROUP - 1) / GROUP;
}

/* A chunk's first frame waits longest. Chunks fall on frames alike after `shift` of them. */
static int64_t longest_wait(const SpfPitchPlan *plan)
{
    const double lead = plan->frame_length + plan->filter + (double)plan->latency * plan->shift;
    const int64_t first = (int64_t)(lead / plan->chunk) + 1;
    int64_t longest = 0;
    for (int64_t k = first; k <= first + plan->shift; k++) {
        const int64_t end = (int64_t)ceil((double)k * plan->chunk);
        longest = spf_max(longest, end - ready(&plan->base, end) * plan->shift);
    }
    return longest;
}

static void set_steps(SpfPitchPlan *plan, const SpfPitchOptions *options)
{
    const double rate = options->resample_frequency;
    const float chunk = (float)options->frames_per_chunk * (float)options->sample_frequency *
                        (float)options->frame_shift / 1000.0f;
    plan->chunk = options->frames_per_chunk ? fmax(floorf(chunk), 1) : 0;
    plan->chunk = plan->chunk * rate / options->sample_frequency;
    plan->filter = options->lowpass_filter_width * rate / (2 * options->lowpass_cutoff);
    plan->is_live = options->simulate_first_pass_online;
    plan->capacity = SPF_PITCH_MAX_UNDECIDED;
    plan->base.delay = SPF_OPEN_ENDED;
    if (!plan->is_live)
        return;

    const int longest_step = (int)(plan->chunk + plan->filter) + plan->frame_length + 2;
    plan->latency = options->max_frames_latency;
    plan->capacity = 2 * plan->latency + longest_step / plan->shift + 3;
    plan->base.delay = longest_wait(plan);
    plan->base.state_size = spf_pitch_layout(plan).size;
}

SpfPlan *spf_pitch_plan(const SpfPitchOptions *options, SpfKernelError *error)
{
    if (!check_options(options, error))
        return NULL;
    SpfPitchPlan draft = {
        .base = {.geometry = &geometry,
                 .kernel = SPF_KERNEL_PITCH,
                 .output_dim = 2,
                 .size = sizeof(draft)},
        .preemphasis = (float)options->preemphasis_coefficient,
        .snip_edges = options->snip_edges,
        .ballast = (float)options->nccf_ballast,
        .ballast_to_frame = options->nccf_ballast_online,
        .recompute_frame = options->nccf_ballast_online ? 0 : options->recompute_frame,
    };
    set_sizes(&draft, options);
    set_steps(&draft, options);

    SpfPlan *base = &draft.base;
    const size_t group_bytes = sizeof(float) * GROUP, groups = draft.groups;
    /* Neighbouring groups share the lags that lie within the filter's width of both. */
    const size_t weighted_lags = draft.lags + groups * (2 * options->upsample_filter_width + 1);
    draft.group_table = spf_plan_reserve(base, sizeof(SpfPitchGroup) * groups);
    draft.weights = spf_plan_reserve(base, group_bytes * weighted_lags);
    draft.periods = spf_plan_reserve(base, sizeof(float) * draft.states);
    draft.cost_base = spf_plan_reserve(base, group_bytes * groups);
    draft.cost_slope = spf_plan_reserve(base, group_bytes * groups);
    draft.jump_costs = spf_plan_reserve(base, group_bytes * 2 * (groups + 1));
    draft.group_jump_costs =
        spf_plan_reserve(base, group_bytes * spf_pitch_group_jump_stride(&draft));

    SpfPitchPlan *plan = spf_plan_allocate(base, sizeof(draft), error);
    if (!plan)
        return NULL;
    list_periods(options, SPF_FILL(float, plan, periods));
    fill_interpolation(plan, options);
    fill_costs(plan, options);
    return &plan->base;
}
