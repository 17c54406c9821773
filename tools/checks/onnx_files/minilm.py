"""Checks and times strida on Xenova/all-MiniLM-L6-v2, from Hugging Face.

Usage: minilm.py STRIDA LOAD_TIME    (//tools/checks/onnx_files:load_time)
Exits with 77 if the model cannot be downloaded.
"""

import statistics
import sys
import tempfile
from pathlib import Path

import numpy as np
from huggingface_hub import hf_hub_download
from peers import infer, run, weights
from safetensors.numpy import load_file, save_file

import onnx
from onnx import numpy_helper

# Like LOAD_TIME, it runs in a new process and leaves out the start-up.
PYTHON_LOAD = """
import sys, time, onnx
start = time.perf_counter()
model = onnx.load(sys.argv[1])
arrays = [onnx.numpy_helper.to_array(t) for t in model.graph.initializer]
print(time.perf_counter() - start)
"""


def check_conversion(strida: str, model: Path, folder: Path) -> None:
    file, out = folder / "w.safetensors", folder / "out.onnx"
    run(strida, "convert", model, file)
    ours = load_file(file)
    theirs = dict(weights(onnx.load(model).graph))
    assert ours.keys() == theirs.keys()
    for name, tensor in theirs.items():
        np.testing.assert_array_equal(
            ours[name], numpy_helper.to_array(tensor), strict=True
        )
    print(f"all {len(ours)} weights are equal in safetensors")

    ids = np.random.default_rng(0).integers(1000, 30000, (2, 16))
    inputs = {
        "input_ids": ids,
        "attention_mask": np.ones_like(ids),
        "token_type_ids": np.zeros_like(ids),
    }
    expected = infer(model.resolve(), inputs)
    for options in [[], ["--external-data"]]:
        run(strida, "convert", file, out, "--into", model, *options)
        assert np.array_equal(infer(out, inputs), expected)
    # The outputs could also be the same because nothing was replaced.
    save_file(
        {
            n: w * 2 if w.ndim == 2 and w.dtype == np.float32 else w
            for n, w in ours.items()
        },
        file,
    )
    run(strida, "convert", file, out, "--into", model)
    assert not np.allclose(infer(out, inputs), expected, atol=0.01)
    print(
        "onnxruntime gives the same outputs after --into, and others for other weights"
    )


def check_speed(load_time: str, model: Path) -> None:
    runs = [
        (run(load_time, model) + run(sys.executable, "-c", PYTHON_LOAD, model)).split()
        for _ in range(9)
    ]
    listed, ours, python = (
        1000 * statistics.median(map(float, times)) for times in zip(*runs, strict=True)
    )
    print(
        f"{model.stat().st_size / 1e6:.0f} MB, medians of {len(runs)}: listed in {listed:.1f} ms,"
        f" loaded in {ours:.1f} ms; Python {python:.1f} ms ({python / ours:.1f}x)"
    )
    assert python / ours >= 1.5


def main() -> None:
    try:
        model = Path(hf_hub_download("Xenova/all-MiniLM-L6-v2", "onnx/model.onnx"))
    except OSError as error:
        print(f"skipped: {error}")
        sys.exit(77)
    with tempfile.TemporaryDirectory() as folder:
        check_conversion(sys.argv[1], model, Path(folder))
    check_speed(sys.argv[2], model)


if __name__ == "__main__":
    main()
