"""Pending results as a graph, whose leaves are views and scalars."""

from __future__ import annotations

from abc import abstractmethod
from collections.abc import Iterable, Sequence
from functools import lru_cache
from itertools import count
from math import prod
from typing import Any, NamedTuple

from devarray._core.memory import layout
from devarray._core.memory.backlog import Holder, Pending, Work
from devarray._core.memory.layout import Shape, Strides
from devarray._core.memory.results import order_like, strides_in_order
from devarray._core.memory.storage import Storage
from devarray._core.memory.view import View
from devarray._core.ops.dtypes import DType
from devarray._core.ops.expression import Expression, Slot, Term, Value, lower
from devarray._core.plans import MOST_PLANS
from devarray._dispatch.deferral import policy
from devarray._dispatch.deferral.policy import ARRAY_WORDS, MOST_STEPS, MOST_WORDS, SCALAR_WORDS
from devarray._runtime.device import Device

_numbers = count(1)


def nobody() -> None:
    """The holder of what no array refers to."""


class InTheWay(Exception):
    """A node must be evaluated before the work in hand can go on, and outside the lock."""


class Outline(NamedTuple):
    """What a node takes from its expression and its operands' layouts."""

    expression: Expression
    shape: Shape
    dtype: DType
    size: int
    order: list[int] | None
    strides: Strides
    steps: int
    is_heavy: bool


@lru_cache(maxsize=MOST_PLANS)
def outline(expression: Expression, shape: Shape, *layouts: tuple[Shape, Strides]) -> Outline:
    dtype, order = expression.dtypes[expression.results[0]], order_like(shape, *layouts)
    strides = strides_in_order(shape, order)
    steps, is_heavy = len(expression.steps), policy.is_heavy(expression)
    return Outline(expression, shape, dtype, prod(shape), order, strides, steps, is_heavy)


class Node(Pending):
    """One call's result. It has the layout that its memory will have, and is a leaf once that has.

    Attributes:
        operands: Nodes, views and scalars, which broadcast to one shape. Empty once evaluated.
        sources: The nodes among them.
        holders: For each operand that is a view, what tells whether the program still has it.
        number: Its key in the backlog.
        owner: The same for the node itself. Only a node with an owner is in the backlog.
        steps, words: Upper bounds on the size of the kernel that evaluates it.
        depth: The longest chain of nodes under it. Copies add to that and to nothing else.
        reads_shared: Whether something other than devarray can write to an operand.
        passes: How many passes have computed it without storing it.
        sliced: How many elements have been taken from it through windows.
    """

    __slots__ = (
        *("device", "timeline", "expression", "operands", "sources", "holders", "order", "view"),
        *("owner", "number", "oldest", "steps", "words", "depth", "passes", "sliced"),
        *("is_heavy", "is_asked", "is_operand", "has_windows", "reads_shared"),
    )
    is_opaque = False  # True where no other node's pass can compute it
    oldest: int
    steps: int
    words: int
    depth: int
    is_heavy: bool

    def __init__(
        self, device: Device, form: Outline, operands: Sequence[Any], holders: Sequence[Holder]
    ) -> None:
        """The caller holds the device's lock, and no operand is a node that has been evaluated."""
        context = device._context
        self.device, self.timeline = device, context.current.timeline
        self.expression, self.shape, self.dtype, self.size, self.order, self.strides = form[:6]
        self.operands, self.holders = operands, holders
        self.number = oldest = number = next(_numbers)
        self.view: View | None = None
        self.owner: Holder = nobody
        self.is_operand = self.has_windows = self.reads_shared = False
        self.passes = self.sliced = self.depth = words = 0
        self.sources: tuple[Node, ...] = ()
        steps, is_heavy = form[6:]
        for operand in operands:
            if isinstance(operand, View):
                words += ARRAY_WORDS
                context.backlog.will_read(operand.storage, number)
                if is_shared(operand):
                    self.reads_shared = True
            elif isinstance(operand, Node):
                operand.is_operand = True
                self.sources += (operand,)
                steps, words = steps + operand.steps, words + operand.words
                is_heavy = is_heavy or operand.is_heavy
                if operand.oldest < oldest:
                    oldest = operand.oldest
                if operand.depth >= self.depth:
                    self.depth = operand.depth + 1
            else:
                words += SCALAR_WORDS
        self.steps, self.words, self.is_heavy, self.oldest = steps, words, is_heavy, oldest
        self.is_asked = policy.is_asked() if policy.fusing else False

    def run(self, others: Sequence[Work] = ()) -> None:
        while self.view is None:
            try:
                self._advance(others)
            except InTheWay as hindrance:
                (pending,) = hindrance.args
            except (ValueError, BufferError):
                # Only a thread that has evaluated it can have freed or mapped an input.
                if self.view is None:
                    raise
                return
            else:
                continue
            pending.evaluate()

    @abstractmethod
    def _advance(self, others: Sequence[Work]) -> None:
        """Try to evaluate it, or else a part of it."""

    @property
    def nbytes(self) -> int:
        return self.size * self.dtype.itemsize

    @property
    def is_too_big(self) -> bool:
        return self.nbytes > self.device._context.info.max_allocation

    @property
    def is_cheap(self) -> bool:
        return self.steps <= policy.CHEAP_STEPS and not self.is_heavy

    @property
    def scalar(self) -> Any:
        """For an element that the host has already loaded, its value. Otherwise None."""
        for source in () if self.steps or self.shape else self.operands:
            return None if isinstance(source, (View, Node)) else source
        return None

    def evaluate(self) -> View:
        while self.view is None:
            self.run()
        return self.view

    def restride(self, shape: Shape, strides: Strides, shift: int = 0) -> Any:
        self.has_windows = True
        return Window(self, shift, shape, strides)

    def inputs(self) -> list[tuple[Storage, Holder]]:
        found = []
        for node in pending_nodes([self]):
            for operand, holder in zip(node.operands, node.holders, strict=False):
                if isinstance(operand, View):
                    found.append((operand.storage, holder))
                elif isinstance(operand, Node) and operand.view is not None:
                    found.append((operand.view.storage, operand.owner))
        return found

    def fits(self) -> bool:
        """Whether one kernel can evaluate it. The counters count twice what is used twice."""
        if self.depth > MOST_STEPS:
            return False
        if self.steps <= MOST_STEPS and self.words + ARRAY_WORDS <= MOST_WORDS:
            return True
        whole = lowered([self])
        self.steps = sum([len(node.expression.steps) for node in whole.nodes])
        self.words = whole.words - ARRAY_WORDS
        return self.steps <= MOST_STEPS and whole.fits

    def become(self, view: View) -> None:
        """The caller holds the device's lock."""
        backlog = self.device._context.backlog
        if self.is_operand:
            backlog.will_read(view.storage, next(_numbers))
        self.view, self.operands, self.sources, self.holders = view, (), (), ()
        backlog.work.pop(self.number, None)


def is_shared(view: View) -> bool:
    """Whether something other than devarray can write to it."""
    storage = view.storage
    block = storage.block
    return block is None or block.pool is None or bool(storage.last_lease and storage.leased)


class Window(Pending):
    """A view of a node's memory, from before there is any. `shift` counts elements."""

    __slots__ = ("node", "shift")

    def __init__(self, node: Node, shift: int, shape: Shape, strides: Strides) -> None:
        self.node, self.shift = node, shift
        self.shape, self.strides, self.dtype, self.size = shape, strides, node.dtype, prod(shape)

    def restride(self, shape: Shape, strides: Strides, shift: int = 0) -> Window:
        return Window(self.node, self.shift + shift, shape, strides)

    def evaluate(self) -> View:
        return self.node.evaluate().restride(self.shape, self.strides, self.shift)

    def path(self) -> Path | None:
        """Return how it moves through the node's axes, unless it runs from one into the next."""
        start = self._position(self.shift)
        moves = []
        for extent, stride in zip(self.shape, self.strides, strict=True):
            after = self._position(self.shift + stride) if extent > 1 else start
            moves.append([there - here for here, there in zip(start, after, strict=True)])
        for axis, extent in enumerate(self.node.shape):
            low, high = layout.reach(self.shape, tuple([move[axis] for move in moves]))
            if start[axis] + low < 0 or start[axis] + high >= extent:
                return None
        return Path(self.node.shape, self.shape, start, moves)

    def _position(self, offset: int) -> list[int]:
        return [offset // s % n for n, s in zip(self.node.shape, self.node.strides, strict=True)]


class Path(NamedTuple):
    """A window in terms of indices: its first element's, and what a step on each axis adds."""

    whole: Shape
    shape: Shape
    start: list[int]
    moves: list[list[int]]

    def through(self, view: View) -> View:
        """Return the same window of an operand."""
        own = view.broadcast_to(self.whole).strides
        shift, *strides = (
            sum([n * stride for n, stride in zip(indices, own, strict=True)])
            for indices in (self.start, *self.moves)
        )
        return view.restride(self.shape, tuple(strides), shift)


class Pass(NamedTuple):
    """Some nodes as one expression, as they stood at one moment."""

    expression: Expression
    operands: list[Any]
    nodes: list[Node]  # all that it computes, each after its operands
    words: int

    @property
    def fits(self) -> bool:
        return len(self.expression.steps) <= MOST_STEPS and self.words <= MOST_WORDS

    @property
    def is_stale(self) -> bool:
        """Whether another thread has evaluated a part, and so may have written to the inputs."""
        return any(node.view is not None for node in self.nodes)


def lowered(results: Sequence[Node]) -> Pass:
    """The caller holds the device's lock, and no result has been evaluated."""
    nodes = pending_nodes(results)
    places: dict[object, int] = {}  # a leaf's number, or the complement of a node's
    leaves: list[Any] = []
    calls: list[object] = []
    words = len(results) * ARRAY_WORDS
    for number, node in enumerate(nodes):
        if node.is_opaque:
            raise InTheWay(node)
        calls.append(node.expression)
        for operand in node.operands:
            if isinstance(operand, Node):
                if operand.view is None:
                    calls.append(places[operand])
                    continue
                operand = operand.view
            place = new = len(leaves)
            if isinstance(operand, View):  # slicing twice gives two objects, but needs one load
                same = operand.storage, operand.offset, operand.shape, operand.strides
                place = places.setdefault((same, operand.dtype), new)
                words += ARRAY_WORDS * (place == new)
            else:
                words += SCALAR_WORDS
            if place == new:
                leaves.append(operand)
            calls.append(place)
        places[node] = ~number
    expression, order = _joined(tuple(calls), tuple([places[node] for node in results]))
    return Pass(expression, [leaves[place] for place in order], nodes, words)


@lru_cache(maxsize=MOST_PLANS)
def _joined(calls: tuple[Any, ...], results: tuple[int, ...]) -> tuple[Expression, list[int]]:
    """Return one expression, and its leaves. `calls` has expressions, each before its operands."""
    values: dict[object, Value] = {}
    items = iter(calls)
    for number, expression in enumerate(items):
        arguments = [
            values.setdefault(place, Slot(place, dtype))
            for dtype, place in zip(expression.operands, items, strict=False)
        ]
        for operation, numbers, dtype in expression.steps:
            taken = tuple([arguments[n] for n in numbers])
            step = Term(operation, taken, dtype)
            arguments.append(values.setdefault((operation, dtype, taken), step))  # if it repeats
        values[~number] = arguments[expression.results[0]]
    joined, slots = lower([values[place] for place in results])
    return joined, [slot.number for slot in slots]


def pending_nodes(results: Iterable[Node]) -> list[Node]:
    """Return the nodes that are still to be computed for these, each after its operands."""
    found: dict[Node, None] = {}
    for node in results:
        _visit(node, found)
    return list(found)


def _visit(node: Node, found: dict[Node, None]) -> None:
    if node.view is None and node not in found:
        for source in node.sources:
            _visit(source, found)
        found[node] = None
