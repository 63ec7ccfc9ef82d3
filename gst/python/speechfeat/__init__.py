"""Speech features and augmentation with Kaldi's numbers, and a loader for training.

    front = speechfeat.Pipeline("tempo-augment ! fbank preset=icefall")
    features = front("a.flac")
    for batch in speechfeat.Loader("data/train", "tempo-augment ! fbank", max_frames=20000):
        ...

Options are the properties of the GStreamer elements, with _ for -.
"""

from ._arrays import DeviceArray
from ._extract import Extractor, fbank, mfcc, tempo
from ._loader import Batch, Loader, LoaderState, LoaderStats
from ._native import VERSION as __version__
from ._native import DataWarning, Error
from ._pipeline import Pipeline, load
from ._tables import read_ark

__all__ = [
    "Batch",
    "DataWarning",
    "DeviceArray",
    "Error",
    "Extractor",
    "Loader",
    "LoaderState",
    "LoaderStats",
    "Pipeline",
    "__version__",
    "fbank",
    "load",
    "mfcc",
    "read_ark",
    "tempo",
]
