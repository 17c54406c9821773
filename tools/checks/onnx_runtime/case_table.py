"""The notation of operator_cases.py, and how a row of it becomes a model.

A row gives inputs by position, and by name whatever is an attribute in one opset
and an input in another. The operator's schema decides which, and drops a name
that the opset lacks.
"""

import dataclasses
from collections.abc import Sequence
from types import SimpleNamespace
from typing import Any

import numpy as np

import onnx
from onnx import helper, numpy_helper

FIRST_OPSET, LAST_OPSET = 7, 28
DTYPES = {
    "float": "f4", "double": "f8", "float16": "f2", "int32": "i4", "int64": "i8",
    "int8": "i1", "uint8": "u1", "bool": "?",
}  # fmt: skip

Feeds = dict[str, Any]


@dataclasses.dataclass
class Case:
    """A model, the inputs of each run of one session, and who knows the answer."""

    model: onnx.ModelProto
    runs: list[Feeds]
    by_reference: bool = False  # Otherwise by onnxruntime.


class One:
    """Any one of the choices. None leaves an input or an attribute out."""

    def __init__(self, *choices: Any) -> None:
        self.choices = choices


class X:
    """A tensor that is new in each run, of the case's dtype unless it has its own.

    Its elements lie in [low, high]. Floats are by default multiples of 1/4, so that
    ties occur.
    """

    def __init__(
        self, *shape: int, low: int = -3, high: int = 3, dtype: str | None = None
    ) -> None:
        self.shape, self.low, self.high, self.dtype = shape, low, high, dtype

    def draw(self, rng: np.random.Generator, case_dtype: str, parts: int = 4) -> Any:
        dtype = np.dtype(self.dtype or case_dtype)
        parts = parts if dtype.kind == "f" else 1
        low = max(self.low, 0) if dtype.kind in "ub" else self.low
        high = 1 if dtype.kind == "b" else self.high
        values = rng.integers(low * parts, high * parts + 1, self.shape)
        return np.asarray(values / parts).astype(dtype)


def choose(rng: np.random.Generator, value: Any) -> Any:
    while isinstance(value, One):
        value = value.choices[rng.integers(len(value.choices))]
    return value


def as_input(value: Any) -> Any:
    """Python's integers become i64, and its floats f32."""
    if value is None or isinstance(value, X | np.ndarray | np.generic):
        return value
    array = np.asarray(value)
    if array.size == 0:
        return array.astype("i8")
    return array.astype("f4") if array.dtype.kind == "f" else array


class Row:
    """Operators, and the arguments to draw their cases from."""

    domain = ""
    narrows = True  # Whether it also runs in f16 and bf16, where its types allow.

    def __init__(
        self,
        operators: str,
        *inputs: Any,
        outputs: int | tuple[int, ...] | One = 1,  # A count, or which.
        opsets: Sequence[int] = range(FIRST_OPSET, LAST_OPSET + 1),
        dtypes: str = " ".join(DTYPES.values()),
        by_reference: bool = False,
        constant_share: float = 0.6,  # Of the inputs after the first.
        **named: Any,
    ) -> None:
        self.operators, self.inputs, self.named = operators.split(), inputs, named
        self.outputs, self.opsets, self.dtypes = outputs, opsets, dtypes.split()
        self.by_reference, self.constant_share = by_reference, constant_share
        # A row with more to choose gets more cases.
        self.weight = sum(isinstance(v, One) for v in [*inputs, *named.values()])

    def versions(self, operator: str) -> list[int]:
        """The first of the row's opsets for each version of the operator."""
        firsts: dict[int, int] = {}
        for opset in self.opsets:
            if onnx.defs.has(operator, opset):
                schema = onnx.defs.get_schema(operator, opset)
                if not schema.deprecated or operator == "GroupNormalization":
                    firsts.setdefault(schema.since_version, opset)
        return list(firsts.values())

    def schema(self, operator: str, opset: int) -> Any:
        return onnx.defs.get_schema(operator, opset)

    def draw_dtype(self, rng: np.random.Generator, schema: Any) -> str:
        allowed = [
            dtype
            for name, dtype in DTYPES.items()
            if dtype in self.dtypes and f"tensor({name})" in schema.inputs[0].types
        ] or ["f4"]
        return str(choose(rng, One(allowed[0], One(*allowed))))

    def draw(
        self, rng: np.random.Generator, operator: str, opset: int, fine: bool = False
    ) -> Case:
        """With `fine`, floats are f32 and use more bits than an f16 has."""
        schema = self.schema(operator, opset)
        dtype = self.draw_dtype(rng, schema)
        if fine and np.dtype(dtype).kind == "f":
            dtype = "f4"
        parts = 4096 if fine else 4
        formal = [parameter.name for parameter in schema.inputs]
        inputs = {i: choose(rng, value) for i, value in enumerate(self.inputs)}
        attributes = {}
        for name, choices in self.named.items():
            if name in schema.attributes:
                attributes[name] = choose(rng, choices)
            elif name in formal:
                inputs[formal.index(name)] = choose(rng, choices)
        given = {f"x{i}": as_input(v) for i, v in inputs.items() if v is not None}
        names = [f"x{i}" if f"x{i}" in given else "" for i in range(max(inputs) + 1)]
        while not names[-1]:
            names.pop()
        wanted = choose(rng, self.outputs)
        if isinstance(wanted, int):
            wanted = range(min(wanted, schema.max_output))
        results = [f"y{i}" if i in wanted else "" for i in range(max(wanted) + 1)]
        node = helper.make_node(
            operator, names, results, domain=self.domain or None, **attributes
        )

        runs = [
            {
                name: value.draw(rng, dtype, parts) if isinstance(value, X) else value
                for name, value in given.items()
            }
            for _ in range(2)
        ]
        # Constants are folded or planned with, and other inputs read in each run.
        weights = []
        for name in given:
            if rng.random() < (0.15 if name == "x0" else self.constant_share):
                weights.append(numpy_helper.from_array(np.asarray(runs[0][name]), name))
                for run in runs:
                    del run[name]
        runs = [{name: np.asarray(x) for name, x in run.items()} for run in runs]
        declared = [
            helper.make_tensor_value_info(
                name, helper.np_dtype_to_tensor_dtype(x.dtype), x.shape
            )
            for name, x in runs[0].items()
        ]
        unknown = [
            helper.make_empty_tensor_value_info(name) for name in results if name
        ]
        model = helper.make_model(
            helper.make_graph([node], operator, declared, unknown, weights),
            opset_imports=[helper.make_opsetid("", opset)]
            + [helper.make_opsetid(self.domain, 1)] * bool(self.domain),
            ir_version=10,
        )
        return Case(model, runs, self.by_reference)


class OwnRow(Row):
    """Of operators that only onnxruntime defines. Every name is an attribute."""

    def __init__(
        self,
        operators: str,
        *inputs: Any,
        domain: str = "com.microsoft",
        dtypes: str = "f4",
        narrows: bool = True,
        **named: Any,
    ) -> None:
        super().__init__(operators, *inputs, dtypes=dtypes, **named)
        self.domain, self.narrows = domain, narrows and dtypes == "f4"

    def versions(self, operator: str) -> list[int]:
        return [14]

    def schema(self, operator: str, opset: int) -> Any:
        first = SimpleNamespace(name="", types=[f"tensor({name})" for name in DTYPES])
        return SimpleNamespace(inputs=[first], attributes=self.named, max_output=4)
