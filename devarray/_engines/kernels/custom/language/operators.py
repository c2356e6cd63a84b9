"""C++'s conversions and operators, on values."""

import operator
from collections.abc import Callable, Sequence
from dataclasses import replace

from devarray._core.ops import dtypes
from devarray._engines.kernels.custom.errors import Fault
from devarray._engines.kernels.custom.language.unit import Unit
from devarray._engines.kernels.custom.language.values import (
    BOOL,
    FLOAT,
    GLOBAL,
    INT,
    LONG,
    PRIVATE,
    VOID,
    Array,
    Number,
    Pointer,
    Type,
    Value,
    Vector,
    components,
    decayed,
    integer,
)
from devarray._engines.kernels.statements import cast_statement

_LEVELS = ("||", "&&", "|", "^", "&", "== !=", "< > <= >=", "<< >>", "+ -", "* / %")
PRECEDENCE = {symbol: n for n, level in enumerate(_LEVELS, 1) for symbol in level.split()}
_COMPARISONS = ("==", "!=", "<", ">", "<=", ">=")
_OF_COMPLEX = {"+": "add", "-": "subtract", "*": "multiply", "/": "divide"}
_OF_COMPLEX |= {"==": "equal", "!=": "not_equal", "<": "less", ">": "greater"}
_OF_COMPLEX |= {"<=": "less_equal", ">=": "greater_equal"}


def _quotient(a: int, b: int) -> int:
    return abs(a) // abs(b) * (1 if (a < 0) == (b < 0) else -1) if b else 0


_FOLDS: dict[str, Callable[[int, int], int]] = {
    "+": operator.add,
    "-": operator.sub,
    "*": operator.mul,
    "/": _quotient,
    "&": operator.and_,
    "|": operator.or_,
    "^": operator.xor,
    "<<": operator.lshift,
    ">>": operator.rshift,
    "==": operator.eq,
    "!=": operator.ne,
    "<": operator.lt,
    ">": operator.gt,
    "<=": operator.le,
    ">=": operator.ge,
    "%": lambda a, b: a - _quotient(a, b) * b if b else 0,
    "&&": lambda a, b: bool(a and b),
    "||": lambda a, b: bool(a or b),
}


def common_type(*types: Type) -> Number:
    """Return the type that arithmetic on numbers of these types is done in."""
    numbers = [type for type in types if isinstance(type, Number)]
    if len(numbers) < len(types):
        raise Fault(f"this needs numbers, and has {' and '.join(map(str, types))}")
    if floats := [number.real for number in numbers if number.kind in "fc"]:
        real = max([FLOAT, *floats], key=lambda number: number.size)
        is_complex = any(number.kind == "c" for number in numbers)
        return Number(dtypes.complex_dtype(real.dtype)) if is_complex else real
    return max([INT, *numbers], key=lambda number: (number.size, number.kind == "u"))


def part(number: Value, name: str) -> Value:
    """Return "re" or "im" of a complex number."""
    assert isinstance(number.type, Number)
    return Value(f"{number.code}.{name}", number.type.real)


def assemble(unit: Unit, type: Type, parts: Sequence[Value]) -> Value:
    """Return a complex number, vector or struct, from parts of the right types."""

    def body(*given: Value) -> str:
        return f"{type.declare('made')} = {{{', '.join(g.code for g in given)}}}; return made;"

    braced = ", ".join(part.braced or part.code for part in parts) or "0"
    return unit.helper(type, parts, body)._replace(braced=f"{{{braced}}}")


def truth(unit: Unit, value: Value) -> Value:
    value = decayed(value)
    if value.constant is not None:
        return integer(value.constant, BOOL)
    if value.type == BOOL:
        return value._replace(space=None)
    if value.type.kind == "p":
        return Value(f"({value.code} != 0)", BOOL)
    if not isinstance(value.type, Number):
        raise Fault(f"{value.type} is neither true nor false")
    return binary(unit, "!=", value, integer(0))


def convert(unit: Unit, value: Value, to: Type, is_cast: bool = False) -> Value:
    value = decayed(value)
    source = value.type
    if isinstance(to, Pointer):
        return _to_pointer(unit, value, to, is_cast)
    if source == to:
        return value._replace(space=None, is_const=False, members=None)
    if to == BOOL:
        return truth(unit, value)
    if is_cast and to is VOID:
        return Value(f"((void){value.code})", VOID)
    if is_cast and source.kind == "p" and to.kind in "iu":
        return Value(f"(({to.declare()})(size_t){value.code})", to)
    if isinstance(source, Number) and isinstance(to, Vector):
        lane = convert(unit, value, to.element)
        return unit.helper(to, [lane], lambda a: assemble(unit, to, [a] * to.lanes))
    if isinstance(source, Number) and isinstance(to, Number):
        return _to_number(unit, value, to)
    raise Fault(f"{source} cannot be converted to {to}")


def _to_number(unit: Unit, value: Value, to: Number) -> Value:
    if value.type.kind == "c":
        if to.kind != "c":
            raise Fault(f"{value.type} cannot be converted to {to}; take its .real() or abs()")

        def parts(z: Value) -> Value:
            return assemble(unit, to, [convert(unit, part(z, p), to.real) for p in ("re", "im")])

        return unit.helper(to, [value], parts)
    if to.kind == "c":
        return assemble(unit, to, [convert(unit, v, to.real) for v in (value, integer(0))])
    if value.constant is not None and to.kind in "iu":
        return integer(value.constant, to)
    source = value.type
    assert isinstance(source, Number)
    if dtypes.is_half(source.dtype) and to != FLOAT:
        return convert(unit, convert(unit, value, FLOAT), to)
    # As in `astype`, a half is rounded once, and a float saturates as an integer, as on CUDA.
    has_half = dtypes.is_half(source.dtype) or dtypes.is_half(to.dtype)
    if has_half or (source.kind == "f" and to.kind in "iu"):
        cast = cast_statement("made", to.dtype, "a0", source.dtype)
        return unit.helper(to, [value], lambda _: f"{to.declare('made')}; {cast} return made;")
    return Value(f"(({to.declare()}){value.code})", to)


def pointing_like(declared: Type, value: Value) -> Type:
    """Return a pointer's type, given what it is first made from; any other type is unchanged.

    A pointer into an input stays `const` through any cast: nothing has prepared for a write there.
    """
    source = decayed(value).type
    if not (isinstance(declared, Pointer) and isinstance(source, Pointer)):
        return declared
    is_const = declared.is_const or (source.is_const and source.space != PRIVATE)
    return replace(declared, space=source.space, is_const=is_const)


def _to_pointer(unit: Unit, value: Value, to: Pointer, is_cast: bool) -> Value:
    source = value.type
    if isinstance(source, Pointer):
        if not (is_cast or _is_alike(unit, source.target, to.target)):
            raise Fault(f"{source} cannot be converted to {to} without a cast")
        unit.unify(source.space, to.space)
        if source.is_const and not to.is_const and unit.space(source.space) != PRIVATE:
            raise Fault(f"{source} cannot be converted to {to}; declare the pointer const")
    elif value.constant != 0:
        raise Fault(f"{source} cannot be converted to {to}")
    return Value(f"(({to.declare()}){value.code})", to)


def _is_alike(unit: Unit, first: Type, second: Type) -> bool:
    if isinstance(first, Pointer) and isinstance(second, Pointer):
        unit.unify(first.space, second.space)
        return first.is_const == second.is_const and _is_alike(unit, first.target, second.target)
    return first == second or VOID in (first, second)


def lanewise(unit: Unit, function: Callable[..., Value], *arguments: Value) -> Value:
    """Apply a function of numbers, to each lane if any argument is a vector."""
    vectors = [a.type for a in arguments if isinstance(a.type, Vector)]
    if not vectors:
        return function(*arguments)
    vector = vectors[0]
    if vector.element.kind != "f" and any(a.type.kind == "f" for a in arguments):
        raise Fault(f"{vector} cannot be combined with a float; convert it first")

    def body(*given: Value) -> Value:
        lanes = [function(*lane) for lane in zip(*map(components, given), strict=True)]
        return assemble(unit, vector, [convert(unit, lane, vector.element) for lane in lanes])

    return unit.helper(vector, [convert(unit, a, vector) for a in arguments], body)


def binary(unit: Unit, symbol: str, a: Value, b: Value) -> Value:
    a, b = decayed(a), decayed(b)
    if symbol in ("&&", "||"):
        return _infix(symbol, truth(unit, a), truth(unit, b), BOOL)
    if "p" in (a.type.kind, b.type.kind):
        return _on_pointers(unit, symbol, a, b)
    if symbol not in _COMPARISONS and Vector in (type(a.type), type(b.type)):
        return lanewise(unit, lambda x, y: binary(unit, symbol, x, y), a, b)
    common = common_type(a.type, b.type)
    if common.kind in "fc" and symbol not in _OF_COMPLEX:
        raise Fault(f"'{symbol}' needs integers, and has {a.type} and {b.type}")
    if symbol in ("<<", ">>"):  # drivers disagree about longer shifts
        common = common_type(a.type)
        b = binary(unit, "&", b, integer(8 * common.size - 1))
    if common.kind == "c" and symbol == "*" and a.type.kind != "c":
        a, b = b, a
    if common.kind == "c" and symbol in ("*", "/") and b.type.kind != "c":
        return _by_real(unit, symbol, convert(unit, a, common), convert(unit, b, common.real))
    a, b = convert(unit, a, common), convert(unit, b, common)
    if common.kind == "c":
        return unit.operation(_OF_COMPLEX[symbol], a, b)
    is_known = a.constant is not None and b.constant is not None
    if symbol in "/%" and common.kind != "f" and not is_known and b.constant in (None, 0, -1):
        return unit.helper(common, [a, b], lambda x, y: _guarded_division(symbol, common))
    return _infix(symbol, a, b, BOOL if symbol in _COMPARISONS else common)


def _by_real(unit: Unit, symbol: str, number: Value, real: Value) -> Value:
    """C++ scales each part, so an infinite one makes no NaN of the other."""

    def body(z: Value, x: Value) -> Value:
        return assemble(unit, z.type, [_infix(symbol, part(z, p), x, x.type) for p in ("re", "im")])

    return unit.helper(number.type, [number, real], body)


def _guarded_division(symbol: str, type: Number) -> str:
    """On a CPU driver, dividing by 0, or the lowest integer by -1, can kill the process."""
    by_minus_one = f"({type.declare()})(0 - (u64)a0)" if symbol == "/" else "0"
    guards = "if (a1 == 0) return 0; "
    if type.kind == "i":
        guards += f"if (a1 == -1) return {by_minus_one}; "
    if type.size == 8:  # 32 bits divide several times faster
        guards += f"if (!((u64)(a0 | a1) >> 32)) return (u32)a0 {symbol} (u32)a1; "
    return f"{guards}return a0 {symbol} a1;"


def _infix(symbol: str, a: Value, b: Value, result: Type) -> Value:
    if a.constant is not None and b.constant is not None and isinstance(result, Number):
        return integer(int(_FOLDS[symbol](a.constant, b.constant)), result)
    # Compilers limit how deep brackets go, and a generated sum may have thousands of terms.
    left = a.code[1:-1] if a.precedence == PRECEDENCE[symbol] else a.code
    return Value(f"({left} {symbol} {b.code})", result, precedence=PRECEDENCE[symbol])


def _on_pointers(unit: Unit, symbol: str, a: Value, b: Value) -> Value:
    if a.type.kind != "p" and symbol in ("+", "==", "!="):
        a, b = b, a
    if isinstance(a.type, Pointer):
        if isinstance(b.type, Pointer) and symbol in (*_COMPARISONS, "-"):
            b = convert(unit, b, replace(a.type, is_const=True))
            if symbol == "-":
                return Value(f"((i64)({a.code} - {b.code}))", LONG)
            return _infix(symbol, a, b, BOOL)
        if symbol in ("+", "-") and b.type.kind in "biu" and a.type.target is not VOID:
            return _infix(symbol, a, b, a.type)
        if symbol in ("==", "!=") and b.constant == 0:
            return Value(f"({a.code} {symbol} 0)", BOOL)
    raise Fault(f"'{symbol}' cannot take {a.type} and {b.type}")


def unary(unit: Unit, symbol: str, value: Value) -> Value:
    if symbol == "!":
        return binary(unit, "==", truth(unit, value), integer(0))
    if isinstance(value.type, Vector):
        return lanewise(unit, lambda lane: unary(unit, symbol, lane), value)
    type = common_type(value.type)
    value = convert(unit, value, type)
    if symbol == "~" and type.kind in "fc":
        raise Fault(f"'~' needs an integer, and has {type}")
    if symbol == "+":
        return value
    if value.constant is not None:
        return integer(-value.constant if symbol == "-" else ~value.constant, type)
    if type.kind == "c":
        return unit.operation("negative", value)
    return Value(f"({symbol}{value.code})", type)


def choose(unit: Unit, condition: Value, a: Value, b: Value) -> Value:
    condition, a, b = truth(unit, condition), decayed(a), decayed(b)
    if pointers := [v.type for v in (a, b) if isinstance(v.type, Pointer)]:
        type: Type = max(pointers, key=lambda pointer: pointer.is_const)
    elif vectors := [v.type for v in (a, b) if isinstance(v.type, Vector)]:
        type = vectors[0]
    else:
        type = a.type if a.type == b.type else common_type(a.type, b.type)
    a, b = convert(unit, a, type), convert(unit, b, type)
    if condition.constant is not None:
        return a if condition.constant else b
    return Value(f"({condition.code} ? {a.code} : {b.code})", type)


def address_of(unit: Unit, value: Value) -> Value:
    if value.space is None:
        raise Fault("this is not a variable, so it has no address")
    unit.has_private_memory |= unit.space(value.space) != GLOBAL
    return _pointer_to(value)


def _pointer_to(value: Value) -> Value:
    assert value.space is not None
    type = Pointer(value.type, value.space, value.is_const)
    return Value(f"(({type.declare()})&{value.code})", type)  # the cast drops any `volatile`


def element(pointer: Value, index: Value) -> Value:
    pointer = decayed(pointer)
    type = pointer.type
    if not isinstance(type, Pointer) or type.target is VOID:
        raise Fault(f"{type} has no elements; only pointers, arrays and raw arguments do")
    if index.type.kind not in "biu":
        raise Fault(f"an index must be an integer, not {index.type}")
    return Value(f"{pointer.code}[{index.code}]", type.target, type.space, type.is_const)


def require_assignable(target: Value) -> None:
    if target.is_const:
        raise Fault("this is an input or a constant, and cannot be written to")
    if target.space is None or isinstance(target.type, Array):
        raise Fault("this cannot be assigned to")


def assign(unit: Unit, target: Value, value: Value) -> Value:
    require_assignable(target)
    return Value(f"({target.code} = {convert(unit, value, target.type).code})", target.type)


def update(unit: Unit, symbol: str, target: Value, value: Value, gives_old: bool = False) -> Value:
    """Return `target symbol= value`. With `gives_old`, it is an increment after its operand."""
    require_assignable(target)
    if target.code.isidentifier() and not gives_old:
        return assign(unit, target, binary(unit, symbol, target, value))

    def body(address: Value, operand: Value) -> str:
        place = element(address, integer(0))
        new = binary(unit, symbol, place, operand if value.constant is None else value)
        stored = assign(unit, place, new).code
        if gives_old:
            return f"{target.type.declare('old')} = {place.code}; {stored}; return old;"
        return f"return {stored};"

    return unit.helper(target.type, [_pointer_to(target), value], body)


def step(unit: Unit, symbol: str, target: Value, is_postfix: bool) -> Value:
    """Return `++` or `--` of a variable."""
    require_assignable(target)
    if target.type.kind in "iup":
        code = f"{target.code}{symbol}" if is_postfix else f"{symbol}{target.code}"
        return Value(f"({code})", target.type)
    return update(unit, symbol[0], target, integer(1), is_postfix)
