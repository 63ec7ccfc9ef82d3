/* The options that the front ends share. */
#include "gst/operations/frontend.h"

#include "gst/formats/limits.h"
#include "gst/operations/deviation.h"

static const SpfChoices windows = SPF_CHOICES(
    "SpfWindow", {SPF_WINDOW_POVEY, "Hann to the power of 0.85", "povey"},
    {SPF_WINDOW_HANNING, "Hann", "hanning"}, {SPF_WINDOW_HAMMING, "Hamming", "hamming"},
    {SPF_WINDOW_SINE, "Sine", "sine"}, {SPF_WINDOW_BLACKMAN, "Blackman", "blackman"},
    {SPF_WINDOW_RECTANGULAR, "None", "rectangular"},
    {SPF_WINDOW_PERIODIC_HANN, "Hann with the frame's length as its period", "periodic-hann"},
    {SPF_WINDOW_PERIODIC_HAMMING, "Hamming with the frame's length as its period",
     "periodic-hamming"});
static const SpfChoices mel_styles = SPF_CHOICES(
    "SpfMelStyle", {SPF_MEL_KALDI, "Kaldi's and HTK's scale, with peaks of 1", "kaldi"},
    {SPF_MEL_SLANEY, "Slaney's scale, with triangles of unit area", "slaney"},
    {SPF_MEL_HTK, "HTK's scale, with triangles that are straight in Hz, as in torchaudio", "htk"},
    {SPF_MEL_SPEECHBRAIN, "The same, but each triangle falls as steeply as it rises",
     "speechbrain"});
static const SpfChoices edges =
    SPF_CHOICES("SpfEdge", {SPF_EDGE_REFLECT, "The audio, mirrored", "reflect"},
                {SPF_EDGE_ZERO, "Silence", "zero"});
static const SpfChoices scopes =
    SPF_CHOICES("SpfPreemphasisScope", {SPF_PREEMPHASIS_FRAME, "Each frame, as in Kaldi", "frame"},
                {SPF_PREEMPHASIS_SIGNAL, "The audio, before all else, as in NeMo", "signal"});
static const SpfChoices paddings = SPF_CHOICES(
    "SpfPadWith",
    {SPF_PAD_SILENCE, "Frames of silence, which count in subtract-mean and dynamic-range",
     "silence"},
    {SPF_PAD_ZEROS, "Frames of zeros, which count in neither and stay 0 under subtract-mean",
     "zeros"});

#define SPF_SETTINGS SpfFrontEndSettings
const SpfOption spf_framing_options[] = {
    {SPF_STRING("config", config), "A Kaldi conf file. It beats preset, and properties beat it",
     .free_on_resume = TRUE, .file = SPF_READS_FILE},
    {SPF_DOUBLE("sample-frequency", spectral.sample_frequency, 16000, 1, SPF_MAX_RATE),
     "The rate that features are computed at, in Hz"},
    SPF_MONO_OPTIONS(mono),
    {SPF_DOUBLE("min-duration", min_duration, 0, 0, 1e9),
     "Leave out utterances that are known to have fewer seconds", .incidental = TRUE},
    {SPF_DOUBLE("sample-scale", spectral.sample_scale, 32768, 1e-3, 65536),
     "The value of a full-scale sample: 32768 as in Kaldi, or 1"},
    {SPF_DOUBLE("frame-length", spectral.frame_length, 25, 0, 1e6), "Frame length in milliseconds",
     .cancels = "frame-length-samples"},
    {SPF_DOUBLE("frame-shift", spectral.frame_shift, 10, 0, 1e6), "Frame shift in milliseconds",
     .cancels = "frame-shift-samples"},
    {SPF_INT("frame-length-samples", spectral.frame_length_samples, 0, 0, SPF_MAX_FFT_SIZE),
     "Frame length in samples; 0 to use frame-length", .added_later = TRUE},
    {SPF_INT("frame-shift-samples", spectral.frame_shift_samples, 0, 0, 1e8),
     "Frame shift in samples; 0 to use frame-shift", .added_later = TRUE},
    {SPF_BOOL("snip-edges", spectral.snip_edges, TRUE),
     "Only frames that fit in the audio; otherwise one for each shift, with mirrored ends"},
    {SPF_BOOL("center", spectral.center, FALSE),
     "Centre frame t on sample t times the shift, with reflected ends; beats snip-edges"},
    {SPF_INT("center-offset", spectral.center_offset, 0, -SPF_MAX_FFT_SIZE, SPF_MAX_FFT_SIZE),
     "Samples by which center moves each frame on", .added_later = TRUE},
    {SPF_BOOL("last-frame", spectral.last_frame, FALSE),
     "Let center give one more frame than there are whole shifts, as torch.stft does",
     .added_later = TRUE},
    {SPF_ENUM("edge", spectral.edge, SPF_EDGE_REFLECT),
     "What a frame reads beyond the ends of the audio", .choices = &edges, .added_later = TRUE},
    {SPF_DOUBLE("pad-duration", spectral.pad_duration, 0, 0, 3600),
     "Extend shorter audio with silence to this many seconds"},
    {SPF_ENUM("pad-with", post.pad_with, SPF_PAD_SILENCE),
     "What pad-duration and audio that comes padded give", .choices = &paddings,
     .added_later = TRUE},
    {SPF_DOUBLE("cut-duration", spectral.cut_duration, 0, 0, 1e9),
     "Cut longer audio to this many seconds; 0 for no limit", .added_later = TRUE},
    {SPF_DOUBLE("dither", spectral.dither, 1, 0, 32768),
     "Standard deviation of the added noise, in 16-bit steps; 0 for none", .incidental = TRUE},
    {SPF_INT64("seed", seed, 0), "Seed of the dither", .incidental = TRUE},
    {SPF_BOOL("remove-dc-offset", spectral.remove_dc_offset, TRUE), "Subtract each frame's mean"},
    {SPF_DOUBLE("preemphasis-coefficient", spectral.preemphasis_coefficient, 0.97, 0, 1),
     "Share of the previous sample to subtract"},
    {SPF_ENUM("preemphasis-scope", spectral.preemphasis_scope, SPF_PREEMPHASIS_FRAME),
     "What pre-emphasis is applied to", .choices = &scopes, .added_later = TRUE},
    {SPF_ENUM("window-type", spectral.window_type, SPF_WINDOW_POVEY), "The window",
     .choices = &windows},
    {SPF_DOUBLE("blackman-coeff", spectral.blackman_coeff, 0.42, -10, 10),
     "Constant of the Blackman window"},
    {SPF_BOOL("round-to-power-of-two", spectral.round_to_power_of_two, TRUE),
     "Pad each frame to a power of two for the FFT"},
    {SPF_INT("fft-size", spectral.fft_size, 0, 0, SPF_MAX_FFT_SIZE),
     "Pad each frame to this many samples for the FFT; 0 to use round-to-power-of-two",
     .added_later = TRUE},
    {0},
};

/* clang-format off */
#define ENERGY_OPTIONS                                                                             \
    {SPF_BOOL("raw-energy", spectral.raw_energy, TRUE),                                            \
     "Take the energy before pre-emphasis and the window"},                                        \
    {SPF_DOUBLE("energy-floor", spectral.energy_floor, 0, 0, 1e30),                                \
     "Least energy, before the logarithm"}
#define NORMALISATION_OPTIONS                                                                      \
    {SPF_BOOL("subtract-mean", post.cmvn.norm_means, FALSE),                                       \
     "Subtract each column's mean over the utterance"},                                            \
    {SPF_BOOL("norm-vars", post.cmvn.norm_vars, FALSE),                                            \
     "After subtract-mean, divide by the standard deviation too", .added_later = TRUE},            \
    SPF_DEVIATION_OPTIONS(post.cmvn)
/* clang-format on */

const SpfOption spf_mel_options[] = {
    {SPF_INT("num-mel-bins", spectral.num_mel_bins, 23, 3, 4096), "Number of mel filters"},
    {SPF_ENUM("mel-style", spectral.mel_style, SPF_MEL_KALDI),
     "The mel scale and the filters' height", .choices = &mel_styles},
    {SPF_BOOL("allow-empty-filters", spectral.allow_empty_filters, FALSE),
     "Accept filters that cover no FFT bin, and so give 0", .incidental = TRUE,
     .added_later = TRUE},
    {SPF_DOUBLE("low-freq", spectral.low_freq, 20, 0, SPF_MAX_RATE),
     "Lower edge of the filters, in Hz"},
    {SPF_DOUBLE("high-freq", spectral.high_freq, 0, -SPF_MAX_RATE, SPF_MAX_RATE),
     "Upper edge of the filters, in Hz; 0 or less counts from the Nyquist frequency"},
    {SPF_DOUBLE("vtln-warp", spectral.vtln_warp, 1, 0.1, 10),
     "Vocal tract length warp factor. If it is not set, an utterance may bring its own",
     .incidental = TRUE},
    {SPF_STRING("vtln-map", vtln_map), "File of warp factors, by utterance or else by speaker",
     .free_on_resume = TRUE, .file = SPF_READS_FILE},
    {SPF_DOUBLE("vtln-low", spectral.vtln_low, 100, 0, SPF_MAX_RATE),
     "Lower knee of the warp, in Hz"},
    {SPF_DOUBLE("vtln-high", spectral.vtln_high, -500, -SPF_MAX_RATE, SPF_MAX_RATE),
     "Upper knee of the warp, in Hz; below 0 counts from the Nyquist frequency"},
    ENERGY_OPTIONS,
    {SPF_BOOL("htk-compat", spectral.htk_compat, FALSE), "Put the energy or C0 last, as HTK does"},
    NORMALISATION_OPTIONS,
    {SPF_BOOL("add-pitch", pitch.enabled, FALSE), "Append the columns of pitchfeat",
     .added_later = TRUE},
    {SPF_STRING("pitch-config", pitch.config), "A Kaldi conf file with pitchfeat's options",
     .free_on_resume = TRUE, .file = SPF_READS_FILE},
    {SPF_STRING("pitch-postprocess-config", pitch.postprocess_config),
     "A second one, which beats the first", .free_on_resume = TRUE, .file = SPF_READS_FILE},
    {SPF_INT("length-tolerance", pitch.length_tolerance, 2, 0, 1e9),
     "Frames by which add-pitch may cut the features or the pitch, to make them equally long",
     .incidental = TRUE, .added_later = TRUE},
    {0},
};

const SpfOption spf_unfiltered_options[] = {
    ENERGY_OPTIONS,
    NORMALISATION_OPTIONS,
    {0},
};

/* Options of Kaldi's programs that change nothing in their features. */
const char *const spf_front_end_ignored[] = {
    "config",  "debug-mel", "max-feature-vectors", "output-format=kaldi", "print-args",
    "verbose", NULL};
