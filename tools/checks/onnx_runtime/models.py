"""Runs real models with `strida run` and with onnxruntime, and compares them.

  models.py STRIDA FOLDER [--device D] [--only NAME] [--time]

The models come from Hugging Face, and their exports are kept in FOLDER. Every
output must agree within atol = rtol = 1e-4. With --time it also gives each
side's median time, peak memory and time to a first answer from a cold start.
Besides the peers' environment it needs the packages timm and transformers.
"""

import argparse
import os
import pathlib
import re
import subprocess
import sys
import tempfile
from collections.abc import Callable
from typing import Any

import numpy as np
import onnxruntime

Feed = dict[str, np.ndarray]
RUNS = 15
ROUNDS = 5

# What onnxruntime's side of a timing runs, in a process of its own.
PEER = """
import os, statistics, sys, time
import numpy, onnxruntime
start = time.perf_counter()
options = onnxruntime.SessionOptions()
options.intra_op_num_threads = len(os.sched_getaffinity(0))
session = onnxruntime.InferenceSession(sys.argv[1], options)
times = [time.perf_counter() - start]
feed = dict(numpy.load(sys.argv[2]))
for _ in range(int(sys.argv[3]) + 1):
    start = time.perf_counter()
    session.run(None, feed)
    times.append(time.perf_counter() - start)
for t in times[0], times[1], statistics.median(times[2:]):
    print(t * 1e3, "ms")
"""


def minilm(file: str) -> Callable[[pathlib.Path], None]:
    def fetch(path: pathlib.Path) -> None:
        from huggingface_hub import hf_hub_download

        path.symlink_to(hf_hub_download("Xenova/all-MiniLM-L6-v2", f"onnx/{file}"))

    return fetch


def export(model: Any, example: Any, axes: dict[int, str], path: pathlib.Path) -> None:
    import torch

    torch.onnx.export(
        model.eval(),
        (example,),
        path,
        input_names=["input"],
        output_names=["logits"],
        dynamic_axes={"input": axes, "logits": axes},
        opset_version=17,
        dynamo=False,
    )


def resnet(path: pathlib.Path) -> None:
    import timm
    import torch

    model = timm.create_model("resnet18.a1_in1k", pretrained=True)
    export(model, torch.zeros(1, 3, 224, 224), {0: "batch"}, path)


def gpt(path: pathlib.Path) -> None:
    import torch
    import transformers

    class Logits(torch.nn.Module):
        def __init__(self) -> None:
            super().__init__()
            self.model = transformers.AutoModelForCausalLM.from_pretrained(
                "distilbert/distilgpt2", attn_implementation="eager"
            )

        def forward(self, ids: torch.Tensor) -> Any:
            # Without a mask, transformers uses an operator that has no export.
            mask = torch.ones_like(ids)
            return self.model(ids, attention_mask=mask, use_cache=False).logits

    export(
        Logits(), torch.ones(2, 8, dtype=torch.int64), {0: "batch", 1: "sequence"}, path
    )


def sentences(batch: int, length: int) -> Feed:
    ids = np.random.default_rng(0).integers(1000, 20000, (batch, length))
    mask = np.ones_like(ids)
    mask[1:, length // 2 :] = 0
    return {
        "input_ids": ids,
        "attention_mask": mask,
        "token_type_ids": np.zeros_like(ids),
    }


def images(batch: int) -> Feed:
    return {
        "input": np.random.default_rng(0).standard_normal(
            (batch, 3, 224, 224), np.float32
        )
    }


def tokens(batch: int, length: int) -> Feed:
    return {"input": sentences(batch, length)["input_ids"]}


# The first feed of each is the one that is timed.
MODELS: dict[str, tuple[Callable[[pathlib.Path], None], list[Feed]]] = {
    "minilm": (
        minilm("model.onnx"),
        [sentences(1, 128), sentences(1, 7), sentences(3, 33)],
    ),
    "resnet18": (resnet, [images(1), images(3)]),
    "distilgpt2": (gpt, [tokens(1, 64), tokens(1, 1), tokens(2, 19)]),
}


def output_and_peak(command: list[Any]) -> tuple[str, float]:
    """What a command prints, and its peak resident memory in MiB."""
    # A child's peak starts from its parent's size, so a small process starts it.
    launcher = (
        "import resource, subprocess, sys; subprocess.run(sys.argv[1:], check=True);"
        "print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)"
    )
    text = subprocess.check_output(
        [sys.executable, "-c", launcher, *command], text=True
    )
    return text, int(text.split()[-1]) / 1024


def measure(command: list[Any]) -> tuple[float, float, float]:
    """Runs a command that prints its load, first and median times in ms."""
    text, peak = output_and_peak(command)
    load, first, median = map(float, re.findall(r"([\d.]+) ms", text)[:3])
    return median, load + first, peak


def time_both(ours: list[Any], theirs: list[Any]) -> None:
    """Takes turns, so that both sides meet the same load on the machine."""
    rounds = np.array([[measure(ours), measure(theirs)] for _ in range(ROUNDS)])
    for name, (median, first, peak) in zip(
        ("strida", "onnxruntime"), np.median(rounds, axis=0), strict=True
    ):
        print(
            f"{name:11} median {median:6.1f} ms, first answer {first:5.0f} ms, "
            f"peak {peak:4.0f} MiB"
        )
    speeds = rounds[:, 1, 0] / rounds[:, 0, 0]
    print("speed in each round:", *(f"{speed:.2f}x" for speed in speeds))


def fetched(
    folder: pathlib.Path, name: str, make: Callable[[pathlib.Path], None]
) -> pathlib.Path:
    path = folder / f"{name}.onnx"
    if not path.exists():
        make(path)
    return path


def run_both(
    args: argparse.Namespace, path: pathlib.Path, feed: Feed, timed: bool = False
) -> tuple[np.ndarray, np.ndarray]:
    """The model's one output from strida and from onnxruntime."""
    with tempfile.TemporaryDirectory() as scratch:
        inputs, outputs = f"{scratch}/in.npz", f"{scratch}/out.npz"
        np.savez(inputs, allow_pickle=False, **feed)
        ours = [args.strida, "run", path, "--input", inputs, "--device", args.device]
        subprocess.run(
            [*ours, "--output", outputs], check=True, stdout=subprocess.DEVNULL
        )
        if timed:
            time_both(
                [*ours, "--repeat", str(RUNS)],
                [sys.executable, "-c", PEER, path, inputs, str(RUNS)],
            )
        (actual,) = np.load(outputs).values()
    (expected,) = onnxruntime.InferenceSession(path).run(None, feed)
    return actual, expected


def quantized_is_as_good(args: argparse.Namespace) -> bool:
    """A last bit can change a quantized value, so both sides face the float model."""
    feed = sentences(1, 128)
    _, exact = run_both(
        args, fetched(args.folder, "minilm", minilm("model.onnx")), feed
    )
    path = fetched(args.folder, "minilm-quantized", minilm("model_quantized.onnx"))
    ours, theirs = (float(np.abs(y - exact).mean()) for y in run_both(args, path, feed))
    print(f"quantized minilm, mean error: strida {ours:.4f}, onnxruntime {theirs:.4f}")
    return ours <= 1.1 * theirs


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("strida")
    parser.add_argument("folder", type=pathlib.Path)
    parser.add_argument("--device", default="cpu")
    parser.add_argument("--only", choices=MODELS)
    parser.add_argument("--time", action="store_true")
    args = parser.parse_args()
    args.folder.mkdir(parents=True, exist_ok=True)
    print(
        f"onnxruntime {onnxruntime.__version__}, {len(os.sched_getaffinity(0))} threads"
    )
    if args.time:
        _, peak = output_and_peak([sys.executable, "-c", "import numpy"])
        print(f"Python and NumPy take {peak:.0f} MiB of onnxruntime's peaks")

    agrees = bool(args.only) or quantized_is_as_good(args)
    for name in [args.only] if args.only else MODELS:
        make, feeds = MODELS[name]
        path = fetched(args.folder, name, make)
        for feed in feeds:
            actual, expected = run_both(
                args, path, feed, args.time and feed is feeds[0]
            )
            share = float(
                np.max(np.abs(actual - expected) / (1e-4 + 1e-4 * np.abs(expected)))
            )
            agrees &= share <= 1
            shape = list(next(iter(feed.values())).shape)
            print(
                f"{name} {shape} on {args.device}: {share:.2f} of the tolerance",
                flush=True,
            )
    return 0 if agrees else 1


if __name__ == "__main__":
    sys.exit(main())
