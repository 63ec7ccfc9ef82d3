"""What a Loader's batches hold, and in which order."""

import gc
import pickle
import shutil
from itertools import pairwise
from pathlib import Path

import numpy as np
import pytest
import speechfeat
from loading import AUGMENT, by_key, unpack
from speechfeat import Loader
from support import SPEECH, assert_same, features, launch, make_data, read_wav, write_wav


@pytest.mark.parametrize("threads", [1, 3])
def test_batches_hold_the_elements_bytes(corpus, threads):
    loader = Loader(
        corpus, AUGMENT, max_frames=1000, order="shuffle", threads=threads, pad_value=-9
    )
    for epoch in (0, 4):
        loader.set_epoch(epoch)
        batches = list(loader)
        expected = features(f"corpussrc location={corpus} epoch={epoch} ! {AUGMENT}")
        assert_same(by_key(unpack(batches, -9)), expected)
        assert [batch.step for batch in batches] == list(range(len(loader)))
        for batch in batches:
            assert batch.features.shape[0] * batch.features.shape[1] <= 1000
            assert batch.texts == [f"said {key}" for key in batch.keys]


@pytest.mark.parametrize("order", ["list", "shortest", "longest", "shuffle"])
def test_order_is_that_of_corpussrc(corpus, order):
    loader = Loader(corpus, "fbank", max_frames=900, order=order, bucket=0, seed=5)
    loader.set_epoch(2)
    line = f"corpussrc location={corpus} order={order} seed=5 epoch=2 ! fbank seed=5"
    assert_same(unpack(loader), features(line))


def test_the_curriculum_counts_augmented_lengths(corpus):
    loader = Loader(corpus, AUGMENT, max_frames=900, order="shortest")
    lengths = [length for batch in loader for length in batch.lengths]
    assert lengths == sorted(lengths)


def test_batches_are_full(corpus):
    batches = list(Loader(corpus, AUGMENT, max_frames=900))
    for batch, following in pairwise(batches):
        assert (len(batch.keys) + 1) * max(*batch.lengths, following.lengths[0]) > 900
    assert [len(batch.keys) for batch in Loader(corpus, max_utterances=25)] == [25, 25, 10]


def test_bucketing_saves_padding_and_still_shuffles(corpus):
    def run(epoch=0, **options):
        loader = Loader(corpus, AUGMENT, max_frames=1000, order="shuffle", **options)
        loader.set_epoch(epoch)
        return list(loader), loader.stats

    batches, stats = run()
    assert stats.padding_share < 0.1 < 0.2 < run(bucket=0)[1].padding_share
    longest = [batch.lengths.max() for batch in batches]
    assert longest not in (sorted(longest), sorted(longest, reverse=True))
    assert list(unpack(batches)) == list(unpack(run()[0]))
    assert list(unpack(batches)) != list(unpack(run(epoch=1)[0]))
    assert list(unpack(batches)) != list(unpack(run(seed=1)[0]))


def test_stats(corpus):
    loader = Loader(corpus, AUGMENT, max_frames=1000)
    list(loader)
    lengths = [batch.lengths for batch in loader]
    stats, every = loader.stats, np.concatenate(lengths)
    padded = sum(len(some) * some.max() for some in lengths)
    assert (stats.batches, stats.utterances, stats.repeats) == (len(lengths), 60, 0)
    assert (stats.frames, stats.padded_frames) == (every.sum(), padded)
    assert (stats.shortest, stats.longest) == (every.min(), every.max())
    assert stats.padding_share == pytest.approx(1 - every.sum() / padded)
    assert stats.length_spread == pytest.approx(np.mean([1 - min(n) / max(n) for n in lengths]))
    assert stats.wait_seconds > 0


def test_a_seed_in_the_line_beats_the_loaders(corpus):
    got = unpack(Loader(corpus, "tempo-augment seed=3 ! tempo-augment ! fbank dither=0", seed=8))
    line = "tempo-augment seed=3 ! tempo-augment seed=8 ! fbank dither=0"
    assert_same(got, features(f"corpussrc location={corpus} ! {line}"))


def test_duration_filters(corpus):
    loader = Loader(corpus, min_duration=1, max_duration=2)
    seconds = {path.stem: len(read_wav(path)) / 16000 for path in sorted(Path().glob("*.wav"))}
    with pytest.warns(speechfeat.DataWarning, match=r"left out.*-duration"):
        assert list(unpack(loader)) == [key for key, s in seconds.items() if 1 <= s <= 2]
    assert set(loader.skipped) == {key for key, s in seconds.items() if not 1 <= s <= 2}


def test_transcripts(data):
    assert all(batch.texts is None for batch in Loader(data))
    keys = list(unpack(Loader(data)))
    lines = [f"{keys[0]}\r\n", "unused words\r\n", *(f"{key}\t你好  a \r\n" for key in keys[1:])]
    (data / "text").write_text("".join(lines), encoding="utf-8-sig")
    assert next(iter(Loader(data))).texts == ["", *["你好  a"] * 9]

    Path("other").write_text("".join(lines[:-2]), encoding="utf-8")
    with pytest.raises(
        speechfeat.Error, match=f"no transcript for utterance {keys[-2]}, nor for 1"
    ):
        Loader(data, text="other")
    Path("other").write_text("unused words\n")
    with pytest.raises(speechfeat.Error, match=r"other has no transcript.*nor for any other"):
        Loader(data, text="other")
    Path("other").write_text("".join(lines * 2), encoding="utf-8")
    with pytest.raises(speechfeat.Error, match=f"other:12: duplicate key {keys[0]}"):
        Loader(data, text="other")
    Path("other").write_text("".join(lines), encoding="gbk")
    with pytest.raises(speechfeat.Error, match=f"other:3: .* of {keys[1]} is not UTF-8"):
        Loader(data, text="other")
    (data / "text").unlink()
    (data / "text").symlink_to("absent")
    with pytest.raises(speechfeat.Error, match=r"data/text.*No such file"):
        Loader(data)


@pytest.mark.parametrize("mode", ["speaker", "global"])
def test_cmvn_over_many_utterances(corpus, mode):
    line = f"fbank ! cmvn mode={mode}"
    expected = features(f"corpussrc location={corpus} ! {line} write-stats=stats")
    assert_same(unpack(Loader(corpus, line, max_frames=900)), expected)
    with pytest.raises(speechfeat.Error, match=f'mode={mode}.*order="shuffle".*stats'):
        Loader(corpus, line, order="shuffle")

    stats = Path("stats").rename("a ! b=\"c' d")
    loader = Loader(corpus, line, order="shuffle", properties={"cmvn": {"stats": stats}})
    assert_same(by_key(unpack(loader)), expected, 1e-5)


def test_paths_and_keys_are_never_parsed():
    keys = ["a!b", 'c"d', "e,f", "<g>", "é\\"]
    directory = make_data("x ! fakesink name=\"y'", [(key, "s", SPEECH[0]) for key in keys])
    assert list(unpack(Loader(directory))) == keys


def test_stored_features(corpus):
    launch(f"corpussrc location={corpus} ! fbank ! arkwriter location=a.ark scp={corpus}/feats.scp")
    expected = features(f"corpussrc location={corpus} ! fbank ! cmvn ! splice stride=3")
    batches = list(Loader(corpus, "cmvn ! splice stride=3", max_frames=300))
    assert_same(unpack(batches), expected)
    assert batches[0].texts[0] == "said s0-000"
    assert_same(
        by_key(unpack(Loader("a.ark", "", order="shuffle"))), dict(speechfeat.read_ark("a.ark"))
    )


def test_segments_and_mixed_rates():
    samples = read_wav(SPEECH[-1])
    make_data("data", [(f"r{r}", "s", write_wav(f"{r}.wav", samples, r)) for r in (16000, 22050)])
    for name in ("utt2spk", "spk2utt"):
        Path("data", name).unlink()
    Path("data/segments").write_text("a r16000 0 1\nb r22050 0.5 2\nc r16000 1 -1\n")
    line = "speed-augment ! fbank ! deltas"
    got = unpack(Loader("data", line, order="longest"))
    assert_same(by_key(got), features(f"corpussrc location=data ! {line}"))


def test_a_recording_that_arrives_in_pieces():
    long = np.resize(read_wav(SPEECH[-1]), (9 << 20) // 8)[:, None].repeat(8, axis=1)
    make_data(
        "data", [("a", "s", SPEECH[0]), ("b", "s", write_wav("b.wav", long)), ("c", "s", SPEECH[1])]
    )
    [batch] = Loader("data", max_frames=30000)
    assert_same(unpack([batch]), features("corpussrc location=data ! fbank"))


@pytest.mark.parametrize(
    "front", ["queue", "audioresample ! audio/x-raw,rate=8000", "audioamplify amplification=0.5"]
)
def test_other_projects_elements(corpus, front):
    line = f"{front} ! fbank sample-frequency=8000"
    batches = list(Loader(corpus, line, max_frames=700, order="shortest"))
    assert_same(by_key(unpack(batches)), features(f"corpussrc location={corpus} ! {line}"))
    assert max(batch.features[..., 0].size for batch in batches) <= 700


def test_a_batch_is_five_and_has_more(corpus):
    [batch] = Loader(corpus, fields=["text"])
    _, lengths, keys, texts, step = batch
    assert (len(batch), step, batch.frame_rate) == (5, 0, 100)
    assert batch.speakers == [key[:2] for key in keys] and batch.fields == {"text": texts}
    assert np.array_equal(batch.true_lengths, lengths)
    for copy in (pickle.loads(pickle.dumps(batch)), batch._replace(step=3)):
        assert copy.speakers == batch.speakers
    with pytest.raises(AttributeError, match=r"lost its speakers.*speechfeat\.torch\.Loader"):
        speechfeat.Batch(*batch).speakers  # noqa: B018


@pytest.mark.parametrize("line", ["speed-augment ! volume-augment", ""])
def test_a_line_that_ends_in_audio(corpus, line):
    front = speechfeat.Pipeline(line or "volume-augment probability=0")
    loader = Loader(speechfeat.Corpus(corpus), line, max_seconds=10, order="shuffle", pad_value=7)
    batches = list(loader)
    assert all(b.features.ndim == 2 and b.frame_rate == 16000 for b in batches)
    assert 140000 < max(batch.features.size for batch in batches) <= 160000
    got = by_key(unpack(batches, 7))
    assert len(got) == 60
    assert_same(got, {key: front(f"{key}.wav", key=key) for key in got})


def test_stereo_audio():
    samples = read_wav(SPEECH[0])[:8000, None] // np.array([1, 2], np.int16)
    make_data("data", [("a", "s", write_wav("a.wav", samples, 8000))])
    [batch] = Loader("data", "volume-augment probability=0")
    assert batch.frame_rate == 8000
    np.testing.assert_array_equal(batch.features[0] * 32768, samples)


@pytest.mark.parametrize(
    ("line", "frames"), [("fbank", 900), ("fbank frame-shift=20 ! splice stride=3", 150)]
)
def test_max_seconds_counts_the_lines_frames(corpus, line, frames):
    expected = [batch.keys for batch in Loader(corpus, line, max_frames=frames)]
    for limits in ({"max_seconds": 9}, {"max_seconds": 99, "max_frames": frames}):
        assert [batch.keys for batch in Loader(corpus, line, **limits)] == expected


@pytest.mark.parametrize(
    ("line", "order"),
    [
        ("volume-augment ! speed-augment expand=true ! fbank ! spec-augment", "shuffle"),
        ("tempo-augment expand=true factors=0.9 ! fbank", "longest"),
        ("speed-augment expand=true ! fbank ! cmvn mode=speaker", "list"),
    ],
)
def test_expand(corpus, line, order):
    batches = list(Loader(corpus, line, max_frames=2000, order=order))
    assert_same(by_key(unpack(batches)), by_key(features(f"corpussrc location={corpus} ! {line}")))
    for batch in batches:
        assert batch.features[..., 0].size <= 2000
        assert batch.speakers == [key[:-4] for key in batch.keys]
        assert batch.texts == [f"said {key[-6:]}" for key in batch.keys]


@pytest.mark.parametrize("rest", ["", "! splice stride=2", "! identity silent=false ! deltas"])
def test_true_lengths_where_a_preset_pads(data, rest):
    [padded] = Loader(data, f"fbank preset=whisper pad-duration=10 {rest}")
    [plain] = Loader(data, f"fbank preset=whisper {rest}")
    assert len(set(padded.lengths)) == 1 and padded.lengths[0] > plain.lengths.max()
    assert padded.true_lengths.tolist() == plain.lengths.tolist()

    front = speechfeat.Pipeline(f"fbank preset=whisper pad-duration=10 {rest}")
    assert front.batch(SPEECH, true_lengths=True)[1].tolist() == plain.lengths.tolist()


def test_a_clip_that_is_slowed_beyond_the_padding(corpus):
    line = "tempo-augment factor=0.8 ! fbank preset=whisper pad-duration=3"
    with pytest.warns(speechfeat.DataWarning, match="longer than pad-duration=3.*max_length"):
        lengths = {key: len(rows) for key, rows in unpack(Loader(corpus, line)).items()}
    loader = Loader(corpus, line, max_length=300)
    with pytest.warns(speechfeat.DataWarning, match="left out.*exceed max_length"):
        assert {batch.features.shape[1] for batch in loader} == {300}
    assert set(loader.skipped) == {key for key, length in lengths.items() if length > 300}


@pytest.mark.parametrize(
    "line", ["fbank preset=icefall ! spec-augment probability=0", "fbank preset=whisper"]
)
def test_padding_with_silence(data, line):
    silence = speechfeat.Pipeline(line)(np.zeros(1600, np.int16), 16000)
    [batch] = Loader(data, line, pad_value="silence")
    assert batch.features[batch.lengths.argmin(), -1] == pytest.approx(silence[0])
    [batch] = Loader(data, f"{line} ! cmvn mode=utterance", pad_value="silence")
    assert not batch.features[batch.lengths.argmin(), -1].any()


def test_a_pipeline_as_the_line(data):
    front = speechfeat.Pipeline(AUGMENT, seed=4, properties={"fbank": {"frame_shift": 20}})
    got = unpack(Loader(data, front, seed=9))
    assert_same(got, {key: front(path, key=key) for key, path in zip(got, SPEECH, strict=True)})


def test_arrays_outlive_everything(corpus):
    loader = Loader(corpus, AUGMENT, max_frames=1000)
    views = [batch.features[-1, 5:] for batch in loader]
    copies = [view.copy() for view in views]
    for epoch in (1, 2):
        loader.set_epoch(epoch)
        for batch in loader:
            batch.features[:] = np.nan
    del loader
    gc.collect()
    shutil.rmtree(corpus)
    for view, copy in zip(views, copies, strict=True):
        np.testing.assert_array_equal(view, copy)


def test_two_loops_at_once(corpus):
    loader = Loader(corpus, AUGMENT, max_frames=1000, order="shuffle")
    for first, second in zip(loader, loader, strict=True):
        assert_same(unpack([first]), unpack([second]))
