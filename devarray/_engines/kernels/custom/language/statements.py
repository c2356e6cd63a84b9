"""Parsing statements and declarations. Each method returns C."""

from dataclasses import replace

from devarray._engines.kernels.custom.errors import Fault
from devarray._engines.kernels.custom.language import operators
from devarray._engines.kernels.custom.language.declarators import AUTO, Declared
from devarray._engines.kernels.custom.language.expressions import Expressions
from devarray._engines.kernels.custom.language.operators import convert
from devarray._engines.kernels.custom.language.tokens import closing
from devarray._engines.kernels.custom.language.unit import Unit
from devarray._engines.kernels.custom.language.values import (
    CONSTANT,
    LOCAL,
    PRIVATE,
    VOID,
    Array,
    Pointer,
    Struct,
    Type,
    Value,
    decayed,
    own,
)

_MOST_REPEATED = 1000  # characters
_MOST_PRIVATE_BYTES = 64 << 10  # in one variable. A CPU driver would overflow its stack


class Statements(Expressions):
    def __init__(self, unit: Unit) -> None:
        super().__init__(unit)
        self.returns: Type | None = None  # of the function being read; None outside any
        self.may_share = False  # whether this is the body of an OpenCL kernel

    def statements(self) -> str:
        """Parse up to a closing brace, or to the end."""
        lines = []
        while not self.is_at_end and not self.sees("}"):
            lines.append(self._statement())
        return "\n".join(lines)

    def _statement(self) -> str:
        mark, word = self.unit.mark(self.peek().place), self.peek().text
        if word == "{":
            return self._block()
        if word in ("if", "switch", "while", "do", "for"):
            self.take()
            self.unit.has_loops |= word not in ("if", "switch")
            with self.inside():
                return f"{mark}\n{getattr(self, f'_{word}')()}"
        if self.accept("case"):
            code = f"case {self.constant()}"
        elif self.accept("default"):
            code = "default"
        elif self.peek(1).text == ":":
            code = own(self.name())
        else:
            return f"{mark}\n{self._simple()}"
        self.expect(":")
        return f"{mark}\n{code}:;\n{'' if self.sees('}') else self._statement()}"

    def _block(self) -> str:
        with self.inside():
            if not self.sees("{"):
                return f"{{\n{self._statement()}\n}}"
            opening = self.take()
            code = self.statements()
            if not self.accept("}"):
                raise opening.place.error("this '{' is never closed")
            return f"{{\n{code}\n}}"

    def _condition(self) -> Value:
        self.expect("(")
        value = operators.truth(self.unit, self.expression())
        self.expect(")")
        return value

    def _if(self) -> str:
        if self.accept("constexpr"):
            return self._if_constexpr()
        code = f"if ({self._condition().code}) {self._block()}"
        while self.accept("else"):  # a loop, since a long chain must not nest
            if not self.sees("if") or self.peek(1).text == "constexpr":
                return f"{code} else {self._block()}"
            self.take()
            code += f" else if ({self._condition().code}) {self._block()}"
        return code

    def _if_constexpr(self) -> str:
        holds = self._condition().constant
        if holds is None:
            raise Fault("this condition is not known when compiling")
        code = self._block() if holds else self._skip()
        if self.accept("else"):
            code += self._skip() if holds else self._block()
        return code

    def _skip(self) -> str:
        """Pass over a statement that need not be valid for the present types."""
        word = self.accept("if", "for", "while", "switch")
        if word:
            self.accept("constexpr")
            self._skip_bracket("(")
            self._skip()
            if word == "if" and self.accept("else"):
                self._skip()
        elif self.sees("{"):
            self.bracketed()
        elif self.accept("do"):
            self._skip()
            self._skip()
        else:
            while self.take().text != ";":
                pass
        return ""

    def _skip_bracket(self, opening: str) -> None:
        self.expect(opening)
        self.at = closing(self.tokens, self.at - 1) + 1

    def _switch(self) -> str:
        self.expect("(")
        value = self.expression()
        if value.type.kind not in "biu":
            raise Fault(f"switch needs an integer, not {value.type}")
        self.expect(")")
        return f"switch ({operators.unary(self.unit, '+', value).code}) {self._block()}"

    def _while(self) -> str:
        return f"while ({self._condition().code}) {self._block()}"

    def _do(self) -> str:
        body = self._block()
        self.expect("while")
        condition = self._condition()
        self.expect(";")
        return f"do {body} while ({condition.code});"

    def _for(self) -> str:
        self.expect("(")
        start = self._simple()
        condition = "" if self.sees(";") else operators.truth(self.unit, self.expression()).code
        self.expect(";")
        step = "" if self.sees(")") else self.expression().code
        self.expect(")")
        return f"{{ {start} for (; {condition}; {step}) {self._block()} }}"

    def _simple(self) -> str:
        """Parse a statement that ends with a semicolon."""
        if self.sees_declaration():
            return self.declaration()
        if word := self.accept("break", "continue"):
            code = word
        elif self.accept("goto"):
            code = f"goto {own(self.name())}"
        elif self.accept("return"):
            code = f"return {self._returned()}"
        else:
            code = "" if self.sees(";") else self.expression().code
        self.expect(";")
        return f"{code};"

    def _returned(self) -> str:
        assert self.returns is not None
        if self.sees(";"):
            if self.returns not in (VOID, AUTO):
                raise Fault(f"this function must return {self.returns}")
            return ""
        value = self.construct(self.returns, self.listed()) if self.sees("{") else self.expression()
        if self.returns is AUTO:
            self.returns = decayed(value).type
        return convert(self.unit, value, self.returns).code

    def sees_declaration(self) -> bool:
        if self.sees("using", "static_assert") and self.unit.is_cuda:
            return self.peek().text not in self.scope
        if self.peek().kind == self.peek(1).kind == "name" and not self.sees("return", "goto"):
            return not self.sees("sizeof", "else")  # so that an unknown type is reported as one
        return self.sees_type()

    def declaration(self) -> str:
        if self.accept("static_assert"):
            self.expect("(")
            start = self.at - 1
            if not self.constant():
                raise Fault("this static_assert fails")
            self.at = closing(self.tokens, start) + 1
            code = ""
        elif self.accept("using"):
            code = self._using()
        else:
            base = self.specifiers()
            codes = [] if self.sees(";") else [self._variable(self.declarator(base))]
            while self.accept(","):
                codes.append(self._variable(self.declarator(base)))
            code = " ".join(codes)
        self.expect(";")
        return code

    def _using(self) -> str:
        is_namespace, name = self.accept("namespace"), self.name()
        if not is_namespace and self.accept("="):
            self.bind(name, self.type_name())
        return ""

    def _variable(self, declared: Declared) -> str:
        name, type = declared.name, declared.type
        if declared.is_typedef:
            self.bind(name, self.plain_type(declared))
            return ""
        if declared.space == LOCAL and not isinstance(type, Pointer):
            return self._shared(declared)
        is_outside = self.returns is None
        if (is_outside or declared.is_static) and not declared.is_const:
            if not self.sees("=", "{") or isinstance(type, Pointer):
                raise Fault("a variable that outlasts a function must be a constant, with a value")
            declared = declared._replace(is_const=True)  # so that a write to it is refused
        if declared.is_reference:
            self.expect("=")
            return self._reference(declared, self.assignment())
        has_equals = self.accept("=")
        value, initial = None, ""
        if self.sees("{") and isinstance(type, (Array, Struct)):
            initial, type = self._aggregate(type)
        elif self.sees("{") or (self.sees("(") and not has_equals):
            values = self.listed()
            value = values[0] if type is AUTO and values else self.construct(type, values)
        elif has_equals:
            value = self.assignment()
        elif type.kind == "c":  # its constructor makes it zero
            value = self.construct(type, [])
        if value is not None:
            is_auto = type is AUTO or (isinstance(type, Pointer) and type.target is AUTO)
            type = decayed(value).type if is_auto else operators.pointing_like(type, value)
            value = convert(self.unit, value, type)
            initial = value.code
        self.require_complete(type)
        if is_outside:
            return self._table(name, type, initial, value)
        return self._private(declared._replace(type=type), initial, value)

    def _private(self, declared: Declared, initial: str, value: Value | None) -> str:
        type, code = declared.type, own(declared.name)
        if type.size > _MOST_PRIVATE_BYTES:
            raise Fault(f"a variable may take {_MOST_PRIVATE_BYTES:,} bytes, not {type.size:,}")
        self.unit.has_private_memory |= type.kind in "as"
        constant = value.constant if value and declared.is_const else None
        self.bind(declared.name, Value(code, type, PRIVATE, declared.is_const, constant))
        qualifier = "volatile " * (declared.is_volatile and type.kind in "biuf")
        return f"{qualifier}{type.declare(code)}{f' = {initial}' if initial else ''};"

    def _table(self, name: str, type: Type, initial: str, value: Value | None) -> str:
        """A single number is written out where it is used, since a device may allow only 8."""
        if not initial:
            raise Fault("a constant needs a value")
        if value is None:
            value = Value(self.unit.fresh_name(name), type, CONSTANT)
            mark = self.unit.mark(self.peek().place)
            self.unit.definitions.append(
                f"{mark}\nCONSTANT {type.declare(value.code)} = {initial};"
            )
        elif len(value.code) > _MOST_REPEATED:  # or constants made of others would keep doubling
            value = self.unit.helper(type, [], lambda: f"return {initial};")
        self.bind(name, value._replace(is_const=True))
        return ""

    def _shared(self, declared: Declared) -> str:
        if not self.may_share:
            raise Fault("local memory can be declared only in the kernel function of a Kernel")
        self.require_complete(declared.type)
        code = self.unit.fresh_name(declared.name)
        self.unit.shared[code], self.unit.uses_groups = declared.type, True
        self.bind(declared.name, Value(code, declared.type, LOCAL))
        return ""

    def _reference(self, declared: Declared, value: Value) -> str:
        if declared.type is AUTO:
            is_const = declared.is_const or value.is_const
            declared = declared._replace(type=value.type, is_const=is_const)
        address = self.referred(declared, value)
        if address is None:
            value = convert(self.unit, value, declared.type)
            return self._private(declared, value.code, value)
        code = own(declared.name)
        self.bind(declared.name, dereferenced(Value(code, address.type)))
        return f"{address.type.declare(code)} = {address.code};"

    def referred(self, declared: Declared, value: Value) -> Value | None:
        """Return the address that a reference holds, or None if it gets a copy."""
        if value.space is not None and value.type == declared.type:
            if not declared.is_const:
                operators.require_assignable(value)
            address = operators.address_of(self.unit, value)
            assert isinstance(address.type, Pointer)
            return address._replace(type=replace(address.type, is_const=declared.is_const))
        if not declared.is_const:
            raise Fault(f"a reference to {declared.type} needs a variable of that type")
        return None

    def _aggregate(self, type: Array | Struct) -> tuple[str, Type]:
        """Parse a list in braces. Also return the type, whose length the list may give."""
        self.expect("{")
        is_open = isinstance(type, Array) and type.length == 0
        code, count = self._members(type)
        self.expect("}")
        if isinstance(type, Array) and is_open:
            type = replace(type, length=count)
        return code, type

    def _members(self, type: Array | Struct) -> tuple[str, int]:
        if isinstance(type, Array):
            most, parts = type.length or len(self.tokens), [type.element]
        else:
            parts = list(type.members.values())
            most = 1 if type.is_union else len(parts)
        codes: list[str] = []
        while len(codes) < most and not self.sees("}"):
            part = parts[len(codes) % len(parts)]
            if isinstance(part, (Array, Struct)) and self.sees("{"):
                codes.append(self._aggregate(part)[0])
            elif isinstance(part, Array):  # its braces are left out
                codes.append(self._members(part)[0])
                continue
            else:
                value = self.construct(part, self.listed()) if self.sees("{") else self.assignment()
                value = convert(self.unit, value, part)
                codes.append(value.braced or value.code)
            if not self.sees("}"):
                self.expect(",")
        return f"{{{', '.join(codes) or 0}}}", len(codes)


def dereferenced(pointer: Value) -> Value:
    assert isinstance(pointer.type, Pointer)
    type = pointer.type
    return Value(f"(*{pointer.code})", type.target, type.space, type.is_const)
