/* The options that the front ends share. */
#include "gst/operations/frontend.h"

#include "gst/formats/limits.h"
#include "gst/operations/deviation.h"

static const SpfChoices windows = SPF_CHOICES(
    "SpfWindow", {SPF_WINDOW_POVEY, "Hann to the power of 0.85, Kaldi's default", "povey"},
    {SPF_WINDOW_HANNING, "Hann", "hanning"}, {SPF_WINDOW_HAMMING, "Hamming", "hamming"},
    {SPF_WINDOW_SINE, "Sine", "sine"}, {SPF_WINDOW_BLACKMAN, "Blackman", "blackman"},
    {SPF_WINDOW_RECTANGULAR, "None", "rectangular"},
    {SPF_WINDOW_PERIODIC_HANN, "Periodic Hann, as torch.hann_window gives", "periodic-hann"},
    {SPF_WINDOW_PERIODIC_HAMMING, "Periodic Hamming, as torch.hamming_window gives",
     "periodic-hamming"});
static const SpfChoices mel_styles = SPF_CHOICES(
    "SpfMelStyle", {SPF_MEL_KALDI, "Kaldi's and HTK's scale, with peaks of 1", "kaldi"},
    {SPF_MEL_SLANEY, "Slaney's scale, with triangles of unit area", "slaney"},
    {SPF_MEL_HTK, "HTK's scale, with triangles that are straight in Hz, as in torchaudio", "htk"},
    {SPF_MEL_SPEECHBRAIN, "HTK's scale, with triangles that are symmetric in Hz, as in SpeechBrain",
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
    {SPF_STRING("config", config),
     "Kaldi conf file to read options from. It overrides a preset, and properties override it",
     .free_on_resume = TRUE, .file = SPF_READS_FILE},
    {SPF_DOUBLE("sample-frequency", spectral.sample_frequency, 16000, 1, SPF_MAX_RATE),
     "Sample rate that features are computed at, in Hz"},
    SPF_MONO_OPTIONS(mono),
    {SPF_DOUBLE("min-duration", min_duration, 0, 0, 1e9),
     "Leave out utterances that are known to be shorter than this many seconds",
     .incidental = TRUE},
    {SPF_DOUBLE("sample-scale", spectral.sample_scale, 32768, 1e-3, 65536),
     "The value that a full-scale sample is given: 32768 as in Kaldi, or 1 for samples from -1 to "
     "1"},
    {SPF_DOUBLE("frame-length", spectral.frame_length, 25, 0, 1e6), "Frame length in milliseconds",
     .cancels = "frame-length-samples"},
    {SPF_DOUBLE("frame-shift", spectral.frame_shift, 10, 0, 1e6), "Frame shift in milliseconds",
     .cancels = "frame-shift-samples"},
    {SPF_INT("frame-length-samples", spectral.frame_length_samples, 0, 0, SPF_MAX_FFT_SIZE),
     "Frame length in samples; 0 to use frame-length", .added_later = TRUE},
    {SPF_INT("frame-shift-samples", spectral.frame_shift_samples, 0, 0, 1e8),
     "Frame shift in samples; 0 to use frame-shift", .added_later = TRUE},
    {SPF_BOOL("snip-edges", spectral.snip_edges, TRUE),
     "Give only frames that lie wholly within the audio. If false, give one for each frame shift, "
     "and extend the audio as edge says"},
    {SPF_BOOL("center", spectral.center, FALSE),
     "Centre the frames on multiples of the frame shift, as torch.stft and librosa do. It "
     "overrides snip-edges"},
    {SPF_INT("center-offset", spectral.center_offset, 0, -SPF_MAX_FFT_SIZE, SPF_MAX_FFT_SIZE),
     "With center, move every frame later by this many samples", .added_later = TRUE},
    {SPF_BOOL("last-frame", spectral.last_frame, FALSE),
     "With center, give one more frame than the audio has whole frame shifts, as torch.stft does",
     .added_later = TRUE},
    {SPF_ENUM("edge", spectral.edge, SPF_EDGE_REFLECT),
     "What a frame reads beyond the ends of the audio", .choices = &edges, .added_later = TRUE},
    {SPF_DOUBLE("pad-duration", spectral.pad_duration, 0, 0, 3600),
     "Extend shorter audio with silence to this many seconds"},
    {SPF_ENUM("pad-with", post.pad_with, SPF_PAD_SILENCE),
     "Which frames to give for padding, whether pad-duration or an earlier element added it",
     .choices = &paddings, .added_later = TRUE},
    {SPF_DOUBLE("cut-duration", spectral.cut_duration, 0, 0, 1e9),
     "Cut longer audio to this many seconds; 0 for no limit", .added_later = TRUE},
    {SPF_DOUBLE("dither", spectral.dither, 1, 0, 32768),
     "Standard deviation of random noise to add to the samples, where 1 is one step of 16-bit "
     "audio; 0 for none",
     .incidental = TRUE},
    {SPF_INT64("seed", seed, 0), "Seed of the dither", .incidental = TRUE},
    {SPF_BOOL("remove-dc-offset", spectral.remove_dc_offset, TRUE),
     "Subtract the mean of each frame's samples from them"},
    {SPF_DOUBLE("preemphasis-coefficient", spectral.preemphasis_coefficient, 0.97, 0, 1),
     "Pre-emphasis: the share of the previous sample to subtract from each sample"},
    {SPF_ENUM("preemphasis-scope", spectral.preemphasis_scope, SPF_PREEMPHASIS_FRAME),
     "What pre-emphasis is applied to", .choices = &scopes, .added_later = TRUE},
    {SPF_ENUM("window-type", spectral.window_type, SPF_WINDOW_POVEY),
     "The window function that each frame is multiplied by", .choices = &windows},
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
     "Measure a frame's energy before pre-emphasis and the window"},                               \
    {SPF_DOUBLE("energy-floor", spectral.energy_floor, 0, 0, 1e30),                                \
     "Raise a smaller frame energy to this value before the logarithm"}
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
     "The formula of the mel scale, and the shape of the filters", .choices = &mel_styles},
    {SPF_BOOL("allow-empty-filters", spectral.allow_empty_filters, FALSE),
     "Accept filters that cover no FFT bin, and so give 0", .incidental = TRUE,
     .added_later = TRUE},
    {SPF_DOUBLE("low-freq", spectral.low_freq, 20, 0, SPF_MAX_RATE),
     "Lower edge of the filters, in Hz"},
    {SPF_DOUBLE("high-freq", spectral.high_freq, 0, -SPF_MAX_RATE, SPF_MAX_RATE),
     "Upper edge of the filters, in Hz. A value of 0 or less is added to half the sample rate"},
    {SPF_DOUBLE("vtln-warp", spectral.vtln_warp, 1, 0.1, 10),
     "Warp factor for vocal tract length normalisation (VTLN). If unset, an utterance's own "
     "applies, as from corpussrc warps=apply",
     .incidental = TRUE},
    {SPF_STRING("vtln-map", vtln_map),
     "File of VTLN warp factors, with an utterance or a speaker and its factor on each line",
     .free_on_resume = TRUE, .file = SPF_READS_FILE},
    {SPF_DOUBLE("vtln-low", spectral.vtln_low, 100, 0, SPF_MAX_RATE),
     "Lower bend of the piecewise linear VTLN warp, in Hz"},
    {SPF_DOUBLE("vtln-high", spectral.vtln_high, -500, -SPF_MAX_RATE, SPF_MAX_RATE),
     "Upper bend of the piecewise linear VTLN warp, in Hz. A negative value is added to half the "
     "sample rate"},
    ENERGY_OPTIONS,
    {SPF_BOOL("htk-compat", spectral.htk_compat, FALSE), "Put the energy or C0 last, as HTK does"},
    NORMALISATION_OPTIONS,
    {SPF_BOOL("add-pitch", pitch.enabled, FALSE),
     "Append Kaldi's pitch features, as pitchfeat computes them", .added_later = TRUE},
    {SPF_STRING("pitch-config", pitch.config),
     "For add-pitch, a Kaldi conf file with options of pitchfeat", .free_on_resume = TRUE,
     .file = SPF_READS_FILE},
    {SPF_STRING("pitch-postprocess-config", pitch.postprocess_config),
     "For add-pitch, a second conf file, which overrides pitch-config", .free_on_resume = TRUE,
     .file = SPF_READS_FILE},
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
