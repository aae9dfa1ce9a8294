"""YAML files on a host that has no YAML library: the controller parses them, and edits keep the rest of the text."""

from __future__ import annotations

import hashlib
import json
import re
from collections.abc import Collection
from typing import Any

from ..._errors import EvenkeelError

Document = dict[str, Any]

_KEY = re.compile(r"""["']?([A-Za-z][\w.+-]*)["']?[ \t]*:(?:\s|$)""")
_CONTENT = re.compile(r"^(?!---|%)( *)[^\s#]", re.MULTILINE)


class NeedsParsing(Exception):
    """The task's action plugin answers this by parsing `files` and calling the module again."""

    def __init__(self, files: dict[str, dict[str, str]]) -> None:
        super().__init__("the controller must parse " + ", ".join(file["path"] for file in files.values()))
        self.files = files


class Parser:
    def __init__(self, parsed: dict[str, Any]) -> None:
        self.parsed = dict(parsed)

    def parse(self, texts: dict[str, str]) -> dict[str, Document]:
        """Each path's document. Answers are filed by digest, so a file that changes meanwhile is parsed again."""
        digests = {path: hashlib.sha256(text.encode()).hexdigest() for path, text in texts.items()}
        wanted = {}
        for path, digest in digests.items():
            if digest not in self.parsed:
                try:
                    self.parsed[digest] = json.loads(texts[path] or "{}")
                except (ValueError, RecursionError):
                    wanted[digest] = {"path": path, "text": texts[path]}
        if wanted:
            raise NeedsParsing(wanted)
        documents = {path: self.parsed[digest] or {} for path, digest in digests.items()}
        for path, document in documents.items():
            if not isinstance(document, dict):
                raise EvenkeelError(f"{path} does not hold a mapping of settings.")
        return documents

    def rewrite(self, path: str, text: str, old: Document, new: Document) -> str:
        """The text of `old`, changed as little as will make it say `new`."""
        if old == new:
            return text
        if _is_braced(text):
            return json.dumps(new, indent=2) + "\n"
        newline = "\r\n" if "\r\n" in text else "\n"
        changed = {key: render({key: value}) for key, value in new.items() if key not in old or old[key] != value}
        changed.update({key: "" for key in old if key not in new})
        blocks = _blocks(text if text.endswith("\n") or not text else text + newline)
        present = {key for key, _ in blocks}
        last = max((index for index, (key, _) in enumerate(blocks) if key), default=len(blocks)) + 1
        blocks[last:last] = [(key, "") for key in changed if key not in present]
        edited = "".join(changed[key].replace("\n", newline) if key in changed else body for key, body in blocks)
        if self.parse({f"{path} (as edited)": edited}).popitem()[1] != new:
            raise EvenkeelError(f"{path} is laid out in a way that cannot be edited safely. Use a drop-in instead.")
        return edited


def excerpt(text: str, keys: Collection[str]) -> str:
    """Only these top-level settings, so that a file's secrets stay on the host."""
    if _is_braced(text):
        return text
    start = _CONTENT.search(text)
    first = re.split(r"(?m)^---", text[start.start() :], maxsplit=1)[0] if start else ""
    # The whole document may be indented.
    flush = re.sub(rf"(?m)^{start[1]}", "", first) if start else ""
    return "".join(body for key, body in _blocks(flush) if key in keys)


def render(document: Document) -> str:
    lines = []
    for key, value in document.items():
        if isinstance(value, dict) and value:
            lines += [f"{key}:", *(f"  {line}" for line in render(value).splitlines())]
        else:
            lines.append(f"{key}: {json.dumps(value)}")
    return "".join(f"{line}\n" for line in lines)


def merged(*documents: Document) -> Document:
    """As the kubelet merges drop-ins: mappings by key, and null deletes."""
    result: Document = {}
    for document in documents:
        for key, value in document.items():
            if value is None:
                result.pop(key, None)
            elif isinstance(value, dict):
                result[key] = merged(result[key] if isinstance(result.get(key), dict) else {}, value)
            else:
                result[key] = value
    return result


def _is_braced(text: str) -> bool:
    lines = (line.removeprefix("---").strip() for line in text.splitlines())
    return next((line for line in lines if line and not line.startswith("#")), "").startswith("{")


def _blocks(text: str) -> list[tuple[str, str]]:
    """Each top-level key with its lines. What stands between them, such as comments, has the key ""."""
    blocks: list[tuple[str, list[str]]] = [("", [])]
    between: list[str] = []
    for line in text.splitlines(keepends=True):
        if found := _KEY.match(line):
            blocks += [("", between), (found[1], [line])]
            between = []
        elif not line.strip() or line.lstrip().startswith("#") or line.startswith(("---", "...")):
            between.append(line)
        else:
            blocks[-1][1].extend([*between, line])
            between = []
    return [(key, "".join(lines)) for key, lines in [*blocks, ("", between)] if lines]
