"""Where strida means to differ from NumPy: the only exceptions that the check makes."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any

import adjust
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


DIFFERENCES = [
    Difference(
        "isin",
        "two integers of `x` that promote to one float may be taken for a match",
        "only the candidates count",
        adjust.isin,
    ),
    Difference(
        "arange",
        "the rounding of `start + step` grows with each element",
        "element i is `start + i * step`",
        adjust.arange,
    ),
    Difference(
        "acosh",
        "0 + NaN j gives NaN + NaN j",
        "it gives NaN ± π/2 j, as in the standard",
        allows=adjust.acosh_of_nan,
    ),
    Difference(
        "equal full full_like greater greater_equal less less_equal not_equal",
        "a number past i64 beside bool raises",
        "it counts as any other",
        adjust.past_i64,
    ),
    Difference(
        "gather scatter take take_along_axis",
        "an index out of range may raise although it picks no element",
        "an index is checked when it is used",
        adjust.unread_indices,
    ),
    Difference(
        "nextafter",
        "in f16, one zero toward the other gives the first",
        "it gives the second, as in the standard",
        adjust.nextafter,
    ),
    Difference(
        "pow",
        "a complex operand that is not finite may give NaN",
        "it gives `exp(y * log(x))`, as in the standard",
        allows=adjust.power_of_infinity,
    ),
    Difference(
        "round",
        "bool gives f16",
        "it stays bool, as in `floor`",
        lambda numpy, x: x if x.dtype.kind == "b" else numpy(x),
    ),
    Difference(
        "where",
        "a number that the integer dtype cannot hold wraps",
        "it is refused, as in arithmetic",
        adjust.checked_where,
    ),
    Difference(
        "astype",
        "a float that an integer dtype cannot hold gives an undefined result",
        "it saturates, and NaN gives 0",
        adjust.saturate,
    ),
    Difference(
        "astype",
        "ml_dtypes reaches a narrow float through f32, and so rounds twice",
        "every cast rounds once",
        adjust.round_once,
    ),
    Difference(
        "clip",
        "the bounds take part in promotion, and a number past the dtype may raise",
        "the result has x's dtype, as in the standard; a bound of a later kind is refused",
        adjust.clip,
    ),
    Difference(
        "diff",
        "with n = 0, `prepend` and `append` are ignored",
        "they are joined on, as in the standard",
        adjust.diff,
    ),
    Difference(
        "logical_and logical_or logical_xor",
        "a number past i64 raises",
        "it is true",
        adjust.by_truth,
    ),
    Difference(
        "pow",
        "an integer to a negative power raises",
        "it is truncated toward 0, since a kernel cannot raise",
        adjust.truncate_power,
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
        adjust.expm1,
    ),
    Difference(
        "log1p",
        "a complex number near 0 loses its real part",
        "it is accurate there",
        adjust.log1p,
    ),
    Difference(
        "divide multiply pow reciprocal sign square",
        "the parts of a complex result that is not finite, and its zeros' signs, follow its formula",
        "they follow another; the standard leaves them open",
        allows=adjust.not_finite,
        signed_complex_zeros=False,
    ),
    Difference(
        "acos asin asinh cos cosh sin sinh",
        "the C library picks the sign of a part beside a NaN",
        "it is either; the standard leaves it open",
        allows=adjust.sign_beside_nan,
    ),
    Difference(
        "cumulative_sum einsum matmul mean sum tensordot vecdot",
        "the sign of a zero sum depends on the loop",
        "it is either one",
        signed_zeros=False,
    ),
    Difference(
        "cumulative_prod prod",
        "a complex product's zero signs, and its parts once one is not finite, follow the order of multiplication",
        "they follow another order",
        allows=lambda actual, wanted, *_: adjust.not_finite(actual, wanted),
        signed_complex_zeros=False,
    ),
    Difference(
        "std var",
        "a correction that is not below the count gives infinity or NaN",
        "it gives NaN, as in the standard",
        adjust.spread,
    ),
    Difference(
        "unique_all unique_counts unique_inverse unique_values",
        "the order of NaNs varies",
        "they come last, by imaginary part and then as they occur",
        adjust.unique,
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
        adjust.refuse_complex,
    ),
    Difference(
        "clip max maximum min minimum scatter sort unique_all unique_counts"
        " unique_inverse unique_values",
        "which of 0.0 and -0.0 is chosen depends on the processor",
        "it is either one",
        signed_zeros=False,
    ),
    Difference(
        "fft fftn hfft ifft ifftn ihfft irfft irfftn rfft rfftn",
        "bool and integers of up to 16 bits compute in f64, and f16 may give f16",
        "they compute in f32, and give f32 or c64",
        lambda numpy, x, *rest: numpy(x.astype(np.result_type(x, np.float32)), *rest),
    ),
    Difference(
        "fft fftn hfft ifft ifftn ihfft irfft irfftn istft rfft rfftn stft",
        "the sign of a zero depends on the butterflies",
        "it is either one",
        signed_zeros=False,
    ),
    Difference(
        "fftn fftshift ifftn ifftshift irfftn rfftn",
        "an axis may be given twice, and over no axes `fftn` leaves real numbers real",
        "the axes are distinct and the result is complex, as in the standard",
        adjust.fourier_axes,
    ),
    Difference(
        "hfft irfft irfftn",
        "an empty axis that is padded gives uninitialized numbers",
        "it gives zeros",
        lambda numpy, x, *rest: (np.asarray if x.size else np.zeros_like)(
            numpy(x, *rest)
        ),
    ),
    Difference(
        "linalg.eig linalg.eigvals",
        "the results are real if every eigenvalue is",
        "they are complex, as in the standard",
        adjust.complex_results,
    ),
    Difference(
        "linalg.matrix_rank",
        "a vector has a rank of 0 or 1",
        "it takes matrices, as in the standard",
        lambda numpy, x, rtol: numpy(x.mT.mT, rtol),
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
    for row in sorted(DIFFERENCES, key=lambda row: row.functions):
        names = ", ".join(row.functions.split())
        lines.append(f"| {names} | {row.numpy} | {row.strida} |")
    return "\n".join(lines)


if __name__ == "__main__":
    print(markdown())
