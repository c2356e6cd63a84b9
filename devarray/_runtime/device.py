"""Devices, and the registry that finds them on first use."""

import os
import re
import warnings
from collections.abc import Callable
from functools import cached_property
from importlib import import_module
from operator import attrgetter
from typing import TYPE_CHECKING, Any, NamedTuple, TypeAlias, final

from devarray._backends.cpu import CpuBackend
from devarray._core.backend import BackendUnavailableError, DriverUnusableError, KernelBackend
from devarray._core.engine import Engine
from devarray._core.interrupts import Lock
from devarray._core.memory.context import Context, forked_message
from devarray._engines.host.engine import HostEngine

ACCELERATORS = ("cuda", "opencl")  # best first; each is a module of `_backends` with a `discover`
# The elements from which element-wise work is put off: where that costs less than a launch, or on
# the host than leaving the cache.
_DEFERRED_FROM, _HOST_DEFERRED_FROM, NEVER = 1 << 15, 1 << 18, 1 << 63
_NAME = re.compile(r"([a-z]+)(?::([0-9]{1,9}))?")


@final
class Device:
    """A place where arrays live and are computed on. There is one object for each device.

    A device equals every name that stands for it, and hashes as `str(device)` does.

    Args:
        name: `"cpu"`, `"opencl[:N]"`, `"cuda[:N]"`, or `"auto"` for the best device present.
    """

    _name: str
    _open_backend: Callable[[], KernelBackend] | None  # None for the host
    _hash: Callable[[], int]
    _deferred_from: int  # elements

    def __new__(cls, name: "Device | str") -> "Device":
        if isinstance(name, Device):
            return name
        if not isinstance(name, str):
            raise TypeError(f"a device is a Device or a name such as 'cpu', not {name!r}")
        return _by_name.get(name) or _find(name)

    @property
    def name(self) -> str:
        """What `Device` takes to find it again, such as `"opencl:0"`."""
        return self._name

    @property
    def description(self) -> str:
        """The hardware and its driver, in words."""
        return self._context.info.description

    @property
    def memory_size(self) -> int:
        """The bytes of memory that it has in all, used or not."""
        return self._context.info.total_memory

    def synchronize(self) -> None:
        """Wait for all work on every stream of this device."""
        self._context.synchronize()

    def __str__(self) -> str:
        return self._name

    def __repr__(self) -> str:
        return f"Device({self._name!r})"

    def __eq__(self, other: object) -> bool:
        if not isinstance(other, str):
            return True if other is self else NotImplemented
        if other == "auto":
            return _best().device is self
        match = _NAME.fullmatch(other)
        return self._name in (other, match and f"{match[1]}:{int(match[2] or 0)}")

    if not TYPE_CHECKING:
        # The name's own method: every call looks its plan up by device, and this needs no frame.
        __hash__ = property(attrgetter("_hash"))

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
            from devarray._engines.kernels.narrowing import open_engine

            if self._name.partition(":")[0] in _registry.inherited:
                raise RuntimeError(forked_message(self._name))
            backend = self._open_backend()
            context = Context(self._name, backend)
            self._engine = open_engine(context, backend)
        self._context = context


DeviceLike: TypeAlias = Device | str


class _Choice(NamedTuple):
    device: Device
    passed_over: dict[str, str]  # a better device or back end: why


class _Registry:
    def __init__(self) -> None:
        self.lock = Lock()
        self.found: dict[str, list[Device]] = {}  # refused ones too, so that numbers never shift
        self.absent: dict[str, BackendUnavailableError] = {}
        self.refusals: dict[Device, str | None] = {}  # of the devices vetted so far
        self.best: _Choice | None = None
        self.inherited: set[str] = set()  # back ends whose drivers a parent process loaded

    def after_fork(self) -> None:
        self.lock = Lock()
        self.inherited = {family for family, found in self.found.items() if found}


_registry = _Registry()
_by_name: dict[str, Device] = {}  # only devices that may be used
if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_registry.after_fork)


def _new_device(name: str, open_backend: Callable[[], KernelBackend] | None) -> Device:
    device = object.__new__(Device)
    device._name, device._hash = name, name.__hash__
    device._open_backend = open_backend
    device._deferred_from = _HOST_DEFERRED_FROM if open_backend is None else _DEFERRED_FROM
    if os.environ.get("DEVARRAY_AUTO_FUSE", "").strip() == "0":
        device._deferred_from = NEVER
    return device


CPU = _by_name["cpu"] = _new_device("cpu", None)


def devices() -> tuple[Device, ...]:
    """Return every device that can be used: `cpu`, then those of each other back end."""
    return tuple(device for device in candidates() if not why_refused(device))


def family_devices(family: str) -> list[Device]:
    """Return one back end's devices that can be used."""
    return [device for device in _discovered(family) if not why_refused(device)]


def candidates() -> list[Device]:
    """Return every visible device, vetted or not."""
    return [CPU, *(device for family in reversed(ACCELERATORS) for device in _discovered(family))]


def candidate(name: str) -> Device:
    """Return the device that a name stands for, vetted or not."""
    if name in ("cpu", "auto"):
        return Device(name)
    problem = f"there is no device {name!r}"
    if (match := _NAME.fullmatch(name)) and match[1] in ACCELERATORS:
        found, number = _discovered(match[1]), int(match[2] or 0)
        if number < len(found):
            return found[number]
        if not found:
            problem = f"{name} is not available: {why_absent(match[1])}"
    raise _no_such_device(problem)


def why_absent(family: str) -> str | None:
    """Return what keeps a back end from having devices, and what to install."""
    return None if _discovered(family) else str(_registry.absent[family])


def why_refused(device: Device, retest: bool = False) -> str | None:
    """Return why a device must not be used, and what to do. A new driver is tested first."""
    with _registry.lock:
        # After a fork the driver cannot be called, which opening the device explains.
        if device._open_backend is None or device._name.partition(":")[0] in _registry.inherited:
            return _registry.refusals.get(device)
        if retest or device not in _registry.refusals:
            from devarray._runtime.vetting import vet

            _registry.refusals[device] = vet(device._name, device._open_backend, retest)
            if _registry.refusals[device]:
                _by_name.pop(device._name, None)
            else:
                _by_name[device._name] = device
        return _registry.refusals[device]


def add_device(family: str, open_backend: Callable[[], KernelBackend]) -> Device:
    """Register one more device, unvetted: a driver under other options, or a simulated one."""
    with _registry.lock:
        found = _discovered(family)
        device = _new_device(f"{family}:{len(found)}", open_backend)
        _by_name[device._name], _registry.refusals[device] = device, None
        found.append(device)
        return device


def _discovered(family: str) -> list[Device]:
    """Return one back end's visible devices, loading its driver the first time."""
    with _registry.lock:
        if family not in _registry.found:
            try:
                openers = _visible_openers(family)
            except BackendUnavailableError as error:
                # Without its traceback, which would keep the caller's arrays alive.
                _registry.absent[family], openers = type(error)(str(error)), []
            _registry.found[family] = [
                _new_device(f"{family}:{number}", opener) for number, opener in enumerate(openers)
            ]
        return _registry.found[family]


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
        device, passed_over = _best()
        for other, why in passed_over.items():
            message = f"auto is {device}, passing over {other}: {why}"
            warnings.warn(message, RuntimeWarning, stacklevel=3)
        _by_name[name] = device
        return device
    device = candidate(name)
    with _registry.lock:
        if _registry.refusals.get(device):
            del _registry.refusals[device]  # what kept its test from running may have passed
        if reason := why_refused(device):
            raise _no_such_device(f"{device} is refused: {reason}")
    return device


def _best() -> _Choice:
    """Return what `auto` stands for. It never changes, or one program's arrays would be split."""
    with _registry.lock:
        _registry.best = _registry.best or _choose()
        return _registry.best


def _choose() -> _Choice:
    passed_over: dict[str, str] = {}
    for family in ACCELERATORS:
        for device in _discovered(family):
            reason = why_refused(device)
            if reason is None:
                return _Choice(device, passed_over)
            passed_over[device._name] = reason
        if isinstance(error := _registry.absent.get(family), DriverUnusableError):
            passed_over[family] = str(error)
    return _Choice(CPU, passed_over)


def _no_such_device(problem: str) -> ValueError:
    present = (device._name for device in candidates() if not _registry.refusals.get(device))
    return ValueError(f"{problem}. The devices present are {', '.join(present)}")
