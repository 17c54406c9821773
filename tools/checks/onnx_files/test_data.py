"""Checks strida on all the test data in the onnx package.

Usage: test_data.py DUMP    (//tools/checks/onnx_files:dump)
"""

import subprocess
import sys
import tempfile
from collections import Counter
from collections.abc import Iterator
from pathlib import Path

from fixtures import in_memory
from peers import weights

import onnx
from onnx import numpy_helper

DATA = Path(onnx.__file__).parent / "backend/test/data"
# NumPy's names become strida's by these replacements.
SPELLING = [
    ("bfloat", "bf"),
    ("float", "f"),
    ("uint", "u"),
    ("int", "i"),
    ("complex", "c"),
    ("object", "string"),
    ("_", ""),
    ("e8m0fnu", "e8m0"),
    ("e2m1fn", "e2m1"),
]


def describe(tensor: onnx.TensorProto) -> str:
    """What DUMP must print after a tensor's name, by numpy_helper.to_array."""
    array = numpy_helper.to_array(tensor)
    dtype = array.dtype.name
    if tensor.data_type == onnx.TensorProto.STRING:
        dtype, data = "object", [text.encode() for text in array.flat]
    else:
        data = [in_memory(array)]
    for long, short in SPELLING:
        dtype = dtype.replace(long, short)
    shape = ",".join(map(str, array.shape))
    return " ".join([f"{dtype}[{shape}]", *(item.hex() for item in data)])


def kind_of(path: Path) -> str:
    """Which message a .pb file holds, which only its model can tell."""
    model = path.parent.parent / "model.onnx"
    if not model.exists():
        return "tensor_type"
    graph = onnx.load(model).graph
    role, _, index = path.stem.partition("_")
    defaults = {tensor.name for tensor in graph.initializer}
    inputs = [value for value in graph.input if value.name not in defaults]
    values = inputs if role == "input" else graph.output
    return str(values[int(index)].type.WhichOneof("value"))


def tensors_in(path: Path, kind: str) -> Iterator[onnx.TensorProto]:
    if kind == "tensor_type":
        yield onnx.load_tensor(path)
    elif kind == "sequence_type":
        yield from onnx.SequenceProto.FromString(path.read_bytes()).tensor_values
    else:
        optional = onnx.OptionalProto.FromString(path.read_bytes())
        if optional.HasField("tensor_value"):
            yield optional.tensor_value
        yield from optional.sequence_value.tensor_values


def check(path: Path, copy: Path, loaded: dict[str, str], counts: Counter[str]) -> None:
    if path.suffix == ".pb":
        kind = kind_of(path)
        assert list(loaded.values()) == [describe(t) for t in tensors_in(path, kind)]
        counts[f".pb files of {kind} equal to numpy_helper's"] += 1
        return
    model = onnx.load(path)
    assert onnx.load(copy) == model
    counts["models equal as messages after load and save"] += 1
    counts["models byte for byte the same"] += copy.read_bytes() == path.read_bytes()
    for name, tensor in weights(model.graph):
        assert loaded[name] == describe(tensor), name
        counts["weights of those models equal to numpy_helper's"] += 1


def main() -> None:
    paths = sorted([*DATA.rglob("*.pb"), *DATA.rglob("*.onnx")])
    assert len(paths) > 7000, f"{DATA} lacks the test data"
    counts: Counter[str] = Counter()
    with tempfile.TemporaryDirectory() as folder:
        dump = subprocess.run(
            [sys.argv[1], folder],
            input="".join(f"{path}\n" for path in paths),
            stdout=subprocess.PIPE,
            text=True,
            check=True,
        )
        lines = iter(dump.stdout.splitlines())
        for i, path in enumerate(paths):
            rows = [next(lines).split(" ", 1) for _ in range(int(next(lines)))]
            loaded = {bytes.fromhex(name).decode(): rest for name, rest in rows}
            try:
                check(path, Path(folder, f"{i}.onnx"), loaded, counts)
            except AssertionError as error:
                error.add_note(f"in {path}")
                raise
    print(f"onnx {onnx.__version__}: all {len(paths)} files")
    for what, count in sorted(counts.items()):
        print(f"{count:6} {what}")


if __name__ == "__main__":
    main()
