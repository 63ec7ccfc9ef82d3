/* Sliding and online CMVN. Compiled once for each level. */
#include "kernels/cmvn.h"
#include "kernels/cpu/functions.h"

#include <math.h>
#include <string.h>

static const float *row_of(const SpfSpan *span, int64_t row)
{
    const int64_t place = span->input_ring ? row % span->input_ring : row - span->input_first;
    return (const float *)span->input + place * span->plan->input_dim;
}

static void add_row(SpfSpan *span, int64_t row, double *restrict sums)
{
    const float *restrict x = row_of(span, row);
    const int dim = span->plan->input_dim;
    const bool squares = ((const SpfSlidingPlan *)span->plan)->norm_vars;
    int damaged = 0;
    for (int c = 0; c < dim; c++) {
        const int valid = fabsf(x[c]) <= SPF_FEATURE_LIMIT;
        const double value = valid ? x[c] : 0.0f;
        damaged |= !valid;
        sums[c] += value;
        if (squares)
            sums[dim + c] += value * value;
    }
    span->saw_non_finite |= damaged;
}

/* What a row is normalised by: the parts of the state, and the weights of the priors. */
typedef struct {
    const double *head, *tail, *previous;
    double across; /* 1 if the window lies in two blocks, else 0 */
    double speaker, global;
    double share; /* 1 over the count of all that */
} Window;

/* Moves the window to that of row t. */
static Window slide(SpfSpan *span, int64_t t)
{
    const SpfSlidingPlan *plan = (const SpfSlidingPlan *)span->plan;
    const int count = spf_sliding_sums(plan);
    SpfSlidingState *state = span->state;
    double *head = (double *)(state + 1), *tail = head + count, *previous = tail + count;
    int64_t first, end;
    spf_sliding_window(plan, t, span->input_total, &first, &end);

    while (state->end < end) {
        if (state->end % plan->block == 0) {
            memcpy(previous, head, count * sizeof(double));
            memset(head, 0, count * sizeof(double));
        }
        add_row(span, state->end++, head);
    }
    while (state->first < first) {
        add_row(span, state->first++, tail);
        if (state->first % plan->block == 0)
            memset(tail, 0, count * sizeof(double));
    }

    Window window = {.head = head,
                     .tail = tail,
                     .previous = previous,
                     .across = first / plan->block != (end - 1) / plan->block};
    window.share =
        1 / spf_sliding_priors(plan, state->end - state->first, &window.speaker, &window.global);
    return window;
}

/* The mean of column c, or of its squares. */
SPF_ALWAYS_INLINE double mean_of(const SpfSlidingPlan *plan, Window window, bool priors, int c,
                                 bool squares)
{
    const int dim = plan->base.input_dim;
    const int in_state = squares ? dim + c : c, in_stats = squares ? dim + 1 + c : c;
    double sum =
        window.across * window.previous[in_state] - window.tail[in_state] + window.head[in_state];
    if (priors) {
        sum += window.speaker * SPF_TABLE(double, plan, speaker)[in_stats];
        sum += window.global * SPF_TABLE(double, plan, global)[in_stats];
    }
    return sum * window.share;
}

SPF_ALWAYS_INLINE void normalise(const SpfSlidingPlan *plan, Window window, bool priors,
                                 const float *restrict x, float *restrict out)
{
    const double *keep = SPF_TABLE(double, plan, keep), floor = plan->variance_floor;
    const int dim = plan->base.input_dim;
    if (!plan->norm_vars) {
        for (int c = 0; c < dim; c++)
            out[c] = (float)(x[c] - mean_of(plan, window, priors, c, false) * keep[c]);
        return;
    }
    for (int c = 0; c < dim; c++) {
        const double mean = mean_of(plan, window, priors, c, false);
        const double variance = mean_of(plan, window, priors, c, true) - mean * mean;
        const double deviation = sqrt(variance < floor ? floor : variance);
        out[c] = (float)((x[c] - mean * keep[c]) / (keep[c] > 0 ? deviation : 1));
    }
}

static bool sliding(const SpfCpu *cpu, SpfSpan *span)
{
    const SpfSlidingPlan *plan = (const SpfSlidingPlan *)span->plan;
    if (span->output_first == 0)
        memset(span->state, 0, plan->base.state_size);
    for (int64_t i = 0; i < span->output_count; i++) {
        const float *x = row_of(span, span->output_first + i);
        float *out = span->output + i * plan->base.output_dim;
        const Window window = slide(span, span->output_first + i);
        /* A constant, so that each loop is vectorised. */
        if (window.speaker > 0 || window.global > 0)
            normalise(plan, window, true, x, out);
        else
            normalise(plan, window, false, x, out);
    }
    return true;
}

void SPF_LEVELLED(spf_init_sliding)(SpfCpu *cpu)
{
    cpu->kernels[SPF_KERNEL_SLIDING] = sliding;
}
