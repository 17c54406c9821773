"""Checks strida against the `gguf` package and llama.cpp.

Usage: check.py STRIDA [MODEL.gguf]

Random blocks of each type must decode to the package's bits, and random floats must
quantize to its bytes. MODEL, a language model of floats, must be copied byte for
byte, and llama-cpp-python must run it once strida has quantized or cast it.
"""

import filecmp
import subprocess
import sys
import tempfile
from pathlib import Path

import gguf
import numpy as np
import safetensors.numpy
from gguf import GGMLQuantizationType as Type
from make_fixtures import DECODED, QUANTIZED, finish, random_blocks

TEXT = (
    b"The capital of France is Paris. It lies on the river Seine, in the north of the"
    b" country, and is known for its museums, its food and the Eiffel Tower."
)


def convert(*arguments: str | Path) -> None:
    """Runs `strida convert`."""
    subprocess.run([sys.argv[1], "convert", *arguments], check=True)


def check_decoding(folder: Path, random: np.random.Generator) -> None:
    """Compares bits, but for those of NaNs."""
    blocks = {name: random_blocks(random, Type[name], 300, 9) for name in DECODED}
    writer = gguf.GGUFWriter(folder / "in.gguf", "test")
    for name, data in blocks.items():
        writer.add_tensor(name, data, raw_dtype=Type[name])
    finish(writer)
    convert(folder / "in.gguf", folder / "out.safetensors", "--dtype", "f32")
    decoded = safetensors.numpy.load_file(folder / "out.safetensors")
    for name, data in blocks.items():
        ours, theirs = decoded[name], gguf.dequantize(data, Type[name])
        same = ours.view(np.uint32) == theirs.view(np.uint32)
        assert (same | np.isnan(ours) & np.isnan(theirs)).all(), name
        print(f"{name}: {ours.size} values decode alike")


def check_quantizing(folder: Path, random: np.random.Generator) -> None:
    """Rows of many magnitudes, of which half are whole numbers and so have ties."""
    floats = random.standard_normal((4000, 320)) * 10 ** random.uniform(
        -9, 3, (4000, 1)
    )
    floats[::2] = random.integers(-127, 128, (2000, 320)) >> random.integers(
        0, 8, (2000, 1)
    )
    floats = floats.astype(np.float32)
    np.save(folder / "x.npy", floats)
    for name in QUANTIZED:
        convert(folder / "x.npy", folder / "x.gguf", "--quantize", name)
        ours = gguf.GGUFReader(folder / "x.gguf").tensors[0].data
        assert np.array_equal(ours, gguf.quantize(floats, Type[name])), name
        print(f"{name}: {floats.size} values quantize alike")


def perplexity(model: Path) -> float:
    """Of TEXT, by llama.cpp."""
    import llama_cpp

    llama = llama_cpp.Llama(
        str(model),
        n_ctx=64,
        logits_all=True,
        n_threads=1,
        n_threads_batch=1,
        verbose=False,
    )
    tokens = llama.tokenize(TEXT)
    llama.eval(tokens)
    scores = llama_cpp.Llama.logits_to_logprobs(llama.scores[: len(tokens) - 1])
    return float(np.exp(-scores[np.arange(len(tokens) - 1), tokens[1:]].mean()))


def check_model(folder: Path, model: Path) -> None:
    """The bound allows for 4 bits, and not for weights that are out of place."""
    out = folder / "model.gguf"
    convert(model, out)
    assert filecmp.cmp(model, out, shallow=False)
    original = perplexity(model)
    for option in ("--quantize=q8_0", "--quantize=q4_0", "--dtype=f16"):
        convert(model, out, option)
        changed = perplexity(out)
        print(f"{option}: perplexity {changed:.3f}, from {original:.3f}")
        assert changed < 2 * original


def main() -> None:
    """Runs the checks."""
    random = np.random.default_rng(1)
    with tempfile.TemporaryDirectory() as folder, np.errstate(all="ignore"):
        check_decoding(Path(folder), random)
        check_quantizing(Path(folder), random)
        for model in sys.argv[2:]:
            check_model(Path(folder), Path(model))


if __name__ == "__main__":
    main()
