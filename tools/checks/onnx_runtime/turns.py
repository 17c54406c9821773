"""Runs a model in strida and in onnxruntime, in turns and each in its own process."""

import dataclasses
import pathlib
import re
import subprocess
import sys
import tempfile
from typing import Any

import numpy as np
from zoo import Feed

# As time_session.cc, for onnxruntime.
PEER = """
import concurrent.futures, os, sys, time
import numpy, onnxruntime
model, path, untimed, callers, output, _ = sys.argv[1:]
feeds = {}
for key, array in numpy.load(path).items():
    run, name = key.split("/", 1)
    feeds.setdefault(int(run), {})[name] = array
begun = time.perf_counter()
options = onnxruntime.SessionOptions()
options.intra_op_num_threads = len(os.sched_getaffinity(0))
options.log_severity_level = 3
session = onnxruntime.InferenceSession(model, options)
names = [value.name for value in session.get_outputs()]
def run_all(_):
    inputs = {}
    for run, feed in feeds.items():
        if run == int(untimed):
            start = numpy.array([time.perf_counter(), time.process_time()])
        inputs |= feed
        outputs = dict(zip(names, session.run(None, inputs)))
        if run == 0:
            first = time.perf_counter() - begun
        for name in [name for name in names if name.startswith("present")]:
            inputs["past_key_values" + name[7:]] = outputs.pop(name)
    taken = [time.perf_counter(), time.process_time()] - start
    return *(taken * 1e3 / (len(feeds) - int(untimed))), first * 1e3, outputs
with concurrent.futures.ThreadPoolExecutor(int(callers)) as pool:
    wall, cpu, first, last = list(pool.map(run_all, range(int(callers))))[0]
pages = int(open("/proc/self/statm").read().split()[1])
print(wall, "ms,", cpu, "ms of CPU,", first, "ms to the first answer,",
      pages * os.sysconf("SC_PAGE_SIZE") / 2**20, "MiB")
numpy.savez(output, **last)
"""

# The columns of Outcome.figures, in ms and in MiB.
RUN, CPU_TIME, FIRST_ANSWER, IDLE, PEAK = range(5)


@dataclasses.dataclass
class Outcome:
    figures: np.ndarray  # A row for each round.
    outputs: Feed  # Of the last run, but for the cache.

    @property
    def medians(self) -> Any:
        return np.median(self.figures, axis=0)


def output_and_peak(command: list[Any]) -> tuple[str, float]:
    """What a command prints, and its peak resident memory in MiB."""
    # A child's peak starts from its parent's size, so a small process starts it.
    launcher = (
        "import resource, subprocess, sys; subprocess.run(sys.argv[1:], check=True);"
        "print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)"
    )
    text = subprocess.check_output(
        [sys.executable, "-c", launcher, *command], text=True
    )
    return text, int(text.split()[-1]) / 1024


def memory_of_python() -> float:
    return output_and_peak([sys.executable, "-c", "import numpy"])[1]


def in_turns(
    time_session: str,
    models: list[pathlib.Path],
    feeds: list[Feed],
    untimed: int = 0,
    callers: int = 1,
    rounds: int = 1,
    device: str = "cpu",
) -> list[Outcome]:
    """Of strida on the first model, and of onnxruntime on each of the others."""
    with tempfile.TemporaryDirectory() as scratch:
        inputs = f"{scratch}/in.npz"
        arrays = {
            f"{run}/{key}": array
            for run, feed in enumerate(feeds)
            for key, array in feed.items()
        }
        np.savez(inputs, allow_pickle=False, **arrays)

        def measure(i: int) -> list[float]:
            program = [sys.executable, "-c", PEER] if i else [time_session]
            words = [models[i], inputs, untimed, callers, f"{scratch}/{i}.npz", device]
            text, peak = output_and_peak([*program, *map(str, words)])
            return [*map(float, re.findall(r"([\d.e+]+) (?:ms|MiB)", text)), peak]

        sides = range(len(models))
        figures = np.array([[measure(i) for i in sides] for _ in range(rounds)])
        return [
            Outcome(figures[:, i], dict(np.load(f"{scratch}/{i}.npz"))) for i in sides
        ]
