"""For each operation, a maker of random calls of it; and random graphs of those."""

import math
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
import torch
from twins import Draw, Twin, call, plain

F = torch.nn.functional
la = torch.linalg
Case = Callable[[Draw], Twin]
Step = Callable[[Draw, Twin], Twin]  # Takes any x that has an axis.

# Functions of one operand: their domain, and whether they take complex numbers.
UNARY = [
    ("abs negative square exp expm1 sin cos atan sinh cosh tanh asinh sign", -2, 2, True),
    ("floor ceil round trunc erf relu sigmoid", -2, 2, False),
    ("reciprocal log log2 log10 log1p sqrt", 0.25, 3, True),
    ("asin acos atanh tan", -0.875, 0.875, True),
    ("acosh", 1.25, 3, True),
]  # fmt: skip
BINARY = "add subtract multiply maximum minimum copysign atan2 hypot logaddexp"
TRANSFORMS = "fft ifft rfft irfft hfft ihfft fftn ifftn rfftn irfftn"
REDUCTIONS = ["mean", "sum", "none"]


def unary(name: str, low: float, high: float, takes_complex: bool, d: Draw) -> Twin:
    if takes_complex and not d.ties and d.flag():
        return plain_unary(name, d.z(*d.shape()))
    return plain_unary(name, d.x(*d.shape(), low=low, high=high))


def plain_unary(name: str, x: Twin) -> Twin:
    return call(name, getattr(torch, name.replace("sign", "sgn")), x)


def binary(name: str, d: Draw, x: Twin) -> Twin:
    y = (
        d.one(x, d.x(*d.beside(x)))
        if name in ("add", "multiply")
        else d.x(*d.beside(x))
    )
    return plain(name, *d.one([x, y], [y, x]))


def quotient(name: str, d: Draw) -> Twin:
    x = d.x(*d.shape(), low=-5, high=5)
    return plain(name, x, d.input(d.numbers(d.beside(x), 0.5, 2) * d.one(1, -1)))


def power(d: Draw) -> Twin:
    x = d.x(*d.shape(), low=0 if d.ties else 0.25, high=3)
    return plain("pow", x, d.one(2, 3, 1, d.x(*d.beside(x), low=1, high=3)))


def complex_binary(d: Draw) -> Twin:
    name = d.one("add", "subtract", "multiply", "divide", "pow")
    return plain(name, d.z(2, 3), d.one(d.z(3), d.x(2, 1, low=0.5)))


def axes_of(d: Draw, x: Twin) -> list[int]:
    return sorted({d.axis(x), d.axis(x)})


def reduction(name: str, function: Any, d: Draw, x: Twin) -> Twin:
    more = [None] if name == "sum" else [0.0] if name in ("var", "std") else []
    named = {"correction": 0} if name in ("var", "std") else {}

    def theirs(x: Any, axes: Any, keep: bool, *_: Any) -> Any:
        return function(x, dim=axes, keepdim=keep, **named)

    return call(name, theirs, x, axes_of(d, x), True, *more)


def product(d: Draw, x: Twin) -> Twin:
    return call("prod", lambda x, a, k, _: x.prod(a, k), x, d.axis(x), True, None)


def scan(name: str, function: Any, d: Draw, x: Twin) -> Twin:
    return call(name, lambda x, a, *_: function(x, a), x, d.axis(x), None, False)


def sort(d: Draw, x: Twin) -> Twin:
    def theirs(x: Any, axis: int, down: bool) -> Any:
        return x.sort(dim=axis, descending=down, stable=True)[0]

    return call("sort", theirs, x, d.axis(x), d.flag())


def sliced(d: Draw, x: Twin) -> Twin:
    parts = [slice(d.int(0, n - 1), None, d.int(1, 2)) for n in x.shape]
    return call("slice", lambda x, parts: x[tuple(parts)], x, parts)


def permuted(d: Draw, x: Twin) -> Twin:
    order = [int(axis) for axis in d.rng.permutation(len(x.shape))]
    return call("permute_dims", torch.permute, x, order)


def reshaped(d: Draw, x: Twin) -> Twin:
    count = math.prod(x.shape)
    first = d.one(*(n for n in range(1, count + 1) if count % n == 0))
    return plain("reshape", x, [first, -1])


def diagonal(d: Draw, x: Twin) -> Twin:
    return plain("diagonal", reshaped(d, x), 0, 0, 1)


def padded(d: Draw, x: Twin) -> Twin:
    mode = d.int(1, 4)
    widths = [(d.int(0, 2), d.int(0, 2)) for _ in x.shape]

    def theirs(x: Any, *_: Any) -> Any:
        name: Any = ["edge", "reflect", "symmetric", "wrap"][mode - 1]
        numbers = np.arange(x.numel()).reshape(x.shape)
        return x.take(torch.tensor(np.pad(numbers, widths, name)))

    return call("pad", theirs, x, widths, mode)


def taken(d: Draw, x: Twin) -> Twin:
    axis = d.axis(x)
    indices = d.indices(x.shape[axis], d.int(1, 5))
    return call("take", lambda x, i, a: x.index_select(a, i), x, indices, axis)


def taken_along(d: Draw, x: Twin) -> Twin:
    axis = d.axis(x)
    shape = [3 if i == axis else d.one(n, 1) for i, n in enumerate(x.shape)]
    indices = d.indices(x.shape[axis], *shape)
    return call("take_along_axis", torch.take_along_dim, x, indices, axis)


def scattered(d: Draw, x: Twin) -> Twin:
    """PyTorch's gradient by a replaced update is not the true one, so none is."""
    axis, mode = d.axis(x), d.int(0, 4)
    shape = [(3 if mode else 1) if i == axis else n for i, n in enumerate(x.shape)]

    def theirs(x: Any, indices: Any, updates: Any, *_: Any) -> Any:
        if mode == 0:
            return x.scatter(axis, indices, updates)
        how = ["sum", "prod", "amin", "amax"][mode - 1]
        return x.scatter_reduce(axis, indices, updates, how)

    indices = d.indices(x.shape[axis], *shape)
    return call("put_along_axis", theirs, x, indices, d.x(*shape), axis, mode)


def multiplied(d: Draw, x: Twin) -> Twin:
    depth = x.shape[-1]
    batch = [d.one(n, 1) for n in x.shape[:-2]][d.int(0, 2) :]
    if d.flag():
        return plain("matmul", x, d.x(*batch, depth, d.int(1, 4)))
    turned = call("matrix_transpose", lambda w: w.mT, d.x(*batch, d.int(1, 4), depth))
    return plain("matmul", x, turned)


def einsum(d: Draw) -> Twin:
    equation = d.one(
        "bij,bjk->bik", "ii->i", "ij,kj,ki->", "i,j->ji", "bij,j->bi", "iij->j"
    )
    sizes = {letter: d.int(1, 4) for letter in "bijk"}
    terms = equation.split("->")[0].split(",")
    return plain("einsum", equation, [d.x(*map(sizes.get, term)) for term in terms])


def normalized(d: Draw, x: Twin) -> Twin:
    axis, centered = d.axis(x), d.flag()
    row = x.shape[axis:]

    def theirs(x: Any, scale: Any, bias: Any, *_: Any) -> Any:
        if not centered:
            return F.rms_norm(x, row, scale, 1e-5)
        # The fused one has no gradient by a lone bias in some releases.
        return F.layer_norm(x, row, scale) + (0 if bias is None else bias)

    bias = d.maybe(*row) if centered else None
    return call("norm", theirs, x, d.maybe(*row), bias, axis, centered)


def batch_normalized(d: Draw) -> Twin:
    x = d.x(d.int(3, 4), 3, *d.shape(0, 2))
    statistics = [d.constant(d.rng.uniform(0.5, 2, 3)) for _ in range(2)]

    def theirs(x: Any, mean: Any, variance: Any, *rest: Any) -> Any:
        mean, variance = mean.clone(), variance.clone()
        return [F.batch_norm(x, mean, variance, *rest), mean, variance]

    results = call("batch_norm", theirs, x, *statistics, d.x(3), d.maybe(3), d.flag())
    # PyTorch's running statistics are constants, and only their values count.
    running = plain("add", results[1], results[2])
    return plain(
        "add", results[0], call("stop_gradient", torch.detach, plain_sum(running))
    )


def plain_sum(x: Twin) -> Twin:
    return call("sum", lambda x, *_: x.sum(), x, None, False, None)


def convolved(transposes: bool, d: Draw) -> Twin:
    rank, groups, ins, outs = d.int(1, 3), d.int(1, 2), d.int(1, 3), d.int(1, 3)
    if rank == 2 and d.int(0, 3) == 0:
        ins, outs = 45, 33  # Several panels, and Winograd's method.
    window = [d.int(1, 3) for _ in range(rank)]
    stride, dilation = ([d.one(1, 1, 2, 3) for _ in range(rank)] for _ in range(2))
    padding = [d.int(0, 1 if transposes else 3) for _ in range(rank)]
    longest = d.one(5, [600, 20, 5][rank - 1])
    size = [
        (k - 1) * s + d.int(3, longest) for k, s in zip(window, dilation, strict=True)
    ]
    x = d.x(d.int(1, 3), groups * ins, *size)
    channels = [groups * ins, outs] if transposes else [groups * outs, ins]

    def theirs(x: Any, w: Any, b: Any, *_: Any) -> Any:
        function = getattr(F, f"conv{'_transpose' * transposes}{rank}d")
        return function(x, w, b, stride, padding, dilation=dilation, groups=groups)

    operands = [x, d.x(*channels, *window), d.maybe(groups * outs)]
    return call(
        "conv", theirs, *operands, stride, padding, dilation, groups, transposes
    )


def pooled(name: str, d: Draw) -> Twin:
    rank, size = d.int(1, 3), d.int(2, 4)
    stride, padding, ceil = d.int(1, 3), d.int(0, size // 2), d.flag()
    dilation, counts = d.int(1, 2) if name == "max_pool" else 1, d.flag()
    shape = [d.int(7, 9) for _ in range(rank)]
    if d.int(0, 3) == 0:
        size, stride, padding, dilation, shape = 2, 2, 0, 1, [4, 6, 10][-rank:]
    named = (
        {"dilation": dilation} if name == "max_pool" else {"count_include_pad": counts}
    )

    def theirs(x: Any, *_: Any) -> Any:
        return getattr(F, f"{name}{rank}d")(
            x, size, stride, padding, ceil_mode=ceil, **named
        )

    return call(
        name, theirs, d.x(2, 2, *shape), size, stride, padding, dilation, ceil, counts
    )


def attended(d: Draw) -> Twin:
    heads, queries, keys = d.int(1, 2), d.int(1, 6), d.int(1, 6)
    if d.int(0, 9) == 0:
        queries, keys = 300, 1100  # Several blocks.
    kept = d.rng.random((queries, keys)) < 0.6
    mask = d.one(
        lambda: None, lambda: d.constant(kept), lambda: d.x(2, 1, queries, keys)
    )()

    def theirs(query: Any, key: Any, value: Any, mask: Any, causal: bool) -> Any:
        with torch.nn.attention.sdpa_kernel(torch.nn.attention.SDPBackend.MATH):
            return F.scaled_dot_product_attention(
                query, key, value, mask, is_causal=causal, enable_gqa=True
            )

    operands = [
        d.x(2, 2 * heads, queries, 4),
        d.x(2, heads, keys, 4),
        d.x(2, heads, keys, 3),
    ]
    return call("attention", theirs, *operands, mask, mask is None and d.flag())


def transformed(name: str, d: Draw) -> Twin:
    takes_real = name.startswith(("rfft", "ihfft")) or d.flag()
    x = (d.x if takes_real else d.z)(*(d.int(2, 7) for _ in range(d.int(1, 3))))
    axes: Any = axes_of(d, x)
    lengths: Any = [d.int(1, 8) for _ in axes]
    if not name.endswith("n"):
        axes, lengths = axes[0], lengths[0]

    def theirs(x: Any, lengths: Any, axes: Any, norm: int) -> Any:
        how = ["backward", "ortho", "forward"][norm]
        return getattr(torch.fft, name)(
            x + 0j if name.startswith(("irfft", "hfft")) else x, lengths, axes, how
        )

    return call(name, theirs, x, d.one(None, lengths), axes, d.int(0, 2))


def short_time(d: Draw) -> Twin:
    def forth(x: Any, size: int, hop: int, window: Any, *_: Any) -> Any:
        return torch.stft(x, size, hop, window=window, return_complex=True)

    def back(x: Any, size: int, hop: int, window: Any, *_: Any) -> Any:
        return torch.istft(x, size, hop, window=window)

    hop, window = d.int(1, 4), d.x(8, low=0.5)
    if d.flag():
        return call("istft", back, d.z(5, 6), 8, hop, window, True, False, None, False)
    return call("stft", forth, d.x(2, 30), 8, hop, window, True, 2, False, None)


def matrices(d: Draw, rows: int = 0, columns: int = 0) -> Twin:
    """Well conditioned, with singular values that lie apart."""
    rows = rows or d.int(1, 4)
    shape = [*d.shape(0, 1), rows, columns or rows]
    u, s, vh = np.linalg.svd(d.rng.standard_normal(shape), full_matrices=False)
    return d.input(u * np.arange(1, s.shape[-1] + 1) @ vh)


def definite(d: Draw) -> Twin:
    a = matrices(d).ours
    return d.input(a @ a.mT)


def solved(triangular: bool, d: Draw) -> Twin:
    size = d.int(1, 4)
    b = d.x(*d.one([], [1], [2, 1]), size, size + 1)
    if not triangular:
        return call("linalg.solve", la.solve, matrices(d, size), b)

    def theirs(a: Any, b: Any, upper: bool, unit: bool) -> Any:
        return la.solve_triangular(a, b, upper=upper, unitriangular=unit)

    a = d.input(d.numbers([3, size, size], -1, 1) + 3 * np.eye(size))
    return call("linalg.solve_triangular", theirs, a, b, d.flag(), d.flag())


def joined(parts: list[Twin]) -> Twin:
    return plain("concat", [plain("reshape", part, [-1]) for part in parts], 0)


def factored(name: str, d: Draw) -> Twin:
    """Some of the results, with vectors squared: their signs are arbitrary."""
    rows = d.int(1, 4)
    if name == "eigh":
        results = call(
            "linalg.eigh", lambda a, up: la.eigh(a, "LU"[up]), definite(d), d.flag()
        )
    elif name == "svd":
        results = call("linalg.svd", la.svd, matrices(d, rows, d.int(1, 4)), False)
    elif name == "qr":
        results = call(
            "linalg.qr", lambda a, _: la.qr(a), matrices(d, rows, d.int(1, 4)), 0
        )
    else:
        results = call("linalg.lu", la.lu, matrices(d))
    wanted = range(name == "lu", len(results.theirs))
    return joined(
        [plain("square", results[i]) for i in {d.one(*wanted) for _ in range(3)}]
    )


def vector_norm(d: Draw, x: Twin) -> Twin:
    def theirs(x: Any, axes: Any, keep: bool, order: float) -> Any:
        return la.vector_norm(x, order, axes, keep)

    return call(
        "linalg.vector_norm",
        theirs,
        x,
        axes_of(d, x),
        True,
        d.one(1.0, 2.0, 3.0, math.inf),
    )


def cross_entropy(d: Draw) -> Twin:
    are_labels = d.flag()
    targets = d.indices(4, 9) if are_labels else d.input(d.rng.dirichlet([1] * 4, 9))
    ignored = d.one(None, 1) if are_labels else None

    def theirs(
        x: Any, targets: Any, how: int, spread: float, _: Any, weights: Any
    ) -> Any:
        return F.cross_entropy(
            x,
            targets,
            weights,
            ignore_index=ignored or -100,
            reduction=REDUCTIONS[how],
            label_smoothing=spread,
        )

    weights = d.one(None, d.constant(d.rng.uniform(0.5, 2, 4)))
    return call(
        "cross_entropy",
        theirs,
        d.x(9, 4),
        targets,
        d.int(0, 2),
        d.one(0.0, 0.2),
        ignored,
        weights,
    )


def loss(name: str, d: Draw) -> Twin:
    more = [1.0] if name == "huber_loss" else []

    def theirs(x: Any, targets: Any, *rest: Any) -> Any:
        how = REDUCTIONS[rest[-1]]
        if name != "kl_div":
            return getattr(F, name)(x, targets, reduction=how)
        rows = F.kl_div(x.log_softmax(-1), targets, reduction="none").sum(-1)
        return rows if how == "none" else getattr(rows, how)()

    return call(
        name, theirs, d.x(3, 4), d.x(3, 4, low=0.125, high=1), *more, d.int(0, 2)
    )


def optimized(d: Draw) -> Twin:
    """Five steps, whose result only scales an input: its value is what counts."""
    rate, decay, momentum = d.one(0.1, 0.003), d.one(0.0, 0.1), d.one(0.0, 0.8)
    numbers = d.one(
        [rate, momentum, decay, float(momentum > 0 and d.flag())],
        [rate, momentum, 0.99, 1e-6, decay],
    )

    def theirs(x: Any, gradients: Any, max_norm: float, n: Any) -> Any:
        x = x.clone().requires_grad_()
        if len(n) == 4:
            optimizer = torch.optim.SGD([x], n[0], n[1], 0, n[2], bool(n[3]))
        else:
            optimizer = torch.optim.AdamW([x], n[0], (n[1], n[2]), n[3], n[4])
        for gradient in gradients:
            x.grad = gradient.clone()
            torch.nn.utils.clip_grad_norm_([x], max_norm)
            optimizer.step()
        return x.detach()

    first, *rest = (d.constant(d.numbers([2, 3])) for _ in range(6))
    return plain(
        "multiply",
        call("steps", theirs, first, rest, d.one(1.0, 99.0), numbers),
        d.x(3),
    )


# fmt: off
STEPS: dict[str, Step] = {
    **{name: partial(binary, name) for name in BINARY.split()},
    **{name: partial(reduction, name, getattr(torch, name)) for name in ("sum", "mean", "var", "std")},
    "max": partial(reduction, "max", torch.amax),
    "min": partial(reduction, "min", torch.amin),
    "prod": product,
    "cumulative_sum": partial(scan, "cumulative_sum", torch.cumsum),
    "cumulative_prod": partial(scan, "cumulative_prod", torch.cumprod),
    "sort": sort,
    "slice": sliced,
    "permute_dims": permuted,
    "reshape": reshaped,
    "diagonal": diagonal,
    "pad": padded,
    "flip": lambda d, x: plain("flip", x, axes_of(d, x)),
    "roll": lambda d, x: plain("roll", x, d.int(-3, 3), d.axis(x)),
    "tile": lambda d, x: plain("tile", x, [d.int(1, 2)]),
    "broadcast_to": lambda d, x: plain("broadcast_to", x, [2, *x.shape]),
    "concat": lambda d, x: plain("concat", [x, d.x(*x.shape), x], d.axis(x)),
    "where": lambda d, x: plain("where", d.constant(d.rng.random(x.shape) < 0.5), x, d.x(*d.beside(x))),
    "clip": lambda d, x: plain("clip", x, d.one(-1.0, None), 1.0),
    "clip by tensors": lambda d, x: plain("clip", x, d.x(*d.beside(x), high=-0.5), d.x(*d.beside(x), low=0.5)),
    "take": taken,
    "take_along_axis": taken_along,
    "scatter": scattered,
    "matmul": multiplied,
    "silu": lambda d, x: call("silu", F.silu, x),
    "softsign": lambda d, x: call("softsign", F.softsign, x),
    "gelu": lambda d, x: call("gelu", lambda x, how: F.gelu(x, approximate=["none", "tanh"][how]), x, d.int(0, 1)),
    "softmax": lambda d, x: plain("softmax", x, d.axis(x)),
    "log_softmax": lambda d, x: plain("log_softmax", x, d.axis(x)),
    "norm": normalized,
    "vector_norm": vector_norm,
}
# fmt: on

# In a graph these would compare values that are equal but for their rounding.
FRAGILE = {
    "max",
    "min",
    "sort",
    "std",
    "norm",
    "vector_norm",
    "atan2",
    "copysign",
    "hypot",
}


def stepped(step: Step, d: Draw) -> Twin:
    return step(d, d.x(*d.shape(1)))


def graph(d: Draw) -> Twin:
    """Steps from any earlier values, so that many have several uses."""
    values = [d.x(*d.shape(1))]
    steps = [step for name, step in STEPS.items() if name not in FRAGILE]
    for _ in range(d.int(3, 10)):
        x = d.one(values[-1], d.one(*values))
        y = (
            d.one(*steps)(d, x)
            if d.int(0, 4)
            else plain(d.one("tanh", "sin", "relu"), x)
        )
        if y.shape and y.theirs.numel() < 300 and y.theirs.abs().max() < 50:
            values.append(y)
    return joined([values[-1], d.one(*values), d.one(*values)])


# fmt: off
# The cases that are also drawn with ties, zeros and kinks.
KINKED: dict[str, Case] = {
    **{name: partial(unary, name, *row[1:]) for row in UNARY for name in row[0].split()},
    **{name: partial(stepped, step) for name, step in STEPS.items()},
    **{name: partial(quotient, name) for name in ("divide", "remainder", "fmod")},
    **{name: partial(pooled, name) for name in ("max_pool", "avg_pool")},
    **{name: partial(loss, name) for name in ("mse_loss", "l1_loss", "huber_loss", "kl_div", "binary_cross_entropy_with_logits")},
    "pow": power,
    "complex abs": lambda d: plain("abs", plain("complex", d.x(9), d.x(9))),
}
SMOOTH: dict[str, Case] = {
    **{name: partial(transformed, name) for name in TRANSFORMS.split()},
    **{name: partial(factored, name) for name in ("eigh", "svd", "qr", "lu")},
    "complex arithmetic": complex_binary,
    "einsum": einsum,
    "batch_norm": batch_normalized,
    "conv": partial(convolved, False),
    "conv_transpose": partial(convolved, True),
    "attention": attended,
    "stft": short_time,
    "solve": partial(solved, False),
    "solve_triangular": partial(solved, True),
    "inv": lambda d: call("linalg.inv", la.inv, matrices(d)),
    "det": lambda d: call("linalg.det", la.det, matrices(d)),
    "slogdet": lambda d: call("linalg.slogdet", la.slogdet, matrices(d))[1],
    "cholesky": lambda d: call("linalg.cholesky", lambda a, up: la.cholesky(a, upper=up), definite(d), d.flag()),
    "eigvalsh": lambda d: call("linalg.eigvalsh", lambda a, up: la.eigvalsh(a, "LU"[up]), definite(d), d.flag()),
    "svdvals": lambda d: call("linalg.svdvals", la.svdvals, matrices(d, d.int(1, 4), d.int(1, 4))),
    "cross_entropy": cross_entropy,
    "optimizers": optimized,
    **{f"graph {number}": graph for number in range(10)},
}
# fmt: on
