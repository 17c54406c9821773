"""Times sessions whose shapes vary, that loop or that are quantized, beside onnxruntime's.

  sessions.py TIME_SESSION FOLDER [--only PATTERN] [--rounds N]

The arguments are those of models.py. The two sides must agree on the last run's
outputs. For a quantized model, strida must be about as near to the float model as
onnxruntime is.
"""

import argparse
import dataclasses
import pathlib
import re
import sys
from collections.abc import Callable, Iterable
from functools import partial

import numpy as np
import zoo
from models import largest_difference, mean_difference
from turns import in_turns, memory_of_python
from zoo import Feed, generation

import onnx


@dataclasses.dataclass
class Case:
    model: str
    feeds: Callable[[], list[Feed]]
    untimed: int = 1
    callers: int = 1
    # Of a quantized model. Where activations are rounded, a last bit can change a
    # code, so each side is held against this model's answer.
    float_model: str | None = None


def save(text: str, path: pathlib.Path, **weights: np.ndarray) -> None:
    model = onnx.parser.parse_model('<ir_version: 9, opset_import: ["": 18]>' + text)
    model.graph.initializer.extend(
        onnx.numpy_helper.from_array(array, name) for name, array in weights.items()
    )
    onnx.save(model, path)


def noise(*shape: int) -> np.ndarray:
    return zoo.noise(*shape) / 10


def loop(path: pathlib.Path) -> None:
    text = """g (int64 steps, float[512, 512] x) => (float[512, 512] y, float[n] s) {
      y, s = Loop(steps, , x) <body = b (int64 i, bool c, float[512, 512] v)
          => (bool c2, float[512, 512] v2, float m) {
        c2 = Identity(c) v2 = Softmax(v) m = ReduceMax<keepdims = 0>(v2) }> }"""
    save(text, path)


def lstm(size: int) -> Callable[[pathlib.Path], None]:
    text = f"""g (float[t, 1, {size}] x) => (float[t, 1, 1, {size}] y) {{
      y = LSTM<hidden_size = {size}>(x, w, r, b) }}"""
    matrix = noise(1, 4 * size, size)
    return lambda path: save(
        text, path, w=matrix, r=matrix[:, ::-1], b=noise(1, 8 * size)
    )


def layers(path: pathlib.Path) -> None:
    """Little but weights."""
    nodes = " ".join(f"x{i + 1} = MatMul(x{i}, w{i})" for i in range(32))
    text = f"g (float[n, 2048] x0) => (float[n, 2048] x32) {{ {nodes} }}"
    save(
        text, path, **{f"w{i}": np.roll(noise(2048, 2048), i) / 4.5 for i in range(32)}
    )


def of_lengths(lengths: Iterable[int], batch: int = 1) -> Callable[[], list[Feed]]:
    return lambda: [zoo.sentences(batch, int(length)) for length in lengths]


def looping(steps: int) -> list[Feed]:
    return [{"steps": np.array(steps), "x": noise(512, 512)}]


def series(size: int) -> list[Feed]:
    return [{"x": noise(20000, 1, size)}]


def pictures(batch: int, runs: int) -> list[Feed]:
    return [zoo.images(batch)] * runs


MAKERS = zoo.MAKERS | {
    "loop": loop,
    "layers": layers,
    "lstm-64": lstm(64),
    "lstm-256": lstm(256),
}
FEW = list(range(10, 55, 4))  # Their mean is 32.
MANY = np.random.default_rng(0).permutation([n for n in range(5, 206) if n != 105])
CASES = {
    "minilm, 32 tokens": Case("minilm", of_lengths([32] * 132), 12),
    "minilm, 12 lengths in turn": Case("minilm", of_lengths(FEW * 11), 12),
    "minilm, 105 tokens": Case("minilm", of_lengths([105] * 201)),
    "minilm, 200 new lengths": Case("minilm", of_lengths([105, *MANY])),
    "minilm, 200 lengths again": Case("minilm", of_lengths([*MANY] * 2), 200),
    "minilm, 6 threads at 8 lengths": Case(
        "minilm", of_lengths(range(100, 260, 20), batch=8), callers=6
    ),
    "loop, 100 steps": Case("loop", lambda: looping(100), 0),
    "loop, 1000 steps": Case("loop", lambda: looping(1000), 0),
    "lstm of 64, 20000 steps": Case("lstm-64", lambda: series(64), 0),
    "lstm of 256, 20000 steps": Case("lstm-256", lambda: series(256), 0),
}
CASES |= {
    f"quantized minilm, {batch} x {length}": Case(
        "minilm-int8", of_lengths([length] * runs, batch), 3, float_model="minilm"
    )
    for batch, length, runs in [(1, 16, 303), (1, 128, 103), (8, 128, 18)]
}
CASES |= {
    f"quantized resnet18, {batch}": Case(
        "resnet18-qdq", partial(pictures, batch, runs), 3, float_model="resnet18"
    )
    for batch, runs in [(1, 63), (8, 11)]
}
CASES |= {
    f"quantized layers-{form}": Case(
        f"layers-{form}", lambda: [{"x0": noise(1, 2048)}] * 21, float_model="layers"
    )
    for form in ("dq8", "dq4")
}
CASES |= {
    f"quantized smollm2-{form}, {work}": Case(
        f"smollm2-{form}", feeds, 2, float_model="smollm2/model"
    )
    for form in ("int8", "4bit", "dq8", "dq4")
    for work, feeds in [
        ("token", lambda: generation(32, 64)),
        ("prompt", lambda: generation(128, 128) * 6),
    ]
}


def compare(args: argparse.Namespace, name: str, case: Case) -> bool:
    model, feeds = zoo.fetched(args.folder, case.model, MAKERS), case.feeds()
    ours, theirs = in_turns(
        args.time_session, [model] * 2, feeds, case.untimed, case.callers, args.rounds
    )
    agrees = largest_difference(ours.outputs, theirs.outputs) <= 1e-3
    note = ""
    if case.float_model:
        exact = zoo.fetched(args.folder, case.float_model, MAKERS)
        expected = in_turns(args.time_session, [exact], feeds)[0].outputs
        errors = [mean_difference(side.outputs, expected) for side in (ours, theirs)]
        agrees = errors[0] <= 1.25 * errors[1]
        size = model.stat().st_size / 2**20
        note = " file of {:.0f} MiB, mean errors {:.3g} and {:.3g}".format(
            size, *errors
        )
    cells = (
        f"{a:8.1f} {b:8.1f}" for a, b in zip(ours.medians, theirs.medians, strict=True)
    )
    note += "" if agrees else " DIFFERS"
    print(f"{name:32}", *cells, note, sep=" |", flush=True)
    return agrees


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("time_session")
    parser.add_argument("folder", type=pathlib.Path)
    parser.add_argument("--only", default="", help="a pattern for the cases' names")
    parser.add_argument("--rounds", type=int, default=3)
    args = parser.parse_args()
    print(f"Python and NumPy take {memory_of_python():.0f} MiB of onnxruntime's memory")
    titles = (
        "a run, ms",
        "its CPU time, ms",
        "first answer, ms",
        "idle, MiB",
        "peak, MiB",
    )
    print(f"{'strida, then onnxruntime':32}", *(f"{t:>17}" for t in titles), sep=" |")
    chosen = [item for item in CASES.items() if re.search(args.only, item[0])]
    differing = [name for name, case in chosen if not compare(args, name, case)]
    return 1 if differing else 0


if __name__ == "__main__":
    sys.exit(main())
