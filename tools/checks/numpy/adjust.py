"""The intended differences as code. differences.py says what each one is for."""

from typing import Any

import dtypes
import ml_dtypes
import numpy as np
from spec import Reference


def refuse_complex(numpy: Reference, *arguments: Any) -> Any:
    if any(np.iscomplexobj(x) for x in arguments if not isinstance(x, list | tuple)):
        raise TypeError("complex numbers have no order")
    return numpy(*arguments)


def saturate(numpy: Reference, x: np.ndarray, dtype: np.dtype) -> Any:
    if dtypes.kind(x.dtype) not in "fc" or dtypes.kind(dtype) not in "iu":
        return numpy(x, dtype)
    info = ml_dtypes.iinfo(dtype)
    real = np.nan_to_num(x.real.astype(np.float64)).astype(np.longdouble)
    held = np.clip(real, info.min, info.max).astype(dtypes.in_memory(dtype))
    return held.astype(dtype)


def round_once(numpy: Reference, x: np.ndarray, dtype: np.dtype) -> Any:
    """Makes the rounding to f32 harmless, by rounding to an odd last bit."""
    narrow = dtypes.kind(dtype) == "f" and dtype.itemsize < 4
    if not narrow or x.dtype.itemsize < 4:
        return numpy(x, dtype)
    exact = x.real.astype(np.longdouble)
    nearest = exact.astype(np.float32)
    bits = nearest.view(np.uint32) - (abs(nearest) > abs(exact))
    return numpy(np.asarray(bits | (nearest != exact)).view(np.float32), dtype)


def clip(numpy: Reference, x: np.ndarray, *bounds: Any) -> Any:
    def limited(bound: Any) -> Any:
        if isinstance(bound, int) and x.dtype.kind in "iu":
            return min(max(bound, np.iinfo(x.dtype).min), np.iinfo(x.dtype).max)
        return bound

    result = numpy(x, *map(limited, bounds))
    if result.dtype != x.dtype:
        raise TypeError("a bound is of a later kind")
    return result


def past_i64(numpy: Reference, *arguments: Any) -> Any:
    try:
        return numpy(*arguments)
    except OverflowError as error:
        dtypes_given = [getattr(x, "dtype", x) for x in arguments]
        if "C long" not in str(error) or not any(
            t is dtypes.BOOL for t in dtypes_given
        ):
            raise
        return numpy(*(min(x, 2**62) if type(x) is int else x for x in arguments))


def by_truth(numpy: Reference, *operands: Any) -> Any:
    return numpy(*(bool(x) if isinstance(x, int) else x for x in operands))


def expm1(numpy: Reference, z: np.ndarray) -> Any:
    if z.dtype.kind != "c":
        return numpy(z)
    return np.where(abs(z.real) < 1, numpy(z), np.exp(z) - 1)


def log1p(numpy: Reference, z: np.ndarray) -> Any:
    result = np.array(numpy(z))
    if z.dtype.kind == "c":
        near_zero = np.log1p(z.real * (2 + z.real) + z.imag**2) / 2
        result.real = np.where(abs(z) < 0.5, near_zero, result.real)
    return result


def diff(numpy: Reference, x: Any, axis: int, n: int, first: Any, last: Any) -> Any:
    if n != 0:
        return numpy(x, axis, n, first, last)
    one = list(x.shape)
    one[axis] = 1
    parts = [part for part in (first, x, last) if part is not None]
    return np.concat([p if p.ndim else np.broadcast_to(p, one) for p in parts], axis)


def spread(
    numpy: Reference, x: Any, axis: Any, keepdims: bool, correction: float
) -> Any:
    result = np.array(numpy(x, axis, keepdims, correction))
    if x.size <= correction * result.size:
        result[...] = np.nan
    return result


def unique(numpy: Reference, x: np.ndarray) -> Any:
    """Sorts stably, with NaN as the real part of each element that holds one."""
    keys = x.copy()
    if x.dtype.kind in "fc":
        keys.real[np.isnan(x)] = np.nan
    found = np.unique_all(keys)
    found = found._replace(values=x.ravel()[found.indices])
    fields = getattr(numpy(x), "_fields", None)
    return [getattr(found, name) for name in fields] if fields else found.values


def not_finite(actual: Any, wanted: Any, *arguments: Any) -> Any:
    if actual.dtype.kind != "c":
        return False
    open_ended = ~np.isfinite(wanted)
    for operand in arguments:
        open_ended = open_ended | np.isnan(np.asarray(operand).astype(complex))
    return open_ended & ~np.isfinite(actual)


def sign_beside_nan(actual: Any, wanted: Any, *arguments: Any) -> Any:
    def agrees(part: Reference, other: Reference) -> Any:
        both_nan = np.isnan(other(actual)) & np.isnan(other(wanted))
        return both_nan & (abs(part(actual)) == abs(part(wanted)))

    return actual.dtype.kind == "c" and agrees(np.real, np.imag) | agrees(
        np.imag, np.real
    )


def truncate_power(numpy: Reference, x: Any, y: Any) -> Any:
    dtype = np.result_type(x, y)
    if dtype.kind != "i":
        return numpy(x, y)
    x, y = np.asarray(x, dtype), np.asarray(y, dtype)
    whole = numpy(x, np.where(y < 0, y % 2, y))
    return np.where((y < 0) & (x != 1) & (x != -1), 0, whole)


def arange(numpy: Reference, start: Any, stop: Any, step: Any, dtype: np.dtype) -> Any:
    count = len(numpy(start, stop, step, dtype))
    return (start + np.arange(count, dtype=np.longdouble) * step).astype(dtype)


def power_of_infinity(actual: Any, wanted: Any, x: Any, y: Any) -> Any:
    if actual.dtype.kind != "c":
        return False
    x, y = (np.asarray(operand).astype(actual.dtype) for operand in (x, y))
    return ~(np.isfinite(x) & np.isfinite(y)) & (actual == np.exp(y * np.log(x)))


def acosh_of_nan(actual: Any, wanted: Any, z: np.ndarray) -> Any:
    right_angle = abs(abs(actual.imag) - np.pi / 2) < 1e-7
    return (z.real == 0) & np.isnan(z.imag) & np.isnan(actual.real) & right_angle


def nextafter(numpy: Reference, x: Any, y: Any) -> Any:
    result = numpy(x, y)
    y = np.asarray(y).astype(result.dtype)
    return np.where(
        (result == 0) & (np.asarray(x).astype(result.dtype) == 0) & (y == 0), y, result
    )


def checked_where(numpy: Reference, condition: Any, x: Any, y: Any) -> Any:
    result = numpy(condition, x, y)
    for operand in (x, y):
        if isinstance(operand, int):
            np.array(operand, result.dtype)  # Raises if it does not fit.
    return result


def unread_indices(numpy: Reference, x: np.ndarray, indices: Any, *rest: Any) -> Any:
    """Tries again with indices of 0 into axes that are not empty."""
    try:
        return numpy(x, indices, *rest)
    except IndexError:
        shape = list(x.shape)
        several = isinstance(indices, list)
        if not several and rest[0] is None:
            raise
        for axis in range(len(indices)) if several else rest:
            shape[axis] = max(shape[axis], 1)
        zeros = [index * 0 for index in indices] if several else indices * 0
        roomy = np.zeros(shape, x.dtype)
        result = numpy(roomy, zeros, *rest)
        if (roomy[tuple(zeros)] if several else result).size > 0:
            raise
        return x if several and rest else result


def isin(numpy: Reference, x: np.ndarray, candidates: np.ndarray, invert: bool) -> Any:
    if candidates.dtype.kind in "fc":
        x = x.astype(np.result_type(x, candidates))
    return numpy(x, candidates, invert)


def fourier_axes(numpy: Reference, x: np.ndarray, *rest: Any) -> Any:
    is_shift = len(rest) == 1
    axes = rest[0] if is_shift else rest[1]
    if axes is not None:
        np.lib.array_utils.normalize_axis_tuple(axes, x.ndim)
    y = numpy(x, *rest)
    if axes == () and not is_shift:
        return y.astype(np.result_type(y, np.complex64))
    return y


def complex_results(numpy: Reference, x: np.ndarray) -> Any:
    def as_complex(y: np.ndarray) -> np.ndarray:
        return y.astype(np.result_type(y, np.complex64))

    y = numpy(x)
    return [*map(as_complex, y)] if isinstance(y, tuple) else as_complex(y)
