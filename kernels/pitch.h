/* Kaldi's pitch tracker. It takes audio at resample_frequency, and gives a row for each frame: the
 * normalised cross-correlation at the pitch that it finds, and that pitch in Hz.
 *
 * Each frame is correlated with itself at whole lags. That curve is interpolated at the periods of
 * some hundreds of states, and a Viterbi search finds the cheapest smooth path through them.
 *
 * The correlation is damped by a ballast, from the variance of the audio so far. So the result
 * depends on the steps in which Kaldi takes its input: chunks of frames_per_chunk, and a flush. The
 * kernel takes the same steps, however its input is cut. */
#pragma once

#include "kernels/kernel.h"

SPF_BEGIN_DECLS

/* These have the names and units of Kaldi's options. */
typedef struct {
    double sample_frequency, resample_frequency, lowpass_cutoff;
    int lowpass_filter_width, upsample_filter_width;
    double frame_length, frame_shift, preemphasis_coefficient;
    int snip_edges;
    double min_f0, max_f0, soft_min_f0, penalty_factor, delta_pitch, nccf_ballast;
    int nccf_ballast_online, recompute_frame;
    int simulate_first_pass_online, frames_per_chunk, max_frames_latency;
} SpfPitchOptions;

/* States come in groups of this many, and lags in rows of that many, which suits every vector. */
#define SPF_PITCH_GROUP 16
#define SPF_PITCH_LAG_ROW 80
#define SPF_PITCH_MAX_STATES 4096
/* Where nothing favours any path, as in digital silence, no more frames than this stay undecided.
 */
#define SPF_PITCH_MAX_UNDECIDED 4096

/* A group's states are interpolated from these lags, each with a weight for every state. */
typedef struct {
    int first_lag, lags; /* counted from the plan's first lag */
    int weights;         /* where they begin in the plan's table */
} SpfPitchGroup;

typedef struct {
    SpfPlan base;
    int window, shift, frame_length; /* in samples; a frame is a window and the longest lag */
    int first_lag, lags, lag_stride;
    int states, groups;
    float preemphasis;
    bool snip_edges;

    double ballast;
    bool ballast_to_frame; /* the variance ends with the frame, and not with the step */
    int recompute_frame;   /* 0 for never */

    double chunk;  /* samples in a step; 0 if the input is one chunk */
    double filter; /* samples that the resampler holds back until the flush */
    bool is_live;  /* each step decides its frames, but for `latency` of them at most */
    int latency;
    int capacity; /* frames that the search may have to keep */

    size_t group_table; /* SpfPitchGroup[groups] */
    size_t weights;     /* float[lags of all groups][GROUP] */
    size_t periods;     /* float[states], in seconds */
    /* A state's own cost is (cost_base - c) + cost_slope c for a correlation c. The base is 1, and
     * infinite for the states that only fill the last group. */
    size_t cost_base, cost_slope; /* float[groups][GROUP] */
    size_t jump_costs;            /* see spf_pitch_jump_costs() */
    size_t group_jump_costs;      /* see spf_pitch_group_jump_costs() */
} SpfPitchPlan;

/* The low-pass filter that goes before the tracker. */
SpfPlan *spf_pitch_resample_plan(const SpfPitchOptions *options, SpfKernelError *error);
SpfPlan *spf_pitch_plan(const SpfPitchOptions *options, SpfKernelError *error);

/* Element d, of either sign, is the cost of moving by d states. */
SPF_INLINE const float *spf_pitch_jump_costs(const SpfPitchPlan *plan)
{
    return SPF_TABLE(float, plan, jump_costs) + (plan->groups + 1) * SPF_PITCH_GROUP;
}

SPF_INLINE int spf_pitch_group_jump_stride(const SpfPitchPlan *plan)
{
    return 2 * plan->groups + SPF_PITCH_GROUP;
}

/* Element g is the cost of moving from a state to the first of group g. */
SPF_INLINE const float *spf_pitch_group_jump_costs(const SpfPitchPlan *plan, int from)
{
    return SPF_TABLE(float, plan, group_jump_costs) +
           from % SPF_PITCH_GROUP * spf_pitch_group_jump_stride(plan) + plan->groups -
           from / SPF_PITCH_GROUP;
}

/* A curve over the lags, at the period of a state. */
SPF_INLINE float spf_pitch_interpolate(const SpfPitchPlan *plan, const float *curve, int state)
{
    const SpfPitchGroup group =
        SPF_TABLE(SpfPitchGroup, plan, group_table)[state / SPF_PITCH_GROUP];
    const float *weights =
        SPF_TABLE(float, plan, weights) + group.weights + state % SPF_PITCH_GROUP;
    float sum = 0;
    for (int l = 0; l < group.lags; l++)
        sum += curve[group.first_lag + l] * weights[l * SPF_PITCH_GROUP];
    return sum;
}

int64_t spf_pitch_frame_start(const SpfPitchPlan *plan, int64_t frame);
/* The frames that can be computed from this many samples, before the flush or after it. */
int64_t spf_pitch_frames(const SpfPitchPlan *plan, int64_t samples, bool is_flushed);
/* The chunks that this many samples show not to be the last, and the samples that chunks give. */
int64_t spf_pitch_chunks(const SpfPitchPlan *plan, int64_t samples);
int64_t spf_pitch_samples_after(const SpfPitchPlan *plan, int64_t chunks);

/* The search, which a live plan keeps as its state. Its arrays follow it. */
typedef struct {
    int64_t chunks;
    int64_t summed; /* samples, of which these are the sums */
    double sum, squares;
    /* Frames, in rising order: the first that is kept, the first that has not been output, the
     * first whose state is not decided, and the first that is not computed. */
    int64_t kept, emitted, decided, computed;
} SpfPitchSearch;

/* Where the arrays lie, in bytes from the start of the search. */
typedef struct {
    size_t variances; /* float[recompute_frame] */
    size_t path;      /* int[capacity] */
    size_t rows;      /* float[capacity + 1][row_size]: the costs before a frame, then its curve */
    size_t row_size, size;
} SpfPitchLayout;

SpfPitchLayout spf_pitch_layout(const SpfPitchPlan *plan);

SPF_END_DECLS
