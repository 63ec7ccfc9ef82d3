"""Speech features and augmentation with Kaldi's numbers, and a loader for training.

    front = speechfeat.Pipeline("tempo-augment ! fbank preset=icefall")
    features = front("a.flac")
    for batch in speechfeat.Loader("data/train", "tempo-augment ! fbank", max_frames=20000):
        ...

Options are the properties of the GStreamer elements, with _ for -.
"""

import importlib
from typing import TYPE_CHECKING

from ._arrays import DeviceArray
from ._batch import Batch, LoaderStats
from ._corpus import Corpus
from ._extract import Extractor, fbank, mfcc, tempo
from ._loader import Loader
from ._native import VERSION as __version__
from ._native import DataWarning, Error, UsageWarning
from ._pipeline import Pipeline, load
from ._position import LoaderState
from ._reader import Block, Reader
from ._streams import Streams
from ._tables import read_ark

if TYPE_CHECKING:
    from . import gst as gst
    from . import torch as torch
else:

    def __getattr__(name):
        """These modules, and with them PyGObject and torch, are imported only when used."""
        if name in ("gst", "torch"):
            return importlib.import_module(f".{name}", __name__)
        raise AttributeError(f"module 'speechfeat' has no attribute {name!r}")


__all__ = [
    "Batch",
    "Block",
    "Corpus",
    "DataWarning",
    "DeviceArray",
    "Error",
    "Extractor",
    "Loader",
    "LoaderState",
    "LoaderStats",
    "Pipeline",
    "Reader",
    "Streams",
    "UsageWarning",
    "__version__",
    "fbank",
    "load",
    "mfcc",
    "read_ark",
    "tempo",
]
