"""Laying out the results of element-wise work."""

from collections.abc import Sequence

from devarray._core import layout
from devarray._core.context import Context
from devarray._core.dtypes import DType
from devarray._core.expression import Operand
from devarray._core.layout import Shape
from devarray._core.view import View


def empty_like(context: Context, operands: Sequence[Operand], shape: Shape, dtype: DType) -> View:
    """Allocate with the axes in the order in which the first full operand has them in memory."""
    if len(shape) > 1:
        for operand in operands:
            if isinstance(operand, View) and all(
                stride or extent == 1 for extent, stride in zip(shape, operand.strides, strict=True)
            ):
                if operand.contiguous:
                    break
                axes = layout.memory_order(operand.strides)
                dense = context.empty(tuple([shape[axis] for axis in axes]), dtype)
                return dense.permute(layout.inverse_permutation(axes))
    return context.empty(shape, dtype)
