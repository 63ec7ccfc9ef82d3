/* noise-augment adds clips from a second corpus to each utterance, at a drawn signal-to-noise
 * ratio. It does not clip.
 *
 *   gst-launch-1.0 corpussrc location=data/train ! noise-augment location=musan ! fbank ! fakesink
 *
 * It warns once if a clip is silent, or slow to read. */
#include "gst/operations/audio.h"
#include "gst/operations/clips.h"
#include "gst/operations/derive.h"
#include "gst/operations/noisetrack.h"
#include "kernels/mix.h"
#include "kernels/random.h"

typedef struct {
    SpfClipSettings clips;
    double snr, min_snr, max_snr;
    int min_clips, max_clips;
} Settings;

#define SPF_SETTINGS Settings
static const SpfOption options[] = {
    {SPF_DOUBLE("min-snr", min_snr, 10, -100, 100), "Least signal-to-noise ratio to draw, in dB",
     .live = TRUE},
    {SPF_DOUBLE("max-snr", max_snr, 20, -100, 100), "Greatest signal-to-noise ratio to draw, in dB",
     .live = TRUE},
    {SPF_DOUBLE("snr", snr, 15, -100, 100),
     "If set, a fixed signal-to-noise ratio in dB, in place of min-snr and max-snr", .live = TRUE},
    {SPF_INT("min-clips", min_clips, 1, 1, SPF_MAX_TRACK_CLIPS), "Fewest clips to add at once",
     .live = TRUE},
    {SPF_INT("max-clips", max_clips, 1, 1, SPF_MAX_TRACK_CLIPS),
     "Most clips to add at once. If unset, it equals min-clips", .live = TRUE},
    {0},
};

static gboolean finish_settings(gpointer data, GError **error)
{
    Settings *settings = data;
    if (spf_settings_given(settings, "snr")) {
        if (spf_settings_given(settings, "min-snr") || spf_settings_given(settings, "max-snr"))
            return spf_throw(error, SPF_ERROR_SETTINGS,
                             "snr and min-snr with max-snr are alternatives; set only one");
        settings->min_snr = settings->max_snr = settings->snr;
    }
    if (!spf_settings_given(settings, "max-clips"))
        settings->max_clips = settings->min_clips;
    if (settings->min_snr > settings->max_snr)
        return spf_throw(error, SPF_ERROR_SETTINGS, "min-snr=%g exceeds max-snr=%g",
                         settings->min_snr, settings->max_snr);
    if (settings->min_clips > settings->max_clips)
        return spf_throw(error, SPF_ERROR_SETTINGS, "min-clips=%d exceeds max-clips=%d",
                         settings->min_clips, settings->max_clips);
    settings->clips.options.gives_integers = TRUE;
    return spf_clips_finish(settings, error);
}

static void note_draws(SpfRequest *request, const SpfNoiseTrack *track, double snr)
{
    g_autoptr(GString) keys = g_string_new(NULL), starts = g_string_new(NULL);
    for (int i = 0; i < track->count; i++) {
        char seconds[G_ASCII_DTOSTR_BUF_SIZE];
        g_ascii_formatd(seconds, sizeof(seconds), "%.7f", (double)track->starts[i] / track->rate);
        g_string_append_printf(keys, "%s%s", i ? " " : "",
                               spf_bank_key(track->bank, track->clips[i]));
        g_string_append_printf(starts, "%s%s", i ? " " : "", seconds);
    }
    g_autofree char *valid_keys = g_utf8_make_valid(keys->str, -1);
    spf_request_log(request, "%s from %s s at %g dB", valid_keys, starts->str, snr);
    gst_structure_set(spf_utterance_edit_attributes(request->utterance), "noise-snr", G_TYPE_DOUBLE,
                      snr, "noise-clips", G_TYPE_STRING, valid_keys, "noise-starts", G_TYPE_STRING,
                      starts->str, NULL);
}

static void warn_of_clips(SpfPass *pass, const SpfNoiseTrack *track)
{
    if (track->silent)
        spf_pass_warn(pass, g_strdup_printf("the noise clip %s is silent in the part that was "
                                            "drawn; such clips add nothing",
                                            track->silent));
    if (track->wasteful)
        spf_pass_warn(pass, g_strdup_printf("a whole recording was decoded for a part of the noise "
                                            "clip %s; if that is too slow, convert the bank to WAV "
                                            "or 16-bit FLAC",
                                            track->wasteful));
}

/* The data is the mix for speech of power 1. */
static SpfPlan *derive_mix(SpfWholeInput *input, SpfKernelError *error)
{
    SpfMixOptions mix = *(const SpfMixOptions *)input->data;
    mix.end = input->true_rows;
    const SpfDerivation noise = {.rule = SPF_DERIVE_NOISE, .amount = mix.side_gain};
    return spf_derive_numbers(input, spf_mix_plan(&mix, input->dim, error), noise);
}

static gboolean add_stages(SpfRequest *request, GError **error)
{
    const Settings *settings = request->settings;
    SpfPass *pass = request->pass;
    const double snr = settings->min_snr + spf_random_uniform(request->seed, 1) *
                                               (settings->max_snr - settings->min_snr);
    const int counts = settings->max_clips - settings->min_clips + 1;
    const int count = settings->min_clips + (int)(spf_random_uniform(request->seed, 2) * counts);
    const gint64 length =
        spf_pass_true_length(pass) >= 0 ? spf_pass_true_length(pass) : spf_pass_length(pass);

    g_auto(SpfNoiseTrack) track;
    spf_noise_track_draw(&track, settings->clips.bank, request->input->rate_n, count,
                         spf_random_mix(request->seed, 3));
    if (!spf_noise_track_read(&track, MAX(length, 1), error))
        return spf_rethrow(error, "its noise: ");
    note_draws(request, &track, snr);
    warn_of_clips(pass, &track);
    if (track.power == 0)
        return spf_pass_add_floats(request->pass, error);

    if (!spf_audio_add_moments(request, FALSE, error))
        return FALSE;
    const SpfMixOptions mix = {.gain = 1,
                               .side_gain = sqrt(pow(10, -snr / 10) / track.power),
                               .side_format = track.format};
    spf_pass_add_derived(pass, derive_mix, settings, SPF_DEFAULT_BACKLOG_BYTES);
    spf_pass_set_derive_data(pass, g_memdup2(&mix, sizeof(mix)), g_free);
    spf_pass_set_side_input(pass, track.samples);
    return TRUE;
}

static gboolean prepare(SpfRequest *request, GError **error)
{
    return spf_clips_prepare(request, add_stages, error);
}

const SpfOperation spf_noise_augment_operation = {
    .options = {.name = "noise-augment",
                .size = sizeof(Settings),
                .tables = {spf_clip_options, options, spf_gap_options, spf_compute_options},
                .finish = finish_settings,
                .clear = spf_clips_clear},
    .title = "Noise augmentation",
    .description = "Adds noise to utterances, from a corpus of noise clips",
    .input = SPF_AUDIO,
    .output = SPF_AUDIO,
    .augments = TRUE,
    .output_format = spf_keep_format,
    .prepare = prepare,
    .get_traits = spf_clips_get_traits,
    .check_change = spf_clips_check_change,
};
