"""Checks and times real models beside onnxruntime, for the table in docs/runtime.md.

  models.py TIME_SESSION FOLDER [--device D] [--only PATTERN] [--rounds N]

TIME_SESSION is the binary of time_session.cc, and the models of zoo.py are kept in
FOLDER. With another device than the CPU it only checks, on shorter inputs.
"""

import argparse
import dataclasses
import os
import pathlib
import re
import statistics
import sys
from collections.abc import Callable

import numpy as np
import onnxruntime
import zoo
from turns import FIRST_ANSWER, PEAK, RUN, in_turns, memory_of_python
from zoo import Feed, noise


def largest_difference(actual: Feed, expected: Feed) -> float:
    """Over the largest magnitude in that output."""
    return max(
        float(np.abs(actual[name] - y).max() / np.abs(y).max())
        if actual[name].shape == y.shape
        else np.inf
        for name, y in expected.items()
    )


def mean_difference(actual: Feed, expected: Feed) -> float:
    (x,), (y,) = actual.values(), expected.values()
    return float(np.abs(x - y).mean() / np.abs(y).mean())


def spectrogram(outputs: Feed, size: int) -> np.ndarray:
    (wave,) = outputs.values()
    frames = np.lib.stride_tricks.sliding_window_view(wave.ravel(), size)[:: size // 4]
    return np.abs(np.fft.rfft(frames * np.hanning(size)))


def spectral_difference(actual: Feed, expected: Feed) -> float:
    x, y = spectrogram(actual, 1024), spectrogram(expected, 1024)
    return (
        float(np.linalg.norm(x - y) / np.linalg.norm(y))
        if x.shape == y.shape
        else np.inf
    )


def timbre_difference(actual: Feed, expected: Feed) -> float:
    """Of the mean spectra's logarithms, since rounding may change a sound's length."""
    x, y = (np.log(spectrogram(side, 128).mean(0)) for side in (actual, expected))
    return float(np.abs(x - y).mean())


@dataclasses.dataclass
class Row:
    title: str
    model: str
    feeds: Callable[[], list[Feed]]  # Of which the first is not timed.
    short: Callable[[], list[Feed]] | None = None  # By default that first one.
    difference: Callable[[Feed, Feed], float] = largest_difference
    tolerance: float = 1e-4
    # Where activations are rounded, a last bit can change a code. Both sides are
    # then held against this model, and the tolerance is a factor of onnxruntime's.
    float_model: str | None = None
    checked_model: str | None = None  # If not the one that is timed.


def repeated(feed: Callable[[], Feed], runs: int) -> Callable[[], list[Feed]]:
    """An input that a run leaves out keeps its value, so only the least is repeated."""

    def feeds() -> list[Feed]:
        first = feed()
        least = min(first, key=lambda name: first[name].size)
        return [first] + [{least: first[least]}] * runs

    return feeds


def minilm(title: str, suffix: str, rounds: bool = False) -> Row:
    row = Row(
        f"MiniLM{title}, 128 tokens",
        f"minilm{suffix}",
        repeated(lambda: zoo.sentences(1, 128), 40),
        lambda: [zoo.sentences(3, 33)],
    )
    if rounds:
        row.difference, row.tolerance, row.float_model = mean_difference, 1.1, "minilm"
    return row


def kokoro(title: str, suffix: str, rounds: bool = False) -> Row:
    row = Row(
        f"Kokoro{title}, 30 phonemes",
        f"kokoro{suffix}",
        repeated(lambda: zoo.kokoro_line(30), 2),
        lambda: [zoo.kokoro_line(3)],
        spectral_difference,
        0.02,
        checked_model=f"kokoro{suffix}-steady",
    )
    if rounds:
        row.difference, row.tolerance = timbre_difference, 1.5
        row.float_model = "kokoro-steady"
    return row


def picture(name: str, height: int, width: int, runs: int) -> Callable[[], list[Feed]]:
    return repeated(lambda: {name: noise(1, 3, height, width)}, runs)


ROWS = [
    minilm("", ""),
    # onnxruntime keeps its activations in f32.
    dataclasses.replace(minilm(" in f16", "-f16"), tolerance=1e-2),
    minilm(" in int8", "-int8", rounds=True),
    minilm(" in 4 bits", "-4bit", rounds=True),
    minilm(" optimized", "-optimized"),
    kokoro("", ""),
    kokoro(" in int8", "-int8", rounds=True),
    Row(
        "Piper, 100 phonemes",
        "piper",
        repeated(lambda: zoo.piper_line(100), 5),
        lambda: [zoo.piper_line(12)],
        tolerance=1e-3,
    ),
    Row(
        "Whisper-tiny's encoder, 30 s",
        "whisper/encoder_model",
        repeated(lambda: {"input_features": noise(1, 80, 3000) / 2}, 3),
        tolerance=1e-3,
    ),
    Row(
        "Whisper-tiny's decoder, a token",
        "whisper/decoder_with_past_model",
        lambda: zoo.transcription(64),
        lambda: zoo.transcription(3),
    ),
    Row(
        "DINOv2-small, 224 by 224", "dinov2/model", picture("pixel_values", 224, 224, 8)
    ),
    Row("ResNet-50, 224 by 224", "resnet50", picture("input", 224, 224, 12)),
    Row(
        "DETR, 480 by 640",
        "detr/model",
        picture("pixel_values", 480, 640, 2),
        picture("pixel_values", 96, 128, 0),
        tolerance=1e-3,
    ),
    Row(
        "Faster R-CNN, 256 by 320",
        "detector",
        picture("input", 256, 320, 4),
        tolerance=1e-3,
    ),
    Row(
        "SmolLM2-135M, a token after 32 to 64",
        "smollm2/model",
        lambda: zoo.generation(32, 64),
        lambda: zoo.generation(5, 7),
    ),
]


def run(row: Row, args: argparse.Namespace) -> tuple[bool, float]:
    """Prints the row. Gives whether strida is right, and its speed-up."""
    is_timed = args.device == "cpu"
    feeds = row.feeds() if is_timed else row.short() if row.short else row.feeds()[:1]
    checked = row.checked_model or row.model
    path = zoo.fetched(args.folder, row.model if is_timed else checked)
    ours, theirs = in_turns(
        args.time_session,
        [path, path],
        feeds,
        untimed=int(is_timed),
        rounds=args.rounds if is_timed else 1,
        device=args.device,
    )
    if is_timed and row.checked_model:
        path = zoo.fetched(args.folder, checked)
        steady = in_turns(args.time_session, [path, path], feeds[:1])
        ours.outputs, theirs.outputs = (side.outputs for side in steady)
    expected, limit = theirs.outputs, row.tolerance
    if row.float_model:
        exact = zoo.fetched(args.folder, row.float_model)
        expected = in_turns(args.time_session, [exact], feeds[:1])[0].outputs
        limit *= row.difference(theirs.outputs, expected)
    difference = row.difference(ours.outputs, expected)
    speeds = theirs.figures[:, RUN] / ours.figures[:, RUN]
    cells = [
        row.title,
        f"{difference:.1g}"
        + (f" ({limit / row.tolerance:.1g})" if row.float_model else ""),
    ]
    if is_timed:
        a, b = ours.medians, theirs.medians
        digits = 1 if a[RUN] < 100 else 0
        cells += [
            f"{a[RUN]:.{digits}f}, {b[RUN]:.{digits}f}",
            f"{np.median(speeds):.2f}x ({speeds.min():.2f} to {speeds.max():.2f})",
            *(f"{a[i]:.0f}, {b[i]:.0f}" for i in (FIRST_ANSWER, PEAK)),
        ]
    is_right = difference <= limit
    print("|", " | ".join(cells), "|" if is_right else "| WRONG", flush=True)
    return is_right, float(np.median(speeds))


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("time_session")
    parser.add_argument("folder", type=pathlib.Path)
    parser.add_argument("--device", default="cpu")
    parser.add_argument("--only", default="", help="a pattern for the rows' titles")
    parser.add_argument("--rounds", type=int, default=3)
    args = parser.parse_args()
    print(
        f"onnxruntime {onnxruntime.__version__}, {len(os.sched_getaffinity(0))} threads."
        f" Python and NumPy take {memory_of_python():.0f} MiB of its memory."
    )
    rows = [row for row in ROWS if re.search(args.only, row.title)]
    are_right, speeds = zip(*(run(row, args) for row in rows), strict=True)
    if args.device == "cpu":
        mean = statistics.geometric_mean(speeds)
        print(f"geometric mean {mean:.2f}x, least {min(speeds):.2f}x")
    return 0 if all(are_right) else 1


if __name__ == "__main__":
    sys.exit(main())
