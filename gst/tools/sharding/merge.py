"""Making the files of a single run from those of its shards. It can be repeated after a kill."""

import json
import math
import os
import re
import shutil
from pathlib import Path
from typing import Any

from commit import Commit, complete, is_recorded, staged_name
from line import LISTS, WRITERS, Failure, outputs
from plan import MAY_CHANGE, UNMERGED, Plan
from stats import FRONT_END, front_end_heading, join_stats, shared_front_end, sum_stats

Manifest = dict[str, Any]
PERCENTILES = {"min": 0, "p5": 5, "median": 50, "p95": 95, "max": 100}


def read_lines(plan: Plan, place: int, name: str) -> list[bytes]:
    paths = [plan.file(shard, place, name) for shard in plan.shards]
    return [line for path in paths for line in path.read_bytes().splitlines()]


class Order:
    """Where each key comes in a single run."""

    def __init__(self, plan: Plan) -> None:
        rows = map(bytes.split, read_lines(plan, 0, "write-order"))
        self.ranks = {
            key.decode(errors="surrogateescape"): (float(rank), int(number))
            for key, rank, number in rows
        }

    def of_key(self, key: str) -> tuple[float, int]:
        """A copy made by expand=true, such as sp0.9-KEY, goes with its original."""
        while key and key not in self.ranks:
            key = key.partition("-")[2]
        # A manifest has replaced the bytes of a key that is not UTF-8.
        return self.ranks.get(key, (math.inf, 0))

    def spellings(self) -> dict[str, list[str]]:
        """The keys that are not UTF-8, by what a manifest makes of them."""
        found: dict[str, list[str]] = {}
        for key in self.ranks:
            shown = re.sub("[\udc80-\udcff]", "\ufffd", key)
            if shown != key:
                found.setdefault(shown, []).append(key)
        return found

    def of_line(self, line: bytes) -> tuple[float, int]:
        return self.of_key(line.partition(b" ")[0].decode(errors="surrogateescape"))


def restore_settings(plan: Plan, shard: int, manifest: Manifest) -> None:
    """Puts back what the single run's line says, in place of the shard's own files."""
    originals = {
        (name, str(plan.file(shard, place, name))): element.settings.get(name)
        for place, element in enumerate(plan.elements)
        for name in {*outputs(element), *LISTS, "manifest", "write-order"}
    }
    for element in manifest["elements"]:
        settings = element["settings"]
        for name, value in settings.items():
            settings[name] = originals.get((name, str(value)), value)
    manifest["elements"][0]["settings"]["shard"] = "1/1"


def pinned(manifest: Manifest) -> dict[str, Any]:
    """A stock element lists only the properties that were changed, which may be none."""
    names = [element["element"] for element in manifest["elements"]]
    return {"version": manifest["version"], "their elements": names} | {
        f"{name} of {element['element']} (element {number})": value
        for number, element in enumerate(manifest["elements"], 1)
        for name, value in element["settings"].items()
        if name not in MAY_CHANGE
    }


def read_manifests(plan: Plan, place: int) -> list[Manifest]:
    """The latest comes last. Shards that did not do the same to the same list are refused."""
    paths = {shard: plan.file(shard, place, "manifest") for shard in plan.shards}
    manifests: dict[int, Manifest] = {}
    for shard, path in paths.items():
        manifest = manifests[shard] = json.loads(path.read_bytes())
        if manifest["format_version"] != 1:
            raise Failure(f"'{path}' was written by a later speechfeat")
        restore_settings(plan, shard, manifest)
        first, this = pinned(manifests[1]), pinned(manifest)
        if changed := [name for name in first | this if first.get(name) != this.get(name)]:
            what = (
                "read different lists" if "list-digest" in changed[0] else f"differ in {changed[0]}"
            )
            raise Failure(f"shards 1 and {shard} {what}; remove '{plan.work}' to start afresh")
    return [manifests[shard] for shard in sorted(paths, key=lambda s: paths[s].stat().st_mtime)]


def all_backends(parts: list[Manifest]) -> str | None:
    backends = [part["backend"] for part in parts if part.get("backend")]
    names = [name for backend in backends for name in backend.split(" and ")]
    return " and ".join(dict.fromkeys(names)) or None


def merge_manifests(plan: Plan, place: int, order: Order) -> Manifest:
    parts = read_manifests(plan, place)
    lengths = sorted(int(line.split()[1]) for line in read_lines(plan, place, "utt2num-frames"))
    if not lengths:
        raise Failure(f"every utterance was skipped; the logs in '{plan.work}' say why")
    merged = parts[-1]
    for number, element in enumerate(merged["elements"]):
        if backend := all_backends([part["elements"][number] for part in parts]):
            element["backend"] = backend
    skipped = [entry for part in parts for entry in part["skipped"]]
    truncated = [entry for part in parts for entry in part.get("truncated", [])]
    spread = {name: lengths[(len(lengths) - 1) * p // 100] for name, p in PERCENTILES.items()}
    return merged | {
        "backend": all_backends(parts),
        "counts": {name: sum(part["counts"][name] for part in parts) for name in merged["counts"]},
        "hours": math.fsum(part["hours"] for part in parts),
        "frames": {"total": sum(lengths), **spread},
        "skipped": sorted(skipped, key=lambda entry: order.of_key(entry["key"])),
        "truncated": sorted(truncated, key=lambda entry: order.of_key(entry["key"])),
    }


def stage_npy(plan: Plan, place: int, commit: Commit) -> list[bytes]:
    """Brings the files of all shards to the folder's file system, and returns the scp lines."""
    folder = plan.elements[place].settings["location"]
    staging = Path(folder, UNMERGED)
    staging.mkdir(parents=True, exist_ok=True)
    commit.folders.append(str(staging.absolute()))
    lines = []
    for line in read_lines(plan, place, "scp"):
        key, _, address = line.partition(b" ")
        source = Path(os.fsdecode(address))
        staged, target = staging / source.name, f"{folder.rstrip('/')}/{source.name}"
        if source.exists() or not staged.exists():
            shutil.move(source, staged)
        commit.add(staged, Path(target))
        lines.append(key + b" " + os.fsencode(target))
    os.sync()
    return lines


def remove_skipped_npy(folder: Path, manifest: Manifest, order: Order, commit: Commit) -> None:
    spellings = order.spellings()
    for entry in manifest["skipped"]:
        for key in spellings.get(entry["key"], [entry["key"]]):
            name = key.replace("%", "%25").replace("/", "%2F") + ".npy"
            commit.remove(folder / os.fsdecode(name.encode(errors="surrogateescape")))


def stage_archives(plan: Plan, place: int, commit: Commit) -> list[bytes]:
    """The shards have written and synced them. Returns the scp lines."""
    lines = []
    for shard in plan.shards:
        target = plan.archive(shard, place)
        commit.add(plan.file(shard, place, "location"), target.resolve())
        for line in plan.file(shard, place, "scp").read_bytes().splitlines():
            key, offset = line.partition(b" ")[0], line.rpartition(b":")[2]
            lines.append(b"%s %s:%s" % (key, bytes(target), offset))
    return lines


def stage_lists(plan: Plan, place: int, scp: list[bytes], order: Order, commit: Commit) -> None:
    settings = plan.elements[place].settings
    for name in LISTS:
        if name in settings:
            lines = scp if name == "scp" else read_lines(plan, place, name)
            with commit.writing(Path(settings[name])) as file:
                file.writelines(line + b"\n" for line in sorted(lines, key=order.of_line))


def stage_stats(plan: Plan, place: int, commit: Commit) -> None:
    target = Path(plan.elements[place].settings["write-stats"])
    paths = [plan.file(shard, place, "write-stats") for shard in plan.shards]
    # Only a single matrix begins without a key.
    heads = set()
    for path in paths:
        with path.open("rb") as part:
            heads.add(part.read(1))
    with commit.writing(target) as file:
        (sum_stats if b"\0" in heads else join_stats)(paths, file)

    beside, front_end = Path(f"{target}{FRONT_END}"), shared_front_end(paths)
    if front_end is None:
        commit.remove(beside)
    else:
        with commit.writing(beside) as file:
            file.write(front_end_heading(staged_name(target)) + front_end)


def stage(plan: Plan, manifests: dict[int, Manifest], order: Order) -> Commit:
    """Lists come after all that they point to. Manifests come last, and so vouch for the rest."""
    commit = Commit(plan.work)
    scps = {}
    for place, element in enumerate(plan.elements):
        if "write-stats" in element.settings:
            stage_stats(plan, place, commit)
        if element.name == "npywriter":
            scps[place] = stage_npy(plan, place, commit)
            remove_skipped_npy(Path(element.settings["location"]), manifests[place], order, commit)
        elif element.name in WRITERS:
            scps[place] = stage_archives(plan, place, commit)
    for place, scp in scps.items():
        stage_lists(plan, place, scp, order, commit)
    for place, manifest in manifests.items():
        if path := plan.elements[place].settings.get("manifest"):
            with commit.writing(Path(path)) as file:
                file.write(json.dumps(manifest, indent=2, ensure_ascii=False).encode() + b"\n")
    return commit


def merge(plan: Plan) -> Manifest:
    """Returns the manifest of the first writer."""
    order = Order(plan)
    manifests = {place: merge_manifests(plan, place, order) for place in plan.writers}
    if not is_recorded(plan.work):
        stage(plan, manifests, order).record()
    complete(plan.work)
    return manifests[plan.writers[0]]
