"""corpussrc reads the audio that people have, and says why where it cannot."""

import os
import struct
from pathlib import Path

import numpy as np
import pytest
from manifests import skipped
from support import (
    SPEECH,
    assert_log_mel_close,
    assert_same,
    features,
    launch,
    needs,
    needs_kaldi,
    peak_megabytes,
    read_ark,
    read_wav,
    refuse,
    shell,
    without_sanitizer,
    write_wav,
)

pytestmark = needs("sox", "flac", "ffmpeg")

FFMPEG = "ffmpeg -v error -nostdin -i a.wav"
RAW = "sox a.wav -t raw - | sox -t raw -r 16000 -e signed -b 16 -c 1 -"
LONG = 9_000_000  # samples: too many to be sent whole


@pytest.fixture(autouse=True)
def speech(_work_in_a_new_directory):
    samples = read_wav(SPEECH[-1])[:32000]
    write_wav("a.wav", samples)
    return samples


def source(locations, options="", segments=None):
    """A corpussrc for these locations, with the keys u0, u1 and so on."""
    Path("wav.scp").write_text("".join(f"u{i} {place}\n" for i, place in enumerate(locations)))
    if segments:
        Path("segments").write_text(segments)
    return f"corpussrc location=wav.scp {options}" + (" segments=segments" if segments else "")


def fbank(*locations, options="", settings=""):
    return list(features(f"{source(locations, options)} ! fbank dither=0 {settings}").values())


def patch(path, offset, value, layout="<I"):
    with Path(path).open("r+b") as file:
        file.seek(offset)
        file.write(struct.pack(layout, value))


LOSSLESS = {
    "24.wav": "sox a.wav -b 24 -t wavpcm 24.wav",
    "32.wav": "sox a.wav -b 32 -t wavpcm 32.wav",
    "extensible.wav": "sox a.wav -b 24 extensible.wav",
    "float.wav": "sox a.wav -e float -b 32 float.wav",
    "double.wav": "sox a.wav -e float -b 64 double.wav",
    "float-extensible.wav": f"{FFMPEG} -c:a pcm_f32le float-extensible.wav",
    "rifx.wav": "sox a.wav -B rifx.wav",
    "rf64.wav": f"{FFMPEG} -rf64 always -write_bext 1 rf64.wav",
    "16.flac": "flac -s a.wav -o 16.flac",
    "24.flac": "sox a.wav -b 24 24.flac",
    "little.sph": "sox a.wav -L little.sph",
    "big.sph": "sox a.wav -B big.sph",
    "a.aiff": "sox a.wav a.aiff",
    "a.w64": "sox a.wav a.w64",
    "flac-by-another-name.wav": "flac -s -c a.wav > flac-by-another-name.wav",
    "sox-pipe.wav": f"{RAW} -t wav - | cat > sox-pipe.wav",
    "sox-pipe-24.wav": f"{RAW} -b 24 -t wav - | cat > sox-pipe-24.wav",
    "sox-pipe.sph": f"{RAW} -t sph - | cat > sox-pipe.sph",
    "ffmpeg-pipe.wav": f"{FFMPEG} -f wav - | cat > ffmpeg-pipe.wav",
    "ffmpeg-pipe-rf64.wav": f"{FFMPEG} -rf64 always -f wav - | cat > ffmpeg-pipe-rf64.wav",
    "ffmpeg-pipe.w64": f"{FFMPEG} -f w64 - | cat > ffmpeg-pipe.w64",
    "sox-pipe.au": f"{RAW} -t au - | cat > sox-pipe.au",
    "ffmpeg-pipe.flac": f"{FFMPEG} -f flac - | cat > ffmpeg-pipe.flac",
}


def test_every_lossless_form_gives_the_features_of_the_16_bit_file():
    shell(" && ".join(LOSSLESS.values()))
    expected, *others = fbank("a.wav", *LOSSLESS)
    for name, got in zip(LOSSLESS, others, strict=True):
        np.testing.assert_array_equal(got, expected, err_msg=name)


@pytest.mark.parametrize(
    "encoding", ["-b 8 -t wav", "-e u-law -t wav", "-e a-law -t wav", "-e u-law -t sph"]
)
def test_narrow_samples_are_those_that_sox_decodes(encoding):
    shell(f"sox -D a.wav {encoding} narrow && sox narrow -e signed -b 16 wide.wav")
    np.testing.assert_array_equal(*fbank("narrow", "wide.wav"))


@pytest.mark.parametrize("codec", ["ima-adpcm", "ms-adpcm"])
def test_adpcm_is_read_from_a_pipe_and_past_a_damaged_chunk(codec):
    shell(f"sox -D a.wav -e {codec} b.wav && sox b.wav -e signed -b 16 wide.wav")
    whole = Path("b.wav").read_bytes()
    Path("damaged.wav").write_bytes(whole + b"LIST\x10" + b"\xff" * 99)
    Path("piped.wav").write_bytes(whole)
    patch("piped.wav", whole.index(b"data") + 4, 0)
    expected, *others = fbank("b.wav", "damaged.wav", "piped.wav")
    for got in others:
        np.testing.assert_array_equal(got, expected)
    assert np.abs(expected[:190] - fbank("wide.wav")[0][:190]).mean() < 0.05


def test_a_sphere_file_that_cannot_be_decoded_names_the_way_out():
    shell("sox a.wav a.sph")
    data = Path("a.sph").read_bytes()
    head = data[:1024].replace(b"-s3 pcm", b"-s26 pcm,embedded-shorten-v2.00")[:1024]
    Path("a.sph").write_bytes(head + b"ajkg" + data[1024:9000])
    refuse(f"{source(['a.sph'])} ! fbank ! fakesink", "shorten.*sph2pipe")


@pytest.mark.parametrize("size", [0, 0xFFFFFFFF, 0x7FFFF000])
def test_a_header_from_a_pipe_is_read_to_the_end(size):
    shell("cp a.wav b.wav")
    patch("b.wav", 40, size)
    expected, *others = fbank("a.wav", "b.wav", "cat b.wav |", options="allow-commands=true")
    np.testing.assert_array_equal(others, [expected, expected])


def test_files_that_are_cut_short_or_not_audio_are_listed():
    names = [f"b.{ending}" for ending in ("wav", "flac", "sph", "aiff", "ogg", "w64", "au", "mp3")]
    for name in names:
        shell(f"{FFMPEG} {name}" if name == "b.mp3" else f"sox a.wav {name}")
        os.truncate(name, Path(name).stat().st_size * 3 // 4)
    Path("header.wav").write_bytes(Path("a.wav").read_bytes()[:30])
    Path("empty.wav").touch()
    Path("text.wav").write_text("<html>not found</html>\n" * 20)
    causes = dict.fromkeys([*names, "header.wav"], "cut short") | {
        "empty.wav": "it is empty",
        "text.wav": "cannot read it",
        "absent.wav": "No such file",
        ".": "Is a directory",
        "a.wav:99999999": "past the end",
        "a.wav[0:9]": "takes no [range]",
    }
    _, reasons = skipped(f"{source([*causes, 'a.wav'], 'on-error=skip')} ! fbank")
    for i, (name, cause) in enumerate(causes.items()):
        assert cause in reasons.get(f"u{i}", ""), name
    assert list(read_ark("out.ark")) == [f"u{len(causes)}"]


@pytest.mark.parametrize(
    ("offset", "value", "layout", "message"),
    [
        (22, 1025, "<H", "claims 1025 channels, not 1 to 1024"),
        (22, 0, "<H", "claims 0 channels"),
        (24, 3072001, "<I", "claims 3072001 Hz, not 1 to 3072000"),
        (40, 4_000_000_000, "<I", "promises 4000000000 bytes of audio, but 64000 follow"),
    ],
)
def test_a_header_beyond_the_limits_is_refused(offset, value, layout, message):
    patch("a.wav", offset, value, layout)
    refuse(f"{source(['a.wav'])} ! fbank ! fakesink", f"wav.scp:1: utterance u0: .*{message}")


def test_commands_need_permission_before_any_runs():
    line = source(["a.wav", "touch ran; cat a.wav |"], "on-error=skip")
    refuse(f"{line} ! fbank ! fakesink", "wav.scp:2: .*allow-commands=true")
    assert not Path("ran").exists()


def test_commands_run_in_parallel():
    # Each waits for the other to open the FIFO.
    os.mkfifo("meet")
    commands = ["cat a.wav > meet; cat a.wav |", "cat meet |"]
    np.testing.assert_array_equal(*fbank(*commands, options="allow-commands=true threads=2"))


def test_a_command_that_fails_fails_its_utterance():
    commands = {
        "cat a.wav; echo no licence >&2; exit 3 |": "exited with status 3: no licence",
        "sox absent.wav -t wav - | cat - a.wav |": "absent.wav",
        "cat a.wav; kill -9 $$ |": "killed by signal 9",
        "true |": "it is empty",
        "cat a.wav; yes | true && echo never |": "exited with status 141",
    }
    line = source([*commands, "cat a.wav |"], "allow-commands=true")
    refuse(f"{line} ! fbank ! fakesink", "wav.scp:1: utterance u0: .*status 3: no licence")
    _, reasons = skipped(f"{line} on-error=skip ! fbank")
    for reason, cause in zip(reasons.values(), commands.values(), strict=True):
        assert cause in reason


def test_a_command_whose_reader_stops_early_is_no_failure():
    """SoX's trim closes its input, and the program before it dies of SIGPIPE."""
    shell("sox a.wav long.wav repeat 30")
    trimmed = "cat long.wav | sox -t wav - -t wav - trim 0 2 |"
    np.testing.assert_array_equal(*fbank("a.wav", trimmed, options="allow-commands=true"))


def test_plain_flac_commands_are_decoded_in_process():
    shell("flac -s a.wav -o 'a b.flac'")
    Path("c.flac").symlink_to("a b.flac")
    forms = [
        "flac -c -d -s c.flac |",
        "/no/such/flac -cds 'a b.flac'|",
        "flac -d --stdout c.flac |",
    ]
    expected, *others = fbank("a.wav", *forms)
    np.testing.assert_array_equal(others, [expected] * 3)
    for other in ["flac -c -d -s --skip=9 c.flac |", "flac -c -d -s $(touch ran) |"]:
        refuse(f"{source([other])} ! fbank ! fakesink", "allow-commands")


@needs_kaldi
def test_offsets_into_a_wave_archive():
    source(SPEECH[:3])
    expected = features("corpussrc location=wav.scp ! fbank")
    shell("wav-copy scp:wav.scp ark,scp:waves.ark,waves.scp")
    assert_same(features("corpussrc location=waves.scp ! fbank"), expected)


@needs_kaldi
@pytest.mark.parametrize("place", ["two.wav", "two.flac", "sox two.flac -t wav - |"])
def test_segments_are_kaldis(speech, place):
    write_wav("two.wav", np.stack([speech, speech[::-1]], 1))
    shell("flac -s two.wav")
    segments = "a u0 0 0.7 0\nb u0 0.33337 1.20004 1\nc u0 1.5 -1 1\nd u0 1.1 2.4 0\ne u1 .5 1e0\n"
    source(["two.wav", "a.wav"], segments=segments)
    expected = read_ark(
        shell(
            "extract-segments scp:wav.scp segments ark:- | "
            "compute-fbank-feats --dither=0 ark:- ark:-"
        )
    )
    got = features(f"{source([place, 'a.wav'], 'allow-commands=true', segments)} ! fbank dither=0")
    assert list(got) == list(expected) == list("abcde")
    for key in got:
        assert_log_mel_close(got[key], expected[key])


def test_segments_outside_their_recording_are_listed():
    segments = "a u0 1 2.6\nb u0 2.1 -1\nc u0 0 1 1\nd u0 1 1\ne u1 0 1\nf u0 0 1\n"
    line = source(["a.wav", "absent.wav"], "on-error=skip", segments)
    causes = ["lies outside", "lies outside", "no channel 1", "too short", "No such file"]
    for reason, cause in zip(skipped(f"{line} ! fbank")[1].values(), causes, strict=True):
        assert cause in reason
    assert list(skipped(f"{line} max-overshoot=1 ! fbank")[1]) == list("bcde")


def test_a_recording_is_decoded_once_for_all_its_segments():
    segments = "".join(f"s{i:02} u{i % 2} {i / 20} {i / 20 + 0.5}\n" for i in range(24))
    expected = features(f"{source(['a.wav'] * 2, segments=segments)} ! fbank")
    commands = [f"echo {i} >> runs; cat a.wav |" for i in range(2)]
    line = source(commands, "allow-commands=true threads=3", segments)
    assert_same(features(f"{line} ! fbank"), expected)
    assert sorted(Path("runs").read_text().split()) == ["0", "1"]


def sparse_wav(path, speech, seconds):
    """Silence that ends with the speech. The size in its header wraps around at 4 GiB."""
    size = 2 * 16000 * seconds
    write_wav(path, speech[:0])
    patch(path, 40, size % 2**32)
    with Path(path).open("r+b") as file:
        file.seek(44 + size - speech.nbytes)
        file.write(speech.tobytes())


@pytest.mark.parametrize("hours", [20, 40])
def test_segments_at_the_end_of_a_very_long_recording(speech, hours):
    sparse_wav("long.wav", speech, hours * 3600)
    line = source(["long.wav"], segments=f"a u0 {hours * 3600 - 2} -1\n")
    np.testing.assert_array_equal(features(f"{line} ! fbank dither=0")["a"], fbank("a.wav")[0])


@without_sanitizer
def test_a_long_recording_is_never_held_whole(speech):
    sparse_wav("long.wav", speech, 4 * 3600)
    line = f"{source(['long.wav'])} ! fbank frame-shift=100 ! arkwriter location=out.ark"
    assert peak_megabytes(line) < 100
    assert len(read_ark("out.ark")["u0"]) == 4 * 36000


def test_pieces_give_what_whole_audio_gives(speech):
    write_wav("long.wav", np.resize(speech, LONG))
    shell("flac -s -0 long.wav")
    short, long, flac = fbank("a.wav", "long.wav", "long.flac")
    assert len(long) == 1 + (LONG - 400) // 160
    np.testing.assert_array_equal(flac, long)
    # The speech repeats every 200 frames.
    np.testing.assert_array_equal(long[200:], long[:-200])
    np.testing.assert_array_equal(long[:198], short)


@pytest.fixture(scope="module")
def broken_flac(tmp_path_factory):
    folder = tmp_path_factory.mktemp("long")
    write_wav(folder / "long.wav", np.resize(read_wav(SPEECH[-1]), LONG))
    shell(f"flac -s -0 {folder}/long.wav")
    os.truncate(folder / "long.flac", (folder / "long.flac").stat().st_size // 3)
    return folder / "long.flac"


@pytest.mark.parametrize(
    "rest",
    [
        "fbank ! arkwriter location=out/ark scp=out/scp",
        "fbank ! deltas ! cmvn ! arkwriter location=out/ark compress=true",
        "fbank ! cmvn mode=global ! arkwriter location=out/ark text=true",
        "speed-augment expand=true ! fbank ! cmvn mode=sliding ! npywriter location=out",
    ],
)
def test_a_long_recording_that_fails_midway_leaves_no_trace(broken_flac, rest):
    def run(middle, options):
        shell("rm -rf out; mkdir out")
        Path("utt2spk").write_text("u0 s\nu1 s\nu2 s\nu3 s\n")
        line = source(["a.wav", middle, SPEECH[0], middle], f"utt2spk=utt2spk {options}")
        return f"{line} ! {rest}"

    def files():
        return {path.name: path.read_bytes() for path in Path("out").iterdir()}

    refuse(run(broken_flac, ""), "wav.scp:2: utterance u1: .*cut short or damaged")
    launch(run("absent.wav", "on-error=skip"))
    expected = files()
    assert "u3: " in launch(run(broken_flac, "on-error=skip"))
    assert files() == expected


@needs_kaldi
def test_mixed_rates_and_channels_are_kaldis(speech):
    write_wav("two.wav", np.stack([speech, speech[::-1]], 1))
    shell("sox -D two.wav -r 44100 44.wav && sox -D a.wav -r 48000 -c 3 48.wav")
    got = fbank("44.wav", "a.wav", "two.wav", "48.wav", "a.wav")
    kaldi = shell("compute-fbank-feats --dither=0 --allow-downsample scp:wav.scp ark:-")
    for ours, theirs in zip(got, read_ark(kaldi).values(), strict=True):
        assert_log_mel_close(ours, theirs)


def test_a_channel_or_rate_that_does_not_suit_follows_on_error(speech):
    write_wav("two.wav", np.stack([speech[::-1], speech], 1))
    write_wav("low.wav", np.stack([speech, speech], 1), 8000)
    line = source(["a.wav", "low.wav", "two.wav"], "on-error=skip")
    _, reasons = skipped(f"{line} ! fbank dither=0 channel=1")
    assert "channel" in reasons["u0"] and "allow-upsample" in reasons["u1"]
    np.testing.assert_array_equal(read_ark("out.ark")["u2"], fbank("a.wav")[0])


def test_audio_too_short_is_left_out_at_either_end_of_a_speaker(speech):
    write_wav("short.wav", speech[:399])
    write_wav("none.wav", speech[:0])
    Path("utt2spk").write_text("u0 s\nu1 s\nu2 s\nu3 t\nu4 u\nu5 u\n")
    line = source(["short.wav", "a.wav", "none.wav", "short.wav", "a.wav", "short.wav"])
    _, reasons = skipped(f"{line} utt2spk=utt2spk ! fbank dither=0 ! cmvn")
    assert list(reasons) == ["u0", "u2", "u3", "u5"]
    assert all("too short" in reason for reason in reasons.values())
    got, plain = read_ark("out.ark"), fbank("a.wav")[0]
    assert_same(got, dict.fromkeys(["u1", "u4"], plain - plain.mean(0, np.float64)), 5e-5)


def test_a_constant_column_stays_finite_under_norm_vars(speech):
    write_wav("silence.wav", 0 * speech)
    line = f"{source(['silence.wav'])} ! fbank dither=0 ! cmvn norm-vars=true"
    assert "column 0 is constant" in launch(f"{line} ! arkwriter location=out.ark")
    assert np.abs(read_ark("out.ark")["u0"]).max() < 1e-5
