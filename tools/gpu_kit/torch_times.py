"""Times the kit's workloads in eager PyTorch, as the kit times its own.

Usage: torch_times.py DEVICE 'NAME DTYPE SHAPE...'...
Prints what it runs on, and then each workload's seconds on a line.
"""

import json
import math
import sys
import time
from collections.abc import Callable
from typing import Any

import torch
from torch.nn import functional

WORKLOADS: dict[str, Callable[..., Any]] = {
    "add_tiny": torch.add,
    "add": torch.add,
    "add_bias": torch.add,
    "add_transposed": lambda a, b: a + b.T,
    "exp": torch.exp,
    "fused_axpby": lambda a, b, c: 2 * a + b * c - 1,
    "fused_gelu": lambda x: (
        0.5 * x * (1 + torch.tanh(0.7978846 * (x + 0.044715 * x * x * x)))
    ),
    "fused_squared_error": lambda a, b: ((a - b) * (a - b)).sum(),
    "cast_to_bf16": lambda a: a.to(torch.bfloat16),
    "transpose_copy": lambda a: a.T.contiguous(),
    "sum": torch.sum,
    "sum_axis0": lambda a: a.sum(0),
    "sum_axis1": lambda a: a.sum(1),
    "argmax_axis1": lambda a: a.argmax(1),
    "softmax": lambda a: a.softmax(-1),
    "layer_norm": lambda a, w, b: functional.layer_norm(a, w.shape, w, b),
    "sort": torch.sort,
    "matmul_vector": torch.matmul,
    "matmul": torch.matmul,
    "matmul_f16": torch.matmul,
    "matmul_odd": torch.matmul,
    "matmul_small": torch.matmul,
    "matmul_batched": torch.matmul,
    "conv3x3": lambda a, w: functional.conv2d(a, w, padding=1),
    "cumulative_sum": lambda a: a.cumsum(0),
    "attention": functional.scaled_dot_product_attention,
    "attention_1_query": functional.scaled_dot_product_attention,
}


def seconds(request: str, device: torch.device) -> float:
    name, dtype, *shapes = request.split()
    kind = {"f16": torch.float16, "f32": torch.float32}[dtype]
    inputs = [
        torch.randn(json.loads(shape), dtype=kind, device=device) for shape in shapes
    ]
    best, count = math.inf, 1
    for round_number in range(5):
        start = time.perf_counter()
        for _ in range(count):
            WORKLOADS[name](*inputs)
        if device.type == "cuda":
            torch.cuda.synchronize(device)
        if round_number > 0:
            best = min(best, (time.perf_counter() - start) / count)
            count = int(min(max(0.1 / best, 1), 1000))
    return best


def main() -> None:
    device = torch.device(sys.argv[1])
    if device.type == "cuda" and not torch.cuda.is_available():
        print(f"not run: PyTorch {torch.__version__} finds no CUDA device")
        return
    torch.backends.cuda.matmul.allow_tf32 = False
    torch.backends.cudnn.allow_tf32 = False
    hardware = torch.cuda.get_device_name(device) if device.type == "cuda" else device
    print(f"{torch.__version__} on {hardware}, eager, without TF32", flush=True)
    for request in sys.argv[2:]:
        print(seconds(request, device), flush=True)


if __name__ == "__main__":
    main()
