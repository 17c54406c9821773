"""Times sessions whose shapes vary or that loop, beside onnxruntime's.

  sessions.py TIME_SESSION FOLDER [--only NAME] [--rounds N]

TIME_SESSION is the binary of time_session.cc. The models are kept in FOLDER, as by
models.py; exporting SmolLM2 needs the package optimum-onnx, and quantizing it onnx-ir.
The two sides take turns, each in a process of its own, and must agree on the
last run's first output. For a quantized model, strida must be about as near to the
float model as onnxruntime is.
"""

import argparse
import dataclasses
import pathlib
import re
import sys
import tempfile
from collections.abc import Callable, Iterable
from functools import partial

import models
import numpy as np
import quantizers
from models import Feed

import onnx

# As time_session.cc, for onnxruntime.
PEER = """
import concurrent.futures, os, sys, time
import numpy, onnxruntime
model, path, untimed, callers, output = sys.argv[1:]
options = onnxruntime.SessionOptions()
options.intra_op_num_threads = len(os.sched_getaffinity(0))
session = onnxruntime.InferenceSession(model, options)
names = [value.name for value in session.get_outputs()]
feeds = {}
for key, array in numpy.load(path).items():
    run, name = key.split("/", 1)
    feeds.setdefault(int(run), {})[name] = array
def run_all(_):
    past = {}
    for run, feed in feeds.items():
        if run == int(untimed):
            start = numpy.array([time.perf_counter(), time.process_time()])
        outputs = session.run(None, past | feed)
        past = {"past_key_values" + name[7:]: value
                for name, value in zip(names, outputs) if name.startswith("present")}
    taken = [time.perf_counter(), time.process_time()] - start
    return *(taken * 1e3 / (len(feeds) - int(untimed))), outputs[0]
with concurrent.futures.ThreadPoolExecutor(int(callers)) as pool:
    wall, cpu, last = list(pool.map(run_all, range(int(callers))))[0]
pages = int(open("/proc/self/statm").read().split()[1])
print(wall, "ms,", cpu, "ms of CPU,", pages * os.sysconf("SC_PAGE_SIZE") / 2**20, "MiB")
numpy.save(output, last)
"""


@dataclasses.dataclass
class Case:
    model: str
    feeds: Callable[[], list[Feed]]
    untimed: int = 1
    callers: int = 1
    # Of a quantized model. Where activations are rounded, a last bit can change a
    # code, so each side is held against this model's answer.
    float_model: str | None = None


def smollm(path: pathlib.Path) -> None:
    from optimum.exporters.onnx import main_export

    name = "HuggingFaceTB/SmolLM2-135M-Instruct"
    main_export(name, path.parent, task="text-generation-with-past")


def save(text: str, path: pathlib.Path, **weights: np.ndarray) -> None:
    model = onnx.parser.parse_model('<ir_version: 9, opset_import: ["": 18]>' + text)
    model.graph.initializer.extend(
        onnx.numpy_helper.from_array(array, name) for name, array in weights.items()
    )
    onnx.save(model, path)


def noise(*shape: int) -> np.ndarray:
    return np.random.default_rng(shape).standard_normal(shape, np.float32) / 10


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
    return lambda: [models.sentences(batch, int(length)) for length in lengths]


def looping(steps: int) -> list[Feed]:
    return [{"steps": np.array(steps), "x": noise(512, 512)}]


def series(size: int) -> list[Feed]:
    return [{"x": noise(20000, 1, size)}]


def pictures(batch: int, runs: int) -> list[Feed]:
    return [models.images(batch)] * runs


def generation(prompt: int, count: int) -> list[Feed]:
    feeds: list[Feed] = [
        {
            "input_ids": np.arange(start, end)[None] + 1000,
            "position_ids": np.arange(start, end)[None],
            "attention_mask": np.ones((1, end), np.int64),
        }
        for start, end in [(0, prompt)] + [(i, i + 1) for i in range(prompt, count)]
    ]
    for layer in range(30):
        for part in "key", "value":
            empty = np.zeros((1, 3, 0, 64), np.float32)
            feeds[0][f"past_key_values.{layer}.{part}"] = empty
    return feeds


MAKERS = {name: make for name, (make, _) in models.MODELS.items()} | {
    "smollm2/model": smollm,
    "minilm-quantized": models.minilm("model_quantized.onnx"),
    "loop": loop,
    "layers": layers,
    "lstm-64": lstm(64),
    "lstm-256": lstm(256),
}

# The model that each is made from, and how.
QUANTIZED: dict[str, tuple[str, Callable[[pathlib.Path, pathlib.Path], None]]] = {
    "smollm2-int8": ("smollm2/model", quantizers.dynamic_int8),
    "smollm2-4bit": ("smollm2/model", quantizers.four_bits),
    "smollm2-dq8": ("smollm2/model", partial(quantizers.weights_only, bits=8)),
    "smollm2-dq4": ("smollm2/model", partial(quantizers.weights_only, bits=4)),
    "layers-dq8": ("layers", partial(quantizers.weights_only, bits=8)),
    "layers-dq4": ("layers", partial(quantizers.weights_only, bits=4)),
    "resnet18_qdq": ("resnet18", quantizers.static_int8),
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
    "smollm2, a token after 32 to 96": Case(
        "smollm2/model", lambda: generation(32, 96), 2
    ),
    "distilgpt2, 64 tokens": Case("distilgpt2", lambda: [models.tokens(1, 64)] * 16),
    "resnet18": Case("resnet18", lambda: [models.images(1)] * 31),
    "loop, 100 steps": Case("loop", lambda: looping(100), 0),
    "loop, 1000 steps": Case("loop", lambda: looping(1000), 0),
    "lstm of 64, 20000 steps": Case("lstm-64", lambda: series(64), 0),
    "lstm of 256, 20000 steps": Case("lstm-256", lambda: series(256), 0),
}
CASES |= {
    f"quantized minilm, {batch} x {length}": Case(
        "minilm-quantized", of_lengths([length] * runs, batch), 3, float_model="minilm"
    )
    for batch, length, runs in [(1, 16, 303), (1, 128, 103), (8, 128, 18)]
}
CASES |= {
    f"quantized resnet18, {batch}": Case(
        "resnet18_qdq", partial(pictures, batch, runs), 3, float_model="resnet18"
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


def fetched(folder: pathlib.Path, name: str) -> pathlib.Path:
    if name not in QUANTIZED:
        return models.fetched(folder, name, MAKERS[name])
    source, quantize = QUANTIZED[name]
    return models.fetched(
        folder, name, lambda path: quantize(fetched(folder, source), path)
    )


def measure(command: list[object]) -> list[float]:
    """A run's time and CPU time in ms, and the idle and peak memory in MiB."""
    text, peak = models.output_and_peak([str(word) for word in command])
    return [*map(float, re.findall(r"([\d.e+]+) (?:ms|MiB)", text)), peak]


def compare(args: argparse.Namespace, name: str, case: Case) -> bool:
    model = fetched(args.folder, case.model)
    with tempfile.TemporaryDirectory() as scratch:
        feeds, ours, theirs = (f"{scratch}/{n}" for n in ("in.npz", "a.npy", "b.npy"))
        arrays = {
            f"{run}/{key}": array
            for run, feed in enumerate(case.feeds())
            for key, array in feed.items()
        }
        np.savez(feeds, allow_pickle=False, **arrays)
        words = [model, feeds, case.untimed, case.callers]
        commands = (
            [args.time_session, *words, ours],
            [sys.executable, "-c", PEER, *words, theirs],
        )
        rounds = [[measure(c) for c in commands] for _ in range(args.rounds)]
        agrees = np.allclose(np.load(ours), np.load(theirs), atol=1e-3, rtol=1e-3)
        note = ""
        if case.float_model:
            answers = np.load(ours), np.load(theirs)
            exact = fetched(args.folder, case.float_model)
            measure([args.time_session, exact, *words[1:], ours])
            errors = [float(np.abs(y - np.load(ours)).mean()) for y in answers]
            agrees = errors[0] <= 1.25 * errors[1]
            size = model.stat().st_size / 2**20
            note = " file of {:.0f} MiB, mean errors {:.3g} and {:.3g}".format(
                size, *errors
            )
    cells = (f"{a:8.1f} {b:8.1f}" for a, b in np.median(rounds, axis=0).T)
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
    args.folder.mkdir(parents=True, exist_ok=True)
    _, peak = models.output_and_peak([sys.executable, "-c", "import numpy"])
    print(f"Python and NumPy take {peak:.0f} MiB of onnxruntime's memory")
    titles = "a run, ms", "its CPU time, ms", "idle, MiB", "peak, MiB"
    print(f"{'strida, then onnxruntime':32}", *(f"{t:>17}" for t in titles), sep=" |")
    chosen = [item for item in CASES.items() if re.search(args.only, item[0])]
    differing = [name for name, case in chosen if not compare(args, name, case)]
    return 1 if differing else 0


if __name__ == "__main__":
    sys.exit(main())
