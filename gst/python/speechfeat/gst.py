"""For GStreamer applications in Python: utterances and features in PyGObject's buffers.

    import speechfeat.gst

    speechfeat.gst.init()
    appsrc.emit("push-buffer", speechfeat.gst.with_utterance(buffer, "u1", ends=True))
    sample = appsink.emit("pull-sample")
    key, features = speechfeat.gst.get_utterance(sample).key, speechfeat.gst.to_array(sample)

This is the only module of the package that needs PyGObject.
"""

import numbers
import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cache
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ._fields import PRIVATE, unescape
from ._installation import bundled_library
from ._native import Error, api, encode

try:
    import gi

    gi.require_version("Gst", "1.0")
    from gi.repository import GObject, Gst
except (ImportError, ValueError) as error:
    raise ImportError(
        f"speechfeat.gst needs PyGObject with GStreamer's introspection data ({error}); on Debian "
        "those are python3-gi and gir1.2-gstreamer-1.0"
    ) from error

# PyGObject makes a class at its first use. Two streaming threads that do so at once get one each,
# and the objects of the one that loses are refused from then on.
for _name in ("Buffer", "Caps", "CustomMeta", "Sample", "Segment", "Structure"):
    getattr(Gst, _name)

__all__ = ["Attribute", "Utterance", "get_utterance", "init", "to_array", "with_utterance"]

Attribute = str | int | float | bool
"""The type of an utterance's attribute: a string, a number or a bool."""

_META = "SpeechfeatUtterance"
_FEATURES = "application/x-speech-features"
# In the order of their bits in the field "escaped".
_NAMES = ("key", "speaker")
# The fields of docs/protocol.md that are no attributes.
_RESERVED = {
    *_NAMES,
    *("epoch", "ends", "escaped", "prefix", "origin", "skipped", "duration", "voice-marks"),
    *PRIVATE,
}
# The attributes that elements compute with. They pass over one that is not a double.
_FACTORS = {"vtln-warp", "tempo", "speed", "gain"}


@dataclass(frozen=True)
class Utterance:
    """What a buffer says of the utterance that it belongs to."""

    key: str | None = None
    """The utterance's name, or `None` for an unmarked buffer."""
    speaker: str | None = None
    """The speaker, or the key if the utterance has none."""
    epoch: int = 0
    """The epoch, which changes the random draws."""
    ends: bool = False
    """Whether the buffer is known to be the utterance's last. A new key or EOS also ends one."""
    attributes: Mapping[str, Attribute] = field(default_factory=dict)
    """Anything else, such as `"text"` or what an augmenter drew."""


def init() -> None:
    """Initialises GStreamer, and makes the elements available without an installed plugin."""
    _marker()


@cache
def _marker() -> Any:
    if bundled_library():
        raise Error(
            "speechfeat's wheel has a GStreamer of its own, so its elements cannot join "
            "PyGObject's pipelines; install speechfeat from source, as docs/install.md says, or "
            "give the samples to a speechfeat.Pipeline"
        )
    if not Gst.is_initialized():
        Gst.init([])
    api.init()
    try:
        return GObject.new(GObject.type_from_name("SpeechfeatMarker"))
    except RuntimeError:
        raise Error(
            "this process holds a libspeechfeat that is older than the package, or that has "
            "another GStreamer than PyGObject; install both from one checkout"
        ) from None


def get_utterance(source: "Gst.Buffer | Gst.Sample") -> Utterance:
    """Returns the utterance that a buffer or sample belongs to, or `Utterance()` if unmarked."""
    buffer = source.get_buffer() if isinstance(source, Gst.Sample) else source
    if not isinstance(buffer, Gst.Buffer):
        raise TypeError(f"expected a Gst.Buffer or a Gst.Sample, not {source!r}")
    meta = buffer.get_custom_meta(_META)
    if meta is None:
        return Utterance()
    structure = meta.get_structure()
    names = [structure.nth_field_name(index) for index in range(structure.n_fields())]
    values = {name: structure.get_value(name) for name in names if name != "voice-marks"}
    unescape(values)
    return Utterance(
        key=values.get("key"),
        speaker=values.get("speaker", values.get("key")),
        epoch=values.get("epoch", 0),
        ends=values.get("ends", False),
        attributes={name: value for name, value in values.items() if name not in _RESERVED},
    )


def _typed(name: str, value: object) -> Any:
    if name in _FACTORS:
        if isinstance(value, bool) or not isinstance(value, numbers.Real):
            raise TypeError(f"attribute {name!r} must be a number, not {value!r}")
        value = float(value)
    if isinstance(value, bool | np.bool_):
        return GObject.Value(GObject.TYPE_BOOLEAN, bool(value))
    if isinstance(value, numbers.Integral):
        if not -(2**63) <= int(value) < 2**63:
            raise ValueError(f"{name}={value} does not fit 64 bits")
        return GObject.Value(GObject.TYPE_INT64, int(value))
    if isinstance(value, numbers.Real):
        return GObject.Value(GObject.TYPE_DOUBLE, float(value))
    if isinstance(value, str):
        return GObject.Value(GObject.TYPE_STRING, encode(value).decode())
    raise TypeError(f"attribute {name!r} must be a string, a number or a bool, not {value!r}")


def with_utterance(
    buffer: "Gst.Buffer",
    key: str | None,
    *,
    speaker: str | None = None,
    epoch: int = 0,
    ends: bool = False,
    attributes: Mapping[str, Attribute] | None = None,
) -> "Gst.Buffer":
    """Returns a new buffer for an appsrc, which is marked as a part of an utterance.

    Args:
        buffer: The buffer whose memory and times the new one has.
        key: The utterance's name.
        speaker: Its speaker, for `cmvn` and the writers.
        epoch: Each epoch gives other random draws.
        ends: Whether this is the utterance's last part, or all of it.
        attributes: Strings, numbers or bools that travel with the utterance. Those of its first
            buffer count.
    """
    if not isinstance(buffer, Gst.Buffer):
        raise TypeError(f"expected a Gst.Buffer, not {buffer!r}")
    if isinstance(epoch, bool) or not isinstance(epoch, numbers.Integral):
        raise TypeError(f"epoch must be an integer, not {epoch!r}")
    marker = _marker()
    fields = Gst.Structure.new_empty(_META)
    for name, value in (attributes or {}).items():
        if name in _RESERVED or not re.fullmatch(r"[A-Za-z][\w.:/+-]*", name, re.ASCII):
            raise ValueError(f"{name!r} cannot be the name of an attribute")
        fields.set_value(name, _typed(name, value))
    fields.set_value("epoch", _typed("epoch", epoch))
    fields.set_value("ends", _typed("ends", bool(ends)))

    # A structure holds only UTF-8, and a key may be any bytes.
    for name, text in zip(_NAMES, (key, speaker), strict=True):
        if text is not None:
            fields.set_value(name, "".join(f"\\{byte:03o}" for byte in encode(text)))
    fields.set_value("escaped", GObject.Value(GObject.TYPE_UINT, 2 ** len(_NAMES) - 1))
    return marker.emit("mark", buffer, fields)


def to_array(
    source: "Gst.Sample | Gst.Buffer", caps: "Gst.Caps | None" = None
) -> NDArray[np.float32]:
    """Returns a copy of the features in a sample or buffer, as float32 `[frames, dim]`.

    Args:
        source: A sample, as an appsink gives, or a buffer.
        caps: The caps of a buffer. A sample has its own.
    """
    buffer = source
    if isinstance(source, Gst.Sample):
        buffer, caps = source.get_buffer(), source.get_caps()
    if not isinstance(buffer, Gst.Buffer) or not isinstance(caps, Gst.Caps):
        raise TypeError(f"expected a Gst.Sample, or a Gst.Buffer and its caps, not {source!r}")
    # What get_structure() returns differs between versions of the bindings.
    text = caps.to_string()
    dim = re.search(r", dim=\(int\)([1-9]\d*)", text)
    if not (caps.is_fixed() and text.startswith(_FEATURES) and dim):
        raise ValueError(f"these are not the caps of features: {text}")
    size = buffer.get_size()
    if size % (4 * int(dim[1])):
        raise ValueError(f"{size} bytes are not whole rows of {dim[1]} floats")
    data = bytearray(buffer.extract_dup(0, size) if size else b"")
    if len(data) != size:
        raise Error("cannot read the buffer's memory")
    return np.frombuffer(data, np.float32).reshape(-1, int(dim[1]))
