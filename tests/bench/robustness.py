"""What augmentation buys: the training example's errors on held-out speech, clean and noisy.

The speech is Asterisk's English prompts, and the noises are its music and its French and Spanish
prompts. They come from Debian's packages:

    asterisk-core-sounds-en asterisk-core-sounds-en-g722 asterisk-core-sounds-es-g722
    asterisk-core-sounds-fr-g722 asterisk-moh-opsound-g722
"""

import gzip
import re
import runpy
import subprocess
from pathlib import Path
from typing import Any

from corpus import RATE
from harness import Bench, installed
from inprocess import ROOT, scaled, use_the_build

SOUNDS = Path("/usr/share/asterisk")
TRANSCRIPTS = Path("/usr/share/doc/asterisk-core-sounds-en/core-sounds-en.txt.gz")
EPOCHS = 60
SEEDS = 2
HELD_OUT = 5  # one prompt in so many
FRONT_END = "fbank preset=icefall ! cmvn mode=utterance norm-vars=true"
AFTER = "splice left-context=2 right-context=2 stride=3"


def decode(paths: list[Path]) -> list[Any]:
    """In one run of ffmpeg. G.722 has no header, and a byte is two samples."""
    import numpy as np

    command = ["ffmpeg", "-v", "error", "-f", "g722", "-i", "-", "-f", "f32le", "-"]
    files = [path.read_bytes() for path in paths]
    samples = np.frombuffer(subprocess.check_output(command, input=b"".join(files)), "<f4")
    return np.split(samples, np.cumsum([2 * len(data) for data in files])[:-1])


def prompts() -> list[dict[str, Any]]:
    """Those whose transcript is just the words that are spoken."""
    pairs = re.findall(
        r"^([\w/-]+): (.*)$", gzip.decompress(TRANSCRIPTS.read_bytes()).decode(), re.M
    )
    folder = SOUNDS / "sounds/en_US_f_Allison"
    texts = {
        name: " ".join(re.findall(r"[a-z']+", text.lower()))
        for name, text in pairs
        if (folder / f"{name}.g722").exists() and re.fullmatch(r"[A-Za-z' ,.?!-]+", text)
    }
    clips = decode([folder / f"{name}.g722" for name in texts])
    return [
        {"key": name, "audio": clip, "sample_rate": RATE, "text": text}
        for (name, text), clip in zip(texts.items(), clips, strict=True)
    ]


def noises(draw: Any, music: list[Path], voice: str) -> list[Any]:
    """As many of music, of four voices at once, and of coloured noise."""
    import numpy as np
    import sounds

    talk = np.concatenate(decode(sorted((SOUNDS / "sounds" / voice).glob("*.g722"))))
    babble = talk[: len(talk) // 4 * 4].reshape(4, -1).mean(axis=0)
    coloured = [sounds.coloured_noise(draw, 60) for _ in music]
    return [*decode(music), *np.array_split(babble, len(music)), *coloured]


def spoil(draw: Any, clean: Any, noise: Any) -> Any:
    """A new room, and noise at 5 to 15 dB. This uses nothing of speechfeat's."""
    import numpy as np
    import sounds

    response = sounds.room(draw)
    size = len(clean) + len(response)
    full = np.fft.irfft(np.fft.rfft(clean, size) * np.fft.rfft(response, size), size)
    wet = full[response.argmax() :][: len(clean)]
    part = np.resize(np.roll(noise, draw.integers(len(noise))), len(wet))
    mixed = wet + part * wet.std() / part.std() * 10 ** (-draw.uniform(5, 15) / 20)
    return (mixed * clean.std() / mixed.std()).astype(np.float32)


def run(bench: Bench) -> None:
    if not installed("numpy", "torch") or not bench.has("ffmpeg"):
        return
    if not TRANSCRIPTS.exists():
        raise SystemExit(__doc__)
    use_the_build(bench)
    import numpy as np
    import sounds
    import speechfeat

    draw, records = np.random.default_rng(0), prompts()
    music, banks = sorted((SOUNDS / "moh").glob("*.g722")), bench.work / "recipe"
    for number, clip in enumerate(noises(draw, music[:3], "es_MX_f_Allison")):
        sounds.write(banks / f"noises/{number}.wav", clip)
    for number in range(200):
        sounds.write(banks / f"rooms/{number}.wav", sounds.room(draw))
    unheard = noises(draw, music[3:], "fr_CA_f_June")
    clean = records[::HELD_OUT]
    noisy = [
        record | {"audio": spoil(draw, record["audio"], unheard[number % len(unheard)])}
        for number, record in enumerate(clean)
    ]
    seen = [record for number, record in enumerate(records) if number % HELD_OUT]
    for name, some in [("training", seen), ("held out", clean)]:
        minutes = sum(len(record["audio"]) for record in some) / RATE / 60
        bench.report(name, f"{len(some)} prompts, {minutes:.1f} minutes", "")

    script = runpy.run_path(str(ROOT / "pipelines" / "train-ctc.py"))
    lines = {
        "without augmentation": f"{FRONT_END} ! {AFTER}",
        "with it": f"speed-augment ! reverb-augment location={banks}/rooms"
        f" ! noise-augment location={banks}/noises ! {FRONT_END}"
        f" ! spec-augment preset=icefall ! {AFTER}",
    }
    for seed in range(SEEDS):
        for name, line in lines.items():
            epochs = scaled(bench, EPOCHS)
            *_, (model, loss, _) = script["train"](speechfeat.Corpus(seen), line, epochs, seed=seed)
            rates = [
                script["error_rate"](model, speechfeat.Corpus(s), line) for s in (clean, noisy)
            ]
            figure = f"loss {loss:.2f}; {rates[0]:.1%} wrong when clean, {rates[1]:.1%} when noisy"
            bench.report(f"seed {seed}, {name}", figure, "")
