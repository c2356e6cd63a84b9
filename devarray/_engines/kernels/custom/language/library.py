"""The built-in functions of CUDA and of OpenCL C."""

import inspect
import re
from collections.abc import Callable, Sequence
from functools import partial

from devarray._core.ops import dtypes
from devarray._engines.kernels.custom.errors import Fault
from devarray._engines.kernels.custom.language import atomics, mathematics, scopes
from devarray._engines.kernels.custom.language.operators import (
    address_of,
    assemble,
    assign,
    binary,
    choose,
    common_type,
    convert,
    element,
    lanewise,
    part,
    require_assignable,
)
from devarray._engines.kernels.custom.language.unit import Unit
from devarray._engines.kernels.custom.language.values import (
    BOOL,
    DOUBLE,
    FLOAT,
    HALF,
    INT,
    LONG,
    UINT,
    ULONG,
    VOID,
    Number,
    Pointer,
    Type,
    Value,
    Vector,
    components,
    decayed,
    integer,
)

Builtin = Callable[..., Value]  # takes the unit, and then the arguments

# The order of grouped.c's `item`, which has three numbers for each.
_POSITIONS = ("global_id", "global_size", "local_id", "local_size", "group_id", "num_groups")


def call(unit: Unit, name: str, arguments: Sequence[Value]) -> Value | None:
    """Return None if there is no such function."""
    found = mathematics.find(unit, name) or atomics.find(unit, name)
    found = found or (_of_cuda(unit, name) if unit.is_cuda else _of_opencl(unit, name))
    if found is None:
        return None
    try:
        inspect.signature(found).bind(unit, *arguments)
    except TypeError:
        raise Fault("that is the wrong number of arguments") from None
    return found(unit, *arguments)


def has_exact_form(unit: Unit, name: str, arguments: Sequence[Value]) -> bool:
    """Whether C++ would prefer a built-in to a user's overload that needs conversions."""
    types = {argument.type for argument in arguments}
    return unit.is_cuda and mathematics.is_overloaded_for(name, types)


def _reinterpreted(unit: Unit, value: Value, *, to: Type, source: Type | None = None) -> Value:
    value = convert(unit, value, unit.offered(source or value.type))
    if value.type.size != unit.offered(to).size:
        raise Fault(f"{value.type} and {to} differ in size")
    both = f"union {{ {value.type.declare('from')}; {to.declare('to')}; }} bits;"
    return unit.helper(to, [value], lambda a: f"{both} bits.from = {a.code}; return bits.to;")


def _bit_count(unit: Unit, value: Value, *, name: str, type: Type | None = None) -> Value:
    value = convert(unit, value, type or value.type)
    if not isinstance(value.type, Number) or value.type.kind not in "iu":
        raise Fault("it needs an integer")
    bits, result = 8 * value.type.size, INT if unit.is_cuda else value.type
    value = convert(unit, value, scopes.integer_type(bits, True))
    count = Value(f"((i32){name}({convert(unit, value, common_type(value.type, UINT)).code}))", INT)
    padding = max(32 - bits, 0) if name == "clz" else 0
    return convert(unit, binary(unit, "-", count, integer(padding)), result)


def _first_set(unit: Unit, value: Value, *, type: Number) -> Value:
    def body(a: Value) -> Value:
        up_to_it = binary(unit, "^", a, binary(unit, "-", a, integer(1)))
        return choose(unit, a, _bit_count(unit, up_to_it, name="popcount"), integer(0))

    return unit.helper(INT, [convert(unit, value, type)], body)


def _swap(unit: Unit, a: Value, b: Value) -> Value:
    require_assignable(a)
    require_assignable(b)
    if a.type != b.type:
        raise Fault("it needs two variables of one type")
    statements = f"{a.type.declare('kept')} = *a0; *a0 = *a1; *a1 = kept;"
    return unit.helper(VOID, [address_of(unit, a), address_of(unit, b)], lambda *_: statements)


def _high_half(unit: Unit, a: Value, b: Value, *, type: Number | None = None) -> Value:
    is_narrow = type is None and min(a.type.size, b.type.size) < 4
    type = type or common_type(a.type, b.type)
    if type.kind not in "iu" or type == LONG or is_narrow:
        raise Fault("it needs int, uint or ulong")
    if type == ULONG:
        return Value(f"mul_hi({convert(unit, a, type).code}, {convert(unit, b, type).code})", type)
    wide = [convert(unit, convert(unit, v, type), LONG if type == INT else ULONG) for v in (a, b)]
    return convert(unit, binary(unit, ">>", binary(unit, "*", *wide), integer(32)), type)


def _made(unit: Unit, *lanes: Value, type: Vector) -> Value:
    if len(lanes) != type.lanes:
        raise Fault(f"it takes {type.lanes} numbers")
    return assemble(unit, type, [convert(unit, lane, type.element) for lane in lanes])


def _part(unit: Unit, value: Value, *, name: str) -> Value:
    if value.type.kind == "c":
        return part(value, name)
    return value if name == "re" else convert(unit, integer(0), value.type)


def _of_parts(unit: Unit, z: Value, *, formula: Callable[[Value, Value], Value]) -> Value:
    type = Number(dtypes.complex_dtype(mathematics.float_type(unit, z).dtype))
    z = convert(unit, z, type)
    return unit.helper(type.real, [z], lambda a: formula(part(a, "re"), part(a, "im")))


def _polar(unit: Unit, length: Value, angle: Value) -> Value:
    real = mathematics.float_type(unit, length, angle).real
    type = Number(dtypes.complex_dtype(real.dtype))

    def body(r: Value, t: Value) -> Value:
        parts = [binary(unit, "*", r, unit.operation(name, t)) for name in ("cos", "sin")]
        return assemble(unit, type, parts)

    return unit.helper(type, [convert(unit, length, real), convert(unit, angle, real)], body)


_CUDA: dict[str, Builtin] = {
    "real": partial(_part, name="re"),
    "imag": partial(_part, name="im"),
    "conj": lambda unit, z: unit.operation("conj", z) if z.type.kind == "c" else z,
    "arg": partial(_of_parts, formula=lambda a, b: Value(f"atan2({b.code}, {a.code})", a.type)),
    "norm": partial(
        _of_parts, formula=lambda a, b: Value(f"{a.code} * {a.code} + {b.code} * {b.code}", a.type)
    ),
    "polar": _polar,
    "swap": _swap,
    "__mul24": lambda unit, a, b: convert(unit, binary(unit, "*", a, b), INT),
    "__umul24": lambda unit, a, b: convert(unit, binary(unit, "*", a, b), UINT),
    "__ffs": partial(_first_set, type=UINT),
    "__ffsll": partial(_first_set, type=ULONG),
    "__ldg": lambda unit, pointer: element(pointer, integer(0)),
    "__popc": partial(_bit_count, name="popcount", type=UINT),
    "__popcll": partial(_bit_count, name="popcount", type=ULONG),
    "__clz": partial(_bit_count, name="clz", type=UINT),
    "__clzll": partial(_bit_count, name="clz", type=ULONG),
    "__mulhi": partial(_high_half, type=INT),
    "__umulhi": partial(_high_half, type=UINT),
    "__umul64hi": partial(_high_half, type=ULONG),
    "__float_as_int": partial(_reinterpreted, source=FLOAT, to=INT),
    "__float_as_uint": partial(_reinterpreted, source=FLOAT, to=UINT),
    "__int_as_float": partial(_reinterpreted, source=INT, to=FLOAT),
    "__uint_as_float": partial(_reinterpreted, source=UINT, to=FLOAT),
    "__double_as_longlong": partial(_reinterpreted, source=DOUBLE, to=LONG),
    "__longlong_as_double": partial(_reinterpreted, source=LONG, to=DOUBLE),
}

_CUDA_TYPES = {"half": HALF, "float": FLOAT, "double": DOUBLE, "int": INT, "uint": UINT}
_CUDA_TYPES |= {"ll": LONG, "ull": ULONG}
_CUDA_CONVERSION = re.compile(r"__({0})2({0})(?:_r([nzud]))?".format("|".join(_CUDA_TYPES)))
_CUDA_ROUNDINGS = {None: "", "n": "rte", "z": "rtz", "u": "rtp", "d": "rtn"}


def _of_cuda(unit: Unit, name: str) -> Builtin | None:
    if match := _CUDA_CONVERSION.fullmatch(name):
        source, to = (unit.offered(_CUDA_TYPES[word]) for word in match.group(1, 2))
        rounded = partial(_converted, to=to, saturates=False, rounding=_CUDA_ROUNDINGS[match[3]])
        return lambda unit, a: rounded(unit, convert(unit, a, source))
    if name.startswith("make_") and (vector := scopes.vector_name(name[5:], is_cuda=True)):
        return partial(_made, type=unit.vector(*vector))
    return _CUDA.get(name)


def _position(unit: Unit, axis: Value, *, name: str) -> Value:
    unit.uses_groups |= not name.startswith("global")
    first, beyond = 3 * _POSITIONS.index(name), int(not name.endswith("id"))
    axis = convert(unit, axis, UINT)
    if axis.constant is not None:
        inside = Value(f"((u64)item[{first + axis.constant}])", ULONG)
        return inside if axis.constant < 3 else integer(beyond, ULONG)
    unit.has_private_memory = True
    arguments = [axis, Value("item", mathematics.WORDS)]
    return unit.helper(
        ULONG, arguments, lambda a, b: f"return a0 < 3 ? a1[{first} + a0] : {beyond};"
    )


def _barrier(unit: Unit, flags: Value) -> Value:
    unit.uses_groups = True
    return Value("BARRIER()" if flags.constant == 1 else "FULL_BARRIER()", VOID)


def _converted(unit: Unit, value: Value, *, to: Type, saturates: bool, rounding: str) -> Value:
    def number(lane: Value, to: Type) -> Value:
        if rounding and to.kind == "f" and rounding != "rte":
            raise Fault("a float can only be rounded to the nearest")
        if rounding and lane.type.kind == "f" and to.kind != "f":
            lane = convert(unit, lane, common_type(lane.type))
            lane = unit.operation(_ROUNDINGS[rounding], lane)
        if saturates and to.kind != "f" and lane.type.kind in "iu":  # a float always saturates
            for end, symbol in (("min", "<"), ("max", ">")):
                bound, own = scopes.limit(to, end).constant, scopes.limit(lane.type, end).constant
                assert bound is not None and own is not None and isinstance(lane.type, Number)
                edge = integer(min(bound, own, key=abs), lane.type)
                lane = choose(unit, binary(unit, symbol, lane, edge), edge, lane)
        return convert(unit, lane, to)

    if not isinstance(to, Vector):
        return unit.helper(to, [value], lambda a: number(a, to))
    if not isinstance(value.type, Vector):
        raise Fault("it needs a vector")
    return unit.helper(
        to, [value], lambda a: _made(unit, *(number(c, to.element) for c in components(a)), type=to)
    )


def _dot(unit: Unit, a: Value, b: Value) -> Value:
    product = binary(unit, "*", a, b)
    if not isinstance(product.type, Vector):
        return product
    return unit.helper(
        product.type.element,
        [product],
        lambda v: f"return {' + '.join(c.code for c in components(v))};",
    )


def _length(unit: Unit, vector: Value) -> Value:
    type = vector.type.element if isinstance(vector.type, Vector) else vector.type
    if type not in (FLOAT, DOUBLE):
        raise Fault("it needs float or double")
    return unit.helper(type, [vector], lambda v: unit.operation("sqrt", _dot(unit, v, v)))


def _normalized(unit: Unit, vector: Value) -> Value:
    def body(v: Value) -> Value:
        length = _length(unit, v)
        return choose(unit, length, binary(unit, "/", v, length), v)

    return unit.helper(vector.type, [vector], body)


def _cross(unit: Unit, a: Value, b: Value) -> Value:
    type = a.type
    if not isinstance(type, Vector) or type.lanes < 3 or b.type != type:
        raise Fault("it needs two vectors of one type, of 3 or 4 lanes")

    def body(u: Value, v: Value) -> Value:
        p, q = ([lane.code for lane in components(w)] for w in (u, v))
        lanes = [f"{p[j]} * {q[k]} - {p[k]} * {q[j]}" for j, k in ((1, 2), (2, 0), (0, 1))]
        return assemble(unit, type, [Value(code, type.element) for code in lanes])

    return unit.helper(type, [a, b], body)


def _places(unit: Unit, offset: Value, pointer: Value, lanes: int) -> list[Value]:
    first = binary(unit, "*", offset, integer(lanes, LONG))
    return [element(pointer, binary(unit, "+", first, integer(lane))) for lane in range(lanes)]


def _vector_at(unit: Unit, pointer: Value, lanes: int) -> Vector:
    type = decayed(pointer).type
    target = type.target if isinstance(type, Pointer) else None
    if not isinstance(target, Number) or target in (BOOL, HALF):
        raise Fault("it needs a pointer to numbers")
    return unit.vector(target, lanes)


def _load(unit: Unit, offset: Value, pointer: Value, *, lanes: int) -> Value:
    type = _vector_at(unit, pointer, lanes)
    return unit.helper(
        type, [offset, pointer], lambda at, p: assemble(unit, type, _places(unit, at, p, lanes))
    )


def _store(unit: Unit, vector: Value, offset: Value, pointer: Value, *, lanes: int) -> Value:
    def body(given: Value, at: Value, to: Value) -> str:
        pairs = zip(_places(unit, at, to, lanes), components(given), strict=True)
        return " ".join(f"{assign(unit, place, lane).code};" for place, lane in pairs)

    vector = convert(unit, vector, _vector_at(unit, pointer, lanes))
    return unit.helper(VOID, [vector, offset, pointer], body)


_ROUNDINGS = {"rte": "round", "rtz": "trunc", "rtp": "ceil", "rtn": "floor"}
_CONVERSION = re.compile(r"(as|convert)_([a-z]+[234]?)(_sat)?(?:_(rt[ezpn]))?")
_OPENCL: dict[str, Builtin] = {
    **{f"get_{name}": partial(_position, name=name) for name in _POSITIONS},
    **{f"vload{lanes}": partial(_load, lanes=lanes) for lanes in (2, 3, 4)},
    **{f"vstore{lanes}": partial(_store, lanes=lanes) for lanes in (2, 3, 4)},
    "vload_half": lambda unit, at, pointer: convert(unit, element(pointer, at), FLOAT),
    "vstore_half": lambda unit, value, at, pointer: assign(unit, element(pointer, at), value),
    "barrier": _barrier,
    "popcount": lambda unit, a: lanewise(unit, partial(_bit_count, unit, name="popcount"), a),
    "clz": lambda unit, a: lanewise(unit, partial(_bit_count, unit, name="clz"), a),
    "mul_hi": lambda unit, a, b: lanewise(unit, partial(_high_half, unit), a, b),
    "mul24": lambda unit, a, b: binary(unit, "*", a, b),
    "mad24": lambda unit, a, b, c: binary(unit, "+", binary(unit, "*", a, b), c),
    "select": lambda unit, a, b, c: choose(unit, c, b, a),
    "dot": _dot,
    "cross": _cross,
    "length": _length,
    "distance": lambda unit, a, b: _length(unit, binary(unit, "-", a, b)),
    "normalize": _normalized,
}


def _of_opencl(unit: Unit, name: str) -> Builtin | None:
    match = _CONVERSION.fullmatch(name)
    if match is None:
        return _OPENCL.get(name.removeprefix("fast_"))
    vector = scopes.vector_name(match[2], is_cuda=False)
    if vector is not None:
        to: Type = unit.vector(*vector)
    elif vector := scopes.vector_name(f"{match[2]}2", is_cuda=False):
        to = unit.offered(vector[0])
    else:
        return None
    if match[1] == "as":
        return partial(_reinterpreted, to=to)
    return partial(_converted, to=to, saturates=bool(match[3]), rounding=match[4] or "")
