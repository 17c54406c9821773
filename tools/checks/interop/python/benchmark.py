"""Times loading a real model's weights in strida and in each format's own library.

Usage: benchmark.py LOAD_BENCHMARK [MODEL]

Both sides open the file, get every tensor and add up every byte, from the page
cache, and their sums must agree. A peer's time is the median of repeats in one
warm process. strida's is given for the first load of a new process too, since
its CPU device reuses freed memory.
"""

import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

import huggingface_hub
import numpy as np
import safetensors.numpy
import safetensors.torch
import torch

REPEATS = 9
Loader = Callable[[Path], Mapping[str, Any]]

# The file, strida's mode, and the peer's call.
ROWS: list[tuple[str, str, str, Loader]] = [
    (
        "model.safetensors",
        "load",
        "safetensors.numpy.load_file",
        safetensors.numpy.load_file,
    ),
    (
        "model.safetensors",
        "map",
        "safetensors.torch.load_file",
        safetensors.torch.load_file,
    ),
    ("stored.npz", "load", "numpy.load", lambda path: dict(np.load(path))),
    ("deflated.npz", "load", "numpy.load", lambda path: dict(np.load(path))),
    ("model.pt", "load", "torch.load", torch.load),
    (
        "model.pt",
        "map",
        "torch.load(mmap=True)",
        lambda path: torch.load(path, mmap=True),
    ),
    ("legacy.pt", "load", "torch.load", torch.load),
]


def checksum(tensors: Mapping[str, Any]) -> int:
    """Adds up the 64-bit words, and the bytes that are left over."""
    total = 0
    for tensor in tensors.values():
        data = np.asarray(tensor).reshape(-1).view(np.uint8)
        whole = data.size // 8 * 8
        total += int(data[:whole].view(np.uint64).sum()) + sum(data[whole:].tolist())
    return total % 2**64


def time_peer(load: Loader, path: Path) -> tuple[int, float]:
    """The sum, and the median time."""
    times = []
    for _ in range(REPEATS):
        start = time.perf_counter()
        total = checksum(load(path))
        times.append(time.perf_counter() - start)
    return total, statistics.median(times)


def time_strida(
    binary: str, mode: str, path: Path, repeats: int, expected: int
) -> float:
    """The median time of the repeats in one process."""
    output = subprocess.check_output([binary, mode, path, str(repeats)], text=True)
    total, *times = output.split()
    if int(total) != expected:
        sys.exit(f"{path.name}: strida read other bytes than the peer did")
    return statistics.median(map(float, times))


def main() -> None:
    """Prints a Markdown table."""
    model = (
        sys.argv[2] if len(sys.argv) > 2 else "sentence-transformers/all-MiniLM-L6-v2"
    )
    source = Path(huggingface_hub.hf_hub_download(model, "model.safetensors"))
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        (folder / "model.safetensors").symlink_to(source)
        arrays: dict[str, Any] = safetensors.numpy.load_file(source)
        np.savez(folder / "stored.npz", **arrays)
        np.savez_compressed(folder / "deflated.npz", **arrays)
        tensors = {name: torch.from_numpy(array) for name, array in arrays.items()}
        torch.save(tensors, folder / "model.pt")
        torch.save(tensors, folder / "legacy.pt", _use_new_zipfile_serialization=False)
        print(f"{model}: {len(arrays)} tensors, {source.stat().st_size / 1e6:.0f} MB\n")
        del arrays, tensors

        print("| File | Peer | Peer's ms | strida | First ms | Repeated ms |")
        print("|---|---|--:|---|--:|--:|")
        for name, mode, peer, load in ROWS:
            path = folder / name
            total, theirs = time_peer(load, path)
            first = statistics.median(
                time_strida(sys.argv[1], mode, path, 1, total) for _ in range(REPEATS)
            )
            repeated = time_strida(sys.argv[1], mode, path, REPEATS, total)
            print(
                f"| {name} | `{peer}` | {theirs * 1e3:.1f} | `{mode.title()}` "
                f"| {first * 1e3:.1f} | {repeated * 1e3:.1f} |"
            )


if __name__ == "__main__":
    main()
