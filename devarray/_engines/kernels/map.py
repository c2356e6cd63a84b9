"""The `map` primitive."""

from collections.abc import Sequence
from functools import lru_cache
from math import prod
from typing import NamedTuple

from devarray._core.dtypes import UNSIGNED_OF_SIZE
from devarray._core.expression import Expression, Operand, conversion
from devarray._core.layout import Shape, Strides
from devarray._core.view import Ramp, Strided, View
from devarray._engines.kernels import codegen, walk
from devarray._engines.kernels.compiler import Compiler, Program, c_type

_CPU_LANES = 256


class _Plan(NamedTuple):
    program: Program
    groups: int
    walk: walk.Walk


def map_expression(
    compiler: Compiler, expression: Expression, outputs: Sequence[View], operands: Sequence[Operand]
) -> None:
    shape = outputs[0].shape
    if not expression.steps and len(operands) == 1 and not isinstance(operands[0], Ramp):
        expression = _as_bits(expression)
    strides = codegen.operand_strides([*operands, *outputs], shape)
    plan = _plan(compiler, expression, shape, tuple(strides))
    if plan is None:  # too many axes for one launch's parameters
        axis = min(range(len(shape)), key=shape.__getitem__)
        for index in range(shape[axis]):
            parts = [o.select(axis, index) if isinstance(o, Strided) else o for o in operands]
            map_expression(compiler, expression, [o.select(axis, index) for o in outputs], parts)
        return
    program, groups, (_, chunks, words, layouts) = plan
    pointers, seeds = codegen.operand_arguments(operands)
    program.launch("map", groups, *outputs, *pointers, chunks, words, layouts, seeds)


def _as_bits(copy: Expression) -> Expression:
    """Let copies and fills of one width share a kernel."""
    dtype = copy.operands[0]
    if dtype.kind == "c" or len(copy.results) > 1:
        return copy
    return conversion(UNSIGNED_OF_SIZE[dtype.itemsize], UNSIGNED_OF_SIZE[dtype.itemsize])


@lru_cache(maxsize=4096)
def _plan(
    compiler: Compiler, expression: Expression, shape: Shape, strides: tuple[Strides, ...]
) -> _Plan | None:
    limits = compiler.limits
    lanes = codegen.lanes_for(limits, expression.dtypes, _CPU_LANES)
    route = walk.elementwise_walk(limits, shape, strides, strides[len(expression.operands)], lanes)
    if not walk.fits(limits, route):
        return None
    program = _program(compiler, expression, route.rank, lanes)
    return _Plan(program, walk.group_count(limits, route.chunks, prod(shape)), route)


@lru_cache(maxsize=4096)
def _program(compiler: Compiler, expression: Expression, rank: int, lanes: int) -> Program:
    operands = len(expression.operands)
    results = [(n, v, c_type(expression.dtypes[v])) for n, v in enumerate(expression.results)]
    snippets = codegen.expression_snippets(expression, compiler.limits) | {
        "outputs": " ".join(f"GLOBAL {name}* out{n}," for n, _, name in results),
        "store": "\n".join(
            f"STORE({name}, v{value}, out{n}, LAYOUT({operands + n}))" for n, value, name in results
        ),
    }
    return compiler.program(
        "map.c",
        group_size=walk.group_size(compiler.limits),
        snippets=snippets,
        RANK=rank,
        LANES=lanes,
        OPERANDS=operands,
        OUTPUTS=len(results),
    )
