"""Makes and checks Kaldi data directories.

With SPEECHFEAT_TEST_KALDI set to a checkout of Kaldi, its validate_data_dir.sh is asked as well.
"""

import os
import shlex
from pathlib import Path

from support import SPEECH, read_wav, shell, table, write_wav

BY_UTTERANCE = ("feats.scp", "utt2dur", "utt2num_frames")
OPTIONAL = ("text", "segments", "utt2uniq", "utt2lang", "utt2warp", "vad.scp")


def write_tables(folder, tables):
    Path(folder).mkdir(parents=True, exist_ok=True)
    for name, lines in tables.items():
        Path(folder, name).write_text("".join(f"{k} {v}\n" for k, v in lines.items()), "utf-8")


def make_directory(folder="data"):
    """It has segments and a piped entry. Speaker c's only utterance is too short for a frame."""
    speech = read_wav(SPEECH[-1])
    for i in (1, 2, 3):
        write_wav(f"r{i}.wav", speech[4000 * i :][:24000])
    segments = {"a-1": "r1 0.00 0.50", "a-2": "r2 0.25 1.00", "b-1": "r1 0.50 1.50"}
    segments |= {"b-2": "r2 1.00 1.40", "c-1": "r3 0.00 0.01"}
    recordings = {"r1": "r1.wav", "r2": "cat r2.wav |", "r3": "r3.wav"}
    tables = {
        "wav.scp": recordings,
        "segments": segments,
        "utt2spk": {key: key[0] for key in segments},
        "spk2utt": {"a": "a-1 a-2", "b": "b-1 b-2", "c": "c-1"},
        "text": {key: f'größer "{key}" 100%' for key in segments},
        "utt2lang": dict.fromkeys(segments, "de"),
        "spk2gender": {"a": "f", "b": "m", "c": "f"},
        "reco2dur": dict.fromkeys(recordings, 1.5),
        "reco2file_and_channel": {name: f"{name} A" for name in recordings},
    }
    write_tables(folder, tables)
    return tables


def files_of(folder):
    """All but the backups and what is being written."""
    paths = [path for path in Path(folder).rglob("*") if path.is_file()]
    unfinished = (".partial", ".journal")
    return {
        str(path.relative_to(folder)): path.read_bytes()
        for path in paths
        if ".backup" not in path.parts and path.suffix not in unfinished
    }


def validate(folder, *options):
    """Takes the options of Kaldi's script, and returns the directory's tables."""
    names = ("utt2spk", "spk2utt", "cmvn.scp", "wav.scp", "spk2gender", "spk2warp", "reco2dur")
    paths = [
        Path(folder, name) for name in (*names, "reco2file_and_channel", *BY_UTTERANCE, *OPTIONAL)
    ]
    found = {path.name: table(path) for path in paths if path.exists()}
    keys, speakers = list(found["utt2spk"]), list(found["utt2spk"].values())
    assert keys == sorted(keys, key=os.fsencode) and speakers == sorted(speakers, key=os.fsencode)
    assert ("text" in found) != ("--no-text" in options)
    assert ("wav.scp" in found) != ("--no-wav" in options)
    assert {"cmvn.scp", *BY_UTTERANCE} <= set(found)
    pairs = [(key, speaker) for speaker, line in found["spk2utt"].items() for key in line.split()]
    assert pairs == list(found["utt2spk"].items())
    segments = [line.split() for line in found.get("segments", {}).values()]
    assert all(float(start) < float(end) for _, start, end in segments)
    recordings = sorted({name for name, _, _ in segments}) or keys
    for name, lines in found.items():
        if name.startswith(("spk2", "cmvn")):
            assert list(lines) == list(dict.fromkeys(speakers)), name
        else:
            assert list(lines) == (recordings if name.startswith(("wav", "reco")) else keys), name
    if root := os.environ.get("SPEECHFEAT_TEST_KALDI"):
        words = ["utils/validate_data_dir.sh", *options, str(Path(folder).absolute())]
        # The script does not know the locale as C.utf8, which is how the C library lists it.
        setup = f"locale() {{ echo C.UTF-8; }}; export -f locale; cd {shlex.quote(root)}/egs/wsj/s5"
        assert b"Successfully" in shell(f"{setup} && {shlex.join(words)}")
    return found
