"""Several reductions of the same operands in one pass: `cpu_several.c` and `gpu_several.c`."""

from collections.abc import Callable, Sequence
from functools import lru_cache

from devarray._core.engine import Reduction, Unstored
from devarray._core.memory.view import Strided, View
from devarray._core.ops.dtypes import is_half, kind_of
from devarray._core.ops.expression import Expression, Operand, conversion
from devarray._core.plans import depends_on_order
from devarray._engines.kernels import walk
from devarray._engines.kernels.accumulators import accumulator
from devarray._engines.kernels.compiler import Compiler
from devarray._engines.kernels.operands import Form, forms, pointers_and_seeds
from devarray._engines.kernels.program import Program, pack
from devarray._engines.kernels.reduce import OWN_WORDS, partials_for, reduce_expression
from devarray._engines.kernels.reduce.unstored import first_pass
from devarray._engines.kernels.statements import Access, statements


def plan_several(
    compiler: Compiler,
    reductions: Sequence[Unstored],
    terms: Expression,
    operands: Sequence[Operand],
    axes: Sequence[int],
) -> Callable[[], list[View]] | None:
    dtypes = [terms.dtypes[result] for result in terms.results]
    names = tuple([each.reduction for each in reductions])
    is_plain = all(kind_of(d) in "iuf" and not is_half(d) for d in dtypes)
    if not is_plain or any(name.startswith("arg") for name in names):
        return None
    shape = next(o.shape for o in operands if isinstance(o, Strided))
    shared = first_pass(compiler, names[0], terms, shape, forms(operands), axes)
    if shared is None or (tasks := shared.tasks) is None:
        return None
    if not walk.fits(compiler.limits, tasks.route, len(operands) + OWN_WORDS + 2 * len(names)):
        return None
    for reduction, stored, casts in reductions:
        if depends_on_order(reduction, casts):
            alone = first_pass(compiler, reduction, casts, shape, [Form(stored.strides)], axes)
            if alone is None or alone.order != shared.order:
                return None

    def run() -> list[View]:
        context, kept = compiler.context, tuple([n for a, n in enumerate(shape) if a not in axes])
        results = [context.empty(kept, dtype) for dtype in dtypes]
        outputs = [
            partials_for(context, shared, r, r.dtype) if shared.splits > 1 else r for r in results
        ]
        pointers, seeds = pointers_and_seeds(operands, tasks.accesses)
        for name, dtype in zip(names, dtypes, strict=True):
            seeds += accumulator(name, dtype).identity
        program = _program(compiler, names, terms, tasks.accesses, tasks.route.rank, *tasks.defines)
        words = seeds + pack(tasks.number) + tasks.packed
        program.kernels["reduce"].launch(tasks.groups, (*outputs, *pointers), words)
        for name, result, output in zip(names, results, outputs, strict=True):
            if output is not result:
                copy = conversion(result.dtype, result.dtype)
                reduce_expression(context, compiler, name, copy, result, [output])
        return results

    return run


@lru_cache(maxsize=1024)
def _program(
    compiler: Compiler,
    reductions: tuple[Reduction, ...],
    terms: Expression,
    accesses: tuple[Access, ...],
    rank: int,
    *layout: tuple[str, object],
) -> Program:
    pairs = zip(reductions, terms.results, strict=True)
    accumulators = [accumulator(reduction, terms.dtypes[result]) for reduction, result in pairs]
    calls = [call for each in accumulators for call in each.calls]
    snippets, results = statements(terms, accesses, compiler.limits, calls)
    lines = [snippets["functions"]]
    for n, (each, result) in enumerate(zip(accumulators, results, strict=True)):
        own = each.defines | {"accumulate": f"accumulate_{n}"}
        lines += [f"#define {name} {_spelled(value)}" for name, value in own.items()]
        lines += ['#include "accumulate.h"', *(f"#undef {name}" for name in own)]
        numbered = each.defines | {"RESULT": result}
        lines += [f"#define {name}_{n} {_spelled(value)}" for name, value in numbered.items()]
    numbers = range(len(reductions))
    lines.append(f"#define EACH(step) {' '.join(f'step({n})' for n in numbers)}")
    snippets["functions"] = "\n".join(lines)
    snippets["outputs"] = " ".join(f"GLOBAL ELEMENT_{n}* out{n}," for n in numbers)
    defines = {
        "RANK": rank,
        "OPERANDS": len(terms.operands),
        "REDUCTIONS": len(reductions),
        "LAYOUTS": len(accesses) - accesses.count("scalar") + 1,
        "DIRECT": "dense" in accesses,
        **dict(layout),
    }
    return compiler.program(
        f"reduce/{compiler.limits.shape}_several.c",
        group_size=walk.group_size(compiler.limits),
        fits_any_group=True,
        may_draft=False,
        snippets=snippets,
        label=f"{'+'.join(reductions)} {terms}",
        **defines,
    )


def _spelled(value: object) -> object:
    return int(value) if isinstance(value, bool) else value
