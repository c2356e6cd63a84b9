"""Parsing expressions."""

import re
from abc import abstractmethod
from ast import literal_eval
from collections.abc import Sequence

from devarray._engines.kernels.custom.errors import Fault
from devarray._engines.kernels.custom.language import operators, scopes
from devarray._engines.kernels.custom.language.declarators import KEYWORDS, Declarators
from devarray._engines.kernels.custom.language.operators import PRECEDENCE, convert
from devarray._engines.kernels.custom.language.tokens import Token
from devarray._engines.kernels.custom.language.values import (
    COMPONENTS,
    FLOAT,
    INT,
    LONG,
    UINT,
    ULONG,
    VOID,
    Array,
    Number,
    Pointer,
    Struct,
    Type,
    Value,
    Vector,
    components,
    decayed,
    integer,
    member,
)

_INTEGER = re.compile(r"(0x[0-9a-f]+|0b[01]+|0[0-7]*|[1-9][0-9]*)(u?l{0,2}|l{1,2}u)")
_FLOAT = re.compile(r"((?:\d+\.\d*|\.\d+|\d+(?=e))(?:e[+-]?\d+)?|0x[0-9a-f.]+p[+-]?\d+)([fl]?)")
_UPDATES = ("+=", "-=", "*=", "/=", "%=", "&=", "|=", "^=", "<<=", ">>=")
_CASTS = ("static_cast", "reinterpret_cast", "const_cast")


class Expressions(Declarators):
    @abstractmethod
    def is_template(self, name: str) -> bool: ...

    @abstractmethod
    def call(self, name: Token, given: Sequence[Type | Value], arguments: list[Value]) -> Value:
        """Call a function. `given` are the arguments of its template."""

    def constant(self, in_template: bool = False) -> int:
        value = self._binary(PRECEDENCE["+"]) if in_template else self._conditional()
        if value.constant is None:
            raise Fault("this must be an integer that is known when compiling")
        return value.constant

    def expression(self) -> Value:
        value = self.assignment()
        while self.accept(","):
            last = decayed(self.assignment())
            value = Value(f"({value.code}, {last.code})", last.type)
        return value

    def assignment(self) -> Value:
        target = self._conditional()
        if not self.sees("=", *_UPDATES):
            return target
        symbol = self.take().text
        operators.require_assignable(target)
        if symbol != "=":
            return operators.update(self.unit, symbol[:-1], target, self.assignment())
        value = self.construct(target.type, self.listed()) if self.sees("{") else self.assignment()
        return operators.assign(self.unit, target, value)

    def _conditional(self) -> Value:
        condition = self._binary(1)
        if not self.accept("?"):
            return condition
        first = self.expression()
        self.expect(":")
        return operators.choose(self.unit, condition, first, self.assignment())

    def _binary(self, least: int) -> Value:
        value = self._unary()
        while (precedence := PRECEDENCE.get(self.peek().text, 0)) >= least:
            symbol = self.take().text
            value = operators.binary(self.unit, symbol, value, self._binary(precedence + 1))
        return value

    def _unary(self) -> Value:
        if symbol := self.accept("+", "-", "!", "~"):
            return operators.unary(self.unit, symbol, self._unary())
        if symbol := self.accept("++", "--"):
            return operators.step(self.unit, symbol, self._unary(), is_postfix=False)
        if self.accept("*"):
            if (pointer := self._unary()).type.kind not in "ap":
                raise Fault(
                    f"'*' needs a pointer here, not {pointer.type}; for a power, call pow()"
                )
            return operators.element(pointer, integer(0))
        if self.accept("&"):
            return operators.address_of(self.unit, self._unary())
        if self.accept("sizeof"):
            return integer((self._bracketed_type() or self._unary().type).size, ULONG)
        if (type := self._bracketed_type()) is None:
            return self._postfix(self._primary())
        if self.sees("{") or (isinstance(type, Vector) and self.sees("(")):
            return self._postfix(self.construct(type, self.listed()))
        return self.construct(type, [self._unary()])

    def _bracketed_type(self) -> Type | None:
        start = self.at
        if self.sees("(") and self.sees_type(1):
            self.take()
            type = self.type_name()
            if self.accept(")"):
                return type
        self.at = start  # as in `(T(x) + 1)`
        return None

    def listed(self) -> list[Value]:
        """Parse values in round or curly brackets."""
        end = ")" if self.take().text == "(" else "}"
        values = []
        while not self.accept(end):
            values.append(self.assignment())
            if not self.accept(",") and not self.sees(end):
                self.expect(end)
        return values

    def construct(self, type: Type, values: Sequence[Value]) -> Value:
        """Return `type(values)`, which is a cast if there is one value."""
        unit = self.unit
        if isinstance(type, Vector) and len(values) > 1:
            if any(isinstance(value.type, Vector) for value in values):
                return unit.helper(type, values, lambda *v: self.construct(type, _lanes_of(v)))
            if len(values) != type.lanes:
                raise Fault(f"{type} needs {type.lanes} numbers, not {len(values)}")
        is_plain_struct = isinstance(type, Struct) and not isinstance(type, Vector)
        if len(values) == 1 and (values[0].type == type or not is_plain_struct):
            return convert(unit, values[0], operators.pointing_like(type, values[0]), is_cast=True)
        parts: list[Type] = []
        if isinstance(type, Struct):
            parts = list(type.members.values())
        elif isinstance(type, Number) and type.kind == "c":
            parts = [type.real] * 2
        if len(values) > len(parts):
            raise Fault(f"{type} cannot be made from {len(values)} values")
        if not values and not isinstance(type, Struct):
            return convert(unit, integer(0), type)
        given = [convert(unit, value, part) for value, part in zip(values, parts, strict=False)]
        return operators.assemble(unit, type, given)

    def _primary(self) -> Value:
        token = self.peek()
        if self.accept("("):
            value = self.expression()
            self.expect(")")
            return value
        if token.kind in ("number", "character"):
            return self._literal(self.take().text)
        if self.sees_type():
            type = self.specifiers().type
            if not self.sees("(", "{"):
                raise token.place.error("expected a value, and this is a type")
            return self.construct(type, self.listed())
        self.accept("::")
        if self.peek().kind == "name" and not self.sees(*KEYWORDS - {"true", "false"}):
            return self._named(self.take())
        if token.kind == "string":
            raise token.place.error("strings, and so printf, are not supported")
        raise token.place.error(f"expected a value {self.before_next()}")

    def _literal(self, text: str) -> Value:
        if text[0] == "'":
            if not re.fullmatch(r"'([ -~]|\\[0abfnrtv\\'\"]|\\x[0-7][0-9a-fA-F])'", text):
                raise Fault(f"{text} is not one ASCII character")
            return integer(ord(literal_eval(text)))
        text = text.lower().replace("'", "")
        if match := _FLOAT.fullmatch(text):
            real = float.fromhex(match[1]) if "x" in text else float(match[1])
            return scopes.floating(real, FLOAT if match[2] == "f" else self.unit.widest_float)
        if (match := _INTEGER.fullmatch(text)) and len(text) < 80:
            digits, suffix = match.groups()
            number = int(digits, 8 if digits[0] == "0" and digits.isdigit() else 0)
            for type in (LONG, ULONG) if "l" in suffix else (INT, UINT, LONG, ULONG):
                is_unsigned = "u" in suffix or (digits[0] == "0" and type == UINT) or type == ULONG
                is_allowed = is_unsigned if type.kind == "u" else "u" not in suffix
                if is_allowed and integer(number, type).constant == number:
                    return integer(number, type)
        raise Fault("this is not a number that fits any type")

    def _named(self, token: Token) -> Value:
        name = token.text
        known = self.scope.get(name)
        if isinstance(known, Value) and not self.sees("("):
            return known
        if name in _CASTS and self.sees("<"):
            type = self.template_argument()
            return self.construct(type, self._arguments())
        if name == "numeric_limits" and self.sees("<"):
            type = self.template_argument()
            self.expect("::")
            value = scopes.limit(type, self.name())
            self._arguments()
            return value
        if (question := name.removesuffix("_v")) in scopes.TRAITS and self.accept("<"):
            types = [self.type_name()]
            while self.accept(","):
                types.append(self.type_name())
            for text in (">", "::", "value") if question == name else (">",):
                self.expect(text)
            return scopes.trait(question, types)
        if name in ("nan", "nanf") and self.sees("(") and self.peek(1).kind == "string":
            self.bracketed()
            return scopes.floating(float("nan"), self.unit.widest_float if name == "nan" else FLOAT)
        given = self.template_arguments() if self.is_template(name) else []
        if not self.sees("("):
            raise token.place.error(f"'{name}' is not declared")
        return self.call(token, given, self.listed())

    def template_arguments(self) -> list[Type | Value]:
        """Parse types and integers in angle brackets, if there are any."""
        given: list[Type | Value] = []
        if self.accept("<"):
            while not given or self.accept(","):
                given.append(self.type_name() if self.sees_type() else integer(self.constant(True)))
            self.expect(">")
        return given

    def _arguments(self) -> list[Value]:
        if not self.sees("("):
            self.expect("(")
        return self.listed()

    def _postfix(self, value: Value) -> Value:
        while symbol := self.accept("[", ".", "->", "++", "--"):
            if symbol == "[":
                value = operators.element(value, self._flat_index(value, self.expression()))
                self.expect("]")
            elif symbol in (".", "->"):
                owner = value if symbol == "." else operators.element(value, integer(0))
                value = self._member(owner, self.name())
            else:
                value = operators.step(self.unit, symbol, value, is_postfix=True)
        return value

    def _flat_index(self, array: Value, index: Value) -> Value:
        """A `raw` argument also takes an array of indices, one for each axis."""
        if not array.members or "shape" not in array.members or index.type.kind not in "ap":
            return index
        rank, flat = array.members["ndim"].constant or 0, integer(0, LONG)
        if isinstance(index.type, Array) and index.type.length != rank:
            raise Fault(f"there are {index.type.length} indices for an array of {rank} axes")
        for axis in map(integer, range(rank)):
            extent = operators.element(array.members["shape"], axis)
            flat = operators.binary(self.unit, "*", flat, extent)
            flat = operators.binary(self.unit, "+", flat, operators.element(index, axis))
        return flat

    def _member(self, value: Value, name: str) -> Value:
        type, unit = value.type, self.unit
        if value.members and name in value.members:
            if name != "ndim" and self._arguments():
                raise Fault(f"{name}() takes no arguments")
            return value.members[name]
        if isinstance(type, Number) and type.kind == "c" and name in ("real", "imag"):
            return self._complex_part(value, name[:2], self._arguments())
        if isinstance(type, Vector):
            letters = name[1:].translate(str.maketrans("0123", COMPONENTS))
            letters = letters if re.fullmatch("s[0-3]+", name) else name
            if len(letters) <= 4 and set(letters) <= set(COMPONENTS[: type.lanes]):
                if len(letters) == 1:
                    return member(value, letters)
                picked = unit.vector(type.element, len(letters))
                return unit.helper(
                    picked,
                    [value],
                    lambda v: self.construct(picked, [member(v, c) for c in letters]),
                )
        elif isinstance(type, Struct) and name in type.members:
            return member(value, name)
        shown = "this" if value.members or isinstance(type, Pointer) or type is VOID else type
        raise Fault(f"{shown} has no member '{name}'")

    def _complex_part(self, number: Value, which: str, arguments: list[Value]) -> Value:
        part = operators.part(number, which)
        if not arguments:
            return part
        if len(arguments) > 1:
            raise Fault("a part is set to one value")
        operators.require_assignable(number)
        return Value(f"({part.code} = {convert(self.unit, arguments[0], part.type).code})", VOID)


def _lanes_of(values: Sequence[Value]) -> list[Value]:
    return [lane for v in values for lane in (components(v) if isinstance(v.type, Vector) else [v])]
