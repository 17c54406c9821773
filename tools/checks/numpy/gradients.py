"""Compares values, gradients and their gradients with PyTorch's in float64.

Usage: gradients.py [--device NAME] [--cases N] [--only NAME...] [--seed N]
"""

import argparse
import sys
import zlib
from typing import Any

import numpy as np
import torch
from evaluator import Call, Error, Evaluator
from gradient_cases import KINKED, SMOOTH
from twins import Draw, Twin, call

TOLERANCES = {"f8": 1e-9, "f4": 5e-4}
CPU_ONLY = {"eigh", "eigvalsh", "svd", "svdvals"}
# PyTorch has no second derivative of these, or not in every mode.
ONCE = {"scatter", "huber_loss", "optimizers"}


def pulled(d: Draw, outputs: list[Twin]) -> list[Twin]:
    """The gradients by every input, for random cotangents."""

    def cotangent(y: Twin) -> Twin:
        real, imag = d.rng.uniform(-1, 1, [2, *y.shape])
        return d.constant(real + 1j * imag if y.theirs.is_complex() else real)

    def theirs(ys: Any, gs: Any, xs: Any) -> Any:
        live = [(y, g) for y, g in zip(ys, gs, strict=True) if y.requires_grad]
        if not live:
            return [torch.zeros_like(x) for x in xs]
        ys, gs = zip(*live, strict=True)
        return torch.autograd.grad(
            ys, xs, gs, create_graph=True, materialize_grads=True
        )

    results = call("vjp", theirs, outputs, list(map(cotangent, outputs)), d.inputs)
    return [results[i] for i in range(len(d.inputs))]


def difference(ours: Any, twin: Twin, tolerance: float) -> str | None:
    if isinstance(ours, Error):
        return ours.message
    theirs = twin.theirs.numpy(force=True)
    if ours.shape != theirs.shape:
        return f"the shape is {ours.shape}, not {theirs.shape}"
    # Where PyTorch gives NaN, as at the tip of a cone, any value will do.
    known = ~np.isnan(theirs)
    scale = np.abs(theirs[np.isfinite(theirs)]).max(initial=1)
    if np.allclose(ours[known], theirs[known], rtol=0, atol=tolerance * scale):
        return None
    return f"{ours.ravel()[:12]} is not {theirs.ravel()[:12]}"


def check(evaluator: Evaluator, name: str, d: Draw, twice: bool) -> str | None:
    result = (KINKED | SMOOTH)[name](d)
    stages = {"value": [result], "gradient": pulled(d, [result])}
    if twice and not d.ties and name not in ONCE and not name.startswith("graph"):
        stages["second gradient"] = pulled(d, stages["gradient"])
    for stage, twins in stages.items():
        for number, twin in enumerate(twins):
            ours = evaluator.run(Call("positive", (twin.ours,)), d.rng)
            if fault := difference(ours, twin, TOLERANCES[d.dtype]):
                shapes = [x.shape for x in d.inputs]
                return f"{stage} {number} of {d.dtype} {shapes}, ties {d.ties}: {fault}"
    return None


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--device", default="cpu")
    parser.add_argument("--evaluator", help="by default, bazelw builds it")
    parser.add_argument("--cases", type=int, default=20, help="of each operation")
    parser.add_argument("--only", nargs="+", default=[*KINKED, *SMOOTH])
    parser.add_argument("--seed", type=int, default=0)
    arguments = parser.parse_args()
    torch.set_num_threads(1)
    evaluator = Evaluator(arguments.evaluator, arguments.device)
    is_cpu = arguments.device == "cpu"
    names = [name for name in arguments.only if is_cpu or name not in CPU_ONLY]
    failures = 0
    for name in names:
        for number in range(arguments.cases):
            rng = np.random.default_rng(
                [arguments.seed, zlib.crc32(name.encode()), number]
            )
            dtype = "f8" if is_cpu and number % 4 < 3 else "f4"
            d = Draw(rng, dtype, ties=name in KINKED and rng.random() < 0.4)
            if fault := check(evaluator, name, d, twice=dtype == "f8"):
                print(f"{name}, case {number}: {fault}", flush=True)
                failures += 1
                break
    total = len(names) * arguments.cases
    print(
        f"gradients on {evaluator.description}: {total} cases, {failures} operations differ"
    )
    return 1 if failures or evaluator.close() else 0


if __name__ == "__main__":
    sys.exit(main())
