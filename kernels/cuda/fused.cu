/* The 512-point spectral kernel: samples in, features out, and nothing else in device memory.
 *
 * A frame is 256 complex points z[m] = x[2m] + i x[2m + 1], which a team of 16 threads holds in
 * registers: lane j has m = j + 16 r for r < 16. The FFT is 16 x 16, that is, two transforms within
 * each thread and one transposition through shared memory. Everything else that a team exchanges
 * goes by shuffle.
 *
 * For the mel filters and the DCT the threads regroup, so that a warp has the block's 16 frames and
 * two filters of equal width. It then reads each weight once and does not diverge. */
#include "kernels/cuda/spectral.cuh"

namespace spf
{
namespace
{

constexpr int TEAM = 16, FRAMES = THREADS / TEAM, POINTS = FUSED_FFT_SIZE / 2;

/* A frame's shared memory, used for one thing after another. The padding of a row spreads a column
 * over all banks, and that of the whole does the same for one bin of all 16 frames. */
constexpr int ROW_STRIDE = TEAM + 1, AREA_POINTS = TEAM * ROW_STRIDE + 1;
/* In floats: the spectrum and later the cepstra come first, then the mel values. */
constexpr int MEL_OFFSET = POINTS + TEAM;
static_assert(MEL_OFFSET + FUSED_MAX_BINS <= 2 * AREA_POINTS, "the mel values must fit");
static_assert(PLP_FLOATS <= MEL_OFFSET, "the recursions must fit");
static_assert(FRAMES == TILE_FRAMES && THREADS == POINTS, "a block has one tile and its twiddles");

/* 25 ms at 16 kHz has code of its own, in which the tests for the end of the frame fold away. */
constexpr int USUAL_LENGTH = 400, ANY_LENGTH = 0;

using Points = float2[TEAM];

SPF_DEVICE float2 add(float2 a, float2 b)
{
    return make_float2(a.x + b.x, a.y + b.y);
}

SPF_DEVICE float2 subtract(float2 a, float2 b)
{
    return make_float2(a.x - b.x, a.y - b.y);
}

SPF_DEVICE float2 multiply(float2 a, float2 b)
{
    return make_float2(fmaf(a.x, b.x, -a.y * b.y), fmaf(a.x, b.y, a.y * b.x));
}

SPF_DEVICE float2 times_minus_i(float2 a)
{
    return make_float2(a.y, -a.x);
}

SPF_DEVICE void dft4(float2 &a, float2 &b, float2 &c, float2 &d)
{
    const float2 even_sum = add(a, c), even_difference = subtract(a, c);
    const float2 odd_sum = add(b, d), odd_difference = times_minus_i(subtract(b, d));
    a = add(even_sum, odd_sum);
    b = add(even_difference, odd_difference);
    c = subtract(even_sum, odd_sum);
    d = subtract(even_difference, odd_difference);
}

/* As 4 x 4. The final transposition only renames registers. */
SPF_DEVICE void dft16(Points &z)
{
    constexpr float COS = 0.92387953251f, SIN = 0.38268343237f, HALF = 0.70710678119f;
#pragma unroll
    for (int n = 0; n < 4; n++)
        dft4(z[n], z[n + 4], z[n + 8], z[n + 12]);

    /* z[n + 4 k] is turned by exp(-2 pi i n k / 16). */
    z[5] = multiply(z[5], make_float2(COS, -SIN));
    z[6] = multiply(z[6], make_float2(HALF, -HALF));
    z[7] = multiply(z[7], make_float2(SIN, -COS));
    z[9] = multiply(z[9], make_float2(HALF, -HALF));
    z[10] = times_minus_i(z[10]);
    z[11] = multiply(z[11], make_float2(-HALF, -HALF));
    z[13] = multiply(z[13], make_float2(SIN, -COS));
    z[14] = multiply(z[14], make_float2(-HALF, -HALF));
    z[15] = multiply(z[15], make_float2(-COS, SIN));

#pragma unroll
    for (int k = 0; k < 4; k++)
        dft4(z[4 * k], z[4 * k + 1], z[4 * k + 2], z[4 * k + 3]);
#pragma unroll
    for (int k = 0; k < 4; k++)
#pragma unroll
        for (int n = 0; n < k; n++) {
            const float2 other = z[4 * k + n];
            z[4 * k + n] = z[4 * n + k];
            z[4 * n + k] = other;
        }
}

/* z[r] is sample(2 TEAM r) and the next, counted from this lane's first, and zero past the frame.
 * No load waits for another, and each has a constant offset. */
template <typename Sample> SPF_DEVICE void gather(Points &z, int lane, int length, Sample sample)
{
#pragma unroll
    for (int r = 0; r < TEAM; r++) {
        const int offset = 2 * TEAM * r, n = 2 * lane + offset;
        z[r] =
            make_float2(n < length ? sample(offset) : 0, n + 1 < length ? sample(offset + 1) : 0);
    }
}

/* Reads two samples at once where they are aligned, and never one beyond the frame. */
template <typename Pair, typename Sample>
SPF_DEVICE void gather_array(Points &z, int lane, int length, const Sample *frame, int *damaged)
{
    const Sample *x = frame + 2 * lane;
    if (length % 2 || (uintptr_t)frame % sizeof(Pair)) {
        gather(z, lane, length, [&](int n) { return decode(__ldg(x + n), damaged); });
        return;
    }
#pragma unroll
    for (int r = 0; r < TEAM; r++) {
        const Pair pair =
            2 * (lane + TEAM * r) < length ? __ldg((const Pair *)x + TEAM * r) : Pair{};
        z[r] = make_float2(decode(pair.x, damaged), decode(pair.y, damaged));
    }
}

/* Mono audio away from the ends is read in place, unless the signal has pre-emphasis, and the
 * overlap of frames is left to the cache. Anything else is decoded in a loop, which cannot index
 * registers and so goes through `area`. */
SPF_DEVICE void load_frame(Points &z, const SpfSpan &span, int64_t t, int lane, int length,
                           float *area, int *damaged)
{
    const auto *plan = (const SpfSpectralPlan *)span.plan;
    const int64_t position = t * plan->frame_shift + plan->frame_offset;
    const int64_t i = position - span.input_first;
    const bool plain = span.pcm.channels == 1 && i >= 0 && i + length <= span.input_count &&
                       plan->signal_preemphasis == 0 && position + length <= plan->cut_length;

    if (plain && is_array_of(span, SPF_S16, 0)) {
        gather_array<short2>(z, lane, length, (const int16_t *)span.input + i, damaged);
    } else if (plain && is_array_of(span, SPF_F32, 0)) {
        gather_array<float2>(z, lane, length, (const float *)span.input + i, damaged);
    } else {
#pragma unroll 1
        for (int n = 2 * lane; n < length; n += n % 2 ? 2 * TEAM - 1 : 1)
            area[n] = read_extended(span, position + n, damaged);
        gather(z, lane, length, [&](int n) { return area[2 * lane + n]; });
    }
}

/* Applies formula(r, z[r]) to the points of the frame, and keeps the zeros past its end. */
template <typename Formula>
SPF_DEVICE void update_frame(Points &z, int lane, int length, Formula formula)
{
#pragma unroll
    for (int r = 0; r < TEAM; r++) {
        const int m = lane + TEAM * r;
        if (2 * TEAM * r < length) {
            const float2 value = formula(r, z[r]);
            z[r] = make_float2(2 * m < length ? value.x : 0, 2 * m + 1 < length ? value.y : 0);
        }
    }
}

SPF_DEVICE float sum_of_squares(const Points &z)
{
    float sum = 0;
#pragma unroll
    for (int r = 0; r < TEAM; r++)
        sum = fmaf(z[r].x, z[r].x, fmaf(z[r].y, z[r].y, sum));
    return sum_over_lanes<TEAM>(sum);
}

/* Adds `dither` times spf_dither_noise(), with the constant factors in the coefficients. */
SPF_DEVICE void add_dither(Points &z, const SpfSpectralPlan *plan, uint32_t key, int lane,
                           int length)
{
    const uint32_t *salts = SPF_TABLE(uint32_t, plan, salts) + lane;
    const float linear = plan->dither * SPF_DITHER_LINEAR, cubic = plan->dither * SPF_DITHER_CUBIC;
    update_frame(z, lane, length, [&](int r, float2 x) {
        const uint32_t differences = spf_dither_differences(key, __ldg(salts + TEAM * r));
        const float even = (float)(int32_t)differences, odd = (int16_t)differences;
        return make_float2(fmaf(even, fmaf(even * even, cubic * 0x1p-48f, linear * 0x1p-16f), x.x),
                           fmaf(odd, fmaf(odd * odd, cubic, linear), x.y));
    });
}

/* DC removal, pre-emphasis and window. Returns the energy, if the plan uses it. */
SPF_DEVICE float window_frame(Points &z, const SpfSpectralPlan *plan, int lane, int length)
{
    const float preemphasis = plan->preemphasis;
    const float2 *window = SPF_TABLE(float2, plan, window) + lane;
    const bool use_energy = plan->energy_column >= 0;

    if (plan->remove_dc_offset) {
        float sum = 0;
#pragma unroll
        for (int r = 0; r < TEAM; r++)
            if (2 * TEAM * r < length)
                sum += z[r].x + z[r].y;
        const float mean = sum_over_lanes<TEAM>(sum) / (float)length;
        update_frame(z, lane, length,
                     [&](int, float2 x) { return make_float2(x.x - mean, x.y - mean); });
    }
    const float raw_energy = use_energy && plan->raw_energy ? sum_of_squares(z) : 0;

    /* The window is zero past the frame. */
    float above = 0;
#pragma unroll
    for (int r = 0; r < TEAM; r++)
        if (2 * TEAM * r < length) {
            const float2 x = z[r], weight = __ldg(window + TEAM * r);
            const float neighbour = value_before<TEAM>(x.y, above);
            const float before = r == 0 && lane == 0 ? x.x : neighbour;
            z[r] = make_float2(fmaf(-preemphasis, before, x.x) * weight.x,
                               fmaf(-preemphasis, x.x, x.y) * weight.y);
            above = x.y;
        }
    return use_energy && !plan->raw_energy ? sum_of_squares(z) : raw_energy;
}

/* From the samples of frame t to what is transformed. Returns the energy, if the plan uses it. */
template <int LENGTH>
SPF_DEVICE float prepare_frame(Points &z, const SpfSpan &span, int64_t t, int lane, float *area,
                               int *damaged)
{
    const auto *plan = (const SpfSpectralPlan *)span.plan;
    const int length = LENGTH == ANY_LENGTH ? plan->frame_length : LENGTH;
    load_frame(z, span, t, lane, length, area, damaged);
    if (plan->dither != 0)
        add_dither(z, plan, spf_dither_key(span.seed, t), lane, length);
    return window_frame(z, plan, lane, length);
}

/* Leaves Z[lane + 16 r] in z[r]. */
SPF_DEVICE void transform(Points &z, int lane, float2 *area, const float2 *twiddles)
{
    dft16(z);
#pragma unroll
    for (int k = 0; k < TEAM; k++)
        area[k * ROW_STRIDE + lane] = k ? multiply(z[k], twiddles[k * TEAM + lane]) : z[k];
    __syncwarp();
#pragma unroll
    for (int j = 0; j < TEAM; j++)
        z[j] = area[lane * ROW_STRIDE + j];
    __syncwarp();
    dft16(z);
}

/* With E = Z[k] + conj Z[256 - k] and O = -i (Z[k] - conj Z[256 - k]) exp(-2 pi i k / 512), the
 * real frame has |X[k]| = |E + O| / 2 and |X[256 - k]| = |E - O| / 2. */
SPF_DEVICE void write_spectrum(const Points &z, const SpfSpectralPlan *plan, int lane,
                               float *spectrum)
{
    const float2 *roots = SPF_TABLE(float2, plan, untangle) + lane;
#pragma unroll
    for (int r = 0; r < TEAM / 2; r++) {
        const int k = lane + TEAM * r, partner = (TEAM - lane) % TEAM;
        const float2 usual = z[TEAM - 1 - r], own = z[(TEAM - r) % TEAM];
        const float2 mirror =
            make_float2(__shfl_sync(ALL_LANES, lane ? usual.x : own.x, partner, TEAM),
                        -__shfl_sync(ALL_LANES, lane ? usual.y : own.y, partner, TEAM));
        const float2 even = add(z[r], mirror);
        const float2 odd = multiply(times_minus_i(subtract(z[r], mirror)), __ldg(roots + TEAM * r));
        spectrum[k] = 0.25f * squared_length(add(even, odd));
        spectrum[POINTS - k] = 0.25f * squared_length(subtract(even, odd));
    }
    if (lane == 0)
        spectrum[POINTS / 2] = squared_length(z[TEAM / 2]);

    if (!plan->use_power) {
        __syncwarp();
        for (int k = lane; k < POINTS; k += TEAM)
            spectrum[k] = sqrtf(spectrum[k] + plan->power_offset);
    }
}

/* From the spectra of all the block's frames to their mel values or cepstra. Returns where in an
 * area those are, or the spectrum if there are no filters. */
SPF_DEVICE int apply_filters(const SpfSpectralPlan *plan, float2 (*areas)[AREA_POINTS])
{
    float *spectrum = (float *)areas[threadIdx.x % FRAMES], *mel = spectrum + MEL_OFFSET;
    const MelBank bank = mel_bank(plan);
    __syncthreads();
#pragma unroll 1
    for (int j = threadIdx.x / FRAMES; j < bank.count; j += THREADS / FRAMES)
        mel[j] = mel_value<1>(bank, spectrum, j);
    __syncthreads();
    if (plan->output == SPF_SPECTRAL_FBANK)
        return MEL_OFFSET;

    for (int i = threadIdx.x / FRAMES; i < plan->dct_rows; i += THREADS / FRAMES)
        spectrum[i] = add_to_dct(plan, i, mel, 0, plan->num_bins, 0);
    __syncthreads();
    if (plan->output == SPF_SPECTRAL_PLP) {
        if (threadIdx.x < FRAMES)
            predictor_cepstra(plan, spectrum);
        __syncthreads();
    }
    return 0;
}

/* Writes formula(column) to all of a row but the energy. */
template <typename Formula>
SPF_DEVICE void fill_row(const SpfSpectralPlan *plan, int lane, float *row, Formula formula)
{
    const int dim = plan->base.output_dim, energy_column = plan->energy_column;
    /* Unrolled, this loop spills registers. */
#pragma unroll 1
    for (int c = lane; c < dim; c += TEAM)
        if (c != energy_column)
            row[c] = formula(c);
}

SPF_DEVICE void write_row(const SpfSpectralPlan *plan, const float *values, float energy, int lane,
                          float *row)
{
    const int first_column = plan->first_column, energy_column = plan->energy_column;
    if (plan->output == SPF_SPECTRAL_PLP)
        fill_row(plan, lane, row, [&](int c) { return plp_value(plan, values, c); });
    else if (plan->output == SPF_SPECTRAL_LOG_POWER)
        fill_row(plan, lane, row, [&](int c) { return log_power(values[c]); });
    else
        fill_row(plan, lane, row, [&](int c) { return values[c - first_column]; });
    if (energy_column >= 0 && lane == 0)
        row[energy_column] = log_energy(plan, energy);
}

/* Three blocks to a multiprocessor allow 80 registers. With the 64 of four blocks it spills. */
__global__ void __launch_bounds__(THREADS, 3) fused_kernel(Tiling tiling)
{
    __shared__ float2 areas[FRAMES][AREA_POINTS];
    __shared__ float2 twiddles[POINTS];
    const Tile tile = tiling.tiles[blockIdx.x];
    const SpfSpan &span = tiling.spans[tile.span];
    const auto *plan = (const SpfSpectralPlan *)span.plan;

    /* The two teams of a warp are 8 frames apart, which puts them on different banks. */
    const int lane = threadIdx.x % TEAM, team = threadIdx.x / TEAM;
    const int frame = team / 2 + team % 2 * (FRAMES / 2);
    float *area = (float *)areas[frame];

    /* exp(-2 pi i team lane / 256), from the plan's half circle. */
    const int turn = 2 * team * lane;
    const float2 root = __ldg(SPF_TABLE(float2, plan, untangle) + turn % POINTS);
    twiddles[threadIdx.x] = turn < POINTS ? root : make_float2(-root.x, -root.y);

    /* A team without a frame repeats the last, so that all reach every shuffle and barrier. */
    const int64_t i = (int64_t)tile.index * FRAMES + frame;
    const int64_t t = span.output_first + spf_min(i, span.output_count - 1);
    Points z;
    int damaged = 0;
    const float energy = plan->frame_length == USUAL_LENGTH
                             ? prepare_frame<USUAL_LENGTH>(z, span, t, lane, area, &damaged)
                             : prepare_frame<ANY_LENGTH>(z, span, t, lane, area, &damaged);
    report_damage(tiling, tile, damaged);
    __syncthreads();
    transform(z, lane, areas[frame], twiddles);
    write_spectrum(z, plan, lane, area);
    const float *values = area + apply_filters(plan, areas);
    if (i < span.output_count)
        write_row(plan, values, energy, lane, span.output + i * plan->base.output_dim);
}

} // namespace

cudaError_t launch_fused(Tiling tiling, cudaStream_t stream)
{
    return start(fused_kernel, tiling.tile_count, stream, tiling);
}

} // namespace spf
