"""Checks that each header a file includes comes from a direct dependency.

Usage: direct_deps.py FILE...

Consumers may build with Bazel's layering_check. It cannot do this job here: the
stand-in modules put a whole library behind each of its labels, and it sees only
the sources that this machine compiles.
"""

import re
import sys
from collections import defaultdict
from fnmatch import fnmatchcase
from xml.etree import ElementTree

from compile_commands import ROOT, bazel

INCLUDE = re.compile(r'^\s*#\s*include\s+["<]([^">]+)[">]', re.MULTILINE)


def expand_braces(pattern: str) -> list[str]:
    match = re.fullmatch(r"(.*)\{(.*)\}(.*)", pattern)
    if not match:
        return [pattern]
    return [match[1] + choice + match[3] for choice in match[2].split(",")]


def third_party_headers() -> dict[str, list[str]]:
    """Maps each third-party label to patterns for the headers that it offers."""
    offers = {
        "//third_party:shaderc": ["shaderc/*"],
        "//third_party:vma": ["vk_mem_alloc.h", "vma/vk_mem_alloc.h"],
    }
    module = ""
    for line in (ROOT / "tools/sdk/modules.txt").read_text().splitlines():
        if line.startswith("module "):
            module = line.split()[1]
        elif line.startswith("//"):
            label, *items = line.split()
            offers[f"@{module}{label}"] = [p for i in items for p in expand_braces(i)]
    return offers


def labels(rule: ElementTree.Element, *attributes: str) -> list[str]:
    return [
        label.attrib["value"]
        for name in attributes
        for label in rule.iterfind(f"*[@name='{name}']/label")
    ]


def path_of(label: str) -> str:
    return label.replace(":", "/").lstrip("/")


def main() -> int:
    query = bazel("query", "--output=xml", "kind('cc_.*|alias', //...)")
    # Python's parser takes XML 1.0, which this is in all but name.
    rules = ElementTree.fromstring(query.partition("?>")[2]).findall("rule")
    aliases = {
        rule.attrib["name"]: actual.attrib["value"]
        for rule in rules
        if (actual := rule.find("label[@name='actual'][@value]")) is not None
    }
    owners = defaultdict(set)
    for rule in rules:
        for header in labels(rule, "hdrs"):
            owners[f"strida/{path_of(header)}"].add(rule.attrib["name"])
    third_party = third_party_headers()
    libraries = {p.split("/")[0] for ps in third_party.values() for p in ps if "/" in p}

    def providers(header: str) -> set[str]:
        return owners.get(header) or {
            label
            for label, patterns in third_party.items()
            if any(fnmatchcase(header, pattern) for pattern in patterns)
        }

    problems = set()
    for rule in rules:
        name = rule.attrib["name"]
        deps = labels(rule, "deps", "implementation_deps")
        direct = {name, *(aliases.get(dep, dep) for dep in deps)}
        for file in map(path_of, labels(rule, "srcs", "hdrs")):
            if file not in sys.argv[1:]:
                continue
            for header in INCLUDE.findall((ROOT / file).read_text()):
                found = providers(header)
                if found and not found & direct:
                    problems.add(f"{name} needs {min(found)} in deps, for {header}")
                elif not found and header.split("/")[0] in libraries:
                    problems.add(
                        f"{file}: no row of tools/sdk/modules.txt has {header}"
                    )
    for problem in sorted(problems):
        print(problem)
    return 1 if problems else 0


if __name__ == "__main__":
    sys.exit(main())
