"""Dataclasses to and from JSON values, checked against their annotations."""

from __future__ import annotations

import dataclasses
import math
import reprlib
from collections.abc import Callable, Hashable, Mapping
from functools import cache
from types import NoneType, UnionType
from typing import Any, TypeVar, cast, get_args, get_origin, get_type_hints

from .._errors import EvenkeelError

T = TypeVar("T")
Converter = Callable[[Any], Any]

_LARGEST = 2**63


class Mismatch(Exception):
    """A value of the wrong shape. Each level that it passes on the way out adds its step to the path."""

    def __init__(self, problem: str) -> None:
        super().__init__(problem)
        self.path = ""

    def under(self, step: str) -> Mismatch:
        self.path = step + self.path
        return self


def decode(kind: type[T], value: Any, what: str) -> T:
    try:
        return decoder(cast(Hashable, kind))(value)
    except Mismatch as error:
        raise EvenkeelError(f"{what}: {error.path.lstrip('.') or 'it'} {error}.") from None


def encode(instance: Any, omit_defaults: bool = False) -> dict[str, Any]:
    """Only plain Python values come out, whatever went in: Ansible cannot return numpy's."""
    return _encoder(instance.__class__, omit_defaults)(instance)


def _expected(wanted: str, value: Any) -> Mismatch:
    # Text is not quoted: a file named by mistake may hold a secret.
    found = reprlib.repr(value) if isinstance(value, (int, float)) else "null" if value is None else "text"
    found = "a mapping" if isinstance(value, Mapping) else "a list" if isinstance(value, (list, tuple)) else found
    return Mismatch(f"must be {wanted}, not {found}")


def _text(value: Any) -> str:
    if type(value) is str:
        return value
    if not isinstance(value, str):
        raise _expected("text", value)
    # Ansible's subclasses of str survive str().
    return value.encode(errors="replace").decode()


def _number(value: Any) -> float:
    if isinstance(value, bool) or not isinstance(value, (int, float)) or not abs(value) < _LARGEST:
        raise _expected("a number", value)
    return float(value)


def _count(value: Any) -> int:
    if type(value) is int and 0 <= value < _LARGEST:
        return value
    if (
        isinstance(value, bool)
        or not isinstance(value, (int, float))
        or not 0 <= value < _LARGEST
        or math.modf(value)[0]
    ):
        raise _expected("a whole number, 0 or more", value)
    return int(value)


def _flag(value: Any) -> bool:
    if value not in (True, False):
        raise _expected("true or false", value)
    return bool(value)


def _list_decoder(item: Converter) -> Converter:
    def convert(value: Any) -> list[Any]:
        if not isinstance(value, (list, tuple)):
            raise _expected("a list", value)
        done = []
        try:
            for each in value:
                done.append(item(each))
        except Mismatch as error:
            raise error.under(f"[{len(done)}]") from None
        return done

    return convert


def _mapping_decoder(decoder_for: Callable[[Any], Converter | None], key_decoder: Converter = _text) -> Converter:
    def convert(value: Any) -> dict[Any, Any]:
        if type(value) is not dict and not isinstance(value, Mapping):
            raise _expected("a mapping", value)
        done = {}
        for key, each in value.items():
            try:
                item = decoder_for(key)
                if item is None:
                    raise Mismatch("is not a known field")
                done[key_decoder(key)] = item(each)
            except Mismatch as error:
                raise error.under(f".{key!s:.60}") from None
        return done

    return convert


def _default(field: dataclasses.Field) -> Any:
    return field.default if field.default_factory is dataclasses.MISSING else field.default_factory()


def _class_decoder(kind: Any) -> Converter:
    read = _mapping_decoder({name: decoder(hint) for name, hint in get_type_hints(kind).items()}.get)
    required = [field.name for field in dataclasses.fields(kind) if _default(field) is dataclasses.MISSING]

    def convert(value: Any) -> Any:
        given = read(value)
        for name in required:
            if name not in given:
                raise Mismatch("is missing").under(f".{name}")
        return kind(**given)

    return convert


def _optional(kind: Any, converter_for: Callable[[Any], Converter]) -> Converter:
    (present,) = (converter_for(each) for each in get_args(kind) if each is not NoneType)
    return lambda value: None if value is None else present(value)


@cache
def decoder(kind: Any) -> Converter:
    """A function that returns its argument as `kind`, or raises Mismatch."""
    origin = get_origin(kind)
    if origin is UnionType:
        return _optional(kind, decoder)
    if origin is list:
        return _list_decoder(decoder(get_args(kind)[0]))
    if origin is dict:
        key, item = map(decoder, get_args(kind))
        return _mapping_decoder(lambda _: item, key)
    if dataclasses.is_dataclass(kind):
        return _class_decoder(kind)
    return {str: _text, int: _count, float: _number, bool: _flag}[kind]


@cache
def _encoder(kind: Any, omit_defaults: bool) -> Converter:
    origin = get_origin(kind)
    if origin is UnionType:
        return _optional(kind, lambda each: _encoder(each, omit_defaults))
    if origin in (list, dict):
        item = _encoder(get_args(kind)[-1], omit_defaults)
        if origin is list:
            return lambda value: [item(each) for each in value]
        return lambda value: {_text(key): item(each) for key, each in value.items()}
    if not dataclasses.is_dataclass(kind):
        return _text if kind is str else kind
    hints = get_type_hints(kind)
    never = object()
    parts = [
        (field.name, _encoder(hints[field.name], omit_defaults), _default(field) if omit_defaults else never)
        for field in dataclasses.fields(kind)
    ]
    return lambda instance: {
        name: convert(value)
        for name, convert, default in parts
        if (value := getattr(instance, name)) is not default and (default is never or value != default)
    }
