"""Making nodes of calls. `arguments` are an expression's operands: arrays and scalars."""

from collections.abc import Callable, Sequence
from functools import lru_cache, partial
from math import prod
from threading import get_ident
from typing import Any, TypeVar
from weakref import ref

from devarray._array import DeviceArray, wrap_result
from devarray._core.engine import Reduction
from devarray._core.memory.backlog import Holder, Pending
from devarray._core.memory.layout import Shape, reduced_shape
from devarray._core.memory.view import Strided, View
from devarray._core.ops.dtypes import DType, bool_
from devarray._core.ops.expression import Expression, Slot, cast, conversion, lower, substitute
from devarray._core.plans import MOST_PLANS
from devarray._dispatch.deferral import policy
from devarray._dispatch.deferral.evaluation import MapNode, OpaqueNode, ReduceNode
from devarray._dispatch.deferral.graph import (
    InTheWay,
    Node,
    Window,
    is_shared,
    nobody,
    outline,
    pending_nodes,
)
from devarray._runtime.device import Device

_MOST_SLICINGS = 3  # times over that a node's elements are computed for windows, before it is kept
_MOST_PARTS = 16
JOINABLE = (MapNode, OpaqueNode)  # a reduction is evaluated before it is used

Result = TypeVar("Result")


def has_pending(arguments: Sequence[Any]) -> bool:
    """Whether an argument would take a pass of its own if a call, however small, were made now."""
    for argument in arguments:
        if isinstance(argument, DeviceArray) and not isinstance(data := argument._contents, View):
            node = data.node if isinstance(data, Window) else data
            if not isinstance(node, JOINABLE) or node.view is not None:
                continue
            if node.scalar is None if data is node else not _is_sliver(data, node):
                return True
    return False


def ready(arguments: Sequence[Any]) -> list[Any]:
    """Return the operands for a call that is made now: views and scalars."""
    operands = []
    for argument in arguments:
        if isinstance(argument, DeviceArray):
            data = argument._contents
            if isinstance(data, View):
                argument = data
            elif not isinstance(data, Node) or (scalar := data.scalar) is None:
                argument = argument._view
            else:
                argument = scalar
        operands.append(argument)
    return operands


def _is_sliver(part: Strided, whole: Node) -> bool:
    """One row is likely to be followed by the others, which are quicker to compute together."""
    return bool(part.shape) and part.size * _MOST_PARTS < whole.size


def defer(
    device: Device,
    expression: Expression,
    shape: Shape,
    arguments: Sequence[Any],
    row_major: bool = False,
) -> DeviceArray | None:
    """Return a pending result, or None if the call must be made now."""
    context = device._context
    if context.is_host and depends_on_layout(expression, arguments):
        return None
    while True:  # as `unhindered` does, in fewer calls
        try:
            with context.lock:
                node = map_node(device, expression, shape, arguments, row_major)
                result = listed(wrap_result(device, node), node)
            break
        except InTheWay as hindrance:
            (pending,) = hindrance.args
        pending.evaluate()
    is_too_big = node.size * node.dtype.itemsize > context.info.max_allocation
    if node.reads_shared or (is_too_big and not node.is_asked):
        try:
            node.run()
        finally:
            context.backlog.work.pop(node.number, None)  # a traceback may keep a failure alive
    context.backlog.keep_within_bounds()
    return result


def defer_copy(x: DeviceArray, row_major: bool = False) -> DeviceArray | None:
    """Return a pending copy, or None. Libraries copy inputs that they then only read or update."""
    device, data = x._device, x._contents
    if not policy.is_large(device, data.size // policy.COPY_SCALE) or data.dtype == bool_:
        return None
    # A small part is copied to let go of the whole, and a reversed one may round otherwise.
    is_part = isinstance(data, View) and 2 * data.nbytes <= data.storage.nbytes
    if is_part or any(s <= 0 for n, s in zip(data.shape, data.strides, strict=True) if n > 1):
        return None
    return defer(device, conversion(data.dtype, data.dtype), data.shape, [x], row_major)


def defer_update(x: DeviceArray, expression: Expression, arguments: Sequence[Any]) -> bool:
    """Make a result the new value of `x`, if that is pending and has no views. Tell if it was."""
    device, old = x._device, x._contents
    if not (isinstance(old, JOINABLE) and old.view is None and x._writable and old.shape):
        return False
    if device._context.is_host and depends_on_layout(expression, arguments):
        return False

    def replace(device: Device) -> bool:
        if x._contents is not old or old.view is not None or old.has_windows:
            return False
        node = map_node(device, cast_to(expression, old.dtype), old.shape, arguments)
        if node.strides != old.strides or node.reads_shared:
            return False
        work, key = device._context.backlog.work, old.number
        try:
            listed(x, node)
            x._contents, old.owner = node, nobody
        finally:
            work.pop(key if x._contents is node else node.number, None)
        return True

    is_deferred = unhindered(device, replace)
    device._context.backlog.keep_within_bounds()
    return is_deferred


def defer_reduction(
    reduction: Reduction,
    casts: Expression,
    x: DeviceArray,
    axes: Sequence[int],
    keepdims: bool,
    finish: Callable[[View], object] | None,
) -> DeviceArray | None:
    """Return a pending reduction of `x`, or None if it should be made now."""
    device, source = x._device, x._contents
    kept = reduced_shape(x.shape, axes, keepdims)
    with device._context.lock:
        if not (source.shape and axes):
            return None
        if isinstance(source, View):
            if device._context.is_host or is_shared(source):  # nothing to gain, or not safe
                return None
        elif not (isinstance(source, MapNode) and is_joinable(device, source)):
            return None
        node = ReduceNode(device, reduction, casts, source, holder_of(x), axes, kept, finish)
        result = listed(wrap_result(device, node), node)
    device._context.backlog.keep_within_bounds()
    return result


@lru_cache(maxsize=MOST_PLANS)
def cast_to(expression: Expression, dtype: DType) -> Expression:
    slots = [Slot(number, own) for number, own in enumerate(expression.operands)]
    return lower([cast(substitute(expression, slots), dtype)])[0]


def unhindered(device: Device, call: Callable[..., Result], *arguments: object) -> Result:
    """Make a call under the device's lock, having evaluated whatever it finds in its way."""
    while True:
        try:
            with device._context.lock:
                return call(device, *arguments)
        except InTheWay as hindrance:
            (pending,) = hindrance.args
        pending.evaluate()


def listed(array: DeviceArray, node: Node) -> DeviceArray:
    """Put a node in the backlog for as long as an array lives."""
    work, key = node.device._context.backlog.work, node.number
    node.owner = ref(array, partial(work.pop, key))  # which gets the reference as its default
    work[key] = node
    if node.is_asked:
        policy.fusing[get_ident()].add(node.device)
    return array


def holder_of(x: DeviceArray) -> Holder:
    return ref(x if x._base is None else x._base)


def map_node(
    device: Device,
    expression: Expression,
    shape: Shape,
    arguments: Sequence[Any],
    row_major: bool = False,
) -> MapNode:
    """The caller holds the device's lock."""
    operands, holders, layouts = [], [], []
    for argument in arguments:
        holder: Holder = nobody
        if isinstance(argument, DeviceArray):
            data = argument._contents
            layouts.append((data.shape, data.strides))
            if type(data) is MapNode and data.shape == shape and is_joinable(device, data):
                argument = data
            else:
                holder = holder_of(argument)
                if isinstance(data, View) and data.storage.block is not None:
                    argument = data
                else:
                    argument = _operand(device, data, prod(shape), is_copy=not expression.steps)
        operands.append(argument)
        holders.append(holder)
    node = MapNode(
        device, outline(expression, shape, *(() if row_major else layouts)), operands, holders
    )
    if not node.fits():
        pairs = zip(operands, arguments, strict=True)
        pending = [
            (o.words + o.steps + o.depth, a._contents) for o, a in pairs if isinstance(o, Node)
        ]
        raise InTheWay(max(pending, key=lambda pair: pair[0])[1])
    return node


def _operand(device: Device, data: View | Pending, size: int, is_copy: bool) -> View | Node:
    """Return what stands for an array in a node of `size` elements."""
    node = data.node if isinstance(data, Window) else data
    if not isinstance(node, Node) or node.view is not None:
        view = data if isinstance(data, View) else data.evaluate()
        view.storage.live_block()
        return view
    is_free = not node.steps or (is_copy and node.steps == 1 and not node.is_heavy)
    if (
        not is_free and (data.size < size or (data is not node and data.has_repeats))
    ) or not is_joinable(device, node):
        raise InTheWay(node)
    return _through(data) if isinstance(data, Window) else node


def is_joinable(device: Device, node: Node) -> bool:
    is_pending = node.view is None and isinstance(node, JOINABLE)
    return is_pending and node.timeline is device._context.current.timeline


def _through(window: Window) -> Node:
    """Return a node of just a window's elements, made from the same window of each leaf."""
    whole = window.node
    whole.sliced += window.size
    is_overused = whole.sliced > (_MOST_SLICINGS if whole.is_cheap else 1) * whole.size
    if (
        whole.is_heavy
        or is_overused
        or _is_sliver(window, whole)
        or (path := window.path()) is None
    ):
        raise InTheWay(whole)
    return rebuilt(pending_nodes([whole]), path.shape, path.through, {})


def rebuilt(
    nodes: Sequence[Node], shape: Shape, change: Callable[[View], View], copies: dict[Node, Node]
) -> Node:
    """Return the last of `nodes` in another shape, with each view changed.

    `copies` has what replaces some of the nodes, and gets the others.
    """
    for node in nodes:
        if node in copies:
            continue
        if node.is_opaque:
            raise InTheWay(node)
        operands, holders = [], []
        for operand, holder in zip(node.operands, node.holders, strict=True):
            if isinstance(operand, Node):
                holder, operand = operand.owner, operand.view or copies[operand]
            operands.append(change(operand) if isinstance(operand, View) else operand)
            holders.append(holder)
        copy = MapNode(node.device, outline(node.expression, shape), operands, holders)
        copy.is_asked = node.is_asked
        copies[node] = copy
    return copies[nodes[-1]]


def depends_on_layout(expression: Expression, arguments: Sequence[Any]) -> bool:
    """Whether a call's bits on the host could depend on how it is walked, as in a shared pass.

    NumPy's vector functions round otherwise than those it takes for negative strides. Its powers
    have short cuts for an exponent that does not change along a row.
    """
    if not policy.is_rounded(expression):
        return False
    layouts: list[Strided] = [a._contents for a in arguments if isinstance(a, DeviceArray)]
    is_power = any(step.operation == "pow" for step in expression.steps)
    if is_power and isinstance(arguments[-1], DeviceArray) and arguments[-1].size > 1:
        return True
    return any(min(data.strides, default=0) < 0 for data in layouts)
