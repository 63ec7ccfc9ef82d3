#include "gst/operations/frontend.h"

#include "gst/formats/lines.h"

static const SpfSpectralPlan *plan_of(const SpfFrontEndSettings *settings)
{
    return (const SpfSpectralPlan *)spf_plan_of(settings->plan);
}

/* In samples. */
static gint64 pad_length(const SpfFrontEndSettings *settings)
{
    return llround(settings->spectral.pad_duration * settings->spectral.sample_frequency);
}

/* The key's factor is the warp. */
static SpfPlan *make_spectral_plan(gconstpointer data, SpfPlanKey key, SpfKernelError *error)
{
    const SpfFrontEndSettings *settings = data;
    SpfSpectralOptions options = settings->spectral;
    options.vtln_warp = key.factor;
    if (settings->post.pad_with == SPF_PAD_ZEROS)
        options.pad_duration = 0;
    return spf_spectral_plan(&options, error);
}

static gboolean is_warp(double factor)
{
    return factor >= 0.1 && factor <= 10;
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
        if (!is_warp(*(double *)warp))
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
    const SpfSpectralPlan *plan = plan_of(settings);
    const double rate = options->sample_frequency;
    char *warning = NULL;
    if (!options->frame_shift_samples)
        warning = warn_of_truncation("frame-shift", options->frame_shift, rate, plan->frame_shift);
    if (!warning && !options->frame_length_samples)
        warning =
            warn_of_truncation("frame-length", options->frame_length, rate, plan->frame_length);
    return warning;
}

static const char *find_conflict(const SpfFrontEndSettings *settings)
{
    const SpfSpectralOptions *spectral = &settings->spectral;
    if (spectral->sample_frequency != floor(spectral->sample_frequency))
        return "sample-frequency must be a whole number of Hz";
    if (settings->post.cmvn.norm_vars && !settings->post.cmvn.norm_means)
        return "norm-vars needs subtract-mean; for no normalisation, set norm-vars=false too";
    if (spectral->cut_duration > 0 && spectral->cut_duration < spectral->pad_duration)
        return "cut-duration must not be less than pad-duration";
    if (settings->pitch.enabled && (spectral->pad_duration > 0 || spectral->cut_duration > 0 ||
                                    settings->post.num_frames || settings->post.stack_frames > 1))
        return "add-pitch excludes pad-duration, cut-duration, num-frames and stack-frames";
    return NULL;
}

gboolean spf_front_end_finish(SpfFrontEndSettings *settings, SpfSpectralOutput output,
                              GError **error)
{
    SpfSpectralOptions *spectral = &settings->spectral;
    SpfPostprocess *post = &settings->post;
    const char *conflict = find_conflict(settings);
    if (conflict)
        return spf_throw(error, SPF_ERROR_SETTINGS, "%s", conflict);
    spectral->output = output;
    /* These are options of fbank alone. */
    if (output != SPF_SPECTRAL_FBANK) {
        spectral->use_power = spectral->use_log_fbank = TRUE;
        spectral->log_floor = SPF_EPSILON;
        post->output_scale = post->stack_frames = 1;
    }
    if (!spf_mono_finish(&settings->mono, error))
        return FALSE;
    settings->warped_plans = spf_plan_cache_new();
    SpfKernelError cause;
    SpfPlan *plan =
        make_spectral_plan(settings, (SpfPlanKey){.factor = spectral->vtln_warp}, &cause);
    settings->plan = spf_plan_share(plan, &cause, error);
    if (!settings->plan)
        return FALSE;
    if (!plan->geometry->length(plan, SPF_OPEN_ENDED))
        return spf_throw(error, SPF_ERROR_SETTINGS, "cut-duration=%g is too short for one frame",
                         spectral->cut_duration);
    post->dim = plan->output_dim;
    settings->warning = check_framing(settings);
    SpfFormat frames;
    spf_front_end_output_format(settings, NULL, &frames, NULL);
    if (!spf_add_pitch_finish(&settings->pitch, settings, spf_front_end_rate(settings), &frames,
                              error))
        return FALSE;
    return settings->vtln_map ? read_warps(settings, error) : TRUE;
}

void spf_front_end_clear(gpointer data)
{
    SpfFrontEndSettings *settings = data;
    g_clear_pointer(&settings->plan, g_bytes_unref);
    g_clear_pointer(&settings->warning, g_free);
    g_clear_pointer(&settings->warps, g_hash_table_unref);
    spf_add_pitch_clear(&settings->pitch);
    spf_mono_clear(&settings->mono);
    g_clear_pointer(&settings->warped_plans, spf_plan_cache_free);
}

/* Where its padding begins is told with the utterance, before any frame. So one that pads asks for
 * the length, unless that would hold back frames that can stream. */
void spf_front_end_get_traits(gconstpointer data, SpfTraits *traits)
{
    const SpfFrontEndSettings *settings = data;
    const SpfPostprocess *post = &settings->post;
    const gboolean pads = settings->spectral.pad_duration > 0 || post->stack_frames > 1 ||
                          post->pad_with == SPF_PAD_ZEROS;
    const gboolean waits = post->dynamic_range > 0 || post->cmvn.norm_means;
    traits->needs_length = post->num_frames > 0 || (pads && waits);
    traits->spectral = spf_plan_of(settings->plan);
    if (settings->pitch.enabled)
        traits->cpu_only = "add-pitch";
}

int spf_front_end_rate(gconstpointer data)
{
    return (int)((const SpfFrontEndSettings *)data)->spectral.sample_frequency;
}

/* For the caps. */
static const char *const kinds[] = {
    [SPF_SPECTRAL_FBANK] = "fbank", [SPF_SPECTRAL_MFCC] = "mfcc",
    [SPF_SPECTRAL_PLP] = "plp",     [SPF_SPECTRAL_LOG_POWER] = "spectrogram",
    [SPF_SPECTRAL_RAW_FFT] = "fft",
};

gboolean spf_front_end_output_format(gconstpointer data, const SpfFormat *input, SpfFormat *output,
                                     GError **error)
{
    const SpfFrontEndSettings *settings = data;
    const SpfSpectralPlan *plan = plan_of(settings);
    const int stacked = settings->post.stack_frames;
    *output = spf_feature_format(plan->base.output_dim * stacked + settings->pitch.dim,
                                 spf_front_end_rate(settings), (gint64)plan->frame_shift * stacked,
                                 kinds[plan->output]);
    return TRUE;
}

static SpfColumn describe_column(const SpfFrontEndSettings *settings, int column)
{
    const SpfSpectralPlan *plan = plan_of(settings);
    const SpfSpectralOptions *options = &settings->spectral;
    /* C0 is a log energy too. */
    const int c0 = options->htk_compat ? plan->num_ceps - 1 : 0;
    if (column == plan->energy_column || (plan->num_ceps && column == c0))
        return (SpfColumn){.kind = SPF_COLUMN_ENERGY};
    if (plan->output == SPF_SPECTRAL_FBANK)
        return (SpfColumn){.hertz = spf_mel_centre(options, column - plan->first_column)};
    if (plan->output == SPF_SPECTRAL_LOG_POWER)
        return (SpfColumn){.hertz = column * options->sample_frequency / plan->fft_size};
    return (SpfColumn){0};
}

void spf_front_end_describe_columns(gconstpointer data, SpfColumns *columns)
{
    const SpfFrontEndSettings *settings = data;
    for (int i = 0; i < plan_of(settings)->base.output_dim; i++) {
        const SpfColumn column = describe_column(settings, i);
        g_array_append_val(columns, column);
    }
    spf_columns_repeat(columns, settings->post.stack_frames, FALSE);
    spf_columns_add_pitch(columns, settings->pitch.dim);
}

/* The factor that vtln-map or vtln-warp gives this utterance. */
static gboolean warp_from_settings(const SpfRequest *request, double *warp, GError **error)
{
    const SpfFrontEndSettings *settings = request->settings;
    const SpfUtterance *utterance = request->utterance;
    *warp = settings->spectral.vtln_warp;
    if (!settings->warps)
        return TRUE;

    const double *listed =
        utterance->key ? g_hash_table_lookup(settings->warps, utterance->key) : NULL;
    if (!listed)
        listed = g_hash_table_lookup(settings->warps, spf_utterance_speaker(utterance));
    if (!listed)
        return spf_throw(error, SPF_ERROR_FORMAT, "vtln-map has no factor for it or its speaker");
    *warp = *listed;
    return TRUE;
}

/* An utterance may bring its own factor, as the attribute "vtln-warp". A setting that says
 * otherwise is an error, because either could be the one that is meant. */
static gboolean find_warp(const SpfRequest *request, double *warp, GError **error)
{
    const SpfFrontEndSettings *settings = request->settings;
    const GstStructure *attributes = request->utterance->attributes;
    double own;
    if (!warp_from_settings(request, warp, error))
        return FALSE;
    if (!plan_of(settings)->num_bins || !attributes ||
        !gst_structure_get_double(attributes, "vtln-warp", &own))
        return TRUE;

    if (!is_warp(own))
        return spf_throw(error, SPF_ERROR_FORMAT, "its warp factor, %g, must be 0.1 to 10", own);
    if (own != *warp && (settings->warps || spf_settings_given(settings, "vtln-warp"))) {
        const char *option = settings->warps ? "vtln-map" : "vtln-warp";
        return spf_throw(error, SPF_ERROR_SETTINGS,
                         "it comes with a warp factor of %g, but %s gives %g; leave out %s, or "
                         "the corpus's factors",
                         own, option, *warp, option);
    }
    *warp = own;
    return TRUE;
}

/* A new reference to the plan with this utterance's warp. */
static SpfSharedPlan *find_plan(SpfRequest *request, GError **error)
{
    const SpfFrontEndSettings *settings = request->settings;
    double warp;
    if (!find_warp(request, &warp, error))
        return NULL;
    if (!settings->warps && warp == settings->spectral.vtln_warp)
        return g_bytes_ref(settings->plan);

    SpfKernelError cause;
    SpfSharedPlan *plan = spf_plan_cache_get(settings->warped_plans, (SpfPlanKey){.factor = warp},
                                             make_spectral_plan, settings, &cause);
    if (plan)
        spf_request_log(request, "a warp of %g", warp);
    else
        (void)spf_throw_kernel(error, SPF_ERROR_SETTINGS, &cause);
    return plan;
}

static gboolean add_spectral(SpfRequest *request, GError **error)
{
    const SpfFrontEndSettings *settings = request->settings;
    const gint64 true_samples = spf_pass_true_length(request->pass);
    g_autoptr(SpfSharedPlan) shared = find_plan(request, error);
    if (!shared)
        return FALSE;
    if (settings->post.pad_with == SPF_PAD_SILENCE || true_samples < 0) {
        spf_pass_add(request->pass, shared);
        return TRUE;
    }
    /* Audio that comes padded gives the frames that it would give without. */
    SpfKernelError cause;
    const SpfSpectralPlan *plan = (const SpfSpectralPlan *)spf_plan_of(shared);
    return spf_pass_take(request->pass, spf_spectral_cut_plan(plan, true_samples, &cause), &cause,
                         error);
}

/* The frames of this many samples, or of pad-duration if that is more. `samples` may be -1. */
static gint64 padded_frames(const SpfFrontEndSettings *settings, gint64 samples)
{
    const SpfPlan *plan = spf_plan_of(settings->plan);
    return plan->geometry->length(plan, MAX(samples, pad_length(settings)));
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

/* `samples` are those that the spectral stage gets, and `true_samples` those of them that are not
 * padding, if any are. Either may be -1. */
static void note_padding(SpfRequest *request, gint64 samples, gint64 true_samples)
{
    const SpfFrontEndSettings *settings = request->settings;
    const SpfSpectralPlan *plan = plan_of(settings);
    if (true_samples < 0 && samples < plan->pad_length)
        true_samples = samples;
    if (true_samples >= 0)
        spf_pass_set_true_length(request->pass,
                                 MAX(spf_spectral_unpadded_length(plan, true_samples), 1));

    const gint64 wanted = pad_length(settings);
    if (samples >= wanted && settings->spectral.cut_duration == 0 &&
        (double)samples * drawn_factor(request->utterance) < (double)wanted)
        spf_pass_warn(request->pass,
                      g_strdup_printf("augmentation has made an utterance longer than "
                                      "pad-duration=%g, and it is not cut; set cut-duration, or "
                                      "leave out longer ones with a lower max-duration, or with "
                                      "a loader's max_length",
                                      settings->spectral.pad_duration));
}

/* A live stream would fall silent for ever at the cut. */
static gboolean check_live(const SpfFrontEndSettings *settings, GError **error)
{
    if (!settings->post.num_frames && settings->spectral.cut_duration == 0)
        return TRUE;
    return spf_throw(error, SPF_ERROR_SETTINGS,
                     "%s gives each utterance an end, so it cannot work on live input; set it to "
                     "0, or in a pipeline put endpointer first",
                     settings->post.num_frames ? "num-frames, as in the ast preset,"
                                               : "cut-duration");
}

gboolean spf_front_end_prepare(SpfRequest *request, GError **error)
{
    const SpfFrontEndSettings *settings = request->settings;
    const gint64 length = spf_utterance_length_in(request->utterance, request->input);

    if (request->live && length < 0 && !check_live(settings, error))
        return FALSE;
    if (length >= 0 && spf_format_seconds(request->input, length) < settings->min_duration)
        return spf_throw(error, SPF_ERROR_LEFT_OUT, "%g s is shorter than min-duration",
                         spf_format_seconds(request->input, length));
    if (!spf_audio_add_mono(request, &settings->mono, spf_front_end_rate(settings), error))
        return FALSE;
    const gint64 samples = spf_pass_length(request->pass);
    const gint64 true_samples = spf_pass_true_length(request->pass);
    SpfPass *pitch = spf_add_pitch_branch(&settings->pitch, request);
    if (!add_spectral(request, error))
        return FALSE;
    note_padding(request, samples, true_samples);
    if (settings->warning)
        spf_pass_warn(request->pass, g_strdup(settings->warning));
    const gint64 least =
        settings->post.pad_with == SPF_PAD_ZEROS ? padded_frames(settings, samples) : 0;
    return spf_postprocess_prepare(&settings->post, request, least, error) &&
           spf_add_pitch_join(&settings->pitch, request, pitch, error);
}
