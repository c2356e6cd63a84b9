"""Types, and expressions that have been translated."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import NamedTuple

from devarray._core.memory.layout import round_up
from devarray._core.ops import dtypes
from devarray._core.ops.dtypes import DType
from devarray._engines.kernels.compiler import c_type
from devarray._engines.kernels.custom.errors import Fault

# Address spaces, as dialect.h spells them.
PRIVATE, GLOBAL, LOCAL, CONSTANT = "", "GLOBAL", "LOCAL", "CONSTANT_SPACE"
COMPONENTS = "xyzw"
_NAMES = {
    "int8": "char",
    "int16": "short",
    "int32": "int",
    "int64": "long",
    "uint8": "uchar",
    "uint16": "ushort",
    "uint32": "uint",
    "uint64": "ulong",
    "float16": "half",
    "float32": "float",
    "float64": "double",
    "complex64": "complex<float>",
    "complex128": "complex<double>",
}


class Type:
    """Used as it is for `void`. `str` gives the name that a user would."""

    kind = "v"  # a number's is its dtype's

    def declare(self, name: str = "") -> str:
        return f"void {name}"

    @property
    def size(self) -> int:
        raise Fault("void has no size")

    @property
    def alignment(self) -> int:
        return self.size

    def __str__(self) -> str:
        return "void"


@dataclass(frozen=True)
class Number(Type):
    dtype: DType

    @property
    def kind(self) -> str:  # type: ignore[override]
        return dtypes.kind_of(self.dtype)

    @property
    def real(self) -> Number:
        return Number(dtypes.real_dtype(self.dtype))

    @property
    def size(self) -> int:
        return self.dtype.itemsize

    def declare(self, name: str = "") -> str:
        return f"{c_type(self.dtype)} {name}".strip()

    def __str__(self) -> str:
        return _NAMES.get(self.dtype.name, self.dtype.name)


@dataclass(frozen=True)
class Pointer(Type):
    target: Type
    space: str  # or a marker from `Unit.open_space`, while it is not yet known
    is_const: bool = False
    is_volatile: bool = False
    kind = "p"

    @property
    def size(self) -> int:
        return 8

    def declare(self, name: str = "") -> str:
        words = [self.space, "const" * self.is_const, "volatile" * self.is_volatile]
        qualifiers = "".join(f"{word} " for word in words if word)
        if isinstance(self.target, Pointer):
            return self.target.declare(f"{qualifiers}*{name}")
        is_array = isinstance(self.target, Array)
        return qualifiers + self.target.declare(f"(*{name})" if is_array else f"*{name}")

    def __str__(self) -> str:
        return f"{'const ' * self.is_const}{self.target}*"


@dataclass(frozen=True)
class Array(Type):
    element: Type
    length: int  # 0 until an initialiser gives it
    kind = "a"

    @property
    def size(self) -> int:
        return self.length * self.element.size

    @property
    def alignment(self) -> int:
        return self.element.alignment

    def declare(self, name: str = "") -> str:
        return self.element.declare(f"{name}[{self.length}]")

    def __str__(self) -> str:
        return f"{self.element}[{self.length}]"


@dataclass(eq=False)
class Struct(Type):
    name: str
    code: str
    members: dict[str, Type] = field(default_factory=dict)
    is_union: bool = False
    kind = "s"

    @property
    def size(self) -> int:
        end = 0
        for member in self.members.values():
            start = 0 if self.is_union else round_up(end, member.alignment)
            end = max(end, start + member.size)
        return round_up(end, self.alignment)

    @property
    def alignment(self) -> int:
        return max(member.alignment for member in self.members.values())

    def declare(self, name: str = "") -> str:
        return f"{self.code} {name}".strip()

    def __str__(self) -> str:
        return self.name


VOID = Type()
BOOL, INT, UINT = Number(dtypes.bool_), Number(dtypes.int32), Number(dtypes.uint32)
LONG, ULONG = Number(dtypes.int64), Number(dtypes.uint64)
HALF, FLOAT, DOUBLE = Number(dtypes.float16), Number(dtypes.float32), Number(dtypes.float64)


@dataclass(eq=False)
class Vector(Struct):
    """A `float4` or the like. As a struct, it needs no more alignment than its array has."""

    element: Number = FLOAT
    lanes: int = 4


class Value(NamedTuple):
    code: str  # needs no brackets around it
    type: Type
    space: str | None = None  # where it is stored, if it is
    is_const: bool = False
    constant: int | None = None  # of an integer that is known
    members: Mapping[str, Value] | None = None  # of `_ind` and `raw` arguments
    precedence: int = 0  # of the operator in its outer brackets, if that is binary
    braced: str = ""  # its parts in braces, which a table can hold where it cannot call a function


def own(name: str) -> str:
    """Return what a user's name becomes."""
    return f"v_{name}"


def integer(number: int, type: Number = INT) -> Value:
    """Return a constant, wrapped to fit its type."""
    span = 1 << 8 * type.size
    lowest = -span // 2 if type.kind == "i" else 0
    number = int(number != 0) if type == BOOL else (number - lowest) % span + lowest
    code = f"({number + 1} - 1)" if number < 0 else f"{number}{'u' * (type.kind == 'u')}"
    return Value(code if type == INT else f"(({type.declare()}){code})", type, constant=number)


def member(value: Value, name: str) -> Value:
    assert isinstance(value.type, Struct)
    code = f"{value.code}.{own(name)}"
    return Value(code, value.type.members[name], value.space, value.is_const)


def components(vector: Value) -> list[Value]:
    assert isinstance(vector.type, Vector)
    return [member(vector, name) for name in COMPONENTS[: vector.type.lanes]]


def decayed(value: Value) -> Value:
    """Return an array as a pointer to its first element, and anything else as it is."""
    if isinstance(value.type, Array):
        pointer = Pointer(value.type.element, value.space or PRIVATE, value.is_const)
        return Value(value.code, pointer)
    return value
