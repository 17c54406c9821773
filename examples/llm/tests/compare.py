"""Compares //examples/llm with transformers, on SmolLM2-135M-Instruct.

Usage: compare.py LLM [tokenizer] [random] [cpu] [vulkan]    (default: all four)
.ci/slow/llm.sh runs it. Exits with 77 if the model cannot be downloaded.
"""

import json
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Any

import torch
import transformers
from huggingface_hub import snapshot_download
from texts import MODEL, tokenizer_texts

NEW_TOKENS = 48

STORY = (
    "The lighthouse keeper wrote the same things in her log each night: the wind, the"
    " ships that passed, and how much oil was left. "
)


def run(llm: str, folder: Path, prompt: str, *flags: str) -> str:
    command = [llm, "--model", str(folder), f"--prompt={prompt}", *flags]
    return subprocess.run(command, check=True, stdout=subprocess.PIPE).stdout.decode()


def run_for_ids(llm: str, folder: Path, prompt: str, *flags: str) -> list[list[int]]:
    lines = run(llm, folder, prompt, "--ids", *flags).splitlines()
    return [[int(word) for word in line.split()] for line in lines]


def like_llama3(source: Path, folder: Path) -> Path:
    """The same vocabulary, with Llama 3's words, template and whole-word rule."""
    from transformers.convert_slow_tokenizer import TikTokenConverter

    tokenizer = json.loads((source / "tokenizer.json").read_text())
    split, byte_level = tokenizer["pre_tokenizer"]["pretokenizers"]
    split.clear()
    split.update(type="Split", behavior="Isolated", invert=False)
    split["pattern"] = {"Regex": TikTokenConverter().pattern}
    byte_level["use_regex"] = False
    tokenizer["model"]["ignore_merges"] = True
    del tokenizer["model"]["merges"][-10000:]
    start = "<|im_start|>"
    parts = [
        {"SpecialToken": {"id": start, "type_id": 0}},
        {"Sequence": {"id": "A", "type_id": 0}},
    ]
    tokenizer["post_processor"] = {
        "type": "TemplateProcessing",
        "single": parts,
        "pair": parts,
        "special_tokens": {start: {"id": start, "ids": [1], "tokens": [start]}},
    }
    (folder / "tokenizer.json").write_text(json.dumps(tokenizer))
    shutil.copyfile(source / "config.json", folder / "config.json")
    return folder


def check_tokenizer(llm: str, folder: Path) -> None:
    # AutoTokenizer would leave out the file's step for digits.
    tokenizer = transformers.PreTrainedTokenizerFast(
        tokenizer_file=str(folder / "tokenizer.json")
    )
    total = 0
    for text in tokenizer_texts():
        [ours] = run_for_ids(llm, folder, text, "--tokens=0")
        assert ours == tokenizer.encode(text), text[:80]
        total += len(ours)
    print(f"{total} token ids are equal")


def prompts(tokenizer: Any) -> dict[int, str]:
    days = "".join(f"Day {day}. {STORY}" for day in range(1, 50))
    return {
        5: "The capital of France is",
        32: tokenizer.decode(tokenizer.encode(STORY + "One night in March, a")[:32]),
        1024: tokenizer.decode(tokenizer.encode(days)[:1024]),
    }


def check_generation(llm: str, folder: Path, device: str, sizes: list[int]) -> None:
    tokenizer = transformers.AutoTokenizer.from_pretrained(folder)
    model = transformers.AutoModelForCausalLM.from_pretrained(
        folder, dtype=torch.float32
    )
    flags = [f"--tokens={NEW_TOKENS}", f"--device={device}", "--exact"]
    for size in sizes:
        prompt = prompts(tokenizer)[size]
        inputs = tokenizer(prompt, return_tensors="pt")
        assert inputs.input_ids.shape == (1, size)
        output = model.generate(**inputs, max_new_tokens=NEW_TOKENS, do_sample=False)
        theirs = [output[0, :size].tolist(), output[0, size:].tolist()]
        ours = run_for_ids(llm, folder, prompt, *flags)
        assert ours == theirs, (ours[1], theirs[1])
        text = tokenizer.decode(theirs[1], skip_special_tokens=True)
        print(f"{device}: {len(ours[1])} tokens after {size} are equal: {text[:60]!r}")
        if (device, size) == ("cpu", 5):
            assert run(llm, folder, prompt, *flags) == text + "\n"


def save_random_model(source: Path, folder: Path) -> Path:
    """With what SmolLM2 lacks: untied embeddings, rope scaling, and shards."""
    torch.manual_seed(0)
    config = transformers.LlamaConfig(
        vocab_size=49152,
        hidden_size=64,
        intermediate_size=96,
        num_hidden_layers=2,
        num_attention_heads=4,
        num_key_value_heads=1,
        head_dim=32,
        initializer_range=0.2,
        rope_parameters={
            "rope_type": "llama3",
            "rope_theta": 5000.0,
            "factor": 8.0,
            "low_freq_factor": 1.0,
            "high_freq_factor": 4.0,
            "original_max_position_embeddings": 64,
        },
    )
    model = transformers.LlamaForCausalLM(config).to(torch.float16)
    model.save_pretrained(folder, max_shard_size="7MB")
    assert (folder / "model.safetensors.index.json").exists()
    for name in ["tokenizer.json", "tokenizer_config.json"]:
        shutil.copyfile(source / name, folder / name)
    return folder


def main() -> None:
    llm, parts = sys.argv[1], sys.argv[2:] or ["tokenizer", "random", "cpu", "vulkan"]
    transformers.logging.disable_progress_bar()
    try:
        files = ["*.json", "model.safetensors"]
        folder = Path(snapshot_download(MODEL, allow_patterns=files))
    except OSError as error:
        print(f"skipped: {error}")
        sys.exit(77)
    for part in parts:
        print(f"-- {part}")
        with tempfile.TemporaryDirectory() as name:
            scratch = Path(name)
            if part == "tokenizer":
                check_tokenizer(llm, folder)
                check_tokenizer(llm, like_llama3(folder, scratch))
            elif part == "random":
                check_generation(llm, save_random_model(folder, scratch), "cpu", [32])
            else:
                sizes = [5, 32, 1024] if part == "cpu" else [5, 32]
                check_generation(llm, folder, part, sizes)


if __name__ == "__main__":
    main()
