/* waveform gives one channel of floats at one rate, as wav2vec 2.0 and its kin take it. Unlike
 * audioresample's, its output does not depend on the utterance before.
 *
 *   gst-launch-1.0 corpussrc location=data/train ! waveform sample-frequency=16000 ! fakesink
 */
#include "gst/formats/limits.h"
#include "gst/operations/audio.h"
#include "gst/operations/derive.h"
#include "kernels/gain.h"
#include "kernels/mix.h"

typedef struct {
    SpfComputeSettings compute;
    SpfMonoOptions mono;
    double sample_frequency;
    gboolean normalize;
    double variance_offset;
} Settings;

#define SPF_SETTINGS Settings
static const SpfOption options[] = {
    {SPF_DOUBLE("sample-frequency", sample_frequency, 16000, 1, SPF_MAX_RATE),
     "Sample rate of the output, in Hz"},
    SPF_MONO_OPTIONS(mono),
    {SPF_BOOL("normalize", normalize, FALSE),
     "Give each utterance a mean of 0 and a variance of 1"},
    {SPF_DOUBLE("variance-offset", variance_offset, 1e-7, 1e-30, 1),
     "For normalize, a constant to add to the variance: 1e-7 in transformers, 1e-5 in torchaudio "
     "and fairseq"},
    {0},
};

static gboolean finish_settings(gpointer data, GError **error)
{
    Settings *settings = data;
    if (settings->sample_frequency != floor(settings->sample_frequency))
        return spf_throw(error, SPF_ERROR_SETTINGS,
                         "sample-frequency must be a whole number of Hz");
    return spf_mono_finish(&settings->mono, error);
}

static void clear_settings(gpointer data)
{
    spf_mono_clear(&((Settings *)data)->mono);
}

static int rate_of(gconstpointer data)
{
    return (int)((const Settings *)data)->sample_frequency;
}

static gboolean output_format(gconstpointer settings, const SpfFormat *input, SpfFormat *output,
                              GError **error)
{
    *output = spf_audio_format(SPF_F32, 1, rate_of(settings));
    return TRUE;
}

static SpfPlan *derive_normal(SpfWholeInput *input, SpfKernelError *error)
{
    const Settings *settings = input->settings;
    const SpfMixOptions mix = {.gain = 1, .end = input->true_rows};
    const SpfDerivation normal = {.rule = SPF_DERIVE_NORMAL, .amount = settings->variance_offset};
    return spf_derive_numbers(input, spf_mix_plan(&mix, 1, error), normal);
}

static gboolean prepare(SpfRequest *request, GError **error)
{
    const Settings *settings = request->settings;
    SpfKernelError cause;
    if (!spf_audio_add_mono(request, &settings->mono, rate_of(settings), error))
        return FALSE;
    if (request->input->rate_n == rate_of(settings) &&
        !spf_pass_take(request->pass, spf_gain_plan(1, 1, &cause), &cause, error))
        return FALSE;
    if (!settings->normalize)
        return TRUE;
    if (!spf_audio_add_moments(request, TRUE, error))
        return FALSE;
    spf_pass_add_derived(request->pass, derive_normal, settings, SPF_DEFAULT_BACKLOG_BYTES);
    request->needs_whole = "normalize=true";
    return TRUE;
}

const SpfOperation spf_waveform_operation = {
    .options = {.name = "waveform",
                .size = sizeof(Settings),
                .tables = {options, spf_gap_options, spf_compute_options},
                .finish = finish_settings,
                .clear = clear_settings},
    .title = "Waveform",
    .description =
        "Converts audio to one channel of floats at one rate, for models that take waveforms",
    .input = SPF_AUDIO,
    .output = SPF_AUDIO,
    .output_format = output_format,
    .prepare = prepare,
    .preferred_rate = rate_of,
};
