"""Graphs with quantized weights and activations, which loading rewrites.

Scales are powers of 2 wherever a result is rounded to integers. Every sum is then
exact in f32, and onnxruntime's plain operators must give the very same bytes.
"""

import itertools
from collections.abc import Iterator
from typing import Any

import numpy as np
from case_table import Case

import onnx
from onnx import TensorProto, helper, numpy_helper

RANGES = {
    "INT8": (-128, 128), "UINT8": (0, 256), "INT4": (-8, 8), "UINT4": (0, 16),
}  # fmt: skip


class Builder:
    """A graph that grows by calls, each of which gives the name of a value."""

    def __init__(self, rng: np.random.Generator) -> None:
        self.rng = rng
        self.nodes: list[onnx.NodeProto] = []
        self.weights: list[TensorProto] = []
        self.feeds: dict[str, np.ndarray] = {}

    def pick(self, *choices: Any) -> Any:
        return choices[self.rng.integers(len(choices))]

    def codes(self, kind: str, *shape: int) -> np.ndarray:
        dtype = helper.tensor_dtype_to_np_dtype(getattr(TensorProto, kind))
        return np.asarray(self.rng.integers(*RANGES[kind], shape)).astype(dtype)

    def scales(self, *shape: int) -> np.ndarray:
        return np.asarray(2.0 ** self.rng.integers(-8, -5, shape), np.float32)

    def floats(self, *shape: int) -> np.ndarray:
        return np.asarray(self.rng.integers(-40, 41, shape) / 16, np.float32)

    def input(self, value: np.ndarray) -> str:
        name = f"x{len(self.feeds)}"
        self.feeds[name] = value
        return name

    def node(self, operator: str, *inputs: Any, **attributes: Any) -> str:
        """An array among the inputs becomes a weight, and None is left out."""
        names = []
        for value in inputs:
            if value is None or isinstance(value, str):
                names.append(value or "")
            else:
                names.append(f"w{len(self.weights)}")
                self.weights.append(numpy_helper.from_array(value, names[-1]))
        while not names[-1]:
            names.pop()
        domain, _, operator = operator.rpartition(".")
        name = f"v{len(self.nodes)}"
        self.nodes.append(
            helper.make_node(operator, names, [name], domain=domain, **attributes)
        )
        return name

    def weight(self, kind: str, shape: list[int], axis: int | None, block: int) -> str:
        """Behind DequantizeLinear: per tensor, along `axis`, or in blocks along it."""
        extents = [] if axis is None else [shape[axis]]
        if axis is not None and block:
            extents = shape.copy()
            extents[axis] = -(-shape[axis] // block)
        zeros = self.codes(kind, *extents)
        return self.node(
            "DequantizeLinear",
            self.codes(kind, *shape),
            self.scales(*extents),
            self.pick(None, zeros, np.zeros_like(zeros)),
            axis=axis,
            block_size=block,
        )

    def affine(self, scale: float) -> tuple[np.ndarray, np.ndarray]:
        return np.array(scale, np.float32), self.codes(self.pick("INT8", "UINT8"))

    def rounded(self, x: str, affine: tuple[np.ndarray, np.ndarray]) -> str:
        codes = self.node("QuantizeLinear", x, *affine)
        return self.node("DequantizeLinear", codes, *affine)

    def case(self, *outputs: str) -> Case:
        declared = [
            helper.make_tensor_value_info(
                name, helper.np_dtype_to_tensor_dtype(x.dtype), x.shape
            )
            for name, x in self.feeds.items()
        ]
        unknown = [helper.make_empty_tensor_value_info(name) for name in outputs]
        graph = helper.make_graph(self.nodes, "g", declared, unknown, self.weights)
        opsets = [helper.make_opsetid("", 21), helper.make_opsetid("com.microsoft", 1)]
        return Case(
            helper.make_model(graph, opset_imports=opsets, ir_version=10), [self.feeds]
        )


def matrix_uses(b: Builder, kind: str, axis: int | None, block: int) -> Case:
    """One weight, in each way that it can be used, by floats or by bytes."""
    w = b.weight(kind, [35, 70], axis, block)
    t = b.node("Transpose", w, perm=b.pick(None, [1, 0]))
    x, y = b.input(b.floats(3, 35)), b.input(b.floats(2, 70))
    if b.pick(False, True):
        x, y = (b.rounded(v, b.affine(1 / 8)) for v in (x, y))
    picks = b.input(b.rng.integers(-35, 35, b.pick((), (4,), (2, 3))))
    return b.case(
        b.node("MatMul", x, w),
        b.node("MatMul", y, t),
        b.node("Gemm", y, w, b.floats(35), transB=1, alpha=0.5, beta=2.0),
        b.node("Gemm", b.node("Transpose", x), t, transA=1, transB=1),
        b.node("Gather", w, picks),
        b.node("Gather", b.pick(w, t), picks, axis=b.pick(1, -1)),
        b.node("MatMul", w, b.node("Transpose", y)),
        *b.pick([], [t]),
    )


def convolution(b: Builder, kind: str, axis: int | None, block: int) -> Case:
    groups = b.pick(1, 3)
    x = b.input(b.floats(2, 5 * groups, 6, 5))
    if b.pick(False, True):
        x = b.rounded(x, b.affine(1 / 8))
    if b.pick(False, True):
        w = b.weight(kind, [9, 5, 3, 3], axis, block)
    else:
        w = b.node("Transpose", b.weight(kind, [3, 3, 5, 9], axis and 3, block))
    bias = b.pick(None, b.floats(9))
    return b.case(b.node("Conv", x, w, bias, group=groups, pads=[1, 0, 2, 1]))


def network(b: Builder) -> Case:
    """A residual network in QDQ, whose poolings may or may not keep their scale."""

    def layer(x: str, channels: int) -> str:
        w = b.weight("INT8", [8, channels, 3, 3], b.pick(None, 0), 0)
        codes = b.rng.integers(-999, 999, 8, np.int32)
        bias = b.node("DequantizeLinear", codes, b.scales())
        return b.node("Conv", x, w, bias, pads=[1, 1, 1, 1])

    same = b.affine(1 / 4)
    x = b.rounded(b.input(b.floats(2, 3, 9, 9)), b.affine(1 / 16))
    x = b.rounded(b.node("Relu", layer(x, 3)), same)
    pooled = b.node("MaxPool", x, kernel_shape=[3, 3], strides=[2, 2], pads=[1] * 4)
    x = b.rounded(pooled, b.pick(same, same, b.affine(1 / 2)))
    y = b.rounded(layer(x, 8), b.affine(1))
    same = b.affine(2)
    x = b.rounded(b.node("Add", x, y), same)
    x = b.rounded(b.node("Reshape", x, np.array([2, 8, 25])), same)
    t = b.rounded(b.node("Transpose", x, perm=[0, 2, 1]), b.pick(same, b.affine(2)))
    square = b.node("QuantizeLinear", b.node("MatMul", x, t), *b.affine(2048))
    return b.case(square, b.node("QuantizeLinear", x, *same), *b.pick([], [pooled]))


def dynamic(b: Builder) -> Case:
    """What quantize_dynamic makes of a linear layer."""
    quantized = b.node("DynamicQuantizeLinear", b.input(b.floats(2, 3, 40) + 0.013))
    b.nodes[-1].output.extend(["scale", "zero"])
    kind, extents = b.pick("INT8", "UINT8"), b.pick([], [20])
    # In 7 bits, since onnxruntime's sums saturate on a CPU without VNNI.
    w, zero = b.codes(kind, 40, 20) // 2, b.codes(kind, *extents) // 2
    sums = b.node("MatMulInteger", quantized, w, "zero", zero)
    factors = [
        b.node("Cast", sums, to=TensorProto.FLOAT),
        b.node("Mul", "scale", b.scales(*extents)),
    ]
    y = b.node("Mul", *factors[:: b.pick(1, -1)])
    return b.case(b.node("Add", y, b.floats(20)), *b.pick([], [sums]))


def n_bits(b: Builder, bits: int, block: int, zeros: str) -> Case:
    n, k = b.pick(1, 19, 32), b.pick(16, 70, 128)
    count = -(-k // block)
    # Rounding these to int8 changes nothing, in blocks of any size.
    a = b.rng.integers(-127, 128, (*b.pick([], [1], [2, 3]), k)).astype(np.float32)
    a[..., ::16] = 127
    parameters: list[Any] = [
        b.codes("UINT8", n, count, block * bits // 8),
        b.scales(*b.pick([n, count], [n * count])),
        {
            "packed": b.codes("UINT8", n, -(-count * bits // 8)),
            "float": b.floats(n, count) + 7,
        }.get(zeros),
        b.rng.permutation(k).astype(np.int32) // block if zeros == "g_idx" else None,
    ]
    if b.pick(False, False, True):
        parameters[0] = b.input(parameters[0])
    return b.case(
        b.node(
            "com.microsoft.MatMulNBits",
            b.input(a / 128),
            *parameters,
            b.pick(None, b.floats(n)),
            K=k,
            N=n,
            bits=bits,
            block_size=block,
            accuracy_level=b.pick(None, 1, 4),
        )
    )


def table(b: Builder, kind: str, bits: int, shape: list[int]) -> Case:
    """Data of u8 has its codes packed along the last axis, and so its zero points."""
    in_bytes = kind == "UINT8"
    packed = 8 // bits if in_bytes else 1
    along = 0 if in_bytes else b.pick(0, 0, 1, -1)
    axis = -1 if in_bytes else b.pick(0, 1, -1)
    block = b.pick(16, 32)
    extents = shape.copy()
    extents[axis] = -(-shape[axis] * packed // block)
    zeros = b.codes(kind, *extents[:-1], -(-extents[-1] // packed))
    # onnxruntime 1.26 misreads rows that end within a byte. Later ones do not.
    has_zeros = b.pick(False, True) and extents[-1] % packed == 0
    picks = b.rng.integers(-3, 3, b.pick((), (4,), (2, 3)), b.pick("i4", "i8"))
    return b.case(
        b.node(
            "com.microsoft.GatherBlockQuantized",
            b.codes(kind, *shape),
            b.input(np.asarray(picks)),
            b.scales(*extents).astype(b.pick("f4", "f2")),
            zeros if has_zeros else None,
            bits=bits,
            block_size=block,
            gather_axis=along,
            quantize_axis=axis,
        )
    )


def quantized_cases(rng: np.random.Generator) -> Iterator[Case]:
    layouts = [(None, 0), (0, 0), (1, 0), (0, 16), (1, 32), (1, 3)]
    for kind, (axis, block) in itertools.product(RANGES, layouts):
        yield matrix_uses(Builder(rng), kind, axis, block)
        yield convolution(Builder(rng), kind, axis, block)
    for _ in range(8):
        yield network(Builder(rng))
        yield dynamic(Builder(rng))
    for block, bits in itertools.product((16, 32, 128), (2, 4, 8)):
        # onnxruntime has the last two only for 4 bits.
        for zeros in ["none", "packed", "float", "g_idx"][: 4 if bits == 4 else 2]:
            yield n_bits(Builder(rng), bits, block, zeros)
    for (kind, bits), shape in itertools.product(
        [("UINT8", 4), ("UINT8", 8), ("INT4", 4), ("UINT4", 4)],
        [[37, 64], [20, 40], [3, 18, 32]] * 2,
    ):
        yield table(Builder(rng), kind, bits, shape)
