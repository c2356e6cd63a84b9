"""The preprocessor."""

import re
from collections.abc import Callable, Sequence
from typing import NamedTuple

from devarray._engines.kernels.custom.language.tokens import (
    Token,
    closing,
    split_at_commas,
    tokenize,
)

_MOST_TOKENS = 200_000  # from macros, which can double with every line
_MOST_DEPTH = 100
# What these declare is either built in or outside the subset.
_KNOWN_HEADER = re.compile(
    r"[<\"](cupy/\w+\.(cuh|h)|cuda/std/\w+|(cuda|cuda_fp16|cuda_runtime|math_constants)\.h"
    r"|(assert|math|float|limits|stdint|stddef|stdlib)\.h"
    r"|c(assert|math|float|limits|stdint|stddef|stdlib)"
    r"|algorithm|limits|type_traits|utility|(thrust/)?complex(\.h)?)[>\"]"
)
_NAMESPACES = ("std", "thrust", "cuda", "cupy")
_SPELLED_OUT = {"and": "&&", "or": "||", "not": "!", "xor": "^", "not_eq": "!="}


class _Macro(NamedTuple):
    parameters: list[str] | None
    body: list[Token]


class _Branch(NamedTuple):
    opening: Token
    is_active: bool
    is_settled: bool  # no later `#elif` or `#else` can be taken


class Preprocessor:
    def __init__(self, evaluate: Callable[[list[Token]], int], is_cuda: bool) -> None:
        self._evaluate, self._is_cuda = evaluate, is_cuda
        self._macros: dict[str, _Macro] = {}
        self._produced = 0

    def define(self, title: str, name: str, text: str) -> None:
        self._macros[name] = _Macro(None, [t for line in tokenize(title, text) for t in line])

    def run(self, title: str, text: str) -> list[Token]:
        """Return a text's tokens. Its macros stay defined for the next text."""
        done: list[Token] = []
        waiting: list[Token] = []
        branches: list[_Branch] = []
        for line in tokenize(title, text):
            is_active = not branches or branches[-1].is_active
            if line[0].text != "#":
                waiting += line if is_active else []
            elif len(line) > 1:
                done += self._expand(waiting, frozenset())
                waiting = []
                if line[1].text in ("if", "ifdef", "ifndef", "elif", "else", "endif"):
                    self._branch(line[1], line[2:], branches, is_active)
                elif is_active:
                    self._obey(line[1], line[2:])
        if branches:
            raise branches[-1].opening.place.error("this has no #endif")
        done += self._expand(waiting, frozenset())
        return _plain_cuda(done) if self._is_cuda else done

    def _branch(
        self, word: Token, rest: list[Token], branches: list[_Branch], is_active: bool
    ) -> None:
        if word.text.startswith("if"):
            branch = _Branch(word, False, not is_active)
        elif not branches:
            raise word.place.error("this has no #if")
        else:
            branch = branches.pop()
        if word.text != "endif":
            holds = not branch.is_settled and (word.text == "else" or self._holds(word, rest))
            branches.append(_Branch(branch.opening, holds, holds or branch.is_settled))

    def _holds(self, word: Token, rest: list[Token]) -> bool:
        if not rest:
            raise word.place.error("this needs a condition")
        if word.text.endswith("def"):
            return (rest[0].text in self._macros) == (word.text == "ifdef")
        tokens = list(rest)
        for at in reversed(range(len(tokens) - 1)):  # `defined(x)` becomes `(1)`
            if tokens[at].text == "defined":
                del tokens[at]
                name = min(at + (tokens[at].text == "("), len(tokens) - 1)
                tokens[name] = _truth(tokens[name], tokens[name].text in self._macros)
        tokens = _plain_cuda(self._expand(tokens, frozenset()))
        if not tokens:
            raise word.place.error("this condition is empty")
        numbers = [_truth(t, t.text == "true") if t.kind == "name" else t for t in tokens]
        return bool(self._evaluate(numbers))

    def _obey(self, word: Token, rest: list[Token]) -> None:
        if word.text in ("define", "undef") and not (rest and rest[0].kind == "name"):
            raise word.place.error("this needs a name")
        if word.text == "define":
            name, *body = rest
            parameters = None
            name_end = name.place.column + len(name.text)
            if body and body[0].text == "(" and body[0].place.column == name_end:
                end = closing(body, 0)
                parameters = [token.text for token in body[1:end] if token.text != ","]
                body = body[end + 1 :]
            self._macros[name.text] = _Macro(parameters, body)
        elif word.text == "undef":
            self._macros.pop(rest[0].text, None)
        elif word.text == "include":
            if not _KNOWN_HEADER.fullmatch("".join(token.text for token in rest)):
                raise word.place.error("files cannot be included; put their text in the source")
        elif word.text == "error":
            raise word.place.error("#error was reached")
        elif word.text not in ("pragma", "line", "warning"):
            raise word.place.error(f"#{word.text} is not a directive")

    def _expand(self, tokens: Sequence[Token], within: frozenset[str]) -> list[Token]:
        tokens, done, at = list(tokens), [], 0
        while at < len(tokens):
            token, at = tokens[at], at + 1
            macro = None if token.text in within else self._macros.get(token.text)
            has_bracket = at < len(tokens) and tokens[at].text == "("
            if macro is None or (macro.parameters is not None and not has_bracket):
                done.append(token)
                continue
            arguments: list[list[Token]] = []
            if macro.parameters is not None:
                end = closing(tokens, at)
                arguments, at = split_at_commas(tokens[at + 1 : end]), end + 1
            body = self._substitute(token, macro, arguments, within)
            self._produced += len(body) + 1
            if self._produced > _MOST_TOKENS or len(within) > _MOST_DEPTH:
                raise token.place.error("macros expand to too much text")
            done += self._expand(body, within | {token.text})
            # The result may end in the name of a macro whose arguments follow it.
            last = self._macros.get(done[-1].text) if body and done else None
            if last and last.parameters is not None and done[-1].text != token.text:
                at -= 1
                tokens[at] = done.pop()
        return done

    def _substitute(
        self, use: Token, macro: _Macro, arguments: list[list[Token]], within: frozenset[str]
    ) -> list[Token]:
        names = macro.parameters or []
        if names[-1:] == ["..."]:
            names = [*names[:-1], "__VA_ARGS__"]
            comma = use._replace(kind="symbol", text=",")
            spare = [t for argument in arguments[len(names) - 1 :] for t in (comma, *argument)]
            arguments = [*arguments[: len(names) - 1], spare[1:]]
        if len(names) == 1 and not arguments:
            arguments = [[]]
        if len(arguments) != len(names):
            raise use.place.error(f"{use.text} takes {len(names)} arguments, not {len(arguments)}")
        given = dict(zip(names, arguments, strict=True))
        texts = ["", *(token.text for token in macro.body), ""]
        done: list[Token] = []
        for at, token in enumerate(macro.body):
            if token.text == "##":
                continue
            part = given.get(token.text, [token._replace(place=use.place)])
            if token.text in given and "##" not in (texts[at], texts[at + 2]):
                part = self._expand(part, within)
            if texts[at] == "##" and done and part:
                joined = tokenize("", done.pop().text + part[0].text)
                part = [*(t._replace(place=use.place) for line in joined for t in line), *part[1:]]
            done += part
        return done


def _truth(token: Token, holds: bool) -> Token:
    return Token("number", str(int(holds)), token.place)


def _plain_cuda(tokens: list[Token]) -> list[Token]:
    """Drop the namespaces of the built-in names, and spell `and` as `&&`."""
    done: list[Token] = []
    for token in tokens:
        if token.text in _SPELLED_OUT:
            done.append(Token("symbol", _SPELLED_OUT[token.text], token.place))
        elif token.text == "::" and done and done[-1].text in _NAMESPACES:
            done.pop()
        else:
            done.append(token)
    return done
