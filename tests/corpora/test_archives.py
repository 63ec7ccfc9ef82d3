"""Archives in both directions, against Kaldi, kaldiio and numpy."""

import json
import os
import shlex
import struct
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from support import (
    BUILD,
    LEVELS,
    ROOT,
    assert_same,
    command,
    environment,
    features,
    launch,
    needs_kaldi,
    only,
    read_ark,
    reasons_in,
    refuse,
    shell,
    write_ark,
)

RANDOM = np.random.default_rng(0)
SHAPES = [(1, 1), (1, 40), (2, 3), (3, 17), (4, 1), (5, 16), (8, 33), (9, 7), (63, 80), (1031, 5)]
AWKWARD = {
    **{f"normal-{r}x{c}": RANDOM.normal(3, 9, (r, c)) for r, c in SHAPES},
    "zeros": np.zeros((12, 3)),
    "constant": np.full((20, 4), -15.942385),
    "constant-columns": np.tile([0.0, 1, -7.5, 300], (30, 1)),
    "ties": RANDOM.integers(0, 3, (50, 9)),
    "bytes": RANDOM.integers(-9, 270, (40, 20)),
    "unit": RANDOM.uniform(0, 1, (40, 20)),
    "ramp": np.arange(600).reshape(200, 3)[::-1],
    "outlier": np.vstack([RANDOM.normal(0, 1e-3, (99, 4)), [1e4] * 4]),
    "offset": 1e4 + RANDOM.normal(0, 1, (33, 18)),
    "wide-range": RANDOM.normal(0, 1, (64, 16)) * 10.0 ** RANDOM.integers(-30, 30, (64, 16)),
    "edges": np.array([[-0.0, 1e-4, 9.9999999e-5, 999999.96, 1e6, 9999999.6, 0.5, 1e-42]]),
}
SMALL = {
    key: RANDOM.normal(0, 1, (n, 4)).astype("f4") for key, n in (("a", 9), ("b", 3), ("c", 20))
}


def gst(line):
    """A launch line as part of a shell pipe."""
    env = environment()
    changed = [f"{name}={value}" for name, value in env.items() if os.environ.get(name) != value]
    return shlex.join(["env", *changed, *command(f"-q {line}")])


@needs_kaldi
@pytest.mark.parametrize("method", range(1, 8))
def test_compression_is_kaldis_both_ways(method):
    write_ark("in.ark", AWKWARD)
    shell(f"copy-feats --compress --compression-method={method} ark:in.ark ark,scp:k.ark,k.scp")
    launch(
        "arkreader location=in.ark ! arkwriter location=o.ark scp=o.scp compress=true "
        f"compression-method={method}"
    )
    assert Path("o.scp").read_text() == Path("k.scp").read_text().replace("k.ark", "o.ark")
    assert Path("o.ark").read_bytes() == Path("k.ark").read_bytes()
    assert_same(features("arkreader location=k.scp"), read_ark(shell("copy-feats ark:k.ark ark:-")))


@needs_kaldi
def test_compression_is_kaldis_at_every_vector_level():
    shapes = [(70_000, 2), (32, 16), (33, 31), (500, 47), *((rows, 20) for rows in range(1, 10))]
    write_ark("in.ark", AWKWARD | {f"{r}x{c}": RANDOM.gamma(2, 3, (r, c)) for r, c in shapes})
    expected = shell("copy-feats --compress --compression-method=2 ark:in.ark ark:-")
    for level in LEVELS:
        writer = "arkwriter location=o.ark compress=true compression-method=2"
        launch(f"arkreader location=in.ark ! {writer}", {"SPEECHFEAT_CPU": level})
        assert Path("o.ark").read_bytes() == expected, level


@needs_kaldi
@pytest.mark.parametrize(
    ("ours", "theirs"), [("", "ark:-"), ("text=true", "ark,t:-"), ("compress=true", "ark:-")]
)
def test_real_features_are_stored_as_kaldi_stores_them(data, ours, theirs):
    chain = "corpussrc location=data ! fbank num-mel-bins=80 ! deltas"
    features(chain)
    launch(f"{chain} ! arkwriter location=o.ark {ours}")
    kaldi = shell(f"copy-feats --compress={'compress' in ours} ark:out.ark {theirs}")
    assert Path("o.ark").read_bytes() == kaldi


@needs_kaldi
def test_text_is_kaldis_both_ways():
    bits = RANDOM.integers(0, 2**32, (500, 40), np.uint32).view("f4")
    write_ark("in.ark", AWKWARD | {"bits": np.where(np.abs(bits) < 1e38, bits, 1)})
    shell("copy-feats ark:in.ark ark,t:k.ark")
    launch("arkreader location=in.ark ! arkwriter location=o.ark text=true")
    assert Path("o.ark").read_bytes() == Path("k.ark").read_bytes()
    assert_same(features("arkreader location=k.ark"), read_ark(shell("copy-feats ark:k.ark ark:-")))


def test_what_cannot_be_compressed_follows_on_error():
    write_ark("in.ark", {"nan": np.array([[1, np.nan]]), "good": np.ones((2, 2))})
    line = "arkreader location=in.ark {} ! arkwriter location=o.ark compress=true"
    refuse(line.format(""), "utterance nan: ")
    launch(line.format("on-error=skip"))
    assert list(features("arkreader location=o.ark")) == ["good"]


@pytest.mark.parametrize("piped", [False, True])
def test_kinds_mix_in_one_archive_and_empty_ones_are_left_out(piped):
    Path("in").write_bytes(
        b"double \0BDM "
        + struct.pack("<bibi2d", 4, 1, 4, 2, 0.1, -2)
        + b"empty-cm \0BCM "
        + bytes(20)
        + b"text  [\r\n  1 2.5 \r\n  3 -4e2 ]\r\n\nempty-text  [ ]\nrows [ 1 2 ; 3 4]\n"
        + b"cm3 \0BCM3 "
        + struct.pack("<ffii2B", 0, 255, 1, 2, 7, 200)
    )
    options = {"input": Path("in").read_bytes().decode("latin-1")} if piped else {}
    line = f"arkreader location={'-' if piped else 'in'} ! arkwriter location=o.ark manifest=m"
    subprocess.run(command(line), env=environment(), encoding="latin-1", check=True, **options)
    expected = {"double": [[0.1, -2]], "text": [[1, 2.5], [3, -400]], "rows": [[1, 2], [3, 4]]}
    expected["cm3"] = [[7, 200]]
    assert_same(read_ark("o.ark"), {key: np.float32(rows) for key, rows in expected.items()})
    assert list(reasons_in("m")) == ["empty-cm", "empty-text"]


@pytest.mark.parametrize("newline", [b"\r", b"\r\n"])
def test_rows_of_text_end_at_any_newline(newline):
    Path("in.ark").write_bytes(b"a [\n 1 2\n 3 4 ]\n".replace(b"\n", newline))
    assert features("arkreader location=in.ark")["a"].tolist() == [[1, 2], [3, 4]]


@needs_kaldi
@pytest.mark.parametrize("form", ["ark,scp", "ark,t,scp", "--compress ark,scp"])
def test_ranges_and_other_locations_are_kaldis(form):
    write_ark("in.ark", SMALL)
    shell(f"copy-feats {form.replace('ark', 'ark:in.ark ark')}:k.ark,k.scp")
    place = Path("k.scp").read_text().split()[-1]
    shell(f"copy-matrix {place} one.mat")
    places = [place + cut for cut in ("[0:0]", "[3:19]", "[17:21]", "[2:5,1:2]", "[:,3:3]")]
    places += ["one.mat", "one.mat[1:2]", "cat one.mat |"]
    Path("cuts").write_text("".join(f"u{i} {place}\n" for i, place in enumerate(places)))
    expected = read_ark(shell("copy-feats scp:cuts ark:-"))
    assert len(expected) == len(places)
    assert_same(features("arkreader location=cuts allow-commands=true"), expected)
    refuse("arkreader location=scp:cuts ! fakesink", "cuts:8: .*allow-commands=true")


@pytest.mark.parametrize("cut", ["[0:12]", "[9:9]", "[5]", "[,1:3]", "[3:2]", "[0:1,0:4]", "[]"])
def test_a_wrong_range_is_refused(cut):
    write_ark("in.ark", SMALL)
    Path("in.scp").write_text(f"a in.ark:2{cut}\n")
    refuse("arkreader location=in.scp ! fakesink", "in.scp:1: .*within 9 rows and 4 columns")


def test_an_error_at_once_never_leaves_the_launcher_waiting():
    Path("in.scp").write_text("a absent.ark:2\n")
    for _ in range(40):
        refuse("arkreader location=in.scp ! fakesink", "cannot open 'absent.ark'")


def test_offsets_past_4_gb():
    rows = 5 << 26
    with Path("big.ark").open("wb") as file:
        file.write(b"huge \0BFM " + struct.pack("<bibi", 4, rows, 4, 4))
        start = file.seek(rows * 16, os.SEEK_CUR)
        file.write(Path(write_ark("in.ark", SMALL)).read_bytes())
    Path("big.scp").write_text(f"a big.ark:{start + 2}\n")
    assert_same(features("arkreader location=big.scp"), {"a": SMALL["a"]})
    assert_same(features(f"arkreader location=big.ark {only('a', 'b', 'c')}"), SMALL)


@needs_kaldi
def test_kaldi_pipes_on_both_sides(data):
    features("corpussrc location=data ! mfcc")
    ours = gst("arkreader location=ark:- utt2spk=data/utt2spk ! cmvn ! arkwriter location=-")
    got = shell(f"copy-feats --compress ark:out.ark ark:- | {ours} | add-deltas ark:- ark:-")
    expected = shell(
        "copy-feats --compress ark:out.ark ark:c.ark && "
        "compute-cmvn-stats --spk2utt=ark:data/spk2utt ark:c.ark ark:stats && "
        "apply-cmvn --utt2spk=ark:data/utt2spk ark:stats ark:c.ark ark:- | add-deltas ark:- ark:-"
    )
    assert_same(read_ark(got), read_ark(expected), 5e-5)


def test_stored_features_become_npy_files():
    write_ark("in.ark", SMALL)
    launch("arkreader location=in.ark ! deltas ! cmvn ! npywriter location=npy")
    for key, matrix in SMALL.items():
        got = np.load(f"npy/{key}.npy")
        assert got.shape == (len(matrix), 12)
        np.testing.assert_allclose(got[:, :4], matrix - matrix.mean(0), rtol=0, atol=1e-6)


def test_an_scp_on_standard_input():
    write_ark("in.ark", SMALL)
    launch("arkreader location=scp:- ! arkwriter location=o.ark", input="a in.ark:2\n")
    assert_same(read_ark("o.ark"), {"a": SMALL["a"]})


@pytest.mark.parametrize("location", ["in.ark", "-"])
@pytest.mark.parametrize(
    ("tail", "message"),
    [
        (b"d \0BFM " + struct.pack("<bibi", 4, 2**31 - 1, 4, 65536), "d: .*cut short"),
        (b"d \0BCM " + struct.pack("<ffii", 0, 1, 2**31 - 1, 65536), "d: .*cut short"),
        (b"d \0BFM " + struct.pack("<bibi", 4, 1, 4, 65537), "the limit is 65536 columns"),
        (b"d \0BFM " + struct.pack("<bibi", 4, -1, 4, 2), "claims -1 rows"),
        (b"d \0BFV " + struct.pack("<bif", 4, 2**31 - 1, 0), "d: .*cut short"),
        (b"d \0BDV " + struct.pack("<bi", 4, -1), "claims -1 rows"),
        (b"d \0B" + struct.pack("<bibi", 4, 1, 4, 7), "not a matrix or a vector of floats"),
        (b"d [" + b" 1" * 65537 + b"\n 1 ]\n", "the limit is 65536 columns"),
        (b"d [ 1 2\n 3 ]\n", "rows of 2 and of 1 values"),
        (b"d [ 1,5 ]\n", "'1,5' in a text matrix is not a number"),
        (b"d [ 1 2", "cut short"),
        (b"k" * 1025 + b" [ 1 ]\n", "1024 bytes"),
        (b"half-a-key", "cut short"),
    ],
    ids=range(13),
)
def test_damage_is_an_error_or_is_listed(location, tail, message):
    Path("in.ark").write_bytes(Path(write_ark("in.ark", SMALL)).read_bytes() + tail)
    line = f"arkreader location={location} {{}} ! arkwriter location=o.ark manifest=m"
    with Path("in.ark").open("rb") as file:
        refuse(line.format(""), message, stdin=file)
        assert not Path("o.ark").exists()
        file.seek(0)
        launch(line.format("on-error=skip"), stdin=file)
    assert_same(read_ark("o.ark"), SMALL)
    assert json.loads(Path("m").read_text())["counts"] == {"total": 4, "written": 3, "skipped": 1}


@pytest.mark.parametrize(
    ("options", "text", "message"),
    [
        ("location=-", "", "holds no utterances"),
        ("location=-", "a [ 1 ]\na [ 2 ]\n", "duplicate key a"),
        ("location=in", "a [ 1 ]\na [ 2 ]\n", "duplicate key a"),
        ("location=- order=shortest", "a [ 1 ]\n", "need a file, not a pipe"),
        ("location=- utt2spk=utt2spk", "b [ 1 ]\n", "b is missing from utt2spk"),
        ("location='ark:cat in |'", "", "location cannot be a command"),
    ],
)
def test_other_wrong_input_is_refused(options, text, message):
    Path("in").write_text(text)
    Path("utt2spk").write_text("a s\n")
    refuse(f"arkreader {options} ! arkwriter location=o.ark", message, input=text)


def test_json_statistics_come_through_a_pipe():
    write_ark("in.ark", {"a": np.ones((2, 1))})
    line = (
        "arkreader location=in.ark ! cmvn mode=global stats=/dev/stdin ! arkwriter location=o.ark"
    )
    launch(line, input='\n{"mean_stat": [1],\n"var_stat": [3], "frame_num": 2}')
    assert read_ark("o.ark")["a"].tolist() == [[0.5], [0.5]]
    refuse(line, "its JSON is not text", input="{\0")


def test_statistics_files_that_were_joined_are_refused():
    write_ark("in.ark", {"a": np.ones((2, 1))})
    Path("stats").write_text('{"mean_stat": [1], "var_stat": [3], "frame_num": 2, "x": "}"}\n')
    line = "arkreader location=in.ark ! cmvn mode=global stats=stats"
    assert features(line)["a"].tolist() == [[0.5], [0.5]]
    Path("stats").write_text(Path("stats").read_text() * 2)
    refuse(f"{line} ! fakesink", "its JSON is damaged: .*trailing garbage")


@pytest.mark.parametrize(
    ("options", "tolerance"), [("", 0), ("text=true", 1e-6), ("compress=true", 0.03)]
)
def test_kaldiio_reads_ours(options, tolerance):
    kaldiio = pytest.importorskip("kaldiio")
    write_ark("in.ark", SMALL)
    launch(f"arkreader location=in.ark ! arkwriter location=o.ark scp=o.scp {options}")
    assert_same(dict(kaldiio.load_ark("o.ark")), SMALL, tolerance)
    assert_same(dict(kaldiio.load_scp("o.scp")), SMALL, tolerance)


def test_numpy_reads_ours_and_no_key_leaves_the_folder():
    matrices = dict(zip(["../up", "50%2F", "é"], SMALL.values(), strict=True))
    write_ark("in.ark", matrices)
    launch("arkreader location=in.ark ! npywriter location=npy scp=npy.scp")
    places = dict(row.split() for row in Path("npy.scp").read_bytes().decode().splitlines())
    assert list(places.values()) == ["npy/..%2Fup.npy", "npy/50%252F.npy", "npy/é.npy"]
    got = {key: np.load(place, mmap_mode="r") for key, place in places.items()}
    assert_same(got, matrices)
    assert all(matrix.dtype == np.float32 for matrix in got.values())


VECTORS = {"a": [0, 1, 1, 0], "b": [2.5], "long": [0, 1] * 40000}


def write_vectors(form):
    with Path("in.ark").open("wb") as file:
        for key, values in VECTORS.items():
            if form == "text":
                file.write(f"{key}  [ {' '.join(map(str, values))} ]\n".encode())
            else:
                file.write(f"{key} \0B{form} \4".encode() + struct.pack("<i", len(values)))
                file.write(np.array(values, "<f4" if form == "FV" else "<f8").tobytes())


@pytest.mark.parametrize("location", ["in.ark", "-"])
@pytest.mark.parametrize("form", ["FV", "DV", "text"])
def test_a_vector_is_one_column(form, location):
    write_vectors(form)
    option = "vectors=true" if form == "text" else ""
    with Path("in.ark").open("rb") as file:
        launch(f"arkreader location={location} {option} ! arkwriter location=o.ark", stdin=file)
    assert_same(read_ark("o.ark"), {key: np.c_[values] for key, values in VECTORS.items()})


def test_a_range_of_a_vector():
    write_vectors("FV")
    Path("in.scp").write_text("a in.ark:2[1:3]\n")
    assert features("arkreader location=in.scp")["a"].tolist() == [[1], [1], [0]]


def test_one_line_of_text_stays_a_row_and_a_matrix_is_no_vector():
    Path("in.ark").write_text("a [ 1 2 3 ]\nb [ 1 2 3\n 4 5 6 ]\n")
    assert features("arkreader location=in.ark")["a"].shape == (1, 3)
    refuse("arkreader location=in.ark vectors=true ! fakesink", "b: .*a matrix of 2 rows")


@pytest.mark.parametrize("form", ["FV", "DV", "text"])
def test_python_reads_vectors(form):
    write_vectors(form)
    reading = f"speechfeat.read_ark('in.ark', vectors={form == 'text'})"
    code = f"import json, speechfeat; print(json.dumps({{k: v.tolist() for k, v in {reading}}}))"
    env = environment(PYTHONPATH=ROOT / "gst" / "python", SPEECHFEAT_BUILD=BUILD)
    assert json.loads(subprocess.check_output([sys.executable, "-c", code], env=env)) == VECTORS


@pytest.fixture
def stored(data):
    """The directory has features of 20 ms, and the lists that go with them."""
    launch(
        "corpussrc location=data ! fbank frame-shift=20 ! "
        "arkwriter location=f.ark scp=data/feats.scp utt2dur=data/utt2dur"
    )
    (data / "frame_shift").write_text("0.020\n")
    return data


def test_a_data_directory_gives_speakers_times_and_text(stored):
    (stored / "text").write_text("cards-001 ten of clubs\n")
    line = "arkreader location=data ! cmvn ! identity silent=false"
    output = launch(f"-v {line} ! arkwriter location=o.ark utt2dur=dur utt2spk=spk manifest=m")
    assert "WARNING" not in output
    assert "clubs" in output
    assert Path("dur").read_text() == (stored / "utt2dur").read_text()
    assert Path("spk").read_text().split() == (stored / "utt2spk").read_text().split()
    assert json.loads(Path("m").read_text())["elements"][0]["settings"]["frame-shift"] == 20
    expected = features("corpussrc location=data ! fbank frame-shift=20 ! cmvn")
    assert_same(read_ark("o.ark"), expected)


def test_a_data_directory_may_list_more_than_has_features(stored):
    lines = (stored / "feats.scp").read_text().splitlines(keepends=True)
    (stored / "feats.scp").write_text("".join(lines[3:]))
    assert len(features("arkreader location=data ! cmvn")) == 7


def test_what_is_wrong_in_a_data_directory(stored):
    line = "arkreader location=data {} ! fakesink"
    assert "but its list states" in launch(line.format("frame-shift=10"))
    (stored / "frame_shift").write_text("0,02\n")
    refuse(line.format(""), "data/frame_shift must hold one number of seconds")
    launch(line.format("frame-shift=20"))
    (stored / "feats.scp").unlink()
    refuse(line.format("frame-shift=20"), "the folder 'data' has no feats.scp")


def test_speaker_cmvn_warns_once_of_stored_features_without_speakers(stored):
    source = "arkreader location=data/feats.scp"
    assert launch(f"{source} ! deltas ! cmvn ! fakesink").count("have no speakers") == 1
    for line in [
        f"{source} utt2spk=data/utt2spk ! cmvn",
        f"{source} ! cmvn mode=utterance",
        "corpussrc location=data/wav.scp ! fbank ! cmvn",
    ]:
        assert "WARNING" not in launch(f"{line} ! fakesink")
