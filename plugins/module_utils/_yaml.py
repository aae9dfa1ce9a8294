"""Read YAML within limits, since a few lines of aliases can stand for more than fits in memory."""

from __future__ import annotations

from typing import Any

from ._errors import EvenkeelError

MAX_VALUES = 100_000
MAX_DEPTH = 50
_CHARACTERS_PER_VALUE = 200


class YamlError(EvenkeelError):
    """The message follows a file's name. It never quotes the file, as `problem` may."""

    def __init__(self, message: str, problem: str | None = None) -> None:
        super().__init__(message)
        self.problem = problem

    def in_full(self) -> str:
        return f"{self}: {self.problem}" if self.problem else str(self)


def load_document(text: str | bytes, most_values: int = MAX_VALUES) -> Any:
    documents = load_documents(text, most_values)
    if len(documents) > 1:
        raise YamlError("holds several YAML documents")
    return documents[0] if documents else None


def load_documents(text: str | bytes, most_values: int = MAX_VALUES) -> list[Any]:
    """The documents that are not empty. Raises ImportError where there is no PyYAML."""
    import yaml

    # Kubernetes' parser is a port of libyaml. Both take a tab after a colon, which PyYAML's own does not.
    loader = getattr(yaml, "CSafeLoader", yaml.SafeLoader)
    # libyaml refuses the subclasses of str and bytes that Ansible marks its text with.
    data = bytes(memoryview(text.encode(errors="replace") if isinstance(text, str) else text))
    try:
        _check_size(yaml.parse(data, loader), most_values)
        return [document for document in yaml.load_all(data, loader) if document is not None]
    except yaml.MarkedYAMLError as error:
        raise YamlError(f"is not valid YAML at line {error.problem_mark.line + 1}", error.problem) from None
    except yaml.YAMLError:
        raise YamlError("is not UTF-8 or UTF-16 text, or holds a control character") from None
    # A bad date or tag raises Python's own errors.
    except (AttributeError, LookupError, ValueError):
        raise YamlError("has a value that looks like a date or a number but is none. Put it in quotes") from None


def _check_size(events: Any, most_values: int) -> None:
    total = 0
    sizes: dict[str | None, int] = {}
    opened: list[tuple[str | None, int]] = []
    for event in events:
        kind = type(event).__name__
        if kind in ("MappingStartEvent", "SequenceStartEvent"):
            opened.append((event.anchor, total))
            # An alias inside its own anchor never ends.
            sizes[event.anchor] = most_values
            total += 1
        elif kind in ("MappingEndEvent", "SequenceEndEvent"):
            anchor, before = opened.pop()
            sizes[anchor] = total - before
        elif kind == "ScalarEvent":
            sizes[event.anchor] = 1 + len(event.value) // _CHARACTERS_PER_VALUE
            total += sizes[event.anchor]
        elif kind == "AliasEvent":
            total += sizes.get(event.anchor, 0)
        if len(opened) > MAX_DEPTH:
            raise YamlError(f"is nested deeper than the limit of {MAX_DEPTH} levels")
        if total > most_values:
            raise YamlError(f"expands to more than the limit of {most_values:,} values")
