"""The most used lines, beside another version of speechfeat."""

from harness import Bench

LINES = [
    ("fbank num-mel-bins=80 dither=0", "1.15 times"),
    ("fbank num-mel-bins=80 ! deltas ! cmvn", "1.3 times"),
]


def run(bench: Bench) -> None:
    for elements, target in LINES:
        line = f"corpussrc location={bench.corpus} ! {elements} ! fakesink"
        if not (other := bench.earlier(line)):
            print("left out, because SPEECHFEAT_BENCH_EARLIER names no build")
            return
        bench.compare(f"{elements} against the other version", bench.launch(line), other, target)
