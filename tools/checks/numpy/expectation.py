"""What NumPy says that a call should give."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any

import differences
import dtypes
import ml_dtypes
import numpy as np
from spec import Reference, Spec

NUMPY_ERRORS = (ArithmeticError, IndexError, TypeError, ValueError)


@dataclass
class Expectation:
    """An element is right if it equals `value`, or is within `bound` of `precise`."""

    value: Any  # An exception, if NumPy raises one.
    precise: np.ndarray | None = None
    bound: np.ndarray | None = None
    signed_zeros: bool = True
    # Marks the elements of an answer that an intended difference allows.
    allows: Callable[[np.ndarray], Any] = lambda _: False
    judge: Callable[[Any], str | None] | None = None  # See Spec.


def _retyped(value: Any, change: Callable[[np.dtype], Any]) -> Any:
    if isinstance(value, list | tuple):
        items = [_retyped(item, change) for item in value]
        return items if isinstance(value, list) else tuple(items)
    if isinstance(value, np.ndarray | np.generic):
        return np.asarray(value).astype(change(value.dtype))
    return np.dtype(change(value)) if isinstance(value, np.dtype) else value


def _replaced(value: Any, old: np.dtype, new: np.dtype) -> Any:
    return _retyped(value, lambda dtype: new if dtype == old else dtype)


def _dtypes_in(value: Any) -> list[np.dtype]:
    if isinstance(value, list | tuple):
        return [dtype for item in value for dtype in _dtypes_in(item)]
    dtype = value if isinstance(value, np.dtype) else getattr(value, "dtype", None)
    return [] if dtype is None else [dtype]


def _like(value: Any, model: Any) -> Any:
    if isinstance(value, list | tuple):
        return [_like(*pair) for pair in zip(value, model, strict=True)]
    return _retyped(value, lambda _: _dtypes_in(model)[0])


def _with_bf16(reference: Reference, arguments: tuple[Any, ...]) -> Any:
    """bf16 computes as f32, and promotes as f16 does, but with f16 to f32."""
    result = reference(*_replaced(arguments, dtypes.BF16, dtypes.F32))
    if dtypes.F16 in _dtypes_in(arguments) and not any(
        isinstance(argument, np.dtype) for argument in arguments
    ):
        return result
    model = reference(*_replaced(arguments, dtypes.BF16, dtypes.F16))
    if not any(isinstance(a, np.dtype) and a == dtypes.F16 for a in arguments):
        model = _replaced(model, dtypes.F16, dtypes.BF16)
    return _like(result, model)


def ulp(magnitude: Any, dtype: np.dtype) -> np.ndarray:
    """The gap between the numbers of `dtype` around `magnitude`."""
    info = ml_dtypes.finfo(dtype)
    limited = np.clip(magnitude, float(info.smallest_normal), float(info.max))
    return np.ldexp(np.longdouble(float(info.eps)), np.frexp(limited)[1] - 1)


def _widened(spec: Spec, arguments: tuple[Any, ...], result: np.dtype) -> Any:
    """The arguments in the widest floats, after any rounding by promotion."""

    def wide(dtype: np.dtype) -> Any:
        return np.clongdouble if dtype.kind == "c" else np.longdouble

    if spec.promotes and len(arguments) > 1:
        arguments = tuple(np.asarray(x).astype(result) for x in arguments)
    return _retyped(arguments, wide)


def _add_bounds(
    expected: Expectation, spec: Spec, reference: Reference, arguments: Any
) -> None:
    dtype, accuracy = expected.value.dtype, spec.accuracy
    is_complex = any(t.kind == "c" for t in [dtype, *_dtypes_in(arguments)])
    ulps = accuracy.complex_ulps if is_complex else accuracy.real_ulps
    if ulps == 0:
        return
    wide = _widened(spec, arguments, dtype)
    expected.precise = np.asarray(reference(*wide))
    rounding = ulp(abs(expected.precise), dtype)
    magnitude = accuracy.magnitude or (
        accuracy.complex_magnitude if is_complex else None
    )
    if magnitude:
        epsilon = np.finfo(dtypes.F32 if dtype.itemsize == 2 else dtype).eps
        expected.bound = ulps * epsilon * magnitude(*wide) + rounding
    else:
        expected.bound = (1 if dtype.itemsize == 2 else ulps) * rounding


def expect(spec: Spec, arguments: tuple[Any, ...]) -> Expectation:
    reference = differences.adjusted(spec.name, spec.numpy())
    try:
        if dtypes.BF16 in _dtypes_in(arguments) and not spec.native_bf16:
            value = _with_bf16(reference, arguments)
        else:
            value = reference(*arguments)
    except NUMPY_ERRORS as error:
        return Expectation(error)
    if judge := spec.judge:
        return Expectation(value, judge=lambda actual: judge(actual, value, *arguments))
    is_complex = any(dtype.kind == "c" for dtype in _dtypes_in(value))
    expected = Expectation(value)
    expected.signed_zeros = differences.signs_zeros(spec.name, is_complex)
    if isinstance(value, np.ndarray | np.generic):
        expected.value = np.asarray(value)
        expected.allows = partial(differences.allows, spec.name, value, arguments)
        if dtypes.kind(value.dtype) in "fc":
            _add_bounds(expected, spec, reference, arguments)
    return expected
