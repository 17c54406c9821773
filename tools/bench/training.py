#!/usr/bin/env python3
"""Times training steps beside eager PyTorch and torch.compile, with their memory.

Usage: training.py BINARY [--rounds N]     (BINARY is //tools/bench:training)

Each runs in a process of its own, in turns. Memory is how far the process's peak
rises above what it takes with the library loaded and no model.
"""

import argparse
import json
import math
import os
import resource
import statistics
import subprocess
import sys
from collections.abc import Callable
from itertools import pairwise
from typing import Any

SECONDS = 1.5
SHAPES = {
    "step_mlp_64x64_32_10": (64, 64),
    "step_mlp_256x784_512_512_10": (256, 784),
    "step_cnn_64x3x32x32": (64, 3, 32, 32),
    "step_transformer_8x128x256": (8, 128, 256),
}


def make_model(name: str, nn: Any) -> Any:
    if "transformer" in name:
        return nn.TransformerEncoderLayer(
            256, 4, 1024, 0, "gelu", batch_first=True, norm_first=True
        )
    if "cnn" in name:
        convolutions = [nn.Conv2d(*pair, 3, padding=1) for pair in [(3, 32), (32, 64)]]
        layers = [m for c in convolutions for m in (c, nn.ReLU(), nn.MaxPool2d(2))]
        return nn.Sequential(*layers, nn.Flatten(), nn.Linear(4096, 10))
    sizes = map(int, name.split("x")[1].split("_"))
    layers = [m for pair in pairwise(sizes) for m in (nn.Linear(*pair), nn.ReLU())]
    return nn.Sequential(*layers[:-1])


def run_peer(name: str, compiles: bool) -> None:
    """Prints a step's seconds, and its MiB."""
    # Only here, since a child's peak starts from the size of its parent.
    from peers import median_seconds, torch

    torch.optim.AdamW([torch.zeros(1)])  # This loads much more of the library.
    before = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    model, x = make_model(name, torch.nn), torch.randn(SHAPES[name])
    *rows, classes = model(x).shape
    labels = torch.randint(classes, (math.prod(rows),))
    optimizer = torch.optim.AdamW(model.parameters(), fused=True)

    def forward() -> Any:
        return torch.nn.functional.cross_entropy(model(x).flatten(0, -2), labels)

    loss: Callable[[], Any] = torch.compile(forward) if compiles else forward

    def step() -> None:
        optimizer.zero_grad()
        loss().backward()
        optimizer.step()

    seconds = median_seconds(step, [], SECONDS)
    print(seconds, (resource.getrusage(resource.RUSAGE_SELF).ru_maxrss - before) / 1024)


def peer(name: str, how: str) -> list[float]:
    command = [sys.executable, "-B", __file__, how, "--peer", name]
    return [float(word) for word in subprocess.check_output(command).split()]


def benchmark(binary: str, name: str) -> tuple[bytes, float]:
    """Its output, and its peak in MiB."""
    flags = [f"filter={name}", f"min_time={SECONDS}s", "format=json"]
    command = [binary, *(f"--benchmark_{flag}" for flag in flags)]
    with subprocess.Popen(
        command, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL
    ) as process:
        assert process.stdout
        return process.stdout.read(), os.wait4(process.pid, 0)[2].ru_maxrss / 1024


def ours(binary: str, name: str) -> list[float]:
    output, peak = benchmark(binary, name)
    seconds = json.loads(output)["benchmarks"][0]["real_time"] / 1e6
    return [seconds, peak - benchmark(binary, "nothing")[1]]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("binary")
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--peer", help=argparse.SUPPRESS)
    args = parser.parse_args()
    if args.peer:
        run_peer(args.peer, compiles=args.binary == "compiled")
        return
    print("| Step | strida, ms | Over eager | Over `torch.compile` | Memory, MiB |")
    print("|---|--:|--:|--:|--:|")
    speedups = []
    for name in SHAPES:
        rounds = [
            [*ours(args.binary, name), *peer(name, "eager"), *peer(name, "compiled")]
            for _ in range(args.rounds)
        ]
        own, own_memory, eager, memory, compiled, _ = map(
            statistics.median, zip(*rounds, strict=True)
        )
        speedups.append((eager / own, compiled / own))
        print(
            f"| `{name}` | {own * 1e3:.3g} | {eager / own:.1f}x | {compiled / own:.1f}x"
            f" | {own_memory:.0f}, {memory:.0f} |",
            flush=True,
        )
    means = [
        statistics.geometric_mean(column) for column in zip(*speedups, strict=True)
    ]
    print(f"| geometric mean | | **{means[0]:.1f}x** | {means[1]:.1f}x | |")


if __name__ == "__main__":
    main()
