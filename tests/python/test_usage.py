"""Calls that work but mislead get a warning, and a type checker sees a wrong option."""

import pickle
import re
import shutil
import subprocess
import warnings
from pathlib import Path

import numpy as np
import pytest
import speechfeat
from loading import run_script
from speechfeat import Corpus, DataWarning, Error, Extractor, Loader, UsageWarning
from support import BUILD, ROOT, SPEECH, needs, read_wav, write_ark

SAMPLES = read_wav(SPEECH[0])


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: speechfeat.fbank(SAMPLES, sample_frequency=8000), "taken to be 16000 Hz"),
        (lambda: Extractor("mfcc", sample_frequency=8000), "taken to be 16000 Hz"),
        (lambda: speechfeat.fbank(SAMPLES, device=1), "device=1 is ignored"),
        (lambda: Loader(Corpus([{"audio": SPEECH[0]}]), device="cuda"), "device='cuda' is ignored"),
        (lambda: Loader(Corpus([{"audio": SPEECH[0]}]), device=1), "device=1 is ignored"),
        (lambda: speechfeat.tempo(SAMPLES), "the same factor at every call"),
        (lambda: speechfeat.tempo(SAMPLES, epoch=1), "the same factor at every call"),
    ],
)
def test_a_misleading_call(call, message):
    with pytest.warns(UsageWarning, match=message) as caught:
        call()
    assert [warning.filename for warning in caught if warning.category is UsageWarning] == [
        __file__
    ]


def test_plain_calls_get_no_warning():
    with warnings.catch_warnings():
        warnings.simplefilter("error")
        speechfeat.fbank(SAMPLES, 16000, sample_frequency=8000)
        speechfeat.fbank(SAMPLES, 22050, sample_frequency=22050)
        speechfeat.tempo(SAMPLES, factor=1.1)
        speechfeat.tempo(SAMPLES, key="a")


def test_a_shift_that_is_truncated_by_rounding():
    options = {"sample_rate": 22050, "sample_frequency": 22050, "snip_edges": False}
    silence = np.zeros(299 * 300, np.int16)
    with pytest.warns(DataWarning, match="truncated to 299 samples") as caught:
        assert len(speechfeat.fbank(silence, frame_shift=300 * 1000 / 22050, **options)) == 300
    advised = float(re.search(r"for 300, set frame-shift=(\S+)", str(caught[0].message))[1])
    assert len(speechfeat.fbank(silence, frame_shift=advised, **options)) == 299


def test_an_extractor_can_be_pickled_between_utterances():
    extractor = Extractor("fbank", 22050, key="a", num_mel_bins=30)
    copy = pickle.loads(pickle.dumps(extractor))
    np.testing.assert_array_equal(copy.push(SAMPLES), extractor.push(SAMPLES))
    with pytest.raises(TypeError, match="within an utterance"):
        pickle.dumps(extractor)


def test_an_extractor_heeds_caps():
    line = "audio/x-raw,rate=16000,channels=1 ! fbank"
    np.testing.assert_array_equal(Extractor(line).push(SAMPLES), Extractor().push(SAMPLES))
    with pytest.raises(Error, match=r"asks for .*16000.* but has .*22050"):
        Extractor(line, 22050).push(SAMPLES)


def test_a_matrix_without_a_key():
    write_ark("a.ark", {"a": np.ones((2, 3))})
    for data in (Path("a.ark").read_bytes()[2:], b" [\n 1 2\n 3 4 ]\n"):
        Path("bare").write_bytes(data)
        with pytest.raises(Error, match="one matrix without a key"):
            speechfeat.read_ark("bare")


def test_torch_is_imported_only_for_speechfeat_torch(data):
    Path("torch.py").write_text("raise SystemExit(print('imported'))")
    code = """
        import speechfeat
        from speechfeat import *
        print(len(list(Loader(Corpus("data")))))
        speechfeat.torch
    """
    assert run_script(code) == "1\nimported\n"


@needs("mypy")
def test_mypy_knows_the_options():
    right = [
        "speechfeat.fbank([0], num_mel_bins=80, preset='icefall', dither=0, config=Path())",
        "speechfeat.tempo([0], factors=[0.9, 1.1])",
        "speechfeat.Extractor('mfcc', num_ceps=20, preset='hires')",
        "[batch.features[0] for batch in speechfeat.Loader('a', max_duration=20)]",
        "[batch.speakers[0].upper() for batch in speechfeat.Loader(speechfeat.Corpus('a'))]",
    ]
    wrong = [
        "speechfeat.fbank([0], n_mels=80)",
        "speechfeat.fbank([0], num_ceps=13)",
        "speechfeat.mfcc([0], preset='icefall')",
        "speechfeat.fbank([0], dither='none')",
        "speechfeat.Corpus('a', format='csv')",
        "speechfeat.Loader('a', max_duraton=20)",
        "[batch.speaker for batch in speechfeat.Loader('a')]",
        "speechfeat.torch.Loader('a', batch_size=8)",
    ]
    lines = ["from pathlib import Path", "import speechfeat", *right, *wrong]
    Path("use.py").write_text("\n".join(lines))
    shutil.copy(ROOT / "pyproject.toml", ".")
    # Reading torch, where it is installed, would take a minute.
    with Path("pyproject.toml").open("a") as settings:
        settings.write('follow_imports = "skip"\n')
    command = ["mypy", f"--cache-dir={BUILD / 'tests/mypy'}", "use.py"]
    output = subprocess.run(command, capture_output=True, text=True, check=False).stdout
    refused = re.findall(r"^use\.py:(\d+): error", output, re.MULTILINE)
    assert [lines[int(number) - 1] for number in refused] == wrong, output
