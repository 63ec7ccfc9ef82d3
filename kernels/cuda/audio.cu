/* Gain and resampling. */
#include "kernels/cuda/device.cuh"
#include "kernels/gain.h"
#include "kernels/resample.h"

namespace spf
{
namespace
{

__global__ void __launch_bounds__(THREADS) gain_kernel(Tiling tiling)
{
    const Tile tile = tiling.tiles[blockIdx.x];
    const SpfSpan span = tiling.spans[tile.span];
    const float scale = ((const SpfGainPlan *)span.plan)->scale;
    int damaged = 0;
    fill_tile(span, tile, [&](int64_t t, int c) {
        return read_sample(span, spf_span_channel(&span, c), t, &damaged) * scale;
    });
    report_damage(tiling, tile, damaged);
}

/* The resampler's decoded samples: enough for a whole tile from 48 to 16 kHz. */
constexpr int WINDOW = 3 * TILE_VALUES + 256;
/* It takes four taps from each end of a row at a time. The rows are padded further than that. */
constexpr int TAP_GROUP = 8;

/* A place or a distance in the input: whole + remainder / denominator samples. Within a tile, 32
 * bits are enough. */
struct Position {
    unsigned whole, remainder;
};

/* What the loops need of a plan. */
struct Filter {
    const SpfResamplePlan *plan;
    const float4 *table;
    int taps; /* in whole groups */
    unsigned denominator;
    Position step; /* from one output to the next */
};

SPF_DEVICE Filter filter_of(const SpfResamplePlan *plan)
{
    const unsigned numerator = (unsigned)plan->numerator, denominator = (unsigned)plan->denominator;
    return {plan,
            SPF_TABLE(float4, plan, table),
            (plan->taps + TAP_GROUP - 1) & -TAP_GROUP,
            denominator,
            {numerator / denominator, numerator % denominator}};
}

/* The place of the output that comes `outputs` after one at remainder / denominator. */
SPF_DEVICE Position position_after(const Filter &filter, unsigned remainder, unsigned outputs)
{
    const unsigned fraction = remainder + outputs * filter.step.remainder;
    return {outputs * filter.step.whole + fraction / filter.denominator,
            fraction % filter.denominator};
}

/* The sample under the first tap of an output, and the remainder of the output's place. */
SPF_DEVICE int64_t first_sample(const SpfResamplePlan *plan, int64_t output, unsigned *remainder)
{
    const int64_t position = output * plan->numerator, whole = position / plan->denominator;
    *remainder = (unsigned)(position - whole * plan->denominator);
    return whole - plan->before;
}

SPF_DEVICE float4 interpolate(float4 a, float4 b, float share)
{
    return {fmaf(share, b.x - a.x, a.x), fmaf(share, b.y - a.y, a.y), fmaf(share, b.z - a.z, a.z),
            fmaf(share, b.w - a.w, a.w)};
}

/* The sum of x[n] times tap n, where four_taps() reads from a place in the row. It goes from both
 * ends inwards, so that the small terms are added while the sums are small. */
template <typename Taps>
SPF_DEVICE float dot_product(const float *x, const float4 *row, int taps, Taps four_taps)
{
    const float *y = x + taps - 4;
    const float4 *low = row, *high = row + ((unsigned)taps / 4 - 1);
    float left = 0, right = 0;
#pragma unroll 1
    do {
        const float4 a = four_taps(low++), b = four_taps(high--);
        left = fmaf(x[3], a.w, fmaf(x[2], a.z, fmaf(x[1], a.y, fmaf(x[0], a.x, left))));
        right = fmaf(y[0], b.x, fmaf(y[1], b.y, fmaf(y[2], b.z, fmaf(y[3], b.w, right))));
        x += 4;
        y -= 4;
    } while ((taps -= TAP_GROUP) > 0);
    return left + right;
}

/* Writes formula(position) to `count` outputs of one channel. */
template <typename Formula>
SPF_DEVICE void fill_outputs(const Filter &filter, unsigned remainder, int count, float *output,
                             Formula formula)
{
    const int dim = filter.plan->base.output_dim;
    const Position stride = position_after(filter, 0, THREADS);
    Position position = position_after(filter, remainder, threadIdx.x);
    output += threadIdx.x * dim;
#pragma unroll 1
    for (int i = threadIdx.x; i < count; i += THREADS, output += THREADS * dim) {
        *output = formula(position);
        position.whole += stride.whole;
        position.remainder += stride.remainder;
        if (position.remainder >= filter.denominator) {
            position.whole++;
            position.remainder -= filter.denominator;
        }
    }
}

/* x[0] is under the first tap of the first output, whose place has this remainder. */
SPF_DEVICE void apply(const Filter &filter, const float *x, unsigned remainder, int count,
                      float *output)
{
    const SpfResamplePlan plan = *filter.plan;
    const unsigned row_size = (unsigned)plan.stride / 4;
    if (plan.phases == plan.denominator) {
        fill_outputs(filter, remainder, count, output, [&](Position position) {
            return dot_product(x + position.whole, filter.table + position.remainder * row_size,
                               filter.taps, [](const float4 *taps) { return __ldg(taps); });
        });
        return;
    }
    fill_outputs(filter, remainder, count, output, [&](Position position) {
        float share;
        const unsigned phase = spf_resample_phase(&plan, position.remainder, &share);
        return dot_product(x + position.whole, filter.table + phase * row_size, filter.taps,
                           [&](const float4 *taps) {
                               return interpolate(__ldg(taps), __ldg(taps + row_size), share);
                           });
    });
}

/* The same for a filter that leaves no room in the window, which reads the input for each tap. */
template <typename Sample>
SPF_DEVICE void apply_long(const Filter &filter, Sample sample, unsigned remainder, int count,
                           float *output)
{
    const int taps = filter.plan->taps, stride = filter.plan->stride;
    fill_outputs(filter, remainder, count, output, [&](Position position) {
        float share;
        const int phase = spf_resample_phase(filter.plan, position.remainder, &share);
        const float *row = (const float *)filter.table + phase * stride;
        const auto add_tap = [&](int n, float sum) {
            const float tap = fmaf(share, row[stride + n] - row[n], row[n]);
            return fmaf(sample(position.whole + n), tap, sum);
        };
        float left = 0, right = 0;
#pragma unroll 1
        for (int n = 0; n < taps / 2; n++) {
            left = add_tap(n, left);
            right = add_tap(taps - 1 - n, right);
        }
        return left + right;
    });
}

/* The loads of a round have constant offsets, and do not wait for each other. */
template <typename Sample>
SPF_DEVICE void decode_array(float *window, const Sample *x, int count, int *damaged)
{
    constexpr int ROUND = 3;
    x += threadIdx.x;
#pragma unroll 1
    for (int n = threadIdx.x; n < count; n += ROUND * THREADS, x += ROUND * THREADS) {
        Sample samples[ROUND];
#pragma unroll
        for (int k = 0; k < ROUND; k++)
            samples[k] = n + k * THREADS < count ? __ldg(x + k * THREADS) : 0;
#pragma unroll
        for (int k = 0; k < ROUND; k++)
            if (n + k * THREADS < count)
                window[n + k * THREADS] = decode(samples[k], damaged);
    }
}

/* Decodes `count` samples of a channel from `first` on. */
SPF_DEVICE void load_window(float *window, const SpfSpan &span, int channel, int64_t first,
                            int count, int *damaged)
{
    const int64_t i = first - span.input_first;
    const bool plain = span.pcm.channels == 1 && i >= 0 && i + count <= span.input_count;
    if (plain && is_array_of(span, SPF_S16, 0)) {
        decode_array(window, (const int16_t *)span.input + i, count, damaged);
    } else if (plain && is_array_of(span, SPF_F32, 0)) {
        decode_array(window, (const float *)span.input + i, count, damaged);
    } else {
#pragma unroll 1
        for (int n = threadIdx.x; n < count; n += THREADS)
            window[n] = read_sample(span, channel, first + n, damaged);
    }
}

/* A tile is TILE_VALUES outputs of one channel. Each sample is decoded once, into a window, which
 * is filled several times if the rate falls far. */
__global__ void __launch_bounds__(THREADS, 3) resample_kernel(Tiling tiling)
{
    __shared__ float window[WINDOW];
    const Tile tile = tiling.tiles[blockIdx.x];
    const SpfSpan &span = tiling.spans[tile.span];
    const Filter filter = filter_of((const SpfResamplePlan *)span.plan);
    const unsigned dim = span.plan->output_dim, column = tile.index % dim;
    const int channel = spf_span_channel(&span, (int)column);
    const int64_t start = (int64_t)(tile.index / dim) * TILE_VALUES;
    float *output = span.output + start * dim + column;
    int left = (int)spf_min(span.output_count - start, TILE_VALUES), damaged = 0;
    unsigned remainder;
    int64_t first = first_sample(filter.plan, span.output_first + start, &remainder);

    if (filter.taps + filter.step.whole >= WINDOW) {
        const auto sample = [&](unsigned n) {
            return read_sample(span, channel, first + n, &damaged);
        };
        apply_long(filter, sample, remainder, left, output);
        left = 0;
    }
    while (left > 0) {
        /* The window also reaches the next output's taps, which saves working out the last one's.
         */
        int count = left;
        Position next = position_after(filter, remainder, count);
        if (next.whole + filter.taps > WINDOW) {
            count = (WINDOW - filter.taps) / (filter.step.whole + 1);
            next = position_after(filter, remainder, count);
        }
        load_window(window, span, channel, first, (int)next.whole + filter.taps, &damaged);
        __syncthreads();
        apply(filter, window, remainder, count, output);
        __syncthreads();
        first += next.whole;
        remainder = next.remainder;
        output += count * dim;
        left -= count;
    }
    report_damage(tiling, tile, damaged);
}

} // namespace

cudaError_t launch_gain(Tiling tiling, cudaStream_t stream)
{
    return start(gain_kernel, tiling.tile_count, stream, tiling);
}

cudaError_t launch_resample(Tiling tiling, cudaStream_t stream)
{
    return start(resample_kernel, tiling.tile_count, stream, tiling);
}

} // namespace spf
