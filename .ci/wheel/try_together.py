"""Usage: try_together.py first|last AUDIO-FOLDER

Uses the wheel before or after other packages with native libraries, and then all of them again.
The system's GStreamer runs the plugin of an ordinary build, which GST_PLUGIN_PATH must name.
"""

import ctypes
import ctypes.util
import os
import subprocess
import sys
from pathlib import Path
from typing import Any

import numpy as np

ORDER, AUDIO = sys.argv[1], Path(sys.argv[2])
[FLAC], [MP3] = AUDIO.glob("*.flac"), AUDIO.glob("*.mp3")


def use_gstreamer(audio: Path) -> bytes:
    import gi

    gi.require_version("Gst", "1.0")
    from gi.repository import Gst

    Gst.init([])
    line = "corpussrc name=source ! identity ! fbank dither=0 ! appsink name=sink sync=false"
    assert Gst.ElementFactory.make("level")
    pipeline, listing = Gst.parse_launch(line), AUDIO.parent / "wav.scp"
    listing.write_text(f"key {audio}\n")
    pipeline.get_by_name("source").set_property("location", str(listing))
    pipeline.set_state(Gst.State.PLAYING)
    data = b""
    while sample := pipeline.get_by_name("sink").emit("try-pull-sample", 60 * Gst.SECOND):
        data += sample.get_buffer().extract_dup(0, sample.get_buffer().get_size())
    pipeline.set_state(Gst.State.NULL)
    return data


def use_others() -> tuple[bytes, Any]:
    """Returns the features and the samples of the FLAC file."""
    # The worst case: every symbol of the system's libraries is offered to whatever loads later.
    for name in ("avformat", "gstaudio-1.0", "gstapp-1.0", "archive", "opus", "yajl", "csv"):
        ctypes.CDLL(ctypes.util.find_library(name), os.RTLD_GLOBAL)
    import av
    import cv2
    import soundfile
    import torch

    samples = soundfile.read(FLAC, dtype="float32")[0]
    with av.open(str(MP3)) as container:
        assert sum(frame.samples for frame in container.decode(audio=0)) >= len(samples)
    assert cv2.resize(np.ones((4, 4), np.float32), (2, 2)).sum() == 4
    assert use_gstreamer(MP3)
    return use_gstreamer(FLAC), torch.from_numpy(samples)


def refusal_of(function: Any, *arguments: str) -> str:
    import speechfeat

    try:
        function(*arguments)
    except speechfeat.Error as error:
        return str(error)
    raise AssertionError(f"{function} was not refused")


def outer_state() -> tuple[bytes, dict[Path, int]]:
    """The environment, and when GStreamer's cache and the wheel's files last changed."""
    files = [Path(os.environ["GST_REGISTRY"]), *Path(os.environ["PYTHONPATH"]).rglob("*")]
    changed = {path: path.stat().st_ctime_ns for path in files if path.exists()}
    return subprocess.check_output("env"), changed


def use_wheel() -> bytes:
    before = outer_state()
    import speechfeat

    # volume is one of GStreamer's elements, so this runs a pipeline.
    front = speechfeat.Pipeline("volume ! fbank dither=0")
    assert front(MP3).size
    features = front(FLAC)
    assert "from source" in refusal_of(speechfeat.Pipeline, "level ! fbank")
    assert outer_state() == before
    return bytes(features.tobytes())


def main() -> None:
    results = [use_wheel()] if ORDER == "first" else []
    for _ in range(2):
        features, samples = use_others()
        results += [features, use_wheel()]
    assert len(set(results)) == 1, "the wheel and the ordinary build give different features"

    import speechfeat.gst

    from_tensor = speechfeat.Pipeline("fbank dither=0")(samples, sample_rate=16000)
    assert from_tensor.numpy().tobytes() == features
    assert "from source" in refusal_of(speechfeat.gst.init)
    print(f"Imported {ORDER}, the wheel gives the ordinary build's {len(features)} bytes")


if __name__ == "__main__":
    main()
