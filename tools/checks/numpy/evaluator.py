"""Calls strida's functions in a long-lived C++ process.

A request and its reply are each one value on one line, in prefix notation:

    none | bool 0 | int -1 | uint 1 | float BITS | complex BITS BITS | text xHEX
    list COUNT VALUE...
    array DTYPE SHAPE STRIDES OFFSET xHEX    a reply has no strides or offset
    call NAME COUNT VALUE...                 in a request
    again N                                  the request's Nth array or call
    error CODE xHEX                          as a reply
"""

import struct
import subprocess
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import dtypes
import numpy as np


@dataclass(eq=False)
class Call:
    """A call of one of strida's functions, whose arguments may be calls too."""

    name: str
    arguments: tuple[Any, ...]


@dataclass
class Error:
    code: str
    message: str


def _bits(number: float) -> int:
    return struct.unpack("Q", struct.pack("d", number))[0]


class _Encoder:
    def __init__(self, rng: np.random.Generator) -> None:
        self.rng = rng
        self.sent: dict[int, int] = {}

    def value(self, value: Any) -> str:
        match value:
            case np.ndarray() | Call():
                return self.shared(value)
            case None:
                return "none"
            case bool():
                return f"bool {int(value)}"
            case int():
                return f"{'int' if value < 2**63 else 'uint'} {value}"
            case float():
                return f"float {_bits(value)}"
            case complex():
                return f"complex {_bits(value.real)} {_bits(value.imag)}"
            case str():
                return f"text x{value.encode().hex()}"
            case np.dtype():
                return self.value(dtypes.NAMES[value])
            case slice():
                return self.value([value.start, value.stop, value.step])
        return self.value("...") if value is ... else f"list {self.items(value)}"

    def items(self, values: Any) -> str:
        return " ".join([str(len(values)), *map(self.value, values)])

    def shared(self, value: np.ndarray | Call) -> str:
        if id(value) in self.sent:
            return f"again {self.sent[id(value)]}"
        if isinstance(value, Call):
            text = f"call {value.name} {self.items(value.arguments)}"
        else:
            text = self.array(value)
        self.sent[id(value)] = len(self.sent)
        return text

    def array(self, array: np.ndarray) -> str:
        """Lays the elements out with random strides, among bytes of all ones."""
        scattered = self.rng.random() < 0.6
        strides = [0] * array.ndim
        offset = int(self.rng.integers(3)) if scattered else 0
        margin, span = offset, 1
        order = range(array.ndim)[::-1]
        for axis in self.rng.permutation(order) if scattered else order:
            extent = max(array.shape[axis], 1)
            if array.strides[axis] == 0 and array.size > 0:
                continue
            step = int(self.rng.choice([1, 1, 1, 2, -1, -2])) if scattered else 1
            strides[axis] = step * span
            offset += max(-step, 0) * span * (extent - 1)
            span *= abs(step) * extent
        dtype = dtypes.in_memory(array.dtype)
        size = dtype.itemsize
        memory = np.full((span + 2 * margin) * size, 0xFF, np.uint8)
        in_bytes = [stride * size for stride in strides]
        window = np.ndarray(array.shape, dtype, memory, offset * size, in_bytes)
        window[...] = array.astype(dtype)
        layout = f"{self.value(array.shape)} {self.value(strides)} {offset}"
        return f"array {dtypes.NAMES[array.dtype]} {layout} x{memory.tobytes().hex()}"


def _decode(tokens: Iterator[str]) -> Any:
    def next_bytes() -> bytes:
        return bytes.fromhex(next(tokens)[1:])

    match next(tokens, "stopped"):
        case "bool":
            return next(tokens) == "1"
        case "int":
            return int(next(tokens))
        case "float":
            return struct.unpack("d", struct.pack("Q", int(next(tokens))))[0]
        case "text":
            return dtypes.BY_NAME[next_bytes().decode()]
        case "list":
            return [_decode(tokens) for _ in range(int(next(tokens)))]
        case "array":
            dtype, shape = dtypes.BY_NAME[next(tokens)], _decode(tokens)
            stored = np.frombuffer(next_bytes(), dtypes.in_memory(dtype))
            return stored.astype(dtype).reshape(shape)
        case "error":
            return Error(next(tokens), next_bytes().decode())
        case tag:
            return Error("CRASH", f"the evaluator's reply was: {tag}")


class Evaluator:
    """The process, which is started again if a call brings it down."""

    def __init__(self, binary: str | None, device: str) -> None:
        """With no `binary`, bazelw builds it and finds it a Vulkan driver."""
        bazelw = str(Path(__file__).parents[3] / "bazelw")
        run = [
            bazelw,
            "run",
            "--noshow_progress",
            "//tools/checks/numpy:evaluator",
            "--",
        ]
        self.command = [*([binary] if binary else run), device]
        self._start()

    def _start(self) -> None:
        self.process = subprocess.Popen(
            self.command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True
        )
        assert self.process.stdout
        self.description = self.process.stdout.readline().strip()
        if not self.description:
            raise SystemExit(self.process.wait() or 1)

    def run(self, call: Call, rng: np.random.Generator) -> Any:
        assert self.process.stdin and self.process.stdout
        print(_Encoder(rng).value(call), file=self.process.stdin, flush=True)
        reply = _decode(iter(self.process.stdout.readline().split()))
        if isinstance(reply, Error) and reply.code == "CRASH":
            self.process.kill()
            self.close()
            self._start()
        return reply

    def close(self) -> int:
        self.process.communicate()
        return self.process.returncode
