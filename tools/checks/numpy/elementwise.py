"""The elementwise functions."""

from functools import partial
from typing import Any

import dtypes
import numpy as np
from draw import Draw
from spec import EXACT, Accuracy, Spec

TRANSCENDENTAL = Accuracy(real_ulps=4, complex_ulps=8)
COMPLEX_ARITHMETIC = Accuracy(complex_ulps=4)


def unary(kinds: str, d: Draw) -> tuple[Any, ...]:
    return (d.array(d.likely_dtype(kinds)),)


def binary(kinds: str, d: Draw, values: str | None = None) -> tuple[Any, ...]:
    shape, dtype = d.shape(), d.likely_dtype(kinds)
    values = values or d.pick(["any", "any", "any", "few"])
    first = d.array(dtype, d.broadcastable(shape), values)
    second = d.array(d.partner(dtype, kinds), d.broadcastable(shape), values)
    operands = (first, d.scalar(kinds.replace("u", "")) if d.chance(0.2) else second)
    return operands if d.flag() else operands[::-1]


def clip(d: Draw) -> tuple[Any, ...]:
    x = d.array(d.likely_dtype("iuf"))

    def bound() -> Any:
        array = d.array(x.dtype, d.broadcastable(x.shape))
        number = d.scalar("i" if x.dtype.kind in "biu" else "if")
        return d.pick([None, array, array, number])

    low = bound()
    return x, False if low is None and x.dtype == dtypes.BOOL else low, bound()


def where(d: Draw) -> tuple[Any, ...]:
    x, y = binary("biufc", d)
    shape = np.shape(x) or np.shape(y)
    return d.array(d.likely_dtype("b"), d.broadcastable(shape), "few"), x, y


def isclose(d: Draw) -> tuple[Any, ...]:
    shape, dtype = d.shape(), d.dtype("if")
    x, y = (d.array(dtype, d.broadcastable(shape), "few") for _ in range(2))
    return x, y, d.pick([0.0, 0.25]), d.pick([0.0, 0.5]), d.flag()


def _nextafter(x: Any, y: Any) -> Any:
    """ml_dtypes lets a Python float widen bf16, unlike NumPy's own floats."""
    operands = [x, y]
    if any(getattr(operand, "dtype", None) is dtypes.BF16 for operand in operands):
        operands = [
            dtypes.BF16.type(v) if isinstance(v, float) else v for v in operands
        ]
    return np.nextafter(*operands)


def _pow_magnitude(x: Any, y: Any) -> Any:
    """Exp(y * Log(x)) magnifies the error of its argument."""
    return abs(np.pow(x, y)) * (1 + abs(y * np.log(x)))


def _logaddexp_magnitude(x: Any, y: Any) -> Any:
    """The larger operand and its correction may cancel."""
    return np.maximum(abs(np.logaddexp(x, y)), abs(np.maximum(x, y)))


def _table(arity: int, kinds: str, accuracy: Accuracy, names: str) -> list[Spec]:
    draw = partial(unary if arity == 1 else binary, kinds)
    return [Spec(name, draw, None, accuracy, promotes=True) for name in names.split()]


SPECS = [
    *_table(1, "iufc", EXACT, "conj imag negative positive real round"),
    *_table(1, "iufc", COMPLEX_ARITHMETIC, "abs reciprocal sign square"),
    *_table(1, "f", EXACT, "ceil floor signbit trunc"),
    *_table(1, "fc", EXACT, "isfinite isinf isnan"),
    *_table(1, "biu", EXACT, "bitwise_invert"),
    *_table(1, "biufc", EXACT, "logical_not"),
    *_table(1, "fc", COMPLEX_ARITHMETIC, "sqrt"),
    *_table(1, "fc", TRANSCENDENTAL, "exp expm1 log log10 log1p log2"),
    *_table(1, "fc", TRANSCENDENTAL, "acos asin atan cos sin tan"),
    *_table(1, "fc", TRANSCENDENTAL, "acosh asinh atanh cosh sinh tanh"),
    *_table(2, "biufc", EXACT, "add equal not_equal subtract"),
    *_table(2, "biufc", EXACT, "logical_and logical_or logical_xor"),
    *_table(2, "iufc", COMPLEX_ARITHMETIC, "divide multiply"),
    *_table(2, "iuf", EXACT, "floor_divide fmod maximum minimum remainder"),
    *_table(2, "biuf", EXACT, "greater greater_equal less less_equal"),
    *_table(2, "biu", EXACT, "bitwise_and bitwise_or bitwise_xor"),
    *_table(2, "iu", EXACT, "bitwise_left_shift bitwise_right_shift"),
    *_table(2, "f", EXACT, "copysign"),
    *_table(2, "f", TRANSCENDENTAL, "atan2 hypot"),
    *_table(2, "f", Accuracy(4, 0, _logaddexp_magnitude), "logaddexp"),
    *_table(2, "iufc", Accuracy(4, 8, None, _pow_magnitude), "pow"),
    Spec("nextafter", partial(binary, "f"), _nextafter, native_bf16=True),
    Spec("clip", clip),
    Spec("where", where),
    Spec("isclose", isclose),
]
