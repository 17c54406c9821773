"""What the check knows about one function."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
from draw import Draw

Reference = Callable[..., Any]


@dataclass(frozen=True)
class Accuracy:
    """How far a float may be from NumPy's result at a higher precision.

    The default allows nothing but NumPy's own result. docs/accuracy.md states
    every other bound that is in use.
    """

    # In units in the last place of the result, or of a complex one's magnitude.
    real_ulps: float = 0
    complex_ulps: float = 0
    # Gives what the error scales with, if not the result: the terms of a sum.
    # The result is then computed in at least f32, and rounded once.
    magnitude: Reference | None = None
    complex_magnitude: Reference | None = None  # For complex results alone.


EXACT = Accuracy()


@dataclass(frozen=True)
class Spec:
    """`draw` gives arguments in strida's order, which `reference` takes too."""

    name: str
    draw: Callable[[Draw], tuple[Any, ...]]
    reference: Reference | None = None  # By default NumPy's of the same name.
    accuracy: Accuracy = EXACT
    # Whether the operands are promoted to one dtype, and so rounded, first.
    promotes: bool = False
    # Whether the function is about the format itself, so that bf16 is given to
    # ml_dtypes instead of being computed in f32.
    native_bf16: bool = False
    # Given strida's result, NumPy's and the arguments, says what is wrong with the
    # values, if anything. It stands in for `accuracy`.
    judge: Callable[..., str | None] | None = None
    # Whether another device may answer that it is unimplemented.
    needs_cpu: bool = False

    def numpy(self) -> Reference:
        return self.reference or getattr(np, self.name)
