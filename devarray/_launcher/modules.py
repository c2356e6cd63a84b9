"""What the script gets for `import numpy`: devarray's names, and NumPy's where those run out."""

import inspect
from functools import cache
from types import ModuleType
from typing import Any

import numpy as np

import devarray.numpy
from devarray._extras.files import Archive, from_file
from devarray._extras.unsupported import UnsupportedError
from devarray._launcher import float_errors, generators, vectorizing
from devarray._launcher.functions import Routed, handed
from devarray._launcher.handover import attempt
from devarray._numpy.absent import ABSENT
from devarray._runtime.settings import get_default_device


class NpzFile(np.lib.npyio.NpzFile):
    """NumPy's own archive, which scripts test for, with its arrays of numbers on the device."""

    def __getitem__(self, key: str) -> Any:
        contents = super().__getitem__(key)
        given = ("load", f"{key!r} in the archive", contents, get_default_device())
        return attempt(from_file, lambda *_: contents, given, {})


def _load(
    file: Any, mmap_mode: Any = None, allow_pickle: bool = False, *args: Any, **kwargs: Any
) -> Any:
    if allow_pickle:  # the script asks for what only NumPy will do
        raise UnsupportedError("load: allow_pickle=True is not supported")
    loaded = devarray.numpy.load(file, mmap_mode, allow_pickle, *args, **kwargs)
    if isinstance(loaded, Archive):
        loaded = loaded._members
        loaded.__class__ = NpzFile
    return loaded


_REPLACED: dict[str, Any] = {
    "numpy.errstate": float_errors.errstate,
    "numpy.seterr": float_errors.seterr,
    "numpy.seterrcall": np.seterrcall,
    "numpy.nditer": Routed(devarray.numpy.nditer, np.nditer),
    "numpy.vectorize": vectorizing.vectorize,
    "numpy.load": Routed(_load, np.load),
    "numpy.random.Generator": generators.Generator,
    "numpy.random.RandomState": generators.RandomState,
    "numpy.random.default_rng": generators.default_rng,
    "numpy.random.seed": generators.seed,
}
_OURS = {
    "numpy": devarray.numpy,
    "numpy.fft": devarray.numpy.fft,
    "numpy.lib": devarray.numpy.lib,
    "numpy.lib.scimath": devarray.numpy.lib.scimath,
    "numpy.lib.stride_tricks": devarray.numpy.lib.stride_tricks,
    "numpy.linalg": devarray.numpy.linalg,
    "numpy.random": devarray.numpy.random,
    "numpy.testing": devarray.numpy.testing,
}


@cache
def stand_in(theirs: ModuleType) -> ModuleType:
    """Return the script's view of one of NumPy's modules. Its private ones are left as they are."""
    package, *path = theirs.__name__.split(".")
    if package != "numpy" or any(part.startswith("_") for part in path):
        return theirs
    module = ModuleType(theirs.__name__, theirs.__doc__)
    vars(module).update({name: value for name, value in vars(theirs).items() if name[:2] == "__"})

    def find(name: str) -> Any:
        vars(module)[name] = found = _member(theirs, name)
        return found

    vars(module).update(__getattr__=find, __dir__=lambda: dir(theirs))
    return module


def _member(module: ModuleType, name: str) -> Any:
    theirs, full_name = getattr(module, name), f"{module.__name__}.{name}"
    if isinstance(theirs, ModuleType):
        return stand_in(theirs)
    if full_name in _REPLACED:
        return _REPLACED[full_name]
    is_scalar_type = isinstance(theirs, type) and issubclass(theirs, np.generic)
    if name.startswith("_") or is_scalar_type:  # which `x.dtype.type is np.float32` compares
        return theirs
    is_function = inspect.isroutine(theirs) or isinstance(theirs, np.ufunc)
    if hasattr(namespace := _OURS.get(module.__name__), name):
        ours = getattr(namespace, name)
        return Routed(ours, theirs) if is_function and ours is not theirs else ours
    if not is_function:
        return theirs
    why = ABSENT.get(full_name.split(".")[1], "devarray does not have it")
    return handed(f"{full_name}: {why.partition('; ')[0]}", theirs)
