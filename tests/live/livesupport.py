"""Live sources for the tests, and processes that run while a test looks on."""

import os
import subprocess
import tempfile
from contextlib import contextmanager
from pathlib import Path

import numpy as np
from support import SPEECH_DIR, command, environment, features, needs, read_wav, wait_until

SENTENCE = SPEECH_DIR / "librivox" / "sense_and_sensibility_01_austen_64kb-0870.wav"
SHORT = SPEECH_DIR / "cards" / "001.wav"
RAW = "audio/x-raw,format=S16LE,rate=16000,channels=1,layout=interleaved"
RECIPE = "fbank num-mel-bins=80 ! deltas ! cmvn mode=sliding"
# With sync, identity declares the stream live. Bytes have no times for it to wait for, so the test
# sets the pace.
LIVE = "identity sync=true"
LIVE_STDIN = f"fdsrc ! {RAW} ! {LIVE}"

needs_pulse = needs("pulseaudio", "paplay", "pactl")


def speech():
    return read_wav(SENTENCE)


def offline(samples, chain, caps=RAW):
    """The features of samples, read from a file in one piece."""
    data = np.asarray(samples).tobytes()
    Path("offline.raw").write_bytes(data)
    (matrix,) = features(
        f"filesrc location=offline.raw blocksize={len(data)} ! {caps} ! {chain}"
    ).values()
    return matrix


def find_rows(part, whole):
    """The row at which `part` lies in `whole`, bit for bit."""
    offset = whole.tobytes().find(part.tobytes())
    assert len(part) and offset >= 0 and offset % whole[0].nbytes == 0
    return offset // whole[0].nbytes


class Process(subprocess.Popen):
    """A launch line or an argument list, with a pipe for its input and a file for what it says."""

    def __init__(self, arguments, log, env=None):
        self.log = Path(log)
        with self.log.open("wb") as file:
            super().__init__(
                command(arguments) if isinstance(arguments, str) else arguments,
                env=environment(**(env or {})),
                stdin=subprocess.PIPE,
                stdout=file,
                stderr=file,
            )

    def said(self):
        return self.log.read_text(errors="replace")

    def feed(self, samples):
        self.stdin.write(np.asarray(samples).tobytes())
        self.stdin.flush()

    def until(self, condition, what):
        def reached():
            assert self.poll() is None, self.said()
            return condition()

        wait_until(reached, what)

    def finish(self, signal=None):
        """Ends the process by a signal, or else by the end of its input. It must succeed."""
        self.send_signal(signal) if signal else self.stdin.close()
        assert self.wait(60) == 0, self.said()
        return self.said()

    def dispose(self):
        self.kill()
        self.wait()
        self.stdin.close()

    def __exit__(self, *exception):
        self.dispose()


class Microphone:
    """The monitor of a null sink: a real live source, which gives back what is played."""

    def __init__(self, folder):
        self.env = {
            "HOME": str(folder),
            "XDG_RUNTIME_DIR": str(folder),
            "XDG_CONFIG_HOME": str(folder),
            "PULSE_SERVER": f"unix:{folder}/socket",
            "PULSE_SOURCE": "mic.monitor",
        }
        no_bus = f"unix:path={folder}/no-bus"
        self.server_env = self.env | {
            "PATH": os.environ["PATH"],
            "DBUS_SESSION_BUS_ADDRESS": no_bus,
            "DBUS_SYSTEM_BUS_ADDRESS": no_bus,
        }
        self.server_command = [
            *["pulseaudio", "-n", "--daemonize=no", "--exit-idle-time=-1", "--use-pid-file=no"],
            *["--disable-shm=yes", "--realtime=no", "--high-priority=no"],
            *["-L", f"module-native-protocol-unix socket={folder}/socket auth-anonymous=1"],
            *["-L", "module-null-sink sink_name=mic rate=16000 channels=1 norewinds=1"],
        ]

    def is_ready(self):
        sources = subprocess.run(
            ["pactl", "list", "short", "sources"], env=self.server_env, capture_output=True
        )
        return b"mic.monitor" in sources.stdout

    def has_listener(self):
        pactl = ["pactl", "list", "short", "source-outputs"]
        return bool(subprocess.check_output(pactl, env=self.server_env, timeout=60))

    def play(self, path):
        subprocess.run(["paplay", "-d", "mic", path], env=self.server_env, check=True, timeout=60)


@contextmanager
def running_microphone():
    """A private PulseAudio. Its folder is not pytest's, whose path is too long for a socket."""
    with tempfile.TemporaryDirectory() as folder:
        microphone = Microphone(Path(folder))
        server = subprocess.Popen(
            microphone.server_command, env=microphone.server_env, stderr=subprocess.DEVNULL
        )
        try:
            wait_until(microphone.is_ready, "PulseAudio to start")
            yield microphone
        finally:
            server.kill()
            server.wait()
