"""Passes what strida writes through onnx.checker and onnxruntime.

Usage: written.py STRIDA
"""

import sys
import tempfile
from pathlib import Path

import fixtures
import numpy as np
import onnxruntime
from peers import infer, run
from safetensors.numpy import load_file, save_file
from test_data import describe

import onnx
from onnx import numpy_helper

STRIDA = sys.argv[1]
INPUTS = {"x": np.ones((1, 2, 3), np.float32), "flag": np.array(True)}


def check_every_type(folder: Path) -> None:
    theirs = {t.name: t for t in fixtures.all_types().graph.initializer}
    out = folder / "types.onnx"
    run(STRIDA, "convert", folder / "all_types.onnx", out, "--only", "*")
    onnx.checker.check_model(out, full_check=True)
    ours = {t.name: describe(t) for t in onnx.load(out).graph.initializer}
    assert ours == {name: describe(t) for name, t in theirs.items()}
    for name in ["typed/14", "typed/22", "raw/8"]:
        run(STRIDA, "convert", out, folder / "one.pb", "--only", name)
        tensor = onnx.load_tensor(folder / "one.pb")
        onnx.checker.check_tensor(tensor)
        assert (tensor.name, describe(tensor)) == (name, ours[name])


def check_rewrites(folder: Path) -> None:
    expected = infer(folder / "everywhere.onnx", INPUTS)
    lenient = onnxruntime.InferenceSession(folder / "lenient.onnx").run(None, INPUTS)
    assert np.array_equal(lenient, expected)
    out = folder / "out.onnx"
    for name in ["everywhere.onnx", "external.onnx", "lenient.onnx"]:
        # Through its own weights, which also puts lenient indices in order.
        run(STRIDA, "convert", folder / name, out, "--into", folder / name)
        assert np.array_equal(infer(out, INPUTS), expected), name
    run(STRIDA, "convert", folder / "external.onnx", out)
    assert np.array_equal(infer(out, INPUTS), expected)
    assert onnx.load(out) == onnx.load(folder / "external.onnx")


def check_new_weights(folder: Path) -> None:
    model, file = folder / "everywhere.onnx", folder / "w.safetensors"
    run(STRIDA, "convert", model, file, "--densify")
    new = {
        name: np.asarray(w if name == "flat" else w * 3)
        for name, w in load_file(file).items()
    }
    new["step#2"] = new["step"]
    save_file(new, file)
    run(STRIDA, "convert", file, folder / "out.onnx", "--into", model)
    terms = ["dense", "linear", "pairs", "bias", "offset", "step"]
    expected = (INPUTS["x"] + sum(new[name] for name in terms)) * new["factor"]
    assert np.array_equal(infer(folder / "out.onnx", INPUTS)[0], expected.ravel())
    assert len(onnx.load(folder / "out.onnx").graph.sparse_initializer) == 2


def check_tensors_as_a_model(folder: Path) -> None:
    arrays = {
        "large": np.arange(100_000, dtype=np.float32).reshape(250, 400),
        "mask": np.array([True, False]),
        "scalar": np.array(7),
    }
    np.savez(folder / "arrays.npz", allow_pickle=False, **arrays)
    out, moved = folder / "arrays.onnx", folder / "moved.onnx"
    run(STRIDA, "convert", folder / "arrays.npz", out)
    run(STRIDA, "convert", out, moved, "--external-data")
    assert moved.stat().st_size < 1000
    for model in [out, moved]:
        for got, array in zip(infer(model, {}), arrays.values(), strict=True):
            np.testing.assert_array_equal(got, array, strict=True)


def check_sparse(folder: Path) -> None:
    lenient = folder / "lenient.onnx"
    run(STRIDA, "convert", lenient, folder / "s.pb", "--only", "linear")
    sparse = onnx.SparseTensorProto.FromString((folder / "s.pb").read_bytes())
    onnx.checker.check_sparse_tensor(sparse)
    assert numpy_helper.to_array(sparse.values).tolist() == [5, 6]
    assert numpy_helper.to_array(sparse.indices).tolist() == [[0, 1], [1, 2]]
    run(STRIDA, "convert", folder / "s.pb", folder / "s.onnx")
    onnx.checker.check_model(folder / "s.onnx", full_check=True)
    (output,) = infer(folder / "s.onnx", {})
    assert output.values().tolist() == [5, 6]


def main() -> None:
    with tempfile.TemporaryDirectory() as folder:
        fixtures.write_all(Path(folder))
        for check in [
            check_every_type,
            check_rewrites,
            check_new_weights,
            check_tensors_as_a_model,
            check_sparse,
        ]:
            check(Path(folder))
            print(f"{check.__name__}: ok")


if __name__ == "__main__":
    main()
