import os
import sys

import pytest
from support import BUILD, ROOT, SPEECH, read_wav, write_wav

sys.path.insert(0, str(ROOT / "gst" / "python"))
os.environ.update(SPEECHFEAT_BUILD=str(BUILD), CUDA_VISIBLE_DEVICES="")


@pytest.fixture(autouse=True)
def speech(_work_in_a_new_directory):
    """Four seconds of real speech, which are also in a.wav."""
    samples = read_wav(SPEECH[-3])[:63400]
    assert len(samples) == 63400
    write_wav("a.wav", samples)
    return samples
