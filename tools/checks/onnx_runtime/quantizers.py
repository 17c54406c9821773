"""Quantizes and optimizes float models with onnxruntime's tools, for zoo.py."""

import pathlib
import tempfile

import numpy as np
from onnxruntime import quantization

import onnx


def dynamic_int8(source: pathlib.Path, path: pathlib.Path) -> None:
    quantization.quantize_dynamic(source, path)


def half(source: pathlib.Path, path: pathlib.Path) -> None:
    from onnxruntime.transformers.float16 import convert_float_to_float16

    onnx.save(convert_float_to_float16(onnx.load(source), keep_io_types=True), path)


def optimized_minilm(source: pathlib.Path, path: pathlib.Path) -> None:
    from onnxruntime.transformers.optimizer import optimize_model

    optimize_model(str(source), "bert", 12, 384, opt_level=0).save_model_to_file(
        str(path)
    )


def static_int8(
    source: pathlib.Path, path: pathlib.Path, example: dict[str, np.ndarray]
) -> None:
    """An image model in QDQ, as onnxruntime runs it fastest: u8 by i8 weights."""
    feeds = [example]

    class Reader(quantization.CalibrationDataReader):
        def get_next(self) -> dict[str, np.ndarray] | None:
            return feeds.pop() if feeds else None

    with tempfile.TemporaryDirectory() as scratch:
        prepared = pathlib.Path(scratch, "prepared.onnx")
        quantization.quant_pre_process(source, prepared, skip_symbolic_shape=True)
        quantization.quantize_static(
            prepared,
            path,
            Reader(),
            per_channel=True,
            activation_type=quantization.QuantType.QUInt8,
        )


def four_bits(source: pathlib.Path, path: pathlib.Path) -> None:
    """MatMulNBits, which may round its activations to int8."""
    from onnxruntime.quantization.matmul_nbits_quantizer import MatMulNBitsQuantizer

    quantizer = MatMulNBitsQuantizer(onnx.load(source), block_size=32, accuracy_level=4)
    quantizer.process()
    onnx.save(quantizer.model.model, path)


def weights_only(source: pathlib.Path, path: pathlib.Path, bits: int) -> None:
    """Each matrix behind DequantizeLinear: int8 by channel, or int4 in blocks of 32."""
    model = onnx.version_converter.convert_version(onnx.load(source), 21)
    graph = model.graph
    tables = {node.input[0] for node in graph.node if node.op_type == "Gather"}
    code = onnx.TensorProto.INT8 if bits == 8 else onnx.TensorProto.INT4
    for weight in [w for w in graph.initializer if len(w.dims) == 2]:
        name, values = weight.name, onnx.numpy_helper.to_array(weight)
        along = 1 if name in tables else 0
        block = values.shape[along] if bits == 8 else 32
        starts = np.arange(0, values.shape[along], block)
        peaks = np.maximum.reduceat(np.abs(values), starts, along)
        scales = np.maximum(peaks, 1e-9) / (2 ** (bits - 1) - 1)
        codes = np.rint(values / np.repeat(scales, block, along))
        codes = codes.astype(onnx.helper.tensor_dtype_to_np_dtype(code))
        weight.CopyFrom(onnx.numpy_helper.from_array(codes, f"{name}/codes"))
        scales = scales.ravel() if bits == 8 else scales
        graph.initializer.append(onnx.numpy_helper.from_array(scales, f"{name}/scales"))
        node = onnx.helper.make_node(
            "DequantizeLinear",
            [f"{name}/codes", f"{name}/scales"],
            [name],
            axis=1 - along if bits == 8 else along,
            block_size=0 if bits == 8 else block,
        )
        graph.node.insert(0, node)
    model.ir_version = 10
    onnx.save(model, path)
