"""A one-node Slurm that lives in one folder and listens on loopback only."""

import contextlib
import os
import shutil
import socket
import subprocess
import tempfile
from pathlib import Path

from support import wait_until

PATH = f"{os.environ['PATH']}:/usr/sbin"
PROGRAMS = ["mungekey", "munged", "slurmctld", "slurmd", "sbatch", "squeue", "scancel", "sinfo"]

# The node claims four cores and a GPU, whatever the machine has.
CONFIGURATION = """\
ClusterName=test
SlurmctldHost={host}(127.0.0.1)
SlurmctldPort={ports[0]}
SlurmdPort={ports[1]}
CommunicationParameters=NoInAddrAny,NoCtldInAddrAny
SlurmUser=root
AuthInfo=socket={folder}/munge.sock
StateSaveLocation={folder}/state
SlurmdSpoolDir={folder}/spool
SlurmctldPidFile={folder}/ctld.pid
SlurmdPidFile={folder}/d.pid
ProctrackType=proctrack/linuxproc
TaskPlugin=task/none
SelectType=select/cons_tres
SelectTypeParameters=CR_CPU
SchedulerParameters=batch_sched_delay=0,sched_interval=1
SlurmdParameters=config_overrides
GresTypes=gpu
NodeName={host} NodeAddr=127.0.0.1 CPUs=4 Gres=gpu:1
PartitionName=p Nodes=ALL Default=YES State=UP
"""


def why_not():
    if missing := [name for name in PROGRAMS if not shutil.which(name, path=PATH)]:
        return f"Slurm is not installed: {' '.join(missing)}"
    return "only root can start this Slurm" if os.geteuid() else None


def free_ports():
    with socket.create_server(("127.0.0.1", 0)) as a, socket.create_server(("127.0.0.1", 0)) as b:
        return a.getsockname()[1], b.getsockname()[1]


def ask(env, *command):
    return subprocess.run(
        command, env=os.environ | env, capture_output=True, text=True, timeout=60, check=False
    ).stdout


@contextlib.contextmanager
def running():
    """Gives the environment variables that lead Slurm's commands to it."""
    with contextlib.ExitStack() as stack:
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="slurm-")))
        log = stack.enter_context((folder / "log").open("ab"))
        env = {"SLURM_CONF": str(folder / "slurm.conf"), "PATH": PATH}
        host = socket.gethostname().partition(".")[0]
        for name in ("state", "spool"):
            (folder / name).mkdir()
        (folder / "slurm.conf").write_text(
            CONFIGURATION.format(host=host, folder=folder, ports=free_ports())
        )
        (folder / "gres.conf").write_text("Name=gpu File=/dev/null\n")

        def start(*command):
            daemon = subprocess.Popen(command, env=os.environ | env, stdout=log, stderr=log)
            stack.callback(daemon.wait)
            stack.callback(daemon.kill)

        said = (folder / "log").read_text
        ask(env, "mungekey", "-c", "-k", folder / "key")
        files = {"key-file": "key", "socket": "munge.sock", "pid-file": "pid", "seed-file": "seed"}
        start("munged", "-F", "-f", *(f"--{name}={folder / file}" for name, file in files.items()))
        wait_until((folder / "munge.sock").exists, said)
        start("slurmctld", "-D")
        start("slurmd", "-D")
        wait_until(lambda: ask(env, "sinfo", "-h", "-o", "%t").strip() == "idle", said)
        try:
            yield env
        finally:
            ask(env, "scancel", "--partition=p")
            wait_until(lambda: not ask(env, "squeue", "-h"), said)
