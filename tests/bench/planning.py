"""Usage: planning.py

The host's time for one batch of 64 tensors of 2 to 20 s, through Pipeline.batch(), on the stand-in
for CUDA. It leaves out what the stand-in cannot tell: torch's three allocations, and the driver's
copies and launches. SPEECHFEAT_BUILD names the build directory.
"""

import os
import statistics
import sys
import time
from pathlib import Path

TESTS = Path(__file__).resolve().parent.parent
STANDIN = "tests/cuda/standin/libspeechfeat-cuda-standin.so"
RATE, COUNT, CALLS = 16000, 64, 500
LINES = [
    "fbank num-mel-bins=80",
    "fbank preset=whisper",
    "speed-augment ! fbank num-mel-bins=80 ! cmvn mode=utterance ! spec-augment",
]


def main() -> None:
    os.environ["SPEECHFEAT_CUDA_MODULE"] = str(Path(os.environ["SPEECHFEAT_BUILD"], STANDIN))
    sys.path[:0] = map(str, [TESTS, TESTS / "python", TESTS.parent / "gst/python"])
    import fakecard
    import numpy as np
    from speechfeat import Pipeline, _tensors

    sys.modules["torch"] = fakecard
    tensor = fakecard.to_card(np.zeros((COUNT, 20 * RATE), np.int16))
    capsule = fakecard.utils.dlpack.to_dlpack(tensor)
    fakecard.utils.dlpack.to_dlpack = lambda _: capsule
    _tensors.PlannedBatch.enqueue = lambda *_: (tensor[:, :, None], None)
    _tensors.InFlight.add = lambda *_: None
    lengths = np.random.default_rng(0).integers(2 * RATE, 20 * RATE, COUNT)
    keys = [f"utterance-{number}" for number in range(COUNT)]

    for line in LINES:
        front, seconds = Pipeline(line, backend="cuda"), []
        for epoch in range(CALLS):
            start = time.perf_counter()
            front.batch(tensor, RATE, lengths=lengths, keys=keys, epoch=epoch)
            seconds.append(time.perf_counter() - start)
        print(f"{1e6 * statistics.median(seconds):5.0f} µs  {line}")


if __name__ == "__main__":
    main()
