#!/usr/bin/env python3
"""Makes a Kaldi data directory of any length from seeded cuts of pocketsphinx-testdata's speech."""

import argparse
import os
import random
import wave
from pathlib import Path

SPEECH = Path(os.environ.get("SPEECHFEAT_TEST_SPEECH", "/usr/share/pocketsphinx/test/data"))
RATE = 16000
SPEAKER_SIZE = 40


def all_speech() -> bytes:
    """Every recording, end to end, twice, so that a cut may start anywhere in the first half."""
    parts = []
    for path in sorted(SPEECH.glob("*/*.wav")):
        with wave.open(str(path)) as file:
            parts.append(file.readframes(file.getnframes()))
    if not parts:
        raise SystemExit("there is no speech to cut: install pocketsphinx-testdata")
    return b"".join(parts * 2)


def write_wav(path: Path, samples: bytes, rate: int = RATE) -> None:
    with wave.open(str(path), "wb") as file:
        file.setparams((1, 2, rate, 0, "NONE", ""))
        file.writeframes(samples)


def make_corpus(
    directory: Path,
    hours: float,
    seconds: tuple[float, float] = (2, 20),
    speech: bytes | None = None,
    rate: int = RATE,
) -> float:
    """Returns the corpus's length in seconds. `speech` is like all_speech(), at `rate`."""
    speech = speech or all_speech()
    draw = random.Random(0)
    audio = directory.resolve() / "audio"
    audio.mkdir(parents=True, exist_ok=True)
    speakers: dict[str, list[str]] = {}
    count = total = 0
    while total < hours * 3600 * rate:
        speaker = f"s{count // SPEAKER_SIZE:05}"
        key = f"{speaker}-{count:07}"
        length = draw.randrange(int(seconds[0] * rate), int(seconds[1] * rate))
        start = draw.randrange(len(speech) // 4)
        write_wav(audio / f"{key}.wav", speech[2 * start : 2 * (start + length)], rate)
        speakers.setdefault(speaker, []).append(key)
        count, total = count + 1, total + length

    with (directory / "wav.scp").open("w") as scp, (directory / "utt2spk").open("w") as utt2spk:
        for speaker, keys in speakers.items():
            scp.writelines(f"{key} {audio / key}.wav\n" for key in keys)
            utt2spk.writelines(f"{key} {speaker}\n" for key in keys)
    (directory / "spk2utt").write_text("".join(f"{s} {' '.join(k)}\n" for s, k in speakers.items()))
    return total / rate


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("directory", type=Path)
    parser.add_argument("--hours", type=float, default=1)
    arguments = parser.parse_args()
    print(f"{make_corpus(arguments.directory, arguments.hours):.0f} s of speech")
