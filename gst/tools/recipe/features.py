"""make_fbank.sh, make_mfcc.sh and make_plp.sh, and their forms with pitch."""

import json
from pathlib import Path
from typing import Any

import console
import jobs
from archives import readdress
from arguments import Arguments, Described, Folders, require
from console import Failure
from launch import element, line_of
from staging import Staging
from tables import Table, read_lines, read_table

PITCH_OPTIONS: Described = {
    "pitch-config": ("conf/pitch.conf", "options of compute-kaldi-pitch-feats"),
    "pitch-postprocess-config": ("", "options of process-kaldi-pitch-feats"),
    "paste-length-tolerance": ("2", "frames by which the pitch may be longer or shorter"),
}
OUTPUT_OPTIONS: Described = {
    "compress": ("true", "write compressed matrices"),
    "write-utt2num-frames": ("true", "write utt2num_frames"),
    "write-utt2dur": ("true", "write utt2dur"),
    "bypass": ("copies", "commands in wav.scp that need not run: flac, copies or speed"),
}
SHORTEST_SEGMENT = 0.100001  # seconds; Kaldi drops those of 0.1 or less


def frame_shift_of(manifest: dict[str, Any], front_end: str, config: Path | None) -> bytes:
    """Spelt as Kaldi does, whose scripts compare these files by their bytes."""
    settings = next(e["settings"] for e in manifest["elements"] if e["element"] == front_end)
    seconds = settings["frame-shift"] / 1000
    if samples := settings.get("frame-shift-samples"):
        seconds = samples / settings["sample-frequency"]
    lines = [line for _, line in read_lines(config)] if config else []
    is_stated = any(line.startswith(b"--frame-shift=") for line in lines)
    if is_stated and abs(round(seconds, 3) - seconds) < 1e-9:
        return b"%.3f\n" % seconds
    return b"%.9g\n" % seconds


class Extraction:
    def __init__(self, script: str, words: list[str]) -> None:
        self.kind = script.removeprefix("make_").removesuffix(".sh")
        self.front_end = self.kind.removesuffix("_pitch")
        self.has_pitch = self.kind != self.front_end
        option = f"{self.front_end}-config"
        options: Described = {
            option: (f"conf/{self.front_end}.conf", f"options of compute-{self.front_end}-feats")
        }
        options |= (PITCH_OPTIONS if self.has_pitch else {}) | jobs.OPTIONS | OUTPUT_OPTIONS
        self.arguments = Arguments(script, Folders.USAGE, options, words)
        self.folders = Folders(self.arguments)
        self.count = self.arguments.number("nj", 1)
        self.threads = self.arguments.number("threads", 0)
        self.stem = f"raw_{self.kind}_{self.folders.name}"
        # By the names of their copies in the data directory.
        self.configs = {self.front_end: Path(self.arguments.text(option))}
        if self.has_pitch:
            self.configs["pitch"] = Path(self.arguments.text("pitch-config"))

    def archive(self, job: int) -> Path:
        return self.folders.archives / f"{self.stem}.{job}.ark"

    def source(self, job: int) -> list[str]:
        data = self.folders.data
        has_warps = (data / "spk2warp").exists() or (data / "utt2warp").exists()
        return element(
            "corpussrc",
            location=data.absolute() if ":" in str(data) else data,
            format="kaldi",
            shard=f"{job}/{self.count}",
            shard_by="utterance",
            allow_commands=True,
            bypass=self.arguments.text("bypass"),
            on_error="skip",
            warps="apply" if has_warps else None,
            min_duration=SHORTEST_SEGMENT if (data / "segments").exists() else None,
            threads=self.threads,
        )

    def pitch_properties(self) -> dict[str, object]:
        if not self.has_pitch:
            return {}
        return {
            "add-pitch": True,
            "pitch-config": self.configs["pitch"],
            "pitch-postprocess-config": self.arguments.text("pitch-postprocess-config") or None,
            "length-tolerance": self.arguments.number("paste-length-tolerance", 0),
        }

    def line(self, job: int, staging: Staging) -> list[str]:
        front_end = element(
            self.front_end,
            config=self.configs[self.front_end],
            threads=self.threads,
            **self.pitch_properties(),
        )
        writer = element(
            "arkwriter",
            location=staging.archive(self.archive(job), job),
            compress=self.arguments.flag("compress"),
            scp=staging.work / f"feats.scp.{job}",
            utt2num_frames=staging.work / f"utt2num_frames.{job}",
            utt2dur=staging.work / f"utt2dur.{job}",
            manifest=staging.work / f"manifest.{job}",
            threads=self.threads,
        )
        return line_of(self.source(job), front_end, writer)

    def stage_lists(self, staging: Staging) -> None:
        data, numbers = self.folders.data, range(1, self.count + 1)
        feats: Table = {}
        for job in numbers:
            scp = readdress(read_table(staging.work / f"feats.scp.{job}"), self.archive(job))
            staging.write_table(self.archive(job).with_suffix(".scp"), scp)
            feats |= scp
        staging.write_table(data / "feats.scp", feats)
        for name in "utt2num_frames", "utt2dur":
            if self.arguments.flag(f"write-{name.replace('_', '-')}"):
                table: Table = {}
                for job in numbers:
                    table |= read_table(staging.work / f"{name}.{job}")
                staging.write_table(data / name, table)
        for name, config in self.configs.items():
            staging.write(data / "conf" / f"{name}.conf", config.read_bytes())

    def extract(self, staging: Staging) -> None:
        data, name, numbers = self.folders.data, self.folders.name, range(1, self.count + 1)
        logs = jobs.numbered_logs(self.folders.logs, f"make_{self.kind}_{name}", self.count)
        lines = [self.line(job, staging) for job in numbers]
        jobs.run_lines(lines, logs, staging.work, self.arguments.text("cmd"))

        manifests = [json.loads((staging.work / f"manifest.{job}").read_bytes()) for job in numbers]
        total, written = (sum(m["counts"][key] for m in manifests) for key in ("total", "written"))
        if written < total - total // 20:
            raise Failure(
                f"only {written} of {total} utterances got features, which is under 95%, so "
                f"nothing was replaced; the reasons are in {self.folders.logs}"
            )
        self.stage_lists(staging)
        frame_shift = frame_shift_of(manifests[0], self.front_end, self.configs[self.front_end])
        staging.write(data / "frame_shift", frame_shift)
        staging.back_up(data / "feats.scp")
        staging.commit(data / "feats.scp")
        if written < total:
            console.warn(
                f"{total - written} of {total} utterances got no features; "
                f"utils/fix_data_dir.sh {data} takes them out of the other lists"
            )
        console.say(f"made {self.kind} features for {written} utterances of {data}")


def run(script: str, words: list[str]) -> None:
    extraction = Extraction(script, words)
    require(extraction.folders.data / "wav.scp", *extraction.configs.values())
    with Staging(extraction.folders.archives, extraction.stem) as staging:
        extraction.extract(staging)
