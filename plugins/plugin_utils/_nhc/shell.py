"""The part of Bash that nhc.conf files use. Nothing is ever run, and the rest of Bash is refused by name."""

from __future__ import annotations

import ast
import re
from collections.abc import Iterator, Mapping
from fractions import Fraction

# Stands in a word before a multiple of a count that is known only on the node, as in "\0" + "4:core".
PER_CPU = "\0"
_COUNTS = {"HW_SOCKETS": "socket", "HW_CORES": "core", "HW_THREADS": "thread"}
_EXPANSION = r"\$\(\((?:[^()]|\([^()]*\))*\)\)|\$\([^()]*\)|`[^`]*`|\$\{[^{}]*\}|\$\w+"
_PIECE = re.compile(
    rf"""(?P<space>\s+)|'(?P<single>[^']*)'|"(?P<double>(?:[^"\\]|\\.)*)"|\\(?P<escaped>.)"""
    rf"""|(?P<expansion>{_EXPANSION})|(?P<plain>[^\s'"\\$`|&;<>()]+|\$(?![('"{{]))"""
)
_IN_DOUBLE_QUOTES = re.compile(rf"""\\([$`"\\])|({_EXPANSION}|\$\(|`)""")
MAX_LENGTH = 4096


class Unconvertible(Exception):
    """Why a line has no equal among our checks."""


def logical_lines(text: str) -> Iterator[tuple[int, str, str]]:
    """Each line's number, its text as written, and its text after Bash's `read` has taken the backslashes."""
    first, parts = 0, []
    for number, line in enumerate([*re.split(r"\r\n|\r|\n", text), ""], 1):
        first = first or number
        if (len(line) - len(line.rstrip("\\"))) % 2:
            parts.append(line[:-1])
            continue
        written = "".join([*parts, line]).strip()
        yield first, written, re.sub(r"\\(.)", r"\1", written)
        first, parts = 0, []


def split_words(command: str, variables: Mapping[str, str]) -> list[str]:
    words: list[str] = []
    word: str | None = None
    position, length, between = 0, 0, True
    while position < len(command) and not (between and command[position] == "#"):
        piece = _PIECE.match(command, position)
        if not piece:
            stop = command[position]
            raise Unconvertible("a quote is not closed" if stop in "'\"" else f"it uses the shell's {stop}")
        position, between = piece.end(), piece.lastgroup == "space"
        for index, part in enumerate(_parts(piece, variables, assigning=bool(re.match(r"\w+=", word or "")))):
            if index and word is not None:
                words.append(word)
                word = None
            if part is not None:
                word, length = (word or "") + part, length + len(part)
        if length > MAX_LENGTH:
            raise Unconvertible(f"it comes to more than {MAX_LENGTH} characters")
    return words if word is None else [*words, word]


def _parts(piece: re.Match[str], variables: Mapping[str, str], assigning: bool) -> list[str | None]:
    """What a piece adds to the current word. Each later item starts a new word, and None adds nothing."""
    kind = piece.lastgroup or ""
    text = piece[kind]
    if kind == "space":
        return [None, None]
    if kind == "double":
        return [_IN_DOUBLE_QUOTES.sub(lambda found: found[1] or _expand(found[2], variables), text)]
    if kind == "expansion":
        value = _expand(text, variables)
        return [value] if assigning else [part or None for part in re.split(r"\s+", value)]
    if kind == "plain" and (quote := re.search("[\u2018\u2019\u201c\u201d]", text)):
        raise Unconvertible(f"{quote[0]} is a typographic quote, which the shell does not take for a quote")
    if kind == "plain" and re.search(r"^~|\{(?=[^{}]*\})[^{}]*(,|\.\.)", text):
        raise Unconvertible(f"the shell would expand {text}")
    return [text]


def _expand(expansion: str, variables: Mapping[str, str]) -> str:
    if expansion.startswith("$(("):
        return _arithmetic(expansion[3:-2], variables)
    if expansion.startswith(("$(", "`")):
        name = " ".join(expansion.strip("$()`").split())
        if name not in ("hostname", "hostname -s") or name not in variables:
            raise Unconvertible(f"it needs the output of {expansion}")
        return variables[name]
    name = expansion.strip("${}")
    if name in _COUNTS and name not in variables:
        return _arithmetic(name, variables)
    if name not in variables:
        raise Unconvertible(f"the value of {expansion} is not known here")
    return variables[name]


def _arithmetic(expression: str, variables: Mapping[str, str]) -> str:
    try:
        amount, per = _evaluate(ast.parse(re.sub(r"[${}]", "", expression[:201]).strip(), mode="eval").body, variables)
    except (SyntaxError, ValueError, ZeroDivisionError, KeyError):
        amount, per = Fraction(2**63), ""
    if len(expression) > 200 or abs(amount) >= 2**63:
        raise Unconvertible(f"the arithmetic $(({expression[:80]})) is not understood")
    return f"{PER_CPU}{float(amount):g}:{per}" if per else str(amount)


def _evaluate(node: ast.expr, variables: Mapping[str, str]) -> tuple[Fraction, str]:
    """A number, or a multiple of one of the CPU counts."""
    if isinstance(node, ast.Constant) and type(node.value) is int:
        return Fraction(node.value), ""
    if isinstance(node, ast.Name):
        return (Fraction(int(variables[node.id])), "") if node.id in variables else (Fraction(1), _COUNTS[node.id])
    if isinstance(node, ast.BinOp):
        (left, left_per), (right, right_per) = _evaluate(node.left, variables), _evaluate(node.right, variables)
        if isinstance(node.op, ast.Mult) and not (left_per and right_per):
            return left * right, left_per or right_per
        if isinstance(node.op, ast.Div) and not right_per:
            return (left / right if left_per else Fraction(int(left / right))), left_per
        if isinstance(node.op, (ast.Add, ast.Sub)) and left_per == right_per:
            return (left + right if isinstance(node.op, ast.Add) else left - right), left_per
    raise ValueError("not linear")
