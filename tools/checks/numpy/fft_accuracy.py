"""Fails if a Fourier transform's error is over twice that of SciPy's pocketfft.

An error is the root mean square of the differences from SciPy's result in long
double, over that of the result, on normal data.
"""

import argparse
import sys
from typing import Any

import numpy as np
import scipy.fft
from evaluator import Call, Evaluator

LIMIT = 2
# So that the errors of a short transform are not left to chance.
LEAST_ELEMENTS = 4096

SHORT = [*range(2, 34), 49, 53, 64, 97, 100, 113, 127, 128, 131, 169, 243, 256, 257]
MIDDLING = [262, 400, 625, 1000, 1001, 1009, 1024, 2018, 2187, 2401, 4096, 4099]
LONG = [127 * 127, 131 * 128, 131 * 135, 1 << 15, 44100, 65537]


def error(result: Any, exact: Any) -> float:
    return float(np.linalg.norm(result - exact) / np.linalg.norm(exact))


def errors(evaluator: Evaluator, name: str, n: int, real: Any) -> tuple[float, float]:
    """Ours and pocketfft's, in units of epsilon."""
    rng = np.random.default_rng(n)
    shape = (-(-LEAST_ELEMENTS // n), n // 2 + 1 if name == "irfft" else n)
    x: Any = rng.standard_normal(shape).astype(real)
    if name != "rfft":
        x = x + 1j * rng.standard_normal(shape).astype(real)
    peer = getattr(scipy.fft, name)
    exact = peer(x.astype(np.result_type(x, np.longdouble)), n)
    ours = evaluator.run(Call(name, (x, n, -1, 0)), rng)
    if not isinstance(ours, np.ndarray):
        sys.exit(f"{name} of length {n}: {ours}")
    epsilon = float(np.finfo(real).eps)
    return error(ours, exact) / epsilon, error(peer(x, n), exact) / epsilon


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    add = parser.add_argument
    add("--evaluator", help="a built :evaluator, to use instead of bazelw run")
    add("--device", default="cpu")
    add("--lengths", type=int, nargs="+", default=SHORT + MIDDLING + LONG)
    options = parser.parse_args()
    evaluator = Evaluator(options.evaluator, options.device)
    print(f"SciPy {scipy.__version__} against {evaluator.description}")
    is_within = True
    for real in (np.float32, np.float64):
        for name in ("fft", "ifft", "rfft", "irfft"):
            pairs = [errors(evaluator, name, n, real) for n in options.lengths]
            ratios = np.array([ours / peers if ours else 0 for ours, peers in pairs])
            print(
                f"{name:5} {real.__name__}: at most {max(pairs)[0]:.2f} eps;"
                f" over pocketfft's, median {np.median(ratios):.2f}"
                f" and worst {ratios.max():.2f} at {options.lengths[ratios.argmax()]}"
            )
            is_within &= bool(ratios.max() <= LIMIT)
    return evaluator.close() or int(not is_within)


if __name__ == "__main__":
    sys.exit(main())
