"""Our declarations of OpenCL's built-in functions, against the header that they stand in for."""

import re
from collections import defaultdict
from pathlib import Path

import numpy as np
import pytest

import devarray
from tests.engines.kernels.rig import Rig
from tests.support.configurations import library

library("pyopencl")
built_ins = library("devarray._backends.opencl.built_ins")
SCALAR = "void|size_t|u?(?:char|short|int|long)|float|double|half"
TYPE = rf"(?:__global |__local |__private )?\b(?:{SCALAR})\d*\b(?: ?\*)?"


def signatures(text):
    """Return each function's types of result and parameters."""
    found = defaultdict(set)
    for line in re.sub(r"__attribute__\(\(\w+\)\)", "", text).splitlines():
        if call := re.fullmatch(r"[\w ]+ (\w+)\(.*\);", line):
            types = re.findall(TYPE, line.replace("unsigned ", "u"))
            found[call[1]].add(tuple(name.replace(" ", "") for name in types))
    return found


@pytest.fixture(scope="module")
def standard():
    wheel = Path(library("pocl_binary_distribution").__file__).parent
    return signatures(next(wheel.rglob("opencl-c.h")).read_text())


def test_a_function_has_all_the_overloads_that_a_kernel_could_choose(standard):
    ours = signatures(built_ins.declarations_for(" ".join([*standard, "convert_"])))
    assert {"sin", "atomic_add", "convert_float4"} < set(ours)
    for name, overloads in ours.items():
        # Kernels use no halves, and OpenCL C 1.2 has no pointer outside an address space.
        usable = {
            types
            for types in standard[name]
            if not any(re.fullmatch(r"half\d*|[a-z]\w*\*", type) for type in types)
        }
        if name == "frexp":  # whose exponent is always a variable
            usable = {types for types in usable if types[-1].startswith("__private")}
        assert overloads == usable, name


def test_no_kernel_file_needs_the_whole_header(standard):
    text = "".join(path.read_text() for path in Path(devarray.__file__).parent.rglob("*.[ch]"))
    text = re.sub("//.*", "", text)
    called = set(re.findall(r"(\w+)\(", text)) & set(standard)
    declared = set(signatures(built_ins.declarations_for(text)))
    assert called - declared == {"intel_sub_group_shuffle"}  # which PoCL is never asked for


def test_a_source_that_needs_another_built_in_gets_the_whole_header(tmp_path):
    path = tmp_path / "clamping.c"
    path.write_text("KERNEL void clamping(GLOBAL i64* out, i64 n) { *out = clamp(n, 2L, 5L); }")
    rig = Rig("cpu", optimize=True)
    out = rig.junk((1,), np.int64)
    rig.compiler.program(str(path), group_size=1).launch("clamping", 1, out, 9)
    assert rig.context.read(out).tolist() == [5]
