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
    """Compute the features of this toolkit or model. Other properties and config override it."""
    use_energy: bool | None
    """Add a column with the log energy."""
    use_power: bool | None
    """Apply the mel filters to the power spectrum; if false, to the magnitudes."""
    power_offset: float | None
    """With use-power=false, a constant to add to the power before its square root is taken."""
    use_log_fbank: bool | None
    """Take the logarithm of the filters' outputs."""
    log_offset: float | None
    """Constant to add to the filters' outputs, before log-floor and the logarithm."""
    log_floor: float | None
    """Raise smaller filter outputs to this value before the logarithm."""
    log10: bool | None
    """Take the logarithm to base 10, and not to base e."""
    dynamic_range: float | None
    """Raise each log value to at least the utterance's greatest minus this; 0 for no limit."""
    output_offset: float | None
    """Constant to add to every value, after dynamic-range."""
    output_scale: float | None
    """Factor to multiply every value by, after output-offset."""
    num_frames: int | None
    """Cut or pad each utterance to this many frames; 0 for neither. The padding is 0 before output-offset is added."""
    stack_frames: int | None
    """Put this many frames side by side in each row, with zeros to fill the last."""
    config: Text | None
    """Kaldi conf file to read options from. It overrides a preset, and properties override it."""
    sample_frequency: float | None
    """Sample rate that features are computed at, in Hz."""
    allow_downsample: bool | None
    """Resample audio whose rate is above sample-frequency; if false, that is an error."""
    allow_upsample: bool | None
    """Resample audio whose rate is below sample-frequency; if false, that is an error."""
    channel: int | None
    """The channel to use, counted from 0. Kaldi's -1 also means the first."""
    downmix: bool | None
    """Use the mean of all channels."""
    min_duration: float | None
    """Leave out utterances that are known to be shorter than this many seconds."""
    sample_scale: float | None
    """The value that a full-scale sample is given: 32768 as in Kaldi, or 1 for samples from -1 to 1."""
    frame_length: float | None
    """Frame length in milliseconds."""
    frame_shift: float | None
    """Frame shift in milliseconds."""
    frame_length_samples: int | None
    """Frame length in samples; 0 to use frame-length."""
    frame_shift_samples: int | None
    """Frame shift in samples; 0 to use frame-shift."""
    snip_edges: bool | None
    """Give only frames that lie wholly within the audio. If false, give one for each frame shift, and extend the audio as edge says."""
    center: bool | None
    """Centre the frames on multiples of the frame shift, as torch.stft and librosa do. It overrides snip-edges."""
    center_offset: int | None
    """With center, move every frame later by this many samples."""
    last_frame: bool | None
    """With center, give one more frame than the audio has whole frame shifts, as torch.stft does."""
    edge: Literal["reflect", "zero"] | None
    """What a frame reads beyond the ends of the audio."""
    pad_duration: float | None
    """Extend shorter audio with silence to this many seconds."""
    pad_with: Literal["silence", "zeros"] | None
    """Which frames to give for padding, whether pad-duration or an earlier element added it."""
    cut_duration: float | None
    """Cut longer audio to this many seconds; 0 for no limit."""
    dither: float | None
    """Standard deviation of random noise to add to the samples, where 1 is one step of 16-bit audio; 0 for none."""
    seed: int | None
    """Seed of the dither."""
    remove_dc_offset: bool | None
    """Subtract the mean of each frame's samples from them."""
    preemphasis_coefficient: float | None
    """Pre-emphasis: the share of the previous sample to subtract from each sample."""
    preemphasis_scope: Literal["frame", "signal"] | None
    """What pre-emphasis is applied to."""
    window_type: Literal["povey", "hanning", "hamming", "sine", "blackman", "rectangular", "periodic-hann", "periodic-hamming"] | None
    """The window function that each frame is multiplied by."""
    blackman_coeff: float | None
    """Constant of the Blackman window."""
    round_to_power_of_two: bool | None
    """Pad each frame to a power of two for the FFT."""
    fft_size: int | None
    """Pad each frame to this many samples for the FFT; 0 to use round-to-power-of-two."""
    num_mel_bins: int | None
    """Number of mel filters."""
    mel_style: Literal["kaldi", "slaney", "htk", "speechbrain"] | None
    """The formula of the mel scale, and the shape of the filters."""
    allow_empty_filters: bool | None
    """Accept filters that cover no FFT bin, and so give 0."""
    low_freq: float | None
    """Lower edge of the filters, in Hz."""
    high_freq: float | None
    """Upper edge of the filters, in Hz. A value of 0 or less is added to half the sample rate."""
    vtln_warp: float | None
    """Warp factor for vocal tract length normalisation (VTLN). If unset, an utterance's own applies, as from corpussrc warps=apply."""
    vtln_map: Text | None
    """File of VTLN warp factors, with an utterance or a speaker and its factor on each line."""
    vtln_low: float | None
    """Lower bend of the piecewise linear VTLN warp, in Hz."""
    vtln_high: float | None
    """Upper bend of the piecewise linear VTLN warp, in Hz. A negative value is added to half the sample rate."""
    raw_energy: bool | None
    """Measure a frame's energy before pre-emphasis and the window."""
    energy_floor: float | None
    """Raise a smaller frame energy to this value before the logarithm."""
    htk_compat: bool | None
    """Put the energy or C0 last, as HTK does."""
    subtract_mean: bool | None
    """Subtract each column's mean over the utterance."""
    norm_vars: bool | None
    """After subtract-mean, divide by the standard deviation too."""
    unbiased: bool | None
    """For norm-vars, compute the variance of N frames by dividing by N - 1 and not by N."""
    variance_offset: float | None
    """For norm-vars, a constant to add to the variance before its square root is taken."""
    deviation_offset: float | None
    """For norm-vars, a constant to add to the standard deviation."""
    add_pitch: bool | None
    """Append Kaldi's pitch features, as pitchfeat computes them."""
    pitch_config: Text | None
    """For add-pitch, a Kaldi conf file with options of pitchfeat."""
    pitch_postprocess_config: Text | None
    """For add-pitch, a second conf file, which overrides pitch-config."""
    length_tolerance: int | None
    """Frames by which add-pitch may cut the features or the pitch, to make them equally long."""
    gaps: Literal["close", "fill"] | None
    """What to do where a stream's audio has a gap, as after packet loss."""
    backend: Literal["auto", "cpu", "cuda"] | None
    """Where to compute."""
    device: Text | None
    """Which GPU to use: a number, all, or auto for the previous element's or else the one with most free memory."""
    max_device_memory: int | None
    """Bytes of each GPU's memory that speechfeat may take in this process. If elements differ, the largest value applies."""
    threads: int | None
    """How many utterances of a corpus to work on at once; 0 for every available core."""


class MfccOptions(TypedDict, total=False):
    preset: Literal["kaldi", "hires"] | None
    """Compute the features of this toolkit or model. Other properties and config override it."""
    num_ceps: int | None
    """Number of cepstral coefficients, including the first (C0)."""
    cepstral_lifter: float | None
    """Liftering constant, which scales up the higher coefficients; 0 for no liftering."""
    use_energy: bool | None
    """Replace the first coefficient (C0) with the log energy."""
    config: Text | None
    """Kaldi conf file to read options from. It overrides a preset, and properties override it."""
    sample_frequency: float | None
    """Sample rate that features are computed at, in Hz."""
    allow_downsample: bool | None
    """Resample audio whose rate is above sample-frequency; if false, that is an error."""
    allow_upsample: bool | None
    """Resample audio whose rate is below sample-frequency; if false, that is an error."""
    channel: int | None
    """The channel to use, counted from 0. Kaldi's -1 also means the first."""
    downmix: bool | None
    """Use the mean of all channels."""
    min_duration: float | None
    """Leave out utterances that are known to be shorter than this many seconds."""
    sample_scale: float | None
    """The value that a full-scale sample is given: 32768 as in Kaldi, or 1 for samples from -1 to 1."""
    frame_length: float | None
    """Frame length in milliseconds."""
    frame_shift: float | None
    """Frame shift in milliseconds."""
    frame_length_samples: int | None
    """Frame length in samples; 0 to use frame-length."""
    frame_shift_samples: int | None
    """Frame shift in samples; 0 to use frame-shift."""
    snip_edges: bool | None
    """Give only frames that lie wholly within the audio. If false, give one for each frame shift, and extend the audio as edge says."""
    center: bool | None
    """Centre the frames on multiples of the frame shift, as torch.stft and librosa do. It overrides snip-edges."""
    center_offset: int | None
    """With center, move every frame later by this many samples."""
    last_frame: bool | None
    """With center, give one more frame than the audio has whole frame shifts, as torch.stft does."""
    edge: Literal["reflect", "zero"] | None
    """What a frame reads beyond the ends of the audio."""
    pad_duration: float | None
    """Extend shorter audio with silence to this many seconds."""
    pad_with: Literal["silence", "zeros"] | None
    """Which frames to give for padding, whether pad-duration or an earlier element added it."""
    cut_duration: float | None
    """Cut longer audio to this many seconds; 0 for no limit."""
    dither: float | None
    """Standard deviation of random noise to add to the samples, where 1 is one step of 16-bit audio; 0 for none."""
    seed: int | None
    """Seed of the dither."""
    remove_dc_offset: bool | None
    """Subtract the mean of each frame's samples from them."""
    preemphasis_coefficient: float | None
    """Pre-emphasis: the share of the previous sample to subtract from each sample."""
    preemphasis_scope: Literal["frame", "signal"] | None
    """What pre-emphasis is applied to."""
    window_type: Literal["povey", "hanning", "hamming", "sine", "blackman", "rectangular", "periodic-hann", "periodic-hamming"] | None
    """The window function that each frame is multiplied by."""
    blackman_coeff: float | None
    """Constant of the Blackman window."""
    round_to_power_of_two: bool | None
    """Pad each frame to a power of two for the FFT."""
    fft_size: int | None
    """Pad each frame to this many samples for the FFT; 0 to use round-to-power-of-two."""
    num_mel_bins: int | None
    """Number of mel filters."""
    mel_style: Literal["kaldi", "slaney", "htk", "speechbrain"] | None
    """The formula of the mel scale, and the shape of the filters."""
    allow_empty_filters: bool | None
    """Accept filters that cover no FFT bin, and so give 0."""
    low_freq: float | None
    """Lower edge of the filters, in Hz."""
    high_freq: float | None
    """Upper edge of the filters, in Hz. A value of 0 or less is added to half the sample rate."""
    vtln_warp: float | None
    """Warp factor for vocal tract length normalisation (VTLN). If unset, an utterance's own applies, as from corpussrc warps=apply."""
    vtln_map: Text | None
    """File of VTLN warp factors, with an utterance or a speaker and its factor on each line."""
    vtln_low: float | None
    """Lower bend of the piecewise linear VTLN warp, in Hz."""
    vtln_high: float | None
    """Upper bend of the piecewise linear VTLN warp, in Hz. A negative value is added to half the sample rate."""
    raw_energy: bool | None
    """Measure a frame's energy before pre-emphasis and the window."""
    energy_floor: float | None
    """Raise a smaller frame energy to this value before the logarithm."""
    htk_compat: bool | None
    """Put the energy or C0 last, as HTK does."""
    subtract_mean: bool | None
    """Subtract each column's mean over the utterance."""
    norm_vars: bool | None
    """After subtract-mean, divide by the standard deviation too."""
    unbiased: bool | None
    """For norm-vars, compute the variance of N frames by dividing by N - 1 and not by N."""
    variance_offset: float | None
    """For norm-vars, a constant to add to the variance before its square root is taken."""
    deviation_offset: float | None
    """For norm-vars, a constant to add to the standard deviation."""
    add_pitch: bool | None
    """Append Kaldi's pitch features, as pitchfeat computes them."""
    pitch_config: Text | None
    """For add-pitch, a Kaldi conf file with options of pitchfeat."""
    pitch_postprocess_config: Text | None
    """For add-pitch, a second conf file, which overrides pitch-config."""
    length_tolerance: int | None
    """Frames by which add-pitch may cut the features or the pitch, to make them equally long."""
    gaps: Literal["close", "fill"] | None
    """What to do where a stream's audio has a gap, as after packet loss."""
    backend: Literal["auto", "cpu", "cuda"] | None
    """Where to compute."""
    device: Text | None
    """Which GPU to use: a number, all, or auto for the previous element's or else the one with most free memory."""
    max_device_memory: int | None
    """Bytes of each GPU's memory that speechfeat may take in this process. If elements differ, the largest value applies."""
    threads: int | None
    """How many utterances of a corpus to work on at once; 0 for every available core."""


class FrontEndOptions(TypedDict, total=False):
    preset: Literal["kaldi", "icefall", "wenet", "funasr", "whisper", "nemo", "espnet", "speechbrain", "torchaudio", "librosa", "wespeaker", "w2v-bert", "ast", "hifigan", "vocos", "hires"] | None
    """Compute the features of this toolkit or model. Other properties and config override it."""
    use_energy: bool | None
    """Add a column with the log energy."""
    use_power: bool | None
    """Apply the mel filters to the power spectrum; if false, to the magnitudes."""
    power_offset: float | None
    """With use-power=false, a constant to add to the power before its square root is taken."""
    use_log_fbank: bool | None
    """Take the logarithm of the filters' outputs."""
    log_offset: float | None
    """Constant to add to the filters' outputs, before log-floor and the logarithm."""
    log_floor: float | None
    """Raise smaller filter outputs to this value before the logarithm."""
    log10: bool | None
    """Take the logarithm to base 10, and not to base e."""
    dynamic_range: float | None
    """Raise each log value to at least the utterance's greatest minus this; 0 for no limit."""
    output_offset: float | None
    """Constant to add to every value, after dynamic-range."""
    output_scale: float | None
    """Factor to multiply every value by, after output-offset."""
    num_frames: int | None
    """Cut or pad each utterance to this many frames; 0 for neither. The padding is 0 before output-offset is added."""
    stack_frames: int | None
    """Put this many frames side by side in each row, with zeros to fill the last."""
    config: Text | None
    """Kaldi conf file to read options from. It overrides a preset, and properties override it."""
    sample_frequency: float | None
    """Sample rate that features are computed at, in Hz."""
    allow_downsample: bool | None
    """Resample audio whose rate is above sample-frequency; if false, that is an error."""
    allow_upsample: bool | None
    """Resample audio whose rate is below sample-frequency; if false, that is an error."""
    channel: int | None
    """The channel to use, counted from 0. Kaldi's -1 also means the first."""
    downmix: bool | None
    """Use the mean of all channels."""
    min_duration: float | None
    """Leave out utterances that are known to be shorter than this many seconds."""
    sample_scale: float | None
    """The value that a full-scale sample is given: 32768 as in Kaldi, or 1 for samples from -1 to 1."""
    frame_length: float | None
    """Frame length in milliseconds."""
    frame_shift: float | None
    """Frame shift in milliseconds."""
    frame_length_samples: int | None
    """Frame length in samples; 0 to use frame-length."""
    frame_shift_samples: int | None
    """Frame shift in samples; 0 to use frame-shift."""
    snip_edges: bool | None
    """Give only frames that lie wholly within the audio. If false, give one for each frame shift, and extend the audio as edge says."""
    center: bool | None
    """Centre the frames on multiples of the frame shift, as torch.stft and librosa do. It overrides snip-edges."""
    center_offset: int | None
    """With center, move every frame later by this many samples."""
    last_frame: bool | None
    """With center, give one more frame than the audio has whole frame shifts, as torch.stft does."""
    edge: Literal["reflect", "zero"] | None
    """What a frame reads beyond the ends of the audio."""
    pad_duration: float | None
    """Extend shorter audio with silence to this many seconds."""
    pad_with: Literal["silence", "zeros"] | None
    """Which frames to give for padding, whether pad-duration or an earlier element added it."""
    cut_duration: float | None
    """Cut longer audio to this many seconds; 0 for no limit."""
    dither: float | None
    """Standard deviation of random noise to add to the samples, where 1 is one step of 16-bit audio; 0 for none."""
    seed: int | None
    """Seed of the dither."""
    remove_dc_offset: bool | None
    """Subtract the mean of each frame's samples from them."""
    preemphasis_coefficient: float | None
    """Pre-emphasis: the share of the previous sample to subtract from each sample."""
    preemphasis_scope: Literal["frame", "signal"] | None
    """What pre-emphasis is applied to."""
    window_type: Literal["povey", "hanning", "hamming", "sine", "blackman", "rectangular", "periodic-hann", "periodic-hamming"] | None
    """The window function that each frame is multiplied by."""
    blackman_coeff: float | None
    """Constant of the Blackman window."""
    round_to_power_of_two: bool | None
    """Pad each frame to a power of two for the FFT."""
    fft_size: int | None
    """Pad each frame to this many samples for the FFT; 0 to use round-to-power-of-two."""
    num_mel_bins: int | None
    """Number of mel filters."""
    mel_style: Literal["kaldi", "slaney", "htk", "speechbrain"] | None
    """The formula of the mel scale, and the shape of the filters."""
    allow_empty_filters: bool | None
    """Accept filters that cover no FFT bin, and so give 0."""
    low_freq: float | None
    """Lower edge of the filters, in Hz."""
    high_freq: float | None
    """Upper edge of the filters, in Hz. A value of 0 or less is added to half the sample rate."""
    vtln_warp: float | None
    """Warp factor for vocal tract length normalisation (VTLN). If unset, an utterance's own applies, as from corpussrc warps=apply."""
    vtln_map: Text | None
    """File of VTLN warp factors, with an utterance or a speaker and its factor on each line."""
    vtln_low: float | None
    """Lower bend of the piecewise linear VTLN warp, in Hz."""
    vtln_high: float | None
    """Upper bend of the piecewise linear VTLN warp, in Hz. A negative value is added to half the sample rate."""
    raw_energy: bool | None
    """Measure a frame's energy before pre-emphasis and the window."""
    energy_floor: float | None
    """Raise a smaller frame energy to this value before the logarithm."""
    htk_compat: bool | None
    """Put the energy or C0 last, as HTK does."""
    subtract_mean: bool | None
    """Subtract each column's mean over the utterance."""
    norm_vars: bool | None
    """After subtract-mean, divide by the standard deviation too."""
    unbiased: bool | None
    """For norm-vars, compute the variance of N frames by dividing by N - 1 and not by N."""
    variance_offset: float | None
    """For norm-vars, a constant to add to the variance before its square root is taken."""
    deviation_offset: float | None
    """For norm-vars, a constant to add to the standard deviation."""
    add_pitch: bool | None
    """Append Kaldi's pitch features, as pitchfeat computes them."""
    pitch_config: Text | None
    """For add-pitch, a Kaldi conf file with options of pitchfeat."""
    pitch_postprocess_config: Text | None
    """For add-pitch, a second conf file, which overrides pitch-config."""
    length_tolerance: int | None
    """Frames by which add-pitch may cut the features or the pitch, to make them equally long."""
    gaps: Literal["close", "fill"] | None
    """What to do where a stream's audio has a gap, as after packet loss."""
    backend: Literal["auto", "cpu", "cuda"] | None
    """Where to compute."""
    device: Text | None
    """Which GPU to use: a number, all, or auto for the previous element's or else the one with most free memory."""
    max_device_memory: int | None
    """Bytes of each GPU's memory that speechfeat may take in this process. If elements differ, the largest value applies."""
    threads: int | None
    """How many utterances of a corpus to work on at once; 0 for every available core."""
    num_ceps: int | None
    """Number of cepstral coefficients, including the first (C0)."""
    cepstral_lifter: float | None
    """Liftering constant, which scales up the higher coefficients; 0 for no liftering."""
    lpc_order: int | None
    """Order of the linear prediction."""
    compress_factor: float | None
    """Exponent that turns the filters' outputs into loudness."""
    cepstral_scale: float | None
    """Factor to multiply the cepstra by, but not the log energy."""
    return_raw_fft: bool | None
    """Give the FFT itself, without the energy: the real values at 0 Hz and at the Nyquist frequency, then the real and imaginary part of each bin between."""
    resample_frequency: float | None
    """Sample rate that the audio is reduced to for tracking pitch, in Hz."""
    lowpass_cutoff: float | None
    """Cutoff of the low-pass filter that is applied before tracking, in Hz."""
    lowpass_filter_width: int | None
    """Zero crossings on each side of the low-pass filter; more is sharper."""
    min_f0: float | None
    """Lowest pitch, in Hz."""
    max_f0: float | None
    """Highest pitch, in Hz."""
    soft_min_f0: float | None
    """Soft lower limit of the pitch, in Hz. A greater value makes low pitches less likely."""
    delta_pitch: float | None
    """Relative step between the pitches that are tried."""
    upsample_filter_width: int | None
    """Zero crossings on each side of the filter that interpolates between lags."""
    penalty_factor: float | None
    """Cost of a change of pitch between frames. A greater value gives a smoother track."""
    nccf_ballast: float | None
    """Damps the correlation (NCCF) of quiet frames, so that the pitch runs on smoothly through them."""
    nccf_ballast_online: bool | None
    """Scale nccf-ballast by the audio's energy up to each frame, not up to its chunk's end."""
    recompute_frame: int | None
    """After this many frames, track them again if the estimate of the audio's energy has changed."""
    frames_per_chunk: int | None
    """Track in chunks of this many frames, whatever the size of the buffers; 0 for the whole utterance at once."""
    simulate_first_pass_online: bool | None
    """With frames-per-chunk, output the pitch after each chunk and never revise it, for live use."""
    max_frames_latency: int | None
    """With simulate-first-pass-online, how many frames the output may lag while the best track is still uncertain."""
    postprocess: bool | None
    """Turn the track into features for a model. If false, give the raw correlation (NCCF) and the pitch in Hz."""
    postprocess_config: Text | None
    """A second Kaldi conf file, as for process-kaldi-pitch-feats. It overrides config."""
    add_pov_feature: bool | None
    """Output a column that is derived from the probability of voicing (POV)."""
    pov_scale: float | None
    """Factor to multiply the voicing column by."""
    pov_offset: float | None
    """Constant to add to the voicing column, after pov-scale."""
    add_normalized_log_pitch: bool | None
    """Output a column with the log pitch minus its local mean, which is weighted by voicing."""
    pitch_scale: float | None
    """Factor to multiply the normalised log pitch by."""
    normalization_left_context: int | None
    """Earlier frames in the mean that normalises the log pitch."""
    normalization_right_context: int | None
    """Later frames in the mean that normalises the log pitch. Live output waits for them."""
    add_delta_pitch: bool | None
    """Output a column with the time derivative of the log pitch."""
    delta_window: int | None
    """Frames on each side from which the derivative of the log pitch is computed."""
    delta_pitch_noise_stddev: float | None
    """Standard deviation of the noise that is added to the derivative of the log pitch."""
    delta_pitch_scale: float | None
    """Factor to multiply the derivative of the log pitch by, after the noise."""
    add_raw_log_pitch: bool | None
    """Output a column with the log pitch, not normalised."""
    delay: int | None
    """Delay the output by this many frames, by repeating the first."""


class TempoOptions(TypedDict, total=False):
    min_factor: float | None
    """Least tempo factor to draw; below 1 is slower."""
    max_factor: float | None
    """Greatest tempo factor to draw; above 1 is faster."""
    factors: Text | None
    """Factors to draw from in place of the range, such as 0.9,1.0,1.1."""
    probability: float | None
    """Probability that an utterance gets a random factor; the others stay as they are."""
    profile: Literal["default", "speech", "music", "linear"] | None
    """How the audio is cut into overlapping segments, as in SoX's tempo effect."""
    factor: float | None
    """If set, a fixed factor for every utterance; above 1 is faster."""
    expand: bool | None
    """Do not draw, but output a copy of each utterance for every value in factors."""
    seed: int | None
    """Seed of the random choices, which also depend on the utterance's key and the epoch."""
    gaps: Literal["close", "fill"] | None
    """What to do where a stream's audio has a gap, as after packet loss."""
    backend: Literal["auto", "cpu", "cuda"] | None
    """Where to compute."""
    device: Text | None
    """Which GPU to use: a number, all, or auto for the previous element's or else the one with most free memory."""
    max_device_memory: int | None
    """Bytes of each GPU's memory that speechfeat may take in this process. If elements differ, the largest value applies."""
    threads: int | None
    """How many utterances of a corpus to work on at once; 0 for every available core."""


class SourceOptions(TypedDict, total=False):
    format: Literal["auto", "kaldi", "folder", "librispeech", "lhotse", "nemo", "wenet", "webdataset", "commonvoice", "audiofolder", "parquet"] | None
    """What kind of corpus the location is."""
    segments: Text | None
    """Kaldi segments file, of 'utterance recording start end [channel]' lines in seconds."""
    max_overshoot: float | None
    """Seconds by which a segment may end after its recording."""
    allow_truncated: bool | None
    """Keep what can be read of a file that is cut short or damaged, with a warning."""
    warps: Literal["warn", "apply", "ignore"] | None
    """What to do with the VTLN warp factors in a data directory's spk2warp or utt2warp."""
    bypass: Literal["flac", "copies", "speed"] | None
    """Which 'command |' entries of a list are read directly, without running the command."""
    utt2spk: Text | None
    """File of 'utterance speaker' lines."""
    allow_commands: bool | None
    """Run the list's 'command |' entries in the shell."""
    min_duration: float | None
    """Leave out utterances that are shorter than this many seconds."""
    max_duration: float | None
    """Leave out utterances that are longer than this many seconds; 0 for no limit."""
    shard_by: Literal["speaker", "utterance"] | None
    """How shard splits the corpus."""
    frame_shift: float | None
    """Milliseconds from one frame to the next, which archives do not record. If unset, a data directory's file frame_shift is used."""
    vectors: bool | None
    """Expect vectors, which in a text archive would otherwise be read as matrices of one row."""
    kind: Text | None
    """Name for the kind of features in the output's caps: fbank, mfcc or any word."""
