"""Writes the figures of docs/performance.md, and its chart. Run it through report.sh."""

import argparse
import json
import os
import re
import statistics
import subprocess
import sys
from dataclasses import dataclass, field
from pathlib import Path

import peers  # First, because it sets up the environment for NumPy.

# isort: split
import chart
import numpy as np
import torch

PAGE = Path("docs/performance.md")
MODEL = "examples/digits/model.onnx"
EAGER_PEERS = ("numpy", "torch")


@dataclass
class Result:
    """A workload's best times over the rounds, and the best rate that the machine showed."""

    times: dict[str, float] = field(default_factory=dict)
    work: dict[str, float] = field(
        default_factory=dict
    )  # "bytes" and "flops" of one run.
    limit: dict[str, float] = field(default_factory=dict)  # One of those, per second.

    def record(self, library: str, seconds: float) -> None:
        self.times[library] = min(seconds, self.times.get(library, seconds))

    def speedup(self) -> float:
        return (
            min(self.times[p] for p in EAGER_PEERS if p in self.times)
            / self.times["strida"]
        )

    def share_of_limit(self) -> str:
        for unit, rate in self.limit.items():
            share = self.work[unit] / self.times["strida"] / rate
            return f"{share:.0%} of {rate / 1e9:.0f} {'GB/s' if unit == 'bytes' else 'GFLOP/s'}"
        return ""


def measure(name: str, result: Result, args: argparse.Namespace) -> None:
    for peer, seconds in peers.time_peers(name, args.seconds, args.compiled).items():
        result.record(peer, seconds)
    (ours,) = peers.median_runs(f"{args.binaries}/workloads", name, args.seconds)
    result.record("strida", peers.seconds(ours))
    result.work = {
        unit: ours[unit] * peers.seconds(ours) for unit in ("bytes", "flops")
    }
    for run in peers.median_runs(f"{args.binaries}/limits", name, args.seconds / 3):
        unit = "flops" if "flops" in run else "bytes"
        result.limit[unit] = max(run[unit], result.limit.get(unit, 0))
    for run in peers.median_runs(f"{args.binaries}/eigen_peer", name, args.seconds):
        result.record("eigen", peers.seconds(run))


def output(*command: str) -> str:
    return subprocess.run(command, check=True, capture_output=True, text=True).stdout


def microseconds(seconds: float | None) -> str:
    if seconds is None:
        return ""
    value = seconds * 1e6
    return f"{value:,.{0 if value >= 100 else 1 if value >= 2 else 2}f}"


def table(head: list[str], rows: list[list[str]]) -> str:
    rule = ["---"] + ["---:"] * (len(head) - 1)
    return "\n".join(f"| {' | '.join(row)} |" for row in [head, rule, *rows])


def against(peer: str, title: str, results: dict[str, Result]) -> str:
    rows = [
        [
            f"`{name}`",
            microseconds(r.times["strida"]),
            microseconds(r.times[peer]),
            f"{r.times[peer] / r.times['strida']:.2f}x",
        ]
        for name, r in results.items()
        if peer in r.times
    ]
    return table(["Workload", "strida, µs", f"{title}, µs", "Speed-up"], rows)


def machine(args: argparse.Namespace) -> str:
    fields = dict(re.findall(r"^(.+?):\s+(.*)$", output("lscpu"), re.MULTILINE))
    report = output(
        f"{args.binaries}/workloads",
        "--benchmark_filter=^add_16/",
        "--benchmark_format=json",
    )
    virtual = ", in a virtual machine" if "Hypervisor vendor" in fields else ""
    return (
        f"{fields['Model name']}, {fields['CPU(s)']} cores{virtual}; "
        f"L3 cache {fields.get('L3 cache', 'unknown')}. "
        f"strida: {json.loads(report)['context']['device']}.\n"
        f"NumPy {np.__version__}; PyTorch {torch.__version__} "
        f"with {torch.get_num_threads()} threads. Each time is the lowest of "
        f"{args.rounds} rounds' medians.\nThe load average at the end was {os.getloadavg()[0]:.0f}."
    )


def summary(results: dict[str, Result], mean: float) -> str:
    ranked = sorted(results, key=lambda name: results[name].speedup())
    losses = [
        f"`{n}` ({results[n].speedup():.2f}x)"
        for n in ranked
        if results[n].speedup() < 1
    ]
    return (
        f"Against the faster of NumPy and eager PyTorch, the geometric mean of the "
        f"{len(results)} speed-ups is **{mean:.2f}x**,\nfrom {results[ranked[0]].speedup():.2f}x "
        f"to {results[ranked[-1]].speedup():.1f}x. "
        + (
            f"strida is slower on {', '.join(losses)}."
            if losses
            else "strida is slower on none."
        )
    )


def workloads(results: dict[str, Result]) -> str:
    rows = [
        [
            f"`{name}`",
            *(
                microseconds(r.times.get(library))
                for library in ("strida", *EAGER_PEERS)
            ),
            f"{r.speedup():.2f}x",
            r.share_of_limit(),
        ]
        for name, r in results.items()
    ]
    head = [
        "Workload",
        "strida, µs",
        "NumPy, µs",
        "PyTorch, µs",
        "Speed-up",
        "Share of the limit",
    ]
    return table(head, rows)


def compiled(results: dict[str, Result]) -> str:
    from torch._inductor.cpu_vec_isa import pick_vec_isa

    used = f"`torch.compile` chose the instruction set `{pick_vec_isa()}`."
    return f"{used}\n\n{against('torch.compile', 'torch.compile', results)}"


def latency(binaries: str) -> str:
    runs = map(json.loads, output(f"{binaries}/plan_latency", MODEL).splitlines())
    rows = [
        [
            str(r["batch"]),
            str(r["kernels"]),
            microseconds(r["median"]),
            microseconds(r["p999"]),
        ]
        for r in runs
    ]
    return table(["Images", "Kernels", "Median, µs", "99.9th percentile, µs"], rows)


def rewrite(sections: dict[str, str]) -> None:
    page = PAGE.read_text(encoding="utf-8")
    for name, text in sections.items():
        start = f"<!-- report.py: {name} -->\n"
        before, rest = page.split(start)
        page = f"{before}{start}{text}\n{rest[rest.index('<!-- end -->') :]}"
    PAGE.write_text(page, encoding="utf-8")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("binaries", help="the folder of the built benchmarks")
    parser.add_argument("--rounds", type=int, default=7)
    parser.add_argument(
        "--seconds", type=float, default=0.1, help="per round and library"
    )
    parser.add_argument(
        "--compiled", action=argparse.BooleanOptionalAction, default=True
    )
    args = parser.parse_args()

    results = {name: Result() for name in peers.WORKLOADS}
    for done in range(args.rounds):
        print(f"round {done + 1} of {args.rounds}", file=sys.stderr)
        for name, result in results.items():
            measure(name, result, args)
    speedups = {name: result.speedup() for name, result in results.items()}
    mean = statistics.geometric_mean(speedups.values())
    sections = {
        "summary": summary(results, mean),
        "machine": machine(args),
        "workloads": workloads(results),
        "compiled": compiled(results) if args.compiled else "Not measured.",
        "eigen": against("eigen", "Eigen", results),
        "latency": latency(args.binaries),
    }
    rewrite(sections)
    chart.draw(speedups, mean, PAGE.with_suffix(".svg"))
    print(*sections.values(), sep="\n\n")


if __name__ == "__main__":
    main()
