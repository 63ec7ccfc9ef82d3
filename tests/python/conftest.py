import os
import sys

import pytest
from support import BUILD, ROOT, STANDIN, make_data

# The package comes from the checkout, here and in child processes, and its GPUs are stand-ins.
PACKAGE = str(ROOT / "gst" / "python")
sys.path.insert(0, PACKAGE)
os.environ.setdefault("SPEECHFEAT_CUDA_MODULE", str(STANDIN))
os.environ.update(
    PYTHONPATH=PACKAGE,
    SPEECHFEAT_BUILD=str(BUILD),
    SPEECHFEAT_STANDIN_CARDS="1024,1024",
    CUDA_VISIBLE_DEVICES="0,1",
    GST_REGISTRY=str(BUILD / "tests" / "registry.bin"),
    GST_PLUGIN_PATH=str(BUILD / "gst"),
    G_DEBUG="fatal-criticals",
)


@pytest.fixture
def corpus():
    """Sixty cuts of real speech by three speakers, of 0.3 to 3 s, with transcripts."""
    from loading import make_cuts

    utterances = make_cuts(60)
    directory = make_data("corpus", utterances)
    (directory / "text").write_text(
        "".join(f"{key} said {key}\n" for key, _, _ in utterances[::-1])
    )
    return directory
