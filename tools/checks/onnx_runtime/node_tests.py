"""Runs ONNX's own node tests, and compares the outcome with not_passing.txt.

  node_tests.py RUNNER DEVICE [--every N]

RUNNER is //tools/checks/onnx_runtime:node_tests. Every test must pass, apart from
those listed, which must end as the list says.
"""

import argparse
import collections
import pathlib
import subprocess
import sys
import tempfile
import warnings
from collections.abc import Iterable
from typing import Any

import numpy as np
from onnx.backend.test import loader

import onnx
from onnx import numpy_helper

# The inputs and the outputs of one run, by their positions.
DataSet = tuple[dict[int, Any], Iterable[Any]]


def write_folder(
    folder: pathlib.Path, model: onnx.ModelProto, data_sets: Iterable[DataSet]
) -> None:
    def write(path: pathlib.Path, value: Any, declared: onnx.ValueInfoProto) -> None:
        if declared.type.HasField("optional_type"):
            value = numpy_helper.from_optional(value)
        elif isinstance(value, list):
            value = numpy_helper.from_list(value)
        elif not isinstance(value, onnx.TensorProto):
            value = numpy_helper.from_array(np.asarray(value))
        path.write_bytes(value.SerializeToString())

    for run, (inputs, outputs) in enumerate(data_sets):
        data = folder / f"test_data_set_{run}"
        data.mkdir(parents=True)
        for i, value in inputs.items():
            write(data / f"input_{i}.pb", value, model.graph.input[i])
        for i, value in enumerate(outputs):
            write(data / f"output_{i}.pb", value, model.graph.output[i])
    (folder / "model.onnx").write_bytes(model.SerializeToString())


def write_tests(root: pathlib.Path, every: int) -> list[pathlib.Path]:
    """The package has the code that makes its tests, and not their files."""
    with warnings.catch_warnings(action="ignore"):
        tests: list[Any] = loader.load_model_tests(kind="node")
    tests = sorted(tests, key=lambda test: test.name)[::every]
    for test in tests:
        data_sets = [(dict(enumerate(x)), y) for x, y in test.data_sets]
        write_folder(root / test.name, test.model, data_sets)
        (root / test.name / "tolerance").write_text(f"{test.rtol} {test.atol}")
    return [root / test.name for test in tests]


def expected_outcomes() -> dict[str, str]:
    """The outcome of each listed test."""
    text = pathlib.Path(__file__).with_name("not_passing.txt").read_text()
    rows = [line.split() for line in text.splitlines() if line and line[0] != "#"]
    return {name: outcome for outcome, name in rows}


def run_folders(
    runner: str, device: str, tolerance: str, folders: list[pathlib.Path]
) -> list[str]:
    """The runner's line for each folder. Exits if the runner does not finish."""
    run = subprocess.run(
        [runner, device, tolerance, *folders],
        stdout=subprocess.PIPE,
        text=True,
        check=False,
    )
    lines = run.stdout.splitlines()
    if run.returncode != 0 or len(lines) != len(folders):
        sys.exit(f"the runner ended with status {run.returncode} at {lines[-1:]}")
    return lines


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("runner")
    parser.add_argument("device")
    parser.add_argument("--every", type=int, default=1, help="run only each Nth test")
    args = parser.parse_args()

    with tempfile.TemporaryDirectory() as root:
        folders = write_tests(pathlib.Path(root), args.every)
        lines = run_folders(args.runner, args.device, "strict", folders)

    listed = expected_outcomes()
    counts: collections.Counter[str] = collections.Counter()
    for line in lines:
        name, outcome = line.split()[:2]
        expected = listed.get(name, "passed")
        if expected == "random" and outcome in ("passed", "wrong"):
            outcome = "random"
        if outcome != expected:
            print(f"expected {expected}: {line}")
            outcome = "unexpected"
        counts[outcome] += 1
    summary = ", ".join(
        f"{outcome}: {count}" for outcome, count in counts.most_common()
    )
    print(
        f"onnx {onnx.__version__}, {len(folders)} node tests on {args.device}; {summary}"
    )
    return 1 if counts["unexpected"] else 0


if __name__ == "__main__":
    sys.exit(main())
