"""Usage: try_readme.py save|compare

Runs the Python lines of the README beside this file with each file of audio/ as their speech.wav.
It saves the arrays that they make, or compares them with the saved ones.
"""

import os
import re
import shutil
import sys
import tempfile
from functools import partialmethod
from pathlib import Path
from typing import Any

import numpy as np
import speechfeat

HERE = Path(__file__).resolve().parent
# In natural logarithms of energy. The builds have different releases of the lossy decoders.
TOLERANCES = {".flac": 0, ".mp3": 1e-3, ".m4a": 1e-3, ".opus": 1e-3}


def run_readme(audio: Path) -> dict[str, Any]:
    blocks = re.findall(r"^```python\n(.*?)^```$", (HERE / "README.md").read_text(), re.S | re.M)
    variables: dict[str, Any] = {}
    with tempfile.TemporaryDirectory() as folder:
        os.chdir(folder)
        shutil.copy(audio, "speech.wav")
        exec("".join(blocks), variables)
        os.chdir(HERE)
    arrays = {name: value for name, value in variables.items() if isinstance(value, np.ndarray)}
    assert arrays, "the README's lines leave no array in a variable"
    return arrays


def main(task: str) -> None:
    # Without a key, every call would draw its dither afresh.
    speechfeat.Pipeline.__call__ = partialmethod(speechfeat.Pipeline.__call__, key="speech")
    for suffix, tolerance in TOLERANCES.items():
        [audio] = HERE.glob(f"audio/*{suffix}")
        arrays, saved = run_readme(audio), HERE / f"expected{suffix}.npz"
        if task == "save":
            np.savez(saved, **arrays)
            continue
        for name, expected in np.load(saved).items():
            assert arrays[name].shape == expected.shape, (audio.name, arrays[name].shape)
            difference = np.abs(arrays[name] - expected).max()
            print(f"{audio.name}: {name} {expected.shape} differs by at most {difference:.1g}")
            assert difference <= tolerance


if __name__ == "__main__":
    main(sys.argv[1])
