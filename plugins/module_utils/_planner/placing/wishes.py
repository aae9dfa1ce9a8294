"""Read the guests that a user wants, as people type them."""

from __future__ import annotations

import re
from dataclasses import dataclass, field
from typing import Any

from ..._errors import EvenkeelError
from ..._model.resources import MAX_GUESTS, split_list
from ..._sizes import GIB, MIB, parse_size
from ..options import lower_keys, one_word, whole_number, words

# Proxmox allows 32 network interfaces, and fewer than 300 disks or mount points.
MOST_PARTS = {"nics": 32, "disks": 300}
LONGEST_NAME = 255

_KEYS = {
    "name", "memory", "cpus", "count", "type", "vmid", "disks", "nics", "tags", "pool", "mappings", "node",
    "coschedule", "colocate",
}  # fmt: skip
_TYPES = {"qemu": "qemu", "vm": "qemu", "lxc": "lxc", "ct": "lxc", "container": "lxc"}
_BRIDGE = re.compile(r"(?:^|,)\s*bridge=([^,]*)")


@dataclass
class Wish:
    """One entry of the option: guests that are alike but for their names. Sizes are bytes."""

    names: list[str]
    memory: int
    cpus: int
    type: str = "qemu"
    vmid: int | None = None
    # As (storage, size).
    disks: list[tuple[str, int]] = field(default_factory=list)
    # "" for an interface on any bridge.
    bridges: list[str] = field(default_factory=list)
    tags: list[str] = field(default_factory=list)
    pool: str | None = None
    mappings: list[str] = field(default_factory=list)
    node: str | None = None
    coschedule: int | None = None
    colocate: str | None = None


def read_wishes(entries: list[Any], option: str = "guests") -> list[Wish]:
    wishes, taken = [], set[str]()
    for number, entry in enumerate(entries, 1):
        if not isinstance(entry, dict):
            raise EvenkeelError(f"{option}: entry {number} must be a mapping with name, memory and cpus.")
        fields = {key: value for key, value in lower_keys(entry).items() if value != ""}
        try:
            wish = _wish(fields, MAX_GUESTS - len(taken))
        except EvenkeelError as error:
            raise EvenkeelError(f"{option}: {fields.get('name', f'entry {number}')!s:.60}: {error}") from None
        for name in wish.names:
            if name.lower() in taken:
                raise EvenkeelError(f"{option}: the name {name} is used twice.")
            taken.add(name.lower())
        wishes.append(wish)
    return wishes


def _wish(fields: dict[str, Any], most: int) -> Wish:
    if unknown := fields.keys() - _KEYS:
        raise EvenkeelError(f"{', '.join(sorted(unknown)):.80} is not one of {', '.join(sorted(_KEYS))}.")
    if missing := [key for key in ("name", "memory", "cpus") if key not in fields]:
        raise EvenkeelError(f"it needs {' and '.join(missing)}.")
    wish = Wish(_names(fields, most), parse_size(fields["memory"], "memory"), _count(fields["cpus"], "cpus"))
    for key in fields.keys() & _READERS.keys():
        setattr(wish, "bridges" if key == "nics" else key, _READERS[key](fields[key], key))
    if wish.vmid is not None and len(wish.names) > 1:
        raise EvenkeelError("one vmid cannot serve a count of several guests.")
    return wish


def _names(fields: dict[str, Any], most: int) -> list[str]:
    name, count = one_word(fields["name"], "name"), _count(fields.get("count", 1), "count")
    if not 0 < len(name) <= LONGEST_NAME:
        raise EvenkeelError(f"a name has 1 to {LONGEST_NAME} characters.")
    if count > most:
        raise EvenkeelError(f"that makes more than the limit of {MAX_GUESTS:,} guests.")
    # A count of 1 is numbered too, so that raising it later keeps the first guest's name.
    return [f"{name}-{number}" for number in range(1, count + 1)] if "count" in fields else [name]


def _count(value: object, what: str) -> int:
    # Arithmetic in a template gives 4.0.
    return whole_number(int(value) if isinstance(value, float) and value.is_integer() else value, what)


def _type(value: object, what: str) -> str:
    if (kind := one_word(value, what).lower()) not in _TYPES:
        raise EvenkeelError(f"the type {kind[:60]!r} is neither qemu nor lxc.")
    return _TYPES[kind]


def _coschedule(value: object, what: str) -> int | None:
    return None if one_word(value, what) == "-1" else whole_number(value, what)


def _parts(value: object, what: str) -> list[Any]:
    if isinstance(value, str):
        # Proxmox's own notation for one device has commas in it.
        value = [value] if "=" in value else words(value, what)
    parts = value if isinstance(value, list) else [value]
    if len(parts) > MOST_PARTS[what]:
        raise EvenkeelError(f"{what}: {len(parts)} are more than the limit of {MOST_PARTS[what]}.")
    return parts


def _disks(value: object, what: str) -> list[tuple[str, int]]:
    return [_disk(part) for part in _parts(value, what)]


def _disk(part: object) -> tuple[str, int]:
    if isinstance(part, str) and ":" in part:
        storage, size = part.split(",")[0].split(":", 1)
        return storage.strip(), parse_size(size, "disks", bare_unit=GIB)
    fields = lower_keys(part) if isinstance(part, dict) else {}
    if fields.keys() != {"storage", "size"}:
        raise EvenkeelError("disks: write each as {storage: local-lvm, size: 32GiB} or as local-lvm:32.")
    typed = str(fields["size"]).strip()
    if 0 < (room := parse_size(typed, "disks")) < 1024 * MIB and typed[-1].isdigit():
        raise EvenkeelError(f"disks: a size of {typed} would be MiB. Write {typed}GiB or {typed}MiB.")
    return one_word(fields["storage"], "disks"), room


def _nics(value: object, what: str) -> list[str]:
    if not isinstance(value, (list, dict)) and str(value).strip().lstrip("-").replace(".", "").isdigit():
        if (count := _count(value, what)) > MOST_PARTS[what]:
            raise EvenkeelError(f"{what}: {count} are more than the limit of {MOST_PARTS[what]}.")
        return [""] * count
    return [_bridge(part) for part in _parts(value, what)]


def _bridge(part: object) -> str:
    if isinstance(part, dict):
        if "bridge" not in lower_keys(part):
            raise EvenkeelError("nics: write each as a bridge's name, or as {bridge: vmbr0}.")
        return one_word(lower_keys(part)["bridge"], "nics")
    text = one_word(part, "nics")
    found = _BRIDGE.search(text)
    return found[1].strip() if found else "" if "=" in text else text


def _tags(value: object, what: str) -> list[str]:
    return sorted({tag for word in words(value, what) for tag in split_list(word.lower())})


_READERS: dict[str, Any] = {
    "type": _type,
    "vmid": whole_number,
    "disks": _disks,
    "nics": _nics,
    "tags": _tags,
    "pool": one_word,
    "mappings": words,
    "node": one_word,
    "coschedule": _coschedule,
    "colocate": one_word,
}
