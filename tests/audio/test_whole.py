"""A file that ffmpeg reads whole gives all its samples, from any blob, and its length is cheap."""

import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
import speechfeat
from sounds import (
    FFMPEG,
    ID3V1,
    ape_tag,
    by_ffmpeg,
    extract,
    id3v2,
    ogg_pages,
    probe,
    shorten_sphere,
    source,
    with_ogg_flags,
)
from support import assert_same, environment, features, launch, needs, read_ark, refuse, shell

pytestmark = needs("ffmpeg", "sox")

PICTURES = "-f lavfi -i color=s=16x16:d=5:r=5"
LOSSLESS = {
    "a.flac": "",
    "24.flac": "-sample_fmt s32",
    "flac.oga": "",
    "flac.mka": "-c:a flac",
    "alac.m4a": "-c:a alac",
    "alac.caf": "-c:a alac",
    "a.caf": "",
    "a.aiff": "",
    "24.aiff": "-c:a pcm_s24be",
    "a.au": "",
    "a.w64": "",
    "double.wav": "-c:a pcm_f64le",
    "64.wav": "-c:a pcm_s64le",
    "a.wv": "",
    "a.tta": "",
    "a.voc": "-c:a pcm_s16le",
    "pcm.mov": "-c:a pcm_s16le",
    "pcm.avi": f"{PICTURES} -c:a pcm_s16le",
    "video.mkv": f"{PICTURES} -c:v mpeg4 -c:a flac",
}
LOSSY = {
    "a.mp3": "",
    "vbr.mp3": "-q:a 4",
    "untagged.mp3": "-q:a 4 -write_xing 0",
    "stereo.mp3": "-ac 2 -ar 44100",
    "8k.mp3": "-ar 8000",
    "a.mp2": "",
    "a.ogg": "-c:a libvorbis",
    "a.spx": "",
    "late.wma": "-b:a 32k -output_ts_offset 100",
    "a.m4a": "",
    "six.m4a": "-ac 6 -ar 48000",
    "fragments.mp4": "-movflags frag_keyframe+empty_moov -frag_duration 500000",
    "video.mp4": f"{PICTURES} -c:v mpeg4",
    "a.aac": "",
    "a.ac3": "-ar 48000",
    "a.wma": "-b:a 32k",
    "vorbis.webm": "-c:a libvorbis",
    "a.ts": "-c:a aac",
    "a.flv": "-c:a aac",
    "u8.wav": "-c:a pcm_u8",
    "mulaw.wav": "-c:a pcm_mulaw",
    "adpcm.wav": "-c:a adpcm_ms",
    "mp3.wav": "-c:a libmp3lame",
    "ima.aiff": "-c:a adpcm_ima_qt",
}
# Their packets do not tell their samples, so the plan takes the container's duration.
ESTIMATED = {"a.wma", "late.wma", "alac.caf", "a.wv", "a.tta", "flac.mka", "video.mkv"}


def encode(name, options=""):
    shell(f"{FFMPEG} -i a.wav {options} {name}")
    return Path(name).read_bytes()


def load(audio):
    return speechfeat.load(audio)[0].ravel()


def test_each_format_gives_ffmpegs_samples_and_its_planned_length(speech, capfd):
    seconds = {}
    for name, options in (LOSSLESS | LOSSY).items():
        data = encode(name, options)
        samples, rate = speechfeat.load(name)
        expected = speech / np.float32(32768) if name in LOSSLESS else by_ffmpeg(name)
        np.testing.assert_array_equal(samples.ravel(), expected, err_msg=name)
        np.testing.assert_array_equal(load(data), expected, err_msg=name)
        seconds[name] = len(samples) / rate
    assert capfd.readouterr() == ("", "")
    for name, planned in probe(seconds).items():
        assert planned == pytest.approx(seconds[name], abs=0.3 if name in ESTIMATED else 1e-6), name


@pytest.mark.parametrize("name", ["a.opus", "a.webm"])
@pytest.mark.parametrize("rate", [8000, 16000, 48000])
def test_opus_comes_at_its_headers_rate(name, rate):
    encode(name, f"-ar {rate} -c:a libopus -b:a 64k")
    samples, got_rate = speechfeat.load(name)
    expected = by_ffmpeg(name, f"-ar {rate}")
    assert (got_rate, len(samples)) == (rate, pytest.approx(len(expected), abs=1))
    count = min(len(samples), len(expected))
    assert np.corrcoef(samples[:count], expected[:count])[0, 1] > 0.97
    assert probe([name])[name] == pytest.approx(len(samples) / rate, abs=1e-6)


def test_opus_with_several_streams():
    gains = "|".join(f"c{i}={(i + 1) / 6}*c0" for i in range(6))
    encode("a.opus", f"-af 'pan=5.1|{gains}' -ar 48000 -b:a 400k")
    samples, expected = speechfeat.load("a.opus")[0], by_ffmpeg("a.opus").reshape(-1, 6)
    np.testing.assert_allclose(samples, expected, atol=0.02)


@pytest.mark.parametrize(
    "options",
    [
        "-t 30 -c:a libvorbis -f webm",
        "-af atempo=1.2 -c:a libvorbis -f webm",
        "-t 30 -c:a aac -f flv",
        "-f avi",
    ],
)
def test_a_duration_that_a_writer_to_a_pipe_has_guessed_is_no_damage(options):
    shell(f"{FFMPEG} -i a.wav {options} - | cat >piped")
    np.testing.assert_array_equal(load("piped"), by_ffmpeg("piped"))


def test_aiff_that_was_written_to_a_pipe(speech):
    data = shell(f"{FFMPEG} -i a.wav -f aiff - | cat")
    np.testing.assert_array_equal(load(data) * 32768, speech)


def test_what_a_video_keeps_beside_its_pictures_is_no_hole():
    alpha = "nullsrc=s=64x64:d=4:r=25,format=yuva420p,geq=lum=0:a='random(1)*255'"
    encode("a.webm", f'-f lavfi -i "{alpha}" -c:v libvpx-vp9 -ar 44100 -c:a libvorbis')
    np.testing.assert_array_equal(load("a.webm"), by_ffmpeg("a.webm"))


def test_shorten_in_sphere(speech):
    Path("a.sph").write_bytes(shorten_sphere(speech))
    np.testing.assert_array_equal(by_ffmpeg("a.sph") * 32768, speech)
    np.testing.assert_array_equal(load("a.sph") * 32768, speech)
    assert probe(["a.sph"])["a.sph"] == pytest.approx(len(speech) / 16000)


@pytest.mark.parametrize(
    ("name", "options"),
    [
        ("a.mp3", ""),
        ("a.mp3", "-q:a 4 -write_xing 0 -id3v2_version 0"),
        ("a.flac", ""),
        ("a.flac", "-sample_fmt s32"),
        ("a.ogg", "-c:a libvorbis"),
        ("a.opus", ""),
        ("b.wav", ""),
        ("b.wav", "-c:a pcm_mulaw"),
        ("a.aac", ""),
    ],
)
def test_tags_and_padding_around_the_audio_change_nothing(name, options):
    data = encode(name, options)
    expected = load(data)
    trailers = [ID3V1, bytes(5000), ape_tag(100) + ID3V1, id3v2(20000), ape_tag(30000)]
    for number, trailer in enumerate(trailers):
        np.testing.assert_array_equal(load(data + trailer), expected, err_msg=str(number))
    for size in (100, 1_500_000):
        np.testing.assert_array_equal(load(id3v2(size) + data), expected, err_msg=str(size))
    if name == "a.mp3":
        np.testing.assert_array_equal(load(bytes(3000) + data)[-60000:], expected[-60000:])


@pytest.mark.parametrize("between", [b"", ID3V1, ape_tag(9000) + ID3V1, bytes(700)], ids=len)
@pytest.mark.parametrize("options", ["", "-id3v2_version 0", "-write_xing 0"])
def test_joined_mp3_files_give_every_part(options, between):
    first, second = encode("1.mp3", options), encode("2.mp3", f"-af areverse -q:a 2 {options}")
    Path("both.mp3").write_bytes(first + between + second)
    got, start, end = load("both.mp3"), load(first), load(second)
    np.testing.assert_array_equal(got, np.concatenate([start, end]))
    assert probe(["both.mp3"])["both.mp3"] == pytest.approx(len(got) / 16000)


@pytest.mark.parametrize("codec", ["libvorbis", "libopus", "flac"])
def test_chained_ogg_is_its_links_in_a_row(codec):
    links = [encode(f"{i}.oga", f"-t {i + 1} -c:a {codec} -bitexact") for i in range(3)]
    Path("chain.oga").write_bytes(b"".join(links))
    expected = np.concatenate([load(link) for link in links])
    np.testing.assert_array_equal(load("chain.oga"), expected)
    assert probe(["chain.oga"])["chain.oga"] == pytest.approx(len(expected) / 16000)


def test_a_misplaced_end_flag_is_no_damage():
    data = encode("a.ogg", "-c:a libvorbis")
    *pages, last_but_one, last = ogg_pages(data)
    moved = b"".join([*pages, with_ogg_flags(last_but_one, 4), with_ogg_flags(last, 0)])
    np.testing.assert_array_equal(load(moved)[:63400], load(data)[:63400])


def test_a_recording_with_pauses_in_its_times_is_no_damage():
    encode("call.webm", "-af 'asetpts=PTS+floor(T)/TB' -c:a libopus")
    assert len(load("call.webm")) >= 63400


def test_wav_headers_that_writers_get_wrong(speech):
    data = Path("a.wav").read_bytes()

    def patched(riff, size):
        return data[:4] + riff.to_bytes(4, "little") + data[8:40] + size.to_bytes(4, "little")

    sizes = [0, 2_000_000_000, 0x7FFFFFDB, 0x7FFFFFFF, 0x7FFFF000, 0xFFFFFFDB, len(data)]
    forms = [patched(size + 36, size) + data[44:] for size in sizes]
    forms.append(patched(len(data) - 8, len(data) - 42) + data[44:])
    forms += [data[:32] + bytes([block, 0]) + data[34:] for block in (0, 1, 4, 7)]
    forms.append(data[:12] + data[36:] + data[12:36])
    for number, form in enumerate(forms):
        np.testing.assert_array_equal(load(form) * 32768, speech, err_msg=str(number))


def test_any_size_from_a_command_that_succeeded_is_no_damage():
    encode("a.flac")
    commands = [
        f"{FFMPEG} -i a.wav -f wav - | sox -V1 --vol 0.5 -t wav - -r 8000 -t wav - |",
        "head -c 32044 a.wav |",
        "sox a.wav -t aiff - trim 0 1 |",
        f"{FFMPEG} -i a.flac -t 1.01 -c copy -f flac - |",
    ]
    _, seconds, skipped, truncated = extract(source(commands, "allow-commands=true"))
    assert list(seconds.values()) == pytest.approx([3.9625, 1, 1, 1.08], abs=0.25)
    assert not skipped and not truncated


def test_entries_of_an_archive_end_where_they_should():
    forms = {"a.flac": "", "24.flac": "-sample_fmt s32", "a.opus": "", "a.mp3": "", "a.aiff": ""}
    forms |= {"mulaw.wav": "-c:a pcm_mulaw", "a.ogg": ""}
    archive, places = b"", []
    for name, options in forms.items():
        for _ in range(2):
            archive += b"key "
            places.append(f"all.ark:{len(archive)}")
            archive += encode(name, options)
    Path("all.ark").write_bytes(archive)
    expected = features(f"{source(forms)} ! fbank dither=0")
    got = features(f"{source(places)} ! fbank dither=0")
    for number, matrix in enumerate(got.values()):
        np.testing.assert_array_equal(matrix, expected[list(forms)[number // 2]], str(number))


@pytest.mark.parametrize("name", ["a.webm", "a.aac"])
def test_an_entry_that_would_swallow_the_next_is_refused(name):
    Path("all.ark").write_bytes(2 * (b"key " + encode(name)))
    refuse(f"{source(['all.ark:4'])} ! fakesink", "does not say where it ends")


@pytest.mark.parametrize("name", ["a.sph", "mulaw.wav", "a.aiff", "a.mp3", "a.flac"])
def test_segments_are_parts_of_the_whole(name):
    if name == "a.sph":
        shell("sox a.wav -B a.sph")
    else:
        encode(name, "-c:a pcm_mulaw" if "law" in name else "")
    shell(f"{FFMPEG} -i {name} -c:a pcm_f32le whole.wav")
    cuts = [(3, 3.9), (0, 0.3), (1.234, 2.5), (2, -1)]

    def run(place):
        Path("segments").write_text("".join(f"{a} {place} {a} {b}\n" for a, b in cuts))
        return features(f"{source([place], 'segments=segments')} ! fbank dither=0")

    assert_same(run(name), run("whole.wav"))


def test_only_a_long_recording_needs_a_temporary_file():
    encode("short.mp3")
    shell(f"sox a.wav -r 48000 -c 2 b.wav repeat 24 && {FFMPEG} -i b.wav -c:a mp2 long.mp2")
    shell(f"{FFMPEG} -i long.mp2 -c:a pcm_s16le long.wav")
    shell(f"{FFMPEG} -stream_loop 1 -i long.mp2 -c copy longer.mp2")
    env = {"TMPDIR": "absent"}
    launch(f"{source(['short.mp3', 'long.mp2'])} ! fakesink", env)
    refuse(f"{source(['longer.mp2'])} ! fakesink", "cannot create a temporary file", env)
    np.testing.assert_array_equal(load("longer.mp2"), by_ffmpeg("longer.mp2"))


def test_a_command_that_tells_a_length_is_not_run_again():
    commands = [f"echo {i} >> runs; sox a.wav -t wav - trim 0 {3 - i} |" for i in range(3)]
    line = source(commands, "allow-commands=true order=shortest")
    assert list(extract(line)[1].values()) == [1, 2, 3]
    assert sorted(Path("runs").read_text().split()) == ["0", "1", "2"]

    Path("runs").unlink()
    loader = speechfeat.Loader("wav.scp", "fbank", allow_commands=True)
    for epoch in range(2):
        loader.set_epoch(epoch)
        assert sorted(n for batch in loader for n in batch.lengths) == [98, 198, 298]
        assert len(Path("runs").read_text().split()) == 3 * (epoch + 1)


def test_the_module_is_opened_only_for_other_audio():
    encode("a.flac"), encode("a.mp3")
    program = """import speechfeat
for name in "a.wav", "a.flac", "a.mp3":
    speechfeat.load(name)
    print("libavcodec" in open("/proc/self/maps").read())"""
    env = environment(PYTHONPATH=Path(speechfeat.__file__).parent.parent)
    printed = subprocess.check_output([sys.executable, "-c", program], env=env, text=True)
    assert printed.split() == ["False", "False", "True"]


@pytest.mark.parametrize(
    "text",
    [
        "ffconcat version 1.0\nfile a.wav\n",
        "#EXTM3U\n#EXT-X-TARGETDURATION:4\n#EXTINF:4,\na.ts\n#EXT-X-ENDLIST\n",
    ],
)
def test_a_playlist_opens_no_other_file(text):
    encode("a.ts")
    Path("list.mp3").write_text(text)
    with pytest.raises(speechfeat.Error, match=r"not audio|which is not read"):
        speechfeat.load("list.mp3")


def test_floats_on_the_scale_of_integers_are_warned_of_once():
    encode("loud.wav", "-af volume=32768:precision=float -c:a pcm_f32le")
    encode("hot.wav", "-af volume=4:precision=float -c:a pcm_f32le")
    assert extract(source(["loud.wav", "./loud.wav"]))[0].count("far beyond -1 to 1") == 1
    assert "WARNING" not in extract(source(["hot.wav"]))[0]
    with pytest.warns(speechfeat.DataWarning, match="divide such audio by 32768"):
        speechfeat.load("loud.wav")


@pytest.mark.parametrize("layout", ["interleaved", "non-interleaved"])
@pytest.mark.parametrize("kind", ["U8", "S8", "S16LE", "S16BE", "S24BE", "U32LE", "F32LE", "F64LE"])
def test_elements_take_every_raw_format(speech, kind, layout):
    narrow = speech // 256 * 256
    Path("raw").write_bytes(np.stack([narrow[::-1], narrow], 1).astype("<i2").tobytes())
    start = "filesrc location=raw ! rawaudioparse sample-rate=16000 num-channels=2"
    caps = f"audioconvert dithering=none ! audio/x-raw,format={kind},layout={layout}"
    for rest in ("fbank channel=1 dither=0", "speed-augment factor=1.1 ! mfcc channel=1 dither=0"):
        assert_same(features(f"{start} ! {caps} ! {rest}"), features(f"{start} ! {rest}"))


@pytest.mark.parametrize("rest", ["fbank", "volume-augment ! fbank", "endpointer ! fbank"])
@pytest.mark.parametrize("kind, chosen", [("U8", "S32LE"), ("S16BE", "S16LE")])
def test_audioconvert_hands_a_resampler_a_format_of_the_kernels(speech, kind, chosen, rest):
    Path("raw").write_bytes(speech.astype("<i2").tobytes())
    start = (
        "filesrc location=raw ! rawaudioparse sample-rate=8000 num-channels=1"
        f" ! audioconvert dithering=none ! audio/x-raw,format={kind} ! audioconvert"
    )
    end = f"audioresample ! audio/x-raw,rate=16000 ! {rest} dither=0"
    expected = features(f"{start} ! audio/x-raw,format={chosen} ! {end}")
    assert_same(features(f"{start} ! {end}"), expected)


def test_raw_doubles_may_be_cut_anywhere(speech):
    Path("raw").write_bytes((speech / 32768).astype("<f8").tobytes())
    caps = "audio/x-raw,format=F64LE,layout=interleaved,rate=16000,channels=1"
    launch(f"filesrc location=raw blocksize=1001 ! {caps} ! fbank dither=0 ! arkwriter location=o")
    (got,), (expected,) = (
        read_ark("o").values(),
        features(f"{source(['a.wav'])} ! fbank dither=0").values(),
    )
    np.testing.assert_array_equal(got, expected)
