"""The Rust template declares the ABI by hand. A generated program holds it to the C headers."""

import re
import subprocess

import abi
import pytest

DECLARATIONS = (abi.SDK / "templates/rust/src/abi.rs").read_text()
SCALARS = {"void": "c_void", "char": "c_char", "size_t": "usize", "double": "f64"}


def rust_type(c_type, described):
    c_type = c_type.strip()
    if function := re.fullmatch(r"(.*?)\(\*\)\((.*)\)", c_type):
        result, arguments = function[1].strip(), function[2].split(", ")
        listed = ", ".join(rust_type(each, described) for each in arguments if each != "void")
        returned = "()" if result == "void" else rust_type(result, described)
        return f'unsafe extern "C" fn({listed}) -> {returned}'
    if pointer := re.fullmatch(r"(const )?(.*)\*", c_type):
        return f"*{'const' if pointer[1] else 'mut'} {rust_type(pointer[2], described)}"
    if array := re.fullmatch(r"(.*)\[(\d+)\]", c_type):
        return f"[{rust_type(array[1], described)}; {array[2]}]"
    if integer := re.fullmatch(r"(u?)int(\d+)_t", c_type):
        return (integer[1] or "i") + integer[2]
    if c_type in described and not described[c_type].endswith(" bytes"):
        return rust_type(described[c_type], described)
    return SCALARS.get(c_type) or c_type.removeprefix("culvert_").title().replace("_", "")


def assertions(declarations, described):
    for name in re.findall(r"pub const (\w+)", declarations):
        yield f'assert_eq!({name}, concat!({described["CULVERT_" + name]}, "\\0").as_bytes());'
    for struct, body in re.findall(r"pub struct (\w+) \{(.*?)\n\}", declarations, re.S):
        c_name = "culvert" + re.sub("[A-Z]", r"_\g<0>", struct).lower()
        # A struct that can grow may lack the newest fields.
        if not abi.is_growable(described, c_name):
            yield f"assert_eq!(size_of::<{struct}>(), {abi.number_in(described[c_name])});"
        yield f"let made = MaybeUninit::<{struct}>::uninit(); let start = made.as_ptr();"
        for field in re.findall(r"pub (\w+):", body):
            offset, c_type = described[f"{c_name}.{field}"].split(": ")
            yield f"assert_eq!(addr_of!((*start).{field}) as usize - start as usize, {offset});"
            # Through Option, which is how Rust writes a function that may be null.
            expected = rust_type(c_type, described)
            yield f"let _ = |it: {struct}| -> Option<{expected}> {{ it.{field}.into() }};"


def agrees_with_the_headers(declarations, folder):
    checks = "\n".join(assertions(declarations, abi.describe()))
    uses = "use std::{mem::{size_of, MaybeUninit}, ptr::addr_of};"
    (folder / "check.rs").write_text(f"{declarations}{uses} fn main() {{ unsafe {{ {checks} }} }}")
    command = "/usr/bin/rustc --edition 2021 -A warnings check.rs && ./check"
    return subprocess.run(command, shell=True, cwd=folder).returncode == 0


def test_the_declarations_agree_with_the_headers(tmp_path):
    assert agrees_with_the_headers(DECLARATIONS, tmp_path)


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("pub port: u16", "pub port: i16"),
        ('    pub announce: unsafe extern "C" fn(*mut Entry, Text),\n', ""),
        ("culvert.values/1", "culvert.values/2"),
    ],
)
def test_a_wrong_declaration_is_found(tmp_path, old, new):
    assert old in DECLARATIONS
    assert not agrees_with_the_headers(DECLARATIONS.replace(old, new), tmp_path)
