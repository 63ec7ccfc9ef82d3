import pytest
from support import SPEECH, make_data


@pytest.fixture(autouse=True)
def _work_in_a_new_directory(tmp_path, tmp_path_factory, monkeypatch):
    assert SPEECH, "the tests need real speech: install pocketsphinx-testdata"
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("SPEECHFEAT_CACHE", str(tmp_path_factory.mktemp("cache")))


@pytest.fixture
def data():
    """A data directory called `data`, with ten recordings of two speakers."""
    return make_data("data")
