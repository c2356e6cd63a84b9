"""Launching a compiled program's kernels in stream order."""

from array import array
from collections.abc import Callable, Sequence
from itertools import compress
from struct import Struct
from typing import Any
from weakref import ref

from devarray._core import profiling
from devarray._core.backend import KernelBackend
from devarray._core.memory.context import Context
from devarray._core.memory.view import View
from devarray._engines.kernels.modules import Module, Modules
from devarray._engines.kernels.source import Parameter, Source
from devarray._engines.kernels.warm_up import Allowance


def pack(*arguments: Any) -> bytes:
    """Return words, and arrays of words, as `Kernel.launch` takes them."""
    words = [word for a in arguments for word in ((a,) if isinstance(a, int) else a)]
    return array("q", words).tobytes()


class Build:
    """A source's module, which is loaded again if it has been dropped from memory."""

    def __init__(self, load: Callable[[], Module]) -> None:
        self._load = load
        self.loaded: Callable[[], Module | None] = lambda: None

    def load(self) -> Module:
        module = self._load()
        self.loaded = ref(module)
        return module


class Program:
    def __init__(
        self,
        context: Context,
        backend: KernelBackend,
        modules: Modules,
        source: Source,
        build: Build,
        draft: tuple[Build, Allowance] | None,
        group_size: int,
        label: str,
    ) -> None:
        """`draft` is the stand-in for `build`, if there is one."""
        self.group_size = group_size
        self.label = label
        self.context = context
        self.backend = backend
        self.modules = modules
        self.build, self._draft = build, draft
        self.kernels = {name: Kernel(self, name, own) for name, own in source.kernels.items()}

    def launch(self, kernel: str, groups: int, *arguments: Any, name: str = "") -> None:
        """Do as `Kernel.launch`, with the arguments in the order of the kernel's parameters.

        A word is given as a signed 64-bit integer, and an array of words as a sequence of exactly
        its length.
        """
        chosen, views, words = self.kernels[kernel], [], []
        assert len(arguments) == len(chosen.kinds)
        for kind, argument in zip(chosen.kinds, arguments):  # noqa: B905, as a keyword is slow
            if kind == "word":
                words.append(argument)
            elif kind == "words":
                words += argument
            else:
                views.append(argument)
        chosen.launch(groups, views, array("q", words).tobytes(), name)

    def module_for(self, views: Sequence[View | None]) -> Module:
        if (stand_in := self._draft) is not None:
            draft, allowance = stand_in
            if allowance.covers(max((view.size for view in views if view), default=0)):
                return draft.loaded() or draft.load()
        self._draft = None
        return self.build.load()


class Kernel:
    def __init__(self, program: Program, name: str, parameters: Sequence[Parameter]) -> None:
        self.program, self.name = program, name
        self.kinds = [parameter.kind for parameter in parameters]
        self._writes = [kind == "write" for kind in self.kinds if kind in ("read", "write")]
        self._pack_offsets = Struct(f"{len(self._writes)}q").pack

    def launch(
        self,
        groups: int,
        views: Sequence[View | None],
        words: bytes,
        name: str = "",
        may_retry: bool = True,
    ) -> None:
        """Queue `groups` groups, which may be none, on the current stream.

        `views` are its pointers and `words` all its other arguments, from `pack`. `name` replaces
        the kernel's in a profile.
        """
        if groups == 0:
            return
        program = self.program
        context = program.context
        if context.backlog.work:
            for output in filter(None, compress(views, self._writes)):
                context.backlog.before_write(output)
        module = program.build.loaded() or program.module_for(views)
        timeline = context.current.timeline
        pointers: list[Any] = []
        offsets: list[int] = []
        host_is_watching = False
        try:
            with timeline.lock:
                command = timeline.advance()
                for view, is_written in zip(views, self._writes):  # noqa: B905
                    if view is None:
                        pointers.append(None)
                        offsets.append(0)
                        continue
                    storage = view.storage
                    block = storage.block
                    if block and block.mapping is None and storage.last_lease is None:
                        timeline.order(block, is_written)  # all that `use` would do
                    else:
                        block = timeline.use(storage, is_written)
                        if storage.exported:
                            timeline.queue.finish()  # so Ctrl-C waits for this kernel alone
                            host_is_watching = True
                    pointers.append(block.allocation.native)
                    offsets.append(view.offset)
                queue, scalars = timeline.queue, self._pack_offsets(*offsets) + words
                if module is not program.modules.latest:
                    program.modules.note_use(module)
                launcher = module.launchers.get(self.name)
                if launcher is None:
                    launcher = module.launchers[self.name] = program.backend.launcher(
                        module.handle, self.name, len(pointers), len(scalars)
                    )
                if command.error is not None:
                    pass  # an operand is lost, and what it holds could send the kernel astray
                elif profiling.listeners:
                    name = name or f"{self.name} {program.label}".strip()
                    nbytes = profiling.bytes_of(views)
                    with profiling.queued("kernels", name, context.name, nbytes, queue):
                        launcher(queue, groups, program.group_size, pointers, scalars)
                else:
                    launcher(queue, groups, program.group_size, pointers, scalars)
            if host_is_watching:  # NumPy cannot wait for a stream, so it must never see one at work
                timeline.finish_command(command)
        except KeyboardInterrupt:
            if host_is_watching:
                timeline.drain()
            raise
        except MemoryError:
            if not may_retry:
                raise
            context.pool.make_room()
            self.launch(groups, views, words, name, may_retry=False)
