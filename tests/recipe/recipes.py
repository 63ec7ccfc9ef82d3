"""A small recipe in the working directory: conf files, data directories and the stand-ins."""

import re
import subprocess
from pathlib import Path

import numpy as np
from support import (
    BUILD,
    ROOT,
    SPEECH,
    SPEECH_DIR,
    environment,
    features,
    read_wav,
    write_wav,
)

STEPS = ROOT / "pipelines" / "steps"
RATE = 16000
CONFS = {
    "fbank": "--num-mel-bins=40\n--dither=0\n",
    "mfcc": "--use-energy=false  # C0 instead\n--dither=0\n",
    "plp": "--dither=0\n--frame-shift=10\n",
    "pitch": "--sample-frequency=16000\n",
    "postprocess": "--delta-pitch-noise-stddev=0\n",
    "vad": "--vad-energy-threshold=40\n--vad-energy-mean-scale=0.5\n",
}


def write_confs():
    Path("conf").mkdir(exist_ok=True)
    for name, text in CONFS.items():
        Path(f"conf/{name}.conf").write_text(text)


def attempt_program(*words, env=None):
    """In the C locale, as recipes run. Standard output and error come back together."""
    return subprocess.run(
        [str(word) for word in words],
        env=environment(**{"SPEECHFEAT_BUILD": BUILD, "LC_ALL": "C", **(env or {})}),
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        encoding="utf-8",
        errors="replace",
        timeout=300,
        check=False,
    )


def program(*words, env=None):
    result = attempt_program(*words, env=env)
    assert result.returncode == 0, result.stdout
    return result.stdout


def step(script, *words, env=None):
    return program(STEPS / script, *words, env=env)


def failing_step(pattern, script, *words, env=None):
    result = attempt_program(STEPS / script, *words, env=env)
    assert result.returncode == 1, result.stdout
    assert re.search(pattern, result.stdout), result.stdout
    assert "Traceback" not in result.stdout
    return result.stdout


def table(path):
    return dict(line.rstrip().partition(" ")[::2] for line in Path(path).read_text().splitlines())


def write_table(path, rows):
    Path(path).write_text("".join(f"{key} {rows[key]}\n" for key in sorted(rows)))


def stored(scp):
    return features(f"arkreader location=scp:{scp}")


def snapshot(*folders):
    """Every file but the logs, with its bytes."""
    paths = [path for folder in folders for path in Path(folder).rglob("*")]
    return {path: path.read_bytes() for path in paths if path.is_file() and path.suffix != ".log"}


def transcripts():
    """By the stem of each recording's file."""
    text = "".join(path.read_text() for path in sorted(SPEECH_DIR.glob("*/*transcription")))
    return {stem: words.strip() for words, stem in re.findall(r"<s>(.*)</s> \((.*)\)", text)}


def add_speakers(directory, utt2spk):
    write_table(directory / "utt2spk", utt2spk)
    spk2utt = {}
    for key in sorted(utt2spk):
        spk2utt.setdefault(utt2spk[key], []).append(key)
    write_table(directory / "spk2utt", {name: " ".join(keys) for name, keys in spk2utt.items()})


def make_segmented(directory):
    """The ten utterances with their text, cut from three recordings: a file and two pipes."""
    directory, texts = Path(directory), transcripts()
    directory.mkdir(parents=True)
    audio = Path("audio").absolute()
    audio.mkdir(exist_ok=True)
    lists = {name: {} for name in ["wav.scp", "segments", "text", "utt2spk"]}
    for recording, paths, entry in [
        ("call1", SPEECH[:5], "{}.wav"),
        ("call2", SPEECH[5:7], "flac -c -d -s {}.flac |"),
        ("call3", SPEECH[7:], "cat {}.wav | cat |"),
    ]:
        clips, start = [read_wav(path) for path in paths], 0
        for path, clip in zip(paths, clips, strict=True):
            key, end = f"{path.parent.name}-{path.stem[-4:]}", start + len(clip) / RATE
            lists["segments"][key] = f"{recording} {start:.2f} {end:.2f}"
            lists["text"][key] = texts[path.stem]
            lists["utt2spk"][key] = path.parent.name
            start = end
        wav = write_wav(audio / f"{recording}.wav", np.concatenate(clips))
        subprocess.run(["flac", "-s", "-f", wav], check=True)
        lists["wav.scp"][recording] = entry.format(audio / recording)
    for name, rows in lists.items():
        write_table(directory / name, rows)
    add_speakers(directory, lists["utt2spk"])
    return directory


def cut_finely(directory):
    """Gives a segmented directory 40 segments, whose ends fall anywhere between frames."""
    draw = np.random.default_rng(0)
    segments = {}
    for number in range(40):
        start = draw.uniform(0, 5)
        times = f"{start:.2f} {start + draw.uniform(0.5, 3):.2f}"
        segments[f"s{number % 3}-{number:02}"] = f"call{number % 3 + 1} {times}"
    write_table(directory / "segments", segments)
    write_table(directory / "text", dict.fromkeys(segments, "some words"))
    add_speakers(directory, {key: key[:2] for key in segments})
    return directory


def make_calls(directory):
    """Two calls with both sides, and one with a single side. Each side is its own speaker."""
    directory = Path(directory)
    directory.mkdir(parents=True)
    keys = ["one-A", "one-B", "three-A", "two-A", "two-B"]
    paths = {
        key: write_wav(Path(f"{key}.wav").absolute(), read_wav(path)[:40000])
        for key, path in zip(keys, SPEECH[5:], strict=True)
    }
    write_table(directory / "wav.scp", paths)
    write_table(directory / "reco2file_and_channel", {key: key.replace("-", " ") for key in keys})
    add_speakers(directory, {key: key for key in keys})
    return directory
