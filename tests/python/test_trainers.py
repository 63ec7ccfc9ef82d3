"""speechfeat.torch.Loader under real trainers, in one process and in two. trainers.py runs them."""

import json
import os
import socket
import subprocess
import sys
import time
from contextlib import ExitStack
from pathlib import Path

import pytest
from loading import AUGMENT, require_models
from speechfeat import Corpus, Loader

require_models()


def run_job(name, world_size, *arguments):
    """What each rank reports. The ranks meet over gloo, on the loopback interface."""
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    env = os.environ | {
        "MASTER_ADDR": "127.0.0.1",
        "MASTER_PORT": str(port),
        "GLOO_SOCKET_IFNAME": "lo",
        "WORLD_SIZE": str(world_size),
        "LOCAL_WORLD_SIZE": str(world_size),
        "PYTHONPATH": os.pathsep.join([os.environ["PYTHONPATH"], str(Path(__file__).parents[1])]),
        "CUDA_VISIBLE_DEVICES": "",
        "HF_HUB_OFFLINE": "1",
        "OMP_NUM_THREADS": "1",
    }
    command = [sys.executable, Path(__file__).with_name("trainers.py"), name, *arguments]
    with ExitStack() as stack:
        ranks = []
        for rank in map(str, range(world_size)):
            ranks.append(subprocess.Popen(command, env=env | {"RANK": rank, "LOCAL_RANK": rank}))
            stack.callback(ranks[-1].wait)
            stack.callback(ranks[-1].kill)
        # A rank that fails would leave the other waiting.
        while None in (codes := [rank.poll() for rank in ranks]) and not any(codes):
            time.sleep(0.1)
    assert codes == [0] * world_size
    return [json.loads(Path(f"{name}-{rank}.json").read_text()) for rank in range(world_size)]


@pytest.mark.parametrize("world_size", [1, 2])
@pytest.mark.parametrize("name", ["plain", "stateful", "under_lightning", "under_transformers"])
def test_every_epoch_is_whole_and_new_and_a_run_resumes_exactly(corpus, name, world_size):
    reports = run_job(name, world_size)
    whole_runs = [report[0][1] for report in reports]
    [length] = {len(run) for run in whole_runs}
    steps, epochs = length // 3, set()
    for first in range(0, length, steps):
        keys = [key for run in whole_runs for some, _ in run[first : first + steps] for key in some]
        assert sorted(keys) == Corpus(corpus).keys
        epochs.add(tuple(keys))
    assert len(epochs) == 3

    for (_, whole), *resumed in reports:
        assert len(resumed) >= 3
        for step, rest in resumed:
            assert rest == whole[step:], f"from step {step} of {length}"


def test_accelerate_may_not_share_out_what_is_shared_already(corpus):
    for messages in run_job("as_train_dataset", 2):
        assert ["get_train_dataloader()" in message for message in messages] == [True, True]


def test_the_plain_loader_follows_lightnings_epochs_and_tells_what_it_loses(corpus):
    def make(seed):
        return Loader(corpus, AUGMENT, max_frames=1000, order="shuffle", bucket=0, seed=seed)

    seed = min(range(10), key=lambda seed: len(make(seed)))
    [(seen, messages)] = run_job("plain_loader_under_lightning", 1, str(seed))
    loader = make(seed)
    steps, expected, longer = len(loader), [], []
    for epoch in range(8):
        loader.set_epoch(epoch)
        expected += [batch.keys for batch in loader][:steps]
        if len(loader) > steps:
            longer.append(f"epoch {epoch} has {len(loader)} steps")
    assert [keys for keys, _ in seen] == expected
    assert longer and [message.partition(",")[0] for message in messages] == longer


def test_a_loader_that_a_trainers_epoch_cannot_reach_says_so(corpus):
    [messages] = run_job("wrapped_under_lightning", 1)
    assert "give the trainer the loader itself" in messages[0]
