"""Features from a running pipeline, such as one that listens to a microphone."""

import ctypes
import math
import threading
from dataclasses import dataclass

from . import _native
from ._arrays import Floats, take_block
from ._fields import PRIVATE, unescape
from ._native import Handle, api
from ._warnings import warn_of_data

_WAIT = 0.1  # seconds, after which Python gets to handle its signals


@dataclass(frozen=True, eq=False)
class Block:
    """What a `Reader` yields: some rows of one utterance, or all of them after `endpointer`."""

    features: Floats
    """The rows, as float32 `[frames, dim]`."""
    time: float
    """The time of the first row, in seconds of the stream."""
    frame_rate: float
    """Rows a second."""
    key: str | None
    """The utterance's name, if it has one."""
    ends: bool
    """Whether the rows are known to be the utterance's last."""
    attributes: dict[str, str | float]
    """What else is known of the utterance, such as `"speaker"`, `"recording"`, `"start"` and
    `"end"`. Every number is a float."""


def _fields_of(block: int) -> dict[str, str | float]:
    fields: dict[str, str | float] = {}
    index = 0
    while name := api.block_get_field_name(block, index):
        if (text := api.block_get_text(block, name)) is not None:
            fields[_native.decode(name)] = _native.decode(text)
        elif not math.isnan(number := api.block_get_number(block, name)):
            fields[_native.decode(name)] = number
        index += 1

    unescape(fields)
    return {field: value for field, value in fields.items() if field not in PRIVATE}


def _take(block: int) -> Block:
    fields = _fields_of(block)
    key, ends = fields.pop("key", None), fields.pop("ends", False)
    return Block(
        time=api.block_get_time(block),
        frame_rate=api.block_get_frame_rate(block),
        key=None if key is None else str(key),
        ends=bool(ends),
        attributes=fields,
        features=take_block(block)[0],
    )


class Reader:
    """Runs a GStreamer pipeline, and yields its features as they come, each time as a `Block`.

        with speechfeat.Reader("pulsesrc ! endpointer ! fbank preset=whisper") as reader:
            for block in reader:
                print(block.key, block.attributes["start"], block.features.shape)

    Leaving the `with` statement closes the reader.

    Args:
        line: A launch line that begins with a source and ends in features, without a sink.
    """

    def __init__(self, line: str) -> None:
        self._handle = Handle(api.reader_open(_native.encode(line)), api.reader_close)
        self._lock = threading.RLock()
        self._must_finish = self._is_closed = self._is_reading = False

    def __enter__(self) -> "Reader":
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def __iter__(self) -> "Reader":
        return self

    def __next__(self) -> Block:
        with self._lock:
            self._is_reading = True
            try:
                block = self._read()
            finally:
                self._is_reading = False
                if self._is_closed:
                    self._handle.close()
        if block is None:
            raise StopIteration
        return block

    def _read(self) -> Block | None:
        while not self._is_closed:
            if self._must_finish:
                api.reader_finish(self._handle)
            is_ready = api.reader_wait(self._handle, _WAIT)
            self._tell_warnings()
            if is_ready:
                block = api.reader_next(self._handle)
                return _take(block) if block else None
        return None

    def _tell_warnings(self) -> None:
        while text := api.reader_take_warning(self._handle):
            message = _native.decode(ctypes.string_at(text))
            _native.glib("g_free", None, ctypes.c_void_p)(text)
            warn_of_data([message])

    def finish(self) -> None:
        """Ends the input, so that the loop ends after the features that are under way.

        Another thread or a signal handler may call it.
        """
        self._must_finish = True

    def close(self) -> None:
        """Stops the pipeline at once, and drops the features that are under way.

        Another thread or a signal handler may call it.
        """
        self._is_closed = True
        with self._lock:
            # A signal handler gets the lock of the call that it interrupts, which closes later.
            if not self._is_reading:
                self._handle.close()
