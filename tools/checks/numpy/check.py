"""Compares strida with NumPy on random functions, dtypes, shapes and strides.

A case depends only on the seed, the function and its number, so a failure
repeats with --only.
"""

import argparse
import sys
import warnings
import zlib
from collections import Counter
from collections.abc import Iterator
from typing import Any

import array_api
import creation
import dtypes
import elementwise
import folds
import fourier
import linear_algebra
import movement
import numpy as np
import ordering
from compare import problem
from draw import Draw
from evaluator import Call, Error, Evaluator
from expectation import Expectation, expect
from graphs import draw_graph

SPECS = {
    spec.name: spec
    for family in (
        creation,
        elementwise,
        folds,
        fourier,
        linear_algebra,
        movement,
        ordering,
    )
    for spec in family.SPECS
}
GRAPHS = "graphs"

# Further cases are drawn, up to this many, until one has values to compare.
EXTRA_CASES = 20


def describe(value: Any) -> str:
    if isinstance(value, Call):
        return f"{value.name}({', '.join(map(describe, value.arguments))[:2000]})"
    if isinstance(value, list):
        return f"[{', '.join(map(describe, value))}]"
    if isinstance(value, np.ndarray):
        small = f" {value.ravel()}" if 0 < value.size <= 6 else ""
        return f"{dtypes.NAMES[value.dtype]}{list(value.shape)}{small}"
    return dtypes.NAMES[value] if isinstance(value, np.dtype) else repr(value)


def draw_case(name: str, d: Draw) -> tuple[Call, Expectation]:
    if name == GRAPHS:
        call, value = draw_graph(d, SPECS)
        return call, Expectation(value)
    arguments = SPECS[name].draw(d)
    return Call(name, arguments), expect(SPECS[name], arguments)


def is_excused(name: str, actual: Any, device: str) -> bool:
    declines = isinstance(actual, Error) and actual.code == "UNIMPLEMENTED"
    return declines and device != "cpu" and name in SPECS and SPECS[name].needs_cpu


def outcomes(name: str, evaluator: Evaluator, options: Any) -> Iterator[str]:
    """Runs a function's cases, and prints the first few that fail."""
    has_values, failures = False, 0
    for number in range(options.cases + EXTRA_CASES):
        if number >= options.cases and has_values:
            return
        rng = np.random.default_rng([options.seed, zlib.crc32(name.encode()), number])
        subnormals = not options.flushes_subnormals
        call, expected = draw_case(name, Draw(rng, subnormals))
        operands = call.arguments if name != GRAPHS and SPECS[name].promotes else ()
        actual = evaluator.run(call, rng)
        if is_excused(name, actual, options.device):
            has_values = True
            yield "left to the CPU"
        elif found := problem(actual, expected, subnormals, operands):
            if (failures := failures + 1) <= options.show:
                print(f"case {number}: {describe(call)} {found}", flush=True)
            yield "failed"
        elif isinstance(expected.value, Exception):
            yield "refused by both"
        elif getattr(expected.value, "size", 1) == 0:
            yield "empty"
        else:
            has_values = True
            yield "equal"


def parse_options() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    add = parser.add_argument
    add("--evaluator", help="a built :evaluator, to use instead of bazelw run")
    add("--device", default="cpu")
    add("--seed", type=int, default=0)
    add("--cases", type=int, default=150, help="for each function (default: 150)")
    add("--only", nargs="+", choices=[*SPECS, GRAPHS], metavar="FUNCTION")
    add("--show", type=int, default=3, help="failures to print for each function")
    add(
        "--flushes-subnormals",
        action="store_true",
        help="the device may take subnormal numbers as zero",
    )
    return parser.parse_args()


def main() -> int:
    options = parse_options()
    if np.finfo(np.longdouble).nmant <= np.finfo(np.float64).nmant:
        sys.exit("the references need a long double that is wider than a double")
    evaluator = Evaluator(options.evaluator, options.device)
    print(f"NumPy {np.__version__} against {evaluator.description}")
    counts = {
        name: Counter(outcomes(name, evaluator, options))
        for name in options.only or [*SPECS, GRAPHS]
    }
    exit_status = evaluator.close()

    total = sum(counts.values(), Counter())
    standard = array_api.FUNCTIONS & set(options.only or array_api.FUNCTIONS)
    covered = {name for name in standard if counts.get(name, Counter())["equal"]}
    in_standard = sum(counts[name].total() for name in standard & set(counts))
    print(f"{total.total()} cases: {', '.join(f'{n} {k}' for k, n in total.items())}")
    print(f"{in_standard} of them cover {len(covered)} array API functions")
    if failing := {name: c["failed"] for name, c in counts.items() if c["failed"]}:
        print(f"failed: {failing}")
    if missing := sorted(standard - covered):
        print(f"not covered: {', '.join(missing)}")
    return 1 if failing or missing or exit_status else 0


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    with np.errstate(all="ignore"):
        sys.exit(main())
