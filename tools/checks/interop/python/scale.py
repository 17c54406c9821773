"""Checks the strida command's time and memory on very large files.

Usage: scale.py STRIDA [FOLDER]

Needs 11 GB of disk in FOLDER, by default the temporary one, and a few minutes.
"""

import itertools
import json
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np

STRIDA = sys.argv[1]
MB = 10**6
FORMATS = ("safetensors", "npz", "pt")


def write_safetensors(path: Path, sizes: list[int]) -> None:
    """Writes tensors of `sizes` bytes, each filled with its number."""
    header = json.dumps(
        {
            f"layer.{i:06}": {
                "dtype": "I32",
                "shape": [size // 4],
                "data_offsets": [end - size, end],
            }
            for i, (size, end) in enumerate(
                zip(sizes, itertools.accumulate(sizes), strict=True)
            )
        }
    ).encode()
    with path.open("wb") as file:
        file.write(len(header).to_bytes(8, "little") + header)
        for i, size in enumerate(sizes):
            for start in range(0, size, MB):
                file.write(i.to_bytes(4, "little") * (min(MB, size - start) // 4))


def run(*args: str | Path) -> tuple[float, int]:
    """The command's time in seconds and its peak resident bytes."""
    start = time.perf_counter()
    with subprocess.Popen([STRIDA, *args], stdout=subprocess.DEVNULL) as process:
        _, status, usage = os.wait4(process.pid, 0)
    if status != 0:
        sys.exit(f"strida {args} failed")
    return time.perf_counter() - start, usage.ru_maxrss * 1024


def fastest(*args: str | Path) -> float:
    """The least time of five runs."""
    return min(run(*args)[0] for _ in range(5))


def report(passed: bool, text: str) -> bool:
    """Prints one result."""
    print("ok  " if passed else "FAIL", text, flush=True)
    return passed


def check_many(folder: Path) -> list[bool]:
    """Time grows with the number of tensors, and no faster."""
    source = folder / "many.safetensors"
    times: dict[str, list[float]] = {extension: [] for extension in FORMATS}
    for count in (10_000, 100_000):
        write_safetensors(source, [16] * count)
        for extension in FORMATS:
            path, copy = folder / f"in.{extension}", folder / f"out.{extension}"
            run("convert", source, path)
            times[extension].append(fastest("convert", path, copy))
    with np.load(folder / "out.npz") as arrays:
        is_whole = (
            len(arrays.files) == count
            and arrays[f"layer.{count - 1:06}"][0] == count - 1
        )
    return [
        report(is_whole, "NumPy opens an .npz of 100,000 arrays"),
        *(
            report(
                many < 20 * few,
                f"convert .{extension}: 10,000 tensors {few:.3f} s, 100,000 {many:.3f} s",
            )
            for extension, (few, many) in times.items()
        ),
    ]


def check_large(folder: Path) -> list[bool]:
    """Passes 5 GB through each format in turn."""
    sizes = [size * MB for size in range(60, 441, 20)]
    small, large = folder / "small.safetensors", folder / "large.safetensors"
    write_safetensors(small, [size // 1000 for size in sizes])
    write_safetensors(large, sizes)
    results = []
    for extension in ("pt", "npz", "safetensors"):
        source, large = large, large.with_suffix(f".{extension}")
        seconds, peak = run("convert", source, large)
        source.unlink()
        text = f"convert 5 GB, largest tensor {max(sizes) // MB} MB, {source.suffix} to {large.suffix}"
        results.append(
            report(
                peak < max(sizes) + 100 * MB,
                f"{text}: {seconds:.1f} s, peak {peak // MB} MB",
            )
        )
        source, small = small, small.with_suffix(f".{extension}")
        run("convert", source, small)
        quick, slow = fastest("inspect", small), fastest("inspect", large)
        text = (
            f"inspect .{extension}: 5 MB {quick * 1e3:.1f} ms, 5 GB {slow * 1e3:.1f} ms"
        )
        results.append(report(slow < 2 * quick + 0.005, text))
        if extension == "npz":
            # In a process of its own, whose peak the later runs do not inherit.
            code = "import numpy, sys; sys.exit(int((numpy.load(sys.argv[1])['layer.000019'] != 19).any()))"
            last = subprocess.run([sys.executable, "-c", code, large], check=False)
            results.append(
                report(
                    last.returncode == 0, "NumPy reads the last array of a 5 GB .npz"
                )
            )
    return results


def main() -> int:
    """Runs the checks."""
    with tempfile.TemporaryDirectory(
        dir=sys.argv[2] if len(sys.argv) > 2 else None
    ) as scratch:
        return 0 if all(check_large(Path(scratch)) + check_many(Path(scratch))) else 1


if __name__ == "__main__":
    sys.exit(main())
