"""Compares strida's answer with an expectation."""

from dataclasses import replace
from typing import Any

import dtypes
import ml_dtypes
import numpy as np
from evaluator import Error
from expectation import Expectation

# The errors that blame the caller. No other kind agrees with NumPy's raising.
REFUSALS = ("INVALID_ARGUMENT", "OUT_OF_RANGE")


def _wide(array: np.ndarray) -> np.ndarray:
    if array.dtype.kind == "c":
        return array.astype(np.clongdouble)
    is_long = array.dtype == np.longdouble
    return array if is_long else array.astype(np.float64).astype(np.longdouble)


def _same(actual: np.ndarray, wanted: np.ndarray, signed_zeros: bool) -> Any:
    same = actual == wanted
    if signed_zeros:
        same &= np.signbit(actual) == np.signbit(wanted)
    return same | (np.isnan(actual) & np.isnan(wanted))


def _right_floats(actual: np.ndarray, expected: Expectation, subnormals: bool) -> Any:
    dtype, info = actual.dtype, ml_dtypes.finfo(actual.dtype)
    tiny = 0 if subnormals or dtype == dtypes.F16 else float(info.smallest_normal)
    largest = float(info.max)
    got, value = _wide(actual), _wide(expected.value)
    precise = value if expected.precise is None else _wide(expected.precise)
    bound = 0 if expected.bound is None else expected.bound
    right = np.ones(actual.shape, bool)
    for part in (np.real, np.imag) if dtype.kind == "c" else (np.real,):
        x, exact = part(got), part(precise)
        # An overflow counts as the largest number.
        distance = abs(
            np.clip(x, -largest, largest) - np.clip(exact, -largest, largest)
        )
        near = (distance <= bound) & np.isfinite(exact) & ((exact != 0) | (x != 0))
        right &= (
            _same(x, part(value), expected.signed_zeros)
            | _same(x, exact, expected.signed_zeros)
            | (near & (expected.bound is not None))
            | ((x == 0) & (exact != 0) & (abs(exact) < tiny + bound) & (tiny > 0))
        )
    return right


def _array_problem(
    actual: np.ndarray, expected: Expectation, subnormals: bool, operands: Any
) -> str | None:
    wanted = expected.value
    if (actual.dtype, actual.shape) != (wanted.dtype, wanted.shape):
        return f"is {actual.dtype}{actual.shape}, not {wanted.dtype}{wanted.shape}"
    if dtypes.kind(actual.dtype) in "fc":
        right = _right_floats(actual, expected, subnormals)
    else:
        right = actual == wanted
    wrong = np.argwhere(~(right | expected.allows(actual)))
    if len(wrong) == 0:
        return None
    at = tuple(map(int, wrong[0]))
    text = f"has {actual[at]!s} at {at}, not {wanted[at]!s}"
    if expected.precise is not None:
        text += f" (precisely {expected.precise[at]!s})"
    for operand in operands:
        text += f", given {np.broadcast_to(operand, actual.shape)[at]!s}"
    return text


def _types(value: Any) -> str:
    if isinstance(value, list | tuple):
        return ", ".join(map(_types, value))
    return f"{np.asarray(value).dtype}{np.shape(value)}"


def problem(
    actual: Any, expected: Expectation, subnormals: bool, operands: Any = ()
) -> str | None:
    """What is wrong, if anything. `operands` are an elementwise call's."""
    wanted = expected.value
    if isinstance(actual, Error):
        if isinstance(wanted, Exception) and actual.code in REFUSALS:
            return None
        return f"fails with {actual.code}: {actual.message}"
    if isinstance(wanted, Exception):
        return f"succeeds, where NumPy raises {wanted!r}"
    if expected.judge:
        if _types(actual) != _types(wanted):
            return f"is {_types(actual)}, not {_types(wanted)}"
        return expected.judge(actual)
    if isinstance(actual, list):
        if len(actual) != len(wanted):
            return f"has {len(actual)} items, not {len(wanted)}"
        found = (
            problem(item, replace(expected, value=other), subnormals)
            for item, other in zip(actual, wanted, strict=True)
        )
        return next(filter(None, found), None)
    if isinstance(actual, np.ndarray):
        as_array = replace(expected, value=np.asarray(wanted))
        return _array_problem(actual, as_array, subnormals, operands)
    return None if actual == wanted else f"is {actual!r}, not {wanted!r}"
