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

import onnx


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

    root = pathlib.Path(onnx.__file__).parent / "backend/test/data/node"
    folders = sorted(root.iterdir())[:: args.every]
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
