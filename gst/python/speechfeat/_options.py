# Made by: build/tests/docs/typeoptions > gst/python/speechfeat/_options.py
# ruff: noqa: E501
# fmt: off
"""The elements' options as keywords, for editors and type checkers."""

from collections.abc import Sequence
from typing import Literal, TypedDict

from ._line import StrPath

Text = StrPath | int | Sequence[float]  # a path, a word, or numbers that are joined


class FbankOptions(TypedDict, total=False):
    preset: Literal["kaldi", "icefall", "wenet", "funasr", "whisper", "nemo", "espnet", "speechbrain", "torchaudio", "librosa", "wespeaker", "w2v-bert", "ast", "hifigan", "vocos"] | None
    """Sets other properties to those of a model's front end."""
    use_energy: bool | None
    """Add a column with the log energy."""
    use_power: bool | None
    """Filter the power spectrum, not the magnitudes."""
    power_offset: float | None
    """Added to the power before the root that gives a magnitude."""
    use_log_fbank: bool | None
    """Take the logarithm of the filters' outputs."""
    log_offset: float | None
    """Added to the filters' outputs, before log-floor and the logarithm."""
    log_floor: float | None
    """Least filter output, before the logarithm."""
    log10: bool | None
    """Take that logarithm to base 10."""
    dynamic_range: float | None
    """Raise values to at most this far below the utterance's greatest; 0 for no limit."""
    output_offset: float | None
    """Added to every value, after dynamic-range."""
    output_scale: float | None
    """Multiplies every value, after output-offset."""
    num_frames: int | None
    """Cut to this many frames, or pad with frames that are 0 before output-offset; 0 for neither."""
    stack_frames: int | None
    """Put this many frames side by side in each row, with zeros to fill the last."""
    config: Text | None
    """A Kaldi conf file. It beats preset, and properties beat it."""
    sample_frequency: float | None
    """The rate that features are computed at, in Hz."""
    allow_downsample: bool | None
    """Resample audio of a higher rate."""
    allow_upsample: bool | None
    """Resample audio of a lower rate."""
    channel: int | None
    """The channel to use, from 0; -1 means 0."""
    downmix: bool | None
    """Use the mean of all channels."""
    min_duration: float | None
    """Leave out utterances that are known to have fewer seconds."""
    sample_scale: float | None
    """The value of a full-scale sample: 32768 as in Kaldi, or 1."""
    frame_length: float | None
    """Frame length in milliseconds."""
    frame_shift: float | None
    """Frame shift in milliseconds."""
    frame_length_samples: int | None
    """Frame length in samples; 0 to use frame-length."""
    frame_shift_samples: int | None
    """Frame shift in samples; 0 to use frame-shift."""
    snip_edges: bool | None
    """Only frames that fit in the audio; otherwise one for each shift, with mirrored ends."""
    center: bool | None
    """Centre frame t on sample t times the shift, with reflected ends; beats snip-edges."""
    center_offset: int | None
    """Samples by which center moves each frame on."""
    last_frame: bool | None
    """Let center give one more frame than there are whole shifts, as torch.stft does."""
    edge: Literal["reflect", "zero"] | None
    """What a frame reads beyond the ends of the audio."""
    pad_duration: float | None
    """Extend shorter audio with silence to this many seconds."""
    pad_with: Literal["silence", "zeros"] | None
    """What pad-duration and audio that comes padded give."""
    cut_duration: float | None
    """Cut longer audio to this many seconds; 0 for no limit."""
    dither: float | None
    """Standard deviation of the added noise, in 16-bit steps; 0 for none."""
    seed: int | None
    """Seed of the dither."""
    remove_dc_offset: bool | None
    """Subtract each frame's mean."""
    preemphasis_coefficient: float | None
    """Share of the previous sample to subtract."""
    preemphasis_scope: Literal["frame", "signal"] | None
    """What pre-emphasis is applied to."""
    window_type: Literal["povey", "hanning", "hamming", "sine", "blackman", "rectangular", "periodic-hann", "periodic-hamming"] | None
    """The window."""
    blackman_coeff: float | None
    """Constant of the Blackman window."""
    round_to_power_of_two: bool | None
    """Pad each frame to a power of two for the FFT."""
    fft_size: int | None
    """Pad each frame to this many samples for the FFT; 0 to use round-to-power-of-two."""
    num_mel_bins: int | None
    """Number of mel filters."""
    mel_style: Literal["kaldi", "slaney", "htk", "speechbrain"] | None
    """The mel scale and the filters' height."""
    allow_empty_filters: bool | None
    """Accept filters that cover no FFT bin, and so give 0."""
    low_freq: float | None
    """Lower edge of the filters, in Hz."""
    high_freq: float | None
    """Upper edge of the filters, in Hz; 0 or less counts from the Nyquist frequency."""
    vtln_warp: float | None
    """Vocal tract length warp factor. If it is not set, an utterance may bring its own."""
    vtln_map: Text | None
    """File of warp factors, by utterance or else by speaker."""
    vtln_low: float | None
    """Lower knee of the warp, in Hz."""
    vtln_high: float | None
    """Upper knee of the warp, in Hz; below 0 counts from the Nyquist frequency."""
    raw_energy: bool | None
    """Take the energy before pre-emphasis and the window."""
    energy_floor: float | None
    """Least energy, before the logarithm."""
    htk_compat: bool | None
    """Put the energy or C0 last, as HTK does."""
    subtract_mean: bool | None
    """Subtract each column's mean over the utterance."""
    norm_vars: bool | None
    """After subtract-mean, divide by the standard deviation too."""
    unbiased: bool | None
    """Take the variance for norm-vars over one frame fewer than there are."""
    variance_offset: float | None
    """Added to the variance for norm-vars, before its root."""
    deviation_offset: float | None
    """Added to the standard deviation for norm-vars."""
    add_pitch: bool | None
    """Append the columns of pitchfeat."""
    pitch_config: Text | None
    """A Kaldi conf file with pitchfeat's options."""
    pitch_postprocess_config: Text | None
    """A second one, which beats the first."""
    length_tolerance: int | None
    """Frames by which add-pitch may cut the features or the pitch, to make them equally long."""
    gaps: Literal["close", "fill"] | None
    """What becomes of time that a stream has lost, as in a call."""
    backend: Literal["auto", "cpu", "cuda"] | None
    """Where to compute."""
    device: Text | None
    """The GPU: a number, all, or auto for the one upstream or with most free memory."""
    max_device_memory: int | None
    """Bytes of each GPU's memory that the process may take; the largest setting holds."""
    threads: int | None
    """Utterances of a corpus to work on at once; 0 for the cores that this process may use."""


class MfccOptions(TypedDict, total=False):
    preset: Literal["kaldi", "hires"] | None
    """Sets other properties to those of a model's front end."""
    num_ceps: int | None
    """Number of cepstra, with C0."""
    cepstral_lifter: float | None
    """Constant that scales the cepstra; 0 for none."""
    use_energy: bool | None
    """Put the log energy in the place of C0."""
    config: Text | None
    """A Kaldi conf file. It beats preset, and properties beat it."""
    sample_frequency: float | None
    """The rate that features are computed at, in Hz."""
    allow_downsample: bool | None
    """Resample audio of a higher rate."""
    allow_upsample: bool | None
    """Resample audio of a lower rate."""
    channel: int | None
    """The channel to use, from 0; -1 means 0."""
    downmix: bool | None
    """Use the mean of all channels."""
    min_duration: float | None
    """Leave out utterances that are known to have fewer seconds."""
    sample_scale: float | None
    """The value of a full-scale sample: 32768 as in Kaldi, or 1."""
    frame_length: float | None
    """Frame length in milliseconds."""
    frame_shift: float | None
    """Frame shift in milliseconds."""
    frame_length_samples: int | None
    """Frame length in samples; 0 to use frame-length."""
    frame_shift_samples: int | None
    """Frame shift in samples; 0 to use frame-shift."""
    snip_edges: bool | None
    """Only frames that fit in the audio; otherwise one for each shift, with mirrored ends."""
    center: bool | None
    """Centre frame t on sample t times the shift, with reflected ends; beats snip-edges."""
    center_offset: int | None
    """Samples by which center moves each frame on."""
    last_frame: bool | None
    """Let center give one more frame than there are whole shifts, as torch.stft does."""
    edge: Literal["reflect", "zero"] | None
    """What a frame reads beyond the ends of the audio."""
    pad_duration: float | None
    """Extend shorter audio with silence to this many seconds."""
    pad_with: Literal["silence", "zeros"] | None
    """What pad-duration and audio that comes padded give."""
    cut_duration: float | None
    """Cut longer audio to this many seconds; 0 for no limit."""
    dither: float | None
    """Standard deviation of the added noise, in 16-bit steps; 0 for none."""
    seed: int | None
    """Seed of the dither."""
    remove_dc_offset: bool | None
    """Subtract each frame's mean."""
    preemphasis_coefficient: float | None
    """Share of the previous sample to subtract."""
    preemphasis_scope: Literal["frame", "signal"] | None
    """What pre-emphasis is applied to."""
    window_type: Literal["povey", "hanning", "hamming", "sine", "blackman", "rectangular", "periodic-hann", "periodic-hamming"] | None
    """The window."""
    blackman_coeff: float | None
    """Constant of the Blackman window."""
    round_to_power_of_two: bool | None
    """Pad each frame to a power of two for the FFT."""
    fft_size: int | None
    """Pad each frame to this many samples for the FFT; 0 to use round-to-power-of-two."""
    num_mel_bins: int | None
    """Number of mel filters."""
    mel_style: Literal["kaldi", "slaney", "htk", "speechbrain"] | None
    """The mel scale and the filters' height."""
    allow_empty_filters: bool | None
    """Accept filters that cover no FFT bin, and so give 0."""
    low_freq: float | None
    """Lower edge of the filters, in Hz."""
    high_freq: float | None
    """Upper edge of the filters, in Hz; 0 or less counts from the Nyquist frequency."""
    vtln_warp: float | None
    """Vocal tract length warp factor. If it is not set, an utterance may bring its own."""
    vtln_map: Text | None
    """File of warp factors, by utterance or else by speaker."""
    vtln_low: float | None
    """Lower knee of the warp, in Hz."""
    vtln_high: float | None
    """Upper knee of the warp, in Hz; below 0 counts from the Nyquist frequency."""
    raw_energy: bool | None
    """Take the energy before pre-emphasis and the window."""
    energy_floor: float | None
    """Least energy, before the logarithm."""
    htk_compat: bool | None
    """Put the energy or C0 last, as HTK does."""
    subtract_mean: bool | None
    """Subtract each column's mean over the utterance."""
    norm_vars: bool | None
    """After subtract-mean, divide by the standard deviation too."""
    unbiased: bool | None
    """Take the variance for norm-vars over one frame fewer than there are."""
    variance_offset: float | None
    """Added to the variance for norm-vars, before its root."""
    deviation_offset: float | None
    """Added to the standard deviation for norm-vars."""
    add_pitch: bool | None
    """Append the columns of pitchfeat."""
    pitch_config: Text | None
    """A Kaldi conf file with pitchfeat's options."""
    pitch_postprocess_config: Text | None
    """A second one, which beats the first."""
    length_tolerance: int | None
    """Frames by which add-pitch may cut the features or the pitch, to make them equally long."""
    gaps: Literal["close", "fill"] | None
    """What becomes of time that a stream has lost, as in a call."""
    backend: Literal["auto", "cpu", "cuda"] | None
    """Where to compute."""
    device: Text | None
    """The GPU: a number, all, or auto for the one upstream or with most free memory."""
    max_device_memory: int | None
    """Bytes of each GPU's memory that the process may take; the largest setting holds."""
    threads: int | None
    """Utterances of a corpus to work on at once; 0 for the cores that this process may use."""


class FrontEndOptions(TypedDict, total=False):
    preset: Literal["kaldi", "icefall", "wenet", "funasr", "whisper", "nemo", "espnet", "speechbrain", "torchaudio", "librosa", "wespeaker", "w2v-bert", "ast", "hifigan", "vocos", "hires"] | None
    """Sets other properties to those of a model's front end."""
    use_energy: bool | None
    """Add a column with the log energy."""
    use_power: bool | None
    """Filter the power spectrum, not the magnitudes."""
    power_offset: float | None
    """Added to the power before the root that gives a magnitude."""
    use_log_fbank: bool | None
    """Take the logarithm of the filters' outputs."""
    log_offset: float | None
    """Added to the filters' outputs, before log-floor and the logarithm."""
    log_floor: float | None
    """Least filter output, before the logarithm."""
    log10: bool | None
    """Take that logarithm to base 10."""
    dynamic_range: float | None
    """Raise values to at most this far below the utterance's greatest; 0 for no limit."""
    output_offset: float | None
    """Added to every value, after dynamic-range."""
    output_scale: float | None
    """Multiplies every value, after output-offset."""
    num_frames: int | None
    """Cut to this many frames, or pad with frames that are 0 before output-offset; 0 for neither."""
    stack_frames: int | None
    """Put this many frames side by side in each row, with zeros to fill the last."""
    config: Text | None
    """A Kaldi conf file. It beats preset, and properties beat it."""
    sample_frequency: float | None
    """The rate that features are computed at, in Hz."""
    allow_downsample: bool | None
    """Resample audio of a higher rate."""
    allow_upsample: bool | None
    """Resample audio of a lower rate."""
    channel: int | None
    """The channel to use, from 0; -1 means 0."""
    downmix: bool | None
    """Use the mean of all channels."""
    min_duration: float | None
    """Leave out utterances that are known to have fewer seconds."""
    sample_scale: float | None
    """The value of a full-scale sample: 32768 as in Kaldi, or 1."""
    frame_length: float | None
    """Frame length in milliseconds."""
    frame_shift: float | None
    """Frame shift in milliseconds."""
    frame_length_samples: int | None
    """Frame length in samples; 0 to use frame-length."""
    frame_shift_samples: int | None
    """Frame shift in samples; 0 to use frame-shift."""
    snip_edges: bool | None
    """Only frames that fit in the audio; otherwise one for each shift, with mirrored ends."""
    center: bool | None
    """Centre frame t on sample t times the shift, with reflected ends; beats snip-edges."""
    center_offset: int | None
    """Samples by which center moves each frame on."""
    last_frame: bool | None
    """Let center give one more frame than there are whole shifts, as torch.stft does."""
    edge: Literal["reflect", "zero"] | None
    """What a frame reads beyond the ends of the audio."""
    pad_duration: float | None
    """Extend shorter audio with silence to this many seconds."""
    pad_with: Literal["silence", "zeros"] | None
    """What pad-duration and audio that comes padded give."""
    cut_duration: float | None
    """Cut longer audio to this many seconds; 0 for no limit."""
    dither: float | None
    """Standard deviation of the added noise, in 16-bit steps; 0 for none."""
    seed: int | None
    """Seed of the dither."""
    remove_dc_offset: bool | None
    """Subtract each frame's mean."""
    preemphasis_coefficient: float | None
    """Share of the previous sample to subtract."""
    preemphasis_scope: Literal["frame", "signal"] | None
    """What pre-emphasis is applied to."""
    window_type: Literal["povey", "hanning", "hamming", "sine", "blackman", "rectangular", "periodic-hann", "periodic-hamming"] | None
    """The window."""
    blackman_coeff: float | None
    """Constant of the Blackman window."""
    round_to_power_of_two: bool | None
    """Pad each frame to a power of two for the FFT."""
    fft_size: int | None
    """Pad each frame to this many samples for the FFT; 0 to use round-to-power-of-two."""
    num_mel_bins: int | None
    """Number of mel filters."""
    mel_style: Literal["kaldi", "slaney", "htk", "speechbrain"] | None
    """The mel scale and the filters' height."""
    allow_empty_filters: bool | None
    """Accept filters that cover no FFT bin, and so give 0."""
    low_freq: float | None
    """Lower edge of the filters, in Hz."""
    high_freq: float | None
    """Upper edge of the filters, in Hz; 0 or less counts from the Nyquist frequency."""
    vtln_warp: float | None
    """Vocal tract length warp factor. If it is not set, an utterance may bring its own."""
    vtln_map: Text | None
    """File of warp factors, by utterance or else by speaker."""
    vtln_low: float | None
    """Lower knee of the warp, in Hz."""
    vtln_high: float | None
    """Upper knee of the warp, in Hz; below 0 counts from the Nyquist frequency."""
    raw_energy: bool | None
    """Take the energy before pre-emphasis and the window."""
    energy_floor: float | None
    """Least energy, before the logarithm."""
    htk_compat: bool | None
    """Put the energy or C0 last, as HTK does."""
    subtract_mean: bool | None
    """Subtract each column's mean over the utterance."""
    norm_vars: bool | None
    """After subtract-mean, divide by the standard deviation too."""
    unbiased: bool | None
    """Take the variance for norm-vars over one frame fewer than there are."""
    variance_offset: float | None
    """Added to the variance for norm-vars, before its root."""
    deviation_offset: float | None
    """Added to the standard deviation for norm-vars."""
    add_pitch: bool | None
    """Append the columns of pitchfeat."""
    pitch_config: Text | None
    """A Kaldi conf file with pitchfeat's options."""
    pitch_postprocess_config: Text | None
    """A second one, which beats the first."""
    length_tolerance: int | None
    """Frames by which add-pitch may cut the features or the pitch, to make them equally long."""
    gaps: Literal["close", "fill"] | None
    """What becomes of time that a stream has lost, as in a call."""
    backend: Literal["auto", "cpu", "cuda"] | None
    """Where to compute."""
    device: Text | None
    """The GPU: a number, all, or auto for the one upstream or with most free memory."""
    max_device_memory: int | None
    """Bytes of each GPU's memory that the process may take; the largest setting holds."""
    threads: int | None
    """Utterances of a corpus to work on at once; 0 for the cores that this process may use."""
    num_ceps: int | None
    """Number of cepstra, with C0."""
    cepstral_lifter: float | None
    """Constant that scales the cepstra; 0 for none."""
    lpc_order: int | None
    """Order of the linear prediction."""
    compress_factor: float | None
    """Exponent that turns the filters' outputs into loudness."""
    cepstral_scale: float | None
    """Multiplies the cepstra, but not the log energy."""
    return_raw_fft: bool | None
    """Give the FFT itself, without the energy: the real values at 0 Hz and at the Nyquist frequency, then the real and imaginary part of each bin between."""
    resample_frequency: float | None
    """The rate that pitch is tracked at, in Hz."""
    lowpass_cutoff: float | None
    """Cutoff of the filter before that, in Hz."""
    lowpass_filter_width: int | None
    """Zero crossings on each side of that filter."""
    min_f0: float | None
    """Lowest pitch, in Hz."""
    max_f0: float | None
    """Highest pitch, in Hz."""
    soft_min_f0: float | None
    """How strongly a higher pitch is preferred, in Hz."""
    delta_pitch: float | None
    """Relative step between the pitches that are tried."""
    upsample_filter_width: int | None
    """Zero crossings on each side of the filter that interpolates between lags."""
    penalty_factor: float | None
    """Cost of a change of pitch."""
    nccf_ballast: float | None
    """How much less quiet frames count in the search."""
    nccf_ballast_online: bool | None
    """Judge a frame's loudness only by the audio up to its end."""
    recompute_frame: int | None
    """After this many frames, search them again if the loudness has changed."""
    frames_per_chunk: int | None
    """Take the audio in chunks of this many frames, whatever its buffers; 0 for all at once."""
    simulate_first_pass_online: bool | None
    """Decide each chunk's frames at once and for good, as live input needs."""
    max_frames_latency: int | None
    """Frames by which such a decision may wait for the paths to agree."""
    postprocess: bool | None
    """Give features; otherwise the correlation and the pitch in Hz."""
    postprocess_config: Text | None
    """A second conf file, which beats the first."""
    add_pov_feature: bool | None
    """Give a measure of voicing."""
    pov_scale: float | None
    """Multiplies it."""
    pov_offset: float | None
    """Is then added to it."""
    add_normalized_log_pitch: bool | None
    """Give the log pitch, less its mean over the voiced frames nearby."""
    pitch_scale: float | None
    """Multiplies it."""
    normalization_left_context: int | None
    """Earlier frames in that mean."""
    normalization_right_context: int | None
    """Later frames in that mean, which live output waits for."""
    add_delta_pitch: bool | None
    """Give the derivative of the log pitch."""
    delta_window: int | None
    """Frames on each side that it spans."""
    delta_pitch_noise_stddev: float | None
    """Standard deviation of the noise that is added to it."""
    delta_pitch_scale: float | None
    """Then multiplies it."""
    add_raw_log_pitch: bool | None
    """Give the log pitch itself."""
    delay: int | None
    """Begin with this many more copies of the first frame."""


class TempoOptions(TypedDict, total=False):
    min_factor: float | None
    """Least factor to draw."""
    max_factor: float | None
    """Greatest factor to draw."""
    factors: Text | None
    """Factors to draw from instead, such as 0.9,1.0,1.1."""
    probability: float | None
    """Share of utterances that get a drawn factor."""
    profile: Literal["default", "speech", "music", "linear"] | None
    """Lengths of the segments and of the search."""
    factor: float | None
    """If set, the one factor, which is always applied; above 1 is faster."""
    expand: bool | None
    """Send each utterance once for every one of the factors."""
    seed: int | None
    """Seed of the draws."""
    gaps: Literal["close", "fill"] | None
    """What becomes of time that a stream has lost, as in a call."""
    backend: Literal["auto", "cpu", "cuda"] | None
    """Where to compute."""
    device: Text | None
    """The GPU: a number, all, or auto for the one upstream or with most free memory."""
    max_device_memory: int | None
    """Bytes of each GPU's memory that the process may take; the largest setting holds."""
    threads: int | None
    """Utterances of a corpus to work on at once; 0 for the cores that this process may use."""


class SourceOptions(TypedDict, total=False):
    format: Literal["auto", "kaldi", "folder", "librispeech", "lhotse", "nemo", "wenet", "webdataset", "commonvoice", "audiofolder", "parquet"] | None
    """What kind of corpus the location is."""
    segments: Text | None
    """File of 'utterance recording start end [channel]' lines."""
    max_overshoot: float | None
    """Seconds by which a segment may end after its recording."""
    allow_truncated: bool | None
    """Keep what can be read of a file that is cut short or damaged, with a warning."""
    warps: Literal["warn", "apply", "ignore"] | None
    """What becomes of a data directory's spk2warp, or else utt2warp."""
    bypass: Literal["flac", "copies", "speed"] | None
    """The list's commands whose work is done without running them."""
    utt2spk: Text | None
    """File of 'utterance speaker' lines."""
    allow_commands: bool | None
    """Run the list's 'command |' entries in the shell."""
    min_duration: float | None
    """Leave out utterances of fewer seconds."""
    max_duration: float | None
    """Leave out utterances of more seconds; 0 for no limit."""
    shard_by: Literal["speaker", "utterance"] | None
    """What shard deals out."""
    frame_shift: float | None
    """Milliseconds from one frame to the next, which archives do not record; unless set, a data directory's frame_shift counts."""
    vectors: bool | None
    """Expect vectors. In text they would otherwise pass for matrices of one row."""
    kind: Text | None
    """What the features are, for the caps: fbank, mfcc or any word."""
