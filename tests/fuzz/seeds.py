"""Writes the inputs that each fuzz target starts from into DIRECTORY/TARGET."""

import gzip
import io
import json
import math
import struct
import subprocess
import sys
import tarfile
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


def tar(*names, layout=tarfile.USTAR_FORMAT):
    """Each member holds a little JSON. One block of the padding is kept."""
    file = io.BytesIO()
    with tarfile.open(fileobj=file, mode="w", format=layout) as archive:
        for name in names:
            member, content = tarfile.TarInfo(name), b'{"duration": 1, "spk": "s"}'
            member.size = len(content)
            archive.addfile(member, io.BytesIO(content))
        size = file.tell() + 512
    return b"\1" + file.getvalue()[:size]


def lines(*records):
    return "".join(json.dumps(record) + "\n" for record in records).encode()


SOURCE = {"type": "file", "channels": [0, 1], "source": "a/r.wav"}
RECORDING = {"id": "r", "sources": [SOURCE], "sampling_rate": 16000, "duration": 3.0}
TRANSFORMS = [
    {"name": "Speed", "kwargs": {"factor": 1.1}},
    {"name": "Volume", "kwargs": {"factor": 2}},
    {"name": "Resample", "kwargs": {"source_sampling_rate": 8000, "target_sampling_rate": 16000}},
]
SAID = {"start": 0.5, "text": "größer", "speaker": "s", "custom": {"a": [1, None, True]}}
CUT = {"id": "u", "start": 0.5, "duration": 2, "channel": 1, "type": "MonoCut"}
SHAR = RECORDING | {"sources": [SOURCE | {"type": "shar"}]}
NEMO = {"audio_filepath": "a/r.wav", "duration": 2, "text": "good day"}
# The first byte is the format: auto, lhotse, nemo, wenet, webdataset, commonvoice, audiofolder.
MANIFESTS = [
    b"\0" + lines(CUT | {"recording": RECORDING | {"transforms": TRANSFORMS}}),
    b"\1" + lines(CUT | {"recording": RECORDING, "channel": [0, 1], "supervisions": [SAID] * 2}),
    b"\1" + lines(CUT | {"recording": SHAR, "supervisions": [SAID]}) + tar("u.flac"),
    b"\1" + lines(RECORDING),
    b"\2" + lines(NEMO, NEMO, NEMO | {"offset": 2}, NEMO | {"audio_filepath": "b/r.wav"}),
    b"\2" + lines(NEMO | {"audio_filepath": "r-sub1.wav", "shard_id": 0}) + tar("r.wav"),
    b"\0" + gzip.compress(lines(NEMO | {"_skipme": 1}, NEMO), mtime=0),
    b"\3" + lines({"key": "u", "wav": "a.wav", "txt": "t", "start": 0, "end": 1}),
    b"\3audio_{0..1}.tar\n" + tar("a.b.wav", "a.b.txt"),
    b"\4recording.0.tar\naudio_0.tar\n" + tar("d/u.wav", "d/u.json"),
    b"\4" + tar("é.wav", layout=tarfile.PAX_FORMAT),
    b'\5client_id\tpath\tsentence\nc\ta.mp3\t"Good," she said.\n',
    b'\6Title\r\nFILE_NAME;text;duration\r\na.wav;"one;\n""two""";1\r\n;;\r\nb/a.wav;5" disk\r\n',
    b"\0" + "file_name,text\na.wav,é\n".encode("utf-16"),
    b"\0k " + wave(),
]
MATRICES = [
    plain(b"FM ", "f"),
    plain(b"DM ", "d"),
    compressed(b"CM ", 30),
    compressed(b"CM2 ", 12),
    compressed(b"CM3 ", 6),
    b"k \0BCM " + bytes(20),
    b"k  [\n  1 2.5 inf \n  3 -4e-2 nan ]\n",
    b"k [ 1 2 ; 3 4 ]\n",
    b"k \0BFV " + struct.pack("<bi2f", 4, 2, 0, 1),
    b"k \0BDV " + struct.pack("<bi2d", 4, 2, 0, 1),
]
SCP = "a a.wav\nb flac -c -d -s 'b c.flac' |\nc waves.ark:12\nd sox d.mp3 -t wav - |[0:3,1:2]\n"
SPED_UP = "a cat 'a|b.wav' | sox -t wav - -t wav - speed 0.9 |\nb wav-copy b.ark:3 - |\n"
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
        SPED_UP.encode(),
        texts(SCP, "a s\nb s\nc t\nd t\n", "s a b\nt c d\n"),
        texts(SCP, "u s\nv s\n", "", "u a 0 1.5\nv b 0.25 -1 1\n"),
        texts("\ufeff" + SCP.replace("\n", "\r\n"), "a 0.9\nb\t1.1"),
        SCP.encode("utf-16"),
    ],
    "manifests": MANIFESTS,
    "conf": [CONF.encode(), CONF.encode("utf-8-sig"), CONF.encode("utf-16"), b"--unknown=1"],
}

if __name__ == "__main__":
    for target, seeds in SEEDS.items():
        folder = Path(sys.argv[1], target)
        folder.mkdir(parents=True, exist_ok=True)
        for number, seed in enumerate(seeds):
            (folder / f"seed-{number}").write_bytes(seed)
