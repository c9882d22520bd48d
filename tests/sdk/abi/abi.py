#!/usr/bin/python3
"""Describes the plugin ABI as clang sees it, and compares it with the baseline.

    tests/sdk/abi/abi.py            lists the incompatible changes
    tests/sdk/abi/abi.py --renew    records the headers as the new baseline

A description maps each name to a text. A struct has its size, and `struct.field` its offset and
type. The target is fixed, so that every machine gives the same description.
"""

import json
import re
import subprocess
import sys
from pathlib import Path

SDK = Path(__file__).resolve().parents[3] / "sdk"
BASELINE = SDK / "abi-baseline.json"


def clang(include, *options):
    source = "".join(f'#include "{each}"\n' for each in sorted(include.glob("culvert/abi/*.h")))
    command = ["clang-19", "--target=x86_64-linux-gnu", "-ffreestanding", f"-I{include}", *options]
    return subprocess.check_output([*command, "-x", "c", "-"], input=source, text=True)


def macros(include):
    # Include guards have no value, and so are left out.
    return re.findall(r"^#define (CULVERT_\w+) (.+)$", clang(include, "-E", "-dM"), re.MULTILINE)


def declarations(include):
    for node in json.loads(clang(include, "-fsyntax-only", "-Xclang", "-ast-dump=json"))["inner"]:
        if node["kind"] in ("TypedefDecl", "FunctionDecl") and node["name"].startswith("culvert_"):
            if not node["type"]["qualType"].startswith("struct "):
                yield node["name"], node["type"]["qualType"]
        elif node["kind"] == "EnumDecl":
            yield from enumerators(node)


def enumerators(enum):
    value = -1
    for constant in enum["inner"]:
        given = [each["value"] for each in constant.get("inner", []) if "value" in each]
        value = int(given[0]) if given else value + 1
        yield constant["name"], str(value)


def layouts(include):
    dump = clang(include, "-fsyntax-only", "-Xclang", "-fdump-record-layouts-complete")
    for name, body, size in re.findall(r"\| struct (culvert_\w+)\n(.*?)sizeof=(\d+)", dump, re.S):
        yield name, f"{size} bytes"
        # The fields of a nested struct are indented further.
        for offset, kind, field in re.findall(r"(\S+) \|   (\S.*) (\w+)$", body, re.MULTILINE):
            yield f"{name}.{field}", f"{offset}: {kind.replace('struct ', '')}"


def describe(include=SDK / "include"):
    return dict([*macros(include), *declarations(include), *layouts(include)])


def number_in(text):
    """A struct's size, or a field's offset."""
    return int(re.match(r"\d+", text)[0])


def is_growable(description, struct):
    return description.get(f"{struct}.size") == "0: uint32_t"


def incompatibilities(old, new):
    for name, was in old.items():
        if name not in new:
            yield f"{name} is gone"
        elif new[name] != was and not is_growable(old, name):
            yield f"{name} was `{was}` and is `{new[name]}`"
    for name in new.keys() - old.keys():
        struct, _, field = name.partition(".")
        if not field or struct not in old:
            continue
        if not is_growable(old, struct):
            yield f"{name} is new in a struct that cannot grow"
        elif number_in(new[name]) < number_in(old[struct]):
            yield f"{name} is new within the old size, so `size` cannot tell whether it is there"


def baseline():
    return json.loads(BASELINE.read_text())


if __name__ == "__main__":
    if sys.argv[1:] == ["--renew"]:
        BASELINE.write_text(json.dumps(describe(), indent=2) + "\n")
    else:
        sys.exit("\n".join(incompatibilities(baseline(), describe())) or 0)
