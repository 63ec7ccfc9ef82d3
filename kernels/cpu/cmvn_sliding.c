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

/* Only norm_vars needs the sums of squares. Without them the three parts of the state close up,
 * which matters when it has to be fetched from memory for every row. */
static int count_sums(const SpfSlidingPlan *plan)
{
    return (plan->norm_vars ? 2 : 1) * plan->base.input_dim;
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

/* Moves the window to that of row t. Its sums and sums of squares go to `total`. */
static void slide(SpfSpan *span, int64_t t, double *restrict total)
{
    const SpfSlidingPlan *plan = (const SpfSlidingPlan *)span->plan;
    const int count = count_sums(plan);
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

    const double across = first / plan->block != (end - 1) / plan->block;
    for (int i = 0; i < count; i++)
        total[i] = across * previous[i] - tail[i] + head[i];
}

static void add_prior(const SpfSlidingPlan *plan, double *restrict total,
                      const double *restrict stats, double weight)
{
    const int dim = plan->base.input_dim;
    for (int c = 0; c < dim && weight > 0; c++) {
        total[c] += weight * stats[c];
        if (plan->norm_vars)
            total[dim + c] += weight * stats[dim + 1 + c];
    }
}

static bool sliding(const SpfCpu *cpu, SpfSpan *span)
{
    const SpfSlidingPlan *plan = (const SpfSlidingPlan *)span->plan;
    const SpfSlidingState *state = span->state;
    const double *restrict keep = SPF_TABLE(double, plan, keep), floor = plan->variance_floor;
    const int dim = plan->base.input_dim;
    double *restrict total = calloc(count_sums(plan), sizeof(double));
    if (!total)
        return false;
    if (span->output_first == 0)
        memset(span->state, 0, plan->base.state_size);

    for (int64_t i = 0; i < span->output_count; i++) {
        const float *restrict x = row_of(span, span->output_first + i);
        float *restrict out = span->output + i * dim;
        double speaker, global;
        slide(span, span->output_first + i, total);
        const double count = spf_sliding_priors(plan, state->end - state->first, &speaker, &global);
        const double share = 1 / count;
        add_prior(plan, total, SPF_TABLE(double, plan, speaker), speaker);
        add_prior(plan, total, SPF_TABLE(double, plan, global), global);

        if (!plan->norm_vars) {
            for (int c = 0; c < dim; c++)
                out[c] = (float)(x[c] - total[c] * share * keep[c]);
            continue;
        }
        for (int c = 0; c < dim; c++) {
            const double mean = total[c] * share, variance = total[dim + c] * share - mean * mean;
            const double deviation = sqrt(variance < floor ? floor : variance);
            out[c] = (float)((x[c] - mean * keep[c]) / (keep[c] > 0 ? deviation : 1));
        }
    }
    free(total);
    return true;
}

void SPF_LEVELLED(spf_init_sliding)(SpfCpu *cpu)
{
    cpu->kernels[SPF_KERNEL_SLIDING] = sliding;
}
