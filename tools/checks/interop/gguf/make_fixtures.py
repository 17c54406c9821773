"""Rewrites serde/gguf/testdata with the `gguf` package, 0.19 or later.

blocks.safetensors has what that package decodes blocks.gguf to.
"""

from pathlib import Path

import gguf
import numpy as np
import safetensors.numpy
from gguf import GGMLQuantizationType as Type
from gguf import GGUFValueType as Value

FOLDER = Path(__file__).resolve().parents[4] / "serde/gguf/testdata"
QUANTIZED = ["Q8_0", "Q5_0", "Q5_1", "Q4_0", "Q4_1"]
DECODED = [*QUANTIZED, "Q2_K", "Q3_K", "Q4_K", "Q5_K", "Q6_K", "IQ4_NL", "MXFP4"]
PLAIN = ["F32", "F16", "BF16", "F64", "I8", "I16", "I32", "I64"]


def finish(writer: gguf.GGUFWriter) -> None:
    """Writes all that was added."""
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_tensors_to_file()
    writer.close()


def random_blocks(
    random: np.random.Generator, kind: Type, rows: int, blocks: int
) -> np.ndarray:
    """Any bytes, so that every bit of the layout matters."""
    size = gguf.GGML_QUANT_SIZES[kind][1]
    return random.integers(0, 256, (rows, blocks * size), np.uint8)


def write_blocks(random: np.random.Generator) -> None:
    """Every type that strida decodes. NaNs are left out, as their bits may vary."""
    writer = gguf.GGUFWriter(FOLDER / "blocks.gguf", "test")
    decoded: dict[str, np.ndarray] = {}
    for name in DECODED:
        while name not in decoded or np.isnan(decoded[name]).any():
            data = random_blocks(random, Type[name], 2, 2)
            if name == "MXFP4":  # Its subnormal scales, and one that overflows.
                data[:, ::17] = [[0, 1], [127, 255]]
            decoded[name] = gguf.dequantize(data, Type[name])
        writer.add_tensor(name, data, raw_dtype=Type[name])
    finish(writer)
    safetensors.numpy.save_file(decoded, FOLDER / "blocks.safetensors")


def write_opaque(random: np.random.Generator) -> None:
    """Every other type of blocks."""
    writer = gguf.GGUFWriter(FOLDER / "opaque.gguf", "test")
    for kind in Type:
        if kind.name not in DECODED + PLAIN:
            data = random_blocks(random, kind, 2, 1)
            writer.add_tensor(f"{kind.name} {data.size}", data, raw_dtype=kind)
    finish(writer)


def write_plain() -> None:
    """The numbers -1 to 4 in each dtype, and shapes of every rank."""
    writer = gguf.GGUFWriter(FOLDER / "plain.gguf", "test")
    numbers = np.arange(-1, 5, dtype=np.float32).reshape(2, 3)
    for dtype in ("f2", "f4", "f8", "i1", "i2", "i4", "i8"):
        writer.add_tensor(dtype, numbers.astype(dtype))
    writer.add_tensor("bf16", gguf.quantize(numbers, Type.BF16), raw_dtype=Type.BF16)
    writer.add_tensor("scalar", np.array(7, np.float32))
    writer.add_tensor("empty", np.zeros((0, 3), np.float32))
    writer.add_tensor("four axes", numbers.reshape(1, 2, 1, 3))
    finish(writer)


def write_metadata() -> None:
    """Every type of value, and an alignment other than the default."""
    writer = gguf.GGUFWriter(FOLDER / "metadata.gguf", "test")
    writer.add_custom_alignment(64)
    for key, value, kind in (
        ("u8", 255, Value.UINT8),
        ("i8", -128, Value.INT8),
        ("u16", 65535, Value.UINT16),
        ("i16", -2, Value.INT16),
        ("u32", 2**32 - 1, Value.UINT32),
        ("i32", -3, Value.INT32),
        ("u64", 2**64 - 1, Value.UINT64),
        ("i64", -(2**63), Value.INT64),
        ("f32", 1e-5, Value.FLOAT32),
        ("f64", 2.0, Value.FLOAT64),
        ("bool", True, Value.BOOL),
        ("text", 'é "\x1b[2J\n', Value.STRING),
    ):
        writer.add_key_value(key, value, kind)
    writer.add_array("tokens", ["a", "", '"é"'])
    writer.add_array("not UTF-8", [b"\xff"])
    writer.add_array("scores", [0.5, float("nan"), float("-inf")])
    writer.add_array("ids", [1, -2])
    writer.add_array("flags", [True, False])
    writer.add_array("nested", [[1, 2], ["x"], [[True]]])
    writer.add_tensor("a", np.ones(3, np.float32))
    writer.add_tensor("b", np.ones(3, np.float32))
    finish(writer)


def write_split() -> None:
    """One model in three files, and in one."""
    for name, most in (("split", 2), ("unsplit", 0)):
        writer = gguf.GGUFWriter(
            FOLDER / f"{name}.gguf", "test", split_max_tensors=most
        )
        for i in range(5):
            data = gguf.quantize(np.full(32, i, np.float32), Type.Q8_0)
            writer.add_tensor(f"t{i}", data, raw_dtype=Type.Q8_0)
        finish(writer)


def write_models(random: np.random.Generator) -> None:
    """A model of floats, and of each type that `convert --quantize` writes."""
    weights = random.standard_normal((4, 64), np.float32)
    weights[0, :32] = 0
    weights[1, :32] = np.append(np.arange(-15, 16) + 0.5, 127)  # Ties in Q8_0.
    weights[2, :32] = np.arange(-16, 16) / 2  # Ties in Q4_0.
    weights[3, :32] = np.resize([3, -3, 1], 32)  # Extremes of both signs.
    for name in ["F32", *QUANTIZED]:
        writer = gguf.GGUFWriter(FOLDER / f"model_{name}.gguf", "test")
        if name != "F32":
            writer.add_quantization_version(gguf.GGML_QUANT_VERSION)
            writer.add_file_type(gguf.LlamaFileType[f"MOSTLY_{name}"])
        data = gguf.quantize(weights, Type[name])
        writer.add_tensor("blk.0.ffn_up.weight", data, raw_dtype=Type[name])
        writer.add_tensor("blk.0.ffn_norm.weight", np.ones(32, np.float32))
        writer.add_tensor("position_embd.weight", np.ones((2, 32), np.float32))
        writer.add_tensor("odd.weight", np.ones((2, 3), np.float32))
        finish(writer)


def main() -> None:
    """Writes the fixtures."""
    random = np.random.default_rng(0)
    with np.errstate(all="ignore"):
        write_blocks(random)
    write_opaque(random)
    write_plain()
    write_metadata()
    write_split()
    write_models(random)


if __name__ == "__main__":
    main()
