#include "gst/operations/frontend.h"

#include "gst/formats/limits.h"
#include "gst/formats/lines.h"
#include "kernels/cmvn.h"
#include "kernels/resample.h"

static const SpfChoices windows = SPF_CHOICES(
    "SpfWindow", {SPF_WINDOW_POVEY, "Hann to the power of 0.85", "povey"},
    {SPF_WINDOW_HANNING, "Hann", "hanning"}, {SPF_WINDOW_HAMMING, "Hamming", "hamming"},
    {SPF_WINDOW_SINE, "Sine", "sine"}, {SPF_WINDOW_BLACKMAN, "Blackman", "blackman"},
    {SPF_WINDOW_RECTANGULAR, "None", "rectangular"},
    {SPF_WINDOW_PERIODIC_HANN, "Hann with the frame's length as its period", "periodic-hann"});
static const SpfChoices mel_styles =
    SPF_CHOICES("SpfMelStyle", {SPF_MEL_KALDI, "Kaldi's and HTK's scale, with peaks of 1", "kaldi"},
                {SPF_MEL_SLANEY, "Slaney's scale, with triangles of unit area", "slaney"});

#define SPF_SETTINGS SpfFrontEndSettings
const SpfOption spf_front_end_options[] = {
    {SPF_STRING("config", config), "A Kaldi conf file. It beats preset, and properties beat it",
     .free_on_resume = TRUE, .file = SPF_READS_FILE},
    {SPF_DOUBLE("sample-frequency", spectral.sample_frequency, 16000, 1, SPF_MAX_RATE),
     "The rate that features are computed at, in Hz"},
    {SPF_BOOL("allow-downsample", allow_downsample, TRUE), "Resample audio of a higher rate",
     .incidental = TRUE},
    {SPF_BOOL("allow-upsample", allow_upsample, FALSE), "Resample audio of a lower rate",
     .incidental = TRUE},
    {SPF_INT("channel", channel, 0, -1, SPF_MAX_CHANNELS - 1),
     "The channel to use, from 0; -1 means 0", .incidental = TRUE},
    {SPF_BOOL("downmix", downmix, FALSE), "Use the mean of all channels", .incidental = TRUE},
    {SPF_DOUBLE("min-duration", min_duration, 0, 0, 1e9),
     "Leave out utterances that are known to have fewer seconds", .incidental = TRUE},
    {SPF_DOUBLE("sample-scale", spectral.sample_scale, 32768, 1e-3, 65536),
     "The value of a full-scale sample: 32768 as in Kaldi, or 1"},
    {SPF_DOUBLE("frame-length", spectral.frame_length, 25, 0, 1e6), "Frame length in milliseconds"},
    {SPF_DOUBLE("frame-shift", spectral.frame_shift, 10, 0, 1e6), "Frame shift in milliseconds"},
    {SPF_BOOL("snip-edges", spectral.snip_edges, TRUE),
     "Only frames that fit in the audio; otherwise one for each shift, with mirrored ends"},
    {SPF_BOOL("center", spectral.center, FALSE),
     "Centre frame t on sample t times the shift, with reflected ends; beats snip-edges"},
    {SPF_DOUBLE("pad-duration", spectral.pad_duration, 0, 0, 3600),
     "Extend shorter audio with silence to this many seconds"},
    {SPF_DOUBLE("dither", spectral.dither, 1, 0, 32768),
     "Standard deviation of the added noise, in 16-bit steps; 0 for none", .incidental = TRUE},
    {SPF_INT64("seed", seed, 0), "Seed of the dither", .incidental = TRUE},
    {SPF_BOOL("remove-dc-offset", spectral.remove_dc_offset, TRUE), "Subtract each frame's mean"},
    {SPF_DOUBLE("preemphasis-coefficient", spectral.preemphasis_coefficient, 0.97, 0, 1),
     "Share of the previous sample to subtract"},
    {SPF_ENUM("window-type", spectral.window_type, SPF_WINDOW_POVEY), "The window",
     .choices = &windows},
    {SPF_DOUBLE("blackman-coeff", spectral.blackman_coeff, 0.42, -10, 10),
     "Constant of the Blackman window"},
    {SPF_BOOL("round-to-power-of-two", spectral.round_to_power_of_two, TRUE),
     "Pad each frame to a power of two for the FFT"},
    {SPF_INT("num-mel-bins", spectral.num_mel_bins, 23, 3, 4096), "Number of mel filters"},
    {SPF_ENUM("mel-style", spectral.mel_style, SPF_MEL_KALDI),
     "The mel scale and the filters' height", .choices = &mel_styles},
    {SPF_DOUBLE("low-freq", spectral.low_freq, 20, 0, SPF_MAX_RATE),
     "Lower edge of the filters, in Hz"},
    {SPF_DOUBLE("high-freq", spectral.high_freq, 0, -SPF_MAX_RATE, SPF_MAX_RATE),
     "Upper edge of the filters, in Hz; 0 or less counts from the Nyquist frequency"},
    {SPF_DOUBLE("vtln-warp", spectral.vtln_warp, 1, 0.1, 10), "Vocal tract length warp factor",
     .incidental = TRUE},
    {SPF_STRING("vtln-map", vtln_map), "File of warp factors, by utterance or else by speaker",
     .free_on_resume = TRUE, .file = SPF_READS_FILE},
    {SPF_DOUBLE("vtln-low", spectral.vtln_low, 100, 0, SPF_MAX_RATE),
     "Lower knee of the warp, in Hz"},
    {SPF_DOUBLE("vtln-high", spectral.vtln_high, -500, -SPF_MAX_RATE, SPF_MAX_RATE),
     "Upper knee of the warp, in Hz; below 0 counts from the Nyquist frequency"},
    {SPF_BOOL("raw-energy", spectral.raw_energy, TRUE),
     "Take the energy before pre-emphasis and the window"},
    {SPF_DOUBLE("energy-floor", spectral.energy_floor, 0, 0, 1e30),
     "Least energy, before the logarithm"},
    {SPF_BOOL("htk-compat", spectral.htk_compat, FALSE), "Put the energy or C0 last, as HTK does"},
    {SPF_BOOL("subtract-mean", subtract_mean, FALSE),
     "Subtract each column's mean over the utterance"},
    {0},
};

/* Options of Kaldi's programs that change nothing in their features. */
const char *const spf_front_end_ignored[] = {
    "config",  "debug-mel", "max-feature-vectors", "output-format=kaldi", "print-args",
    "verbose", NULL};

/* The key's factor is the warp. */
static SpfPlan *make_spectral_plan(gconstpointer settings, SpfPlanKey key, SpfKernelError *error)
{
    SpfSpectralOptions options = ((const SpfFrontEndSettings *)settings)->spectral;
    options.vtln_warp = key.factor;
    return spf_spectral_plan(&options, error);
}

static gboolean read_warps(SpfFrontEndSettings *settings, GError **error)
{
    if (!(settings->warps = spf_read_number_table(settings->vtln_map, error)))
        return spf_rethrow(error, "vtln-map: ");

    GHashTableIter iterator;
    gpointer key, warp;
    guint digest = 0;
    g_hash_table_iter_init(&iterator, settings->warps);
    while (g_hash_table_iter_next(&iterator, &key, &warp)) {
        if (*(double *)warp < 0.1 || *(double *)warp > 10)
            return spf_throw(error, SPF_ERROR_SETTINGS,
                             "vtln-map: the factor of %s must be 0.1 to 10", (char *)key);
        digest += (2 * g_str_hash(key) + 1) * (guint)(*(double *)warp * 1e8);
    }
    g_autofree char *text = g_strdup_printf("%08x", digest);
    spf_settings_note(settings, "vtln-map-digest", text);
    return TRUE;
}

/* Kaldi truncates in single precision, so 300 * 1000 / 22050 ms at 22050 Hz is 299 samples. */
static char *warn_of_truncation(const char *name, double milliseconds, double rate, int samples)
{
    const double wanted = milliseconds * rate / 1000;
    if (wanted - samples < 0.999)
        return NULL;
    return g_strdup_printf(
        "%s=%.9g ms is truncated to %d samples, as in Kaldi; for %d, set %s=%.7g", name,
        milliseconds, samples, samples + 1, name, (samples + 1.5) * 1000 / rate);
}

static char *check_framing(const SpfFrontEndSettings *settings)
{
    const SpfSpectralOptions *options = &settings->spectral;
    const SpfSpectralPlan *plan = (const SpfSpectralPlan *)spf_plan_of(settings->plan);
    const double rate = options->sample_frequency;
    char *warning =
        warn_of_truncation("frame-shift", options->frame_shift, rate, plan->frame_shift);
    if (warning)
        return warning;
    return warn_of_truncation("frame-length", options->frame_length, rate, plan->frame_length);
}

gboolean spf_front_end_finish(gpointer data, GError **error)
{
    SpfFrontEndSettings *settings = data;
    SpfSpectralOptions *spectral = &settings->spectral;
    if (spectral->sample_frequency != floor(spectral->sample_frequency))
        return spf_throw(error, SPF_ERROR_SETTINGS,
                         "sample-frequency must be a whole number of Hz");
    if (settings->downmix && settings->channel > 0)
        return spf_throw(error, SPF_ERROR_SETTINGS, "downmix and channel exclude each other");
    if (spectral->num_ceps) {
        spectral->use_power = spectral->use_log_fbank = TRUE;
        spectral->log_floor = SPF_EPSILON;
        settings->output_scale = 1;
    }
    settings->resamplers = spf_plan_cache_new();
    settings->warped_plans = spf_plan_cache_new();
    SpfKernelError cause;
    settings->plan = spf_plan_share(spf_spectral_plan(spectral, &cause), &cause, error);
    if (!settings->plan)
        return FALSE;
    settings->warning = check_framing(settings);
    return settings->vtln_map ? read_warps(settings, error) : TRUE;
}

void spf_front_end_clear(gpointer data)
{
    SpfFrontEndSettings *settings = data;
    g_clear_pointer(&settings->plan, g_bytes_unref);
    g_clear_pointer(&settings->warning, g_free);
    g_clear_pointer(&settings->warps, g_hash_table_unref);
    g_clear_pointer(&settings->resamplers, spf_plan_cache_free);
    g_clear_pointer(&settings->warped_plans, spf_plan_cache_free);
}

int spf_front_end_rate(gconstpointer data)
{
    return (int)((const SpfFrontEndSettings *)data)->spectral.sample_frequency;
}

gboolean spf_front_end_output_format(gconstpointer data, const SpfFormat *input, SpfFormat *output,
                                     GError **error)
{
    const SpfFrontEndSettings *settings = data;
    const SpfSpectralPlan *plan = (const SpfSpectralPlan *)spf_plan_of(settings->plan);
    *output = spf_feature_format(plan->base.output_dim, spf_front_end_rate(settings),
                                 plan->frame_shift, plan->num_ceps ? "mfcc" : "fbank");
    return TRUE;
}

static SpfPlan *make_resampler(gconstpointer settings, SpfPlanKey key, SpfKernelError *error)
{
    return spf_resample_plan(key.rate, spf_front_end_rate(settings), error);
}

static gboolean add_resampler(SpfRequest *request, GError **error)
{
    const SpfFrontEndSettings *settings = request->settings;
    const int rate = request->input->rate_n, wanted = spf_front_end_rate(settings);
    if (rate == wanted)
        return TRUE;
    if (!(rate > wanted ? settings->allow_downsample : settings->allow_upsample))
        return spf_throw(error, SPF_ERROR_FORMAT,
                         "the audio is %d Hz, but the features need %d; set sample-frequency=%d or "
                         "allow-%ssample=true",
                         rate, wanted, rate, rate > wanted ? "down" : "up");

    SpfKernelError cause;
    g_autoptr(SpfSharedPlan) plan = spf_plan_cache_get(
        settings->resamplers, (SpfPlanKey){.rate = rate}, make_resampler, settings, &cause);
    if (!plan)
        return spf_throw_kernel(error, SPF_ERROR_FORMAT, &cause);
    spf_request_log(request, "resampled from %d to %d Hz", rate, wanted);
    spf_pass_add(request->pass, plan);
    return TRUE;
}

static gboolean add_spectral(SpfRequest *request, GError **error)
{
    const SpfFrontEndSettings *settings = request->settings;
    const SpfUtterance *utterance = request->utterance;
    if (!settings->warps) {
        spf_pass_add(request->pass, settings->plan);
        return TRUE;
    }

    const double *warp =
        utterance->key ? g_hash_table_lookup(settings->warps, utterance->key) : NULL;
    if (!warp)
        warp = g_hash_table_lookup(settings->warps, spf_utterance_speaker(utterance));
    if (!warp)
        return spf_throw(error, SPF_ERROR_FORMAT, "vtln-map has no factor for it or its speaker");

    SpfKernelError cause;
    g_autoptr(SpfSharedPlan) plan =
        spf_plan_cache_get(settings->warped_plans, (SpfPlanKey){.factor = *warp},
                           make_spectral_plan, settings, &cause);
    if (!plan)
        return spf_throw_kernel(error, SPF_ERROR_SETTINGS, &cause);
    spf_request_log(request, "a warp of %g", *warp);
    spf_pass_add(request->pass, plan);
    return TRUE;
}

/* By how much the augmenters before it have sped an utterance up. */
static double drawn_factor(const SpfUtterance *utterance)
{
    double tempo = 1, speed = 1;
    if (utterance->attributes) {
        gst_structure_get_double(utterance->attributes, "tempo", &tempo);
        gst_structure_get_double(utterance->attributes, "speed", &speed);
    }
    return tempo * speed;
}

/* `samples` are those that the spectral stage gets, or -1. */
static void note_padding(SpfRequest *request, gint64 samples)
{
    const SpfFrontEndSettings *settings = request->settings;
    const SpfSpectralPlan *plan = (const SpfSpectralPlan *)spf_plan_of(settings->plan);
    if (!plan->pad_length || samples < 0)
        return;
    if (samples < plan->pad_length)
        spf_pass_set_true_length(request->pass,
                                 MAX(spf_spectral_unpadded_length(plan, samples), 1));
    else if ((double)samples * drawn_factor(request->utterance) < (double)plan->pad_length)
        spf_pass_warn(request->pass,
                      g_strdup_printf("augmentation has made an utterance longer than "
                                      "pad-duration=%g, and it is not cut; leave out longer ones "
                                      "with a lower max-duration, or with a loader's max_length",
                                      settings->spectral.pad_duration));
}

static SpfPlan *derive_range(SpfWholeInput *input, SpfKernelError *error)
{
    const SpfFrontEndSettings *settings = input->settings;
    const float peak = (float)input->stats[spf_stats_count(input->dim)];
    return spf_affine_plan(input->dim, peak - (float)settings->dynamic_range,
                           (float)settings->output_offset, (float)settings->output_scale, error);
}

static SpfPlan *derive_mean(SpfWholeInput *input, SpfKernelError *error)
{
    return spf_cmvn_plan(&(SpfCmvnOptions){.norm_means = TRUE}, input->dim, input->stats, &(int){0},
                         error);
}

static gboolean add_whole_stage(SpfRequest *request, SpfDeriveFunc derive, const char *reason,
                                GError **error)
{
    const SpfFrontEndSettings *settings = request->settings;
    const int dim = spf_plan_of(settings->plan)->output_dim;
    SpfKernelError cause;
    if (!spf_pass_take(request->pass, spf_stats_plan(dim, derive == derive_range, &cause), &cause,
                       error))
        return FALSE;
    spf_pass_add_derived(request->pass, derive, settings, SPF_DEFAULT_BACKLOG_BYTES);
    request->needs_whole = reason;
    return TRUE;
}

gboolean spf_front_end_prepare(SpfRequest *request, GError **error)
{
    const SpfFrontEndSettings *settings = request->settings;
    const gint64 length = spf_utterance_length_in(request->utterance, request->input);
    const int channels = request->input->pcm.channels;
    SpfKernelError cause;

    if (settings->channel >= channels)
        return spf_throw(error, SPF_ERROR_FORMAT, "the audio has no channel %d, only 0 to %d",
                         settings->channel, channels - 1);
    if (length >= 0 && spf_format_seconds(request->input, length) < settings->min_duration)
        return spf_throw(error, SPF_ERROR_LEFT_OUT, "%g s is shorter than min-duration",
                         spf_format_seconds(request->input, length));
    spf_pass_set_channel(request->pass,
                         settings->downmix ? SPF_DOWNMIX : MAX(settings->channel, 0));
    if (!add_resampler(request, error))
        return FALSE;
    const gint64 samples = spf_pass_length(request->pass);
    if (!add_spectral(request, error))
        return FALSE;
    note_padding(request, samples);
    if (settings->warning)
        spf_pass_warn(request->pass, g_strdup(settings->warning));

    if (settings->dynamic_range > 0) {
        if (!add_whole_stage(request, derive_range, "dynamic-range, as in the whisper preset,",
                             error))
            return FALSE;
    } else if (settings->output_offset != 0 || settings->output_scale != 1) {
        SpfPlan *affine =
            spf_affine_plan(spf_plan_of(settings->plan)->output_dim, -INFINITY,
                            (float)settings->output_offset, (float)settings->output_scale, &cause);
        if (!spf_pass_take(request->pass, affine, &cause, error))
            return FALSE;
    }
    return !settings->subtract_mean ||
           add_whole_stage(request, derive_mean, "subtract-mean", error);
}
