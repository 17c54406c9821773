"""What the comparisons with transformers and with llama.cpp share."""

import random

MODEL = "HuggingFaceTB/SmolLM2-135M-Instruct"

TEXTS = [
    "Hello, world! It's 12:45pm; we'll pay $1,234,567.89 and they'RE 100% sure.",
    "  leading, trailing  \n\n\n\ttabs\t\t and   runs    of spaces \r\n \r\n   ",
    "naïve café, cafe\u0301, Straße, Ελληνικά, русский, עברית, العربية, हिन्दी",
    "日本語のテキスト、中文。한국어 🙂👩‍👩‍👧 🇫🇷 \U0001d518\U000e0041",
    "x²+½=Ⅷ, ١٢٣, 2024-01-02, 007,  42 and a1b22c333\n\n4444",
    "no\u00a0break\u2003em\u3000\u3000wide\u200bzero\u2028line\x85next\x0b\x0c\x1f",
    "<|im_start|>user\nHi  <|im_end|>\n<|endoftext|><|im_start|<|im_end|>> <repo_name>",
    "def f(x):\n    return {'a': [x ** 2]}  # \\n\n\n\nclass  B:\n\tpass\n",
    "bytes that have no token: a\x04b \x06\x1d \U00040000",
    "a" * 5000 + " " * 5000 + "=" * 5000,
]
PARTS = [
    *" \n\r\t\u00a0\u3000'.,!-_<|>019²٣aesStdé世🙂ſ",
    *["  ", "the", " of", "'ll", "'RE", "<|im_end|>", "<file_sep>"],
]


def tokenizer_texts() -> list[str]:
    return [*TEXTS, "".join(random.Random(0).choices(PARTS, k=30000))]
