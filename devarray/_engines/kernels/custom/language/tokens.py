"""Cutting text into tokens that remember where they were written, and reading them."""

import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import NamedTuple

from devarray._engines.kernels.custom.errors import CompileError, Fault

_TOKEN = re.compile(
    r"""(?P<space>[^\S\n]+|\ufeff|\\[ \t]*\n|//(?:\\\n|[^\n])*|/\*.*?\*/)
    |(?P<newline>\n)
    |(?P<number>\.?[0-9](?:[eEpP][+-]|'?[0-9A-Za-z_.])*)
    |(?P<name>[A-Za-z_][A-Za-z0-9_]*)
    |(?P<string>"(?:\\.|[^"\\\n])*")
    |(?P<character>'(?:\\.|[^'\\\n])+')
    |(?P<symbol><<=|>>=|\.\.\.|->|\+\+|--|<<|>>|&&|\|\||::|\#\#|/\*|[-+*/%&|^<>=!]=|.)""",
    re.VERBOSE | re.DOTALL,
)
_CLOSING = {"(": ")", "[": "]", "{": "}"}
_MOST_SHOWN = 160  # characters of a line


class Place(NamedTuple):
    title: str  # of the text, as in "clip: operation"
    line: int
    column: int
    written: str  # the whole line

    def error(self, message: str) -> CompileError:
        start = max(0, self.column - _MOST_SHOWN // 2) if len(self.written) > _MOST_SHOWN else 0
        shown = self.written[start : start + _MOST_SHOWN]
        indent = re.sub(r"[^\t]", " ", shown[: self.column - start])
        return CompileError(f"{self.title}, line {self.line}: {message}\n{shown}\n{indent}^")


class Token(NamedTuple):
    kind: str  # a group of `_TOKEN`, or "end"
    text: str
    place: Place


def tokenize(title: str, text: str) -> list[list[Token]]:
    """Return the tokens of each line that has any. A backslash joins two lines."""
    text = re.sub(r"\r\n?", "\n", text)
    written = text.split("\n")
    lines: list[list[Token]] = [[]]
    line = line_start = 0
    for match in _TOKEN.finditer(text):
        kind, spelling = str(match.lastgroup), match[0]
        if kind == "newline":
            lines.append([])
        elif kind != "space":
            place = Place(title, line + 1, match.start() - line_start, written[line])
            if spelling == "/*":
                raise place.error("this comment is never closed")
            lines[-1].append(Token(kind, spelling, place))
        if "\n" in spelling:
            line += spelling.count("\n")
            line_start = match.start() + spelling.rindex("\n") + 1
    return [tokens for tokens in lines if tokens]


def closing(tokens: Sequence[Token], start: int) -> int:
    """Return the position of the bracket that closes the one at `start`."""
    opening, depth = tokens[start].text, 0
    for at in range(start, len(tokens)):
        depth += (tokens[at].text == opening) - (tokens[at].text == _CLOSING[opening])
        if depth == 0:
            return at
    raise tokens[start].place.error(f"this '{opening}' is never closed")


def split_at_commas(tokens: Sequence[Token], brackets: str = "()") -> list[list[Token]]:
    """Split at the commas outside `brackets`, which lists each opening one and then its match."""
    parts: list[list[Token]] = [[]]
    depth, opens, closes = 0, set(brackets[::2]), set(brackets[1::2])
    for token in tokens:
        depth += (token.text in opens) - (token.text in closes)
        if token.text == "," and depth == 0:
            parts.append([])
        else:
            parts[-1].append(token)
    return parts if tokens else []


class Reader:
    def __init__(self) -> None:
        self.tokens: list[Token] = []
        self.at = 0

    @contextmanager
    def reading(self, tokens: Sequence[Token]) -> Iterator[None]:
        """Turn to other tokens for a while. A `Fault` is blamed on the last one that was taken."""
        before = self.tokens, self.at
        self.tokens, self.at = list(tokens), 0
        try:
            yield
        except Fault as fault:
            raise self.tokens[max(self.at - 1, 0)].place.error(str(fault)) from None
        except RecursionError:
            raise self.peek().place.error("this is nested too deeply") from None
        finally:
            self.tokens, self.at = before

    @property
    def is_at_end(self) -> bool:
        return self.at >= len(self.tokens)

    def peek(self, ahead: int = 0) -> Token:
        if self.at + ahead < len(self.tokens):
            return self.tokens[self.at + ahead]
        return Token("end", "", self.tokens[-1].place)

    def sees(self, *texts: str) -> bool:
        return not self.is_at_end and self.tokens[self.at].text in texts

    def take(self) -> Token:
        token = self.peek()
        if token.kind == "end":
            raise token.place.error("the text ends too soon")
        self.at += 1
        return token

    def accept(self, *texts: str) -> str:
        """Take the next token if it is one of `texts`, and return it, or else ""."""
        return self.take().text if self.sees(*texts) else ""

    def expect(self, text: str) -> None:
        if text == ">" and self.sees(">>"):  # it closes two templates
            self.tokens[self.at] = self.peek()._replace(text=">")
        elif not self.accept(text):
            blamed = self.tokens[self.at - 1] if text == ";" else self.peek()
            raise blamed.place.error(f"expected '{text}' {self.before_next()}")

    def before_next(self) -> str:
        return "at the end" if self.is_at_end else f"before {self.peek().text!r}"

    def bracketed(self) -> list[Token]:
        """Take a bracket and all up to its match, and return what is between them."""
        start, self.at = self.at, closing(self.tokens, self.at) + 1
        return self.tokens[start + 1 : self.at - 1]
