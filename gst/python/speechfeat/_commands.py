"""The commands that pip installs. Each replaces Python with the program itself, so that signals and
the exit status are that program's own."""

import os
import signal
import sys
from pathlib import Path
from typing import NoReturn

from ._installation import bundled_library, library_folder


def _fail(reason: str) -> NoReturn:
    sys.exit(f"{Path(sys.argv[0]).name}: {reason}")


def _folder() -> Path:
    folder = library_folder()
    if not folder:
        _fail("the programs of the package are missing; install speechfeat again")
    return folder.absolute()


def _gstreamer_program(name: str) -> str:
    return str(_folder() / name) if bundled_library() else name


def _become(*command: str | Path) -> NoReturn:
    if os.pathsep in str(_folder()):
        _fail(f"GStreamer finds no plugins below a path with a colon; move '{_folder()}'")
    # The bundled GStreamer knows where the plugin is, and the system's must not find that one.
    if not bundled_library():
        variable = "GST_PLUGIN_PATH"
        if "GST_PLUGIN_PATH_1_0" in os.environ:  # which then hides the other
            variable = "GST_PLUGIN_PATH_1_0"
        folders = [str(_folder() / "gstreamer-1.0"), os.environ.get(variable)]
        os.environ[variable] = os.pathsep.join(filter(None, folders))
    # Python ignores these two, and the program would inherit that.
    for number in signal.SIGPIPE, signal.SIGXFSZ:
        signal.signal(number, signal.SIG_DFL)
    try:
        os.execvp(command[0], (*command, *sys.argv[1:]))
    except OSError as error:
        remedy = "speechfeat again"
        if command[0] in ("gst-launch-1.0", "gst-inspect-1.0"):
            remedy = "GStreamer's tools (gstreamer1.0-tools on Debian)"
        _fail(f"cannot run {command[0]}: {error.strerror}; install {remedy}")


def _refuse_other_plugins() -> None:
    """They would bring the system's GStreamer into the process, which then crashes."""
    for argument in sys.argv[1:]:
        if bundled_library() and argument.startswith(("--gst-plugin-path", "--gst-plugin-load")):
            _fail(
                f"{argument}: the wheel's GStreamer can load only its own plugins; for others, "
                "install speechfeat from source, as docs/install.md says"
            )


def launch() -> NoReturn:
    """The program keeps its name, by which gst/base/launcher.c knows it."""
    _refuse_other_plugins()
    _become(_gstreamer_program("gst-launch-1.0"))


def inspect() -> NoReturn:
    _refuse_other_plugins()
    _become(_gstreamer_program("gst-inspect-1.0"))


def info() -> NoReturn:
    _become(_folder() / "speechfeat-info")


def merge() -> NoReturn:
    _become(_folder() / "speechfeat-merge")


def cluster() -> NoReturn:
    os.environ.setdefault("SPEECHFEAT_LAUNCH", _gstreamer_program("gst-launch-1.0"))
    os.environ.setdefault("SPEECHFEAT_MERGE", str(_folder() / "speechfeat-merge"))
    _become(sys.executable, "-B", _folder() / "sharding")


def recipe() -> NoReturn:
    """A link to this command whose name ends in .sh stands for the script of that name."""
    os.environ.setdefault("SPEECHFEAT_LAUNCH", _gstreamer_program("gst-launch-1.0"))
    os.environ.setdefault("SPEECHFEAT_PYTHON", sys.executable)
    name = Path(sys.argv[0]).name
    _become("bash", _folder() / "recipe/launcher", *([name] if name.endswith(".sh") else []))
