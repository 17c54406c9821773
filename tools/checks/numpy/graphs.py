"""Random graphs of calls, which exercise fusion, sharing and views of results.

They compute on integers, so that the whole graph must match exactly.
"""

from collections.abc import Callable, Mapping
from typing import Any

import dtypes
import movement
import numpy as np
from draw import Draw
from evaluator import Call
from spec import Spec

MAX_ELEMENTS = 20_000
BINARY = ["add", "subtract", "multiply", "maximum", "bitwise_xor", "less"]


def _dtype(d: Draw) -> np.dtype:
    return dtypes.BY_NAME[d.pick(["i32", "i32", "i64", "u8", "i16"])]


def _step(d: Draw, x: np.ndarray, other: Callable[[], Any]) -> tuple[Any, ...]:
    """A function's name and its arguments, which need not be valid."""
    axis = d.axis(x.ndim)
    extent = x.shape[axis % x.ndim] if x.ndim else 1
    steps: list[Callable[[], tuple[Any, ...]]] = [
        *[lambda: (d.pick(BINARY), x, other())] * 6,
        lambda: (d.pick(BINARY), x, d.integer(1, 5)),
        lambda: ("where", other(), x, other()),
        lambda: ("astype", x, _dtype(d)),
        lambda: ("permute_dims", x, d.distinct_axes(x.ndim, x.ndim)),
        lambda: ("slice", x, movement.subscript(d, x.shape)),
        lambda: ("flip", x, d.axes(x.ndim)),
        lambda: ("reshape", x, movement.new_shape(d, x.shape)),
        lambda: ("broadcast_to", x, (d.extent(), *x.shape)),
        lambda: ("concat", [x, other()], axis),
        lambda: ("roll", x, d.integer(-3, 3), axis),
        lambda: ("tril", x, 0) if x.ndim > 1 else ("abs", x),
        lambda: ("take", x, d.indices((d.extent(),), extent), axis),
        lambda: ("sum", x, d.axes(x.ndim), d.flag(), dtypes.I64),
        lambda: (d.pick(["max", "argmin"]), x, axis, True),
        lambda: ("cumulative_sum", x, axis, dtypes.I64, d.flag()),
        lambda: ("sort", x, axis, d.flag()),
        lambda: ("matmul", x, other()),
        lambda: ("matmul", x, d.array(x.dtype, (*x.shape[-1:], d.extent()))),
    ]
    return d.pick(steps)()


def draw_graph(d: Draw, specs: Mapping[str, Spec]) -> tuple[Call, np.ndarray]:
    """A graph, and its value in NumPy."""
    values = [d.array(_dtype(d), d.shape(1, 3))]
    calls: dict[int, Call] = {}

    def other() -> np.ndarray:
        if d.chance(0.7):
            return d.pick(values[-4:])
        return d.array(_dtype(d), d.broadcastable(values[-1].shape))

    def as_call(argument: Any) -> Any:
        if isinstance(argument, list):
            return [as_call(item) for item in argument]
        return calls.get(id(argument), argument)

    for _ in range(d.integer(2, 25)):
        while True:
            name, *arguments = _step(d, d.pick(values[-2:]), other)
            try:
                result = np.array(specs[name].numpy()(*arguments))
            except (IndexError, TypeError, ValueError):
                continue
            if 0 < result.size <= MAX_ELEMENTS:
                break
        values.append(result)
        calls[id(result)] = Call(name, tuple(map(as_call, arguments)))
    return calls[id(values[-1])], values[-1]
