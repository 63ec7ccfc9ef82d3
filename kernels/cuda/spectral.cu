/* The spectral kernel at any size: what comes before and after cuFFT. A warp has one frame. */
#include "kernels/cuda/spectral.cuh"

namespace spf
{
namespace
{

/* Writes the dithered samples of frame t, and returns their sum. */
SPF_DEVICE float load_frame(const SpfSpan &span, int64_t t, float *x, int *damaged)
{
    const auto *plan = (const SpfSpectralPlan *)span.plan;
    const uint32_t *salts = SPF_TABLE(uint32_t, plan, salts), key = spf_dither_key(span.seed, t);
    const int64_t position = t * plan->frame_shift + plan->frame_offset;
    float sum = 0;
    for (int n = threadIdx.x % WARP; n < plan->frame_length; n += WARP) {
        const float value = fmaf(plan->dither, spf_dither_noise(key, salts[n / 2], n % 2),
                                 read_extended(span, position + n, damaged));
        x[n] = value;
        sum += value;
    }
    return sum_over_lanes<WARP>(sum);
}

/* Turns samples into the padded, windowed frame, and returns its energy. */
SPF_DEVICE float window_frame(const SpfSpectralPlan *plan, float mean, float *x)
{
    const float *window = SPF_TABLE(float, plan, window);
    const int lane = threadIdx.x % WARP, length = plan->frame_length;
    float energy = 0, above = 0;
    for (int n = lane; n - lane < length; n += WARP) {
        const float value = n < length ? x[n] - mean : 0;
        const float neighbour = value_before<WARP>(value, above);
        above = value;
        if (n < length) {
            const float windowed =
                fmaf(-plan->preemphasis, n ? neighbour : value, value) * window[n];
            const float counted = plan->raw_energy ? value : windowed;
            energy = fmaf(counted, counted, energy);
            x[n] = windowed;
        }
    }
    for (int n = length + lane; n < plan->fft_size + 2; n += WARP)
        x[n] = 0;
    return sum_over_lanes<WARP>(energy);
}

/* Also writes the energy column, which the second kernel leaves alone. */
__global__ void __launch_bounds__(THREADS) frames_kernel(Tiling tiling, float *rows)
{
    const uint32_t row = blockIdx.x * WARPS + threadIdx.x / WARP;
    if (row >= tiling.tile_count)
        return;
    const Tile tile = tiling.tiles[row];
    const SpfSpan span = tiling.spans[tile.span];
    const auto *plan = (const SpfSpectralPlan *)span.plan;
    float *x = rows + (size_t)row * (plan->fft_size + 2);
    float *out = span.output + (int64_t)tile.index * plan->base.output_dim;

    int damaged = 0;
    const float sum = load_frame(span, span.output_first + tile.index, x, &damaged);
    const float mean = plan->remove_dc_offset ? sum / (float)plan->frame_length : 0;
    const float energy = window_frame(plan, mean, x);
    if (plan->energy_column >= 0 && threadIdx.x % WARP == 0)
        out[plan->energy_column] = log_energy(plan, energy);
    report_damage(tiling, tile, damaged);
}

/* There may be any number of mel values, so they pass through `mel` a warp's worth at a time, and
 * the rows of the DCT add up in `out`, all but number `skipped`. */
SPF_DEVICE void write_dct(const SpfSpectralPlan *plan, const float *spectrum, float *mel,
                          int skipped, float *out)
{
    const int lane = threadIdx.x % WARP;
    for (int first = 0; first < plan->num_bins; first += WARP) {
        const int count = (int)spf_min(plan->num_bins - first, WARP);
        if (lane < count)
            mel[lane] = mel_value<2>(mel_bank(plan), spectrum, first + lane);
        __syncwarp();
        for (int i = lane; i < plan->dct_rows; i += WARP)
            if (i != skipped)
                out[i] = add_to_dct(plan, i, mel, first, count, first ? out[i] : 0);
        __syncwarp();
    }
}

SPF_DEVICE void write_plp(const SpfSpectralPlan *plan, const float *spectrum, float *mel,
                          float *work, float *out)
{
    const int lane = threadIdx.x % WARP;
    write_dct(plan, spectrum, mel, -1, work);
    if (lane == 0)
        predictor_cepstra(plan, work);
    __syncwarp();
    for (int c = lane; c < plan->num_ceps; c += WARP)
        if (c != plan->energy_column)
            out[c] = plp_value(plan, work, c);
}

/* The outputs that have no filters. */
SPF_DEVICE void write_bins(const SpfSpectralPlan *plan, const float *spectrum, float *out)
{
    for (int c = threadIdx.x % WARP; c < plan->base.output_dim; c += WARP)
        if (plan->output == SPF_SPECTRAL_RAW_FFT)
            out[c] = spectrum[c == 1 ? plan->fft_size : c];
        else if (c != plan->energy_column)
            out[c] = log_power(squared_length(((const float2 *)spectrum)[c]));
}

__global__ void __launch_bounds__(THREADS) filters_kernel(Tiling tiling, float *rows)
{
    __shared__ float mel[WARPS][WARP], work[WARPS][PLP_FLOATS];
    const int lane = threadIdx.x % WARP, warp = threadIdx.x / WARP;
    const uint32_t row = blockIdx.x * WARPS + warp;
    if (row >= tiling.tile_count)
        return;
    const Tile tile = tiling.tiles[row];
    const SpfSpan &span = tiling.spans[tile.span];
    const auto *plan = (const SpfSpectralPlan *)span.plan;
    float *spectrum = rows + (size_t)row * (plan->fft_size + 2);
    float *out = span.output + (int64_t)tile.index * plan->base.output_dim;

    if (!plan->num_bins) {
        write_bins(plan, spectrum, out);
        return;
    }
    for (int k = lane; k < plan->fft_size / 2; k += WARP) {
        const float power = squared_length(((const float2 *)spectrum)[k]);
        spectrum[2 * k] = plan->use_power ? power : sqrtf(power + plan->power_offset);
    }
    __syncwarp();
    if (plan->output == SPF_SPECTRAL_PLP)
        write_plp(plan, spectrum, mel[warp], work[warp], out);
    else if (plan->output == SPF_SPECTRAL_MFCC)
        write_dct(plan, spectrum, mel[warp], plan->energy_column, out);
    else
        for (int j = lane; j < plan->num_bins; j += WARP)
            out[plan->first_column + j] = mel_value<2>(mel_bank(plan), spectrum, j);
}

} // namespace

cudaError_t launch_frames(Tiling tiling, float *rows, cudaStream_t stream)
{
    return start(frames_kernel, (tiling.tile_count + WARPS - 1) / WARPS, stream, tiling, rows);
}

cudaError_t launch_filters(Tiling tiling, float *rows, cudaStream_t stream)
{
    return start(filters_kernel, (tiling.tile_count + WARPS - 1) / WARPS, stream, tiling, rows);
}

} // namespace spf
