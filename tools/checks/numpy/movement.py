"""The functions that rearrange and index elements."""

import math
from typing import Any

import dtypes
import numpy as np
from draw import WILD, Draw, Shape
from spec import Spec

# In the order of strida's enumerations.
PAD_MODES: list[Any] = ["constant", "edge", "reflect", "symmetric", "wrap"]
SCATTER_MODES = [None, np.add, np.multiply, np.minimum, np.maximum]


def _replaced(shape: Shape, axis: int, extent: int) -> Shape:
    if not -len(shape) <= axis < len(shape):
        return shape
    axis %= len(shape)
    return (*shape[:axis], extent, *shape[axis + 1 :])


def _extent(x: np.ndarray, axis: int | None) -> int:
    return x.size if axis is None or not x.ndim else x.shape[axis % x.ndim]


def with_axes(d: Draw) -> tuple[Any, ...]:
    x = d.array()
    return x, d.axes(x.ndim)


def with_axis(d: Draw) -> tuple[Any, ...]:
    x = d.array(shape=d.shape(min_rank=1))
    return x, d.axis(x.ndim)


def broadcast_arrays(d: Draw) -> tuple[Any, ...]:
    shape = d.shape()
    return ([d.array(shape=d.broadcastable(shape)) for _ in range(d.integer(1, 3))],)


def broadcast_shapes(d: Draw) -> tuple[Any, ...]:
    shape = d.shape()
    return d.broadcastable(shape), d.broadcastable(shape)


def broadcast_to(d: Draw) -> tuple[Any, ...]:
    shape = d.shape()
    return d.array(shape=d.broadcastable(shape)), shape


def _parts(d: Draw, shapes: list[Shape]) -> list[np.ndarray]:
    pair = [dtype := d.dtype(), d.partner(dtype)]
    return [d.array(d.pick(pair), d.shape() if d.chance(WILD) else s) for s in shapes]


def concat(d: Draw) -> tuple[Any, ...]:
    shape = d.shape(min_rank=1)
    axis = d.optional_axis(len(shape))
    count = d.integer(1, 4)
    return _parts(
        d, [_replaced(shape, axis or 0, d.extent()) for _ in range(count)]
    ), axis


def stack(d: Draw) -> tuple[Any, ...]:
    shape = d.shape()
    return _parts(d, [shape] * d.integer(1, 4)), d.axis(len(shape) + 1)


def expand_dims(d: Draw) -> tuple[Any, ...]:
    x, count = d.array(), d.integer(0, 3)
    return x, d.distinct_axes(x.ndim + count, count)


def moveaxis(d: Draw) -> tuple[Any, ...]:
    x = d.array()
    source = d.distinct_axes(x.ndim)
    return x, source, d.distinct_axes(x.ndim, len(source))


def permute_dims(d: Draw) -> tuple[Any, ...]:
    x = d.array()
    return x, d.distinct_axes(x.ndim, x.ndim)


def repeat(d: Draw) -> tuple[Any, ...]:
    x = d.array()
    axis = d.optional_axis(x.ndim)
    if d.flag():
        return x, d.pick([-1, 0, 1, 2, 3]) if x.size else 2, axis
    shape = d.pick([(1,), (_extent(x, axis),), (_extent(x, axis) + d.chance(0.1),)])
    return x, np.array(d.rng.integers(0, 4, shape), d.dtype("i")), axis


def new_shape(d: Draw, shape: Shape) -> Shape:
    """Another shape of as many elements, unless the draw is wild."""
    extents = [int(extent) for extent in d.rng.permutation(shape)]
    cut = d.integer(0, len(extents))
    extents[:cut] = [math.prod(extents[:cut]) + d.chance(WILD)]
    if d.flag():
        extents[d.integer(0, len(extents) - 1)] = -1
    return tuple(extents)


def reshape(d: Draw) -> tuple[Any, ...]:
    x = d.array()
    return x, new_shape(d, x.shape)


def roll(d: Draw) -> tuple[Any, ...]:
    x = d.array(shape=d.shape(min_rank=1))
    axes = d.axes(x.ndim)
    if isinstance(axes, tuple) and d.flag():
        return x, tuple(d.integer(-9, 9) for _ in axes), axes
    return x, d.integer(-200, 200), axes


def squeeze(d: Draw) -> tuple[Any, ...]:
    x = d.array()
    axes = d.distinct_axes(x.ndim)
    units = tuple(axis for axis in axes if _extent(x, axis) == 1)
    return x, d.pick([None, units, units, axes])


def tile(d: Draw) -> tuple[Any, ...]:
    return d.array(), tuple(d.pick([0, 1, 1, 2, 2, 3]) for _ in range(d.integer(0, 3)))


def subscript(d: Draw, shape: Shape) -> tuple[Any, ...]:
    entries: list[Any] = []
    for extent in shape:
        start, stop = (d.maybe(d.integer(-extent - 2, extent + 2)) for _ in range(2))
        span = slice(start, stop, d.pick([None, 1, 2, -1, -3]))
        position = d.integer(-extent, max(extent - 1 + d.chance(WILD), 0))
        entries.append(d.pick([position, span, span, slice(None)]))
    start = d.integer(0, len(entries))
    if d.chance(0.4):
        entries[start : d.integer(start, len(entries))] = [...]
    if d.chance(0.3):
        entries.insert(start, None)
    return tuple(entries)


def slice_(d: Draw) -> tuple[Any, ...]:
    x = d.array()
    return x, subscript(d, x.shape)


def diagonal(d: Draw) -> tuple[Any, ...]:
    x = d.array(shape=d.shape(min_rank=2))
    return x, d.integer(-4, 4), *d.distinct_axes(x.ndim, 2)


def pad(d: Draw) -> tuple[Any, ...]:
    x = d.array(shape=d.shape(1, 3))
    widths = [(d.pick([0, 1, 2, 9]), d.pick([0, 1, 3])) for _ in x.shape]
    return x, widths, d.integer(0, len(PAD_MODES) - 1)


def take(d: Draw) -> tuple[Any, ...]:
    x = d.array(shape=d.shape(1, 3))
    axis = d.optional_axis(x.ndim)
    return x, d.indices(d.shape(max_rank=2), _extent(x, axis)), axis


def take_along_axis(d: Draw) -> tuple[Any, ...]:
    x, axis = with_axis(d)
    shape = tuple(1 if d.chance(0.2) else extent for extent in x.shape)
    return x, d.indices(_replaced(shape, axis, d.extent()), _extent(x, axis)), axis


def gather(d: Draw, dtype: np.dtype | None = None) -> tuple[Any, ...]:
    x, shape = d.array(dtype, d.shape(1, 3), "few"), d.shape(max_rank=2)
    extents = x.shape[: d.integer(1, x.ndim)]
    return x, [d.indices(d.broadcastable(shape), extent) for extent in extents]


def scatter(d: Draw) -> tuple[Any, ...]:
    mode = d.integer(0, len(SCATTER_MODES) - 1)
    x, indices = gather(d, d.dtype("iu" if mode in (1, 2) else "iuf"))
    shape = indices[0].shape + x.shape[len(indices) :]
    return x, indices, d.array(x.dtype, shape[d.integer(0, len(shape)) :], "few"), mode


def _scatter(x: np.ndarray, indices: list[Any], updates: Any, mode: int) -> Any:
    result = x.copy()
    if combine := SCATTER_MODES[mode]:
        # ufunc.at reads past the end of updates that it has to broadcast.
        spread = np.broadcast_to(updates, x[tuple(indices)].shape).copy()
        combine.at(result, tuple(indices), spread)
    else:
        result[tuple(indices)] = updates
    return result


def masked_select(d: Draw) -> tuple[Any, ...]:
    x = d.array()
    return x, d.array(dtypes.BOOL, x.shape[: d.integer(0, x.ndim)])


def masked_scatter(d: Draw) -> tuple[Any, ...]:
    x, mask = masked_select(d)
    return x, mask, d.array(x.dtype, d.pick([(), x[mask].shape]))


SPECS = [
    Spec(
        "broadcast_arrays",
        broadcast_arrays,
        lambda xs: np.broadcast_arrays(*xs),
        native_bf16=True,
    ),
    Spec("broadcast_shapes", broadcast_shapes),
    Spec("broadcast_to", broadcast_to),
    Spec("concat", concat),
    Spec("diagonal", diagonal),
    Spec("expand_dims", expand_dims),
    Spec("flip", with_axes),
    Spec("gather", gather, lambda x, indices: x[tuple(indices)]),
    Spec("masked_scatter", masked_scatter, lambda x, m, new: _scatter(x, [m], new, 0)),
    Spec("masked_select", masked_select, lambda x, mask: x[mask]),
    Spec("matrix_transpose", lambda d: (d.array(shape=d.shape(min_rank=1)),)),
    Spec("moveaxis", moveaxis),
    Spec("pad", pad, lambda x, widths, mode: np.pad(x, widths, PAD_MODES[mode])),
    Spec("permute_dims", permute_dims),
    Spec("repeat", repeat),
    Spec("reshape", reshape),
    Spec("roll", roll),
    Spec("scatter", scatter, _scatter),
    Spec("slice", slice_, lambda x, entries: x[entries]),
    Spec("squeeze", squeeze),
    Spec("stack", stack),
    Spec("take", take),
    Spec("take_along_axis", take_along_axis),
    Spec("tile", tile),
    Spec("unstack", with_axis, lambda x, axis: np.unstack(x, axis=axis)),
]
