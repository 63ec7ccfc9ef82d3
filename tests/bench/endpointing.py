"""The endpointer: its delay and speed, and its hits and false cuts on speech with known pauses.

The speech for those is pocketsphinx-testdata, and Asterisk's prompts from Debian's packages:

    asterisk-core-sounds-en-g722 asterisk-core-sounds-it-g722 asterisk-core-sounds-fr-g722
    asterisk-core-sounds-ru-g722
"""

import statistics
import subprocess
import wave
from typing import Any

from corpus import RATE, SPEECH, write_wav
from harness import Bench, installed

# The defaults were chosen on the first two voices alone.
TUNING = ["en_US_f_Allison", "it_IT_m_Carlo"]
HELD_OUT = ["fr_CA_f_June", "ru_RU_f_IvrvoiceRU"]
RATIOS = [30, 15, 5]
UTTERANCES = 300
ROUNDS = 20


def recordings() -> list[Any]:
    import numpy as np

    clips = [np.fromfile(path, "<i2") for path in sorted(SPEECH.glob("*.raw"))]
    for path in sorted(SPEECH.glob("*/*.wav")):
        with wave.open(str(path)) as file:
            clips.append(np.frombuffer(file.readframes(file.getnframes()), "<i2"))
    return clips


def prompts(voices: list[str]) -> list[Any]:
    """Empty if a voice is not installed. Tones are not speech, and long prompts are left out."""
    from robustness import SOUNDS, decode

    folders = [SOUNDS / "sounds" / voice for voice in voices]
    if not all(folder.exists() for folder in folders):
        print(f"left out, because these voices are not installed: {' '.join(voices)}")
        return []
    paths = [path for folder in folders for path in sorted(folder.glob("*.g722"))]
    clips = decode([path for path in paths if "tone" not in path.name and "beep" not in path.name])
    return [clip for clip in clips if 0 < len(clip) < 8 * RATE]


def trimmed(clips: list[Any]) -> list[Any]:
    import pauses

    return [kept for clip in clips if (kept := pauses.trim(clip)) is not None]


def delay(bench: Bench) -> None:
    import numpy as np

    speech = np.resize(np.concatenate(trimmed(recordings())), 30 * RATE)
    speech.astype("<i2").tofile(bench.work / "talk.raw")
    for seconds in (5, 29):
        program = [bench.build / "tests/live/benchendpoint", str(seconds), str(ROUNDS)]
        output = subprocess.check_output([*program, bench.work / "talk.raw"], env=bench.env)
        numbers = [float(word) for word in output.split()]
        lengths, delays = numbers[::2], numbers[1::2]
        bench.report(
            f"from min-silence to Whisper's features of {statistics.median(lengths):.0f} s",
            f"{statistics.median(delays) * 1e3:.2f} ms median, {max(delays) * 1e3:.2f} ms at most",
            "under 5 ms",
        )


def speed(bench: Bench) -> None:
    job = bench.launch(f"corpussrc location={bench.corpus} ! endpointer ! fakesink")
    seconds = statistics.median(job() for _ in range(bench.rounds))
    bench.report("reading and cutting", f"{bench.seconds / seconds:,.0f} times real time", "")


def find(bench: Bench, samples: Any) -> Any:
    import numpy as np

    audio, segments = bench.work / "noisy.wav", bench.work / "segments"
    write_wav(audio, samples.tobytes())
    line = f"filesrc location={audio} ! wavparse ! endpointer ! fbank num-mel-bins=3"
    line += f" ! arkwriter location=/dev/null segments={segments}"
    subprocess.run(["gst-launch-1.0", "-q", *line.split()], env=bench.env, check=True)
    return np.loadtxt(segments, usecols=(2, 3), ndmin=2)


def accuracy(bench: Bench, name: str, clips: list[Any], talkers: list[Any]) -> None:
    import numpy as np
    import pauses

    draw = np.random.default_rng(0)
    speech, truth = pauses.arrange(draw, clips, max(round(UTTERANCES * min(bench.hours, 1)), 10))
    bench.report(
        name,
        f"{len(truth)} utterances of {len(clips)} clips, {len(speech) / RATE / 60:.0f} min",
        "",
    )
    noises = {
        "white": pauses.coloured(draw, len(speech), 0),
        "pink": pauses.coloured(draw, len(speech), 1),
        "brown": pauses.coloured(draw, len(speech), 2),
        "babble": pauses.babble(draw, len(speech), talkers),
    }
    for kind, noise in noises.items():
        for ratio in RATIOS:
            score = pauses.score(truth, find(bench, pauses.mix(speech, noise, ratio)))
            bench.report(
                f"  {kind} noise at {ratio} dB",
                f"{score.hits:.1%} hits, {score.false_cuts:.1%} false cuts, "
                f"{score.kept:.2%} of the speech kept, {score.false_alarms} false alarms",
                "",
            )


def run(bench: Bench) -> None:
    if not installed("numpy"):
        return
    delay(bench)
    speed(bench)
    tuning = trimmed(prompts(TUNING)) if bench.has("ffmpeg") else []
    held_out = trimmed(prompts(HELD_OUT)) if tuning else []
    own = trimmed(recordings())
    if held_out:
        accuracy(bench, "French and Russian prompts, held out", held_out, tuning)
        accuracy(bench, "English and Italian prompts, used for tuning", tuning, held_out)
    accuracy(bench, "pocketsphinx-testdata", own, tuning or own)
