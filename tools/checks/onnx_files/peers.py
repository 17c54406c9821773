"""What the checks in this folder share."""

import subprocess
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import onnxruntime

import onnx


def run(*command: str | Path) -> str:
    """Runs a command that must succeed, and returns its standard output."""
    return subprocess.run(command, check=True, stdout=subprocess.PIPE, text=True).stdout


def infer(model: Path, inputs: dict[str, Any]) -> list[Any]:
    """The outputs that onnxruntime gives for a model that the checker accepts."""
    onnx.checker.check_model(model)
    options = onnxruntime.SessionOptions()
    options.log_severity_level = 3
    return list(onnxruntime.InferenceSession(model, options).run(None, inputs))


def weights(graph: onnx.GraphProto) -> Iterator[tuple[str, onnx.TensorProto]]:
    """A graph's own initializers and tensors in Constant nodes."""
    for tensor in graph.initializer:
        yield tensor.name, tensor
    for node in graph.node:
        if node.op_type == "Constant" and node.attribute[0].name == "value":
            yield node.output[0], node.attribute[0].t
