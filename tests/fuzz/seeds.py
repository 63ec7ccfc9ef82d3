"""Writes the inputs that each fuzz target starts from into DIRECTORY/TARGET."""

import math
import struct
import subprocess
import sys
import tempfile
from pathlib import Path


def wave(codec=1, channels=1, bits=16, size=None, tag=b"RIFF", before=b"", extension=b""):
    order = ">" if tag == b"RIFX" else "<"
    frame = channels * bits // 8
    samples = bytes(range(4 * frame))
    layout = struct.pack(order + "HHIIHH", codec, channels, 16000, 16000 * frame, frame, bits)
    body = b"WAVE" + before + b"fmt " + struct.pack(order + "I", 16 + len(extension))
    body += layout + extension + b"data"
    body += struct.pack(order + "I", len(samples) if size is None else size) + samples
    return tag + struct.pack(order + "I", len(body)) + body


def flac(options, channels=1, scale=1):
    """A few hundred samples of a tone with a click and some silence, from the flac program."""
    tone = [int(900 * math.sin(i / 7) + i * i % 23) * (i % 300 < 250) for i in range(600)]
    tone[100] = 2000
    samples = [(x + x // 9 * c) * scale for x in tone for c in range(channels)]
    raw = f"--endian=little --sign=signed --channels={channels} --bps=16 --sample-rate=16000"
    with tempfile.NamedTemporaryFile(suffix=".raw") as file:
        file.write(struct.pack(f"<{len(samples)}h", *samples))
        file.flush()
        line = f"flac --totally-silent -c --lax --no-padding -S- --force-raw-format {raw} {options}"
        return subprocess.check_output([*line.split(), file.name])


def plain(token, code):
    return b"k \0B" + token + struct.pack(f"<bibi6{code}", 4, 2, 4, 3, *range(6))


def compressed(token, payload):
    return b"k \0B" + token + struct.pack("<ffii", -1, 2, 2, 3) + bytes(range(payload))


def texts(*files):
    return "\1".join(files).encode()


MATRICES = [
    plain(b"FM ", "f"),
    plain(b"DM ", "d"),
    compressed(b"CM ", 30),
    compressed(b"CM2 ", 12),
    compressed(b"CM3 ", 6),
    b"k \0BCM " + bytes(20),
    b"k  [\n  1 2.5 inf \n  3 -4e-2 nan ]\n",
    b"k [ 1 2 ; 3 4 ]\n",
]
SCP = "a a.wav\nb flac -c -d -s 'b c.flac' |\nc waves.ark:12\nd sox d.mp3 -t wav - |[0:3,1:2]\n"
CONF = "--num_mel_bins=80 # wide\r\n\n--Use-Energy\n --window-type= hamming \n"
SEEDS = {
    "wav": [
        *(wave(bits=bits, channels=2) for bits in (8, 16, 24, 32)),
        *(wave(size=size) for size in (0, 0x7FFFF000, 0xFFFFFFFF)),
        wave(codec=3, bits=32),
        wave(codec=7, bits=8),
        wave(codec=0xFFFE, extension=struct.pack("<HHIH14x", 22, 16, 4, 1)),
        wave(tag=b"RIFX"),
        wave(tag=b"RF64", size=0xFFFFFFFF, before=b"ds64" + struct.pack("<IQQQI", 28, 80, 8, 4, 0)),
        b"k " + wave(before=b"LIST\3\0\0\0abc\0"),
    ],
    "flac": [
        flac("-b 16 -0"),
        flac("-b 32 -8", scale=4),
        flac("-b 72 -r 3,3 -l 32 -e", scale=13),
        flac("-b 32 -8", channels=2),
        flac("-b 192 -0", channels=2, scale=8),
    ],
    "ark": [
        *(b"0:1,1:2\n" + matrix for matrix in MATRICES),
        b":,0:0\n" + b"".join(MATRICES),
        b"\n" + plain(b"DM ", "d")[2:],
    ],
    "lists": [
        texts(SCP, "a s\nb s\nc t\nd t\n", "s a b\nt c d\n"),
        texts(SCP, "u s\nv s\n", "", "u a 0 1.5\nv b 0.25 -1 1\n"),
        texts("\ufeff" + SCP.replace("\n", "\r\n"), "a 0.9\nb\t1.1"),
        SCP.encode("utf-16"),
    ],
    "conf": [CONF.encode(), CONF.encode("utf-8-sig"), CONF.encode("utf-16"), b"--unknown=1"],
}

if __name__ == "__main__":
    for target, seeds in SEEDS.items():
        folder = Path(sys.argv[1], target)
        folder.mkdir(parents=True, exist_ok=True)
        for number, seed in enumerate(seeds):
            (folder / f"seed-{number}").write_bytes(seed)
