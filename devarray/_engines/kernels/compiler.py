"""Compiling programs once, and launching their kernels in stream order."""

import threading
from array import array
from collections.abc import Mapping
from contextlib import suppress
from typing import Any

from devarray._core import profiling
from devarray._core.backend import KernelBackend, Launcher
from devarray._core.context import Context
from devarray._core.dtypes import DType
from devarray._engines.kernels import cache
from devarray._engines.kernels.source import Source, assemble


def c_type(dtype: DType) -> str:
    """Return dialect.h's name for a dtype. A bool is a byte."""
    return f"{'u' if dtype.kind == 'b' else dtype.kind}{8 * dtype.itemsize}"


def bits_type(dtype: DType) -> str:
    """Return a C type that moves `dtype`'s elements, so that dtypes of one width share a kernel."""
    return "c64" if dtype.kind == "c" and dtype.itemsize == 8 else f"u{8 * dtype.itemsize}"


class Program:
    def __init__(
        self,
        context: Context,
        backend: KernelBackend,
        source: Source,
        module: Any,
        group_size: int,
        label: str,
    ) -> None:
        self.group_size = group_size
        self._label = label
        self._context = context
        self._backend = backend
        self._module = module
        self._kinds = {name: [p.kind for p in ps] for name, ps in source.kernels.items()}
        self._launchers: dict[str, Launcher] = {}

    def launch(self, kernel: str, groups: int, *arguments: Any) -> None:
        """Queue `groups` groups of a kernel on the current stream.

        A pointer is given as a `View` or None, a word as a signed 64-bit integer, and an array
        of words as a sequence of exactly its length.
        """
        if groups == 0:
            return
        timeline = self._context.current.timeline
        pointers: list[Any] = []
        words: list[int] = []
        host_is_watching = False
        with timeline.lock:
            timeline.advance()
            for kind, argument in zip(self._kinds[kernel], arguments, strict=True):
                if kind == "word":
                    words.append(argument)
                elif kind == "words":
                    words += argument
                elif argument is None:
                    pointers.append(None)
                    words.append(0)
                else:
                    storage = argument.storage
                    pointers.append(timeline.use(storage, kind == "write").allocation.native)
                    words.append(argument.offset)
                    host_is_watching = host_is_watching or storage.exported
            launcher = self._launchers.get(kernel)
            if launcher is None:
                launcher = self._launchers[kernel] = self._backend.launcher(
                    self._module, kernel, len(pointers), 8 * len(words)
                )
            queue, scalars = timeline.queue, array("q", words).tobytes()
            if profiling.listeners:
                name, nbytes = f"{kernel} {self._label}".strip(), profiling.bytes_of(arguments)
                with profiling.queued("kernels", name, self._context.name, nbytes, queue):
                    launcher(queue, groups, self.group_size, pointers, scalars)
            else:
                launcher(queue, groups, self.group_size, pointers, scalars)
        if host_is_watching:  # NumPy cannot wait for a stream, so it must never see one at work
            timeline.finish()


class Compiler:
    def __init__(self, context: Context, backend: KernelBackend) -> None:
        self.limits = backend.limits
        self._context = context
        self._backend = backend
        self._programs: dict[object, Program] = {}
        self._lock = threading.Lock()

    def program(
        self,
        path: str,
        *,
        group_size: int,
        snippets: Mapping[str, str] | None = None,
        label: str = "",
        **defines: object,
    ) -> Program:
        """Return the program in a C file, given by its path under this package.

        Keywords become `#define`s, and each of `snippets` replaces its `@name@` in the file.
        A profile shows `label` after the names of the program's kernels.
        """
        snippets = snippets or {}
        key = (path, group_size, *snippets.values(), *defines.items())
        program = self._programs.get(key)
        if program is None:
            self._context.refuse_if_forked()  # there, the lock below may be held for ever
            with self._lock:
                program = self._programs.get(key) or self._build(
                    path, group_size, snippets, label, defines
                )
                self._programs[key] = program
        return program

    def _build(
        self,
        path: str,
        group_size: int,
        snippets: Mapping[str, str],
        label: str,
        defines: dict[str, object],
    ) -> Program:
        standard = {
            "GROUP_SIZE": group_size,
            "CPU_SHAPE": self.limits.shape == "cpu",
            "SERIAL": self.limits.shape == "cpu" and group_size == 1,
            "HAS_FLOAT64": self._context.info.has_float64,
        }
        source = assemble(path, standard | defines, snippets)
        module = self._load(source.text, f"{path} {label}".strip())
        return Program(self._context, self._backend, source, module, group_size, label)

    def _load(self, text: str, name: str) -> Any:
        identity = f"{self._backend.compiler_identity}\n{text}"
        if (binary := cache.load(identity)) is not None:
            with suppress(RuntimeError):
                return self._backend.load(binary)
        with profiling.timed("compilations", name, self._context.name):
            binary = self._backend.compile(text)
            module = self._backend.load(binary)
        cache.store(identity, binary)
        return module
