"""Usage: benchmark.py OUR_BENCHMARK RUST_PROGRAM [ROUNDS]

Prints, for each representation and encoding, Rust's time divided by ours. The two
programs take turns, and each case keeps its best round. `run.sh benchmark` builds
them and calls this.
"""

import json
import subprocess
import sys

SECONDS_EACH = 0.02

# By name: the size of the encoding in bytes, and the CPU time in nanoseconds.
Results = dict[str, tuple[int, float]]


def run_ours(program: str) -> Results:
    command = [
        program,
        "--benchmark_format=json",
        f"--benchmark_min_time={SECONDS_EACH}s",
    ]
    cases = json.loads(subprocess.check_output(command))["benchmarks"]
    return {case["name"]: (int(case["bytes"]), case["cpu_time"]) for case in cases}


def run_rust(program: str) -> Results:
    output = subprocess.check_output(
        [program, "benchmark", str(SECONDS_EACH)], text=True
    )
    rows = (line.split() for line in output.splitlines())
    return {name: (int(size), float(time)) for name, size, time in rows}


def best(rounds: tuple[Results, ...]) -> Results:
    return {name: min(results[name] for results in rounds) for name in rounds[0]}


def main() -> None:
    count = int(sys.argv[3]) if len(sys.argv) > 3 else 3
    rounds = [(run_ours(sys.argv[1]), run_rust(sys.argv[2])) for _ in range(count)]
    ours, rust = (best(side) for side in zip(*rounds, strict=True))
    if {n: size for n, (size, _) in ours.items()} != {
        n: size for n, (size, _) in rust.items()
    }:
        sys.exit("the two programs do not encode the same cases to the same sizes")

    parts = [name.split("/") for name in ours]
    sizes, types, encodings, ways = (
        dict.fromkeys(column) for column in zip(*parts, strict=True)
    )
    for size in sizes:
        print(f"\n| {size}: encode / decode | {' | '.join(encodings)} |")
        print("|---" * (len(encodings) + 1) + "|")
        for type_name in types:
            cells = []
            for encoding in encodings:
                names = [f"{size}/{type_name}/{encoding}/{way}" for way in ways]
                cells.append(
                    " / ".join(f"{rust[n][1] / ours[n][1]:.1f}" for n in names)
                )
            print(f"| `{type_name}` | {' | '.join(cells)} |")
    print("\nSlower than Rust:")
    for name, (_, time) in ours.items():
        if time > rust[name][1]:
            print(f"  {name}: {time:.0f} ns, against {rust[name][1]:.0f} ns")


if __name__ == "__main__":
    main()
