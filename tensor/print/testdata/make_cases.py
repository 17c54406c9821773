"""Writes cases.tsv: arrays, print options, and the text that NumPy gives.

Usage: python make_cases.py > cases.tsv
"""

import numpy as np

DTYPES = "bool int8 uint64 int64 float16 float32 float64 complex64 complex128"
SHAPES = [(), (), (1,), (4,), (9,), (14,), (0,), (2, 0), (2, 3), (2, 2, 2), (1, 3, 1)]
SPECIALS = [0.0, -0.0, np.nan, np.inf, -np.inf, 1.0, 0.1, 1e-4, 1e3, 1e6, 1e8, 1e16]

rng = np.random.default_rng(0)


def draw_floats(shape: tuple[int, ...]) -> np.ndarray:
    spread = rng.choice([0.5, 0.5, 3, 30, 150])
    values = rng.normal(size=shape) * 10 ** rng.uniform(-spread, spread, size=shape)
    if rng.random() < 0.4:
        values = np.round(values, rng.integers(0, 4))
    special = rng.random(size=shape) < rng.choice([0, 0.3, 1])
    return np.where(special, rng.choice(SPECIALS, size=shape), values)


def draw(dtype: np.dtype, shape: tuple[int, ...]) -> np.ndarray:
    if dtype.kind in "biu":
        bits = rng.integers(-(2**63), 2**63, size=shape) >> rng.integers(0, 64)
        return np.array(bits > 0 if dtype.kind == "b" else bits).astype(dtype)
    array = draw_floats(shape).astype(dtype)
    if dtype.kind == "c":
        array.imag = draw_floats(shape)
    return array


def write_case(array: np.ndarray, varied: bool) -> None:
    precision, threshold, edge_items, width, suppress = 8, 1000, 3, 75, False
    separator = " "
    if varied:
        precision, edge_items = int(rng.integers(0, 18)), int(rng.integers(1, 3))
        threshold, width = int(rng.choice([3, 1000])), int(rng.integers(5, 60))
        suppress, separator = bool(rng.integers(2)), str(rng.choice([" ", ", "]))
    text = str(array)
    if array.ndim > 0:
        text = np.array2string(
            array,
            width,
            precision,
            suppress,
            separator,
            threshold=threshold,
            edgeitems=edge_items,
        )
    options = [precision, threshold, edge_items, width, int(suppress), separator]
    shape = ",".join(map(str, array.shape))
    data = array.tobytes().hex()
    print(array.dtype, shape, data, *options, text.replace("\n", "|"), sep="\t")


def main() -> None:
    for name in DTYPES.split():
        dtype = np.dtype(name)
        for shape in SHAPES * (2 if dtype.kind == "f" else 1):
            for varied in (False, True):
                write_case(draw(dtype, shape), varied)
    for large in [(1001,), (3, 340), (8, 9, 15)]:
        write_case(draw(np.dtype("int8"), large), varied=False)
    for shape in [(5, 6), (5, 1, 7), (3, 3, 3, 3)] * 3:
        write_case(draw(np.dtype("int8"), shape), varied=True)


if __name__ == "__main__":
    with np.errstate(all="ignore"):
        main()
