"""Compiling programs once."""

from collections.abc import Mapping
from contextlib import suppress
from functools import partial
from typing import Any
from weakref import ref

from devarray._core import profiling
from devarray._core.backend import DRAFT, GroupTooLargeError, KernelBackend
from devarray._core.interrupts import Lock
from devarray._core.memory.context import Context
from devarray._core.ops.dtypes import TRAITS, DType, kind_of
from devarray._engines.kernels import cache
from devarray._engines.kernels.jobs import Jobs
from devarray._engines.kernels.modules import Module, Modules
from devarray._engines.kernels.notice import waiting_for_compiler
from devarray._engines.kernels.program import Build, Program
from devarray._engines.kernels.source import assemble
from devarray._engines.kernels.warm_up import Allowance

_MOST_PROGRAMS = 1024  # these hold only source: `Modules` bounds the compiled code


def c_type(dtype: DType) -> str:
    """Return dialect.h's name for a dtype. A bool is a byte."""
    return TRAITS[dtype].c_type


def bits_type(dtype: DType) -> str:
    """Return a C type that moves `dtype`'s elements, so that dtypes of one width share a kernel."""
    return "c64" if kind_of(dtype) == "c" and dtype.itemsize == 8 else f"u{8 * dtype.itemsize}"


class Compiler:
    def __init__(self, context: Context, backend: KernelBackend) -> None:
        self.limits = backend.limits
        self.context = context
        self.identity = backend.compiler_identity
        self._backend = backend
        self._programs: dict[object, Program] = {}
        self._too_large: dict[object, tuple[str, int]] = {}  # a `GroupTooLargeError`'s arguments
        self._modules = Modules(context)
        # By source. A weak dictionary's callbacks are in Python, and could swallow Ctrl-C.
        self._loaded: dict[object, ref[Module]] = {}
        self._jobs = Jobs()
        self._lock = Lock()

    def program(
        self,
        path: str,
        *,
        group_size: int,
        fits_any_group: bool = False,
        may_draft: bool = False,
        snippets: Mapping[str, str] | None = None,
        label: str = "",
        **defines: object,
    ) -> Program:
        """Return the program in a C file, given by its path under this package.

        Keywords become `#define`s, and each of `snippets` replaces its `@name@` in the file.
        A profile shows `label` after the names of the program's kernels.

        With `fits_any_group`, groups are made smaller if the driver needs that; otherwise see
        narrowing.py. With `may_draft`, small work may start on an unoptimised build, which is for
        programs that call no inexact built-in, and so cannot round otherwise.
        """
        snippets = snippets or {}
        key = (path, group_size, *snippets.values(), *defines.items())
        if (program := self._programs.get(key)) is not None:
            return program
        if key in self._too_large:
            raise GroupTooLargeError(*self._too_large[key])
        while program is None:
            try:
                program = self._build(path, group_size, may_draft, snippets, label, defines)
            except GroupTooLargeError as error:
                if not fits_any_group:
                    _remember(self._too_large, key, error.args)
                    raise
                group_size = 1 << error.limit.bit_length() >> 1
        _remember(self._programs, key, program)
        return program

    def _build(
        self,
        path: str,
        group_size: int,
        may_draft: bool,
        snippets: Mapping[str, str],
        label: str,
        defines: dict[str, object],
    ) -> Program:
        standard = {
            "GROUP_SIZE": group_size,
            "CPU_SHAPE": self.limits.shape == "cpu",
            "SERIAL": self.limits.shape == "cpu" and group_size == 1,
            "HAS_FLOAT64": self.context.info.has_float64,
        }
        source = assemble(path, standard | defines, snippets)
        name = f"{path} {label}".strip()
        build, draft = Build(partial(self._module, source.text, name)), None
        if may_draft and self.limits.drafts:  # the first launch shows which of the two is needed
            allowance = Allowance(f"{self.identity}\n{source.text}")
            draft = Build(partial(self._module, DRAFT + source.text, f"{name} draft")), allowance
        else:
            build.load()
        parts = (self.context, self._backend, self._modules)
        return Program(*parts, source, build, draft, group_size, label)

    def _module(self, text: str, name: str) -> Module:
        self.context.refuse_if_forked()  # there, the lock below may be held for ever
        with self._lock:
            module = self._loaded[text]() if text in self._loaded else None
            if module is None:
                with waiting_for_compiler(self.context.name):
                    module = Module(self._load(text, name))
                _remember(self._loaded, text, ref(module))
        self._modules.add(module)
        return module

    def _load(self, text: str, name: str) -> Any:
        identity = f"{self._backend.compiler_identity}\n{text}"
        if (binary := cache.load(identity)) is not None:
            with suppress(RuntimeError):
                return self._jobs.run(binary, partial(self._backend.load, binary))
        with profiling.timed("compilations", name, self.context.name):
            return self._jobs.run(text, partial(self._compile, text, identity))

    def _compile(self, text: str, identity: str) -> Any:
        binary = self._backend.compile(text)
        cache.store(identity, binary)
        return self._backend.load(binary)


def _remember(entries: dict[object, Any], key: object, value: object) -> None:
    entries[key] = value
    for oldest in list(entries)[:-_MOST_PROGRAMS]:
        entries.pop(oldest, None)
