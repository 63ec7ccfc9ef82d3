"""cmvn with FunASR's am.mvn."""

from pathlib import Path

import numpy as np
import pytest
from loading import mvn_text
from speechfeat import Error, Pipeline

DRAW = np.random.default_rng(0)
SHIFTS, SCALES = DRAW.uniform(-15, -8, 14).round(5), DRAW.uniform(0.1, 0.3, 14).round(7)
ROWS = DRAW.uniform(0, 25, (20, 14)).astype(np.float32)
TEXT = mvn_text(SHIFTS, SCALES)


def normalise(data, options="", name="am.mvn", rows=ROWS):
    Path(name).write_bytes(data)
    return Pipeline(f"cmvn stats={name} {options}")(rows)


def test_it_shifts_and_scales():
    expected = (ROWS + np.float32(SHIFTS)) * np.float32(SCALES)
    assert np.array_equal(normalise(TEXT.encode()), expected)
    assert np.array_equal(normalise(TEXT.encode(), "mode=global norm-vars=true"), expected)
    assert np.array_equal(normalise(TEXT.encode(), "norm-vars=false"), ROWS + np.float32(SHIFTS))
    undone = normalise(TEXT.encode(), "reverse=true", rows=expected)
    np.testing.assert_allclose(undone, ROWS, rtol=0, atol=1e-5)


@pytest.mark.parametrize("name", ["am.mvn", "cmvn.txt"])
@pytest.mark.parametrize(
    "data",
    [
        TEXT.replace("\n", "\r\n").encode("utf-8-sig"),
        TEXT.replace("\n", "\r").encode(),
        TEXT.replace(" ", "\n").encode(),
        TEXT.replace(" ", " \t").encode(),
        f"\n\n{TEXT.strip()}".encode(),
        TEXT[TEXT.index("<AddShift>") : TEXT.index("</Nnet>")].encode(),
        TEXT.replace("]\n", "]\n<!EndOfComponent>\n").encode(),
    ],
    ids=["windows", "cr", "wrapped", "tabs", "blank-lines", "bare", "component-ends"],
)
def test_as_people_save_it(name, data):
    assert np.array_equal(normalise(data, name=name), normalise(TEXT.encode()))


def test_utf_16():
    assert np.array_equal(normalise(TEXT.encode("utf-16")), normalise(TEXT.encode()))


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("", "need a value for each column, but have 0 and 0"),
        (TEXT[:-40], "cut short, within <Rescale>"),
        (TEXT[: TEXT.index("<Rescale>")], "but have 14 and 0"),
        (mvn_text(SHIFTS, SCALES[1:]), "but have 14 and 13"),
        (mvn_text(SHIFTS, 0 * SCALES), "<Rescale> must be above 0"),
        (mvn_text(SHIFTS * np.nan, SCALES), "am.mvn:5: 'nan' in <AddShift> is not a finite number"),
        (TEXT.replace("[ 0 ]", "[ -1 0 1 ]"), r"am.mvn:3: <Splice> must be \[ 0 \]"),
        (TEXT.replace("<Rescale>", "<Sigmoid>"), "am.mvn:6: .* not '<Sigmoid>'"),
        (mvn_text([*SHIFTS] * 7, [*SCALES] * 7), "98 columns, but .* 14; stack .* with splice"),
    ],
    ids=range(9),
)
def test_refusals(text, cause):
    with pytest.raises(Error, match=f"stats=am.mvn.*{cause}"):
        normalise(text.encode())
