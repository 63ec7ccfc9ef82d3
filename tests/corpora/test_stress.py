"""Random lines meet a failure or a signal at a random system call, and commit whole or not at all.

SPEECHFEAT_TEST_FAULTS is the number of faults (300) and SPEECHFEAT_TEST_SEED the seed of the first
(0). A seed decides the line and the fault, so SPEECHFEAT_TEST_FAULTS=1 repeats the one that a
failure names, but for the order in which threads reach their calls.
"""

import itertools
import os
import random
import shutil
import signal
from dataclasses import dataclass
from pathlib import Path

import pytest
from support import SPEECH, attempt, faults_in, launch, make_data, read_wav, write_wav

FIRST_SEED = int(os.environ.get("SPEECHFEAT_TEST_SEED", "0"))
SEEDS = range(FIRST_SEED, FIRST_SEED + int(os.environ.get("SPEECHFEAT_TEST_FAULTS", "300")))
FAULTS_PER_LINE = 10
SIGNALS = {"kill": signal.SIGKILL, "interrupt": signal.SIGINT, "terminate": signal.SIGTERM}
OUT = Path("out")
FOLDERS = ["out", "out/a", "out/b/c"]
LISTS = ["scp", "utt2dur", "utt2spk", "utt2num-frames", "manifest"]
# A letter is an utterance of that speaker. A capital one is too short, and so is skipped.
SPEAKERS = {"old": "aaBcbc", "new": "aabcbC"}

Files = dict[Path, bytes]


def make_inputs(age: str) -> None:
    """Old and new have the same keys, and differ in all that a list can say of them."""
    speech = read_wav(SPEECH[0])[4000 if age == "old" else 8000 :]
    length = 1500 if age == "old" else 2000
    Path(age).mkdir()
    utterances = []
    for i, letter in enumerate(SPEAKERS[age]):
        samples = speech[300 * i :][: 100 if letter.isupper() else length + 170 * i]
        utterances.append((f"u{i}", age + letter.lower(), write_wav(f"{age}/{i}.wav", samples)))
    make_data(age, utterances)
    write_wav(f"{age}/stream.wav", speech[: 4 * length])


class Line:
    """A random launch line, and the names that it writes."""

    def __init__(self, seed: int) -> None:
        self.draw = random.Random(f"line {seed}")
        self.numbers = itertools.count()
        self.archives: list[Path] = []  # and statistics
        self.npy_folders: list[Path] = []
        self.lists: list[Path] = []
        self.cmvn_left = self.draw.randint(0, 2)
        self.is_stream = self.draw.random() < 0.2
        self.template = self.whole_line()

    def text(self, age: str, resume: bool = False) -> str:
        bins = 12 if age == "old" else 16
        return self.template.format(age=age, bins=bins, resume=str(resume).lower())

    def maybe(self, share: float, *choices: str) -> list[str]:
        return [self.draw.choice(choices)] if self.draw.random() < share else []

    def new_name(self, kind: str, among: list[Path], folders: list[str] = FOLDERS) -> Path:
        among.append(Path(self.draw.choice(folders), f"{kind}{next(self.numbers)}"))
        return among[-1]

    def cmvn(self, must_write: bool = False) -> str:
        self.cmvn_left -= 1
        if not must_write and self.draw.random() < 0.25:
            return f"cmvn mode={self.draw.choice(['speaker', 'utterance', 'sliding'])}"
        stats = self.new_name("stats", self.archives)
        self.lists.append(Path(f"{stats}.frontend"))
        mode = self.draw.choice(["speaker", "utterance", "global"])
        return f"cmvn mode={mode} write-stats={stats}"

    def filters(self) -> list[str]:
        elements = self.maybe(0.3, "identity", "queue", "queue max-size-buffers=1")
        if self.cmvn_left and self.draw.random() < 0.6:
            elements.append(self.cmvn())
        return elements + self.maybe(0.3, "deltas", "splice left-context=1", "spec-augment")

    def writer(self) -> str:
        if self.draw.random() < 0.55:
            words = [f"arkwriter location={self.new_name('ark', self.archives)}"]
            words += self.maybe(0.4, "compress=true", "text=true")
            folders = FOLDERS
        else:
            folder = self.new_name("npy", self.npy_folders)
            words = [f"npywriter location={folder}"]
            folders = FOLDERS + self.maybe(0.3, str(folder))
        for name in self.draw.sample(LISTS, self.draw.choice([0, 1, 1, 2, 3, 5])):
            words.append(f"{name}={self.new_name(name, self.lists, folders)}")
        return " ".join([*words, *self.maybe(0.3, "sync-interval=0"), "resume={resume}"])

    def branch(self, has_queue: bool, may_discard: bool) -> str:
        elements = ["t.", "queue"] if has_queue else ["t."]
        if may_discard and self.cmvn_left and self.draw.random() < 0.3:
            return " ! ".join([*elements, self.cmvn(must_write=True), "fakesink async=false"])
        return " ! ".join([*elements, *self.filters(), self.writer()])

    def whole_line(self) -> str:
        if self.is_stream:
            elements = ["filesrc location={age}/stream.wav", "wavparse"]
        else:
            elements = [f"corpussrc location={{age}} threads={self.draw.randint(1, 3)}"]
        elements += self.maybe(0.3, "audioconvert", "volume volume=0.5", "identity", "queue")
        elements += self.maybe(0.2, "volume-augment", "speed-augment")
        elements.append(self.draw.choice(["fbank", "mfcc num-ceps=9"]) + " num-mel-bins={bins}")
        elements += self.filters()
        count = self.draw.choice([1, 1, 2, 2, 3])
        if count == 1:
            return " ! ".join([*elements, *self.filters(), self.writer()])
        has_queues = self.draw.random() < 0.5
        branches = [self.branch(has_queues, may_discard=i > 0) for i in range(count)]
        return " ".join([" ! ".join([*elements, "tee name=t"]), *branches])


def is_temporary(path: Path) -> bool:
    return any(part.endswith((".partial", ".journal")) for part in path.parts)


def outputs() -> Files:
    return {p: p.read_bytes() for p in OUT.rglob("*") if p.is_file() and not is_temporary(p)}


def modes() -> dict[Path, int]:
    """Of all that is there, temporary files and folders too."""
    return {path: path.stat().st_mode for path in OUT.rglob("*")}


def preloaded(**variables: object) -> dict[str, object]:
    """Without a fault, the library still spares a run its syncs."""
    return faults_in(OUT, FAULT_CALLS="all", **variables)


def go_back_to_old_outputs() -> None:
    shutil.rmtree(OUT)
    shutil.copytree("before", OUT)
    Path("calls").write_text("")


@dataclass
class Reference:
    """What is there before a run of the line, and after an unbroken one."""

    line: Line
    old: Files
    new: Files
    modes: dict[Path, int]
    call_count: int

    def ages(self, files: Files) -> dict[Path, str]:
        """Leaves out the files that are the same in both runs, and in order."""
        ages = {}
        for path in sorted({*self.old, *self.new, *files}):
            data, old, new = files.get(path), self.old.get(path), self.new.get(path)
            if data == old == new:
                continue
            if data is None:
                ages[path] = "missing"
            else:
                ages[path] = {old: "old", new: "new"}.get(data, "damaged")
        return ages


def make_reference(line: Line) -> Reference:
    for folder in FOLDERS:
        Path(folder).mkdir(parents=True)
    launch(line.text("old"), preloaded())
    for folder in line.npy_folders:
        if line.draw.random() < 0.4:
            shutil.rmtree(folder)
        else:
            (folder / "foreign.npy").write_text("of no run")
    old = outputs()
    for path in old:
        path.chmod(line.draw.choice([0o644, 0o640]))
    shutil.copytree(OUT, "before")
    launch(line.text("new"), preloaded(FAULT_LOG="calls"))
    assert not any(map(is_temporary, modes()))
    return Reference(line, old, outputs(), modes(), len(Path("calls").read_text().splitlines()))


def assert_outputs_are(reference: Reference, *choices: str) -> None:
    """All of them "old", or all "new"."""
    files = outputs()
    if files not in [getattr(reference, age) for age in choices]:
        found = "".join(f"\n{path}: {age}" for path, age in reference.ages(files).items())
        pytest.fail(f"the outputs are not all {' or all '.join(choices)}:{found}")


def assert_no_reader_is_misled(reference: Reference) -> None:
    """What may be seen while a commit is unfinished."""
    line, ages = reference.line, reference.ages(outputs())
    lists = {age for path, age in ages.items() if path in line.lists}
    data = {path: age for path, age in ages.items() if path not in line.lists}
    assert "damaged" not in ages.values(), ages
    assert all(ages.get(path) != "missing" for path in line.archives), ages
    for folder in line.npy_folders:
        assert not {"old", "new"} <= {data[path] for path in data if path.parent == folder}, ages
    if "old" in lists:
        assert "new" not in data.values(), ages
    if "new" in lists:
        for path, age in data.items():
            assert age == ("new" if path in reference.new else "missing"), ages


def may_be_harmless(call: str) -> bool:
    name, _, path = call.partition(" ")
    return name in ("mkdir", "lock") or (name in ("unlink", "rmdir") and is_temporary(Path(path)))


def rerun_without_an_audio_file(line: Line) -> None:
    audio = Path("new/stream.wav" if line.is_stream else "new/3.wav")
    audio.rename("away")
    try:
        result = attempt(line.text("new"), preloaded())
    finally:
        Path("away").rename(audio)
    assert result.returncode > 0, result.stdout


def try_one_fault(reference: Reference, seed: int) -> None:
    line, draw = reference.line, random.Random(f"fault {seed}")
    kind = draw.choice(["fail", "fail", "kill", "kill", "interrupt", "terminate"])
    flag = "--eos-on-shutdown" if kind == "interrupt" and draw.random() < 0.5 else ""
    at = draw.randint(1, reference.call_count)
    go_back_to_old_outputs()
    env = preloaded(FAULT=kind, FAULT_AT=at, FAULT_LOG="calls")
    result = attempt(f"{flag} {line.text('new')}", env)
    # With queues, the number of calls may differ from run to run.
    calls = [call[1:] for call in Path("calls").read_text().splitlines() if call[0] == "!"]
    print(f"{kind} {flag} at call {at}, {calls}: status {result.returncode}\n{result.stdout}")

    assert result.returncode >= 0 or -result.returncode == SIGNALS.get(kind)
    if result.returncode == 0:
        assert_outputs_are(reference, "new")
        assert kind != "fail" or all(map(may_be_harmless, calls))
    if any(path.name.endswith(".commit.journal") for path in modes()):
        assert_no_reader_is_misled(reference)
    else:
        assert_outputs_are(reference, "old", "new")

    if draw.random() < 0.3:
        print("a rerun that fails")
        rerun_without_an_audio_file(line)
        assert_outputs_are(reference, "old", "new")

    resume = draw.random() < 0.5
    print(f"a good rerun, with resume={resume}")
    launch(line.text("new", resume), preloaded())
    assert_outputs_are(reference, "new")
    assert modes() == reference.modes


@pytest.mark.parametrize(
    "seeds",
    [list(seeds) for _, seeds in itertools.groupby(SEEDS, lambda seed: seed // FAULTS_PER_LINE)],
    ids=lambda seeds: f"{seeds[0]}-{seeds[-1]}",
)
def test_a_run_commits_whole_or_not_at_all(
    seeds: list[int], capsys: pytest.CaptureFixture[str]
) -> None:
    make_inputs("old")
    make_inputs("new")
    line = Line(seeds[0] // FAULTS_PER_LINE)
    print(line.text("new"))
    reference = make_reference(line)
    for seed in seeds:
        # A failure shows only what was printed for its own seed.
        capsys.readouterr()
        print(f"seed {seed}: {line.text('new')}")
        try_one_fault(reference, seed)
