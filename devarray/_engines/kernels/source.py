"""Turning C files into the text that a driver compiles.

A kernel is written with ordinary parameters. Drivers want otherwise: `cl.Buffer` arguments cannot
carry an offset, and each separate scalar costs a call at every launch. So each kernel is rewritten
to take its base pointers and one struct of 64-bit words, and to unpack those on entry. The struct
holds the pointers' offsets, and then the other parameters.
"""

import re
from collections.abc import Mapping
from functools import cache
from pathlib import Path
from typing import Literal, NamedTuple

_ROOT = Path(__file__).parent
_INCLUDE = re.compile(r'^ *#include "([^"]+)".*$', re.MULTILINE)
_COMMENT = re.compile(r"//.*")
_KERNEL = re.compile(r"\bKERNEL void (\w+)\(([^{]*)\)\s*\{")
_POINTER = re.compile(r"(GLOBAL (const )?\w+ ?\*) ?(?:__restrict )?(\w+)")
_WORDS = re.compile(r"(?:const )?i64 (\w+)(?:\[(.+)\])?")


class Parameter(NamedTuple):
    kind: Literal["read", "write", "word", "words"]
    name: str


class Source(NamedTuple):
    text: str
    kernels: dict[str, tuple[Parameter, ...]]


def assemble(path: str, defines: Mapping[str, object], snippets: Mapping[str, str]) -> Source:
    """Return a file with its includes, defines and `@snippet@` markers filled in."""
    text = _read(_ROOT / path)
    for name, snippet in snippets.items():
        text = text.replace(f"@{name}@", _inline_includes(snippet, _ROOT))
    kernels: dict[str, tuple[Parameter, ...]] = {}
    is_serial = bool(defines.get("SERIAL"))

    def rewrite(match: re.Match[str]) -> str:
        kernels[match[1]], opening = _rewrite_opening(match[1], match[2], is_serial)
        return opening

    header = "".join(
        f"#define {name} {int(value) if isinstance(value, bool) else value}\n"
        for name, value in defines.items()
    )
    return Source(header + _read(_ROOT / "include/dialect.h") + _KERNEL.sub(rewrite, text), kernels)


@cache
def _read(path: Path) -> str:
    return _inline_includes(_COMMENT.sub("", path.read_text(encoding="utf-8")), path.parent)


def _inline_includes(text: str, folder: Path) -> str:
    def included(match: re.Match[str]) -> str:
        for place in (folder, _ROOT / "include"):
            if (place / match[1]).is_file():
                return _read(place / match[1])
        return _read(_ROOT / match[1])

    return _INCLUDE.sub(included, text)


def _rewrite_opening(
    kernel: str, declarations: str, is_serial: bool
) -> tuple[tuple[Parameter, ...], str]:
    parameters, pointers, offsets, fields, unpacking = [], [], [], [], []
    for declaration in (" ".join(d.split()) for d in declarations.split(",")):
        if pointer := _POINTER.fullmatch(declaration):
            pointer_type, const, name = pointer.groups()
            parameters.append(Parameter("read" if const else "write", name))
            pointers.append(f"{declaration}, ")
            offsets.append(f"i64 {name};")
            unpacking.append(f"{name} = ({pointer_type})((GLOBAL char*){name} + packed.{name});")
        elif words := _WORDS.fullmatch(declaration):
            name, count = words.groups()
            parameters.append(Parameter("words" if count else "word", name))
            fields.append(f"i64 {name}[{count}];" if count else f"i64 {name};")
            unpacking.append(f"{'const i64*' if count else 'i64'} {name} = packed.{name};")
        else:
            raise SyntaxError(f"kernel {kernel}: {declaration!r} is not a GLOBAL pointer or an i64")
    struct, start = f"{kernel}_words", "".join(pointers)
    opening = f"typedef struct {{ {' '.join(offsets + fields)} }} {struct};\n"
    entry = f"KERNEL void {kernel}({start}BY_VALUE {struct} packed) {{"
    if is_serial:
        # PoCL optimises and emits three copies of a kernel, but one of a function that it calls.
        body = f"OUTLINED void {kernel}_body({start}const {struct}* given, GROUP_PARAMETERS)"
        passed = "".join(f"{p.name}, " for p in parameters if p.kind in ("read", "write"))
        opening += f"{body};\n{entry} {kernel}_body({passed}&packed, GROUP_ARGUMENTS); }}\n"
        entry = f"{body} {{ const {struct} packed = *given;"
    opening += f"{entry}\n    {' '.join(unpacking)}"
    return tuple(parameters), opening
