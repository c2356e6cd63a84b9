"""Parsing types, and the names that are declared with them."""

from abc import abstractmethod
from collections.abc import Iterator
from contextlib import contextmanager
from typing import NamedTuple

from devarray._core.ops import dtypes
from devarray._engines.kernels.custom.errors import Fault
from devarray._engines.kernels.custom.language import scopes
from devarray._engines.kernels.custom.language.tokens import Reader, Token
from devarray._engines.kernels.custom.language.unit import Unit
from devarray._engines.kernels.custom.language.values import (
    CONSTANT,
    DOUBLE,
    FLOAT,
    GLOBAL,
    INT,
    LOCAL,
    VOID,
    Array,
    Number,
    Pointer,
    Struct,
    Type,
    Value,
    integer,
)

AUTO = Type()
_INTEGER_WORDS = {"signed", "unsigned", *scopes.WIDTHS}
_TAGS = ("struct", "union", "enum")
_HINTS = {"inline", "extern", "register", "__restrict", "__restrict__", "__inline__", "restrict"}
_CUDA_HINTS = {"__device__", "__host__", "__forceinline__", "__noinline__", "typename"}
_OPENCL_SPACES = {"global": GLOBAL, "local": LOCAL, "constant": CONSTANT, "private": ""}
_QUALIFIERS = {"const", "volatile", "static", "typedef", "__attribute__"}
KEYWORDS = frozenset(
    {"if", "else", "for", "while", "do", "switch", "case", "default", "break", "continue", "goto"}
    | {"return", "sizeof", "void", "float", "double", "bool", "true", "false", "auto", *_TAGS}
    | {"inline", "extern", "register", *_INTEGER_WORDS, *_QUALIFIERS}
)


class Declared(NamedTuple):
    type: Type
    name: str = ""
    is_const: bool = False
    is_volatile: bool = False
    is_reference: bool = False
    is_static: bool = False
    is_typedef: bool = False
    space: str = ""  # as it was written. A pointer's is in fact inferred from what it points to


class Declarators(Reader):
    def __init__(self, unit: Unit) -> None:
        super().__init__()
        self.unit = unit
        self.scope = scopes.built_in_scope(unit)
        if unit.is_cuda:
            self._spaces = {"__constant__": CONSTANT, "__shared__": LOCAL}
            self._hints, extra = (_HINTS | _CUDA_HINTS) - {"restrict"}, {"constexpr"}
        else:
            self._spaces = _OPENCL_SPACES | {f"__{k}": v for k, v in _OPENCL_SPACES.items()}
            self._hints, extra = _HINTS | {"kernel", "__kernel"}, set()
        self._qualifiers = {*_QUALIFIERS, *self._hints, *self._spaces, *extra}

    @abstractmethod
    def constant(self, in_template: bool = False) -> int:
        """Parse an expression whose value is a known integer."""

    @abstractmethod
    def expression(self) -> Value: ...

    @contextmanager
    def inside(self, scope: scopes.Scope | None = None) -> Iterator[None]:
        """Open a new scope, in `scope` or else in the present one."""
        before = self.scope
        self.scope = (before if scope is None else scope).new_child()
        try:
            yield
        finally:
            self.scope = before

    def bind(self, name: str, meaning: Value | Type) -> None:
        known = self.scope.maps[0].get(name)
        if known is not None and (isinstance(meaning, Value) or known != meaning):
            raise Fault(f"'{name}' is already declared")
        self.scope[name] = meaning

    def name(self) -> str:
        token = self.peek()
        if token.kind != "name" or token.text in KEYWORDS:
            raise token.place.error(f"expected a name {self.before_next()}")
        return self.take().text

    def sees_type(self, ahead: int = 0) -> bool:
        text = self.peek(ahead).text
        if text in self.scope:
            return isinstance(self.scope[text], Type)
        if self.unit.is_cuda and text in ("auto", "decltype", "complex"):
            return text != "complex" or self.peek(ahead + 1).text == "<"
        is_vector = scopes.vector_name(text, self.unit.is_cuda) is not None
        return is_vector or text in self._qualifiers or text in _INTEGER_WORDS or text in _TAGS

    def specifiers(self) -> Declared:
        """Parse what comes before the first `*` or name."""
        type: Type | None = None
        words: list[str] = []
        while True:
            text = self.peek().text
            if text in self._qualifiers or text in _INTEGER_WORDS:
                words.append(self.take().text)
                if text == "__attribute__":
                    self._attributes()
            elif type is None and _INTEGER_WORDS.isdisjoint(words) and self.sees_type():
                type = self._named_type()
            else:
                break
        if not _INTEGER_WORDS.isdisjoint(words):
            if type is not None:
                raise Fault(f"there is no type '{' '.join(words)} {type}'")
            bits = next((scopes.WIDTHS[w] for w in ("long", "short", "char") if w in words), 32)
            type = scopes.integer_type(bits, "unsigned" in words)
        if type is None:
            raise self.peek().place.error(f"expected a type {self.before_next()}")
        space = next((self._spaces[word] for word in words if word in self._spaces), "")
        return Declared(
            type,
            is_const="const" in words or "constexpr" in words or space == CONSTANT,
            is_volatile="volatile" in words,
            is_static="static" in words,
            is_typedef="typedef" in words,
            space=space,
        )

    def _attributes(self) -> None:
        if not self.sees("("):
            self.expect("(")
        with self.reading([self.peek(), *self.bracketed()]):
            while not self.is_at_end:
                if self.accept("packed", "__packed__", "aligned", "ext_vector_type", "vector_size"):
                    raise Fault("attributes cannot change a type's layout")
                if self.take().text == "reqd_work_group_size":
                    self.expect("(")
                    sizes = [self.constant()]
                    while self.accept(","):
                        sizes.append(self.constant())
                    self.unit.required_group = tuple(sizes)

    def _named_type(self) -> Type:
        text = self.take().text
        if isinstance(known := self.scope.get(text), Type):
            return self.unit.offered(known)
        if vector := scopes.vector_name(text, self.unit.is_cuda):
            return self.unit.vector(*vector)
        if text == "auto":
            return AUTO
        if text == "decltype":
            self.expect("(")
            type = self.expression().type
            self.expect(")")
            return type
        if text == "complex":
            part = self.template_argument()
            if not isinstance(part, Number) or part not in (FLOAT, DOUBLE):
                raise Fault("complex takes float or double")
            return Number(dtypes.complex_dtype(part.dtype))
        return self._tagged(text)

    def template_argument(self) -> Type:
        self.expect("<")
        type = self.type_name()
        self.expect(">")
        return type

    def _tagged(self, word: str) -> Type:
        tag = "" if self.sees("{") else self.name()
        if not self.accept("{"):
            if not isinstance(known := self.scope.get(f"{word} {tag}"), Type):
                raise Fault(f"{word} {tag} has not been defined")
            return known
        type = self._enumeration() if word == "enum" else self._struct(word, tag)
        if tag:
            self.bind(f"{word} {tag}", type)
            self.bind(tag, type)
        return type

    def _enumeration(self) -> Type:
        number = 0
        while not self.accept("}"):
            name = self.name()
            number = self.constant() if self.accept("=") else number
            self.bind(name, integer(number))
            number += 1
            if not self.sees("}"):
                self.expect(",")
        return INT

    def _struct(self, word: str, tag: str) -> Type:
        struct = Struct(tag or word, self.unit.fresh_name(tag or word), is_union=word == "union")
        while not self.accept("}"):
            base = self.specifiers()
            while True:
                declared = self.declarator(base)
                if self.sees("(", "=", ":", "{") or declared.is_reference or base.is_static:
                    raise Fault(f"a {word} can hold only plain data members")
                self.require_complete(declared.type)
                struct.members[declared.name] = declared.type
                if not self.accept(","):
                    break
            self.expect(";")
        if not struct.members:
            raise Fault(f"a {word} needs a member")
        self.unit.define_struct(struct)
        return struct

    def require_complete(self, type: Type) -> None:
        if type is VOID or type is AUTO or type.size <= 0:
            raise Fault("this needs a type of known size")

    def declarator(self, base: Declared, is_named: bool | None = True) -> Declared:
        """Parse the rest of one declaration. With `is_named=None`, the name is optional."""
        declared = base
        while self.accept("*"):
            space = self.unit.open_space()
            pointer = Pointer(declared.type, space, declared.is_const, declared.is_volatile)
            words = set()
            while word := self.accept("const", "volatile", *self._hints):
                words.add(word)
            declared = declared._replace(type=pointer, is_const="const" in words, is_volatile=False)
        is_reference = self.unit.is_cuda and bool(self.accept("&"))
        has_name = is_named or (is_named is None and self.peek().kind == "name")
        name = self.name() if has_name else ""
        lengths: list[int] = []
        while self.accept("["):
            lengths.append(0 if self.sees("]") and not lengths else self._length())
            self.expect("]")
        while self.accept("__attribute__"):
            self._attributes()
        type = declared.type
        for length in reversed(lengths):
            type = Array(type, length)
        return declared._replace(type=type, name=name, is_reference=is_reference)

    def _length(self) -> int:
        if (length := self.constant()) <= 0:
            raise Fault(f"an array cannot have {length} elements")
        return length

    def type_name(self) -> Type:
        return self.plain_type(self.declarator(self.specifiers(), is_named=False))

    def plain_type(self, declared: Declared) -> Type:
        """A `Type` cannot say that it refers, so `(int&)x` would convert `x` instead."""
        if declared.is_reference:
            raise Fault("only a variable or a parameter can be a reference; use a pointer")
        return declared.type

    def parameter(self, tokens: list[Token]) -> Declared:
        with self.reading(tokens):
            declared = self.declarator(self.specifiers(), is_named=None)
            if not self.is_at_end:
                raise self.peek().place.error(f"a parameter ends {self.before_next()}")
            if isinstance(array := declared.type, Array):
                pointer = Pointer(array.element, self.unit.open_space(), declared.is_const)
                return declared._replace(type=pointer, is_const=False)
            return declared
