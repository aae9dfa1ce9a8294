"""Find the guests that a selector means."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Hashable
from functools import cached_property
from typing import Any

from ..._errors import EvenkeelError
from ..._model.cluster import Guest
from ..._model.policy import Selector
from ..._sizes import MIB


class GuestFinder:
    """Answers with positions in the list of guests. Templates never run, so no rule selects them."""

    def __init__(self, guests: list[Guest]) -> None:
        self._guests = guests

    def select(self, selector: Selector, rule: str) -> tuple[list[int], list[str]]:
        """Return the guests that match, and the entries of the selector that match none."""
        entries: list[tuple[str, Hashable]] = [("VMID", vmid) for vmid in selector.vmids]
        for kind, values in (("name", selector.names), ("tag", selector.tags), ("pool", selector.pools)):
            entries += [(kind, value.lower()) for value in values]
        matches = {f"{kind} {value}": self._lookup(kind, value, rule) for kind, value in entries}
        if selector.query:
            matches[f"query {selector.query}"] = self._query(selector.query, rule)
        found = sorted({index for indexes in matches.values() for index in indexes})
        return found, [entry for entry, indexes in matches.items() if not indexes]

    def _lookup(self, kind: str, value: Hashable, rule: str) -> list[int]:
        found = self._index.get((kind, value), [])
        if kind == "name" and len(found) > 1:
            vmids = ", ".join(str(self._guests[index].vmid) for index in found)
            raise EvenkeelError(f"rule {rule}: the name {value!r} is ambiguous: guests {vmids} share it. Use a VMID.")
        return found

    def _query(self, query: str, rule: str) -> list[int]:
        import jmespath

        try:
            found = jmespath.search(query, self._records)
        except (jmespath.exceptions.JMESPathError, RecursionError, TypeError) as error:
            raise EvenkeelError(f"rule {rule}: the query {query!r} fails: {str(error).splitlines()[0]}") from error
        items = found if isinstance(found, list) else [found]
        vmids = [item.get("vmid") if isinstance(item, dict) else item for item in items]
        if not all(type(vmid) is int for vmid in vmids):
            raise EvenkeelError(f"rule {rule}: the query {query!r} must give guests or VMIDs, as [?cpus > `4`] does.")
        return [index for vmid in vmids for index in self._index.get(("VMID", vmid), [])]

    @cached_property
    def _index(self) -> dict[tuple[str, Hashable], list[int]]:
        found: dict[tuple[str, Hashable], list[int]] = defaultdict(list)
        for index, guest in enumerate(self._guests):
            if not guest.template:
                found["VMID", guest.vmid].append(index)
                found["name", guest.name.lower()].append(index)
                found["pool", (guest.pool or "").lower()].append(index)
                for tag in guest.tags:
                    found["tag", tag].append(index)
        return found

    @cached_property
    def _records(self) -> list[dict[str, Any]]:
        # Only what a move leaves unchanged, or a plan would alter its own rules.
        return [
            {
                "vmid": guest.vmid,
                "name": guest.name,
                "type": guest.type,
                "status": guest.status,
                "tags": guest.tags,
                "pool": guest.pool,
                "cpus": guest.cpus,
                "memory": guest.memory // MIB,
                "ha": guest.ha is not None,
            }
            for guest in self._guests
            if not guest.template
        ]
