"""Usage: SPEECHFEAT_BUILD=BUILD-OF-A-RELEASE python3 tests/released/make.py FOLDER

Stores what a release leaves behind, for test_released.py: a whole run, two broken ones, a cluster
run with one failed shard, and a loader's position. The package must be that release's too, and
SPEECHFEAT_CLUSTER must name its cluster command.
"""

import json
import os
import re
import shlex
import subprocess
import sys
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parent.parent))
from support import SPEECH, attempt, environment, launch, make_data, read_wav, write_wav

PLAIN_C = {"SPEECHFEAT_CPU": "scalar"}
FRONT = "tempo-augment ! fbank num-mel-bins=4"
LINE = f"corpussrc location=data ! {FRONT} ! cmvn"
WHOLE = "write-stats=whole/cmvn.ark ! arkwriter location=whole/f.ark scp=whole/f.scp"
BROKEN = {
    "ark": "arkwriter location=ark/f.ark scp=ark/f.scp manifest=ark/f.json",
    "npy": "npywriter location=npy/f utt2dur=npy/utt2dur",
}
SHARDED = (
    f"{LINE} write-stats=sharded/cmvn.ark ! tee name=t ! npywriter location=sharded/npy"
    " t. ! arkwriter location=sharded/f.ark scp=sharded/f.scp manifest=sharded/f.json"
)
LOADER = {"max_frames": 30, "order": "shuffle", "seed": 5}


def make_corpus():
    """Six short cuts by three speakers, in the working directory."""
    speech = read_wav(SPEECH[0])
    cuts = [write_wav(Path(f"{i}.wav"), speech[2000 * i :][: 1500 + 200 * i]) for i in range(6)]
    make_data("data", [(f"s{i // 2}-{i}", f"s{i // 2}", cut) for i, cut in enumerate(cuts)])
    return cuts


def run_shards(command):
    words = [command, *shlex.split(f"--local --retries 0 --shards 3 --work work {SHARDED}")]
    env = environment(**PLAIN_C)
    return subprocess.run(words, env=env, capture_output=True, text=True, timeout=120, check=False)


def break_shards():
    """The last recording must be missing."""
    assert run_shards(os.environ["SPEECHFEAT_CLUSTER"]).returncode
    for path in [*Path("work").rglob("log"), *Path("work").rglob("lock")]:
        path.unlink()


def main():
    import speechfeat

    Path(sys.argv[1]).mkdir()
    os.chdir(sys.argv[1])
    cuts = make_corpus()
    Path("whole").mkdir()
    launch(f"{LINE} {WHOLE} manifest=whole/f.json", PLAIN_C)

    loader = speechfeat.Loader("data", FRONT, **LOADER)
    loader.set_epoch(3)
    batches = iter(loader)
    next(batches)
    position = {"state": loader.state_dict(), "rest": [batch.keys for batch in batches]}
    Path("loader.json").write_text(json.dumps(position) + "\n")

    cuts.pop().unlink()
    for name, writer in BROKEN.items():
        Path(name).mkdir()
        # On one thread, all before the missing file is written.
        line = f"{LINE} ! {writer} sync-interval=0".replace(" ! ", " threads=1 ! ")
        assert attempt(line, PLAIN_C).returncode
    break_shards()
    for journal in Path().rglob("*.journal"):
        journal.write_text(re.sub(r"\nboot\t.*", r"\nboot\tanother", journal.read_text()))
    for path in [*cuts, *Path("data").iterdir()]:
        path.unlink()
    Path("data").rmdir()


if __name__ == "__main__":
    main()
