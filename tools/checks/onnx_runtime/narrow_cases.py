"""A one-node case in f16 or bf16, whose answer is that of f32, rounded once."""

import copy
from typing import Any

import numpy as np
from case_table import Case

import onnx
from onnx import TensorProto, helper, numpy_helper

NARROW_TYPES = {"float16": TensorProto.FLOAT16, "bfloat16": TensorProto.BFLOAT16}


def narrowed(case: Case, type_name: str) -> Case | None:
    """`case` with that type for each f32 input that may have it; None if none may."""
    graph = case.model.graph
    node = graph.node[0]
    opset = case.model.opset_import[0].version

    def allows(i: int) -> bool:
        if not onnx.defs.has(node.op_type, opset, node.domain):
            return True
        formal = onnx.defs.get_schema(node.op_type, opset).inputs
        return f"tensor({type_name})" in formal[min(i, len(formal) - 1)].types

    floats = {x.name for x in graph.initializer if x.data_type == TensorProto.FLOAT}
    floats |= {name for name, x in case.runs[0].items() if x.dtype == np.float32}
    names = {name for i, name in enumerate(node.input) if name in floats and allows(i)}
    return retyped(case, names, NARROW_TYPES[type_name]) if names else None


def widened(case: Case) -> Case:
    """The same values in f32."""
    graph = case.model.graph
    types = {x.name: x.data_type for x in graph.initializer}
    types |= {x.name: x.type.tensor_type.elem_type for x in graph.input}
    names = {name for name, code in types.items() if code in NARROW_TYPES.values()}
    return retyped(case, names, TensorProto.FLOAT)


def retyped(case: Case, names: set[str], code: int) -> Case:
    dtype = helper.tensor_dtype_to_np_dtype(code)
    case = copy.deepcopy(case)
    for weight in case.model.graph.initializer:
        if weight.name in names:
            values = numpy_helper.to_array(weight).astype(dtype)
            weight.CopyFrom(numpy_helper.from_array(values, weight.name))
    for declared in case.model.graph.input:
        if declared.name in names:
            declared.type.tensor_type.elem_type = code
            for run in case.runs:
                run[declared.name] = run[declared.name].astype(dtype)
    return case


def rounded(case: Case, type_name: str, outputs: list[Any]) -> list[Any]:
    """The outputs of `widened(case)` in the types that `case` gives them."""
    results = []
    inferred = onnx.shape_inference.infer_shapes(case.model).graph.output
    for declared, output in zip(inferred, outputs, strict=True):
        own = helper.np_dtype_to_tensor_dtype(np.asarray(output).dtype)
        code = declared.type.tensor_type.elem_type or (
            NARROW_TYPES[type_name] if own == TensorProto.FLOAT else own
        )
        results.append(np.asarray(output).astype(helper.tensor_dtype_to_np_dtype(code)))
    return results
