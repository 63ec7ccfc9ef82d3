"""Usage: bundle.py UNPACKED-WHEEL WORK-FOLDER SUFFIX

Copies into a wheel the libraries that it needs, with GStreamer's two programs and a few plugins.

Another GLib, GStreamer or FFmpeg may be in the same process, even with global symbols, as PyGObject
loads them. So each library gets SUFFIX in its name, and each of its symbols a prefix: neither copy
can then be taken for the other.
"""

import re
import subprocess
import sys
from pathlib import Path
from shutil import copy

from licences import write_licences

PROGRAMS = ("gst-launch-1.0", "gst-inspect-1.0")
PLUGINS = (
    *("coreelements", "app"),
    *("audioconvert", "audioresample", "audiotestsrc", "rawparse", "volume"),
)
# Every Linux has these, and a process can hold only one of each.
SYSTEM = {"ld-linux-x86-64", "libc", "libdl", "libgcc_s", "libm", "libpthread", "librt"}
# speechfeat/_native.py knows this too.
SYMBOL_PREFIX = "speechfeat_wheel_"
LINKER_SYMBOLS = {"_init", "_fini", "_edata", "_end", "__bss_start"}
SETTINGS = "libgstsettings.so"


def run(*command: str | Path) -> str:
    return subprocess.run(command, check=True, stdout=subprocess.PIPE, text=True).stdout


def is_binary(path: Path) -> bool:
    return path.is_file() and path.read_bytes().startswith(b"\x7fELF")


def needed_by(binary: Path) -> list[str]:
    names = run("patchelf", "--print-needed", binary).split()
    return [name for name in names if name.split(".")[0] not in SYSTEM]


def symbols_of(*libraries: Path) -> set[str]:
    """What they export. Those of the kind A only name a version."""
    listing = run("nm", "--dynamic", "--defined-only", *libraries)
    return set(re.findall(r"^[0-9a-f]{16} [^A] ([^@\n]+)", listing, re.MULTILINE)) - LINKER_SYMBOLS


def copy_libraries(binaries: list[Path], folder: Path, places: list[Path]) -> dict[Path, Path]:
    """Copies what they need, and what that needs. Returns each copy with its original."""
    copies = {}
    waiting = list(binaries)
    while waiting:
        binary = waiting.pop()
        for name in needed_by(binary):
            if (folder / name).exists():
                continue
            found = [place / name for place in places if (place / name).exists()]
            if not found:
                sys.exit(f"{binary.name} needs {name}, which is in none of the wheel's sources")
            copies[folder / name] = found[0]
            waiting.append(Path(copy(found[0], folder)))
    return copies


def write_symbols(path: Path, renamed: dict[str, str]) -> None:
    path.write_text("".join(f"{old} {new}\n" for old, new in sorted(renamed.items())))


def connect_settings(gstreamer: Path, work: Path) -> None:
    """See settings.c."""
    calls = {"g_getenv": "speechfeat_wheel_getenv", "g_dgettext": "speechfeat_wheel_dgettext"}
    write_symbols(work / "settings.txt", calls)
    run("patchelf", "--rename-dynamic-symbols", work / "settings.txt", gstreamer)
    run("patchelf", "--add-needed", SETTINGS, gstreamer)


def forget_folder(binary: Path, work: Path) -> None:
    """GLib and GStreamer would look for translations and modules where they were installed. On a
    user's machine anyone might own that path, so it becomes one that only root could make."""
    nowhere = b"/nonexistent".ljust(len(bytes(work)), b"/")[: len(bytes(work))]
    binary.write_bytes(binary.read_bytes().replace(bytes(work), nowhere))


def make_private(binary: Path, folder: Path, names: dict[str, str]) -> None:
    """`names` has the new name of each library that is linked to."""
    origin = "$ORIGIN" if binary.parent == folder else "$ORIGIN/.."
    changes = ["--force-rpath", "--set-rpath", origin]
    for old, new in names.items():
        changes += ["--replace-needed", old, new]
    if binary.name in names:
        changes += ["--set-soname", names[binary.name]]
    run("patchelf", "--rename-dynamic-symbols", folder / "symbols.txt", binary)
    run("patchelf", *changes, binary)
    binary.rename(binary.with_name(names.get(binary.name, binary.name)))


def main(wheel: Path, work: Path, suffix: str) -> None:
    folder, conda = wheel / ".speechfeat.mesonpy.libs", work / "conda"
    copy(work / SETTINGS, folder)
    (folder / "plugins").mkdir()
    copies = {folder / name: conda / "bin" / name for name in PROGRAMS}
    for name in (f"libgst{plugin}.so" for plugin in PLUGINS):
        copies[folder / "plugins" / name] = conda / "lib/gstreamer-1.0" / name
    for target, original in copies.items():
        copy(original, target)

    binaries = list(filter(is_binary, folder.rglob("*")))
    libraries = copy_libraries(binaries, folder, [work / "libraries/lib", conda / "lib"])
    binaries += libraries
    write_licences(wheel, work, copies | libraries)

    # The plugin must not call a libspeechfeat of the system's either.
    symbols = symbols_of(*libraries) | {"speechfeat_register"}
    write_symbols(folder / "symbols.txt", {name: SYMBOL_PREFIX + name for name in symbols})
    run("strip", "--strip-unneeded", *binaries)
    connect_settings(folder / "libgstreamer-1.0.so.0", work)
    linked = [SETTINGS, "libspeechfeat.so.0", *(library.name for library in libraries)]
    names = {name: name.replace(".so", f"{suffix}.so") for name in linked}
    for binary in binaries:
        forget_folder(binary, work)
        make_private(binary, folder, names)


if __name__ == "__main__":
    main(Path(sys.argv[1]), Path(sys.argv[2]), sys.argv[3])
