"""Compares //examples/llm with llama.cpp, on SmolLM2-135M-Instruct in five formats.

Usage: compare_gguf.py LLM FOLDER [tokenizer] [perplexity] [memory]  (default: all)
.ci/slow/llm.sh runs it. The GGUF files are made in FOLDER unless they are there.
Exits with 77 if the model cannot be downloaded.
"""

import ctypes
import json
import multiprocessing
import os
import re
import subprocess
import sys
import tempfile
from pathlib import Path

import gguf
import ml_dtypes  # noqa: F401  Teaches NumPy bfloat16.
import numpy as np
from huggingface_hub import snapshot_download
from safetensors.numpy import load_file
from texts import MODEL, tokenizer_texts

# After NumPy, which needs a newer C++ library than the system's compiler links.
# isort: split
import llama_cpp

KINDS = ["F32", "BF16", "Q8_0", "Q4_0", "Q4_K_M"]
WINDOW = 512
PROMPT, GENERATED = 256, 64
ROOT = Path(__file__).resolve().parents[3]
TEXT = (ROOT / "LICENSE").read_text() + (ROOT / "CONTRIBUTING.md").read_text()


def convert(hub: Path, path: Path) -> None:
    config = json.loads((hub / "config.json").read_text())
    tokenizer = json.loads((hub / "tokenizer.json").read_text())
    out = gguf.GGUFWriter(path, "llama")
    out.add_context_length(config["max_position_embeddings"])
    out.add_embedding_length(config["hidden_size"])
    out.add_block_count(config["num_hidden_layers"])
    out.add_feed_forward_length(config["intermediate_size"])
    out.add_head_count(config["num_attention_heads"])
    out.add_head_count_kv(config["num_key_value_heads"])
    out.add_layer_norm_rms_eps(config["rms_norm_eps"])
    out.add_rope_freq_base(config["rope_theta"])
    out.add_bos_token_id(config["bos_token_id"])
    out.add_eos_token_id(config["eos_token_id"])
    vocabulary, merges = tokenizer["model"]["vocab"], tokenizer["model"]["merges"]
    tokens = sorted(vocabulary, key=vocabulary.get)
    added = {token["content"] for token in tokenizer["added_tokens"]}
    control, normal = gguf.TokenType.CONTROL, gguf.TokenType.NORMAL
    out.add_tokenizer_model("gpt2")
    out.add_tokenizer_pre("smollm")
    out.add_token_list(tokens)
    out.add_token_types([control if token in added else normal for token in tokens])
    out.add_token_merges([m if isinstance(m, str) else " ".join(m) for m in merges])
    names = gguf.get_tensor_name_map(gguf.MODEL_ARCH.LLAMA, config["num_hidden_layers"])
    pairs = config["hidden_size"] // config["num_attention_heads"] // 2
    for name, stored in load_file(hub / "model.safetensors").items():
        array = stored.astype(np.float32)
        if "q_proj" in name or "k_proj" in name:
            halves = array.reshape(-1, 2, pairs, array.shape[1])
            array = halves.swapaxes(1, 2).reshape(array.shape)
        out.add_tensor(names.get_name(name, try_suffixes=(".weight",)), array)
    out.write_header_to_file()
    out.write_kv_data_to_file()
    out.write_tensors_to_file()
    out.close()


def make_files(folder: Path) -> None:
    try:
        hub = snapshot_download(MODEL, allow_patterns=["*.json", "model.safetensors"])
    except OSError as error:
        print(f"skipped: {error}")
        sys.exit(77)
    folder.mkdir(parents=True, exist_ok=True)
    source, partial = folder / "F32.gguf", folder / "partial"
    convert(Path(hub), source)
    for kind in KINDS[1:]:
        options = llama_cpp.llama_model_quantize_default_params()
        options.ftype = getattr(llama_cpp, f"LLAMA_FTYPE_MOSTLY_{kind}")
        paths = bytes(source), bytes(partial)
        assert llama_cpp.llama_model_quantize(*paths, ctypes.byref(options)) == 0
        partial.rename(folder / f"{kind}.gguf")


def open_peer(path: Path, context: int, **options: bool) -> llama_cpp.Llama:
    cores = len(os.sched_getaffinity(0))
    return llama_cpp.Llama(
        str(path),
        n_ctx=context,
        n_threads=cores,
        n_threads_batch=cores,
        verbose=False,
        **options,
    )


def run(llm: str, path: Path, *flags: str) -> str:
    return subprocess.check_output([llm, "--model", path, *flags], text=True)


def check_tokenizer(llm: str, path: Path) -> bool:
    peer = open_peer(path, WINDOW, vocab_only=True)
    total = 0
    for text in [TEXT, *tokenizer_texts()]:
        ids = run(llm, path, f"--prompt={text}", "--ids", "--tokens=0").split()
        if list(map(int, ids)) != peer.tokenize(text.encode(), special=True):
            print(f"the tokens of {text[:80]!r} differ")
            return False
        total += len(ids)
    print(f"{total} token ids are equal")
    return True


def peer_perplexity(path: Path) -> float:
    peer = open_peer(path, WINDOW, logits_all=True)
    tokens = peer.tokenize(TEXT.encode(), special=True)
    surprises = []
    for start in range(0, len(tokens) - WINDOW + 1, WINDOW):
        window = tokens[start : start + WINDOW]
        peer.reset()
        peer.eval(window)
        for position in range(WINDOW // 2, WINDOW):
            logits = peer.scores[position - 1].astype(np.float64)
            logits -= logits.max()
            surprises.append(np.log(np.exp(logits).sum()) - logits[window[position]])
    return float(np.exp(np.mean(surprises)))


def check_perplexity(llm: str, path: Path) -> bool:
    with tempfile.NamedTemporaryFile("w", encoding="utf-8") as file:
        print(TEXT, end="", file=file, flush=True)
        ours = float(run(llm, path, "--perplexity", file.name).split()[1])
    theirs = peer_perplexity(path)
    print(f"{path.stem:7} {ours:.3f}, llama.cpp {theirs:.3f}: {ours / theirs - 1:+.2%}")
    return ours <= 1.01 * theirs


def resident_kib(field: str) -> int:
    status = Path("/proc/self/status").read_text()
    return int(re.findall(rf"{field}:\s*(\d+)", status)[0])


def peer_code_kib() -> int:
    """What is resident of llama.cpp's libraries, and of those that it needs."""
    maps = Path("/proc/self/smaps").read_text()
    names = r"llama|ggml[\w-]*|g?omp|stdc\+\+|gcc_s|c|m"
    sizes = re.findall(rf"/lib(?:{names})\.so\S*\n(?:.*\n)*?Rss:\s*(\d+)", maps)
    return sum(map(int, sizes))


def peer_peak(path: Path) -> tuple[int, str]:
    """The KiB of its code and of what a run adds, but not Python's; and the prompt."""
    Path("/proc/self/clear_refs").write_text("5")  # Forgets the peak so far.
    before = resident_kib("VmRSS") - peer_code_kib()
    peer = open_peer(path, PROMPT + GENERATED)
    prompt = peer.tokenize(TEXT.encode())[:PROMPT]
    peer.eval(prompt)
    for token in prompt[:GENERATED]:
        peer.eval([token])
    return resident_kib("VmHWM") - before, peer.detokenize(prompt).decode()


# A child's peak starts at its parent's, so the parent must be small.
PRINT_PEAK = """
import resource, subprocess, sys
subprocess.run(sys.argv[1:], check=True, stdout=subprocess.DEVNULL)
print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)
"""


def check_memory(llm: str, path: Path) -> bool:
    with multiprocessing.get_context("spawn").Pool(1) as fresh:
        theirs, prompt = fresh.apply(peer_peak, [path])
    command = [llm, f"--model={path}", f"--prompt={prompt}", f"--tokens={GENERATED}"]
    ours = int(subprocess.check_output([sys.executable, "-c", PRINT_PEAK, *command]))
    print(f"{path.stem:7} {ours / 1024:.0f} MiB, llama.cpp {theirs / 1024:.0f} MiB")
    return ours <= theirs


def main() -> None:
    llm, folder, *parts = sys.argv[1:]
    paths = [Path(folder) / f"{kind}.gguf" for kind in KINDS]
    if not all(path.exists() for path in paths):
        make_files(Path(folder))
    checks = {
        "tokenizer": (check_tokenizer, paths[:1]),
        "perplexity": (check_perplexity, paths),
        "memory": (check_memory, paths),
    }
    passed = []
    for part in parts or checks:
        print(f"-- {part}, against llama.cpp")
        check, files = checks[part]
        passed += [check(llm, path) for path in files]
    sys.exit(0 if all(passed) else 1)


if __name__ == "__main__":
    main()
