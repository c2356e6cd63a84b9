"""Devices, and the registry that finds them on first use."""

import os
import re
import threading
from collections.abc import Callable
from functools import cached_property
from importlib import import_module
from typing import Any, TypeAlias, final

from devarray._backends.cpu import CpuBackend
from devarray._core.backend import BackendUnavailableError, KernelBackend
from devarray._core.context import Context, forked_message
from devarray._core.engine import Engine
from devarray._engines.host.engine import HostEngine

ACCELERATORS = ("cuda", "opencl")  # best first; each is a module of `_backends` with a `discover`
_NAME = re.compile(r"([a-z]+)(?::([0-9]{1,9}))?")


@final
class Device:
    """A place where arrays live and are computed on. There is one object for each device.

    Args:
        name: `"cpu"`, `"opencl[:N]"`, `"cuda[:N]"`, or `"auto"` for the best device present.
    """

    _name: str
    _open_backend: Callable[[], KernelBackend] | None  # None for the host

    def __new__(cls, name: "Device | str") -> "Device":
        if isinstance(name, Device):
            return name
        if not isinstance(name, str):
            raise TypeError(f"a device is a Device or a name such as 'cpu', not {name!r}")
        return _by_name.get(name) or _find(name)

    def synchronize(self) -> None:
        """Wait for all work on every stream of this device."""
        self._context.synchronize()

    def __str__(self) -> str:
        return self._name

    def __repr__(self) -> str:
        return f"Device({self._name!r})"

    def __reduce__(self) -> tuple[Any, ...]:
        return Device, (self._name,)

    @cached_property
    def _context(self) -> Context:
        with _registry.lock:
            if "_context" not in vars(self):
                self._open()
        return self._context

    @cached_property
    def _engine(self) -> Engine:
        self._context  # noqa: B018 (opening sets both)
        return self._engine

    def _open(self) -> None:
        if self._open_backend is None:
            context = Context(self._name, CpuBackend(), survives_fork=True)
            self._engine = HostEngine(context)
        else:
            from devarray._engines.kernels.engine import KernelEngine

            if self._name.partition(":")[0] in _registry.inherited:
                raise RuntimeError(forked_message(self._name))
            backend = self._open_backend()
            context = Context(self._name, backend)
            self._engine = KernelEngine(context, backend)
        self._context = context


DeviceLike: TypeAlias = Device | str


class _Registry:
    def __init__(self) -> None:
        self.lock = threading.RLock()
        self.found: dict[str, list[Device]] = {}
        self.absent: dict[str, str] = {}  # back end: why
        self.inherited: set[str] = set()  # back ends whose drivers a parent process loaded

    def after_fork(self) -> None:
        self.lock = threading.RLock()
        self.inherited = {family for family, found in self.found.items() if found}


_registry = _Registry()
_by_name: dict[str, Device] = {}
if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_registry.after_fork)


def _new_device(name: str, open_backend: Callable[[], KernelBackend] | None) -> Device:
    device = _by_name[name] = object.__new__(Device)
    device._name = name
    device._open_backend = open_backend
    return device


CPU = _new_device("cpu", None)


def devices() -> tuple[Device, ...]:
    """Return every device present: `cpu`, then those of each other back end."""
    return (
        CPU,
        *(device for family in reversed(ACCELERATORS) for device in family_devices(family)),
    )


def family_devices(family: str) -> list[Device]:
    """Return one back end's visible devices, loading its driver the first time."""
    with _registry.lock:
        if family not in _registry.found:
            try:
                openers = _visible_openers(family)
            except BackendUnavailableError as error:
                _registry.absent[family], openers = str(error), []
            _registry.found[family] = [
                _new_device(f"{family}:{number}", opener) for number, opener in enumerate(openers)
            ]
        return _registry.found[family]


def why_absent(family: str) -> str | None:
    """Return what keeps a back end from having devices, and what to install."""
    return None if family_devices(family) else _registry.absent[family]


def add_device(family: str, open_backend: Callable[[], KernelBackend]) -> Device:
    """Register one more device, such as a driver under other options, or a simulated one."""
    with _registry.lock:
        found = family_devices(family)
        found.append(_new_device(f"{family}:{len(found)}", open_backend))
        return found[-1]


def _visible_openers(family: str) -> list[Callable[[], KernelBackend]]:
    setting = os.environ.get("DEVARRAY_VISIBLE_DEVICES")
    module = import_module(f"devarray._backends.{family}")
    discover: Callable[[], list[Callable[[], KernelBackend]]] = module.discover
    if setting is None:
        return discover()
    numbers = []
    for name in filter(None, map(str.strip, setting.split(","))):
        match = _NAME.fullmatch(name)
        if match is None or match[1] not in ("cpu", *ACCELERATORS):
            raise ValueError(
                f"DEVARRAY_VISIBLE_DEVICES holds {name!r}; use names such as opencl:1 or cuda:0"
            )
        if match[1] == family:
            numbers.append(int(match[2] or 0))
    present = discover() if numbers else []
    visible = [present[number] for number in dict.fromkeys(numbers) if number < len(present)]
    if not visible:
        raise BackendUnavailableError(f"DEVARRAY_VISIBLE_DEVICES={setting} hides all its devices")
    return visible


def _find(name: str) -> Device:
    if name == "auto":
        return next((device for family in ACCELERATORS for device in family_devices(family)), CPU)
    problem = f"there is no device {name!r}"
    if (match := _NAME.fullmatch(name)) and match[1] in ACCELERATORS:
        found, number = family_devices(match[1]), int(match[2] or 0)
        if number < len(found):
            return found[number]
        if not found:
            problem = f"{name} is not available: {why_absent(match[1])}"
    raise ValueError(f"{problem}. The devices present are {', '.join(map(str, devices()))}")
