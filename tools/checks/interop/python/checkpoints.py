"""Checkpoints that are more than nested tensors, and the names of what they hold."""

import collections
import enum
import io
import pickle
import struct
import tarfile
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import ml_dtypes
import numpy as np
import torch

Case = tuple[Path, dict[str, Any]]


class Call:
    """Is pickled as a call of `function`, with a state if one is given."""

    def __init__(self, function: Callable[..., Any], *args: Any, state: Any = None):
        """Keeps the parts of the call."""
        self.reduced = function, args, state

    def __reduce__(self) -> tuple[Any, ...]:
        """Gives them to pickle."""
        return self.reduced


class Mirror(dict[str, Any]):
    """A dictionary whose items are also its attributes, as EasyDict's are."""

    def __init__(self, **items: Any):
        """Sets both."""
        super().__init__(**items)
        self.__dict__.update(items)


class Slots:
    """An object with no __dict__."""

    __slots__ = ("value",)

    def __init__(self, value: torch.Tensor):
        """Sets the one slot."""
        self.value = value


class Subclass(torch.Tensor):
    """A tensor with data of its own."""


class Wrapper(torch.Tensor):
    """A tensor whose data is in an attribute, as a DTensor's is."""

    inner: torch.Tensor

    @classmethod
    def __torch_dispatch__(cls, *args: Any, **kwargs: Any) -> Any:
        """Has no operations."""
        raise NotImplementedError


class Split(enum.Enum):
    """A dictionary's key."""

    TRAIN = "train"


def wrapped(folder: Path) -> Case:
    """Tensors inside calls, PyTorch's own and unknown ones."""
    one = torch.rand(2)
    half = one.bfloat16()
    wrapper = torch.Tensor._make_wrapper_subclass(Wrapper, (2,))  # noqa: SLF001
    wrapper.inner = one
    from_tensor = torch._utils._rebuild_device_tensor_from_cpu_tensor  # noqa: SLF001
    from_array = torch._utils._rebuild_device_tensor_from_numpy  # noqa: SLF001
    largest = one.max(0)
    saved = {
        "xla": Call(from_tensor, one, one.dtype, "xla:0", False),  # noqa: FBT003
        "old_xla": Call(from_array, half.float().numpy(), half.dtype, "xla:0", False),  # noqa: FBT003
        "ml_dtypes": half.float().numpy().astype(ml_dtypes.bfloat16),
        "subclass": one.as_subclass(Subclass),
        "wrapper": wrapper,
        "max": largest,
        "unknown": Call(Slots, one),
        "slots": Slots(one),
        "mirror": Mirror(inner=Mirror(mean=one)),
    }
    torch.save(saved, folder / "wrapped.pt")
    names = "xla subclass wrapper.inner unknown.0 slots.value mirror.inner.mean"
    return folder / "wrapped.pt", dict.fromkeys(names.split(), one) | {
        "old_xla": half,
        "ml_dtypes": half,
        "max.0": largest.values,
        "max.1": largest.indices,
    }


def keys(folder: Path) -> Case:
    """Keys that are not strings, and names that repeat."""
    names = {
        np.int64(2): "2",
        np.uint8(200): "200",
        np.int16(-1): "-1",
        np.float32(0.1): "0.1",
        0.12345678: "0.12345678",
        np.True_: "True",
        np.str_("é"): "é",
        b"raw\xff": "raw\\xff",
        Split.TRAIN: "train",
        (1, "a"): "(1,a)",
        None: "None",
        2**64: "18446744073709551616",
        "2": "2#3",
        "2#2": "2#2",
        frozenset([1]): "#14",
    }
    saved = {key: np.array(i, np.uint8) for i, key in enumerate(names)}
    torch.save(saved, folder / "keys.pt")
    return folder / "keys.pt", {names[key]: array for key, array in saved.items()}


def arrays(folder: Path) -> Iterator[Case]:
    """NumPy's arrays, which protocol 5 saves in another way."""
    cube = np.arange(12, dtype=np.uint8).reshape(2, 3, 2) + 120
    plain: dict[str, Any] = {
        "fortran": np.asfortranarray(cube).astype(">i2"),
        "permuted": cube.transpose(1, 0, 2),
        "empty": np.zeros((0, 2)),
        "text": np.array(["a", "é€"]),
    }
    saved = plain | {
        "ragged": np.array([cube[0, 0], None], dtype=object),
    }
    for protocol in (2, 5):
        path = folder / f"arrays{protocol}.pt"
        torch.save(saved, path, pickle_protocol=protocol)
        yield path, plain | {"ragged.0": cube[0, 0]}


def tar_form(folder: Path) -> Case:
    """The first form, which PyTorch no longer writes, so torch.load says what it holds."""

    def key(number: int) -> bytes:
        """An address as Python 2 pickles one."""
        return b"I%d\n" % (2**40 + number)

    def record(*values: bytes) -> bytes:
        return b"\x80\x02(" + b"".join(values) + b"t."

    def tensor(number: int, storage: int, *layout: int) -> bytes:
        head = record(key(number), key(storage), b"ctorch\nFloatTensor\n")
        return head + struct.pack(f"<{len(layout)}q", *layout)

    class Pickler(pickle.Pickler):
        def persistent_id(self, obj: Any) -> str | None:
            return str(2**40 + int(obj.imag)) if isinstance(obj, complex) else None

    bias = Call(torch.nn.Parameter, state=(4j, None, None, True, False))
    root = io.BytesIO()
    Pickler(root, 2).dump(
        Call(collections.OrderedDict, [["weight", 3j], ["bias", bias]])
    )
    members = {
        "sys_info": pickle.dumps({"protocol_version": 1000, "little_endian": True}, 2),
        "pickle": root.getvalue(),
        "tensors": pickle.dumps(2, 2)
        + tensor(3, 1, 2, 2, 3, 1, 2, 0)
        + tensor(4, 2, 1, 2, 1, 1),
        "storages": pickle.dumps(1, 2)
        + record(key(1), b"U\x03cpu", b"ctorch\nFloatStorage\n")
        + struct.pack("<q9f", 9, *range(9))
        + pickle.dumps([(2**40 + 2, 2**40 + 1, 6, 3)], 2),
    }
    path = folder / "tar.pth"
    with tarfile.open(path, "w", format=tarfile.PAX_FORMAT) as tar:
        for name, data in members.items():
            member = tarfile.TarInfo(name)
            member.size = len(data)
            member.mtime = 0.5 if name == "sys_info" else 0  # Takes a pax header.
            tar.addfile(member, io.BytesIO(data))
        size = tar.offset + 2 * tarfile.BLOCKSIZE
    path.write_bytes(path.read_bytes()[:size])
    return path, torch.load(path, weights_only=False)


def without_crcs(folder: Path) -> Case:
    """As torch.save writes when told to compute none."""
    saved = {"x": torch.rand(2)}
    torch.serialization.set_crc32_options(False)
    torch.save(saved, folder / "no_crc.pt")
    torch.serialization.set_crc32_options(True)
    return folder / "no_crc.pt", saved


def small_cases(folder: Path) -> Iterator[Case]:
    """Those that are small enough to be fixtures."""
    yield from (wrapped(folder), keys(folder), *arrays(folder))
    yield from (tar_form(folder), without_crcs(folder))


def large_cases(folder: Path) -> Iterator[Case]:
    """Whole modules and optimizers, in both of the later containers."""
    model = torch.nn.Sequential(torch.nn.Linear(2, 2), torch.nn.BatchNorm1d(2))
    optimizer = torch.optim.SGD(model[0].parameters(), momentum=0.5)
    model(torch.rand(2, 2)).sum().backward()
    optimizer.step()
    momenta = {
        f"state.#{i}.momentum_buffer": state["momentum_buffer"]
        for i, state in enumerate(optimizer.state.values())
    }
    parameters = {
        f"param_groups.0.params.{i}": p for i, p in enumerate(model[0].parameters())
    }
    traced = torch.fx.symbolic_trace(model)
    compiled: Any = torch.compile(model, backend="eager")
    for name, saved, tensors in [
        ("traced", traced, traced.state_dict(keep_vars=True)),
        ("compiled", compiled, compiled.state_dict(keep_vars=True)),
        ("optimizer", optimizer, momenta | parameters),
    ]:
        for suffix in (".pt", ".pth"):
            path = folder / (name + suffix)
            torch.save(saved, path, _use_new_zipfile_serialization=suffix == ".pt")
            yield path, tensors
