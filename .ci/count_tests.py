"""Prints how many test cases passed, failed and were skipped in a Bazel run.

Usage: count_tests.py BUILD_EVENTS.json

Each skipped case is named on stderr.
"""

import json
import sys
from collections import Counter
from pathlib import Path
from typing import Any
from urllib.parse import unquote, urlparse
from xml.etree import ElementTree


def outcome(case: ElementTree.Element) -> str:
    if case.find("failure") is not None or case.find("error") is not None:
        return "failed"
    if case.find("skipped") is not None or case.get("status") == "notrun":
        return "skipped"
    return "passed"


def count(result: dict[str, Any]) -> Counter[str]:
    counts: Counter[str] = Counter()
    for output in result.get("testActionOutput", []):
        if output["name"] == "test.xml":
            report = ElementTree.parse(unquote(urlparse(output["uri"]).path))
            for case in report.iter("testcase"):
                counts[outcome(case)] += 1
                if outcome(case) == "skipped":
                    name = f"{case.get('classname')}.{case.get('name')}"
                    print(f"{name} skipped itself", file=sys.stderr)
    # A binary can fail after its last case, as when a sanitizer finds a leak.
    if result["status"] != "PASSED":
        counts["failed"] = max(counts["failed"], 1)
    return counts


def main() -> None:
    total: Counter[str] = Counter()
    for event in map(json.loads, Path(sys.argv[1]).read_text().splitlines()):
        if "testResult" in event:
            total += count(event["testResult"])
    print(total["passed"], total["failed"], total["skipped"])


if __name__ == "__main__":
    main()
