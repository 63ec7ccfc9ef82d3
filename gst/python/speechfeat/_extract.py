"""Features of arrays, computed on the calling thread by the elements' own kernels."""

import os
from collections.abc import Mapping
from functools import lru_cache
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from . import _native
from ._arrays import Floats, take_block
from ._inputs import INTEGER_SCALE, MAX_CHANNELS, Input, as_audio, count_channels, has_integer_scale
from ._line import Line, Properties, Value, as_hashable
from ._locks import ProcessLocks
from ._native import Handle, Media, api
from ._warnings import warn_of_data, warn_of_usage

if TYPE_CHECKING:
    from typing_extensions import Unpack

    from ._options import FbankOptions, FrontEndOptions, MfccOptions, TempoOptions

_DEFAULTS = {"backend": "cpu"}
_USUAL_RATE = 16000
_FILE_OPTIONS = ("config", "vtln_map", "pitch_config", "pitch_postprocess_config")


def _check_options(sample_rate: int | None, options: Mapping[str, object]) -> int:
    """Warns of keywords that mean something else in other libraries, and returns the rate."""
    if options.get("device") not in (None, "cpu") and options.get("backend") in (None, "cpu"):
        warn_of_usage(f'device={options["device"]!r} is ignored; a GPU needs backend="cuda"')
    if sample_rate is not None:
        return sample_rate
    if (wanted := options.get("sample_frequency")) not in (None, _USUAL_RATE):
        warn_of_usage(
            f"the samples are taken to be {_USUAL_RATE} Hz, and resampled to "
            f"sample_frequency={wanted}; give their own rate as sample_rate"
        )
    return _USUAL_RATE


def _warn(messages: list[str], audio: NDArray[Any]) -> bool:
    """Gives the library's warnings, or else one about the scale. Says whether there was any."""
    if not messages and has_integer_scale(audio):
        messages = [INTEGER_SCALE]
    warn_of_data(messages)
    return bool(messages)


class _Stream:
    """One live utterance, whose samples are like those of `audio`."""

    def __init__(
        self, line: Handle, audio: NDArray[Any], sample_rate: int, key: str | None, epoch: int
    ) -> None:
        like = Input.of_samples(audio, sample_rate).name(key, None, epoch)
        self._handle = Handle(api.stream_new(line, like, True), api.stream_free)
        self.kind = (audio.dtype, count_channels(audio))
        self._warned = False

    def feed(self, audio: NDArray[Any], ends: bool) -> Floats:
        block = api.stream_push(self._handle, audio.ctypes.data, len(audio), ends)
        output, messages = take_block(block)
        self._warned = self._warned or _warn(messages, audio)
        return output


@lru_cache(maxsize=64, typed=True)
def _started(element: str, stamps: object, /, **options: Value) -> Handle:
    return Line.of(element, {element: options}, _DEFAULTS).build()


def _stamp(path: Value) -> tuple[int, ...] | None:
    """Changes with a file that an element reads when it starts."""
    try:
        status = os.stat(path) if isinstance(path, str | os.PathLike) else None  # noqa: PTH116
    except OSError:
        return None
    return status and (status.st_dev, status.st_ino, status.st_size, status.st_mtime_ns)


def _compute(
    element: str,
    audio: NDArray[Any],
    sample_rate: int | None,
    key: str | None,
    epoch: int,
    options: Mapping[str, Any],
) -> Floats:
    sample_rate = _check_options(sample_rate, options)
    stamps = tuple(_stamp(options[name]) for name in _FILE_OPTIONS if name in options)
    hashable = {name: as_hashable(value) for name, value in options.items()}
    line = _started(element, stamps, **hashable)
    source = Input.of_samples(audio, sample_rate).name(key, None, epoch)
    output, messages = take_block(api.line_run(line, source))
    _warn(messages, audio)
    return output


def fbank(
    samples: ArrayLike,
    sample_rate: int | None = None,
    *,
    key: str | None = None,
    epoch: int = 0,
    **options: "Unpack[FbankOptions]",
) -> Floats:
    """Returns the log-mel features of one utterance, as float32 `[frames, dim]`.

    Audio that is too short for one frame gives no rows. The same arguments always give the same
    result.

    Args:
        samples: An array `[time]` or `[time, channels]` of int16, int32 or floats from -1 to 1.
        sample_rate: The rate of the samples in Hz, by default 16000. The rate that features are
            computed at is the option `sample_frequency`.
        key: The utterance's name. With it, the dither is what the utterance gets in a corpus.
        epoch: Each epoch gives another dither.
        options: Properties of the element `fbank`, with `_` for `-`, such as `num_mel_bins=80`.
    """
    return _compute("fbank", as_audio(samples), sample_rate, key, epoch, options)


def mfcc(
    samples: ArrayLike,
    sample_rate: int | None = None,
    *,
    key: str | None = None,
    epoch: int = 0,
    **options: "Unpack[MfccOptions]",
) -> Floats:
    """Returns the mel cepstra (MFCC) of one utterance, as float32 `[frames, dim]`.

    The arguments are those of `fbank()`, and `options` are properties of the element `mfcc`.
    """
    return _compute("mfcc", as_audio(samples), sample_rate, key, epoch, options)


def tempo(
    samples: ArrayLike,
    sample_rate: int | None = None,
    *,
    key: str | None = None,
    epoch: int = 0,
    **options: "Unpack[TempoOptions]",
) -> Floats:
    """Returns the audio at another tempo and the same pitch, as float32 samples.

    The arguments are those of `fbank()`, and `options` are properties of the element
    `tempo-augment`. `factor=1.1` is a tenth faster. Without `factor`, one is drawn from `seed`,
    `key` and `epoch`.
    """
    audio = as_audio(samples)
    if key is None and options.get("factor") is None and "seed" not in options:
        warn_of_usage(
            "without a key, tempo() draws the same factor at every call; pass key or factor, or "
            'use Pipeline("tempo-augment"), which draws afresh'
        )
    output = _compute("tempo-augment", audio, sample_rate, key, epoch, options)
    return output[:, 0] if audio.ndim == 1 else output


class Extractor:
    """Computes features of audio that arrives in pieces, such as a microphone's.

    The frames do not depend on how the audio is cut. A line that needs the whole utterance is
    refused. An extractor can be pickled between utterances.

    Args:
        line: One element or several, from audio to features, such as `"fbank ! cmvn mode=sliding"`.
        sample_rate: The rate of the samples in Hz, by default 16000.
        key: The utterance's name, which decides dither and augmentation.
        epoch: Each epoch gives other random draws.
        properties: Options by element, such as `{"cmvn": {"stats": path}}`. Values need no quoting
            here.
        options: If the line is one element, its properties, with `_` for `-`.
    """

    def __init__(
        self,
        line: str = "fbank",
        sample_rate: int | None = None,
        *,
        key: str | None = None,
        epoch: int = 0,
        properties: Properties | None = None,
        **options: "Unpack[FrontEndOptions]",
    ) -> None:
        if options and (properties or "!" in line):
            raise ValueError("give the options of several elements in the line or in properties")
        given: dict[str, Any] = {**options}
        own = {element: given for element in line.split()[:1] if options}
        rate = _check_options(sample_rate, options)
        self.__setstate__((Line.of(line, properties or own, _DEFAULTS), rate, key, epoch))

    def __getstate__(self) -> tuple[Line, int, str | None, int]:
        if self._stream:
            raise TypeError("an Extractor cannot be pickled within an utterance; call finish()")
        return self._description, self._sample_rate, self._key, self._epoch

    def __setstate__(self, state: tuple[Line, int, str | None, int]) -> None:
        self._description, self._sample_rate, self._key, self._epoch = state
        self._line = self._description.build()
        if foreign := api.line_get_foreign(self._line):
            raise _native.Error(f"{foreign.decode()} is not one of speechfeat's computing elements")
        if api.line_get_input(self._line) != Media.AUDIO:
            raise _native.Error("the line must begin with an element that takes audio")
        self._stream: _Stream | None = None
        self._locks = ProcessLocks()

        # What cannot stream is refused now. The channels are not known until the first piece.
        nothing = np.empty((0, MAX_CHANNELS), np.float32)
        self._no_frames = self._open(nothing).feed(nothing, False)
        if api.line_get_output(self._line) != Media.FEATURES:
            raise _native.Error("the line must end in features: add fbank or mfcc")

    def _open(self, audio: NDArray[Any]) -> _Stream:
        return _Stream(self._line, audio, self._sample_rate, self._key, self._epoch)

    def push(self, samples: ArrayLike) -> Floats:
        """Takes the next samples, and returns the frames that they complete, as `[frames, dim]`.

        Args:
            samples: Any number of samples, in a form that `fbank()` takes. Their type and channels
                must not change within an utterance.
        """
        audio = as_audio(samples)
        if not audio.size:
            return self._no_frames
        with self._locks.own():
            self._stream = self._stream or self._open(audio)
            if self._stream.kind != (audio.dtype, count_channels(audio)):
                raise ValueError("the samples' type and channels must not change before finish()")
            return self._stream.feed(audio, False)

    def finish(self) -> Floats:
        """Ends the utterance and returns its last frames. The next `push()` begins another."""
        with self._locks.own():
            stream, self._stream = self._stream, None
            return stream.feed(np.empty(0), True) if stream else self._no_frames
