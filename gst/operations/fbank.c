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
    WHISPER,
    NEMO,
    ESPNET,
    SPEECHBRAIN,
    TORCHAUDIO,
    LIBROSA,
    WESPEAKER,
    W2V_BERT,
    AST,
    HIFIGAN,
    VOCOS,
};

static const SpfChoices preset_names = SPF_CHOICES(
    "SpfFbankPreset", {KALDI, "Kaldi's defaults", "kaldi"},
    {ICEFALL, "icefall, lhotse and sherpa-onnx", "icefall"}, {WENET, "WeNet", "wenet"},
    {FUNASR, "FunASR", "funasr"},
    {WHISPER, "Whisper; set num-mel-bins=128 for large-v3", "whisper"},
    {NEMO, "NeMo and Parakeet; set num-mel-bins=128 where the model has that many", "nemo"},
    {ESPNET, "ESPnet2's default front end", "espnet"},
    {SPEECHBRAIN, "SpeechBrain's Fbank", "speechbrain"},
    {TORCHAUDIO, "torchaudio's MelSpectrogram, without a logarithm", "torchaudio"},
    {LIBROSA, "librosa's melspectrogram at 22050 Hz, without a logarithm", "librosa"},
    {WESPEAKER, "WeSpeaker", "wespeaker"}, {W2V_BERT, "w2v-BERT 2.0 and SeamlessM4T", "w2v-bert"},
    {AST, "The Audio Spectrogram Transformer", "ast"},
    {HIFIGAN, "HiFi-GAN, at 22050 Hz", "hifigan"}, {VOCOS, "Vocos, at 24000 Hz", "vocos"});

/* A centred short-time Fourier transform, as PyTorch and librosa have it. */
#define STFT "sample-scale=1 dither=0 remove-dc-offset=false center=true low-freq=0 "
#define HANN_STFT STFT "preemphasis-coefficient=0 window-type=periodic-hann "

static const char *const presets[] = {
    [KALDI] = "",
    [ICEFALL] = "num-mel-bins=80 sample-scale=1 dither=0 snip-edges=false high-freq=-400",
    [WENET] = "num-mel-bins=80 dither=0",
    [FUNASR] = "num-mel-bins=80 window-type=hamming",
    [WHISPER] = HANN_STFT "round-to-power-of-two=false num-mel-bins=80 mel-style=slaney log10=true "
                          "log-floor=1e-10 dynamic-range=8 output-offset=4 output-scale=0.25",
    /* The offset is 2^-24, which the default floor would hide. */
    [NEMO] =
        STFT "edge=zero preemphasis-scope=signal window-type=hanning num-mel-bins=80 "
             "mel-style=slaney log-offset=5.9604644775390625e-8 log-floor=1e-30 subtract-mean=true "
             "norm-vars=true unbiased=true deviation-offset=1e-5 pad-with=zeros",
    [ESPNET] = HANN_STFT "last-frame=true frame-length-samples=512 frame-shift-samples=128 "
                         "num-mel-bins=80 mel-style=slaney log-floor=1e-10",
    [SPEECHBRAIN] =
        STFT "last-frame=true edge=zero preemphasis-coefficient=0 window-type=periodic-hamming "
             "round-to-power-of-two=false num-mel-bins=40 mel-style=speechbrain log10=true "
             "log-floor=1e-10 dynamic-range=8 output-scale=10",
    [TORCHAUDIO] = HANN_STFT "last-frame=true frame-length-samples=400 frame-shift-samples=200 "
                             "round-to-power-of-two=false num-mel-bins=128 mel-style=htk "
                             "allow-empty-filters=true use-log-fbank=false",
    [LIBROSA] =
        HANN_STFT "sample-frequency=22050 last-frame=true edge=zero frame-length-samples=2048 "
                  "frame-shift-samples=512 num-mel-bins=128 mel-style=slaney use-log-fbank=false",
    [WESPEAKER] = "num-mel-bins=80 dither=0 window-type=hamming subtract-mean=true pad-with=zeros",
    [W2V_BERT] = "num-mel-bins=80 dither=0 subtract-mean=true norm-vars=true unbiased=true "
                 "variance-offset=1e-7 pad-with=zeros stack-frames=2",
    /* The scale is 1 / (2 x 4.5689974). With the offset, that is AudioSet's normalisation. */
    [AST] = "num-mel-bins=128 sample-scale=1 dither=0 window-type=hanning allow-empty-filters=true "
            "num-frames=1024 output-offset=4.2677393 output-scale=0.109433199",
    [HIFIGAN] = HANN_STFT "sample-frequency=22050 center-offset=128 frame-length-samples=1024 "
                          "frame-shift-samples=256 num-mel-bins=80 mel-style=slaney high-freq=8000 "
                          "use-power=false power-offset=1e-9 log-floor=1e-5",
    [VOCOS] = HANN_STFT "sample-frequency=24000 last-frame=true frame-length-samples=1024 "
                        "frame-shift-samples=256 num-mel-bins=100 mel-style=htk use-power=false "
                        "log-floor=1e-7",
};

#define SPF_SETTINGS SpfFrontEndSettings
static const SpfOption options[] = {
    {SPF_ENUM("preset", preset, KALDI),
     "Compute the features of this toolkit or model. Other properties and config override it",
     .choices = &preset_names, .free_on_resume = TRUE, .incidental = TRUE},
    {SPF_BOOL("use-energy", spectral.use_energy, FALSE), "Add a column with the log energy"},
    {SPF_BOOL("use-power", spectral.use_power, TRUE),
     "Apply the mel filters to the power spectrum; if false, to the magnitudes"},
    {SPF_DOUBLE("power-offset", spectral.power_offset, 0, 0, 1e30),
     "With use-power=false, a constant to add to the power before its square root is taken",
     .added_later = TRUE},
    {SPF_BOOL("use-log-fbank", spectral.use_log_fbank, TRUE),
     "Take the logarithm of the filters' outputs"},
    {SPF_DOUBLE("log-offset", spectral.log_offset, 0, 0, 1e30),
     "Constant to add to the filters' outputs, before log-floor and the logarithm",
     .added_later = TRUE},
    {SPF_DOUBLE("log-floor", spectral.log_floor, SPF_EPSILON, 1e-30, 1e30),
     "Raise smaller filter outputs to this value before the logarithm"},
    {SPF_BOOL("log10", spectral.log10, FALSE), "Take the logarithm to base 10, and not to base e"},
    {SPF_DOUBLE("dynamic-range", post.dynamic_range, 0, 0, 1e6),
     "Raise each log value to at least the utterance's greatest minus this; 0 for no limit"},
    {SPF_DOUBLE("output-offset", post.output_offset, 0, -1e6, 1e6),
     "Constant to add to every value, after dynamic-range"},
    {SPF_DOUBLE("output-scale", post.output_scale, 1, -1e6, 1e6),
     "Factor to multiply every value by, after output-offset"},
    {SPF_INT("num-frames", post.num_frames, 0, 0, 1e6),
     "Cut or pad each utterance to this many frames; 0 for neither. The padding is 0 before "
     "output-offset is added",
     .added_later = TRUE},
    /* With more, the widest frames would exceed SPF_MAX_DIM. */
    {SPF_INT("stack-frames", post.stack_frames, 1, 1, 15),
     "Put this many frames side by side in each row, with zeros to fill the last",
     .added_later = TRUE},
    {0},
};

static gboolean finish(gpointer settings, GError **error)
{
    return spf_front_end_finish(settings, SPF_SPECTRAL_FBANK, error);
}

/* Under num-frames the output has padding of its own, which any more should match. */
static void get_traits(gconstpointer data, SpfTraits *traits)
{
    const SpfFrontEndSettings *settings = data;
    const SpfSpectralOptions *spectral = &settings->spectral;
    const double mel = MAX(spectral->log_offset, spectral->log_floor);
    double least = 0;
    if (spectral->use_log_fbank && !settings->post.num_frames)
        least = spectral->log10 ? log10(mel) : log(mel);
    spf_front_end_get_traits(settings, traits);
    traits->silence = spf_postprocess_constant(&settings->post, least);
}

const SpfOperation spf_fbank_operation = {
    .options = SPF_FRONT_END_OPTIONS("fbank", options, spf_mel_options, presets, finish),
    .title = "Mel filter bank",
    .description = "Computes log-mel filter bank features as Kaldi does",
    .input = SPF_AUDIO,
    .output = SPF_FEATURES,
    .output_format = spf_front_end_output_format,
    .prepare = spf_front_end_prepare,
    .describe_columns = spf_front_end_describe_columns,
    .get_traits = get_traits,
    .preferred_rate = spf_front_end_rate,
};
