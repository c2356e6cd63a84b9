"""Translating and launching an `ElementwiseKernel`."""

import re
from collections.abc import Callable, Sequence
from functools import lru_cache
from math import prod
from typing import NamedTuple

from devarray._core.memory import layout
from devarray._core.memory.layout import Shape, Strides
from devarray._core.memory.view import View
from devarray._core.ops.dtypes import DType
from devarray._engines.kernels import walk
from devarray._engines.kernels.compiler import Compiler
from devarray._engines.kernels.custom import launching
from devarray._engines.kernels.custom.language.functions import Translator
from devarray._engines.kernels.custom.language.mathematics import WORDS
from devarray._engines.kernels.custom.language.unit import Unit
from devarray._engines.kernels.custom.language.values import (
    GLOBAL,
    LONG,
    PRIVATE,
    VOID,
    Array,
    Number,
    Pointer,
    Value,
    integer,
)
from devarray._engines.kernels.custom.launching import Argument, Passed, Translation
from devarray._engines.kernels.custom.texts import ElementwiseText
from devarray._engines.kernels.program import pack

# The first architecture with every atomic of the subset. OpenCL C cannot stop a kernel.
_PREDEFINED = "#define __CUDA_ARCH__ 600\n#define assert(...) ((void)0)"


class _Form(NamedTuple):
    """What a launch depends on in an argument. A scalar has no shape, and a raw one no strides."""

    dtype: DType
    shape: Shape | None
    strides: Strides | None


def plan(
    compiler: Compiler,
    text: ElementwiseText,
    shape: Shape,
    arguments: Sequence[Argument],
    in_place: bool,
) -> Callable[[Sequence[Argument]], None]:
    """Return a function that takes such arguments, and reads only where their views start.

    Views that are not raw have `shape`, which is not empty. Raw ones are contiguous. `in_place`
    tells that an input may be the same elements as an output.
    """
    forms = [
        (a.dtype, a.shape, None if p.is_raw else a.strides)
        if isinstance(a, View)
        else (a.dtype, None, None)
        for p, a in zip(text.parameters, arguments, strict=True)
    ]
    return _plan(compiler, text, shape, tuple(forms), in_place)


@lru_cache(maxsize=1024)
def _plan(
    compiler: Compiler,
    text: ElementwiseText,
    shape: Shape,
    plain_forms: tuple[tuple[DType, Shape | None, Strides | None], ...],
    in_place: bool,
) -> Callable[[Sequence[Argument]], None]:
    limits, size, forms = compiler.limits, prod(shape), [_Form(*form) for form in plain_forms]
    walked = [form.strides for form in forms if form.strides is not None]
    coordinates = _coordinate_shape(text, shape, walked)
    facts = [size, *(coordinates or ())]
    for form in forms:
        if form.shape is not None and form.strides is None:
            steps = layout.row_major_strides(form.shape)
            facts += [prod(form.shape), *form.shape, *(s * form.dtype.itemsize for s in steps)]
    passed = tuple(
        Passed(form.dtype, form.shape is not None, p.is_output)
        for p, form in zip(text.parameters, forms, strict=True)
    )
    raw_ranks = tuple(len(f.shape) for f in forms if f.shape is not None and f.strides is None)
    rank = None if coordinates is None else len(coordinates)
    has_float64 = compiler.context.info.has_float64
    unit, snippets = _translate(text, passed, raw_ranks, rank, in_place, has_float64)

    strides = [layout.row_major_strides(shape), *walked]
    lanes = launching.lanes_for(limits, size)
    route = walk.elementwise_walk(limits, shape, strides, strides[-1], lanes)
    if limits.shape == "gpu" or not walk.fits(limits, route, len(forms) + len(facts)):
        route = walk.elementwise_walk(limits, shape, strides, strides[-1], lanes, least_rank=1)
    route = walk.narrowed(limits, route)
    steps_known = _lane_steps(route, is_needed=limits.shape == "cpu")
    prepare, arguments, slot = "", "", 0
    for n, form in enumerate(forms):
        if form.strides is None:
            arguments += f"a{n}, "
        else:
            slot += 1
            prepare += f"const index_t start{n} = offset_at(LAYOUT({slot}) + 1, at); "
            arguments += f"a{n} + start{n} + lane * {steps_known[slot]}, "
    pointers = sum(p.is_array for p in passed)
    seeds = 2 * (len(passed) - pointers) + len(facts)
    words = seeds + 1 + len(route.words) + len(route.layouts)
    launching.require_room(text.name, limits, pointers, words)
    writes_anywhere = any(p.is_raw and p.is_output for p in text.parameters)
    program = launching.build(
        compiler,
        "elementwise.c",
        text.name,
        Translation(unit, {**snippets, "prepare": prepare, "arguments": arguments}),
        group_size=walk.group_size(limits),
        fits_any_group=True,
        RANK=route.rank,
        LANES=1,
        NARROW=route.is_narrow,
        LAYOUTS=len(strides),
        SEEDS=seeds,
        INDEX_STEP=steps_known[0],
        # Told that lanes are independent, a compiler would also let them share private arrays.
        DIRECT=not (writes_anywhere or unit.has_private_memory or unit.has_loops),
    )
    groups = launching.group_count(limits, unit, route.chunks, size)
    packed = pack(facts, route.chunks, route.words, route.layouts)

    def launch(given: Sequence[Argument]) -> None:
        views, bits = launching.pointers_and_seeds(given)
        program.kernels["elementwise"].launch(groups, views, bits + packed, text.name)

    return launch


def _lane_steps(route: walk.Walk, is_needed: bool) -> list[str]:
    """Return each operand's stride between lanes: as a number, if that helps to vectorise."""
    steps = route.layouts[:: route.rank + 1]
    if not is_needed:
        return ["0"] * len(steps)
    if route.words[1] == 1:  # any will do, so take the commonest kernel
        return ["1"] * len(steps)
    return [str(step) if step in (0, 1) else f"LAYOUT({n})[0]" for n, step in enumerate(steps)]


def _coordinate_shape(text: ElementwiseText, shape: Shape, walked: list[Strides]) -> Shape | None:
    """Return the shape that `_ind.get()` counts in, if it may be asked. CuPy merges axes so too."""
    words = set(re.findall(r"\w+", f"{text.preamble} {text.before} {text.operation} {text.after}"))
    if "_ind" not in words or words.isdisjoint(("get", "ndim")):
        return None
    if not text.merges_axes or len(shape) < 2:
        return shape
    return layout.collapse(shape, walked, range(len(shape)))[0] or (1,)


@lru_cache(maxsize=256)
def _translate(
    text: ElementwiseText,
    passed: tuple[Passed, ...],
    raw_ranks: tuple[int, ...],
    rank: int | None,
    in_place: bool,
    has_float64: bool,
) -> Translation:
    """`seeds` holds the scalars, the size, any `rank` extents, and each raw argument's layout."""
    unit = Unit(is_cuda=True, has_float64=has_float64)
    translator = Translator(unit)
    translator.macros.run("", _PREDEFINED)
    for parameter, argument in zip(text.parameters, passed, strict=True):
        unit.dtypes.add(argument.dtype)
        if isinstance(parameter.type, str):
            translator.bind(parameter.type, Number(argument.dtype))
    translator.macros.run(f"{text.name}: options", text.defines)
    translator.read_definitions(f"{text.name}: preamble", text.preamble)

    at = 2 * sum(not argument.is_array for argument in passed)
    indexer, declared = {"size": Value(f"seeds[{at}]", LONG)}, ""
    if rank is not None:
        unit.has_private_memory = True
        indexer["get"] = Value("coordinates", Array(LONG, rank or 1), PRIVATE, is_const=True)
        indexer["ndim"] = integer(rank)
        declared = f"FIND_COORDINATES({rank}, seeds + {at + 1})"
    at += 1 + (rank or 0)
    names = {"i": Value("i", LONG, PRIVATE, True), "_ind": Value("0", VOID, members=indexer)}
    ranks = iter(raw_ranks)
    for n, (parameter, argument) in enumerate(zip(text.parameters, passed, strict=True)):
        type, is_const = Number(argument.dtype), not argument.is_written
        if not argument.is_array:
            value = Value(f"a{n}", type, PRIVATE, is_const)
        elif parameter.is_raw:
            members = _raw_members(at, axes := next(ranks))
            value = Value(f"a{n}", Pointer(type, GLOBAL, is_const), members=members)
            at += 1 + 2 * axes
        elif in_place and is_const:  # read before any output is written
            value = Value(f"input{n}", type, PRIVATE, is_const)
            declared += f" const {type.declare(value.code)} = *a{n};"
        else:
            value = Value(f"(*a{n})", type, GLOBAL, is_const)
        names[parameter.name] = value

    def statements(title: str, source: str) -> str:
        tokens = translator.macros.run(f"{text.name}: {title}", source)
        if tokens and tokens[-1].text != ";":  # CuPy supplies the last one
            tokens.append(tokens[-1]._replace(kind="symbol", text=";"))
        return translator.body(tokens)[0]

    with translator.inside():
        translator.scope.update(names)
        with translator.inside():
            before = statements("loop_prep", text.before)
            with translator.inside():
                operation = statements("operation", text.operation)
            after = statements("after_loop", text.after)
    bodies = {"before": before, "operation": operation, "after": after}
    snippets = {key: unit.finished(code) for key, code in bodies.items()}
    snippets |= {"functions": unit.preamble(), "locals": declared}
    return Translation(unit, snippets | launching.passing(passed, first_seed=0))


def _raw_members(at: int, rank: int) -> dict[str, Value]:
    return {
        "size": Value(f"seeds[{at}]", LONG),
        "shape": Value(f"(seeds + {at + 1})", WORDS),
        "strides": Value(f"(seeds + {at + 1 + rank})", WORDS),
        "ndim": integer(rank),
    }
