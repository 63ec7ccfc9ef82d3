"""The launch line of a single run: its elements, and whether it can run in shards."""

import os
from dataclasses import dataclass
from pathlib import Path

SOURCES = ("corpussrc", "arkreader")
WRITERS = ("arkwriter", "npywriter")
LISTS = ("scp", "utt2num-frames", "utt2dur", "utt2spk", "segments")
WRITTEN = ("location", "manifest", "cuts", "data-dir", "keep-journal", *LISTS)
COMPUTING = (
    *("fbank", "mfcc", "cmvn", "deltas", "splice", "waveform"),
    *("plp", "spectrogram", "pitchfeat", "energy-vad", "select-voiced"),
    *("crop-augment", "noise-augment", "reverb-augment"),
    *("spec-augment", "speed-augment", "tempo-augment", "volume-augment"),
)
READ = (
    *("stats", "config", "vtln-map", "vad"),
    *("pitch-config", "pitch-postprocess-config", "postprocess-config"),
)
DATA_DIRECTORY = ("wav.scp", "segments", "utt2spk", "spk2utt")
WRITE_FLAGS = {"b", "t", "f", "nf", "p"}


class Failure(Exception):
    """Its text is for the user."""


@dataclass
class Element:
    """Also stands for caps and for a branch such as `t.`, which are passed on as they are."""

    name: str
    settings: dict[str, str]
    linked: bool  # a `!` comes before it


def parse(words: list[str]) -> list[Element]:
    elements: list[Element] = []
    linked = False
    for word in words:
        name, equals, value = word.partition("=")
        if word == "!":
            linked = True
        elif linked or not equals or not elements:
            elements.append(Element(word, {}, linked))
            linked = False
        else:
            quoted = len(value) > 1 and value[0] == value[-1] == '"'
            elements[-1].settings[name.replace("_", "-")] = value[1:-1] if quoted else value
    return elements


def unparse(elements: list[Element]) -> list[str]:
    words = []
    for element in elements:
        words += ["!", element.name] if element.linked else [element.name]
        words += [f"{name}={value}" for name, value in element.settings.items()]
    return words


def outputs(element: Element) -> dict[str, str]:
    """The properties that name what an element writes."""
    names = WRITTEN if element.name in WRITERS else ("write-stats",)
    return {name: element.settings[name] for name in names if name in element.settings}


def add_default_location(element: Element) -> None:
    if element.name == "arkwriter" and (folder := element.settings.get("data-dir")):
        element.settings.setdefault("location", f"{folder.rstrip('/')}/data/feats.ark")


def archive_of(element: Element, shard: int) -> Path:
    path = Path(element.settings["location"])
    return path.with_name(f"{path.stem}.{shard}{path.suffix}")


def split_specifier(value: str) -> tuple[list[str], str]:
    """Kaldi's `ark,t:FILE` gives its words and FILE. A plain name has no words."""
    prefix, colon, rest = value.partition(":")
    words = prefix.split(",")
    return (words, rest) if colon and {"ark", "scp"} & set(words) else ([], value)


def plain_settings(element: Element, name: str) -> dict[str, str]:
    """What one output's write specifier means, as properties that hold plain names."""
    value = element.settings[name]
    words, path = split_specifier(value)
    if any(part.strip().startswith("|") for part in path.split(",")) or path.endswith("|"):
        raise Failure(f"{name}={value} is a pipe, and shards are merged only into files")
    if not words:
        return {name: value}

    kinds = [word for word in words if word not in WRITE_FLAGS]
    # As in Kaldi, the last of the two holds.
    form = next((word for word in reversed(words) if word in ("b", "t")), None)
    if (element.name, name) == ("arkwriter", "location"):
        text = {"text": str(form == "t").lower()} if form else {}
        archive, _, scp = path.partition(",")
        if kinds == ["ark"] and path:
            return {name: path} | text
        if kinds == ["ark", "scp"] and archive and scp:
            return {name: archive, "scp": scp} | text
        choices = "FILE, ark:FILE, ark,t:FILE or ark,scp:ARCHIVE,SCP"
    elif name == "write-stats":
        if kinds == ["ark"] and form != "t" and path:
            return {name: path}
        choices = "FILE or ark:FILE, from which Kaldi's copy-matrix makes the other forms"
    elif name in LISTS:
        if kinds == ["ark"] and form == "t" and path:
            return {name: path}
        choices = "FILE or ark,t:FILE"
    else:
        choices = "a plain name"
    raise Failure(f"{name}={value} cannot be merged from shards; give {choices}")


def remove_specifiers(element: Element) -> None:
    for name in outputs(element):
        for other, value in plain_settings(element, name).items():
            given = element.settings.get(other, value)
            if other == "text":
                given = str(given.lower() in ("true", "yes", "t", "1")).lower()
            if other != name and given != value:
                raise Failure(f"{name} of {element.name} means {other}={value}; leave out {other}")
            element.settings[other] = value


def ask_for_gpu(elements: list[Element]) -> None:
    """The elements after the first follow it. A line that says where to compute is left alone."""
    computing = [element for element in elements if element.name in COMPUTING]
    if computing and not any({"backend", "device"} & set(e.settings) for e in computing):
        computing[0].settings["device"] = "auto"


def inputs(elements: list[Element]) -> list[Path]:
    """The lists and other files that the line names for reading."""
    paths = []
    for element in elements:
        names = list(READ) if element.name in COMPUTING else []
        if element.name in SOURCES:
            names = ["location", "segments", "utt2spk"]
        for name in names:
            if name in element.settings:
                path = Path(split_specifier(element.settings[name])[1])
                paths += [path / file for file in DATA_DIRECTORY] if path.is_dir() else [path]
    return [path for path in paths if path.exists()]


def check_clashes(elements: list[Element], shards: int) -> None:
    read = inputs(elements)
    written = set()
    for element in elements:
        for name, value in outputs(element).items():
            paths = [Path(value)]
            if (element.name, name) == ("arkwriter", "location"):
                paths = [archive_of(element, shard) for shard in range(1, shards + 1)]
            elif name == "data-dir":
                # Its lists may be the input's own.
                paths = [Path(value, "cmvn.scp"), Path(value, "data", "cmvn.ark")]
            for path in paths:
                if path.exists() and any(map(path.samefile, read)):
                    raise Failure(
                        f"{name}={value} would replace '{path}', which the line reads; "
                        "choose another name"
                    )
                if os.path.realpath(path) in written:
                    raise Failure(f"{name}={value}: the line writes '{path}' twice")
                written.add(os.path.realpath(path))


def check(elements: list[Element]) -> None:
    if not elements or elements[0].name not in SOURCES:
        raise Failure("the line must begin with corpussrc or arkreader, and be given as words")
    if sum(element.name in SOURCES for element in elements) > 1:
        raise Failure("the line must have one source")
    if taken := {"shard", "shard-by", "keys", "write-order"} & set(elements[0].settings):
        raise Failure(f"leave out {min(taken)}: the line is that of a single, whole run")
    cuts_up = any(element.name == "endpointer" for element in elements)
    source = Path(elements[0].settings.get("location", ""))
    own_folder = os.path.realpath(source.parent if source.name == "wav.scp" else source)
    for element in elements:
        folder = element.settings.get("data-dir")
        if cuts_up and folder and os.path.realpath(folder) == own_folder:
            raise Failure(f"behind endpointer, data-dir={folder} must not be the input's directory")
        if element.name in WRITERS and "segments" in element.settings and not cuts_up:
            raise Failure("segments lists what endpointer has cut, and the line has none")
        if "write-vad" in element.settings:
            raise Failure(
                "write-vad cannot be merged from shards; leave it out, and run the stand-in for "
                "compute_vad_decision.sh on the output"
            )
        if element.name in WRITERS and "location" not in element.settings:
            raise Failure(f"{element.name} needs a location")
        if element.name == "arkwriter" and not {"scp", "data-dir", "cuts"} & set(element.settings):
            raise Failure(
                "arkwriter needs scp=FILE, data-dir or cuts, to list all shards' archives"
            )
        for name, value in outputs(element).items():
            path = Path(value)
            is_folder = name == "data-dir" or (element.name, name) == ("npywriter", "location")
            if value == "-" or (path.exists() and not is_folder and not path.is_file()):
                raise Failure(f"{name}={value} must be a regular file")
    if not any(map(outputs, elements)):
        raise Failure("the line writes nothing: it needs arkwriter, npywriter or write-stats")
    if not any(element.name in WRITERS for element in elements) and elements[-1].name != "fakesink":
        raise Failure("a line without a writer must end in fakesink")
