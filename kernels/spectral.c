#include "kernels/spectral.h"

#include "kernels/mel.h"
#include "kernels/pcm.h"
#include "kernels/random.h"

#include <math.h>
#include <stdlib.h>

/* In the 16-bit scale, far below any sound. It gives digital silence a flat spectrum, and so
 * cepstra of 0, where Kaldi divides 0 by 0. */
#define LOUDNESS_FLOOR 1e-20

SpfSpectralOptions spf_spectral_defaults(void)
{
    return (SpfSpectralOptions){
        .sample_frequency = 16000,
        .frame_length = 25,
        .frame_shift = 10,
        .dither = 1,
        .preemphasis_coefficient = 0.97,
        .blackman_coeff = 0.42,
        .remove_dc_offset = true,
        .round_to_power_of_two = true,
        .snip_edges = true,
        .sample_scale = SPF_FULL_SCALE,
        .num_mel_bins = 23,
        .low_freq = 20,
        .vtln_warp = 1,
        .vtln_low = 100,
        .vtln_high = -500,
        .use_power = true,
        .use_log_fbank = true,
        .log_floor = SPF_EPSILON,
        .raw_energy = true,
        .num_ceps = 13,
        .cepstral_lifter = 22,
        .lpc_order = 12,
        .compress_factor = 0.33333,
        .cepstral_scale = 1,
    };
}

/* The number of frames that end within the first `samples`. */
static int64_t frames_within(const SpfSpectralPlan *plan, int64_t samples)
{
    const int64_t room = samples - plan->frame_offset - plan->frame_length;
    return room < 0 ? 0 : 1 + room / plan->frame_shift;
}

int64_t spf_spectral_unpadded_length(const SpfSpectralPlan *plan, int64_t samples)
{
    samples = spf_min(samples, plan->cut_length);
    if (plan->snip_edges)
        return frames_within(plan, samples);
    if (plan->center)
        return samples / plan->frame_shift + plan->last_frame;
    return (samples + plan->frame_shift / 2) / plan->frame_shift;
}

static int64_t length(const SpfPlan *base, int64_t samples)
{
    const SpfSpectralPlan *plan = (const SpfSpectralPlan *)base;
    return samples ? spf_spectral_unpadded_length(plan, spf_max(samples, plan->pad_length)) : 0;
}

static int64_t ready(const SpfPlan *base, int64_t samples)
{
    const SpfSpectralPlan *plan = (const SpfSpectralPlan *)base;
    if (samples >= plan->cut_length)
        return length(base, samples);
    /* The reflected padding before the first centred frame reads one sample past the end of that
     * frame. */
    if (plan->center && samples <= -plan->frame_offset)
        return 0;
    return spf_min(frames_within(plan, samples), spf_spectral_unpadded_length(plan, samples));
}

static int64_t needs(const SpfPlan *base, int64_t frame)
{
    const SpfSpectralPlan *plan = (const SpfSpectralPlan *)base;
    if (frame >= length(base, plan->cut_length))
        return SPF_OPEN_ENDED;
    /* The reflected padding after the audio can read samples before the start of the last frame,
     * and more of them if center_offset has moved that frame on. */
    const int64_t moved = plan->center ? plan->frame_offset + plan->frame_length / 2 : 0;
    const int64_t mirror = plan->snip_edges ? 0 : 2 + 2 * spf_max(moved, 0);
    const int predecessor = plan->signal_preemphasis != 0;
    return frame * plan->frame_shift + plan->frame_offset - mirror - predecessor;
}

static const SpfGeometry geometry = {length, ready, needs};

/* Kaldi holds both numbers in single precision, multiplies in this order and truncates. */
static double to_samples(double rate, double milliseconds)
{
    return floor((float)rate * 0.001 * (float)milliseconds);
}

static bool draft_sizes(SpfSpectralPlan *plan, const SpfSpectralOptions *o, SpfKernelError *error)
{
    const double rate = o->sample_frequency;
    const double frame =
        o->frame_length_samples ? o->frame_length_samples : to_samples(rate, o->frame_length);
    const double shift =
        o->frame_shift_samples ? o->frame_shift_samples : to_samples(rate, o->frame_shift);
    const bool fits = frame >= 4 && frame <= SPF_MAX_FFT_SIZE;
    if (!fits && o->frame_length_samples)
        return spf_fail(error, "frame-length-samples=%g must be 4 to %d", frame, SPF_MAX_FFT_SIZE);
    if (!fits)
        return spf_fail(error, "frame-length=%g ms is %g samples at %g Hz, but must be 4 to %d",
                        o->frame_length, frame, rate, SPF_MAX_FFT_SIZE);
    if (!(shift >= 1 && shift <= 1e8))
        return spf_fail(error, "frame-shift=%g ms is %g samples at %g Hz, but must be 1 to 1e8",
                        o->frame_shift, shift, rate);
    plan->frame_length = (int)frame;
    plan->frame_shift = (int)shift;
    return true;
}

static bool draft_fft_size(SpfSpectralPlan *plan, const SpfSpectralOptions *o,
                           SpfKernelError *error)
{
    const int frame = plan->frame_length;
    if (o->fft_size) {
        if (o->fft_size < frame || o->fft_size % 2)
            return spf_fail(error, "fft-size=%d must be even, and at least the frame's %d samples",
                            o->fft_size, frame);
        plan->fft_size = o->fft_size;
    } else if (o->round_to_power_of_two) {
        for (plan->fft_size = 1; plan->fft_size < frame;)
            plan->fft_size *= 2;
    } else {
        if (frame % 2)
            return spf_fail(error,
                            "round-to-power-of-two=false needs an even frame, but it has %d "
                            "samples at %g Hz; change frame-length, or set fft-size",
                            frame, o->sample_frequency);
        plan->fft_size = frame;
    }
    return true;
}

static bool draft_positions(SpfSpectralPlan *plan, const SpfSpectralOptions *o,
                            SpfKernelError *error)
{
    const int half = plan->frame_length / 2;
    plan->center = o->center;
    plan->snip_edges = o->snip_edges && !o->center;
    plan->last_frame = o->last_frame && o->center;
    plan->zero_edges = o->edge == SPF_EDGE_ZERO;
    if (o->center && abs(o->center_offset) > half)
        return spf_fail(error, "center-offset=%d must be within half a frame, which is %d samples",
                        o->center_offset, half);
    if (!plan->snip_edges)
        plan->frame_offset = (o->center ? o->center_offset : plan->frame_shift / 2) - half;
    plan->base.delay = plan->frame_offset + plan->frame_length;
    if (plan->center)
        plan->base.delay = spf_max(plan->base.delay, plan->frame_shift);
    return true;
}

static void draft_duration(SpfSpectralPlan *plan, const SpfSpectralOptions *o)
{
    plan->cut_length =
        o->cut_duration > 0 ? llround(o->cut_duration * o->sample_frequency) : SPF_OPEN_ENDED;
    plan->pad_length = spf_min(llround(o->pad_duration * o->sample_frequency), plan->cut_length);
}

static bool draft_mfcc(SpfSpectralPlan *plan, const SpfSpectralOptions *o, SpfKernelError *error)
{
    if (o->num_ceps > o->num_mel_bins)
        return spf_fail(error, "num-ceps=%d must not exceed num-mel-bins=%d", o->num_ceps,
                        o->num_mel_bins);
    plan->num_ceps = plan->dct_rows = o->num_ceps;
    return true;
}

static bool draft_plp(SpfSpectralPlan *plan, const SpfSpectralOptions *o, SpfKernelError *error)
{
    /* The mirrored spectrum has 2 (bins + 1) lines, which that order would predict exactly. */
    const int most = (int)spf_min(2 * o->num_mel_bins + 1, SPF_MAX_LPC_ORDER);
    const double scale = o->sample_scale / SPF_FULL_SCALE;
    if (o->lpc_order < 1 || o->lpc_order > most)
        return spf_fail(error, "lpc-order=%d must be 1 to %d with num-mel-bins=%d", o->lpc_order,
                        most, o->num_mel_bins);
    if (o->num_ceps > o->lpc_order + 1)
        return spf_fail(error, "num-ceps=%d must not exceed lpc-order=%d by more than 1",
                        o->num_ceps, o->lpc_order);
    plan->use_log = false;
    plan->loudness_floor = (float)(LOUDNESS_FLOOR * scale * scale);
    plan->compress_factor = (float)o->compress_factor;
    plan->lpc_order = o->lpc_order;
    plan->first_cepstrum = o->htk_compat ? 1 : 0;
    plan->num_ceps = o->num_ceps;
    plan->dct_rows = o->lpc_order + 1;
    return true;
}

static bool draft_mel_columns(SpfSpectralPlan *plan, const SpfSpectralOptions *o,
                              SpfKernelError *error)
{
    if (o->num_mel_bins < 3)
        return spf_fail(error, "num-mel-bins=%d must be at least 3", o->num_mel_bins);
    if (o->output == SPF_SPECTRAL_MFCC && !draft_mfcc(plan, o, error))
        return false;
    if (o->output == SPF_SPECTRAL_PLP && !draft_plp(plan, o, error))
        return false;

    const bool extra = o->use_energy && !plan->num_ceps;
    plan->num_bins = o->num_mel_bins;
    plan->base.output_dim = plan->num_ceps ? plan->num_ceps : o->num_mel_bins + extra;
    plan->first_column = extra && !o->htk_compat;
    plan->energy_column = !o->use_energy ? -1 : o->htk_compat ? plan->base.output_dim - 1 : 0;
    return true;
}

static bool draft_columns(SpfSpectralPlan *plan, const SpfSpectralOptions *o, SpfKernelError *error)
{
    switch (o->output) {
    case SPF_SPECTRAL_LOG_POWER:
        plan->base.output_dim = plan->fft_size / 2 + 1;
        plan->energy_column = 0;
        return true;
    case SPF_SPECTRAL_RAW_FFT:
        plan->base.output_dim = plan->fft_size;
        plan->energy_column = -1;
        return true;
    default:
        return draft_mel_columns(plan, o, error);
    }
}

/* The last pass works on two butterflies at once, so it gets the smaller radix. cpu/fft.h knows
 * the outcome for the two usual sizes. */
static void draft_passes(SpfSpectralPlan *plan)
{
    int odd = plan->fft_size / 2, twos = 0;
    for (; odd % 2 == 0; odd /= 2)
        twos++;
    for (int factor = 3; odd > 1; factor += 2)
        for (; odd % factor == 0; odd /= factor)
            plan->radix[plan->passes++] = factor;
    while (twos > 0) {
        const int bits = twos == 1 ? 1 : twos == 2 || twos == 4 ? 2 : 3;
        plan->radix[plan->passes++] = 1 << bits;
        twos -= bits;
    }
}

static double window_value(const SpfSpectralOptions *o, int n, int frame_length)
{
    const double theta = 2 * SPF_PI * n / (frame_length - 1), hann = 0.5 - 0.5 * cos(theta);
    switch (o->window_type) {
    case SPF_WINDOW_POVEY:
        return pow(hann, 0.85);
    case SPF_WINDOW_HANNING:
        return hann;
    case SPF_WINDOW_HAMMING:
        return 0.54 - 0.46 * cos(theta);
    case SPF_WINDOW_SINE:
        return sin(theta / 2);
    case SPF_WINDOW_BLACKMAN:
        return o->blackman_coeff - 0.5 * cos(theta) + (0.5 - o->blackman_coeff) * cos(2 * theta);
    case SPF_WINDOW_PERIODIC_HANN:
        return 0.5 - 0.5 * cos(2 * SPF_PI * n / frame_length);
    case SPF_WINDOW_PERIODIC_HAMMING:
        return 0.54 - 0.46 * cos(2 * SPF_PI * n / frame_length);
    default:
        return 1;
    }
}

static double lifter_value(const SpfSpectralOptions *o, int i)
{
    const double q = o->cepstral_lifter;
    return q != 0 ? 1 + q / 2 * sin(SPF_PI * i / q) : 1;
}

static void fill_mfcc(SpfSpectralPlan *plan, const SpfSpectralOptions *o)
{
    const int bins = plan->num_bins, ceps = plan->num_ceps;
    float *dct = SPF_FILL(float, plan, dct);
    for (int row = 0; row < ceps; row++) {
        /* HTK puts c0 last, and scales it like the others. */
        const int i = o->htk_compat ? (row + 1) % ceps : row;
        const double scale = sqrt((i || o->htk_compat ? 2.0 : 1.0) / bins);
        const double lifter = lifter_value(o, i);
        for (int j = 0; j < bins; j++)
            dct[row * bins + j] = (float)(lifter * scale * cos(SPF_PI * i * (j + 0.5) / bins));
    }
}

/* Hermansky's curve of equal loudness. */
static double loudness_at(double hz)
{
    const double s = hz * hz, rise = s / (s + 1.6e5);
    return rise * rise * (s + 1.44e6) / (s + 9.61e6);
}

static void fill_plp(SpfSpectralPlan *plan, const SpfSpectralOptions *o)
{
    const int bins = plan->num_bins;
    float *loudness = SPF_FILL(float, plan, loudness), *lifter = SPF_FILL(float, plan, lifter);
    float *dct = SPF_FILL(float, plan, dct);
    for (int j = 0; j < bins; j++)
        loudness[j] = (float)loudness_at(spf_mel_centre(o, j));
    for (int i = 0; i < plan->num_ceps; i++)
        lifter[i] = (float)(o->cepstral_scale * lifter_value(o, i));

    /* The autocorrelation is the inverse DFT of an even spectrum. That has the mel values at equal
     * steps, and repeats the first at angle 0 and the last at pi, where each counts half. */
    for (int lag = 0; lag < plan->dct_rows; lag++)
        for (int j = 0; j < bins; j++) {
            double weight = cos(SPF_PI * lag * (j + 1) / (bins + 1));
            if (j == 0)
                weight += 0.5;
            if (j == bins - 1)
                weight += 0.5 * cos(SPF_PI * lag);
            dct[lag * bins + j] = (float)(weight / (bins + 1));
        }
}

static void fill_fft(SpfSpectralPlan *plan)
{
    const int size = plan->fft_size, half = size / 2;
    double *roots = SPF_FILL(double, plan, roots);
    float *untangle = SPF_FILL(float, plan, untangle), *twiddle = SPF_FILL(float, plan, twiddles);
    int32_t *positions = SPF_FILL(int32_t, plan, positions);

    for (int k = 0; k < size; k++) {
        roots[2 * k] = cos(2 * SPF_PI * k / size);
        roots[2 * k + 1] = -sin(2 * SPF_PI * k / size);
    }
    for (int i = 0; i < size; i++)
        untangle[i] = (float)roots[i];

    for (int pass = 0, block = half, blocks = 1; pass < plan->passes; pass++) {
        const int radix = plan->radix[pass];
        for (int j = 1; j < block / radix; j++)
            for (int r = 1; r < radix; r++) {
                const int k = 2 * j * r * blocks;
                *twiddle++ = (float)roots[2 * k];
                *twiddle++ = (float)roots[2 * k + 1];
            }
        for (int k = 0; k < half; k++)
            positions[k] += k / blocks % radix * (block / radix);
        block /= radix;
        blocks *= radix;
    }
}

SpfPlan *spf_spectral_plan(const SpfSpectralOptions *o, SpfKernelError *error)
{
    const double scale = o->sample_scale / SPF_FULL_SCALE;
    const bool on_signal = o->preemphasis_scope == SPF_PREEMPHASIS_SIGNAL;
    SpfSpectralPlan draft = {
        .base = {.geometry = &geometry, .kernel = SPF_KERNEL_SPECTRAL, .size = sizeof(draft)},
        .output = o->output,
        .remove_dc_offset = o->remove_dc_offset,
        .use_power = o->use_power,
        .use_log = o->use_log_fbank,
        .raw_energy = o->raw_energy,
        .dither = (float)o->dither,
        .preemphasis = on_signal ? 0 : (float)o->preemphasis_coefficient,
        .signal_preemphasis = on_signal ? (float)o->preemphasis_coefficient : 0,
        .power_offset = (float)o->power_offset,
        .log_offset = (float)o->log_offset,
        .log_floor = (float)o->log_floor,
        .log_scale = o->log10 ? (float)(1 / log(10)) : 1,
        .energy_scale = o->raw_energy ? (float)(scale * scale) : 1,
        .energy_floor = fmaxf(SPF_EPSILON, (float)o->energy_floor),
    };
    if (!draft_sizes(&draft, o, error) || !draft_fft_size(&draft, o, error) ||
        !draft_positions(&draft, o, error) || !draft_columns(&draft, o, error))
        return NULL;
    const size_t weights =
        draft.num_bins ? spf_mel_design(o, draft.fft_size, NULL, NULL, error) : 0;
    if (draft.num_bins && !weights)
        return NULL;
    draft_duration(&draft, o);
    draft_passes(&draft);

    SpfPlan *base = &draft.base;
    const size_t size = draft.fft_size;
    const size_t filters = spf_round_up(draft.num_bins, SPF_FILTER_GROUP);
    const size_t rows = spf_round_up(draft.dct_rows, SPF_FILTER_GROUP);
    draft.window = spf_plan_reserve(base, size * sizeof(float));
    draft.salts = spf_plan_reserve(base, (size / 2 + 4) * sizeof(uint32_t));
    draft.filters = spf_plan_reserve(base, filters * sizeof(SpfMelFilter));
    draft.weights = spf_plan_reserve(base, weights * sizeof(float));
    draft.dct = spf_plan_reserve(base, rows * draft.num_bins * sizeof(float));
    draft.roots = spf_plan_reserve(base, 2 * size * sizeof(double));
    draft.twiddles = spf_plan_reserve(base, size * sizeof(float));
    draft.positions = spf_plan_reserve(base, size / 2 * sizeof(int32_t));
    draft.untangle = spf_plan_reserve(base, size * sizeof(float));
    if (draft.output == SPF_SPECTRAL_PLP) {
        draft.loudness = spf_plan_reserve(base, draft.num_bins * sizeof(float));
        draft.lifter = spf_plan_reserve(base, draft.num_ceps * sizeof(float));
    }
    SpfSpectralPlan *plan = spf_plan_allocate(base, sizeof(draft), error);
    if (!plan)
        return NULL;

    float *window = SPF_FILL(float, plan, window);
    uint32_t *salts = SPF_FILL(uint32_t, plan, salts);
    for (int n = 0; n < plan->frame_length; n++)
        window[n] = (float)(scale * window_value(o, n, plan->frame_length));
    for (int pair = 0; pair < plan->fft_size / 2 + 4; pair++)
        salts[pair] = spf_dither_salt(pair);
    if (plan->num_bins)
        spf_mel_design(o, plan->fft_size, SPF_FILL(SpfMelFilter, plan, filters),
                       SPF_FILL(float, plan, weights), error);
    if (plan->output == SPF_SPECTRAL_MFCC)
        fill_mfcc(plan, o);
    if (plan->output == SPF_SPECTRAL_PLP)
        fill_plp(plan, o);
    fill_fft(plan);
    return &plan->base;
}

SpfPlan *spf_spectral_cut_plan(const SpfSpectralPlan *plan, int64_t samples, SpfKernelError *error)
{
    SpfSpectralPlan *copy = spf_plan_allocate(&plan->base, plan->base.size, error);
    if (!copy)
        return NULL;
    if (!length(&plan->base, samples))
        samples = spf_max(plan->frame_length, plan->frame_shift);
    copy->cut_length = spf_min(samples, plan->cut_length);
    return &copy->base;
}
