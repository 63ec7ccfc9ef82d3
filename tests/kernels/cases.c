#include "tests/kernels/cases.h"

#include "kernels/cmvn.h"
#include "kernels/context.h"
#include "kernels/gain.h"
#include "kernels/mask.h"
#include "kernels/pcm.h"
#include "kernels/random.h"
#include "kernels/resample.h"
#include "kernels/spectral.h"
#include "kernels/tempo.h"
#include "tests/kernels/augmentcases.h"
#include "tests/kernels/voicecases.h"

#include <stdlib.h>

#define PICK(random, ...)                                                                          \
    ((double[]){__VA_ARGS__})[random_between(                                                      \
        random, 0, sizeof((double[]){__VA_ARGS__}) / sizeof(double) - 1)]

const char *const kernel_names[] = {
    "spectral", "resample", "tempo",          "gain",    "deltas", "splice", "mask",
    "stats",    "affine",   "sliding",        "moments", "mix",    "crop",   "convolve",
    "warp",     "pitch",    "pitch-features", "vad",     "select"};

static double uniform(Random *random)
{
    return spf_random_uniform(random->seed, random->count++);
}

int64_t random_between(Random *random, int64_t low, int64_t high)
{
    return low + (int64_t)(uniform(random) * (double)(high - low + 1));
}

static bool one_in(Random *random, int n)
{
    return random_between(random, 1, n) == 1;
}

/* A gliding tone in noise, with stretches of digital silence and, in floats, some damage. */
static void *make_audio(Random *random, SpfPcm pcm, int64_t frames, bool awkward)
{
    const int size = spf_sample_size(pcm.format);
    const int64_t count = frames * pcm.channels, silence = random_between(random, 0, 4 * count);
    const double pitch = 0.03 + 0.1 * uniform(random);
    uint8_t *bytes = malloc(count * size + !count);

    for (int64_t i = 0; i < count; i++) {
        const int64_t frame = i / pcm.channels;
        double x = 0.3 * sin(pitch * (frame + 300 * sin(frame / 2000.0))) + 0.1 * uniform(random);
        if (awkward && i >= silence && i < silence + 3000)
            x = 0;
        int32_t integer = (int32_t)(x * 0x1p31) >> (pcm.format == SPF_S16   ? 16
                                                    : pcm.format == SPF_S32 ? 0
                                                                            : 8);
        if (pcm.format == SPF_F32) {
            const float value = awkward && one_in(random, 20000) ? NAN : (float)x;
            memcpy(&integer, &value, sizeof(value));
        }
        memcpy(bytes + i * size, &integer, size);
    }
    return bytes;
}

static void *make_rows(Random *random, int dim, int64_t rows, bool damage)
{
    float *values = malloc(sizeof(float) * rows * dim + !rows);
    for (int64_t i = 0; i < rows * dim; i++)
        values[i] = (float)(20 * uniform(random) - i % dim % 7);
    if (damage && rows)
        values[random_between(random, 0, rows * dim - 1)] = INFINITY;
    return values;
}

/* What the front ends of PyTorch and librosa differ in from Kaldi's. */
static void vary_like_stft(Random *random, SpfSpectralOptions *o)
{
    if (one_in(random, 2)) {
        o->frame_length_samples = (int)PICK(random, 255, 400, 512, 1024);
        o->frame_shift_samples = (int)PICK(random, 128, 200, 255, 600);
        o->fft_size = (int)PICK(random, 0, 0, 512, 1200, 2048);
    }
    o->center = !one_in(random, 4);
    o->center_offset = (int)PICK(random, 0, 0, -1, -100, 64, 127);
    o->last_frame = one_in(random, 2);
    o->edge = (SpfEdge)random_between(random, 0, SPF_EDGE_ZERO);
    o->cut_duration = PICK(random, 0, 0, 0.1, 0.3, 0.4);
    o->preemphasis_scope = (SpfPreemphasisScope)random_between(random, 0, SPF_PREEMPHASIS_SIGNAL);
    o->mel_style = (SpfMelStyle)random_between(random, 0, SPF_MEL_SPEECHBRAIN);
    o->allow_empty_filters = true;
    if (o->output == SPF_SPECTRAL_FBANK && one_in(random, 3))
        o->num_mel_bins = (int)PICK(random, 128, 300);
    /* On the scale of the samples, so that they show. */
    o->power_offset = PICK(random, 0, 0.1) * o->sample_scale * o->sample_scale;
    o->log_offset = PICK(random, 0, 0.1) * o->sample_scale;
}

static SpfPlan *random_spectral(Random *random, SpfKernelError *error)
{
    SpfSpectralOptions o = spf_spectral_defaults();
    if (one_in(random, 2)) {
        o.sample_frequency = PICK(random, 8000, 16000, 22050, 44100);
        o.frame_length = PICK(random, 10, 20, 25, 25.125, 32, 50.125);
        o.frame_shift = PICK(random, 5, 10, 12.5, 40);
        o.round_to_power_of_two = one_in(random, 2);
    }
    o.dither = PICK(random, 0, 1, 3);
    o.preemphasis_coefficient = PICK(random, 0, 0.97);
    o.window_type = (SpfWindow)random_between(random, 0, SPF_WINDOW_PERIODIC_HAMMING);
    o.remove_dc_offset = !one_in(random, 4);
    o.snip_edges = one_in(random, 2);
    o.center = one_in(random, 5);
    o.pad_duration = PICK(random, 0, 0, 0, 0.3);
    o.sample_scale = PICK(random, 32768, 32768, 1);
    o.num_mel_bins = (int)PICK(random, 3, 23, 26, 40, 80, 81);
    o.mel_style = one_in(random, 5) ? SPF_MEL_SLANEY : SPF_MEL_KALDI;
    o.use_energy = one_in(random, 3);
    o.raw_energy = one_in(random, 2);
    o.htk_compat = one_in(random, 3);
    o.energy_floor = PICK(random, 0, 1);
    if (one_in(random, 2))
        o.output =
            (SpfSpectralOutput)random_between(random, SPF_SPECTRAL_MFCC, SPF_SPECTRAL_RAW_FFT);
    if (o.output == SPF_SPECTRAL_MFCC) {
        o.num_ceps = (int)random_between(random, 1, spf_min(o.num_mel_bins, 40));
    } else if (o.output == SPF_SPECTRAL_PLP) {
        o.lpc_order = (int)PICK(random, 1, 2, 7, 12, 12, 19, 40);
        o.num_ceps =
            one_in(random, 2) ? o.lpc_order + 1 : (int)random_between(random, 1, o.lpc_order);
        o.compress_factor = PICK(random, 0.1, 0.33333, 0.33333);
        o.cepstral_lifter = PICK(random, 0, 22);
        o.cepstral_scale = PICK(random, 1, -0.5);
    } else if (o.output == SPF_SPECTRAL_FBANK) {
        o.use_power = !one_in(random, 5);
        o.use_log_fbank = !one_in(random, 6);
        o.log10 = one_in(random, 6);
    }
    if (one_in(random, 2))
        vary_like_stft(random, &o);
    return spf_spectral_plan(&o, error);
}

static SpfPlan *random_splice(Random *random, int dim, SpfKernelError *error)
{
    if (one_in(random, 3)) {
        const int64_t least = (int64_t)PICK(random, 0, 1, 100, 400);
        const int64_t most = one_in(random, 3) ? SPF_OPEN_ENDED : spf_max(least, 50);
        return spf_resize_plan(dim, least, most, 1.5f, error);
    }
    const int left = (int)random_between(random, 0, 3), right = (int)random_between(random, 0, 9);
    const int stride = (int)PICK(random, 1, 2, 3, 5);
    if (one_in(random, 2))
        return spf_zero_splice_plan(dim, left, right, stride, error);
    return spf_splice_plan(dim, left, right, stride, error);
}

static SpfPlan *random_cmvn(Random *random, SpfKernel kernel, int dim, SpfKernelError *error)
{
    bool *skip = calloc(dim, sizeof(bool));
    double *stats = calloc(spf_stats_count(dim), sizeof(double));
    skip[0] = one_in(random, 3);
    stats[dim] = 50;
    for (int c = 0; c < dim; c++) {
        stats[c] = 500 * uniform(random);
        stats[dim + 1 + c] = 6000 + 1000 * uniform(random);
    }
    SpfCmvnOptions o = {.norm_means = true, .skip = skip};
    o.norm_vars = one_in(random, 2);
    o.reverse = one_in(random, 4);
    o.cmn_window = (int)random_between(random, 5, 90);
    o.min_cmn_window = (int)random_between(random, 5, 100);
    o.center = one_in(random, 3);
    o.speaker_frames = (int)random_between(random, 0, 70);
    o.global_frames = (int)random_between(random, 5, 40);

    int constant;
    SpfPlan *plan;
    if (kernel == SPF_KERNEL_AFFINE)
        plan = one_in(random, 4) ? spf_affine_plan(dim, 3, 4, 0.25f, error)
                                 : spf_cmvn_plan(&o, dim, stats, &constant, error);
    else if (one_in(random, 2))
        plan = spf_sliding_plan(&o, dim, error);
    else
        plan = spf_online_plan(&o, dim, stats, one_in(random, 2) ? stats : NULL, error);
    free(skip);
    free(stats);
    return plan;
}

/* NULL if the options that were drawn do not go together. */
static SpfPlan *random_plan(Random *random, SpfKernel kernel, int channels, int64_t rows)
{
    const double factor =
        one_in(random, 2) ? PICK(random, 0.2, 0.9, 1.1, 4) : 0.7 + uniform(random);
    const int rate = (int)PICK(random, 8000, 11025, 16000, 16001, 44100, 48000);
    const int dim = (int)PICK(random, 1, 3, 13, 16, 23, 80, 83);
    const int a = (int)random_between(random, 0, 3), b = (int)random_between(random, 1, 3);
    SpfKernelError error;

    switch (kernel) {
    case SPF_KERNEL_SPECTRAL:
        return random_spectral(random, &error);
    case SPF_KERNEL_RESAMPLE:
        return one_in(random, 2) ? spf_resample_plan(rate, 16000, &error)
                                 : spf_speed_plan(factor, 6 * b, channels, &error);
    case SPF_KERNEL_TEMPO:
        return spf_tempo_plan(factor, (SpfTempoProfile)a, rate, channels, &error);
    case SPF_KERNEL_GAIN:
        return spf_gain_plan(factor, channels, &error);
    case SPF_KERNEL_DELTAS:
        return one_in(random, 3) ? spf_deltas_plan(dim, 2, 2, 0, &error)
                                 : spf_deltas_plan(dim, a, b, one_in(random, 4) ? 11 : 0, &error);
    case SPF_KERNEL_SPLICE:
        return random_splice(random, dim, &error);
    case SPF_KERNEL_MASK:
        return spf_mask_plan(&(SpfMaskOptions){a, b, 40, 27, 0.2, 0.1 * b}, dim,
                             spf_max(rows - 5 * a, 0), 1.5f, random->count++, &error);
    case SPF_KERNEL_STATS:
        return spf_stats_plan(dim, (SpfStatsKind)random_between(random, 0, SPF_STATS_EXACT_SQUARES),
                              &error);
    default:
        return random_cmvn(random, kernel, dim, &error);
    }
}

static SpfSpan finish(SpfSpan span, Random *random, int64_t length, bool awkward)
{
    const bool damage = awkward && span.plan->kernel == SPF_KERNEL_STATS && one_in(random, 4);
    span.input = span.plan->input_dim ? make_rows(random, span.plan->input_dim, length, damage)
                                      : make_audio(random, span.pcm, length, awkward);
    if (span.plan->kernel == SPF_KERNEL_PITCH_FEATURES)
        make_pitch_rows((float *)span.input, length);
    span.input_count = span.input_total = length;
    span.output_count = span.plan->geometry->length(span.plan, length);
    span.seed = spf_random_mix(random->seed, random->count++);
    return span;
}

SpfSpan random_case(Random *random, SpfKernel kernel)
{
    SpfSpan span = {.pcm = {SPF_S16, 1, 0}};
    if (one_in(random, 2)) {
        span.pcm.format = (SpfSampleFormat)random_between(random, 0, SPF_F32);
        span.pcm.channels = (int)random_between(random, 1, 3);
        span.pcm.channel = (int)random_between(random, SPF_DOWNMIX, span.pcm.channels - 1);
    }
    const bool takes_audio = kernel <= SPF_KERNEL_GAIN || kernel == SPF_KERNEL_PITCH ||
                             (kernel >= SPF_KERNEL_MOMENTS && kernel < SPF_KERNEL_WARP);
    const int64_t longest = takes_audio ? 12000 : 300;
    const int64_t length = random_between(random, 0, one_in(random, 4) ? longest / 25 : longest);
    if (kernel >= SPF_KERNEL_PITCH)
        span.plan = random_voice_plan(random, kernel, length);
    else if (kernel >= SPF_KERNEL_MOMENTS)
        random_augment_plan(random, kernel, length, &span);
    while (!span.plan)
        span.plan = random_plan(random, kernel, span.pcm.channels, length);
    return finish(span, random, length, true);
}

SpfSpan typical_case(SpfKernel kernel)
{
    const SpfCmvnOptions cmvn = {.norm_means = true, .cmn_window = 600, .min_cmn_window = 100};
    SpfSpectralOptions fbank = spf_spectral_defaults();
    fbank.num_mel_bins = 80;
    SpfKernelError error;
    SpfPlan *plans[SPF_KERNEL_COUNT] = {
        spf_spectral_plan(&fbank, &error),
        spf_speed_plan(1.1, SPF_KALDI_ZERO_CROSSINGS, 1, &error),
        spf_tempo_plan(1.1, SPF_TEMPO_DEFAULT, 16000, 1, &error),
        spf_gain_plan(0.5, 1, &error),
        spf_deltas_plan(80, 2, 2, 0, &error),
        spf_splice_plan(26, 9, 9, 1, &error),
        spf_mask_plan(&(SpfMaskOptions){2, 2, 100, 27, 0}, 80, 1000, 0, 1, &error),
        spf_stats_plan(240, SPF_STATS_SQUARES, &error),
        spf_affine_plan(240, -INFINITY, 1, 2, &error),
        spf_sliding_plan(&cmvn, 240, &error),
    };
    for (SpfKernel k = 0; k < SPF_KERNEL_COUNT; k++)
        if (k != kernel)
            free(plans[k]);
    SpfSpan span = {.plan = plans[kernel], .pcm = {SPF_S16, 1, 0}};
    if (kernel >= SPF_KERNEL_PITCH)
        span.plan = typical_voice_plan(kernel);
    else if (kernel >= SPF_KERNEL_MOMENTS)
        typical_augment_plan(kernel, &span);
    const int samples = kernel == SPF_KERNEL_PITCH ? 40000 : 160000;
    return finish(span, &(Random){1, 0}, span.plan->input_dim ? 1000 : samples, false);
}

void free_case(SpfSpan *span)
{
    free((void *)span->plan);
    free((void *)span->input);
    free((void *)span->side);
}

static double raw_fft_tolerance(const SpfSpectralPlan *plan, const float *row)
{
    float peak = 0;
    for (int c = 0; c < plan->fft_size; c++)
        peak = fmaxf(peak, fabsf(row[c]));
    return 2.5e-6 * peak;
}

/* Rounding noise scales with a frame's strongest component, so the limit for a log power grows
 * with its depth below the frame's peak. */
static double spectral_tolerance(const SpfSpectralPlan *plan, const float *row, int column)
{
    if (plan->output == SPF_SPECTRAL_MFCC)
        return 1e-2;
    if (plan->output == SPF_SPECTRAL_RAW_FFT)
        return raw_fft_tolerance(plan, row);
    if (plan->output == SPF_SPECTRAL_PLP || column == plan->energy_column)
        return 1e-3;

    double peak = row[column];
    for (int c = 0; c < plan->base.output_dim; c++)
        if (c != plan->energy_column && row[c] > peak)
            peak = row[c];
    const double value = row[column];
    const double ratio = plan->use_log ? exp((peak - value) / plan->log_scale) : peak / value;
    const double limit = 1e-3 + 5e-6 * (plan->use_power ? sqrt(ratio) : ratio);
    return plan->use_log ? limit : value > 0 ? value * limit : 0;
}

double tolerance(const SpfPlan *plan, const float *expected_unit, int column)
{
    switch (plan->kernel) {
    case SPF_KERNEL_SPECTRAL:
        return spectral_tolerance((const SpfSpectralPlan *)plan, expected_unit, column);
    case SPF_KERNEL_RESAMPLE:
    case SPF_KERNEL_TEMPO:
        return 0.01 / SPF_FULL_SCALE;
    case SPF_KERNEL_CONVOLVE:
        return 0.05 / SPF_FULL_SCALE;
    case SPF_KERNEL_DELTAS:
    case SPF_KERNEL_SLIDING:
        return 5e-5;
    default:
        return 0;
    }
}
