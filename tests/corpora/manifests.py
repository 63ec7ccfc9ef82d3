"""Writes small corpora in the formats of other toolkits, and asks the library about them."""

import io
import json
import subprocess
import tarfile
from pathlib import Path

from support import BUILD, SPEECH, environment, launch, read_ark, read_wav, reasons_in, write_wav

SURVEY = BUILD / "tests/corpora/survey"
# Key, speaker, text and samples at 16 kHz.
UTTERANCES = [
    ("1-7-0000", "1", '"Good day," she said.', 8000),
    ("1-7-0001", "1", "größer; 录音 \\ 100%", 12345),
    ("2-9-0000", "2", "0012", 16000),
]


def clip(path, samples, start=0):
    Path(path).parent.mkdir(parents=True, exist_ok=True)
    return str(write_wav(path, read_wav(SPEECH[-1])[start : start + samples]))


def wav_bytes(samples, start=0):
    return Path(clip("scratch.wav", samples, start)).read_bytes()


def write_lines(path, records):
    """A record that is a string is written as it is."""
    Path(path).parent.mkdir(parents=True, exist_ok=True)
    lines = [r if isinstance(r, str) else json.dumps(r) for r in records]
    Path(path).write_text("".join(f"{line}\n" for line in lines), "utf-8")
    return str(path)


def write_tar(path, members, mode="w", layout=tarfile.PAX_FORMAT):
    """`members` are pairs of a name and bytes or text."""
    Path(path).parent.mkdir(parents=True, exist_ok=True)
    with tarfile.open(path, mode, format=layout) as tar:
        for name, content in members:
            data = content.encode() if isinstance(content, str) else content
            info = tarfile.TarInfo(name)
            info.size = len(data)
            tar.addfile(info, io.BytesIO(data))
    return str(path)


def recording(key, path, samples, **more):
    source = {"type": "file", "channels": [0], "source": path}
    return {
        "id": key,
        "sources": [source],
        "sampling_rate": 16000,
        "duration": samples / 16000,
    } | more


def cut(key, audio, **more):
    whole = {"id": key, "start": 0, "duration": audio["duration"], "channel": 0}
    return whole | {"supervisions": [], "recording": audio, "type": "MonoCut"} | more


def survey(location, *options, line="fbank", env=None):
    """What tests/corpora/survey.c prints."""
    words = [SURVEY, location, line, *options]
    result = subprocess.run(
        words, env=environment(**(env or {})), capture_output=True, timeout=120, check=False
    )
    assert result.returncode == 0, result.stderr.decode(errors="replace")
    return json.loads(result.stdout)


def column(report, name):
    """A member or field of each entry."""
    return {k: e.get(name, e["fields"].get(name)) for k, e in report["entries"].items()}


def skipped(line):
    """The matrices of a line, and the reasons for the utterances that it leaves out."""
    launch(f"{line} ! arkwriter location=out.ark manifest=out.json")
    return read_ark("out.ark"), reasons_in("out.json")


def assert_reasons(reasons, causes):
    assert list(reasons) == list(causes)
    for key, cause in causes.items():
        assert cause in reasons[key], key
