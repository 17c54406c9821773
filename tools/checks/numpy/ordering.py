"""Sorting, searching and sets."""

from typing import Any

import dtypes
import numpy as np
from draw import Draw
from spec import Spec


def _values(d: Draw, kinds: str = "biufc", **given: Any) -> np.ndarray:
    dtype = given.pop("dtype", None) or d.likely_dtype(kinds)
    return d.array(dtype, values=d.pick(["any", "few", "few"]), **given)


def sort(d: Draw) -> tuple[Any, ...]:
    x = _values(d, "biuf", shape=d.shape(min_rank=1))
    return x, d.axis(x.ndim), d.flag()


def _argsort(x: np.ndarray, axis: int, descending: bool) -> np.ndarray:
    """NumPy has no `descending`, in which equal elements keep their order too."""
    if not descending:
        return np.argsort(x, axis, stable=True)
    reverse = np.argsort(np.flip(x, axis), axis, stable=True)
    return x.shape[axis] - 1 - np.flip(reverse, axis)


def _sort(x: np.ndarray, axis: int, descending: bool) -> np.ndarray:
    return np.flip(np.sort(x, axis), axis) if descending else np.sort(x, axis)


def top_k(d: Draw) -> tuple[Any, ...]:
    x, axis, largest = sort(d)
    return x, d.integer(0, x.shape[axis % x.ndim]), axis, largest


def _top_k(x: np.ndarray, k: int, axis: int, largest: bool) -> list[np.ndarray]:
    indices = np.take(_argsort(x, axis, largest), range(k), axis)
    return [np.take_along_axis(x, indices, axis), indices]


def searchsorted(d: Draw) -> tuple[Any, ...]:
    x = _values(d, "iuf", shape=d.shape(1, 1))
    values = _values(d, dtype=d.partner(x.dtype, "iuf"))
    order = np.argsort(x.astype(np.float32) if x.dtype == dtypes.BF16 else x)
    return (
        (x, values, d.flag(), order) if d.flag() else (x[order], values, d.flag(), None)
    )


def _searchsorted(x: Any, values: Any, right: bool, sorter: Any) -> Any:
    return np.searchsorted(x, values, "right" if right else "left", sorter)


def isin(d: Draw) -> tuple[Any, ...]:
    x = _values(d)
    return x, _values(d, dtype=d.partner(x.dtype)), d.flag()


def single(d: Draw) -> tuple[Any, ...]:
    return (_values(d),)


SPECS = [
    Spec("argsort", sort, _argsort),
    Spec("isin", isin, lambda x, others, invert: np.isin(x, others, invert=invert)),
    Spec("nonzero", single),
    Spec("searchsorted", searchsorted, _searchsorted),
    Spec("sort", sort, _sort),
    Spec("top_k", top_k, _top_k),
    Spec("unique_all", single),
    Spec("unique_counts", single),
    Spec("unique_inverse", single),
    # The standard leaves the order open, and NumPy's varies.
    Spec("unique_values", single, lambda x: np.sort(np.unique_values(x))),
]
