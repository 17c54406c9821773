"""Times the kit's workloads in eager PyTorch, as the kit times its own.

Usage: torch_times.py DEVICE
Prints a line about itself, and then answers each line of its input,

    THREADS NAME DTYPE ROUND_SECONDS SHAPE...

with the seconds of each row, with nothing if there is no such device, or with an
error after "!". A request runs on DEVICE if THREADS is 0, and otherwise on the CPU.
"""

import json
import math
import sys
import time
from collections.abc import Callable
from typing import Any

try:
    import torch
    from torch.nn import functional
except ImportError as missing:
    print(f"! {missing}")
    sys.exit(1)

import torch_models

KERNELS: dict[str, Callable[..., Any]] = {
    "add": torch.add,
    "add_tiny": torch.add,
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
    "matmul": torch.matmul,
    "matmul_vector": torch.matmul,
    "matmul_odd": torch.matmul,
    "matmul_small": torch.matmul,
    "matmul_batched": torch.matmul,
    "linear_row": functional.linear,
    "conv3x3": lambda a, w: functional.conv2d(a, w, padding=1),
    "cumulative_sum": lambda a: a.cumsum(0),
    "attention": functional.scaled_dot_product_attention,
    "attention_1_query": functional.scaled_dot_product_attention,
    "attention_cache": lambda q, k, v: functional.scaled_dot_product_attention(
        q, k, v, enable_gqa=True
    ),
}
DTYPES = {"f16": torch.float16, "bf16": torch.bfloat16, "f32": torch.float32}


def best_mean(
    run: Callable[[], object], device: torch.device, round_seconds: float
) -> float:
    best, count = math.inf, 1
    for round_number in range(5):
        start = time.perf_counter()
        for _ in range(count):
            run()
        if device.type == "cuda":
            torch.cuda.synchronize(device)
        if round_number > 0:
            best = min(best, (time.perf_counter() - start) / count)
            count = int(min(max(round_seconds / best, 1), 1000))
        if round_number > 1 and best > 1:
            break
    return best


def time_llama(
    sizes: list[int], lengths: list[int], device: torch.device
) -> list[float]:
    """The best of two runs after a first. Reading each token waits for it."""
    prompt_size, count = lengths
    with device:
        model = torch_models.Llama(sizes, capacity=prompt_size + count)
        prompt = torch.randint(sizes[0], (prompt_size,))
    prompts, generations = [], []
    for _ in range(3):
        start = time.perf_counter()
        token = model(prompt, 0).argmax(-1)
        token.item()
        middle = time.perf_counter()
        for i in range(count):
            token = model(token, prompt_size + i).argmax(-1)
            token.item()
        prompts.append(middle - start)
        generations.append(time.perf_counter() - middle)
    return [min(prompts[1:]), min(generations[1:])]


def seconds(request: list[str], device: torch.device) -> list[float]:
    name, dtype, round_seconds, *words = request
    shapes = [json.loads(word) for word in words]
    torch.set_default_dtype(DTYPES[dtype])
    if name == "llm":
        return time_llama(shapes[0], shapes[1], device)
    # Nothing is timed within this, since it slows every call.
    with device:
        if name in torch_models.NETWORKS:
            shape, (width,), depths = shapes
            function = torch_models.NETWORKS[name](shape, width, depths)
            inputs = [torch_models.random_input(shape)]
        else:
            function = KERNELS.get(name) or KERNELS[name.removesuffix(f"_{dtype}")]
            inputs = [torch.randn(shape) for shape in shapes]
    return [best_mean(lambda: function(*inputs), device, float(round_seconds))]


def main() -> None:
    device = torch.device(sys.argv[1])
    is_there = device.type != "cuda" or torch.cuda.is_available()
    torch.backends.cuda.matmul.allow_tf32 = False
    torch.backends.cudnn.allow_tf32 = False
    torch.backends.cudnn.benchmark = True
    if not is_there:
        place = "the CPU only, since it finds no CUDA device"
    elif device.type == "cuda":
        place = f"{torch.cuda.get_device_name(device)}, eager, without TF32"
    else:
        place = f"{device}, eager"
    print(f"{torch.__version__} on {place}", flush=True)
    all_threads = torch.get_num_threads()
    for line in sys.stdin:
        threads, *request = line.split()
        torch.set_num_threads(int(threads) or all_threads)
        where = torch.device("cpu") if int(threads) else device
        answer = ""
        if is_there or int(threads):
            try:
                with torch.inference_mode():
                    answer = " ".join(map(str, seconds(request, where)))
            # Out of memory, or a version that lacks something.
            except (RuntimeError, TypeError, AttributeError) as error:
                answer = "! " + " ".join(str(error).split())[:200]
        if is_there and where.type == "cuda":
            torch.cuda.empty_cache()
        print(answer, flush=True)


if __name__ == "__main__":
    main()
