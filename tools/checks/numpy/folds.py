"""Reductions, running totals and products of arrays."""

from functools import partial
from typing import Any

import dtypes
import numpy as np
from draw import WILD, Draw
from spec import Accuracy, Reference, Spec

# For the sizes drawn here, in epsilons of the sum of the terms' magnitudes.
SUM_EPSILONS = 16


def _terms(d: Draw, dtype: np.dtype, shape: tuple[int, ...] | None = None) -> Any:
    """Floats whose partial results cannot overflow in any order."""
    values = {"f": "tame", "c": "finite"}.get(dtypes.kind(dtype), "any")
    return d.array(dtype, shape, values)


def _total_dtype(d: Draw, x: np.ndarray) -> np.dtype | None:
    """Sometimes a dtype to which `x` casts without rounding."""
    wider = {"b": "i8 u32 f32", "i": "i8 i32 u16", "u": "u8 i64", "f": "f64 c128"}
    name = d.pick(wider.get(dtypes.kind(x.dtype), "c128").split())
    return dtypes.BY_NAME[name] if d.chance(0.25) else None


def _factors(d: Draw) -> np.ndarray:
    x = _terms(d, d.dtype())
    if dtypes.kind(x.dtype) not in "fc":
        return x
    # Magnitudes stay near 1, and zeros, infinities and NaN as they are.
    wide = x.astype(np.complex128 if x.dtype.kind == "c" else np.float64)
    ordinary = np.isfinite(wide) & (wide != 0)
    return np.where(ordinary, wide / abs(wide) ** 0.99, wide).astype(x.dtype)


def fold(d: Draw, kinds: str = "biufc") -> tuple[Any, ...]:
    x = d.array(d.likely_dtype(kinds), values=d.pick(["any", "few"]))
    return x, d.axes(x.ndim), d.flag()


def arg_fold(d: Draw) -> tuple[Any, ...]:
    x, _, keepdims = fold(d, "biuf")
    return x, d.optional_axis(x.ndim), keepdims


def total(d: Draw, multiplies: bool = False) -> tuple[Any, ...]:
    x = _factors(d) if multiplies else _terms(d, d.dtype())
    return x, d.axes(x.ndim), d.flag(), _total_dtype(d, x)


def running(d: Draw, multiplies: bool = False) -> tuple[Any, ...]:
    x, _, include_initial, dtype = total(d, multiplies)
    axis = None if x.ndim == 0 or d.chance(0.1) else d.axis(x.ndim)
    return x, axis, dtype, include_initial


def mean(d: Draw) -> tuple[Any, ...]:
    return total(d)[:3]


def spread(d: Draw) -> tuple[Any, ...]:
    return *mean(d), d.pick([0, 0, 1, 0.5, 3])


def diff(d: Draw) -> tuple[Any, ...]:
    x = d.array(shape=d.shape(min_rank=1), values="few")
    axis = d.axis(x.ndim)

    def end() -> np.ndarray | None:
        shape = list(x.shape)
        shape[axis % x.ndim] = d.extent()
        array = d.array(x.dtype, d.pick([(), tuple(shape)]), "few")
        return array if d.chance(0.3) else None

    return x, axis, d.pick([-1, 0, 1, 1, 1, 2, 3]), end(), end()


def _diff(x: Any, axis: int, n: int, prepend: Any, append: Any) -> Any:
    ends = {"prepend": prepend, "append": append}
    return np.diff(x, n, axis, **{k: v for k, v in ends.items() if v is not None})


def pair(d: Draw, first: tuple[int, ...], second: tuple[int, ...]) -> list[Any]:
    """With complex numbers, which make NaN of infinities, only finite values."""
    types = [dtype := d.dtype(), d.partner(dtype)]
    shapes = [first, d.shape() if d.chance(WILD) else second]
    kinds = {dtypes.kind(dtype) for dtype in types}
    values = "finite" if "c" in kinds else "tame" if "f" in kinds else "any"
    if kinds == {"i", "u"}:  # These may promote to a float.
        values = "finite"
    return [d.array(*both, values) for both in zip(types, shapes, strict=True)]


def matmul(d: Draw) -> tuple[Any, ...]:
    m, k, n = (d.integer(8, 40) if d.chance(0.2) else d.extent() for _ in range(3))
    batch = tuple(d.extent() for _ in range(d.integer(0, 2)))
    first = (k,) if d.chance(0.15) else (*d.broadcastable(batch), m, k)
    second = (k,) if d.chance(0.15) else (*d.broadcastable(batch), k, n)
    return tuple(pair(d, first, second))


def vecdot(d: Draw) -> tuple[Any, ...]:
    shape = d.shape(min_rank=1)
    axis = d.integer(-len(shape), -1)
    other = (*d.broadcastable(shape[:axis]), *shape[axis:])
    return *pair(d, shape, other), axis


def _vecdot(a: Any, b: Any, axis: int) -> Any:
    function: Reference = np.vecdot  # Its type stub lacks `axis`.
    return function(a, b, axis=axis)


def tensordot(d: Draw) -> tuple[Any, ...]:
    left, shared, right = (
        tuple(d.extent() for _ in range(d.integer(0, 2))) for _ in range(3)
    )
    if d.flag():
        return *pair(d, left + shared, shared + right), len(shared)
    first = [i - len(left + shared) for i in range(len(shared))]
    second = [len(right + shared) - 1 - i for i in range(len(shared))]
    return *pair(d, shared + left, right + shared[::-1]), (first, second)


def einsum(d: Draw) -> tuple[Any, ...]:
    extents = {letter: d.extent() for letter in "abijK"}
    count, dtype = d.integer(1, 3), d.dtype("iufc")
    terms = [
        "".join(d.pick("abijK") for _ in range(d.integer(0, 3))) for _ in range(count)
    ]
    batch = d.shape(max_rank=1) if d.chance(0.3) else None
    dots = "" if batch is None else "..."
    shapes = [(batch or ()) + tuple(extents[c] for c in term) for term in terms]
    equation = ",".join(dots + term for term in terms)
    if d.chance(0.7):
        used = d.rng.permutation(sorted(set("".join(terms))))
        equation += "->" + dots + "".join(used[: d.integer(0, len(used))])
    return equation, [d.array(dtype, shape, "finite") for shape in shapes]


def _einsum(equation: str, operands: list[np.ndarray]) -> Any:
    if all(x.size for x in operands):
        return np.einsum(equation, *operands)

    # NumPy writes past the end of an empty result, so it is only asked the type.
    def with_empty_axes_as(extent: int) -> Any:
        zeros = [np.zeros([n or extent for n in x.shape], x.dtype) for x in operands]
        return np.einsum(equation, *zeros)

    one, two = with_empty_axes_as(1), with_empty_axes_as(2)
    shape = [m if m == n else 0 for m, n in zip(one.shape, two.shape, strict=True)]
    return np.zeros(shape, one.dtype)


def _keeping(function: Reference, *names: str) -> Reference:
    """Passes the arguments after the array by name."""
    return lambda x, *rest: function(x, **dict(zip(names, rest, strict=False)))


def _absolute(value: Any) -> Any:
    if isinstance(value, list):
        return [_absolute(item) for item in value]
    return abs(value) if isinstance(value, np.ndarray) else value


def summing(name: str, draw: Any, reference: Reference) -> Spec:
    def magnitude(*arguments: Any) -> Any:
        return abs(reference(*map(_absolute, arguments)))

    return Spec(name, draw, reference, Accuracy(SUM_EPSILONS, SUM_EPSILONS, magnitude))


def _multiplying(name: str, draw: Any, reference: Reference) -> Spec:
    def magnitude(x: np.ndarray, *rest: Any) -> Any:
        return abs(reference(x, *rest)) * x.size

    return Spec(
        name, partial(draw, multiplies=True), reference, Accuracy(1, 2, magnitude)
    )


def _spreading(name: str, power: float) -> Spec:
    reference = _keeping(getattr(np, name), "axis", "keepdims", "correction")

    def magnitude(x: np.ndarray, axis: Any, keepdims: bool, correction: float) -> Any:
        """The mean's rounding matters where the spread is far below it."""
        squares = np.sum(abs(x) ** 2, axis, keepdims=keepdims)
        count = x.size / max(np.size(squares), 1)
        return (squares / np.maximum(count - correction, 0)) ** power

    return Spec(
        name, spread, reference, Accuracy(SUM_EPSILONS, SUM_EPSILONS, magnitude)
    )


def _fold(name: str, draw: Any) -> Spec:
    return Spec(name, draw, _keeping(getattr(np, name), "axis", "keepdims"))


TOTAL = ("axis", "keepdims", "dtype")
RUNNING = ("axis", "dtype", "include_initial")

SPECS = [
    *(_fold(name, fold) for name in ("all", "any", "count_nonzero")),
    *(_fold(name, partial(fold, kinds="biuf")) for name in ("max", "min")),
    *(_fold(name, arg_fold) for name in ("argmax", "argmin")),
    summing("sum", total, _keeping(np.sum, *TOTAL)),
    summing("mean", mean, _keeping(np.mean, *TOTAL)),
    summing("cumulative_sum", running, _keeping(np.cumulative_sum, *RUNNING)),
    _multiplying("prod", total, _keeping(np.prod, *TOTAL)),
    _multiplying("cumulative_prod", running, _keeping(np.cumulative_prod, *RUNNING)),
    _spreading("var", 1),
    _spreading("std", 0.5),
    Spec("diff", diff, _diff),
    summing("matmul", matmul, np.matmul),
    summing("vecdot", vecdot, _vecdot),
    summing("tensordot", tensordot, np.tensordot),
    summing("einsum", einsum, _einsum),
]
