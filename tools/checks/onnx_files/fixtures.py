"""Models that ONNX's own test data lacks, made with the real onnx library.

Usage: fixtures.py FOLDER    (onnx/testdata holds the result)
"""

import sys
from pathlib import Path
from typing import Any

import numpy as np

import onnx
from onnx import TensorProto, helper, numpy_helper

Array = np.ndarray[Any, Any]
FLOAT = TensorProto.FLOAT


def in_memory(array: Array) -> bytes:
    """The bytes of `array` as strida holds them."""
    if array.dtype.name in ("int4", "int2"):
        array = array.astype(np.int8)
    return array.tobytes()


def sample(data_type: int) -> Array:
    """Five values, so that packed types end inside a byte."""
    dtype = helper.tensor_dtype_to_np_dtype(data_type)
    if data_type == TensorProto.STRING:
        return np.array([["", "a", "naïve", "\x1b[2J", "a\0b"]], dtype=object)
    if dtype.kind in "iu":
        limits = np.iinfo(dtype)
        return np.array([[limits.min, limits.max, 0, 1, limits.max - 1]], dtype)
    if dtype.kind == "c":
        return np.array([[1 + 2j, -3j, 0, 0.5, -4 + 0.25j]], dtype)
    if dtype.name in ("uint4", "uint2", "bool"):
        return np.array([[1, 2, 3, 0, 1]]).astype(dtype)
    if data_type == TensorProto.FLOAT8E8M0:
        return np.array([[1, 2, 0.5, 4, 8]]).astype(dtype)
    return np.array([[1, -2, -1, 0, 1]]).astype(dtype)


def all_types() -> onnx.ModelProto:
    """Each type N as "raw/N" and "typed/N", with its bytes in memory as "bytes/N"."""
    tensors = []
    for code in range(1, TensorProto.INT2 + 1):
        array = sample(code)
        tensors.append(numpy_helper.from_array(array, f"raw/{code}"))
        if code != TensorProto.STRING:
            memory = np.frombuffer(in_memory(array), np.uint8)
            tensors.append(helper.make_tensor(f"typed/{code}", code, [1, 5], array))
            tensors.append(numpy_helper.from_array(memory, f"bytes/{code}"))
    return helper.make_model(helper.make_graph([], "all_types", [], [], tensors))


def floats(name: str, values: Any) -> TensorProto:
    return numpy_helper.from_array(np.array(values, np.float32), name)


def sparse(name: str, values: list[float], indices: Array) -> onnx.SparseTensorProto:
    return helper.make_sparse_tensor(
        floats(name, values), numpy_helper.from_array(indices), [2, 3]
    )


def branch(value: float) -> onnx.GraphProto:
    node = helper.make_node("Identity", ["step"], ["chosen"])
    output = helper.make_tensor_value_info("chosen", FLOAT, [])
    return helper.make_graph([node], "branch", [], [output], [floats("step", value)])


def everywhere(lenient: bool = False) -> onnx.ModelProto:
    """A model that runs, with a weight in each place where one can sit.

    With `lenient`, one has indices that onnxruntime takes and the checker does not.
    """
    node = helper.make_node
    opsets = [helper.make_opsetid("", 17), helper.make_opsetid("local", 1)]
    body = [
        node("Constant", [], ["factor"], value=floats("", 2)),
        node("Mul", ["a", "factor"], ["b"]),
    ]
    nodes = [
        node("Constant", [], ["bias"], value=floats("", [1, 2, 3])),
        node("Constant", [], ["offset"], value_float=0.5),
        node("Constant", [], ["flat"], value_ints=[-1]),
        node("If", ["flag"], ["picked"], then_branch=branch(1), else_branch=branch(2)),
        node(
            "Sum",
            ["x", "dense", "linear", "pairs", "bias", "offset", "picked"],
            ["sum"],
        ),
        node("Scale", ["sum"], ["scaled"], domain="local"),
        node("Reshape", ["scaled", "flat"], ["y"]),
    ]
    linear = sparse("linear", [5, 6], np.array([1, 5]))
    if lenient:
        linear = sparse("linear", [9, 5, 6], np.array([5, 1, 5], np.int32))
    graph = helper.make_graph(
        nodes,
        "everywhere",
        [
            helper.make_tensor_value_info("x", FLOAT, ["batch", 2, 3]),
            helper.make_tensor_value_info("flag", TensorProto.BOOL, []),
        ],
        [helper.make_tensor_value_info("y", FLOAT, [None])],
        [floats("dense", [[1, 2, 3], [4, 5, 6]])],
        sparse_initializer=[
            linear,
            sparse("pairs", [7, 8, 9], np.array([[0, 0], [0, 2], [1, 1]])),
        ],
    )
    function = helper.make_function("local", "Scale", ["a"], ["b"], body, opsets[:1])
    model = helper.make_model(
        graph, opset_imports=opsets, functions=[function], ir_version=8
    )
    helper.set_model_props(model, {"licence": "Apache-2.0"})
    return model


def write_all(folder: Path) -> None:
    onnx.save(all_types(), folder / "all_types.onnx")
    onnx.save(everywhere(), folder / "everywhere.onnx")
    onnx.save(everywhere(lenient=True), folder / "lenient.onnx")
    # onnx appends to a data file that exists.
    (folder / "external.bin").unlink(missing_ok=True)
    onnx.save(
        everywhere(),
        folder / "external.onnx",
        save_as_external_data=True,
        location="external.bin",
        size_threshold=0,
        convert_attribute=True,
    )
    sequence = numpy_helper.from_list(
        [np.array([1, 2], np.float32), np.array([3], np.float32)], "items"
    )
    (folder / "sequence.pb").write_bytes(sequence.SerializeToString())
    pairs = everywhere().graph.sparse_initializer[1]
    (folder / "sparse.pb").write_bytes(pairs.SerializeToString())


if __name__ == "__main__":
    write_all(Path(sys.argv[1]))
