"""Padded batches of features for training."""

import sys
import time
import warnings
from collections.abc import Generator, Iterator, Sequence
from contextlib import ExitStack, closing
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, Literal, NamedTuple, TypedDict

import numpy as np

from . import _native, _plan
from ._arrays import Integers
from ._batcher import Batcher, Features, Job
from ._corpus import Catalogue, Survey
from ._line import Line, Properties, StrPath, Value, whole_number
from ._native import Error, Media, api
from ._plan import Plan

Order = Literal["list", "shortest", "longest", "shuffle"]

# Keywords that people try, and options of the source that the loader's plan takes the place of.
_NOT_PASSED_ON = {
    "batch_size": "use max_frames or max_utterances",
    "epoch": "use set_epoch()",
    "keys": "give it a list with only those utterances",
    "num_workers": "use threads",
    "preset": 'put it in the line, as in "fbank preset=icefall"',
    "shard": "use rank and world_size",
    "shuffle": 'use order="shuffle"',
    "write_order": "batch.keys and batch.lengths show the order",
}


class Batch(NamedTuple):
    features: Features  # float32 [B, T, D], where T is the greatest of the lengths
    lengths: Integers  # [B], on the host
    keys: list[str]
    texts: list[str] | None
    step: int  # its place among this rank's batches of the epoch


class LoaderState(TypedDict):
    epoch: int
    step: int  # the next batch
    plan: str  # a digest


@dataclass
class LoaderStats:
    """Of the batches that the current or last loop has been given."""

    batches: int = 0
    utterances: int = 0
    frames: int = 0  # without padding
    padded_frames: int = 0  # the sum of B times T
    padding_share: float = 0.0
    length_spread: float = 0.0  # 1 - shortest / longest in a batch, on average
    shortest: int = 0
    longest: int = 0
    repeats: int = 0  # utterances that were given again, to keep the ranks in step
    wait_seconds: float = 0.0  # that the loop has waited for the loader

    def _add(self, lengths: Integers) -> None:
        shortest, longest = int(lengths.min()), int(lengths.max())
        self.batches += 1
        self.utterances += len(lengths)
        self.frames += int(lengths.sum())
        self.padded_frames += len(lengths) * longest
        self.padding_share = 1 - self.frames / self.padded_frames
        self.length_spread += (1 - shortest / longest - self.length_spread) / self.batches
        self.shortest = min(self.shortest or shortest, shortest)
        self.longest = max(self.longest, longest)


def _torch_data() -> Any:
    """torch.utils.data, if the program has imported it."""
    return sys.modules.get("torch.utils.data")


class Loader:
    """An iterable over one epoch of a corpus, as padded batches that native threads prefetch.

    `location` is a Kaldi data directory, a wav.scp or a folder of audio, and `line` is the elements
    that each utterance goes through. If they take features, it is an archive, an scp file or a
    directory with feats.scp. `properties` sets options by element, such as
    {"cmvn": {"stats": path}}. Other keywords, such as max_duration, are options of the source.

    No batch has more than `max_frames` frames, padding included. With order="shuffle", utterances
    of like length are batched together from pools of `bucket` batches; 0 turns that off.
    """

    def __init__(
        self,
        location: StrPath,
        line: str = "fbank",
        *,
        max_frames: int = 20000,
        max_utterances: int | None = None,
        order: Order = "list",
        bucket: int = 100,
        seed: int = 0,
        rank: int = 0,
        world_size: int = 1,
        text: StrPath | None = None,
        properties: Properties | None = None,
        pad_value: float = 0.0,
        on_error: Literal["fail", "skip"] = "fail",
        prefetch: int = 2,
        threads: int = 0,
        backend: Literal["cpu", "cuda"] = "cpu",
        device: int = 0,
        max_device_memory: int = 512 << 20,
        **source_options: Value,
    ) -> None:
        if order not in ("list", "shortest", "longest", "shuffle"):
            raise ValueError(f"order must be list, shortest, longest or shuffle, not {order!r}")
        if backend not in ("cpu", "cuda"):
            raise ValueError(f"backend must be cpu or cuda, not {backend!r}")
        if taken := _NOT_PASSED_ON.keys() & source_options.keys():
            raise TypeError(f"a Loader has no {min(taken)}; {_NOT_PASSED_ON[min(taken)]}")
        max_frames = whole_number("max_frames", max_frames, 1)
        self._max_size = max_frames
        if max_utterances is not None:
            self._max_size = whole_number("max_utterances", max_utterances, 1)
        self._order, self._skips_faults = order, on_error == "skip"
        self._bucket = whole_number("bucket", bucket, 0)
        self._seed = whole_number("seed", seed, 0)
        self._world_size = whole_number("world_size", world_size, 1)
        self._rank = whole_number("rank", rank, 0, world_size - 1)

        defaults: dict[str, Value] = {"backend": backend, "seed": seed, "threads": threads}
        if backend == "cuda":
            defaults |= {"device": device, "max_device_memory": max_device_memory}
        elements = Line.of(line, properties or {}, defaults)
        audio = self._examine(elements)
        # A link that leads nowhere is an error, not a corpus without transcripts.
        own = Path(location, "text")
        if text is None and (own.is_file() or (own.is_symlink() and not own.exists())):
            text = own
        reading: dict[str, Value] = {"on_error": on_error, "threads": threads, "text": text}
        self._job = Job(
            Catalogue(location, audio, reading | source_options),
            elements,
            max_frames,
            whole_number("max_device_memory", max_device_memory, 0),
            whole_number("device", device, 0, 2**31 - 1) if backend == "cuda" else -1,
            whole_number("prefetch", prefetch, 1, 2**31 - 1),
            float(pad_value),
        )

        self._survey: Survey | None = Survey(self._job.catalogue)
        self._keys = self._survey.keys
        self._texts = None if text is None else self._survey.texts(text)

        self.stats = LoaderStats()
        self._epoch = self._step = self._first_step = 0
        self._planned: Plan | None = None
        # This tells a DataLoader to iterate, without the package ever importing torch.
        if torch_data := _torch_data():
            torch_data.IterableDataset.register(Loader)

    def _examine(self, line: Line) -> bool:
        """Checks the line, notes what it asks of a run, and says whether it takes audio."""
        built = line.build()
        dependence = api.line_get_dependence(built)
        self._needs_whole_list = dependence is not None
        self._is_predictable = api.line_get_foreign(built) is None
        if dependence and self._order != "list":
            raise Error(
                f"{dependence.decode()} depends on other utterances, so it cannot follow "
                f'order="{self._order}"; use order="list", or {api.line_get_remedy(built).decode()}'
            )
        if api.line_get_output(built) == Media.AUDIO:
            raise Error("the line must end in features: add fbank or mfcc")
        return bool(api.line_get_input(built) == Media.AUDIO)

    def __getstate__(self) -> dict[str, object]:
        """A worker gets the plan, so that it need not read the headers again."""
        self._plan()
        return self.__dict__ | {"_survey": None}

    @property
    def epoch(self) -> int:
        return self._epoch

    def set_epoch(self, epoch: int) -> None:
        """Changes the shuffle and every random draw. A position restored in that epoch stays."""
        if whole_number("epoch", epoch, 0) != self._epoch:
            self._epoch, self._step, self._first_step = int(epoch), 0, 0

    @property
    def skipped(self) -> dict[str, str]:
        """The utterances that this epoch is known to leave out so far, with the reasons."""
        return dict(self._plan().skipped)

    def __len__(self) -> int:
        """The batches of this epoch, which are as many on every rank."""
        return len(self._plan().batches) // self._world_size

    def state_dict(self, after: Batch | None = None) -> LoaderState:
        """The position after a batch: by default, the last one that this object has given."""
        step = self._step if after is None else int(after.step) + 1
        return {"epoch": self._epoch, "step": step, "plan": self._plan().digest}

    def load_state_dict(self, state: LoaderState) -> None:
        """Sets the epoch, and makes the next loop go on from that position. Any rank's will do."""
        self.set_epoch(state["epoch"])
        if state["plan"] != self._plan().digest:
            raise Error(
                "the position was saved for other batches: the corpus, the line, max_frames, the "
                "order, the seed or world_size differs; use set_epoch() to begin an epoch anew"
            )
        self._step = self._first_step = whole_number("step", state["step"], 0, len(self))

    def _lengths(self, survey: Survey) -> tuple[Integers, dict[str, str]]:
        if self._is_predictable or not self._keys:
            return survey.predict(self._job.line, self._epoch)
        # What another project's element does to a length is only known by running it.
        skipped: dict[str, str] = {}
        job = replace(self._job, device=-1)
        with closing(Batcher(job, self._epoch, self._keys, [-len(self._keys)], skipped)) as run:
            return run.next()[1], skipped

    def _arrange(self, survey: Survey, lengths: Integers) -> list[Integers]:
        if self._order == "shuffle":
            order = survey.shuffle(self._seed, self._epoch)
        elif self._order == "list":
            order = np.arange(len(lengths), dtype=np.int64)
        else:
            sign = 1 if self._order == "shortest" else -1
            order = np.lexsort((sign * survey.durations, sign * lengths))
        order = order[lengths[order] > 0]
        limits = self._job.max_frames, self._max_size
        if self._order == "shuffle" and self._bucket:
            return _plan.pack_buckets(order, lengths, *limits, self._bucket)
        return _plan.pack(order, lengths, *limits)

    def _plan(self) -> Plan:
        if self._planned and self._planned.epoch == self._epoch:
            return self._planned
        # A survey that is interrupted is spent, so it is only put back after success.
        survey, self._survey = self._survey or Survey(self._job.catalogue), None
        if survey.keys != self._keys:
            raise Error("the corpus has changed since the loader was made")
        lengths, skipped = self._lengths(survey)
        self._survey = survey

        for number in np.flatnonzero(lengths > self._job.max_frames):
            key, reason = self._keys[number], f"its {lengths[number]} frames exceed max_frames"
            if not self._skips_faults:
                raise Error(
                    f'utterance {key}: {reason}; raise that, or set max_duration or on_error="skip"'
                )
            skipped[key], lengths[number] = reason, 0
        if skipped := survey.skipped | skipped:
            example = "utterance {}: {}".format(*next(iter(skipped.items())))
            if not lengths.any():
                raise Error(f"every utterance is left out, such as {example}")
            message = f"{len(skipped)} left out (see loader.skipped), such as {example}"
            warnings.warn(message, _native.DataWarning, stacklevel=3)

        batches, distinct = _plan.even_out(self._arrange(survey, lengths), self._world_size)
        digest = _plan.digest(self._keys, batches, self._world_size)
        self._planned = Plan(self._epoch, batches, distinct, skipped, digest)
        return self._planned

    def _start(self, plan: Plan, numbers: Sequence[int]) -> tuple[Batcher, Iterator[int]]:
        """A run that gives these batches of the plan, and the numbers of all that it gives."""
        wanted = set(numbers)
        # The statistics must not depend on the rank or the position, so then all is computed.
        run = range(plan.distinct) if self._needs_whole_list else numbers
        keys = [self._keys[n] for number in run for n in plan.batches[number].tolist()]
        sizes = [len(plan.batches[n]) if n in wanted else -len(plan.batches[n]) for n in run]
        return Batcher(self._job, plan.epoch, keys, sizes, plan.skipped), iter(run)

    def _fetch(self, plan: Plan, numbers: Sequence[int]) -> Generator[Batch | None, None, None]:
        """These batches of the plan, with None for one whose utterances all fail."""
        numbers = [min(number, plan.distinct - 1) for number in numbers]
        with ExitStack() as runs:
            batcher = None
            for position, number in enumerate(numbers):
                # A loop that a forked child goes on with needs threads of that child's own.
                if batcher is None or batcher.is_forked():
                    batcher, given = self._start(plan, numbers[position:])
                    runs.callback(batcher.close)
                while next(given) != number:
                    batcher.next()
                features, lengths = batcher.next()
                yield self._label(features, plan.batches[number], lengths)

    def _label(self, features: Features | None, batch: Integers, lengths: Integers) -> Batch | None:
        if features is None:
            return None
        numbers = batch[lengths > 0].tolist()
        texts = None if self._texts is None else [self._texts[number] for number in numbers]
        return Batch(features, lengths[lengths > 0], [self._keys[n] for n in numbers], texts, 0)

    def _stand_in(self, plan: Plan, number: int) -> Batch:
        """Another batch for one that could not be read, because the other ranks expect a step."""
        for distance in range(1, plan.distinct):
            with closing(self._fetch(plan, [(number - distance) % plan.distinct])) as batches:
                if batch := next(batches):
                    return batch
        raise Error("no utterance of the corpus can be read; loader.skipped has the reasons")

    def __iter__(self) -> Generator[Batch, None, None]:
        start = time.perf_counter()
        stats = self.stats = LoaderStats()
        plan = self._plan()
        steps = range(self._first_step, len(self))
        self._step, self._first_step = self._first_step, 0
        if worker := _torch_data() and _torch_data().get_worker_info():
            steps = steps[worker.id :: worker.num_workers]

        numbers = [step * self._world_size + self._rank for step in steps]
        with closing(self._fetch(plan, numbers)) as batches:
            for step, number, fetched in zip(steps, numbers, batches, strict=True):
                if self._epoch == plan.epoch:
                    self._step = step + 1
                if fetched is None and self._world_size == 1:
                    continue
                batch = fetched or self._stand_in(plan, number)
                stats._add(batch.lengths)
                if fetched is None or number >= plan.distinct:
                    stats.repeats += len(batch.keys)
                stats.wait_seconds += time.perf_counter() - start
                yield batch._replace(step=step)
                start = time.perf_counter()
