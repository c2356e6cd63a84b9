"""Evaluating nodes.

No lock is held meanwhile, so threads compute side by side, and Ctrl-C or a lack of memory leaves a
node as it was. Two threads may both evaluate one. The first result is kept; the other is dropped
unseen, since the first thread may have gone on to overwrite its inputs.
"""

from collections.abc import Callable, Sequence
from functools import partial
from math import prod
from operator import attrgetter

import numpy as np

from devarray._core import profiling
from devarray._core.engine import Reduction, Unstored
from devarray._core.memory.backlog import Holder, Work, run_together
from devarray._core.memory.layout import Shape
from devarray._core.memory.results import order_like, result_in_order
from devarray._core.memory.view import View
from devarray._core.ops.dtypes import HostArray
from devarray._core.ops.expression import Expression, broadcast_operands
from devarray._core.plans import reduced_dtype
from devarray._dispatch.deferral.graph import Node, Pass, lowered, outline, pending_nodes
from devarray._dispatch.deferral.policy import MOST_REDUCTIONS
from devarray._runtime.device import Device

_IS_ASKED = attrgetter("is_asked")


class MapNode(Node):
    """An element-wise result, or with no steps a copy that has yet to be made."""

    __slots__ = ()

    def _advance(self, others: Sequence[Work]) -> None:
        if not self._run_fused(others):
            self.run_in_steps()

    def run_in_steps(self) -> None:
        """Evaluate each call by itself, on the kernels that it would have had undeferred."""
        while self.view is None:
            for source in self.sources:
                if isinstance(source, MapNode) and source.steps:
                    source.run_in_steps()
            self._run_fused((), alone=True)

    def download(self, read: Callable[[View], HostArray]) -> HostArray:
        if (scalar := self.scalar) is not None:
            with profiling.timed("transfers", "download", self.device.name, self.nbytes):
                return np.array(scalar)
        for source in () if self.steps or self.shape else self.operands:
            host = read(source)
            if self.view is None:  # or it may have been overwritten since
                return host
        return read(self.evaluate())

    def _run_fused(self, others: Sequence[Work], alone: bool = False) -> bool:
        """Return False if the pass is not worth a kernel."""
        with self.device._context.lock:
            if self.view is not None:
                return True
            results, whole = [self], lowered([self])
            is_alone = alone or not (others or whole.nodes[1:])
            for other in () if is_alone else self._companions(whole, others):
                if (wider := lowered([*results, other])).fits:
                    results, whole = [*results, other], wider
        if not (is_alone or is_worth_a_kernel(whole)):
            return False
        store(whole, results)
        return True

    def _companions(self, whole: Pass, others: Sequence[Work]) -> list["MapNode"]:
        """Return the nodes that its pass should store as well."""
        wanted = [node for node in whole.nodes[-2::-1] if is_worth_storing(node)]
        if not (wanted or others):
            return []
        own = (self.shape, self.strides, self.timeline)
        return [
            node
            for node in dict.fromkeys([*wanted, *reversed(others)])
            if isinstance(node, MapNode)
            and node.view is None
            and node.steps
            and (node.shape, node.strides, node.timeline) == own
        ]


class OpaqueNode(Node):
    """What some other primitive makes of views. It is evaluated before any pass that uses it."""

    __slots__ = ("compute",)
    is_opaque = True
    compute: Callable[..., View] | None  # takes the node and its operands

    def _advance(self, others: Sequence[Work]) -> None:
        with self.device._context.lock:
            operands, compute = self.operands, self.compute
        if compute is not None:
            alone = Pass(self.expression, [], [self], 0)
            attempt(alone, [self], lambda: [compute(self, *operands)])

    def become(self, view: View) -> None:
        super().become(view)
        self.compute = None


def store(whole: Pass, results: Sequence[Node]) -> None:
    attempt(whole, results, partial(_map, whole, results))


def _map(whole: Pass, results: Sequence[Node]) -> list[View]:
    device, shape = results[0].device, results[0].shape
    layouts = [(o.shape, o.strides) for o in whole.operands if isinstance(o, View)]
    if len(results) == 1 and order_like(shape, *layouts) == results[0].order:
        return [device._engine.plan_map(whole.expression).run(shape, whole.operands, None)]
    outputs = [result_in_order(device._context, shape, n.dtype, n.order) for n in results]
    device._engine.map(whole.expression, outputs, broadcast_operands(whole.operands, shape))
    return outputs


class ReduceNode(Node):
    """A reduction. By the time that it is needed, it is known whether its input is too."""

    __slots__ = ("reduction", "axes", "whole_shape", "finish")

    def __init__(
        self,
        device: Device,
        reduction: Reduction,
        casts: Expression,
        source: Node | View,
        holder: Holder,
        axes: Sequence[int],
        shape: Shape,
        finish: Callable[[View], object] | None,
    ) -> None:
        """`finish` changes the result in place."""
        form = outline(casts, shape)._replace(dtype=reduced_dtype(reduction, casts))
        super().__init__(device, form, [source], [holder])
        self.reduction, self.axes, self.finish = reduction, tuple(axes), finish
        self.whole_shape = source.shape

    def _advance(self, others: Sequence[Work]) -> None:
        sources = self.sources
        store_what_is_wanted(self.device, sources)
        if not (self._reduce_with_others() or self._reduce()):
            run_together([*sources])

    def _reduce_with_others(self) -> bool:
        """Make one pass of the pending reductions of the same memory, if there is a way."""
        context, own = self.device._context, (self.whole_shape, self.axes, self.timeline)
        with context.lock:
            alike = [
                work
                for work in context.backlog.listed()
                if isinstance(work, ReduceNode)
                and work.view is None
                and (work.whole_shape, work.axes, work.timeline) == own
            ]
            read = {id(storage) for storage, _ in self.inputs()} if alike[1:] else set()
            group = [n for n in alike if any(id(storage) in read for storage, _ in n.inputs())]
            group = (
                group[-MOST_REDUCTIONS:]
                if self in group[-MOST_REDUCTIONS:]
                else group[:MOST_REDUCTIONS]
            )
            if self not in group or len(group) < 2:
                return False
            whole = lowered(group)
            parts = [Unstored(node.reduction, node.operands[0], node.expression) for node in group]
        operands = broadcast_operands(whole.operands, self.whole_shape)
        several = self.device._engine.plan_several(parts, whole.expression, operands, self.axes)
        if several is None or not is_worth_a_kernel(whole, group):
            return False
        attempt(whole, group, lambda: list(map(ReduceNode._finished, group, several())))
        return True

    def _reduce(self) -> bool:
        """Return False if the input must be stored first."""
        with self.device._context.lock:
            if self.view is not None:
                return True
            (source,), whole = self.operands, lowered([self])
        engine, how, axes = self.device._engine, self.reduction, self.axes
        compute: Callable[[], View]
        is_its_copy = isinstance(source, Node) and not source.steps
        if len(whole.nodes) == 1 or (is_its_copy and source.strides == whole.operands[0].strides):
            compute = partial(
                engine.plan_reduce(how, self.expression).run_one, whole.operands[0], axes
            )
        else:
            operands = broadcast_operands(whole.operands, self.whole_shape)
            fused = engine.plan_unstored(
                how, whole.expression, operands, source, self.expression, axes
            )
            if fused is None or not is_worth_a_kernel(whole, [self]):
                return False
            compute = fused
        attempt(whole, [self], lambda: [self._finished(compute())])
        return True

    def _finished(self, out: View) -> View:
        if self.finish is not None:
            self.finish(out)
        return out if out.shape == self.shape else out.reshape(self.shape)


def attempt(whole: Pass, results: Sequence[Node], compute: Callable[[], list[View]]) -> None:
    """Compute on the nodes' stream, and keep the outputs unless another thread was first."""
    context = results[0].device._context
    current, thread = context.current, context.backlog.thread
    before = current.timeline, thread.is_evaluating
    try:
        current.timeline, thread.is_evaluating = results[0].timeline, True
        outputs = compute()
    except (ValueError, BufferError):  # that thread has freed or mapped an input
        if whole.is_stale:
            return
        raise
    finally:
        current.timeline, thread.is_evaluating = before
    with context.lock:
        if not whole.is_stale:
            for node in whole.nodes:
                node.passes += 1
            for node, output in zip(results, outputs, strict=True):
                node.become(output)


def is_worth_a_kernel(whole: Pass, reductions: Sequence[ReduceNode] = ()) -> bool:
    calls = [node for node in whole.nodes if node.expression.steps]
    if len(calls) < 2 and not reductions:
        return True
    if not whole.fits:  # an evaluated operand has added a leaf, and others still need its own
        return False
    if any(map(_IS_ASKED, (*calls, *reductions))):
        return True
    elements = prod(reductions[0].whole_shape) if reductions else calls[0].size
    names = tuple([node.reduction for node in reductions])
    return whole.nodes[0].device._engine.recurs(whole.expression, names, elements)


def is_worth_storing(node: Node, may_be_temporary: bool = False) -> bool:
    """Whether the program can still ask for a node, which would cost more to compute again.

    An argument of the call in progress is still referred to, even if it is a temporary.
    """
    if not node.steps or node.owner() is None:
        return False
    return node.passes >= (2 if node.is_cheap else may_be_temporary)


def store_what_is_wanted(
    device: Device, sources: Sequence[Node], may_be_temporary: bool = False
) -> None:
    """Evaluate the nodes worth storing, ahead of a pass over `sources` that can store none."""
    wanted = [
        node
        for node in device._context.backlog.listed()
        if isinstance(node, MapNode)
        and is_worth_storing(node, may_be_temporary and node in sources)
    ]
    if wanted:
        run_together([node for node in pending_nodes(sources) if node in wanted])
