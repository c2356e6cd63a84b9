"""Users' functions: overloads and templates.

A function is only noted where it is defined. It is translated at a call, once for each set of
parameter types, and so once for each address space that its pointers are given.
"""

from collections.abc import Sequence
from contextlib import suppress
from typing import NamedTuple

from devarray._engines.kernels.custom.errors import CompileError, Fault
from devarray._engines.kernels.custom.language import library, operators
from devarray._engines.kernels.custom.language.declarators import AUTO, Declared
from devarray._engines.kernels.custom.language.macros import Preprocessor
from devarray._engines.kernels.custom.language.statements import Statements, dereferenced
from devarray._engines.kernels.custom.language.tokens import Token, closing, split_at_commas
from devarray._engines.kernels.custom.language.unit import UNMARKED, Unit
from devarray._engines.kernels.custom.language.values import (
    DOUBLE,
    FLOAT,
    INT,
    PRIVATE,
    VOID,
    Number,
    Pointer,
    Type,
    Value,
    decayed,
    own,
)


class Function(NamedTuple):
    name: Token
    template: list[str]
    head: list[Token]  # all that comes before its name
    parameters: list[list[Token]]
    body: list[Token]  # with its braces
    chosen: list[Token]  # of a specialisation, any angle brackets after its name


class _Match(NamedTuple):
    cost: tuple[int, ...]  # the lowest wins
    function: Function
    template: dict[str, Value | Type]
    parameters: list[Declared]  # a reference has become a pointer, unless it gets a copy
    arguments: list[Value]


class Translator(Statements):
    def __init__(self, unit: Unit) -> None:
        super().__init__(unit)
        self.macros = Preprocessor(self._evaluate, unit.is_cuda)
        self.functions: dict[str, list[Function]] = {}
        self._specialisations: dict[str, list[Function]] = {}
        self._outermost = self.scope
        self._instances: dict[object, Value | None] = {}  # None while it is being translated

    def _evaluate(self, tokens: list[Token]) -> int:
        with self.reading(tokens):
            return self.constant()

    def read_definitions(self, title: str, text: str) -> None:
        with self.reading(self.macros.run(title, text)):
            while not self.is_at_end:
                if self.sees("extern") and self.peek(1).kind == "string":
                    self._drop_linkage()
                elif not self.accept(";") and not self._note_function():
                    self.declaration()

    def _drop_linkage(self) -> None:
        self.at += 2
        if self.sees("{"):
            del self.tokens[closing(self.tokens, self.at)]
            self.take()

    def _note_function(self) -> bool:
        template: list[str] | None = None
        if self.unit.is_cuda and self.accept("template"):
            self.expect("<")
            start = self.at
            while self.take().text != ">":
                pass
            listed = split_at_commas(self.tokens[start : self.at - 1])
            if any(len(words) < 2 or words[-2].text == "=" for words in listed):
                raise Fault("a template's parameter needs a name, and takes no default")
            template = [words[-1].text for words in listed]
        start = self.at
        while not self.is_at_end and not self.sees("(", "=", ";", "{", "[", "operator"):
            if self.take().text == "__attribute__" and self.sees("("):
                self.bracketed()
        if self.sees("(") and self.at > start + 1:
            end = _start_of_angles(self.tokens, start, self.at) if template == [] else self.at
            (*head, name), chosen = (
                self.tokens[start:end],
                self.tokens[end : self.at],
            )
            inside = self.bracketed()
            parameters = split_at_commas(inside, "()<>") if len(inside) > 1 else [inside]
            parameters = [words for words in parameters if words and words[-1].text != "void"]
            self.accept("noexcept")
            if self.sees("{"):
                body = [self.peek(), *self.bracketed(), self.tokens[self.at - 1]]
                function = Function(name, template or [], head, parameters, body, chosen)
                known = self._specialisations if template == [] else self.functions
                known.setdefault(name.text, []).append(function)
                return True
            if self.accept(";"):
                return True
        if template is not None or self.sees("operator"):
            raise self.peek().place.error("class templates and operators are not supported")
        self.at = start
        return False

    def is_template(self, name: str) -> bool:
        is_standard = name in ("min", "max") and self.unit.is_cuda
        return is_standard or any(function.template for function in self.functions.get(name, ()))

    def call(self, name: Token, given: Sequence[Type | Value], arguments: list[Value]) -> Value:
        matches, complaints = [], []
        for function in self.functions.get(name.text, ()):
            try:
                matches.append(self._match(function, given, arguments))
            except (Fault, CompileError) as complaint:  # another overload may still suit
                complaints.append(complaint)
        best = min(matches, key=lambda match: match.cost, default=None)
        if best and not (best.cost[0] and library.has_exact_form(self.unit, name.text, arguments)):
            best = self._specialised(best)
            instance = self._instance(best)
            codes = [argument.code for argument in best.arguments] + self._hidden("item")
            return instance._replace(code=f"{instance.code}({', '.join(codes)})")
        try:
            if given and isinstance(given[0], Type):  # as in `std::min<float>`
                arguments = [operators.convert(self.unit, value, given[0]) for value in arguments]
            if (value := library.call(self.unit, name.text, arguments)) is not None:
                return value
        except Fault as fault:
            complaints.append(fault)
        if complaints and isinstance(complaints[0], CompileError):
            raise complaints[0]
        listed = ", ".join(str(argument.type) for argument in arguments)
        why = complaints[0] if complaints else "there is no such function"
        raise name.place.error(f"cannot call {name.text}({listed}): {why}")

    def _specialised(self, match: _Match) -> _Match:
        """Return the match with any specialisation for its template's arguments."""
        general = match.function
        if not general.template:
            return match
        wanted = [match.template[name] for name in general.template]
        for function in self._specialisations.get(general.name.text, ()):
            # One that names a type which this device lacks cannot be meant.
            with suppress(CompileError), self.inside(self._outermost):
                with self.reading([*function.chosen, function.name]):
                    chosen = self.template_arguments()
                signature = self._signature(function)
                declared = [self.parameter(words) for words in function.parameters]
                self.scope.update(match.template)
                if chosen == wanted[: len(chosen)] and signature == self._signature(general):
                    pairs = zip(match.parameters, declared, strict=True)
                    parameters = [p._replace(name=d.name, is_const=d.is_const) for p, d in pairs]
                    return match._replace(function=function, template={}, parameters=parameters)
        return match

    def _signature(self, function: Function) -> list[str]:
        declared = [self.parameter(_split_default(words)[0]) for words in function.parameters]
        types = [self.result_type(function), *(parameter.type for parameter in declared)]
        return [*map(str, types), *("&" * parameter.is_reference for parameter in declared)]

    def _hidden(self, code: str) -> list[str]:
        """Any function of OpenCL C may ask for the work-item's position: see grouped.c."""
        return [] if self.unit.is_cuda else [code]

    def _match(
        self, function: Function, given: Sequence[Type | Value], arguments: list[Value]
    ) -> _Match:
        halves = [_split_default(words) for words in function.parameters]
        defaults = [default for _, default in halves[len(arguments) :]]
        if len(arguments) > len(halves) or not all(defaults) or len(given) > len(function.template):
            raise Fault(f"it takes {len(halves)} arguments")
        template, arguments = _deduced(function, given, arguments), list(arguments)
        with self.inside(self._outermost):
            self.scope.update(template)
            declared = [self.parameter(words) for words, _ in halves]
            for default in defaults:
                with self.reading(default):
                    arguments.append(self.assignment())
        cost, parameters, passed = 0, [], []
        for parameter, argument in zip(declared, arguments, strict=True):
            cost += _cost(argument.type, parameter.type)
            value = self.referred(parameter, argument) if parameter.is_reference else None
            is_reference = value is not None
            if value is None:
                type = operators.pointing_like(parameter.type, argument)
                value = operators.convert(self.unit, argument, type)
            parameters.append(parameter._replace(type=value.type, is_reference=is_reference))
            passed.append(value)
        patterns = sum(t.text in ("*", "complex") for words in function.parameters for t in words)
        return _Match((cost, bool(template), -patterns), function, template, parameters, passed)

    def _instance(self, match: _Match) -> Value:
        """Return a function's name in C, and the type of its result."""
        function = match.function
        declarations = [
            p.type.declare(own(p.name) if p.name else f"unused{n}")
            for n, p in enumerate(match.parameters)
        ]
        signature = ", ".join(declarations + self._hidden("const i64* item"))
        key = (id(function), *match.template.values(), signature)
        if key in self._instances:
            if (known := self._instances[key]) is None:
                raise Fault(f"{function.name.text} calls itself, which OpenCL does not allow")
            return known
        self._instances[key] = None
        before, self.may_share = (self.may_share, self.unit.required_group), False
        with self.inside(self._outermost):
            self.scope.update(match.template)
            returns = self.result_type(function)
            with self.inside(), self.reading([function.name]):
                for p in match.parameters:
                    if p.name:
                        value = Value(own(p.name), p.type, PRIVATE, p.is_const)
                        self.bind(p.name, dereferenced(value) if p.is_reference else value)
                body, returns = self.body(function.body[1:-1], returns)
        self.may_share, self.unit.required_group = before
        name = self.unit.fresh_name(function.name.text)
        opening = returns.declare(f"{name}({signature})")
        self.unit.definitions.append(f"DEVICE {opening} {{\n{body}\n}}")
        instance = self._instances[key] = Value(name, returns)
        return instance

    def result_type(self, function: Function) -> Type:
        with self.reading([*function.head, function.name]):
            declared = self.declarator(self.specifiers())
            if declared.is_reference:
                raise Fault("a function cannot return a reference")
            return declared.type

    def body(self, tokens: list[Token], returns: Type = VOID) -> tuple[str, Type]:
        """Translate statements in the present scope. Also return what `auto` has turned out as."""
        before, self.returns = self.returns, returns
        with self.reading(tokens):
            code = self.statements()
            if not self.is_at_end:
                raise self.peek().place.error("this '}' closes nothing")
        returns, self.returns = self.returns, before
        return f"{code}\n{UNMARKED}\n", VOID if returns is AUTO else returns


def _start_of_angles(tokens: list[Token], start: int, end: int) -> int:
    """Return where the angle brackets that close just before `end` open, or else `end`."""
    depth = 0
    for at in range(end - 1, start, -1):
        depth += {">": 1, ">>": 2, "<": -1}.get(tokens[at].text, 0)
        if depth == 0:
            return at if tokens[at].text == "<" else end
    return end


def _split_default(words: list[Token]) -> tuple[list[Token], list[Token]]:
    at = next((n for n, word in enumerate(words) if n and word.text == "="), len(words))
    return words[:at], words[at + 1 :]


def _deduced(
    function: Function, given: Sequence[Type | Value], arguments: Sequence[Value]
) -> dict[str, Value | Type]:
    template: dict[str, Value | Type] = dict(zip(function.template, given, strict=False))
    for words, argument in zip(function.parameters, arguments, strict=False):
        texts = [word.text for word in words]
        name = next((text for text in texts if text in function.template), None)
        if name is None or name in template or "[" in texts[: texts.index(name)]:
            continue
        type = decayed(argument).type
        for _ in range(texts.count("*") + texts.count("[")):
            if not isinstance(type, Pointer):
                raise Fault(f"{argument.type} is not a pointer")
            type = type.target
        if "complex" in texts:
            if not isinstance(type, Number) or type.kind != "c":
                raise Fault(f"{argument.type} is not complex")
            type = type.real
        template[name] = type
    if missing := [name for name in function.template if name not in template]:
        raise Fault(f"its template's {missing[0]} cannot be deduced")
    return template


def _cost(source: Type, target: Type) -> int:
    """Rank a conversion as C++ does: none, a promotion, another of numbers, or a constructor."""
    if source == target or target.kind == "p":
        return 0
    if source.kind in "biuf" and target.kind in "biuf":
        is_promotion = operators.common_type(source) == target and target in (INT, FLOAT)
        return 1 if is_promotion or (source, target) == (FLOAT, DOUBLE) else 2
    return 3
