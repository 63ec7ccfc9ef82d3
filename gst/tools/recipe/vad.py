"""compute_vad_decision.sh."""

from pathlib import Path

import console
import jobs
from archives import list_archive
from arguments import Arguments, Described, Folders, require
from cmvn import feature_source
from launch import element, line_of
from staging import Staging
from tables import Table

OPTIONS: Described = {"vad-config": ("conf/vad.conf", "options of compute-vad")} | jobs.OPTIONS


def run(script: str, words: list[str]) -> None:
    arguments = Arguments(script, Folders.USAGE, OPTIONS, words)
    folders, config = Folders(arguments), Path(arguments.text("vad-config"))
    count, threads = arguments.number("nj", 1), arguments.number("threads", 0)
    data, stem = folders.data, f"vad_{folders.name}"
    require(data / "feats.scp", config)

    with Staging(folders.archives, stem) as staging:
        archives = {job: folders.archives / f"{stem}.{job}.ark" for job in range(1, count + 1)}
        staged = {job: staging.archive(archive, job) for job, archive in archives.items()}
        lines = [
            line_of(
                feature_source(data, shard=f"{job}/{count}", shard_by="utterance", threads=threads),
                element("energy-vad", config=config, write_vad=f"ark:{path}", threads=threads),
                element("fakesink"),
            )
            for job, path in staged.items()
        ]
        logs = jobs.numbered_logs(folders.logs, stem, count)
        jobs.run_lines(lines, logs, staging.work, arguments.text("cmd"))

        decisions: Table = {}
        for job, archive in archives.items():
            scp = list_archive(staged[job], archive)
            staging.write_table(archive.with_suffix(".scp"), scp)
            decisions |= scp
        staging.write_table(data / "vad.scp", decisions)
        staging.back_up(data / "vad.scp")
        staging.commit(data / "vad.scp")
    console.say(f"made voice activity decisions for {len(decisions)} utterances of {data}")
