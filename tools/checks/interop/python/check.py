"""Checks that NumPy, safetensors and PyTorch read what strida writes, and the reverse.

Usage: check.py STRIDA

Each file of cases.py and checkpoints.py is converted to every format. The format's
own library must then find the same bits, unless the format cannot hold one of the
tensors, in which case strida must refuse and write nothing.
"""

import json
import subprocess
import sys
import tempfile
from collections.abc import Callable
from pathlib import Path
from typing import Any

import cases
import checkpoints
import numpy as np
import safetensors.torch
import torch


def load_shards(index: Path) -> cases.Tensors:
    """Reads each tensor from the shard that the index names."""
    shards = json.loads(index.read_text(encoding="utf-8"))["weight_map"]
    return {
        name: safetensors.torch.load_file(index.parent / shard)[name]
        for name, shard in shards.items()
    }


def load_checkpoint(path: Path) -> Any:
    """Reads with every check that PyTorch has."""
    with torch.sparse.check_sparse_tensor_invariants():
        return torch.load(path, weights_only=True)


# The output's name, its reader, and the types that it holds.
NUMPY_TYPES = {*cases.NUMPY_DTYPES.values(), "string"}
TORCH_TYPES = {
    kind + name for name in cases.TORCH_DTYPES.values() for kind in ("", "sparse ")
}
TARGETS: dict[str, tuple[Callable[[Path], cases.Tensors], set[str]]] = {
    "out.npy": (lambda path: {"": np.load(path)}, NUMPY_TYPES),
    "out.npz": (lambda path: dict(np.load(path)), NUMPY_TYPES),
    "out.safetensors": (
        safetensors.torch.load_file,
        {*cases.SAFETENSORS_DTYPES.values()},
    ),
    "out.safetensors.index.json": (load_shards, {*cases.SAFETENSORS_DTYPES.values()}),
    "out.pt": (load_checkpoint, TORCH_TYPES),
}
ERROR = 2


def describe(tensors: cases.Tensors, target: Path) -> dict[str, Any]:
    """What must be equal on both sides."""
    is_torch = target.suffix == ".pt"
    return {
        name: (
            *cases.fingerprint(tensor),
            is_torch and getattr(tensor, "requires_grad", False),
        )
        for name, tensor in tensors.items()
    }


def fault(strida: str, case: cases.Case, name: str) -> str | None:
    """What goes wrong in converting one file to the target `name`."""
    source, tensors = case
    load, holds = TARGETS[name]
    with tempfile.TemporaryDirectory() as scratch:
        target = Path(scratch, name)
        expected = describe(tensors, target)
        types = {kind.partition("[")[0] for kind, _, _ in expected.values()}
        run = subprocess.run(
            [strida, "convert", source, target],
            capture_output=True,
            text=True,
            check=False,
        )
        if not types <= holds or (name == "out.npy" and len(tensors) > 1):
            return (
                None
                if run.returncode == ERROR and not any(Path(scratch).iterdir())
                else "not refused"
            )
        if run.returncode != 0:
            return run.stderr.strip()
        actual = describe(load(target), target)
    if name == "out.npy" or "" in expected:
        expected = {
            "" if name == "out.npy" else source.stem: next(iter(expected.values()))
        }
    wrong = [key for key in expected | actual if expected.get(key) != actual.get(key)]
    return f"{wrong} differ" if wrong else None


def main() -> int:
    """Prints each fault, and a count."""
    with tempfile.TemporaryDirectory() as scratch:
        files = [
            *cases.write_all(Path(scratch)),
            *checkpoints.large_cases(Path(scratch)),
        ]
        found = [
            f"{case[0].name} -> {name}: {message}"
            for case in files
            for name in TARGETS
            if (message := fault(sys.argv[1], case, name))
        ]
    total = len(files) * len(TARGETS)
    print(
        *found,
        f"Python: {total - len(found)} of {total} conversions are right",
        sep="\n",
    )
    return 1 if found else 0


if __name__ == "__main__":
    sys.exit(main())
