"""Sharing an epoch between ranks, and going on from a saved position."""

import json
import pickle
from itertools import islice
from pathlib import Path

import pytest
import speechfeat
from loading import AUGMENT, by_key, unpack
from speechfeat import Loader
from support import assert_same


def ranks(world_size, *arguments, **options):
    return [Loader(*arguments, rank=r, world_size=world_size, **options) for r in range(world_size)]


@pytest.mark.parametrize("world_size", [2, 3, 7])
@pytest.mark.parametrize(("line", "order"), [(AUGMENT, "shuffle"), ("fbank ! cmvn", "list")])
def test_ranks_take_equal_steps_and_cover_the_corpus_once(corpus, world_size, line, order):
    loaders = ranks(world_size, corpus, line, max_frames=1100, order=order)
    shares = [list(loader) for loader in loaders]
    assert {len(share) for share in shares} == {len(loaders[0])}
    assert [loader.stats.repeats for loader in loaders] == [0] * world_size
    everything = unpack(batch for share in shares for batch in share)
    assert_same(by_key(everything), unpack(Loader(corpus, line)))


@pytest.mark.parametrize("line", ["fbank", "fbank ! cmvn"])
@pytest.mark.parametrize(("world_size", "steps"), [(4, 3), (12, 1)])
def test_repeats_even_out_what_cannot_be_split(data, line, world_size, steps):
    loaders = ranks(world_size, data, line, max_utterances=1)
    shares = [unpack(loader) for loader in loaders]
    assert {len(share) for share in shares} == {steps}
    assert sum(loader.stats.repeats for loader in loaders) == 2
    merged = {key: matrix for share in shares for key, matrix in share.items()}
    assert_same(by_key(merged), by_key(unpack(Loader(data, line))))


def test_a_batch_that_fails_is_replaced_and_counted(corpus):
    loaders = ranks(2, corpus, max_utterances=2, on_error="skip")
    for key in ("s0-000", "s0-001", "s0-002"):
        Path(f"{key}.wav").unlink()
    with pytest.warns(speechfeat.DataWarning, match="skipped utterance s0-00"):
        shares = [list(loader) for loader in loaders]
    assert [len(share) for share in shares] == [15, 15]
    assert [share[0].keys for share in shares] == [["s2-058", "s2-059"], ["s0-003"]]
    assert [loader.stats.repeats for loader in loaders] == [2, 0]
    assert [list(loader.skipped) for loader in loaders] == [["s0-000", "s0-001"], ["s0-002"]]


@pytest.mark.parametrize(("line", "order"), [(AUGMENT, "shuffle"), ("fbank ! cmvn", "list")])
def test_a_position_is_restored_on_any_rank(corpus, line, order):
    def make():
        return ranks(2, corpus, line, max_frames=700, order=order, seed=2)

    saver, other = make()
    for loader in (saver, other):
        loader.set_epoch(3)
    expected = list(other)
    list(islice(saver, 4))
    state = json.loads(json.dumps(saver.state_dict()))
    assert state == other.state_dict(after=expected[3])

    restored = make()[1]
    restored.load_state_dict(state)
    restored.set_epoch(3)
    assert restored.state_dict() == state
    rest = list(restored)
    assert rest[0].step == 4
    assert_same(unpack(rest), unpack(expected[4:]))

    finished = restored.state_dict()
    restored.set_epoch(3)
    assert_same(unpack(restored), unpack(expected))
    restored.load_state_dict(finished)
    assert list(restored) == []
    restored.load_state_dict(state)
    restored.set_epoch(4)
    assert len(list(restored)) == len(restored)


@pytest.mark.parametrize("change", [{"seed": 1}, {"seed": 1, "max_frames": 800}, {"order": "list"}])
def test_a_position_in_other_batches_is_refused(corpus, change):
    options = {"max_frames": 700, "order": "shuffle"}
    state = Loader(corpus, **options).state_dict()
    with pytest.raises(speechfeat.Error, match="saved for other batches"):
        Loader(corpus, **options | change).load_state_dict(state)


def test_a_position_without_its_history_needs_the_same_batches(corpus):
    state = Loader(corpus, max_frames=700).state_dict()
    state = {name: state[name] for name in ("epoch", "step", "plan")}
    Loader(corpus, max_frames=700).load_state_dict(state)
    with pytest.raises(speechfeat.Error, match=r"saved for other batches.*world_size"):
        Loader(corpus, max_frames=700, world_size=2).load_state_dict(state)


@pytest.mark.parametrize(
    ("line", "order"),
    [
        (AUGMENT, "shuffle"),
        ("fbank ! cmvn", "list"),
        ("speed-augment expand=true ! fbank", "shuffle"),
    ],
)
def test_the_rest_of_an_epoch_comes_once_after_any_change(corpus, line, order):
    whole = Loader(corpus, line, order=order)
    whole.set_epoch(3)
    given, state, step = [], None, 0
    for world_size, limit, steps in [
        (2, {"max_frames": 700}, 2),
        (3, {"max_frames": 700}, 1),
        (3, {"max_frames": 700}, 1),
        (1, {"max_utterances": 3}, 2),
        (2, {"max_seconds": 9}, None),
    ]:
        loaders = ranks(world_size, corpus, line, order=order, **limit)
        for loader in loaders:
            loader.load_state_dict(state) if state else loader.set_epoch(3)
        shares = [list(islice(loader, steps)) for loader in loaders]
        end = step + steps if steps else len(loaders[0])
        assert all([batch.step for batch in share] == list(range(step, end)) for share in shares)
        given += [batch for share in shares for batch in share]
        state, step = json.loads(json.dumps(loaders[-1].state_dict())), end
    assert_same(by_key(unpack(given)), by_key(unpack(whole)))

    for loader in loaders:
        loader.set_epoch(4)
    assert len(unpack(batch for loader in loaders for batch in loader)) == len(unpack(given))


def test_a_change_at_the_end_of_an_epoch_leaves_nothing(corpus):
    loader = Loader(corpus, max_frames=700)
    steps = len(list(loader))
    other = Loader(corpus, max_frames=900, world_size=2)
    other.load_state_dict(loader.state_dict())
    assert (len(other), list(other)) == (steps, [])


def test_a_look_at_the_first_batch_keeps_the_position(corpus):
    loader = Loader(corpus, max_frames=700)
    expected = list(loader)
    loader.load_state_dict(loader.state_dict(after=expected[2]))
    assert next(iter(loader)).step == 3
    assert [batch.keys for batch in loader] == [batch.keys for batch in expected[3:]]


@pytest.mark.parametrize("order", ["list", "shuffle"])
@pytest.mark.parametrize("limit", [{"max_utterances": 7}, {"max_frames": 900}])
def test_drop_last(corpus, order, limit):
    loaders = ranks(3, corpus, order=order, bucket=2, drop_last=True, **limit)
    shares = [list(loader) for loader in loaders]
    given = list(unpack(batch for share in shares for batch in share))
    assert {len(share) for share in shares} == {len(loaders[0])}
    assert sorted(given + loaders[0].dropped) == list(unpack(Loader(corpus)))
    if "max_utterances" in limit:
        assert [len(batch.keys) for share in shares for batch in share] == [7] * 6
    else:
        assert len(loaders[0].dropped) < 3 * max(len(batch.keys) for batch in shares[0])
    if order == "shuffle" and "max_utterances" in limit:
        loaders[0].set_epoch(1)
        assert set(loaders[0].dropped) & set(given)


def test_statistics_do_not_depend_on_drop_last(corpus):
    whole = unpack(Loader(corpus, "fbank ! cmvn"))
    got = unpack(Loader(corpus, "fbank ! cmvn", max_utterances=7, drop_last=True))
    assert_same(got, dict(list(whole.items())[:56]))


class Pairs:
    def set_epoch(self, epoch):
        self.first = epoch

    def __iter__(self):
        return ([index + 30, index] for index in range(self.first, self.first + 6))


def test_a_batch_sampler(corpus):
    keys = speechfeat.Corpus(corpus).keys
    loader = Loader(corpus, AUGMENT, batch_sampler=Pairs())
    whole = Loader(corpus, AUGMENT)
    for each in (loader, whole):
        each.set_epoch(2)
    batches, expected = list(loader), unpack(whole)
    assert [batch.keys for batch in batches] == [[keys[i + 30], keys[i]] for i in range(2, 8)]
    assert_same(got := unpack(batches), {key: expected[key] for key in got})

    loaders = ranks(2, corpus, AUGMENT, batch_sampler=Pairs())
    for each in loaders:
        each.load_state_dict(loader.state_dict(after=batches[1]))
    shares = [[batch.keys for batch in each] for each in loaders]
    assert shares == [[batch.keys for batch in batches[first::2]] for first in (2, 3)]


def test_a_repeated_epoch_gets_a_warning(corpus, recwarn):
    loader = Loader(corpus, max_frames=2000, order="shuffle")
    first = list(unpack(loader))
    loader.sampler.set_epoch(1)
    assert list(unpack(loader)) != first
    loader.set_epoch(1)
    list(loader)
    assert not recwarn
    with pytest.warns(speechfeat.UsageWarning, match="repeats epoch 1") as caught:
        list(loader)
    assert caught[0].filename == __file__


def test_ranks_that_all_get_everything_get_a_warning(data, monkeypatch, recwarn):
    monkeypatch.setenv("RANK", "1")
    monkeypatch.setenv("WORLD_SIZE", "2")
    assert len(unpack(Loader(data, world_size=1))) == 10 and not recwarn
    with pytest.warns(speechfeat.UsageWarning, match="each of the 2 processes"):
        assert len(unpack(Loader(data))) == 10


def test_a_loader_can_be_pickled(corpus):
    loader = Loader(corpus, AUGMENT, max_frames=700, order="shuffle")
    copy = pickle.loads(pickle.dumps(loader))
    for epoch in (0, 1):
        loader.set_epoch(epoch)
        copy.set_epoch(epoch)
        assert_same(unpack(copy), unpack(loader))


def test_a_samplers_end_that_drop_last_took_comes_back_with_fewer_ranks(corpus):
    options = {"batch_sampler": [[i, i + 1] for i in range(0, 14, 2)], "drop_last": True}
    first = Loader(corpus, rank=0, world_size=4, **options)
    next(iter(first))
    alone = Loader(corpus, **options)
    alone.load_state_dict(first.state_dict())
    assert list(unpack(alone)) == speechfeat.Corpus(corpus).keys[8:14]


def test_drop_last_takes_at_most_a_batch_where_max_utterances_is_only_a_cap(corpus):
    loader = Loader(corpus, max_frames=1000, max_utterances=10**4, drop_last=True)
    assert len(loader) >= len(Loader(corpus, max_frames=1000)) - 1


def test_a_sampler_that_is_not_asked_again_gets_a_warning(corpus):
    class Sampler:
        def __iter__(self):
            return iter([[0], [1]])

    loader = Loader(corpus, batch_sampler=Sampler())
    list(loader)
    with pytest.warns(speechfeat.UsageWarning, match="repeats epoch 0"):
        list(loader)


def test_an_empty_line_gives_a_directorys_audio(data):
    assert next(iter(Loader(data, ""))).frame_rate == 16000
