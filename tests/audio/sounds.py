"""What the tests of decoding share."""

import os
import shlex
from pathlib import Path

import numpy as np
from support import launch, reasons_in, shell

FFMPEG = "ffmpeg -v error -nostdin -y"
# Lossy samples agree to the bit only with an ffmpeg of the same build as the module's libraries.
DECODER = os.environ.get("SPEECHFEAT_TEST_DECODER", "ffmpeg")


def by_ffmpeg(path, options=""):
    """All the samples, interleaved. ffmpeg must not complain."""
    command = f"{shlex.quote(DECODER)} -v error -nostdin -xerror -i {path} {options} -f f32le -"
    return np.frombuffer(shell(command), "<f4")


def source(locations, options=""):
    """A corpussrc in which each location is its own key, with _ for a space."""
    lines = [f"{str(place).replace(' ', '_')} {place}\n" for place in locations]
    Path("wav.scp").write_text("".join(lines))
    return f"corpussrc location=wav.scp {options}"


def probe(locations, options=""):
    """The seconds that each location is planned with."""
    launch(f"{source(locations, options)} on-error=skip order=shortest write-order=o ! fakesink")
    return {key: float(rank) for key, rank, _ in map(str.split, Path("o").read_text().splitlines())}


def extract(line):
    """Returns what is printed, the seconds of each key, and the reasons in the manifest."""
    writer = "arkwriter location=out.ark utt2dur=utt2dur manifest=out.json"
    printed = launch(f"{line} ! fbank dither=0 allow-upsample=true ! {writer}")
    reasons = [reasons_in("out.json", kind) for kind in ("skipped", "truncated")]
    lines = map(str.split, Path("utt2dur").read_text().splitlines())
    return printed, {key: float(seconds) for key, seconds in lines}, *reasons


def id3v2(size):
    """A tag with noise in it, as a picture is."""
    frame = b"PRIV" + size.to_bytes(4, "big") + b"\0\0" + np.random.default_rng(0).bytes(size)
    return b"ID3\3\0\0" + bytes(len(frame) >> shift & 0x7F for shift in (21, 14, 7, 0)) + frame


def ape_tag(size):
    item = size.to_bytes(4, "little") + b"\2\0\0\0Cover\0" + np.random.default_rng(1).bytes(size)
    fields = b"APETAGEX" + np.array([2000, len(item) + 32, 1], "<u4").tobytes()
    return fields + b"\0\0\0\xa0" + bytes(8) + item + fields + b"\0\0\0\x80" + bytes(8)


ID3V1 = b"TAG" + b"a title".ljust(125, b"\0")


def ogg_pages(data):
    pages = []
    while data:
        size = 27 + data[26] + sum(data[27 : 27 + data[26]])
        pages.append(data[:size])
        data = data[size:]
    return pages


def with_ogg_flags(page, flags):
    page = bytearray(page)
    page[5], page[22:26], crc = flags, bytes(4), 0
    for byte in page:
        crc ^= byte << 24
        for _ in range(8):
            crc = (crc << 1) ^ (0x104C11DB7 if crc >> 31 else 0)
    page[22:26] = crc.to_bytes(4, "little")
    return bytes(page)


def shorten_sphere(samples):
    """SPHERE with version 2 of shorten, predicting each sample from the one before."""

    def rice(value, bits):
        return "0" * (value >> bits) + "1" + (f"{value % 2**bits:0{bits}b}" if bits else "")

    def number(value):
        return rice(value.bit_length(), 2) + rice(value, value.bit_length())

    # The kind of sample, channels, block size, highest order, blocks in a mean, bytes to skip.
    bits = "".join(map(number, (5, 1, 200, 0, 0, 0)))
    for block in np.diff(samples.astype(int), prepend=0).reshape(-1, 200).tolist():
        bits += rice(1, 2) + rice(8, 3)
        bits += "".join(rice(2 * x if x >= 0 else -2 * x - 1, 9) for x in block)
    bits += rice(4, 2)
    bits += "0" * (-len(bits) % 32)
    head = (
        f"NIST_1A\n   1024\nsample_count -i {len(samples)}\nsample_rate -i 16000\n"
        "channel_count -i 1\nsample_n_bytes -i 2\nsample_byte_format -s2 01\n"
        "sample_coding -s26 pcm,embedded-shorten-v2.00\nend_head\n"
    )
    return head.encode().ljust(1024) + b"ajkg\2" + int(bits, 2).to_bytes(len(bits) // 8, "big")
