"""Puts in the wheel the licence of everything that it carries, and a notice of its sources."""

import json
import re
import shutil
import sys
from dataclasses import dataclass
from pathlib import Path

GPL_3 = Path("/usr/share/common-licenses/GPL-3")
NOTICE = """\
speechfeat is under the MIT licence. This wheel also carries the software below, whose licences are
in the folders beside this file. FFmpeg is built without any of its parts that are under the GPL.
Its libavcodec is based in part on the work of the Independent JPEG Group, which is unchanged.

The libraries under the LGPL are separate files in .speechfeat.mesonpy.libs, and may be replaced.
Their code is unchanged, but their files and symbols were renamed with patchelf, by
.ci/wheel/bundle.py in speechfeat's source; symbols.txt in that folder lists the symbols.
docs/install.md, also in the source, shows how to put another build in the place of one.
"""


@dataclass
class Component:
    name: str
    version: str
    licence: str
    source: str
    texts: list[Path]
    files: set[Path]
    """The installed files that belong to it."""
    recipe: Path | None = None


def from_conda(record: Path) -> Component:
    package = json.loads(record.read_text())
    info = Path(package["extracted_package_dir"], "info")
    files = {record.parent.parent / name for name in package["files"]}
    texts = [path for path in (info / "licenses").rglob("*") if path.is_file()]
    # Some packages keep the whole text only among their installed files.
    texts += [path for path in files if re.match("LICEN[CS]E|RUNTIME.LIBRARY", path.name)]
    return Component(
        name=package["name"],
        version=package["version"],
        licence=package.get("license", ""),
        source=f"conda-forge's package {package['fn']}; {package['name']}/recipe.tar.gz has the "
        "address and checksum of its source, its patches and its build script",
        texts=texts,
        files=files,
        recipe=info / "recipe",
    )


def from_debian(work: Path, name: str, library: str, texts: list[str]) -> Component:
    source = work / "sources" / name
    version = (source / "debian/changelog").read_text().split()[1].strip("()")
    return Component(
        name=name,
        version=version,
        licence="LGPL-2.1-or-later",
        source=f"the distribution's source package (apt-get source {name}={version}), built by "
        ".ci/wheel/libraries.sh in speechfeat's source",
        texts=[source / text for text in texts],
        files=set((work / "libraries/lib").glob(library)),
    )


def cuda_runtime() -> Component:
    nvcc = Path(shutil.which("nvcc") or "/usr/local/cuda/bin/nvcc")
    toolkit = nvcc.resolve().parent.parent
    header = (toolkit / "include/cuda_runtime_api.h").read_text()
    number = int(re.findall(r"#define CUDART_VERSION +(\d+)", header)[0])
    return Component(
        name="cuda-runtime",
        version=f"{number // 1000}.{number % 1000 // 10}",
        licence="NVIDIA's licence agreement for the CUDA Toolkit",
        source="libcudart_static.a of the CUDA Toolkit, whose source is not public",
        texts=[*toolkit.glob("EULA.txt"), *toolkit.glob("*/*cuda_runtime*/**/License.txt")],
        files=set(),
    )


def write_licences(wheel: Path, work: Path, copies: dict[Path, Path]) -> None:
    """`copies` has each file that was put in the wheel, with its original."""
    known = [from_conda(record) for record in (work / "conda/conda-meta").glob("*.json")]
    known.append(from_debian(work, "ffmpeg", "libav*", ["COPYING.LGPLv2.1", "LICENSE.md"]))
    known.append(from_debian(work, "libcsv", "libcsv*", ["COPYING.LESSER"]))
    components = {component.name: component for component in known}

    # These are linked statically.
    uses = {"libarchive": ["part of libspeechfeat and speechfeat-merge"]}
    if any(wheel.rglob("libspeechfeat-cuda.so")):
        components["cuda-runtime"] = cuda_runtime()
        uses["cuda-runtime"] = ["part of libspeechfeat-cuda.so"]
        uses["libstdcxx-devel_linux-64"] = ["part of libspeechfeat-cuda.so"]
        components["libstdcxx-devel_linux-64"].texts += [*components["libstdcxx"].texts, GPL_3]
    for copy, original in sorted(copies.items()):
        owners = [component.name for component in known if original.resolve() in component.files]
        if not owners:
            sys.exit(f"{original} belongs to no package, so its licence is not known")
        uses.setdefault(owners[0], []).append(copy.name)

    [metadata] = wheel.glob("*.dist-info")
    notice = NOTICE
    for name, files in sorted(uses.items()):
        component, folder = components[name], metadata / "licenses" / name
        if not component.texts:
            sys.exit(f"{name} is in the wheel, but the text of its licence was not found")
        if re.match("A?GPL", component.licence) and "GCC-exception" not in component.licence:
            sys.exit(f"{name} is under {component.licence}, so it cannot be in the wheel")
        folder.mkdir(parents=True)
        for text in component.texts:
            shutil.copyfile(text, folder / text.name)
        if component.recipe:
            shutil.make_archive(str(folder / "recipe"), "gztar", component.recipe)
        notice += f"\n{name} {component.version}\n  Licence: {component.licence}\n"
        notice += f"  Files: {', '.join(files)}\n  Source: {component.source}\n"
    (metadata / "licenses/NOTICE").write_text(notice)
