"""speechfeat.Pipeline and speechfeat.load. test_doors.py holds them against the other ways in."""

import copy
import io
import pickle
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest
import speechfeat
from loading import AUGMENT, run_script
from speechfeat import Pipeline
from support import SPEECH, features, launch, make_data, read_wav, shell, write_wav

SAMPLES = read_wav(SPEECH[-1])
STEREO = np.stack([SAMPLES, SAMPLES[::-1]], axis=1)


def same(got, expected):
    return got.dtype == expected.dtype and np.array_equal(got, expected) and got.size > 0


def test_every_kind_of_input_gives_what_a_launch_line_writes():
    shell(f"flac -s -o a.flac '{SPEECH[-1]}'")
    make_data("data", [("u1", "u1", "a.flac")])
    expected = features(f"corpussrc location=data epoch=3 ! {AUGMENT}")["u1"]
    front, encoded = Pipeline(AUGMENT), Path("a.flac").read_bytes()
    files = ["a.flac", SPEECH[-1], encoded, bytearray(encoded), memoryview(encoded)]
    for audio in [*files, io.BytesIO(encoded)]:
        assert same(front(audio, key="u1", epoch=3), expected)
    floats = SAMPLES / 32768
    for audio in [SAMPLES, floats, floats.tolist(), SAMPLES[None], SAMPLES[:, None]]:
        assert same(front(audio, 16000, key="u1", epoch=3), expected)
    expected = front(write_wav("two.wav", STEREO), key="u1")
    for audio in [STEREO, STEREO.T, STEREO.T.copy()]:
        assert same(front(audio, 16000, key="u1"), expected)
    assert not same(front("two.wav", key="u1", epoch=1), expected)
    assert not same(front("two.wav", key="u2"), expected)


def test_the_callers_array_is_not_written_to():
    feats = speechfeat.fbank(SAMPLES)
    before = feats.copy()
    for line in ["cmvn mode=utterance", "spec-augment", "spec-augment probability=0"]:
        Pipeline(line)(feats)[:] = 0
        assert same(feats, before)
    samples = (SAMPLES / 32768).astype(np.float32)
    for line in ["", "identity silent=false", "tempo-augment factor=1", "volume volume=0.5"]:
        Pipeline(line)(samples, 16000)[:] = 0
        assert same(samples, (SAMPLES / 32768).astype(np.float32))


def test_a_line_may_end_in_audio():
    front = Pipeline("tempo-augment factor=1.1")
    expected = speechfeat.tempo(STEREO, factor=1.1)
    assert same(front(STEREO, 16000), expected)
    assert same(front(STEREO.T, 16000), expected.T)
    assert same(front(SPEECH[-1]), speechfeat.tempo(SAMPLES, factor=1.1))
    padded, lengths = front.batch([SAMPLES, SAMPLES[:8000]], 16000)
    assert padded.shape == (2, lengths[0])
    assert same(padded[1, : lengths[1]], speechfeat.tempo(SAMPLES[:8000], factor=1.1))


def test_a_line_may_begin_with_features():
    feats = speechfeat.fbank(SAMPLES, key="a")
    assert same(Pipeline("deltas")(feats), Pipeline("fbank ! deltas")(SAMPLES, 16000, key="a"))


@pytest.mark.parametrize("ending", ["wav", "flac", "aiff"])
def test_load_gives_the_files_samples(ending):
    write_wav("stereo.wav", STEREO, 22050)
    shell(f"sox stereo.wav two.{ending} && sox '{SPEECH[-1]}' -b 24 one.{ending}")
    for source in [f"two.{ending}", Path(f"two.{ending}").read_bytes()]:
        samples, rate = speechfeat.load(source)
        assert rate == 22050 and same(samples, (STEREO / 32768).astype(np.float32))
    samples, rate = speechfeat.load(Path(f"one.{ending}"))
    assert rate == 16000 and same(samples, (SAMPLES / 32768).astype(np.float32))


def test_a_padded_batch_is_cut_to_its_lengths():
    front, counts, keys = Pipeline(AUGMENT), [9000, 100, 16000], ["a", "b", "c"]
    padded = np.stack([SAMPLES[:16000]] * 3)
    got, lengths = front.batch(padded, 16000, lengths=counts, keys=keys, epoch=2, pad_value=-5)
    assert lengths.dtype == np.int64 and got.shape == (3, lengths.max(), 40) and lengths[1] == 0
    for rows, length, count, key in zip(got, lengths, counts, keys, strict=True):
        assert np.array_equal(rows[:length], front(SAMPLES[:count], 16000, key=key, epoch=2))
        assert (rows[length:] == -5).all()


def test_a_padded_batch_may_have_torchaudios_layout():
    front, padded = Pipeline("volume-augment probability=0"), np.stack([SAMPLES[None, :800]] * 2)
    got, lengths = front.batch(padded, 16000, lengths=[800, 50])
    assert got.shape == (2, 800) and lengths.tolist() == [800, 50]
    assert front.batch([padded[0], padded[0, :, :50]], 16000)[1].tolist() == [800, 50]


def test_other_projects_elements_may_hold_samples_back():
    line = "audioconvert ! audiowsinclimit cutoff=3000 ! fbank dither=0"
    (expected,) = features(f"filesrc location={SPEECH[-1]} ! wavparse ! {line}").values()
    assert same(Pipeline(line)(SAMPLES, 16000), expected)
    assert same(
        Pipeline("flacenc ! flacparse ! flacdec")(SPEECH[-1]), speechfeat.load(SPEECH[-1])[0]
    )


def test_a_loader_does_not_mix_up_what_is_held_back(data):
    with pytest.raises(speechfeat.Error):
        list(speechfeat.Loader(data, "audioconvert ! audiowsinclimit cutoff=3000 ! fbank"))


def test_a_line_may_begin_and_end_with_caps():
    front = Pipeline("audio/x-raw,channels=1 ! audioresample ! audio/x-raw,rate=8000")
    assert len(front(SAMPLES, 16000)) == len(SAMPLES) // 2


def test_without_a_key_every_call_draws_afresh():
    front = Pipeline("fbank")
    draws = [front(SAMPLES, 16000) for _ in range(3)]
    draws += [*front.batch([SAMPLES] * 3, 16000)[0], copy.deepcopy(front)(SAMPLES, 16000)]
    assert len({draw.tobytes() for draw in draws}) == 7
    assert same(speechfeat.fbank(SAMPLES), speechfeat.fbank(SAMPLES))


@pytest.mark.parametrize("method", ["fork", "spawn", "forkserver"])
def test_copies_in_other_processes_draw_differently_but_for_a_key(method):
    output = run_script(f"""
        import multiprocessing, speechfeat
        front, path = speechfeat.Pipeline({AUGMENT!r}), {str(SPEECH[0])!r}
        for names in [{{}}, {{"key": "a"}}]:
            draws = [front(path, **names)]
            for _ in range(2):
                with multiprocessing.get_context({method!r}).Pool(1) as pool:
                    draws.append(pool.apply(front, [path], names))
            print(len({{draw.tobytes() for draw in draws}}))
    """)
    assert output.split() == ["3", "1"]


def test_a_pickle_keeps_the_properties_and_the_seed(data):
    launch("corpussrc location=data ! fbank ! cmvn write-stats=stats ! fakesink")
    stats = Path("stats").rename("a b!'\".stats")
    front = Pipeline("fbank ! cmvn", properties={"cmvn": {"stats": stats}}, seed=9)
    expected = front(SAMPLES, 16000, key="a", speaker="cards")
    assert same(
        pickle.loads(pickle.dumps(front))(SAMPLES, 16000, key="a", speaker="cards"), expected
    )
    other = Pipeline("fbank ! cmvn", properties={"cmvn": {"stats": stats}})
    assert not same(other(SAMPLES, 16000, key="a", speaker="cards"), expected)


@pytest.mark.parametrize("line", [AUGMENT, f"audioresample ! {AUGMENT}"])
def test_many_threads_share_one(line):
    front = Pipeline(line)

    def call(number):
        return front(SAMPLES[: 8000 + 100 * number], 16000, key=str(number))

    with ThreadPoolExecutor(8) as pool:
        for number, got in enumerate(pool.map(call, range(64))):
            assert same(got, call(number))


def test_a_call_releases_the_interpreter_lock():
    """The call cannot return until this thread has written its input."""
    shell("mkfifo audio.wav")
    front, results = Pipeline(AUGMENT), []
    caller = threading.Thread(target=lambda: results.append(front("audio.wav", key="a")))
    caller.start()
    time.sleep(0.1)
    Path("audio.wav").write_bytes(SPEECH[0].read_bytes())
    caller.join()
    assert same(results[0], front(SPEECH[0], key="a"))


def test_torch_is_not_imported():
    Path("torch.py").write_text("raise SystemExit('torch was imported')")
    run_script(f"import speechfeat; speechfeat.Pipeline().batch([{str(SPEECH[0])!r}])")


@pytest.mark.parametrize(
    ("line", "pattern"),
    [
        ("fbank ! cmvn", "cmvn mode=speaker depends on other utterances.*stats"),
        ("fbank ! cmvn mode=global", "cmvn mode=global depends on other utterances.*stats"),
        ("fbank num-mel-bin=80", "num-mel-bin.*num-mel-bins"),
        ("fbank num_mel_bin=80", "num-mel-bins"),
        ("fbank sample_rate=8000", "did you mean 'sample-frequency'"),
        ("fbank hop_length=160", "did you mean 'frame-shift' .*milliseconds"),
        ("fbank nope=1", "has no option 'nope'$"),
        ("fbank window-type=haming", "haming.*hamming"),
        ("fbank num-mel-bins=0", "num-mel-bins"),
        ("spec-agment", "spec-agment.*spec-augment"),
        ("deltas ! fbank", "fbank.*audio"),
        ("fbank ! arkwriter location=a.ark", "arkwriter"),
        ("fbank ! cmvn mode=utterance write-stats=a", "write-stats"),
        ("speed-augment expand=true ! fbank", "expand"),
    ],
)
def test_a_line_that_cannot_be_called_is_refused_at_once(line, pattern):
    with pytest.raises(speechfeat.Error, match=pattern):
        Pipeline(line)
    assert not list(Path().iterdir())


def test_properties_are_checked():
    with pytest.raises(speechfeat.Error, match="num-mel-bins"):
        Pipeline("fbank", properties={"fbank": {"num_mels_bins": 80}})
    with pytest.raises(speechfeat.Error, match=r"fbnk.*'fbank'"):
        Pipeline("fbank", properties={"fbnk": {"dither": 0}})


@pytest.mark.parametrize(
    ("arguments", "kind", "pattern"),
    [
        ([SAMPLES], TypeError, "sample_rate=16000"),
        ([SAMPLES, 0], ValueError, "sample_rate"),
        ([SAMPLES, 8000], speechfeat.Error, "8000 Hz.*allow-upsample"),
        ([SAMPLES.astype(np.uint8), 16000], TypeError, "uint8"),
        ([np.zeros((2, 2, 400)), 16000], ValueError, r"\[2, 2, 400\]"),
        ([b"These are only words."], speechfeat.Error, "audio"),
        ([b""], speechfeat.Error, "empty"),
        ([SAMPLES.tobytes(), 16000], speechfeat.Error, "audio"),
        (["nonesuch.wav"], speechfeat.Error, "nonesuch.wav.*No such file"),
        (["touch made |"], speechfeat.Error, "No such file"),
        (["."], speechfeat.Error, "directory"),
    ],
)
def test_bad_input_names_its_cause(arguments, kind, pattern):
    front = Pipeline(AUGMENT)
    with pytest.raises(kind, match=pattern):
        front(*arguments)
    with pytest.raises(kind, match=pattern):
        front.batch([SPEECH[0], arguments[0]], *arguments[1:])
    assert len(front(SPEECH[0])) and not list(Path().iterdir())


def test_bad_batches_name_their_cause():
    front, padded = Pipeline(), np.zeros((2, 800), np.float32)
    for items, options, pattern in [
        ([], {}, "at least one"),
        (padded, {"lengths": [800]}, "2 items, but 1 lengths"),
        (padded, {"lengths": [800, 801]}, "801"),
        (padded, {"keys": ["a"]}, "2 items, but 1 keys"),
        (padded[0], {}, r"\[B, T\]"),
    ]:
        with pytest.raises(ValueError, match=pattern):
            front.batch(items, 16000, **options)


def test_damaged_samples_are_a_warning():
    samples = (SAMPLES / 32768).astype(np.float32)
    samples[5000] = np.nan
    with pytest.warns(speechfeat.DataWarning, match="NaN"):
        assert np.isfinite(Pipeline(AUGMENT)(samples, 16000)).all()
