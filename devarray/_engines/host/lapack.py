"""The `decompose` primitive, by LAPACK on the host, where a device has no solver or kernel."""

from collections.abc import Sequence
from functools import partial
from itertools import takewhile

import numpy as np

from devarray._core import profiling
from devarray._core.engine import Decomposition
from devarray._core.memory.context import Context
from devarray._core.memory.view import View
from devarray._core.ops.dtypes import HostArray, complex_dtype
from devarray._core.quiet import quietly
from devarray._engines.host.blas_threads import on_one_thread
from devarray._engines.host.tall import factor_tall, is_tall


def decompose_on_host(
    context: Context, decomposition: Decomposition, matrices: Sequence[View], full: bool
) -> tuple[View, ...]:
    """Download, factor and upload. This is the only work that a GPU hands to the host."""
    operands = [_on_host(context, matrix) for matrix in matrices]
    nbytes = profiling.bytes_of(matrices)
    with profiling.timed("host_calls", f"LAPACK {decomposition}", context.name, nbytes):
        factors = None
        if not full and is_tall(decomposition, *matrices[0].shape[1:]):
            factors = quietly(_factor_tall, context, decomposition, operands[0])
        factors = factors or quietly(_factor, decomposition, operands, full)
    return tuple(f if isinstance(f, View) else _uploaded(context, f) for f in factors)


def _uploaded(context: Context, array: HostArray) -> View:
    view = context.empty(array.shape, array.dtype)
    context.write(view, np.ascontiguousarray(array))
    return view


def _on_host(context: Context, view: View) -> HostArray:
    direct = context.host_access(view, write=False)
    return context.read(view) if direct is None else direct


def _factor_tall(
    context: Context, decomposition: Decomposition, stack: HostArray
) -> Sequence[HostArray | View] | None:
    """The large factor is written in its place, if the host can touch that."""
    large = direct = None
    if decomposition != "svdvals":
        large = context.empty(stack.shape, stack.dtype)
        direct = context.host_access(large, write=True)
    places = [None] * len(stack) if direct is None else list(direct)
    attempts = map(partial(factor_tall, decomposition), stack, places)
    each = list(takewhile(bool, attempts))
    if len(each) < len(stack):
        return None
    return [
        large if large and f[0] is places[0] else np.stack(f) if f[1:] else f[0][None]
        for f in zip(*each, strict=True)
    ]


def _factor(decomposition: Decomposition, operands: list[HostArray], full: bool) -> list[HostArray]:
    if decomposition == "householder":
        return list(np.linalg.qr(operands[0], mode="raw"))
    options: dict[str, dict[str, object]] = {
        "qr": {"mode": "complete" if full else "reduced"},
        "svd": {"full_matrices": full},
    }
    call = partial(getattr(np.linalg, decomposition), *operands, **options.get(decomposition, {}))
    is_real_eigh = decomposition == "eigh" and not np.iscomplexobj(operands[0])
    result = on_one_thread(call, operands[0].shape[-1]) if is_real_eigh else call()
    factors = list(result) if isinstance(result, tuple) else [result]
    if decomposition in ("eig", "eigvals"):  # NumPy's are real if their values happen to be
        return [np.asarray(factor, complex_dtype(operands[0].dtype)) for factor in factors]
    return factors
