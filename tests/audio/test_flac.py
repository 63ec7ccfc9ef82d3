"""Our own FLAC decoder gives back what the encoders were given, at every vector level.

SPEECHFEAT_TEST_FLACS sets the number of files."""

import os
from pathlib import Path

import numpy as np
import pytest
import speechfeat
from sounds import FFMPEG, source
from support import (
    LEVELS,
    SPEECH,
    all_speech,
    assert_same,
    features,
    launch,
    needs,
    read_wav,
    shell,
    write_wav,
)

pytestmark = needs("ffmpeg", "flac")

COUNT = int(os.environ.get("SPEECHFEAT_TEST_FLACS", "80"))
DEBUG = {"GST_DEBUG": "spf-corpus:5"}


def stretch(random, speech, count):
    voice = np.resize(np.roll(speech, random.integers(len(speech))), count).astype(float)
    return random.choice(
        [
            voice,
            voice * random.choice([0.01, 40]),
            np.full(count, random.choice([0, -32768, 32767, 5])),
            random.normal(0, 2 ** random.uniform(0, 15), count),
            random.choice([-32768, 32767], count),
            np.where(random.random(count) < 0.003, 30000, random.integers(-1, 2, count)),
            32767 * np.sin(np.arange(count) * random.uniform(0, 3)),
        ]
    )


def signal(random, speech):
    """Speech, silence, clipping, noise, clicks and tones, with or without wasted bits."""
    sizes = random.integers(1, random.choice([20, 3000, 40000]), random.integers(1, 6))
    left = np.concatenate([stretch(random, speech, size) for size in sizes])
    channels = [left]
    if random.random() < 0.5:
        other = stretch(random, speech, len(left))
        channels.append(random.choice([left, -left - 1, other, left + other / 50, left / 2]))
    wasted = int(random.choice([0, 0, 0, 1, 8, 15]))
    return np.clip(np.stack(channels, 1), -32768, 32767).astype(np.int16) >> wasted << wasted


def encoder(random, name):
    block = random.choice([16, 17, 192, 576, 1000, 1152, 4096, 4096, 4608, 16384, 65535])
    if random.random() < 0.4:
        level, mode = (
            random.integers(13),
            random.choice(["auto", "indep", "mid_side", "right_side"]),
        )
        options = f"-compression_level {level} -frame_size {block} -ch_mode {mode}"
        return f"{FFMPEG} -i {name}.wav {options} {name}.flac"
    order = min(random.choice([0, 1, 7, 13, 32]), block - 1)
    options = random.choice(["", "", f"-l {order}", "-r 15", "-r 8,8", "-q 15", "-q 5", "-M"])
    return f"flac -s --lax -{random.integers(9)} -b {block} {options} {name}.wav"


def test_random_files_give_the_samples_that_were_encoded():
    speech = all_speech()
    expected = []
    for seed in range(COUNT):
        random = np.random.default_rng(seed)
        samples = signal(random, speech)
        expected.append(samples.tobytes())
        write_wav(f"{seed}.wav", samples)
        shell(encoder(random, seed))

    line = source([f"{seed}.flac" for seed in range(COUNT)])
    for level in LEVELS:
        log = launch(f"{line} ! multifilesink location=%d.raw", DEBUG | {"SPEECHFEAT_CPU": level})
        assert log.count("as ordinary FLAC") == COUNT and "library takes over" not in log
        for seed, samples in enumerate(expected):
            assert Path(f"{seed}.raw").read_bytes() == samples, (level, seed)


@pytest.mark.parametrize("channels", [1, 2])
def test_a_segment_needs_only_its_own_frames(speech, channels):
    random = np.random.default_rng(0)
    parts = [speech, speech * 0, speech // 100, *[speech] * 9, *[speech * 0] * 40, *[speech] * 9]
    samples = np.concatenate(parts)
    write_wav("long.wav", np.stack([samples, samples[::-1]], 1)[:, :channels])
    shell("flac -s long.wav")
    starts = [0, *random.uniform(0, len(samples) / 16000 - 3, 40), len(samples) / 16000 - 2]

    def run(place, chosen, env=None):
        lines = [f"s{i} {place} {start} {start + 2}\n" for i, start in enumerate(chosen)]
        Path("segments").write_text("".join(lines))
        return features(f"{source([place], 'segments=segments')} ! fbank dither=0", env)

    assert_same(run("long.flac", starts, {"TMPDIR": "absent"}), run("long.wav", starts))
    data = bytearray(Path("long.flac").read_bytes())
    data[len(data) // 4 : len(data) * 3 // 4] = bytes(len(data) * 3 // 4 - len(data) // 4)
    Path("long.flac").write_bytes(data)
    assert_same(run("long.flac", [1, 235]), run("long.wav", [1, 235]))


def test_audio_that_looks_like_a_frame_header_is_read():
    noise = np.random.default_rng(0).integers(-32768, 32768, 3 * 4096).astype("<i2")
    write_wav("b.wav", noise)
    data = shell("flac -s -c -0 -b 4096 b.wav")
    start = data.index(b"\xff\xf8\xc5\x08\x01")
    noise[1000:1003] = np.frombuffer(data[start : start + 6], ">i2")
    write_wav("b.wav", noise)
    data = shell("flac -s -c -0 -b 4096 b.wav")
    assert data.count(b"\xff\xf8\xc5\x08\x01") == 2
    np.testing.assert_array_equal(speechfeat.load(data)[0] * 32768, noise)


@pytest.mark.parametrize("stated", [0, 4096, 60000])
def test_more_frames_than_the_header_states_are_all_read(speech, stated):
    data = shell("flac -s -c a.wav")
    changed = data[:22] + stated.to_bytes(4, "big") + data[26:]
    np.testing.assert_array_equal(speechfeat.load(changed)[0] * 32768, speech)


def crc(data, polynomial, bits):
    value = 0
    for byte in data:
        value ^= byte << bits - 8
        for _ in range(8):
            value = (value << 1 ^ (polynomial if value >> bits - 1 else 0)) % (1 << bits)
    return value.to_bytes(bits // 8, "big")


def test_blocks_of_varying_size_as_early_encoders_numbered_them():
    """Their headers count samples, but lack the bit that says so."""
    sizes = [1152, 576, 2304, 576, 1152] * 4
    samples = np.resize(read_wav(SPEECH[0]), sum(sizes)).astype(np.int16)
    facts = (16000 << 44 | 15 << 36 | len(samples)).to_bytes(8, "big")
    data, first = b"fLaC\x80\0\0\x22\x02\x40\x09\0" + bytes(6) + facts + bytes(16), 0
    for size in sizes:
        frame = b"\xff\xf8\x75\x08" + chr(first).encode() + (size - 1).to_bytes(2, "big")
        frame += crc(frame, 7, 8) + b"\2" + samples[first : first + size].astype(">i2").tobytes()
        data, first = data + frame + crc(frame, 0x8005, 16), first + size
    Path("old.flac").write_bytes(data)
    shell("flac -s -t old.flac")
    assert np.array_equal(speechfeat.load("old.flac")[0] * 32768, samples)
