"""Values that are computed twice: at once by PyTorch, and later by strida."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import torch
from evaluator import Call


@dataclass(eq=False)
class Twin:
    theirs: Any  # A tensor, or several.
    ours: Any  # An array, or a Call.

    @property
    def shape(self) -> list[int]:
        return list(self.theirs.shape)

    def __getitem__(self, index: int) -> "Twin":
        return Twin(self.theirs[index], Call("item", (self.ours, index)))


def _side(value: Any, side: str) -> Any:
    if isinstance(value, Twin):
        return getattr(value, side)
    return [_side(item, side) for item in value] if isinstance(value, list) else value


def call(name: str, function: Callable[..., Any], *arguments: Any) -> Twin:
    """strida's `name` and PyTorch's `function`, on the same arguments."""
    theirs = function(*(_side(argument, "theirs") for argument in arguments))
    return Twin(theirs, Call(name, tuple(_side(x, "ours") for x in arguments)))


def plain(name: str, *arguments: Any) -> Twin:
    return call(name, getattr(torch, name), *arguments)


class Draw:
    """Makes the operands of a case. With `ties` they are small whole numbers."""

    def __init__(self, rng: np.random.Generator, dtype: str, ties: bool) -> None:
        self.rng, self.dtype, self.ties = rng, dtype, ties
        self.inputs: list[Twin] = []

    def int(self, low: int, high: int) -> Any:
        return int(self.rng.integers(low, high + 1))

    def flag(self) -> bool:
        return bool(self.int(0, 1))

    def one(self, *choices: Any) -> Any:
        return choices[self.int(0, len(choices) - 1)]

    def shape(self, least: Any = 0, most: Any = 3) -> list[Any]:
        return [self.int(1, 4) for _ in range(self.int(least, most))]

    def axis(self, x: Twin) -> Any:
        return self.int(0, len(x.shape) - 1)

    def constant(self, values: Any) -> Twin:
        """PyTorch gets the same numbers in double precision."""
        array = np.array(values)
        if array.dtype.kind not in "fc":
            return Twin(torch.tensor(array), array)
        narrow = np.result_type(self.dtype, 1j if array.dtype.kind == "c" else 1.0)
        array = array.astype(narrow)
        return Twin(torch.tensor(array.astype(np.result_type(array, "f8"))), array)

    def input(self, values: Any) -> Twin:
        self.inputs.append(self.constant(values))
        self.inputs[-1].theirs.requires_grad_()
        return self.inputs[-1]

    def numbers(self, shape: Sequence[Any], low: float = -2, high: float = 2) -> Any:
        values = self.rng.uniform(low, high, shape)
        return np.clip(np.round(values), low, high) + 0.0 if self.ties else values

    def x(self, *shape: Any, low: float = -2, high: float = 2) -> Twin:
        return self.input(self.numbers(shape, low, high))

    def z(self, *shape: Any) -> Twin:
        return self.input(self.numbers(shape) + 1j * self.numbers(shape))

    def maybe(self, *shape: Any) -> Twin | None:
        return self.x(*shape) if self.flag() else None

    def beside(self, x: Twin) -> list[Any]:
        """A shape that broadcasts to x's."""
        return [self.one(n, n, 1) for n in x.shape[self.int(0, len(x.shape)) :]]

    def indices(self, count: Any, *shape: Any) -> Twin:
        return self.constant(self.rng.integers(0, count, shape))
