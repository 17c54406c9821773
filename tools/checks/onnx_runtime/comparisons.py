"""Compares the runtime with onnxruntime and onnx.reference on seeded cases.

  comparisons.py RUNNER DEVICE [--seed N] [--draws N] [--every N] [--only TEXT]

RUNNER is //tools/checks/onnx_runtime:node_tests. The cases are in operator_cases.py,
microsoft_cases.py, graph_cases.py and quantized_cases.py, and the first two run in f16
and bf16 too. One that fails is printed in ONNX's text syntax.
"""

import argparse
import itertools
import pathlib
import sys
import tempfile
import warnings
from typing import Any

import numpy as np
import onnxruntime
from case_table import Case
from graph_cases import graph_cases
from microsoft_cases import MICROSOFT_ROWS
from narrow_cases import NARROW_TYPES, narrowed, rounded, widened
from node_tests import run_folders, write_folder
from onnx.reference import ReferenceEvaluator
from onnxruntime.capi.onnxruntime_pybind11_state import NotImplemented as NoKernel
from operator_cases import ROWS
from quantized_cases import quantized_cases

import onnx

Answers = list[list[Any]]  # The outputs of each run.


def answers_to(case: Case) -> Answers | None:
    """None if onnxruntime has no kernel for the case's opset and dtype."""
    if case.by_reference:
        evaluator = ReferenceEvaluator(case.model)
    else:
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = 1
        options.graph_optimization_level = (
            onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
        )
        try:
            evaluator = onnxruntime.InferenceSession(
                case.model.SerializeToString(), options
            )
        except NoKernel:
            return None
    return [evaluator.run(None, feeds) for feeds in case.runs]


def answered_cases(seed: int, draws: int) -> list[tuple[Case, Answers | None]]:
    rng = np.random.default_rng(seed)
    cases = [(case, answers_to(case)) for case in graph_cases(rng)]
    cases += [
        (case, answers_to(case))
        for case in quantized_cases(np.random.default_rng(seed))
    ]
    for row in ROWS + MICROSOFT_ROWS:
        for operator in row.operators:
            opsets = row.versions(operator)
            drawn = [
                row.draw(rng, operator, opsets[i % len(opsets)])
                for i in range(max(len(opsets), draws * row.weight, 2))
            ]
            answered = [(case, answers_to(case)) for case in drawn]
            if not any(answers for _, answers in answered):
                sys.exit(f"onnxruntime answers no case of a row of {operator}")
            cases += answered
    return cases


def narrow_cases(seed: int, draws: int) -> list[tuple[Case, Answers | None]]:
    """Each operator of each row in its last version, which takes the most types."""
    rng = np.random.default_rng(seed)
    cases: list[tuple[Case, Answers | None]] = []
    for row in ROWS + MICROSOFT_ROWS:
        if not row.narrows:
            continue
        for operator, name, _ in itertools.product(
            row.operators, NARROW_TYPES, range(draws // 2)
        ):
            drawn = row.draw(rng, operator, row.versions(operator)[-1], fine=True)
            case = narrowed(drawn, name)
            if case and (answers := answers_to(widened(case))):
                cases.append((case, [rounded(case, name, run) for run in answers]))
    return cases


def count_failures(
    runner: str, device: str, tolerance: str, cases: list[tuple[Case, Answers]]
) -> int:
    with tempfile.TemporaryDirectory() as root:
        folders = [pathlib.Path(root, f"case_{i}") for i in range(len(cases))]
        for folder, (case, answers) in zip(folders, cases, strict=True):
            places = {x.name: i for i, x in enumerate(case.model.graph.input)}
            inputs = [{places[k]: x for k, x in run.items()} for run in case.runs]
            write_folder(folder, case.model, zip(inputs, answers, strict=True))
        lines = run_folders(runner, device, tolerance, folders)
    failures = 0
    for line, (case, _) in zip(lines, cases, strict=True):
        if line.split()[1] != "passed":
            print(line, onnx.printer.to_text(case.model), sep="\n")
            failures += 1
    print(f"{len(cases)} {tolerance} comparisons on {device}; {failures} differ")
    return failures


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("runner")
    parser.add_argument("device")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument(
        "--draws", type=int, default=4, help="scales the number of cases"
    )
    parser.add_argument("--every", type=int, default=1, help="run only each Nth case")
    parser.add_argument("--only", default="", help="the cases whose text has this")
    args = parser.parse_args()
    onnxruntime.set_default_logger_severity(4)
    warnings.simplefilter("ignore", RuntimeWarning)  # NumPy's, in the reference.

    failures = 0
    for tolerance, draw in [("loose", answered_cases), ("rounded", narrow_cases)]:
        cases = [
            (case, answers)
            for case, answers in draw(args.seed, args.draws)
            if answers is not None and args.only in onnx.printer.to_text(case.model)
        ][:: args.every]
        failures += count_failures(args.runner, args.device, tolerance, cases)
    return 1 if failures else 0


if __name__ == "__main__":
    sys.exit(main())
