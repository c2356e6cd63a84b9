"""The functions of other libraries that never ask an array to convert itself.

They test for `ndarray` by type, so left alone they would raise, make a column of objects, or
take the array through Arrow's interface and ignore their other arguments.
"""

import sys
from collections.abc import Callable, Iterable, Iterator
from functools import wraps
from inspect import getattr_static
from itertools import product
from types import FunctionType
from typing import Any

from devarray._array import DeviceArray
from devarray._extras.host_values import host_copy, replaced
from devarray._launcher import origin
from devarray._launcher.handover import Function, lend_to_library
from devarray._launcher.loans import open_loans, settling

_SUBSCRIPTS = ("__getitem__", "__setitem__")
_READING_CALLERS_NAMES = ("eval", "query", "sql")  # which a wrapper's frame would hide


def _of_frames(library: Any) -> Iterator[tuple[Any, str]]:
    for owner in (library, library.DataFrame, library.Series):
        for name in dir(owner):
            is_function = isinstance(getattr_static(owner, name, None), FunctionType)
            if is_function and name[0] != "_" and name not in _READING_CALLERS_NAMES:
                yield owner, name
    yield from product((library.DataFrame, library.Series), ("__init__", *_SUBSCRIPTS))


def _of_pandas(pandas: Any) -> Iterator[tuple[Any, str]]:
    yield from _of_frames(pandas)
    column = pandas.Series()
    yield from product(map(type, (column.loc, column.iloc, column.at, column.iat)), _SUBSCRIPTS)
    yield pandas.Index, "__new__"


_waiting: dict[str, Callable[[Any], Iterable[tuple[Any, str]]]] = {
    "pandas": _of_pandas,
    "polars": _of_frames,
    "pyarrow": lambda pyarrow: [(pyarrow, "array")],
    "PIL.Image": lambda image: [(image, "fromarray")],
    "torch": lambda torch: [(torch, "from_numpy")],
}


def adapt_those_imported() -> None:
    for library in _waiting.keys() & sys.modules.keys():
        module = sys.modules[library]
        if module is None or getattr(module.__spec__, "_initializing", False):
            continue
        for owner, name in list(_waiting.pop(library, lambda _: ())(module)):
            path = [library, name] if owner is module else [library, owner.__name__, name]
            setattr(owner, name, _given_numpys(".".join(path), getattr(owner, name)))


def _given_numpys(name: str, function: Function) -> Function:
    def convert(x: DeviceArray) -> Any:
        return host_copy(x) if x._is_value else lend_to_library(x, name)

    def converted(*args: Any) -> Any:
        return replaced(args, convert)

    def calling_back(value: Any) -> Any:
        """What the script's function returns is an argument too, as in `column.apply(f)`."""
        if type(value) is not FunctionType or not origin.is_own(value.__globals__):
            return value
        return wraps(value)(lambda *args, **kwargs: replaced(value(*args, **kwargs), convert))

    @wraps(function)
    def adapted(*args: Any, **kwargs: Any) -> Any:
        given = (args, kwargs)
        args, kwargs = settling(converted, given, {}) if open_loans else converted(*given)
        return function(*map(calling_back, args), **{k: calling_back(v) for k, v in kwargs.items()})

    return adapted
