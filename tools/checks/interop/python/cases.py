"""Files written by NumPy, safetensors and PyTorch, and what each one holds."""

import argparse
import collections
import json
import warnings
import zipfile
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any, NamedTuple

import checkpoints
import numpy as np
import safetensors.torch
import torch

warnings.filterwarnings(
    "ignore", message=".*(beta|experimental|deprecated|[Ss]parse invariant)"
)

# Tensors by the names that strida gives them.
Tensors = Mapping[str, Any]
Case = tuple[Path, Tensors]

NUMPY_DTYPES = {
    torch.bool: "bool",
    torch.int8: "i8",
    torch.int16: "i16",
    torch.int32: "i32",
    torch.int64: "i64",
    torch.uint8: "u8",
    torch.uint16: "u16",
    torch.uint32: "u32",
    torch.uint64: "u64",
    torch.float16: "f16",
    torch.float32: "f32",
    torch.float64: "f64",
    torch.complex64: "c64",
    torch.complex128: "c128",
}
TORCH_DTYPES = NUMPY_DTYPES | {
    torch.bfloat16: "bf16",
    torch.complex32: "c32",
    torch.float8_e4m3fn: "f8e4m3fn",
    torch.float8_e4m3fnuz: "f8e4m3fnuz",
    torch.float8_e5m2: "f8e5m2",
    torch.float8_e5m2fnuz: "f8e5m2fnuz",
    torch.float8_e8m0fnu: "f8e8m0",
    torch.float4_e2m1fn_x2: "f4e2m1",
}
SAFETENSORS_DTYPES = {
    dtype: name for dtype, name in TORCH_DTYPES.items() if name not in ("c32", "c128")
}


class Batch(NamedTuple):
    """A named tuple inside a checkpoint."""

    inputs: torch.Tensor
    size: int


def random_bits(dtype: torch.dtype, *shape: int) -> torch.Tensor:
    """Any bit patterns, NaN payloads included."""
    size = int(np.prod(shape)) * dtype.itemsize
    bits = torch.randint(2 if dtype == torch.bool else 256, (size,), dtype=torch.uint8)
    return bits.view(dtype).reshape(shape)


def one_of_each(dtypes: Mapping[torch.dtype, str]) -> dict[str, torch.Tensor]:
    """Every dtype, a scalar, an empty tensor and an awkward name."""
    return {name: random_bits(dtype, 2, 3) for dtype, name in dtypes.items()} | {
        "scalar": torch.tensor(2.5),
        "empty": torch.zeros(0, 3),
        '/a "b"\\é': torch.arange(3),
    }


def fingerprint(value: Any) -> tuple[str, bytes]:
    """A tensor's or an array's type as strida prints it, and its row-major bytes."""
    if isinstance(value, np.ndarray) and value.dtype.kind in "SU":
        lines = [
            s if isinstance(s, bytes) else s.encode() for s in value.flatten().tolist()
        ]
        return f"string{list(value.shape)}".replace(" ", ""), b"\n".join(lines)
    if isinstance(value, np.ndarray):
        value = torch.from_numpy(value.astype(value.dtype.newbyteorder("=")))
    kind = "" if value.layout == torch.strided else "sparse "
    dense = value.detach().to_dense().resolve_conj().resolve_neg()
    data = (
        dense.reshape(-1).contiguous().view(torch.uint8).numpy().tobytes()
        if dense.numel()
        else b""
    )
    shape = list(dense.shape)
    if dense.dtype == torch.float4_e2m1fn_x2:
        shape[-1] *= 2
    return kind + TORCH_DTYPES[dense.dtype] + str(shape).replace(" ", ""), data


def numpy_cases(folder: Path) -> Iterator[Case]:
    """Writes .npy and .npz files."""
    cube = np.arange(24, dtype=np.float32).reshape(2, 3, 4)
    for name, version, array in [
        ("v1.npy", (1, 0), cube),
        ("v2_big_endian.npy", (2, 0), (cube[0] + 2j).astype(">c8")),
        ("v3_fortran.npy", (3, 0), np.asfortranarray(cube)),
    ]:
        with (folder / name).open("wb") as file:
            np.lib.format.write_array(file, array, version)
        yield folder / name, {"": array}

    arrays: dict[str, Any] = {
        k: v.numpy() for k, v in one_of_each(NUMPY_DTYPES).items()
    }
    np.savez(folder / "dtypes.npz", **arrays)
    yield folder / "dtypes.npz", arrays

    arrays = {
        "fortran": np.asfortranarray(cube).astype(">i2"),
        "zeros": np.zeros(40),
        "text": np.array([["a", "é€"], ["😀", ""]], dtype=">U2", order="F"),
        "bytes": np.array([b"\xff", b"a\0b"]),
    }
    np.savez_compressed(folder / "deflated.npz", **arrays)
    yield folder / "deflated.npz", arrays


def safetensors_cases(folder: Path) -> Iterator[Case]:
    """Writes a safetensors file, and two shards with their index."""
    tensors = one_of_each(SAFETENSORS_DTYPES)
    safetensors.torch.save_file(
        tensors, folder / "dtypes.safetensors", {"note": "line\n\x01"}
    )
    yield folder / "dtypes.safetensors", tensors

    tensors = {"a": torch.rand(2, 2), "b": torch.arange(2)}
    shards = {
        k: f"model-0000{i + 1}-of-00002.safetensors" for i, k in enumerate(tensors)
    }
    for name, shard in shards.items():
        safetensors.torch.save_file(
            {name: tensors[name]}, folder / shard, {"format": "pt"}
        )
    index = folder / "model.safetensors.index.json"
    index.write_text(
        json.dumps({"metadata": {"total_size": 32}, "weight_map": shards}, indent=2)
        + "\n"
    )
    yield index, tensors


def views() -> dict[str, torch.Tensor]:
    """Windows on shared storages."""
    base = torch.rand(2, 3, 4)
    waves = torch.rand(3, dtype=torch.complex64)
    tagged = torch.rand(2)
    tagged.__dict__["tag"] = "attribute"
    return {
        "base": base,
        "permuted": base.permute(2, 0, 1),
        "sliced": base[1, 1:, ::2],
        "row": base[1, 2],
        "expanded": base[0, :, :1].expand(3, 2),
        "conjugated": waves.conj(),
        "negated": waves.clone().conj().imag,
        "tagged": tagged,
    }


def sparse() -> dict[str, torch.Tensor]:
    """Every sparse layout."""
    matrix = torch.tensor(
        [[0, 1, 0, 0, 0, 2], [0] * 6, [3, 0, 0, 0, 0, 0], [0, 0, 4, 5, 0, 0.0]]
    )
    narrow = torch.tensor([0, 1, 1], dtype=torch.int32)
    return {
        "coo": torch.sparse_coo_tensor([[1, 0, 1], [2, 0, 2]], [1, 2, 3], (2, 3)),
        "hybrid": matrix.to_sparse(1),
        "csr": matrix.to_sparse_csr(),
        "csr32": torch.sparse_csr_tensor(
            narrow, narrow[1:2].clone(), torch.ones(1), (2, 2)
        ),
        "csc": matrix.to_sparse_csc(),
        "bsr": matrix.to_sparse_bsr((2, 3)),
        "batched_bsc": torch.stack([matrix, matrix * 2]).to_sparse_bsc((2, 3)),
        "parameter": torch.nn.Parameter(matrix.to_sparse()),
        "none": torch.zeros(2, 2).to_sparse(),
    }


def pytorch_cases(folder: Path) -> Iterator[Case]:
    """Writes checkpoints in every container and of every structure."""
    for name, tensors in [
        ("dtypes.pt", one_of_each(TORCH_DTYPES)),
        ("views.pt", views()),
        ("sparse.pt", sparse()),
    ]:
        torch.save(tensors, folder / name)
        yield folder / name, tensors

    model = torch.nn.Sequential(
        collections.OrderedDict(
            fc=torch.nn.Linear(2, 1),
            norm=torch.nn.BatchNorm1d(1),
            rnn=torch.nn.RNN(1, 1, bias=False),
        )
    )
    weights = model.state_dict(keep_vars=True)
    torch.save(model, folder / "module.pt", pickle_protocol=4)
    yield folder / "module.pt", weights

    one, two = torch.rand(2, 3).t(), torch.arange(2, dtype=torch.int16)
    checkpoint: dict[str, Any] = {
        "epoch": 12,
        "loss": 0.25,
        "model": model.fc.state_dict(),
        "state": collections.defaultdict(dict, {0: {"moments": [one, None, (two,)]}}),
        "batch": Batch(two[1:], 1),
        "args": argparse.Namespace(rate=np.float64(0.1), seed=2**70, tags={b"x"}),
    }
    checkpoint["itself"] = checkpoint
    flat = {f"model.{name}": tensor for name, tensor in checkpoint["model"].items()} | {
        "state.0.moments.0": one,
        "state.0.moments.2.0": two,
        "batch.0": two[1:],
    }
    torch.save(checkpoint, folder / "checkpoint.ckpt")
    yield folder / "checkpoint.ckpt", flat
    torch.save(checkpoint, folder / "legacy.pth", _use_new_zipfile_serialization=False)
    yield folder / "legacy.pth", flat

    torch.save(one, folder / "bare.pt")
    with zipfile.ZipFile(folder / "bare.pt") as stored:
        members = {name: stored.read(name) for name in sorted(stored.namelist())}
    with zipfile.ZipFile(folder / "bare.pt", "w") as deflated:
        for name, data in members.items():
            deflated.writestr(zipfile.ZipInfo(name), data, zipfile.ZIP_DEFLATED)
    yield folder / "bare.pt", {"": one}

    # tch keeps each tensor as an attribute of one module, with bars for dots.
    store = torch.nn.Module()
    store.register_parameter("fc|weight", torch.nn.Parameter(one))
    store.add_module("inner", torch.nn.Module())
    store.get_submodule("inner").register_buffer("steps", two)
    torch.jit.save(torch.jit.script(store), folder / "script.ot")
    yield (
        folder / "script.ot",
        {"fc.weight": store.get_parameter("fc|weight"), "inner.steps": two},
    )


def write_all(folder: Path) -> Iterator[Case]:
    """Writes every case into `folder`, with the same values each time."""
    torch.manual_seed(0)
    for cases in (
        numpy_cases,
        safetensors_cases,
        pytorch_cases,
        checkpoints.small_cases,
    ):
        yield from cases(folder)
