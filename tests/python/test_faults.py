"""Bad settings and bad data become exceptions, or under on_error="skip" are listed."""

from pathlib import Path

import numpy as np
import pytest
import speechfeat
from loading import unpack
from speechfeat import Error, Loader
from support import SPEECH, make_data, write_ark, write_wav


@pytest.mark.parametrize(
    ("line", "options", "error", "message"),
    [
        ("fbnak", {}, Error, 'no element "fbnak"'),
        ("fbank bins=3", {}, Error, 'no property "bins"'),
        ("fbank num-mel-bins=2", {}, Error, "fbank: num-mel-bins=2 is out of range"),
        ("fbank ! fbank", {}, Error, "could not link"),
        ("fbank ! arkwriter location=a.ark", {}, Error, "without a source, a sink"),
        ("corpussrc ! fbank", {}, Error, "without a source, a sink"),
        ("fbank mfcc", {}, Error, "one row"),
        ("speed-augment expand=true ! audioresample ! fbank", {}, Error, "another project"),
        ("speed-augment expand=true ! speed-augment expand=true", {}, Error, "no second one"),
        ("fbank ! cmvn write-stats=a", {}, Error, "write-stats"),
        ("fbank ! cmvn skip-dims=40", {}, Error, "skip-dims names column 40"),
        ("fbank channel=1", {}, Error, "utterance cards-.*no channel 1"),
        ("deltas", {}, Error, r"feats\.scp"),
        ("fbank", {"properties": {"cmvn": {"stats": "a"}}}, Error, "no speechfeat element"),
        ("fbank", {"max_duraton": 1}, Error, "no option 'max-duraton'"),
        ("fbank", {"min_duration": 99}, Error, "every utterance is left out.*min-duration"),
        ("fbank", {"max_frames": 500}, Error, "frames exceed max_frames.*max_duration"),
        ("fbank", {"on_error": "ignore"}, Error, "one of fail, skip"),
        ("fbank", {"max_frames": 0}, ValueError, "max_frames must be at least 1"),
        ("fbank", {"max_frames": 1e4}, TypeError, "max_frames must be a whole number"),
        ("fbank", {"rank": 2, "world_size": 2}, ValueError, "rank must be at most 1"),
        ("fbank", {"order": "random"}, ValueError, "order must be"),
        ("fbank", {"max_seconds": 0}, ValueError, "max_seconds must be above 0"),
        ("fbank", {"durations": "guess"}, ValueError, "durations must be stated or exact"),
        ("fbank", {"fields": ["age"]}, Error, "no utterance of data has a field 'age'.*speaker"),
        ("fbank", {"fields": "age"}, TypeError, "must be a list"),
        ("fbank", {"max_utterances": 11, "drop_last": True}, Error, "drop_last leaves nothing"),
        ("fbank", {"batch_sampler": iter([[0]])}, TypeError, "lasts one epoch"),
        ("fbank", {"batch_sampler": [0, 1]}, TypeError, "lists of indices"),
        ("fbank", {"batch_sampler": [[0], []]}, ValueError, "no empty one"),
        ("fbank", {"batch_sampler": [[0, 10]]}, IndexError, "gives 10, but the corpus has 10"),
        ("fbank", {"batch_sampler": [[0]], "order": "shuffle"}, ValueError, "excludes order"),
        ("fbank", {"batch_sampler": [range(9)], "max_frames": 800}, Error, "batch 0 of batch_sa"),
        ("fbank ! cmvn", {"batch_sampler": [[0]]}, Error, "cannot follow a batch_sampler"),
        ("fbank", {"shard": "1/2"}, TypeError, "rank"),
        ("fbank", {"batch_size": 8}, TypeError, "max_utterances"),
        ("fbank", {"properties": {"dither": 0}}, TypeError, "properties must be by element"),
        ("fbank", {"write_order": "order"}, TypeError, r"batch\.keys"),
    ],
)
def test_bad_settings(data, line, options, error, message):
    with pytest.raises(error, match=message):
        list(Loader(data, line, **options))


def test_a_missing_corpus():
    with pytest.raises(Error, match="absent"):
        Loader("absent")


def test_a_bad_header_is_found_before_training(corpus):
    Path("s1-030.wav").unlink()
    with pytest.raises(Error, match=r"wav\.scp:31: utterance s1-030: .*s1-030\.wav"):
        Loader(corpus)


def test_an_error_on_the_way_ends_the_loop_and_not_the_loader(corpus):
    loader, given = Loader(corpus, max_utterances=4), []
    expected = unpack(loader)
    Path("s1-030.wav").rename("away")
    with pytest.raises(Error, match=r"utterance s1-030: .*s1-030\.wav"):
        given.extend(loader)
    assert len(given) <= 7
    for key, matrix in unpack(given).items():
        np.testing.assert_array_equal(matrix, expected[key])
    Path("away").rename("s1-030.wav")
    assert len(unpack(loader)) == 60


def test_every_key_is_given_or_listed(corpus):
    Path("s0-001.wav").unlink()
    write_wav("s0-002.wav", np.ones(100))
    write_wav("s0-003.wav", np.ones(8000), 8000)
    write_wav("s0-004.wav", np.ones(160000))
    loader = Loader(corpus, max_frames=900, max_utterances=2, on_error="skip")
    for key in ("s0-006", "s0-007", "s0-008"):
        Path(f"{key}.wav").unlink()
    with pytest.warns(speechfeat.DataWarning) as caught:
        batches = list(loader)

    reasons = ["s0-001.wav", "too short", "8000 Hz", "max_frames", "s0-006", "s0-007", "s0-008"]
    for (_, reason), expected in zip(sorted(loader.skipped.items()), reasons, strict=True):
        assert expected in reason
    assert len(caught) == 4 and str(caught[0].message).startswith("4 left out")
    assert len(unpack(batches)) == 53 and not set(unpack(batches)) & set(loader.skipped)
    assert all(batch.texts == [f"said {key}" for key in batch.keys] for batch in batches)


def test_a_file_that_grows_cannot_break_the_cap(corpus):
    loader = Loader(corpus, max_frames=900)
    write_wav("s0-001.wav", np.ones(160000))
    with pytest.raises(Error, match=r"s0-001 exceeds max_frames.*has changed"):
        list(loader)


def test_a_missing_transcript_follows_on_error(corpus):
    lines = (corpus / "text").read_text().splitlines(keepends=True)
    (corpus / "text").write_text("".join(lines[1:]))
    loader = Loader(corpus, on_error="skip")
    with pytest.warns(speechfeat.DataWarning, match="1 left out"):
        assert len(unpack(loader)) == 59
    assert loader.skipped == {"s2-059": "it has no transcript"}
    [batch] = Loader(corpus, text=False)
    assert (len(batch.keys), batch.texts) == (60, None)


def test_stored_features_of_two_widths():
    write_ark("a.ark", {"a": np.ones((5, 3)), "b": np.ones((5, 4))})
    with pytest.raises(Error, match="b has 4 columns, but those before it have 3"):
        list(Loader("a.ark", ""))


def test_commands_need_permission():
    make_data("data", [("a", "s", f"cat {SPEECH[0]} |")])
    with pytest.raises(Error, match="allow-commands"):
        Loader("data")
    assert list(unpack(Loader("data", allow_commands=True))) == ["a"]


def test_an_elements_warning_is_passed_on():
    write_ark("a.ark", {"a": np.ones((5, 3))})
    with pytest.warns(speechfeat.DataWarning, match="column 0 is constant"):
        list(Loader("a.ark", "cmvn mode=utterance norm-vars=true"))
