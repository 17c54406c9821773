"""The functions that create arrays, cast them, and describe dtypes."""

from typing import Any

import dtypes
import ml_dtypes
import numpy as np
from draw import WILD, Draw, Shape
from spec import Accuracy, Spec

KINDS = [
    *("bool", "signed integer", "unsigned integer", "integral"),
    *("real floating", "complex floating", "numeric", "no such kind"),
]


def _shape(d: Draw) -> Shape:
    return (2, -3) if d.chance(WILD) else d.shape()


def _fill_value(d: Draw, dtype: np.dtype) -> Any:
    return d.scalar({"b": "bif", "f": "bif", "c": "bifc"}.get(dtypes.kind(dtype), "bi"))


def new(d: Draw) -> tuple[Any, ...]:
    return _shape(d), d.dtype()


def like(d: Draw) -> tuple[Any, ...]:
    return d.array(), d.maybe(d.dtype())


def full(d: Draw) -> tuple[Any, ...]:
    dtype = d.dtype()
    return _shape(d), _fill_value(d, dtype), dtype


def full_like(d: Draw) -> tuple[Any, ...]:
    x, dtype = like(d)
    return x, _fill_value(d, x.dtype if dtype is None else dtype), dtype


def arange(d: Draw) -> tuple[Any, ...]:
    dtype = d.dtype("iuf")
    start, stop = d.integer(0, 100), d.integer(0, 100)
    step: float = d.pick([1, 1, 2, 7, 200]) * (1 if start < stop else -1)
    if dtypes.kind(dtype) == "f":
        return start / 8 - 5, stop / 8 - 5, step * d.pick([1, 0.125, 0.1]), dtype
    return start, stop, step if d.chance(0.9) else d.pick([0, -step]), dtype


def linspace(d: Draw) -> tuple[Any, ...]:
    dtype = d.dtype("fc")
    ends = (d.rng.normal(size=(2, 2)) * 10).round(d.integer(0, 6))
    start, stop = (
        complex(*end) if dtype.kind == "c" else float(end[0]) for end in ends
    )
    return start, stop, d.pick([-1, 0, 1, 2, 5, 50, 301]), dtype, d.flag()


def meshgrid(d: Draw) -> tuple[Any, ...]:
    dtype = d.dtype()
    return [d.array(dtype, (d.extent(),)) for _ in range(d.integer(1, 4))], d.flag()


def triangle(d: Draw) -> tuple[Any, ...]:
    return d.array(shape=d.shape(min_rank=2)), d.integer(-4, 4)


def astype(d: Draw) -> tuple[Any, ...]:
    source, target = (d.dtype(storage_only=d.flag()) for _ in range(2))
    return d.array(source, values=d.pick(["any", "any", "tame", "few"])), target


def _astype(x: np.ndarray, dtype: np.dtype) -> np.ndarray:
    """ml_dtypes casts its small kinds to and from NumPy's types, not each other."""
    if dtypes.is_storage_only(x.dtype) and x.dtype != dtype:
        x = x.astype(np.float32 if dtypes.kind(x.dtype) == "f" else np.int8)
    if x.dtype == dtypes.BF16:
        x = x.astype(np.float32)
    return x.astype(dtype)


def result_type(d: Draw) -> tuple[Any, ...]:
    arrays = [d.array(shape=()) for _ in range(d.integer(1, 2))]
    return (arrays + [d.pick([True, 1, 0.5, 1j]) for _ in range(d.integer(0, 1))],)


def _finfo(dtype: np.dtype) -> list[Any]:
    info = ml_dtypes.finfo(dtype)
    limits = (info.eps, info.max, info.min, info.smallest_normal)
    return [info.bits, *map(float, limits), info.dtype]


def _iinfo(dtype: np.dtype) -> list[Any]:
    info = np.iinfo(dtype)
    return [info.bits, info.max, info.min, dtype]


def _numpy_dtype(d: Draw) -> np.dtype:
    dtype = d.dtype()
    return dtypes.F16 if dtype == dtypes.BF16 else dtype


# A sequence's error follows its ends.
SEQUENCE = Accuracy(4, 4, lambda start, stop, *_: max(abs(start), abs(stop)))

SPECS = [
    Spec("arange", arange, lambda *a: np.arange(*a[:3], dtype=a[3]), SEQUENCE),
    Spec("asarray", lambda d: (d.array(d.dtype(storage_only=True)),), native_bf16=True),
    Spec("empty", new, np.zeros),
    Spec("empty_like", like, np.zeros_like),
    Spec("eye", lambda d: (d.extent(), d.extent(), d.integer(-4, 4), d.dtype())),
    Spec("from_dlpack", lambda d: (d.array(),), lambda x: np.from_dlpack(x.copy())),
    Spec("full", full),
    Spec("full_like", full_like),
    Spec(
        "linspace",
        linspace,
        lambda a, b, count, dtype, end: np.linspace(a, b, count, end, dtype=dtype),
        SEQUENCE,
    ),
    Spec(
        "meshgrid",
        meshgrid,
        lambda vectors, ij: np.meshgrid(*vectors, indexing="ij" if ij else "xy"),
    ),
    Spec("ones", new),
    Spec("ones_like", like),
    Spec("tril", triangle),
    Spec("triu", triangle),
    Spec("zeros", new),
    Spec("zeros_like", like),
    Spec("astype", astype, _astype, native_bf16=True),
    Spec("can_cast", lambda d: (_numpy_dtype(d), _numpy_dtype(d))),
    Spec("finfo", lambda d: (d.likely_dtype("fc"),), _finfo, native_bf16=True),
    Spec("iinfo", lambda d: (d.likely_dtype("iu"),), _iinfo),
    Spec("isdtype", lambda d: (d.dtype(), d.pick(KINDS))),
    Spec("result_type", result_type, lambda operands: np.result_type(*operands)),
]
