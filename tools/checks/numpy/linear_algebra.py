"""The linalg extension, with lstsq, lu and solve_triangular.

Results are judged by their norms, as LAPACK's tests judge them. Those that are
not unique are judged by what defines them.
"""

from collections.abc import Callable, Iterable
from functools import partial
from typing import Any

import dtypes
import numpy as np
from draw import WILD, Draw
from folds import SUM_EPSILONS, pair, summing
from spec import Accuracy, Reference, Spec

la: Any = np.linalg

# Times the size of a matrix and epsilon, the error that is allowed for each
# unit of the scale that a judge gives.
THRESHOLD = 8

# A judge takes strida's result, NumPy's, and the arguments, all in c128. It gives
# (name, difference, scale), with a matrix and a number for each of the batch.
Findings = Iterable[tuple[str, Any, Any]]


def _extent(d: Draw) -> int:
    return d.integer(8, d.pick([20, 70, 150])) if d.chance(0.25) else d.extent()


def _normal(d: Draw, shape: tuple[int, ...], dtype: np.dtype) -> np.ndarray:
    x = d.rng.normal(size=shape)
    return x + 1j * d.rng.normal(size=shape) if dtype.kind == "c" else x


def _typed(x: np.ndarray, dtype: np.dtype) -> np.ndarray:
    return (np.round(x * 1e4) if dtype.kind == "i" else x).astype(dtype)


def _dtype(d: Draw) -> np.dtype:
    return dtypes.BY_NAME[d.pick(["f32", "f64", "c64", "c128"] * 3 + ["i32"])]


def _adjoint(x: Any) -> Any:
    return np.conj(x).mT


def matrices(d: Draw, square: bool = False, dtype: Any = None) -> np.ndarray:
    dtype = dtype or _dtype(d)
    rows = _extent(d)
    columns = rows if square and not d.chance(WILD) else _extent(d)
    batch = tuple(d.extent() for _ in range(d.integer(0, 2 if rows < 8 else 1)))
    shape = (rows,) if d.chance(WILD) else (*batch, rows, columns)
    return _typed(_normal(d, shape, dtype), dtype)


def squares(d: Draw) -> np.ndarray:
    """Sometimes one is singular."""
    a = matrices(d, square=True)
    if a.size and d.chance(0.1):
        a.reshape(-1, *a.shape[-2:])[-1, ..., d.integer(0, a.shape[-1] - 1)] = 0
    return a


def deficient(d: Draw) -> np.ndarray:
    """Often of a lower rank, exactly, since rows repeat."""
    a = matrices(d)
    if a.ndim > 1 and a.size and d.flag():
        a = a[..., d.rng.integers(0, a.shape[-2], a.shape[-2]), :]
    return a


def right_sides(d: Draw, a: np.ndarray) -> np.ndarray:
    dtype = a.dtype if d.chance(0.8) else _dtype(d)
    rows = d.extent() if d.chance(WILD) or a.ndim < 2 else a.shape[-2]
    shape = (*d.broadcastable(a.shape[:-2]), rows, _extent(d))
    return _typed(_normal(d, (rows,) if d.chance(0.2) else shape, dtype), dtype)


def system(d: Draw) -> tuple[Any, ...]:
    return (a := squares(d)), right_sides(d, a)


def triangular_system(d: Draw) -> tuple[Any, ...]:
    a, b = system(d)
    if a.ndim > 1 and a.dtype.kind != "i":  # Else the condition grows as 2^n.
        a = np.where(np.eye(*a.shape[-2:]), a, a / (1 + a.shape[-1]))
    return a, b, d.flag(), d.flag() and a.dtype.kind != "i"


def triangles(d: Draw) -> tuple[Any, ...]:
    """And whether the upper is meant. The other holds other numbers."""
    return matrices(d, square=True), d.flag()


def definite(d: Draw) -> tuple[Any, ...]:
    """Sometimes one is not."""
    a, upper = triangles(d)
    if a.ndim > 1 and a.size:
        shift = np.abs(a).max() * a.shape[-1] * (-1 if d.chance(0.1) else 2)
        a = np.where(np.eye(*a.shape[-2:]), shift, a).astype(a.dtype)
    return a, upper


def overdetermined(d: Draw) -> tuple[Any, ...]:
    """NumPy's lstsq takes no batch."""
    a = deficient(d)
    a = a.reshape(-1, *a.shape[-2:])[0] if a.size and a.ndim > 2 else a
    a = a if a.ndim <= 2 else np.zeros(a.shape[-2:], a.dtype)
    b = right_sides(d, a)
    return a, b if b.ndim <= 2 else b.reshape(-1), _tolerance(d)


def _tolerance(d: Draw) -> float:
    """Far above rounding, which would make the rank a matter of chance."""
    return d.pick([1e-4, 0.1])


def power(d: Draw) -> tuple[Any, ...]:
    a, n = squares(d), d.integer(-3, 7)
    return a // 1000 if a.dtype.kind == "i" and n >= 0 else a, n


def cross(d: Draw) -> tuple[Any, ...]:
    shape = d.shape(max_rank=2)
    axis = d.integer(-len(shape) - 1, -1)
    first = list(shape)
    first.insert(len(shape) + 1 + axis, 3)
    second = (*d.broadcastable(tuple(first[:axis])), *first[axis:])
    return *pair(d, tuple(first), second), axis


def outer(d: Draw) -> tuple[Any, ...]:
    return tuple(pair(d, (_extent(d),), (_extent(d),)))


def diagonal(d: Draw) -> tuple[Any, ...]:
    return d.array(shape=d.shape(min_rank=1), values="finite"), d.integer(-3, 3)


def vector_norm(d: Draw) -> tuple[Any, ...]:
    dtype = d.dtype()
    x = d.array(dtype, values="tame" if dtype.kind == "f" else "finite")
    orders = [2, 2, 2, 1, 0, np.inf, -np.inf, -1, -2, 3, 0.5, 2.5]
    return x, d.axes(x.ndim), d.flag(), float(d.pick(orders))


# In the order of strida's MatrixOrder.
MATRIX_ORDERS = ["fro", "nuc", 1, -1, 2, -2, np.inf, -np.inf]


def matrix_norm(d: Draw) -> tuple[Any, ...]:
    return matrices(d), d.integer(0, len(MATRIX_ORDERS) - 1), d.flag()


def _triangle(a: Any, upper: bool, unit_diagonal: bool = False) -> Any:
    if a.ndim < 2:
        raise ValueError("not a matrix")
    a = np.triu(a) if upper else np.tril(a)
    return np.where(np.eye(*a.shape[-2:]), 1, a).astype(a.dtype) if unit_diagonal else a


def _hermitian(a: Any, upper: bool) -> Any:
    half = np.triu(a, 1) if upper else np.tril(a, -1)
    return half + _adjoint(half) + a.real * np.eye(a.shape[-1])


def _of_triangle(function: Reference, a: Any, upper: bool) -> Any:
    return function(a, "U" if upper else "L")


def _solve_triangular(a: Any, b: Any, upper: bool, unit_diagonal: bool) -> Any:
    triangle = _triangle(a, upper, unit_diagonal)
    x = la.solve(triangle, b)
    if x.size and not la.diagonal(triangle).all():  # Pivoting may hide it.
        raise ValueError("singular")
    return x


def _lstsq(a: Any, b: Any, tolerance: float) -> Any:
    """NumPy leaves the residuals out unless `a` is tall and of full rank."""
    x, _, rank, values = la.lstsq(a, b, tolerance)
    if a.size == 0:  # NumPy may leave `x` uninitialized.
        x = np.zeros_like(x)
    residuals = np.sum(abs(b - a @ x) ** 2, 0).astype(values.dtype)
    return x, residuals, np.int64(rank), values


def _lu(a: Any) -> Any:
    """NumPy has none, so this gives only the types."""
    q, r = la.qr(a)
    return [np.zeros(a.shape[:-1], np.int64), q, r]


def _vector_norm(x: Any, axis: Any, keepdims: bool, order: float) -> Any:
    return la.vector_norm(x, axis=axis, keepdims=keepdims, ord=order)


def _cross_terms(a: Any, b: Any, axis: int) -> Any:
    vectors = [np.moveaxis(abs(x), axis, -1) for x in (a, b)]
    largest = [np.fmax.reduce(x, -1, keepdims=True) for x in vectors]
    return np.moveaxis(2 * largest[0] * largest[1], -1, axis)


def _norm(x: Any) -> Any:
    return la.matrix_norm(x)


def _condition(a: Any, tolerance: float = 0) -> Any:
    """Over the singular values that are above the relative `tolerance`."""
    values = la.svdvals(a)
    largest = values.max(-1, initial=0, keepdims=True)
    return np.where(values > tolerance * largest, largest / values, 1).max(
        -1, initial=1
    )


def _columns(x: Any, b: Any) -> Any:
    return x[..., None] if b.ndim == 1 else x


def _number(x: Any) -> Any:
    return x[..., None, None]


def _orthonormal(name: str, q: Any) -> tuple[str, Any, Any]:
    return f"{name}^H {name}", _adjoint(q) @ q - np.eye(q.shape[-1]), 1


def judge_inverse(x: Any, wanted: Any, a: Any, tolerance: float = 0) -> Findings:
    yield "the result", x - wanted, _condition(a, tolerance) * _norm(wanted)


def judge_solve(x: Any, wanted: Any, a: Any, b: Any) -> Findings:
    return judge_inverse(_columns(x, b), _columns(wanted, b), a)


def judge_triangular(x: Any, wanted: Any, a: Any, b: Any, *how: bool) -> Findings:
    return judge_solve(x, wanted, _triangle(a, *how), b)


def judge_cholesky(x: Any, wanted: Any, a: Any, upper: bool) -> Findings:
    return judge_inverse(x, wanted, _hermitian(a, upper))


def judge_det(x: Any, wanted: Any, a: Any) -> Findings:
    # NumPy goes by way of the logarithm.
    logarithm = abs(np.log(np.where(wanted == 0, 1, abs(wanted))))
    overflows = ~np.isfinite(x) & ~np.isfinite(wanted)
    difference = np.where(overflows, 0, x - wanted)
    yield "det", _number(difference), (_condition(a) + logarithm) * abs(wanted)


def judge_slogdet(x: Any, wanted: Any, a: Any) -> Findings:
    yield "sign", _number(x[0] - wanted[0]), _condition(a)
    difference = np.where(x[1] == wanted[1], 0, x[1] - wanted[1])
    yield "logabsdet", _number(difference), _condition(a) + abs(wanted[1])


def judge_power(x: Any, wanted: Any, a: Any, n: int) -> Findings:
    base = la.inv(a) if n < 0 else a
    scale = abs(n) * la.matrix_norm(base, ord=2) ** abs(n)
    yield "the power", x - wanted, scale * (_condition(a) if n < 0 else 1)


def judge_lu(x: Any, _: Any, a: Any) -> Findings:
    order, lower, upper = x[0].real.astype(int), x[1], x[2]
    yield "the permutation", (np.sort(order) - np.arange(a.shape[-2]))[..., None], 0
    yield "l", np.triu(lower) - np.eye(*lower.shape[-2:]), 0
    yield "the pivoting", np.maximum(abs(lower) - 2**0.5, 0), 1
    yield "u", np.tril(upper, -1), 0
    rows = np.take_along_axis(a, order[..., None], -2)
    yield "l u", lower @ upper - rows, _norm(a)


def judge_qr(x: Any, wanted: Any, a: Any, _: bool) -> Findings:
    q, r = x
    yield _orthonormal("q", q)
    yield "r's zeros", np.tril(r, -1), 0
    yield "q r", q @ r - a, _norm(a)
    yield "r", r - wanted[1], _condition(a[..., : a.shape[-2]]) * _norm(a)


def judge_values(x: Any, wanted: Any, *_: Any) -> Findings:
    yield "the values", (x - wanted)[..., None], abs(wanted).max(-1, initial=0)


def judge_eigh(x: Any, wanted: Any, a: Any, upper: bool) -> Findings:
    values, v = x
    a = _hermitian(a, upper)
    yield from judge_values(values, wanted[0])
    yield _orthonormal("v", v)
    yield "a v", a @ v - v * values[..., None, :], _norm(a)


def judge_svd(x: Any, wanted: Any, a: Any, _: bool) -> Findings:
    u, s, vh = x
    k = s.shape[-1]
    yield from judge_values(s, wanted[1])
    yield _orthonormal("u", u)
    yield _orthonormal("v", _adjoint(vh))
    yield "u s vh", u[..., :k] * s[..., None, :] @ vh[..., :k, :] - a, _norm(a)


def judge_eigvals(x: Any, wanted: Any, a: Any) -> Findings:
    """In any order: each value has one of the other list near it."""
    distances = abs(x[..., None] - wanted[..., None, :])
    scale = _condition(la.eig(a).eigenvectors) * _norm(a)
    for axis in (-1, -2):
        yield "the values", distances.min(axis, initial=np.inf, keepdims=True), scale


def judge_eig(x: Any, wanted: Any, a: Any) -> Findings:
    values, v = x
    yield from judge_eigvals(values, wanted[0], a)
    yield "v's lengths", la.vector_norm(v, axis=-2, keepdims=True) - 1, 1
    yield "a v", a @ v - v * values[..., None, :], _norm(a)


def judge_lstsq(x: Any, wanted: Any, a: Any, b: Any, tolerance: float) -> Findings:
    condition = _condition(a, tolerance)
    scale = condition * _norm(la.pinv(a, rtol=tolerance)) * _norm(_columns(b, b))
    yield "the solution", _columns(x[0] - wanted[0], b), scale
    residuals = np.reshape(x[1] - wanted[1], (1, -1))
    yield "the residuals", residuals, condition * _norm(_columns(b, b)) ** 2
    yield "the rank", _number(x[2] - wanted[2]), 0
    yield from judge_values(x[3], wanted[3])


def judge_norm(x: Any, wanted: Any, a: Any, *_: Any) -> Findings:
    yield "the norm", (x - wanted).reshape(*a.shape[:-2], 1, 1), _norm(a)


def _wide(value: Any) -> Any:
    if isinstance(value, list | tuple):
        return [_wide(item) for item in value]
    is_array = isinstance(value, np.ndarray | np.generic)
    return np.asarray(value, np.complex128) if is_array else value


def _verdict(
    judge: Callable[..., Findings], actual: Any, wanted: Any, *arguments: Any
) -> str | None:
    results = actual if isinstance(actual, list) else [actual]
    floats = [x.dtype for x in results if x.dtype.kind in "fc"]
    if not floats:
        return None if np.array_equal(actual, wanted) else f"is {actual}, not {wanted}"
    unit = THRESHOLD * max(*arguments[0].shape[-2:], 1) * np.finfo(floats[0]).eps
    for name, difference, scale in judge(*_wide([actual, wanted, *arguments])):
        error = abs(difference).max((-2, -1), initial=0)
        if not np.all((error == 0) | (error <= unit * scale)):
            return f"is off in {name} by {np.max(error / (unit * scale)):.3g} bounds"
    return None


def _judged(
    name: str,
    draw: Callable[[Draw], Any],
    judge: Callable[..., Findings],
    reference: Reference | None = None,
    needs_cpu: bool = False,
) -> Spec:
    def arguments(d: Draw) -> tuple[Any, ...]:
        drawn = draw(d)
        return drawn if isinstance(drawn, tuple) else (drawn,)

    return Spec(
        f"linalg.{name}",
        arguments,
        reference or getattr(la, name),
        judge=partial(_verdict, judge),
        needs_cpu=needs_cpu,
    )


_spectral = partial(_judged, needs_cpu=True)
_square = partial(matrices, square=True)

SPECS = [
    _judged("cholesky", definite, judge_cholesky, lambda a, u: la.cholesky(a, upper=u)),
    _judged("det", squares, judge_det),
    _judged("inv", squares, judge_inverse),
    _judged("lu", deficient, judge_lu, _lu),
    _judged("matrix_power", power, judge_power),
    _judged(
        "qr",
        lambda d: (matrices(d), d.flag()),
        judge_qr,
        lambda a, complete: la.qr(a, "complete" if complete else "reduced"),
    ),
    _judged("slogdet", squares, judge_slogdet),
    _judged("solve", system, judge_solve),
    _judged("solve_triangular", triangular_system, judge_triangular, _solve_triangular),
    _spectral("eig", _square, judge_eig),
    _spectral("eigh", triangles, judge_eigh, partial(_of_triangle, la.eigh)),
    _spectral("eigvals", _square, judge_eigvals),
    _spectral("eigvalsh", triangles, judge_values, partial(_of_triangle, la.eigvalsh)),
    _spectral("lstsq", overdetermined, judge_lstsq, _lstsq),
    _spectral(
        "matrix_norm",
        matrix_norm,
        judge_norm,
        lambda a, i, keep: la.matrix_norm(a, ord=MATRIX_ORDERS[i], keepdims=keep),
    ),
    _spectral(
        "matrix_rank",
        lambda d: (deficient(d), _tolerance(d)),
        judge_values,
        lambda a, rtol: la.matrix_rank(a, rtol=rtol),
    ),
    _spectral(
        "pinv",
        lambda d: (deficient(d), _tolerance(d)),
        judge_inverse,
        lambda a, rtol: la.pinv(a, rtol=rtol),
    ),
    _spectral("svd", lambda d: (deficient(d), d.flag()), judge_svd),
    _spectral("svdvals", deficient, judge_values),
    Spec(
        "linalg.cross",
        cross,
        lambda a, b, axis: la.cross(a, b, axis=axis),
        Accuracy(2, 4, _cross_terms),
    ),
    Spec("linalg.diagonal", diagonal, lambda x, k: la.diagonal(x, offset=k)),
    summing("linalg.outer", outer, la.outer),
    summing("linalg.trace", diagonal, lambda x, k: la.trace(x, offset=k)),
    Spec(
        "linalg.vector_norm",
        vector_norm,
        _vector_norm,
        Accuracy(SUM_EPSILONS, SUM_EPSILONS, _vector_norm),
    ),
]
