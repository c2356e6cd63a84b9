"""Translating and launching a `Kernel`."""

from collections.abc import Callable, Sequence
from functools import lru_cache
from math import prod
from typing import NamedTuple

from devarray._core.memory.layout import Shape
from devarray._core.ops.dtypes import DType
from devarray._engines.kernels import walk
from devarray._engines.kernels.compiler import Compiler
from devarray._engines.kernels.custom import launching
from devarray._engines.kernels.custom.errors import CompileError, Fault
from devarray._engines.kernels.custom.language.declarators import Declared
from devarray._engines.kernels.custom.language.functions import Function, Translator
from devarray._engines.kernels.custom.language.unit import Unit
from devarray._engines.kernels.custom.language.values import (
    CONSTANT,
    GLOBAL,
    LOCAL,
    PRIVATE,
    VOID,
    Number,
    Pointer,
    Value,
    Vector,
    own,
)
from devarray._engines.kernels.custom.launching import Argument, Passed, Translation
from devarray._engines.kernels.custom.texts import KernelText
from devarray._engines.kernels.program import pack

_AXES = 3
_MOST_GROUPS = 2**31 - 1  # CUDA's limit


class Parameter(NamedTuple):
    name: str
    written: str  # its type, for messages
    dtype: DType
    is_array: bool
    is_written: bool
    lanes: int  # numbers in each of an array's elements


class Translated(NamedTuple):
    parameters: tuple[Parameter, ...]
    translation: Translation


@lru_cache(maxsize=256)
def translate(text: KernelText, has_float64: bool) -> Translated:
    unit = Unit(is_cuda=False, has_float64=has_float64)
    translator = Translator(unit)
    known = {"__OPENCL_VERSION__": "120", "__OPENCL_C_VERSION__": "120"}
    for name, body in (
        known | ({"cl_khr_fp64": "1"} if has_float64 else {}) | text.defines
    ).items():
        translator.macros.define(f"{text.name}: defines[{name!r}]", name, body)
    translator.read_definitions(text.name, text.source)
    function = _entry(translator, text.name)
    if translator.result_type(function) is not VOID:
        raise function.name.place.error("a kernel must return void")
    parameters, copies = [], ""
    with translator.inside():
        for n, words in enumerate(function.parameters):
            declared = translator.parameter(words)
            with translator.reading(words):
                parameter, value = _parameter(declared)
                translator.bind(declared.name, value)
            parameters.append(parameter)
            unit.dtypes.add(parameter.dtype)
            cast = f"({value.type.declare()})" * parameter.is_array
            copies += f"{value.type.declare(value.code)} = {cast}a{n}; "
        translator.may_share = True
        body = translator.body(function.body[1:-1])[0]
    passed = [Passed(p.dtype, p.is_array, p.is_written) for p in parameters]
    snippets = launching.passing(passed, first_seed=_AXES) | {
        "functions": unit.preamble(),
        "shared": " ".join(f"SHARED {type.declare(name)};" for name, type in unit.shared.items()),
        "body": unit.finished(f"{copies}\n{body}"),
        "arguments": "".join(f"a{n}, " for n in range(len(parameters))),
    }
    return Translated(tuple(parameters), Translation(unit, snippets))


def _entry(translator: Translator, name: str) -> Function:
    kernels = {
        function.name.text: function
        for overloads in translator.functions.values()
        for function in overloads
        if any(word.text in ("kernel", "__kernel") for word in function.head)
    }
    if name not in kernels:
        others = f"; it has {', '.join(kernels)}" if kernels else ", nor any `kernel void` function"
        raise CompileError(f"{name}: the source has no kernel of that name{others}")
    if len(translator.functions[name]) > 1:
        raise translator.functions[name][1].name.place.error(f"{name} is defined twice")
    return kernels[name]


def _parameter(declared: Declared) -> tuple[Parameter, Value]:
    name, type = declared.name, declared.type
    if not name:
        raise Fault("a kernel's parameter needs a name")
    if isinstance(type, Number):
        value = Value(own(name), type, PRIVATE, declared.is_const)
        return Parameter(name, str(type), type.dtype, False, False, 1), value
    if not isinstance(type, Pointer) or not isinstance(type.target, (Number, Vector)):
        raise Fault("a kernel takes numbers, and pointers to numbers or to vectors")
    if declared.space == LOCAL:
        raise Fault("local memory cannot be an argument; declare an array in the kernel")
    if declared.space not in (GLOBAL, CONSTANT):
        raise Fault("a kernel's pointer must be global or constant")
    target = type.target
    dtype = (target.element if isinstance(target, Vector) else target).dtype
    lanes = target.size // dtype.itemsize
    pointer = Pointer(target, GLOBAL, type.is_const, type.is_volatile)
    value = Value(own(name), pointer, PRIVATE, declared.is_const)
    return Parameter(name, str(type), dtype, True, not type.is_const, lanes), value


@lru_cache(maxsize=1024)
def plan(
    compiler: Compiler, text: KernelText, size: Shape, group: Shape | None
) -> Callable[[Sequence[Argument]], None]:
    """Return a function that takes contiguous views and scalars, of the parameters' dtypes."""
    limits, name, items = compiler.limits, text.name, prod(size)
    parameters, translation = translate(text, compiler.context.info.has_float64)
    unit, sizes = translation.unit, pack(_padded(size))
    group = _checked_group(name, unit, size, group)
    if items == 0:
        return lambda arguments: None
    pointers = sum(parameter.is_array for parameter in parameters)
    seeds = _AXES + 2 * (len(parameters) - pointers)
    if group is not None and unit.uses_groups:
        _require_fitting_groups(name, compiler, unit, items, prod(group))
        file, groups, packed = "grouped.c", items // prod(group), b""
        options = {f"GROUP{axis}": extent for axis, extent in enumerate(group)}
        options |= {"group_size": prod(group), "SERIAL": False, "AXES": len(size)}
        options |= {"RANK": 1}
    else:
        axes = [walk.Axis(extent, ()) for extent in size]
        route = walk.chunk_walk(axes, 0, launching.lanes_for(limits, items), least_rank=1)
        route = walk.narrowed(limits, route)
        file, groups = "walked.c", launching.group_count(limits, unit, route.chunks, items)
        packed = pack(route.chunks, route.words)
        options = {"group_size": walk.group_size(limits), "fits_any_group": True}
        options |= {"RANK": route.rank, "NARROW": route.is_narrow}
    launching.require_room(name, limits, pointers, seeds + len(packed) // 8)
    program = launching.build(compiler, file, name, translation, LANES=1, SEEDS=seeds, **options)

    def launch(arguments: Sequence[Argument]) -> None:
        views, bits = launching.pointers_and_seeds(arguments)
        program.kernels["run"].launch(groups, views, sizes + bits + packed, name)

    return launch


def _padded(extents: Shape) -> Shape:
    return extents + (1,) * (_AXES - len(extents))


def _checked_group(name: str, unit: Unit, size: Shape, group: Shape | None) -> Shape | None:
    """Return the group's extent along all three axes, if there is a group."""
    if unit.required_group is not None:
        required = _padded(unit.required_group)
        if len(required) > _AXES or min(required) < 1 or _padded(group or required) != required:
            raise ValueError(f"{name}: group is {group}, but the kernel requires {required}")
        group = required
    if group is None:
        if unit.uses_groups:
            raise TypeError(f"{name}: it uses barriers, local memory or local ids, so give group=")
        return None
    if any(total % extent for total, extent in zip(_padded(size), _padded(group), strict=True)):
        raise ValueError(
            f"{name}: size {size} is not a multiple of group {group}; size counts work-items, "
            "so round it up, and have the kernel skip the spare ones"
        )
    return _padded(group)


def _require_fitting_groups(
    name: str, compiler: Compiler, unit: Unit, items: int, group: int
) -> None:
    limits, device = compiler.limits, compiler.context.name
    if group > limits.max_group_size:
        raise ValueError(
            f"{name}: a group of {group:,} work-items is over {device}'s {limits.max_group_size:,}"
        )
    if items // group > _MOST_GROUPS:
        raise ValueError(f"{name}: {items // group:,} groups are over the limit, {_MOST_GROUPS:,}")
    if (shared := sum(type.size for type in unit.shared.values())) > limits.local_memory:
        raise ValueError(
            f"{name}: it has {shared:,} bytes of local memory, and {device} {limits.local_memory:,}"
        )
