"""Rewrites serde/testing/data with the real NumPy, safetensors and PyTorch.

expected.tsv has a line for each tensor: its file, name, type and bytes in hex.
"""

from pathlib import Path

import cases
import ml_dtypes
import numpy as np
import torch

FOLDER = Path(__file__).resolve().parents[4] / "serde/testing/data"


def write_unusual() -> None:
    """Files with tensors that strida lists but does not simply load."""
    np.savez(
        FOLDER / "unusual.npz",
        bf16=np.array([1, -2], ml_dtypes.bfloat16),
        i4=np.array([1, -2], ml_dtypes.int4),
        objects=np.array([None]),
        records=np.zeros(2, [("a]", "i4"), ("b", [("c", "f4")])]),
        times=np.zeros(1, "M8[ns]"),
    )
    unusual = {
        "quantized": torch.quantize_per_tensor(torch.ones(2), 0.5, 0, torch.qint8),
        "meta": torch.empty(3, device="meta"),
        "huge": torch.ones(1).expand(2**40),
    }
    torch.save(unusual, FOLDER / "unusual.pt")
    ones = torch.ones(2)
    legacy = {
        "nibbles": torch.quantize_per_tensor(ones, 0.5, 0, torch.quint4x2),
        "per_channel": torch.quantize_per_channel(
            ones, ones, ones.long(), 0, torch.qint8
        ),
        "negated": torch._neg_view(torch.arange(2)),  # noqa: SLF001
        "masked": np.ma.masked_array([1, 2], [True, False]),
        "times": np.zeros(1, "M8[ns]"),
        "plain": torch.arange(2),
    }
    torch.save(legacy, FOLDER / "unusual.pth", _use_new_zipfile_serialization=False)


def main() -> None:
    """Writes the fixtures and what they hold."""
    lines = []
    for path, tensors in cases.write_all(FOLDER):
        for name, tensor in tensors.items():
            kind, data = cases.fingerprint(tensor)
            lines.append(f"{path.name}\t{name}\t{kind}\t{data.hex() or '-'}\n")
    (FOLDER / "expected.tsv").write_text("".join(lines), encoding="utf-8")
    write_unusual()


if __name__ == "__main__":
    main()
