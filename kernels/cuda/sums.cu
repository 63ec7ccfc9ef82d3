/* The kernels that sum over rows. The order of those sums is fixed, so a block has one span, and a
 * thread walks down a column. */
#include "kernels/cmvn.h"
#include "kernels/cuda/device.cuh"

namespace spf
{
namespace
{

SPF_DEVICE float valid_or_zero(float x, int *damaged)
{
    const bool valid = fabsf(x) <= SPF_FEATURE_LIMIT;
    *damaged |= !valid;
    return valid ? x : 0;
}

__global__ void __launch_bounds__(THREADS) stats_kernel(Tiling tiling)
{
    const Tile tile = tiling.tiles[blockIdx.x];
    const SpfSpan span = tiling.spans[tile.span];
    const auto *plan = (const SpfStatsPlan *)span.plan;
    const int dim = plan->base.input_dim;
    const bool exact = plan->kind == SPF_STATS_EXACT_SQUARES;
    double *sums = (double *)span.state, *squares = sums + dim + 1;
    double *peak = sums + spf_stats_count(dim);
    float greatest = span.output_first ? (float)*peak : -INFINITY;
    int damaged = 0;

    for (int c = threadIdx.x; c < dim; c += THREADS) {
        const float *column = spf_span_row(&span, span.output_first) + c;
        double sum = sums[c], square = squares[c];
#pragma unroll 8
        for (int64_t i = 0; i < span.output_count; i++) {
            const float x = __ldg(column + i * dim), value = valid_or_zero(x, &damaged);
            sum += value;
            square += exact ? (double)value * value : value * value;
            greatest = x > greatest && x <= SPF_FEATURE_LIMIT ? x : greatest;
        }
        sums[c] = plan->kind >= SPF_STATS_SUMS ? sum : 0;
        squares[c] = plan->kind >= SPF_STATS_SQUARES ? square : 0;
    }

    greatest = -least_in_block(-greatest);
    if (threadIdx.x == 0) {
        sums[dim] += (double)span.output_count;
        *peak = plan->kind == SPF_STATS_PEAK ? greatest : 0;
    }
    report_damage(tiling, tile, damaged);
}

/* One column's share of a double[2][dim]. */
struct Sums {
    double values, squares;
};

/* SpfSlidingState for one column, with the places of the two ends within their blocks. */
struct Window {
    int64_t first, end;
    int first_place, end_place;
    Sums head, tail, previous;
};

SPF_DEVICE void add_value(Sums &sums, float x, int *damaged)
{
    const double value = valid_or_zero(x, damaged);
    sums.values += value;
    sums.squares += value * value;
}

/* Moves the window to that of row t, and returns its sums. */
SPF_DEVICE Sums slide(Window &window, const SpfSpan &span, int64_t t, int c, int *damaged)
{
    const auto *plan = (const SpfSlidingPlan *)span.plan;
    int64_t first, end;
    spf_sliding_window(plan, t, span.input_total, &first, &end);

    while (window.end < end) {
        if (window.end_place == 0) {
            window.previous = window.head;
            window.head = {};
        }
        add_value(window.head, spf_span_row(&span, window.end++)[c], damaged);
        if (++window.end_place == plan->block)
            window.end_place = 0;
    }
    while (window.first < first) {
        add_value(window.tail, spf_span_row(&span, window.first++)[c], damaged);
        if (++window.first_place == plan->block) {
            window.first_place = 0;
            window.tail = {};
        }
    }

    const double across = window.first_place + (end - first) > plan->block;
    return {across * window.previous.values - window.tail.values + window.head.values,
            across * window.previous.squares - window.tail.squares + window.head.squares};
}

SPF_DEVICE void add_prior(Sums &total, const double *stats, double weight, int dim, int c)
{
    if (weight > 0) {
        total.values += weight * stats[c];
        total.squares += weight * stats[dim + 1 + c];
    }
}

SPF_DEVICE float normalise(const SpfSlidingPlan *plan, Sums total, int64_t rows, int c, float x)
{
    const double keep = SPF_TABLE(double, plan, keep)[c], floor = plan->variance_floor;
    double speaker, global;
    const double share = 1 / spf_sliding_priors(plan, rows, &speaker, &global);
    add_prior(total, SPF_TABLE(double, plan, speaker), speaker, plan->base.input_dim, c);
    add_prior(total, SPF_TABLE(double, plan, global), global, plan->base.input_dim, c);

    const double mean = total.values * share, centred = x - mean * keep;
    if (!plan->norm_vars || keep == 0)
        return (float)centred;
    const double variance = total.squares * share - mean * mean;
    return (float)(centred / sqrt(variance < floor ? floor : variance));
}

__global__ void __launch_bounds__(THREADS, 2) sliding_kernel(Tiling tiling)
{
    const Tile tile = tiling.tiles[blockIdx.x];
    const SpfSpan span = tiling.spans[tile.span];
    const auto *plan = (const SpfSlidingPlan *)span.plan;
    const int dim = plan->base.input_dim;
    auto *state = (SpfSlidingState *)span.state;
    const SpfSlidingState before = *state;
    const bool squares = plan->norm_vars;
    const int part = spf_sliding_sums(plan);
    const auto load = [&](const double *sums) { return Sums{sums[0], squares ? sums[dim] : 0}; };
    const auto store = [&](double *to, Sums sums) {
        to[0] = sums.values;
        if (squares)
            to[dim] = sums.squares;
    };
    int damaged = 0;
    __syncthreads();

    for (int c = threadIdx.x; c < dim; c += THREADS) {
        double *head = (double *)(state + 1) + c, *tail = head + part, *previous = tail + part;
        Window window = {before.first,
                         before.end,
                         (int)(before.first % plan->block),
                         (int)(before.end % plan->block),
                         load(head),
                         load(tail),
                         load(previous)};
        for (int64_t i = 0; i < span.output_count; i++) {
            const int64_t t = span.output_first + i;
            const float x = spf_span_row(&span, t)[c];
            const Sums total = slide(window, span, t, c, &damaged);
            span.output[i * dim + c] = normalise(plan, total, window.end - window.first, c, x);
        }
        store(head, window.head);
        store(tail, window.tail);
        store(previous, window.previous);
        if (c == 0)
            *state = {window.first, window.end};
    }
    report_damage(tiling, tile, damaged);
}

} // namespace

cudaError_t launch_stats(Tiling tiling, cudaStream_t stream)
{
    return start(stats_kernel, tiling.tile_count, stream, tiling);
}

cudaError_t launch_sliding(Tiling tiling, cudaStream_t stream)
{
    return start(sliding_kernel, tiling.tile_count, stream, tiling);
}

} // namespace spf
