"""Finds the folder with the library. pip puts the modules and the programs there too.

A wheel that pip has built from source uses the system's GStreamer. The one from .ci/make-wheel is
bundled: it carries its own, with other names for all its libraries and their symbols.
"""

import os
import sys
from functools import cache
from pathlib import Path

WHEEL_FOLDER = ".speechfeat.mesonpy.libs"
SONAME = "libspeechfeat.so.0"
BUNDLED_SONAME = "libspeechfeat-wheel.so.0"
BUNDLED_SYMBOL_PREFIX = "speechfeat_wheel_"


def library_folder() -> Path | None:
    """None leaves it to the system to find the library."""
    places = [Path(__file__).parent.parent / WHEEL_FOLDER]
    if build := os.environ.get("SPEECHFEAT_BUILD"):
        places.append(Path(build, "gst"))
    # Some systems keep a wheel's libraries in lib64, apart from its Python.
    places += [Path(entry, WHEEL_FOLDER) for entry in sys.path if Path(entry).is_absolute()]
    for place in places:
        if (place / SONAME).exists() or (place / BUNDLED_SONAME).exists():
            return place
    return None


@cache
def bundled_library() -> Path | None:
    folder = library_folder()
    if folder and (folder / BUNDLED_SONAME).exists():
        return folder / BUNDLED_SONAME
    return None
