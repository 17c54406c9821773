"""Writes references.npz: inputs, and what PyTorch and NumPy make of them in float64.

reference_tests.cc computes each case under the same name.
"""

from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import torch
import torch.nn.functional as F

Shapes = list[tuple[int, ...]]
attention = F.scaled_dot_product_attention
IMAGE = (2, 4, 7, 6)
QKV: Shapes = [(2, 3, 5, 4), (2, 3, 7, 4), (2, 3, 7, 6)]
PAD_WIDTHS = ((1, 7), (9, 2))


def put(mode: Any) -> Callable[..., torch.Tensor]:
    def function(
        x: torch.Tensor, keys: torch.Tensor, updates: torch.Tensor
    ) -> torch.Tensor:
        return x.scatter_reduce(1, (keys.abs() * 2).long(), updates, mode)

    return function


def scatter_add(
    x: torch.Tensor, keys: torch.Tensor, updates: torch.Tensor
) -> torch.Tensor:
    return x.index_put(((keys[0] * 2).long(), keys[1].long()), updates, accumulate=True)


def cropped_conv_transpose(x: torch.Tensor, w: torch.Tensor) -> torch.Tensor:
    return F.conv_transpose1d(x, w, stride=2)[..., 2:-1]


CASES: dict[str, tuple[Shapes, Callable[..., Any]]] = {
    "cube": ([(40,)], lambda x: x**3),
    "relu": ([(40,)], F.relu),
    "sigmoid": ([(40,)], lambda x: torch.sigmoid(x * 8)),
    "silu": ([(40,)], lambda x: F.silu(x * 8)),
    "softsign": ([(40,)], lambda x: F.softsign(x * 8)),
    "gelu": ([(40,)], lambda x: F.gelu(x * 2)),
    "gelu_tanh": ([(40,)], lambda x: F.gelu(x * 2, approximate="tanh")),
    "softmax": ([(3, 37)], lambda x: F.softmax(x * 64, -1)),
    "softmax_axis": ([(3, 5, 4)], lambda x: F.softmax(x, 1)),
    "log_softmax": ([(3, 37)], lambda x: F.log_softmax(x * 64, -1)),
    "log_softmax_axis": ([(3, 5, 4)], lambda x: F.log_softmax(x, 0)),
    "layer_norm": (
        [(3, 19), (19,), (19,)],
        lambda x, w, b: F.layer_norm(x, (19,), w, b),
    ),
    "layer_norm_bare": ([(3, 4, 5)], lambda x: F.layer_norm(x, (4, 5), eps=0.5)),
    "layer_norm_broadcast": (
        [(3, 4, 5), (4, 1), (5,)],
        lambda x, w, b: F.layer_norm(x, (4, 5)) * w + b,
    ),
    "layer_norm_per_row": ([(3, 5), (3, 1)], lambda x, w: F.layer_norm(x, (5,)) * w),
    "rms_norm": ([(3, 19), (19,)], lambda x, w: F.rms_norm(x, (19,), w, 1e-5)),
    "batch_norm": (
        [(2, 3, 4, 2), (3,), (3,), (3,), (3,)],
        lambda x, m, v, w, b: F.batch_norm(x, m, v.abs(), w, b, eps=0.25),
    ),
    "attention": (QKV, attention),
    "attention_causal": (QKV, partial(attention, is_causal=True, scale=0.3)),
    "attention_bool_mask": (
        [*QKV, (5, 7)],
        lambda q, k, v, m: attention(q, k, v, m > 0),
    ),
    "attention_float_mask": ([*QKV, (2, 1, 1, 7)], attention),
    "attention_blind_queries": (
        [*QKV, (5, 1)],
        lambda q, k, v, m: attention(q, k, v, m > 0),
    ),
    "attention_broadcast": ([(2, 3, 5, 4), (7, 4), (3, 7, 2)], attention),
    "attention_grouped": (
        [(2, 6, 3, 4), (2, 2, 5, 4), (2, 2, 5, 3), (6, 3, 5)],
        partial(attention, enable_gqa=True),
    ),
    "conv1d": ([(2, 3, 11), (4, 3, 3), (4,)], partial(F.conv1d, stride=2, padding=2)),
    "conv2d": ([IMAGE, (3, 4, 3, 3), (3,)], partial(F.conv2d, padding=1)),
    "conv2d_pointwise": ([IMAGE, (2, 4, 1, 1)], F.conv2d),
    "conv2d_grouped": (
        [IMAGE, (6, 2, 3, 2)],
        partial(F.conv2d, stride=(2, 1), padding=(0, 2), dilation=(1, 3), groups=2),
    ),
    "conv2d_depthwise": ([IMAGE, (4, 1, 3, 3)], partial(F.conv2d, stride=2, groups=4)),
    "conv2d_uneven": (
        [IMAGE, (2, 4, 2, 2)],
        lambda x, w: F.conv2d(F.pad(x, (1, 0, 0, 2)), w),
    ),
    "conv3d": (
        [(1, 2, 4, 5, 4), (3, 2, 2, 3, 2)],
        partial(F.conv3d, stride=(1, 2, 2), padding=1),
    ),
    "conv_transpose1d": (
        [(2, 3, 5), (3, 2, 4), (2,)],
        partial(F.conv_transpose1d, stride=3),
    ),
    "conv_transpose1d_uneven": ([(1, 2, 5), (2, 2, 3)], cropped_conv_transpose),
    "conv_transpose2d": (
        [(2, 4, 3, 4), (4, 3, 3, 2), (6,)],
        partial(
            F.conv_transpose2d,
            stride=(2, 3),
            padding=(1, 2),
            output_padding=(1, 0),
            groups=2,
            dilation=(1, 2),
        ),
    ),
    "conv_transpose1d_sparse": (
        [(1, 2, 4), (2, 1, 4)],
        partial(F.conv_transpose1d, stride=6, dilation=4, padding=3, output_padding=5),
    ),
    "conv_transpose1d_dilated": (
        [(1, 2, 4), (2, 1, 3)],
        partial(F.conv_transpose1d, dilation=5),
    ),
    "conv_transpose3d": (
        [(1, 2, 2, 3, 2), (2, 2, 2, 1, 3)],
        partial(F.conv_transpose3d, stride=2),
    ),
    "max_pool1d": ([(2, 3, 9)], lambda x: F.max_pool1d(x, 2)),
    "max_pool2d": ([IMAGE], lambda x: F.max_pool2d(x, 3, 2, 1, ceil_mode=True)),
    "max_pool2d_dilated": ([IMAGE], lambda x: F.max_pool2d(x, (2, 3), 1, dilation=2)),
    "max_pool3d": ([(1, 2, 5, 4, 6)], lambda x: F.max_pool3d(x, 3, 2, 1)),
    "avg_pool1d_last_window": (
        [(2, 3, 5)],
        lambda x: F.avg_pool1d(x, 2, 2, 1, ceil_mode=True),
    ),
    "avg_pool2d": ([IMAGE], lambda x: F.avg_pool2d(x, 3, 2, 1)),
    "avg_pool2d_ceil": ([IMAGE], lambda x: F.avg_pool2d(x, 3, 2, 1, ceil_mode=True)),
    "avg_pool2d_inside": ([IMAGE], lambda x: F.avg_pool2d(x, 4, 2, 1, True, False)),
    "avg_pool3d": ([(1, 2, 5, 4, 6)], lambda x: F.avg_pool3d(x, (2, 2, 3))),
    "top_k": ([(4, 9)], lambda x: x.topk(3).values),
    "top_k_least": ([(9, 4)], lambda x: x.topk(2, 0, largest=False).values),
    "gather": (
        [(5, 6, 2), (3, 1), (4,)],
        lambda x, i, j: x[(i * 2).long(), (j * 2).long()],
    ),
    "scatter_add": ([(5, 3, 2), (2, 20), (20, 2)], scatter_add),
    **{
        f"put_{mode}": ([(3, 5), (3, 8), (3, 8)], put(mode))
        for mode in ("sum", "prod", "amin", "amax")
    },
    "masked_select": ([(4, 3, 2), (4, 3)], lambda x, m: x[m > 0]),
    "masked_scatter": (
        [(4, 3, 2), (4, 3), (2,)],
        lambda x, m, v: x.index_put((m > 0,), v),
    ),
    "pad_constant": ([(3, 4)], lambda x: np.pad(x, PAD_WIDTHS, constant_values=1.5)),
    **{
        f"pad_{mode}": ([(3, 4)], partial(np.pad, pad_width=PAD_WIDTHS, mode=mode))
        for mode in ("edge", "reflect", "symmetric", "wrap")
    },
    "pad_crop": ([(4, 5)], lambda x: F.pad(x, (2, -3, -1, 1))),
}

EQUATIONS: dict[str, Shapes] = {
    "ij,jk": [(3, 4), (4, 5)],
    "ba": [(3, 4)],
    "aB": [(3, 4)],
    "ii": [(4, 4)],
    "iji->ji": [(3, 2, 3)],
    "ij->": [(3, 4)],
    "i,j": [(3,), (4,)],
    "bi,bi->b": [(3, 4), (3, 4)],
    ",ij": [(), (2, 3)],
    "bhqd, bhkd -> bqhk": [(2, 3, 4, 5), (2, 3, 2, 5)],
    "...ij,...jk": [(2, 1, 3, 4), (3, 4, 2)],
    "i...j,j->...i": [(2, 3, 2, 4), (4,)],
    "ij,jk->ik": [(3, 1), (4, 2)],
    "ab,cd,bc,de->ea": [(2, 3), (4, 2), (3, 4), (2, 3)],
    "ia,ib,ic->abc": [(3, 2), (3, 2), (3, 2)],
    "abx,byc->ca": [(2, 3, 2), (3, 2, 4)],
    "ik,kj": [(2, 0), (0, 3)],
}


def main() -> None:
    einsums = {f"einsum {e}": (s, partial(np.einsum, e)) for e, s in EQUATIONS.items()}
    arrays: dict[str, Any] = {}
    for name, (shapes, function) in (CASES | einsums).items():
        rng = np.random.default_rng(list(name.encode()))
        # Eighths up to 2 are exact in every float dtype.
        inputs = [np.asarray(rng.integers(-16, 17, shape) / 8) for shape in shapes]
        arrays |= {f"{name}#{i}": x.astype(np.float16) for i, x in enumerate(inputs)}
        arrays[name] = np.asarray(function(*map(torch.from_numpy, inputs)))
    np.savez_compressed(Path(__file__).with_name("references.npz"), **arrays)


if __name__ == "__main__":
    main()
