#include "kernels/cuda/selfcheck.h"

#include "kernels/cmvn.h"
#include "kernels/context.h"
#include "kernels/convolve.h"
#include "kernels/cpu/cpu.h"
#include "kernels/crop.h"
#include "kernels/cuda/module.h"
#include "kernels/gain.h"
#include "kernels/mask.h"
#include "kernels/mix.h"
#include "kernels/moments.h"
#include "kernels/pcm.h"
#include "kernels/random.h"
#include "kernels/resample.h"
#include "kernels/spectral.h"
#include "kernels/tempo.h"
#include "kernels/warp.h"

#include <stdlib.h>

#define RATE 16000
#define SAMPLES 3000
#define ROWS 40
#define COLUMNS 13
#define TAPS 50

typedef struct {
    const char *name;
    SpfPlan *plan;
    double tolerance;
} Trial;

typedef struct {
    int16_t samples[SAMPLES];
    float rows[ROWS * COLUMNS];
    float side[TAPS];
} Signal;

/* A tone in noise, so that every mel bin holds something. */
static void make_signal(Signal *signal)
{
    for (int i = 0; i < SAMPLES; i++)
        signal->samples[i] = (int16_t)(4000 * sin(0.07 * i) + 8000 * spf_random_uniform(1, i));
    for (int i = 0; i < ROWS * COLUMNS; i++)
        signal->rows[i] = (float)(20 * spf_random_uniform(2, i));
    for (int i = 0; i < TAPS; i++)
        signal->side[i] = (float)((spf_random_uniform(3, i) - 0.5) / (i + 1));
}

static SpfPlan *spectral_plan(SpfSpectralOutput output, int rate, SpfKernelError *error)
{
    SpfSpectralOptions options = spf_spectral_defaults();
    options.output = output;
    options.sample_frequency = rate;
    if (output == SPF_SPECTRAL_FBANK && rate == RATE)
        options.num_mel_bins = 80;
    return spf_spectral_plan(&options, error);
}

static bool gives_log_powers(const SpfPlan *plan)
{
    if (plan->kernel != SPF_KERNEL_SPECTRAL)
        return false;
    const SpfSpectralOutput output = ((const SpfSpectralPlan *)plan)->output;
    return output == SPF_SPECTRAL_FBANK || output == SPF_SPECTRAL_LOG_POWER;
}

/* Rounding noise in a log power grows with its depth below the frame's peak. */
static double allowance(const Trial *trial, const float *unit, int column)
{
    if (!gives_log_powers(trial->plan))
        return trial->tolerance;
    double peak = unit[0];
    for (int c = 1; c < trial->plan->output_dim; c++)
        peak = unit[c] > peak ? unit[c] : peak;
    return trial->tolerance + 5e-6 * exp((peak - unit[column]) / 2);
}

static bool agree(const Trial *trial, const SpfSpan *expected, const SpfSpan *got)
{
    const int dim = trial->plan->output_dim;
    for (int64_t t = 0; t < expected->output_count; t++)
        for (int c = 0; c < dim; c++) {
            const float *unit = expected->output + t * dim;
            if (!(fabs((double)got->output[t * dim + c] - unit[c]) <= allowance(trial, unit, c)))
                return false;
        }
    return dim || !memcmp(expected->state, got->state, trial->plan->state_size);
}

static SpfSpan make_span(const SpfPlan *plan, const Signal *signal)
{
    const int64_t inputs = plan->input_dim ? ROWS : SAMPLES;
    const int64_t outputs = plan->geometry->length(plan, inputs);
    return (SpfSpan){
        .plan = plan,
        .pcm = {SPF_S16, 1, 0},
        .input = plan->input_dim ? (const void *)signal->rows : signal->samples,
        .input_count = inputs,
        .input_total = inputs,
        .output = calloc(outputs * plan->output_dim + 1, sizeof(float)),
        .output_count = outputs,
        .side = signal->side,
        .side_count = TAPS,
        .state = calloc(plan->state_size + 1, 1),
        .seed = 3,
    };
}

static void explain_difference(const SpfBackend *backend, const char *name, SpfKernelError *error)
{
    spf_fail(error,
             "%s failed its self-check: its %s differs from the CPU's; use another device or "
             "backend=cpu, and report this with the output of speechfeat-info",
             backend->name, name);
}

static SpfVerdict judge(SpfBackend *backend, const Trial *trial, const Signal *signal,
                        SpfKernelError *error)
{
    SpfBackend *plain = spf_cpu_level(0);
    SpfSpan expected = make_span(trial->plan, signal), got = make_span(trial->plan, signal);
    SpfVerdict verdict = SPF_COULD_NOT_RUN;
    if (!expected.output || !expected.state || !got.output || !got.state)
        spf_fail(error, "out of memory");
    else if (plain->run(plain, &expected, 1, error) && backend->run(backend, &got, 1, error))
        verdict = agree(trial, &expected, &got) ? SPF_AGREES : SPF_DISAGREES;

    if (verdict == SPF_DISAGREES)
        explain_difference(backend, trial->name, error);
    free(expected.output);
    free(expected.state);
    free(got.output);
    free(got.state);
    return verdict;
}

/* Frees the plans. */
static SpfVerdict judge_all(SpfBackend *backend, const Trial *trials, size_t count,
                            const Signal *signal, SpfKernelError *error)
{
    SpfVerdict verdict = SPF_AGREES;
    for (size_t i = 0; i < count; i++) {
        if (verdict == SPF_AGREES)
            verdict =
                trials[i].plan ? judge(backend, &trials[i], signal, error) : SPF_COULD_NOT_RUN;
        free(trials[i].plan);
    }
    return verdict;
}

static bool run_program(SpfBackend *backend, const SpfProgramSource *source, float *output,
                        SpfKernelError *error)
{
    const SpfProgramFunctions *programs = &spf_cuda_module()->programs;
    SpfProgram *program = programs->make(backend, source, error);
    if (!program)
        return false;
    size_t count;
    const SpfProgramCopy *copies = programs->copies(program, &count);
    for (size_t i = 0; i < count; i++)
        memcpy(copies[i].to, copies[i].from, copies[i].bytes);
    const size_t bytes = source->rows * source->dim * sizeof(float);
    const bool ok = programs->run(backend, program, output, bytes, error);
    programs->free(program);
    return ok;
}

/* Whether the rows have lost their means, and are padded with `padding` after the first `kept`. */
static bool is_centred(const Signal *signal, const float *output, int kept, float padding)
{
    double means[COLUMNS] = {0};
    for (int i = 0; i < ROWS * COLUMNS; i++)
        means[i % COLUMNS] += (double)signal->rows[i] / ROWS;
    for (int i = 0; i < ROWS * COLUMNS; i++) {
        const double expected = i < kept * COLUMNS ? signal->rows[i] - means[i % COLUMNS] : padding;
        if (!(fabs(output[i] - expected) <= 5e-5))
            return false;
    }
    return true;
}

/* Two kernels run only in programs: one completes plans, and one cuts and pads. */
static SpfVerdict judge_program(SpfBackend *backend, const Signal *signal, SpfKernelError *error)
{
    const SpfCmvnOptions cmvn = {.norm_means = true};
    SpfPlan *stats = spf_cmvn_stats_plan(&cmvn, COLUMNS, error);
    SpfPlan *blank = spf_blank_cmvn_plan(&cmvn, COLUMNS, error);
    const SpfSpan all = {.input_count = ROWS, .input_total = ROWS, .output_count = ROWS};
    SpfProgramStep steps[] = {
        {.span = all},
        {.span = all, .derivation = {.rule = SPF_DERIVE_CMVN, .state = stats, .cmvn = cmvn}},
    };
    steps[0].span.state = stats; /* any address names a state */
    steps[0].span.plan = stats;
    steps[1].span.plan = blank;
    const SpfProgramItem item = {.steps = steps,
                                 .step_count = 2,
                                 .input = signal->rows,
                                 .input_bytes = sizeof(signal->rows),
                                 .length = ROWS - 3};
    const SpfProgramSource source = {
        .items = &item, .count = 1, .rows = ROWS, .dim = COLUMNS, .pad_value = -7};

    float output[ROWS * COLUMNS];
    const bool has_run = stats && blank && run_program(backend, &source, output, error);
    free(stats);
    free(blank);
    if (!has_run)
        return SPF_COULD_NOT_RUN;
    if (is_centred(signal, output, (int)item.length, source.pad_value))
        return SPF_AGREES;
    explain_difference(backend, "padded batch", error);
    return SPF_DISAGREES;
}

SpfVerdict spf_self_check(SpfBackend *backend, SpfKernelError *error)
{
    const SpfCmvnOptions cmvn = {.norm_means = true, .cmn_window = 16, .min_cmn_window = 8};
    const SpfMaskOptions masks = {2, 2, 10, 4, 0};
    const double step = 1 / SPF_FULL_SCALE;
    const SpfMixOptions mix = {
        .gain = 0.7, .side_gain = 0.2, .side_format = SPF_F32, .end = SAMPLES - 100};
    Signal signal;
    make_signal(&signal);
    const Trial trials[] = {
        {"filter bank", spectral_plan(SPF_SPECTRAL_FBANK, RATE, error), 1e-3},
        {"PLP", spectral_plan(SPF_SPECTRAL_PLP, RATE, error), 1e-3},
        {"spectrogram", spectral_plan(SPF_SPECTRAL_LOG_POWER, RATE, error), 1e-3},
        {"resampler", spf_resample_plan(2 * RATE, RATE, error), 0.01 * step},
        {"tempo change", spf_tempo_plan(1.1, SPF_TEMPO_SPEECH, RATE, 1, error), 0.01 * step},
        {"gain", spf_gain_plan(0.7, 1, error), 0},
        {"delta kernel", spf_deltas_plan(COLUMNS, 2, 2, 0, error), 5e-5},
        {"splice", spf_splice_plan(COLUMNS, 2, 1, 1, error), 0},
        {"mask", spf_mask_plan(&masks, COLUMNS, ROWS, 1, 4, error), 0},
        {"statistics kernel", spf_stats_plan(COLUMNS, SPF_STATS_SQUARES, error), 0},
        {"peak kernel", spf_stats_plan(COLUMNS, SPF_STATS_PEAK, error), 0},
        {"normalisation", spf_affine_plan(COLUMNS, 3, -4, 0.3f, error), 0},
        {"sliding normalisation", spf_sliding_plan(&cmvn, COLUMNS, error), 5e-5},
        {"sum of squares", spf_moments_plan(true, error), 0},
        {"mixer", spf_mix_plan(&mix, 1, error), 0},
        {"crop", spf_crop_plan(0, SAMPLES + 100, SPF_CROP_REPEAT, 1, error), 0},
        {"convolution", spf_convolve_plan(signal.side, TAPS, 1, error), 0.05 * step},
        {"time warp", spf_warp_plan(COLUMNS, ROWS, 10, 1, error), 0},
    };
    const SpfVerdict verdict =
        judge_all(backend, trials, sizeof(trials) / sizeof(*trials), &signal, error);
    return verdict == SPF_AGREES ? judge_program(backend, &signal, error) : verdict;
}

SpfVerdict spf_self_check_cufft(SpfBackend *backend, SpfKernelError *error)
{
    Signal signal;
    make_signal(&signal);
    const Trial trials[] = {
        {"filter bank through cuFFT", spectral_plan(SPF_SPECTRAL_FBANK, RATE / 2, error), 1e-3},
        {"PLP through cuFFT", spectral_plan(SPF_SPECTRAL_PLP, RATE / 2, error), 1e-3},
        {"spectrogram through cuFFT", spectral_plan(SPF_SPECTRAL_LOG_POWER, RATE / 2, error), 1e-3},
        /* Its values reach 1e5. */
        {"raw FFT", spectral_plan(SPF_SPECTRAL_RAW_FFT, RATE / 2, error), 0.5},
    };
    return judge_all(backend, trials, sizeof(trials) / sizeof(*trials), &signal, error);
}
