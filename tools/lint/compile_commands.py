#!/usr/bin/env python3
"""Writes compile_commands.json, for clangd and clang-tidy, in the repository root.

Usage: tools/lint/compile_commands.py [TARGET_PATTERN...]   (default //...)
"""

import json
import subprocess
import sys
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]


def bazel(command: str, *args: str) -> str:
    """Returns what a Bazel command prints; exits with its messages if it fails."""
    result = subprocess.run(
        [ROOT / "bazelw", command, "--noshow_progress", *args],
        cwd=ROOT,
        capture_output=True,
        text=True,
        check=False,
    )
    if result.returncode != 0:
        sys.exit(result.stderr)
    return result.stdout


def compile_commands(patterns: list[str]) -> dict[str, list[str]]:
    """Maps each source file to its command, whose paths start at the root."""
    # This makes the generated and prefixed headers, and compiles nothing.
    bazel("build", "--output_groups=compilation_prerequisites_INTERNAL_", *patterns)
    query = f"mnemonic(CppCompile, {' + '.join(patterns)})"
    graph = bazel("aquery", "--output=jsonproto", "--noinclude_artifacts", query)
    commands = {}
    for action in json.loads(graph).get("actions", []):
        arguments = action["arguments"]
        source = arguments[arguments.index("-c") + 1]
        if not source.startswith(("bazel-out/", "external/")):
            commands[source] = arguments

    # Bazel links bazel-out into the root itself.
    external = ROOT / "external"
    external.unlink(missing_ok=True)
    external.symlink_to((ROOT / "bazel-out").resolve().parents[2] / "external")
    return commands


def main() -> None:
    entries = [
        {"directory": str(ROOT), "file": source, "arguments": arguments}
        for source, arguments in compile_commands(sys.argv[1:] or ["//..."]).items()
    ]
    (ROOT / "compile_commands.json").write_text(json.dumps(entries, indent=1))
    print(f"wrote {len(entries)} commands to {ROOT / 'compile_commands.json'}")


if __name__ == "__main__":
    main()
