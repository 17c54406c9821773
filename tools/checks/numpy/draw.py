"""Random dtypes, shapes, axes and arrays."""

from collections.abc import Sequence
from typing import Any, TypeVar

import dtypes
import ml_dtypes
import numpy as np

T = TypeVar("T")
Shape = tuple[int, ...]

# How often a draw is free to be invalid, so that errors are compared too.
WILD = 0.04


class Draw:
    """With `subnormals` false, no f32, f64 or bf16 element is subnormal."""

    def __init__(self, rng: np.random.Generator, subnormals: bool) -> None:
        self.rng = rng
        self.subnormals = subnormals

    def chance(self, probability: float) -> bool:
        return bool(self.rng.random() < probability)

    def flag(self) -> bool:
        return self.chance(0.5)

    def integer(self, low: int, high: int) -> int:
        """From `low` to `high`, both included."""
        return int(self.rng.integers(low, high + 1))

    def pick(self, choices: Sequence[T]) -> T:
        return choices[self.integer(0, len(choices) - 1)]

    def maybe(self, value: T) -> T | None:
        return value if self.flag() else None

    def dtype(self, kinds: str = "biufc", storage_only: bool = False) -> np.dtype:
        table = dtypes.BY_NAME if storage_only else dtypes.COMPUTING
        return self.pick([t for t in table.values() if dtypes.kind(t) in kinds])

    def likely_dtype(self, kinds: str) -> np.dtype:
        return self.dtype() if self.chance(0.15) else self.dtype(kinds)

    def partner(self, dtype: np.dtype, kinds: str = "biufc") -> np.dtype:
        return dtype if self.flag() else self.likely_dtype(kinds)

    def extent(self) -> int:
        return 0 if self.chance(0.04) else self.pick([1, 1, 2, 2, 3, 3, 4, 5, 7])

    def shape(self, min_rank: int = 0, max_rank: int = 4) -> Shape:
        shape = [self.extent() for _ in range(self.integer(min_rank, max_rank))]
        if 0 < len(shape) < 3 and self.chance(0.4):
            shape[self.integer(0, len(shape) - 1)] = self.integer(8, 150)
        return tuple(shape)

    def broadcastable(self, shape: Shape) -> Shape:
        """A shape that broadcasts to `shape`, unless the draw is wild."""
        if self.chance(WILD):
            return self.shape(max_rank=2)
        if self.flag():
            return shape
        kept = shape[self.integer(0, len(shape)) :]
        return tuple(1 if self.chance(0.3) else extent for extent in kept)

    def axis(self, rank: int) -> int:
        if rank == 0 or self.chance(WILD):
            return self.pick([rank + 1, -rank - 2] if rank == 0 else [rank, -rank - 1])
        return self.integer(-rank, rank - 1)

    def distinct_axes(self, rank: int, count: int | None = None) -> Shape:
        count = self.integer(0, rank) if count is None else count
        if self.chance(WILD):
            return tuple(self.axis(rank) for _ in range(count))
        axes = self.rng.permutation(rank)[:count]
        return tuple(int(axis) - rank * self.flag() for axis in axes)

    def optional_axis(self, rank: int) -> int | None:
        return None if rank == 0 or self.chance(0.25) else self.axis(rank)

    def axes(self, rank: int) -> int | Shape | None:
        return self.optional_axis(rank) if self.flag() else self.distinct_axes(rank)

    def array(
        self,
        dtype: np.dtype | None = None,
        shape: Shape | None = None,
        values: str = "any",
    ) -> np.ndarray:
        """Draws what is not given. `values` says what floats may be:

        any     of every magnitude, with the dtype's limits, infinities and NaN
        tame    near 1, so that sums do not overflow, with infinities and NaN
        finite  near 1 or zero
        few     a handful of values, so that many are equal
        """
        dtype = self.dtype() if dtype is None else dtype
        shape = self.shape() if shape is None else shape
        stored = tuple(1 if self.chance(0.05) else extent for extent in shape)
        if dtypes.is_storage_only(dtype):
            array = self._codes(dtype, stored)
        elif dtype.kind in "biu":
            array = self._integers(dtype, stored, values)
        else:
            array = self._floats(dtype, stored, values).astype(dtype)
            if dtype.kind == "c":
                array.imag = self._floats(dtype, stored, values)
        return np.broadcast_to(array, shape)

    def scalar(self, kinds: str = "bifc") -> Any:
        """A Python number that every dtype of its kind holds, or else a big one."""
        choices: dict[str, list[Any]] = {
            "b": [False, True],
            "i": [0, 1, 2, 2, 3, 7, 100, -1, -2, -5, 256, 2**40, 2**63],
            "f": [0.0, -0.0, 0.5, -0.5, 1.0, 2.0, -1.0, 3.0, -2.75, np.inf, np.nan],
            "c": [1j, 2 - 0.5j, 0j],
        }
        return self.pick(choices[self.pick(kinds)])

    def indices(self, shape: Shape, extent: int) -> np.ndarray:
        dtype = self.dtype("i") if self.chance(0.8) else dtypes.BY_NAME["u32"]
        limit = min(extent + self.chance(WILD), 127)
        low = -limit if dtype.kind == "i" else 0
        return np.array(self.rng.integers(low, max(limit, 1), shape), dtype)

    def _mix(self, array: Any, specials: Sequence[Any], dtype: Any) -> np.ndarray:
        shape = np.shape(array)
        share = self.pick([0, 0.05, 0.3, 0.9])
        chosen = self.rng.choice(np.array(specials, dtype), shape)
        return np.where(self.rng.random(shape) < share, chosen, array)

    def _codes(self, dtype: np.dtype, shape: Shape) -> np.ndarray:
        info = ml_dtypes.finfo if dtypes.kind(dtype) == "f" else ml_dtypes.iinfo
        codes = self.rng.integers(0, 2 ** info(dtype).bits, shape)
        return np.array(codes, np.uint8).view(dtype)

    def _integers(self, dtype: np.dtype, shape: Shape, values: str) -> np.ndarray:
        if dtype.kind == "b":
            return np.array(self.rng.random(shape) < self.pick([0.05, 0.5, 0.95]))
        info = np.iinfo(dtype)
        small = np.array(self.rng.integers(max(info.min, -5), 9, shape), dtype)
        if values in ("tame", "finite"):
            return small
        if values == "any" and self.flag():
            full = self.rng.integers(info.min, info.max, shape, dtype, endpoint=True)
            small = full >> self.rng.integers(0, info.bits, shape, dtype)
        limits = [info.min, info.min + 1, info.max - 1, info.max, info.bits, 0, 1]
        return self._mix(small, [*limits, max(info.min, -1)], dtype)

    def _floats(self, dtype: np.dtype, shape: Shape, values: str) -> np.ndarray:
        info = ml_dtypes.finfo(dtype)
        specials = [0.0, 1.0] + ([] if values == "finite" else [np.inf, np.nan])
        array: Any = self.rng.normal(size=shape)
        if values == "few":
            array = np.round(array * 4) / 2
        elif values == "any":
            low, high = self.pick([(-1, 1), (-6, 7), (info.minexp, info.maxexp)])
            array = array * 2.0 ** self.rng.uniform(low, high, shape)
            eps, tiny = float(info.eps), float(info.smallest_normal)
            specials += [0.5, 1.5, 2.0, 2.5, 3.0, 1 - eps / 2, 1 + eps, 1 / eps]
            specials += [float(info.max), tiny, tiny * 0.75, tiny * eps, np.pi / 2]
        array = self._mix(array, specials + [-value for value in specials], float)
        if not self.subnormals and dtype != dtypes.F16:
            array = np.where(abs(array) < float(info.smallest_normal), 0.0, array)
        return array
