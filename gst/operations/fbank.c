/* fbank turns audio into log-mel filter bank features, with the options and the numbers of Kaldi's
 * compute-fbank-feats.
 *
 *   gst-launch-1.0 filesrc location=a.flac ! decodebin ! fbank num-mel-bins=80 \
 *     ! npywriter location=out
 *
 * Like every computing element, it may post a progress message with the code "backend", and posts a
 * warning for each utterance that it skips. */
#include "gst/operations/frontend.h"

enum {
    KALDI,
    ICEFALL,
    WENET,
    FUNASR,
    WHISPER
};

static const SpfChoices preset_names =
    SPF_CHOICES("SpfFbankPreset", {KALDI, "Kaldi's defaults", "kaldi"},
                {ICEFALL, "icefall, lhotse and sherpa-onnx", "icefall"}, {WENET, "WeNet", "wenet"},
                {FUNASR, "FunASR", "funasr"},
                {WHISPER, "Whisper; set num-mel-bins=128 for large-v3", "whisper"});

static const char *const presets[] = {
    [KALDI] = "",
    [ICEFALL] = "num-mel-bins=80 sample-scale=1 dither=0 snip-edges=false high-freq=-400",
    [WENET] = "num-mel-bins=80 dither=0",
    [FUNASR] = "num-mel-bins=80 window-type=hamming",
    [WHISPER] =
        "num-mel-bins=80 sample-scale=1 dither=0 remove-dc-offset=false "
        "preemphasis-coefficient=0 window-type=periodic-hann round-to-power-of-two=false "
        "center=true mel-style=slaney low-freq=0 log10=true log-floor=1e-10 dynamic-range=8 "
        "output-offset=4 output-scale=0.25",
};

#define SPF_SETTINGS SpfFrontEndSettings
static const SpfOption options[] = {
    {SPF_ENUM("preset", preset, KALDI), "Sets other properties to those of a model's front end",
     .choices = &preset_names, .free_on_resume = TRUE, .incidental = TRUE},
    {SPF_BOOL("use-energy", spectral.use_energy, FALSE), "Add a column with the log energy"},
    {SPF_BOOL("use-power", spectral.use_power, TRUE),
     "Filter the power spectrum, not the magnitudes"},
    {SPF_BOOL("use-log-fbank", spectral.use_log_fbank, TRUE),
     "Take the logarithm of the filters' outputs"},
    {SPF_DOUBLE("log-floor", spectral.log_floor, SPF_EPSILON, 1e-30, 1e30),
     "Least filter output, before the logarithm"},
    {SPF_BOOL("log10", spectral.log10, FALSE), "Take that logarithm to base 10"},
    {SPF_DOUBLE("dynamic-range", dynamic_range, 0, 0, 1e6),
     "Raise values to at most this far below the utterance's greatest; 0 for no limit"},
    {SPF_DOUBLE("output-offset", output_offset, 0, -1e6, 1e6),
     "Added to every value, after dynamic-range"},
    {SPF_DOUBLE("output-scale", output_scale, 1, -1e6, 1e6),
     "Multiplies every value, after output-offset"},
    {0},
};

static void get_traits(gconstpointer data, SpfTraits *traits)
{
    const SpfFrontEndSettings *settings = data;
    const SpfSpectralOptions *spectral = &settings->spectral;
    double least = 0;
    if (spectral->use_log_fbank)
        least = spectral->log10 ? log10(spectral->log_floor) : log(spectral->log_floor);
    if (!settings->subtract_mean)
        traits->silence = (least + settings->output_offset) * settings->output_scale;
}

const SpfOperation spf_fbank_operation = {
    .options = SPF_FRONT_END_OPTIONS("fbank", options, presets),
    .title = "Mel filter bank",
    .description = "Computes log-mel filter bank features as Kaldi does",
    .input = SPF_AUDIO,
    .output = SPF_FEATURES,
    .output_format = spf_front_end_output_format,
    .prepare = spf_front_end_prepare,
    .get_traits = get_traits,
    .preferred_rate = spf_front_end_rate,
};
