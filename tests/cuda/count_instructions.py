#!/usr/bin/env python3
"""Count the sm_90 instructions that a warp issues in the fused kernel and in the resampler.

It needs nvcc and nvdisasm on PATH, and no card. A count is not a speed.
"""

import argparse
import math
import struct
import subprocess
import tempfile
from pathlib import Path

import sass

THREADS, TILE_VALUES = 256, 2048
TILING = struct.pack("<QQQ", 64, 0, 1)


def output_of(*command: object) -> bytes:
    return subprocess.run(list(map(str, command)), check=True, stdout=subprocess.PIPE).stdout


def disassemble(tree: Path, name: str) -> str:
    with tempfile.NamedTemporaryFile(suffix=".cubin") as cubin:
        flags = [
            "-O2",
            "-std=c++17",
            "--fmad=false",
            "-gencode=arch=compute_75,code=sm_90",
            "-cubin",
        ]
        output_of("nvcc", *flags, f"-I{tree}", tree / f"kernels/cuda/{name}.cu", "-o", cubin.name)
        return output_of("nvdisasm", "-c", cubin.name).decode()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("build", type=Path, help="a finished build directory")
    parser.add_argument(
        "--tree", type=Path, default=Path(__file__).parents[2], help="another checkout's kernels"
    )
    options = parser.parse_args()

    def count(listing: str, kernel: str, *case: object) -> float:
        memory = output_of(options.build / "tests/cuda/dumpcase", *case)
        return sass.issued(listing, kernel, memory, TILING, THREADS)

    listing = disassemble(options.tree, "fused")
    for kind, offset in ("s16", 0), ("s16", 2), ("f32", 0):
        total = count(listing, "fused_kernel", "fbank", 0, kind, offset)
        print(f"80-bin fbank with dither, {kind} at offset {offset}: {total:.0f} for two frames")

    # The rows for the last factor are interpolated. A longer filter shows what a tap itself costs.
    listing = disassemble(options.tree, "audio")
    for factor, kind in (3, "s16"), (1.1, "s16"), (1.0731, "f32"):
        taps, more_taps = (2 * math.ceil(crossings * factor / 0.99) for crossings in (6, 13))
        total, more = (
            count(listing, "resample_kernel", factor, crossings, kind, 0) * THREADS / TILE_VALUES
            for crossings in (6, 13)
        )
        print(
            f"resampling {kind} by {factor} with {taps} taps: {total / taps:.1f} a tap with all "
            f"that surrounds the loop, {(more - total) / (more_taps - taps):.1f} for each tap more"
        )


if __name__ == "__main__":
    main()
