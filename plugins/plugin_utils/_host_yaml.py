"""Parse YAML for a module whose host has no library for it."""

from __future__ import annotations

import json
from collections.abc import Callable
from typing import Any

import yaml

from ..module_utils._errors import EvenkeelError

# The flags' file, then the configuration, then our edit of it; and once more if a file changes meanwhile.
MAX_CALLS = 6
MAX_EXPANDED_SIZE = 4 * 2**20


def call_with_parsing(call: Callable[[dict[str, Any]], dict[str, Any]]) -> dict[str, Any]:
    """Call a module until it has no more files for us to parse. It changes nothing before then."""
    parsed: dict[str, Any] = {}
    for _ in range(MAX_CALLS):
        result = call(parsed)
        if "unparsed" not in result:
            return result
        parsed.update({digest: _parse(file["path"], file["text"]) for digest, file in result["unparsed"].items()})
    raise EvenkeelError("The kubelet's configuration keeps changing while it is read.")


def _parse(path: str, text: str) -> Any:
    try:
        documents = [each for each in yaml.safe_load_all(str(text)) if each is not None]
        if len(documents) > 1:
            raise EvenkeelError(f"{path} holds {len(documents)} YAML documents, and the kubelet reads only one.")
        return _plain(path, documents[0] if documents else {})
    except yaml.MarkedYAMLError as error:
        line = error.problem_mark.line + 1 if error.problem_mark else "?"
        raise EvenkeelError(f"{path} is not valid YAML: {error.problem}, at line {line}.") from None
    except (yaml.YAMLError, RecursionError, TypeError, ValueError) as error:
        raise EvenkeelError(f"{path} cannot be read as settings ({type(error).__name__}).") from None


def _plain(path: str, document: Any) -> Any:
    """Only what JSON can carry, and no more of it than a few aliases could make."""
    pieces, size = [], 0
    for piece in json.JSONEncoder(default=str).iterencode(document):
        pieces.append(piece)
        size += len(piece)
        if size > MAX_EXPANDED_SIZE:
            raise EvenkeelError(f"{path} expands to more than the limit of 4 MiB.")
    return json.loads("".join(pieces))
