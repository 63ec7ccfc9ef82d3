"""Padded batches of features or audio for training."""

import time
from collections.abc import Generator, Sequence
from contextlib import closing
from dataclasses import replace
from typing import TYPE_CHECKING, Any, Literal

import numpy as np

from . import _hosts, _keywords
from ._batch import Batch, LoaderStats
from ._batcher import Job
from ._corpus import Corpus
from ._cursor import Cursor
from ._fetching import fetch, stand_in
from ._line import Line, PadValue, Properties, StrPath, Value, choose_padding, whole_number
from ._native import Error, Media, UsageWarning, api, decode
from ._pipeline import Pipeline
from ._plan import NO_LIMIT, Batches, Layout
from ._planner import BatchSampler, Order, Plan, Planner, list_batches
from ._position import History, LoaderState, Position, read_history, write_history
from ._survey import Survey
from ._warnings import warn_of_usage

if TYPE_CHECKING:
    from typing_extensions import Unpack

    from ._options import SourceOptions


def _raise_in_loop(error: Exception) -> Generator[Batch, None, None]:
    """A persistent worker passes an error on only from within a loop."""
    yield from ()
    raise error


class Loader:
    """Reads a corpus, runs a line on it, and yields padded batches for training.

    A loop over the loader is one epoch, and each item is a `Batch`. Native threads compute the
    batches ahead of the loop. With PyTorch, use `speechfeat.torch.Loader`.

    Args:
        location: A `Corpus`, or a path to make one from. If the line begins with features, the path
            is an archive, an scp file or a directory with feats.scp.
        line: The elements that each utterance goes through, or a `Pipeline`. `""` gives the input
            as it is.
        max_frames: The most frames or samples in a batch, padding included. Without this and
            `max_seconds`, the limit is 20000 frames, or 200 seconds for audio.
        max_seconds: The same limit in seconds.
        max_utterances: The most utterances in a batch.
        max_length: Utterances with more frames or samples than this after augmentation are left
            out.
        order: The order of the utterances: `"list"`, `"shortest"`, `"longest"` or `"shuffle"`.
            Lengths count after augmentation.
        bucket: With `order="shuffle"`, utterances of similar length are batched together, from
            pools of this many batches. 0 turns that off.
        drop_last: Whether to leave out the end of an epoch that does not fill a batch on every
            rank.
        batch_sampler: Your own batches, as lists of indices into the corpus.
        seed: The seed of the shuffle, and of every element that has none in the line. A `Pipeline`
            keeps its own.
        rank: The number of this process in distributed training, from 0.
        world_size: The number of processes that share out the batches.
        text: A file of transcripts to use in place of the corpus's own, or `False` for none.
        fields: The names of other fields of the corpus that batches should have.
        durations: `"stated"` believes the durations that the corpus states. `"exact"` reads every
            file's header.
        properties: Options by element, such as `{"cmvn": {"stats": path}}`. Values need no quoting
            here.
        pad_value: What follows an utterance's last frame: a number or `"silence"`, as in
            `Pipeline.batch()`.
        on_error: `"skip"` leaves out utterances that cannot be read or do not fit a batch. The
            default is the corpus's setting, or else `"fail"`.
        prefetch: How many batches are kept ready.
        threads: The number of worker threads. 0 uses every core.
        backend: `"cpu"` or `"cuda"`. With `"cuda"`, a batch's features are a `DeviceArray`.
        device: The number of the GPU, with `backend="cuda"`.
        max_device_memory: The bytes of the GPU's memory that the loader may take.
        source_options: Properties of `corpussrc` or `arkreader`, with `_` for `-`, such as
            `max_duration`.
    """

    _is_for_trainers = False  # it finds its rank, advances its epochs and keeps their length

    def __init__(
        self,
        location: StrPath | Corpus,
        line: str | Pipeline = "fbank",
        *,
        max_frames: int | None = None,
        max_seconds: float | None = None,
        max_utterances: int | None = None,
        max_length: int | None = None,
        order: Order = "list",
        bucket: int = 100,
        drop_last: bool = False,
        batch_sampler: BatchSampler | None = None,
        seed: int = 0,
        rank: int | None = None,
        world_size: int | None = None,
        text: StrPath | Literal[False] | None = None,
        fields: Sequence[str] = (),
        durations: Literal["stated", "exact"] = "stated",
        properties: Properties | None = None,
        pad_value: PadValue = 0.0,
        on_error: Literal["fail", "skip"] | None = None,
        prefetch: int = 2,
        threads: int = 0,
        backend: Literal["cpu", "cuda"] = "cpu",
        device: int = 0,
        max_device_memory: int = 512 << 20,
        **source_options: "Unpack[SourceOptions]",
    ) -> None:
        _keywords.check_choice("order", order, "list", "shortest", "longest", "shuffle")
        _keywords.check_choice("backend", backend, "cpu", "cuda")
        _keywords.check_choice("durations", durations, "stated", "exact")
        _keywords.check_source_options(source_options)
        if backend == "cpu" and str(device) not in ("0", "cpu"):
            warn_of_usage(
                f'device={device!r} is ignored; a GPU needs backend="cuda", and its number'
            )
        max_frames = _keywords.limit("max_frames", max_frames)
        max_utterances = _keywords.limit("max_utterances", max_utterances)
        bucket, seed = whole_number("bucket", bucket, 0), whole_number("seed", seed, 0)
        self._given_rank = _keywords.check_rank(rank, world_size)

        defaults: dict[str, Value] = {"backend": backend, "threads": threads}
        if backend == "cuda":
            defaults |= {"device": device, "max_device_memory": max_device_memory}
        if isinstance(line, Pipeline):
            elements = line._line.with_options(properties or {}, defaults)
        else:
            elements = Line.of(line, properties or {}, defaults | {"seed": seed})
        built = elements.build()
        _keywords.check_order(built, order, batch_sampler is not None)

        options: dict[str, Any] = {
            "on_error": on_error,
            "threads": threads or None,
            **source_options,
        }
        catalogue = _keywords.open_catalogue(location, built, text, options)
        mixture = location._mixture if isinstance(location, Corpus) else None
        if batch_sampler is not None:
            others = {"order": order != "list", "max_utterances": max_utterances, "a mix": mixture}
            _keywords.check_sampler(batch_sampler, built, others)
        output = api.line_get_output(built) or catalogue.media
        job = Job(
            catalogue=catalogue,
            line=elements,
            prefixes=tuple(
                decode(api.line_get_prefix(built, variant))
                for variant in range(api.line_get_variants(built))
            ),
            is_predictable=api.line_get_unpredictable(built) is None,
            needs_whole_list=api.line_get_dependence(built) is not None,
            gives_audio=output == Media.AUDIO,
            skips_faults=catalogue.skips_faults,
            has_texts=text is not False and "text" in catalogue.field_names(),
            fields=catalogue.check_fields(fields),
            max_length=_keywords.limit("max_length", max_length) or NO_LIMIT,
            max_device_memory=whole_number("max_device_memory", max_device_memory, 0),
            device=whole_number("device", device, 0, 2**31 - 1) if backend == "cuda" else -1,
            prefetch=whole_number("prefetch", prefetch, 1, 2**31 - 1),
            pad_value=choose_padding(pad_value, built),
            plans=self._is_for_trainers,
        )
        survey = Survey(job, durations == "exact")

        counts_alone = batch_sampler is not None or (max_utterances and self._is_for_trainers)
        max_frames = _keywords.find_max_frames(
            job, survey, max_frames, max_seconds, not counts_alone
        )
        self._planner = Planner(replace(job, max_frames=max_frames), survey, mixture, order, seed)
        self._layout = Layout(
            max_frames=max_frames,
            max_size=max_utterances or max_frames,
            bucket=bucket if order == "shuffle" else 0,
            world_size=1,
            drop_last=bool(drop_last),
            steady=self._is_for_trainers and batch_sampler is None,
        )
        self._batch_sampler = batch_sampler
        self._sampled: tuple[int, Batches] | None = None
        may_shuffle = batch_sampler is not None and not isinstance(batch_sampler, Sequence)
        self._cursor = Cursor(self._is_for_trainers, order == "shuffle" or may_shuffle)
        self._planned: Plan | None = None
        self._parents_rank = (0, 1)
        self._trainers_length: int | None = None
        self.stats = LoaderStats()
        """The `LoaderStats` of the current or last loop."""
        self._sample(0)
        # This tells a DataLoader to iterate, without the package ever importing torch.
        if torch_data := _hosts.torch_data():
            torch_data.IterableDataset.register(Loader)

    def __getstate__(self) -> dict[str, object]:
        """A worker gets the plan, so that it need not read the headers again."""
        self._plan(self._cursor.position)
        return self.__dict__ | {"_parents_rank": self._rank()}

    def _rank(self) -> tuple[int, int]:
        """It is looked for at each use, because a trainer joins its processes late."""
        if self._given_rank or not self._is_for_trainers:
            return self._given_rank or (0, 1)
        found = _hosts.find_rank()
        if found[1] == 1 and _hosts.find_worker():
            found = self._parents_rank
        if found[1] > 1 and self._batch_sampler is not None:
            raise Error(
                "say whose batches batch_sampler gives: world_size=1 if they are this rank's own, "
                "or rank and world_size if every rank gets the same and the loader shares them out"
            )
        return found

    def _present_layout(self) -> Layout:
        return replace(self._layout, world_size=self._rank()[1])

    def _sample(self, epoch: int) -> Batches | None:
        """The batch_sampler's batches, for which it is asked once in an epoch."""
        if self._batch_sampler is None:
            return None
        if not self._sampled or self._sampled[0] != epoch:
            if (worker := _hosts.find_worker()) and worker.total > 1:
                raise Error(
                    "each worker would ask its own copy of batch_sampler; call set_epoch() before "
                    "each loop, and use no persistent workers"
                )
            # torch's BatchSampler leaves the epoch to the sampler inside it.
            for sampler in (self._batch_sampler, getattr(self._batch_sampler, "sampler", None)):
                if set_epoch := getattr(sampler, "set_epoch", None):
                    set_epoch(epoch)
            count = len(self._planner.job.catalogue)
            self._sampled = epoch, list_batches(self._batch_sampler, count)
        return self._sampled[1]

    def _plan_for(self, epoch: int, history: History, layout: Layout) -> Plan:
        plan = self._planned
        if not plan or (plan.epoch, plan.history, plan.layout) != (epoch, history, layout):
            plan = self._planned = None  # its memory is needed for the next
            plan = self._planned = self._planner.plan(epoch, history, layout, self._sample(epoch))
        return plan

    def _plan(self, position: Position) -> Plan:
        layout, history = self._present_layout(), position.history
        if history and history[-1][0] == layout:
            history = history[:-1]
        return self._plan_for(position.epoch, history, layout)

    @property
    def epoch(self) -> int:
        """The epoch of the current or last loop, or the one that was set or restored."""
        return self._cursor.position.epoch

    def set_epoch(self, epoch: int) -> None:
        """Chooses the epoch of the next loop, which decides the shuffle and every random draw.

        If `load_state_dict()` has restored a position in that epoch, the position is kept.
        """
        self._cursor.set_epoch(whole_number("epoch", epoch, 0))
        self._sample(self.epoch)

    @property
    def sampler(self) -> "Loader":
        """The loader itself. Lightning looks here for `set_epoch()`."""
        return self

    @property
    def skipped(self) -> dict[str, str]:
        """The keys that this epoch is so far known to leave out, each with its reason."""
        return dict(self._plan(self._cursor.position).skipped)

    @property
    def dropped(self) -> list[str]:
        """The keys that `drop_last` leaves out of this epoch."""
        numbers = self._plan(self._cursor.position).dropped.tolist()
        return [self._planner.job.key(number) for number in numbers]

    def __len__(self) -> int:
        """Returns the number of batches in this epoch, which is the same on every rank."""
        steps = self._plan(self._cursor.position).steps
        if self._trainers_length is None and _hosts.is_under_trainer():
            self._trainers_length = steps
        return steps

    def state_dict(self, after: Batch | None = None) -> LoaderState:
        """Returns the loader's position in its epoch, to be saved with a checkpoint.

        Args:
            after: The last batch that has been used. By default it is the last that this object has
                yielded. Pass it if a DataLoader's workers yield the batches.
        """
        position = self._cursor.position
        if after is None and self._cursor.workers_have_looped:
            warn_of_usage(
                "this position misses the batches that a DataLoader's workers have given; use "
                "torchdata's StatefulDataLoader, or no workers, or with a Batch, after=batch"
            )
        elif self._is_for_trainers and position.is_finished and not position.stride:
            return {"epoch": position.epoch + 1, "step": 0, "plan": ""}
        plan = self._plan(position)
        step = position.step if after is None else int(after.step) + 1
        state: LoaderState = {
            "epoch": position.epoch,
            "step": step,
            "plan": self._planner.digest(plan),
            "history": write_history((*plan.history, (plan.layout, step))),
            "exact": not self._planner.survey.believes_lists,
        }
        if position.stride and after is None:
            state["workers"] = position.stride
        return state

    def _find_plan(self, state: LoaderState, epoch: int, history: History) -> Plan:
        """The plan that a position was saved in. The loader keeps the survey that gives it."""
        layout = history[-1][0] if history else self._present_layout()
        planner, planned = self._planner, self._planned
        # A position that does not say is from a release that read every header.
        if planner.survey.believes_lists and state.get("exact", True):
            self._planner, self._planned = planner.with_exact_survey(), None
            if self._planner.digest(self._plan_for(epoch, history[:-1], layout)) != state["plan"]:
                self._planner, self._planned = planner, planned
        plan = self._plan_for(epoch, history[:-1], layout)
        if self._planner.digest(plan) != state["plan"]:
            sizes = "" if history else "max_frames, world_size, "
            raise Error(
                f"the position was saved for other batches: the corpus, the line, {sizes}the order "
                "or the seed differs; use set_epoch() to begin an epoch anew"
            )
        return plan

    def load_state_dict(self, state: LoaderState) -> None:
        """Makes the next loop go on from a saved position, which any rank may have saved.

        If `world_size` or the size of the batches has changed, the rest of the epoch is cut into
        new batches. It is an `Error` if the corpus, the line's lengths, the order or the seed
        differs.
        """
        epoch, history = whole_number("epoch", state["epoch"], 0), read_history(state)
        if state["plan"] == "" and state["step"] == 0:
            self._cursor.move_to(Position(epoch))
            self._sample(epoch)
            return
        stride, worker = state.get("workers", 0), _hosts.find_worker()
        if stride and not (worker and worker.total == stride):
            raise Error(f"the position is that of one of {stride} workers, and needs as many")

        before = self._cursor.position
        plan = self._find_plan(state, epoch, history)
        step = whole_number("step", state["step"], plan.first_step, plan.steps + stride)
        if stride and plan.layout != self._present_layout():
            raise Error(
                "the position of a DataLoader's worker cannot follow a change of world_size or of "
                "the batches' size; use no workers, or set_epoch() to begin an epoch anew"
            )
        if before.is_chosen and before.epoch > epoch and step >= plan.steps and not worker:
            warn_of_usage(
                f"the position at the end of epoch {epoch} undoes set_epoch({before.epoch}), so "
                "the next loop is empty"
            )
        history = (*plan.history, (plan.layout, step))
        self._cursor.move_to(Position(epoch, step, step, history, stride))

    def _check_surroundings(self, plan: Plan) -> None:
        """Refuses or warns where the framework around it would lose or repeat batches."""
        is_shared_out = _hosts.is_shared_out()
        if is_shared_out and plan.layout.world_size > 1:
            raise Error(
                "accelerate shares this loader's batches among the ranks, which the loader has "
                "done already, so most would be lost; do not prepare() it, and return it from a "
                "Trainer's get_train_dataloader() in place of passing it as train_dataset"
            )
        world_size = _hosts.find_rank()[1]
        if world_size > 1 and not (self._given_rank or self._is_for_trainers or is_shared_out):
            warn_of_usage(
                f"each of the {world_size} processes gets the same batches; set rank and "
                "world_size (1 if that is meant), or use speechfeat.torch.Loader"
            )
        if self._trainers_length is not None and plan.steps > self._trainers_length:
            remedy = "" if self._is_for_trainers else "; speechfeat.torch.Loader keeps its length"
            warn_of_usage(
                f"epoch {plan.epoch} has {plan.steps} steps, but the trainer counts on "
                f"{self._trainers_length} and may leave out the others{remedy}"
            )

    def _check_epochs_arrive(self) -> None:
        is_under_trainer = self._trainers_length is not None or _hosts.is_under_trainer()
        needs_epoch = self._cursor.shuffles and not self._cursor.is_guided
        if needs_epoch and is_under_trainer and _hosts.is_wrapped():
            warn_of_usage(
                "the trainer's epoch does not reach a loader inside a DataLoader, so a resumed run "
                "or a new loader repeats epoch 0; give the trainer the loader itself"
            )

    def __iter__(self) -> Generator[Batch, None, None]:
        # A worker's position is asked for at once. Lightning sets the epoch only after this call.
        worker = _hosts.find_worker()
        try:
            if not (worker and worker.number):
                self._check_epochs_arrive()
            if not worker:
                return self._loop(None)
            return self._loop(self._cursor.begin_worker_loop(worker, self._rank()[1]))
        except (Error, UsageWarning) as error:
            return _raise_in_loop(error)

    def _loop_from(self, step: int) -> Generator[Batch, None, None]:
        """For a trainer that keeps the position itself."""
        position = Position(self.epoch, step, step)
        self._cursor.move_to(position)
        return self._loop(position)

    def _loop(self, position: Position | None) -> Generator[Batch, None, None]:
        start = time.perf_counter()
        position = position or self._cursor.begin_loop()
        plan = self._plan(position)
        self._check_surroundings(plan)
        stats = self.stats = LoaderStats()
        stride = position.stride or 1
        with closing(self._batches(plan, position.start, stride, stats)) as batches:
            for step, batch in batches:
                position.step = step + stride
                if batch is None:
                    continue
                stats._add(batch.lengths)
                stats.wait_seconds += time.perf_counter() - start
                yield batch
                self._cursor.spend(position)
                start = time.perf_counter()
        self._cursor.finish_loop(position)

    def _batches(
        self, plan: Plan, first: int, stride: int, stats: LoaderStats
    ) -> Generator[tuple[int, Batch | None], None, None]:
        """This rank's steps from the first on, with None for one that has nothing to give."""
        job, (rank, world_size) = self._planner.job, self._rank()
        steps = range(first, plan.steps, stride)
        indices = (np.arange(first, plan.steps, stride) - plan.first_step) * world_size + rank
        with closing(fetch(job, plan, indices)) as batches:
            for step, index, fetched in zip(steps, indices, batches, strict=True):
                if fetched is None and world_size == 1 and not self._is_for_trainers:
                    yield step, None
                    continue
                batch = fetched or stand_in(job, plan, int(index))
                if fetched is None or index >= len(plan.batches):
                    stats.repeats += len(batch.keys)
                yield step, batch._replace(step=step)
