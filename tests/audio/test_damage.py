"""A file that is cut short or damaged is a fault, and allow-truncated keeps what is there."""

import fcntl
import os
import signal
import subprocess
import sys
import time
from pathlib import Path

import numpy as np
import pytest
import speechfeat
from sounds import FFMPEG, extract, ogg_pages, source
from support import (
    attempt,
    command,
    environment,
    features,
    launch,
    needs,
    read_ark,
    reasons_in,
    refuse,
    shell,
)

pytestmark = needs("ffmpeg", "sox")

SECONDS = 63400 / 16000
FORMS = {
    "b.wav": "",
    "mulaw.wav": "-c:a pcm_mulaw",
    "adpcm.wav": "-c:a adpcm_ms",
    "a.w64": "",
    "a.aiff": "",
    "a.au": "",
    "a.caf": "",
    "a.flac": "",
    "24.flac": "-sample_fmt s32",
    "a.tta": "",
    "a.mp3": "",
    "untagged.mp3": "-q:a 4 -write_xing 0",
    "a.ogg": "-c:a libvorbis -page_duration 200000",
    "a.opus": "-page_duration 200000",
    "a.m4a": "-movflags faststart",
    "a.aac": "",
    "a.webm": "-cluster_time_limit 300",
    "live.webm": "-live 1",
    "a.ac3": "-ar 48000",
    "a.avi": "-c:a pcm_s16le",
    "a.flv": "-c:a aac",
    "a.wma": "",
}


def encode(name, options=None):
    shell(f"{FFMPEG} -i a.wav {FORMS[name] if options is None else options} {name}")
    return Path(name).read_bytes()


def check_faults(damaged, cause, least, most):
    """Each file is a fault, or else is kept with `least` to `most` of its seconds."""
    for name, data in damaged.items():
        Path(name).write_bytes(data)
    printed, seconds, skipped, truncated = extract(source([*damaged, "a.wav"], "on-error=skip"))
    assert list(seconds) == ["a.wav"] and not truncated
    for name in damaged:
        assert cause in skipped[name] and "allow-truncated=true" in skipped[name], skipped[name]
    assert "@ 0x" not in printed  # how libav's messages begin

    printed, seconds, skipped, truncated = extract(
        source([*damaged, "a.wav"], "allow-truncated=true")
    )
    assert list(truncated) == list(damaged) and not skipped
    for name in damaged:
        assert least * SECONDS <= seconds[name] <= most * SECONDS, name
        assert f"utterance {name}: {truncated[name]}" in printed


def test_files_that_are_cut_short():
    whole = {name: encode(name) for name in FORMS}
    shell("sox -M a.wav a.wav -e mu-law two.sph")
    whole["two.sph"] = Path("two.sph").read_bytes()
    expected = features(f"{source(whole)} ! fbank dither=0")
    check_faults({n: d[: len(d) * 6 // 10 + 1] for n, d in whole.items()}, "cut short", 0.3, 0.7)
    for name, got in read_ark("out.ark").items():
        if name in expected:
            np.testing.assert_array_equal(got[:-8], expected[name][: len(got) - 8], err_msg=name)


def test_files_that_are_cut_between_two_packets():
    cut = {name: b"".join(ogg_pages(encode(name))[:-5]) for name in ("a.ogg", "a.opus")}
    for name in ("a.flac", "24.flac", "a.mp3", "a.m4a", "a.webm"):
        data = encode(name)
        starts = shell(f"ffprobe -v error -show_entries packet=pos -of csv=p=0 {name}").split()
        cut[name] = data[: int(starts[len(starts) * 3 // 4].strip(b","))]
    check_faults(cut, "cut short", 0.6, 0.85)


def test_wavpack_that_states_no_length_and_is_cut_short():
    Path("a.wv").write_bytes(shell(f"{FFMPEG} -i a.wav -f wv - | cat")[:-1000])
    refuse(f"{source(['a.wv'])} ! fakesink", "cut short")


def test_files_with_a_hole():
    damaged = {}
    for name in (
        "a.flac",
        "24.flac",
        "a.tta",
        "a.mp3",
        "untagged.mp3",
        "a.ogg",
        "a.opus",
        "a.webm",
    ):
        data = encode(name)
        middle = len(data) // 2
        damaged[name] = data[:middle] + b"\x55" * 700 + data[middle + 700 :]
    pages = ogg_pages(encode("a.opus"))
    damaged["page.opus"] = b"".join(pages[:9] + pages[10:])
    damaged["late.opus"] = b"".join(pages[:-2] + pages[-1:])
    check_faults(damaged, "damaged", 0.45, 1.03)


def test_zeros_in_the_place_of_the_rest():
    """An unfinished download leaves them, and a lost block of a disk."""
    whole = {name: encode(name) for name in ("a.webm", "a.wma", "a.flv")}
    zeroed = {name: d[: len(d) * 6 // 10].ljust(len(d), b"\0") for name, d in whole.items()}
    check_faults(zeroed, "cut short", 0.3, 0.7)
    data = encode("a.m4a", "-movflags empty_moov -frag_duration 500000")
    box = data.index(b"moof", len(data) // 2) - 4
    check_faults({"a.m4a": data[:box] + bytes(64) + data[box + 64 :]}, "damaged", 0.3, 0.7)


def test_two_flac_files_of_one_length_that_were_joined():
    shell("sox a.wav 1.flac trim 0 1.5; sox a.wav 2.flac trim 1.5 1.5; cat [12].flac >both.flac")
    refuse(f"{source(['both.flac'])} ! fakesink", "frames are not those that its header states")


def test_any_changed_bit_of_flac_is_noticed():
    data = encode("a.flac")
    first = data.index(b"\xff\xf8")
    for bit in np.random.default_rng(0).integers(8 * first, 8 * len(data), 150).tolist():
        changed = bytearray(data)
        changed[bit // 8] ^= 1 << bit % 8
        with pytest.raises(speechfeat.Error, match=r"damaged|cut short"):
            speechfeat.load(bytes(changed))


def test_a_change_of_rate_or_channels():
    damaged = {}
    for ending, options in [("mp3", ""), ("aac", ""), ("ogg", "-c:a libvorbis")]:
        first = encode(f"1.{ending}", options)
        damaged[f"rate.{ending}"] = first + encode(f"2.{ending}", f"{options} -ar 22050")
        damaged[f"channels.{ending}"] = first + encode(f"2.{ending}", f"{options} -ac 2")
    check_faults(damaged, "change", 1, 1.05)


def test_segments_after_a_hole_are_not_moved():
    data = encode("a.opus")
    Path("segments").write_text("early a.opus 0 1\nacross a.opus 1 -1\nlate a.opus 3 3.5\n")
    line = source(["a.opus"], "segments=segments allow-truncated=true on-error=skip")
    expected = features(f"{line} ! fbank dither=0")
    pages = ogg_pages(data)
    Path("a.opus").write_bytes(b"".join(pages[:11] + pages[12:]))
    _, _, skipped, truncated = extract(line)
    assert list(truncated) == ["across"] and "Ogg page" in skipped["late"]
    np.testing.assert_array_equal(read_ark("out.ark")["early"], expected["early"])


def test_what_was_truncated_is_remembered_by_a_resumed_run_and_told_in_python():
    Path("cut.flac").write_bytes(encode("a.flac")[:40000])
    line = source(["cut.flac", "a.wav", "later.wav"], "allow-truncated=true threads=1")
    line += " ! fbank threads=1 ! arkwriter location=o.ark manifest=o.json resume=true"
    refuse(line, "later.wav")
    Path("later.wav").symlink_to("a.wav")
    assert "resuming after" in launch(line)
    assert list(reasons_in("o.json", "truncated")) == ["cut.flac"]
    with pytest.warns(speechfeat.DataWarning, match="cut.flac: it is cut short"):
        (batch,) = speechfeat.Loader("wav.scp", "fbank", allow_truncated=True)
    assert batch.lengths.tolist() == [len(matrix) for matrix in read_ark("o.ark").values()]


@pytest.mark.parametrize("place", ["/dev/zero", "yes |"])
def test_an_endless_source_of_no_audio_is_refused(place):
    refuse(f"{source([place], 'allow-commands=true')} ! fakesink", "not audio")


def test_commands_work_where_the_host_ignores_sigchld():
    def ignore():
        signal.signal(signal.SIGCHLD, signal.SIG_IGN)

    launch("fakesrc num-buffers=1 ! fakesink")  # so that no scanner of plugins has to run
    launch(f"{source(['cat a.wav |'], 'allow-commands=true')} ! fakesink", preexec_fn=ignore)
    line = source(["cat a.wav; exit 3 |"], "allow-commands=true")
    assert "status 3" in attempt(f"{line} ! fakesink", preexec_fn=ignore).stdout


@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGKILL])
def test_a_command_does_not_outlive_its_run(number):
    os.mkfifo("alive")
    line = source(["sleep 100 > alive | cat |"], "allow-commands=true")
    words = command(f"-q {line} ! fakesink")
    with subprocess.Popen(words, env=environment()) as run, Path("alive").open() as alive:
        start = time.monotonic()
        run.send_signal(number)
        alive.read()
    assert time.monotonic() - start < 90


def test_a_file_that_another_process_has_leased_is_read():
    holder = f"""import fcntl, signal
signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGIO])
file = open("a.wav", "r+b")
fcntl.fcntl(file, {fcntl.F_SETLEASE}, {fcntl.F_WRLCK})
print(flush=True)
signal.sigwait([signal.SIGIO])"""
    with subprocess.Popen([sys.executable, "-c", holder], stdout=subprocess.PIPE) as process:
        try:
            if not process.stdout.readline():
                pytest.skip("this file system has no leases")
            assert list(extract(source(["a.wav"]))[1]) == ["a.wav"]
        finally:
            process.kill()
