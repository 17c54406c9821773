"""Where strida means to differ from NumPy: the only exceptions that the check makes."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any

import dtypes
import ml_dtypes
import numpy as np
from spec import Reference


@dataclass(frozen=True)
class Difference:
    functions: str
    numpy: str
    strida: str
    # Given NumPy's function and the arguments, gives strida's result.
    instead: Reference | None = None
    # Given strida's result, NumPy's and the arguments, marks what may differ.
    allows: Callable[..., Any] | None = None
    signed_zeros: bool = True
    signed_complex_zeros: bool = True


def _refuse_complex(numpy: Reference, *arguments: Any) -> Any:
    if any(np.iscomplexobj(x) for x in arguments if not isinstance(x, list | tuple)):
        raise TypeError("complex numbers have no order")
    return numpy(*arguments)


def _saturate(numpy: Reference, x: np.ndarray, dtype: np.dtype) -> Any:
    if dtypes.kind(x.dtype) not in "fc" or dtypes.kind(dtype) not in "iu":
        return numpy(x, dtype)
    info = ml_dtypes.iinfo(dtype)
    real = np.nan_to_num(x.real.astype(np.float64)).astype(np.longdouble)
    held = np.clip(real, info.min, info.max).astype(dtypes.in_memory(dtype))
    return held.astype(dtype)


def _round_once(numpy: Reference, x: np.ndarray, dtype: np.dtype) -> Any:
    """Makes the rounding to f32 harmless, by rounding to an odd last bit."""
    narrow = dtypes.kind(dtype) == "f" and dtype.itemsize < 4
    if not narrow or x.dtype.itemsize < 4:
        return numpy(x, dtype)
    exact = x.real.astype(np.longdouble)
    nearest = exact.astype(np.float32)
    bits = nearest.view(np.uint32) - (abs(nearest) > abs(exact))
    return numpy(np.asarray(bits | (nearest != exact)).view(np.float32), dtype)


def _clip(numpy: Reference, x: np.ndarray, *bounds: Any) -> Any:
    def limited(bound: Any) -> Any:
        if isinstance(bound, int) and x.dtype.kind in "iu":
            return min(max(bound, np.iinfo(x.dtype).min), np.iinfo(x.dtype).max)
        return bound

    result = numpy(x, *map(limited, bounds))
    if result.dtype != x.dtype:
        raise TypeError("a bound is of a later kind")
    return result


def _by_truth(numpy: Reference, *operands: Any) -> Any:
    return numpy(*(bool(x) if isinstance(x, int) else x for x in operands))


def _expm1(numpy: Reference, z: np.ndarray) -> Any:
    if z.dtype.kind != "c":
        return numpy(z)
    return np.where(abs(z.real) < 1, numpy(z), np.exp(z) - 1)


def _log1p(numpy: Reference, z: np.ndarray) -> Any:
    result = np.array(numpy(z))
    if z.dtype.kind == "c":
        near_zero = np.log1p(z.real * (2 + z.real) + z.imag**2) / 2
        result.real = np.where(abs(z) < 0.5, near_zero, result.real)
    return result


def _diff(numpy: Reference, x: Any, axis: int, n: int, first: Any, last: Any) -> Any:
    if n != 0:
        return numpy(x, axis, n, first, last)
    one = list(x.shape)
    one[axis] = 1
    parts = [part for part in (first, x, last) if part is not None]
    return np.concat([p if p.ndim else np.broadcast_to(p, one) for p in parts], axis)


def _spread(
    numpy: Reference, x: Any, axis: Any, keepdims: bool, correction: float
) -> Any:
    result = np.array(numpy(x, axis, keepdims, correction))
    if x.size <= correction * result.size:
        result[...] = np.nan
    return result


def _unique(numpy: Reference, x: np.ndarray) -> Any:
    """Sorts stably, with NaN as the real part of each element that holds one."""
    keys = x.copy()
    if x.dtype.kind in "fc":
        keys.real[np.isnan(x)] = np.nan
    found = np.unique_all(keys)
    found = found._replace(values=x.ravel()[found.indices])
    fields = getattr(numpy(x), "_fields", None)
    return [getattr(found, name) for name in fields] if fields else found.values


def _not_finite(actual: Any, wanted: Any, *arguments: Any) -> Any:
    if actual.dtype.kind != "c":
        return False
    open_ended = ~np.isfinite(wanted)
    for operand in arguments:
        open_ended = open_ended | np.isnan(np.asarray(operand).astype(complex))
    return open_ended & ~np.isfinite(actual)


def _sign_beside_nan(actual: Any, wanted: Any, *arguments: Any) -> Any:
    def agrees(part: Reference, other: Reference) -> Any:
        both_nan = np.isnan(other(actual)) & np.isnan(other(wanted))
        return both_nan & (abs(part(actual)) == abs(part(wanted)))

    return actual.dtype.kind == "c" and agrees(np.real, np.imag) | agrees(
        np.imag, np.real
    )


def _truncate_power(numpy: Reference, x: Any, y: Any) -> Any:
    dtype = np.result_type(x, y)
    if dtype.kind != "i":
        return numpy(x, y)
    x, y = np.asarray(x, dtype), np.asarray(y, dtype)
    whole = numpy(x, np.where(y < 0, y % 2, y))
    return np.where((y < 0) & (x != 1) & (x != -1), 0, whole)


DIFFERENCES = [
    Difference(
        "astype",
        "a float that an integer dtype cannot hold gives an undefined result",
        "it saturates, and NaN gives 0",
        _saturate,
    ),
    Difference(
        "astype",
        "ml_dtypes reaches a narrow float through f32, and so rounds twice",
        "every cast rounds once",
        _round_once,
    ),
    Difference(
        "clip",
        "the bounds take part in promotion, and a number past the dtype may raise",
        "the result has x's dtype, as in the standard; a bound of a later kind is refused",
        _clip,
    ),
    Difference(
        "diff",
        "with n = 0, `prepend` and `append` are ignored",
        "they are joined on, as in the standard",
        _diff,
    ),
    Difference(
        "logical_and logical_or logical_xor",
        "a number past i64 raises",
        "it is true",
        _by_truth,
    ),
    Difference(
        "pow",
        "an integer to a negative power raises",
        "it is truncated toward 0, since a kernel cannot raise",
        _truncate_power,
    ),
    Difference(
        "reciprocal",
        "integers give integers",
        "it is `1 / x`, as in the standard",
        lambda _, x: 1 / x,
    ),
    Difference(
        "expm1",
        "a complex result may hold a needless NaN",
        "the standard's special cases hold",
        _expm1,
    ),
    Difference(
        "log1p",
        "a complex number near 0 loses its real part",
        "it is accurate there",
        _log1p,
    ),
    Difference(
        "divide multiply pow reciprocal sign square",
        "the parts of a complex result that is not finite, and its zeros' signs, follow its formula",
        "they follow another; the standard leaves them open",
        allows=_not_finite,
        signed_complex_zeros=False,
    ),
    Difference(
        "cos cosh sin sinh",
        "the C library picks the sign of a part beside a NaN",
        "it is either; the standard leaves it open",
        allows=_sign_beside_nan,
    ),
    Difference(
        "cumulative_sum einsum matmul mean sum tensordot vecdot",
        "the sign of a zero sum depends on the loop",
        "it is either one",
        signed_zeros=False,
    ),
    Difference(
        "cumulative_prod prod",
        "so does the sign of a complex product's zero part",
        "it is either one",
        signed_complex_zeros=False,
    ),
    Difference(
        "std var",
        "a correction that is not below the count gives infinity or NaN",
        "it gives NaN, as in the standard",
        _spread,
    ),
    Difference(
        "unique_all unique_counts unique_inverse unique_values",
        "the order of NaNs varies",
        "they come last, by imaginary part and then as they occur",
        _unique,
    ),
    Difference(
        "astype",
        "NaN becomes a zero of the opposite sign in a float that has no NaN",
        "it becomes 0.0",
        allows=lambda actual, wanted, x, _: (x != x) & (actual == wanted),
    ),
    Difference(
        "argmax argmin argsort clip greater greater_equal less less_equal max maximum"
        " min minimum searchsorted sort top_k",
        "complex numbers are ordered by their parts",
        "they are refused; the standard gives them no order",
        _refuse_complex,
    ),
    Difference(
        "clip max maximum min minimum scatter sort unique_all unique_counts"
        " unique_inverse unique_values",
        "which of 0.0 and -0.0 is chosen depends on the processor",
        "it is either one",
        signed_zeros=False,
    ),
]


def _of(name: str) -> list[Difference]:
    return [row for row in DIFFERENCES if name in row.functions.split()]


def adjusted(name: str, reference: Reference) -> Reference:
    for row in _of(name):
        if row.instead:
            reference = partial(row.instead, reference)
    return reference


def allows(name: str, wanted: Any, arguments: tuple[Any, ...], actual: Any) -> Any:
    marks = np.zeros(actual.shape, bool)
    for row in _of(name):
        if row.allows:
            marks |= row.allows(actual, wanted, *arguments)
    return marks


def signs_zeros(name: str, is_complex: bool) -> bool:
    return all(
        row.signed_zeros and (row.signed_complex_zeros or not is_complex)
        for row in _of(name)
    )


def markdown() -> str:
    """The table in docs/accuracy.md."""
    lines = ["| Functions | In NumPy | In strida |", "|---|---|---|"]
    for row in DIFFERENCES:
        names = ", ".join(row.functions.split())
        lines.append(f"| {names} | {row.numpy} | {row.strida} |")
    return "\n".join(lines)


if __name__ == "__main__":
    print(markdown())
