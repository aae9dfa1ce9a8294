"""The Ceph cluster that Proxmox runs on its own nodes, if there is one."""

from __future__ import annotations

from collections.abc import Collection
from functools import cached_property
from typing import Any

from .._errors import EvenkeelError
from .._proxmox.api import Api, Refused
from .._proxmox.fetch import in_parallel

_ABSENT = ("not installed", "not initialized")
_NOOUT = "/cluster/ceph/flags/noout"


class Ceph:
    def __init__(self, api: Api, accepted: Collection[str] = ()) -> None:
        self._api = api
        self._accepted = {code.strip().upper() for code in accepted}

    @cached_property
    def present(self) -> bool:
        if self._answers("/cluster/ceph/status"):
            return True
        # Only the node that took the request has said so.
        nodes = [row["node"] for row in self._api.get("/nodes") if row.get("status") == "online"]
        for node, answers in zip(nodes, in_parallel(lambda node: self._answers(f"/nodes/{node}/ceph/status"), nodes)):
            if answers:
                raise EvenkeelError(f"api_host: that node lacks Ceph, which {node} has. Name nodes that have it.")
        return False

    def problems(self) -> list[str]:
        if not self.present:
            return []
        status = self._api.get("/cluster/ceph/status")
        found = [
            f"Ceph reports {code} ({check['summary']['message']})"
            for code, check in sorted(status["health"].get("checks", {}).items())
            if not self._accepts(code, check)
        ]
        groups = status["pgmap"]
        states = groups.get("pgs_by_state", [])
        clean = sum(row["count"] for row in states if {"active", "clean"} <= set(row["state_name"].split("+")))
        if clean < groups["num_pgs"]:
            found.append(f"{groups['num_pgs'] - clean} of Ceph's {groups['num_pgs']} placement groups are not clean")
        return found

    def objections_to_stopping(self, nodes: Collection[str]) -> list[str]:
        found = []
        for node in nodes:
            for service, name in self.daemons(node):
                reply = self._api.get(f"/nodes/{node}/ceph/cmd-safety", service=service, id=name, action="stop")
                if not int(reply["safe"]):
                    found.append(f"Ceph cannot spare {service}.{name} ({reply.get('status') or 'not ok-to-stop'})")
        return found

    @cached_property
    def _metadata(self) -> dict[str, Any]:
        return self._api.get("/cluster/ceph/metadata") if self.present else {}

    def daemons(self, node: str) -> list[tuple[str, str]]:
        metadata = self._metadata
        placed = [("osd", str(row["id"]), row.get("hostname", "")) for row in metadata.get("osd", [])]
        placed += [
            (kind, key.partition("@")[0], key.partition("@")[2])
            for kind in ("mon", "mds")
            for key in metadata.get(kind, {})
        ]
        return [(kind, name) for kind, name, host in placed if host.split(".")[0].lower() == node.lower()]

    def has_noout(self) -> bool:
        return bool(int(self._api.get(_NOOUT)))

    def set_noout(self, on: bool) -> None:
        self._api.put(_NOOUT, value=on)

    def _answers(self, path: str) -> bool:
        try:
            self._api.get(path)
        except Refused as error:
            if not any(sign in error.reason for sign in _ABSENT):
                raise
            return False
        return True

    def _accepts(self, code: str, check: dict[str, Any]) -> bool:
        only_noout = code == "OSDMAP_FLAGS" and check["summary"]["message"].split()[0] == "noout"
        return check["severity"] == "HEALTH_WARN" and (only_noout or code in self._accepted or bool(check.get("muted")))
