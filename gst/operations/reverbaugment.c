/* reverb-augment convolves each utterance with a room response that it draws from a second corpus.
 * The response's peak is put at time 0, and the utterance keeps its length and its power.
 *
 *   gst-launch-1.0 corpussrc location=data/train ! reverb-augment location=rirs ! fbank ! fakesink
 *
 * It warns once if a response is silent. */
#include "gst/operations/audio.h"
#include "gst/operations/clips.h"
#include "gst/operations/derive.h"
#include "kernels/convolve.h"
#include "kernels/mix.h"
#include "kernels/random.h"

static GBytes *read_response(SpfBank *bank, guint number, int rate, GError **error)
{
    g_auto(SpfBankClip) clip;
    if (!spf_bank_clip_open(&clip, bank, number, rate, error))
        return NULL;
    if (clip.length == 0)
        return g_bytes_new(NULL, 0);
    if (clip.length > SPF_MAX_RESPONSE) {
        g_set_error(error, SPF_ERROR, SPF_ERROR_FORMAT,
                    "clip %s lasts %.1f s, but at %d Hz a response may last at most %.1f s",
                    spf_bank_key(bank, number), (double)clip.length / rate, rate,
                    (double)SPF_MAX_RESPONSE / rate);
        return NULL;
    }
    gpointer samples;
    g_autoptr(GBytes) response = spf_clips_allocate(sizeof(float) * clip.length, &samples, error);
    if (!response || !spf_bank_clip_read(&clip, 0, clip.length, samples, error))
        return NULL;
    return g_steal_pointer(&response);
}

static gboolean is_silent(const float *samples, int count)
{
    for (int i = 0; i < count; i++)
        if (samples[i] != 0)
            return FALSE;
    return TRUE;
}

/* The data is the moments of the dry utterance. */
static SpfPlan *derive_level(SpfWholeInput *input, SpfKernelError *error)
{
    const SpfMixOptions mix = {.gain = 1, .end = input->true_rows};
    const SpfDerivation level = {.rule = SPF_DERIVE_LEVEL, .reference = input->data};
    return spf_derive_numbers(input, spf_mix_plan(&mix, input->dim, error), level);
}

static gboolean add_stages(SpfRequest *request, GError **error)
{
    const SpfClipSettings *settings = request->settings;
    SpfPass *pass = request->pass;
    const guint number =
        (guint)(spf_random_uniform(request->seed, 1) * spf_bank_count(settings->bank));
    g_autofree char *key = g_utf8_make_valid(spf_bank_key(settings->bank, number), -1);
    g_autoptr(GBytes) response =
        read_response(settings->bank, number, request->input->rate_n, error);
    if (!response)
        return spf_rethrow(error, "its room response: ");

    const float *samples = g_bytes_get_data(response, NULL);
    const int taps = (int)(g_bytes_get_size(response) / sizeof(float));
    if (is_silent(samples, taps)) {
        spf_pass_warn(pass, g_strdup_printf("the room response %s is silent; utterances that draw "
                                            "such a one stay as they are",
                                            key));
        return spf_pass_add_floats(request->pass, error);
    }
    spf_request_log(request, "the response %s", key);
    gst_structure_set(spf_utterance_edit_attributes(request->utterance), "reverb-clip",
                      G_TYPE_STRING, key, NULL);

    SpfKernelError cause;
    const int channels = request->input->pcm.channels;
    const SpfMoments *dry = spf_audio_add_moments(request, FALSE, error);
    if (!dry ||
        !spf_pass_take(pass, spf_convolve_plan(samples, taps, channels, &cause), &cause, error))
        return FALSE;
    spf_pass_set_side_input(pass, response);
    if (!spf_audio_add_moments(request, FALSE, error))
        return FALSE;
    spf_pass_add_derived(pass, derive_level, settings, SPF_DEFAULT_BACKLOG_BYTES);
    spf_pass_set_derive_data(pass, (gpointer)dry, NULL);
    return TRUE;
}

static gboolean prepare(SpfRequest *request, GError **error)
{
    return spf_clips_prepare(request, add_stages, error);
}

const SpfOperation spf_reverb_augment_operation = {
    .options = {.name = "reverb-augment",
                .size = sizeof(SpfClipSettings),
                .tables = {spf_clip_options, spf_gap_options, spf_compute_options},
                .finish = spf_clips_finish,
                .clear = spf_clips_clear},
    .title = "Reverberation",
    .description = "Adds reverberation to utterances, from a corpus of room impulse responses",
    .input = SPF_AUDIO,
    .output = SPF_AUDIO,
    .augments = TRUE,
    .output_format = spf_keep_format,
    .prepare = prepare,
    .get_traits = spf_clips_get_traits,
    .check_change = spf_clips_check_change,
};
