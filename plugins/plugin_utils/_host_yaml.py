"""Parse YAML for a module whose host has no library for it."""

from __future__ import annotations

import json
from collections.abc import Callable
from typing import Any

from ..module_utils._errors import EvenkeelError
from ..module_utils._yaml import YamlError, load_documents

# The flags' file, then the configuration, then our edit of it; and once more if a file changes meanwhile.
MAX_CALLS = 6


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
        documents = load_documents(text)
    except YamlError as error:
        raise EvenkeelError(f"{path} {error.in_full()}.") from None
    if len(documents) > 1:
        raise EvenkeelError(f"{path} holds {len(documents)} YAML documents, and the kubelet reads only one.")
    # Only what JSON can carry to the host.
    return json.loads(json.dumps(documents[0] if documents else {}, default=str, skipkeys=True))
