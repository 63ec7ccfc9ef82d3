"""arkwriter vectors=true writes Kaldi's float vectors."""

from pathlib import Path

import numpy as np
import pytest
from support import SPEECH, as_vectors, launch, needs_kaldi, refuse, shell, write_ark

COLUMNS = {"a": np.array([[0], [1], [-2.5]]), "b": np.array([[1e-7], [1 / 3]])}
TEXT = b"a  [ 0 1 -2.5 ]\nb  [ 1e-07 0.3333333 ]\n"
COPY = "arkreader location=in.ark ! arkwriter vectors=true location=out.ark"


def test_both_forms():
    write_ark("in.ark", COLUMNS)
    launch(COPY)
    assert Path("out.ark").read_bytes() == as_vectors(COLUMNS)
    launch(f"{COPY} text=true")
    assert Path("out.ark").read_bytes() == TEXT


@needs_kaldi
@pytest.mark.parametrize(("option", "form"), [("", "ark"), ("text=true", "ark,t")])
def test_a_stream_has_the_bytes_of_copy_vector(option, form):
    line = f"filesrc location={SPEECH[0]} ! wavparse ! mfcc num-ceps=1 ! arkwriter vectors=true"
    launch(f"{line} location=a.ark scp=a.scp")
    launch(f"{line} location=b.ark {option}")
    assert Path("b.ark").read_bytes() == shell(f"copy-vector scp:a.scp {form}:-")


@pytest.mark.parametrize("option", ["", "text=true"])
def test_another_width_is_refused_even_where_faults_are_skipped(option):
    write_ark("in.ark", COLUMNS | {"c": np.ones((2, 3))})
    refuse(f"{COPY.replace(' !', ' on-error=skip !')} {option}", "one column, but these have 3")
    refuse(f"{COPY} compress=true", "exclude each other")
    assert not Path("out.ark").exists()


@pytest.mark.parametrize(
    ("cut", "kept"),
    [
        (as_vectors(COLUMNS)[:-2], as_vectors(COLUMNS | {"b": COLUMNS["b"][:1]})),
        (TEXT[:-6], b"a  [ 0 1 -2.5 ]\nb  [ 1e-07 ]\n"),
        (TEXT, TEXT),
    ],
)
def test_a_killed_capture_keeps_its_whole_values(cut, kept):
    write_ark("in.ark", COLUMNS)
    Path("out.ark.partial").write_bytes(cut)
    Path("out.ark.journal").write_text("speechfeat-journal\t1\tlive\n")
    launch(COPY)
    assert Path("out.ark.recovered").read_bytes() == kept
