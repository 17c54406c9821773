"""Runs clang-tidy on the given C++ files. tools/lint.sh calls this.

Usage: clang_tidy.py LLVM_BIN_DIR CACHE_DIR FILE...

A header is checked through the sources that include it. A file that has passed
is skipped until it, a header of ours that it reaches, or a setting changes.
"""

import hashlib
import os
import re
import subprocess
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import cache
from pathlib import Path

from compile_commands import ROOT, compile_commands

PRECOMPILED = "tools/sdk/precompiled.h"
PLUGIN = "tools/lint/own_code.cc"
PROTOBUF = ["extension_set", "generated_message_tctable_decl", "message"]
OTHER_SYSTEM = re.compile(r"_(macos|windows)\.(cc|h)$")
INCLUDE = re.compile(r'^\s*#\s*include\s+"([^"]+)"', re.MULTILINE)


@dataclass(frozen=True)
class Job:
    file: str
    language: tuple[str, ...]  # what a precompiled header must agree with
    search: tuple[str, ...]  # include paths and macros

    @property
    def flags(self) -> list[str]:
        return [*self.language, *self.search]

    @property
    def precompiled_key(self) -> tuple[str, ...]:
        """Equal for jobs that can share a precompiled header."""
        libraries = {"abseil-cpp", "googletest", "protobuf"}
        visible = [x for x in libraries if any(x in flag for flag in self.search)]
        return (*self.language, *sorted(visible))


def make_job(file: str, command: list[str]) -> Job:
    """Keeps the flags of a compile command that change what is parsed."""
    # Another version of Clang built clang-tidy, so name the C++ library.
    gcc = next(Path(command[0]).parents[1].glob("lib/gcc/*/*"))
    language = ["--no-default-config", f"--gcc-install-dir={gcc}", "-DNDEBUG"]
    search = ["-DHWY_COMPILE_ONLY_STATIC", "--system-header-prefix=strida/onnx/proto/"]
    for flag, following in zip(command, command[1:], strict=False):
        if flag in ("-iquote", "-isystem"):
            search.append(flag + following)
        elif flag.startswith(("-I", "-D")) and not flag.startswith("-D_"):
            search.append(flag)
        elif re.match(r"--sysroot=|-std=|-f(no-)?(exceptions|rtti)$", flag):
            language.append(flag)
    return Job(file, tuple(language), tuple(search))


@cache
def includes(file: Path) -> list[str]:
    return INCLUDE.findall(file.read_text())


@cache
def reached_files(job: Job) -> list[Path]:
    """Returns the job's file and our headers that it includes, at any depth."""
    dirs = [re.sub("^-(I|iquote)", "", flag) for flag in job.search]
    dirs = [path for path in dirs if not path.startswith("-")]
    files = [Path(job.file).resolve()]
    for file in files:
        for name in includes(file):
            paths = (Path(path, name) for path in dirs)
            found = next((path.resolve() for path in paths if path.exists()), None)
            if found and found not in files:
                files.append(found)
    return files


def package_of(file: str) -> str:
    package = next(d for d in Path(file).parents if (d / "BUILD.bazel").exists())
    return "/".join(package.parts)


def make_jobs(files: list[str], llvm: Path) -> list[Job]:
    files = [file for file in files if not OTHER_SYSTEM.search(file)]
    commands = compile_commands(sorted({f"//{package_of(f)}:all" for f in files}))
    jobs = [make_job(file, commands[file]) for file in files if file in commands]
    reached = {path for job in jobs for path in reached_files(job)}
    others = [f for f in files if Path(f).resolve() not in reached and f != PRECOMPILED]
    if others:
        # A file that no target compiles may include anything, and use RTTI.
        known = [make_job(*item) for item in compile_commands(["//..."]).items()]
        search = tuple(sorted({flag for job in known for flag in job.search}))
        search += (f"-idirafter{llvm.parent}/include",)
        language = tuple(x for x in known[0].language if not x.startswith("-f"))
        jobs += [Job(file, language, search) for file in others]
    return jobs


def fingerprint(job: Job, llvm: Path) -> str:
    digest = hashlib.sha256(repr((job, llvm)).encode())
    settings = map(Path, [".clang-tidy", __file__, PLUGIN])
    for file in [*settings, *reached_files(job)]:
        digest.update(file.read_bytes())
    return digest.hexdigest()


def precompile(job: Job, llvm: Path, output: Path) -> None:
    search = [flag for flag in job.search if flag.startswith("-i")]
    if "protobuf" in job.precompiled_key:
        search += [f"-includegoogle/protobuf/{name}.h" for name in PROTOBUF]
    command = [*job.language, *search, "-Xclang=-skip-function-bodies", "-xc++-header"]
    compiler = next(llvm.glob("clang-[0-9]*"))
    subprocess.run([compiler, *command, PRECOMPILED, "-o", output], check=True)


def build_plugin(llvm: Path, folder: Path) -> Path:
    digest = hashlib.sha256(bytes(llvm) + Path(PLUGIN).read_bytes()).hexdigest()
    plugin = folder / f"{digest}.so"
    if not plugin.exists():
        partial = plugin.with_suffix(f".{os.getpid()}")
        flags = ["-std=c++20", "-DNDEBUG", "-shared", "-fPIC", "-o", str(partial)]
        headers = f"-isystem{llvm.parent}/include"
        subprocess.run([llvm / "clang++", *flags, headers, PLUGIN], check=True)
        partial.replace(plugin)
    return plugin


def main() -> int:
    llvm, passed = Path(sys.argv[1]), Path(sys.argv[2])
    passed.mkdir(parents=True, exist_ok=True)
    os.chdir(ROOT)
    stamps = {
        job: passed / fingerprint(job, llvm) for job in make_jobs(sys.argv[3:], llvm)
    }
    jobs = [job for job, stamp in stamps.items() if not stamp.exists()]
    samples = {job.precompiled_key: job for job in jobs}

    with (
        tempfile.TemporaryDirectory() as tmp,
        ThreadPoolExecutor(os.cpu_count()) as pool,
    ):
        plugin = pool.submit(build_plugin, llvm, passed)
        pchs = {key: Path(tmp, f"{i}.pch") for i, key in enumerate(samples)}
        list(pool.map(lambda key: precompile(samples[key], llvm, pchs[key]), samples))
        tidy = [str(llvm / "clang-tidy"), "--quiet", f"--load={plugin.result()}"]

        def check(job: Job) -> bool:
            flags = [
                *job.flags,
                "-xc++",
                "-include-pch",
                str(pchs[job.precompiled_key]),
            ]
            result = subprocess.run(
                [*tidy, job.file, "--", *flags],
                stdout=subprocess.PIPE,
                stderr=subprocess.STDOUT,
                text=True,
                check=False,
            )
            if result.returncode == 0:
                stamps[job].touch()
            else:
                print(result.stdout or f"{job.file}: clang-tidy failed", flush=True)
            return result.returncode == 0

        return 0 if all(list(pool.map(check, jobs))) else 1


if __name__ == "__main__":
    sys.exit(main())
