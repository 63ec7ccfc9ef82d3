"""Durations that a list states are believed, and do no harm where they are wrong."""

import re
from pathlib import Path

import numpy as np
import pytest
import speechfeat
from loading import AUGMENT, by_key, unpack
from speechfeat import DataWarning, Loader, _survey
from support import SPEECH, assert_same, make_data, read_wav, write_wav


def state_durations(corpus, distort=lambda number, seconds: seconds):
    paths = sorted(Path().glob("s?-*.wav"))
    seconds = [distort(number, len(read_wav(path)) / 16000) for number, path in enumerate(paths)]
    lines = (f"{path.stem} {own}\n" for path, own in zip(paths, seconds, strict=True))
    (corpus / "utt2dur").write_text("".join(lines))


def test_true_durations_give_the_same_batches_and_open_no_other_file(corpus):
    options = {"max_frames": 900, "order": "shuffle"}
    expected = list(Loader(corpus, AUGMENT, **options))
    state_durations(corpus)
    assert [b.keys for b in Loader(corpus, AUGMENT, **options)] == [b.keys for b in expected]

    for batch in expected[1:]:
        for key in batch.keys:
            Path(f"{key}.wav").unlink()
    assert_same(unpack([next(iter(Loader(corpus, AUGMENT, **options)))]), unpack(expected[:1]))
    with pytest.raises(speechfeat.Error, match="No such file"):
        Loader(corpus, AUGMENT, durations="exact", **options)


@pytest.mark.parametrize("world_size", [1, 3])
@pytest.mark.parametrize("error", [0.3, 0.7, 2.0], ids=["far too short", "too short", "too long"])
def test_wrong_durations_break_no_limit_and_lose_nothing_in_silence(
    corpus, world_size, error, recwarn
):
    expected = unpack(Loader(corpus, AUGMENT))
    state_durations(corpus, lambda number, seconds: seconds * (error if number % 4 == 0 else 1))
    options = {"max_frames": 900, "order": "shuffle", "world_size": world_size}
    loaders = [Loader(corpus, AUGMENT, rank=rank, **options) for rank in range(world_size)]
    shares = [list(loader) for loader in loaders]
    assert {len(share) for share in shares} == {len(loaders[0])}

    batches = [batch for share in shares for batch in share]
    assert max(batch.features[..., 0].size for batch in batches) <= 900
    got, skipped = unpack(batches), {key for loader in loaders for key in loader.skipped}
    assert sorted([*got, *skipped]) == list(expected)
    assert bool(skipped) == (error < 1) and all(int(key[-3:]) % 4 == 0 for key in skipped)
    told = " ".join(str(warning.message) for warning in recwarn)
    assert all(f"skipped utterance {key}: it has" in told for key in skipped)
    for key, rows in got.items():
        assert len(rows) == len(expected[key]) or "loses its last" in told
        np.testing.assert_array_equal(rows, expected[key][: len(rows)])

    exact = Loader(corpus, AUGMENT, max_frames=900, durations="exact")
    assert_same(by_key(unpack(exact)), expected)


@pytest.mark.parametrize(("is_stated", "backend"), [(True, "cpu"), (False, "cpu"), (True, "cuda")])
def test_a_length_that_is_a_little_off_costs_only_the_last_frames(is_stated, backend):
    speech = read_wav(SPEECH[-1])
    make_data("data", [(key, "s", write_wav(f"{key}.wav", speech[:16240])) for key in "abcd"])
    if is_stated:
        Path("data/utt2dur").write_text("".join(f"{key} 1.015\n" for key in "abcd"))
    loader = Loader("data", max_frames=200, backend=backend)
    write_wav("b.wav", speech[:16800])
    with pytest.warns(DataWarning, match="utterance b is a little longer.*last 3 frames"):
        got = unpack(loader)
    assert [len(rows) for rows in got.values()] == [100] * 4 and not loader.skipped
    whole = speechfeat.Pipeline(backend=backend)("b.wav", key="b")
    np.testing.assert_array_equal(got["b"], whole[:100])


def test_a_step_whose_utterances_are_all_too_long_is_still_taken():
    speech = read_wav(SPEECH[-1])
    make_data("data", [(k, "s", write_wav(f"{k}.wav", speech[:16000])) for k in "abcd"])
    Path("data/utt2dur").write_text("".join(f"{key} 1\n" for key in "abcd"))
    write_wav("c.wav", speech[:48000])
    loader = Loader("data", max_frames=100, world_size=2)
    with pytest.warns(DataWarning) as caught:
        assert [batch.keys for batch in loader] == [["a"], ["b"]]
    assert any("298 frames, and its batch has room for 100" in str(w.message) for w in caught)
    assert loader.stats.repeats == 1


@pytest.mark.parametrize("durations", ["stated", "exact"])
def test_a_position_brings_its_way_of_planning(corpus, durations):
    state_durations(corpus, lambda number, seconds: seconds + 0.09)
    saver = Loader(corpus, max_frames=900, order="shuffle", durations=durations)
    batches = list(saver)
    restored = Loader(corpus, max_frames=900, order="shuffle")
    restored.load_state_dict(saver.state_dict(after=batches[1]))
    assert [batch.keys for batch in restored] == [batch.keys for batch in batches[2:]]


def test_a_long_probe_shows_its_progress(monkeypatch, capsys):
    make_data("data", [(f"k{n}", "s", f"sleep 0.02{n}; cat {SPEECH[0]} |") for n in range(50)])
    monkeypatch.setattr(_survey, "_QUIET_SECONDS", 0)
    Loader("data", allow_commands=True, threads=2)
    counts = re.findall(r"speechfeat: data: (\d+) of 50 durations read\n", capsys.readouterr().err)
    assert len(counts) == 2 and counts[-1] == "50"
