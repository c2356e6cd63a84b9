"""From a call's layouts to its launch. That of row-major arrays depends only on the size."""

from collections.abc import Sequence
from functools import lru_cache
from math import prod

from devarray._core.engine import MapPlan
from devarray._core.memory.layout import Shape, Strides, broadcast_strides, row_major_strides
from devarray._core.memory.results import order_like, strides_in_order
from devarray._core.memory.view import Ramp, Strided, View
from devarray._core.ops.dtypes import Scalar
from devarray._core.ops.expression import Expression, Operand
from devarray._engines.kernels.compiler import Compiler
from devarray._engines.kernels.map import Launch, plan_launch
from devarray._engines.kernels.operands import Form

Layout = tuple[Shape, Strides, bool] | None  # and whether it is a ramp. A scalar has none


def plan_map(compiler: Compiler, expression: Expression) -> MapPlan:
    dtype, context = expression.dtypes[expression.results[0]], compiler.context
    itemsize, allocate = dtype.itemsize, context.allocate

    def run_strided(shape: Shape, operands: Sequence[Operand], out: View | None) -> View:
        layouts = [
            (o.shape, o.strides, type(o) is Ramp) if isinstance(o, Strided) else None
            for o in operands
        ]
        strides, launch = _strided(compiler, expression, shape, out and out.strides, *layouts)
        if out is None:
            out = View(allocate(prod(shape) * itemsize), 0, shape, strides, dtype)
        if launch is not None:
            launch((out,), operands)
        return out

    def run(shape: Shape, operands: Sequence[Operand], out: View | None) -> View:
        strides, size, scalars = row_major_strides(shape), prod(shape), 0
        for n, operand in enumerate(operands):
            if not isinstance(operand, Strided):
                scalars |= 1 << n
            elif type(operand) is not View or operand.shape != shape or operand.strides != strides:
                return run_strided(shape, operands, out)
        if not size or (out is not None and out.strides != strides):
            return run_strided(shape, operands, out)
        if out is None:
            out = View(allocate(size * itemsize), 0, shape, strides, dtype)
        _launch(compiler, expression, size, scalars)((out,), operands)
        return out

    def run_alike(*views: View, out: View | None = None) -> View:
        shape, size = views[0].shape, views[0].size
        strides = row_major_strides(shape)
        for view in views:
            if view.strides != strides or not size:
                return run_strided(shape, views, out)
        if out is None:
            out = View(allocate(size * itemsize), 0, shape, strides, dtype)
        _launch(compiler, expression, size, 0)((out,), views)
        return out

    def run_with_scalar(view: View, scalar: Scalar, out: View | None = None) -> View:
        shape, size = view.shape, view.size
        if not size or view.strides != row_major_strides(shape):
            return run_strided(shape, (view, scalar), out)
        out = out or View(allocate(size * itemsize), 0, shape, view.strides, dtype)
        _launch(compiler, expression, size, 0b10)((out,), (view, scalar))
        return out

    def update(target: View, other: View | Scalar) -> View:
        if isinstance(other, View):
            return run_alike(target, other, out=target)
        return run_with_scalar(target, other, target)

    return MapPlan(run, run_alike, run_with_scalar, update)


@lru_cache(maxsize=4096)
def _launch(compiler: Compiler, expression: Expression, size: int, scalars: int) -> Launch:
    """`scalars` has a bit for each operand that is one."""
    places = range(len(expression.operands) + 1)
    forms = tuple(Form(None if scalars >> n & 1 else (1,)) for n in places)
    return plan_launch(compiler, expression, (size,), forms)


@lru_cache(maxsize=4096)
def _strided(
    compiler: Compiler, expression: Expression, shape: Shape, out: Strides | None, *layouts: Layout
) -> tuple[Strides, Launch | None]:
    """Return the result's strides, and the launch unless it is empty."""
    forms, views = [], []
    for layout in layouts:
        if layout is None:
            forms.append(Form(None))
            continue
        own, strides, is_ramp = layout
        strides = strides if own == shape else broadcast_strides(own, strides, len(shape))
        forms.append(Form(strides, is_ramp))
        views += [] if is_ramp else [(shape, strides)]
    if out is None:
        out = strides_in_order(shape, order_like(shape, *views))
    return out, None if 0 in shape else plan_launch(
        compiler, expression, shape, (*forms, Form(out))
    )
