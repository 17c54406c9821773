"""Takes a 3 GB model to safetensors and back, with bounded memory.

Usage: large.py STRIDA
Exits with 77 unless the temporary folder has 10 GB free.
"""

import contextlib
import os
import re
import shutil
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
from fixtures import FLOAT, Array
from peers import infer

import onnx
from onnx import helper, numpy_helper

STRIDA = os.path.abspath(sys.argv[1])
COUNT, SHAPE = 24, (32_000, 1000)
WEIGHT_BYTES = 4 * SHAPE[0] * SHAPE[1]
INPUTS = {"row": np.array(31_999)}


def weight(i: int) -> Array:
    return np.random.default_rng(i).random(SHAPE, np.float32)


def make_model(path: Path) -> None:
    """A model that gives one row of each weight."""
    tensors = []
    with open(path.parent / "weights.bin", "wb") as data:
        for i in range(COUNT):
            tensor = onnx.TensorProto(
                name=f"w{i}", data_type=FLOAT, dims=SHAPE, raw_data=b""
            )
            onnx.external_data_helper.set_external_data(
                tensor, "weights.bin", data.tell(), WEIGHT_BYTES
            )
            tensor.ClearField("raw_data")
            tensors.append(tensor)
            weight(i).tofile(data)
    graph = helper.make_graph(
        [helper.make_node("Gather", [f"w{i}", "row"], [f"y{i}"]) for i in range(COUNT)],
        "large",
        [helper.make_tensor_value_info("row", onnx.TensorProto.INT64, [])],
        [
            helper.make_tensor_value_info(f"y{i}", FLOAT, SHAPE[1:])
            for i in range(COUNT)
        ],
        tensors,
    )
    opsets = [helper.make_opsetid("", 17)]
    onnx.save(helper.make_model(graph, opset_imports=opsets, ir_version=8), path)


def convert(*arguments: str) -> None:
    """Runs `strida convert`, and checks its peak memory while it runs."""
    start = time.monotonic()
    peak = 0
    with subprocess.Popen([STRIDA, "convert", *arguments]) as process:
        while process.poll() is None:
            status = Path(f"/proc/{process.pid}/status").read_text()
            peak = max([peak, *map(int, re.findall(r"VmHWM:\s*(\d+)", status))])
            time.sleep(0.01)
    assert process.returncode == 0
    seconds = time.monotonic() - start
    print(
        f"convert {' '.join(arguments)}: {seconds:.1f} s, {peak * 1024 / 1e6:.0f} MB at the peak"
    )
    assert 0 < peak * 1024 < WEIGHT_BYTES + 100e6


def check(path: Path) -> list[Array]:
    """Checks each weight as onnx reads it, and returns the last rows."""
    onnx.checker.check_model(path)
    tensors = onnx.load(path, load_external_data=False).graph.initializer
    assert len(tensors) == COUNT
    rows = []
    for tensor in tensors:
        # A tensor that is read in place would stay in the model's memory.
        array = numpy_helper.to_array(
            onnx.TensorProto.FromString(tensor.SerializeToString()), "."
        )
        assert np.array_equal(array, weight(int(tensor.name[1:])))
        rows.append(array[INPUTS["row"]].copy())
    return rows


def main() -> None:
    with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder):
        if shutil.disk_usage(".").free < 10e9:
            print("skipped: too little disk space")
            sys.exit(77)
        make_model(Path("model.onnx"))
        convert("model.onnx", "model.onnx")
        os.remove("weights.bin")
        convert("model.onnx", "w.safetensors")
        convert("w.safetensors", "model.onnx", "--into", "model.onnx", "--prune")
        assert np.array_equal(
            infer(Path("model.onnx"), INPUTS), check(Path("model.onnx"))
        )
        # With no model to follow, the data must move out by itself.
        convert("w.safetensors", "model.onnx", "--force", "--prune")
        check(Path("model.onnx"))
    print(f"{COUNT * WEIGHT_BYTES / 1e9:.2f} GB of weights are unchanged")


if __name__ == "__main__":
    main()
